"""The choice between a linear and a log scale for a skewed regression target."""

from dataclasses import replace

import numpy as np

from featsift.arrays import to_dense
from featsift.features.encoding import Encoding, EncodingOptions
from featsift.features.labeled_data import LabeledData
from featsift.features.log_scale import fit_log_offsets
from featsift.learners.regression.ridge import predict_leave_one_out
from featsift.reducers.filters.correlation import compute_explained_variance

_MAX_ROWS = 1200
_MAX_FEATURES = 40


def select_target_scale(data: LabeledData) -> LabeledData:
    """Return `data`, with a log-scale target if that lowers the error of a ridge regression.

    Both errors are measured on the original scale.
    """
    log_target = data.target.to_log_scale()
    if log_target is None or not len(data.features):
        return data
    rows = np.arange(0, len(log_target), len(log_target) // _MAX_ROWS + 1)
    features = data.features.take(rows)
    target = data.target.take(rows)
    explained_variance = compute_explained_variance(
        features, target.ranks[:, 0], target.weights, use_ranks=True
    ).adjust_for_cardinality()
    top_indices = np.argsort(-explained_variance.f_statistic.round(9), kind="stable")[
        : min(_MAX_FEATURES, len(rows) // 4 + 1)
    ]
    features = features.select_features(np.sort(top_indices))
    linear_error, log_error = (
        _compute_leave_one_out_error(LabeledData.from_features(features, scaled_target))
        for scaled_target in (target, log_target.take(rows))
    )
    return replace(data, target=log_target) if log_error < linear_error else data


def _compute_leave_one_out_error(data: LabeledData) -> float:
    """Return the mean absolute error. With a long tail, a few rows dominate the squared error."""
    features = data.features
    target = data.target
    encoding = Encoding.fit(
        features, EncodingOptions(adaptive_encoding=True), None, fit_log_offsets(data)
    )
    predicted = target.concatenate_scores(
        [predict_leave_one_out(to_dense(encoding.transform(features)), target)[0]]
    )
    residuals = predicted - target.outputs[:, 0]
    residuals -= np.average(residuals, weights=target.weights)
    return float(np.average(np.abs(residuals), weights=target.weights))
