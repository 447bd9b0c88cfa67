"""Ranking by a filter's score."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from scipy.special import chdtri

from featsift.arrays import Array, divide_or_zero
from featsift.features.counts import ContingencyTables
from featsift.features.labeled_data import LabeledData
from featsift.methods import ALL_TARGET_KINDS, CLASSIFICATION_TARGET_KINDS, OptionSpec
from featsift.reducers.base import Ranking, RankingOptions, Reducer, merge_round_robin
from featsift.reducers.filters.correlation import FTest, PearsonCorrelation
from featsift.reducers.filters.score_functions import FILTERS

_DISCRETIZING_FILTERS = ("ig", "gain-ratio", "df", "random")
"""The filters that accept a regression target by equal-frequency binning."""
_REGRESSION_VARIANTS = {reducer.name: reducer for reducer in (PearsonCorrelation(), FTest())}


class FilterReducer(Reducer):
    """Ranks features by the score function `FILTERS[name]`."""

    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"combine": ("max", "mean", "round-robin")}

    def __init__(self, name: str) -> None:
        self.name = name
        self.summary = FILTERS[name].summary
        self._filter = name
        self.target_kinds = (
            ALL_TARGET_KINDS if name in _DISCRETIZING_FILTERS else CLASSIFICATION_TARGET_KINDS
        )
        self.is_supervised = FILTERS[name].is_supervised
        self.variant = _REGRESSION_VARIANTS.get(name)

    def rank_features(self, data: LabeledData, ranking_options: RankingOptions) -> Ranking:
        return self._rank_table(data.contingency_tables)

    def rank_subproblems(
        self, subproblems: list[LabeledData], ranking_options: RankingOptions
    ) -> Ranking:
        ranking = self.rank_from_counts([data.contingency_tables for data in subproblems])
        if (
            not (
                ranking_options.protocol.uses_adaptive_encoding
                and subproblems[0].features.is_nominal.any()
            )
            or "combine" in self.options
        ):
            return ranking
        cardinality_factors = np.max(
            [_compute_cardinality_factors(data.contingency_tables) for data in subproblems], axis=0
        )
        scores = ranking.scores * cardinality_factors if self.is_supervised else ranking.scores
        return Ranking(ranking.order[np.argsort(-scores[ranking.order], kind="stable")], scores)

    def rank_from_counts(self, tables: Sequence[ContingencyTables]) -> Ranking:
        """Return the ranking for `tables`, which has one table per label for multilabel data."""
        tables = self._split_one_vs_rest(tables)
        if len(tables) == 1:
            return self._rank_table(tables[0])
        if self.options.get("combine") == "round-robin":
            return merge_round_robin([self._rank_table(table) for table in tables])
        scores = self.compute_scores(tables)
        return Ranking(np.argsort(-scores, kind="stable"), scores)

    def compute_scores(self, tables: Sequence[ContingencyTables]) -> Array:
        """Return the scores of `rank_from_counts` without sorting them."""
        tables = self._split_one_vs_rest(tables)
        scores = np.array([FILTERS[self._filter].compute_scores(table) for table in tables])
        if len(tables) == 1 or self.options.get("combine") != "mean":
            return scores.max(axis=0)
        positive_counts = np.array([table.class_totals[1] for table in tables]) + 1e-12
        return positive_counts @ scores / positive_counts.sum()

    def _split_one_vs_rest(
        self, tables: Sequence[ContingencyTables]
    ) -> Sequence[ContingencyTables]:
        first_table = tables[0]
        if "combine" in self.options and len(first_table.class_totals) > 2:
            return [
                first_table.to_one_vs_rest(label)
                for label in np.flatnonzero(first_table.class_totals).tolist()
            ]
        return tables

    def _rank_table(self, table: ContingencyTables) -> Ranking:
        score_filter = FILTERS[self._filter]
        scores = score_filter.compute_scores(table)
        if not score_filter.is_supervised:
            return Ranking(np.argsort(-scores, kind="stable"), scores)
        return rank_by_score(scores, table)


def _compute_cardinality_factors(table: ContingencyTables) -> Array:
    """Return the fraction of each score that remains after a penalty for the category count."""
    factors = np.ones(len(table))
    nominal_indices = np.flatnonzero(table.is_nominal)
    degrees_of_freedom = max(np.count_nonzero(table.class_totals) - 1, 1)
    split_counts = np.maximum(np.diff(table.offsets)[nominal_indices], 1)
    penalties = chdtri(split_counts * degrees_of_freedom, 0.05) - chdtri(degrees_of_freedom, 0.05)
    factors[nominal_indices] = np.maximum(
        1 - divide_or_zero(penalties, table.chi_squared[nominal_indices]), 0.0
    )
    return factors


def rank_by_score(scores: Array, table: ContingencyTables) -> Ranking:
    """Return the ranking by descending `scores`, with constant features last.

    Ties keep the feature order, except at 0, where the gain of the best single threshold decides.
    """
    sort_keys = np.where(scores == 0, 1e-14 * table.tiebreak_scores, scores)
    sort_keys[table.is_constant] = -np.inf
    return Ranking(np.argsort(-sort_keys, kind="stable"), scores)
