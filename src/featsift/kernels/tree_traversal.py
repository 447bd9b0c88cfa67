"""Iterative traversal of a C4.5 tree, for pruning and prediction.

`links` holds (column, first child, branch count) per node; a leaf has no branches. `table` is a
dense block of columns, followed by the CSR pointers, sorted indices and values of the other
columns. `weighted_rows` holds (row, weight) pairs.
"""

from typing import Any

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_kernel

COLUMN = 0
FIRST_CHILD = 1
BRANCH_COUNT = 2
_MISSING = -1
_NO_BRANCH = -2
_EPSILON = 1e-6
_PRUNING_TOLERANCE = 0.1  # In estimated errors; within it, the simpler tree is preferred.

RowMajorArrays = tuple[Array, Array, Array, Array]


@jit_kernel
def _find_branch(
    table: RowMajorArrays, row: int, column: int, threshold: float, branch_count: int
) -> int:
    block, pointers, indices, values = table
    value = 0.0
    if column < block.shape[1]:
        value = block[row, column]
    else:
        sparse_column = column - block.shape[1]
        first = pointers[row]
        last = pointers[row + 1]
        while first < last:
            pivot = (first + last) >> 1
            if indices[pivot] == sparse_column:
                value = values[pivot]
            if indices[pivot] < sparse_column:
                first = pivot + 1
            else:
                last = pivot
    if np.isnan(value):
        return _MISSING
    if np.isnan(threshold):
        return int(value) if 0 <= value < branch_count else _NO_BRANCH
    return int(value > threshold)


@jit_kernel
def _compute_weight_and_errors(class_weights: Array) -> tuple[float, float]:
    total = 0.0
    majority_weight = 0.0
    for weight in class_weights:
        total = total + weight
        majority_weight = max(majority_weight, weight)
    return total, total - majority_weight


@jit_kernel
def _estimate_pessimistic_errors(class_weights: Array, confidence: float, z: float) -> float:
    """Return the upper confidence limit of a leaf's errors. `z` is the deviate of `confidence`."""
    total_weight, errors = _compute_weight_and_errors(class_weights)
    if total_weight < _EPSILON:
        return 0.0
    # The normal approximation is poor below one error, so interpolate from the exact limit for 0.
    clamped_errors = max(errors, 1.0)
    if clamped_errors + 0.5 >= total_weight:
        upper_limit = max(total_weight, clamped_errors)
    else:
        rate = (clamped_errors + 0.5) / total_weight
        margin = z * np.sqrt(
            rate * (1 - rate) / total_weight + z * z / (4 * total_weight * total_weight)
        )
        upper_limit = (
            total_weight * (rate + z * z / (2 * total_weight) + margin) / (1 + z * z / total_weight)
        )
    if errors >= 1:
        return upper_limit
    return errors * upper_limit + (1 - errors) * total_weight * (
        1 - confidence ** (1 / total_weight)
    )


