"""The words and phrases that indicate each class, independent of the features that a model uses."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import hypergeom

from featsift.arrays import Array
from featsift.features.counts import ContingencyTables
from featsift.features.sources.terms import is_character_ngram, is_punctuation
from featsift.features.sources.wordnet import CONCEPT_PREFIX
from featsift.kernels.contingency import compute_information_gain
from featsift.results.run import Q_VALUE_THRESHOLD

_MAX_TERMS_PER_CLASS = 20
_MAX_CANDIDATES_PER_CLASS = 200
_MIN_DOCUMENT_FREQUENCY = 3
_MAX_PHRASE_LENGTH = 3
_MIN_COLLOCATION_FRACTION = 0.8
_MAX_PHRASE_P_VALUE = 0.01
_MIN_SOURCE_WORD_FRACTION = 1 / 3


@dataclass(frozen=True)
class Vocabulary:
    """The terms of all text columns. A term's index is its column in the term matrix."""

    terms: list[str]
    columns: list[str | None]
    """Each term's text column, or None if the data is a count matrix."""
    document_frequencies: Array

    @cached_property
    def readable_indices(self) -> Array:
        """The indices of the whole words and short phrases that occur in several documents."""
        frequent_indices = np.flatnonzero(self.document_frequencies >= _MIN_DOCUMENT_FREQUENCY)
        return frequent_indices[
            np.array([_is_readable(self.terms[index]) for index in frequent_indices], dtype=bool)
        ]

    @cached_property
    def _index_by_term(self) -> dict[tuple[str | None, str], int]:
        return {(self.columns[index], self.terms[index]): index for index in self.readable_indices}

    def get_word_indices(self, index: int) -> list[int]:
        """Return the indices of the words of the phrase at `index`; empty for a single word."""
        words = self.terms[index].split(" ")
        keys = [(self.columns[index], word) for word in words if len(words) > 1]
        return [self._index_by_term[key] for key in keys if key in self._index_by_term]

    def find_source_words(self, indices: list[int]) -> dict[int, int]:
        """Map each character n-gram in `indices` to the most frequent word that contains it.

        An n-gram is omitted if that word accounts for few of its documents, as for a common suffix.
        """
        frequencies = self.document_frequencies
        ngram_indices = [
            index
            for index in indices
            if self.columns[index] is not None and is_character_ngram(self.terms[index])
        ]
        source_words = {}
        for column in {self.columns[index] for index in ngram_indices}:
            word_indices = [
                index
                for index in self.readable_indices.tolist()
                if self.columns[index] == column and " " not in self.terms[index]
            ]
            word_indices.sort(key=lambda index: -frequencies[index])
            # No n-gram contains a space, so a match in the joined words lies within one word.
            padded_words = [f"_{self.terms[index]}_ " for index in word_indices]
            joined_words = "".join(padded_words)
            word_ends = np.cumsum(list(map(len, padded_words)))
            for index in ngram_indices:
                if self.columns[index] != column:
                    continue
                if (offset := joined_words.find(self.terms[index][1:-1])) >= 0:
                    word_index = word_indices[word_ends.searchsorted(offset, side="right")]
                    if frequencies[word_index] >= _MIN_SOURCE_WORD_FRACTION * frequencies[index]:
                        source_words[index] = word_index
        return source_words


def _is_readable(term: str) -> bool:
    """Return whether `term` consists of whole words.

    A single ASCII letter does not count, since most come from contractions such as "don't".
    """
    if not term or is_character_ngram(term) or term.startswith(CONCEPT_PREFIX):
        return False
    tokens = term.split()
    return len(tokens) <= _MAX_PHRASE_LENGTH and not any(
        is_punctuation(token) or (len(token) == 1 and token.isascii() and not token.isdigit())
        for token in tokens
    )


@dataclass(frozen=True)
class OneVsRestCounts:
    """The document frequency of each term inside and outside one class."""

    counts: Array
    """[term, other classes or this class]"""
    totals: Array
    """The document counts of the other classes and of this class."""

    @classmethod
    def from_tables(cls, tables: ContingencyTables, label: int) -> OneVsRestCounts:
        """Return the counts of the terms of `tables` for the class index `label`."""
        offsets, counts, totals = tables.get_one_vs_rest_arrays(label)
        return cls(counts[offsets[tables.column_count] :], totals)

    @cached_property
    def rates(self) -> Array:
        """`counts` as fractions of `totals`."""
        return self.counts / self.totals

    def find_top_terms(self, vocabulary: Vocabulary) -> list[int]:
        """Return the terms that are significantly enriched in the class, by information gain.

        A collocation such as "new york" replaces the words that seldom occur outside it. Any other
        phrase is listed only if it indicates the class more strongly than each of its words.
        """
        indices = vocabulary.readable_indices
        candidates = self._filter_significant(self._rank_enriched_terms(indices), len(indices))
        frequencies = vocabulary.document_frequencies
        redundant_indices = set()
        for index in candidates:
            word_indices = vocabulary.get_word_indices(index)
            if bound_word_indices := [
                word_index
                for word_index in word_indices
                if frequencies[index] >= _MIN_COLLOCATION_FRACTION * frequencies[word_index]
            ]:
                redundant_indices.update(bound_word_indices)
            elif word_indices:
                p_values = _test_enrichment(self.counts[index], self.counts[word_indices])
                if p_values.max() > _MAX_PHRASE_P_VALUE:
                    redundant_indices.add(index)
        top_indices = [index for index in candidates if index not in redundant_indices]
        # Redundant phrases counted as discoveries above, which raised the p-value threshold.
        return self._filter_significant(top_indices, len(indices))[:_MAX_TERMS_PER_CLASS]

    def _rank_enriched_terms(self, indices: Array) -> list[int]:
        """Return the best of `indices` that are more frequent in the class than outside it."""
        enriched = indices[self.rates[indices, 1] > self.rates[indices, 0]]
        offsets = np.arange(len(enriched) + 1)
        gains = compute_information_gain(offsets, self.counts[enriched], self.totals)[0]
        candidates = enriched[np.argsort(-gains.round(12), kind="stable")]
        return candidates[:_MAX_CANDIDATES_PER_CLASS].tolist()

    def _filter_significant(self, indices: list[int], test_count: int) -> list[int]:
        """Return those of `indices` that pass Benjamini-Hochberg over `test_count` tests."""
        candidates = np.array(indices, dtype=np.int64)
        p_values = _test_enrichment(self.counts[candidates], self.totals)
        sorted_p_values = np.sort(p_values)
        ranks = np.arange(1, len(candidates) + 1)
        is_rejected = sorted_p_values * test_count <= Q_VALUE_THRESHOLD * ranks
        return candidates[p_values <= sorted_p_values[is_rejected].max(initial=-1.0)].tolist()


def _test_enrichment(counts: Array, totals: Array) -> Array:
    """Return the one-sided p-values of Fisher's exact test of `counts` as a sample of `totals`.

    The last axis of both is [other classes, this class]. Weighted counts are rounded.
    """
    counts = counts.round()
    totals = totals.round()
    return hypergeom.sf(counts[..., 1] - 1, totals.sum(-1), totals[..., 1], counts.sum(-1))
