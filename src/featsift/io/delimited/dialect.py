"""Detect the dialect of a delimited file: separator, preamble, header and decimal mark."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise

from featsift.data.column_names import ID_COLUMN_PATTERN, LABEL_NAMES
from featsift.data.value_parsing import (
    is_missing_number,
    is_number_or_date,
    normalize_cell,
    parse_number,
)
from featsift.errors import InputError, format_names, format_option
from featsift.io.delimited.decimal_mark import get_implied_mark, infer_decimal_mark
from featsift.io.delimited.records import Record, iterate_records
from featsift.io.source import ReadOptions
from featsift.warning_records import WarningRecord

_SEPARATORS = (",", ";", "\t", "|")
_SAMPLE_ROW_COUNT = 60
_SAMPLE_CHARACTER_COUNT = 500_000
_MAX_HEADER_ROWS = 4

_POINT_IN_DIGITS = re.compile(r"\d\.\d")
_SEPARATOR_DIRECTIVE = re.compile(r'"?sep=([ -!#-~\t])"?[,;\t]*', re.IGNORECASE)
COMMENT_PREFIXES = ("#", "!", "```")
_EDGE_COLUMN_COUNT = 100
_MAX_SEARCHED_LINES = 100_000


@dataclass(frozen=True)
class Dialect:
    """The separator, decimal mark, header and first data line of a delimited file."""

    separator: str
    decimal: str
    column_names: list[str] | None
    """The header's cells; None if the file has no header."""
    column_count: int
    preamble_line_count: int
    """The number of title and blank lines before the table."""
    first_data_line: int
    warning_records: list[WarningRecord] = field(default_factory=list)


def detect_dialect(lines: list[str], options: ReadOptions, default_separator: str) -> Dialect:
    """Return the dialect of `lines`, inferring whatever `options` does not specify."""
    directive = _SEPARATOR_DIRECTIVE.fullmatch(lines[0])
    start = options.skip or int(bool(directive))
    separator = options.separator or (directive and directive[1])
    separator = separator or _detect_separator(lines, start, default_separator, options)
    rows = _sample_records(lines, separator, start)
    if not rows:
        location = f" below the lines in {format_option('skip')}" if options.skip else ""
        raise InputError(f"There is no table{location}.")
    width = _find_modal_width(rows)
    rows = rows[0 if options.skip is not None else _count_preamble_rows(rows, width, options) :]
    decimal = options.decimal or infer_decimal_mark(
        _iterate_decimal_sample(rows, lines, separator), separator, options
    )
    has_header = options.header
    if has_header is None:
        has_header = _has_header(rows, decimal, lines, options)
    if not has_header:
        width = len(rows[0].cells)
        first_line = rows[0].start
        empty_row = separator * (width - 1) or '""'
        while options.schema and first_line > start and lines[first_line - 1] == empty_row:
            first_line -= 1
        return Dialect(separator, decimal, None, width, first_line, first_line)

    headers = rows[: 1 if options.transpose else _count_header_rows(rows, decimal)]
    header = headers[0]
    if options.skip is None:
        header = max(headers, key=lambda row: len(set(row.non_empty_cells)))
    for row in headers[1:]:
        if row.non_empty_cells[0].casefold() in LABEL_NAMES and 2 * len(
            set(row.non_empty_cells)
        ) < len(row.non_empty_cells):
            raise InputError(
                f"Line {row.start + 1} is a row of labels. Add {format_option('transpose', True)}."
            )
    warning_records = [
        WarningRecord(
            "header-rows",
            f"Took line {header.start + 1} for the header, and skipped line "
            f"{row.start + 1} ({format_names(row.non_empty_cells, 3)}), "
            "which has words where the rows have numbers.",
        )
        for row in headers
        if row is not header
    ]
    names = _parse_column_names(
        header.cells, [row.cells for row in rows[len(headers) :]], separator
    )
    return Dialect(
        separator, decimal, names, len(names), rows[0].start, headers[-1].end, warning_records
    )


