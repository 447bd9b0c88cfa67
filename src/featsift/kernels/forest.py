"""Breiman's random forest on binned columns, which may be dense or sparse."""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_helper, jit_kernel

MISSING_BIN = 255
LEAF = 0
LESS_EQUAL = 1
LESS_EQUAL_OR_MISSING = 2
EQUALS = 3
"""Node types. A row that passes a node's test goes to its first child."""


def bin_columns(
    pointers: Array, rows: Array, values: Array, dense_indices: Array, dense: Array
) -> tuple[Array, Array, Array, Array]:
    """Bin sorted columns by the rank of their values.

    A column is also written to `dense[dense_indices[column]]` unless that index is -1. Return the
    bin of each entry, the bin of 0 in each column, each column's offset in `bin_ranges`, and
    `bin_ranges`, which holds the minimum and maximum of each bin.
    """
    bins = np.full(len(values), MISSING_BIN, np.uint8)
    zero_bins = np.zeros(len(dense_indices), np.int64)
    offsets = np.zeros(len(dense_indices) + 1, np.int64)
    bin_ranges = np.empty(
        (min(len(values) + len(dense_indices), MISSING_BIN * len(dense_indices)), 2)
    )
    distinct_values = np.zeros(dense.shape[1] + 1)
    ranks = np.zeros(dense.shape[1], np.int64)
    binned = bins, zero_bins, offsets, bin_ranges
    _fill_bins((pointers, rows, values), dense_indices, dense, binned, distinct_values, ranks)
    return binned


@jit_kernel
def _fill_bins(
    columns: tuple[Array, ...],
    dense_indices: Array,
    dense: Array,
    binned: tuple[Array, ...],
    distinct_values: Array,
    ranks: Array,
) -> None:
    pointers, rows, values = columns
    bins, zero_bins, offsets, bin_ranges = binned
    for column in range(len(dense_indices)):
        start = pointers[column]
        stop = pointers[column + 1]
        distinct_count = 0
        observed_count = 0
        zero_rank = -1
        for i in range(start, stop + 1):
            value = values[i] if i < stop else np.nan
            if zero_rank < 0 and stop - start < dense.shape[1] and not value < 0.0:
                distinct_values[distinct_count] = 0.0
                zero_rank = distinct_count
                distinct_count += 1
            if np.isnan(value):
                break
            if distinct_count == 0 or value != distinct_values[distinct_count - 1]:
                distinct_values[distinct_count] = value
                distinct_count += 1
            ranks[observed_count] = distinct_count - 1
            observed_count += 1
        bin_count = min(distinct_count, MISSING_BIN)
        for rank in range(distinct_count):
            bin_ranges[offsets[column] + rank * bin_count // distinct_count, 1] = distinct_values[
                rank
            ]
            bin_ranges[
                offsets[column] + (distinct_count - 1 - rank) * bin_count // distinct_count, 0
            ] = distinct_values[distinct_count - 1 - rank]
        offsets[column + 1] = offsets[column] + bin_count
        zero_bins[column] = max(zero_rank, 0) * bin_count // max(distinct_count, 1)
        for i in range(observed_count):
            bins[start + i] = ranks[i] * bin_count // distinct_count
        if dense_indices[column] >= 0:
            for row in range(dense.shape[1]):
                dense[dense_indices[column], row] = zero_bins[column]
            for i in range(start, stop):
                dense[dense_indices[column], rows[i]] = bins[i]


@jit_helper
def _find_best_split(
    counts: Array,
    bin_weights: Array,
    occupied_bins: Array,
    occupied_count: int,
    class_totals: Array,
    is_nominal: bool,
    left_counts: Array,
) -> tuple[float, int]:
    """Sort `occupied_bins` in place, and return the purity and the index of the best split."""
    if occupied_count < 24:
        for i in range(1, occupied_count):
            inserted_bin = occupied_bins[i]
            j = i
            while j and occupied_bins[j - 1] > inserted_bin:
                occupied_bins[j] = occupied_bins[j - 1]
                j -= 1
            occupied_bins[j] = inserted_bin
    else:
        occupied_count = 0
        for bin_index in range(len(bin_weights)):
            occupied_bins[occupied_count] = bin_index
            occupied_count += bin_weights[bin_index] > 0
    total_weight = 0.0
    left_weight = 0.0
    best_purity = -1.0
    best_index = 0
    for k in range(len(class_totals)):
        total_weight += class_totals[k]
        left_counts[k] = 0.0
    for index in range(
        occupied_count - (not is_nominal or occupied_bins[occupied_count - 1] == MISSING_BIN)
    ):
        left_weight = bin_weights[occupied_bins[index]] + (0.0 if is_nominal else left_weight)
        left_squares = 0.0
        right_squares = 0.0
        for k in range(len(class_totals)):
            left_counts[k] = counts[occupied_bins[index], k] + (
                0.0 if is_nominal else left_counts[k]
            )
            left_squares += left_counts[k] * left_counts[k]
            right_squares += (class_totals[k] - left_counts[k]) * (class_totals[k] - left_counts[k])
        purity = left_squares / left_weight + right_squares / (total_weight - left_weight)
        if purity > best_purity:
            best_purity = purity
            best_index = index
    return best_purity, best_index


