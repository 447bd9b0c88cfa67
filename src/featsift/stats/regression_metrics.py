"""Regression metrics, vectorized over bootstrap `weights` [draw, row].

R² and RMSE are not means. Under heavy tails their value on a subsample is biased, because most
subsamples lack the few rows that hold most of the variance. So each is expanded to first order
about its value under `base_weights`, where it is exact and where its replicates are centered.
"""

from collections.abc import Callable

import numpy as np

from featsift.arrays import Array, divide_or_zero


def _compute_means(values: Array, weights: Array, base_weights: Array) -> tuple[Array, float]:
    replicates = divide_or_zero(weights @ values.astype(weights.dtype), weights.sum(axis=1))
    return replicates, float(np.average(values, weights=base_weights))


def compute_r2(actual: Array, predicted: Array, weights: Array, base_weights: Array) -> Array:
    """Return the linearized R² of each draw, or NaN if `actual` is constant."""
    if actual.min() == actual.max():
        return np.full(len(weights), np.nan)
    errors, error = _compute_means((predicted - actual) ** 2, weights, base_weights)
    variances, variance = _compute_means(
        (actual - np.average(actual, weights=base_weights)) ** 2, weights, base_weights
    )
    return 1 - (error + errors - error / variance * variances) / variance


def compute_rmse(actual: Array, predicted: Array, weights: Array, base_weights: Array) -> Array:
    """Return the linearized root mean squared error of each draw."""
    errors, error = _compute_means((predicted - actual) ** 2, weights, base_weights)
    return divide_or_zero(error + errors, 2 * np.sqrt(error))


def compute_mae(actual: Array, predicted: Array, weights: Array, base_weights: Array) -> Array:
    """Return the mean absolute error of each draw."""
    return _compute_means(np.abs(predicted - actual), weights, base_weights)[0]


REGRESSION_METRIC_FUNCTIONS: dict[str, Callable[[Array, Array, Array, Array], Array]] = {
    "r2": compute_r2,
    "rmse": compute_rmse,
    "mae": compute_mae,
}
