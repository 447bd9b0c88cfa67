"""The SVM with a radial basis function kernel."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar

import numpy as np

from featsift.arrays import Array, Matrix, compute_squared_row_norms, to_dense, to_sklearn_input
from featsift.features.nested_subsets import FeatureSubset
from featsift.learners.base import SCALINGS, DisplayNames, Hyperparameters, Learner
from featsift.learners.linear import compute_class_scores
from featsift.learners.svm import (
    build_c_path,
    build_default_class_pairs,
    iter_binary_problems,
    solve_dual_svm_path,
)
from featsift.methods import OptionSpec, ProblemShape
from featsift.serialization import storable
from featsift.targets.multiclass import MulticlassTarget

MAX_KERNEL_ROWS = 5000
"""The largest training row count for a full kernel matrix. Above it, LIBSVM is used."""
_BATCH_ELEMENT_COUNT = 2_000_000


@storable(
    "rbf",
    formerly={"rows": "support_vectors", "duals": "dual_coefficients", "sides": "class_pairs"},
)
@dataclass(frozen=True)
class KernelModel:
    """One RBF-kernel decision function per row of `class_pairs`."""

    support_vectors: Matrix
    dual_coefficients: Array
    """The signed dual coefficients [class pair, support vector]."""
    biases: Array
    class_pairs: Array
    gamma: float

    def predict_scores(self, inputs: Matrix) -> Array:
        squared_norms = compute_squared_row_norms(self.support_vectors)
        batch_size = _BATCH_ELEMENT_COUNT // self.support_vectors.shape[0] + 1
        margins = []
        for block in (
            inputs[start : start + batch_size] for start in range(0, inputs.shape[0], batch_size)
        ):
            squared_distances = compute_squared_distances(
                to_dense(block @ self.support_vectors.T),
                compute_squared_row_norms(block),
                squared_norms,
            )
            margins.append(
                np.exp(-self.gamma * squared_distances) @ self.dual_coefficients.T + self.biases
            )
        return compute_class_scores(np.vstack(margins), self.class_pairs)

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        return [
            f"An SVM with the kernel exp(-{self.gamma:.4g} x squared distance) on the scaled "
            f"inputs, and {self.support_vectors.shape[0]:,} support vectors."
        ]


class RBFKernelSVM(Learner):
    """The RBF-kernel SVM.

    `gamma` is relative to the total variance: 1 is scikit-learn's "scale".
    """

    name = "svm-rbf"
    summary = "SVM with an RBF kernel; C and gamma are tuned"
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {
        "C": float,
        "gamma": float,
        "scaling": SCALINGS,
    }

    def build_param_grid(self, full_range: bool) -> list[Hyperparameters]:
        gammas = (0.03, 0.25, 1.0, 4.0) if full_range else (0.25, 1.0, 3.0)
        c_values = (0.1, 1.0, 10.0, 100.0, 1000.0) if full_range else (1.0, 10.0)
        return [{"C": c_value, "gamma": gamma} for gamma in gammas for c_value in c_values]

    def estimate_seconds(self, shape: ProblemShape) -> float:
        return 7e-4 * shape.output_count + shape.row_count**2 * (
            1.2e-7 + 5e-11 * shape.feature_count
        )

    def fit(
        self, inputs: Matrix, target: MulticlassTarget, params: Hyperparameters, term_count: int
    ) -> KernelModel:
        class_pairs = build_default_class_pairs(target, term_count)
        squared_norms = compute_squared_row_norms(inputs)
        gamma = params["gamma"] / compute_total_variance(inputs, squared_norms)
        if len(target.y) <= MAX_KERNEL_ROWS:
            kernel = np.exp(
                -gamma
                * compute_squared_distances(
                    to_dense(inputs @ inputs.T), squared_norms, squared_norms
                )
            )
            duals = solve_dual_svm_path(kernel, target, class_pairs, build_c_path(params["C"]))[-1]
            biases = duals.sum(axis=1)
        else:
            duals, biases = _fit_libsvm(
                to_sklearn_input(inputs), target, class_pairs, params["C"], gamma
            )
        support = np.flatnonzero(duals.any(axis=0))
        return KernelModel(inputs[support], duals[:, support], biases, class_pairs, gamma)

    def predict_param_grid(
        self, subset: FeatureSubset, target: MulticlassTarget, param_grid: list[Hyperparameters]
    ) -> Array:
        if subset.train_row_count > MAX_KERNEL_ROWS:
            return super().predict_param_grid(subset, target, param_grid)
        train_distances, test_distances, variance = compute_subset_distances(subset)
        class_pairs = build_default_class_pairs(target, subset.term_count)
        kernel = np.empty_like(train_distances)
        margins = []
        for gamma, param_group in groupby(param_grid, lambda params: params["gamma"]):
            np.exp(np.multiply(train_distances, -gamma / variance, out=kernel), out=kernel)
            duals = solve_dual_svm_path(
                kernel, target, class_pairs, np.array([params["C"] for params in param_group])
            )
            margins.append(
                (np.exp(-gamma / variance * test_distances) + 1.0) @ duals.swapaxes(1, 2)
            )
        return compute_class_scores(np.concatenate(margins), class_pairs)


def compute_total_variance(inputs: Matrix, squared_norms: Array) -> float:
    """Return the sum of the column variances of `inputs`, or 1 if it is nearly 0."""
    center = inputs.T @ np.full(len(squared_norms), 1 / len(squared_norms))
    return _replace_zero_variance(squared_norms.mean() - center @ center)


def compute_subset_distances(subset: FeatureSubset) -> tuple[Array, Array, float]:
    """Return squared train-train distances, squared test-train distances and total variance."""
    products = subset.gram_matrices
    squared_norms = products.train.diagonal()
    train_distances = compute_squared_distances(products.train, squared_norms, squared_norms)
    test_distances = compute_squared_distances(
        products.test, products.test_squared_norms, squared_norms
    )
    return train_distances, test_distances, _replace_zero_variance(train_distances.mean() / 2)


def _replace_zero_variance(variance: float) -> float:
    return float(variance) if variance > 1e-12 else 1.0


def compute_squared_distances(products: Array, row_squares: Array, column_squares: Array) -> Array:
    """Return squared Euclidean distances from inner `products` and squared norms."""
    squared_distances = -2.0 * products
    squared_distances += row_squares[:, None]
    squared_distances += column_squares
    return squared_distances


def _fit_libsvm(
    inputs: Matrix, target: MulticlassTarget, class_pairs: Array, c_value: float, gamma: float
) -> tuple[Array, Array]:
    from sklearn.svm import SVC

    duals = np.zeros((len(class_pairs), len(target.y)))
    biases = np.zeros(len(class_pairs))
    for pair_index, (rows, signs, weights) in enumerate(iter_binary_problems(target, class_pairs)):
        if len(np.unique(signs)) < 2:
            biases[pair_index] = np.sign(signs.sum())
            continue
        estimator = SVC(C=c_value, gamma=gamma).fit(inputs[rows], signs, weights)
        duals[pair_index, rows[estimator.support_]] = to_dense(estimator.dual_coef_)[0]
        biases[pair_index] = estimator.intercept_[0]
    return duals, biases
