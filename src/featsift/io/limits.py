"""Size limits for input tables, as documented in docs/input-formats.md."""

from pathlib import Path

from featsift.errors import InputError, format_per_interface

MAX_FILE_BYTES = 8_000_000_000
MAX_UNCOMPRESSED_BYTES = 2_000_000_000
MAX_COLUMN_COUNT = 2_000_000
MAX_CELL_COUNT = 1_000_000_000
MAX_SHEET_CELL_COUNT = 100_000_000
MAX_FEATURE_INDEX = 20_000_000
UNUSED_INDEX_TOLERANCE = 100_000
EMPTY_SHEET_CELL_TOLERANCE = 1_000_000


def check_file_size(byte_count: int, source: Path | str) -> None:
    """Raise `InputError` if `byte_count` exceeds `MAX_FILE_BYTES`."""
    if byte_count > MAX_FILE_BYTES:
        raise InputError(
            f"{source} is over the limit of {MAX_FILE_BYTES / 1e9:g} GB for one file. "
            "Subsample its rows"
            + format_per_interface(
                cli=", or score its words with `featsift rank --stream`.", python="."
            )
        )


def check_uncompressed_size(byte_count: int, source: Path) -> None:
    """Raise `InputError` if `byte_count` exceeds `MAX_UNCOMPRESSED_BYTES`."""
    if byte_count > MAX_UNCOMPRESSED_BYTES:
        raise InputError(
            f"{source} expands to more than the limit of {MAX_UNCOMPRESSED_BYTES / 1e9:g} GB. "
            "If you trust it, save its table as plain CSV."
        )


def check_shape(row_count: int, column_count: int, source: Path) -> None:
    """Raise `InputError` if a dense table of this shape exceeds the column or cell limit."""
    if column_count > MAX_COLUMN_COUNT or row_count * column_count > MAX_CELL_COUNT:
        raise InputError(
            f"{source} has {row_count:,} rows of {column_count:,} columns; the limits are "
            f"{MAX_COLUMN_COUNT:,} columns and {MAX_CELL_COUNT:,} cells. "
            "If most cells are zero, save it as SVMlight; otherwise subsample it."
        )


def is_excessively_sparse(
    extent: int, non_empty_count: int, tolerance: int = UNUSED_INDEX_TOLERANCE
) -> bool:
    """Return whether allocating `extent` entries would cost far more than the non-empty ones."""
    return extent > tolerance + 100 * non_empty_count
