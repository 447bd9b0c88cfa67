"""Each input's extrapolation limits, and the widening of prediction intervals beyond them.

The state is an array [column, 3]: a lower limit, an upper limit, and the half-width added per unit
of the column beyond either limit, in the target's units. Its rows are NaN for columns without
limits: categories, and constants.
"""

from collections.abc import Callable

import numpy as np

from featsift.arrays import Array, Matrix, divide_or_zero, to_dense
from featsift.expressions import Expression, build_maximum, build_weighted_sum
from featsift.features.encoding import DEFAULT_CLIP_LIMIT, Encoding
from featsift.features.matrix import Features, split_column_blocks
from featsift.targets.regression import RegressionTarget

_TAIL_FRACTION = 0.1
_MIN_TAIL_ROWS = 10
_SLOPE_MULTIPLIER = 2.0  # the true slope beyond the limit may exceed the one in training


def fit_extrapolation(
    train: Features, target: RegressionTarget, linear_encoding: Encoding | None
) -> Array:
    """Return the limits and widening rates [column, 3] for `train`.

    `linear_encoding` is the model's encoding if its prediction is linear in the encoded columns,
    else None.
    """
    blocks = (to_dense(train.columns[:, block]) for block in split_column_blocks(train.columns))
    low, high, rates = np.hstack(
        [_fit_block(values, target, train.column_count) for values in blocks]
    )
    if encoding := linear_encoding:
        is_linear = np.isnan(encoding.category_codes)
        if encoding.log_offsets is not None:
            is_linear &= np.isnan(encoding.log_offsets[encoding.source_columns])
        columns = encoding.source_columns[is_linear]
        centers = encoding.center[is_linear]
        with np.errstate(over="ignore"):
            radii = DEFAULT_CLIP_LIMIT * encoding.scale[is_linear]
            low[columns] = np.minimum(low[columns], centers - radii)
            high[columns] = np.maximum(high[columns], centers + radii)
    extrapolation = np.column_stack([low, high, rates])
    extrapolation[train.is_nominal | (rates == 0) | ~np.isfinite(extrapolation).all(axis=1)] = (
        np.nan
    )
    return extrapolation


def _fit_block(values: Array, target: RegressionTarget, column_count: int) -> Array:
    """Return the lower limits, upper limits and rates [3, column] of `values`.

    In-distribution rows also fall slightly outside the training range, so each limit extends the
    range by the width of the tail at that end.
    """
    is_observed = ~np.isnan(values)
    counts = is_observed.sum(axis=0)
    # Scale first, because the squares of raw values could overflow.
    column_scales = np.abs(np.nan_to_num(values)).max(axis=0)
    scaled = divide_or_zero(np.nan_to_num(values), column_scales)
    sorted_values = np.sort(np.where(is_observed, scaled, np.nan), axis=0)
    last_indices = np.maximum(counts - 1, 0)
    tail_sizes = np.minimum(
        np.maximum(_TAIL_FRACTION * counts, _MIN_TAIL_ROWS).astype(np.int64), last_indices
    )
    indices = np.array(
        [np.zeros_like(last_indices), tail_sizes, last_indices - tail_sizes, last_indices]
    )
    minimum, lower_tail, upper_tail, maximum = np.take_along_axis(sorted_values, indices, axis=0)

    centered = (scaled - divide_or_zero(scaled.sum(axis=0), counts)) * is_observed
    deviations = np.sqrt(divide_or_zero((centered**2).sum(axis=0), counts)) * (maximum > minimum)
    correlations = divide_or_zero(target.outputs[:, 0] @ centered, counts * deviations)
    # A nonlinear effect can have zero correlation, so the floor is 1 / sqrt(column_count).
    slopes = _SLOPE_MULTIPLIER * np.maximum(np.abs(correlations), column_count**-0.5)
    with np.errstate(over="ignore"):
        limits = column_scales * [2 * minimum - lower_tail, 2 * maximum - upper_tail]
        return np.vstack(
            [limits, divide_or_zero(slopes * target.standard_deviation, deviations * column_scales)]
        )


def compute_widening(extrapolation: Array, columns: Matrix) -> Array:
    """Return the increase in each row's interval half-width. A missing value adds 0."""
    widening = np.zeros(columns.shape[0])
    for block in split_column_blocks(columns):
        values = to_dense(columns[:, block])
        low, high, rates = extrapolation[block].T
        with np.errstate(over="ignore"):
            widening += np.nansum(np.maximum(values - high, low - values).clip(0) * rates, axis=1)
    return widening


def build_widening_expression(
    extrapolation: Array, get_column: Callable[[int, float], Expression]
) -> Expression:
    """Return the expression equivalent to `compute_widening`.

    `get_column(index, fill)` returns a column with missing values replaced by `fill`.
    """
    terms = []
    for index in np.flatnonzero(~np.isnan(extrapolation[:, 0])).tolist():
        low, high, rate = extrapolation[index].tolist()
        value = get_column(index, low)
        terms.append((rate, build_maximum([value - high, value * -1 + low, 0.0])))
    return build_weighted_sum(terms)
