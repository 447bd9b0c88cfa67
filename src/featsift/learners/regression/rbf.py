"""Ridge regression with an RBF kernel, which is the least-squares SVM."""

from collections.abc import Mapping
from itertools import groupby
from typing import ClassVar

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from featsift.arrays import Array, Matrix, compute_squared_row_norms, to_dense
from featsift.features.nested_subsets import FeatureSubset
from featsift.features.protocol import ExperimentProtocol
from featsift.learners.base import SCALINGS, Hyperparameters, Learner
from featsift.learners.linear import SINGLE_OUTPUT_PAIRS
from featsift.learners.rbf import (
    KernelModel,
    compute_squared_distances,
    compute_subset_distances,
    compute_total_variance,
)
from featsift.learners.regression.ridge import center_response
from featsift.methods import REGRESSION_TARGET_KINDS, OptionSpec, ProblemShape
from featsift.targets.base import Target

_MAX_KERNEL_ROWS = 4000
_NYSTROEM_CENTER_COUNT = 1500
"""The number of kernel centers that are sampled above `_MAX_KERNEL_ROWS` training rows."""
_MAX_FULL_GRID_ROWS = 400


class KernelRidge(Learner):
    """Kernel ridge regression.

    `gamma` is relative to the total variance: 1 is scikit-learn's "scale".
    """

    name = "svm-rbf"
    summary = "Least-squares SVM with an RBF kernel; C and gamma are tuned"
    target_kinds = REGRESSION_TARGET_KINDS
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {
        "C": float,
        "gamma": float,
        "scaling": SCALINGS,
    }

    def build_param_grid(self, full_range: bool) -> list[Hyperparameters]:
        c_values = {0.02: (1e1, 1e2, 1e4, 1e6), 0.15: (1.0, 1e1, 1e2, 1e4), 0.6: (1.0, 1e1, 1e2)}
        c_values |= {2.5: (1.0, 1e1, 1e2)} if full_range else {}
        return [{"C": c_value, "gamma": gamma} for gamma in c_values for c_value in c_values[gamma]]

    def get_param_grid_for_shape(self, shape: ProblemShape) -> list[Hyperparameters]:
        if shape.row_count <= _MAX_FULL_GRID_ROWS:
            return self.get_param_grid(ExperimentProtocol.SEARCH)
        pairs = (0.15, 5.0), (0.15, 100.0), (0.6, 10.0)
        return self.apply_fixed_params([{"C": c_value, "gamma": gamma} for gamma, c_value in pairs])

    def estimate_seconds(self, shape: ProblemShape) -> float:
        fit_count = 11 if shape.row_count <= _MAX_FULL_GRID_ROWS else 3
        seconds_per_pair = (
            fit_count * (1.2e-8 + 1e-11 * shape.row_count)
            + 5e-11 * shape.feature_count * shape.density
        )
        return 1e-3 + shape.row_count**2 * seconds_per_pair

    def fit(
        self, inputs: Matrix, target: Target, params: Hyperparameters, term_count: int
    ) -> KernelModel:
        squared_norms = compute_squared_row_norms(inputs)
        gamma = params["gamma"] / compute_total_variance(inputs, squared_norms)
        if len(target) > _MAX_KERNEL_ROWS:
            return _fit_nystroem(inputs, target, params["C"], gamma)
        kernel = np.exp(
            -gamma
            * compute_squared_distances(to_dense(inputs @ inputs.T), squared_norms, squared_norms)
        )
        duals, bias = _solve_dual(kernel, target, params["C"])
        return KernelModel(inputs, duals[None, :], np.array([bias]), SINGLE_OUTPUT_PAIRS, gamma)

    def predict_param_grid(
        self, subset: FeatureSubset, target: Target, param_grid: list[Hyperparameters]
    ) -> Array:
        if subset.train_row_count > _MAX_KERNEL_ROWS:
            return super().predict_param_grid(subset, target, param_grid)
        train_distances, test_distances, variance = compute_subset_distances(subset)
        scores = []
        for gamma, param_group in groupby(param_grid, lambda params: params["gamma"]):
            train, test = (
                np.exp(-gamma / variance * distances)
                for distances in (train_distances, test_distances)
            )
            fits = (_solve_dual(train, target, params["C"]) for params in param_group)
            scores += [test @ duals + bias for duals, bias in fits]
        return np.array(scores)[..., None]


def _solve_dual(kernel: Array, target: Target, c_value: float) -> tuple[Array, float]:
    """Return the dual coefficients, which sum to 0, and the bias."""
    system = kernel.copy()
    system.flat[:: len(system) + 1] += 1 / (c_value * target.weights)
    factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    right_hand_sides = np.column_stack([target.responses, np.ones(len(target))])
    duals, ones_solution = cho_solve(factor, right_hand_sides, check_finite=False).T
    bias = float(duals.sum() / ones_solution.sum())
    return duals - bias * ones_solution, bias


def _fit_nystroem(inputs: Matrix, target: Target, c_value: float, gamma: float) -> KernelModel:
    """Return a Nyström approximation, whose memory use is independent of the row count."""
    center_indices = np.random.default_rng([target.seed, 6]).choice(
        len(target), _NYSTROEM_CENTER_COUNT, replace=False
    )
    centers = inputs[np.sort(center_indices)]

    def compute_kernel(rows: Matrix) -> Array:
        squared_norms = compute_squared_row_norms(rows), compute_squared_row_norms(centers)
        return np.exp(
            -gamma * compute_squared_distances(to_dense(rows @ centers.T), *squared_norms)
        )

    _, response, mean = center_response(target)
    sqrt_weights = np.sqrt(target.weights)
    system = compute_kernel(centers) / c_value
    moments = np.zeros(_NYSTROEM_CENTER_COUNT)
    for start in range(0, len(target), _NYSTROEM_CENTER_COUNT):
        rows = slice(start, start + _NYSTROEM_CENTER_COUNT)
        block = compute_kernel(inputs[rows]) * sqrt_weights[rows, None]
        system += block.T @ block
        moments += block.T @ (sqrt_weights * response)[rows]
    # The jitter keeps the system regular if centers are duplicates.
    system.flat[:: _NYSTROEM_CENTER_COUNT + 1] *= 1 + 1e-11
    duals = np.linalg.solve(system, moments)
    return KernelModel(centers, duals[None, :], np.array([mean]), SINGLE_OUTPUT_PAIRS, gamma)
