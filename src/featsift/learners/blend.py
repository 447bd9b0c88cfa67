"""The weighted average of a linear model, an RBF kernel model and boosted trees.

The three make different errors, so their average is usually as good as the best of them, and it
needs no noisy choice among them. On all features it is the reference model of a table.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from operator import itemgetter
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from featsift.arrays import Array, Matrix
from featsift.features.matrix import Features
from featsift.features.nested_subsets import FeatureSubset
from featsift.learners.base import DisplayNames, Hyperparameters, Learner, PairedInputs
from featsift.learners.least_squares import AveragedRidge, TunedKernelRidge
from featsift.learners.linear import SINGLE_OUTPUT_PAIRS, LinearModel, build_class_pairs
from featsift.learners.rbf import KernelModel
from featsift.learners.trees.boosting import (
    AdditiveTreeModel,
    add_offsets,
    convert_booster,
    estimate_round_seconds,
    estimate_screening_seconds,
    get_screened_shape,
    predict_raw_scores,
    train_booster,
)
from featsift.learners.trees.objectives import build_objective
from featsift.learners.trees.screening import screen_features
from featsift.methods import REGRESSION_TARGET_KINDS, OptionSpec, ProblemShape
from featsift.serialization import storable
from featsift.targets.base import Target

MEMBER_WEIGHTS = {
    "linear+kernel+trees": (1 / 3, 1 / 3, 1 / 3),
    "linear+kernel": (1 / 2, 1 / 2, 0.0),
    "kernel+trees": (0.0, 1 / 3, 2 / 3),
    "kernel": (0.0, 1.0, 0.0),
    "trees": (0.0, 0.0, 1.0),
}
PROBABILITY_SCALE = 0.03
"""A class's score is asinh(p / PROBABILITY_SCALE), for the average p of its probabilities. That is
the logarithm for larger p, and stays monotone where least squares predicts p below 0."""

# A list that was selected on few rows fits them too well, so tuning on them penalizes too little.
_STRONG_LINEAR_PENALTY = 2.0
_STRONG_KERNEL_PARAMS = (0.5, 0.5)
_MAX_ROWS_FOR_STRONG_PENALTY = 400

_LEARNING_RATE = 0.18
_MAX_EXTRA_TREES_ROWS = 150  # random thresholds overfit less than the best ones
_REFIT_TREE_FACTOR = 4
_REFIT_RATE = _LEARNING_RATE / 3  # in all a third more boosting, since the refit has more rows
_MAX_EXACT_KERNEL_ROWS = 1200
_SEARCH_CENTER_COUNT = 200


@storable("blend")
@dataclass(frozen=True)
class BlendModel:
    """The fitted members and their `weights`. A member whose weight is 0 is None."""

    weights: tuple[float, float, float]
    linear: LinearModel | None
    kernel: KernelModel | None
    trees: AdditiveTreeModel | None
    is_classifier: bool

    def predict_scores(self, inputs: PairedInputs) -> Array:
        """Return scores [row, output]."""
        member_scores = (
            self.linear and self.linear.predict_scores(inputs.encoded),
            self.kernel and self.kernel.predict_scores(inputs.encoded),
            self.trees and self.trees.predict_scores(inputs.features),
        )
        return _combine_scores(member_scores, self.weights, self.is_classifier)

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        """Return each member's weight and description."""
        lines = ["The weighted average of the predictions of these models."]
        if self.linear:
            lines += ["", f"Ridge regression, with weight {self.weights[0]:.2f}."]
            lines += self.linear.describe(names, limit)
        if self.kernel:
            lines += ["", f"RBF kernel ridge regression, with weight {self.weights[1]:.2f}."]
            lines += [f"It has {self.kernel.support_vectors.shape[0]:,} centers."]
        if self.trees:
            lines += ["", f"Boosted trees, with weight {self.weights[2]:.2f}."]
            lines += self.trees.describe(replace(names, inputs=names.features), limit)
        return lines


