"""The column-major and row-major feature layouts that the tree and rule kernels read."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from featsift.arrays import Array, Matrix, get_csr_arrays
from featsift.features.matrix import Features, SortedColumns


@dataclass(frozen=True)
class SortedColumnIndex:
    """The nonzero entries of each feature in ascending order, NaN last. Terms are numeric."""

    indptr: Array
    row_indices: Array
    values: Array
    column_indices: Array
    """The column index of each entry."""
    category_counts: Array
    """One more than the highest code of a nominal column; 0 for a numeric one."""
    distinct_value_counts: Array
    has_missing: Array

    @classmethod
    def from_features(cls, features: Features) -> SortedColumnIndex:
        """Return the index of `features`."""
        indptr, rows, values = sort_feature_entries(features)
        feature_count = len(features)
        lengths = np.diff(indptr)
        column_indices = np.repeat(np.arange(feature_count, dtype=np.int32), lengths)
        missing_counts = np.bincount(column_indices[np.isnan(values)], minlength=feature_count)
        category_counts = np.zeros(feature_count, dtype=np.int64)
        nominal = np.flatnonzero(features.is_nominal)
        category_counts[nominal] = 1
        observed_nominal = nominal[lengths[nominal] > missing_counts[nominal]]
        category_counts[observed_nominal] += values[
            indptr[observed_nominal + 1] - missing_counts[observed_nominal] - 1
        ].astype(np.int64)
        is_new = np.ones(len(values), dtype=bool)
        is_new[1:] = (values[1:] != values[:-1]) | (column_indices[1:] != column_indices[:-1])
        distinct_counts = (
            np.bincount(column_indices[is_new], minlength=feature_count) - missing_counts
        )
        distinct_counts += lengths < features.row_count
        return cls(
            indptr,
            rows,
            values,
            column_indices,
            category_counts,
            distinct_counts,
            missing_counts > 0,
        )

    def get_kernel_arrays(self, row_mask: Array | None = None) -> tuple[Array, Array, Array, Array]:
        """Return the arrays for a kernel, restricted to the rows in `row_mask` if it is given."""
        if row_mask is None or row_mask.all():
            return self.indptr, self.row_indices, self.values, self.column_indices
        entry_indices = np.flatnonzero(row_mask[self.row_indices])
        indptr = np.searchsorted(entry_indices, self.indptr)
        return (
            indptr,
            self.row_indices[entry_indices],
            self.values[entry_indices],
            self.column_indices[entry_indices],
        )


def to_row_major_arrays(features: Features) -> tuple[Array, Array, Array, Array]:
    """Return a dense block of the leading features and the CSR arrays of the others."""
    block = features.columns
    sparse_block = features.term_matrix
    if sparse.issparse(block):
        block = np.empty((features.row_count, 0))
        sparse_block = features.to_matrix()
    sparse_block = (
        sparse_block
        if not sparse_block.nnz or sparse_block.has_sorted_indices
        else sparse_block.sorted_indices()
    )
    return np.require(block, np.float64, ["C", "W"]), *get_csr_arrays(sparse_block)


def sort_feature_entries(features: Features) -> SortedColumns:
    """Return the CSC arrays of all columns and terms, each sorted by value."""
    if not features.term_count:
        return features.get_sorted_columns()
    terms = _sort_term_entries(features.term_matrix)
    if not features.column_count:
        return terms
    indptr, rows, values = features.get_sorted_columns()
    return (
        np.concatenate([indptr, indptr[-1] + terms[0][1:]]),
        np.concatenate([rows, terms[1]]),
        np.concatenate([values, terms[2]]),
    )


def _sort_term_entries(terms: Matrix) -> SortedColumns:
    indptr, indices, values = get_csr_arrays(terms)
    rows = np.repeat(np.arange(terms.shape[0], dtype=np.int32), np.diff(indptr))
    # A stable sort of uint16 is a radix sort, which takes linear time.
    uint16_values = np.minimum(values, 2**16 - 1).astype(np.uint16)
    order = np.argsort(uint16_values if (uint16_values == values).all() else values, kind="stable")
    # Transposing one long row is a stable sort by column.
    shape = (1, terms.shape[1])
    by_term = sparse.csr_array((order, indices[order], [0, len(order)]), shape).tocsc()
    return by_term.indptr.astype(np.int64), rows[by_term.data], values[by_term.data]
