"""Growing of an unpruned C4.5 tree from sorted columns, without recursion.

A node holds its rows, their weights and its `entries`, which are ascending indices into the sorted
columns. A split preserves their order, so nothing is sorted twice. Zeros are not visited.
"""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_kernel

_EPSILON = 1e-6  # Weights and gains within this distance are equal.
_GAIN_TOLERANCE = 1e-3
_MAX_MIN_SPLIT_WEIGHT = 25.0
_ALL_BRANCHES = -1


@jit_kernel
def _compute_xlogx(x: float, xlogx_table: Array) -> float:
    if x <= 0.0:
        return 0.0
    if x < len(xlogx_table) and int(x) == x:
        return xlogx_table[int(x)]
    return x * np.log2(x)


@jit_kernel
def _find_best_split(
    columns: tuple[Array, Array, Array, Array],
    category_counts: Array,
    is_averaged: Array,
    entries: Array,
    row_count: int,
    row_labels: Array,
    row_weights: Array,
    class_weights: Array,
    class_count: int,
    min_leaf_weight: float,
    xlogx_table: Array,
    candidates: Array,
) -> tuple[int, float, float]:
    """Return the split column, or -1, and the node's values on both sides of a numeric split."""
    pointers, rows, values, entry_columns = columns
    total = 0.0
    present_class_count = len(class_weights)
    for k in range(present_class_count):
        total += class_weights[k]
    observed_weights = np.empty(present_class_count)
    zero_weights = np.empty(present_class_count)
    left_weights = np.empty(present_class_count)
    candidate_count = 0
    averaged_count = 0
    gain_sum = 0.0
    end = 0
    while end < len(entries):
        start = end
        column = entry_columns[entries[end]]
        for k in range(present_class_count):
            observed_weights[k] = class_weights[k]
            zero_weights[k] = class_weights[k]
            left_weights[k] = 0.0
        stop = start
        nonzero_weight = 0.0
        missing_weight = 0.0
        limit = pointers[column + 1]
        while end < len(entries) and entries[end] < limit:
            row = rows[entries[end]]
            zero_weights[row_labels[row]] -= row_weights[row]
            if np.isnan(values[entries[end]]):
                observed_weights[row_labels[row]] -= row_weights[row]
                missing_weight += row_weights[row]
            else:
                nonzero_weight += row_weights[row]
                stop += 1
            end += 1
        if nonzero_weight < min_leaf_weight - _EPSILON:
            continue
        observed_total = total - missing_weight
        has_zeros = end - start < row_count
        parent_entropy = _compute_xlogx(observed_total, xlogx_table)
        for k in range(present_class_count):
            parent_entropy -= _compute_xlogx(observed_weights[k], xlogx_table)
        low = 0.0
        high = 0.0
        left_total = 0.0

        if category_counts[column]:
            child_entropy = 0.0
            branch_xlogx = 0.0
            large_branch_count = 0
            for i in range(start - 1, stop):
                if i < start:
                    left_total = observed_total - nonzero_weight
                    for k in range(present_class_count):
                        left_weights[k] = zero_weights[k]
                else:
                    row = rows[entries[i]]
                    left_weights[row_labels[row]] += row_weights[row]
                    left_total += row_weights[row]
                    if i + 1 < stop and values[entries[i + 1]] == values[entries[i]]:
                        continue
                large_branch_count += left_total >= min_leaf_weight - _EPSILON
                branch_xlogx += _compute_xlogx(left_total, xlogx_table)
                left_total = 0.0
                for k in range(present_class_count):
                    child_entropy -= _compute_xlogx(left_weights[k], xlogx_table)
                    left_weights[k] = 0.0
            if large_branch_count < 2:
                continue
            gain = (parent_entropy - child_entropy - branch_xlogx) / total
        else:
            min_side_weight = (
                max(min_leaf_weight, min(0.1 * observed_total / class_count, _MAX_MIN_SPLIT_WEIGHT))
                - _EPSILON
            )
            i = start
            threshold_count = 0
            previous = np.inf
            best_reduction = 0.0
            branch_xlogx = 0.0
            while i < stop or has_zeros:
                is_zero = has_zeros and (i == stop or values[entries[i]] > 0)
                value = 0.0 if is_zero else values[entries[i]]
                if value > previous and left_total >= min_side_weight:
                    if observed_total - left_total < min_side_weight:
                        break
                    threshold_count += 1
                    side_xlogx = _compute_xlogx(left_total, xlogx_table) + _compute_xlogx(
                        observed_total - left_total, xlogx_table
                    )
                    child_entropy = side_xlogx
                    for k in range(present_class_count):
                        child_entropy -= _compute_xlogx(
                            left_weights[k], xlogx_table
                        ) + _compute_xlogx(observed_weights[k] - left_weights[k], xlogx_table)
                    if parent_entropy - child_entropy > best_reduction + _EPSILON * total:
                        best_reduction = parent_entropy - child_entropy
                        branch_xlogx = side_xlogx
                        low = previous
                        high = value
                previous = value
                if is_zero:
                    for k in range(present_class_count):
                        left_weights[k] += zero_weights[k]
                    left_total += observed_total - nonzero_weight
                    has_zeros = False
                else:
                    row = rows[entries[i]]
                    left_weights[row_labels[row]] += row_weights[row]
                    left_total += row_weights[row]
                    i += 1
            gain = (best_reduction - np.log2(max(threshold_count, 1))) / total
            if gain < _EPSILON:
                continue

        split_information = (
            _compute_xlogx(total, xlogx_table)
            - branch_xlogx
            - _compute_xlogx(missing_weight, xlogx_table)
        ) / total
        candidates[candidate_count, 0] = column
        candidates[candidate_count, 1] = low
        candidates[candidate_count, 2] = high
        candidates[candidate_count, 3] = gain
        candidates[candidate_count, 4] = gain / max(split_information, 1e-300)
        candidate_count += 1
        if is_averaged[column]:
            gain_sum += gain
            averaged_count += 1

    column = -1
    low = 0.0
    high = 0.0
    best_ratio = 0.0
    for i in range(candidate_count if averaged_count else 0):
        if (
            candidates[i, 3] >= gain_sum / averaged_count - _GAIN_TOLERANCE
            and candidates[i, 4] > best_ratio + _EPSILON
        ):
            column = int(candidates[i, 0])
            low = candidates[i, 1]
            high = candidates[i, 2]
            best_ratio = candidates[i, 4]
    return column, low, high


