"""RIPPER as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from featsift.api.inputs import resolve_seed
from featsift.api.interpretable import InterpretableClassifier
from featsift.arrays import Array
from featsift.data.table import Table
from featsift.errors import validate_integer
from featsift.features.matrix import Features
from featsift.learners.trees.ripper import DEFAULT_MIN_COVER, DEFAULT_PASSES, RuleList, learn_rules
from featsift.targets.multiclass import MulticlassTarget


class RipperClassifier(InterpretableClassifier):
    """A RIPPER rule list for binary and multiclass targets. It supports numeric, categorical and
    text features and missing values.

    Args:
        passes (int): The number of optimization passes, in which each rule may be revised or
            replaced.
        min_cover (int): The minimum number of rows that a rule must cover after a condition is
            added.
        random_state (int, RandomState or None): The seed for the split into growing and pruning
            sets.
        features (dict): Feature extraction options, such as `{"stem": True}`.

    After `fit`: `n_rules_`, which includes the default rule, and `to_text()`.
    """

    def __init__(
        self,
        passes: int = DEFAULT_PASSES,
        min_cover: int = DEFAULT_MIN_COVER,
        *,
        random_state: Any = None,
        features: dict[str, Any] | None = None,
    ) -> None:
        self.passes = passes
        self.min_cover = min_cover
        self.random_state = random_state
        self.features = features

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the rule list from `X` and `y`."""
        table, labels = self._prepare_training_data(X, y)
        self.n_rules_ = self._fit(table, labels, np.ones(table.row_count)).rule_count
        return self

    def _fit_model(
        self, features: Features, table: Table, labels: MulticlassTarget, weights: Array
    ) -> RuleList:
        passes = validate_integer(self.passes, "passes", 0)
        min_cover = validate_integer(self.min_cover, "min_cover", 1)
        target = replace(labels, weights=weights, seed=resolve_seed(self.random_state))
        return learn_rules(features, target, passes, min_cover)
