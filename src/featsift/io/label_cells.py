"""Parsing of the cells of a label column, shared by the whole-file and the chunk readers."""

import re

from featsift.arrays import Array
from featsift.data.labels import parse_label_sets
from featsift.data.table import Table
from featsift.data.value_parsing import get_categorical_na_values
from featsift.errors import format_count
from featsift.warning_records import WarningRecord

_LIST_PATTERN = re.compile(r"\[.*\]|\{.*\}|\(.*\)|c\(.*\)", re.DOTALL)
_ITEM_PATTERN = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""")


def build_excluded_rows_warning(code: str, count: int, column: str) -> WarningRecord:
    """Return the warning that `count` rows were excluded for a missing value in `column`."""
    return WarningRecord(
        code, f"Set aside {format_count(count, 'row')} with no value in {column!r}."
    )


def get_label_cells(table: Table, target: str, not_missing: tuple[str, ...] = ()) -> list[str]:
    """Return the cells of column `target`, with an empty string for each missing label."""
    cells = table.get_strings(target)
    na_values = (
        () if target in table.categories else get_categorical_na_values(set(cells), not_missing)
    )
    return ["" if cell in na_values else cell for cell in cells]


def parse_multilabel_cells(
    cells: list[str], separator: str | bool
) -> tuple[Array, list[WarningRecord]]:
    """Return the label set of each cell, and the warnings from parsing.

    Unless `separator` is a string, cells are parsed as Python, JSON or R list literals, or else
    split at `|`, `;` or `,`.
    """
    if not isinstance(separator, str) and all(
        _LIST_PATTERN.fullmatch(cell) for cell in cells if cell
    ):
        list_bodies = (cell.removeprefix("c")[1:-1] for cell in cells)
        return parse_label_sets([map("".join, _ITEM_PATTERN.findall(body)) for body in list_bodies])
    if not isinstance(separator, str):
        separator = next(
            (candidate for candidate in "|;," if any(candidate in cell for cell in cells)), "|"
        )
    return parse_label_sets([cell.split(separator) for cell in cells])
