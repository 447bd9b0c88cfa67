"""Read CSV, TSV and other delimited text."""

import csv
import io
import re
import warnings
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from featsift.data.column_names import ID_COLUMN_PATTERN, LABEL_NAMES
from featsift.data.dataset import Dataset
from featsift.data.region_codes import are_region_codes
from featsift.data.table import FileLayout, build_positional_names
from featsift.data.value_parsing import NA_VALUES, normalize_cell
from featsift.errors import InputError, format_count, format_option
from featsift.io import limits
from featsift.io.delimited.dialect import Dialect, detect_dialect
from featsift.io.delimited.irregular_lines import (
    check_short_rows,
    clear_non_data_lines,
    has_quoted_fields,
)
from featsift.io.delimited.records import iterate_records
from featsift.io.delimited.transposition import transpose_lines
from featsift.io.frames import DatasetBuilder
from featsift.io.source import ReadOptions, get_format_suffix, wrap_text_parser
from featsift.warning_records import WarningRecord

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_MIN_WIDE_COLUMN_COUNT = 2000
_MAX_VERBATIM_COLUMN_COUNT = 50

_SIMPLE_CELL_PATTERN = re.compile(r' *(?:"([^"]*)"|([^"]*))')
_read_csv = partial(
    pd.read_csv, keep_default_na=False, na_values=sorted(NA_VALUES), skipinitialspace=True
)
_STRAY_QUOTES_WARNING = WarningRecord(
    "stray-quotes",
    "A quote is never closed, so each line is read as a row, and quotes as part of their cells.",
)


