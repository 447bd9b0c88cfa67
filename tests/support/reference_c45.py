"""A dense, recursive reference implementation of C4.5. `row_weights` are those at a node."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import xlogy
from scipy.stats import norm

EPSILON = 1e-6


def compute_weighted_entropy(weights):
    """Return the entropy of `weights` times their sum."""
    weights = np.asarray(weights)
    return (xlogy(weights.sum(), weights.sum()) - xlogy(weights, weights).sum()) / np.log(2)


@dataclass
class Node:
    counts: np.ndarray
    column: int = -1
    threshold: float = np.nan
    children: list = field(default_factory=list)


class ReferenceC45:
    def __init__(self, X, y, category_counts, weights, confidence, min_leaf):
        self.X = X
        self.y = y
        self.category_counts = category_counts
        self.confidence = confidence
        self.min_leaf = min_leaf
        self.class_count = y.max() + 1
        self.is_training = weights > 0
        root = self.collapse_tree(self.grow_tree(weights))
        self.root = self.prune_tree(root, weights) if confidence else root

    def count_classes(self, row_weights):
        return np.bincount(self.y, row_weights, self.class_count)

    def get_branch_masks(self, column, threshold):
        values = self.X[:, column]
        if self.category_counts[column]:
            return [values == code for code in range(self.category_counts[column])]
        return [values <= threshold, values > threshold]

    def split_weights(self, node, row_weights):
        branches = self.get_branch_masks(node.column, node.threshold)
        missing = np.isnan(self.X)
        sizes = np.array([row_weights[rows].sum() for rows in branches])
        fractions = sizes / (sizes.sum() or 1)
        pairs = zip(branches, fractions, strict=True)
        return [
            row_weights * (rows + fraction * missing[:, node.column]) for rows, fraction in pairs
        ]

    def score_split(self, column, threshold, row_weights, min_weight):
        """Return the weighted gain and split information, or None without two large branches."""
        table = np.array(
            [
                self.count_classes(row_weights * rows)
                for rows in self.get_branch_masks(column, threshold)
            ]
        )
        sizes = table.sum(axis=1)
        if (sizes >= min_weight - EPSILON).sum() < 2:
            return None
        missing = row_weights[np.isnan(self.X[:, column])].sum()
        return (
            compute_weighted_entropy(table.sum(axis=0)) - sum(map(compute_weighted_entropy, table)),
            compute_weighted_entropy([*sizes, missing]),
            threshold,
        )

    def find_best_split(self, column, row_weights):
        if self.category_counts[column]:
            return self.score_split(column, np.nan, row_weights, self.min_leaf)
        values = self.X[:, column]
        is_observed = (row_weights > 0) & ~np.isnan(values)
        min_weight = max(
            self.min_leaf, min(25, 0.1 * row_weights[is_observed].sum() / self.class_count)
        )
        distinct_values = np.unique(values[is_observed])
        midpoints = (distinct_values[1:] + distinct_values[:-1]) / 2
        candidates = [
            candidate
            for midpoint in midpoints
            if (candidate := self.score_split(column, midpoint, row_weights, min_weight))
        ]
        if not candidates:
            return None
        max_gain = max(candidate[0] for candidate in candidates)
        gain, split_information, midpoint = next(
            candidate
            for candidate in candidates
            if candidate[0] > max_gain - EPSILON * row_weights.sum()
        )
        gain -= np.log2(len(candidates))
        threshold = values[self.is_training & (values <= midpoint)].max()
        return (gain, split_information, threshold) if gain >= EPSILON * row_weights.sum() else None

    def grow_tree(self, row_weights):
        node = Node(self.count_classes(row_weights))
        total = row_weights.sum()
        if total < 2 * self.min_leaf - EPSILON or total - node.counts.max() < EPSILON:
            return node
        splits = {
            j: candidate
            for j in range(self.X.shape[1])
            if (candidate := self.find_best_split(j, row_weights))
        }
        average = sum(candidate[0] for candidate in splits.values()) / max(len(splits), 1)
        best_ratio = 0
        for column, (gain, split_information, threshold) in splits.items():
            if gain >= average - 1e-3 * total and gain / split_information > best_ratio + EPSILON:
                best_ratio = gain / split_information
                node.column = column
                node.threshold = threshold
        if best_ratio:
            node.children = [
                self.grow_tree(child_weights)
                for child_weights in self.split_weights(node, row_weights)
            ]
        return node

    def count_errors(self, node):
        if node.children:
            return sum(map(self.count_errors, node.children))
        return node.counts.sum() - node.counts.max()

    def collapse_tree(self, node):
        if self.count_errors(node) >= self.count_errors(Node(node.counts)) - 1e-3:
            return Node(node.counts)
        node.children = [self.collapse_tree(child) for child in node.children]
        return node

    def compute_error_upper_bound(self, n, errors):
        if n < EPSILON:
            return 0
        if errors < 1:
            zero_error_bound = n * (1 - self.confidence ** (1 / n))
            return zero_error_bound + errors * (
                self.compute_error_upper_bound(n, 1) - zero_error_bound
            )
        if errors + 0.5 >= n:
            return max(n, errors)
        z = norm.isf(self.confidence)
        corrected_errors = errors + 0.5
        return (
            n
            * (
                corrected_errors
                + z * z / 2
                + z * np.sqrt(corrected_errors * (1 - corrected_errors / n) + z * z / 4)
            )
            / (n + z * z)
        )

    def estimate_errors(self, node, row_weights):
        if node.children:
            return sum(
                map(
                    self.estimate_errors,
                    node.children,
                    self.split_weights(node, row_weights),
                    strict=True,
                )
            )
        return self.compute_error_upper_bound(
            row_weights.sum(), row_weights.sum() - self.count_classes(row_weights).max()
        )

    def prune_tree(self, node, row_weights):
        node.counts = self.count_classes(row_weights)
        if not node.children:
            return node
        node.children = list(
            map(self.prune_tree, node.children, self.split_weights(node, row_weights), strict=True)
        )
        sizes = np.array([child.counts.sum() for child in node.children])
        largest_child = node.children[np.flatnonzero(sizes > sizes.max() - EPSILON)[-1]]
        leaf = Node(node.counts)
        leaf_errors, raised_errors, subtree_errors = (
            self.estimate_errors(n, row_weights) for n in (leaf, largest_child, node)
        )
        if leaf_errors < min(raised_errors, subtree_errors) + 0.1 + EPSILON:
            return leaf
        return (
            self.prune_tree(largest_child, row_weights)
            if raised_errors < subtree_errors + 0.1 + EPSILON
            else node
        )

    def list_nodes(self):
        """Return the nodes in breadth-first order."""
        nodes = [self.root]
        for node in nodes:
            nodes.extend(node.children)
        return nodes

    def predict_probabilities(self, row, node=None):
        node = node or self.root
        probabilities = node.counts / node.counts.sum()
        if not node.children:
            return probabilities
        value = row[node.column]
        if np.isnan(value):
            nonempty_children = [child for child in node.children if child.counts.any()]
            parts = (
                child.counts.sum() * self.predict_probabilities(row, child)
                for child in nonempty_children
            )
            return sum(parts) / node.counts.sum()
        child = node.children[int(value if np.isnan(node.threshold) else value > node.threshold)]
        return self.predict_probabilities(row, child) if child.counts.any() else probabilities
