"""Inference of whether a numeric table that is mostly zeros is a document-term matrix.

Sparse amounts, one-hot columns, genotypes and fingerprints are mostly zeros too, but term weighting
and row normalization would destroy their scale.
"""

import numpy as np

from featsift.arrays import Matrix, compute_squared_row_norms, to_canonical_csr
from featsift.data.table import Table

_MIN_VOCABULARY_SIZE = 50
_MIN_LARGE_VOCABULARY_SIZE = 1_000
_MAX_LARGE_VOCABULARY_DENSITY = 0.01
_MAX_GENOTYPE_VALUE = 2
_MIN_COUNT_ENTRY_FRACTION = 0.25
# Coefficients of variation of the number of nonzero entries per row.
_MAX_ONE_HOT_VARIATION = 0.15
_MAX_FINGERPRINT_VARIATION = 0.75


def is_document_term_matrix(table: Table) -> bool:
    """Return whether `table` is declared as term counts, or is sparse in the way that text is."""
    if table.has_declared_term_counts:
        return True
    column_count = len(table.header)
    if column_count < _MIN_VOCABULARY_SIZE or not table.looks_like_word_counts():
        return False
    matrix = to_canonical_csr(table.values)
    if not matrix.nnz:
        return False
    if _has_repeated_terms(matrix) or _has_unit_norm_weights(matrix):
        return True
    # What remains is term presence or unnormalized weights, so the values are no evidence.
    row_lengths = np.diff(matrix.indptr)
    variation = row_lengths.std() / row_lengths.mean()
    if variation <= _MAX_ONE_HOT_VARIATION:
        return False
    has_large_vocabulary = (
        column_count >= _MIN_LARGE_VOCABULARY_SIZE
        and row_lengths.mean() <= _MAX_LARGE_VOCABULARY_DENSITY * column_count
    )
    has_word_names = (
        table.has_column_names and 2 * sum(map(str.isalpha, table.header)) > column_count
    )
    is_term_presence = (matrix.data == 1).all() and (
        has_word_names or variation > _MAX_FINGERPRINT_VARIATION
    )
    return bool(table.has_implicit_zero_columns or has_large_vocabulary or is_term_presence)


def _has_repeated_terms(matrix: Matrix) -> bool:
    """Return whether enough entries are in integer columns that are often 1 and sometimes more."""
    if (matrix.data % 1 != 0).any() or matrix.data.max() <= _MAX_GENOTYPE_VALUE:
        return False
    entry_counts = np.bincount(matrix.indices)
    one_counts = np.bincount(matrix.indices, matrix.data == 1)
    is_count_column = (one_counts < entry_counts) & (4 * one_counts >= entry_counts)
    return bool(entry_counts[is_count_column].sum() >= _MIN_COUNT_ENTRY_FRACTION * matrix.nnz)


def _has_unit_norm_weights(matrix: Matrix) -> bool:
    """Return whether the nonempty rows hold fractions and have unit norm, as tf-idf rows do."""
    norms = compute_squared_row_norms(matrix)
    return bool((matrix.data < 1).any() and np.allclose(norms[norms > 0], 1, atol=0.01))
