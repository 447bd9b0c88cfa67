"""The input schema of a trained model, and alignment of new rows to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.arrays import Array, Matrix, stack_columns, to_dense
from featsift.data.categories import match_categories
from featsift.data.convert import to_table
from featsift.data.dates import DATE_NOTATIONS, format_iso_date
from featsift.data.table import ColumnKind, FileLayout, Table, build_positional_names
from featsift.data.value_parsing import NA_VALUES, StringColumn, normalize_cell
from featsift.errors import InputError, format_count, format_names, format_per_interface
from featsift.serialization import storable
from featsift.warning_records import WarningRecord

# In multiples of the training range. A larger distance indicates another unit or a missing-value
# code rather than a heavy tail.
_OUT_OF_RANGE_FACTOR = 10


@storable(
    "schema",
    formerly={
        "named": "has_column_names",
        "needed": "required_columns",
        "structure": "smiles_column",
        "ranges": "training_ranges",
        "limits": "extrapolation_limits",
    },
)
@dataclass(frozen=True)
class Schema:
    """The names, kinds, categories and ranges of the training columns."""

    header: list[str]
    """All training column names, used to match unnamed input by position."""
    has_column_names: bool
    required_columns: dict[str, ColumnKind]
    """The columns that the model reads, in its input order."""
    categories: dict[str, list[str]]
    notations: dict[str, str] = field(default_factory=dict)
    layout: FileLayout = field(default_factory=FileLayout)
    smiles_column: str | None = None
    """The SMILES column, if the model reads one."""
    training_ranges: Array | None = field(default=None, compare=False)
    """The training minimum and maximum of each required column, or NaN; shape (columns, 2)."""
    extrapolation_limits: dict[str, list[float]] = field(default_factory=dict, compare=False)
    """For each column, the lower and upper bound beyond which a regressor does not extrapolate."""

    def __post_init__(self) -> None:
        ranges = self.training_ranges
        if ranges is not None and (
            ranges.shape != (len(self.required_columns), 2) or ranges.dtype != float
        ):
            raise ValueError("its ranges do not fit its columns")

    @classmethod
    def from_table(cls, table: Table, required_names: list[str] | None = None) -> Schema:
        """Return the schema of `table` that requires `required_names`, by default all columns."""
        names = table.header if required_names is None else required_names
        is_numeric = np.array([table.get_kind(name) == "numeric" for name in names], dtype=bool)
        numeric = [table.value_column_indices[name] for name in compress(names, is_numeric)]
        ranges = np.full((len(names), 2), np.nan)
        ranges[is_numeric] = _compute_column_ranges(table.values)[numeric]
        return cls(
            table.header,
            table.has_column_names,
            {name: table.get_kind(name) for name in names},
            {name: table.categories[name] for name in names if name in table.categories},
            {name: table.notations[name] for name in names if name in table.notations},
            table.layout,
            training_ranges=ranges,
        )

    def with_extrapolation_limits(self, names: list[str], limits: Array | None) -> Schema:
        """Return a copy in which `limits[i, :2]` are the bounds of `names[i]`, unless NaN."""
        if limits is None:
            return self
        pairs = zip(names, limits[: len(names), :2].tolist(), strict=True)
        return replace(
            self,
            extrapolation_limits={
                name: bounds for name, bounds in pairs if not np.isnan(bounds[0])
            },
        )

    @property
    def is_document_input(self) -> bool:
        """Whether the training data was a single text column, whose name is then ignored."""
        return len(self.header) == 1 and self.required_columns.get(self.header[0]) == "text"

    @property
    def input_kinds(self) -> dict[str, ColumnKind]:
        """The kind to read each required column as. A column with a category such as NA is read as
        text, and `align_table` encodes it.
        """
        na_category_columns = [
            name for name, values in self.categories.items() if NA_VALUES & {*values} - {""}
        ]
        return self.required_columns | dict.fromkeys(na_category_columns, "text")

    def read_input(self, X: Any, model_name: str = "the model") -> Table:
        """Return the required columns of `X`. Unseen categories become missing values."""
        return self.align_table(self._convert_and_match(X, model_name))

    def read_input_with_warnings(
        self, X: Any, model_name: str = "the model"
    ) -> tuple[Table, list[WarningRecord]]:
        """Return the table of `read_input` and the warnings of `collect_warnings`."""
        table = self._convert_and_match(X, model_name)
        aligned = self.align_table(table)
        return aligned, self._build_warnings(table, aligned)

    def _convert_and_match(self, X: Any, model_name: str) -> Table:
        if (
            isinstance(X, pd.DataFrame)
            and self.required_columns
            and set(self.required_columns) <= set(X.columns)
        ):
            # Invalid values in other columns must not cause an error.
            X = X[list(self.required_columns)]
        # Columns that are not needed are read as text, which cannot fail.
        input_kinds = self.input_kinds
        kinds = [input_kinds.get(name, "text") for name in self.header]
        by_name = dict(zip(self.header, kinds, strict=True))
        by_position = dict(zip(build_positional_names(len(kinds)), kinds, strict=True))
        return self.match_columns(to_table(X, by_position | by_name, self.notations), model_name)

    def match_columns(self, table: Table, model_name: str = "the model") -> Table:
        """Return `table` with this schema's column names. Raise if a required column is missing."""
        if self.is_document_input:
            if self.header[0] not in table.header and len(table.texts) == 1:
                return table.select_columns(list(table.texts)).rename_columns(self.header)
        elif (
            list(self.required_columns.values()) == ["text"]
            and not table.has_column_names
            and len(table.header) == 1
        ):
            return replace(table.rename_columns(list(self.required_columns)), has_column_names=True)
        elif not table.has_column_names or (
            not self.has_column_names and not set(self.required_columns) <= set(table.header)
        ):
            return self._match_by_position(table, model_name)
        present = set(table.header)
        missing_names = [name for name in self.required_columns if name not in present]
        if (
            missing_names
            and table.has_implicit_zero_columns
            and all(name.isdecimal() for name in missing_names)
        ):
            return _append_zero_columns(table, missing_names)
        name_by_normalized = {normalize_cell(name).casefold(): name for name in missing_names}
        training_names = set(self.header)
        header = [
            name
            if name in training_names
            else name_by_normalized.pop(normalize_cell(name).casefold(), name)
            for name in table.header
        ]
        if unmatched_names := sorted(set(missing_names) - set(header)):
            raise self.build_missing_columns_error(unmatched_names, model_name)
        return table.rename_columns(header) if missing_names else table

    def build_missing_columns_error(
        self, names: list[str], model_name: str = "the model"
    ) -> InputError:
        """Return the error for input that lacks the required columns `names`."""
        option = format_per_interface(cli="--labels", python="load(labels=...)")
        hint = f" Add them, or give a file that has them in {option}, as in training."
        message = f"The data lacks columns that {model_name} needs: {format_names(names, 10)}."
        return InputError(
            message + hint if set(names) <= set(self.layout.label_file_columns) else message
        )

    def drop_columns(self, names: Sequence[str]) -> Schema:
        """Return a copy without the columns `names`."""
        is_kept = np.array([name not in names for name in self.required_columns], dtype=bool)
        return replace(
            self,
            header=[name for name in self.header if name not in names],
            required_columns={
                name: kind for name, kind in self.required_columns.items() if name not in names
            },
            categories={
                name: values for name, values in self.categories.items() if name not in names
            },
            training_ranges=None if self.training_ranges is None else self.training_ranges[is_kept],
        )

    def _match_by_position(self, table: Table, model_name: str) -> Table:
        width = len(self.header)
        if table.has_implicit_zero_columns:
            padding = [f"padding {i}" for i in range(len(table.header), width)]
            table = _append_zero_columns(table, padding)
            table = table.select_columns(table.header[:width])
        if len(table.header) != width:
            raise InputError(
                f"X has {len(table.header)} features, but {model_name} is expecting {width} "
                "features as input. Columns without names are matched by position, "
                "so give them all."
            )
        return table.rename_columns(self.header)

    def align_table(self, table: Table) -> Table:
        """Return the required columns of a matched `table`, with the training kinds and codes."""
        texts = {
            name: table.get_strings(name)
            for name, kind in self.required_columns.items()
            if kind == "text"
        }
        names = [name for name in self.required_columns if name not in texts]
        recoded = {
            name: self._recode_column(table, name)
            for name in names
            if name in self.categories or table.get_kind(name) != "numeric"
        }
        unchanged = [name for name in names if name not in recoded]
        values = table.select_columns(unchanged).values
        if recoded:
            values = stack_columns([values, np.column_stack(list(recoded.values()))])
            index_by_name = {name: i for i, name in enumerate([*unchanged, *recoded])}
            values = values[:, [index_by_name[name] for name in names]]
        return Table(list(self.required_columns), values, self.categories, texts)

    def collect_warnings(self, table: Table) -> list[WarningRecord]:
        """Return warnings about unseen, empty or out-of-range values in a matched `table`."""
        return self._build_warnings(table, self.align_table(table))

    def _build_warnings(self, table: Table, aligned: Table) -> list[WarningRecord]:
        if not table.row_count:
            return []
        ranges = _compute_column_ranges(aligned.values)
        warning_records = []
        empty_columns = {*compress(aligned.value_column_names, np.isnan(ranges[:, 0]))}
        for name in self.categories:
            is_missing = np.isnan(aligned.get_column(name))
            if is_missing.any() and (
                unseen := set(compress(table.get_strings(name), is_missing)) - NA_VALUES
            ):
                empty_columns.discard(name)
                message = (
                    f"Column {name!r} has {format_count(len(unseen), 'value')} that training never "
                    f"saw, read as missing: {format_names(sorted(unseen))}."
                )
                warning_records.append(WarningRecord("unseen-values", message))
        empty_columns |= {
            name for name, cells in aligned.texts.items() if not any(map(str.strip, cells))
        }
        if empty_columns:
            warning_records.append(
                WarningRecord(
                    "empty-input",
                    f"No row has a value in {format_names(sorted(empty_columns), 10)}, which "
                    "the model needs. Predictions may be less accurate than estimated.",
                )
            )
        return warning_records + self._warn_out_of_range(aligned.value_column_names, ranges)

    def _warn_out_of_range(self, names: list[str], ranges: Array) -> list[WarningRecord]:
        if self.training_ranges is None:
            return []
        low, high = self.training_ranges[
            [kind != "text" for kind in self.required_columns.values()]
        ].T
        with np.errstate(over="ignore"):
            width = np.where(high > low, high - low, np.maximum(abs(high), 1))
            limits = np.column_stack(
                [low - _OUT_OF_RANGE_FACTOR * width, high + _OUT_OF_RANGE_FACTOR * width]
            )
        for index, name in enumerate(names):
            if name in self.extrapolation_limits:
                limits[index] = self.extrapolation_limits[name]
        is_above = ranges[:, 1] > limits[:, 1]
        outlier_indices = np.flatnonzero(is_above | (ranges[:, 0] < limits[:, 0]))
        if not len(outlier_indices):
            return []
        first_index = outlier_indices[0]
        name = names[outlier_indices[0]]
        extreme_value = ranges[first_index, int(is_above[first_index])]
        format_value = (
            format_iso_date if self.notations.get(name) in DATE_NOTATIONS else "{:.6g}".format
        )
        other_names = [names[index] for index in outlier_indices[1:]]
        others_text = (
            f" Also out of range: {format_names(other_names, 10)}."
            if len(outlier_indices) > 1
            else ""
        )
        extent = "far outside"
        effect = ""
        if name in self.extrapolation_limits:
            limit = format_value(limits[first_index, int(is_above[first_index])])
            extent = "outside"
            effect = f" Beyond {limit} the prediction may not follow it, and the interval widens."
        return [
            WarningRecord(
                "out-of-range",
                f"Column {name!r} reaches {format_value(extreme_value)}, {extent} the "
                f"{format_value(low[first_index])} to {format_value(high[first_index])} "
                f"of training.{effect}{others_text}",
                "Check the units, and declare any missing-value code in {missing}.",
            )
        ]

    def _recode_column(self, table: Table, name: str) -> Array:
        column = StringColumn(
            name, table.get_strings(name), training_notation=self.notations.get(name, "")
        )
        if name not in self.categories:
            return column.parse_numbers()[0]
        codes = match_categories(column.unique_cells, self.categories[name])
        return np.array(codes, dtype=np.float64)[column.codes]


def _compute_column_ranges(values: Matrix) -> Array:
    """Return the minimum and maximum of each column, or NaN if all its values are missing."""
    if 0 in values.shape:
        return np.full((values.shape[1], 2), np.nan)
    if not sparse.issparse(values):
        return np.column_stack([np.fmin.reduce(values), np.fmax.reduce(values)])
    columns = sparse.csc_array(values)
    return np.column_stack(
        [
            to_dense(reduce_columns(axis=0)).ravel()
            for reduce_columns in (columns.nanmin, columns.nanmax)
        ]
    )


def _append_zero_columns(table: Table, names: list[str]) -> Table:
    zeros = sparse.csr_array((table.row_count, len(names)))
    return replace(table, header=table.header + names, values=stack_columns([table.values, zeros]))
