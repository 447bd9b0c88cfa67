"""Handle irregular lines of a delimited file: totals, footnotes, unbalanced quotes, short rows."""

import csv
import math
import re
from itertools import islice

from featsift.data.schema import Schema
from featsift.data.value_parsing import (
    is_missing_number,
    is_number_or_date,
    normalize_cell,
    parse_number,
)
from featsift.errors import InputError, format_count, format_names
from featsift.io.delimited.dialect import COMMENT_PREFIXES, Dialect
from featsift.io.delimited.records import Record, iterate_records
from featsift.io.source import ReadOptions
from featsift.warning_records import WarningRecord

_SUMMARY_PATTERN = re.compile(
    r"(grand |sub)?(totals?|sum|mean|average|summe|gesamt):?", re.IGNORECASE
)
_FOOTNOTE_PATTERN = re.compile(r"(source|notes?)\b|\(\d+ rows?\)", re.IGNORECASE)
_MAX_FOOTER_LINES = 30


def clear_non_data_lines(
    lines: list[str], dialect: Dialect, options: ReadOptions
) -> list[WarningRecord]:
    """Blank the non-data `lines` in place, preserving line numbers, and return the warnings.

    With `options.schema`, every row needs a prediction, so a footer needs stronger evidence.
    """
    first_line = dialect.first_data_line
    schema = options.schema
    warning_records = []
    header = lines[first_line - 1] if dialect.column_names and dialect.column_count > 1 else ""
    lines[:first_line] = [""] * first_line
    if header and (
        repeated_indices := [index for index, line in enumerate(lines) if line == header]
    ):
        line_count = format_count(len(repeated_indices), "line")
        location = f"{line_count} from line {repeated_indices[0] + 1 + options.line_offset}"
        message = f"Skipped the header where it is repeated, on {location} on."
        warning_records.append(WarningRecord("repeated-header", message))
        for index in repeated_indices:
            lines[index] = ""
    end = _clear_trailing_padding(lines, len(lines), dialect)
    for index in range(end - 1, max(first_line, end - _MAX_FOOTER_LINES), -1):
        if lines[index].count('"') % 2:
            break
        if row := next(iterate_records([lines[index]], dialect.separator), None):
            is_note = _is_footnote(row, lines[index - 1], dialect)
            if schema:
                is_note = is_note and not _may_be_data_row(row, lines[index - 1], dialect, schema)
                is_total = _matches_column_totals(row, lines, index, dialect)
            else:
                is_total = _looks_like_total(row, lines, index, dialect)
            if not is_note and not is_total:
                break
            line = index + 1 + options.line_offset
            cells = format_names(row.non_empty_cells, 2)
            message = f"Skipped line {line}, a total or a note under the table: {cells}."
            warning_records.append(WarningRecord("footer", message))
        lines[index] = ""
    return warning_records


def _clear_trailing_padding(lines: list[str], end: int, dialect: Dialect) -> int:
    """Blank the empty spreadsheet rows just above `end`, and return the index of the first."""
    while end and not lines[end - 1].replace('""', "").strip(dialect.separator + " \t"):
        end -= 1
        lines[end] = ""
    return end


def _is_footnote(row: Record, line_above: str, dialect: Dialect) -> bool:
    first_cell = row.non_empty_cells[0]
    if first_cell == "```" or (
        len(row.cells) < dialect.column_count and first_cell.startswith(COMMENT_PREFIXES)
    ):
        return True
    if (
        dialect.column_count < 2
        or len(row.non_empty_cells) > 1
        or is_number_or_date(first_cell)
        or is_missing_number(first_cell)
    ):
        return False
    follows_blank = not line_above.strip(dialect.separator + " ") and " " in first_cell
    return follows_blank or (dialect.column_count > 2 and bool(_FOOTNOTE_PATTERN.match(first_cell)))


def _may_be_data_row(row: Record, line_above: str, dialect: Dialect, schema: Schema) -> bool:
    """Return whether the only cell of `row` may be a document, a category or an id."""
    if len(row.cells) < dialect.column_count or row.non_empty_cells[0] == "```":
        return False
    index = next(index for index, cell in enumerate(row.cells) if cell.strip())
    name = (
        normalize_cell(dialect.column_names[index]).casefold()
        if dialect.column_names and index < dialect.column_count
        else ""
    )
    kinds = [
        kind
        for column_name, kind in schema.required_columns.items()
        if column_name.casefold() == name
    ]
    if kinds:
        return kinds != ["numeric"]
    follows_blank = not line_above.strip(dialect.separator + " ")
    return index > 0 or not (follows_blank or ":" in row.non_empty_cells[0])


