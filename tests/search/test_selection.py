"""The selection of the smallest candidate within the loss tolerance, or of a stopping rule."""

import numpy as np
import pytest
from support.prediction_tables import ROW_COUNT, build_predictions, make_scores

from featsift.search.selection import (
    CandidateSelector,
    compute_loss_tolerance,
    select_smallest_within_tolerance,
)


@pytest.mark.parametrize(("max_loss", "expected"), [(0.1, 0), (0.25, 2), (0.5, 3)])
def test_smallest_eligible_candidate_wins_and_lower_loss_breaks_ties(max_loss, expected):
    losses = np.array([[0.1, 0.25, 0.2, 0.5]])
    sizes = np.array([20, 5, 5, 1])
    assert select_smallest_within_tolerance(losses, sizes, np.array([max_loss])) == [expected]


def test_loss_tolerance_is_proportional_to_plan_tolerance():
    narrow, wide = (
        compute_loss_tolerance(
            build_predictions([(None, make_scores(2))], tolerance=tolerance), np.array(0.2), 0.25
        )
        for tolerance in (0.01, 0.03)
    )
    assert narrow > 0
    assert wide == pytest.approx(3 * narrow)


@pytest.mark.parametrize(
    ("separation", "auto_index", "expected"), [(2.1, 2, 2), (2.1, None, 1), (1, 2, 1)]
)
def test_preferred_stopping_rule_wins_unless_significantly_worse(separation, auto_index, expected):
    noisy_scores = make_scores(separation) + 0.4 * make_scores(0, seed=2)
    candidates = [(None, make_scores(1, seed=1)), (5, make_scores(2)), (5, noisy_scores)]
    predictions = build_predictions(candidates, auto_index=auto_index)
    assert predictions.losses[2].mean() > predictions.losses[1].mean()
    selector = CandidateSelector(predictions, np.full((1, ROW_COUNT), 1 / ROW_COUNT))
    assert selector.select_winners(np.array([1, 2])) == [expected]
