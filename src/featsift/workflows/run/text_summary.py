"""The fields of a `RunResult` that describe text: top terms and source columns."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from msgspec import UNSET, UnsetType, structs

from featsift.diagnostics.class_terms import OneVsRestCounts, Vocabulary
from featsift.results.base import round_value
from featsift.results.run import ClassTerm, RunResult, SourceColumn
from featsift.stats.metrics import Metric
from featsift.workflows.prepared_data import PreparedData
from featsift.workflows.run.feature_diagnostics import FeatureDiagnostics
from featsift.workflows.run.summary import round_interval


def add_text_summary(
    result: RunResult, prepared: PreparedData, diagnostics: FeatureDiagnostics, metric: Metric
) -> RunResult:
    """Return `result` with `top_terms`, `source_columns` and each character n-gram's `word`."""
    features = prepared.features
    if not features.term_count:
        return result
    vocabulary = _build_vocabulary(prepared)
    # A column's index is negative here, and matches no term.
    term_indices = (diagnostics.selected_indices - features.column_count).tolist()
    source_words = vocabulary.find_source_words([index for index in term_indices if index >= 0])
    term_names = features.names[features.column_count :]
    return structs.replace(
        result,
        features=[
            structs.replace(feature, word=term_names[source_words[index]])
            if index in source_words
            else feature
            for feature, index in zip(result.features, term_indices, strict=True)
        ],
        top_terms=_build_top_terms(prepared, vocabulary, set(term_indices), source_words),
        source_columns=_build_source_columns(prepared, diagnostics, metric),
    )


def _build_vocabulary(prepared: PreparedData) -> Vocabulary:
    featurizer = prepared.featurizer
    frequencies = prepared.features.compute_document_frequencies()
    if featurizer.columns_are_term_counts:
        return Vocabulary(featurizer.names, [None] * len(frequencies), frequencies)
    return Vocabulary(
        [term for terms in featurizer.vocabularies.values() for term in terms],
        [*featurizer.get_source_columns()[prepared.features.column_count :]],
        frequencies,
    )


def _iter_class_counts(prepared: PreparedData) -> Iterator[tuple[str, OneVsRestCounts]]:
    """Yield the name and the term counts of each class or label."""
    target = prepared.descriptive_target
    tables = prepared.descriptive_counts
    for label, name in enumerate(target.output_names):
        if target.is_multilabel:
            yield name, OneVsRestCounts.from_tables(tables[label], 1)
        else:
            yield name, OneVsRestCounts.from_tables(tables[0], label)


def _build_top_terms(
    prepared: PreparedData,
    vocabulary: Vocabulary,
    selected_indices: set[int],
    source_words: dict[int, int],
) -> list[ClassTerm]:
    ngrams_by_word: dict[int, list[str]] = {}
    for index, word_index in source_words.items():
        ngrams_by_word.setdefault(word_index, []).append(vocabulary.terms[index])
    return [
        ClassTerm(
            label=name,
            term=vocabulary.terms[index],
            column=vocabulary.columns[index],
            class_rate=round_value(counts.rates[index, 1]),
            other_rate=round_value(counts.rates[index, 0]),
            is_selected=index in selected_indices,
            character_ngrams=ngrams_by_word.get(index, []),
        )
        for name, counts in _iter_class_counts(prepared)
        if counts.totals.all()
        for index in counts.find_top_terms(vocabulary)
    ]


def _build_source_columns(
    prepared: PreparedData, diagnostics: FeatureDiagnostics, metric: Metric
) -> list[SourceColumn] | UnsetType:
    """Return the input columns by their best selected feature, and then the unused ones."""
    featurizer = prepared.featurizer
    if not featurizer.vocabularies or len(featurizer.input_columns) == 1:
        return UNSET
    sources = np.array(featurizer.get_source_columns(), dtype=object)
    selected_counts = Counter(sources[diagnostics.selected_indices])
    losses = {
        name: round_interval(loss, metric)
        for name, loss in diagnostics.text_column_importances.items()
    }
    return [
        SourceColumn(name, name in featurizer.vocabularies, selected_counts[name], losses.get(name))
        for name in dict.fromkeys([*selected_counts, *featurizer.input_columns])
    ]
