"""Feature reduction fitted on one set of training rows."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from featsift.arrays import Array, divide_or_zero
from featsift.features.encoding import RANGE_SCALINGS
from featsift.features.labeled_data import LabeledData
from featsift.features.log_scale import fit_log_offsets
from featsift.features.matrix import Features
from featsift.features.sources.terms import TextRepresentation
from featsift.learners.base import Learner
from featsift.model.pipeline import ComponentTransformer
from featsift.progress import NULL_PROGRESS, Progress
from featsift.reducers.base import Ranking, RankingOptions, Reducer
from featsift.reducers.collinearity import find_collinear_representatives
from featsift.reducers.conditional import (
    build_forced_covariates,
    get_covariate_indices,
    rank_conditionally,
)
from featsift.search.plan import Plan
from featsift.search.reducer_properties import appends_components, handles_collinearity
from featsift.search.subset_sizes import SubsetSize
from featsift.search.target_scale import select_target_scale

_MIN_FEATURE_WEIGHT = 1e-3
_COLLINEARITY_THRESHOLD = 0.95


class FeatureSelection(NamedTuple):
    """The first `size` features of `order`. Selections with equal `order_key` share `order`."""

    order_key: Hashable
    order: Array
    size: int

    @property
    def indices(self) -> Array:
        """The selected features: forced ones first, then by rank."""
        return self.order[: self.size]


@dataclass(frozen=True)
class Reduction:
    """A fitted reducer, from which each subset size takes its features."""

    train: Features
    ranking: Ranking
    """The ranking of the features at `selectable_indices`."""
    forced_indices: Array
    selectable_indices: Array
    available_count: int
    """The feature count that a percentage refers to."""
    components: ComponentTransformer | None = None
    log_offsets: Array | None = None
    """The offsets of the signed log transform, for learners that scale their input."""

    def select_features(self, subset_size: SubsetSize) -> FeatureSelection:
        """Return the forced features and those that the ranking selects at `subset_size`."""
        size = subset_size.get_feature_count(self.available_count)
        if subset_size.is_auto:
            size = self.ranking.auto_feature_count or 0
        key: Hashable = "best"
        order = self.ranking.order
        if subset_size.is_ablation:
            key = "worst"
            order = order[::-1]
        elif size in self.ranking.subsets:
            key = size
            order = self.ranking.subsets[size]
        size = len(self.forced_indices) + min(size, len(order))
        indices = np.concatenate([self.forced_indices, self.selectable_indices[order]])
        return FeatureSelection(key, indices, size)

    def compute_feature_weights(self, power: float, scaling: str) -> Array | None:
        """Return each feature's relative score raised to `power`, or None for equal weights."""
        scores = self.ranking.scores
        if self.components:
            # Standardization gives every component unit variance. Weight each by its standard
            # deviation to restore the scale.
            power = float(scaling not in RANGE_SCALINGS)
            columns = self.train.columns[:, self.selectable_indices]
            scores = np.sqrt(np.maximum((columns**2).mean(axis=0) - columns.mean(axis=0) ** 2, 0))
        if not power or scores.max(initial=0.0) <= 0:
            return None
        weights = np.ones(len(self.train))
        weights[self.selectable_indices] = (
            np.maximum(divide_or_zero(scores, scores.max()), _MIN_FEATURE_WEIGHT) ** power
        )
        return weights

    def project_features(self, features: Features) -> Features:
        """Return the components of `features`, or `features` if there is no projection."""
        return self.components.transform(features) if self.components else features


