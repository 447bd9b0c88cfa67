"""Assignment of each row's group, time and weight from user-specified columns or values."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featsift.arrays import Array
from featsift.data.convert import convert_frame_to_table
from featsift.data.dataset import ROLE_NONE, SCAFFOLD_GROUPING, Dataset
from featsift.data.dates import DATE_NOTATIONS
from featsift.data.table import Table
from featsift.data.value_parsing import StringColumn, is_missing_number
from featsift.errors import InputError, format_names, resolve_name

_DIGITS_PATTERN = re.compile(r"\d+")


def assign_row_roles(
    data: Dataset, group: Any = None, time: Any = None, weights: Any = None
) -> Dataset:
    """Return `data` with `group`, `time` and `weights` assigned.

    Each is a column name, "none", or one value per row. The columns remain in the table.
    """
    for role_value, assign_role in (
        (group, _assign_groups),
        (time, _assign_time),
        (weights, _assign_weights),
    ):
        if role_value is not None:
            data = assign_role(data, role_value)
    return data


def _assign_groups(data: Dataset, role_value: Any) -> Dataset:
    table = data.table
    if not isinstance(role_value, str):
        groups = _to_row_series(role_value, table, "groups").to_numpy()
        return replace(data, groups=groups, roles=replace(data.roles, group=None))
    if role_value == ROLE_NONE or (
        role_value == SCAFFOLD_GROUPING and role_value not in table.header
    ):
        return replace(data, groups=None, roles=replace(data.roles, group=role_value))
    name = resolve_name(role_value, [*table.header, *data.annotations], "column")
    values = table.get_strings(name) if name in table.header else data.annotations[name]
    # A row with a missing group gets a group of its own.
    strings = [value or f"\0{row}" for row, value in enumerate(values)]
    return replace(data, groups=np.array(strings, object), roles=replace(data.roles, group=name))


def _assign_time(data: Dataset, role_value: Any) -> Dataset:
    name = None
    table = data.table
    if not isinstance(role_value, str):
        series = _to_row_series(role_value, table, "time")
        if getattr(series.dtype, "ordered", False):
            series = series.cat.codes.where(series.notna())
        times, is_date = parse_times(convert_frame_to_table(series.to_frame("time")), "time")
    elif role_value == ROLE_NONE:
        return replace(data, time=None, roles=replace(data.roles, time=ROLE_NONE))
    else:
        times, is_date = parse_times(
            table, name := resolve_name(role_value, table.header, "column")
        )
    return replace(data, time=times, roles=replace(data.roles, time=name, is_time_date=is_date))


def _assign_weights(data: Dataset, role_value: Any) -> Dataset:
    name = None
    table = data.table
    if not isinstance(role_value, str):
        series = _to_row_series(role_value, table, "sample_weight")
        column = convert_frame_to_table(
            (series * 1 if series.dtype == bool else series).to_frame("w")
        )
        weights = _parse_numbers(column.rename_columns(["sample_weight"]), "sample_weight")
    elif role_value == ROLE_NONE:
        return replace(data, sample_weight=None)
    else:
        weights = _parse_numbers(table, name := resolve_name(role_value, table.header, "column"))
    if weights is None or weights[1] in DATE_NOTATIONS:
        raise InputError(
            f"Weights must be numbers, and those in {name or 'sample_weight'!r} are not."
        )
    return replace(data, sample_weight=weights[0], roles=replace(data.roles, weights=name))


def _to_row_series(values: Any, table: Table, parameter_name: str) -> pd.Series:
    if not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        values = np.asarray(values)
    if np.shape(values) != (table.row_count,):
        raise InputError(
            f"{parameter_name} needs one value for each of the {table.row_count:,} rows."
        )
    return pd.Series(values)


def _parse_numbers(table: Table, name: str) -> tuple[Array, str] | None:
    """Return the values and notation of column `name`, or None if it is not numeric."""
    if table.get_kind(name) == "numeric":
        return table.get_column(name), table.notations.get(name, "")
    column = StringColumn(name, table.get_strings(name), table.layout.decimal)
    return column.parse_numbers() if column.infer_kind() == "numeric" else None


def parse_times(table: Table, name: str) -> tuple[Array, bool]:
    """Return column `name` as numbers that increase with time, and whether they are dates."""
    if numbers := _parse_numbers(table, name):
        return numbers[0], numbers[1] in DATE_NOTATIONS
    strings = table.get_strings(name)
    numbers_by_value = {
        text: [int(digits[:18]) for digits in _DIGITS_PATTERN.findall(text)]
        for text in set(strings)
        if not is_missing_number(text)
    }
    templates = {_DIGITS_PATTERN.sub("0", value.casefold()) for value in numbers_by_value}
    year_indices = {
        index
        for index, components in enumerate(zip(*numbers_by_value.values(), strict=False))
        if min(components) > 999
    }
    component_count = max(map(len, numbers_by_value.values()), default=0)
    if len(templates) != 1 or not (
        component_count == 1 or (component_count == 2 and len(year_indices) == 1)
    ):
        raise InputError(
            f"{name!r} cannot put the rows in order of time: it holds "
            f"{format_names(sorted(numbers_by_value))}. "
            "Provide dates, numbers, or periods such as 2024-Q1 or week 7."
        )
    # A period is encoded as its year followed by its number, such as 202401.
    times_by_value = {
        text: components[0] if component_count == 1 else 100 * max(components) + min(components)
        for text, components in numbers_by_value.items()
    }
    return np.array([times_by_value.get(value, np.nan) for value in strings], np.float64), False
