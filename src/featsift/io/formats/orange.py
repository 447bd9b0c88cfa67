"""Read Orange tables, whose header declares each column's type and role."""

import csv
import re
from dataclasses import dataclass, replace
from pathlib import Path

from featsift.data.dataset import Dataset, FileMetadata
from featsift.data.table import ColumnKind
from featsift.data.task_inference import CLASSIFICATION
from featsift.data.value_parsing import normalize_cell
from featsift.errors import InputError, format_names
from featsift.io.delimited.reader import read_delimited_lines
from featsift.io.delimited.records import format_delimited_lines
from featsift.io.source import ReadOptions, wrap_text_parser

_KINDS: dict[str, ColumnKind] = {
    **dict.fromkeys(("c", "continuous", "n", "numeric", "t", "time"), "numeric"),
    **dict.fromkeys(("d", "discrete", "categorical"), "nominal"),
    **dict.fromkeys(("s", "string", "text"), "text"),
}
_ROLES = {word: role for role in ("class", "meta", "ignore", "weight") for word in (role, role[0])}
_PREFIXED_NAME = re.compile(r"(?=[^#])([cmi]?)([CDST]?)#(\w.*)", re.DOTALL)
_MAX_SEARCHED_LINES = 10
_WORD = re.compile(r"(?:\\.|\S)+")  # A space within a word is escaped.


@dataclass(frozen=True)
class _Column:
    name: str
    kind: ColumnKind | None
    roles: set[str]


@dataclass(frozen=True)
class OrangeHeader:
    """The columns, separator and line range of an Orange header."""

    columns: list[_Column]
    separator: str
    line_range: range


def parse_orange_header(lines: list[str]) -> OrangeHeader | None:
    """Parse three lines of names, types and flags, or one of names like `cD#species`; else None."""
    first_lines = lines[:_MAX_SEARCHED_LINES]
    # Data values can contain one separator more often than the actual one occurs.
    separators = sorted("\t,;", key="".join(first_lines).count, reverse=True)
    return next(filter(None, (_parse_header(first_lines, s) for s in separators)), None)


def _parse_header(first_lines: list[str], separator: str) -> OrangeHeader | None:
    try:
        rows = [
            [c.strip() for c in next(csv.reader([line], delimiter=separator))]
            for line in first_lines
        ]
    except csv.Error:
        return None
    non_empty_indices = [index for index, row in enumerate(rows) if any(row)]
    # Full-word flags are accepted on any line; abbreviated or absent flags only on the third.
    triples = [
        (triple, True)
        for triple in zip(
            non_empty_indices, non_empty_indices[1:], non_empty_indices[2:], strict=False
        )
    ]
    for (names, types, flags), has_full_words in [
        *triples,
        *[((0, 1, 2), False)] * (len(rows) > 2),
    ]:
        if columns := _parse_three_line_header(
            rows[names], rows[types], rows[flags], has_full_words
        ):
            return OrangeHeader(columns, separator, range(names, flags + 1))
    columns = _parse_prefixed_names(rows[0])
    return OrangeHeader(columns, separator, range(1)) if columns else None


def _parse_three_line_header(
    names: list[str], types: list[str], flags: list[str], has_full_words: bool
) -> list[_Column] | None:
    if len(names) < max(len(types), len(flags), 2):
        return None
    types, flags = (row + [""] * (len(names) - len(row)) for row in (types, flags))
    words = [[word for word in _WORD.findall(cell) if "=" not in word] for cell in flags]
    # A type may also be the list of a column's categories.
    invalid_count = sum(
        bool(kind and kind not in _KINDS and " " not in kind) or not set(cell) <= set(_ROLES)
        for kind, cell in zip(types, words, strict=True)
    )
    is_typed = 2 * sum(kind in _KINDS for kind in types) > len(types)
    if has_full_words:
        has_role = any(len(word) > 1 and word in _ROLES for cell in words for word in cell)
        is_header = has_role and invalid_count <= is_typed and any(types)
    else:
        # Data rows can resemble flags.
        is_header = is_typed and not invalid_count and not all(words)
    if not is_header:
        return None
    return [
        _Column(
            name,
            _KINDS.get(kind, "nominal" if " " in kind else None),
            {_ROLES[word] for word in cell if word in _ROLES},
        )
        for name, kind, cell in zip(names, types, words, strict=True)
    ]


def _parse_prefixed_names(names: list[str]) -> list[_Column] | None:
    columns = [
        _Column(match[3], _KINDS.get(match[2].lower()), {_ROLES[role] for role in match[1]})
        if (match := "#" in name and _PREFIXED_NAME.fullmatch(name))
        else _Column(name, None, set())
        for name in names
    ]
    return (
        columns
        if len(names) > 1 and sum(bool(c.kind) + len(c.roles) for c in columns) > 1
        else None
    )


@wrap_text_parser
def read_orange(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read a text file with an Orange header."""
    lines = text.split("\n")
    if not (header := parse_orange_header(lines)):
        raise InputError(f"{path} does not begin with Orange's lines of names, types and flags.")
    return read_orange_rows(header, lines, path, options)


def read_orange_rows(
    header: OrangeHeader, lines: list[str], path: Path, options: ReadOptions
) -> Dataset:
    """Parse the `lines` below `header` as delimited text, applying its types and roles."""
    columns = [replace(column, name=normalize_cell(column.name)) for column in header.columns]
    names = format_delimited_lines([[column.name for column in columns]], header.separator)[0]
    first = header.line_range.start
    end = header.line_range.stop
    lines[first:end] = [names, *[""] * (end - first - 1)]
    kinds = {column.name: column.kind for column in columns if column.kind}
    kinds |= {column.name: "text" for column in columns if "ignore" in column.roles}
    specified = {normalize_cell(name).casefold() for name in options.kinds}
    kinds = {name: kind for name, kind in kinds.items() if name.casefold() not in specified}
    options = replace(
        options,
        separator=header.separator,
        header=True,
        skip=first,
        kinds=kinds | {**options.kinds},
    )
    data = read_delimited_lines(lines, path, options, header.separator)

    def get_columns_with_roles(*roles: str) -> tuple[str, ...]:
        present = set(data.table.header)
        return tuple(c.name for c in columns if c.roles & {*roles} and c.name in present)

    non_features = get_columns_with_roles("meta", "ignore", "weight")
    if all(column.roles for column in columns):  # Orange stores a corpus's text as meta columns.
        documents = {
            name for name in get_columns_with_roles("meta") if data.table.get_kind(name) == "text"
        }
        non_features = tuple(name for name in non_features if name not in documents)
    is_classification = any("class" in c.roles and c.kind == "nominal" for c in columns)
    weights = next(iter(get_columns_with_roles("weight")), None)
    task = CLASSIFICATION if is_classification else None
    metadata = FileMetadata(get_columns_with_roles("class"), non_features, weights, task)
    role_note = f" It marks {format_names(non_features)} as no features." if non_features else ""
    return replace(data, file_metadata=metadata).with_notes(f"The header is Orange's.{role_note}")
