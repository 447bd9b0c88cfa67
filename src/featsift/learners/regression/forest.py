"""A random forest of regression trees, which LightGBM grows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from featsift.arrays import Array
from featsift.features.matrix import Features
from featsift.features.nested_subsets import FeatureSubset
from featsift.kernels.boosting import LEAF
from featsift.learners.base import Hyperparameters, Learner
from featsift.learners.trees.boosting import (
    AdditiveTreeModel,
    convert_booster,
    predict_raw_scores,
    train_booster,
)
from featsift.methods import REGRESSION_TARGET_KINDS, OptionSpec, ProblemShape
from featsift.targets.base import Target

_DEFAULT_TREE_COUNT = 100
_MIN_LEAF_SIZE = 2
_MAX_LEAF_COUNT = 1000


class RegressionForest(Learner):
    """The random forest regressor."""

    name = "forest"
    summary = "Random forest of 100 deep trees"
    target_kinds = REGRESSION_TARGET_KINDS
    scaling = None
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"trees": int, "tried": int}

    def estimate_seconds(self, shape: ProblemShape) -> float:
        leaf_count = min(shape.row_count / 4, _MAX_LEAF_COUNT)
        return 0.01 + _DEFAULT_TREE_COUNT * (
            leaf_count * (1e-5 + 3e-7 * shape.feature_count) + 5e-9 * shape.nonzero_count
        )

    def fit(
        self, inputs: Features, target: Target, params: Hyperparameters, term_count: int
    ) -> AdditiveTreeModel:
        forest = _train_forest(inputs, target, params)
        feature_count = len(inputs)
        trees = convert_booster(forest, np.zeros(1), np.arange(feature_count), feature_count)
        value_factors = np.where(trees.nodes[:, 0] == LEAF, 1 / len(trees.roots), 1.0)
        return replace(trees, values=trees.values * value_factors)

    def predict_param_grid(
        self, subset: FeatureSubset, target: Target, param_grid: list[Hyperparameters]
    ) -> Array:
        train, test = subset.raw_features
        forests = (_train_forest(train, target, params) for params in param_grid)
        return np.array(
            [predict_raw_scores(forest, test) / forest.num_trees() for forest in forests]
        )


def _train_forest(features: Features, target: Target, params: Hyperparameters) -> Any:
    candidate_feature_count = params.get("tried", -(-len(features) // 2))
    leaf_count = min(features.row_count // _MIN_LEAF_SIZE, _MAX_LEAF_COUNT)
    return train_booster(
        features,
        target,
        {"trees": params.get("trees", _DEFAULT_TREE_COUNT), "leaves": leaf_count},
        boosting="rf",
        max_depth=30,
        min_data_in_leaf=_MIN_LEAF_SIZE,
        lambda_l2=0.0,
        bagging_fraction=0.632,
        feature_fraction=1.0,
        feature_fraction_bynode=min(candidate_feature_count / len(features), 1.0),
    )
