"""Row subsets and ranks of presorted columns, computed without sorting again."""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_kernel


def subset_sorted_columns(
    pointers: Array, rows: Array, values: Array, row_mapping: Array, columns: Array
) -> tuple[Array, Array, Array]:
    """Return `columns` with row r renumbered to `row_mapping[r]`, or dropped if that is -1."""
    capacity = 1 + int((pointers[columns + 1] - pointers[columns]).sum())
    subset_pointers = np.zeros(len(columns) + 1, np.int64)
    subset_rows = np.empty(capacity, np.int32)
    subset_values = np.empty(capacity)
    entry_count = _copy_subset(
        (pointers, rows, values),
        row_mapping,
        columns,
        (subset_pointers, subset_rows, subset_values),
    )
    return subset_pointers, subset_rows[:entry_count], subset_values[:entry_count]


@jit_kernel
def _copy_subset(
    source: tuple[Array, ...], row_mapping: Array, columns: Array, subset: tuple[Array, ...]
) -> int:
    pointers, rows, values = source
    subset_pointers, subset_rows, subset_values = subset
    entry_count = 0
    for position in range(len(columns)):
        for i in range(pointers[columns[position]], pointers[columns[position] + 1]):
            subset_rows[entry_count] = row_mapping[rows[i]]
            subset_values[entry_count] = values[i]
            entry_count += subset_rows[entry_count] >= 0
        subset_pointers[position + 1] = entry_count
    return entry_count


@jit_kernel
def compute_scaled_ranks(pointers: Array, values: Array, row_count: int) -> Array:
    """Return the ranks of sorted columns with implicit zeros, scaled to a range of 1.

    A zero maps to 0, so a binary column becomes 0 and 1. Ties get their mean rank, and a missing
    value gets the mean rank of its column.
    """
    ranks = np.zeros(len(values))
    for column in range(len(pointers) - 1):
        start = pointers[column]
        stop = pointers[column + 1]
        observed_stop = stop
        zero_count = row_count - (stop - start)
        negative_count = 0
        while observed_stop > start and np.isnan(values[observed_stop - 1]):
            observed_stop -= 1
        if observed_stop == start:
            continue
        first = start
        while first < observed_stop:
            last = first + 1
            while last < observed_stop and values[last] == values[first]:
                last += 1
            rank = (first + last) / 2 - start + (zero_count if values[first] > 0 else 0)
            negative_count += (last - first) * (values[first] < 0)
            for entry in range(first, last):
                ranks[entry] = rank
            first = last
        origin = negative_count + zero_count / 2 if zero_count else ranks[start]
        rank_range = max(ranks[observed_stop - 1], origin) - min(ranks[start], origin)
        for entry in range(start, stop):
            rank = (
                ranks[entry] if entry < observed_stop else (observed_stop - start + zero_count) / 2
            )
            ranks[entry] = (rank - origin) / rank_range if rank_range else 0.0
    return ranks
