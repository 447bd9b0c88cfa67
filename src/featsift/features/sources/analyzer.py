"""Counting of terms in documents: words, word n-grams, character n-grams and concepts."""

import re
from dataclasses import dataclass, replace

import numpy as np
import Stemmer
from scipy import sparse

from featsift.arrays import Array, Matrix, replace_sparse_values
from featsift.features.sources.indexing import build_count_matrix, build_incidence_matrix
from featsift.features.sources.languages import STEMMERS
from featsift.features.sources.ngrams import count_character_ngrams, count_word_ngrams
from featsift.features.sources.terms import is_character_ngram
from featsift.features.sources.tokens import HAN_KANA_PATTERN, UNSEGMENTED_SCRIPT_PATTERN, Tokenizer
from featsift.features.sources.wordnet import CONCEPT_PREFIX, Lexicon
from featsift.serialization import storable

MAX_NGRAM_LENGTH = 10
_TOKEN_BATCH_SIZE = 1_000_000


@storable("analyzer", formerly={"dotless": "turkish_casing"})
@dataclass(frozen=True)
class Analyzer:
    """Converts text to terms. It stores its stop list, so saved models are version-independent."""

    stop_words: list[str]
    stemmer: str | None = None
    lexicon: Lexicon | None = None
    ngrams: int = 1
    char_ngrams: tuple[int, int] | None = None
    all_tokens: bool = False
    """Whether numbers, single letters, punctuation and emoji are also terms."""
    turkish_casing: bool = False

    def __post_init__(self) -> None:
        if self.stemmer not in (None, *STEMMERS):
            raise ValueError(f"the installed PyStemmer lacks the stemmer {self.stemmer!r}")
        if not all(
            1 <= size <= MAX_NGRAM_LENGTH for size in (self.ngrams, *(self.char_ngrams or ()))
        ):
            raise ValueError(f"n-gram lengths must be between 1 and {MAX_NGRAM_LENGTH}")

    def select_terms(self, terms: set[str]) -> Analyzer:
        """Return an analyzer that extracts only the kinds of term that occur in `terms`."""
        return replace(
            self,
            lexicon=self.lexicon and self.lexicon.select_terms(terms),
            ngrams=max((term.count(" ") + 1 for term in terms), default=1),
            char_ngrams=self.char_ngrams if any(map(is_character_ngram, terms)) else None,
        )

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.all_tokens, self.turkish_casing)

    def count_terms(
        self, documents: list[str], vocabulary: list[str] | None = None, min_documents: int = 1
    ) -> tuple[Matrix, list[str]]:
        """Return the [document, term] counts and the terms.

        The terms are `vocabulary` or, if it is None, those in at least `min_documents` documents,
        grouped by kind. All kinds except word n-grams are computed once per distinct token.
        """
        sequence, pointers, distinct_tokens = self.tokenizer.encode_documents(documents)
        frequencies = _count_occurrences(sequence, len(distinct_tokens))
        is_unsegmented = np.zeros(len(distinct_tokens), dtype=bool)
        if self.all_tokens:
            is_unsegmented[
                [
                    i
                    for i, token in enumerate(distinct_tokens)
                    if UNSEGMENTED_SCRIPT_PATTERN.match(token)
                ]
            ] = True
        is_candidate = ~is_unsegmented
        if not (self.stemmer or self.lexicon or self.ngrams > 1):
            # Most distinct tokens are below `min_documents` and can be skipped early.
            is_candidate &= frequencies >= min_documents
        stop_words = set(self.stop_words)
        word_indices = [
            i
            for i in np.flatnonzero(is_candidate).tolist()
            if (self.all_tokens or _is_word(distinct_tokens[i]))
            and distinct_tokens[i] not in stop_words
        ]
        words = [distinct_tokens[i] for i in word_indices]
        stems = self.stem_words(words)
        token_to_word = _build_selection_matrix(word_indices, len(distinct_tokens))
        mappings = [(token_to_word, stems)]
        if is_unsegmented.any():
            unsegmented_indices = np.flatnonzero(is_unsegmented).tolist()
            blocks = mappings + self._count_unsegmented_ngrams(
                distinct_tokens, unsegmented_indices, frequencies, min_documents
            )
            stacked = sparse.hstack([counts for counts, _ in blocks], format="csr")
            mappings = [(stacked, [name for _, names in blocks for name in names])]
        if self.char_ngrams:
            mappings.append(
                self._count_character_ngrams(
                    distinct_tokens, frequencies, min_documents, *self.char_ngrams
                )
            )
        if self.lexicon:
            word_to_concept, concepts = self.lexicon.find_concepts(words)
            mappings.append((token_to_word @ word_to_concept, concepts))
        names_by_kind = [names for _, names in mappings]
        if self.ngrams > 1:
            word_sequence = _build_word_sequence(
                sequence, pointers, word_indices, stems, vocabulary, is_unsegmented
            )
            word_ngrams = count_word_ngrams(
                *word_sequence, len(documents), self.ngrams, min_documents
            )
            names_by_kind.insert(1, word_ngrams[1])

        terms = vocabulary
        if terms is None:
            terms = [term for names in names_by_kind for term in sorted(set(names))]
        column_by_term = {term: column for column, term in enumerate(terms)}
        counts = _count_document_terms(
            sequence,
            pointers,
            sum(_map_to_term_columns(column_by_term, *mapping) for mapping in mappings),
        )
        del sequence
        if self.ngrams > 1:
            counts = counts + _map_to_term_columns(column_by_term, *word_ngrams)
        if vocabulary is None:
            frequent_indices = np.flatnonzero(
                _count_occurrences(counts.indices, len(terms)) >= min_documents
            )
            counts = counts[:, frequent_indices]
            terms = [terms[column] for column in frequent_indices]
        counts.sort_indices()
        return replace_sparse_values(counts, counts.data.astype(np.float64)), terms

    def _count_unsegmented_ngrams(
        self,
        distinct_tokens: list[str],
        unsegmented_indices: list[int],
        frequencies: Array,
        min_frequency: int,
    ) -> list[tuple[Matrix, list[str]]]:
        """Return word-length character n-grams as the words of scripts without spaces."""
        stop_words = set(self.stop_words)
        blocks = []
        for is_han, sizes in ((True, range(1, 3)), (False, range(2, 5))):
            tokens = [
                i
                for i in unsegmented_indices
                if bool(HAN_KANA_PATTERN.match(distinct_tokens[i])) == is_han
            ]
            strings = self._blank_stop_words([distinct_tokens[i] for i in tokens])
            counts, names = count_character_ngrams(
                strings, sizes, frequencies[tokens], min_frequency
            )
            kept_indices = [index for index, name in enumerate(names) if name not in stop_words]
            blocks.append(
                (
                    _build_selection_matrix(tokens, len(distinct_tokens)) @ counts[:, kept_indices],
                    [names[i] for i in kept_indices],
                )
            )
        return blocks

    def _count_character_ngrams(
        self,
        distinct_tokens: list[str],
        frequencies: Array,
        min_frequency: int,
        min_length: int,
        max_length: int,
    ) -> tuple[Matrix, list[str]]:
        """Return the [token, n-gram] counts and the bracketed n-gram names.

        Symbols are included, since otherwise an emoji would weigh much less than a word. Stop words
        are excluded, because a word may be listed for leaking the label. The paper tokenizer, which
        0.1.0 models use, does not exclude them.
        """
        stop_words = set(self.stop_words if self.all_tokens else ())
        tokens = [
            i
            for i, token in enumerate(distinct_tokens)
            if (self.all_tokens or token[0].isalnum()) and token not in stop_words
        ]
        strings = [f"_{distinct_tokens[i]}_" for i in tokens]
        strings = self._blank_stop_words(strings) if stop_words else strings
        sizes = range(min_length, max_length + 1)
        counts, names = count_character_ngrams(strings, sizes, frequencies[tokens], min_frequency)
        return _build_selection_matrix(tokens, len(distinct_tokens)) @ counts, [
            f"[{name}]" for name in names
        ]

    def _blank_stop_words(self, tokens: list[str]) -> list[str]:
        """Return `tokens` with each stop word of an unsegmented script replaced by a space.

        Single characters are kept, because they are often part of another word.
        """
        stop_words = [
            word
            for word in self.stop_words
            if len(word) > 1 and UNSEGMENTED_SCRIPT_PATTERN.match(word)
        ]
        if not stop_words:
            return tokens
        pattern = re.compile("|".join(map(re.escape, sorted(stop_words, key=len, reverse=True))))
        return [pattern.sub(" ", token) for token in tokens]

    def stem_words(self, words: list[str]) -> list[str]:
        """Return the stem of each of `words`, or `words` if there is no stemmer."""
        if not self.stemmer:
            return words
        stems = Stemmer.Stemmer(self.stemmer, 0).stemWords(words)
        return [stem or word for stem, word in zip(stems, words, strict=True)]


