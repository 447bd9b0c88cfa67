"""Columns that order the rows, such as counters, and how the target behaves along them."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from featsift.arrays import Array, to_dense
from featsift.data.table import Table
from featsift.inference.groups import compute_intraclass_correlation, factorize_values
from featsift.stats.significance import compute_centered_ranks

MAX_SCREENED_ROWS = 500
MAX_IRREGULAR_FRACTION = 0.02
"""The fraction of the rows of a counter that may be missing, repeated or out of order."""
MAX_ORDERING_COLUMN_COUNT = 5  # More such columns than this are features, such as ranks.
MIN_LEVEL_COUNT = 4
MIN_ORDER_CORRELATION = 0.9
TREND_BIN_COUNT = 5
TREND_SIGNIFICANCE_LEVEL = 0.01
BLOCK_COUNT = 20
MIN_BLOCK_COUNT = 10
MIN_VARIANCE_RATIO = 2.5
_CHI_SQUARED_MEDIAN = 0.455
_VARIANCE_TOLERANCE = 1e-6


@dataclass(frozen=True)
class OrderingColumn:
    """A column by which the rows are sorted, or whose values are consecutive integers."""

    name: str
    values: Array
    is_unique: bool
    is_counter: bool
    """Whether the values are unique, and mostly consecutive integers."""


def find_ordering_columns(table: Table) -> list[OrderingColumn]:
    """Return the numeric columns that order the rows, and the nominal ones that come in runs."""
    row_count = table.row_count
    indices = np.arange(len(table.value_column_names))
    if sparse.issparse(table.values):
        indices = indices[2 * np.bincount(table.values.indices, minlength=len(indices)) > row_count]
    sample = table.values[:: row_count // MAX_SCREENED_ROWS + 1]
    names = []
    for block in np.array_split(indices, len(indices) * sample.shape[0] // 500_000 + 1):
        values = to_dense(sample[:, block]).T
        spacings = np.diff(np.sort(values))
        is_distinct = (spacings > 0).mean(axis=1) >= 0.9
        is_integer = ~(spacings % 1 > 0).any(axis=1)
        is_narrow = np.nansum(spacings, axis=1) <= 2 * row_count
        is_candidate = _is_monotone(values) | (is_distinct & is_integer & is_narrow)
        names += [table.value_column_names[index] for index in block[is_candidate]]
    if len(table.categories) <= MAX_SCREENED_ROWS:
        names += table.categories
    columns = [
        column for name in dict.fromkeys(names) if (column := _describe_ordering(table, name))
    ]
    sorted_counters = [c for c in columns if c.is_counter and _is_monotone(c.values)]
    subsets = columns, [column for column in columns if column.is_unique], sorted_counters
    return next((subset for subset in subsets if len(subset) <= MAX_ORDERING_COLUMN_COUNT), [])


def _is_monotone(values: Array) -> Array:
    """Return whether `values` rise or fall along their last axis, but for a few rows."""
    steps = np.diff(values)
    rise_counts, fall_counts = (steps > 0).sum(axis=-1), (steps < 0).sum(axis=-1)
    change_counts = rise_counts + fall_counts
    is_regular = np.minimum(rise_counts, fall_counts) <= MAX_IRREGULAR_FRACTION * change_counts
    return is_regular & (change_counts >= MIN_LEVEL_COUNT - 1)


def _describe_ordering(table: Table, name: str) -> OrderingColumn | None:
    values = table.get_column(name)
    is_nominal = name in table.categories
    if is_nominal:
        values = np.where(np.isnan(values), np.nan, factorize_values(values))
    observed = values[~np.isnan(values)]
    row_count = len(observed)
    levels, sizes = np.unique(observed, return_counts=True)
    allowed_count = max(1.0, MAX_IRREGULAR_FRACTION * len(values))
    if len(values) - row_count > allowed_count or 2 * sizes.max() > row_count:
        return None
    is_unique = row_count - len(levels) <= allowed_count
    if is_nominal and is_unique:
        return None
    # With few rows, a column may be monotone (2 / n!) or consecutive (n! / n^n) by chance.
    log_permutation_count = math.lgamma(row_count + 1) - sum(map(math.lgamma, sizes[sizes > 1] + 1))
    log_comparison_count = math.log(200 * len(table.header))
    # A cycle, such as the day of the year, also falls in few rows, but does not follow their order.
    is_sorted = bool(_is_monotone(observed)) and (
        abs(np.corrcoef(compute_centered_ranks(observed[:, None]).T, np.arange(row_count))[0, 1])
        >= MIN_ORDER_CORRELATION
    )
    # A subsampled counter still has mostly consecutive values.
    is_counter = is_unique and (np.diff(levels) == 1).mean() >= (0.6 if row_count >= 30 else 1.0)
    is_significant = (is_sorted and log_permutation_count > log_comparison_count) or (
        is_counter
        and (
            is_sorted
            or row_count * math.log(row_count) - log_permutation_count > log_comparison_count
        )
    )
    return OrderingColumn(name, values, is_unique, bool(is_counter)) if is_significant else None


def is_target_sorted(values: Array, strata: Array) -> bool:
    """Return whether each of `strata` forms about one run when the rows are sorted by `values`."""
    change_count = np.count_nonzero(np.diff(strata[_sort_rows(values)]))
    run_limit = len(np.unique(strata)) + MAX_IRREGULAR_FRACTION * min(len(strata), 200)
    return bool(change_count < min(run_limit, len(strata) / 2))


def has_trend(values: Array, strata: Array) -> bool:
    """Return whether the distribution of `strata` differs between the quantile bins of `values`."""
    rows = _sort_rows(values)
    bins = np.arange(len(rows)) * min(TREND_BIN_COUNT, len(rows) // 4) // len(rows)
    ranks = compute_centered_ranks(strata[rows, None].astype(np.float64))
    return bool(bins.any()) and (
        compute_intraclass_correlation(ranks, bins)[1] < TREND_SIGNIFICANCE_LEVEL
    )


def has_serial_dependence(
    values: Array, outputs: Array, min_ratio: float = MIN_VARIANCE_RATIO
) -> bool:
    """Return whether `outputs` are autocorrelated along `values`, beyond a smooth trend.

    Second differences remove a smooth trend, such as a dose response. In independent rows, those
    of block means then shrink with the block size, and in a time series they do not. The median
    ignores the few blocks in which a curve bends.
    """
    outputs = outputs[_sort_rows(values)]
    block_size = max(2, len(outputs) // BLOCK_COUNT)
    block_count = len(outputs) // block_size
    if block_count < MIN_BLOCK_COUNT:
        return False
    means = outputs[: block_count * block_size].reshape(block_count, block_size, -1).mean(axis=1)
    row_variance = (np.diff(outputs, 2, axis=0) ** 2).sum(axis=1).mean()
    block_median = np.median((np.diff(means, 2, axis=0) ** 2).sum(axis=1))
    block_variance = block_median / _CHI_SQUARED_MEDIAN
    return bool(block_variance * block_size > min_ratio * row_variance + _VARIANCE_TOLERANCE)


def _sort_rows(values: Array) -> Array:
    """Return the indices of the observed `values`, in the file's order if that is monotone."""
    rows = np.flatnonzero(~np.isnan(values))
    return rows if _is_monotone(values[rows]) else rows[np.argsort(values[rows], kind="stable")]
