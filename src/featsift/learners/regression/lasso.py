"""The relaxed lasso (Meinshausen, 2007), in the form of Hastie, Tibshirani and Tibshirani."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from scipy import sparse

from featsift.arrays import Array, Matrix, to_dense
from featsift.features.nested_subsets import FeatureSubset
from featsift.kernels.lasso import solve_least_squares_lasso
from featsift.learners.base import SCALINGS, Hyperparameters, Learner
from featsift.learners.linear import SINGLE_OUTPUT_PAIRS, LinearModel
from featsift.learners.regression.ridge import center_response
from featsift.methods import REGRESSION_TARGET_KINDS, OptionSpec, ProblemShape
from featsift.targets.base import Target

_PENALTIES = (0.5, 0.3, 0.2, 0.12, 0.07, 0.04, 0.02, 0.01, 0.005, 0.002)
_TOLERANCE = 1e-3
_MAX_PASSES = 1000
_MIN_WORKING_SET_GROWTH = 20
_MAX_WORKING_SET_SIZE = 2000


class RelaxedLasso(Learner):
    """The relaxed lasso regressor.

    `penalty` is a fraction of the smallest penalty that selects no input. `shrinkage` interpolates
    between the lasso (1) and least squares on its active set (0).
    """

    name = "lasso"
    summary = "Relaxed lasso; the penalty and the shrinkage are tuned"
    target_kinds = REGRESSION_TARGET_KINDS
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {
        "penalty": float,
        "shrinkage": float,
        "scaling": SCALINGS,
    }

    def build_param_grid(self, full_range: bool) -> list[Hyperparameters]:
        return [{"penalty": p, "shrinkage": s} for p in _PENALTIES for s in (1.0, 0.4)]

    def estimate_seconds(self, shape: ProblemShape) -> float:
        min_dimension = min(shape.row_count, shape.feature_count, _MAX_WORKING_SET_SIZE)
        return 3e-3 + 1e-6 * min_dimension**2 + shape.nonzero_count * (5e-8 + 1e-10 * min_dimension)

    def fit(
        self, inputs: Matrix, target: Target, params: Hyperparameters, term_count: int
    ) -> LinearModel:
        weights, biases = _fit_relaxed_path(inputs, target, [params])
        return LinearModel(weights, biases, SINGLE_OUTPUT_PAIRS)

    def predict_param_grid(
        self, subset: FeatureSubset, target: Target, param_grid: list[Hyperparameters]
    ) -> Array:
        train, test = subset.encoded_inputs
        weights, biases = _fit_relaxed_path(train, target, param_grid)
        return (test @ weights.T + biases).T[..., None]


def _fit_relaxed_path(
    inputs: Matrix, target: Target, param_grid: list[Hyperparameters]
) -> tuple[Array, Array]:
    """Return the weights [params, input] and the biases for `param_grid`."""
    path = LeastSquaresLassoPath(inputs, target)
    weights = np.zeros((len(param_grid), inputs.shape[1]))
    max_penalty = path.absolute_gradients.max(initial=0.0)
    requested_penalties = {params["penalty"] for params in param_grid}
    # Every fit follows the same penalty sequence, so `fit` and `predict_param_grid` agree.
    for penalty_fraction in sorted(
        {*requested_penalties, *(p for p in _PENALTIES if p > min(requested_penalties))},
        reverse=True,
    ):
        path.solve(penalty_fraction * max_penalty)
        if penalty_fraction in requested_penalties:
            lasso_weights = path.coefficients[0, 1:]
            unpenalized_weights = path.fit_unpenalized_weights()
            for index, params in enumerate(param_grid):
                if params["penalty"] == penalty_fraction:
                    weights[index] = unpenalized_weights + params["shrinkage"] * (
                        lasso_weights - unpenalized_weights
                    )
    return weights, path.response_mean - weights @ path.input_means


class LeastSquaresLassoPath:
    """A warm-started lasso solver.

    Only inputs that have violated the optimality conditions enter the working set, so the cost
    grows little with the number of inputs.
    """

    def __init__(self, inputs: Matrix, target: Target) -> None:
        self._inputs = inputs.tocsc() if sparse.issparse(inputs) else inputs
        self._normalized_weights, self._response, self.response_mean = center_response(target)
        self.input_means = inputs.T @ self._normalized_weights
        self.coefficients = np.zeros((1, 1 + inputs.shape[1]))
        """The layout is that of a classifier's path: index 0 is the bias and stays 0."""
        self._working_set = np.zeros(0, np.int64)
        self._gram = np.zeros((0, 0))
        self._moments = self._gradients = inputs.T @ (self._normalized_weights * self._response)

    @property
    def absolute_gradients(self) -> Array:
        """The absolute loss gradient [1, input] at the current coefficients."""
        return np.abs(self._gradients)[None, :]

    def solve(self, penalty: float) -> None:
        """Update `coefficients` to the lasso solution at `penalty`."""
        weights = self.coefficients[0, 1:]
        is_solved = False
        while penalty > 1e-14:
            inactive_gradients = np.abs(self._gradients)
            inactive_gradients[self._working_set] = 0.0
            violating_indices = np.flatnonzero(inactive_gradients > penalty * (1 + 1e-9))
            working_set_size = len(self._working_set)
            max_added_count = min(
                max(working_set_size // 2, _MIN_WORKING_SET_GROWTH),
                _MAX_WORKING_SET_SIZE - working_set_size,
            )
            new_indices = violating_indices[
                np.argsort(-inactive_gradients[violating_indices].round(12), kind="stable")[
                    :max_added_count
                ]
            ]
            if is_solved and not len(new_indices):
                return
            self._extend_working_set(new_indices)
            working_weights = weights[self._working_set]
            gradients = self._gradients[self._working_set]
            solve_least_squares_lasso(
                self._gram, gradients, working_weights, penalty, _TOLERANCE, _MAX_PASSES
            )
            weights[self._working_set] = working_weights
            is_solved = True
            residual = self._response - self._inputs @ weights + self.input_means @ weights
            self._gradients = self._inputs.T @ (self._normalized_weights * residual)

    def _extend_working_set(self, new_indices: Array) -> None:
        if not len(new_indices):
            return
        previous_size = len(self._working_set)
        working_set = np.concatenate([self._working_set, new_indices])
        weighted = self._inputs[:, new_indices] * self._normalized_weights[:, None]
        block = to_dense(self._inputs[:, working_set].T @ weighted)
        block -= np.outer(self.input_means[working_set], self.input_means[new_indices])
        self._gram = np.block([[self._gram, block[:previous_size]], [block.T]]).copy(order="C")
        self._working_set = working_set

    def fit_unpenalized_weights(self) -> Array:
        """Return the least-squares weights on the active set, with 0 for other inputs."""
        weights = np.zeros(len(self.input_means))
        nonzero_indices = np.flatnonzero(self.coefficients[0, 1:][self._working_set])
        gram = self._gram[np.ix_(nonzero_indices, nonzero_indices)]
        active = self._working_set[nonzero_indices]
        # The jitter keeps the system regular if active inputs are duplicates.
        gram.flat[:: len(gram) + 1] *= 1 + 1e-6
        weights[active] = np.linalg.solve(gram, self._moments[active])
        return weights