def _combine_scores(scores: Sequence[Any], weights: Sequence[float], is_classifier: bool) -> Array:
    """Return the blend of the linear, kernel and tree `scores`, which are None at weight 0."""
    linear, kernel, trees = scores
    if is_classifier:
        # Least squares fits -1 and +1, and the trees fit log odds.
        linear, kernel = (None if margins is None else (margins + 1) / 2 for margins in scores[:2])
        trees = None if trees is None else softmax(trees, axis=1)
    weighted = zip(weights, (linear, kernel, trees), strict=True)
    average = np.sum([weight * outputs for weight, outputs in weighted if weight], axis=0)
    return np.arcsinh(average / PROBABILITY_SCALE) if is_classifier else average


class BoostedMember:
    """Boosted trees whose size follows from the number of rows."""

    def __init__(self, features: Features, target: Target, params: Hyperparameters) -> None:
        self._feature_count = len(features)
        self._indices = screen_features(features, target)
        self._offsets = build_objective(target).score_offsets
        rows_per_output = len(target) / target.responses.shape[1]
        leaf_count = int(np.clip(rows_per_output**0.5 / 3, 4, 63))
        self._booster = train_booster(
            features.select_features(self._indices),
            target,
            {"rate": _LEARNING_RATE, "leaves": leaf_count} | params,
            feature_fraction=float(np.clip(2.5 / len(self._indices) ** 0.5, 0.1, 1.0)),
            extra_trees=len(target) < _MAX_EXTRA_TREES_ROWS,
        )

    def predict_scores(self, features: Features, tree_count: int = -1) -> Array:
        """Return the scores [row, output] of the first `tree_count` boosting rounds."""
        selected = features.select_features(self._indices)
        return add_offsets(predict_raw_scores(self._booster, selected, tree_count), self._offsets)

    def to_model(self) -> AdditiveTreeModel:
        """Return the trees in storable form."""
        return convert_booster(self._booster, self._offsets, self._indices, self._feature_count)


class _LeastSquaresMembers:
    """Fits the linear and the kernel member, sharing work between penalties."""

    def __init__(self, inputs: Matrix, target: Target) -> None:
        self._inputs = inputs
        self._target = target
        self._class_pairs = (
            build_class_pairs(len(target.output_names), pairwise=False)
            if target.has_softmax_link
            else SINGLE_OUTPUT_PAIRS
        )

    @cached_property
    def _ridge(self) -> AveragedRidge:
        return AveragedRidge(self._inputs, self._target)

    def fit_linear(self, penalty: str) -> LinearModel:
        fit = self._ridge.fit(_STRONG_LINEAR_PENALTY if penalty == "strong" else 0.0)
        return LinearModel(fit.coefficients.T, fit.intercepts, self._class_pairs)

    def fit_kernel(self, penalty: str, center_count: int = _SEARCH_CENTER_COUNT) -> KernelModel:
        solver = TunedKernelRidge(self._inputs, self._target)
        gamma, strength = _STRONG_KERNEL_PARAMS if penalty == "strong" else solver.tune_params()
        if len(self._target) <= _MAX_EXACT_KERNEL_ROWS:
            center_count = len(self._target)
        fit = solver.fit(gamma, strength, center_count)
        return KernelModel(
            fit.centers, fit.dual_coefficients.T, fit.intercepts, self._class_pairs, fit.gamma
        )


