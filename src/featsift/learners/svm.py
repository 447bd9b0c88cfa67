"""The linear SVM with hinge loss."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np

from featsift.arrays import (
    Array,
    Matrix,
    compute_squared_row_norms,
    get_csr_arrays,
    to_canonical_csr,
    to_dense,
)
from featsift.features.nested_subsets import FeatureSubset
from featsift.kernels.svm_gram import solve_gram_svm_path
from featsift.kernels.svm_sparse import solve_sparse_svm_path
from featsift.learners.base import MAX_GRAM_ROWS, SCALINGS, Hyperparameters, Learner
from featsift.learners.linear import (
    REST_CLASS,
    LinearModel,
    build_class_pairs,
    compute_class_scores,
)
from featsift.methods import OptionSpec, ProblemShape
from featsift.targets.multiclass import MulticlassTarget

MARGIN_TOLERANCE = 1e-3
DUALITY_GAP_TOLERANCE = 1e-2
MAX_PASSES = 200
_MAX_ONE_VS_ONE_CLASS_COUNT = 30


class LinearSVM(Learner):
    """The linear SVM classifier, solved in the dual."""

    name = "svm"
    summary = "Linear SVM with hinge loss; C is tuned"
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"C": float, "scaling": SCALINGS}

    def build_param_grid(self, full_range: bool) -> list[Hyperparameters]:
        return [{"C": 10.0**power} for power in (range(-4, 5) if full_range else range(-1, 3))]

    def estimate_seconds(self, shape: ProblemShape) -> float:
        if shape.row_count <= MAX_GRAM_ROWS:
            return 2e-4 * shape.output_count + 3e-8 * shape.row_count**2
        return shape.output_count * (1e-5 * shape.row_count + 2e-7 * shape.nonzero_count)

    def fit(
        self, inputs: Matrix, target: MulticlassTarget, params: Hyperparameters, term_count: int
    ) -> LinearModel:
        class_pairs = build_default_class_pairs(target, term_count)
        c_values = build_c_path(params["C"])
        if len(target.y) <= MAX_GRAM_ROWS:
            duals = solve_dual_svm_path(to_dense(inputs @ inputs.T), target, class_pairs, c_values)[
                -1
            ]
            return LinearModel((inputs.T @ duals.T).T, duals.sum(axis=1), class_pairs)
        weights = np.array(
            [path[-1] for path in _iter_weight_paths(inputs, target, class_pairs, c_values)]
        )
        return LinearModel(weights[:, :-1], weights[:, -1], class_pairs)

    def predict_param_grid(
        self, subset: FeatureSubset, target: MulticlassTarget, param_grid: list[Hyperparameters]
    ) -> Array:
        class_pairs = build_default_class_pairs(target, subset.term_count)
        c_values = np.array([params["C"] for params in param_grid])
        if subset.train_row_count <= MAX_GRAM_ROWS:
            duals = solve_dual_svm_path(subset.gram_matrices.train, target, class_pairs, c_values)
            margins = duals.reshape(-1, subset.train_row_count) @ (
                subset.gram_matrices.test.T + 1.0
            )
            return compute_class_scores(
                margins.reshape(len(c_values), len(class_pairs), -1).swapaxes(1, 2), class_pairs
            )
        train, test = subset.encoded_inputs
        paths = _iter_weight_paths(train, target, class_pairs, c_values)
        margins = np.stack([(test @ path[:, :-1].T + path[:, -1]).T for path in paths], axis=-1)
        return compute_class_scores(margins, class_pairs)


def build_c_path(c_value: float) -> Array:
    """Return C values that rise to `c_value` by factors of 10, since warm starts are faster."""
    return c_value / 10.0 ** np.arange(int(max(np.log10(c_value), 0)), -1, -1)


def solve_dual_svm_path(
    gram: Array, target: MulticlassTarget, class_pairs: Array, c_values: Array
) -> Array:
    """Return signed dual coefficients [C, class pair, training row], whose sum is the bias."""
    gram = np.ascontiguousarray(gram)
    duals = np.zeros((len(c_values), len(class_pairs), len(target.y)))
    for pair_index, (rows, signs, weights) in enumerate(iter_binary_problems(target, class_pairs)):
        duals[:, pair_index, rows] = solve_gram_svm_path(
            gram, rows, signs, weights, c_values, MARGIN_TOLERANCE
        )
    return duals


def _iter_weight_paths(
    inputs: Matrix, target: MulticlassTarget, class_pairs: Array, c_values: Array
) -> Iterator[Array]:
    matrix = (
        *get_csr_arrays(to_canonical_csr(inputs)),
        compute_squared_row_norms(inputs),
        inputs.shape[1],
    )
    for problem in iter_binary_problems(target, class_pairs):
        yield solve_sparse_svm_path(*matrix, *problem, c_values, DUALITY_GAP_TOLERANCE, MAX_PASSES)


def build_default_class_pairs(target: MulticlassTarget, term_count: int) -> Array:
    """Return one-vs-one pairs if there are no terms and few classes, else one-vs-rest pairs."""
    # In few dimensions a class is often not linearly separable from the union of the others.
    return build_class_pairs(
        target.class_count, not term_count and target.class_count <= _MAX_ONE_VS_ONE_CLASS_COUNT
    )


def iter_binary_problems(
    target: MulticlassTarget, class_pairs: Array
) -> Iterator[tuple[Array, Array, Array]]:
    """Yield the row indices, signs and weights of each binary problem in `class_pairs`."""
    for positive_class, negative_class in class_pairs:
        rows = np.flatnonzero(
            (target.y == positive_class)
            | (target.y == negative_class)
            | (negative_class == REST_CLASS)
        )
        yield rows, np.where(target.y[rows] == positive_class, 1.0, -1.0), target.weights[rows]
