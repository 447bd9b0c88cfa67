"""ReliefF (Kononenko, 1994), which scores features by differences between nearest neighbors."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from scipy import sparse

from featsift.arrays import (
    Array,
    Matrix,
    divide_or_zero,
    get_csr_arrays,
    replace_sparse_values,
    stack_columns,
    to_canonical_csr,
    to_dense,
)
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features
from featsift.kernels import relief
from featsift.methods import OptionSpec, ProblemShape
from featsift.reducers.base import Ranking, RankingOptions, Reducer
from featsift.targets.multiclass import MulticlassTarget

_DEFAULT_NEIGHBOR_COUNT = 10
_DEFAULT_QUERY_COUNT = 1000
_ROWS_PER_QUERY = 10
_QUERY_BATCH_SIZE = 32
_MIN_DENSE_FRACTION = 0.1


class ReliefF(Reducer):
    """Ranks features by their differences to nearest misses minus those to nearest hits."""

    name = "relieff"
    family = "multivariate"
    supports_sample_weight = False
    summary = "ReliefF: differences between near neighbours; finds interactions"
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"neighbours": int, "queries": int}

    def estimate_seconds(self, shape: ProblemShape) -> float:
        pair_count = min(shape.row_count, _DEFAULT_QUERY_COUNT) * min(
            shape.row_count, _DEFAULT_QUERY_COUNT * _ROWS_PER_QUERY
        )
        return (
            1e-3
            + pair_count * (4e-9 + 2e-10 * shape.feature_count * shape.density)
            + 5e-8 * shape.nonzero_count
        )

    def rank_features(self, data: LabeledData, ranking_options: RankingOptions) -> Ranking:
        target = data.class_target
        query_count = self.options.get("queries", _DEFAULT_QUERY_COUNT)
        rows = _sample_stratified_rows(target, query_count * _ROWS_PER_QUERY)
        rows = rows[np.argsort(target.y[rows], kind="stable")]
        queries = np.flatnonzero(np.isin(rows, _sample_stratified_rows(target, query_count)))
        space = _DistanceSpace(data.features, rows)
        labels = target.y[rows]

        starts = np.searchsorted(labels, np.arange(target.class_count + 1))
        k = min(self.options.get("neighbours", _DEFAULT_NEIGHBOR_COUNT), len(rows))
        batches = np.split(queries, range(_QUERY_BATCH_SIZE, len(queries), _QUERY_BATCH_SIZE))
        neighbors = np.concatenate(
            [
                relief.find_nearest_by_class(space.compute_distances(batch), batch, starts, k)
                for batch in batches
            ]
        )
        has_neighbor = neighbors >= 0
        weights = divide_or_zero(
            _compute_class_weights(labels[queries], target.class_proportions),
            has_neighbor.sum(axis=2),
        )
        query, label, _ = np.nonzero(has_neighbor)
        scores = space.sum_differences(
            queries[query], neighbors[has_neighbor], weights[query, label]
        ).round(9)
        sort_keys = np.where(space.is_nonconstant, scores, -np.inf)
        return Ranking(np.argsort(-sort_keys, kind="stable"), scores + 0.0)


def _sample_stratified_rows(target: MulticlassTarget, size: int) -> Array:
    """Return about `size` row indices, stratified by class weight. Samples are nested by `size`."""
    if len(target.y) <= size:
        return np.arange(len(target.y))
    shuffled = np.random.default_rng(target.seed).permutation(len(target.y))
    by_class = shuffled[np.argsort(target.y[shuffled], kind="stable")]
    index_in_class = np.arange(len(target.y)) - np.repeat(
        np.cumsum(target.class_sizes) - target.class_sizes, target.class_sizes
    )
    quota = np.maximum(target.class_proportions * size, size / target.class_count / 5)
    return np.sort(by_class[index_in_class < quota[target.y[by_class]]])


def _compute_class_weights(query_labels: Array, class_proportions: Array) -> Array:
    """Return the weight [query, class] of the mean difference to each class's neighbors."""
    weights = divide_or_zero(class_proportions, 1 - class_proportions[query_labels, None])
    weights[np.arange(len(query_labels)), query_labels] = -1.0
    return (
        weights
        * (class_proportions[query_labels] / np.bincount(query_labels)[query_labels])[:, None]
    )