@jit_kernel
def _find_threshold(values: Array, has_zeros: bool, low: float, high: float) -> float:
    """Return the largest training value up to the midpoint, allowing for rounding error."""
    midpoint = low + (high / 2 - low / 2) * (1 + 1e-9)
    if midpoint >= high:
        return low
    first = 0
    last = len(values)
    while first < last:
        pivot = (first + last) // 2
        if values[pivot] <= midpoint:
            first = pivot + 1
        else:
            last = pivot
    threshold = max(low, values[first - 1]) if first else low
    return 0.0 if has_zeros and threshold < 0 <= midpoint else threshold


@jit_kernel
def _partition_rows(
    node_rows: Array,
    weights: Array,
    entries: Array,
    rows: Array,
    row_entry_counts: Array,
    row_branches: Array,
    branch_count: int,
) -> tuple[Array, Array, Array, Array]:
    """Return the rows, weights and entries ordered by branch, and each branch's start offsets.

    A row with a missing value goes to every nonempty branch, weighted by that branch's proportion.
    """
    branch_weights = np.zeros(branch_count)
    starts = np.zeros((branch_count + 1, 2), np.int64)
    observed_weight = 0.0
    missing_count = 0
    missing_entry_count = 0
    for i in range(len(node_rows)):
        branch = row_branches[node_rows[i]]
        if branch == _ALL_BRANCHES:
            missing_count += 1
            missing_entry_count += row_entry_counts[node_rows[i]]
        else:
            branch_weights[branch] += weights[i]
            observed_weight += weights[i]
            starts[branch + 1, 0] += 1
            starts[branch + 1, 1] += row_entry_counts[node_rows[i]]
    next_row = np.empty(branch_count, np.int64)
    next_entry = np.empty(branch_count, np.int64)
    nonempty_branches = np.empty(branch_count, np.int64)
    nonempty_count = 0
    for branch in range(branch_count):
        next_row[branch] = starts[branch, 0]
        next_entry[branch] = starts[branch, 1]
        nonempty_branches[nonempty_count] = branch
        nonempty_count += branch_weights[branch] > 0
        starts[branch + 1, 0] += starts[branch, 0] + missing_count * (branch_weights[branch] > 0)
        starts[branch + 1, 1] += starts[branch, 1] + missing_entry_count * (
            branch_weights[branch] > 0
        )
    new_rows = np.empty(starts[-1, 0], np.int32)
    new_weights = np.empty(starts[-1, 0])
    for i in range(len(node_rows)):
        row_branch = row_branches[node_rows[i]]
        for j in range(nonempty_count if row_branch == _ALL_BRANCHES else 1):
            branch = nonempty_branches[j] if row_branch == _ALL_BRANCHES else row_branch
            new_rows[next_row[branch]] = node_rows[i]
            new_weights[next_row[branch]] = weights[i] * (
                1.0 if branch == row_branch else branch_weights[branch] / observed_weight
            )
            next_row[branch] += 1
    new_entries = np.empty(starts[-1, 1], np.uint32)
    for entry in entries:
        row_branch = row_branches[rows[entry]]
        if row_branch == _ALL_BRANCHES:
            for j in range(nonempty_count):
                new_entries[next_entry[nonempty_branches[j]]] = entry
                next_entry[nonempty_branches[j]] += 1
        else:
            new_entries[next_entry[row_branch]] = entry
            next_entry[row_branch] += 1
    return new_rows, new_weights, new_entries, starts


