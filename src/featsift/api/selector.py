"""Feature selection as a step in a scikit-learn pipeline."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from featsift.api.inputs import (
    align_row_arguments,
    emit_warnings,
    set_input_feature_attributes,
    set_table_input_tags,
)
from featsift.api.scoring import build_training_sets
from featsift.api.selector_mixin import ColumnSelectorMixin
from featsift.arrays import Array
from featsift.data.convert import to_table
from featsift.data.positive_class import ClassLabel
from featsift.data.row_metadata import resolve_row_argument
from featsift.errors import InputError, validate_integer
from featsift.features.labeled_data import LabeledData
from featsift.reducers.base import Ranking, RankingOptions
from featsift.reducers.catalog import find_reducer
from featsift.search.subset_sizes import SubsetSize, warn_oversized_subsets
from featsift.targets.sample_weights import warn_unsupported_sample_weight
from featsift.workflows.rank.workflow import validate_ranking_reducer

_DEFAULT_FEATURE_COUNT = 20


class BaseSelector(ColumnSelectorMixin, BaseEstimator):
    """Input handling for selectors. A subclass implements `_select_features`."""

    features: dict[str, Any] | None
    random_state: Any
    task: str | None
    positive_label: ClassLabel | None = None

    def _select_features(self, training_sets: list[LabeledData]) -> tuple[Ranking, Array]:
        """Return the ranking, and the indices of the selected features in selection order."""
        raise NotImplementedError

    def _get_splitter(self) -> Any:
        """Return the user's splitter or list of splits, or None."""
        return None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Select the features.

        Args:
            X (array, sparse matrix, frame or list of str): The feature matrix, table or documents.
            y (array-like): The target: a class, label set or number for each row.
            sample_weight (array-like): Frequency weights, one for each row.
            groups (array-like or str): Group IDs. If the method cross-validates, rows of one group
                are assigned to the same fold. A string names a column of `X`, which is then
                excluded from the features.
        """
        table = to_table(X)
        y, weights, groups = align_row_arguments(
            X, y=y, sample_weight=sample_weight, groups=groups
        ).values()
        weights = resolve_row_argument("sample_weight", weights, X, y, table.row_count)
        groups = resolve_row_argument("groups", groups, X, y, table.row_count)
        splitter = self._get_splitter()
        featurizer, training_sets = build_training_sets(
            table,
            y,
            self.features,
            self.random_state,
            weights,
            self.task,
            groups,
            splitter,
            self.positive_label,
        )
        ranking, self.order_ = self._select_features(training_sets)
        self.scores_ = ranking.scores
        self.names_ = np.array(featurizer.names, dtype=object)
        self._featurizer = featurizer.select_features(np.sort(self.order_))
        self._schema = self._featurizer.build_schema(table)
        self._derives_features = bool(featurizer.vocabularies or featurizer.derived)
        set_input_feature_attributes(self, self._schema)
        emit_warnings(ranking.warning_records)
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        if self._derives_features:
            return np.isin(np.arange(len(self.scores_)), self.order_)
        return np.array([name in self._schema.required_columns for name in self._schema.header])

    def __sklearn_tags__(self) -> Tags:
        tags = set_table_input_tags(super().__sklearn_tags__())
        tags.target_tags.required = True
        return tags


class FilterSelector(BaseSelector):
    """Select the top-ranked features according to a ranking method.

    Set at most one of `k`, `fraction` and `threshold`. By default, a method applies its stopping
    rule if it has one, and otherwise selects 20 features.

    Args:
        method (str): A ranking method from `featsift list`.
        k (int): The number of features to select.
        fraction (float): The fraction of the features to select.
        threshold (float): The score that a feature must exceed.
        random_state (int, RandomState or None): The seed for all random number generation.
        features (dict): Feature extraction options, such as `{"stem": True}`.
        task (str): "classification" or "regression"; by default it is inferred from `y`.
        positive_label (str, int or bool): The positive class of a binary target, for "or". By
            default the affirmative label, else the minority class.

    After `fit`: `scores_` and `names_` have one entry per feature, and `order_` lists the selected
    features in selection order.
    """

    def __init__(
        self,
        method: str = "ig",
        k: int | None = None,
        *,
        fraction: float | None = None,
        threshold: float | None = None,
        random_state: Any = 0,
        features: dict[str, Any] | None = None,
        task: str | None = None,
        positive_label: ClassLabel | None = None,
    ) -> None:
        self.method = method
        self.k = k
        self.fraction = fraction
        self.threshold = threshold
        self.random_state = random_state
        self.features = features
        self.task = task
        self.positive_label = positive_label

    def _select_features(self, training_sets: list[LabeledData]) -> tuple[Ranking, Array]:
        reducer = validate_ranking_reducer(find_reducer(self.method))
        feature_count = len(training_sets[0].features)
        emit_warnings(warn_unsupported_sample_weight([reducer], training_sets[0].target))
        reducer = reducer.resolve_for_target(training_sets[0].target.kind)
        subset_size = self._parse_subset_size(reducer.has_stopping_rule)
        emit_warnings(warn_oversized_subsets([subset_size], feature_count) if self.k else [])
        selected_count = 0 if subset_size.is_auto else subset_size.get_feature_count(feature_count)
        ranking = reducer.rank_subproblems(
            training_sets, RankingOptions(selected_count, subset_size.is_auto)
        )
        if self.threshold is not None:
            return ranking, ranking.order[ranking.scores[ranking.order] > self.threshold]
        return ranking, ranking.get_best_subset(
            (ranking.auto_feature_count or 0) if subset_size.is_auto else selected_count
        )

    def _parse_subset_size(self, has_stopping_rule: bool) -> SubsetSize:
        if sum(value is not None for value in (self.k, self.fraction, self.threshold)) > 1:
            raise InputError("Set only one of k, fraction and threshold.")
        if self.threshold is not None and not isinstance(self.threshold, Real):
            raise InputError(f"threshold must be a number; got {self.threshold!r}.")
        if self.threshold is not None or self.k == "all":
            return SubsetSize()
        if self.fraction is not None:
            if not isinstance(self.fraction, Real) or not 0 < self.fraction <= 1:
                raise InputError(f"fraction must be above 0 and at most 1; got {self.fraction!r}.")
            return SubsetSize(percent=100 * self.fraction)
        if self.k is not None:
            return SubsetSize(validate_integer(self.k, "k", 1))
        return SubsetSize(is_auto=True) if has_stopping_rule else SubsetSize(_DEFAULT_FEATURE_COUNT)
