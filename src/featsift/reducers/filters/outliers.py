"""Gabrilovich and Markovitch's Outlier Count."""

from collections.abc import Sequence

import numpy as np

from featsift.arrays import Array
from featsift.features.counts import ContingencyTables
from featsift.features.sources.terms import TermKind
from featsift.kernels.contingency import compute_information_gain

_MIN_DOCUMENT_FREQUENCY = 3


def filter_content_words(
    tables: Sequence[ContingencyTables], term_kinds: Array | None
) -> Sequence[ContingencyTables]:
    """Return `tables` without stop words, numbers, punctuation and n-grams.

    Those terms would shift the mean and the standard deviation of the gains.
    """
    if term_kinds is None:
        return tables
    is_content_word = (term_kinds == TermKind.WORD) & (
        tables[0].document_frequencies >= _MIN_DOCUMENT_FREQUENCY
    )
    return (
        [table.select_terms(is_content_word) for table in tables]
        if is_content_word.any()
        else tables
    )


def compute_outlier_threshold(gains: Array) -> float:
    """Return the mean of `gains` plus three standard deviations."""
    return float(gains.mean() + 3 * gains.std()) + 1e-12 if len(gains) else 0.0


def count_outliers_by_class(table: ContingencyTables) -> dict[int, int]:
    """Return the one-vs-rest outlier count by class index; if binary, of the positive class."""
    is_eligible = np.concatenate(
        [np.ones(table.column_count, bool), table.document_frequencies >= _MIN_DOCUMENT_FREQUENCY]
    )
    counts = {}
    for label in table.scored_classes.tolist():
        gains = compute_information_gain(*table.get_one_vs_rest_arrays(label))[0][is_eligible]
        counts[label] = int((gains > compute_outlier_threshold(gains)).sum())
    return counts


def count_outliers_by_class_name(
    tables: Sequence[ContingencyTables], names: list[str]
) -> dict[str, int]:
    """Return the outlier count by class name. For multilabel data, `tables` has one per label."""
    if len(tables) > 1:
        per_label = (sum(count_outliers_by_class(table).values()) for table in tables)
        return dict(zip(names, per_label, strict=True))
    return {names[label]: count for label, count in count_outliers_by_class(tables[0]).items()}


def compute_mean_count(counts: list[int]) -> int | float:
    """Return the mean of `counts` to one decimal place, as an int if it is integral."""
    mean = round(float(np.mean(counts)), 1)
    return int(mean) if mean.is_integer() else mean
