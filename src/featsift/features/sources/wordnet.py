"""Words to WordNet concepts, from the standard database files (see the wndb manual page)."""

import os
import re
import sys
import threading
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import Stemmer
from scipy import sparse

from featsift.arrays import Matrix, replace_sparse_values
from featsift.errors import InputError, format_option
from featsift.features.sources.indexing import build_incidence_matrix
from featsift.serialization import storable

CONCEPT_PREFIX = "wn:"

_PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
_STEM = "stem"  # replaces the part of speech in the entry of a stem
_SUFFIX_REPLACEMENTS = {
    "n": "s: ses:s xes:x zes:z ches:ch shes:sh men:man ies:y",
    "v": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "a": "er: est: er:e est:e",
}
_SUFFIX_RULES = [
    (part, *rule.split(":"))
    for part, rules in _SUFFIX_REPLACEMENTS.items()
    for rule in rules.split()
]
_HYPERNYM = re.compile(r" @i? (\d{8}) ")
_LOAD_LOCK = threading.Lock()


@storable("lexicon", formerly={"reach": "entry_concept_matrix", "irregular": "irregular_forms"})
@dataclass(frozen=True)
class Lexicon:
    """A mapping from words to concepts. A model stores the part it uses, and needs no database."""

    entries: list[str]
    """A base form and its part of speech: `goose n`."""
    concepts: list[str]
    entry_concept_matrix: Matrix
    """The 0/1 matrix [entry, concept] of senses and their hypernyms up to the requested depth."""
    irregular_forms: dict[str, list[str]]
    """The base entries of each irregular form, such as `geese n`."""
    by_stem: bool = False

    def __post_init__(self) -> None:
        if self.entry_concept_matrix.shape != (len(self.entries), len(self.concepts)):
            raise ValueError("the WordNet matrix shape does not match its entries and concepts")

    @cached_property
    def _row_by_entry(self) -> dict[str, int]:
        return {entry: row for row, entry in enumerate(self.entries)}

    def find_concepts(self, words: list[str]) -> tuple[Matrix, list[str]]:
        """Return the 0/1 matrix [word, concept] for `words`, and the concept names."""
        stem = Stemmer.Stemmer("english").stemWord
        row_by_entry = self._row_by_entry
        pairs = []
        for word_index, word in enumerate(words):
            entries = self._list_base_forms(word)
            if self.by_stem:  # the text may be stemmed already, and a stem's stem can differ
                entries += [f"{word} {_STEM}", f"{stem(word)} {_STEM}"]
            pairs += [
                (word_index, row_by_entry[entry]) for entry in entries if entry in row_by_entry
            ]
        word_concepts = _binarize(
            build_incidence_matrix(pairs, (len(words), len(self.entries)))
            @ self.entry_concept_matrix
        )
        used_columns = np.unique(word_concepts.indices)
        return word_concepts[:, used_columns], [self.concepts[column] for column in used_columns]

    def _list_base_forms(self, word: str) -> list[str]:
        """Return the candidate base entries of `word`, whether or not the lexicon has them."""
        forms = [f"{word} {part}" for part in _PARTS_OF_SPEECH]
        forms += [base for form in forms for base in self.irregular_forms.get(form, ())]
        return forms + [
            f"{word.removesuffix(ending)}{replacement} {part}"
            for part, ending, replacement in _SUFFIX_RULES
            if word.endswith(ending)
            and len(word) > len(ending) + 1
            and not word.endswith("ss")
            and f"{word} {part}" not in self.irregular_forms
        ]

    def select_terms(self, terms: set[str]) -> Lexicon | None:
        """Return the lexicon restricted to the concepts in `terms`, or None if there are none."""
        columns = [column for column, name in enumerate(self.concepts) if name in terms]
        if not columns:
            return None
        entry_concepts = self.entry_concept_matrix[:, columns]
        rows = np.flatnonzero(np.diff(entry_concepts.indptr))
        entries = [self.entries[i] for i in rows]
        concepts = [self.concepts[i] for i in columns]
        return replace(
            self, entries=entries, concepts=concepts, entry_concept_matrix=entry_concepts[rows]
        )


def load_lexicon(depth: int, by_stem: bool, directory: str | os.PathLike[str] | None) -> Lexicon:
    """Return the lexicon with `depth` levels of hypernyms, from `directory` or a default path."""
    with _LOAD_LOCK:  # data sets are prepared in threads, and one parse serves them all
        return _build_lexicon(_find_database(directory), depth, by_stem)


def _find_database(directory: str | os.PathLike[str] | None) -> Path:
    """Return the path of the directory or ZIP archive that contains the database files."""
    search_paths = (
        _get_default_search_paths() if directory is None else [Path(directory).expanduser()]
    )
    relative_paths = (
        "",
        "dict",
        "wordnet",
        "wordnet.zip",
        "corpora/wordnet",
        "corpora/wordnet.zip",
    )
    for path in (search_path / name for search_path in search_paths for name in relative_paths):
        if (path / "data.noun").is_file() or (path.suffix == ".zip" and path.is_file()):
            return path.resolve()
    raise InputError(
        f"Found no WordNet database{'' if directory is None else f' in {directory}'}. "
        "Install it with `apt install wordnet-base` or `python -m nltk.downloader wordnet`, or "
        f"set {format_option('wordnet_dir')} to the directory of data.noun and index.noun."
    )


