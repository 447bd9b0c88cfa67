"""Counting of word n-grams, such as `new york`, and of character n-grams within tokens."""

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.arrays import Array, Matrix
from featsift.features.sources.indexing import build_count_matrix

_CODE_POINTS = 0x110000


def count_character_ngrams(
    tokens: list[str], sizes: range, frequencies: Array, min_frequency: int
) -> tuple[Matrix, list[str]]:
    """Return the [token, n-gram] counts and names of n-grams with at least `min_frequency` uses.

    `frequencies` is the count of each token. Each length extends the frequent n-grams of the
    previous length. No n-gram contains a space.
    """
    text = "".join(tokens)
    lengths = np.fromiter(map(len, tokens), np.int64, len(tokens))
    code_points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    token_indices = np.repeat(np.arange(len(tokens), dtype=np.int32), lengths)
    starts = np.arange(len(text))
    remaining_lengths = np.cumsum(lengths)[token_indices] - starts
    codes = np.zeros(len(text), np.int64)
    blocks = []
    names = []
    for size in range(1, sizes.stop):
        is_extendable = remaining_lengths[starts] >= size
        is_extendable[is_extendable] = code_points[starts[is_extendable] + size - 1] != ord(" ")
        starts = starts[is_extendable]
        codes, unique_keys = pd.factorize(
            codes[is_extendable] * _CODE_POINTS + code_points[starts + size - 1]
        )
        is_frequent = (
            np.bincount(codes, frequencies[token_indices[starts]], len(unique_keys))
            >= min_frequency
        )
        is_kept = is_frequent[codes]
        starts = starts[is_kept]
        codes = (np.cumsum(is_frequent) - 1)[codes[is_kept]]
        if size in sizes:
            ngram_starts = np.zeros(np.count_nonzero(is_frequent), np.int64)
            ngram_starts[codes] = starts
            names += [text[start : start + size] for start in ngram_starts.tolist()]
            blocks.append(
                build_count_matrix(
                    token_indices[starts], codes.astype(np.int32), (len(tokens), len(ngram_starts))
                )
            )
    return sparse.hstack(blocks, format="csr"), names


def count_word_ngrams(
    sequence: Array,
    document_indices: Array,
    words: list[str],
    document_count: int,
    max_length: int,
    min_documents: int,
) -> tuple[Matrix, list[str]]:
    """Return the [document, n-gram] counts and names of n-grams of 2 to `max_length` words.

    `sequence` holds the word ids of all documents, with -1 for excluded words, and
    `document_indices` the document of each. Only n-grams in at least `min_documents` documents are
    kept, so each length extends the frequent n-grams of the previous length.
    """

    def count_documents(starts: Array, codes: Array, width: int) -> tuple[Matrix, Array]:
        counts = build_count_matrix(document_indices[starts], codes, (document_count, width))
        return counts, np.bincount(counts.indices, minlength=width) >= min_documents

    starts = np.flatnonzero(sequence >= 0).astype(np.int32)
    is_frequent = count_documents(starts, sequence[starts], len(words))[1]
    is_usable = np.append(is_frequent, False)[sequence]
    has_successor = np.append(
        is_usable[1:] & (document_indices[1:] == document_indices[:-1]), False
    )
    starts = np.flatnonzero(is_usable).astype(np.int32)
    codes = sequence[starts]
    prefixes = words
    blocks = []
    names = []
    for offset in range(1, max_length):
        is_extendable = has_successor[starts + offset - 1]
        starts = starts[is_extendable]
        keys = codes[is_extendable].astype(np.int64) * len(words) + sequence[starts + offset]
        codes, unique_keys = pd.factorize(keys)
        counts, is_frequent = count_documents(starts, codes.astype(np.int32), len(unique_keys))
        pairs = (divmod(key, len(words)) for key in unique_keys[is_frequent].tolist())
        prefixes = [f"{prefixes[head]} {words[last]}" for head, last in pairs]
        blocks.append(counts[:, np.flatnonzero(is_frequent)])
        names += prefixes
        is_kept = is_frequent[codes]
        starts = starts[is_kept]
        codes = (np.cumsum(is_frequent) - 1)[codes[is_kept]]
    return sparse.hstack(blocks, format="csr"), names