@jit_kernel
def grow_c45_tree(
    columns: tuple[Array, Array, Array, Array],
    category_counts: Array,
    is_averaged: Array,
    y: Array,
    class_count: int,
    node_rows: Array,
    weights: Array,
    min_leaf_weight: float,
) -> tuple[Array, Array]:
    """Return (column, first child, branch count) per node, and each numeric threshold or NaN.

    `columns` holds only the entries of `node_rows`. `is_averaged` marks the columns whose gain
    counts toward the average gain that a split must reach.
    """
    pointers, rows, values, _ = columns
    xlogx_table = np.zeros(len(y) + 1)
    for count in range(2, len(xlogx_table)):
        xlogx_table[count] = count * np.log2(count)
    entries = np.empty(len(rows), np.uint32)
    row_entry_counts = np.zeros(len(y), np.int64)
    for i in range(len(rows)):
        entries[i] = i
        row_entry_counts[rows[i]] += 1
    row_labels = np.empty(len(y), np.uint32)
    row_branches = np.empty(len(y), np.int32)
    row_weights = np.empty(len(y))
    candidates = np.empty((len(category_counts), 5))
    class_weights = np.empty(class_count)
    local_labels = np.empty(class_count, np.int64)
    row_count = len(node_rows)
    node_count = 1
    splits = [(0, -1, 0, 0, np.nan)]
    stack = [(0, node_rows, weights, entries)]
    while stack:
        node, node_rows, weights, entries = stack.pop()
        # Renumber the classes present in the node, to shorten the loops over classes.
        present_class_count = 0
        total = 0.0
        majority_weight = 0.0
        for k in range(class_count):
            local_labels[k] = -1
            class_weights[k] = 0.0
        for i in range(len(node_rows)):
            row = node_rows[i]
            if local_labels[y[row]] < 0:
                local_labels[y[row]] = present_class_count
                present_class_count += 1
            row_labels[row] = local_labels[y[row]]
            row_weights[row] = weights[i]
            class_weights[row_labels[row]] += weights[i]
            total = total + weights[i]
            majority_weight = max(majority_weight, class_weights[row_labels[row]])
        if total < 2 * min_leaf_weight - _EPSILON or total - majority_weight < _EPSILON:
            continue
        column, low, high = _find_best_split(
            columns,
            category_counts,
            is_averaged,
            entries,
            len(node_rows),
            row_labels,
            row_weights,
            class_weights[:present_class_count],
            class_count,
            min_leaf_weight,
            xlogx_table,
            candidates,
        )
        if column < 0:
            continue

        start = pointers[column]
        end = pointers[column + 1]
        branch_count = category_counts[column]
        threshold = np.nan
        if not branch_count:
            branch_count = 2
            threshold = _find_threshold(values[start:end], end - start < row_count, low, high)
        for row in node_rows:
            row_branches[row] = threshold < 0
        for entry in entries:
            if start <= entry < end:
                if np.isnan(values[entry]):
                    row_branches[rows[entry]] = _ALL_BRANCHES
                elif category_counts[column]:
                    row_branches[rows[entry]] = int(values[entry])
                else:
                    row_branches[rows[entry]] = values[entry] > threshold
        node_rows, weights, entries, starts = _partition_rows(
            node_rows, weights, entries, rows, row_entry_counts, row_branches, branch_count
        )
        # The largest branch is processed last, which limits the number of live buffers.
        largest_branch = 0
        for branch in range(branch_count):
            if (
                starts[branch + 1, 1] - starts[branch, 1]
                > starts[largest_branch + 1, 1] - starts[largest_branch, 1]
            ):
                largest_branch = branch
        for step in range(branch_count):
            branch = (largest_branch + step) % branch_count
            row_slice = slice(starts[branch, 0], starts[branch + 1, 0])
            entry_start = starts[branch, 1]
            stack.append(
                (
                    node_count + branch,
                    node_rows[row_slice],
                    weights[row_slice],
                    entries[entry_start : starts[branch + 1, 1]],
                )
            )
        splits.append((node, column, node_count, branch_count, threshold))
        node_count += branch_count

    links = np.zeros((node_count, 3), np.int64)
    thresholds = np.empty(node_count)
    for node in range(node_count):
        thresholds[node] = np.nan
    for node, column, first_child, branch_count, threshold in splits:
        links[node, 0] = column
        links[node, 1] = first_child
        links[node, 2] = branch_count
        thresholds[node] = threshold
    return links, thresholds
