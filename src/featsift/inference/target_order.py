"""Measurement of whether the features follow the numeric order of an integer target.

Rows with adjacent values of a quantity have similar features. Adjacent class codes are unrelated.
"""

import numpy as np
from scipy import sparse, special, stats

from featsift.arrays import Array, to_dense
from featsift.data.table import Table

_MAX_ROW_COUNT = 4_000
_MAX_COLUMN_COUNT = 200
_MAX_CATEGORY_COUNT = 10
_TREND_DEGREE = 2
_SIGNIFICANCE_LEVEL = 0.001


def compute_trend_fraction(table: Table, numbers: Array, rows: Array) -> float | None:
    """Return the fraction of the features' variance between target values that is a smooth trend.

    It is near 1 for a quantity and near 0 for class codes. The result is None if no feature differs
    significantly between the values. Only `rows` are read, and their `numbers` must be finite.
    """
    rng = np.random.default_rng(0)
    rows = rng.permutation(rows)[:_MAX_ROW_COUNT]
    ranks = _rank_feature_columns(table, rows)
    _, codes, counts = np.unique(numbers[rows], return_inverse=True, return_counts=True)
    residual_dof = len(rows) - len(counts)
    deviation_dof = len(counts) - 1 - _TREND_DEGREE
    if not ranks.size or min(residual_dof, deviation_dof) < 1:
        return None

    # This is a lack-of-fit analysis of variance. The total sum of squares of each column is 1.
    indicators = sparse.csr_array((np.ones(len(rows)), (codes, np.arange(len(rows)))))
    between = ((indicators @ ranks) ** 2 / counts[:, None]).sum(axis=0)
    target_ranks = stats.rankdata(codes) / len(rows)
    basis = np.linalg.qr(np.vander(target_ranks, _TREND_DEGREE + 1, increasing=True))[0]
    trend = ((basis.T @ ranks) ** 2).sum(axis=0)
    noise = np.maximum(1 - between, 1e-12) / residual_dof
    # A column that sorts the rows by target is a copy of it, or a counter in a sorted file.
    is_feature = trend < np.var(target_ranks) / np.var(np.arange(len(rows)) / len(rows)) - 1e-9

    def is_significant(sum_of_squares: Array, dof: int) -> Array:
        p_values = special.fdtrc(dof, residual_dof, np.maximum(sum_of_squares, 0) / dof / noise)
        return is_feature & (p_values < _SIGNIFICANCE_LEVEL / len(noise))

    has_trend = is_significant(trend, _TREND_DEGREE)
    has_deviation = is_significant(between - trend, deviation_dof)
    if not has_deviation.any():
        return 1.0 if has_trend.any() else None
    is_informative = has_trend | has_deviation
    trend_total = np.maximum(trend - _TREND_DEGREE * noise, 0)[is_informative].sum()
    deviation_total = np.maximum(between - trend - deviation_dof * noise, 0)[is_informative].sum()
    return float(trend_total / (trend_total + deviation_total))


def _rank_feature_columns(table: Table, rows: Array) -> Array:
    """Return centered unit-norm ranks of the numeric columns and of the category indicators."""
    values = table.values[rows]
    nonzero_counts = np.asarray((values != 0).sum(axis=0)).ravel()
    indices = np.argsort(-nonzero_counts, kind="stable")[:_MAX_COLUMN_COUNT]
    columns = []
    for index, column in zip(indices, to_dense(values[:, indices]).T, strict=True):
        if table.value_column_names[index] not in table.categories:
            columns.append(np.nan_to_num(column, nan=-np.inf))
        elif len(categories := np.unique(column)) <= _MAX_CATEGORY_COUNT:
            columns += [column == category for category in categories]
    if not columns:
        return np.empty((len(rows), 0))
    ranks = stats.rankdata(np.column_stack(columns), axis=0) - (len(rows) + 1) / 2
    norms = np.linalg.norm(ranks, axis=0)
    return ranks[:, norms > 0] / norms[norms > 0]
