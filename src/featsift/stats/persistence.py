"""A test of association between time series that is valid when both drift."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import betainc

from featsift.arrays import Array, Matrix, divide_or_zero, to_dense

PERIOD_COUNT = 60
MIN_PERIOD_COUNT = 10
MIN_AUTOCORRELATION = 0.3


def compute_persistence_p_values(
    columns: Matrix, responses: Array, period_rows: Sequence[Array]
) -> Array:
    """Return a lower bound on the p-value of each of `columns`, which is 0 unless it drifts.

    Unrelated series that both drift correlate in their levels, also between blocks of time
    (Granger and Newbold, 1974). For such a pair, this tests the changes between period means.
    """
    periods = np.repeat(np.arange(len(period_rows)), list(map(len, period_rows)))
    averaging = sparse.csr_array(
        (1 / np.bincount(periods)[periods], (periods, np.concatenate(period_rows))),
        (len(period_rows), len(responses)),
    )
    x, y = to_dense(averaging @ columns), averaging @ responses
    is_persistent = np.outer(*(_compute_autocorrelations(v) > MIN_AUTOCORRELATION for v in (x, y)))
    x, y = (_normalize_columns(np.diff(means, axis=0)) for means in (x, y))
    # Bartlett's formula gives the effective sample size of autocorrelated changes.
    products = np.outer(_compute_autocorrelations(x), _compute_autocorrelations(y)).clip(0, 1)
    degrees_of_freedom = np.maximum(len(x) * (1 - products) / (1 + products) - 2, 1)
    p_values = betainc(degrees_of_freedom / 2, 0.5, (1 - (x.T @ y) ** 2).clip(0, 1))
    bonferroni_p_values = np.minimum(p_values.min(axis=1) * y.shape[1], 1.0)
    return np.where(is_persistent.any(axis=1), bonferroni_p_values, 0.0)


def _normalize_columns(values: Array) -> Array:
    centered = values - values.mean(axis=0)
    return divide_or_zero(centered, np.linalg.norm(centered, axis=0))


def _compute_autocorrelations(values: Array) -> Array:
    normalized = _normalize_columns(values)
    return (normalized[1:] * normalized[:-1]).sum(axis=0)
