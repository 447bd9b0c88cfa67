"""Infer a table's decimal mark, and reject numbers such as 12.500 where it is ambiguous."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from featsift.data.schema import Schema
from featsift.data.value_parsing import normalize_cell, parse_number
from featsift.errors import InputError, format_option
from featsift.io.source import ReadOptions

# The mark in 1,234 or 1.234 is either a decimal mark or a thousands separator.
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DIGITS_WITH_MARK = re.compile(r"[^\w.,]{0,3}\d*[.,][\d.,]*\d([eE][+-]?\d+)?[^\w.,]{0,2}")
_AFFIXED_NUMBER = re.compile(r"[^\w.,]{0,3}(?P<digits>\d[\d.,]*)\W{0,2}(?P<unit>[^\W\d]{1,8})?")
_DECIMAL_POINT_CURRENCY = re.compile("[$£¥]")
_MAX_CELLS = 50_000
_DECISIVE_VOTES = 1000
_MAX_CELL_LENGTH = 40


@dataclass(frozen=True)
class _DottedColumn:
    """A column in which every number with a point has the form 12.500."""

    name: str
    example: str
    min_value: float
    """The smallest magnitude among those numbers, with the point read as a decimal mark."""
    looks_grouped: bool
    """Whether the column's integers are inconsistent with a decimal reading."""


def infer_decimal_mark(rows: Iterable[Sequence[str]], separator: str, options: ReadOptions) -> str:
    """Return "." or ",". `rows` starts with the header, and is consumed only as far as needed."""
    votes: Counter[str] = Counter()
    sample = []
    for row in _limit_cells(rows):
        sample.append(row)
        for cell in row:
            votes.update(get_implied_mark(cell))
            if votes.total() >= _DECISIVE_VOTES:
                break
        if votes.total() >= _DECISIVE_VOTES:
            break
    if votes.total():
        return "," if votes[","] > votes["."] else "."
    return _resolve_ambiguous_numbers(sample, separator, options)


def _limit_cells(rows: Iterable[Sequence[str]]) -> Iterator[list[str]]:
    remaining = _MAX_CELLS
    for row in rows:
        yield [cell.strip() for cell in row[:remaining]]
        if (remaining := remaining - len(row)) <= 0:
            return


def _match_number(cell: str) -> re.Match[str] | None:
    return _AFFIXED_NUMBER.fullmatch(cell) if len(cell) < _MAX_CELL_LENGTH else None


def get_implied_mark(cell: str) -> str:
    """Return the only decimal mark under which `cell` is a number, or an empty string."""
    if len(cell) >= _MAX_CELL_LENGTH or not _DIGITS_WITH_MARK.fullmatch(cell):
        return ""
    if (number := _match_number(cell)) and _AMBIGUOUS.fullmatch(number["digits"]):
        return "." if "," in cell and _DECIMAL_POINT_CURRENCY.search(cell) else ""
    last_mark, other_mark = (",", ".") if cell.rfind(",") > cell.rfind(".") else (".", ",")
    mark = last_mark if cell.count(last_mark) == 1 else other_mark
    return "" if parse_number(cell, mark) is None else mark


def _resolve_ambiguous_numbers(rows: list[list[str]], separator: str, options: ReadOptions) -> str:
    schema = options.schema
    training_mark = (
        schema.layout.decimal if schema and schema.layout.separator == separator else None
    )
    if training_mark == ",":
        return training_mark
    comma_example = next((cell for row in rows for cell in row if _has_ambiguous_comma(cell)), None)
    dotted = list(_find_dotted_columns(rows))
    if schema:
        dotted = [column for column in dotted if _may_be_grouped(column, schema)]
    elif separator != ";":  # Semicolons are the list separator of decimal-comma locales.
        dotted = [column for column in dotted if column.looks_grouped or "€" in column.example]
    elif any(column.looks_grouped for column in dotted):
        return ","
    if comma_example and not training_mark:
        if separator != ";" and not options.all_text:
            raise _build_ambiguity_error("comma", comma_example)
        return ","
    if dotted and not options.all_text:
        raise _build_ambiguity_error("point", dotted[0].example)
    return "."


def _has_ambiguous_comma(cell: str) -> bool:
    number = _match_number(cell) if "," in cell else None
    return bool(number and not number["unit"] and _AMBIGUOUS.fullmatch(number["digits"]))


def _find_dotted_columns(rows: list[list[str]]) -> Iterator[_DottedColumn]:
    for cells in zip_longest(*rows, fillvalue=""):
        if not any("." in cell for cell in cells):
            continue
        digits = {cell: number["digits"] for cell in cells if (number := _match_number(cell))}
        dotted = {cell: text for cell, text in digits.items() if "." in text}
        if not dotted or not all(map(_AMBIGUOUS.fullmatch, dotted.values())):
            continue
        # Negative integers are skipped, because they are often missing-value codes.
        integers = [
            int(text) for cell, text in digits.items() if text.isdecimal() and cell[0] != "-"
        ]
        max_integer = max(integers, default=0)
        # A fixed format writes 950.000 beside 12.500, and the shortest format 950 beside 12.5.
        is_padded = any(text.endswith("0") for text in dotted.values())
        looks_grouped = (1 if is_padded else 100) <= max_integer < 1000
        min_value = min(map(float, dotted.values()))
        yield _DottedColumn(normalize_cell(cells[0]), next(iter(dotted)), min_value, looks_grouped)


def _may_be_grouped(column: _DottedColumn, schema: Schema) -> bool:
    """Return whether training makes a thousands separator plausible in this column of new rows."""
    has_evidence = column.looks_grouped or schema.layout.decimal == ","
    indices = {name.casefold(): index for index, name in enumerate(schema.required_columns)}
    index = indices.get(column.name.casefold())
    if index is None:
        return has_evidence and column.name not in schema.header
    if schema.training_ranges is None:
        return has_evidence
    low, high = schema.training_ranges[index]
    is_in_scale = 1000 * column.min_value <= 2 * max(abs(low), abs(high))
    has_integer_bounds = low.is_integer() and high.is_integer()
    return bool(is_in_scale and (has_evidence or has_integer_bounds or column.min_value < low))


def _build_ambiguity_error(mark_name: str, cell: str) -> InputError:
    return InputError(
        f"The {mark_name} in {cell!r} could be a decimal mark or a thousands separator. State the "
        f"decimal mark with {format_option('decimal', ',')} or {format_option('decimal', '.')}"
    )
