"""Per-class document frequencies of a source, accumulated chunk by chunk."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from featsift.arrays import Array, Matrix
from featsift.data.table import deduplicate_names, is_mostly_zeros
from featsift.data.task_inference import REGRESSION
from featsift.diagnostics.target_summary import warn_small_classes
from featsift.errors import (
    InputError,
    format_count,
    format_names,
    format_option,
    format_per_interface,
)
from featsift.execution.workers import WorkerPool
from featsift.features.counts import ContingencyTables
from featsift.features.featurizer import DEFAULT_MIN_DOCUMENTS, FeatureOptions
from featsift.features.sources.analyzer import Analyzer, get_term_sort_key
from featsift.inference.streamed_target import (
    ALL_ROWS_KEY,
    NUMERIC_TARGET_REASON,
    build_streamed_target,
)
from featsift.io.corpora.class_directories import build_directory_notes, build_skipped_files_warning
from featsift.io.decoding import build_encoding_notes
from featsift.io.source import ReadOptions, strip_compression_suffix
from featsift.io.streaming.chunks import ChunkStream, StreamingUnsupportedError
from featsift.results.base import ColumnSummary, DataDescription
from featsift.warning_records import WarningRecord
from featsift.workflows.rank.stream_sources import open_stream
from featsift.workflows.rank.term_counter import TermCounter, count_chunk_terms

TEST_ROWS_INCLUDED_NOTE = (
    "The ranking reads the test rows too, so do not test it on them: use `run`."
)
_LOG_INTERVAL_SECONDS = 10


@dataclass(frozen=True)
class StreamedCounts:
    """The feature names, contingency tables and description of a streamed source."""

    feature_names: Array
    count_tables: list[ContingencyTables]
    """One table, or one per label for a multilabel target."""
    description: DataDescription
    warning_records: list[WarningRecord]
    term_kinds: Array | None


def count_stream_terms(
    source: str, read_options: ReadOptions, options: FeatureOptions, seed: int, workers: WorkerPool
) -> StreamedCounts:
    """Return the per-class document frequencies of `source`, reading it in chunks."""
    if read_options.task == REGRESSION:
        raise StreamingUnsupportedError(NUMERIC_TARGET_REASON)
    with open_stream(source, read_options) as (stream, path):
        counter = _count_chunks(stream, _build_analyzer(stream, options), workers)
        if not counter.label_row_counts[ALL_ROWS_KEY]:
            raise InputError(f"{path} has no rows, or no documents in subfolders or mbox files.")
        target = build_streamed_target(
            counter.label_row_counts, counter.has_multiple_labels, stream, path, read_options
        )
        names, document_frequencies, term_kinds = _build_term_features(
            stream, counter, target.label_merge_matrix, options
        )
        if None in counter.document_frequencies:
            _require_word_counts(path, options, counter, len(names))
        header = stream.columns.header if stream.columns else names
        notes = (
            build_directory_notes(target.has_predefined_split) if path.is_dir() else stream.notes
        )
        notes = [*notes, *build_encoding_notes(counter.encodings), *target.notes]
        description = DataDescription(
            path.resolve().name if path.is_dir() else strip_compression_suffix(path).stem,
            stream.target,
            target.is_multilabel,
            target.class_sizes,
            {
                "word" if None in counter.document_frequencies else "text": ColumnSummary(
                    len(header), header[:8]
                )
            },
            stream.excluded_columns,
            notes + [TEST_ROWS_INCLUDED_NOTE] * target.has_predefined_split,
        )

    warnings = stream.warning_records + counter.warning_records
    if counter.skipped_file_count:
        warnings.append(
            build_skipped_files_warning(counter.skipped_file_count, counter.first_skipped_files)
        )
    warnings += target.warning_records
    if stream.excluded_columns:
        message = (
            f"Excluded {format_names(stream.excluded_columns)}, which identifies rows instead of "
            "describing them."
        )
        warnings.append(WarningRecord("id-column", message))
    warnings += warn_small_classes(target.class_sizes)
    tables = [
        ContingencyTables(presence_counts, totals, seed)
        for presence_counts, totals in target.split_subproblems(document_frequencies)
    ]
    return StreamedCounts(np.array(names, dtype=object), tables, description, warnings, term_kinds)


def _count_chunks(stream: ChunkStream, analyzer: Analyzer, workers: WorkerPool) -> TermCounter:
    counter = TermCounter()
    last_log_time = time.monotonic()
    workers.progress.start_stage(1, "Counting words")
    # The number of chunks is unknown until the end, so progress is reported in rows.
    for counts in workers.imap(
        count_chunk_terms, analyzer, stream.chunks, steps_per_task=0, use_processes=True
    ):
        counter.add_chunk(counts)
        if counter.min_value < 0:
            raise StreamingUnsupportedError(
                "The data holds negative numbers, which are not word counts"
            )
        if time.monotonic() - last_log_time > _LOG_INTERVAL_SECONDS:
            last_log_time = time.monotonic()
            workers.progress.log_message(
                f"Counted {format_count(counter.label_row_counts[ALL_ROWS_KEY], 'row')}."
            )
    return counter


def _build_analyzer(stream: ChunkStream, options: FeatureOptions) -> Analyzer:
    has_text = bool(stream.columns and stream.columns.texts)
    if options.mail_rules or (stream.columns and options.find_derived_columns(stream.columns)):
        raise StreamingUnsupportedError("The data's mail rules or molecules are not word counts")
    if has_text and options.kind == "words":
        raise InputError(
            f"{format_per_interface(cli='--kind words', python='the kind `words`')} needs a table "
            "of non-negative numbers, but the data has text. Omit the option."
        )
    if not has_text and options.needs_text:
        raise InputError(
            "WordNet and n-grams need text. If a column contains text, name it in "
            f"{format_per_interface(cli='--text', python='`kinds`')}."
        )
    return options.build_analyzer() if has_text else Analyzer([])


def _require_word_counts(
    path: Path, options: FeatureOptions, counter: TermCounter, column_count: int
) -> None:
    is_sparse = is_mostly_zeros(
        counter.nonzero_count, counter.label_row_counts[ALL_ROWS_KEY], column_count
    )
    if options.kind == "numeric" or not (is_sparse or options.kind == "words"):
        raise StreamingUnsupportedError(
            f"{path} is read as numeric columns, whose bins need all rows",
            f"Add {format_per_interface(cli='--kind words', python='the kind `words`')} to score "
            "whether a value is above zero, or omit "
            f"{format_per_interface(cli='--stream', python='streaming')}",
        )


def _build_term_features(
    stream: ChunkStream, counter: TermCounter, merge_matrix: Matrix, options: FeatureOptions
) -> tuple[list[str], Matrix, Array | None]:
    """Return the feature names, their document frequencies by class, and the term kinds."""
    if None in counter.document_frequencies:
        document_frequencies = merge_matrix @ counter.document_frequencies[None]
        if stream.columns:
            return stream.columns.header, document_frequencies, None
        base = int(not counter.has_index_zero)
        return (
            list(map(str, range(base, document_frequencies.shape[1]))),
            document_frequencies[:, base:],
            None,
        )
    names = []
    blocks = []
    all_terms = []
    min_documents = options.min_documents or DEFAULT_MIN_DOCUMENTS
    for column, counts in counter.document_frequencies.items():
        counts = merge_matrix @ counts
        terms = list(counter.term_indices[column])
        frequent_indices = np.flatnonzero(counts[[-1]].toarray()[0] >= min_documents).tolist()
        frequent_indices.sort(key=lambda index: get_term_sort_key(terms[index]))
        prefix = f"{column}:" if len(counter.document_frequencies) > 1 else ""
        names += [prefix + terms[index] for index in frequent_indices]
        all_terms += [terms[index] for index in frequent_indices]
        blocks.append(counts[:, frequent_indices])
    if not names:
        raise InputError(
            f"No word occurs in {min_documents} or more documents. Add documents, or lower "
            f"{format_option('min_documents')}."
        )
    return (
        deduplicate_names(names),
        sparse.hstack(blocks, format="csr"),
        options.classify_terms(all_terms),
    )
