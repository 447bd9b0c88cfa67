"""Ridge regression, at every penalty from one decomposition."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.linalg import eigh, eigh_tridiagonal

from featsift.arrays import Array, Matrix, to_dense
from featsift.features.nested_subsets import FeatureSubset
from featsift.features.protocol import ExperimentProtocol
from featsift.learners.base import MAX_GRAM_ROWS, SCALINGS, Hyperparameters, Learner
from featsift.learners.linear import SINGLE_OUTPUT_PAIRS, LinearModel
from featsift.methods import REGRESSION_TARGET_KINDS, OptionSpec, ProblemShape
from featsift.targets.base import Target

C_VALUES = np.array([0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 1e3, 1e4, 1e5, 1e6, 1e7])
"""The grid of C. Spectra need the largest values, because their signal has very low variance."""
_SPARSE_C_VALUES = (0.1, 0.3, 1.0, 3.0)
_SPARSE_DENSITY_THRESHOLD = 0.02
_MAX_EXACT_SPARSE_SIZE = 400
_MAX_LANCZOS_ITERATIONS = 200
_RESIDUAL_TOLERANCE = 1e-4


class RidgeRegression(Learner):
    """Ridge regression with an unpenalized bias. C is the inverse of scikit-learn's alpha."""

    name = "ridge"
    summary = "Ridge regression; C is tuned along its whole path"
    target_kinds = REGRESSION_TARGET_KINDS
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"C": float, "scaling": SCALINGS}

    def build_param_grid(self, full_range: bool) -> list[Hyperparameters]:
        return [{"C": c_value} for c_value in C_VALUES.tolist()]

    def get_param_grid_for_shape(self, shape: ProblemShape) -> list[Hyperparameters]:
        if shape.density < _SPARSE_DENSITY_THRESHOLD and shape.row_count > _MAX_EXACT_SPARSE_SIZE:
            return self.apply_fixed_params([{"C": c_value} for c_value in _SPARSE_C_VALUES])
        return self.get_param_grid(ExperimentProtocol.SEARCH)

    def estimate_seconds(self, shape: ProblemShape) -> float:
        min_dimension = min(shape.row_count, shape.feature_count)
        if min_dimension > (
            _MAX_EXACT_SPARSE_SIZE if shape.density < _SPARSE_DENSITY_THRESHOLD else MAX_GRAM_ROWS
        ):
            return 0.01 + 1.5e-7 * shape.nonzero_count
        return (
            6e-4
            + 2e-10 * min_dimension**3
            + 8e-8 * min_dimension**2
            + shape.nonzero_count * (2e-8 + 5e-11 * min_dimension)
        )

    def fit(
        self, inputs: Matrix, target: Target, params: Hyperparameters, term_count: int
    ) -> LinearModel:
        weights, biases = solve_ridge_path(inputs, target, np.array([params["C"]]))
        return LinearModel(weights.T, biases, SINGLE_OUTPUT_PAIRS)

    def predict_param_grid(
        self, subset: FeatureSubset, target: Target, param_grid: list[Hyperparameters]
    ) -> Array:
        c_values = np.array([params["C"] for params in param_grid])
        if subset.train_row_count <= min(subset.input_count, _MAX_EXACT_SPARSE_SIZE):
            duals, biases = solve_dual_ridge_path(subset.gram_matrices.train, target, c_values)
            return (subset.gram_matrices.test @ duals + biases).T[..., None]
        train, test = subset.encoded_inputs
        weights, biases = solve_ridge_path(train, target, c_values)
        return (test @ weights + biases).T[..., None]


def center_response(target: Target) -> tuple[Array, Array, float]:
    """Return the normalized row weights, the centered response and its weighted mean."""
    normalized_weights = target.weights / target.weights.sum()
    response = target.responses[:, 0]
    mean = float(normalized_weights @ response)
    return normalized_weights, response - mean, mean


def solve_ridge_path(inputs: Matrix, target: Target, c_values: Array) -> tuple[Array, Array]:
    """Return the weights [input, C] and the biases for `c_values`."""
    normalized_weights, response, mean = center_response(target)
    if min(inputs.shape) > (_MAX_EXACT_SPARSE_SIZE if sparse.issparse(inputs) else MAX_GRAM_ROWS):
        weights = inputs.T @ _solve_lanczos_path(inputs, target, c_values)
    elif inputs.shape[1] >= inputs.shape[0]:
        weights = inputs.T @ solve_dual_ridge_path(to_dense(inputs @ inputs.T), target, c_values)[0]
    else:
        eigenvalues, eigenvectors = _decompose_scatter_matrix(inputs, target)
        moments = eigenvectors.T @ (inputs.T @ (target.weights * response))
        weights = eigenvectors @ (moments[:, None] / (eigenvalues[:, None] + 1 / c_values))
    return weights, mean - (inputs.T @ normalized_weights) @ weights


