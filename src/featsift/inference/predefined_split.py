"""A predefined split: its column, and column types inferred from the training rows alone."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.arrays import Array
from featsift.data.convert import convert_frame_to_table
from featsift.data.dataset import Dataset
from featsift.data.schema import Schema
from featsift.data.table import Table
from featsift.data.value_parsing import StringColumn
from featsift.errors import InputError, format_names, format_option
from featsift.inference.label_columns import FALSE_VALUES, TRUE_VALUES
from featsift.io.label_cells import build_excluded_rows_warning
from featsift.warning_records import WarningRecord

_TEST_PATTERN = re.compile(r"test|hold[\W_]?out|held[\W_]?out", re.IGNORECASE)
_TRAINING_PATTERN = re.compile(r"train|learn", re.IGNORECASE)
_VALIDATION_PATTERN = re.compile(r"val|dev", re.IGNORECASE)
_PARTITION_PATTERN = re.compile(
    r"(train|test)(ing)?|hold[\W_]?out|val(id(ation)?)?|dev", re.IGNORECASE
)


def get_split_indices(is_test: Array, row_count: int, used_rows: Array) -> tuple[Array, Array]:
    """Return the training and test indices among `used_rows`, according to `is_test`."""
    if is_test.shape != (row_count,) or is_test[used_rows].all() or not is_test[used_rows].any():
        raise InputError(
            "A predefined split must mark each row, and needs both training and test rows."
        )
    return used_rows[~is_test[used_rows]], used_rows[is_test[used_rows]]


def reparse_with_training_schema(table: Table, train: Array) -> tuple[Table, list[WarningRecord]]:
    """Return `table` parsed with the columns, kinds and categories of its `train` rows.

    Also return warnings for test values that cannot be parsed.
    """
    if table.has_implicit_zero_columns:
        table = _drop_test_only_columns(table, train)
    reparsed_columns: list[Table] = []
    warnings: list[WarningRecord] = []
    for name in table.header:
        if name not in table.inferred_columns and name not in table.categories:
            continue
        strings = table.get_strings(name)
        train_column = StringColumn(name, [strings[row] for row in train], table.layout.decimal)
        kind = train_column.infer_kind() if name in table.inferred_columns else "nominal"
        if kind == "nominal":
            values = _get_training_categories(table, name, train, train_column)
            if values != table.categories.get(name):
                reparsed_columns.append(
                    Schema([name], True, {name: kind}, {name: values}).align_table(table)
                )
        elif kind == "text" and name not in table.texts:
            reparsed_columns.append(
                Table([name], np.empty((table.row_count, 0)), texts={name: strings})
            )
        elif kind == "numeric" and table.get_kind(name) != kind:
            numbers, invalid_values = _parse_numeric_column(
                strings, train_column, table.layout.decimal
            )
            reparsed_columns.append(numbers)
            if invalid_values:
                warnings.append(
                    WarningRecord(
                        "unseen-values",
                        f"Column {name!r} holds numbers in the training rows, so in the test "
                        f"rows these are read as missing: {format_names(invalid_values)}.",
                    )
                )
    if not reparsed_columns:
        return table, warnings
    unchanged = table.drop_columns(column.header[0] for column in reparsed_columns)
    joined = Table.concatenate_columns([unchanged, *reparsed_columns]).select_columns(table.header)
    return replace(
        joined,
        layout=table.layout,
        has_column_names=table.has_column_names,
        has_implicit_zero_columns=table.has_implicit_zero_columns,
    ), warnings


def _drop_test_only_columns(table: Table, train: Array) -> Table:
    """Drop the trailing columns of an SVMlight table that occur only in test rows."""
    nonzero_columns = sparse.coo_array(table.values[train]).col
    return table.drop_columns(table.value_column_names[int(nonzero_columns.max(initial=0)) + 1 :])


def _get_training_categories(
    table: Table, name: str, train: Array, train_column: StringColumn
) -> list[str]:
    if name not in table.categories or name in table.raw_cells:
        return train_column.encode_categories(table.categories.get(name, ()))[1]
    codes = table.get_column(name)[train]
    return [table.categories[name][int(code)] for code in np.unique(codes[~np.isnan(codes)])]


def _parse_numeric_column(
    strings: list[str], train_column: StringColumn, decimal: str
) -> tuple[Table, list[str]]:
    """Return `strings` parsed like `train_column`, and the test values that cannot be parsed."""
    name = train_column.name
    notation = train_column.parse_numbers()[1]
    invalid_values = set()
    for value in set(strings) - set(train_column.unique_cells):
        try:
            StringColumn(
                name, [*train_column.unique_cells[:20], value], decimal, notation
            ).parse_numbers()
        except InputError:
            invalid_values.add(value)
    frame = pd.DataFrame({name: ["" if value in invalid_values else value for value in strings]})
    table = convert_frame_to_table(frame, {name: "numeric"}, decimal, {name: notation})
    return table, sorted(invalid_values)


def find_split_columns(table: Table) -> list[str]:
    """Return the columns whose values mark training and test rows, regardless of their names."""
    return [
        name
        for name, values in table.categories.items()
        if all(map(_PARTITION_PATTERN.fullmatch, values))
        and {bool(_TRAINING_PATTERN.match(value)) for value in values} == {True, False}
    ]


def confirm_inferred_split(data: Dataset, column: str) -> Dataset:
    """Return `data` with a note on the split in `column`, or without it if one side is empty.

    Unlabeled test rows, as in a competition, have already been excluded.
    """
    if data.is_test is None or data.is_test.all() or not data.is_test.any():
        note = f"Excluded {column!r}, since only one side of its split has labels."
        return replace(data, is_test=None).with_notes(note)
    return data.with_notes(f"Using {column!r} as the split into training and test rows.")


def assign_predefined_split(data: Dataset, column: str) -> Dataset:
    """Return `data` with `is_test` read from `column`, without rows where it is missing."""
    strings = [value.strip().casefold() for value in data.table.get_strings(column)]
    test_values = _find_test_values(column, set(strings) - {""})
    data = replace(data, is_test=np.array([value in test_values for value in strings]))
    data = data.with_notes(
        f"The test rows are those whose {column!r} is {format_names(sorted(test_values))}."
    )
    if all(strings):
        return data
    warning = build_excluded_rows_warning("unsplit-rows", strings.count(""), column)
    return data.take(np.flatnonzero([bool(value) for value in strings])).with_warnings(warning)


def _find_test_values(column: str, values: set[str]) -> set[str]:
    """Return those of `values` that mark test rows.

    Validation rows are used for training, unless they are the only held-out rows.
    """
    if values <= TRUE_VALUES | FALSE_VALUES and bool(_TEST_PATTERN.search(column)) != bool(
        _TRAINING_PATTERN.search(column)
    ):
        return values & (TRUE_VALUES if _TEST_PATTERN.search(column) else FALSE_VALUES)
    test, training, validation = (
        set(filter(pattern.match, values))
        for pattern in (_TEST_PATTERN, _TRAINING_PATTERN, _VALIDATION_PATTERN)
    )
    if values != test | training | validation:
        raise InputError(
            f"Column {column!r} ({format_option('split')}) holds {format_names(sorted(values))}. "
            "It must contain `train` or `test` in each row; or be named like `is_test` or "
            "`is_train`, and contain 1 or 0."
        )
    return test or validation
