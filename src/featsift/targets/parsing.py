"""Conversion of the user's `y`, in any supported format, to a `Target`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.arrays import Array, to_dense
from featsift.data.labels import describe_invalid_classes
from featsift.data.task_inference import (
    CLASSIFICATION,
    REGRESSION,
    TASKS,
    RegressionEvidence,
    assess_regression_evidence,
    describe_invalid_regression_target,
)
from featsift.errors import InputError, format_count, format_names, resolve_name
from featsift.targets.base import Target
from featsift.targets.multiclass import CategoricalTarget, MulticlassTarget
from featsift.targets.multilabel import MultilabelTarget
from featsift.targets.regression import RegressionTarget
from featsift.warning_records import WarningRecord

_COLLECTIONS = (set, frozenset, list, tuple, np.ndarray)
_NUMBER_TYPES = ("floating", "integer", "mixed-integer-float", "decimal")


def parse_target(
    y: Any, row_count: int, task: str | None = None, name: str | None = None
) -> Target:
    """Validate `y` and return it as a `Target`. If `task` is None, it is inferred from `y`."""
    if y is None:
        raise InputError("featsift requires y to be passed, but the target y is None.")
    target: Target
    if resolve_task(y, task) == REGRESSION:
        target = _build_regression_target(
            _parse_finite_numbers(y), name or getattr(y, "name", None)
        )
    else:
        target = _parse_multilabel_target(y) or _parse_multiclass_target(y)
    if len(target) != row_count:
        raise InputError(
            f"Found inconsistent numbers of samples: {row_count:,} rows and {len(target):,} labels."
        )
    return target


def resolve_task(y: Any, task: str | None) -> str:
    """Return the validated `task`, or the task inferred from `y` if it is None."""
    if task is not None:
        return resolve_name(task, TASKS, "task")
    return REGRESSION if classify_numeric_target(y) else CLASSIFICATION


def reject_continuous_target(y: Any) -> None:
    """Raise an InputError if `y` is continuous, for estimators that only classify."""
    if classify_numeric_target(y) == RegressionEvidence.STRONG:
        values = pd.Series(np.asarray(y).ravel())
        raise InputError(
            f"The target looks continuous: {values.nunique():,} different numbers in "
            f"{len(values):,} rows. To predict a number, use SiftRegressor. If the numbers only "
            "name classes, pass them as text: y.astype(str)."
        )


def classify_numeric_target(y: Any) -> RegressionEvidence:
    """Return the evidence that `y` is a regression target. Strings and categoricals give none."""
    numbers = read_numbers(y)
    return RegressionEvidence.NONE if numbers is None else assess_regression_evidence(numbers)


def read_numbers(y: Any) -> Array | None:
    """Return `y` as floats, or None unless it is one non-categorical number per row."""
    values = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if not values.ndim or values.size != len(values) or _is_categorical(y):
        return None
    series = pd.Series(values.ravel())
    if pd.api.types.infer_dtype(series) not in _NUMBER_TYPES:
        return None
    return series.to_numpy(np.float64, na_value=np.nan)


def _is_categorical(y: Any) -> bool:
    return str(getattr(y, "dtype", "")) == "category"


def _parse_finite_numbers(y: Any, rows: Array | None = None) -> Array:
    """Return `y` as finite floats. `rows` holds the original row indices, for error messages."""
    values = np.asarray(to_dense(y), dtype=object if isinstance(y, list | tuple) else None)
    if values.ndim == 2 and values.shape[1] > 1:
        raise InputError(
            f"The target has {values.shape[1]} columns, and a model predicts one number. Fit one "
            "for each column, as scikit-learn's MultiOutputRegressor does."
        )
    series = pd.Series(_flatten_column(values))
    if series.dtype.kind in "cmM":
        raise InputError(f"The target must hold real numbers; got {series.dtype}.")
    numbers = pd.to_numeric(series, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if not np.isfinite(numbers).all():
        index = int(np.argmin(np.isfinite(numbers)))
        row = 1 + (index if rows is None else rows[index])
        if series.isna()[index]:
            raise InputError(
                f"The target of row {row} is missing (NaN). Drop the rows without one."
            )
        raise InputError(
            f"The target of row {row} is {str(series[index])[:40]!r}, and regression needs a "
            "finite number in every row. Classes need classification."
        )
    return numbers


def _build_regression_target(numbers: Array, name: Any) -> RegressionTarget:
    if problem := describe_invalid_regression_target(numbers):
        raise InputError(f"The target {problem}")
    return RegressionTarget.from_values(numbers, name if isinstance(name, str) else None)


def _flatten_column(values: Array) -> Array:
    if values.ndim == 1:
        return values
    from sklearn.utils import column_or_1d

    return column_or_1d(values, warn=True)


def _parse_multilabel_target(y: Any) -> MultilabelTarget | None:
    """Parse a 0/1 matrix of two or more columns or a label collection per row; else return None."""
    rows = np.asarray(to_dense(y), dtype=object if isinstance(y, list | tuple) else None)
    if rows.ndim == 2 and rows.shape[1] > 1 and np.isin(rows, (0, 1)).all():
        names = np.array(list(getattr(y, "columns", range(rows.shape[1]))))
        return MultilabelTarget(rows.astype(bool), names, True, weights=np.ones(len(rows)))
    is_nested = rows.ndim == 2 and rows.shape[1] > 1 and isinstance(y, list | tuple)
    if not is_nested and not (
        rows.ndim == 1 and len(rows) and all(isinstance(row, _COLLECTIONS) for row in rows)
    ):
        return None
    distinct_labels = {label for row in rows for label in row}
    if len({isinstance(label, str) for label in distinct_labels}) > 1:
        raise InputError("Unknown label type: the labels mix strings with other values.")
    if len(distinct_labels) < 2:
        raise InputError("The target has fewer than two labels. At least two are needed.")
    column_indices = {label: column for column, label in enumerate(sorted(distinct_labels))}
    codes = np.zeros((len(rows), len(distinct_labels)), dtype=bool)
    for position, row in enumerate(rows):
        codes[position, [column_indices[label] for label in row]] = True
    return MultilabelTarget(codes, np.array(list(column_indices)), weights=np.ones(len(rows)))


def _parse_multiclass_target(y: Any) -> MulticlassTarget:
    values = _flatten_column(np.asarray(y))
    if pd.isna(values).any():
        row = int(np.argmax(pd.isna(values))) + 1
        raise InputError(f"The label of row {row} is missing (NaN). Drop the rows without one.")
    try:
        classes, codes = np.unique(values, return_inverse=True)
    except TypeError:
        raise InputError("Unknown label type: the labels mix strings with other values.") from None
    if problem := describe_invalid_classes(classes, len(values)):
        raise InputError(f"The target {problem}")
    return MulticlassTarget(codes.astype(np.int64), classes, weights=np.ones(len(codes)))


def split_target(
    y: Any,
    row_count: int,
    train: Array,
    test: Array,
    task: str | None = None,
    name: str | None = None,
) -> tuple[Target, Target, list[WarningRecord]]:
    """Return the training target, the test target and any warnings.

    A class that occurs only in `test` is numbered after the others, so no prediction matches it.
    """
    if y is None or (y.shape[0] if sparse.issparse(y) else len(y)) != row_count:
        parse_target(y, row_count, task)  # This raises the specific InputError.
    train_values = take_rows(y, train)
    test_values = take_rows(y, test)
    task = CLASSIFICATION if _is_categorical(y) and not task else task
    if resolve_task(train_values, task) == REGRESSION:
        regression_target = _build_regression_target(
            _parse_finite_numbers(train_values, train), name or getattr(y, "name", None)
        )
        regression_test_target = replace(
            regression_target,
            y=_parse_finite_numbers(test_values, test),
            weights=np.ones(len(test)),
        )
        return regression_target, regression_test_target, []
    train_target = parse_target(train_values, len(train), CLASSIFICATION)
    assert isinstance(train_target, CategoricalTarget)
    test_target = replace(train_target, weights=np.ones(len(test)))
    if isinstance(train_target, MultilabelTarget) and train_target.is_indicator_matrix:
        indicators = np.asarray(to_dense(test_values))
        if not np.isin(indicators, (0, 1)).all():
            raise InputError("A matrix of labels may hold only 0 and 1, in the test rows too.")
        return train_target, replace(test_target, y=indicators.astype(bool)), []
    train_labels = train_target.classes.tolist()
    if isinstance(train_target, MultilabelTarget):
        codes = np.array(
            [[label in row for label in train_labels] for row in map(set, test_values)]
        )
        unseen_labels = sorted(
            {label for row in test_values for label in row} - set(train_labels), key=str
        )
        warning = WarningRecord(
            "unseen-values",
            f"No training row is labelled {format_names(unseen_labels)}, so that is neither "
            "predicted nor scored.",
        )
        return train_target, replace(test_target, y=codes), [warning] if unseen_labels else []

    values = np.asarray(test_values).ravel()
    if (is_missing := pd.isna(values)).any():
        row = test[is_missing.argmax()] + 1
        raise InputError(f"The label of row {row} is missing (NaN). Drop the rows without one.")
    unseen_labels = sorted(set(values.tolist()) - set(train_labels), key=str)
    label_codes = {label: code for code, label in enumerate([*train_labels, *unseen_labels])}
    codes = np.array([label_codes[label] for label in values.tolist()], dtype=np.int64)
    if not unseen_labels:
        return train_target, replace(test_target, y=codes), []
    warning = WarningRecord(
        "unseen-values",
        f"No training row is labelled {format_names(unseen_labels)}, so the model is wrong on "
        f"{format_count(int((codes >= len(train_labels)).sum()), 'test row')} "
        "whatever it predicts.",
    )
    return (
        train_target,
        replace(test_target, y=codes, classes=np.array(list(label_codes), dtype=object)),
        [warning],
    )


def take_rows(y: Any, rows: Array) -> Any:
    """Return `rows` of `y`, with a dtype that does not depend on the other rows."""
    if isinstance(y, list | tuple):
        return [y[row] for row in rows]
    if isinstance(y, pd.DataFrame):
        return y.iloc[rows]
    if sparse.issparse(y):
        return y.tocsr()[rows]
    if hasattr(y, "columns"):
        return y[rows]
    subset = np.asarray(y)[rows]
    # Other rows may have set the dtype, through a string among numbers or a longer string.
    if subset.dtype.kind == "O" and subset.ndim == 1:
        return pd.Series(subset, dtype=object).infer_objects().to_numpy()
    return np.array(subset.tolist()) if subset.dtype.kind == "U" else subset