class Blend(Learner):
    """The blend for classification. Its grid varies the members and their regularization."""

    name = "blend"
    summary = "The average of ridge regression, RBF kernel ridge regression and boosted trees"
    takes_paired_inputs = True
    is_fitted_per_output = True
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {
        "members": tuple(MEMBER_WEIGHTS),
        "penalty": ("tuned", "strong"),
        "trees": int,
    }

    def build_param_grid(self, full_range: bool) -> list[Hyperparameters]:
        return [
            {"members": "kernel+trees", "penalty": "tuned", "trees": 50},
            {"members": "kernel+trees", "penalty": "tuned", "trees": 25},
            {"members": "linear+kernel+trees", "penalty": "tuned", "trees": 50},
            {"members": "trees", "penalty": "tuned", "trees": 50},
            {"members": "kernel", "penalty": "tuned", "trees": 40},
        ]

    def get_param_grid_for_shape(self, shape: ProblemShape) -> list[Hyperparameters]:
        if shape.row_count > _MAX_ROWS_FOR_STRONG_PENALTY:
            return self.apply_fixed_params(self.build_param_grid(full_range=False))
        return self.apply_fixed_params(self._build_small_sample_grid())

    def _build_small_sample_grid(self) -> list[Hyperparameters]:
        return [
            {"members": "linear+kernel+trees", "penalty": "strong", "trees": 40},
            {"members": "linear+kernel+trees", "penalty": "tuned", "trees": 40},
            {"members": "trees", "penalty": "tuned", "trees": 40},
            {"members": "kernel", "penalty": "tuned", "trees": 40},
        ]

    def get_refit_params(self, params: Hyperparameters) -> Hyperparameters:
        """Return more kernel centers, and more trees at a lower learning rate."""
        params = params | {"centers": _MAX_EXACT_KERNEL_ROWS}
        if "trees" in self.options:
            return params
        return params | {"trees": _REFIT_TREE_FACTOR * params["trees"], "rate": _REFIT_RATE}

    def estimate_seconds(self, shape: ProblemShape) -> float:
        trees = 50 * estimate_round_seconds(get_screened_shape(shape)) / 2
        centers = (
            shape.row_count if shape.row_count <= _MAX_EXACT_KERNEL_ROWS else _SEARCH_CENTER_COUNT
        )
        gram_size = min(shape.row_count, shape.feature_count, 1500)
        kernel = shape.row_count * centers * (2e-8 + 4e-11 * (centers + shape.feature_count))
        linear = 2e-10 * gram_size**3 + 1e-10 * shape.row_count * shape.feature_count * gram_size
        return 5e-3 + trees + estimate_screening_seconds(shape) + kernel + linear

    def fit(
        self, inputs: PairedInputs, target: Target, params: Hyperparameters, term_count: int
    ) -> BlendModel:
        weights = MEMBER_WEIGHTS[params["members"]]
        members = _LeastSquaresMembers(inputs.encoded, target)
        center_count = params.get("centers", _SEARCH_CENTER_COUNT)
        return BlendModel(
            weights,
            members.fit_linear(params["penalty"]) if weights[0] else None,
            members.fit_kernel(params["penalty"], center_count) if weights[1] else None,
            BoostedMember(inputs.features, target, params).to_model() if weights[2] else None,
            is_classifier=target.has_softmax_link,
        )

    def predict_param_grid(
        self, subset: FeatureSubset, target: Target, param_grid: list[Hyperparameters]
    ) -> Array:
        """Fit each member once for all blends that share it. Fewer trees are a prefix of more."""
        train_features, test_features = subset.raw_features
        train, test = subset.encoded_inputs
        members = _LeastSquaresMembers(train, target)
        predict_linear = cache(lambda penalty: members.fit_linear(penalty).predict_scores(test))
        predict_kernel = cache(lambda penalty: members.fit_kernel(penalty).predict_scores(test))
        tree_grid = [params for params in param_grid if MEMBER_WEIGHTS[params["members"]][2]]
        if tree_grid:
            trees = BoostedMember(train_features, target, max(tree_grid, key=itemgetter("trees")))
        predict_trees = cache(lambda count: trees.predict_scores(test_features, count))
        scores = []
        for params in param_grid:
            weights = MEMBER_WEIGHTS[params["members"]]
            member_scores = (
                predict_linear(params["penalty"]) if weights[0] else None,
                predict_kernel(params["penalty"]) if weights[1] else None,
                predict_trees(params["trees"]) if weights[2] else None,
            )
            scores.append(_combine_scores(member_scores, weights, target.has_softmax_link))
        return np.array(scores)


class RegressionBlend(Blend):
    """The variant for regression, whose lower noise supports weaker penalties on few rows."""

    target_kinds = REGRESSION_TARGET_KINDS

    def _build_small_sample_grid(self) -> list[Hyperparameters]:
        return [
            {"members": "linear+kernel", "penalty": "tuned", "trees": 40},
            {"members": "linear+kernel+trees", "penalty": "tuned", "trees": 40},
            {"members": "trees", "penalty": "tuned", "trees": 40},
            {"members": "kernel", "penalty": "tuned", "trees": 40},
        ]
