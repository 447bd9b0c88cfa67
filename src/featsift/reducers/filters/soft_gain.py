"""Information gain with a fractional term presence that increases with the term count."""

import numpy as np

from featsift.arrays import replace_sparse_values
from featsift.features.labeled_data import LabeledData
from featsift.kernels.contingency import compute_information_gain
from featsift.methods import ALL_TARGET_KINDS
from featsift.reducers.base import Ranking, RankingOptions, Reducer
from featsift.reducers.filters.ranking import rank_by_score


class SoftInformationGain(Reducer):
    """Information gain in which a term count n is a presence of n / (n + 1).

    Numeric and nominal columns get the standard information gain.
    """

    name = "soft-ig"
    summary = "Information gain in which a repeated word counts for more"
    target_kinds = ALL_TARGET_KINDS

    def rank_features(self, data: LabeledData, ranking_options: RankingOptions) -> Ranking:
        table = data.contingency_tables
        term_matrix = data.features.term_matrix
        target = data.class_target
        presence = replace_sparse_values(term_matrix, term_matrix.data / (term_matrix.data + 1))
        value_counts = table.value_counts.copy()
        class_weights = target.outputs * target.frequency_weights[:, None]
        value_counts[table.offsets[table.column_count] :] = presence.T @ class_weights
        gains = compute_information_gain(table.offsets, value_counts, table.class_totals)[0]
        return rank_by_score(np.where(table.is_constant, 0.0, gains.round(12)), table)