def _parse_column_names(cells: list[str], body: list[list[str]], separator: str) -> list[str]:
    names = [normalize_cell(cell.replace("\n", " ")) for cell in cells]
    if separator == " " and names[0] == "#" and body and len(names) == len(body[0]) + 1:
        return names[1:]
    if re.fullmatch(r"# (?!of )\S+", names[0]):  # numpy.savetxt prefixes its header.
        names[0] = names[0][2:]
    if body and all(len(row) == len(names) + 1 for row in body):
        # R leaves row names without a header cell; other tools end each row with a separator.
        return ["", *names] if any(row[-1].strip() for row in body) else [*names, ""]
    return names


def _sample_records(lines: list[str], separator: str, start: int) -> list[Record]:
    """Return the first records from line `start`, not counting leading comments."""
    sample: list[Record] = []
    comment_count = size = 0
    for record in iterate_records(lines, separator, start):
        is_comment = record.cells[0].startswith(COMMENT_PREFIXES)
        comment_count += is_comment and comment_count == len(sample) < 1000
        sample.append(record)
        size += len(lines[record.start])
        if len(sample) - comment_count >= (
            8 if size > _SAMPLE_CHARACTER_COUNT else _SAMPLE_ROW_COUNT
        ):
            break
    return sample


def _drop_comments(rows: list[Record]) -> list[Record]:
    return [row for row in rows if not row.cells[0].startswith(COMMENT_PREFIXES)] or rows


