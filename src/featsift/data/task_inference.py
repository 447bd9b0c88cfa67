"""Inference of whether a numeric target holds quantities or class codes."""

from enum import IntEnum

import numpy as np

from featsift.arrays import Array
from featsift.errors import format_count

CLASSIFICATION, REGRESSION = TASKS = ("classification", "regression")

# Thresholds on the number of distinct values.
_MAX_FRACTIONAL_CLASS_COUNT = 5
_MAX_INTEGER_CLASS_COUNT = 10
HIGH_CARDINALITY_THRESHOLD = 20


class RegressionEvidence(IntEnum):
    """The strength of the evidence that a numeric target is a quantity."""

    NONE = 0
    WEAK = 1
    """The task is regression, unless any option implies classification."""
    STRONG = 2


def assess_regression_evidence(numbers: Array) -> RegressionEvidence:
    """Return how strongly the distribution of `numbers` indicates a regression target."""
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if len(values) <= 2:
        return RegressionEvidence.NONE
    has_high_cardinality = len(values) > HIGH_CARDINALITY_THRESHOLD
    rows_per_value = counts.mean()
    if (values % 1 != 0).any() or np.abs(values).max() > 2**53:
        if has_high_cardinality or rows_per_value < 5:
            return RegressionEvidence.STRONG
        return RegressionEvidence(len(values) > _MAX_FRACTIONAL_CLASS_COUNT)
    if len(values) <= _MAX_INTEGER_CLASS_COUNT:
        return RegressionEvidence.NONE
    if rows_per_value < (5 if has_high_cardinality else 2):
        return RegressionEvidence.STRONG
    offsets = values.astype(np.int64) - int(values[0])
    step = np.gcd.reduce(offsets)
    occupancy = len(values) / (offsets[-1] // step + 1)
    if values[0] in (-1, 0, 1) and step == 1 and occupancy >= 0.75:  # consecutive class codes
        is_undersampled = (
            has_high_cardinality and rows_per_value < 20 and counts.var() > rows_per_value / 4
        )
        is_percentage = values[0] == 0 and values[-1] == 100
        return RegressionEvidence(
            bool(is_undersampled or is_percentage) or _has_decaying_tail(counts)
        )
    if occupancy < 0.5 and (counts <= 2).mean() < 0.1:  # sparse, frequent codes: postcodes
        return RegressionEvidence.NONE
    return RegressionEvidence.STRONG if has_high_cardinality else RegressionEvidence.WEAK


def is_distribution_ambiguous(numbers: Array) -> bool:
    """Return whether `numbers` are many repeated integers whose histogram fits either task."""
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if len(values) <= _MAX_INTEGER_CLASS_COUNT or (values % 1 != 0).any() or counts.mean() < 5:
        return False
    if not assess_regression_evidence(numbers):
        return True
    is_consecutive = len(values) >= 0.75 * (np.ptp(values) + 1)
    return bool(is_consecutive) and not _has_decaying_tail(counts)


def describe_invalid_regression_target(numbers: Array) -> str | None:
    """Return a sentence predicate that says why `numbers` are an invalid target, or None."""
    if not len(numbers):
        return "is empty: no row has a value."
    if numbers.min() == numbers.max():
        rows = format_count(len(numbers), "sample")
        return f"has only one value, {numbers[0]:g}, in {rows}, so there is nothing to predict."
    return None


def _has_decaying_tail(counts: Array) -> bool:
    """Return whether adjacent `counts` are similar and the first or last count is small.

    The first count may be a spike, as in a zero-inflated distribution.
    """
    return any(
        (np.diff(np.sqrt(part)) ** 2).mean() < 0.5 * np.sqrt(part).var()
        and min(part[0], part[-1]) < part.mean() / 5
        for part in (counts, counts[1:])
    )
