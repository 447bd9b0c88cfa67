"""Serialize tables as CSV, ARFF or SVMlight text."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy import sparse

from featsift.arrays import stack_columns, to_canonical_csr
from featsift.data.dates import DATE_NOTATIONS, format_iso_date
from featsift.data.table import Table, to_canonical_string
from featsift.errors import InputError

_FORMULA_PATTERN = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER_PATTERN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)

TableWriter = Callable[[Table, str | None], str]


def format_csv(
    header: Sequence[str], rows: Iterable[Sequence[object]], separator: str = ","
) -> str:
    """Return CSV text. A cell that a spreadsheet would evaluate gets a leading apostrophe."""
    return _format_delimited(header, (map(_escape_formula, row) for row in rows), separator)


def _escape_formula(cell: object) -> str:
    text = "" if cell is None else str(cell)
    is_formula = (
        _FORMULA_PATTERN.match(text)
        and text not in ("+", "-")
        and not _NUMBER_PATTERN.fullmatch(text)
    )
    return "'" + text if is_formula else text


def _format_delimited(header: Sequence[str], rows: Iterable[Iterable[str]], separator: str) -> str:
    lines: list[str] = []
    # csv quotes cells that contain a character of the line terminator, so keep the default CRLF.
    writer = csv.writer(SimpleNamespace(write=lines.append), delimiter=separator)
    writer.writerow(map(_escape_formula, header))
    writer.writerows(rows)
    return "".join(line[:-2] + "\n" for line in lines)


def select_table_writer(file: Path) -> TableWriter:
    """Return the serializer for `file`, a function of a table and its target column name."""
    writers: dict[str, TableWriter] = {
        ".csv": lambda table, _: _format_delimited(table.header, _iterate_csv_rows(table), ","),
        ".tsv": lambda table, _: _format_delimited(table.header, _iterate_csv_rows(table), "\t"),
        ".arff": _format_arff,
        ".svm": _format_svmlight,
        ".svmlight": _format_svmlight,
        ".libsvm": partial(_format_svmlight, include_comments=False),
    }
    if file.suffix.lower() not in writers:
        raise InputError(f"Cannot tell the format of {file}. End it in {', '.join(writers)}.")
    return writers[file.suffix.lower()]


def _iterate_stored_cells(
    table: Table, string_columns: dict[str, list[str]]
) -> Iterator[dict[int, str]]:
    """Yield each row's `string_columns` cells and nonzero numbers, keyed by column index."""
    index_by_name = {name: index for index, name in enumerate(table.header)}
    column_indices = np.array(
        [index_by_name[name] for name in table.value_column_names], dtype=np.int64
    )
    matrix = to_canonical_csr(table.values)
    for row in range(table.row_count):
        span = slice(matrix.indptr[row], matrix.indptr[row + 1])
        numbers = map(to_canonical_string, matrix.data[span].tolist())
        cells = dict(zip(column_indices[matrix.indices[span]].tolist(), numbers, strict=True))
        yield cells | {index_by_name[name]: column[row] for name, column in string_columns.items()}


def _to_dense_row(cells: dict[int, str], width: int) -> list[str]:
    row = ["0"] * width
    for index, cell in cells.items():
        row[index] = cell
    return row


def _iterate_csv_rows(table: Table) -> Iterator[list[str]]:
    """Return the rows of `table`, preserving the text of dates, strings and standard numbers."""

    def format_column(name: str) -> list[str]:
        cells = table.get_strings(name)
        if table.get_kind(name) != "numeric" or table.notations.get(name) in DATE_NOTATIONS:
            return list(map(_escape_formula, cells))
        pairs = zip(cells, table.get_column(name).tolist(), strict=True)
        return [
            cell
            if _NUMBER_PATTERN.fullmatch(cell) and float(cell) == number
            else to_canonical_string(number)
            for cell, number in pairs
        ]

    string_columns = {
        name: format_column(name) for name in (*table.texts, *table.categories, *table.raw_cells)
    }
    return (
        _to_dense_row(cells, len(table.header))
        for cells in _iterate_stored_cells(table, string_columns)
    )


