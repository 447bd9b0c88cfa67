"""Ranking by a random forest's importances, alone or against shuffled copies (Boruta)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy.special import bdtr

from featsift.arrays import Array, stack_columns
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features, SortedColumns
from featsift.learners.trees.forest import RandomForest
from featsift.methods import ALL_TARGET_KINDS, OptionSpec
from featsift.reducers.base import Ranking, RankingOptions
from featsift.reducers.embedded.base import EmbeddedReducer
from featsift.reducers.multivariate.correlation import passes_g_test
from featsift.reducers.multivariate.discrete import DiscretizedFeatures
from featsift.warning_records import WarningRecord

_MIN_ROUNDS = 20
_DEFAULT_MAX_ROUNDS = 50
_MIN_SHADOW_COUNT = 5
_SIGNIFICANCE_LEVEL = 0.05


class ForestImportance(EmbeddedReducer):
    """Ranks features by their impurity importance in a random forest."""

    name = "forest"
    summary = "A random forest's impurity importance"
    target_kinds = ALL_TARGET_KINDS
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"trees": int}

    def _rank_nonconstant_features(
        self, data: LabeledData, ranking_options: RankingOptions
    ) -> Ranking:
        features = data.features
        params = {"trees": self.options.get("trees", 200)}
        scores = (
            RandomForest().fit(features, data.class_target, params, features.term_count).importances
        )
        return Ranking(_sort_by_importance(scores, data), scores)


class Boruta(EmbeddedReducer):
    """Selects the features whose importance significantly exceeds that of permuted copies."""

    name = "boruta"
    summary = "Keeps every feature that beats shuffled copies in a random forest"
    target_kinds = ALL_TARGET_KINDS
    has_stopping_rule = True
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"trees": int, "rounds": int}

    def _rank_nonconstant_features(
        self, data: LabeledData, ranking_options: RankingOptions
    ) -> Ranking:
        features = data.features
        target = data.class_target
        feature_count = len(data.features)
        generator = np.random.default_rng([target.seed, 3])
        params = {"trees": self.options.get("trees", max(int(4 * np.sqrt(feature_count)), 50))}
        hit_counts = np.zeros(feature_count, np.int64)
        round_counts = np.zeros(feature_count, np.int64)
        importance_sums = np.zeros(feature_count)
        active_indices = np.arange(feature_count)
        is_confirmed = np.zeros(feature_count, bool)
        has_signal = True
        has_marginal_signal = passes_g_test(DiscretizedFeatures(data), data)
        warning_records: list[WarningRecord] = []
        for round_number in range(
            1, max(self.options.get("rounds", _DEFAULT_MAX_ROUNDS), _MIN_ROUNDS) + 1
        ):
            # Rejected features keep their shadow copies, or the shadow maximum would decrease.
            permutations = (
                generator.permutation(len(target.y))
                for _ in range(-(-_MIN_SHADOW_COUNT // feature_count))
            )
            combined, original_indices = _stack_features(
                [features.select_features(active_indices), *map(features.take, permutations)]
            )
            seeded_target = replace(target, seed=int(generator.integers(2**31)))
            importances = (
                RandomForest().fit(combined, seeded_target, params, combined.term_count).importances
            )
            original_importances = importances[original_indices]
            max_shadow_importance = np.delete(importances, original_indices).max()
            hit_counts[active_indices] += original_importances > max_shadow_importance
            round_counts[active_indices] += 1
            importance_sums[active_indices] += original_importances
            # Under the null hypothesis, a shadow is as likely as a feature to rank first. This test
            # detects interactions, but on few rows its variance is too high to use it alone.
            has_signal &= (
                has_marginal_signal
                or round_number > _MIN_ROUNDS
                or original_importances.max() > max_shadow_importance
            )
            warning_records = self.get_timeout_warnings(ranking_options)
            if round_number >= _MIN_ROUNDS or warning_records:
                is_confirmed |= has_signal & (
                    bdtr(round_counts - hit_counts, round_counts, 0.5)
                    < _SIGNIFICANCE_LEVEL / feature_count
                )
                active_indices = np.flatnonzero(
                    is_confirmed | (bdtr(hit_counts, round_counts, 0.5) >= _SIGNIFICANCE_LEVEL)
                )
                if warning_records or not has_signal or is_confirmed[active_indices].all():
                    break
        scores = importance_sums / round_counts
        order = _sort_by_importance(scores, data)
        order = order[np.argsort(~is_confirmed[order], kind="stable")]
        return Ranking(order, scores, int(is_confirmed.sum()), warning_records=warning_records)


def _sort_by_importance(scores: Array, data: LabeledData) -> Array:
    """Return the order of descending `scores`. Information gain orders unused features."""
    return np.lexsort((-data.contingency_tables.gain_and_entropy[0].round(12), -scores))


def _stack_features(blocks: list[Features]) -> tuple[Features, Array]:
    """Return `blocks` stacked by column, and the indices of the first block's features.

    The blocks' sorted columns are reused.
    """

    def derive_sorted_columns() -> SortedColumns:
        pointers, rows, values = zip(*(block.get_sorted_columns() for block in blocks), strict=True)
        stacked_pointers = np.cumsum(np.concatenate([[0], *map(np.diff, pointers)]))
        return stacked_pointers, np.concatenate(rows), np.concatenate(values)

    stacked = Features(
        np.concatenate([block.names for block in blocks]),
        stack_columns([block.columns for block in blocks]),
        np.concatenate([block.is_nominal for block in blocks]),
        stack_columns([block.term_matrix for block in blocks]),
        _derive_sorted=derive_sorted_columns,
    )
    original_indices = np.arange(len(blocks[0]))
    original_indices[blocks[0].column_count :] += stacked.column_count - blocks[0].column_count
    return stacked, original_indices
