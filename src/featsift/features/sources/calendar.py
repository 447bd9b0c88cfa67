"""The parts of a date that serve as features: elapsed time, weekday, month and hour."""

import numpy as np

from featsift.arrays import Array

ELAPSED = "elapsed"
WEEKDAY = "weekday"
MONTH = "month"
HOUR = "hour"
PART_CATEGORIES = {
    WEEKDAY: ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
    MONTH: ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
    HOUR: [f"{hour:02}h" for hour in range(24)],
}
"""The categories of each cyclic part, in the order of their codes."""
HOUR_TOLERANCE = 1e-6
"""The hours added before truncation, since a full hour is not exact as a fraction of a day."""
EPOCH_WEEKDAY = 3
"""The weekday code of 1970-01-01, a Thursday."""


def compute_date_part(days: Array, part: str) -> Array:
    """Return `part` of `days` since 1970: the days themselves, or category codes. NaN stays NaN."""
    if part == ELAPSED:
        return days
    is_observed = np.isfinite(days)
    hours = np.floor(np.where(is_observed, days, 0.0) * 24 + HOUR_TOLERANCE).astype(np.int64)
    if part == HOUR:
        counts = hours
    elif part == WEEKDAY:
        counts = hours // 24 + EPOCH_WEEKDAY
    else:
        counts = hours.astype("datetime64[h]").astype("datetime64[M]").astype(np.int64)
    return np.where(is_observed, counts % len(PART_CATEGORIES[part]), np.nan)