class _DistanceSpace:
    """Rows with numeric columns scaled to a range of 1 and binary terms.

    Columns are stored dense or sparse according to their density, regardless of the input format.
    """

    def __init__(self, features: Features, rows: Array) -> None:
        columns = features.columns[rows]
        term_matrix = features.term_matrix[rows]
        nonzero_count = columns.nnz if sparse.issparse(columns) else np.count_nonzero(columns)
        blocks = [replace_sparse_values(term_matrix, np.ones(term_matrix.nnz))]
        if nonzero_count >= _MIN_DENSE_FRACTION * len(rows) * features.column_count:
            values = _scale_dense_columns(to_dense(columns), features.is_nominal)
        else:
            values = np.zeros((len(rows), 0), np.float32)
            blocks.insert(0, _scale_sparse_columns(to_canonical_csr(columns), features.is_nominal))
        self._values = values
        self._sparse = stack_columns(blocks)
        # Padding avoids the scalar remainder of the vectorized loop.
        padded_shape = (-(-values.shape[1] // 4) * 4, -(-len(rows) // 32) * 32)
        self._by_column = np.zeros(padded_shape, np.float32)
        self._by_column[: values.shape[1], : len(rows)] = values.T
        self.is_nonconstant = (values != values[0]).any(axis=0)
        if self._sparse.shape[1]:
            matrix = self._sparse
            self._layouts = get_csr_arrays(matrix), get_csr_arrays(matrix.tocsc())
            self._row_norms = replace_sparse_values(matrix, np.minimum(abs(matrix.data), 1.0)).sum(
                axis=1
            )
            is_nonconstant = to_dense(matrix.max(axis=0)) > to_dense(matrix.min(axis=0))
            self.is_nonconstant = np.concatenate([self.is_nonconstant, is_nonconstant.ravel()])

    def compute_distances(self, queries: Array) -> Array:
        distances = np.zeros((len(queries), self._by_column.shape[1]), np.float32)
        if self._values.shape[1]:
            relief.add_dense_distances(distances, self._by_column, queries)
        if self._sparse.shape[1]:
            relief.add_sparse_distances(distances, *self._layouts, self._row_norms, queries)
        return distances

    def sum_differences(self, *pairs: Array) -> Array:
        sums = []
        if self._values.shape[1]:
            sums.append(np.zeros(self._values.shape[1]))
            relief.add_dense_differences(sums[0], self._values, *pairs)
        if self._sparse.shape[1]:
            sums.append(
                relief.sum_sparse_differences(self._layouts[0], self._sparse.shape[1], *pairs)
            )
        return np.concatenate(sums)


def _scale_dense_columns(columns: Array, is_nominal: Array) -> Array:
    """Return range-scaled `columns`. NaN becomes the mean or, if nominal, a new category."""
    low = np.fmin.reduce(columns, axis=0)
    high = np.fmax.reduce(columns, axis=0)
    values = columns - low
    values /= np.where(is_nominal | ~(high > low), 1.0, high - low)
    is_missing = np.isnan(values)
    if is_missing.any():
        mean = divide_or_zero(np.nansum(values, axis=0), (~is_missing).sum(axis=0))
        values = np.where(is_missing, np.where(is_nominal, -1.0, mean), values)
    return values.astype(np.float32, order="C")


def _scale_sparse_columns(columns: Matrix, is_nominal: Array) -> Matrix:
    """Return `columns` scaled as by `_scale_dense_columns`, but with zeros preserved."""
    column_indices = columns.indices
    is_missing = np.isnan(columns.data)
    low, high = (
        np.nan_to_num(to_dense(reduction(axis=0)).ravel())
        for reduction in (columns.nanmin, columns.nanmax)
    )
    value_ranges = np.where(is_nominal, 1.0, high - low)
    values = divide_or_zero(np.where(is_missing, 0.0, columns.data), value_ranges[column_indices])
    observed_count = columns.shape[0] - np.bincount(column_indices, is_missing, len(is_nominal))
    mean = divide_or_zero(np.bincount(column_indices, values, len(is_nominal)), observed_count)
    return replace_sparse_values(
        columns, np.where(is_missing, np.where(is_nominal, -1.0, mean)[column_indices], values)
    )
