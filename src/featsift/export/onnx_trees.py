"""Export of tree models to ONNX.

Each exporter takes and returns the name of a tensor [row, column].
"""

from dataclasses import dataclass

import numpy as np

from featsift.arrays import Array, divide_or_zero
from featsift.export.onnx_graph import ML_DOMAIN, GraphBuilder
from featsift.kernels.boosting import EQUALS, LEAF, LESS_EQUAL_OR_MISSING
from featsift.learners.trees.boosting import AdditiveTreeModel
from featsift.learners.trees.c45 import BaggedTreesModel
from featsift.learners.trees.forest import RandomForestModel
from featsift.learners.trees.tree import DecisionTree

_BRANCH_LEQ = 0


@dataclass(frozen=True)
class _Nodes:
    """The node arrays of binary trees in which each leaf adds its value to one output."""

    roots: Array
    tests: Array
    columns: Array
    values: Array
    """A split's threshold, or a leaf's value."""
    if_true: Array
    if_false: Array
    outputs: Array


def add_boosted_trees(graph: GraphBuilder, features: str, trees: AdditiveTreeModel) -> str:
    """Add the nodes that compute the raw scores of `trees` on `features`."""
    tests, columns, if_false = trees.nodes.T
    output_count = len(trees.offsets)
    node_indices = np.arange(len(tests))
    tree_outputs = (
        np.searchsorted(trees.roots, node_indices, side="right") - 1
    ) % trees.tree_output_count
    outputs = tree_outputs + output_count - trees.tree_output_count
    nodes = _Nodes(trees.roots, tests, columns, trees.values, node_indices + 1, if_false, outputs)
    return _add_tree_ensemble(graph, features, nodes, trees.offsets)


def add_forest(graph: GraphBuilder, features: str, forest: RandomForestModel) -> str:
    """Add the nodes that compute the vote fractions of `forest` on `features`."""
    tests, columns_or_classes, children = forest.nodes.T
    first_children = children + np.repeat(forest.roots, np.diff(forest.roots, append=len(tests)))
    values = np.where(tests == LEAF, 1.0, forest.thresholds)
    nodes = _Nodes(
        forest.roots,
        tests,
        columns_or_classes,
        values,
        first_children,
        first_children + 1,
        columns_or_classes,
    )
    votes = _add_tree_ensemble(graph, features, nodes, np.zeros(forest.class_count))
    return graph.add_node("Div", votes, float(len(forest.roots)))


def _add_tree_ensemble(graph: GraphBuilder, features: str, nodes: _Nodes, offsets: Array) -> str:
    is_leaf = nodes.tests == LEAF
    leaf_roots = nodes.roots[is_leaf[nodes.roots]]
    roots = nodes.roots[~is_leaf[nodes.roots]]
    offsets = offsets + np.bincount(
        nodes.outputs[leaf_roots], nodes.values[leaf_roots], len(offsets)
    )
    if not len(roots):
        return graph.add_node("Add", graph.zeros, offsets)
    # ONNX indexes split nodes and leaves separately.
    is_split = ~is_leaf
    node_ids = np.where(is_leaf, is_leaf.cumsum(), (~is_leaf).cumsum()) - 1
    tests = nodes.tests[is_split]
    if_true = nodes.if_true[is_split]
    if_false = nodes.if_false[is_split]
    inputs, columns, thresholds = _build_split_inputs(
        graph, features, tests == EQUALS, nodes.columns[is_split], nodes.values[is_split]
    )
    sums = graph.add_node(
        "TreeEnsemble",
        inputs,
        domain=ML_DOMAIN,
        n_targets=len(offsets),
        tree_roots=node_ids[roots].tolist(),
        nodes_featureids=columns.tolist(),
        nodes_modes=np.full(len(tests), _BRANCH_LEQ, np.uint8),
        nodes_splits=thresholds,
        nodes_missing_value_tracks_true=(1 * (tests == LESS_EQUAL_OR_MISSING)).tolist(),
        nodes_truenodeids=node_ids[if_true].tolist(),
        nodes_trueleafs=(1 * is_leaf[if_true]).tolist(),
        nodes_falsenodeids=node_ids[if_false].tolist(),
        nodes_falseleafs=(1 * is_leaf[if_false]).tolist(),
        leaf_targetids=nodes.outputs[is_leaf].tolist(),
        leaf_weights=nodes.values[is_leaf],
    )
    return graph.add_node("Add", sums, offsets)


