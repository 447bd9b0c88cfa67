"""Document frequencies of terms by label, which are additive over chunks."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from featsift.arrays import Array, Matrix, replace_sparse_values
from featsift.data.labels import get_label_key
from featsift.errors import format_option
from featsift.features.sources.analyzer import Analyzer
from featsift.features.sources.indexing import TokenIndex, build_incidence_matrix
from featsift.inference.streamed_target import ALL_ROWS_KEY, UNLABELED_KEY
from featsift.io.streaming.chunks import Chunk, RawLabel, StreamingUnsupportedError
from featsift.progress import Progress
from featsift.warning_records import WarningRecord, deduplicate_warnings

MAX_LABEL_COUNT = 10_000


@dataclass(frozen=True)
class ChunkCounts:
    """The label counts and document frequencies of one chunk."""

    label_row_counts: dict[RawLabel, int]
    document_frequencies: dict[str | None, tuple[list[str], Matrix]]
    """Each text column's terms and (label, term) counts. The key None is the numeric columns."""
    has_multiple_labels: bool
    min_value: float
    """This field and the next two describe the numeric columns."""
    nonzero_count: int
    has_index_zero: bool
    skipped_files: list[str]
    warning_records: list[WarningRecord]
    encodings: set[str]


def count_chunk_terms(analyzer: Analyzer, chunk: Chunk, progress: Progress) -> ChunkCounts:
    """Read `chunk` and return the number of rows that contain each term, by label."""
    rows = chunk.read_rows()
    label_row_counts: Counter[RawLabel] = Counter({ALL_ROWS_KEY: 0})
    label_indices: dict[RawLabel, int] = {ALL_ROWS_KEY: 0}
    pairs = []
    for row, labels in enumerate(rows.labels):
        if len(labels) > 1:
            labels = list({get_label_key(label[-1]): label for label in labels}.values())
        for label in (ALL_ROWS_KEY, *(labels or [UNLABELED_KEY])):
            label_row_counts[label] += 1
            pairs.append((label_indices.setdefault(label, len(label_indices)), row))
    membership = build_incidence_matrix(pairs, (len(label_row_counts), len(rows.labels))).astype(
        np.int64
    )

    def count_by_label(counts: Matrix) -> Matrix:
        return membership @ replace_sparse_values(counts, (counts.data > 0).astype(np.int64))

    document_frequencies: dict[str | None, tuple[list[str], Matrix]] = {}
    for column, documents in rows.texts.items():
        counts, terms = analyzer.count_terms(documents)
        document_frequencies[column] = terms, count_by_label(counts)
    numbers = sparse.csr_array((0, 0)) if rows.numeric_values is None else rows.numeric_values
    if rows.numeric_values is not None:
        document_frequencies[None] = [], count_by_label(numbers)
    return ChunkCounts(
        label_row_counts,
        document_frequencies,
        any(len(labels) > 1 for labels in rows.labels),
        float(np.fmin.reduce(numbers.data, initial=0.0)),
        int(np.count_nonzero(numbers.data)),
        bool((numbers.indices == 0).any()),
        rows.skipped_files,
        rows.warning_records,
        rows.encodings,
    )


@dataclass
class TermCounter:
    """An accumulator of `ChunkCounts`, whose memory does not grow with the number of rows."""

    label_row_counts: dict[RawLabel, int] = field(default_factory=lambda: {ALL_ROWS_KEY: 0})
    term_indices: dict[str | None, TokenIndex] = field(default_factory=dict)
    document_frequencies: dict[str | None, Matrix] = field(default_factory=dict)
    """The (label, term) counts, ordered as `label_row_counts` and `term_indices`."""
    has_multiple_labels: bool = False
    min_value: float = 0.0
    nonzero_count: int = 0
    has_index_zero: bool = False
    skipped_file_count: int = 0
    first_skipped_files: list[str] = field(default_factory=list)
    warning_records: list[WarningRecord] = field(default_factory=list)
    encodings: set[str] = field(default_factory=set)

    def add_chunk(self, chunk: ChunkCounts) -> None:
        """Add the counts of `chunk` to the totals."""
        for label, row_count in chunk.label_row_counts.items():
            self.label_row_counts[label] = self.label_row_counts.get(label, 0) + row_count
        if len(self.label_row_counts) > MAX_LABEL_COUNT:
            raise StreamingUnsupportedError(
                f"The target has over {MAX_LABEL_COUNT:,} values", f"See {format_option('target')}"
            )
        label_indices = {label: index for index, label in enumerate(self.label_row_counts)}
        row_indices = np.array([label_indices[label] for label in chunk.label_row_counts])
        for column, (terms, counts) in chunk.document_frequencies.items():
            self._add_counts(column, terms, counts.tocoo(), row_indices)
        self.has_multiple_labels |= chunk.has_multiple_labels
        self.min_value = min(self.min_value, chunk.min_value)
        self.nonzero_count += chunk.nonzero_count
        self.has_index_zero |= chunk.has_index_zero
        self.encodings |= chunk.encodings
        self.skipped_file_count += len(chunk.skipped_files)
        self.first_skipped_files = sorted(self.first_skipped_files + chunk.skipped_files)[:3]
        self.warning_records = deduplicate_warnings(self.warning_records + chunk.warning_records)

    def _add_counts(
        self, column: str | None, terms: list[str], chunk_counts: Matrix, row_indices: Array
    ) -> None:
        token_index = self.term_indices.setdefault(column, TokenIndex())
        total = self.document_frequencies.get(column, sparse.csr_array((0, 0), dtype=np.int64))
        column_indices = chunk_counts.col
        column_count = max(chunk_counts.shape[1], total.shape[1])
        if column is not None:
            column_indices = np.fromiter(map(token_index.__getitem__, terms), np.int64)[
                chunk_counts.col
            ]
            column_count = len(token_index)
        total.resize((len(self.label_row_counts), column_count))
        entries = chunk_counts.data, (row_indices[chunk_counts.row], column_indices)
        self.document_frequencies[column] = total + sparse.csr_array(entries, total.shape)
