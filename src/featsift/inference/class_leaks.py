"""Rules that propose columns whose values or missingness reproduce a class target.

A measurement that separates the classes by a threshold is an ordinary strong predictor. It is
proposed only if it is named after the target.
"""

import re

import numpy as np

from featsift.arrays import Array
from featsift.inference.leak_suspects import LeakAction, LeakSuspect
from featsift.inference.target_copies import (
    COINCIDENCE_BITS,
    MAX_COPY_ERROR_RATIO,
    compute_error_ratio,
    is_target_copy,
)
from featsift.targets.multiclass import MulticlassTarget

MAX_NEAR_COPY_ERROR_RATE = 0.02
MAX_NEAR_COPY_ERROR_RATIO = 0.15
MIN_CLASS_COVERAGE = 0.25
_WORD = re.compile(r"[^\W\d_]{3,}")


def inspect_class_values(
    name: str, values: Array, target: MulticlassTarget, comparison_count: int, target_name: str
) -> LeakSuspect | None:
    """Return a suspect if `values`, one of `comparison_count` columns, determine the class."""
    if is_target_copy(target, values, comparison_count):
        return LeakSuspect((name,), "copies the target", LeakAction.EXCLUDE)
    if _is_near_copy(values, target, comparison_count):
        return LeakSuspect((name,), "matches the target in nearly every row", LeakAction.ASK)
    if np.count_nonzero(target.class_sizes) == 2:
        for label in np.flatnonzero(target.class_sizes):
            distinct, counts = np.unique(values[target.y == label], return_counts=True)
            is_default = values == distinct[counts.argmax()]
            if _is_near_copy(is_default.astype(np.float64), target, comparison_count):
                evidence = "has one value in one class and other values in the other"
                return LeakSuspect((name,), evidence, LeakAction.ASK)
    target_words = set(_WORD.findall(target_name.casefold()))
    if target_words & set(_WORD.findall(name.casefold())) and _has_disjoint_ranges(values, target):
        evidence = "is named like the target, and its ranges are the classes"
        return LeakSuspect((name,), evidence, LeakAction.ASK)
    return None


def inspect_class_missingness(
    name: str, is_missing: Array, target: MulticlassTarget, comparison_count: int
) -> LeakSuspect | None:
    """Return a suspect if the mask `is_missing` of column `name` identifies a class."""
    values = is_missing.astype(np.float64)
    is_binary = np.count_nonzero(target.class_sizes) == 2
    evidence = "has a value in only one class"
    if is_binary and is_target_copy(target, values, comparison_count):
        # Among more columns than rows, as in an assay, absence from a class can be the finding.
        is_wide = comparison_count > len(values)
        return LeakSuspect((name,), evidence, LeakAction.ASK if is_wide else LeakAction.EXCLUDE)
    is_near_copy = is_binary and _is_near_copy(values, target, comparison_count)
    if is_near_copy or _is_confined_to_one_class(~is_missing, target, comparison_count):
        return LeakSuspect((name,), evidence, LeakAction.ASK)
    return None


def _is_near_copy(values: Array, target: MulticlassTarget, comparison_count: int) -> bool:
    dummy_error_rate = 1 - np.bincount(target.y).max() / len(target.y)
    ratio = compute_error_ratio(target, values, comparison_count)
    return bool(
        ratio <= MAX_NEAR_COPY_ERROR_RATIO and ratio * dummy_error_rate <= MAX_NEAR_COPY_ERROR_RATE
    )


def _is_confined_to_one_class(
    is_selected: Array, target: MulticlassTarget, comparison_count: int
) -> bool:
    """Return whether the rows in `is_selected` are a large part of one class, and of no other."""
    sizes = np.bincount(target.y)
    counts = np.bincount(target.y[is_selected], minlength=len(sizes))
    label = counts.argmax()
    prior = sizes[label] / sizes.sum()
    expected_other_count = counts.sum() * (1 - prior)
    # The rule is one-sided, so it needs twice the evidence of a copy.
    required_bits = 2 * (np.log2(comparison_count * len(sizes)) + COINCIDENCE_BITS)
    return bool(
        counts[label] >= MIN_CLASS_COVERAGE * sizes[label]
        and counts.sum() - counts[label] <= MAX_COPY_ERROR_RATIO * expected_other_count
        and -counts[label] * np.log2(prior) > required_bits
    )


def _has_disjoint_ranges(values: Array, target: MulticlassTarget) -> bool:
    is_observed = ~np.isnan(values)
    y = target.y[is_observed]
    change_count = np.count_nonzero(np.diff(y[np.argsort(values[is_observed], kind="stable")]))
    return bool(is_observed.mean() >= 0.5 and change_count == len(np.unique(y)) - 1 > 0)
