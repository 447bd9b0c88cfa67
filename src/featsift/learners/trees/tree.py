"""The decision tree model: its node arrays, predictions and text formats."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featsift.arrays import Array
from featsift.data.table import to_canonical_string
from featsift.errors import format_count
from featsift.features.matrix import Features
from featsift.kernels.tree_traversal import RowMajorArrays, predict_tree_probabilities
from featsift.learners.base import DisplayNames
from featsift.learners.trees.columns import to_row_major_arrays
from featsift.serialization import storable


@storable("c45-tree", formerly={"n_branches": "branch_counts"})
@dataclass(frozen=True)
class DecisionTree:
    """A tree with nodes in breadth-first order, so `branch_counts` determines the children."""

    features: Array
    """The index of the feature that each node tests, or -1 at a leaf."""
    thresholds: Array
    """Values up to this take the first of two branches. NaN: one branch per category."""
    branch_counts: Array
    counts: Array
    """[node, class]: the weight of the training rows."""

    def __post_init__(self) -> None:
        shape = self.counts.shape[:1]
        is_split = self.branch_counts > 0
        if not (
            self.features.shape == self.thresholds.shape == self.branch_counts.shape == shape
            and self.features.dtype == self.branch_counts.dtype == np.int64
            and self.thresholds.dtype == self.counts.dtype == np.float64
            and self.counts.ndim == 2
            and 0 <= self.branch_counts.min() <= self.branch_counts.max() < self.node_count
            and self.branch_counts.sum() == self.node_count - 1
            and (self._links[:, 1] > np.arange(self.node_count)).all()
            and (self.features[is_split] >= 0).all()
            and (np.isnan(self.thresholds) | (self.branch_counts == 2)).all()
            and self.node_weights[0] > 0
        ):
            raise ValueError("the stored tree has inconsistent node arrays")

    @property
    def node_count(self) -> int:
        return len(self.counts)

    @property
    def leaf_count(self) -> int:
        return int((self.branch_counts == 0).sum())

    @cached_property
    def node_weights(self) -> Array:
        return self.counts.sum(axis=1)

    @cached_property
    def _links(self) -> Array:
        first_child = 1 + np.cumsum(self.branch_counts) - self.branch_counts
        return np.column_stack([self.features, first_child, self.branch_counts])

    def drop_unused_features(self) -> tuple[Array, DecisionTree]:
        """Return the indices of the tested features and the tree reindexed to those features."""
        is_split = self.branch_counts > 0
        used_indices = np.unique(self.features[is_split])
        return used_indices, replace(
            self, features=np.where(is_split, used_indices.searchsorted(self.features), -1)
        )

    def predict_proba_and_support(self, table: RowMajorArrays) -> tuple[Array, Array]:
        """Return class probabilities [row, class] and the training weight behind each row."""
        return predict_tree_probabilities(
            self._links, self.thresholds, self.counts, self.node_weights, table
        )

    def predict_proba(self, inputs: Features) -> Array:
        """Return class probabilities [row, class]."""
        return self.predict_proba_and_support(to_row_major_arrays(inputs))[0]

    def predict_scores(self, inputs: Features) -> Array:
        """Return log(1 + class counts) of each row's leaf, which smooths small pure leaves."""
        probabilities, support = self.predict_proba_and_support(to_row_major_arrays(inputs))
        return np.log1p(probabilities * support[:, None])

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        size = f"A C4.5 tree of {format_count(self.node_count, 'node')}."
        return [f"{size} Each leaf shows (training rows/errors).", "", *self.format_lines(names)]

    def format_lines(self, names: DisplayNames) -> list[str]:
        """Return the tree as indented text, one line per branch."""
        if self.node_count == 1:
            return [self._format_leaf(0, 0, names)]
        return [
            f"{'|   ' * depth}{names.inputs[self.features[parent]]} {outcome}"
            + ("" if self.branch_counts[node] else f": {self._format_leaf(node, parent, names)}")
            for node, parent, depth, outcome in self._iter_branches(names)
        ]

    def to_graphviz(self, names: DisplayNames) -> str:
        """Return the tree in the Graphviz DOT language."""

        def format_node(node: int, parent: int) -> str:
            if self.branch_counts[node]:
                return f"  n{node} [label={_quote_dot_string(names.inputs[self.features[node]])}];"
            label = _quote_dot_string(self._format_leaf(node, parent, names))
            return f"  n{node} [label={label}, shape=box];"

        lines = ["digraph tree {", format_node(0, 0)]
        for node, parent, _, outcome in self._iter_branches(names):
            lines += [
                format_node(node, parent),
                f"  n{parent} -> n{node} [label={_quote_dot_string(outcome)}];",
            ]
        return "\n".join([*lines, "}", ""])

    def _iter_branches(self, names: DisplayNames) -> Iterator[tuple[int, int, int, str]]:
        """Yield (node, parent, depth, test outcome) for each non-root node, depth first."""
        stack = [(0, 0, -1, "")]
        while stack:
            node, _, depth, _ = branch = stack.pop()
            if node:
                yield branch
            feature, first_child, branch_count = self._links[node].tolist()
            if not branch_count:
                continue
            if np.isnan(self.thresholds[node]):
                outcomes = [f"= {value}" for value in names.categories[names.inputs[feature]]]
            else:
                outcomes = [
                    f"{sign} {format_threshold(self.thresholds[node])}" for sign in ("<=", ">")
                ]
            stack += [
                (first_child + index, node, depth + 1, outcomes[index])
                for index in range(branch_count)
            ][::-1]

    def _format_leaf(self, node: int, parent: int, names: DisplayNames) -> str:
        label = self.counts[node if self.node_weights[node] else parent].argmax()
        return f"{names.classes[label]} {format_coverage(self.counts[node], label)}"


def format_coverage(counts: Array, label: int | np.integer) -> str:
    """Return `(rows)` or `(rows/errors)` for class `counts` and the predicted `label`."""
    rows = round(counts.sum(), 2)
    errors = round(counts.sum() - counts[label], 2)
    return (
        f"({to_canonical_string(rows)}/{to_canonical_string(errors)})"
        if errors
        else f"({to_canonical_string(rows)})"
    )


def format_threshold(value: float) -> str:
    """Return `value` as exact text, writing a float32 as 1.9 rather than 1.899999976158142."""
    text = to_canonical_string(value)
    if len(text) > 15 and abs(value) < 1e38 and float(np.float32(value)) == value:
        return str(np.float32(value))
    return text


def _quote_dot_string(text: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "&": "&amp;"}
    return f'"{text.translate(str.maketrans(escapes))}"'