@jit_kernel
def _distribute_rows(
    tree: tuple[Array, Array, Array, Array],
    leaf_rows: list[Array],
    table: RowMajorArrays,
    y: Array,
    subtree_root: int,
    weighted_rows: Array,
    is_additive: bool,
    should_commit: bool,
    confidence: float,
    z: float,
) -> float:
    """Route `weighted_rows` down from `subtree_root`, and return the estimated errors they add.

    They are added to the existing rows if `is_additive`, and replace them otherwise. The tree is
    modified only if `should_commit`.
    """
    links, thresholds, counts, is_stale = tree
    errors = 0.0
    class_weights = np.empty(counts.shape[1])
    row_branches = np.empty(len(weighted_rows), np.int64)
    stack = [(subtree_root, weighted_rows)]
    while stack:
        node, weighted_rows = stack.pop()
        column = links[node, COLUMN]
        first_child = links[node, FIRST_CHILD]
        branch_count = links[node, BRANCH_COUNT]
        if should_commit or not branch_count:
            for k in range(len(class_weights)):
                class_weights[k] = counts[node, k] * is_additive
            if not branch_count:
                errors -= _estimate_pessimistic_errors(class_weights, confidence, z)
            for i in range(len(weighted_rows)):
                class_weights[y[int(weighted_rows[i, 0])]] += weighted_rows[i, 1]
        if should_commit:
            is_stale[node] = True
            for k in range(len(class_weights)):
                counts[node, k] = class_weights[k]
        if not branch_count:
            errors += _estimate_pessimistic_errors(class_weights, confidence, z)
            if should_commit:
                leaf_rows[node] = (
                    np.concatenate((leaf_rows[node], weighted_rows))
                    if is_additive
                    else weighted_rows
                )
            continue

        is_single_branch = True
        for i in range(len(weighted_rows)):
            row_branches[i] = _find_branch(
                table, int(weighted_rows[i, 0]), column, thresholds[node], branch_count
            )
            is_single_branch &= row_branches[i] == row_branches[0]
        if is_single_branch and row_branches[0] >= 0:
            stack.append((first_child + row_branches[0], weighted_rows))
            continue
        branch_weights = np.zeros(branch_count)
        branch_cursors = np.zeros((branch_count, 2), np.int64)
        observed_weight = 0.0
        missing_count = 0
        stack_start = len(stack)
        for i in range(len(weighted_rows)):
            if row_branches[i] < 0:
                missing_count += 1
            else:
                branch_weights[row_branches[i]] += weighted_rows[i, 1]
                branch_cursors[row_branches[i], 1] += 1
                observed_weight += weighted_rows[i, 1]
        for branch in range(branch_count):
            if branch_cursors[branch, 1]:
                child_rows = np.empty((branch_cursors[branch, 1] + missing_count, 2))
                branch_cursors[branch, 0] = len(stack)
                branch_cursors[branch, 1] = 0
                stack.append((first_child + branch, child_rows))
        for i in range(len(weighted_rows)):
            for j in range(stack_start, len(stack) if row_branches[i] < 0 else stack_start + 1):
                child, child_rows = stack[
                    j if row_branches[i] < 0 else branch_cursors[row_branches[i], 0]
                ]
                branch = child - first_child
                child_rows[branch_cursors[branch, 1], 0] = weighted_rows[i, 0]
                child_rows[branch_cursors[branch, 1], 1] = weighted_rows[i, 1] * (
                    branch_weights[branch] / observed_weight if row_branches[i] < 0 else 1.0
                )
                branch_cursors[branch, 1] += 1
    return errors


@jit_kernel
def _collect_leaf_rows(
    links: Array,
    leaf_rows: list[Array],
    subtree_root: int,
    excluded_node: int,
    weight_sums: Array,
    rows: Array,
) -> Array:
    """Return the leaves' rows under `subtree_root` but not `excluded_node`, each row once."""
    row_count = 0
    stack = [subtree_root]
    while stack:
        node = stack.pop()
        for child in range(
            links[node, FIRST_CHILD], links[node, FIRST_CHILD] + links[node, BRANCH_COUNT]
        ):
            if child != excluded_node:
                stack.append(child)
        weighted_rows = leaf_rows[node]
        for i in range(0 if links[node, BRANCH_COUNT] else len(weighted_rows)):
            row = int(weighted_rows[i, 0])
            if not weight_sums[row] and weighted_rows[i, 1]:
                rows[row_count] = row
                row_count += 1
            weight_sums[row] += weighted_rows[i, 1]
    weighted_rows = np.empty((row_count, 2))
    for i in range(row_count):
        weighted_rows[i, 0] = rows[i]
        weighted_rows[i, 1] = weight_sums[rows[i]]
        weight_sums[rows[i]] = 0.0
    return weighted_rows


