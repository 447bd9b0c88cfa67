"""Read WEKA's ARFF format, dense and sparse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import sparse

from featsift.arrays import Array, to_canonical_csr
from featsift.data.convert import validate_finite
from featsift.data.dataset import Dataset, FileMetadata
from featsift.data.dates import UNAMBIGUOUS_DATE, format_iso_date
from featsift.data.table import Table, deduplicate_names
from featsift.errors import InputError, format_count, format_names
from featsift.io.formats.java_dates import DatePattern
from featsift.io.formats.mulan import find_declared_labels
from featsift.io.source import ReadOptions, wrap_text_parser

# Commas and whitespace are separators. A quoted token keeps its quotes until it is parsed.
_TOKEN = re.compile(
    r"""'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"|%.*|[{}'"]|[^\s,{}%'"][^\s,{}%]*"""
)
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|u[0-9a-fA-F]{4}|.)")
_CONTROL_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass
class _Attribute:
    name: str
    kind: str
    codes: dict[str, int] = field(default_factory=dict)
    dates: DatePattern | None = None
    strings: dict[int, str] = field(default_factory=dict)

    def get_cells(self, row_count: int, omitted: str) -> list[str]:
        return [self.strings.get(row, omitted) for row in range(row_count)]

    def parse_number(self, token: str) -> float:
        if token in ("?", "<null>"):  # KEEL writes <null>.
            return np.nan
        value = _unquote_token(token)
        try:
            if self.kind == "nominal":
                return self.codes[value]
            if self.dates:
                return self.dates.parse_epoch_days(value)
            return float(value)
        except KeyError, ValueError, OverflowError:
            allowed = f"one of {format_names(self.codes)}" if self.kind == "nominal" else self.kind
            if self.dates:
                allowed = f"a date like {self.dates.pattern}"
            raise InputError(
                f"{self.name!r} must be {allowed}, not {format_names([value])}"
            ) from None


@dataclass
class _Header:
    relation: str = ""
    attributes: list[_Attribute] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    """The target attributes that KEEL's `@outputs` line declares."""


