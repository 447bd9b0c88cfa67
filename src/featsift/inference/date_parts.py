"""The choice of the parts of a date column that become features."""

import numpy as np

from featsift.arrays import Array
from featsift.features.sources.calendar import (
    HOUR,
    MONTH,
    WEEKDAY,
    compute_date_part,
)
from featsift.targets.base import Target

# A cycle that the rows cover only once is a proxy for the elapsed time, so two are required.
_MIN_SPAN_DAYS = {WEEKDAY: 13.0, MONTH: 700.0, HOUR: 1.9}
_MIN_MONTH_DAYS = 28
_YEAR_DAYS = 365.2425
MIN_BLOCK_COUNT = 12
MAX_BLOCK_COUNT = 60
MIN_TREND_T_STATISTIC = 4.0
MIN_SCALED_DURBIN_WATSON = 45.0
"""The block count times the Durbin-Watson statistic that a detrended random walk rarely exceeds."""
SEASONAL_THRESHOLD_FACTOR = 1.4
"""The factor on both thresholds after seasonal adjustment, which also removes part of a walk."""


def find_cyclic_parts(days: Array) -> list[str]:
    """Return the cyclic parts that vary among `days` and whose cycle `days` cover twice."""
    days = np.unique(days[np.isfinite(days)])
    if len(days) < 2:
        return []
    is_monthly = np.diff(days).min() >= _MIN_MONTH_DAYS
    return [
        part
        for part, min_span in _MIN_SPAN_DAYS.items()
        if np.ptp(days) >= min_span
        and np.ptp(compute_date_part(days, part)) > 0
        and not (part == WEEKDAY and is_monthly)
    ]


def has_trend(days: Array, target: Target, cyclic_parts: list[str]) -> bool:
    """Return whether `target` has a linear trend over `days` that a random walk does not explain.

    Any random walk correlates with time, and a model that reads the time beats the dummy baseline
    by repeating the last level. A trend therefore needs either stationary residuals (the
    Sargan-Bhargava test) or increments with a nonzero mean (drift). Both tests use the means of
    consecutive blocks of rows, which removes short-range dependence.
    """
    is_observed = np.isfinite(days)
    days = days[is_observed]
    distinct_days, day_indices = np.unique(days, return_inverse=True)
    block_count = min(len(distinct_days), MAX_BLOCK_COUNT)
    if block_count < MIN_BLOCK_COUNT:
        return False
    blocks = day_indices * block_count // len(distinct_days)
    responses = target.responses[is_observed].astype(np.float64)
    block_sizes = np.bincount(blocks)
    times = np.bincount(blocks, days) / block_sizes
    # Seasonality makes residuals autocorrelated, so the tests also run on adjusted responses.
    variants = [(responses, 1.0)]
    if MONTH in cyclic_parts:
        variants.append((_remove_seasonality(days, responses), SEASONAL_THRESHOLD_FACTOR))
    return any(
        _is_trend_significant(times, np.bincount(blocks, response) / block_sizes, factor)
        for variant, factor in variants
        for response in variant.T
    )


def _remove_seasonality(days: Array, responses: Array) -> Array:
    """Return `responses` less two annual harmonics. Monthly steps would pass for stationarity."""
    angles = 2 * np.pi * np.outer(days / _YEAR_DAYS, [1, 2])
    harmonics = np.hstack([np.sin(angles), np.cos(angles)])
    design = np.column_stack([np.ones(len(days)), (days - days.mean()) / days.std(), harmonics])
    return responses - harmonics @ np.linalg.lstsq(design, responses)[0][2:]


def _is_trend_significant(times: Array, means: Array, threshold_factor: float) -> bool:
    if np.ptp(means) <= 1e-9 * np.abs(means).max():
        return False
    times = times - times.mean()
    slope = times @ means / (times @ times)
    residuals = means - means.mean() - slope * times
    residual_sum = residuals @ residuals
    min_squared_t = (threshold_factor * MIN_TREND_T_STATISTIC) ** 2
    has_slope = slope**2 * (times @ times) * (len(means) - 2) > min_squared_t * residual_sum
    is_stationary = (
        len(means) * np.sum(np.diff(residuals) ** 2)
        >= threshold_factor * MIN_SCALED_DURBIN_WATSON * residual_sum
    )
    increments = np.diff(means)
    has_drift = len(increments) * increments.mean() ** 2 > min_squared_t * increments.var(ddof=1)
    return bool(has_slope and (is_stationary or has_drift))