def _matches_column_totals(row: Record, lines: list[str], index: int, dialect: Dialect) -> bool:
    """Return whether `row` holds the column totals. The label "Total" alone may be a company."""
    word = row.non_empty_cells[0]
    if not _SUMMARY_PATTERN.fullmatch(word):
        return False
    summary_cells = {
        column: cell
        for column, cell in enumerate(map(str.strip, row.cells))
        if cell != word and not is_missing_number(cell)
    }
    rows_above = list(iterate_records(lines[:index], dialect.separator))
    data_rows = [
        other for other in rows_above if not _SUMMARY_PATTERN.fullmatch(other.non_empty_cells[0])
    ]
    expected_statistic = "mean" if word.casefold().startswith(("mean", "average")) else "sum"
    for rows in (rows_above, data_rows):
        # In a column of rates, a total row holds the mean.
        matches = [
            _find_matching_statistics(cell, rows, column, dialect)
            for column, cell in summary_cells.items()
        ]
        if all(matches) and any(expected_statistic in names for names in matches):
            return True
    return False


def _find_matching_statistics(
    cell: str, rows: list[Record], column: int, dialect: Dialect
) -> list[str]:
    """Return which of "sum" and "mean" of `column` equal `cell`, up to rounding."""
    cells = (row.cells[column].strip() for row in rows if column < len(row.cells))
    parsed = (parse_number(other, dialect.decimal) for other in cells)
    numbers = [number for number in parsed if number is not None and math.isfinite(number)]
    cell_value = parse_number(cell, dialect.decimal)
    if cell_value is None or not numbers:
        return []
    decimal_count = sum(map(str.isdigit, cell.partition(dialect.decimal)[2])) + 2 * cell.count("%")
    rounding_tolerance = 0.5 * 10.0**-decimal_count
    statistics = {"sum": sum(numbers), "mean": sum(numbers) / len(numbers)}
    return [
        name
        for name, value in statistics.items()
        if math.isclose(cell_value, value, rel_tol=1e-3, abs_tol=rounding_tolerance)
    ]


def _looks_like_total(row: Record, lines: list[str], index: int, dialect: Dialect) -> bool:
    """Return whether `row` is a summary. A label that occurs in earlier rows is a category."""
    word, *others = row.non_empty_cells
    return (
        bool(_SUMMARY_PATTERN.fullmatch(word) and others and dialect.column_count > 2)
        and all(
            is_missing_number(cell) or is_number_or_date(cell, dialect.decimal) for cell in others
        )
        and not any(word in line for line in islice(lines, index))
    )


def has_quoted_fields(lines: list[str], dialect: Dialect) -> bool:
    """Return False if quotes are literal characters, as in many TSV files of text.

    Parsed as the start of a field, such a quote would merge all rows up to the next quote.
    """
    if not any('"' in line and line.count('"') % 2 for line in lines):
        return True
    for row in iterate_records(lines, dialect.separator):
        record_lines = lines[row.start : row.end]
        if len(record_lines) > 1 and not _is_well_quoted(record_lines, dialect.separator):
            rows = list(filter(None, lines))
            is_rare = dialect.separator == "\t" or 2 * sum('"' in line for line in rows) < len(rows)
            if is_rare and all(
                line.count(dialect.separator) == dialect.column_count - 1 for line in rows
            ):
                return False
            raise InputError(
                f"The quote that opens a cell on line {row.start + 1} is not closed at that "
                "cell's end. Close it, and double each quote inside the cell."
            )
    return True


def _is_well_quoted(lines: list[str], separator: str) -> bool:
    # Spaces after a closing quote are allowed.
    padding = re.compile(rf'" +(?={re.escape(separator)}|$)')
    try:
        list(iterate_records([padding.sub('"', line) for line in lines], separator, strict=True))
    except csv.Error:
        return False
    return True


def check_short_rows(
    lines: list[str], dialect: Dialect, use_quoting: bool, offset: int
) -> list[WarningRecord]:
    """Return a warning for rows with too few cells, or raise `InputError`.

    The absent cells are identifiable only if all rows end early or trailing tabs were trimmed.
    """
    names = dialect.column_names or ["x"] * dialect.column_count
    width = max((index + 1 for index, name in enumerate(names) if name), default=0)
    widths = [
        (record.start, len(record.cells))
        for record in iterate_records(lines, dialect.separator, use_quoting=use_quoting)
    ]
    short_rows = [(start, count) for start, count in widths if count < width]
    if not short_rows:
        return []
    line = short_rows[0][0] + 1
    cause = f"has {format_count(short_rows[0][1], 'cell')} for {width} columns"
    if dialect.separator == "\t" or len({count for _, count in widths}) == 1:
        message = (
            f"In {format_count(len(short_rows), 'row')} the last cells are read as missing values"
        )
        return [WarningRecord("short-rows", f"{message}: line {line + offset} {cause}.")]
    raise InputError(
        f"The table is not regular: line {line} {cause}. Add the cells that it lacks, empty if "
        "need be; if it is the last line, the file may have been cut off."
    )
