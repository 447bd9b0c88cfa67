"""ReliefF kernels. The difference min(|a - b|, 1) suits scaled values and category codes."""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_kernel, jit_simd_kernel

_TIE_TOLERANCE = 2e-6  # Relative, because distances are single-precision sums.
_TILE_SIZE = 512


@jit_simd_kernel
def add_dense_distances(distances: Array, by_column: Array, queries: Array) -> None:
    """Add to `distances[query, row]`. The column count must be a multiple of four."""
    one = np.float32(1.0)
    for start in range(0, by_column.shape[1], _TILE_SIZE):
        stop = start + _TILE_SIZE
        for column in range(0, len(by_column), 4):
            a = by_column[column, start:stop]
            b = by_column[column + 1, start:stop]
            c = by_column[column + 2, start:stop]
            d = by_column[column + 3, start:stop]
            for query_index in range(len(queries)):
                query = queries[query_index]
                target = distances[query_index, start:stop]
                p = by_column[column, query]
                q = by_column[column + 1, query]
                r = by_column[column + 2, query]
                s = by_column[column + 3, query]
                for row in range(len(target)):
                    target[row] += (
                        min(abs(a[row] - p), one)
                        + min(abs(b[row] - q), one)
                        + min(abs(c[row] - r), one)
                        + min(abs(d[row] - s), one)
                    )


@jit_kernel
def add_sparse_distances(
    distances: Array,
    by_row: tuple[Array, ...],
    by_column: tuple[Array, ...],
    norms: Array,
    queries: Array,
) -> None:
    """Add the sum of both rows' `norms` to `distances`, corrected where both are nonzero."""
    row_pointers, columns, row_values = by_row
    pointers, rows, values = by_column
    corrections = np.zeros(len(norms))
    for query_index in range(len(queries)):
        query = queries[query_index]
        for i in range(row_pointers[query], row_pointers[query + 1]):
            query_value = row_values[i]
            for j in range(pointers[columns[i]], pointers[columns[i] + 1]):
                norm_sum = min(abs(query_value), 1.0) + min(abs(values[j]), 1.0)
                corrections[np.uint32(rows[j])] += norm_sum - min(abs(query_value - values[j]), 1.0)
        for row in range(len(norms)):
            distances[query_index, row] += norms[query] + norms[row] - corrections[row]
            corrections[row] = 0.0


@jit_kernel
def find_nearest_by_class(distances: Array, queries: Array, class_starts: Array, k: int) -> Array:
    """Return the `k` nearest rows [query, class, rank], padded with -1.

    Class c occupies the rows from `class_starts[c]` to `class_starts[c + 1]`.
    """
    neighbors = np.empty((len(queries), len(class_starts) - 1, k), np.int64)
    nearest_distances = np.empty(k)
    for query_index in range(len(queries)):
        for label in range(len(class_starts) - 1):
            rows = neighbors[query_index, label]
            for rank in range(k):
                nearest_distances[rank] = np.inf
                rows[rank] = -1
            for row in range(class_starts[label], class_starts[label + 1]):
                distance = distances[query_index, row]
                if (
                    distance * (1 + _TIE_TOLERANCE) < nearest_distances[k - 1]
                    and row != queries[query_index]
                ):
                    rank = k - 1
                    while (
                        rank > 0 and distance * (1 + _TIE_TOLERANCE) < nearest_distances[rank - 1]
                    ):
                        nearest_distances[rank] = nearest_distances[rank - 1]
                        rows[rank] = rows[rank - 1]
                        rank -= 1
                    nearest_distances[rank] = distance
                    rows[rank] = row
    return neighbors


@jit_simd_kernel
def add_dense_differences(
    sums: Array, values: Array, first_rows: Array, second_rows: Array, weights: Array
) -> None:
    """Add to `sums[column]` the weighted sum of differences over pairs of rows."""
    for pair in range(len(weights)):
        first = values[first_rows[pair]]
        second = values[second_rows[pair]]
        weight = weights[pair]
        for column in range(len(sums)):
            sums[column] += weight * min(abs(first[column] - second[column]), np.float32(1.0))


@jit_kernel
def sum_sparse_differences(
    by_row: tuple[Array, ...],
    column_count: int,
    first_rows: Array,
    second_rows: Array,
    weights: Array,
) -> Array:
    """Return each column's weighted sum of differences over pairs of CSR rows.

    It is fastest if pairs with the same first row are adjacent.
    """
    pointers, columns, values = by_row
    sums = np.zeros(column_count)
    dense_row = np.zeros(column_count)
    pair = 0
    while pair < len(weights):
        first = first_rows[pair]
        total = 0.0
        for i in range(pointers[first], pointers[first + 1]):
            dense_row[columns[i]] = values[i]
        while pair < len(weights) and first_rows[pair] == first:
            for i in range(pointers[second_rows[pair]], pointers[second_rows[pair] + 1]):
                query_value = dense_row[columns[i]]
                correction = min(abs(query_value - values[i]), 1.0) - min(abs(query_value), 1.0)
                sums[columns[i]] += weights[pair] * correction
            total += weights[pair]
            pair += 1
        for i in range(pointers[first], pointers[first + 1]):
            sums[columns[i]] += total * min(abs(values[i]), 1.0)
            dense_row[columns[i]] = 0.0
    return sums
