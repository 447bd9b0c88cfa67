"""Limit the extent of a workbook's sheets, since calamine allocates every cell within it."""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from featsift.errors import InputError
from featsift.io import limits

_XLSX_CELL = re.compile(rb'<(?:\w+:)?c\s(?:[^>]*?\s)?r=["\']([A-Z]{1,3})(\d{1,9})[^>]*(?<!/)>')
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)((?:\s[^>]*)?)>")
_ODS_REPEATS = re.compile(rb'-repeated=["\'](\d{1,18})')
_XLS_DIMENSIONS = re.compile(rb"\0\x02\x0e\0..\0\0(...\0).\0(.[\0\1])\0\0", re.DOTALL)
_XLSB_ROW = 0
_XLSB_VALUES = range(2, 12)  # A cell record's type.


class SheetExtent(NamedTuple):
    """The height and width of a sheet's used range, and its number of non-empty cells."""

    height: int
    width: int
    non_empty_count: int


def check_workbook_extent(data: bytes, path: Path) -> None:
    """Raise `InputError` if a sheet of the workbook `data` is too large or almost empty."""
    for height, width, non_empty_count in _iterate_sheet_extents(data, path):
        last_column = _format_column_letters(width)
        description = f"A sheet of {path} extends to column {last_column} and row {height:,}"
        if limits.is_excessively_sparse(
            height * width, non_empty_count, limits.EMPTY_SHEET_CELL_TOLERANCE
        ):
            raise InputError(
                f"{description}, but nearly all of that is empty. "
                "Clear the cells far from the table, or copy the table to a new workbook."
            )
        if height * width > limits.MAX_SHEET_CELL_COUNT:
            raise InputError(
                f"{description}, over the limit of {limits.MAX_SHEET_CELL_COUNT:,} cells. "
                "Save it as CSV."
            )


def _iterate_sheet_extents(data: bytes, path: Path) -> Iterator[SheetExtent]:
    if not data.startswith(b"PK"):
        for height, width in _XLS_DIMENSIONS.findall(data):
            height, width = (int.from_bytes(size, "little") for size in (height, width))
            yield SheetExtent(height, width, len(data) // 6)  # A cell takes at least 6 bytes.
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_uncompressed_size(sum(member.file_size for member in archive.infolist()), path)
        for name in archive.namelist():
            if name == "content.xml":
                yield from _measure_ods_sheets(archive.read(name))
            elif sheet := re.fullmatch(r"xl/worksheets/[^/]*\.(xml|bin)", name):
                yield (_measure_xlsx_sheet if sheet[1] == "xml" else _measure_xlsb_sheet)(
                    archive.read(name)
                )


def _measure_xlsx_sheet(sheet: bytes) -> SheetExtent:
    cell_references = _XLSX_CELL.findall(sheet)
    letters = max({column for column, _ in cell_references}, key=lambda c: (len(c), c), default=b"")
    width = reduce(lambda total, letter: 26 * total + letter - 64, letters, 0)
    return SheetExtent(
        max(map(int, {row for _, row in cell_references}), default=0), width, len(cell_references)
    )


def _measure_ods_sheets(content: bytes) -> Iterator[SheetExtent]:
    """Yield each sheet's extent. ODS run-length encodes equal rows and cells."""
    extent = SheetExtent(0, 0, 0)
    row = 0
    column = 0
    for tag, attributes in _ODS_TAG.findall(content):
        count = int(repeats[1]) if (repeats := _ODS_REPEATS.search(attributes)) else 1
        if tag == b"table":
            yield extent
            extent = SheetExtent(0, 0, 0)
            row = 0
        elif tag == b"table-row":
            row = row + count
            column = 0
        else:
            column += count
            if b"value-type" in attributes:
                extent = SheetExtent(row, max(column, extent.width), extent.non_empty_count + 1)
    yield extent


def _measure_xlsb_sheet(sheet: bytes) -> SheetExtent:
    """Return the extent. Records have a varint type and length; a cell starts with its column."""
    stream = io.BytesIO(sheet)
    extent = SheetExtent(0, 0, 0)
    row = 0

    def read_varint() -> int:
        total = 0
        for shift in range(0, 28, 7):
            byte = ord(stream.read(1))
            total |= (byte & 127) << shift
            if byte < 128:
                break
        return total

    while stream.tell() < len(sheet):
        record_type = read_varint()
        body = stream.read(read_varint())
        if record_type == _XLSB_ROW:
            row = struct.unpack_from("<I", body)[0] + 1
        elif record_type in _XLSB_VALUES:
            column = struct.unpack_from("<I", body)[0] + 1
            extent = SheetExtent(
                max(row, extent.height), max(column, extent.width), extent.non_empty_count + 1
            )
    return extent


def _format_column_letters(column: int) -> str:
    quotient, remainder = divmod(column - 1, 26)
    return _format_column_letters(quotient) + chr(65 + remainder) if column > 0 else ""
