"""Classification metrics, checked against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from sklearn import metrics as sk

from featsift.stats.metrics import METRICS
from featsift.targets.parsing import parse_target


def compute_metric(name, actual, scores, weights):
    return parse_target(actual, len(actual)).compute_metric(
        METRICS[name], scores, weights[None, :]
    )[0]


@given(st.integers(0, 999), st.integers(2, 4))
def test_metrics_match_scikit_learn(seed, class_count):
    rng = np.random.default_rng(seed)
    y = np.arange(60) % class_count
    weights = rng.integers(1, 4, 60).astype(float)
    scores = rng.random((60, class_count)).round(1)
    label_pair = (y, scores.argmax(axis=1))
    options = {"sample_weight": weights}
    average = "binary" if class_count == 2 else "macro"
    scored_classes = range(class_count == 2, class_count)
    expected = {
        "accuracy": sk.accuracy_score(*label_pair, **options),
        "balanced-accuracy": sk.balanced_accuracy_score(*label_pair, **options),
        "f1-macro": sk.f1_score(*label_pair, average="macro", **options),
        "f1-micro": sk.f1_score(*label_pair, average="micro", **options),
        "precision": sk.precision_score(*label_pair, average=average, **options),
        "recall": sk.recall_score(*label_pair, average=average, **options),
        "mcc": sk.matthews_corrcoef(*label_pair, **options),
        "auc": np.mean([sk.roc_auc_score(y == k, scores[:, k], **options) for k in scored_classes]),
        "average-precision": np.mean(
            [sk.average_precision_score(y == k, scores[:, k], **options) for k in scored_classes]
        ),
    }
    probabilities = special.softmax(3 * scores, axis=1)
    assert compute_metric("log-loss", y, probabilities, weights) == pytest.approx(
        sk.log_loss(y, probabilities, **options)
    )
    assert compute_metric("brier", y, probabilities, weights) == pytest.approx(
        sk.brier_score_loss(y, probabilities, **options)
    )
    assert {name: compute_metric(name, y, scores, weights) for name in expected} == pytest.approx(
        expected
    )


@given(st.integers(0, 999))
def test_multi_label_metrics_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    actual = rng.random((60, 3)) < 0.4
    scores = rng.normal(size=(60, 3))
    label_pair = actual, scores > 0
    expected = {
        "accuracy": sk.accuracy_score(*label_pair),
        "f1-macro": sk.f1_score(*label_pair, average="macro"),
        "f1-micro": sk.f1_score(*label_pair, average="micro"),
        "precision": sk.precision_score(*label_pair, average="micro"),
        "recall": sk.recall_score(*label_pair, average="micro"),
        "mcc": sk.matthews_corrcoef(actual.ravel(), scores.ravel() > 0),
        "auc": sk.roc_auc_score(actual, scores),
    }
    result = {name: compute_metric(name, actual, scores, np.ones(60)) for name in expected}
    assert result == pytest.approx(expected)


def test_break_even_point_is_precision_at_the_positive_count():
    scores = np.outer([9, 8, 7, 6, 5, 4], [-1, 1])
    assert compute_metric("bep", np.array([1, 0, 1, 0, 1, 0]), scores, np.ones(6)) == pytest.approx(
        2 / 3
    )
