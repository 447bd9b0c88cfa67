"""Detection of duplicate rows, which must stay in one fold."""

import string

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.arrays import Array, get_csr_arrays, replace_sparse_values
from featsift.data.table import Table
from featsift.errors import format_count
from featsift.features.matrix import Features
from featsift.features.sources.terms import TermKind, is_punctuation
from featsift.features.sources.tokens import Tokenizer
from featsift.inference.target_copies import COINCIDENCE_BITS
from featsift.targets.base import Target
from featsift.warning_records import WarningRecord

MIN_DUPLICATES_PER_CLASS = 5
# Unicode classifies some of these characters as symbols, like emoji.
_ASCII_PUNCTUATION = frozenset(string.punctuation)


def drop_punctuation_and_char_ngrams(features: Features) -> Features:
    """Return `features` without punctuation and character n-gram terms.

    Documents that differ only in those terms are duplicates.
    """
    if features.term_kinds is None:
        return features
    return features.select_features(
        features.get_indices_with_terms(features.term_kinds < TermKind.PUNCTUATION)
    )


def find_duplicate_rows(table: Table, features: Features, classes: Array) -> Array:
    """Return, for each row, the index of the first row that it duplicates, or its own index.

    Rows that are equal by chance, as is inevitable with few possible rows, are not duplicates: new
    data repeats them too, so testing on them is unbiased.
    """
    codes = pd.factorize(_compute_row_hashes(table, features))[0]
    _, first_indices, sizes = np.unique(codes, return_index=True, return_counts=True)
    row_indices = np.arange(table.row_count)
    if len(first_indices) == len(row_indices):
        return row_indices
    surprisal = _compute_surprisal(features.take(first_indices))
    row_index_bits = np.log2(len(first_indices))
    is_duplicate = surprisal > 2 * row_index_bits + COINCIDENCE_BITS
    # If most high-surprisal rows of a class repeat, the class was duplicated or oversampled.
    is_unusual = surprisal > row_index_bits + 3
    row_classes = classes[first_indices]
    unusual_counts, repeated_counts = (
        np.bincount(row_classes, mask) for mask in (is_unusual, is_unusual & (sizes > 1))
    )
    is_duplicate |= (
        (repeated_counts >= MIN_DUPLICATES_PER_CLASS) & (2 * repeated_counts > unusual_counts)
    )[row_classes]
    return np.where(is_duplicate[codes], first_indices[codes], row_indices)


def build_duplicate_warnings(first_duplicate_indices: Array, target: Target) -> list[WarningRecord]:
    """Return a `duplicate-rows` warning if any row duplicates an earlier row."""
    rows = np.flatnonzero(first_duplicate_indices != np.arange(len(first_duplicate_indices)))
    if not len(rows):
        return []
    is_different = target.y[rows] != target.y[first_duplicate_indices[rows]]
    conflict_count = int(is_different.reshape(len(rows), -1).any(axis=1).sum())
    conflict_clause = f", {conflict_count:,} under another label" if conflict_count else ""
    message = (
        f"Found {format_count(len(rows), 'row')} repeating an earlier one{conflict_clause}. "
        "Duplicates stay in one fold, so that no test row has a duplicate in the training rows."
    )
    return [WarningRecord("duplicate-rows", message)]


def build_near_duplicate_warnings(
    first_duplicate_indices: Array, group_ids: Array
) -> list[WarningRecord]:
    """Return a `near-copies` warning if `group_ids` joins more rows than exact duplicates do."""
    count = len(np.unique(first_duplicate_indices)) - int(group_ids.max()) - 1
    message = (
        f"Found {format_count(count, 'row')} nearly repeating another. Near duplicates stay in "
        "one fold."
    )
    return [WarningRecord("near-copies", message)] if count else []


def _compute_row_hashes(table: Table, features: Features) -> Array:
    """Return a 64-bit hash of each row, identical for dense and sparse storage."""
    values = table.values
    salts = pd.util.hash_array(np.arange(len(table.header)) + 1) | np.uint64(1)

    def mix_bits(elements: Array) -> Array:
        bits = np.where(np.isnan(elements), np.nan, elements + 0.0).view(np.uint64)
        return (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(7)

    if sparse.issparse(values):
        pointers, columns, elements = get_csr_arrays(values)
        cumulative_hashes = np.concatenate(
            [np.zeros(1, np.uint64), (mix_bits(elements) * salts[columns]).cumsum()]
        )
        hashes = cumulative_hashes[pointers[1:]] - cumulative_hashes[pointers[:-1]]
    else:
        batch_size = 100_000 // max(values.shape[1], 1) + 1
        blocks = (
            values[start : start + batch_size] for start in range(0, table.row_count, batch_size)
        )
        hashes = np.concatenate([mix_bits(block) @ salts[: values.shape[1]] for block in blocks])
    if table.texts:
        # Only rows with equal term counts need to be tokenized.
        sums = features.term_matrix @ np.random.default_rng(0).random(features.term_count)
        hashes = hashes + pd.util.hash_array(sums)
        colliding_rows = np.flatnonzero(pd.Series(hashes).duplicated(keep=False))
        texts = [
            "|".join(_normalize_text(column[row]) for column in table.texts.values())
            for row in colliding_rows
        ]
        hashes[colliding_rows] += pd.util.hash_array(
            pd.factorize(np.array(texts, dtype=object))[0] + 1
        )
    return hashes


def _normalize_text(text: str) -> str:
    """Return `text` without case, spacing, punctuation and quote markers such as `>`."""
    tokens = Tokenizer(keep_punctuation=True).tokenize(text)
    return " ".join(
        token for token in tokens if not (is_punctuation(token) or token in _ASCII_PUNCTUATION)
    )


def _compute_surprisal(features: Features) -> Array:
    """Return the surprisal of each row in bits, assuming independent features."""
    row_count = features.row_count
    term_matrix = features.term_matrix
    word_bits = np.log2(row_count / np.maximum(features.compute_document_frequencies(), 1))
    bits = replace_sparse_values(term_matrix, np.ones(term_matrix.nnz)) @ word_bits
    if features.column_count:
        pointers, rows, values = features.get_sorted_columns()
        column_indices = np.repeat(np.arange(features.column_count), np.diff(pointers))
        values = np.nan_to_num(values, nan=0.0)
        is_run_start = (np.diff(values, prepend=np.nan) != 0) | (
            np.diff(column_indices, prepend=-1) != 0
        )
        run_ids = np.cumsum(is_run_start) - 1
        zero_bits = np.log2(row_count / np.maximum(row_count - np.diff(pointers), 1))
        extra_bits = np.log2(row_count / np.bincount(run_ids)[run_ids]) - zero_bits[column_indices]
        bits = bits + zero_bits.sum() + np.bincount(rows, extra_bits, row_count)
    return bits
