"""The random forest."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from featsift.arrays import Array, divide_or_zero, to_dense
from featsift.features.matrix import Features
from featsift.kernels.forest import (
    LEAF,
    MISSING_BIN,
    accumulate_tree_votes,
    bin_columns,
    grow_random_tree,
)
from featsift.learners.base import DisplayNames, Hyperparameters, Learner
from featsift.learners.trees.columns import sort_feature_entries
from featsift.methods import OptionSpec, ProblemShape
from featsift.serialization import storable
from featsift.targets.multiclass import MulticlassTarget

# From this density, one byte per row takes no more memory than sparse storage.
_MIN_DENSE_FRACTION = 0.05
_BATCH_ELEMENT_COUNT = 2_000_000


@storable("forest", formerly={"n_classes": "class_count"})
@dataclass(frozen=True)
class RandomForestModel:
    """A fitted forest of classification trees that vote."""

    nodes: Array
    """Rows of (test, column or class, first child counted from the root), tree after tree."""
    thresholds: Array
    roots: Array
    importances: Array
    """Each feature's fraction of the total decrease in Gini impurity."""
    class_count: int

    def __post_init__(self) -> None:
        test, column_or_class, child = self.nodes.T
        sizes = np.diff(self.roots, append=len(test))
        local_indices = np.arange(len(test)) - np.repeat(self.roots, sizes)
        has_valid_children = (local_indices < child) & (child < np.repeat(sizes, sizes) - 1)
        is_valid = np.where(
            test == LEAF,
            column_or_class < self.class_count,
            has_valid_children & (column_or_class < len(self.importances)),
        )
        if not (
            is_valid.all()
            and column_or_class.min() >= 0 < sizes.min()
            and test.shape == self.thresholds.shape
        ):
            raise ValueError("the stored trees have inconsistent node arrays")

    def predict_scores(self, inputs: Features) -> Array:
        """Return the vote fractions [row, class]."""
        if len(inputs) != len(self.importances):
            raise ValueError("the input feature count differs from that of the stored trees")
        matrix = inputs.to_matrix()
        batch_size = _BATCH_ELEMENT_COUNT // len(inputs) + 1
        votes = np.zeros((inputs.row_count, self.class_count))
        for start in range(0, inputs.row_count, batch_size):
            block = np.require(to_dense(matrix[start : start + batch_size]), np.float64, ["C", "W"])
            accumulate_tree_votes(
                self.nodes, self.thresholds, self.roots, block, votes[start : start + batch_size]
            )
        return votes / len(self.roots)

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        leaf_count = np.count_nonzero(self.nodes[:, 0] == LEAF) / len(self.roots)
        top_indices = np.argsort(-self.importances, kind="stable")[:limit]
        return [
            f"A vote of {len(self.roots):,} trees with {leaf_count:,.0f} leaves on average.",
            "Share of the fall in impurity, largest first:",
            *(f"  {self.importances[i]:6.1%}  {names.inputs[i]}" for i in top_indices),
        ]


class RandomForest(Learner):
    """The random forest classifier."""

    name = "forest"
    summary = "Random forest of 100 full trees"
    scaling = None
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"trees": int, "tried": int}

    def estimate_seconds(self, shape: ProblemShape) -> float:
        candidate_feature_count = (shape.feature_count * shape.density) ** 0.5
        return 5e-3 + shape.row_count * (2e-5 + 8e-6 * candidate_feature_count) * (
            1 + shape.output_count / 10
        )

    def fit(
        self, inputs: Features, target: MulticlassTarget, params: Hyperparameters, term_count: int
    ) -> RandomForestModel:
        columns = _bin_features(inputs)
        importances = np.zeros(len(inputs))
        candidate_feature_count = params.get("tried", max(int(np.sqrt(len(inputs)) + 0.5), 1))
        generator = np.random.default_rng([target.seed, 2])
        row_count = len(target.y)
        # Unpruned trees fit every row regardless of its weight, so weights apply to the sampling.
        cumulative = np.cumsum(target.weights)
        is_uniform = np.ptp(target.weights) == 0
        trees = []
        for seed in generator.integers(2**31, size=int(params.get("trees", 100))).tolist():
            random_offsets = generator.random(row_count) * cumulative[-1]
            row_indices = (
                random_offsets.astype(np.int64)
                if is_uniform
                else np.searchsorted(cumulative, random_offsets)
            )
            bootstrap_counts = np.bincount(row_indices, minlength=row_count).astype(np.float64)
            trees.append(
                grow_random_tree(
                    columns,
                    target.y,
                    target.class_count,
                    bootstrap_counts,
                    candidate_feature_count,
                    seed,
                    importances,
                )
            )
        nodes, thresholds = map(np.concatenate, zip(*trees, strict=True))
        roots = np.cumsum([0, *(len(tree) for tree, _ in trees[:-1])])
        return RandomForestModel(
            nodes,
            thresholds,
            roots,
            divide_or_zero(importances, importances.sum()),
            target.class_count,
        )


def _bin_features(features: Features) -> tuple[Array, ...]:
    indptr, rows, values = sort_feature_entries(features)
    is_dense = np.diff(indptr) >= _MIN_DENSE_FRACTION * features.row_count
    slots = np.where(is_dense, np.cumsum(is_dense) - 1, -1)
    block = np.empty((int(is_dense.sum()), features.row_count), np.uint8)
    bins, zero_bins, offsets, spans = bin_columns(indptr, rows, values, slots, block)
    # Categories that had to share a bin can no longer be tested one by one.
    nominal = np.pad(features.is_nominal, (0, features.term_count)) & (
        np.diff(offsets) < MISSING_BIN
    )
    return indptr, rows, bins, slots, block, zero_bins, offsets, spans, nominal