def grow_random_tree(
    columns: tuple[Array, ...],
    classes: Array,
    class_count: int,
    bootstrap_counts: Array,
    max_features: int,
    seed: int,
    importance: Array,
) -> tuple[Array, Array]:
    """Grow an unpruned tree on a bootstrap sample, by Gini impurity over `max_features` columns.

    Return the nodes as (node type, column or leaf class, first child), and their thresholds.
    """
    row_indices = np.flatnonzero(bootstrap_counts).astype(np.uint32)
    row_nodes = np.full(len(bootstrap_counts), -1, np.int32)
    row_nodes[row_indices] = 0
    by_row = (
        classes,
        bootstrap_counts,
        row_indices,
        row_nodes,
        np.zeros(len(bootstrap_counts), np.uint8),
    )
    max_node_count = 2 * len(row_indices)
    nodes = np.zeros((max_node_count, 3), np.int32)
    thresholds = np.zeros(max_node_count)
    # Per node: its range in `row_indices`, and the count of leading candidates constant in it.
    node_extents = np.zeros((max_node_count, 3), np.int64)
    node_extents[0, 1] = len(row_indices)
    by_node = nodes, thresholds, node_extents, np.zeros(max_node_count, np.int64)
    bin_count = MISSING_BIN + 1
    by_bin = (
        np.zeros((bin_count, class_count)),
        np.zeros(bin_count),
        np.zeros(bin_count + 1, np.uint32),
    )
    by_class = np.zeros(class_count), np.zeros(class_count)
    by_column = np.arange(len(importance)), importance
    node_count = _grow_nodes(
        columns, by_row, by_node, by_bin, by_class, by_column, max_features, seed
    )
    return nodes[:node_count], thresholds[:node_count]