@wrap_text_parser
def read_delimited(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read a delimited text file, detecting its dialect."""
    data = read_delimited_lines(
        text.split("\n"), path, options, get_default_separator(path, options)
    )
    separator = _SEPARATOR_NAMES.get(data.table.layout.separator)
    return data.with_notes(f"Cells are separated by {separator}.") if separator else data


def get_default_separator(path: Path, options: ReadOptions) -> str:
    """Return the separator that `options.format` or the suffix of `path` implies."""
    return "\t" if (options.format or get_format_suffix(path)[1:]) in ("tsv", "tab") else ","


def read_delimited_lines(
    lines: list[str], path: Path, options: ReadOptions, default_separator: str
) -> Dataset:
    """Parse `lines` as a delimited table. Non-data lines are blanked in place."""
    limits.check_shape(1, max(map(lines[0].count, ",;\t|")) + 1, path)
    try:
        dialect = detect_dialect(lines, options, default_separator)
        limits.check_shape(sum(map(bool, lines)), dialect.column_count, Path("The table"))
        warning_records = dialect.warning_records + clear_non_data_lines(lines, dialect, options)
        use_quoting = has_quoted_fields(lines, dialect)
        if not use_quoting:
            warning_records.append(_STRAY_QUOTES_WARNING)
        layout = FileLayout(dialect.separator, dialect.decimal)
        notes = _build_dialect_notes(dialect, options)
        if options.transpose:
            lines, dialect, transpose_warnings = transpose_lines(lines, dialect, use_quoting)
            use_quoting = True
            warning_records = warning_records + transpose_warnings
        names = dialect.column_names or build_positional_names(dialect.column_count)
        builder = DatasetBuilder(names, dialect.column_names is not None, options)
        frame = _parse_frame(lines, dialect, builder, use_quoting)
        if na_category_indices := _find_na_category_columns(frame, options):
            frame = _parse_frame(lines, dialect, builder, use_quoting, na_category_indices)
        last_column = frame.iloc[
            :, max((index for index, name in enumerate(names) if name), default=0)
        ]
        if last_column.isna().any() or (last_column == "").any():
            warning_records += check_short_rows(lines, dialect, use_quoting, options.line_offset)
    except InputError as error:
        raise InputError(f"{path}: {error.template}") from None
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from None
    return (
        builder.build_dataset(frame, path, layout)
        .with_notes(*notes)
        .with_warnings(*warning_records)
    )


def _find_na_category_columns(frame: pd.DataFrame, options: ReadOptions) -> set[int]:
    """Return the indices of string columns in which a missing-value token may be a category."""
    string_indices = (index for index, dtype in enumerate(frame.dtypes) if dtype.kind == "O")
    return {
        index
        for index in string_indices
        if options.not_missing or _has_region_codes_and_missing_values(frame.iloc[:, index])
    }


def _has_region_codes_and_missing_values(column: pd.Series) -> bool:
    cells = column.unique()
    if len(cells) > 1000:  # This exceeds the number of countries.
        return False
    values = {normalize_cell(cell) if isinstance(cell, str) else "" for cell in cells}
    return "" in values and are_region_codes(values - NA_VALUES)


def _parse_frame(
    lines: list[str],
    dialect: Dialect,
    builder: DatasetBuilder,
    use_quoting: bool,
    na_category_indices: Collection[int] = (),
) -> pd.DataFrame:
    names = builder.column_names
    # Possible labels and ids are not parsed, so that 007 and 7 stay distinct.
    verbatim = {
        *builder.kinds,
        *names[:1],
        *names[-1:],
        *(names[index] for index in na_category_indices),
    }
    verbatim |= {
        name for name in names if name.casefold() in LABEL_NAMES or ID_COLUMN_PATTERN.search(name)
    }
    verbatim -= {name for name, kind in builder.kinds.items() if kind == "numeric"}
    verbatim |= set(builder.notations)
    is_wide = len(names) >= _MIN_WIDE_COLUMN_COUNT and len(verbatim) <= _MAX_VERBATIM_COLUMN_COUNT
    if dialect.separator == " ":
        lines = [line.strip(" ") for line in lines]
    elif use_quoting and dialect.decimal == "." and is_wide and any(lines):
        with suppress(ValueError):
            return _parse_wide_numeric_frame(
                lines, dialect.separator, [name in verbatim for name in names]
            )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            return _read_csv(
                io.BytesIO("\n".join(lines).encode(errors="replace")),
                sep=dialect.separator,
                decimal=dialect.decimal,
                names=names,
                index_col=False,
                converters={
                    index: _preserve_na_value
                    if index in na_category_indices or builder.is_verbatim_column(name)
                    else _blank_na_value
                    for index, name in enumerate(names)
                    if name in verbatim
                },
                quoting=csv.QUOTE_MINIMAL if use_quoting else csv.QUOTE_NONE,
                low_memory=False,
            )
    except pd.errors.ParserWarning:
        rows = iterate_records(lines, dialect.separator, use_quoting=use_quoting)
        long_row = next((row for row in rows if len(row.cells) > len(names)), None)
        line_number = long_row.start + 1 if long_row else 1
        cause = f"line {line_number} has more cells than the {len(names)} columns"
    except (pd.errors.ParserError, OverflowError) as error:
        cause = str(error).rpartition("C error:")[2].strip()
        if match := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", cause):
            cause = f"line {match[2]} has {match[3]} cells where the others have {match[1]}"
        elif match := re.search(r"EOF inside string starting at row (\d+)", cause):
            cause = f"a quote opened near line {int(match[1]) + 1} is never closed"
    raise InputError(
        f"The table is not regular: {cause}. Put quotes around cells that hold a separator, or "
        f"set the correct one with {format_option('separator')}. "
        f"Use {format_option('skip')} for lines above the table."
    )


def _parse_wide_numeric_frame(
    lines: list[str], separator: str, verbatim: list[bool]
) -> pd.DataFrame:
    """Parse all cells as one column, which avoids the per-column overhead of pandas.

    Raise `ValueError` if a row is incomplete, or if a cell outside the `verbatim` columns is
    neither a number nor missing.
    """
    texts: dict[int, list[str]] = {index: [] for index in np.flatnonzero(verbatim).tolist()}
    cells = io.BytesIO()
    for line in filter(None, lines):
        row = np.frombuffer(bytearray(separator + line + separator, "utf-8", "replace"), np.uint8)
        separator_offsets = np.flatnonzero(row == ord(separator.encode("ascii")))
        if len(separator_offsets) != len(verbatim) + 1:
            raise ValueError(line)
        for index, column in texts.items():
            cell = row[separator_offsets[index] + 1 : separator_offsets[index + 1]]
            if not (cell_match := _SIMPLE_CELL_PATTERN.fullmatch(cell.tobytes().decode())):
                raise ValueError(line)
            column.append(cell_match[1] or cell_match[2] or "")
            cell[:] = ord("0")
        row[separator_offsets] = ord("\n")
        cells.write(row[1:].data)
    cells.seek(0)
    values = _read_csv(
        cells,
        sep=separator,
        names=["cell"],
        dtype=float,
        skip_blank_lines=False,
        quoting=csv.QUOTE_NONE,
    )
    frame = pd.DataFrame(values.to_numpy().reshape(-1, len(verbatim)), copy=False)
    for index, column in texts.items():
        frame.isetitem(index, np.array(column, dtype=object))
    return frame


def _blank_na_value(cell: str) -> str:
    return "" if cell in NA_VALUES else cell


def _preserve_na_value(cell: str) -> str:
    """Append a space, stripped later, so that pandas does not parse an id such as NA as missing."""
    return cell + " " if cell and cell in NA_VALUES else cell


def _build_dialect_notes(dialect: Dialect, options: ReadOptions) -> list[str]:
    notes = []
    if dialect.decimal == ",":
        notes.append("Numbers have decimal commas.")
    if dialect.preamble_line_count:
        notes.append(
            f"Skipped {format_count(dialect.preamble_line_count, 'line')} above the table."
        )
    if dialect.column_names is None and not options.transpose:
        notes.append(
            "There is no header (otherwise set the `header` option), so the columns are x0, x1, ..."
        )
    return notes
