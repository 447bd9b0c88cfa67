"""The one-vs-rest linear SVM with squared hinge loss."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np
from scipy import sparse

from featsift.arrays import (
    Array,
    Matrix,
    compute_squared_row_norms,
    get_csr_arrays,
    to_canonical_csr,
)
from featsift.features.nested_subsets import FeatureSubset
from featsift.kernels.svm_squared import solve_squared_hinge_dual
from featsift.learners.base import SCALINGS, Hyperparameters, Learner
from featsift.learners.linear import LinearModel, build_class_pairs
from featsift.methods import OptionSpec, ProblemShape
from featsift.targets.multiclass import MulticlassTarget

TOLERANCE = 1e-3
MAX_PASSES = 200
_FULL_TOLERANCE_VALUE_COUNT = 50_000
"""The number of values read per pass below which the tolerance is tightened."""
_MIN_ROW_C = 1e-12


class SquaredHingeSVM(Learner):
    """The squared-hinge SVM.

    Unlike with hinge loss, the optimum for a rare class is not the zero weight vector.
    """

    name = "svm-squared"
    summary = "Linear SVM with squared hinge loss, quick on text with many classes; C is tuned"
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"C": float, "scaling": SCALINGS}

    def build_param_grid(self, full_range: bool) -> list[Hyperparameters]:
        c_values = [10.0**power for power in range(-3, 3)] if full_range else [0.3, 1.0, 3.0]
        return [{"C": c_value} for c_value in c_values]

    def estimate_seconds(self, shape: ProblemShape) -> float:
        return (
            1e-3 + (1e-6 * shape.row_count + 4e-8 * shape.nonzero_count) * shape.output_count**0.5
        )

    def fit(
        self, inputs: Matrix, target: MulticlassTarget, params: Hyperparameters, term_count: int
    ) -> LinearModel:
        return next(_fit_c_path(inputs, target, [params["C"]]))

    def predict_param_grid(
        self, subset: FeatureSubset, target: MulticlassTarget, param_grid: list[Hyperparameters]
    ) -> Array:
        train, test = subset.encoded_inputs
        models = _fit_c_path(train, target, [params["C"] for params in param_grid])
        return np.array([model.predict_scores(test) for model in models])


def _fit_c_path(
    inputs: Matrix, target: MulticlassTarget, c_values: list[float]
) -> Iterator[LinearModel]:
    """Yield one model for each of `c_values`, warm-started from the previous one."""
    indptr, columns, values = get_csr_arrays(
        inputs if sparse.issparse(inputs) else to_canonical_csr(inputs)
    )
    rows = indptr, columns, values.astype(np.float32), compute_squared_row_norms(inputs)
    signs = np.ascontiguousarray(target.responses)
    class_pairs = build_class_pairs(target.class_count, False)
    duals = np.zeros(signs.shape)
    weights = np.zeros((inputs.shape[1] + 1, len(class_pairs)), np.float32)
    tolerance = (
        TOLERANCE * min((len(values) + 10 * len(signs)) / _FULL_TOLERANCE_VALUE_COUNT, 1) ** 2
    )
    for c_value in c_values:
        row_c_values = np.maximum(c_value * target.weights, _MIN_ROW_C)
        solve_squared_hinge_dual(*rows, signs, row_c_values, duals, weights, tolerance, MAX_PASSES)
        solution = weights.astype(np.float64)
        yield LinearModel(solution[:-1].T, solution[-1], class_pairs)