@wrap_text_parser
def read_arff(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read an ARFF file, with its instance weights and declared labels."""
    lines = _TokenizedLines(text)
    try:
        header = _read_header(lines)
        table, weights = _read_rows(lines, header.attributes)
    except InputError as error:
        raise InputError(f"{path}, line {lines.line_number}: {error.template}.") from None
    return Dataset(
        validate_finite(table),
        sample_weight=weights if (weights != 1).any() else None,
        file_metadata=_build_file_metadata(header, path, options),
    )


def has_declared_labels(header: str, path: Path, options: ReadOptions) -> bool:
    """Return whether the ARFF `header` declares labels in KEEL's, MEKA's or Mulan's convention."""
    try:
        return bool(
            _build_file_metadata(
                _read_header(_TokenizedLines(header)), path, options
            ).target_columns
        )
    except InputError:
        return False  # The reader reports the error.


def _build_file_metadata(header: _Header, path: Path, options: ReadOptions) -> FileMetadata:
    names = deduplicate_names(attribute.name for attribute in header.attributes)
    outputs = tuple(name for name in names if name in header.outputs)
    return FileMetadata(outputs or find_declared_labels(header.relation, names, path, options))


class _TokenizedLines(Iterator[list[str]]):
    """An iterator over the tokens of each non-empty line."""

    def __init__(self, text: str) -> None:
        self._lines = iter(text.split("\n"))
        self.line_number = 0

    def __next__(self) -> list[str]:
        for line in self._lines:
            self.line_number += 1
            tokens = _TOKEN.findall(line)
            if tokens and tokens[-1].startswith("%"):
                tokens.pop()
            if "'" in tokens or '"' in tokens:
                raise InputError("a quote is never closed")
            if tokens:
                return tokens
        raise StopIteration


def _unquote_token(token: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        code = match[1]
        if len(code) == 1:
            return _CONTROL_ESCAPES.get(code, code)
        code_point = int(code[1:], 16) if code[0] == "u" else int(code, 8)
        return "\ufffd" if 0xD800 <= code_point <= 0xDFFF else chr(code_point)

    return _ESCAPE.sub(unescape, token[1:-1]) if token[0] in "'\"" else token


def _read_header(lines: _TokenizedLines) -> _Header:
    header = _Header()
    for tokens in lines:
        keyword = tokens[0].lower()
        if keyword == "@attribute":
            while "{" in tokens and "}" not in tokens and (next_tokens := next(lines, None)):
                tokens += next_tokens
            header.attributes.append(_parse_attribute(tokens))
        elif keyword == "@data" and header.attributes:
            return header
        elif keyword == "@relation":
            header.relation = " ".join(map(_unquote_token, tokens[1:]))
        elif keyword in ("@outputs", "@output"):
            header.outputs = list(map(_unquote_token, tokens[1:]))
        elif keyword not in ("@inputs", "@input"):
            raise InputError(f"expected @attribute, found {format_names(tokens[:1])}")
    raise InputError("the file ends before its @data line")


def _parse_attribute(tokens: list[str]) -> _Attribute:
    if len(tokens) < 3:
        raise InputError("@attribute needs a name and a type")
    name = _unquote_token(tokens[1])
    kind = tokens[2].lower().partition("[")[0]
    if kind == "{":
        if "}" not in tokens[3:]:
            raise InputError(f"the values of {name!r} have no closing brace")
        values = dict.fromkeys(map(_unquote_token, tokens[3 : tokens.index("}", 3)]))
        return _Attribute(name, "nominal", {value: code for code, value in enumerate(values)})
    if kind in ("numeric", "real", "integer"):
        return _Attribute(name, "numeric")
    if kind == "string":
        return _Attribute(name, "string")
    if kind == "date":
        pattern = _unquote_token(tokens[3]) if len(tokens) > 3 else "yyyy-MM-dd'T'HH:mm:ss"
        return _Attribute(name, "date", dates=DatePattern(pattern))
    raise InputError(
        f"{name!r} has the type {tokens[2]!r}; use numeric, string, date or a list in braces"
    )


def _read_rows(lines: _TokenizedLines, attributes: list[_Attribute]) -> tuple[Table, Array]:
    row_pointers = [0]
    column_indices = []
    numbers = []
    weights = []
    has_sparse_rows = False
    for row, tokens in enumerate(lines):
        weights.append(1.0)
        if len(tokens) > 3 and tokens[-1] == "}" and tokens[-3] == "{":
            weights[-1] = _Attribute("the row's weight", "numeric").parse_number(tokens[-2])
            tokens = tokens[:-3]
        has_sparse_rows |= tokens[0] == "{"
        for column_index, token in _iterate_row_cells(tokens, len(attributes)):
            attribute = attributes[column_index]
            if attribute.kind == "string":
                attribute.strings[row] = "" if token == "?" else _unquote_token(token)
                continue
            number = attribute.parse_number(token)
            if attribute.kind == "date":
                attribute.strings[row] = format_iso_date(number)
            if number:
                column_indices.append(column_index)
                numbers.append(number)
        row_pointers.append(len(numbers))
    row_count = len(row_pointers) - 1
    if not row_count:
        raise InputError("no rows follow @data")

    names = deduplicate_names(attribute.name for attribute in attributes)
    named_attributes = list(zip(names, attributes, strict=True))
    values = sparse.csr_array(
        (numbers, column_indices, row_pointers), (row_count, len(names)), np.float64
    )
    values = values[:, [i for i, attribute in enumerate(attributes) if attribute.kind != "string"]]
    table = Table(
        names,
        to_canonical_csr(values) if has_sparse_rows else values.toarray(),
        {
            name: list(attribute.codes) or [""]
            for name, attribute in named_attributes
            if attribute.kind == "nominal"
        },
        {
            name: attribute.get_cells(row_count, "")
            for name, attribute in named_attributes
            if attribute.kind == "string"
        },
        {
            name: attribute.get_cells(row_count, format_iso_date(0))
            for name, attribute in named_attributes
            if attribute.kind == "date"
        },
        notations={
            name: UNAMBIGUOUS_DATE
            for name, attribute in named_attributes
            if attribute.kind == "date"
        },
    )
    return table, np.array(weights)


def _iterate_row_cells(tokens: list[str], width: int) -> Iterator[tuple[int, str]]:
    if tokens[0] != "{":
        if len(tokens) != width:
            raise InputError(f"{format_count(len(tokens), 'value')} for {width} attributes")
        return enumerate(tokens)
    indices = tokens[1:-1:2]
    if tokens[-1] != "}" or len(tokens) % 2:
        raise InputError("a sparse row must look like {0 1.5, 3 yes}")
    column_indices = [
        int(index) if index.isdecimal() and len(index) < 12 else width for index in indices
    ]
    if max(column_indices, default=0) >= width or len(set(column_indices)) < len(column_indices):
        raise InputError(f"a sparse row's indices must be distinct, from 0 to {width - 1}")
    return zip(column_indices, tokens[2:-1:2], strict=True)
