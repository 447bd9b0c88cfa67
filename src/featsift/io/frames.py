"""Convert parsed cells to a `Dataset`. This is the last step of every table reader."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from featsift.arrays import Array
from featsift.data.column_names import ID_COLUMN_PATTERN, LABEL_NAMES, parse_column_list
from featsift.data.convert import convert_frame_to_table
from featsift.data.dataset import Dataset
from featsift.data.schema import Schema
from featsift.data.table import (
    ColumnKind,
    FileLayout,
    Table,
    build_positional_names,
    deduplicate_names,
)
from featsift.data.value_parsing import (
    StringColumn,
    describe_notation,
    normalize_cell,
    parse_number,
)
from featsift.errors import InputError, format_names
from featsift.io.source import ReadOptions

# The column names that pandas, Arrow and R assign to an unnamed row index.
_INDEX_NAME_PATTERN = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_0__|\.\.\.1")


class DatasetBuilder:
    """Resolves column names and kinds from the header and `options`, and builds the `Dataset`."""

    def __init__(self, header: list[str], has_header: bool, options: ReadOptions) -> None:
        self._options = options
        self._has_column_names = has_header
        self._index_column = None
        self._unnamed_indices = [index for index, name in enumerate(header) if not name]
        names = [
            normalize_cell(name) or f"unnamed {index + 1}" for index, name in enumerate(header)
        ]
        if len(header) > 1 and _INDEX_NAME_PATTERN.fullmatch(header[0]):
            existing_names = {name.casefold() for name in names}
            names[0] = self._index_column = next(
                name
                for name in ("id", "row", "unnamed 1", names[0] + "'")
                if name not in existing_names
            )
        self.column_names = deduplicate_names(names)
        self._schema = schema = options.schema
        if schema and not schema.is_document_input:
            self.column_names = _match_training_names(self.column_names, has_header, schema)
            self._has_column_names = True
        self.notations = schema.notations if schema else {}
        self.kinds = self._resolve_specified_kinds()

    def _resolve_specified_kinds(self) -> dict[str, ColumnKind]:
        options = self._options
        schema = self._schema
        if options.all_text or (schema and schema.is_document_input):
            return dict.fromkeys(self.column_names, "text")
        specified: dict[str, ColumnKind] = (
            {self._index_column: "text"} if self._index_column else {}
        )
        if schema:
            specified |= {
                name: "text" for name in self.column_names if ID_COLUMN_PATTERN.search(name)
            }
        elif not options.target and not options.labels:
            folded_names = {name.casefold() for name in self.column_names}
            specified |= dict.fromkeys(
                [key for key in LABEL_NAMES if key in folded_names][:1], "nominal"
            )
        specified |= {name: "text" for name in (*options.ignore, options.id_column) if name}
        specified |= {
            key: "nominal" for key in (options.target, options.group, options.split) if key
        }
        if schema and options.target:
            specified |= dict.fromkeys([options.target, *parse_column_list(options.target)], "text")
        specified |= schema.input_kinds if schema else options.kinds
        # A name that matches a column exactly does not also match columns in another case.
        exact_names = set(self.column_names)
        kinds_by_folded_name = {
            normalize_cell(key).casefold(): kind
            for key, kind in specified.items()
            if key not in exact_names
        }
        kinds = {
            name: specified.get(name) or kinds_by_folded_name.get(name.casefold())
            for name in self.column_names
        }
        return {name: kind for name, kind in kinds.items() if kind}

    def is_verbatim_column(self, name: str) -> bool:
        """Return whether tokens such as NA may be ids, labels or categories in column `name`."""
        options = self._options
        if name in (
            self._index_column,
            options.id_column,
            *options.ignore,
        ) or ID_COLUMN_PATTERN.search(name):
            return True
        if self._schema and name in (options.target, *self._schema.categories):
            return self.kinds.get(name) == "text"
        return options.all_text

    def build_dataset(
        self, frame: pd.DataFrame, path: Path, layout: FileLayout | None = None
    ) -> Dataset:
        """Return `frame` as a `Dataset`, with missing values masked and empty rows trimmed."""
        options = self._options
        layout = layout or FileLayout()
        frame.columns = pd.Index(self.column_names)
        empty_columns = [
            self.column_names[index]
            for index in self._unnamed_indices
            if _find_empty_cells(frame.iloc[:, index]).all()
        ]
        frame = frame.drop(columns=empty_columns) if empty_columns else frame
        if not self._schema:
            frame = _drop_empty_rows(frame)
        elif not layout.separator:  # Delimited text is trimmed by line, where NA is not empty.
            frame = _drop_trailing_empty_rows(frame)
        if frame.empty:
            raise InputError(f"{path} has a header but no rows.")
        layout = replace(
            layout,
            is_transposed=bool(options.transpose),
            na_values=options.missing,
            id_column=None if self._index_column in empty_columns else self._index_column,
            column_count=frame.shape[1],
        )
        if self._schema and self._schema.is_document_input:
            frame = _rename_document_column(frame, self._schema.header[0], options.target)
            self.kinds = dict.fromkeys(frame.columns, "text")
        elif self._schema:
            frame = frame[[name for name in frame.columns if name in self.kinds]]
        if options.missing:
            frame = _mask_na_values(frame, options.missing, layout.decimal)
        table = convert_frame_to_table(
            frame, self.kinds, layout.decimal, self.notations, options.dates, options.not_missing
        )
        has_column_names = self._has_column_names or self._schema is not None
        notes = _build_notation_notes(table)
        if na_category_columns := [
            name for name, values in table.categories.items() if "NA" in values
        ]:
            notes.append(
                f"Read NA in {format_names(na_category_columns)} as a category "
                "(the `missing` option can declare it a missing value)."
            )
        return Dataset(
            replace(table, has_column_names=has_column_names, layout=layout), notes=notes
        )


def _match_training_names(names: list[str], has_column_names: bool, schema: Schema) -> list[str]:
    if not schema.has_column_names and len(names) == schema.layout.column_count:
        return build_positional_names(len(names))  # Same layout as training, including labels.
    return schema.match_columns(
        Table(names, np.empty((0, len(names))), has_column_names=has_column_names)
    ).header


def _rename_document_column(frame: pd.DataFrame, name: str, target: str | None) -> pd.DataFrame:
    """Rename the column that matches `name`, or else the only text column, to `name`."""
    candidates = [
        column
        for column in frame.columns
        if column != target and not ID_COLUMN_PATTERN.search(column)
    ]
    matches = [column for column in frame.columns if column == name]
    matches = (
        matches
        or [column for column in candidates if column.casefold() == name.casefold()]
        or candidates
    )
    if len(matches) > 1:
        cells = {column: frame[column].fillna("").astype(str).tolist() for column in matches}
        matches = [
            column
            for column in matches
            if StringColumn(column, cells[column]).infer_kind() == "text"
        ]
    if len(matches) != 1:
        raise InputError(f"The data lacks columns that the model needs: {format_names([name])}.")
    return frame.rename(columns={matches[0]: name})


def _find_empty_cells(column: pd.Series) -> pd.Series:
    return column.isna() if column.dtype.kind in "iufb" else column.isna() | column.isin([""])


def _find_non_empty_rows(frame: pd.DataFrame) -> Array:
    rows = np.arange(len(frame))
    if frame.empty or not len(candidates := np.flatnonzero(_find_empty_cells(frame.iloc[:, 0]))):
        return rows
    cells = frame.iloc[candidates].to_numpy(dtype=object, na_value=None)
    return np.delete(rows, candidates[(pd.isna(cells) | (cells == "")).all(axis=1)])


def _drop_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    non_empty_rows = _find_non_empty_rows(frame)
    return frame.iloc[non_empty_rows] if len(non_empty_rows) < len(frame) else frame


def _drop_trailing_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Keep interior empty rows, because predictions are joined to the input by position."""
    return frame.iloc[: _find_non_empty_rows(frame).max(initial=-1) + 1]


