"""Term kinds, and the text representations that the search selects among."""

import unicodedata
from collections.abc import Container
from enum import IntEnum

import numpy as np

from featsift.arrays import Array
from featsift.features.sources.tokens import EMOTICON_PATTERN


class TextRepresentation(IntEnum):
    """A separately normalized block of terms. As a representation, it includes earlier blocks."""

    WORDS = 0
    PAIRS = 1
    CHARACTERS = 2

    @property
    def label(self) -> str:
        return "+".join(block.name.lower() for block in TextRepresentation if block <= self)


TERM_BLOCK_WEIGHTS = np.array([1.0, 0.5, 1.0])
"""Each block's weight in a row's squared norm. A text often has few known bigrams, which must not
outweigh its words. Saved models depend on these values.
"""


class TermKind(IntEnum):
    """The lexical category of a term."""

    WORD = 0
    """A content word, as counted under the paper protocol."""
    MINOR_WORD = 1
    """A stop word, a single letter, an emoji or an emoticon."""
    NUMBER = 2
    PUNCTUATION = 3
    WORD_NGRAM = 4
    CHARACTER_NGRAM = 5


def map_kinds_to_blocks(kinds: Array) -> Array:
    """Return the `TextRepresentation` block of each `TermKind` in `kinds`."""
    return np.maximum(kinds - TermKind.PUNCTUATION.value, 0)


def classify_term(term: str, stop_words: Container[str] = ()) -> TermKind:
    """Return the `TermKind` of `term`."""
    if " " in term:
        return TermKind.WORD_NGRAM
    if is_character_ngram(term):
        return TermKind.CHARACTER_NGRAM
    if term[0].isalpha():
        return TermKind.WORD if len(term) > 1 and term not in stop_words else TermKind.MINOR_WORD
    if term[0].isalnum():
        return TermKind.NUMBER
    return TermKind.PUNCTUATION if is_punctuation(term) else TermKind.MINOR_WORD


def is_character_ngram(term: str) -> bool:
    """Return whether `term` is a bracketed character n-gram."""
    return term[0] == "[" and len(term) > 1 and " " not in term


def is_punctuation(token: str) -> bool:
    """Return whether `token` starts with punctuation and is not an emoticon."""
    return unicodedata.category(token[0])[0] == "P" and not EMOTICON_PATTERN.fullmatch(token)