def _find_modal_width(rows: list[Record]) -> int:
    counts = Counter(len(row.cells) for row in _drop_comments(rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _detect_separator(
    lines: list[str], start: int, default_separator: str, options: ReadOptions
) -> str:
    def score_separator(separator: str) -> tuple[int, float, bool, int]:
        if not any(separator in line for line in lines[start : start + 1100]):
            return 0, 0.0, False, 0
        rows = _drop_comments(_sample_records(lines, separator, start))
        width = _find_modal_width(rows)
        regular_count = sum(len(row.cells) == width for row in rows)
        # A header may lack the cell above the row names.
        regular_count += width > 2 and len(rows[0].cells) == width - 1
        # Commas also occur inside numbers and prose, so any other separator wins a tie.
        regularity = 100 * regular_count // len(rows) if width > 1 else 0
        return regularity, _compute_clean_cell_fraction(rows), separator != ",", width

    if (
        options.schema
        and normalize_cell(lines[min(start, len(lines) - 1)]) in options.schema.required_columns
    ):
        return "\x1f"  # There is one column, so each line is one cell.
    scores = {separator: score_separator(separator) for separator in _SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator])
    if scores[best][0] >= 50:
        return best
    return " " if score_separator(" ")[0] >= 90 else best if scores[best][0] else default_separator


def _compute_clean_cell_fraction(rows: list[Record]) -> float:
    """Return the fraction of cells without a separator character.

    Splitting at the wrong character leaves the true separator inside the cells.
    """
    cells = [cell.strip() for row in rows[:10] for cell in row.cells[:50]]
    cells_with_separator = [
        cell for cell in cells if any(separator in cell for separator in _SEPARATORS)
    ]
    return 1 - sum(parse_number(cell, ",") is None for cell in cells_with_separator) / max(
        len(cells), 1
    )


def _count_preamble_rows(rows: list[Record], width: int, options: ReadOptions) -> int:
    """Return the number of leading rows that are titles, comments or export metadata."""
    if width < 2:
        return int(rows[0].cells[0].startswith("```") and len(rows) > 1)
    for count, row in enumerate(rows[:-1]):
        below = rows[count + 1 :]
        if _matches_training_header(row, options) and len(row.cells) >= width - 1:
            return count
        if row.cells[0].startswith(COMMENT_PREFIXES) and len(row.cells) != width:
            if row.cells[0] == "#" and len(row.cells) == width + 1:
                return count
            continue
        if len(row.cells) == width and row.cells[-1].strip().casefold() in LABEL_NAMES:
            return count  # This is a header, even if most names are blank.
        non_empty_count = len(row.non_empty_cells)
        max_non_empty_count = max(len(other.non_empty_cells) for other in below)
        if non_empty_count == 1:
            # Two columns under the header ",label" are a data frame's index and its one column.
            is_title = max_non_empty_count > 2 or (
                max_non_empty_count == 2 and bool(row.cells[0].strip())
            )
        else:
            is_title = non_empty_count < max_non_empty_count - 1 and (
                2 * non_empty_count <= max_non_empty_count or len(row.cells) < width
            )
        if not is_title and non_empty_count < max_non_empty_count and row.cells[0].strip():
            is_title = _precedes_blank_line_and_header(row, below)
        if not is_title or (len(row.cells) == width and RowSample(below).is_sparse_data_row(row)):
            return count
    return len(rows) - 1


def _precedes_blank_line_and_header(row: Record, below: list[Record]) -> bool:
    """Return whether a blank line and then a wider non-numeric row follow shortly after `row`."""
    for previous_row, next_row in zip([row, *below[:8]], below, strict=False):
        if len(next_row.non_empty_cells) > len(row.non_empty_cells):
            return next_row.start > previous_row.end and RowSample(below).is_non_numeric_row(
                next_row
            )
    return False


def _matches_training_header(row: Record, options: ReadOptions) -> bool:
    schema = options.schema
    if (
        schema is None
        or not (schema.has_column_names or schema.layout.column_count)
        or options.transpose
    ):
        return False
    training_names = {name.casefold() for name in schema.required_columns or schema.header}
    return training_names <= {normalize_cell(cell).casefold() for cell in row.non_empty_cells}


def _has_header(rows: list[Record], decimal: str, lines: list[str], options: ReadOptions) -> bool:
    first = rows[0]
    schema = options.schema
    if options.transpose or _matches_training_header(first, options):
        return True
    if schema and schema.layout.column_count and not schema.has_column_names:
        numeric_column_count = sum(kind == "numeric" for kind in schema.required_columns.values())
        number_count = sum(parse_number(cell.strip(), decimal) is not None for cell in first.cells)
        if number_count >= numeric_column_count and (numeric_column_count or len(rows) < 8):
            return False
    return not RowSample(rows[1:], decimal).is_data_row(first, lines)


def _count_header_rows(rows: list[Record], decimal: str) -> int:
    """Return the number of header rows, including group names above and units or types below."""
    if len(rows) < 2 * _MAX_HEADER_ROWS:
        return 1
    body = RowSample(rows[_MAX_HEADER_ROWS:], decimal)
    count = 1
    while count < _MAX_HEADER_ROWS and body.is_header_row(rows[count]):
        count += 1
    return count


def _iterate_decimal_sample(
    rows: list[Record], lines: list[str], separator: str
) -> Iterator[list[str]]:
    """Yield the cells of `rows`; if none implies a decimal mark, also later lines with a point.

    A file that is sorted by size has its first thousands separator far below the sample.
    """
    yield from (row.cells for row in rows)
    if not any(get_implied_mark(cell.strip()) for row in rows for cell in row.cells):
        later_lines = islice(lines, rows[-1].end, None)
        dotted = (line for line in later_lines if "." in line and _POINT_IN_DIGITS.search(line))
        for line in islice(dotted, _SAMPLE_ROW_COUNT):
            if line.count('"') % 2 == 0:
                yield from (row.cells for row in iterate_records([line], separator))


class RowSample:
    """A sample of a table's rows, against which another row is classified as header or data."""

    def __init__(self, rows: list[Record], decimal: str = ".") -> None:
        self._rows = rows
        self._decimal = decimal

    @cached_property
    def _columns(self) -> dict[int, list[str]]:
        """The non-missing cells of the leading and trailing columns, by column index."""
        indices = range(max((len(row.cells) for row in self._rows), default=0))
        edge_indices = sorted({*indices[:_EDGE_COLUMN_COUNT], *indices[-_EDGE_COLUMN_COUNT:]})
        return {
            index: [
                cell for row in self._rows if not is_missing_number(cell := _get_cell(row, index))
            ]
            for index in edge_indices
        }

    @cached_property
    def _numeric_indices(self) -> set[int]:
        return {
            index
            for index, cells in self._columns.items()
            if cells and 10 * sum(map(self._is_number_or_date, cells)) >= 7 * len(cells)
        }

    def _is_number_or_date(self, cell: str) -> bool:
        return is_number_or_date(cell, self._decimal)

    def _has_high_cardinality(self, index: int) -> bool:
        """Return whether unseen values are expected in column `index`, as for ids or documents."""
        cells = self._columns[index]
        return index not in self._numeric_indices and len(set(cells)) > 0.6 * len(cells)

    def is_non_numeric_row(self, row: Record) -> bool:
        """Return whether the leading cells of `row` include no number or date."""
        return not any(map(self._is_number_or_date, row.non_empty_cells[:_EDGE_COLUMN_COUNT]))

    def is_sparse_data_row(self, row: Record) -> bool:
        """Return whether a mostly empty `row` is data. A title would be followed by a header."""
        matches = {
            index: self._is_number_or_date(cell)
            if index in self._numeric_indices
            else cell in cells
            for index, cells in self._columns.items()
            if not is_missing_number(cell := _get_cell(row, index))
        }
        only_ids_differ = all(
            is_match or self._has_high_cardinality(index) for index, is_match in matches.items()
        )
        return any(matches.values()) and only_ids_differ and not self.is_header_row(self._rows[0])

    def is_header_row(self, row: Record) -> bool:
        """Return whether `row` has words in numeric columns and repeats no value of any column."""
        if len(row.non_empty_cells) > 1 and not "".join(row.non_empty_cells).strip("-"):
            return True  # Dashes are placeholders for units, or a horizontal rule.
        numeric_column_cells = [
            cell for index in self._numeric_indices if (cell := _get_cell(row, index))
        ]
        words = [cell for cell in numeric_column_cells if not is_missing_number(cell)]
        other_columns = RowSample([other for other in self._rows if other is not row])._columns
        has_repeated_value = any(
            _get_cell(row, index) in cells for index, cells in other_columns.items()
        )
        # A single word among other cells is more likely an invalid value, and is reported as one.
        is_not_isolated = len(numeric_column_cells) > 1 or len(numeric_column_cells) == len(
            row.non_empty_cells
        )
        return (
            bool(words)
            and is_not_isolated
            and not has_repeated_value
            and not any(map(self._is_number_or_date, numeric_column_cells))
        )

    def is_data_row(self, first: Record, lines: list[str]) -> bool:
        """Return whether `first` is consistent with every column and matches at least one."""
        if not self._rows or self._is_increasing_header(first):
            return False
        if len(first.cells) < min(len(row.cells) for row in self._rows):
            return False
        has_evidence = False
        for index, cells in self._columns.items():
            cell = _get_cell(first, index)
            if is_missing_number(cell):
                if not cell and not index and len(cells) == len(self._rows):
                    return False  # This is the empty header cell of an index column.
            elif self._is_number_or_date(cell) and (index in self._numeric_indices or not cells):
                has_evidence = True
            elif index in self._numeric_indices or (
                ID_COLUMN_PATTERN.search(cell) and cell not in cells
            ):
                return False
            elif cell in cells:
                has_evidence = True
            elif not self._has_high_cardinality(index) and not _occurs_later(
                cell, first.end, lines
            ):
                return False
            elif len(cells) < 8 and cells and cell.isalpha():
                return False  # Too few rows to distinguish a name from an unseen value.
        return has_evidence

    def _is_increasing_header(self, first: Record) -> bool:
        """Return whether `first` increases like 0, 1, 2 or wavelengths while no data row does."""

        def is_increasing(row: Record, min_count: int) -> bool:
            cells = (
                parse_number(_get_cell(row, index), self._decimal)
                for index in sorted(self._numeric_indices)
            )
            numbers = [number for number in cells if number is not None]
            return len(numbers) >= min_count and all(a < b for a, b in pairwise(numbers))

        non_empty_cells = first.non_empty_cells
        if len(non_empty_cells) > 2 and non_empty_cells == [
            str(number) for number in range(len(non_empty_cells))
        ]:
            return True
        return is_increasing(first, 12) and not any(is_increasing(row, 12) for row in self._rows)


def _get_cell(row: Record, index: int) -> str:
    return row.cells[index].strip() if index < len(row.cells) else ""


def _occurs_later(cell: str, start: int, lines: list[str]) -> bool:
    """Return whether `cell` is a whole cell of a later line other than a repeated header."""
    cell_pattern = re.compile(rf'(^|[,;\t|])\s?"?{re.escape(cell)}"?\s?($|[,;\t|])')
    later_lines = islice(lines, start, _MAX_SEARCHED_LINES)
    return any(
        cell in line and line != lines[start - 1] and cell_pattern.search(line)
        for line in later_lines
    )