def _get_category_values(table: Table, name: str) -> list[str]:
    """Return each row's category in column `name`. A value with no code was unseen in training."""
    pairs = zip(table.get_column(name).tolist(), table.get_strings(name), strict=True)
    return [cell if code != code else table.categories[name][int(code)] for code, cell in pairs]


def _format_arff(table: Table, target: str | None) -> str:
    def quote(text: str) -> str:
        escaped = re.sub(r"[\\'\"%]", r"\\\g<0>", text)
        return "'" + escaped.replace("\n", r"\n").replace("\r", r"\r").replace("\t", r"\t") + "'"

    lines = ["@relation featsift", ""]
    string_columns = {}
    for name in table.header:
        kind = "numeric"
        cells = None
        if name in table.texts:
            kind = "string"
            cells = table.texts[name]
        elif name in table.categories:
            cells = _get_category_values(table, name)
            values = dict.fromkeys([*table.categories[name], *sorted(set(cells) - {""})])
            kind = "{" + ",".join(map(quote, values or [""])) + "}"
        elif table.notations.get(name) in DATE_NOTATIONS:
            kind = "date"
            cells = list(map(format_iso_date, table.get_column(name).tolist()))
        if cells is not None:
            string_columns[name] = [cell and quote(cell) for cell in cells]
        lines.append(f"@attribute {quote(name)} {kind}")
    lines += ["", "@data"]
    for row in _iterate_stored_cells(table, string_columns):
        if sparse.issparse(table.values):
            lines.append(
                "{" + ",".join(f"{index} {row[index] or '?'}" for index in sorted(row)) + "}"
            )
        else:
            lines.append(",".join(cell or "?" for cell in _to_dense_row(row, len(table.header))))
    return "\n".join(lines) + "\n"


def _encode_svmlight_labels(
    table: Table, target: str | None, is_svmlight: bool
) -> tuple[list[str], list[str]]:
    """Return each row's label field, and the comment lines that map class numbers to names."""
    if not target:
        return ["0"] * table.row_count, []
    if table.get_kind(target) == "numeric":  # 0 is a valid regression target, so missing is `nan`
        return [
            to_canonical_string(value) or "nan" for value in table.get_column(target).tolist()
        ], []
    labels = _get_category_values(table, target)
    classes = table.categories[target]
    number_by_label = {label: label for label in classes}
    comment_lines = []
    # 0 denotes an unlabeled row, in which case it cannot also be a class.
    is_ternary = is_svmlight and {c.lstrip("+") for c in classes} == {"-1", "0", "1"}
    is_zero_reserved = "" in labels or is_ternary
    if not all(re.fullmatch(r"[+-]?\d+", c) for c in classes) or (
        is_zero_reserved and "0" in classes
    ):
        number_by_label = {label: str(number) for number, label in enumerate(classes, start=1)}
        comment_lines = [
            f"# label {number}: {label!r}" for label, number in number_by_label.items()
        ]
    return [number_by_label.get(label, "0") for label in labels], comment_lines


def _format_svmlight(table: Table, target: str | None, include_comments: bool = True) -> str:
    """Return SVMlight text, with comments that name each feature index and label.

    LIBSVM allows no comments, so it needs `include_comments=False`.
    """
    features = table.drop_columns([*table.texts, *([target] if target else [])])
    numeric = features.drop_columns(features.categories)
    names = list(numeric.header)
    blocks = [numeric.values]
    for name, values in features.categories.items():
        names += [f"{name}={value}" for value in values]
        blocks.append(features.get_column(name)[:, None] == np.arange(len(values)))
    matrix = to_canonical_csr(stack_columns(blocks))
    lines = [f"# feature {index}: {name!r}" for index, name in enumerate(names, start=1)]
    labels, label_comments = _encode_svmlight_labels(table, target, include_comments)
    lines = lines + label_comments if include_comments else []
    for row, label in enumerate(labels):
        span = slice(matrix.indptr[row], matrix.indptr[row + 1])
        cells = zip(matrix.indices[span].tolist(), matrix.data[span].tolist(), strict=True)
        words = [label, *(f"{i + 1}:{to_canonical_string(v) or 'nan'}" for i, v in cells)]
        ids = " ".join(word for column in table.texts.values() for word in column[row].split())
        lines.append(" ".join(words) + (f" # {ids}" if ids and include_comments else ""))
    return "\n".join(lines) + "\n"
