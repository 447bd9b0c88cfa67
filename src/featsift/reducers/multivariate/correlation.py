"""FCBF and CFS, which measure relevance and redundancy by symmetric uncertainty."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from scipy.special import chdtrc

from featsift.arrays import Array
from featsift.features.labeled_data import LabeledData
from featsift.methods import ALL_TARGET_KINDS, OptionSpec
from featsift.reducers.base import Ranking, RankingOptions, Reducer
from featsift.reducers.multivariate.discrete import INFORMATION_EPSILON, DiscretizedFeatures
from featsift.reducers.multivariate.greedy import DEFAULT_MAX_SELECTED_COUNT, find_first_maximum

_SIGNIFICANCE_LEVEL = 0.05
_MAX_STEPS_WITHOUT_IMPROVEMENT = 5


class FCBF(Reducer):
    """The fast correlation-based filter, which removes redundant features."""

    name = "fcbf"
    family = "multivariate"
    supports_sample_weight = False
    summary = "Fast correlation-based filter: drops what a better feature covers"
    target_kinds = ALL_TARGET_KINDS
    has_stopping_rule = True
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"shortlist": int}

    def rank_features(self, data: LabeledData, ranking_options: RankingOptions) -> Ranking:
        table = DiscretizedFeatures(data, self.options.get("shortlist"))
        relevance = table.compute_symmetric_uncertainty(table.relevance, table.class_entropy)
        is_candidate = _get_candidate_mask(table)
        is_duplicate = np.zeros(len(relevance), bool)
        selected = []
        while is_candidate.any():
            best_index = find_first_maximum(np.where(is_candidate, relevance, -1.0))
            selected.append(best_index)
            mutual_information = table.compute_mutual_information(best_index)
            is_candidate &= (
                table.compute_symmetric_uncertainty(mutual_information, table.entropy[best_index])
                < relevance - INFORMATION_EPSILON
            )
            is_candidate[best_index] = False
            is_duplicate |= table.find_duplicates(best_index, mutual_information)
        is_duplicate[selected] = False
        auto_feature_count = len(selected) * passes_g_test(table, data)
        return table.build_ranking(
            selected, relevance - 2 * is_duplicate, relevance * ~is_duplicate, auto_feature_count
        )


class CFS(Reducer):
    """Correlation-based feature selection, with a greedy forward search."""

    name = "cfs"
    target_kinds = ALL_TARGET_KINDS
    family = "multivariate"
    supports_sample_weight = False
    summary = "Correlation-based subset: related to the class, and not to each other"
    has_stopping_rule = True
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"depth": int, "shortlist": int}

    def rank_features(self, data: LabeledData, ranking_options: RankingOptions) -> Ranking:
        table = DiscretizedFeatures(data, self.options.get("shortlist"))
        relevance = table.compute_symmetric_uncertainty(table.relevance, table.class_entropy)
        is_candidate = _get_candidate_mask(table)
        is_duplicate = np.zeros(len(relevance), bool)
        redundancy = np.zeros(len(relevance))
        selected: list[int] = []
        relevance_sum = correlation_sum = best_merit = 0.0
        auto_feature_count = 0
        while is_candidate.any() and len(selected) < self.options.get(
            "depth", DEFAULT_MAX_SELECTED_COUNT
        ):
            is_searching = len(selected) < auto_feature_count + _MAX_STEPS_WITHOUT_IMPROVEMENT
            if not is_searching and len(selected) >= ranking_options.min_ranked_count:
                break
            merit = (relevance_sum + relevance) / np.sqrt(correlation_sum + 1 + 2 * redundancy)
            best_index = find_first_maximum(np.where(is_candidate, merit, -1.0))
            selected.append(best_index)
            if is_searching and merit[best_index] > best_merit + INFORMATION_EPSILON:
                best_merit = merit[best_index]
                auto_feature_count = len(selected)
            relevance_sum = relevance_sum + relevance[best_index]
            correlation_sum = correlation_sum + 1 + 2 * redundancy[best_index]
            mutual_information = table.compute_mutual_information(best_index)
            redundancy += table.compute_symmetric_uncertainty(
                mutual_information, table.entropy[best_index]
            )
            is_duplicate |= table.find_duplicates(best_index, mutual_information)
            is_candidate &= ~is_duplicate
        is_duplicate[selected] = False
        auto_feature_count *= passes_g_test(table, data)
        return table.build_ranking(
            selected, relevance - 2 * is_duplicate, relevance * ~is_duplicate, auto_feature_count
        )


def _get_candidate_mask(table: DiscretizedFeatures) -> Array:
    return (table.relevance > INFORMATION_EPSILON) & ~table.is_rejected_by_mdl


def passes_g_test(table: DiscretizedFeatures, data: LabeledData) -> bool:
    """Return whether any feature passes a G-test, corrected for all features and thresholds."""
    statistic = 2 * np.log(2) * table.row_count * table.relevance
    p_values = chdtrc(np.maximum(np.diff(table.offsets) * (table.class_count - 1), 1), statistic)
    test_count = len(data.features) - np.count_nonzero(~table.is_nonconstant)
    return bool(
        (p_values * table.threshold_counts * test_count < _SIGNIFICANCE_LEVEL)[
            _get_candidate_mask(table)
        ].any()
    )
