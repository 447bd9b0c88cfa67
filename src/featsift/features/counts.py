"""The contingency tables of feature values by class, shared by all filters."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from featsift.arrays import Array, Matrix
from featsift.features.design_effect import estimate_design_effects
from featsift.features.matrix import Features
from featsift.kernels.contingency import compute_chi_squared, compute_information_gain
from featsift.kernels.counting import (
    build_contingency_tables,
    compute_class_moments,
    count_terms_by_class,
)
from featsift.targets.multiclass import MulticlassTarget


class ContingencyTables:
    """Class counts by value: feature f has rows `offsets[f]:offsets[f + 1]` of `value_counts`.

    The first value (an absent term or the lowest bin) has no row, since `class_totals` implies it.
    This base class holds only terms, so it does not need the data rows.
    """

    def __init__(self, document_counts: Array, sizes: Array, seed: int = 0) -> None:
        """Build tables from `document_counts` [term, class], the document frequencies."""
        self.class_totals = sizes.astype(np.float64)
        self.seed = seed
        self.offsets = np.arange(len(document_counts) + 1)
        self.value_counts = document_counts
        self.counts_above_threshold = document_counts
        """The class counts above each feature's best single threshold."""
        self.is_nominal = np.zeros(0, dtype=bool)
        self.bin_edges = self.best_thresholds = self._threshold_gains = np.zeros(0)

    def __len__(self) -> int:
        return len(self.counts_above_threshold)

    @property
    def column_count(self) -> int:
        """The number of numeric and nominal columns, which precede the terms."""
        return len(self.is_nominal)

    @cached_property
    def document_frequencies(self) -> Array:
        """The number of rows that contain each term."""
        return self.counts_above_threshold[self.column_count :] @ np.ones(len(self.class_totals))

    @cached_property
    def is_constant(self) -> Array:
        is_constant_term = (self.document_frequencies == 0) | (
            self.document_frequencies == self.class_totals.sum()
        )
        return np.concatenate([self._threshold_gains < 0, is_constant_term])

    @property
    def tiebreak_scores(self) -> Array:
        """The gain of each feature's best single threshold, or -1 if the feature is constant."""
        gain = np.concatenate([self._threshold_gains, np.zeros(len(self) - self.column_count)])
        return np.where(self.is_constant, -1.0, gain.round(12))

    @cached_property
    def gain_and_entropy(self) -> tuple[Array, Array]:
        return compute_information_gain(self.offsets, self.value_counts, self.class_totals)

    @cached_property
    def chi_squared(self) -> Array:
        return compute_chi_squared(self.offsets, self.value_counts, self.class_totals)

    @cached_property
    def class_moments(self) -> tuple[Array, Array, Array, Array]:
        raise NotImplementedError("Words have no moments.")

    def select_terms(self, is_selected: Array) -> ContingencyTables:
        """Return the tables of all columns and of the terms in the mask `is_selected`."""
        first_term_row = self.offsets[self.column_count]
        table = ContingencyTables(
            self.value_counts[first_term_row:][is_selected], self.class_totals, self.seed
        )
        table.offsets = self.offsets[: self.column_count + len(table) + 1]
        table.value_counts = np.concatenate(
            [self.value_counts[:first_term_row], table.value_counts]
        )
        table.counts_above_threshold = np.concatenate(
            [self.counts_above_threshold[: self.column_count], table.counts_above_threshold]
        )
        table.is_nominal = self.is_nominal
        table._threshold_gains = self._threshold_gains
        return table

    def to_one_vs_rest(self, label: int) -> ContingencyTables:
        """Return the binary tables of class `label` against all other classes."""
        return ContingencyTables(*self.get_one_vs_rest_arrays(label)[1:], self.seed)

    def get_one_vs_rest_arrays(self, label: int) -> tuple[Array, Array, Array]:
        """Return the offsets, value counts and class totals of `label` versus the rest."""

        def pool_classes(counts: Array, sizes: Array | float) -> Array:
            return np.stack([sizes - counts[..., label], counts[..., label]], axis=-1)

        value_counts = pool_classes(self.value_counts, self._value_sizes)
        return self.offsets, value_counts, pool_classes(self.class_totals, self.class_totals.sum())

    @cached_property
    def _value_sizes(self) -> Array:
        return self.value_counts.sum(axis=1)

    def get_feature_table(self, feature: int) -> Array:
        """Return the complete table of `feature`, with shape [value, class]."""
        value_counts = self.value_counts[self.offsets[feature] : self.offsets[feature + 1]]
        return np.vstack(
            [np.maximum(self.class_totals - value_counts.sum(axis=0), 0.0), value_counts]
        )

    @property
    def scored_classes(self) -> Array:
        """The classes that one-vs-rest scores use; for a binary target, only the positive class."""
        present_classes = np.flatnonzero(self.class_totals)
        return present_classes[1:] if len(present_classes) <= 2 else present_classes


class FeatureContingencyTables(ContingencyTables):
    """Contingency tables of columns and terms, computed from the data rows.

    Each of `clusterings` gives every row a cluster index. Rows of one cluster may be dependent.
    """

    def __init__(
        self, features: Features, target: MulticlassTarget, clusterings: Sequence[Array] = ()
    ) -> None:
        self.features = features
        self.target = target
        self._clusterings = clusterings
        super().__init__(
            count_documents_by_class(features.term_matrix, target), target.class_totals, target.seed
        )
        if features.column_count:
            self.is_nominal = features.is_nominal
            (
                offsets,
                value_counts,
                self.bin_edges,
                upper_counts,
                self._threshold_gains,
                self.best_thresholds,
            ) = build_contingency_tables(
                *features.get_sorted_columns(),
                features.is_nominal,
                target.y,
                target.frequency_weights,
                target.class_totals,
                estimate_design_effects(features, target, clusterings),
            )
            self.offsets = np.concatenate([offsets[:-1], offsets[-1] + self.offsets])
            self.value_counts = np.concatenate([value_counts, self.value_counts])
            self.counts_above_threshold = np.concatenate(
                [upper_counts, self.counts_above_threshold]
            )

    @cached_property
    def class_moments(self) -> tuple[Array, Array, Array, Array]:
        rows = self.target.y, self.target.frequency_weights, self.class_totals
        return compute_class_moments(*self.features.get_sorted_columns(), *rows)

    def to_one_vs_rest(self, label: int) -> ContingencyTables:
        if not self.column_count:
            return super().to_one_vs_rest(label)
        binary_target = MulticlassTarget.from_codes(self.target.y == label, 2, seed=self.seed)
        target = binary_target.with_sample_weight(self.target.sample_weight)
        return FeatureContingencyTables(self.features, target, self._clusterings)


def count_documents_by_class(term_matrix: Matrix, target: MulticlassTarget) -> Array:
    """Return counts [term, class]. `term_matrix` must be CSR without zeros or duplicates."""
    document_counts = np.zeros((term_matrix.shape[1], target.class_count))
    if len(document_counts):
        layout = (
            term_matrix.indptr.astype(np.int64),
            np.require(term_matrix.indices, np.int32, ["C", "W"]),
        )
        count_terms_by_class(document_counts, *layout, target.y, target.frequency_weights)
    return document_counts
