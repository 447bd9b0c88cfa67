"""mRMR, JMI and CMIM: greedy selection conditional on the features already selected."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from featsift.arrays import Array
from featsift.features.labeled_data import LabeledData
from featsift.methods import ALL_TARGET_KINDS, OptionSpec
from featsift.reducers.base import Ranking, RankingOptions, Reducer
from featsift.reducers.multivariate.discrete import INFORMATION_EPSILON, DiscretizedFeatures

DEFAULT_MAX_SELECTED_COUNT = 500


class GreedyInformationReducer(Reducer):
    """The base class of forward selection by an information-theoretic criterion."""

    family = "multivariate"
    supports_sample_weight = False
    target_kinds = ALL_TARGET_KINDS
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"depth": int, "shortlist": int}

    def _update_merit(
        self, table: DiscretizedFeatures, merit: Array, best_index: int, previous_count: int
    ) -> tuple[Array, Array]:
        """Return each feature's merit after selecting `best_index`, and its mutual information with
        it.
        """
        raise NotImplementedError

    def rank_features(self, data: LabeledData, ranking_options: RankingOptions) -> Ranking:
        table = DiscretizedFeatures(data, self.options.get("shortlist"))
        step_count = min(
            ranking_options.min_ranked_count,
            self.options.get("depth", DEFAULT_MAX_SELECTED_COUNT),
            int(table.is_nonconstant.sum()),
        )
        merit = table.relevance
        scores = np.zeros(len(table.candidate_indices))
        penalties = np.where(table.is_nonconstant, 0.0, np.inf)
        selected: list[int] = []
        for previous_count in range(step_count):
            best_index = find_first_maximum(merit - penalties)
            selected.append(best_index)
            scores[best_index] = merit[best_index]
            penalties[best_index] = np.inf
            merit, mutual_information = self._update_merit(table, merit, best_index, previous_count)
            # A duplicate of a selected feature loses every tie, even to a later column.
            penalties[table.find_duplicates(best_index, mutual_information) & (penalties == 0)] = (
                10 * INFORMATION_EPSILON
            )
        return table.build_ranking(
            selected, merit - penalties, np.where(np.isinf(penalties), scores, merit)
        )


def find_first_maximum(keys: Array) -> int:
    """Return the index of the first maximum of `keys`, ignoring rounding error."""
    return int(np.argmax(keys >= keys.max() - INFORMATION_EPSILON / 100))


class MRMR(GreedyInformationReducer):
    """Minimum redundancy, maximum relevance selection."""

    name = "mrmr"
    summary = "Relevance minus mean redundancy with the features already picked"

    def _update_merit(
        self, table: DiscretizedFeatures, merit: Array, best_index: int, previous_count: int
    ) -> tuple[Array, Array]:
        mutual_information = table.compute_mutual_information(best_index)
        return (merit * previous_count + table.relevance - mutual_information) / (
            previous_count + 1
        ), mutual_information


class JMI(GreedyInformationReducer):
    """Selection by joint mutual information."""

    name = "jmi"
    summary = "Joint mutual information: the mean of what a feature adds to each pick"

    def _update_merit(
        self, table: DiscretizedFeatures, merit: Array, best_index: int, previous_count: int
    ) -> tuple[Array, Array]:
        mutual_information, conditional_information = (
            table.compute_mutual_and_conditional_information(best_index)
        )
        return (merit * previous_count + conditional_information) / (
            previous_count + 1
        ), mutual_information


class CMIM(GreedyInformationReducer):
    """Selection by conditional mutual information maximization."""

    name = "cmim"
    summary = "Conditional mutual information: the least that a feature adds to any pick"

    def _update_merit(
        self, table: DiscretizedFeatures, merit: Array, best_index: int, previous_count: int
    ) -> tuple[Array, Array]:
        mutual_information, conditional_information = (
            table.compute_mutual_and_conditional_information(best_index)
        )
        return np.minimum(
            merit, conditional_information
        ) if previous_count else conditional_information, mutual_information
