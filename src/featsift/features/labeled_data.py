"""Labeled rows, as used by the search and the reducers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featsift.arrays import Array
from featsift.features.counts import FeatureContingencyTables
from featsift.features.design_effect import cluster_equal_values
from featsift.features.matrix import Features
from featsift.methods import ProblemShape
from featsift.stats.resampling import PredefinedSplits, Resampling, Split, TimeSeriesResampling
from featsift.targets.base import Target
from featsift.targets.discretization import discretize_target
from featsift.targets.multiclass import MulticlassTarget


@dataclass(frozen=True)
class LabeledData:
    """Features with their target and resampling scheme."""

    features: Features
    target: Target
    resampling: Resampling
    is_forced: Array
    """The mask of features that are included at every subset size."""

    @classmethod
    def from_features(cls, features: Features, target: Target) -> LabeledData:
        """Return data with independent rows and no forced features."""
        rows = Resampling(np.arange(len(target)))
        return cls(features, target, rows, np.zeros(len(features), dtype=bool))

    def take(self, rows: Array) -> LabeledData:
        """Return the rows at the indices `rows`."""
        features = self.features.take(rows)
        target = self.target.take(rows)
        return LabeledData(features, target, self.resampling.take(rows), self.is_forced)

    def select_features(self, selected_indices: Array) -> LabeledData:
        """Return the data with only the features at `selected_indices`."""
        features = self.features.select_features(selected_indices)
        return replace(self, features=features, is_forced=self.is_forced[selected_indices])

    def split_subproblems(self, balance: float = 0.0, seed: int = 0) -> list[LabeledData]:
        """Return one data set per subproblem of the target."""
        return [replace(self, target=part) for part in self.target.split_subproblems(balance, seed)]

    def make_splits(self, fold_count: int, repeat_count: int, seed: int) -> list[Split]:
        """Return `repeat_count` repetitions of `fold_count` cross-validation splits."""
        return self.resampling.make_splits(self.target.strata, fold_count, repeat_count, seed)

    def subsample_rows(self, limit: int | None, seed: int) -> LabeledData:
        """Return a subsample of about `limit` rows, or all rows if `limit` is None."""
        if limit is None or len(self.target) <= limit:
            return self
        return self.take(self.resampling.subsample_rows(self.target.strata, limit, seed))

    @cached_property
    def shape(self) -> ProblemShape:
        features = self.features
        columns = self.features.columns
        nonzero_count = features.term_matrix.nnz + int((columns != 0).sum())
        output_count = self.target.take(np.arange(1)).responses.shape[1]
        density = nonzero_count / max(features.row_count * len(features), 1)
        return ProblemShape(features.row_count, len(features), density, output_count)

    @cached_property
    def class_target(self) -> MulticlassTarget:
        return discretize_target(self.target)

    @cached_property
    def contingency_tables(self) -> FeatureContingencyTables:
        resampling = self.resampling
        resampling = resampling.inner if isinstance(resampling, PredefinedSplits) else resampling
        clusterings = [resampling.group_ids]
        if isinstance(resampling, TimeSeriesResampling):
            clusterings.append(cluster_equal_values(resampling.times))
        return FeatureContingencyTables(self.features, self.class_target, clusterings)