def get_term_sort_key(term: str) -> tuple[int, str]:
    """Return the key that sorts `term` in the order of `Analyzer.count_terms`."""
    if term.startswith(CONCEPT_PREFIX):
        return 3, term
    return 2 if is_character_ngram(term) else int(" " in term), term


def _build_selection_matrix(tokens: list[int], token_count: int) -> Matrix:
    """Return the 0/1 matrix [token, index in `tokens`]."""
    column_indices = np.arange(len(tokens), dtype=np.int32)
    return build_count_matrix(
        np.array(tokens, np.int32), column_indices, (token_count, len(tokens))
    )


def _count_occurrences(ids: Array, size: int) -> Array:
    """Return `np.bincount(ids)`, computed in batches to avoid a full 64-bit copy."""
    starts = range(0, len(ids), _TOKEN_BATCH_SIZE)
    blocks = (
        np.bincount(ids[index : index + _TOKEN_BATCH_SIZE], minlength=size) for index in starts
    )
    return sum(blocks, np.zeros(size, np.int64))


def _count_document_terms(sequence: Array, pointers: Array, token_to_term: Matrix) -> Matrix:
    """Return the counts with shape [document, term]."""
    if pointers[-1] < 2**31:
        pointers = pointers.astype(np.int32)
    layout = np.ones(len(sequence), np.float32), sequence, pointers
    return sparse.csr_array(layout, (len(pointers) - 1, token_to_term.shape[0])) @ token_to_term


