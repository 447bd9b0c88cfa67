"""The summary of a target in a result, and the warnings about its distribution."""

from dataclasses import replace
from functools import singledispatch

import numpy as np
from msgspec import structs

from featsift.arrays import Array
from featsift.data.target_outliers import find_isolated_values
from featsift.errors import format_count, format_names
from featsift.results.base import DataDescription, NumericTargetSummary
from featsift.targets.base import Target
from featsift.targets.multiclass import CategoricalTarget
from featsift.targets.regression import RegressionTarget
from featsift.warning_records import WarningRecord

_MIN_CLASS_SIZE = 5


@singledispatch
def count_class_sizes(target: Target) -> dict[str, int]:
    """Return the row count of each class or label; empty for a target without classes."""
    return {}


@count_class_sizes.register
def _count_categorical_sizes(target: CategoricalTarget) -> dict[str, int]:
    return dict(zip(target.output_names, target.class_sizes.tolist(), strict=True))


@singledispatch
def describe_target(target: Target, description: DataDescription) -> DataDescription:
    """Return `description` with the fields that summarize `target`."""
    return structs.replace(
        description, classes=count_class_sizes(target), multi_label=target.is_multilabel
    )


@describe_target.register
def _describe_regression_target(
    target: RegressionTarget, description: DataDescription
) -> DataDescription:
    statistics = np.array(
        [target.y.min(), np.median(target.y), target.y.max(), target.standard_deviation]
    )
    return structs.replace(
        description, quantity=NumericTargetSummary(*round_target_values(target, statistics))
    )


@singledispatch
def build_direction_target(target: Target) -> Target:
    """Return the target whose classes name the direction of a feature's effect."""
    return target


@build_direction_target.register
def _split_at_median(target: RegressionTarget) -> Target:
    names = np.array([f"lower {target.name}", f"higher {target.name}"], dtype=object)
    return replace(target.discretize(2), classes=names)


@singledispatch
def find_target_warnings(target: Target) -> list[WarningRecord]:
    """Return warnings about the distribution of `target`."""
    return warn_small_classes(count_class_sizes(target))


@find_target_warnings.register
def _warn_target_outliers(target: RegressionTarget) -> list[WarningRecord]:
    outliers = find_isolated_values(target.y)
    if not len(outliers):
        return []
    is_outlier = np.isin(target.y, outliers)
    inliers = target.y[~is_outlier]
    message = (
        f"The target has outliers such as {max(outliers, key=abs):g} in "
        f"{format_count(int(is_outlier.sum()), 'row')}, and is otherwise from {inliers.min():g} to "
        f"{inliers.max():g}. They are kept, and dominate the squared error."
    )
    suggestion = "If they are typing errors or codes, correct them or name them in {missing}."
    return [WarningRecord("wild-target", message, suggestion)]


def warn_small_classes(class_sizes: dict[str, int]) -> list[WarningRecord]:
    """Return a warning if any class in `class_sizes` has too few rows to learn or test."""
    names = [name for name, size in class_sizes.items() if size < _MIN_CLASS_SIZE]
    message = f"Fewer than {_MIN_CLASS_SIZE} rows are labelled {format_names(names)}."
    suggestion = "Such a class can hardly be learned or tested; add rows, or merge it with another."
    return [WarningRecord("tiny-class", message, suggestion)] if names else []


def round_target_values(
    target: RegressionTarget, values: Array, digit_count: int = 6
) -> list[float]:
    """Round `values` at the decimal position of `digit_count` significant digits of the spread."""
    decimals = digit_count - 1 - int(np.floor(np.log10(target.standard_deviation)))
    return [round(value, decimals) + 0.0 for value in values.tolist()]
