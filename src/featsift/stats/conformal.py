"""Prediction intervals from out-of-fold residuals, by cross-conformal prediction."""

import numpy as np

from featsift.arrays import Array, divide_or_zero

COVERAGE = 0.9
_TREND_Z_THRESHOLD = 4.0  # In standard errors.
_MIN_RELATIVE_WIDTH = 0.25  # Relative to the mean width.


def fit_half_widths(predicted: Array, actual: Array, group_count: int) -> Array:
    """Return two knots and the half-width at each, from `predicted` [repeat, row].

    The half-widths differ only if the absolute errors have a significant trend in the prediction.
    """
    absolute_errors = np.abs(predicted - actual).ravel()
    predicted = predicted.ravel()
    knots = np.array([predicted.min(), predicted.max()])
    widths = np.ones(2)
    centered = predicted - predicted.mean()
    products = centered * (absolute_errors - absolute_errors.mean())
    if abs(products.mean()) * group_count**0.5 > _TREND_Z_THRESHOLD * products.std() > 0:
        slope = products.mean() / centered.var()
        narrowest_knot = (
            predicted.mean() - (1 - _MIN_RELATIVE_WIDTH) * absolute_errors.mean() / slope
        )
        knots[int(slope < 0)] = np.clip(narrowest_knot, *knots)
        widths = absolute_errors.mean() + slope * (knots - predicted.mean())
    quantile_level = min(COVERAGE * (group_count + 1) / group_count, 1.0)
    conformity_scores = divide_or_zero(absolute_errors, np.interp(predicted, knots, widths))
    return np.array(
        [knots, widths * np.quantile(conformity_scores, quantile_level, method="inverted_cdf")]
    )
