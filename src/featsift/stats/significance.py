"""Significance tests and multiple-testing corrections."""

import numpy as np
from scipy.special import stdtr

from featsift.arrays import Array, divide_or_zero


def compute_paired_t_p_value(differences: Array, overlap: float = 0.0) -> float:
    """Return the two-sided p-value of a paired t-test on `differences`.

    Across folds, `overlap` is the ratio of test rows to training rows, which is Nadeau and Bengio's
    correction for overlapping training sets.
    """
    count = len(differences)
    mean = abs(float(differences.mean()))
    variance = float(differences.var(ddof=1)) * (1 / count + overlap) if count > 1 else np.inf
    if mean < 1e-12 or count < 2:
        return 1.0
    return float(2 * stdtr(count - 1, -mean / np.sqrt(variance))) if variance > 1e-24 else 0.0


def compute_wilcoxon_p_value(differences: Array) -> float:
    """Return the two-sided p-value of the Wilcoxon signed-rank test on `differences`."""
    from scipy import stats

    rounded = differences.round(12)
    return float(stats.wilcoxon(rounded).pvalue) if rounded.any() else 1.0


def adjust_holm(p_values: list[float]) -> list[float]:
    """Return `p_values` adjusted by Holm's step-down method."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return adjusted.tolist()


def adjust_benjamini_hochberg(p_values: Array) -> Array:
    """Return the q-values of `p_values`, without the half second of importing `scipy.stats`."""
    descending_order = np.argsort(-p_values, kind="stable")
    scaled = (
        p_values[descending_order] * len(descending_order) / np.arange(len(descending_order), 0, -1)
    )
    q_values = np.empty(len(descending_order))
    q_values[descending_order] = np.minimum.accumulate(scaled)
    return q_values


def run_friedman_test(scores: Array) -> tuple[Array, float]:
    """Return each method's mean rank and the Friedman p-value, from `scores` [dataset, method]."""
    from scipy import stats

    dataset_count, method_count = scores.shape
    ranks = stats.rankdata(-scores, axis=1)
    centered_ranks = ranks - (method_count + 1) / 2
    sum_of_squares = (centered_ranks**2).sum()
    statistic = (
        (method_count - 1)
        * dataset_count**2
        * (centered_ranks.mean(axis=0) ** 2).sum()
        / sum_of_squares
        if sum_of_squares
        else 0.0
    )
    return ranks.mean(axis=0), float(stats.chi2.sf(statistic, method_count - 1))


def compute_critical_difference(method_count: int, dataset_count: int) -> float:
    """Return Nemenyi's critical difference between mean ranks at the 0.05 level."""
    from scipy import stats

    quantile = stats.studentized_range.ppf(0.95, method_count, np.inf)
    return float(quantile * np.sqrt(method_count * (method_count + 1) / (12 * dataset_count)))


def compute_rank_z_scores(
    predictions: Array, outputs: Array, group_ids: Array, weights: Array
) -> Array:
    """Return z-scores of a rank test of `predictions` against `outputs`, both [row, output].

    For each draw of `weights` [draw, row], it is the z-score that all rows would have with that
    draw's slope of ranks on outputs.
    """
    actual = outputs - outputs.mean(axis=0)
    ranks = compute_centered_ranks(predictions)
    products = (actual * ranks).sum(axis=1)
    squares = (actual**2).sum(axis=1)
    variance = ((actual.T @ actual) * (ranks.T @ ranks)).sum() / max(len(actual) - 1, 1)
    # Correlated rows within a group reduce the effective sample size.
    deviations = products - products.mean()
    design_effect = max(
        divide_or_zero((np.bincount(group_ids, deviations) ** 2).sum(), deviations @ deviations),
        1.0,
    )

    weights = weights / weights.sum(axis=1, keepdims=True, dtype=np.float64)
    actual_means = weights @ actual
    mean_ranks = weights @ ranks
    covariance = weights @ products - (actual_means * mean_ranks).sum(axis=1)
    actual_variance = weights @ squares - (actual_means**2).sum(axis=1)
    slopes = covariance / np.where(actual_variance > 1e-9, actual_variance, np.nan)
    return slopes * squares.sum() / np.sqrt(variance * design_effect + 1e-12)


def compute_centered_ranks(values: Array, weights: Array | None = None) -> Array:
    """Return each column's ranks, scaled from -1/2 to 1/2. Ties get their mean rank."""
    ranks = np.empty(values.shape)
    for column, column_values in enumerate(values.T):
        _, codes, counts = np.unique(column_values, return_inverse=True, return_counts=True)
        totals: Array = counts if weights is None else np.bincount(codes, weights)
        ranks[:, column] = (totals.cumsum() - totals / 2)[codes] / totals.sum() - 0.5
    return ranks
