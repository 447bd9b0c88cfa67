"""Detect missing-value codes and extreme outliers among the numbers of a target."""

import re

import numpy as np

from featsift.arrays import Array

_MISSING_CODE = re.compile(r"-?(9{2,}(\.9+)?|9+[78]|7{2,}|8{2,})|-[789]")
_MIN_RELATIVE_DISTANCE = 5  # in ranges of the remaining values
_MIN_DISTINCT_COUNT = 12
_MAX_OUTLIER_FRACTION = 0.05
_TAIL_SIZE = 20
# Under a Pareto tail of any index, a log spacing exceeds 10 Hill estimates with probability
# (1 + 10 / 20) ** -20 = 0.0003.
_MIN_TAIL_RATIO = 10


def find_missing_codes(numbers: Array) -> Array:
    """Return the distinct values, such as -9 or 9999, that are codes outside the others' range."""
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    is_candidate = np.zeros(len(values), dtype=bool)
    for indices in (range(len(values)), reversed(range(len(values)))):
        for index in indices:
            # Seven digits absorb the rounding of -999.9 in single precision.
            spellings = f"{values[index]:.7g}", f"{values[index]:.15g}"
            if not any(map(_MISSING_CODE.fullmatch, spellings)):
                break
            is_candidate[index] = True
    other_values = values[~is_candidate]
    if len(other_values) < 2:
        return values[:0]
    candidates = zip(values[is_candidate], counts[is_candidate], strict=True)
    return np.array(
        [value for value, count in candidates if _is_missing_code(value, count, other_values)]
    )


def drop_missing_codes(numbers: Array) -> Array:
    """Return `numbers` without the values that `find_missing_codes` detects."""
    return numbers[~np.isin(numbers, find_missing_codes(numbers))]


def _is_missing_code(value: float, row_count: int, other_values: Array) -> bool:
    relative_distance = max(other_values[0] - value, value - other_values[-1]) / np.ptp(
        other_values
    )
    if value > 0:  # 999 is also a common price, so it must not continue the tail.
        if len(other_values) < _MIN_DISTINCT_COUNT:
            return bool(relative_distance > _MIN_RELATIVE_DISTANCE)
        return bool(relative_distance > 1 and _is_beyond_tail(value, other_values, row_count))
    if other_values[0] >= 0:
        # A symmetric scale with few values, such as -9, 0, 9, has no missing-value code.
        return -value != other_values[-1] or len(other_values) >= _MIN_DISTINCT_COUNT
    return bool(relative_distance > (0.5 if row_count > 1 else 1))


def find_isolated_values(numbers: Array) -> Array:
    """Return the few distinct values whose distance from all other values exceeds
    `_MIN_RELATIVE_DISTANCE` times the range of those.

    Each count of outliers is tested, largest first, so that one outlier cannot mask another.
    """
    values, counts = np.unique(numbers, return_counts=True)
    if len(values) < _MIN_DISTINCT_COUNT:
        return values[:0]
    order = np.argsort(np.abs(values - np.median(values)), kind="stable")
    values = values[order]
    counts = counts[order]
    # Index i describes the split into values[: i + 1] and the outliers after them.
    low = np.minimum.accumulate(values)[:-1]
    high = np.maximum.accumulate(values)[:-1]
    distances = np.maximum(low - values[1:], values[1:] - high)
    outlier_counts = len(numbers) - np.cumsum(counts)[:-1]
    is_small_subset = outlier_counts <= max(2, _MAX_OUTLIER_FRACTION * len(numbers))
    is_small_subset[-1] = True
    is_small_subset[: len(values) // 2] = False
    splits = np.flatnonzero(is_small_subset & (distances / _MIN_RELATIVE_DISTANCE > high - low))
    return np.sort(values[splits[0] + 1 :]) if len(splits) else values[:0]


def find_extreme_outliers(numbers: Array) -> Array:
    """Return the isolated values that neither a heavy tail nor a subpopulation explains."""
    isolated = find_isolated_values(numbers)
    is_isolated = np.isin(numbers, isolated)
    if not 0 < is_isolated.sum() <= max(2, _MAX_OUTLIER_FRACTION * len(numbers)):
        return isolated[:0]
    other_values = np.unique(numbers[~is_isolated])
    return np.array([value for value in isolated if _is_beyond_tail(value, other_values)])


def _is_beyond_tail(value: float, other_values: Array, tie_count: int = 1) -> bool:
    """Return whether `value` is too extreme for a Pareto tail fitted to `other_values`.

    The k-th largest log spacing of such a tail is exponential, with mean Hill's estimate over k.
    """
    median = np.median(other_values)
    tail_size = min(_TAIL_SIZE, len(other_values) // 2)
    tail = np.log(np.sort(np.abs(other_values - median))[-tail_size - 1 :])
    hill_estimate = (tail[1:] - tail[0]).mean()
    spacing = np.log(abs(value - median)) - tail[-1]
    return bool(tie_count * spacing > _MIN_TAIL_RATIO * hill_estimate)
