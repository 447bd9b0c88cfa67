"""C4.5, release 8 (Quinlan 1993 and 1996), and bagging of its trees (Breiman 1996)."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist
from typing import Any, ClassVar, Self

import numpy as np

from featsift.arrays import Array
from featsift.errors import InputError, format_count
from featsift.features.matrix import Features
from featsift.kernels.tree_growing import grow_c45_tree
from featsift.kernels.tree_traversal import BRANCH_COUNT, COLUMN, prune_tree
from featsift.learners.base import DisplayNames, Hyperparameters, Learner, Predictor
from featsift.learners.trees.columns import SortedColumnIndex, to_row_major_arrays
from featsift.learners.trees.tree import DecisionTree
from featsift.methods import OptionSpec
from featsift.serialization import storable
from featsift.targets.multiclass import MulticlassTarget

DEFAULT_CONFIDENCE = 0.25
DEFAULT_MIN_LEAF = 2
# From this number of categories per row, a column's information gain is unreliable.
_HIGH_CARDINALITY_RATIO = 0.3
_DEFAULT_TREE_COUNT = 10


def validate_confidence(confidence: Any) -> float:
    """Return `confidence` as a float. Raise InputError unless it is in (0, 0.5]."""
    if not isinstance(confidence, Real) or not 0 < float(confidence) <= 0.5:
        raise InputError(f"confidence must be above 0 and at most 0.5; got {confidence!r}.")
    return float(confidence)


class TreeBuilder:
    """A training set that is indexed once to build any number of C4.5 trees."""

    def __init__(
        self, features: Features, target: MulticlassTarget, category_counts: Array | None = None
    ) -> None:
        """Index `features`.

        `category_counts` adds branches for declared categories with no rows.
        """
        self._target = target
        self._columns = SortedColumnIndex.from_features(features)
        self._table = to_row_major_arrays(features)
        self._category_counts = (
            self._columns.category_counts if category_counts is None else category_counts
        )
        is_low_cardinality = (
            self._columns.distinct_value_counts < _HIGH_CARDINALITY_RATIO * target.weights.sum()
        )
        is_averaged = is_low_cardinality | (self._category_counts == 0)
        self._is_averaged = is_averaged if is_averaged.any() else ~is_averaged

    def build_tree(
        self,
        weights: Array,
        confidence: float = DEFAULT_CONFIDENCE,
        min_leaf: float = DEFAULT_MIN_LEAF,
    ) -> DecisionTree:
        """Return a tree for the frequency `weights`. A `confidence` of 0 disables pruning."""
        y = self._target.y
        class_count = self._target.class_count
        columns = self._columns
        row_indices = np.flatnonzero(weights).astype(np.int32)
        links, thresholds = grow_c45_tree(
            columns.get_kernel_arrays(weights > 0), self._category_counts, self._is_averaged,
            y, class_count, row_indices, weights[row_indices], float(min_leaf),
        )  # fmt: skip
        is_complete = not columns.has_missing[links[links[:, BRANCH_COUNT] > 0, COLUMN]].any()
        z = -NormalDist().inv_cdf(confidence) if confidence else 0.0
        weighted_rows = np.column_stack([row_indices, weights[row_indices]])
        retained_nodes, counts = prune_tree(
            links,
            thresholds,
            self._table,
            y,
            class_count,
            weighted_rows,
            is_complete,
            confidence,
            z,
        )
        branch_counts = links[retained_nodes, BRANCH_COUNT]
        features = np.where(branch_counts, links[retained_nodes, COLUMN], -1)
        return DecisionTree(
            features,
            np.where(branch_counts, thresholds[retained_nodes], np.nan),
            branch_counts,
            counts[retained_nodes],
        )


class C45(Learner):
    """The C4.5 decision tree classifier."""

    name = "c45"
    summary = "C4.5 decision tree, pruned"
    scaling = None
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"confidence": float, "min_leaf": int}

    def with_options(self, option_strings: list[str]) -> Self:
        learner = super().with_options(option_strings)
        validate_confidence(learner.options.get("confidence", DEFAULT_CONFIDENCE))
        return learner

    def fit(
        self, inputs: Features, target: MulticlassTarget, params: Hyperparameters, term_count: int
    ) -> Predictor:
        return TreeBuilder(inputs, target).build_tree(target.weights, **params)


@storable("bagged-trees")
@dataclass(frozen=True)
class BaggedTreesModel:
    """An ensemble of C4.5 trees whose class probabilities are summed."""

    trees: list[DecisionTree]

    def __post_init__(self) -> None:
        if len({tree.counts.shape[1] for tree in self.trees}) != 1:
            raise ValueError("the stored trees have inconsistent class counts")

    def predict_scores(self, inputs: Features) -> Array:
        """Return the logarithm of 0.5 plus the trees' summed class probabilities."""
        table = to_row_major_arrays(inputs)
        return np.log(0.5 + sum(tree.predict_proba_and_support(table)[0] for tree in self.trees))

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        split_weights = np.zeros(len(names.inputs))
        for tree in self.trees:
            is_split = tree.branch_counts > 0
            np.add.at(split_weights, tree.features[is_split], tree.node_weights[is_split])
        mean_leaf_count = np.mean([tree.leaf_count for tree in self.trees])
        lines = [
            f"The mean of {format_count(len(self.trees), 'pruned C4.5 tree')}, each from a "
            f"bootstrap sample, with {mean_leaf_count:,.1f} leaves on average."
        ]
        if used_count := np.count_nonzero(split_weights):
            lines += ["", "Each feature's share of the tests that training rows meet:"]
            top_indices = np.argsort(-split_weights, kind="stable")[: min(limit, used_count)]
            lines += [
                f"  {split_weights[i] / split_weights.sum():6.1%}  {names.inputs[i]}"
                for i in top_indices
            ]
            if used_count > limit:
                lines.append(f"  and {used_count - limit:,} smaller")
        return lines


class Bagging(C45):
    """The classifier that averages C4.5 trees fitted to bootstrap samples."""

    name = "bagging"
    summary = "Pruned C4.5 trees on bootstrap samples, averaged"
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"trees": int, **C45.option_specs}

    def fit(
        self, inputs: Features, target: MulticlassTarget, params: Hyperparameters, term_count: int
    ) -> BaggedTreesModel:
        options = dict(params)
        row_count = len(target.y)
        builder = TreeBuilder(inputs, target)
        rng = np.random.default_rng(target.seed)
        bootstrap_counts = (
            np.bincount(rng.integers(row_count, size=row_count), minlength=row_count)
            for _ in range(options.pop("trees", _DEFAULT_TREE_COUNT))
        )
        return BaggedTreesModel(
            [builder.build_tree(target.weights * counts, **options) for counts in bootstrap_counts]
        )
