"""Detect a column that is a copy of the target, which is the most direct form of leakage."""

import math
from functools import singledispatch

import numpy as np
from scipy.special import entr

from featsift.arrays import Array
from featsift.targets.base import Target
from featsift.targets.multiclass import MulticlassTarget
from featsift.targets.multilabel import MultilabelTarget

COINCIDENCE_BITS = 6
"""The evidence that a match needs beyond the correction for multiple comparisons, in bits."""
MAX_COPY_ERROR_RATIO = 0.01


@singledispatch
def is_target_copy(target: Target, values: Array, comparison_count: int) -> bool:
    """Return whether `values`, one of `comparison_count` tested columns, duplicate `target`.

    A copy of a numeric target may be rescaled or rounded, so the test is for a monotone relation.
    """
    is_observed = ~np.isnan(values)
    values = values[is_observed]
    y = target.y[is_observed]
    value_count = len(np.unique(values))
    target_value_count = len(np.unique(y))
    min_count = min(value_count, target_value_count)
    if is_observed.mean() < 0.5 or min_count < 10 or 2 * value_count < target_value_count:
        return False
    inversion_count = min(
        np.sum(np.diff(y[np.lexsort((y, sign * values))]) < 0) for sign in (1, -1)
    )
    bits = math.lgamma(min_count + 1) / math.log(2)
    required_bits = math.log2(comparison_count) + COINCIDENCE_BITS
    return bool(inversion_count <= 0.01 * value_count and bits > required_bits)


@is_target_copy.register
def _is_multiclass_copy(target: MulticlassTarget, values: Array, comparison_count: int) -> bool:
    return compute_error_ratio(target, values, comparison_count) <= MAX_COPY_ERROR_RATIO


def compute_error_ratio(target: MulticlassTarget, values: Array, comparison_count: int) -> float:
    """Return the errors of mapping each of `values` to a class, relative to the dummy baseline's.

    The ratio is 1 if there are too many distinct values, or too few rows to rule out a coincidence.
    """
    is_observed = ~np.isnan(values)
    class_count = np.count_nonzero(target.class_sizes)
    distinct, codes = np.unique(values[is_observed], return_inverse=True)
    if len(distinct) > 2 * class_count or is_observed.mean() < 0.5 or class_count < 2:
        return 1.0
    contingency = np.zeros((len(distinct), target.class_count))
    np.add.at(contingency, (codes, target.y[is_observed]), 1)
    row_count = is_observed.sum()
    class_sizes = contingency.sum(axis=0)
    # Errors are relative to the dummy baseline's, or any rare flag would match a rare class.
    error_count = row_count - contingency.max(axis=1).sum()
    dummy_error_count = row_count - class_sizes.max()
    required_bits = (
        np.log2(comparison_count) + len(distinct) * np.log2(class_count) + COINCIDENCE_BITS
    )
    bits = row_count * entr(class_sizes / row_count).sum() / np.log(2)
    if len(set(contingency.argmax(axis=1))) < class_count or bits <= required_bits:
        return 1.0
    return float(error_count / dummy_error_count)


@is_target_copy.register
def _is_multilabel_copy(target: MultilabelTarget, values: Array, comparison_count: int) -> bool:
    return any(
        is_target_copy(label, values, comparison_count) for label in target.split_subproblems()
    )
