"""Tokenization that assigns integer IDs without creating a string per token."""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_kernel

_SPACE = 32


@jit_kernel
def assign_token_ids(
    text: Array,
    document_ends: Array,
    hash_table: Array,
    token_ids: Array,
    offsets: Array,
    vocabulary: Array,
) -> tuple[int, int]:
    """Assign IDs to the space-separated tokens of `text`, in order of first occurrence.

    Document d ends with a space just before `document_ends[d]`, which is overwritten with its end
    in `token_ids`. Distinct tokens are appended to `vocabulary`, each with a trailing space.
    `hash_table` is empty, and its size is a power of two. Return the used lengths of `token_ids`
    and `vocabulary`.
    """
    mask = len(hash_table) - 1
    index = 0
    token_count = 0
    distinct_count = 0
    vocabulary_length = 0
    for document in range(len(document_ends)):
        while index < document_ends[document]:
            start = index
            hash_value = np.int64(0)
            while text[index] != _SPACE:
                hash_value = (hash_value ^ np.int64(text[index])) * 0x2545F4914F6CDD1D
                index += 1
            index += 1
            token_length = index - start
            if token_length == 1:
                continue
            slot = (hash_value >> 33) & mask
            while hash_table[slot]:
                token_offset = offsets[hash_table[slot] - 1]
                match_length = 0
                while (
                    match_length < token_length
                    and vocabulary[token_offset + match_length] == text[start + match_length]
                ):
                    match_length += 1
                if match_length == token_length:
                    break
                slot = (slot + 1) & mask
            if not hash_table[slot]:
                offsets[distinct_count] = vocabulary_length
                for i in range(token_length):
                    vocabulary[vocabulary_length + i] = text[start + i]
                vocabulary_length += token_length
                distinct_count += 1
                hash_table[slot] = distinct_count
            token_ids[token_count] = hash_table[slot] - 1
            token_count += 1
        document_ends[document] = token_count
    return token_count, vocabulary_length