def _get_default_search_paths() -> list[Path]:
    environment_paths = [
        os.environ.get("WNSEARCHDIR", ""),
        *os.environ.get("NLTK_DATA", "").split(os.pathsep),
    ]
    parents = ["~", sys.prefix, "/usr/share", "/usr/local/share", os.environ.get("APPDATA", "~")]
    nltk = [Path(parent, "nltk_data").expanduser() for parent in parents]
    return [*map(Path, filter(None, environment_paths)), Path("/usr/share/wordnet"), *nltk]


@cache
def _build_lexicon(database: Path, depth: int, by_stem: bool) -> Lexicon:
    try:
        lexicon, hypernyms = _parse_database(database)
    except (OSError, ValueError, LookupError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{database} is not a whole WordNet database ({error}). Reinstall it, or set "
            f"{format_option('wordnet_dir')} to another database."
        ) from None
    entries = lexicon.entries
    entry_concepts = frontier = lexicon.entry_concept_matrix
    for _ in range(min(depth, 30)):  # the longest chain has 19 steps, but there is a cycle
        frontier = _binarize(frontier @ hypernyms)
        entry_concepts = entry_concepts + frontier
    if by_stem:
        stems, stem_to_entry = _build_stem_entries(entries)
        entries = entries + stems
        entry_concepts = sparse.vstack([entry_concepts, stem_to_entry @ entry_concepts], "csr")
    return replace(
        lexicon, entries=entries, entry_concept_matrix=_binarize(entry_concepts), by_stem=by_stem
    )


def _build_stem_entries(entries: list[str]) -> tuple[list[str], Matrix]:
    """Return the stem entries and the matrix [stem, entry], for both Porter algorithms.

    Stemmed input may have been produced by either algorithm.
    """
    words = [entry.partition(" ")[0] for entry in entries]
    row_by_entry: dict[str, int] = {}
    pairs = [
        (row_by_entry.setdefault(stem, len(row_by_entry)), column)
        for algorithm in ("english", "porter")
        for column, stem in enumerate(Stemmer.Stemmer(algorithm, 0).stemWords(words))
    ]
    return [f"{stem} {_STEM}" for stem in row_by_entry], build_incidence_matrix(
        pairs, (len(row_by_entry), len(entries))
    )


@cache
def _parse_database(database: Path) -> tuple[Lexicon, Matrix]:
    """Return the lexicon of depth 0 and the matrix [concept, direct hypernym]."""
    entries: list[str] = []
    concepts: list[str] = []
    irregular_forms: dict[str, list[str]] = {}
    senses = []
    hypernyms = []
    for part, suffix in _PARTS_OF_SPEECH.items():
        offsets_by_word = {}
        for line in _read_lines(database, f"index.{suffix}"):
            fields = line.split()
            offsets_by_word[fields[0]] = fields[-int(fields[2]) :]
        column_by_offset = {}
        hypernym_offsets = []
        for line in _read_lines(database, f"data.{suffix}"):
            offset, _, _, _, word, rest = line.partition("|")[0].split(" ", 5)
            word = word.lower().partition("(")[0]  # an adjective may carry a mark: galore(ip)
            column_by_offset[offset] = column = len(concepts)
            sense = offsets_by_word[word].index(offset) + 1
            concepts.append(f"{CONCEPT_PREFIX}{word}.{part}.{sense:02}")
            hypernym_offsets += [
                (column, hypernym_offset) for hypernym_offset in _HYPERNYM.findall(rest)
            ]
        hypernyms += [
            (column, column_by_offset[hypernym_offset])
            for column, hypernym_offset in hypernym_offsets
        ]
        for word, offsets in offsets_by_word.items():
            if word.isalnum():  # a phrase can never equal a token
                senses += [(len(entries), column_by_offset[offset]) for offset in offsets]
                entries.append(f"{word} {part}")
        for form, *bases in map(str.split, _read_lines(database, f"{suffix}.exc")):
            if form.isalnum():
                irregular_forms.setdefault(f"{form} {part}", []).extend(
                    f"{base} {part}" for base in bases
                )
    concept_count = len(concepts)
    lexicon = Lexicon(
        entries,
        concepts,
        build_incidence_matrix(senses, (len(entries), concept_count)),
        irregular_forms,
    )
    return lexicon, build_incidence_matrix(hypernyms, (concept_count, concept_count))


def _read_lines(database: Path, name: str) -> Iterable[str]:
    if database.is_dir():
        data = (database / name).read_bytes()
    else:
        with zipfile.ZipFile(database) as archive:
            data = archive.read({Path(member).name: member for member in archive.namelist()}[name])
    # The licence at the head of a file is indented.
    return (line for line in data.decode().splitlines() if line and line[0] != " ")


def _binarize(matrix: Matrix) -> Matrix:
    return replace_sparse_values(matrix, np.ones(matrix.nnz, dtype=np.float32))
