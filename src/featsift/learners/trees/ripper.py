"""RIPPER (Cohen 1995): an ordered list of rules, for the rarest class first."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from featsift.arrays import Array
from featsift.errors import format_count
from featsift.features.matrix import Features
from featsift.kernels.rules import (
    COLUMN,
    LOW,
    bin_nonzero_entries,
    find_first_matching_rules,
    learn_class_rules,
)
from featsift.learners.base import DisplayNames, Hyperparameters, Learner
from featsift.learners.trees.columns import sort_feature_entries, to_row_major_arrays
from featsift.learners.trees.tree import format_coverage, format_threshold
from featsift.methods import OptionSpec
from featsift.serialization import storable
from featsift.targets.multiclass import MulticlassTarget

DEFAULT_PASSES = 2
DEFAULT_MIN_COVER = 2
_TIE_BREAK = 1e-9


@storable("ripper-rules", formerly={"ends": "condition_end_indices"})
@dataclass(frozen=True)
class RuleList:
    """An ordered rule list. The first matching rule applies, and the last has no conditions."""

    condition_end_indices: Array
    """The end index of each rule's conditions."""
    features: Array
    ranges: Array
    """[condition] -> (low, high), both included; equal for a category."""
    labels: Array
    counts: Array
    """[rule, class]: the weight of the training rows that the rule decides."""

    def __post_init__(self) -> None:
        if not (
            self.condition_end_indices.shape == self.labels.shape == self.counts.shape[:1]
            and self.condition_end_indices.dtype
            == self.features.dtype
            == self.labels.dtype
            == np.int64
            and self.ranges.dtype == self.counts.dtype == np.float64
            and self.ranges.shape == (*self.features.shape, 2)
            and self.features.ndim == self.counts.ndim - 1 == 1
            and (lengths := np.diff(self.condition_end_indices, prepend=0)).min()
            == lengths[-1]
            == 0
            and self.condition_end_indices[-1] == len(self.features)
            and self.features.min(initial=0) >= 0
            and 0 <= self.labels.min() <= self.labels.max() < self.counts.shape[1]
        ):
            raise ValueError("the stored rules have inconsistent arrays")

    @property
    def rule_count(self) -> int:
        return len(self.condition_end_indices)

    def drop_unused_features(self) -> tuple[Array, RuleList]:
        """Return the indices of the tested features and the rules reindexed to those features."""
        used_indices = np.unique(self.features)
        return used_indices, replace(self, features=used_indices.searchsorted(self.features))

    def predict_proba(self, inputs: Features) -> Array:
        """Return the class proportions [row, class] of each row's first matching rule."""
        counts = self._get_matching_rule_counts(inputs)
        return counts / counts.sum(axis=1, keepdims=True)

    def predict_scores(self, inputs: Features) -> Array:
        """Return log(1 + class counts) of the matching rule, which smooths small pure rules."""
        return np.log1p(self._get_matching_rule_counts(inputs))

    def _get_matching_rule_counts(self, inputs: Features) -> Array:
        if self.features.max(initial=-1) >= len(inputs):
            raise ValueError("the rules test a feature that the inputs lack")
        counts = self.counts.copy()
        counts[np.arange(self.rule_count), self.labels] += _TIE_BREAK * (1 + counts.max(axis=1))
        return counts[
            find_first_matching_rules(
                self.condition_end_indices, self.features, self.ranges, to_row_major_arrays(inputs)
            )
        ]

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        size = f"{format_count(self.rule_count, 'RIPPER rule')}; the first that fits decides."
        return [f"{size} Each shows (training rows/errors).", "", *self.format_lines(names)]

    def format_lines(self, names: DisplayNames) -> list[str]:
        """Return one line of text per rule."""
        lines = []
        start = 0
        for end, label, counts in zip(
            self.condition_end_indices, self.labels, self.counts, strict=True
        ):
            conditions = " and ".join(self._format_conditions(start, end, names))
            prefix = f"if {conditions} then" if conditions else "otherwise" if end else "always"
            lines.append(f"{prefix} {names.classes[label]} {format_coverage(counts, label)}")
            start = end
        return lines

    def _format_conditions(self, start: int, end: int, names: DisplayNames) -> list[str]:
        """Return conditions `start` to `end` as text, omitting bounds that a later one tightens."""
        conditions = {}
        for feature, (low, high) in zip(
            self.features[start:end], self.ranges[start:end].tolist(), strict=True
        ):
            name = names.inputs[feature]
            if low == high:
                conditions[feature, "="] = f"{name} = {names.categories[name][int(low)]}"
            else:
                sign, bound = (">=", low) if high == np.inf else ("<=", high)
                conditions[feature, sign] = f"{name} {sign} {format_threshold(bound)}"
        return list(conditions.values())


def learn_rules(
    features: Features,
    target: MulticlassTarget,
    passes: int = DEFAULT_PASSES,
    min_cover: float = DEFAULT_MIN_COVER,
) -> RuleList:
    """Return the RIPPER rule list for `target`, after `passes` optimization passes."""
    y = target.y
    columns = sort_feature_entries(features)
    nominal = np.concatenate([features.is_nominal, np.zeros(features.term_count, dtype=bool)])
    bins, condition_count = bin_nonzero_entries(columns, nominal, len(y))
    # Ties in class size are broken by first row, so the result is independent of class names.
    present, first_row, sizes = np.unique(y, return_index=True, return_counts=True)
    *minority_classes, majority_class = present[np.lexsort((first_row, sizes))].tolist()

    rules: list[Array] = []
    labels = []
    rule_indices = np.full(len(y), -1)
    for step, label in enumerate(minority_classes):
        signed_weights = np.where(y == label, target.weights, -target.weights)
        class_rules, covered_rows = learn_class_rules(
            columns, bins, nominal, condition_count, np.flatnonzero(rule_indices < 0),
            signed_weights, float(min_cover), passes, (target.seed * 1009 + step) % 2**32,
        )  # fmt: skip
        for rule, rows in zip(class_rules, covered_rows, strict=True):
            rule_indices[rows[rule_indices[rows] < 0]] = len(rules)
            rules.append(rule)
            labels.append(label)
    rule_indices[rule_indices < 0] = len(rules)
    rules.append(np.empty((0, 3)))

    shape = (len(rules), target.class_count)
    counts = np.bincount(rule_indices * shape[1] + y, target.weights, shape[0] * shape[1]).reshape(
        shape
    )
    # Among the uncovered rows, another class may outnumber the majority class.
    labels.append(
        majority_class if counts[-1, majority_class] == counts[-1].max() else counts[-1].argmax()
    )
    conditions = np.concatenate(rules)
    return RuleList(
        np.cumsum([len(rule) for rule in rules]),
        conditions[:, COLUMN].astype(np.int64),
        conditions[:, LOW:].copy(),
        np.array(labels, dtype=np.int64),
        counts,
    )


class Ripper(Learner):
    """The RIPPER rule list classifier."""

    name = "ripper"
    summary = "RIPPER rule list"
    scaling = None
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"passes": int, "min_cover": int}

    def fit(
        self, inputs: Features, target: MulticlassTarget, params: Hyperparameters, term_count: int
    ) -> RuleList:
        return learn_rules(inputs, target, **params)
