"""The feature matrix that reducers and learners use."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from featsift.arrays import (
    Array,
    Matrix,
    get_csr_arrays,
    replace_sparse_values,
    stack_columns,
    to_canonical_csr,
)
from featsift.features.sources.terms import TextRepresentation, map_kinds_to_blocks
from featsift.kernels.sorting import subset_sorted_columns

SortedColumns = tuple[Array, Array, Array]

_BATCH_ELEMENT_COUNT = 100_000


@dataclass
class Features:
    """Numeric and nominal columns, followed by term counts. None of them depends on the labels."""

    names: Array
    columns: Matrix
    """Numeric values or category codes, with NaN for missing values."""
    is_nominal: Array
    """The mask of the columns that hold category codes."""
    term_matrix: Matrix
    min_documents: int = 0
    """The minimum document frequency that each training set requires of a term."""
    _sorted: SortedColumns | None = field(default=None, repr=False)
    _derive_sorted: Callable[[], SortedColumns] | None = field(default=None, repr=False)
    term_kinds: Array | None = None
    """The `TermKind` of each term, or None under the paper protocol."""
    representations: tuple[TextRepresentation, ...] = ()
    """The text representations available to the search, simplest first."""

    def __getstate__(self) -> dict[str, object]:
        """Omit the sort cache: sorting is faster than transfer, and closures do not pickle."""
        return vars(self) | {"_sorted": None, "_derive_sorted": None}

    @property
    def row_count(self) -> int:
        return self.term_matrix.shape[0]

    @property
    def column_count(self) -> int:
        return self.columns.shape[1]

    @property
    def term_count(self) -> int:
        return self.term_matrix.shape[1]

    def __len__(self) -> int:
        return self.column_count + self.term_count

    def to_matrix(self) -> Matrix:
        """Return the columns and the term counts as one matrix."""
        return stack_columns([self.columns, self.term_matrix])

    def get_feature_kinds(self) -> list[str]:
        """Return "numeric", "nominal" or "word" for each feature."""
        return np.where(self.is_nominal, "nominal", "numeric").tolist() + ["word"] * self.term_count

    def compute_document_frequencies(self) -> Array:
        """Return the number of rows that contain each term."""
        return np.bincount(self.term_matrix.indices, minlength=self.term_count)

    def get_term_blocks(self) -> Array | None:
        """Return each term's `TextRepresentation` block, or None if there is only one block."""
        if self.term_kinds is None or not self.term_count:
            return None
        blocks = map_kinds_to_blocks(self.term_kinds)
        return blocks if blocks.min() < blocks.max() else None

    def get_indices_with_terms(self, is_selected: Array) -> Array:
        """Return the indices of all columns and of the terms in the mask `is_selected`."""
        return np.flatnonzero(np.concatenate([np.ones(self.column_count, bool), is_selected]))

    def get_feature_indices(self, representation: TextRepresentation | None) -> Array:
        """Return the indices of the features in `representation`, or of all features for None."""
        if representation is None or self.term_kinds is None:
            return np.arange(len(self))
        return self.get_indices_with_terms(map_kinds_to_blocks(self.term_kinds) <= representation)

    def filter_representations(self, is_required: Array) -> Features:
        """Return a copy with only the representations that cover the mask `is_required`."""
        required_count = is_required.sum()
        complete = (
            candidate
            for candidate in self.representations
            if is_required[self.get_feature_indices(candidate)].sum() == required_count
        )
        return replace(self, representations=tuple(complete))

    def get_frequent_feature_indices(
        self, representation: TextRepresentation | None = None
    ) -> Array:
        """Return the feature indices of `representation`, without terms below `min_documents`."""
        indices = self.get_feature_indices(representation)
        if not self.min_documents:
            return indices
        frequent_indices = self.get_indices_with_terms(
            self.compute_document_frequencies() >= self.min_documents
        )
        return frequent_indices[np.isin(frequent_indices, indices, kind="table")]

    def take(self, rows: Array) -> Features:
        """Return the rows at the indices `rows`, which must be distinct."""

        def derive_sorted_columns() -> SortedColumns:
            new_row_indices = np.full(self.row_count, -1, dtype=np.int32)
            new_row_indices[rows] = np.arange(len(rows))
            return subset_sorted_columns(
                *self.get_sorted_columns(), new_row_indices, np.arange(self.column_count)
            )

        terms = self.term_matrix[rows] if self.term_count else make_empty_term_matrix(len(rows))
        columns = self.columns[rows]
        return replace(
            self,
            columns=columns,
            term_matrix=terms,
            _sorted=None,
            _derive_sorted=derive_sorted_columns,
        )

    def concatenate_rows(self, other: Features) -> Features:
        """Return these rows followed by those of `other`, which must have the same features."""
        blocks = [self.columns, other.columns]
        is_sparse = any(map(sparse.issparse, blocks))
        columns = (
            to_canonical_csr(sparse.vstack(list(map(to_canonical_csr, blocks))))
            if is_sparse
            else np.vstack(blocks)
        )
        terms = to_canonical_csr(sparse.vstack([self.term_matrix, other.term_matrix]))
        return replace(self, columns=columns, term_matrix=terms, _sorted=None, _derive_sorted=None)

    def select_features(self, selected_indices: Array) -> Features:
        """Return the selected columns and then the selected terms, each in the order specified."""
        if len(selected_indices) == len(self) and (np.diff(selected_indices) > 0).all():
            return self
        columns = selected_indices[selected_indices < self.column_count]
        terms = selected_indices[selected_indices >= self.column_count]

        def derive_sorted_columns() -> SortedColumns:
            row_indices = np.arange(self.row_count, dtype=np.int32)
            return subset_sorted_columns(
                *self.get_sorted_columns(), row_indices, columns.astype(np.int64)
            )

        return Features(
            self.names[np.concatenate([columns, terms])],
            self.columns[:, columns],
            self.is_nominal[columns],
            self.term_matrix[:, terms - self.column_count] if self.term_count else self.term_matrix,
            self.min_documents,
            None,
            derive_sorted_columns,
            None if self.term_kinds is None else self.term_kinds[terms - self.column_count],
            self.representations,
        )

    def apply_log_transform(self, log_offsets: Array | None) -> Features:
        """Return the features with `apply_signed_log` applied to each column that has an offset."""
        if log_offsets is None or np.isnan(log_offsets).all():
            return self

        def derive_sorted_columns() -> SortedColumns:
            pointers, rows, values = self.get_sorted_columns()
            return (
                pointers,
                rows,
                apply_signed_log(values, np.repeat(log_offsets, np.diff(pointers))),
            )

        if sparse.issparse(self.columns):
            columns = replace_sparse_values(
                self.columns, apply_signed_log(self.columns.data, log_offsets[self.columns.indices])
            )
        else:
            columns = self.columns.copy()
            selected_indices = np.flatnonzero(~np.isnan(log_offsets))
            columns[:, selected_indices] = apply_signed_log(
                columns[:, selected_indices], log_offsets[selected_indices]
            )
        return replace(self, columns=columns, _sorted=None, _derive_sorted=derive_sorted_columns)

    def get_sorted_columns(self) -> SortedColumns:
        """Return CSC pointers, rows and values, with each column ascending, no zeros and NaN last.

        Dense and sparse storage give the same arrays, so scores do not depend on the format.
        """
        if self._sorted is None:
            self._sorted = (
                self._derive_sorted() if self._derive_sorted else sort_columns(self.columns)
            )
        return self._sorted


