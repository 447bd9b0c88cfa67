"""Addition of date parts to the features of a prepared data set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from featsift.arrays import stack_columns
from featsift.data.dataset import ROLE_NONE
from featsift.data.dates import DATE_NOTATIONS
from featsift.data.table import Table
from featsift.errors import resolve_name
from featsift.features.featurizer import Featurizer
from featsift.features.labeled_data import LabeledData
from featsift.features.sources.calendar import ELAPSED, PART_CATEGORIES
from featsift.inference.date_parts import find_cyclic_parts, has_trend
from featsift.workflows.featurization import contains_name
from featsift.workflows.prepared_data import PreparedData


def add_date_features(
    prepared: PreparedData, test_table: Table | None, forced_columns: Sequence[str]
) -> PreparedData:
    """Return `prepared` with the parts of its date columns as additional features.

    The parts are chosen on the training rows. `test_table` holds the rows of `prepared.test_data`.
    A column in `forced_columns` is used as it is, and a date feature in it is forced.
    """
    date_parts = _select_date_parts(prepared, forced_columns)
    featurizer = prepared.featurizer.with_date_parts(date_parts)
    forced_names = {
        resolve_name(name, featurizer.names, "feature to keep")
        for name in forced_columns
        if is_date_feature_name(name, prepared.data.table)
    }
    if not date_parts:
        return prepared
    test_data = prepared.test_data
    if test_data is not None and test_table is not None:
        test_data = _append_date_parts(test_data, featurizer, test_table, forced_names)
    return replace(
        prepared,
        featurizer=featurizer,
        train_data=_append_date_parts(
            prepared.train_data, featurizer, prepared.data.table, forced_names
        ),
        test_data=test_data,
        excluded_columns=[name for name in prepared.excluded_columns if name not in date_parts],
    )


def is_date_feature_name(name: str, table: Table) -> bool:
    """Return whether `name` has the form `column:part` for a date column of `table`."""
    column, _, part = name.rpartition(":")
    return (
        table.notations.get(column) in DATE_NOTATIONS
        and part in (ELAPSED, *PART_CATEGORIES)
        and name not in table.header
    )


def _select_date_parts(
    prepared: PreparedData, forced_columns: Sequence[str]
) -> dict[str, list[str]]:
    if prepared.featurizer.columns_are_term_counts:
        return {}
    table = prepared.data.table
    times = prepared.data.time
    feature_columns = set(prepared.featurizer.columns)
    # Without a time role, a column of consecutive dates is excluded as a row counter.
    counter_columns = prepared.id_columns if prepared.data.roles.time == ROLE_NONE else []
    date_parts = {}
    for name in table.header:
        if table.notations.get(name) not in DATE_NOTATIONS or contains_name(name, forced_columns):
            continue
        days = table.get_column(name)
        is_time = times is not None and np.array_equal(days, times, equal_nan=True)
        if not (is_time or name in feature_columns or name in counter_columns):
            continue
        parts = find_cyclic_parts(days)
        if name not in feature_columns and has_trend(days, prepared.target, parts):
            parts = [ELAPSED, *parts]
        if parts:
            date_parts[name] = parts
    return date_parts


def _append_date_parts(
    data: LabeledData, featurizer: Featurizer, table: Table, forced_names: set[str]
) -> LabeledData:
    features = data.features
    is_nominal = [part in PART_CATEGORIES for _, part in featurizer.date_features.values()]
    extended_features = replace(
        features,
        names=np.array(featurizer.names, dtype=object),
        columns=stack_columns([features.columns, *featurizer.compute_date_parts(table)]),
        is_nominal=np.append(features.is_nominal, is_nominal),
        _sorted=None,
        _derive_sorted=None,
    )
    is_forced = np.insert(
        data.is_forced,
        features.column_count,
        [name in forced_names for name in featurizer.date_features],
    )
    return replace(data, features=extended_features, is_forced=is_forced)