@jit_kernel
def prune_tree(
    links: Array,
    thresholds: Array,
    table: RowMajorArrays,
    y: Array,
    class_count: int,
    weighted_rows: Array,
    is_complete: bool,
    confidence: float,
    z: float,
) -> tuple[Array, Array]:
    """Prune in place, and return the retained nodes, breadth first, and [node, class] weights.

    `is_complete` states that no split column has a missing value. If `confidence` is 0, only
    subtrees that correct no training error are removed.
    """
    node_count = len(links)
    counts = np.zeros((node_count, class_count))
    is_stale = np.zeros(node_count, np.bool_)
    tree = (links, thresholds, counts, is_stale)
    leaf_rows = [np.empty((0, 2))] * node_count
    weight_sums = np.zeros(len(y))
    rows = np.empty(len(y), np.int64)
    # Typed variables, unlike literals, give each helper a single signature.
    root: Any = np.int64(0)
    no_node: Any = np.int64(-1)
    true = np.bool_(True)
    false = np.bool_(False)
    _distribute_rows(tree, leaf_rows, table, y, root, weighted_rows, false, true, confidence, z)

    errors = np.zeros(node_count)
    for node in range(node_count - 1, -1, -1):
        leaf_errors = _compute_weight_and_errors(counts[node])[1]
        for child in range(
            links[node, FIRST_CHILD], links[node, FIRST_CHILD] + links[node, BRANCH_COUNT]
        ):
            errors[node] += errors[child]
        if not links[node, BRANCH_COUNT]:
            errors[node] = leaf_errors
        elif errors[node] >= leaf_errors - 1e-3:
            leaf_rows[node] = _collect_leaf_rows(links, leaf_rows, node, no_node, weight_sums, rows)
            links[node, BRANCH_COUNT] = 0

    errors = np.zeros(node_count)
    stack = [root]
    while stack and confidence:
        node = stack[-1]
        stack_size = len(stack)
        subtree_errors = 0.0
        largest_child = no_node
        largest_weight = 0.0
        for child in range(
            links[node, FIRST_CHILD], links[node, FIRST_CHILD] + links[node, BRANCH_COUNT]
        ):
            if is_stale[child]:
                stack.append(child)
            subtree_errors += errors[child]
            weight = _compute_weight_and_errors(counts[child])[0]
            if weight > largest_weight - _EPSILON:
                largest_child = child
                largest_weight = weight
        if len(stack) > stack_size:
            continue
        errors[node] = collapsed_errors = _estimate_pessimistic_errors(counts[node], confidence, z)
        if links[node, BRANCH_COUNT]:
            raised_errors = collapsed_errors
            if links[largest_child, BRANCH_COUNT]:
                # Without missing values, the largest child's rows would reach the same leaves.
                weighted_rows = _collect_leaf_rows(
                    links,
                    leaf_rows,
                    node,
                    largest_child if is_complete else no_node,
                    weight_sums,
                    rows,
                )
                raised_errors = errors[largest_child] * is_complete
                raised_errors += _distribute_rows(
                    tree,
                    leaf_rows,
                    table,
                    y,
                    largest_child,
                    weighted_rows,
                    is_complete,
                    false,
                    confidence,
                    z,
                )
            if (
                collapsed_errors
                < min(subtree_errors, raised_errors) + _PRUNING_TOLERANCE + _EPSILON
            ):
                leaf_rows[node] = _collect_leaf_rows(
                    links, leaf_rows, node, no_node, weight_sums, rows
                )
                links[node, BRANCH_COUNT] = 0
            elif raised_errors < subtree_errors + _PRUNING_TOLERANCE + _EPSILON:
                _distribute_rows(
                    tree,
                    leaf_rows,
                    table,
                    y,
                    largest_child,
                    weighted_rows,
                    is_complete,
                    true,
                    confidence,
                    z,
                )
                thresholds[node] = thresholds[largest_child]
                for field in range(3):
                    links[node, field] = links[largest_child, field]
                continue
            else:
                errors[node] = subtree_errors
        is_stale[stack.pop()] = False

    retained_nodes = np.zeros(node_count, np.int64)
    retained_count = 1
    position = 0
    while position < retained_count:
        for branch in range(links[retained_nodes[position], BRANCH_COUNT]):
            retained_nodes[retained_count] = links[retained_nodes[position], FIRST_CHILD] + branch
            retained_count += 1
        position += 1
    return retained_nodes[:retained_count], counts


@jit_kernel
def predict_tree_probabilities(
    links: Array, thresholds: Array, counts: Array, node_weights: Array, table: RowMajorArrays
) -> tuple[Array, Array]:
    """Return [row, class] probabilities, and the training weight of the leaves each row reaches."""
    row_count = len(table[0])
    probabilities = np.zeros((row_count, counts.shape[1]))
    support = np.zeros(row_count)
    nodes = np.empty(len(links), np.int64)
    fractions = np.empty(len(links))
    for row in range(row_count):
        nodes[0] = 0
        fractions[0] = 1.0
        stack_size = 1
        while stack_size:
            stack_size -= 1
            node = nodes[stack_size]
            fraction = fractions[stack_size]
            branch = 0
            while links[node, BRANCH_COUNT]:
                branch = _find_branch(
                    table, row, links[node, COLUMN], thresholds[node], links[node, BRANCH_COUNT]
                )
                if branch < 0 or node_weights[links[node, FIRST_CHILD] + branch] <= 0:
                    break
                node = links[node, FIRST_CHILD] + branch
            if branch == _MISSING:
                for child in range(
                    links[node, FIRST_CHILD], links[node, FIRST_CHILD] + links[node, BRANCH_COUNT]
                ):
                    if node_weights[child] > 0:
                        nodes[stack_size] = child
                        fractions[stack_size] = fraction * node_weights[child] / node_weights[node]
                        stack_size += 1
                continue
            # A branch without training rows predicts its parent's distribution, with support 1.
            support[row] += fraction * (1.0 if links[node, BRANCH_COUNT] else node_weights[node])
            for k in range(counts.shape[1]):
                probabilities[row, k] += fraction * counts[node, k] / node_weights[node]
    return probabilities, support
