"""Conversion of a `Table` to `Features`, and the fitted featurizer that converts new rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np

from featsift.arrays import Array, Matrix, replace_sparse_values, stack_columns, to_canonical_csr
from featsift.data.schema import Schema
from featsift.data.table import ColumnKind, Table, deduplicate_names
from featsift.errors import (
    InputError,
    format_option,
    format_per_interface,
    resolve_name,
    validate_integer,
)
from featsift.features.matrix import Features, make_empty_term_matrix
from featsift.features.protocol import ExperimentProtocol
from featsift.features.sources import languages
from featsift.features.sources.analyzer import MAX_NGRAM_LENGTH, Analyzer
from featsift.features.sources.calendar import ELAPSED, PART_CATEGORIES, compute_date_part
from featsift.features.sources.derived import (
    DEFAULT_CONTEXT,
    MAIL_HEADER_METHOD,
    MAIL_SCAN_METHOD,
    MOLECULES_METHOD,
    DerivedFeatures,
    ExecutionContext,
    derive_features,
)
from featsift.features.sources.mail import find_message_columns
from featsift.features.sources.molecules import find_smiles_column
from featsift.features.sources.terms import TextRepresentation, classify_term, map_kinds_to_blocks
from featsift.features.sources.tokens import Tokenizer
from featsift.features.sources.wordnet import CONCEPT_PREFIX, load_lexicon
from featsift.serialization import storable

MATRIX_KINDS = ("auto", "words", "numeric")
TOKEN_MODES = ("auto", "all", "words")
DEFAULT_MIN_DOCUMENTS = 3
_MAX_SMALL_CORPUS_DOCUMENTS = 600
_MAX_SHORT_DOCUMENT_LENGTH = 1500  # characters, on average
_MAX_CHARACTERS_FOR_BIGRAMS = 12_000_000
_MAX_CHARACTERS_FOR_CHAR_NGRAMS = 3_000_000  # characters in all
_DEFAULT_CHAR_NGRAM_RANGE = (2, 5)


@dataclass(frozen=True)
class FeatureOptions:
    """The options of feature extraction. Field names are the keys of the `features=` argument."""

    kind: str = "auto"
    """The content of an all-numeric table: "words", "numeric", or "auto" to infer it from sparsity.
    """
    stop_words: str | PathLike[str] | Iterable[str] | None = "auto"
    """A language, "none", a file path or a word list. "auto" means the list for `language` under
    the paper protocol, and no list otherwise.
    """
    stem: bool = False
    min_documents: int | None = None
    language: str | None = None
    """The language. It defaults to that of the stop list, or to English."""
    ngrams: int | None = None
    """The maximum length of word n-grams."""
    char_ngrams: int | str | tuple[int, int] | None = None
    """The length or length range of character n-grams: 4, "3-5" or (3, 5)."""
    wordnet: int | None = None
    """The hypernym depth. If set, each word's synsets and their hypernyms are added."""
    wordnet_stems: bool = False
    wordnet_dir: str | PathLike[str] | None = None
    select_words: bool = False
    """Whether words are subject to selection, in addition to WordNet concepts."""
    mail_rules: bool = False
    trust_headers: bool = False
    """Whether to read rule hits from X-Spam-Status headers instead of scanning."""
    smiles: str | None = None
    """The name of the SMILES column. A column named "smiles" is detected automatically."""
    tokens: str = "auto"
    """"words", as in the paper protocol, or "all" to add numbers, letters and punctuation."""
    protocol: ExperimentProtocol = ExperimentProtocol.PAPER
    """The protocol that determines unspecified options. The workflow sets it, not the user."""

    def __post_init__(self) -> None:
        """Validate the options that do not depend on the data, and normalize their values."""
        for name in ("stem", "wordnet_stems", "select_words", "mail_rules", "trust_headers"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise InputError(f"{name} must be True or False; got {value!r}.")
        if self.wordnet is not None:
            validate_integer(self.wordnet, "wordnet, the depth of hypernyms,", 0)
        elif self.wordnet_stems or self.wordnet_dir is not None:
            raise InputError(
                f"{format_option('wordnet_stems')} and {format_option('wordnet_dir')} need "
                f"{format_option('wordnet')}, the hypernym depth, to be set."
            )
        if not isinstance(self.wordnet_dir, str | PathLike | None):
            raise InputError(f"wordnet_dir must be a path; got {self.wordnet_dir!r}.")
        if self.trust_headers and not self.mail_rules:
            raise InputError(
                f"{format_option('trust_headers', True)} needs {format_option('mail_rules', True)}."
            )
        stop_words = _parse_stop_words(self.stop_words)
        language = self.language
        if language is None:
            language = str(stop_words) if stop_words in languages.LANGUAGES else "english"
        language = resolve_name(language, languages.LANGUAGES, "language")
        if self.stem and language not in languages.STEMMERS:
            raise InputError(
                f"The installed PyStemmer cannot stem {language}. Upgrade it, or omit "
                f"{format_option('stem', True)}."
            )
        vars(self).update(
            kind=resolve_name(self.kind, MATRIX_KINDS, "kind"),
            stop_words=stop_words,
            tokens=resolve_name(self.tokens, TOKEN_MODES, "kind of tokens"),
            language=language,
            char_ngrams=_parse_ngram_range(self.char_ngrams),
        )
        if self.min_documents is not None:
            vars(self).update(
                min_documents=validate_integer(self.min_documents, "min_documents", 1)
            )
        if self.ngrams is not None:
            vars(self).update(ngrams=_validate_ngram_length(self.ngrams, "ngrams"))

    @classmethod
    def get_option_names(cls) -> list[str]:
        """Return the names of the options that a user may set."""
        return [option.name for option in fields(cls) if option.name != "protocol"]

    @classmethod
    def from_mapping(cls, options: Mapping[str, Any] | None) -> FeatureOptions:
        """Return the options from a `features=` argument or a plan's [features] table."""
        if options is not None and not isinstance(options, Mapping):
            raise InputError(f"features must be a dict such as {{'stem': True}}; got {options!r}.")
        valid_names = cls.get_option_names()
        normalized = {
            str(key).replace("-", "_"): setting_value
            for key, setting_value in (options or {}).items()
        }
        return cls(
            **{
                resolve_name(key, valid_names, "feature option"): option_value
                for key, option_value in normalized.items()
            }
        )

    def with_protocol(self, protocol: ExperimentProtocol) -> FeatureOptions:
        """Return a copy that uses `protocol`."""
        return replace(self, protocol=protocol)

    @property
    def needs_text(self) -> bool:
        return bool(self.wordnet is not None or (self.ngrams or 1) > 1 or self.char_ngrams)

    @property
    def is_representation_tuned(self) -> bool:
        specified = (self.ngrams, self.char_ngrams, self.wordnet)
        return self.protocol.searches_text_representation and all(
            option is None for option in specified
        )

    def resolve_corpus_defaults(self, document_count: int, character_count: int) -> FeatureOptions:
        """Return a copy with `min_documents` and the n-gram options resolved for the corpus size.

        Rare terms and n-grams help if documents are numerous, or short and so share few words. A
        small corpus of long documents already has too many terms per label.
        """
        has_short_documents = character_count <= _MAX_SHORT_DOCUMENT_LENGTH * document_count
        uses_rare_terms = self.protocol.searches_text_representation and (
            has_short_documents or document_count > _MAX_SMALL_CORPUS_DOCUMENTS
        )
        min_documents = self.min_documents or (2 if uses_rare_terms else DEFAULT_MIN_DOCUMENTS)
        if not self.is_representation_tuned:
            return replace(self, min_documents=min_documents)
        ngrams = 2 if uses_rare_terms and character_count <= _MAX_CHARACTERS_FOR_BIGRAMS else 1
        char_ngrams = (
            _DEFAULT_CHAR_NGRAM_RANGE
            if has_short_documents and character_count <= _MAX_CHARACTERS_FOR_CHAR_NGRAMS
            else None
        )
        return replace(self, min_documents=min_documents, ngrams=ngrams, char_ngrams=char_ngrams)

    def classify_terms(self, terms: list[str]) -> Array | None:
        """Return the `TermKind` of each of `terms`, or None if only words are extracted."""
        if not self.protocol.keeps_all_tokens and self.tokens != "all":
            return None
        stop_list = sorted(languages.load_stop_words(str(self.language)))
        stop_words = set(Analyzer([], self.language if self.stem else None).stem_words(stop_list))
        return np.fromiter((classify_term(term, stop_words) for term in terms), np.int8, len(terms))

    def build_analyzer(self) -> Analyzer:
        """Return the `Analyzer` that these options specify."""
        keeps_all_tokens = self.protocol.keeps_all_tokens
        stop_words = cast(Any, self.stop_words)
        if stop_words == "auto":
            stop_words = () if keeps_all_tokens else self.language
        all_tokens = keeps_all_tokens if self.tokens == "auto" else self.tokens == "all"
        tokenizer = Tokenizer(all_tokens, self.language == "turkish")
        if isinstance(stop_words, str):
            stop_words = languages.load_stop_words(stop_words)
        lexicon = None
        if self.wordnet is not None:
            lexicon = load_lexicon(int(self.wordnet), bool(self.wordnet_stems), self.wordnet_dir)
        return Analyzer(
            sorted({token for word in stop_words for token in tokenizer.tokenize(word)}),
            self.language if self.stem else None,
            lexicon,
            self.ngrams or 1,
            _parse_ngram_range(self.char_ngrams),
            all_tokens,
            tokenizer.turkish_casing,
        )

    def find_derived_columns(self, table: Table) -> dict[str, str]:
        """Return the derivation method for each molecule or message column of `table`."""
        methods = {}
        if self.mail_rules:
            method = MAIL_HEADER_METHOD if self.trust_headers else MAIL_SCAN_METHOD
            methods = dict.fromkeys(find_message_columns(table), method)
        if self.smiles is not None:
            methods[resolve_name(self.smiles, table.header, "column")] = MOLECULES_METHOD
        elif column := find_smiles_column(table):
            methods[column] = MOLECULES_METHOD
        return methods


def _parse_stop_words(value: Any) -> str | tuple[str, ...]:
    """Return the stop list name or the stop words that `value` specifies."""
    names = ["auto", "none", *languages.STOP_WORD_LANGUAGES]
    if isinstance(value, str) and (value in names or not Path(value).expanduser().is_file()):
        return resolve_name(value, names, "stop list or file")
    if isinstance(value, str | PathLike):
        try:
            return tuple(Path(value).expanduser().read_text("utf-8-sig").split())
        except (OSError, UnicodeError) as error:
            raise InputError(f"Cannot read {value} as a UTF-8 list of words: {error}.") from None
    words = tuple(value) if isinstance(value, Iterable) else (value,) if value else ()
    if not all(isinstance(word, str) for word in words):
        raise InputError(f"stop_words must be a language, a file or a word list; got {value!r}.")
    return words


def _validate_ngram_length(value: Any, name: str) -> int:
    if validate_integer(value, name, 1) > MAX_NGRAM_LENGTH:
        raise InputError(f"{name} can be at most {MAX_NGRAM_LENGTH}; got {value}.")
    return int(value)


def _parse_ngram_range(value: Any) -> tuple[int, int] | None:
    if value is None:
        return None
    bounds = value if isinstance(value, tuple | list) else [value]
    if isinstance(value, str):
        bounds = [int(bound) if bound.strip().isdecimal() else value for bound in value.split("-")]
    lengths = [_validate_ngram_length(bound, "char_ngrams") for bound in bounds]
    if len(lengths) not in (1, 2) or lengths[0] > lengths[-1]:
        raise InputError(f"char_ngrams must be a length or a range such as 3-5; got {value!r}.")
    return lengths[0], lengths[-1]


@storable("featurizer", formerly={"columns_are_words": "columns_are_term_counts"})
@dataclass(frozen=True)
class Featurizer:
    """A fitted conversion from table columns to features."""

    columns: list[str]
    """The table columns that are used as features without conversion."""
    columns_are_term_counts: bool
    vocabularies: dict[str, list[str]]
    """The terms that are counted in each text column."""
    analyzer: Analyzer
    names: list[str]
    derived: dict[str, DerivedFeatures] = field(default_factory=dict)
    """The molecule and message columns. Their features follow `columns` and precede the terms."""
    date_features: dict[str, list[str]] = field(default_factory=dict)
    """The source column and date part of each feature between those of `derived` and the terms."""

    def __post_init__(self) -> None:
        if not {part for _, part in self.date_features.values()} <= {ELAPSED, *PART_CATEGORIES}:
            raise ValueError("date_features contains an unknown date part")

    @property
    def input_columns(self) -> list[str]:
        date_columns = [column for column, _ in self.date_features.values()]
        return [*dict.fromkeys([*self.columns, *self.derived, *date_columns, *self.vocabularies])]

    @property
    def date_categories(self) -> dict[str, list[str]]:
        """The categories of each nominal date feature."""
        return {
            name: PART_CATEGORIES[part]
            for name, (_, part) in self.date_features.items()
            if part in PART_CATEGORIES
        }

    def with_date_parts(self, date_parts: dict[str, list[str]]) -> Featurizer:
        """Return a copy with a feature for each of the parts that `date_parts` lists per column."""
        sources = [[column, part] for column, parts in date_parts.items() for part in parts]
        new_names = deduplicate_names([*self.names, *map(":".join, sources)])[len(self.names) :]
        index = len(self.names) - sum(map(len, self.vocabularies.values()))
        return replace(
            self,
            names=[*self.names[:index], *new_names, *self.names[index:]],
            date_features=dict(zip(new_names, sources, strict=True)),
        )

    def compute_date_parts(self, table: Table) -> list[Matrix]:
        """Return each of `date_features` for the rows of `table`, with shape [row, 1]."""
        return [
            compute_date_part(table.get_column(column), part)[:, None]
            for column, part in self.date_features.values()
        ]

    @property
    def reads_raw_mail(self) -> bool:
        return any(derived.method != MOLECULES_METHOD for derived in self.derived.values())

    def build_schema(self, table: Table) -> Schema:
        """Return the input schema. Derived columns are text, to preserve unseen values."""
        schema = Schema.from_table(table, self.input_columns)
        categories = {
            name: values for name, values in schema.categories.items() if name not in self.derived
        }
        text_columns: dict[str, ColumnKind] = dict.fromkeys(self.derived, "text")
        smiles_column = next(
            (
                name
                for name, derived_features in self.derived.items()
                if derived_features.method == MOLECULES_METHOD
            ),
            None,
        )
        required_columns = schema.required_columns | text_columns
        return replace(
            schema,
            required_columns=required_columns,
            categories=categories,
            smiles_column=smiles_column,
        )

    def extend_categories(self, schema: Schema) -> Schema:
        """Return `schema` with the categories of the date features too, to describe a model."""
        return replace(schema, categories=schema.categories | self.date_categories)

    def get_source_columns(self) -> list[str]:
        """Return the name of each feature's source column."""
        return [
            *self.columns,
            *(name for name, derived in self.derived.items() for _ in derived.names),
            *(column for column, _ in self.date_features.values()),
            *(name for name, terms in self.vocabularies.items() for _ in terms),
        ]

    def get_forced_mask(self) -> Array:
        """Return the mask of features that are exempt from selection: with WordNet, all
        non-concepts.
        """
        if not self.analyzer.lexicon:
            return np.zeros(len(self.names), dtype=bool)
        terms = [term for vocabulary in self.vocabularies.values() for term in vocabulary]
        is_word = [not term.startswith(CONCEPT_PREFIX) for term in terms]
        return np.array([True] * (len(self.names) - len(terms)) + is_word, dtype=bool)

    def transform(self, table: Table, context: ExecutionContext = DEFAULT_CONTEXT) -> Features:
        """Return the features of the rows of `table`."""
        derived_blocks = [
            derived.transform(name, table.get_strings(name), context)
            for name, derived in self.derived.items()
        ]
        counts = [
            self.analyzer.count_terms(table.texts[name], vocabulary)[0]
            for name, vocabulary in self.vocabularies.items()
        ]
        return self.assemble_features(table, derived_blocks, counts)

    def select_features(self, selected_indices: Array) -> Featurizer:
        """Return a featurizer for `selected_indices` only, in their original order."""
        is_selected = np.zeros(len(self.names), dtype=bool)
        is_selected[selected_indices] = True
        selection_flags = iter(is_selected.tolist())
        columns = [name for name in self.columns if next(selection_flags)]
        derived = {
            name: derived_features.select_features(selected_names)
            for name, derived_features in self.derived.items()
            if (
                selected_names := [
                    feature for feature in derived_features.names if next(selection_flags)
                ]
            )
        }
        date_features = {
            name: source for name, source in self.date_features.items() if next(selection_flags)
        }
        vocabularies = {
            name: selected_names
            for name, vocabulary in self.vocabularies.items()
            if (selected_names := [word for word in vocabulary if next(selection_flags)])
        }
        names = [self.names[index] for index in np.flatnonzero(is_selected)]
        analyzer = self.analyzer.select_terms(set().union(*vocabularies.values()))
        return Featurizer(
            columns,
            self.columns_are_term_counts,
            vocabularies,
            analyzer,
            names,
            derived,
            date_features,
        )

    def assemble_features(
        self, table: Table, derived_blocks: list[Matrix], counts: list[Matrix]
    ) -> Features:
        """Return `Features` from the columns of `table`, `derived_blocks` and the term `counts`."""
        names = np.array(self.names, dtype=object)
        values = table.select_columns(self.columns).values
        if self.columns_are_term_counts:
            words = to_canonical_csr(values)
            if not (words.data > 0).all():  # a missing or negative count is an absent word
                words = to_canonical_csr(replace_sparse_values(words, np.fmax(words.data, 0.0)))
            return Features(names, np.empty((table.row_count, 0)), np.zeros(0, dtype=bool), words)
        values = stack_columns([values, *derived_blocks, *self.compute_date_parts(table)])
        is_nominal = np.zeros(values.shape[1], dtype=bool)
        is_nominal[: len(self.columns)] = [name in table.categories for name in self.columns]
        is_nominal[len(is_nominal) - len(self.date_features) :] = [
            part in PART_CATEGORIES for _, part in self.date_features.values()
        ]
        return Features(
            names,
            values,
            is_nominal,
            stack_columns(counts or [make_empty_term_matrix(table.row_count)]),
        )


def fit_featurizer(
    table: Table, options: FeatureOptions, context: ExecutionContext = DEFAULT_CONTEXT
) -> tuple[Featurizer, Features]:
    """Return a featurizer and the features of `table`, computed once for all folds.

    Each row's values depend only on that row. A term below `min_documents` in all rows is also
    below it in every training set, so removing it here leaks nothing. Each fold reapplies the
    threshold to its training rows.
    """
    kind = options.kind
    is_representation_tuned = options.is_representation_tuned
    if kind == "words" and (table.categories or table.texts or table.values.min() < 0):
        raise InputError(
            f"{format_option('kind', 'words')} requires a table of numbers that are never negative."
        )
    are_term_counts = kind == "words" or (kind == "auto" and table.looks_like_word_counts())
    methods = options.find_derived_columns(table)
    texts = {name: strings for name, strings in table.texts.items() if name not in methods}
    if not texts and options.needs_text:
        raise InputError(
            "WordNet and n-grams need text, but the data has no text column. Declare one with "
            + format_per_interface(cli="--text", python="the `kinds` argument of `load`")
            + "."
        )
    options = options.resolve_corpus_defaults(
        table.row_count, sum(sum(map(len, strings)) for strings in texts.values())
    )
    min_documents = options.min_documents or DEFAULT_MIN_DOCUMENTS
    analyzer = options.build_analyzer() if texts else Analyzer([])

    columns = [name for name in table.value_column_names if name not in methods]
    names = list(columns)
    derived = {}
    derived_blocks = []
    for column, method in methods.items():
        values, derived_names = derive_features(
            method, column, table.get_strings(column), None, context
        )
        derived[column] = DerivedFeatures(method, derived_names)
        derived_blocks.append(values)
        names += (
            [f"{column}:{name}" for name in derived_names] if len(methods) > 1 else derived_names
        )
    vocabularies = {}
    blocks = []
    for column, documents in texts.items():
        counts, vocabularies[column] = analyzer.count_terms(documents, None, min_documents)
        blocks.append(counts)
        prefix = f"{column}:" if len(table.header) > 1 else ""
        names += [prefix + word for word in vocabularies[column]]
    if not names:
        raise InputError(
            f"No word occurs in {min_documents} or more documents. Add documents, or lower "
            f"{format_option('min_documents')}."
            if texts
            else "No message hits any rule. To use the words of the messages, omit "
            f"{format_option('mail_rules', True)}."
            if methods
            else "The data has no feature columns."
        )
    names = deduplicate_names(names) if texts or methods else names
    featurizer = Featurizer(columns, are_term_counts, vocabularies, analyzer, names, derived)
    features = featurizer.assemble_features(table, derived_blocks, blocks)
    if texts:
        kinds = options.classify_terms([term for terms in vocabularies.values() for term in terms])
        features.min_documents = min_documents
        features.term_kinds = kinds
        if is_representation_tuned and kinds is not None:
            features.representations = tuple(
                map(TextRepresentation, np.unique(map_kinds_to_blocks(kinds)).tolist())
            )
    return featurizer, features
