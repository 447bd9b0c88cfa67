"""Inference of the task, classification or regression, from the target and the features."""

import re
from dataclasses import replace

import numpy as np

from featsift.arrays import Array
from featsift.data.dataset import Dataset
from featsift.data.dates import DATE_NOTATIONS
from featsift.data.table import Table
from featsift.data.target_outliers import drop_missing_codes
from featsift.data.task_inference import (
    CLASSIFICATION,
    HIGH_CARDINALITY_THRESHOLD,
    REGRESSION,
    RegressionEvidence,
    assess_regression_evidence,
    is_distribution_ambiguous,
)
from featsift.data.value_parsing import StringColumn, parse_number
from featsift.errors import InputError, format_count, format_names, format_option
from featsift.inference.target_order import compute_trend_fraction
from featsift.io.source import ReadOptions

_ZERO_PADDED_PATTERN = re.compile(r"0\d")  # Codes may have leading zeros; quantities do not.
# Between these bounds on `compute_trend_fraction`, both tasks are plausible.
_MAX_CODE_TREND_FRACTION = 0.5
_MIN_QUANTITY_TREND_FRACTION = 0.7
_MIN_ROWS_PER_CODE = 8
_OVERRIDE_HINT = "See the `task` option."


def get_requested_task(options: ReadOptions) -> str | None:
    """Return the task that `options` specify or imply, or None."""
    if not (options.classes or options.multi_label or options.top_labels is not None):
        return options.task
    if options.task == REGRESSION:
        raise InputError(
            f"{format_option('classes')}, {format_option('multi_label')} and "
            f"{format_option('top_labels')} are for classes. Omit them, or omit "
            f"{format_option('task', 'regression')}."
        )
    return CLASSIFICATION


def parse_numeric_target_column(table: Table, name: str, train: Array) -> Array | None:
    """Return column `name` as numbers; None if it is declared nominal or not numeric in `train`."""
    if table.get_kind(name) == "numeric" and name not in table.raw_cells:
        return None if table.notations.get(name) in DATE_NOTATIONS else table.get_column(name)
    if table.has_declared_categories(name):
        return None
    return parse_numeric_target_cells(table.get_strings(name), train, table.layout.decimal)


def parse_numeric_target_cells(
    strings: list[str], train: Array, decimal: str = "."
) -> Array | None:
    """Return `strings` as numbers, or None if the `train` rows are not quantities."""
    train_column = StringColumn("target", [strings[row] for row in train], decimal)
    if train_column.infer_kind() != "numeric" or any(
        map(_ZERO_PADDED_PATTERN.match, train_column.unique_cells)
    ):
        return None
    try:
        numbers, notation = StringColumn("target", strings, decimal).parse_numbers()
        return None if notation in DATE_NOTATIONS else numbers
    except InputError:
        parsed = [parse_number(value, decimal) for value in strings]
    numbers = np.array(parsed, dtype=np.float64)
    if None not in (parsed[row] for row in train):
        return numbers
    # A non-numeric value is another class among codes, but an error among measurements.
    is_regression = assess_regression_evidence(numbers[train]) == RegressionEvidence.STRONG
    return parse_regression_target(strings, decimal) if is_regression else None


def parse_regression_target(strings: list[str], decimal: str = ".") -> Array:
    """Return `strings` as numbers. Raise `InputError` if a value is not numeric."""
    column = StringColumn("target", strings, decimal)
    try:
        return column.parse_numbers()[0]
    except InputError:
        invalid_values = [
            value for value in column.unique_cells if parse_number(value, decimal) is None
        ]
        raise InputError(
            "Regression needs a number in every row, but the target holds "
            f"{format_names(invalid_values)}. "
            f"Correct those values, or name them in {format_option('missing')}; or set "
            f"{format_option('task', 'classification')}."
        ) from None


def assign_task(
    data: Dataset, numbers: Array | None, train: Array, requested_task: str | None
) -> Dataset:
    """Return `data` with its task, inferred from the `train` rows unless it was requested.

    If the labels are numeric, a note gives the reason.
    """
    if numbers is None:
        return replace(data, task=requested_task)
    value_count_text = format_count(
        len(np.unique(numbers[train][~np.isnan(numbers[train])])), "different number"
    )
    if requested_task:
        return replace(data, y=numbers, task=requested_task).with_notes(
            "The task is regression, as asked."
        )
    if infer_task(data.table, numbers, train) == REGRESSION:
        note = f"The task is regression, as the target holds {value_count_text}. {_OVERRIDE_HINT}"
        return replace(data, y=numbers, task=REGRESSION).with_notes(note)
    return data.with_notes(
        *describe_numeric_classes(len(np.unique(drop_missing_codes(numbers[train]))))
    )


def infer_task(table: Table, numbers: Array, train: Array) -> str:
    """Return the task for the numeric target `numbers`, from the `train` rows only.

    The distribution of `numbers` proposes a task. If it fits both, the features of `table` decide.
    Raise `InputError` if the two tasks remain equally plausible.
    """
    values = drop_missing_codes(numbers[train])
    proposed_task = REGRESSION if assess_regression_evidence(values) else CLASSIFICATION
    if not is_distribution_ambiguous(values):
        return proposed_task
    # Numbered topics of a corpus stay classes, as they do when it is streamed.
    if proposed_task == CLASSIFICATION and table.take(train).looks_like_word_counts():
        return proposed_task
    values = np.unique(values[np.isfinite(values)])
    trend_fraction = compute_trend_fraction(table, numbers, train[np.isin(numbers[train], values)])
    if trend_fraction is None:
        return proposed_task
    if trend_fraction >= _MIN_QUANTITY_TREND_FRACTION:
        return REGRESSION
    # A quantity that is constant within subjects, such as age, shows no trend either.
    # So does a price whose rows are replicated, which looks like many tiny classes.
    has_tiny_classes = len(train) < _MIN_ROWS_PER_CODE * len(values)
    is_likely_quantity = len(values) > HIGH_CARDINALITY_THRESHOLD and (
        proposed_task == REGRESSION or has_tiny_classes
    )
    if trend_fraction <= _MAX_CODE_TREND_FRACTION and not is_likely_quantity:
        return CLASSIFICATION
    raise InputError(
        f"The target's {len(values):,} integers, from {values[0]:.0f} to {values[-1]:.0f}, could "
        f"be quantities or class codes: {trend_fraction:.0%} of the features' variance between "
        f"them follows their order, and {1 - trend_fraction:.0%} does not. Set "
        f"{format_option('task', REGRESSION)} or {format_option('task', CLASSIFICATION)}."
    )


def describe_numeric_classes(count: int) -> list[str]:
    """Return a note that `count` numeric labels are treated as classes, if there are over two."""
    note = f"The task is classification, as the {count:,} numbers look like codes. {_OVERRIDE_HINT}"
    return [note] if count > 2 else []
