"""The blend: its shared grid evaluation, and the weighted average of its members."""

import numpy as np
import pytest
from scipy.special import softmax
from support.datasets import build_features, make_data_with_missing

from featsift.features.encoding import EncodingOptions
from featsift.features.nested_subsets import FeatureSubset, NestedSubsets
from featsift.learners.base import PairedInputs
from featsift.learners.blend import MEMBER_WEIGHTS, PROBABILITY_SCALE
from featsift.learners.catalog import find_learner
from featsift.targets.multiclass import MulticlassTarget
from featsift.targets.regression import RegressionTarget

TRAIN_ROW_COUNT = 100
parametrize_tasks = pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])


def make_fold(task):
    """Return the blend for `task`, a subset with missing values, and its weighted target."""
    X, y = make_data_with_missing(0, TRAIN_ROW_COUNT + 30)
    y = y[:TRAIN_ROW_COUNT]
    target = {
        "binary": MulticlassTarget.from_codes(y == 2, 2),
        "multiclass": MulticlassTarget.from_codes(y, 3),
        "regression": RegressionTarget.from_values(y + np.linspace(0, 0.5, len(y))),
    }[task].with_sample_weight(np.linspace(0.5, 2, len(y)))
    train, test = map(build_features, np.split(X, [TRAIN_ROW_COUNT]))
    subsets = NestedSubsets(train, test, np.array([3, 1, 4, 2, 0]), None, EncodingOptions())
    return find_learner("blend").resolve_for_target(target.kind), FeatureSubset(subsets, 4), target


def fit_and_predict(learner, subset, target, params):
    train, test = map(PairedInputs, subset.raw_features, subset.encoded_inputs, strict=True)
    return learner.fit(train, target, params, 0).predict_scores(test)


@parametrize_tasks
def test_grid_predictions_equal_separate_fits(task):
    learner, subset, target = make_fold(task)
    param_grid = [
        {"members": members, "penalty": penalty, "trees": tree_count}
        for members in MEMBER_WEIGHTS
        for penalty, tree_count in [("tuned", 5), ("strong", 12)]
    ]
    actual = learner.predict_param_grid(subset, target, param_grid)
    expected = [fit_and_predict(learner, subset, target, params) for params in param_grid]
    assert actual == pytest.approx(np.array(expected), abs=1e-5)


@parametrize_tasks
def test_prediction_is_weighted_average_of_members(task):
    learner, subset, target = make_fold(task)
    kernel, trees, blend = (
        fit_and_predict(
            learner, subset, target, {"members": members, "penalty": "tuned", "trees": 10}
        )
        for members in ("kernel", "trees", "kernel+trees")
    )
    if task != "regression":
        kernel, trees, blend = PROBABILITY_SCALE * np.sinh([kernel, trees, blend])
        assert blend.sum(axis=1) == pytest.approx(1)
    assert blend == pytest.approx(kernel / 3 + 2 * trees / 3)


def test_tree_member_contributes_its_probabilities():
    learner, subset, target = make_fold("multiclass")
    train, test = map(PairedInputs, subset.raw_features, subset.encoded_inputs, strict=True)
    model = learner.fit(train, target, {"members": "trees", "penalty": "tuned", "trees": 10}, 0)
    assert (model.linear, model.kernel) == (None, None)
    expected = softmax(model.trees.predict_scores(test.features), axis=1)
    assert PROBABILITY_SCALE * np.sinh(model.predict_scores(test)) == pytest.approx(expected)


def test_refit_adds_trees_unless_their_count_is_specified():
    params = {"members": "trees", "penalty": "tuned", "trees": 10}
    assert find_learner("blend").get_refit_params(params)["trees"] > 10
    assert find_learner("blend:trees=10").get_refit_params(params)["trees"] == 10
