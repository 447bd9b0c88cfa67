"""The design effect: the variance inflation caused by weighted or clustered rows."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from featsift.arrays import Array, Matrix, divide_or_zero, to_dense
from featsift.features.matrix import Features
from featsift.kernels.sorting import compute_scaled_ranks
from featsift.targets.multiclass import MulticlassTarget

_SIGNIFICANCE_LEVEL = 0.01
_PROBED_COLUMN_COUNT = 8
_MIN_VALUE_COUNT = 6


def estimate_design_effects(
    features: Features, target: MulticlassTarget, clusterings: Sequence[Array]
) -> Array:
    """Return each column's variance inflation of its association with `target` under the null.

    It is exactly 1 for unweighted rows whose classes are independent of the clusters.

    The weights contribute Σw² / Σw. A clustering contributes 1 + (m - 1) r_x r_y, for clusters of
    m rows and the intraclass correlations of the column's ranks and of the classes.
    """
    effects = np.ones(features.column_count)
    for clusters in clusterings:
        if (class_effect := estimate_class_effect(target, clusters)) > 1:
            correlations = _estimate_intraclass_correlations(compute_ranks(features), clusters)
            effects = np.maximum(effects, 1 + (class_effect - 1) * correlations)
    merged_effect = _compute_weight_effect(_merge_duplicate_weights(features, target))
    return np.maximum(effects * _compute_weight_effect(target.frequency_weights), merged_effect)


def _compute_weight_effect(weights: Array) -> float:
    return max(weights @ weights / weights.sum(), 1.0)


def _merge_duplicate_weights(features: Features, target: MulticlassTarget) -> Array:
    """Return one weight per distinct row, so that a repeated row counts like a weighted one.

    Discrete rows also coincide by chance. So rows are merged only if there is a continuous column,
    which is one whose ties are all duplicates.
    """
    weights = target.frequency_weights
    pointers, _, values = features.get_sorted_columns()
    bounds = pairwise(pointers[: _PROBED_COLUMN_COUNT + 1])
    value_counts = [1 + np.count_nonzero(np.diff(values[start:stop]) > 0) for start, stop in bounds]
    column = int(np.argmax(value_counts))
    if not max(len(target) // 10, _MIN_VALUE_COUNT) <= value_counts[column] < len(target):
        return weights
    rows = np.column_stack([to_dense(features.columns[:, :_PROBED_COLUMN_COUNT]), target.y])
    _, first_indices, codes = np.unique(rows[:, column], return_index=True, return_inverse=True)
    is_duplicate = np.array_equal(rows, rows[first_indices[codes]], equal_nan=True)
    return np.bincount(codes, weights) if is_duplicate and features.column_count > 2 else weights


def estimate_class_effect(target: MulticlassTarget, clusters: Array) -> float:
    """Return 1 + (m - 1) r_y, the design effect of a column that is constant within `clusters`.

    It is 1 unless a chi-squared test rejects that the classes are independent of the clusters.
    """
    row_count = len(target)
    cluster_sizes = np.bincount(clusters)
    cluster_count = np.count_nonzero(cluster_sizes)
    class_count = np.count_nonzero(target.class_sizes)
    if not 1 < cluster_count < row_count or class_count < 2:
        return 1.0
    table = sparse.csr_array((np.ones(row_count), (clusters, target.y))).tocoo()
    expected = cluster_sizes[table.row] * target.class_sizes[table.col] / row_count
    chi_squared = (table.data**2 / expected).sum() - row_count
    degrees_of_freedom = (cluster_count - 1) * (class_count - 1)
    if chdtrc(degrees_of_freedom, max(chi_squared, 0.0)) > _SIGNIFICANCE_LEVEL:
        return 1.0
    correlation = (chi_squared - degrees_of_freedom) / (
        (class_count - 1) * (row_count - cluster_count)
    )
    return float(1 + (cluster_sizes @ cluster_sizes / row_count - 1) * min(correlation, 1.0))


def cluster_equal_values(values: Array) -> Array:
    """Return a cluster index for each of `values`. Each NaN forms a separate cluster."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def compute_ranks(features: Features) -> Matrix:
    """Return the scaled ranks of the columns of `features` as a CSC matrix."""
    pointers, rows, values = features.get_sorted_columns()
    ranks = compute_scaled_ranks(pointers, values, features.row_count)
    return sparse.csc_array((ranks, rows, pointers), (features.row_count, features.column_count))


def _estimate_intraclass_correlations(columns: Matrix, clusters: Array) -> Array:
    """Return each column's correlation between two rows of one cluster, clipped to [0, 1]."""
    row_count = len(clusters)
    sizes = np.bincount(clusters).astype(np.float64)
    membership = sparse.csr_array((np.ones(row_count), (clusters, np.arange(row_count))))
    sums = membership @ columns
    means = columns.sum(axis=0) / row_count
    total = columns.power(2).sum(axis=0) - row_count * means**2
    between = sums.power(2).sum(axis=0) - 2 * means * (sizes @ sums) + means**2 * (sizes @ sizes)
    return np.clip(
        divide_or_zero(between - total, total * (sizes @ sizes / row_count - 1)), 0.0, 1.0
    )