def _build_word_sequence(
    sequence: Array,
    pointers: Array,
    word_indices: list[int],
    stems: list[str],
    vocabulary: list[str] | None,
    is_ngram_boundary: Array,
) -> tuple[Array, Array, list[str]]:
    """Return each word's stem id (-1 if in no required n-gram), its document, and the stems."""
    required_stems = set(stems)
    if vocabulary is not None:
        required_stems &= {word for term in vocabulary if " " in term for word in term.split()}
    id_by_stem = {word: stem_id for stem_id, word in enumerate(sorted(required_stems))}
    skipped_id = -2
    stem_ids = np.where(is_ngram_boundary, -1, skipped_id).astype(np.int32)
    stem_ids[word_indices] = [id_by_stem.get(stem, -1) for stem in stems]
    sequence = stem_ids[sequence]
    is_kept = sequence != skipped_id
    document_indices = np.repeat(np.arange(len(pointers) - 1, dtype=np.int32), np.diff(pointers))
    return sequence[is_kept], document_indices[is_kept], list(id_by_stem)


def _map_to_term_columns(
    column_by_term: dict[str, int], matrix: Matrix, names: list[str]
) -> Matrix:
    """Return `matrix` in the columns of `column_by_term`. Columns with equal names are summed."""
    pairs = [
        (source_column, column_by_term[name])
        for source_column, name in enumerate(names)
        if name in column_by_term
    ]
    return matrix @ build_incidence_matrix(pairs, (len(names), len(column_by_term)))


def _is_word(token: str) -> bool:
    return token[0].isalpha() and (len(token) > 1 or token >= "\u3400")
