"""k-nearest-neighbors regression: cosine similarity for terms, otherwise Euclidean distance."""

from dataclasses import dataclass

import numpy as np

from featsift.arrays import Array, Matrix
from featsift.features.nested_subsets import FeatureSubset
from featsift.kernels.neighbors import TIE_TOLERANCE
from featsift.learners.base import DisplayNames, Hyperparameters
from featsift.learners.knn import (
    BaseKNeighbors,
    BaseOneNeighbor,
    compute_train_squared_norms,
    format_neighbor_description,
    iter_inner_product_blocks,
)
from featsift.methods import REGRESSION_TARGET_KINDS, ProblemShape
from featsift.serialization import storable
from featsift.targets.base import Target

_BATCH_ELEMENT_COUNT = 500_000


@storable("neighbour-means")
@dataclass(frozen=True)
class KNeighborsRegressionModel:
    """A fitted k-nearest-neighbors regressor, which stores its training rows."""

    rows: Matrix
    values: Array
    weights: Array
    k: int
    cosine: bool

    def predict_scores(self, inputs: Matrix) -> Array:
        return self.predict_neighbor_means(inputs, [self.k])[0]

    def predict_neighbor_means(self, inputs: Matrix, k_values: list[int]) -> Array:
        """Return the weighted neighbor means [k, row, 1] for each of `k_values`.

        Rows tied at the k-th distance divide the remaining neighbor count equally.
        """
        train_row_count = self.rows.shape[0]
        block_means = []
        summands = np.column_stack(
            [self.weights * self.values, self.weights, np.ones(train_row_count)]
        )
        neighbor_counts = np.minimum(k_values, train_row_count)
        squared_norms = compute_train_squared_norms(self.rows, self.cosine)
        for products in iter_inner_product_blocks(inputs, self.rows, _BATCH_ELEMENT_COUNT):
            distances = squared_norms - 2 * products
            nearest = np.sort(
                np.partition(distances, neighbor_counts.max() - 1)[:, : neighbor_counts.max()]
            )
            queries, rows = np.nonzero(distances <= nearest[:, -1:] + TIE_TOLERANCE)
            query_starts = np.flatnonzero(np.diff(queries, prepend=-1))
            block = []
            for k in neighbor_counts.tolist():
                excess_distances = (distances[queries, rows] - nearest[queries, k - 1])[:, None]
                closer_sums = np.add.reduceat(
                    summands[rows] * (excess_distances < -TIE_TOLERANCE), query_starts
                )
                tied_sums = np.add.reduceat(
                    summands[rows] * (np.abs(excess_distances) <= TIE_TOLERANCE), query_starts
                )
                sums = closer_sums + tied_sums * (k - closer_sums[:, 2:]) / tied_sums[:, 2:]
                block.append(sums[:, :1] / sums[:, 1:2])
            block_means.append(block)
        return np.concatenate(block_means, axis=1)

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        return [f"The mean of {format_neighbor_description(self.k, self.rows, self.cosine)}."]


class KNeighborsRegression(BaseKNeighbors):
    """The k-nearest-neighbors regressor."""

    summary = "The mean of the k nearest neighbours; k is tuned"
    target_kinds = REGRESSION_TARGET_KINDS
    default_k_values = (2, 5, 11, 25)

    def estimate_seconds(self, shape: ProblemShape) -> float:
        return 1e-3 + shape.row_count**2 * (6e-9 + 2e-11 * shape.feature_count * shape.density)

    def fit(
        self, inputs: Matrix, target: Target, params: Hyperparameters, term_count: int
    ) -> KNeighborsRegressionModel:
        cosine = term_count == inputs.shape[1]
        return KNeighborsRegressionModel(
            inputs, target.responses[:, 0], target.weights, params["k"], cosine
        )

    def predict_param_grid(
        self, subset: FeatureSubset, target: Target, param_grid: list[Hyperparameters]
    ) -> Array:
        train, test = subset.encoded_inputs
        model = self.fit(train, target, param_grid[0], subset.term_count)
        return model.predict_neighbor_means(test, [params["k"] for params in param_grid])


class OneNeighborRegression(BaseOneNeighbor, KNeighborsRegression):
    """The 1-nearest-neighbor regressor."""
