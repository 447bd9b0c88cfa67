"""Transpose a delimited table that has one row per feature."""

from dataclasses import replace
from pathlib import Path

from featsift.data.value_parsing import is_missing_number, is_number_or_date
from featsift.errors import InputError, format_count, format_names, format_option
from featsift.io import limits
from featsift.io.delimited.dialect import Dialect
from featsift.io.delimited.records import format_delimited_lines, iterate_records
from featsift.warning_records import WarningRecord


def transpose_lines(
    lines: list[str], dialect: Dialect, use_quoting: bool
) -> tuple[list[str], Dialect, list[WarningRecord]]:
    """Return the transposed lines, their dialect and warnings.

    The first column holds the feature names, and the other header cells hold the row ids.
    """
    rows = []
    for row in iterate_records(lines, dialect.separator, use_quoting=use_quoting):
        if len(row.cells) != dialect.column_count:
            raise InputError(
                f"The table is not regular: line {row.start + 1} has "
                f"{format_count(len(row.cells), 'cell')} for {dialect.column_count} columns."
            )
        # A row of units has neither a feature's name nor a number.
        if row.cells[0].strip() or any(
            is_number_or_date(cell, dialect.decimal) for cell in row.non_empty_cells
        ):
            rows.append(row.cells)
    if not rows or dialect.column_count < 2:
        raise InputError(
            f"{format_option('transpose', True)} needs a column of feature names "
            "and at least one column of values."
        )
    limits.check_shape(dialect.column_count, len(rows), Path("The transposed table"))
    features, *samples = zip(*rows, strict=True)
    ids = (dialect.column_names or [""] * dialect.column_count)[1:]
    annotation_indices = _find_annotation_columns(
        [row[1:] for row in rows[:: len(rows) // 100 + 1]], dialect.decimal
    )
    annotation_names = dict.fromkeys(ids[index] for index in sorted(annotation_indices))
    message = (
        f"Left out {format_names(annotation_names)}, "
        "which holds words where the samples have numbers, and so is read as feature annotation."
    )
    names = [name.strip() for name in features]
    if dialect.column_names:
        names = ["", *names]
        samples = [(name, *cells) for name, cells in zip(ids, samples, strict=True)]
    warning_records = [WarningRecord("annotation-columns", message)] if annotation_indices else []
    dialect = replace(dialect, separator="\t", column_names=names, column_count=len(names))
    sample_rows = (
        cells
        for index, cells in enumerate(samples)
        if index not in annotation_indices and any(cells)
    )
    return format_delimited_lines(sample_rows), dialect, warning_records


def _find_annotation_columns(rows: list[list[str]], decimal: str) -> set[int]:
    """Return the indices of non-numeric columns, such as symbols, lineages or detection calls."""
    word_counts = [0] * len(rows[0])
    number_counts = [0] * len(rows[0])
    for row in rows:
        non_missing_cells = {
            index: cell
            for index, cell in enumerate(map(str.strip, row))
            if not is_missing_number(cell)
        }
        numeric_indices = {
            index for index, cell in non_missing_cells.items() if is_number_or_date(cell, decimal)
        }
        if len(numeric_indices) > 1:  # A row of labels or categories is uninformative.
            for index in non_missing_cells:
                (number_counts if index in numeric_indices else word_counts)[index] += 1
    return {
        index
        for index, count in enumerate(word_counts)
        if count > 1 and count > number_counts[index]
    }
