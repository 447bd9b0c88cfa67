"""Discretized features and their pairwise mutual information."""

import numpy as np
from scipy import sparse

from featsift.arrays import Array, divide_or_zero, get_csr_arrays, to_dense
from featsift.features.labeled_data import LabeledData
from featsift.kernels.contingency import compute_information_gain
from featsift.kernels.joint_entropy import compute_joint_entropy_sums, set_term_bits
from featsift.reducers.base import Ranking
from featsift.reducers.filters.ranking import rank_by_score
from featsift.reducers.filters.score_functions import FILTERS

_DEFAULT_MAX_CANDIDATES = 10_000
_MIN_CANDIDATES = 500
_MAX_ELEMENT_COUNT = 200_000_000
_BATCH_ELEMENT_COUNT = 500_000
_MAX_DISCRETE_VALUES = 10
_MIN_ROWS_PER_VALUE = 5
_MAX_CATEGORIES = 64
INFORMATION_EPSILON = 1e-10


class DiscretizedFeatures:
    """The candidate features as bitsets, indexed from 0. Entropies are in bits."""

    def __init__(self, data: LabeledData, max_candidates: int | None = None) -> None:
        features = data.features
        y = data.class_target.y
        self._data = data
        self.row_count = features.row_count
        size = max_candidates or min(
            _DEFAULT_MAX_CANDIDATES, max(_MAX_ELEMENT_COUNT // len(y), _MIN_CANDIDATES)
        )
        self.candidate_indices = np.arange(len(features))
        self._excluded_indices = np.arange(0)
        if len(features) > size:
            order = rank_by_score(
                FILTERS["ig"].compute_scores(data.contingency_tables), data.contingency_tables
            ).order
            self.candidate_indices = np.sort(order[:size])
            self._excluded_indices = order[size:]

        # Rows are grouped by class, and each class starts a new block of 64 bits.
        sizes = data.class_target.class_sizes[data.class_target.class_sizes > 0]
        starts = np.concatenate([[0], np.cumsum(-(-sizes // 64))])
        self._bit_indices = np.empty(len(y), np.int64)
        self._block_count = int(starts[-1])
        shift = np.repeat(64 * starts[:-1] - (np.cumsum(sizes) - sizes), sizes)
        self._bit_indices[np.argsort(y, kind="stable")] = np.arange(len(y)) + shift

        encoded_blocks = [*self._encode_columns(), self._encode_terms()]
        self._bits, bitset_counts, self.threshold_counts, self.is_rejected_by_mdl = map(
            np.concatenate, zip(*encoded_blocks, strict=True)
        )
        self.offsets = np.concatenate([[0], np.cumsum(bitset_counts)])
        value_counts = np.add.reduceat(
            np.bitwise_count(self._bits), starts[:-1], axis=1, dtype=np.uint64
        )
        totals = sizes.astype(np.uint64)
        starts = starts.astype(np.uint64)
        self._class_layout = value_counts, totals, starts
        self._pooled_layout = (
            value_counts.sum(axis=1, keepdims=True),
            totals.sum(keepdims=True),
            starts[[0, -1]],
        )
        counts = np.arange(len(y) + 1.0)
        self._n_log_n = counts * np.log2(np.maximum(counts, 1.0))

        self.class_count = len(sizes)
        self.class_entropy = float(self._compute_entropy(self._n_log_n[sizes].sum()))
        self.relevance, self.entropy = compute_information_gain(
            self.offsets, 1.0 * value_counts, 1.0 * sizes
        )
        self.is_nonconstant = self.entropy > INFORMATION_EPSILON

    def compute_mutual_information(self, selected_index: int) -> Array:
        """Return I(X; S) for each feature X and the feature S at `selected_index`."""
        joint_entropy, _ = compute_joint_entropy_sums(
            self._bits, self.offsets, *self._pooled_layout, selected_index, self._n_log_n
        )
        return self.entropy + self.entropy[selected_index] - self._compute_entropy(joint_entropy)

    def compute_mutual_and_conditional_information(
        self, selected_index: int
    ) -> tuple[Array, Array]:
        """Return I(X; S) and I(X; class given S) for the feature S at `selected_index`."""
        sums = compute_joint_entropy_sums(
            self._bits, self.offsets, *self._class_layout, selected_index, self._n_log_n
        )
        joint_entropy, joint_class_entropy = map(self._compute_entropy, sums)
        conditional_information = (
            joint_entropy
            + self.class_entropy
            - joint_class_entropy
            - self.relevance[selected_index]
        )
        return self.entropy + self.entropy[selected_index] - joint_entropy, conditional_information

    def find_duplicates(self, selected_index: int, mutual_information: Array) -> Array:
        """Return the mask of features that equal the one at `selected_index` up to relabeling."""
        return (
            mutual_information
            > np.maximum(self.entropy, self.entropy[selected_index]) - INFORMATION_EPSILON
        )

    def compute_symmetric_uncertainty(
        self, mutual_information: Array, other_entropy: float
    ) -> Array:
        """Return `mutual_information` normalized to [0, 1] by the mean of the two entropies."""
        return divide_or_zero(
            2 * mutual_information, self.is_nonconstant * (self.entropy + other_entropy)
        ).round(11)

    def build_ranking(
        self,
        selected: list[int],
        sort_keys: Array,
        scores: Array,
        auto_feature_count: int | None = None,
    ) -> Ranking:
        """Return the ranking: `selected`, candidates by descending `sort_keys`, the rest,
        constants.
        """
        remaining = np.argsort(-sort_keys.round(11), kind="stable")
        remaining = remaining[~np.isin(remaining, selected)]
        leading = np.concatenate(
            [np.array(selected, np.int64), remaining[self.is_nonconstant[remaining]]]
        )
        order = [
            self.candidate_indices[leading],
            self._excluded_indices,
            self.candidate_indices[~self.is_nonconstant],
        ]
        all_scores = np.zeros(len(self._data.features))
        all_scores[self.candidate_indices] = np.maximum(scores.round(11), 0.0) * self.is_nonconstant
        return Ranking(np.concatenate(order), all_scores, auto_feature_count)

    def _compute_entropy(self, n_log_n: Array) -> Array:
        return (self._n_log_n[-1] - n_log_n) / self.row_count

    def _encode_terms(self) -> tuple[Array, ...]:
        features = self._data.features
        term_indices = (
            self.candidate_indices[self.candidate_indices >= features.column_count]
            - features.column_count
        )
        bits = np.zeros((len(term_indices), self._block_count), np.uint64)
        ones = np.ones(len(term_indices), int)
        if len(term_indices):
            set_term_bits(
                bits, *get_csr_arrays(features.term_matrix[:, term_indices])[:2], self._bit_indices
            )
        return bits, ones, ones, np.zeros(len(term_indices), bool)

    def _encode_columns(self) -> list[tuple[Array, ...]]:
        features = self._data.features
        column_indices = self.candidate_indices[self.candidate_indices < features.column_count]
        matrix = features.columns
        by_column = (matrix.tocsc() if sparse.issparse(matrix) else matrix).T
        step = _BATCH_ELEMENT_COUNT // self.row_count + 1
        blocks = (
            column_indices[start : start + step] for start in range(0, len(column_indices), step)
        )
        return [self._discretize_columns(to_dense(by_column[block]), block) for block in blocks]

    def _discretize_columns(self, values: Array, columns: Array) -> tuple[Array, ...]:
        """Return the bitsets and each column's bitset count, threshold count and MDL rejection."""
        is_nominal = self._data.features.is_nominal[columns]
        for index in np.flatnonzero(is_nominal).tolist():
            _merge_rare_categories(values[index])
        np.copyto(values, np.inf, where=np.isnan(values))  # missing is the highest value
        sorted_values = np.sort(values, axis=1)
        is_increase = sorted_values[:, 1:] > sorted_values[:, :-1]
        has_missing = np.isinf(sorted_values[:, -1])
        distinct_counts = np.count_nonzero(is_increase, axis=1) + 1 - has_missing
        max_discrete_values = max(
            min(_MAX_DISCRETE_VALUES, self.row_count // _MIN_ROWS_PER_VALUE), 2
        )
        is_continuous = ~is_nominal & (distinct_counts > max_discrete_values)
        is_increase[is_continuous] = False
        edge_columns, value_indices = np.divmod(
            np.flatnonzero(is_increase), max(self.row_count - 1, 1)
        )
        edges = sorted_values[edge_columns, value_indices + 1]
        is_rejected_by_mdl = np.zeros(len(columns), bool)
        if is_continuous.any():
            counts = self._data.contingency_tables
            first_edges = counts.offsets[columns]
            edge_counts = np.diff(counts.offsets)[columns] * is_continuous
            is_rejected_by_mdl = is_continuous & (edge_counts == 0)
            missing_columns = np.flatnonzero(is_continuous & has_missing)
            binned_columns = np.repeat(np.arange(len(columns)), edge_counts)
            edge_indices = (
                np.arange(len(binned_columns))
                + (first_edges - np.cumsum(edge_counts) + edge_counts)[binned_columns]
            )
            edge_columns = np.concatenate(
                [edge_columns, binned_columns, np.flatnonzero(is_rejected_by_mdl), missing_columns]
            )
            best_thresholds = counts.best_thresholds[columns[is_rejected_by_mdl]]
            missing_edges = np.full(len(missing_columns), np.inf)
            edges = np.concatenate(
                [edges, counts.bin_edges[edge_indices], best_thresholds, missing_edges]
            )
            order = np.argsort(edge_columns, kind="stable")
            edge_columns = edge_columns[order]
            edges = edges[order]

        is_above = np.zeros((len(edges), 64 * self._block_count), bool)
        is_above[:, self._bit_indices] = values[edge_columns] >= edges[:, None]
        bits = np.packbits(is_above, axis=1, bitorder="little").view(np.uint64)
        has_next = np.flatnonzero(np.diff(edge_columns) == 0)
        bits[has_next] &= ~bits[has_next + 1]
        bitset_counts = np.bincount(edge_columns, minlength=len(columns))
        return (
            bits,
            bitset_counts,
            np.where(is_continuous, distinct_counts - 1, 1),
            is_rejected_by_mdl,
        )


def _merge_rare_categories(codes: Array) -> None:
    categories, sizes = np.unique(codes[~np.isnan(codes)], return_counts=True)
    rare = categories[np.argsort(-sizes, kind="stable")[_MAX_CATEGORIES - 1 :]]
    if len(rare) > 1:
        codes[np.isin(codes, rare)] = -1.0
