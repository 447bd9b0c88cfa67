"""Detection of identifier columns, which name rows instead of describing them."""

from dataclasses import replace

import numpy as np

from featsift.arrays import Array, to_dense
from featsift.data.column_names import ID_COLUMN_PATTERN
from featsift.data.dataset import Dataset
from featsift.data.dates import DATE_NOTATIONS
from featsift.data.table import Table
from featsift.errors import format_names, resolve_name
from featsift.inference.row_order import (
    OrderingColumn,
    find_ordering_columns,
    has_trend,
    is_target_sorted,
)
from featsift.io.source import ReadOptions
from featsift.warning_records import WarningRecord

MIN_ROW_COUNT = 8  # With fewer rows, an ordinary column is too often unique.
MIN_PEER_COUNT = 8
MAX_PEER_COUNT = 2000


def find_identifier_columns(table: Table, classes: Array) -> list[str]:
    """Return the names of the columns of `table` that identify rows.

    In a file sorted by class, such a column would predict perfectly and not generalize.
    """
    if table.row_count < MIN_ROW_COUNT:
        return []
    ids = {
        name
        for name in table.categories
        if _compute_distinct_fraction(table.get_column(name)) >= 0.9
    }
    ids |= {name for name in table.header if _is_named_id(table, name)}
    ids |= {
        column.name
        for column in find_ordering_columns(table)
        if _is_row_number(table, column, classes)
    }
    return [name for name in table.header if name in ids]


def build_identifier_warning(names: list[str]) -> WarningRecord:
    """Return the `id-column` warning for the excluded columns `names`."""
    return WarningRecord(
        "id-column",
        f"Excluded {format_names(names)}, which identifies rows instead of describing them.",
        "To train on it anyway, name it in {keep} of {run} or compare.",
    )


def resembles_other_columns(table: Table, name: str) -> bool:
    """Return whether column `name` is distributed like the other numeric columns, as a gene is."""
    if table.get_kind(name) != "numeric" or len(table.value_column_names) <= MIN_PEER_COUNT:
        return False
    rows = slice(None, None, table.row_count // 1000 + 1)
    values = table.get_column(name)
    steps = np.diff(np.unique(values))
    if np.count_nonzero(steps == 1) >= 0.6 * len(steps):
        return False  # serial numbers, or a constant
    peers = to_dense(table.values[rows, :: len(table.value_column_names) // MAX_PEER_COUNT + 1])
    deviations = np.nan_to_num(peers).std(axis=0)
    magnitudes = np.abs(np.nan_to_num(peers)).mean(axis=0)
    values = np.nan_to_num(values[rows])
    is_similar = ~(np.nan_to_num(peers) % 1).any(axis=0)
    for statistics, value in ((deviations, values.std()), (magnitudes, np.abs(values).mean())):
        is_similar &= (value <= 3 * statistics) & (statistics <= 3 * value)
    return bool(np.count_nonzero(is_similar) > MIN_PEER_COUNT)


def _is_named_id(table: Table, name: str) -> bool:
    """Return whether column `name` is named like an ID and is mostly distinct.

    A low-cardinality ID is a category, and fractions are a measurement.
    """
    if not ID_COLUMN_PATTERN.search(name):
        return False
    if name in table.texts:
        return True
    values = table.get_column(name)
    if (np.nan_to_num(values) % 1).any():
        return False
    return _compute_distinct_fraction(values) >= 1 / 3 and not resembles_other_columns(table, name)


def _is_row_number(table: Table, column: OrderingColumn, classes: Array) -> bool:
    """Return whether `column` numbers the rows, and is not a measurement such as a dose."""
    values = column.values
    if not column.is_unique:
        return False
    if table.notations.get(column.name) in DATE_NOTATIONS:
        return True
    if column.is_counter and is_target_sorted(values, classes):
        return True
    return not (np.nan_to_num(values) % 1).any() and not has_trend(values, classes)


def _compute_distinct_fraction(values: Array) -> float:
    observed = values[~np.isnan(values)]
    distinct_count = len(np.unique(observed))
    return distinct_count / len(observed) if distinct_count >= MIN_ROW_COUNT else 0.0


def assign_row_ids(data: Dataset, options: ReadOptions) -> Dataset:
    """Return `data` with row IDs from `options.id_column`, or from a saved data frame index."""
    table = data.table
    name = table.layout.id_column
    if options.id_column:
        specified_name = resolve_name(options.id_column, table.header, "column")
        is_unused = name not in (
            specified_name,
            options.target,
            options.group,
            options.time,
            options.split,
        )
        table = table.drop_columns([name] if name and is_unused else [])
        name = specified_name
    elif name in (options.target, *options.kinds):
        name = None
    elif name and not table.layout.is_transposed:
        message = "Excluded the first column, which holds row names."
        data = data.with_warnings(WarningRecord("id-column", message))
    table = replace(table, layout=replace(table.layout, id_column=name))
    return replace(data, table=table, row_ids=table.get_strings(name) if name else data.row_ids)
