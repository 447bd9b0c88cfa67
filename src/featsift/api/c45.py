"""C4.5 as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from featsift.api.inputs import align_to_rows
from featsift.api.interpretable import InterpretableClassifier
from featsift.arrays import Array
from featsift.data.row_metadata import resolve_row_argument
from featsift.data.table import Table
from featsift.errors import InputError, validate_integer
from featsift.features.matrix import Features
from featsift.learners.trees.c45 import (
    DEFAULT_CONFIDENCE,
    DEFAULT_MIN_LEAF,
    TreeBuilder,
    validate_confidence,
)
from featsift.learners.trees.tree import DecisionTree
from featsift.targets.multiclass import MulticlassTarget
from featsift.targets.sample_weights import find_nonzero_weight_rows


class C45Classifier(InterpretableClassifier):
    """A C4.5 decision tree (release 8) for numeric, categorical and text features, with support for
    missing values.

    Args:
        confidence (float): The confidence factor for pruning. A lower value prunes more.
        min_leaf (int): The minimum row count that at least two branches of a split must have.
        prune (bool): Whether to prune the tree after growing it.
        features (dict): Feature extraction options, such as `{"stem": True}`.

    After `fit`: `n_leaves_`, `n_nodes_`, `to_text()` and `to_graphviz()`.
    """

    def __init__(
        self,
        confidence: float = DEFAULT_CONFIDENCE,
        min_leaf: int = DEFAULT_MIN_LEAF,
        *,
        prune: bool = True,
        features: dict[str, Any] | None = None,
    ) -> None:
        self.confidence = confidence
        self.min_leaf = min_leaf
        self.prune = prune
        self.features = features

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the tree. `sample_weight` holds frequency weights, which are rescaled to a mean of 1
        if their mean is lower.
        """
        table, labels = self._prepare_training_data(X, y)
        sample_weight = resolve_row_argument("sample_weight", sample_weight, X, y, table.row_count)
        weights = _validate_sample_weight(
            align_to_rows(X, sample_weight, "sample_weight"), table.row_count
        )
        if len(rows := find_nonzero_weight_rows(weights)) < len(weights):
            table = table.take(rows)
            labels = labels.take(rows)
            weights = weights[rows]
        tree = self._fit(table, labels, weights / min(weights.mean(), 1.0))
        self.n_leaves_ = tree.leaf_count
        self.n_nodes_ = tree.node_count
        return self

    def _fit_model(
        self, features: Features, table: Table, labels: MulticlassTarget, weights: Array
    ) -> DecisionTree:
        confidence = validate_confidence(self.confidence) if self.prune else 0.0
        min_leaf = validate_integer(self.min_leaf, "min_leaf", 1)
        category_counts = np.zeros(len(features), dtype=np.int64)
        for name, values in table.categories.items():
            category_counts[table.value_column_indices[name]] = len(values)
        target = replace(labels, weights=weights)
        return TreeBuilder(features, target, category_counts).build_tree(
            weights, confidence, min_leaf
        )

    def to_graphviz(self) -> str:
        """Return the tree in the DOT language, for rendering with `dot -Tsvg`."""
        names = self._get_display_names()
        return self._model.to_graphviz(names)


def _validate_sample_weight(sample_weight: Any, row_count: int) -> Array:
    if sample_weight is None:
        return np.ones(row_count)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (row_count,):
        raise InputError(
            f"sample_weight needs one number for each of the {row_count:,} rows; got the shape "
            f"{weights.shape}."
        )
    return weights