def _decompose_scatter_matrix(inputs: Matrix, target: Target) -> tuple[Array, Array]:
    """Return the eigenvalues and eigenvectors of the weighted scatter matrix of `inputs`."""
    weighted_inputs = inputs * np.sqrt(target.weights)[:, None]
    sums = inputs.T @ target.weights
    return _decompose_symmetric(
        to_dense(weighted_inputs.T @ weighted_inputs) - np.outer(sums, sums / target.weights.sum())
    )


def _decompose_symmetric(symmetric: Array) -> tuple[Array, Array]:
    eigenvalues, eigenvectors = eigh(symmetric, overwrite_a=True, check_finite=False, driver="evd")
    return np.maximum(eigenvalues, 0.0), eigenvectors


def solve_dual_ridge_path(kernel: Array, target: Target, c_values: Array) -> tuple[Array, Array]:
    """Return the dual coefficients [row, C], which sum to 0 for each C, and the biases."""
    normalized_weights, response, mean = center_response(target)
    sqrt_weights = np.sqrt(target.weights)[:, None]
    means = kernel @ normalized_weights
    eigenvalues, eigenvectors = _decompose_symmetric(
        (kernel - means - means[:, None] + means @ normalized_weights)
        * sqrt_weights
        * sqrt_weights.T
    )
    moments = eigenvectors.T @ (sqrt_weights * response[:, None])
    duals = sqrt_weights * (eigenvectors @ (moments / (eigenvalues[:, None] + 1 / c_values)))
    duals -= np.outer(normalized_weights, duals.sum(axis=0))
    return duals, mean - means @ duals


def _solve_lanczos_path(inputs: Matrix, target: Target, c_values: Array) -> Array:
    """Return the dual coefficients [row, C].

    All `c_values` share one Krylov subspace, which grows until the largest C converges.
    """
    normalized_weights, response, _ = center_response(target)
    sqrt_weights = np.sqrt(target.weights)
    response_norm = np.linalg.norm(sqrt_weights * response)
    constant = np.sqrt(normalized_weights)
    basis = np.zeros((_MAX_LANCZOS_ITERATIONS + 1, len(sqrt_weights)))
    transposed = inputs.T
    basis[0] = sqrt_weights * response / (response_norm or 1.0)
    diagonal = list[float]()
    off_diagonal = [0.0]
    pivot = 1.0
    residual = 1.0
    while len(diagonal) < _MAX_LANCZOS_ITERATIONS and residual > _RESIDUAL_TOLERANCE:
        current_basis = basis[: len(diagonal) + 1]
        product = sqrt_weights * (inputs @ (transposed @ (sqrt_weights * current_basis[-1])))
        diagonal.append(product @ current_basis[-1])
        product -= (current_basis @ product) @ current_basis
        product -= constant * (constant @ product)
        pivot = diagonal[-1] + 1 / c_values.max() - off_diagonal[-1] ** 2 / pivot
        off_diagonal.append(float(np.linalg.norm(product)))
        residual *= off_diagonal[-1] / pivot
        basis[len(diagonal)] = product / (off_diagonal[-1] or 1.0)
    eigenvalues, eigenvectors = eigh_tridiagonal(np.array(diagonal), np.array(off_diagonal[1:-1]))
    solution = eigenvectors @ (
        response_norm
        * eigenvectors[0, :, None]
        / (np.maximum(eigenvalues, 0)[:, None] + 1 / c_values)
    )
    return sqrt_weights[:, None] * (basis[: len(diagonal)].T @ solution)


def predict_leave_one_out(inputs: Array, target: Target) -> tuple[Array, float]:
    """Return the leave-one-out predictions at the C that minimizes their error, and that C."""
    normalized_weights, response, mean = center_response(target)
    sqrt_weights = np.sqrt(target.weights)
    centered = (inputs - normalized_weights @ inputs) * sqrt_weights[:, None]
    if centered.shape[1] < centered.shape[0]:
        eigenvalues, eigenvectors = _decompose_symmetric(centered.T @ centered)
        components = centered @ eigenvectors
    else:
        eigenvalues, eigenvectors = _decompose_symmetric(centered @ centered.T)
        components = eigenvectors * np.sqrt(eigenvalues)
    inverses = 1 / (eigenvalues[:, None] + 1 / C_VALUES)
    fitted_values = (
        components
        @ (inverses * (components.T @ (sqrt_weights * response))[:, None])
        / sqrt_weights[:, None]
    )
    leverages = normalized_weights[:, None] + components**2 @ inverses
    residuals = (response[:, None] - fitted_values) / np.maximum(1 - leverages, 1e-12)
    best_index = int((normalized_weights @ residuals**2).argmin())
    return mean + response - residuals[:, best_index], float(C_VALUES[best_index])
