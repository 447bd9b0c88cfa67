"""Bootstrap and Wilson intervals."""

import numpy as np
import pytest
from scipy import stats

from featsift.stats.intervals import Interval
from featsift.stats.metrics import METRICS
from featsift.targets.parsing import parse_target


def test_perfect_score_is_widened_to_wilson_interval():
    wilson = stats.binomtest(20, 20).proportion_ci(method="wilson")
    assert Interval(1, 1, 1).widen_to_wilson_interval(20, METRICS["accuracy"]).low == pytest.approx(
        wilson.low, abs=1e-4
    )


@pytest.mark.parametrize("name", ["recall", "auc", "balanced-accuracy", "average-precision"])
def test_bootstrap_ignores_draws_without_positives(name):
    actual = np.array([0, 0, 1])
    scores = np.array([[1.0, 0], [1, 0], [0, 1]])
    draws = parse_target(actual, 3).compute_metric(
        METRICS[name], scores, np.array([[1.0, 1, 1], [1, 2, 0]])
    )
    assert Interval.from_bootstrap(draws) == Interval(1, 1, 1)
