"""Keep missing-value codes and extreme outliers of the target out of the fit."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from featsift.arrays import Array
from featsift.data.table import to_canonical_string
from featsift.data.target_outliers import (
    find_extreme_outliers,
    find_missing_codes,
)
from featsift.data.task_inference import REGRESSION
from featsift.errors import InputError, format_count, format_names, format_per_interface
from featsift.targets.parsing import read_numbers, resolve_task
from featsift.warning_records import WarningRecord


@dataclass(frozen=True)
class InvalidTargets:
    """The rows whose target is invalid, and a description of their values."""

    rows: Array
    description: str

    def to_warning(self) -> WarningRecord:
        return WarningRecord(
            "invalid-target",
            f"Excluded {format_count(len(self.rows), 'row')} from the fit and the estimates, "
            f"because {self.description}.",
            "Correct each value or name it in {missing}. If it is valid, name it in {not_missing}.",
        )

    def to_error(self) -> InputError:
        suggestion = format_per_interface(
            cli="name the values in --missing",
            python="drop them, as load(missing=...) does. Pass valid class labels as strings",
        )
        return InputError(
            f"In {format_count(len(self.rows), 'row')}, {self.description}. Correct those rows, or "
            f"{suggestion}."
        )


def find_invalid_targets(
    y: Any,
    row_count: int,
    task: str | None,
    train: Array,
    test: Array | None = None,
    valid_values: Collection[float] = (),
) -> InvalidTargets | None:
    """Find the rows among `train` and `test` whose target is a code or an extreme outlier.

    Test rows never affect which training rows are invalid. They are invalid only for a code,
    since dropping their outliers would bias the estimate.
    """
    numbers = read_numbers(y)
    used_rows = train if test is None else np.concatenate([train, test])
    if numbers is None or len(numbers) != row_count:
        return None
    if not np.isfinite(numbers[used_rows]).all():
        return None  # `parse_target` reports the row.

    def select_rows(rows: Array, values: Array) -> Array:
        return rows[np.isin(numbers[rows], np.setdiff1d(values, list(valid_values)))]

    codes = find_missing_codes(numbers[train])
    code_rows = select_rows(used_rows, codes)
    if test is not None:
        code_rows = np.union1d(code_rows, select_rows(test, find_missing_codes(numbers[used_rows])))
    remaining = train[~np.isin(numbers[train], codes)]
    outlier_rows = train[:0]
    if resolve_task(numbers[remaining], task) == REGRESSION:
        outlier_rows = select_rows(remaining, find_extreme_outliers(numbers[remaining]))
    causes = [
        f"{_format_values(numbers[rows])} ({cause})"
        for rows, cause in (
            (code_rows, "a missing-value code"),
            (outlier_rows, "an extreme outlier"),
        )
        if len(rows)
    ]
    if not causes:
        return None
    rows = np.union1d(code_rows, outlier_rows)
    valid_range = _format_range(numbers[np.setdiff1d(train, rows)])
    return InvalidTargets(rows, f"the target is {' or '.join(causes)}, and otherwise {valid_range}")


def check_target_values(y: Any, row_count: int, task: str | None) -> None:
    """Raise an InputError for invalid targets, where the caller cannot exclude rows."""
    if invalid := find_invalid_targets(y, row_count, task, np.arange(row_count)):
        raise invalid.to_error()


def _format_values(numbers: Array) -> str:
    return format_names(map(to_canonical_string, np.unique(numbers))).replace("'", "")


def _format_range(numbers: Array) -> str:
    return f"from {numbers.min():g} to {numbers.max():g}"
