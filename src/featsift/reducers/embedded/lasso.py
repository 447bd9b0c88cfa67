"""Ranking by the order in which features enter the L1 regularization path."""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from featsift.arrays import Array, Matrix, divide_or_zero, get_csr_arrays, stack_columns
from featsift.features.labeled_data import LabeledData
from featsift.kernels.lasso import solve_logistic_lasso
from featsift.learners.regression.lasso import LeastSquaresLassoPath
from featsift.methods import REGRESSION_TARGET_KINDS, ProblemShape
from featsift.reducers.base import Ranking, RankingOptions
from featsift.reducers.embedded.base import EmbeddedReducer, compute_weight_norms, encode_features
from featsift.targets.multiclass import MulticlassTarget

_PENALTY_RATIOS = np.geomspace(1, 0.01, 41)
_MAX_ACTIVE_FEATURES = 1000


class LassoReducer(EmbeddedReducer):
    """Ranks features by their order of entry into an L1-penalized logistic regression."""

    name = "l1"
    summary = "Order of entry into an L1-penalised regression"

    def _create_path(
        self, inputs: Matrix, data: LabeledData
    ) -> LogisticLassoPath | LeastSquaresLassoPath:
        return LogisticLassoPath(inputs, data.class_target)

    def _rank_nonconstant_features(
        self, data: LabeledData, ranking_options: RankingOptions
    ) -> Ranking:
        inputs, source_indices = encode_features(data.features, ranking_options)
        path = self._create_path(inputs, data)
        feature_count = len(data.features)
        max_gradient = path.absolute_gradients.max(initial=0.0)
        scores = np.zeros(feature_count)
        warning_records = []
        for previous_ratio, ratio in pairwise(_PENALTY_RATIOS):
            has_required_count = np.count_nonzero(scores) >= min(
                ranking_options.min_ranked_count, _MAX_ACTIVE_FEATURES, feature_count
            )
            if (
                has_required_count
                or max_gradient < 1e-12
                or (warning_records := self.get_timeout_warnings(ranking_options))
            ):
                break
            path.solve(ratio * max_gradient)
            entering_norms = compute_weight_norms(
                path.coefficients[:, 1:], source_indices, feature_count
            ) * (scores == 0)
            scores += (entering_norms > 1e-12) * (
                ratio
                + (previous_ratio - ratio) * divide_or_zero(entering_norms, entering_norms.max())
            )
        # An inactive feature would enter at a penalty close to its absolute gradient.
        relative_gradients = np.zeros(feature_count)
        np.maximum.at(
            relative_gradients,
            source_indices,
            divide_or_zero(path.absolute_gradients.max(axis=0), max_gradient),
        )
        inactive_scores = np.minimum(relative_gradients, scores[scores > 0].min(initial=1.0))
        is_active = scores > 0
        scores = np.where(scores > 0, scores, inactive_scores).round(9)
        return Ranking(np.lexsort((-scores, ~is_active)), scores, warning_records=warning_records)


class LeastSquaresLassoReducer(LassoReducer):
    """The variant of `LassoReducer` for regression targets."""

    target_kinds = REGRESSION_TARGET_KINDS
    is_slow = False

    def estimate_seconds(self, shape: ProblemShape) -> float:
        return (
            0.01
            + 1e-6 * min(shape.row_count, shape.feature_count) ** 2
            + 2e-7 * shape.nonzero_count
        )

    def _create_path(self, inputs: Matrix, data: LabeledData) -> LeastSquaresLassoPath:
        return LeastSquaresLassoPath(inputs, data.target)


class LogisticLassoPath:
    """One-vs-rest L1 logistic regressions with a shared penalty and warm starts."""

    def __init__(self, inputs: Matrix, target: MulticlassTarget) -> None:
        labels = np.flatnonzero(target.class_sizes)
        labels = labels[int(len(labels) == 2) :]
        self._inputs = inputs
        self._weights = target.weights / target.weights.sum()
        self._columns = get_csr_arrays(
            sparse.csc_array(stack_columns([np.ones((len(target.y), 1)), inputs]))
        )
        self._targets = 1.0 * (target.y == labels[:, None])
        # The shape is [class, 1 + input], with the intercept in column 0.
        self.coefficients = np.zeros((len(labels), 1 + inputs.shape[1]))
        self.coefficients[:, 0] = logit(self._targets @ self._weights)
        self._margins = np.repeat(self.coefficients[:, :1], len(target.y), axis=1)
        self.absolute_gradients = self._compute_absolute_gradients()

    def solve(self, penalty: float) -> None:
        """Update `coefficients` to the optimum for `penalty`, with an active-set method."""
        active = (self.coefficients[:, 1:] != 0) | (self.absolute_gradients > penalty)
        is_unsolved = active.any(axis=1)
        while is_unsolved.any():
            for label in np.flatnonzero(is_unsolved):
                columns = np.flatnonzero(np.concatenate([[True], active[label]]))
                state = self.coefficients[label], self._margins[label]
                solve_logistic_lasso(
                    self._columns, columns, self._targets[label], self._weights, penalty, *state
                )
            self.absolute_gradients = self._compute_absolute_gradients()
            violates_optimality = (self.absolute_gradients > penalty) & ~active
            active = active | violates_optimality
            is_unsolved = violates_optimality.any(axis=1)

    def _compute_absolute_gradients(self) -> Array:
        return np.abs(((self._targets - expit(self._margins)) * self._weights) @ self._inputs)
