"""Multilabel targets that are stored as one 0/1 indicator column per label."""

from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import compress

import numpy as np

from featsift.data.column_names import parse_column_list
from featsift.data.dataset import Dataset
from featsift.data.table import Table
from featsift.errors import InputError, format_count, format_names, format_option, resolve_name
from featsift.warning_records import WarningRecord

TRUE_VALUES = {"1", "1.0", "true", "yes", "t", "y"}
FALSE_VALUES = {"0", "0.0", "false", "no", "f", "n"}
_NEGATIVE_VALUES = FALSE_VALUES | {"-1"}


def resolve_target_columns(
    target: str, header: list[str], description: str = "column"
) -> list[str]:
    """Return the columns of `header` that `target` names.

    `target` is one name, or a comma-separated list of names that may contain `*` wildcards.
    """
    folded_names = [name.strip().casefold() for name in header]
    if target in header or target.strip().casefold() in folded_names or not {*",*"} & set(target):
        return [resolve_name(target, header, description)]
    names = []
    for part in parse_column_list(target):
        pattern = part.casefold().replace("[", "[[]")
        matches = [n for n, f in zip(header, folded_names, strict=True) if fnmatchcase(f, pattern)]
        names += matches if "*" in part and matches else [resolve_name(part, header, description)]
    return list(dict.fromkeys(names)) or [resolve_name(target, header, description)]


def format_column_list(names: Iterable[str]) -> str:
    """Return `names` as a comma-separated list with CSV quoting."""
    names = list(names)
    if len(names) == 1:
        return names[0]
    return ",".join('"{}"'.format(n.replace('"', '""')) if {*',"'} & set(n) else n for n in names)


def is_indicator_column(table: Table, name: str) -> bool:
    """Return whether column `name` contains only Boolean or missing values."""
    return {value.casefold() for value in set(table.get_strings(name))} <= {
        "",
        *TRUE_VALUES,
        *_NEGATIVE_VALUES,
    }


def assign_indicator_labels(data: Dataset, names: list[str], keep_rows: bool = False) -> Dataset:
    """Return `data` with each row labeled by those of the columns `names` that contain 1.

    Rows with a missing indicator are excluded unless `keep_rows` is true.
    """
    if invalid_names := [name for name in names if not is_indicator_column(data.table, name)]:
        raise InputError(
            "Several columns are one target only if each holds 0 or 1, and "
            f"{format_names(invalid_names)} does not. Name one column in "
            f"{format_option('target')}, and exclude the others with {format_option('ignore')}."
        )
    names = sorted(names)
    strings = np.array(
        [[c.casefold() for c in data.table.get_strings(n)] for n in names], dtype=object
    ).T
    is_present = np.isin(strings, list(TRUE_VALUES))
    is_missing = strings == ""
    y = np.fromiter((tuple(compress(names, row)) for row in is_present), dtype=object)
    data = replace(data, y=y)
    # If no value is an explicit 0, an empty value means 0.
    if keep_rows or not is_missing.any() or (is_present | is_missing).all():
        return data
    is_unlabeled = is_missing.any(axis=1)
    message = (
        f"Excluded {format_count(int(is_unlabeled.sum()), 'row')} with a missing value in "
        f"{format_names(names)}."
    )
    return data.take(np.flatnonzero(~is_unlabeled)).with_warnings(
        WarningRecord("unlabelled-rows", message)
    )
