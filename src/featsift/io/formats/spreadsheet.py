"""Read Excel and OpenDocument workbooks. A sheet is parsed like its CSV export."""

import io
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from featsift.data.convert import format_cell
from featsift.data.dataset import Dataset
from featsift.errors import InputError, format_option, resolve_name
from featsift.io.delimited.decimal_mark import infer_decimal_mark
from featsift.io.delimited.reader import read_delimited_lines
from featsift.io.delimited.records import format_delimited_lines
from featsift.io.formats.orange import parse_orange_header, read_orange_rows
from featsift.io.formats.workbook_extent import check_workbook_extent
from featsift.io.source import ReadOptions, read_bytes


def read_spreadsheet(path: Path, options: ReadOptions) -> Dataset:
    """Read the selected sheet, and record readers for the other sheets, which may hold labels."""
    sheets = _load_sheets(path, options.sheet)
    selected_sheet = sheets.pop(0)
    label_options = ReadOptions(all_text=True)
    other_readers = {
        sheet.name: partial(_read_sheet, sheet, path, label_options)
        for sheet in sheets
        if _count_data_cells(sheet) >= 0.5
    }
    data = _read_sheet(selected_sheet, path, options).with_notes(
        f"Read the sheet {selected_sheet.name!r}."
    )
    return replace(data, file_metadata=replace(data.file_metadata, other_sheets=other_readers))


def _read_sheet(sheet: Any, path: Path, options: ReadOptions) -> Dataset:
    rows = sheet.to_python(skip_empty_area=False) if sheet.height else []
    if not any(map(_count_non_empty_cells, rows)):
        raise InputError(f"The sheet {sheet.name!r} of {path} is empty.")
    text_rows = (
        list(map(_get_typed_text, row)) for row in rows if any(type(c) is str for c in row)
    )
    decimal = options.decimal or infer_decimal_mark(text_rows, "\t", options)

    def format_value(cell: Any) -> str:
        if isinstance(cell, str):
            return cell.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
        return (
            format_cell(cell).replace(".", decimal)
            if isinstance(cell, float)
            else format_cell(cell)
        )

    margin = min(
        next(index for index, c in enumerate(row) if c != "")
        for row in rows
        if _count_non_empty_cells(row)
    )
    lines = format_delimited_lines([format_value(cell) for cell in row[margin:]] for row in rows)
    options = replace(options, separator="\t", decimal=decimal)
    if header := parse_orange_header(lines):
        return read_orange_rows(header, lines, path, options)
    return read_delimited_lines(lines, path, options, "\t")


def _get_typed_text(cell: Any) -> str:
    """Return text and integers as written. A stored fraction has no decimal mark of its own."""
    is_integer = isinstance(cell, int | float) and cell % 1 == 0
    return format_cell(cell) if isinstance(cell, str) or is_integer else ""


def _count_non_empty_cells(row: list[Any]) -> int:
    return len(row) - row.count("")


def _count_data_cells(sheet: Any) -> float:
    """Return the cell count of `sheet`, excluding a header row and an id column."""
    return max(sheet.height - 1, 0) * max(sheet.width - 1, 0.1)


def _load_sheets(path: Path, requested_sheet: str | int | None) -> list[Any]:
    """Return the selected sheet, followed by the other visible sheets."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    data = read_bytes(path)
    try:
        check_workbook_extent(data, path)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        ]
        if requested_sheet is not None:
            name_by_number = {
                str(index): name for index, name in enumerate(workbook.sheet_names, start=1)
            }
            requested_sheet = (
                requested_sheet
                if requested_sheet in workbook.sheet_names
                else name_by_number.get(str(requested_sheet), requested_sheet)
            )
            names = [resolve_name(str(requested_sheet), workbook.sheet_names, "sheet"), *names]
        sheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in dict.fromkeys(names)
        ]
        selected_sheet = sheets[0] if requested_sheet is not None else _select_main_sheet(sheets)
    except InputError, MemoryError, KeyboardInterrupt:
        raise
    except BaseException as error:  # A Rust panic does not derive from Exception.
        raise InputError(
            f"{path} is not a readable workbook ({error}). Save it again as xlsx, without a "
            f"password; if it is a text file, add {format_option('format', 'csv')}."
        ) from None
    return [selected_sheet, *(sheet for sheet in sheets if sheet is not selected_sheet)]


def _select_main_sheet(sheets: list[Any]) -> Any:
    """Return the first sheet that is neither far smaller than another nor a wider one's labels."""
    wide_dimensions = {
        n for sheet in sheets if sheet.width > 2 for n in (sheet.height, sheet.width)
    }
    tables = [sheet for sheet in sheets if sheet.width > 2 or sheet.height not in wide_dimensions]
    return next(
        sheet
        for sheet in tables
        if 10 * _count_data_cells(sheet) >= max(map(_count_data_cells, tables))
    )
