"""k-nearest neighbors: cosine similarity for term features, otherwise Euclidean distance."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from featsift.arrays import Array, Matrix, compute_squared_row_norms, to_dense
from featsift.features.nested_subsets import FeatureSubset
from featsift.kernels.neighbors import compute_vote_fractions
from featsift.learners.base import MAX_GRAM_ROWS, SCALINGS, DisplayNames, Hyperparameters, Learner
from featsift.methods import OptionSpec, ProblemShape
from featsift.serialization import storable
from featsift.targets.multiclass import MulticlassTarget

_BATCH_ELEMENT_COUNT = 2_000_000
_MAX_ROWS_FOR_SMALLEST_K = 1000


@storable("neighbours", formerly={"n_classes": "class_count"})
@dataclass(frozen=True)
class KNeighborsModel:
    """A fitted k-nearest-neighbors classifier, which stores its training rows."""

    rows: Matrix
    classes: Array
    weights: Array
    class_count: int
    k: int
    cosine: bool

    def __post_init__(self) -> None:
        sizes = {self.rows.shape[0], len(self.classes), len(self.weights)}
        in_range = 0 <= self.classes.min() <= self.classes.max() < self.class_count
        if len(sizes) > 1 or not in_range or self.k < 1:
            raise ValueError("the stored neighbors have inconsistent lengths, classes or k")

    def predict_scores(self, inputs: Matrix) -> Array:
        return self.predict_vote_fractions(inputs, np.array([self.k]))[0]

    def predict_vote_fractions(self, inputs: Matrix, k_values: Array) -> Array:
        """Return the vote fractions [k, row, class] for each of `k_values`."""
        squared_norms = compute_train_squared_norms(self.rows, self.cosine)
        kernel_arguments = (squared_norms, self.classes, self.weights, self.class_count, k_values)
        blocks = iter_inner_product_blocks(inputs, self.rows, _BATCH_ELEMENT_COUNT)
        vote_fractions = [
            compute_vote_fractions(np.ascontiguousarray(block), *kernel_arguments)
            for block in blocks
        ]
        return np.concatenate(vote_fractions, axis=1)

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        return [f"A vote of {format_neighbor_description(self.k, self.rows, self.cosine)}."]


def compute_train_squared_norms(rows: Matrix, cosine: bool) -> Array:
    """Return the squared norms of `rows`, or ones if `cosine` is true."""
    return np.ones(rows.shape[0]) if cosine else compute_squared_row_norms(rows)


def iter_inner_product_blocks(
    inputs: Matrix, rows: Matrix, batch_element_count: int
) -> Iterator[Array]:
    """Yield inner products [input, stored row] in blocks of about `batch_element_count`."""
    transposed = rows.T if isinstance(rows, np.ndarray) else rows.T.tocsr()
    batch_size = batch_element_count // rows.shape[0] + 1
    return (
        to_dense(inputs[start : start + batch_size] @ transposed)
        for start in range(0, inputs.shape[0], batch_size)
    )


def format_neighbor_description(k: int, rows: Matrix, cosine: bool) -> str:
    """Return a phrase that states `k`, the number of `rows` and the distance metric."""
    metric_name = "cosine similarity" if cosine else "Euclidean distance"
    return f"the nearest {k} of {rows.shape[0]:,} stored rows, by {metric_name}"


class BaseKNeighbors(Learner):
    """The options and the grid of k shared by the classifier and the regressor."""

    name = "knn"
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"k": int, "scaling": SCALINGS}
    default_k_values = (1, 5, 11, 25)

    def build_param_grid(self, full_range: bool) -> list[Hyperparameters]:
        return [
            {"k": k}
            for k in ((1, 3, 5, 7, 9, 15, 21, 31, 45) if full_range else self.default_k_values)
        ]

    def get_param_grid_for_shape(self, shape: ProblemShape) -> list[Hyperparameters]:
        """Return the grid, without the smallest k on a large data set.

        There a single neighbor wins only by matching a value that dependent rows share, and one
        additional selected feature removes that advantage.
        """
        param_grid = super().get_param_grid_for_shape(shape)
        return (
            param_grid[1:] or param_grid
            if shape.row_count > _MAX_ROWS_FOR_SMALLEST_K
            else param_grid
        )


class BaseOneNeighbor(BaseKNeighbors):
    """The options shared by the classifier and the regressor with k fixed at 1."""

    name = "1nn"
    supports_sample_weight = False
    summary = "The nearest neighbour, with columns scaled to a range of 1"
    scaling = "overlap"
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"scaling": SCALINGS}

    def build_param_grid(self, full_range: bool) -> list[Hyperparameters]:
        return [{"k": 1}]


class KNeighborsClassification(BaseKNeighbors):
    """The k-nearest-neighbors classifier."""

    summary = "k nearest neighbours; k is tuned"

    def estimate_seconds(self, shape: ProblemShape) -> float:
        return 3e-4 + shape.row_count**2 * (2e-9 + 2e-11 * shape.feature_count * shape.density)

    def fit(
        self, inputs: Matrix, target: MulticlassTarget, params: Hyperparameters, term_count: int
    ) -> KNeighborsModel:
        cosine = term_count == inputs.shape[1]
        return KNeighborsModel(
            inputs, target.y, target.weights, target.class_count, params["k"], cosine
        )

    def predict_param_grid(
        self, subset: FeatureSubset, target: MulticlassTarget, param_grid: list[Hyperparameters]
    ) -> Array:
        k_values = np.array([params["k"] for params in param_grid])
        if subset.train_row_count > MAX_GRAM_ROWS:
            train, test = subset.encoded_inputs
            return self.fit(train, target, param_grid[0], subset.term_count).predict_vote_fractions(
                test, k_values
            )
        products = subset.gram_matrices
        squared_norms = (
            products.train.diagonal().copy()
            if subset.column_count
            else np.ones(subset.train_row_count)
        )
        return compute_vote_fractions(
            products.test, squared_norms, target.y, target.weights, target.class_count, k_values
        )


class OneNeighborClassification(BaseOneNeighbor, KNeighborsClassification):
    """The 1-nearest-neighbor classifier."""