@jit_kernel
def _grow_nodes(
    columns: tuple[Array, ...],
    by_row: tuple[Array, ...],
    by_node: tuple[Array, ...],
    by_bin: tuple[Array, ...],
    by_class: tuple[Array, ...],
    by_column: tuple[Array, ...],
    max_features: int,
    seed: int,
) -> int:
    pointers, rows, bins, dense_indices, dense, zero_bins, offsets, bin_ranges, is_nominal = columns
    classes, bootstrap_counts, row_indices, row_nodes, row_bins = by_row
    nodes, thresholds, node_extents, stack = by_node
    counts, bin_weights, occupied_bins = by_bin
    class_totals, left_counts = by_class
    candidates, importance = by_column
    class_count = len(class_totals)
    random_state = seed % 2147483646 + 1
    node_count = 1
    stack_size = 1
    while stack_size:
        stack_size -= 1
        node = stack[stack_size]
        start = node_extents[node, 0]
        stop = node_extents[node, 1]
        constant_count = node_extents[node, 2]
        node_rows = row_indices[start:stop]
        for k in range(class_count):
            class_totals[k] = 0.0
        for row in node_rows:
            class_totals[classes[row]] += bootstrap_counts[row]
        node_weight = 0.0
        squares = 0.0
        majority_class = 0
        for k in range(class_count):
            node_weight += class_totals[k]
            squares += class_totals[k] * class_totals[k]
            if class_totals[k] > class_totals[majority_class]:
                majority_class = k
        nodes[node, 1] = majority_class
        best_purity = -1.0
        best_column = -1
        last_left = 0
        first_right = 0
        has_missing = False
        sampled_count = constant_count
        known_constant_count = constant_count
        sample_limit = max_features * (len(dense_indices) - constant_count) / len(dense_indices)
        while class_totals[majority_class] < node_weight and sampled_count < len(dense_indices):
            if best_column >= 0 and sampled_count - known_constant_count >= sample_limit:
                break
            random_state = (random_state * 48271) % 2147483647
            swap_index = sampled_count + (
                (random_state * (len(dense_indices) - sampled_count)) >> 31
            )
            column = candidates[swap_index]
            candidates[swap_index] = candidates[sampled_count]
            candidates[sampled_count] = column
            occupied_count = 0
            if dense_indices[column] >= 0:
                column_bins = dense[dense_indices[column]]
                for row in node_rows:
                    occupied_bins[occupied_count] = column_bins[row]
                    occupied_count += bin_weights[column_bins[row]] == 0.0
                    bin_weights[column_bins[row]] += bootstrap_counts[row]
                    counts[column_bins[row], np.uint32(classes[row])] += bootstrap_counts[row]
            else:
                zero_bin = zero_bins[column]
                bin_weights[zero_bin] = node_weight
                for k in range(class_count):
                    counts[zero_bin, k] = class_totals[k]
                for i in range(pointers[column], pointers[column + 1]):
                    if row_nodes[np.uint32(rows[i])] == node and bins[i] != zero_bin:
                        occupied_bins[occupied_count] = bins[i]
                        occupied_count += bin_weights[bins[i]] == 0.0
                        bin_weights[bins[i]] += bootstrap_counts[rows[i]]
                        bin_weights[zero_bin] -= bootstrap_counts[rows[i]]
                        counts[bins[i], classes[rows[i]]] += bootstrap_counts[rows[i]]
                        counts[zero_bin, classes[rows[i]]] -= bootstrap_counts[rows[i]]
                occupied_bins[occupied_count] = zero_bin
                occupied_count += bin_weights[zero_bin] > 0.0
            if occupied_count < 2:
                candidates[sampled_count] = candidates[constant_count]
                candidates[constant_count] = column
                constant_count += 1
            else:
                purity, split_index = _find_best_split(
                    counts,
                    bin_weights,
                    occupied_bins,
                    np.int64(occupied_count),
                    class_totals,
                    is_nominal[column],
                    left_counts,
                )
                if purity > best_purity:
                    best_purity = purity
                    best_column = column
                    last_left = occupied_bins[split_index]
                    first_right = occupied_bins[split_index + 1]
                    has_missing = bin_weights[MISSING_BIN] > 0.0
            for bin_index in occupied_bins[:occupied_count]:
                bin_weights[bin_index] = 0.0
                for k in range(class_count):
                    counts[bin_index, k] = 0.0
            sampled_count += 1
        if best_column < 0:
            continue

        importance[best_column] += best_purity - squares / node_weight
        if dense_indices[best_column] < 0:
            for row in node_rows:
                row_bins[row] = zero_bins[best_column]
            for i in range(pointers[best_column], pointers[best_column + 1]):
                row_bins[rows[i]] = bins[i]
        column_bins = (
            dense[dense_indices[best_column]] if dense_indices[best_column] >= 0 else row_bins
        )
        middle = start
        for i in range(start, stop):
            row = row_indices[i]
            goes_left = column_bins[row] == last_left or (
                column_bins[row] < last_left and not is_nominal[best_column]
            )
            row_nodes[row] = node_count + (not goes_left)
            if goes_left:
                row_indices[i] = row_indices[middle]
                row_indices[middle] = row
                middle += 1
        thresholds[node] = bin_ranges[offsets[best_column] + last_left, 1]
        if not is_nominal[best_column]:
            upper_value = (
                np.inf
                if first_right == MISSING_BIN
                else bin_ranges[offsets[best_column] + first_right, 0]
            )
            thresholds[node] = thresholds[node] / 2 + upper_value / 2
        # If training had no missing value here, a missing value goes to the larger child.
        test = (
            LESS_EQUAL_OR_MISSING if not has_missing and 2 * middle > start + stop else LESS_EQUAL
        )
        nodes[node, 0] = EQUALS if is_nominal[best_column] else test
        nodes[node, 1] = best_column
        nodes[node, 2] = node_count
        for first, last in ((start, middle), (middle, stop)):
            node_extents[node_count, 0] = first
            node_extents[node_count, 1] = last
            node_extents[node_count, 2] = constant_count
            stack[stack_size] = node_count
            node_count = node_count + 1
            stack_size = stack_size + 1
    return node_count


@jit_kernel
def accumulate_tree_votes(
    nodes: Array, thresholds: Array, roots: Array, block: Array, votes: Array
) -> None:
    """Add each tree's vote on the dense `block` to `votes`. Child indices are root-relative."""
    for root in roots:
        for row in range(len(block)):
            node = root
            while nodes[node, 0] != LEAF:
                value = block[row, nodes[node, 1]]
                if nodes[node, 0] == EQUALS:
                    first = value == thresholds[node]
                elif nodes[node, 0] == LESS_EQUAL:
                    first = value <= thresholds[node]
                else:
                    first = not value > thresholds[node]
                node = root + nodes[node, 2] + (not first)
            votes[row, nodes[node, 1]] += 1.0
