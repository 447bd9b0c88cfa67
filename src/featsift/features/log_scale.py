"""Selection of right-skewed columns for a logarithmic transform."""

import numpy as np

from featsift.arrays import Array, divide_or_zero, to_dense
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import apply_signed_log, split_column_blocks

_MIN_SKEWNESS = 1.0
_LIKELIHOOD_RATIO_THRESHOLD = 6.0  # on the chi-squared scale
_MAX_ROWS = 5000


def fit_log_offsets(data: LabeledData) -> Array:
    """Return the offset c of sign(x) log(1 + abs(x) / c) per column, or NaN if not transformed.

    A right-skewed column is transformed unless its linear scale fits the target significantly
    better.
    """
    features = data.features
    log_offsets = np.full(data.features.column_count, np.nan)
    if not len(log_offsets):
        return log_offsets
    rows = slice(None, None, features.row_count // _MAX_ROWS + 1)
    columns = features.columns[rows]
    responses = data.target.responses[rows] * 1.0
    responses = _standardize(responses)
    for block in split_column_blocks(columns):
        values = to_dense(columns[:, block])
        standardized = _standardize(values)
        skewness = (standardized * standardized * standardized).mean(axis=0)
        is_nonnegative = ((values < 0).mean(axis=0) < 0.05) & (values > 0).any(axis=0)
        candidates = np.flatnonzero(
            is_nonnegative & (skewness > _MIN_SKEWNESS) & ~features.is_nominal[block]
        )
        if not len(candidates):
            continue
        # The offset is half the 10th percentile of the positive values, so most values exceed it.
        sorted_positives = np.sort(
            np.where(values[:, candidates] > 0, values[:, candidates], np.inf), axis=0
        )
        offsets = (
            sorted_positives[
                np.isfinite(sorted_positives).sum(axis=0) // 10, np.arange(len(candidates))
            ]
            / 2
        )
        logs = _standardize(apply_signed_log(values[:, candidates], offsets))
        is_less_skewed = np.abs((logs * logs * logs).mean(axis=0)) < 0.9 * skewness[candidates]
        linear_advantage = _compute_likelihood_ratio(
            standardized[:, candidates], responses
        ) - _compute_likelihood_ratio(logs, responses)
        log_offsets[block.start + candidates] = np.where(
            is_less_skewed & (linear_advantage < _LIKELIHOOD_RATIO_THRESHOLD), offsets, np.nan
        )
    return log_offsets


def _standardize(values: Array) -> Array:
    """Return the z-scores of `values` by column, with 0 for missing values."""
    is_observed = ~np.isnan(values)
    values = np.nan_to_num(values)
    # Rescale first, because the squares of raw values could overflow.
    values = divide_or_zero(values, np.abs(values).max(axis=0))
    values = (values - divide_or_zero(values.sum(axis=0), is_observed.sum(axis=0))) * is_observed
    return divide_or_zero(values, np.sqrt((values * values).mean(axis=0)).round(12))


def _compute_likelihood_ratio(columns: Array, responses: Array) -> Array:
    explained = ((columns.T @ responses / len(columns)) ** 2).max(axis=1)
    return -len(columns) * np.log1p(-np.minimum(explained, 0.999999))