def apply_signed_log(values: Array, log_offsets: Array) -> Array:
    """Return sign(x) ln(1 + abs(x) / c) for each offset c, or x where c is NaN.

    The transform preserves zeros and order.
    """
    with np.errstate(over="ignore"):
        logs = np.sign(values) * np.log1p(np.minimum(np.abs(values) / log_offsets, 1e300))
    return np.where(np.isnan(log_offsets), values, logs)


def make_empty_term_matrix(row_count: int) -> Matrix:
    """Return a sparse matrix with `row_count` rows and no columns."""
    return sparse.csr_array((row_count, 0))


def sort_columns(columns: Matrix) -> SortedColumns:
    """Return `columns` in the format of `Features.get_sorted_columns`."""
    if sparse.issparse(columns):
        pointers, rows, values = get_csr_arrays(to_canonical_csr(columns).tocsc())
        column_indices = np.repeat(np.arange(columns.shape[1]), np.diff(pointers))
        order = np.lexsort((values, column_indices))
        return pointers, rows[order], values[order]
    pointers = np.concatenate([[0], np.cumsum(np.count_nonzero(columns, axis=0))]).astype(np.int64)
    rows = np.empty(pointers[-1], np.int32)
    values = np.empty(pointers[-1], columns.dtype)
    for block in split_column_blocks(columns):
        by_column = np.ascontiguousarray(columns[:, block].T)
        # The stable sort is several times slower, and is needed only where values tie.
        sorted_values = np.sort(by_column, axis=1)
        has_ties = ~(sorted_values[:, 1:] > sorted_values[:, :-1]).all(axis=1)
        order = np.empty(by_column.shape, np.int32)
        order[has_ties] = np.argsort(by_column[has_ties], axis=1, kind="stable")
        order[~has_ties] = np.argsort(by_column[~has_ties], axis=1)
        is_nonzero = sorted_values != 0
        span = slice(pointers[block.start], pointers[block.stop])
        rows[span] = order[is_nonzero]
        values[span] = sorted_values[is_nonzero]
    return pointers, rows, values


def split_column_blocks(columns: Array) -> list[slice]:
    """Return slices that split `columns` into blocks that fit in the CPU cache."""
    row_count, column_count = columns.shape
    block_count = max(min(row_count * column_count // _BATCH_ELEMENT_COUNT, column_count // 16), 1)
    bounds = [column_count * block // block_count for block in range(block_count + 1)]
    return [slice(*block_bounds) for block_bounds in pairwise(bounds)]
