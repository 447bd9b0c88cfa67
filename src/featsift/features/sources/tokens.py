"""Tokenization of text into lowercase tokens."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from featsift.arrays import Array
from featsift.features.sources.indexing import TokenIndex
from featsift.kernels.tokenization import assign_token_ids

_BATCH_BYTES = 4_000_000
_HAN_AND_KANA = "\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff"
_THAI_TO_KHMER = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3"
HAN_KANA_PATTERN = re.compile(f"[{_HAN_AND_KANA}]+")
UNSEGMENTED_SCRIPT_PATTERN = re.compile(f"[{_HAN_AND_KANA}]+|[{_THAI_TO_KHMER}]+")
_INVISIBLE_CATEGORIES = {"Cc", "Cf", "Mn", "Mc", "Me"}  # controls, joiners and isolated marks
EMOTICON_PATTERN = re.compile(r"(?:[:;=]['-]?[()dpo|/]|</?3|\^_\^|-_-)(?![\w/])")


@dataclass(frozen=True)
class Tokenizer:
    """Splits text into alphanumeric tokens, and Han and kana into overlapping bigrams."""

    keep_punctuation: bool = False
    """Whether punctuation, emoji and emoticons are tokens, and unsegmented scripts stay unsplit."""
    turkish_casing: bool = False
    """Whether the lowercase of I is the dotless i, as in Turkish."""

    def tokenize(self, text: str) -> list[str]:
        """Return the tokens of `text`."""
        split = self._splitter
        return [token for chunk in self._fold_case(text).decode().split() for token in split(chunk)]

    def encode_documents(self, documents: list[str]) -> tuple[Array, Array, list[str]]:
        """Return the token ids of `documents`, each document's offset, and the token strings."""
        token_index = TokenIndex()
        sequences = [np.zeros(0, np.int32)]
        pointers = [np.zeros(1, np.int64)]
        token_count = 0
        for batch in self._iter_batches(documents):
            sequence, ends, chunks = _index_chunks(batch)
            parts = chunks.split(" ")[:-1]
            if self.keep_punctuation or not chunks.isascii():
                sequence, ends, parts = _split_chunks(sequence, ends, parts, self._splitter)
            token_ids = np.fromiter(map(token_index.__getitem__, parts), np.int32, len(parts))
            sequences.append(token_ids[sequence])
            pointers.append(ends + token_count)
            token_count += len(sequence)
        return np.concatenate(sequences), np.concatenate(pointers), list(token_index)

    @property
    def _splitter(self) -> Callable[[str], list[str]]:
        return _split_words_and_punctuation if self.keep_punctuation else _split_words

    def _fold_case(self, text: str) -> bytes:
        """Return `text` as UTF-8 with ASCII folded. Unicode is normalized later, per chunk."""
        if self.turkish_casing:
            text = unicodedata.normalize("NFC", text).replace("I", "\u0131").replace("\u0130", "i")
        return text.encode(errors="replace").translate(_build_ascii_table(self.keep_punctuation))

    def _iter_batches(self, documents: list[str]) -> Iterator[list[bytes]]:
        batch = []
        size = 0
        for document in documents:
            batch.append(self._fold_case(document))
            size += len(batch[-1]) + 1
            if size >= _BATCH_BYTES:
                yield batch
                batch = []
                size = 0
        if batch:
            yield batch


@cache
def _build_ascii_table(keep_punctuation: bool) -> bytes:
    is_kept = str.isprintable if keep_punctuation else str.isalnum
    folded = "".join(chr(code).lower() if is_kept(chr(code)) else " " for code in range(128))
    return folded.encode() + bytes(range(128, 256))


def _index_chunks(batch: list[bytes]) -> tuple[Array, Array, str]:
    text = np.frombuffer(b" ".join([*batch, b""]), np.uint8)
    ends = np.cumsum([len(document) + 1 for document in batch], dtype=np.int64)
    max_chunk_count = len(text) // 2
    # There are only 68 one-byte chunks, so the hash table's load factor stays below 2/3.
    hash_table = np.zeros(1 << (max_chunk_count + 256).bit_length(), np.int32)
    sequence = np.empty(max_chunk_count, np.int32)
    offsets = np.empty(max_chunk_count, np.int64)
    chunk_bytes = np.empty(len(text), np.uint8)
    chunk_count, byte_count = assign_token_ids(
        text, ends, hash_table, sequence, offsets, chunk_bytes
    )
    return sequence[:chunk_count], ends, chunk_bytes[:byte_count].tobytes().decode()


def _split_chunks(
    sequence: Array, ends: Array, chunks: list[str], split: Callable[[str], list[str]]
) -> tuple[Array, Array, list[str]]:
    """Return the sequence, document ends and strings with each chunk replaced by its tokens."""
    parts = []
    sizes = []
    for chunk in chunks:
        parts += (tokens := split(chunk))
        sizes.append(len(tokens))
    repeats = np.array(sizes, np.int64)[sequence]
    new_ends = np.cumsum(repeats)
    shifts = np.repeat(np.cumsum(sizes, dtype=np.int64)[sequence] - new_ends, repeats)
    return np.arange(len(shifts)) + shifts, np.append(0, new_ends)[ends], parts


def _split_words(chunk: str) -> list[str]:
    if chunk.isascii():
        return [chunk]
    return _compile_word_pattern().findall(
        HAN_KANA_PATTERN.sub(_split_character_bigrams, _normalize_text(chunk).replace("_", " "))
    )


def _split_words_and_punctuation(chunk: str) -> list[str]:
    if chunk.isascii():
        return [chunk] if chunk.isalnum() else _compile_token_pattern().findall(chunk)
    tokens = _compile_token_pattern().findall(
        UNSEGMENTED_SCRIPT_PATTERN.sub(r" \g<0> ", _normalize_text(chunk))
    )
    return [
        token for token in tokens if unicodedata.category(token[0]) not in _INVISIBLE_CATEGORIES
    ]


def _normalize_text(chunk: str) -> str:
    return unicodedata.normalize("NFKC", chunk).lower().replace("\u00ad", "")


def _split_character_bigrams(match: re.Match[str]) -> str:
    text = match[0]
    return " " + " ".join(text[i : i + 2] for i in range(max(len(text) - 1, 1))) + " "


@cache
def _get_combining_marks() -> str:
    # \w excludes combining marks, which would split words in Hindi, Thai or Arabic.
    characters = (chr(code) for code in range(0x300, 0x3100))
    return "".join(mark for mark in characters if unicodedata.category(mark).startswith("M"))


@cache
def _compile_word_pattern() -> re.Pattern[str]:
    return re.compile(rf"\w[\w{_get_combining_marks()}]*")


@cache
def _compile_token_pattern() -> re.Pattern[str]:
    word = rf"[^\W_]+(?:[{_get_combining_marks()}]+[^\W_]*)*"
    flag = "[\U0001f1e6-\U0001f1ff]{2}"
    repeated = r"\.{2,3}|!{2,3}|\?{2,3}|\^\^"
    return re.compile("|".join([word, EMOTICON_PATTERN.pattern, flag, repeated, r"\S"]))