def parse_numeric_na_values(na_values: tuple[str, ...], decimal: str = ".") -> list[float]:
    """Return the numeric `na_values`, each also rounded to float32 (-999.9 to -999.9000244)."""
    numbers = [
        number for na_value in na_values if (number := parse_number(na_value, decimal)) is not None
    ]
    return numbers + [
        float(np.float32(number)) for number in numbers if number % 1 and abs(number) < 1e38
    ]


def _mask_na_values(frame: pd.DataFrame, na_values: tuple[str, ...], decimal: str) -> pd.DataFrame:
    numbers = parse_numeric_na_values(na_values, decimal)

    def is_na_value(cell: object) -> bool:
        if not isinstance(cell, str):
            return cell is not pd.NA and cell in numbers
        return normalize_cell(cell) in na_values or (
            bool(numbers) and parse_number(cell, decimal) in numbers
        )

    def mask_column(column: pd.Series) -> pd.Series:
        if column.dtype.kind in "iuf":
            return column.mask(column.isin(numbers)) if numbers else column
        return column.mask(column.isin([cell for cell in column.unique() if is_na_value(cell)]))

    return pd.DataFrame({name: mask_column(column) for name, column in frame.items()})


def _build_notation_notes(table: Table) -> list[str]:
    columns = defaultdict(list)
    for name, notation in table.notations.items():
        phrase = describe_notation(notation)
        columns[f"{phrase}, counted in days" if phrase.endswith("dates") else phrase].append(name)
    return [f"Read {format_names(names)} as {phrase}." for phrase, names in columns.items()]