def _build_split_inputs(
    graph: GraphBuilder, features: str, is_equality: Array, columns: Array, values: Array
) -> tuple[str, Array, Array]:
    """Return the input matrix and each split's column and threshold, using only `<=` tests.

    onnxruntime merges chained BRANCH_EQ nodes whose subtrees look equal, without comparing the
    leaves' classes. So an equality split reads an indicator that is 0 where the category matches.
    """
    numeric, numeric_indices = np.unique(columns[~is_equality], return_inverse=True)
    pairs = np.column_stack([columns, values])[is_equality]
    pairs, pair_indices = np.unique(pairs, axis=0, return_inverse=True)
    blocks = [graph.select_columns(features, numeric)] if len(numeric) else []
    if len(pairs):
        matches = graph.add_node("Equal", graph.select_columns(features, pairs[:, 0]), pairs[:, 1])
        blocks.append(graph.cast_to_double(graph.add_node("Not", matches)))
    indices = np.empty(len(columns), np.int64)
    indices[~is_equality] = numeric_indices
    indices[is_equality] = len(numeric) + pair_indices
    return graph.concatenate_columns(blocks), indices, np.where(is_equality, 0.5, values)


def add_c45_tree(graph: GraphBuilder, features: str, tree: DecisionTree) -> str:
    """Add the nodes that compute the class scores of `tree` on `features`."""
    terminal_weights = _add_terminal_weights(graph, features, tree)
    support = graph.add_node(
        "MatMul", terminal_weights, np.where(tree.branch_counts, 1.0, tree.node_weights)[:, None]
    )
    counts = graph.add_node("Mul", _add_class_probabilities(graph, terminal_weights, tree), support)
    return graph.add_node("Log", graph.add_node("Add", counts, 1.0))


def add_bagged_trees(graph: GraphBuilder, features: str, model: BaggedTreesModel) -> str:
    """Add the nodes that compute the class scores of the bagged `model` on `features`."""
    probabilities = [
        _add_class_probabilities(graph, _add_terminal_weights(graph, features, tree), tree)
        for tree in model.trees
    ]
    return graph.add_node("Log", graph.add_node("Sum", *probabilities, 0.5))


def _add_class_probabilities(graph: GraphBuilder, terminal_weights: str, tree: DecisionTree) -> str:
    return graph.add_node(
        "MatMul", terminal_weights, divide_or_zero(tree.counts, tree.node_weights[:, None])
    )


def _add_terminal_weights(graph: GraphBuilder, features: str, tree: DecisionTree) -> str:
    """Return the tensor [row, node] of the fraction of each row that terminates at each node.

    C4.5 sends a missing value down every branch, which ONNX tree operators cannot express, so row
    weights are propagated one depth at a time.
    """
    nodes = np.zeros(1, np.int64)
    node_weights = graph.add_node("Add", graph.zeros, 1.0)
    terminal_weights = []
    while (branch_counts := tree.branch_counts[nodes]).any():
        parent_indices = np.repeat(np.arange(len(nodes)), branch_counts)
        parents = nodes[parent_indices]
        children = nodes[-1] + 1 + np.arange(len(parent_indices))
        branches = (
            np.arange(len(parent_indices))
            - (branch_counts.cumsum() - branch_counts)[parent_indices]
        )
        raw_values = graph.select_columns(features, tree.features[parents])
        thresholds = tree.thresholds[parents]
        branch_indices = graph.cast_to_double(graph.add_node("Greater", raw_values, thresholds))
        branch_indices = graph.add_node("Where", np.isnan(thresholds), raw_values, branch_indices)
        is_taken = graph.add_node(
            "Equal", branch_indices, np.where(tree.node_weights[children] > 0, branches, np.nan)
        )
        branch_fractions = divide_or_zero(tree.node_weights[children], tree.node_weights[parents])
        branch_weights = graph.add_node(
            "Where",
            graph.add_node("IsNaN", raw_values),
            branch_fractions,
            graph.cast_to_double(is_taken),
        )
        child_weights = graph.add_node(
            "Mul", graph.select_columns(node_weights, parent_indices), branch_weights
        )
        forwarded_weights = graph.add_node(
            "MatMul", child_weights, 1.0 * (parent_indices[:, None] == np.arange(len(nodes)))
        )
        terminal_weights.append(graph.add_node("Sub", node_weights, forwarded_weights))
        nodes = children
        node_weights = child_weights
    return graph.concatenate_columns([*terminal_weights, node_weights])