class Fold:
    """The state shared by a fold's reducers. It holds no test rows, so none can leak into it."""

    def __init__(
        self,
        train_data: LabeledData,
        plan: Plan,
        seed: int,
        deadline: float | None = None,
        representation: TextRepresentation | None = None,
    ) -> None:
        self.feature_indices = train_data.features.get_frequent_feature_indices(representation)
        train_data = train_data.select_features(self.feature_indices)
        self._data = (
            select_target_scale(train_data) if plan.protocol.uses_adaptive_encoding else train_data
        )
        self.train = train_data.features
        self.target = self._data.target
        self.subproblems = self.target.split_subproblems(plan.metric.balance, seed)
        self._plan = plan
        self._seed = seed
        self._deadline = deadline
        is_forced = self._data.is_forced
        self._forced_indices = np.flatnonzero(is_forced)
        self._selectable_indices = np.flatnonzero(~is_forced)

    @cached_property
    def _log_offsets(self) -> Array | None:
        return fit_log_offsets(self._data) if self._plan.protocol.uses_adaptive_encoding else None

    @cached_property
    def _ranking_data(self) -> LabeledData:
        data = self._data.subsample_rows(self._plan.max_selection_rows, self._seed)
        return replace(data, features=data.features.apply_log_transform(self._log_offsets))

    @cached_property
    def _subproblem_data(self) -> list[LabeledData]:
        indices = np.union1d(self._selectable_indices, get_covariate_indices(self._data))
        return self._ranking_data.select_features(indices).split_subproblems(
            self._plan.metric.balance, self._seed
        )

    @cached_property
    def _covariates(self) -> Array | None:
        return build_forced_covariates(self._ranking_data)

    @cached_property
    def _selectable_features(self) -> Features:
        data = self._subproblem_data[0]
        return data.features.select_features(np.flatnonzero(~data.is_forced))

    def _rank_features(self, reducer: Reducer, ranking_options: RankingOptions) -> Ranking:
        if self._covariates is None:
            return reducer.rank_subproblems(self._subproblem_data, ranking_options)
        return rank_conditionally(self._covariates, reducer, self._subproblem_data, ranking_options)

    def fit_reducer(
        self,
        reducer: Reducer | None,
        learner: Learner,
        subset_sizes: list[SubsetSize],
        progress: Progress = NULL_PROGRESS,
    ) -> Reduction:
        """Fit `reducer` once for all `subset_sizes`. None keeps every feature."""
        selectable_count = len(self._selectable_indices)
        if reducer is None or not selectable_count:
            identity_ranking = Ranking(np.arange(selectable_count), np.ones(selectable_count))
            return Reduction(
                self.train,
                identity_ranking,
                self._forced_indices,
                self._selectable_indices,
                selectable_count,
                log_offsets=self._log_offsets,
            )
        feature_counts = [
            selectable_count
            if subset_size.is_ablation
            else subset_size.get_feature_count(selectable_count)
            for subset_size in subset_sizes
            if not subset_size.is_auto
        ]
        ranking_options = RankingOptions(
            max(feature_counts, default=0),
            any(subset_size.is_auto for subset_size in subset_sizes),
            learner,
            self._plan.term_weights,
            self._deadline,
            progress,
            tuple(feature_counts),
            self._plan.protocol,
        )
        if reducer.is_projection:
            return self._fit_projection(reducer, ranking_options)
        ranking = self._rank_features(reducer, ranking_options)
        if self._plan.protocol.demotes_collinear_features and not handles_collinearity(reducer):
            ranking = self._demote_collinear_features(ranking)
        return Reduction(
            self.train,
            ranking,
            self._forced_indices,
            self._selectable_indices,
            selectable_count,
            log_offsets=self._log_offsets,
        )

    def _demote_collinear_features(self, ranking: Ranking) -> Ranking:
        """Move each feature that is collinear with a higher-ranked one to the end of the order."""
        order = ranking.order
        representatives = find_collinear_representatives(
            self._selectable_features, order, _COLLINEARITY_THRESHOLD
        )
        is_collinear = representatives[order] != order
        return replace(ranking, order=order[np.argsort(is_collinear, kind="stable")])

    def _fit_projection(self, reducer: Reducer, ranking_options: RankingOptions) -> Reduction:
        ranking = reducer.rank_features(self._data, ranking_options)
        assert ranking.projection is not None
        retained_indices = (
            np.arange(len(self.train)) if appends_components(reducer) else self._forced_indices
        )
        components = ComponentTransformer(ranking.projection, retained_indices)
        train = components.transform(self.train)
        component_count = len(ranking.projection.cumulative_variance_ratio)
        return Reduction(
            train=train,
            ranking=replace(ranking, projection=None),
            forced_indices=np.arange(component_count, len(train)),
            selectable_indices=np.arange(component_count),
            available_count=len(self._selectable_indices),
            components=components,
        )
