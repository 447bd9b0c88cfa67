"""Filters for regression targets: Pearson correlation, Spearman correlation and the F-test."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from featsift.arrays import Array, divide_or_zero, replace_sparse_values, to_dense
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features
from featsift.methods import REGRESSION_TARGET_KINDS
from featsift.reducers.base import Ranking, RankingOptions, Reducer
from featsift.stats.significance import compute_centered_ranks

_MIN_UNEXPLAINED_FRACTION = 1e-12  # keeps a perfect feature's F finite


@dataclass(frozen=True)
class ExplainedVariance:
    """Per-feature statistics over non-missing rows. Terms are treated as binary."""

    r_squared: Array
    """The explained fraction of variance: r², or a nominal column's squared correlation ratio."""
    row_counts: Array
    degrees_of_freedom: Array
    """The feature's degrees of freedom; 0 if it is constant."""

    @property
    def f_statistic(self) -> Array:
        odds = self.r_squared / np.maximum(1 - self.r_squared, _MIN_UNEXPLAINED_FRACTION)
        return odds * divide_or_zero(
            np.maximum(self.row_counts - 1 - self.degrees_of_freedom, 0), self.degrees_of_freedom
        )

    def adjust_for_cardinality(self) -> ExplainedVariance:
        """Return a copy with `r_squared` penalized for a nominal column's category count."""
        multicategory_indices = np.flatnonzero(self.degrees_of_freedom > 1)
        r_squared = self.r_squared.copy()
        penalties = (
            chdtri(self.degrees_of_freedom[multicategory_indices], 0.05) - chdtri(1, 0.05)
        ) / self.row_counts[multicategory_indices]
        r_squared[multicategory_indices] = np.maximum(
            divide_or_zero(
                r_squared[multicategory_indices] - penalties, np.maximum(1 - penalties, 0)
            ),
            0,
        )
        return ExplainedVariance(r_squared, self.row_counts, np.minimum(self.degrees_of_freedom, 1))


class PearsonCorrelation(Reducer):
    """Ranks features by their absolute Pearson correlation with the target."""

    name = "pearson"
    summary = "Absolute correlation with the target"
    target_kinds = REGRESSION_TARGET_KINDS
    uses_ranks = False

    def rank_features(self, data: LabeledData, ranking_options: RankingOptions) -> Ranking:
        response = data.target.responses
        weights = data.target.frequency_weights
        response = compute_centered_ranks(response, weights) if self.uses_ranks else response
        explained = compute_explained_variance(
            data.features, response[:, 0], weights, self.uses_ranks
        )
        explained = (
            explained.adjust_for_cardinality()
            if ranking_options.protocol.uses_adaptive_encoding
            else explained
        )
        # Rounding removes floating-point differences between mathematically equal scores.
        scores = self._compute_scores(
            ExplainedVariance(
                explained.r_squared.round(12), explained.row_counts, explained.degrees_of_freedom
            )
        )
        return Ranking(np.lexsort((explained.degrees_of_freedom == 0, -scores)), scores)

    def _compute_scores(self, explained: ExplainedVariance) -> Array:
        return np.sqrt(explained.r_squared)


class SpearmanCorrelation(PearsonCorrelation):
    """Ranks features by their absolute rank correlation with the target."""

    name = "spearman"
    summary = "Absolute rank correlation with the target"
    uses_ranks = True


class FTest(PearsonCorrelation):
    """Ranks features by the F statistic of a linear regression or a one-way ANOVA."""

    name = "anova"
    summary = "F of a straight line, or of a one-way ANOVA across a column's categories"

    def _compute_scores(self, explained: ExplainedVariance) -> Array:
        return explained.f_statistic


def compute_explained_variance(
    features: Features, response: Array, weights: Array, use_ranks: bool
) -> ExplainedVariance:
    """Return the weighted variance of `response` that each of `features` explains alone."""
    response = response - np.average(response, weights=weights)
    column_statistics = _compute_numeric_statistics(features, response, weights, use_ranks)
    for column in np.flatnonzero(features.is_nominal).tolist():
        codes = to_dense(features.columns[:, [column]])[:, 0]
        is_observed = ~np.isnan(codes)
        if is_observed.any():
            column_statistics[::2, column] = _compute_correlation_ratio(
                codes[is_observed], response[is_observed], weights[is_observed]
            )
    term_presence = replace_sparse_values(features.term_matrix, np.ones(features.term_matrix.nnz)).T
    is_nonconstant = features.compute_document_frequencies() % features.row_count > 0
    term_weights = term_presence @ weights
    variance_products = (
        is_nonconstant * term_weights * (1 - term_weights / weights.sum()) * (weights @ response**2)
    )
    term_r_squared = divide_or_zero((term_presence @ (weights * response)) ** 2, variance_products)
    term_statistics = np.array(
        [term_r_squared, np.full(features.term_count, weights.sum()), is_nonconstant]
    )
    r_squared, row_counts, degrees_of_freedom = np.hstack([column_statistics, term_statistics])
    return ExplainedVariance(np.minimum(r_squared, 1.0), row_counts, degrees_of_freedom)


def _compute_numeric_statistics(
    features: Features, response: Array, weights: Array, use_ranks: bool
) -> Array:
    """Return each column's r², total weight and degrees of freedom. Zeros are implicit."""
    pointers, rows, values = features.get_sorted_columns()
    column_count = features.column_count
    zero_counts = features.row_count - np.diff(pointers)
    column_indices = np.repeat(np.arange(column_count), np.diff(pointers))
    is_missing = np.isnan(values)
    powers = weights, weights * response, weights * response**2
    weight, total, squares = (
        power.sum() - np.bincount(column_indices[is_missing], power[rows[is_missing]], column_count)
        for power in powers
    )
    column_indices = column_indices[~is_missing]
    rows = rows[~is_missing]
    values = values[~is_missing]
    is_run_start = (np.diff(values, prepend=np.nan) != 0) | (
        np.diff(column_indices, prepend=-1) != 0
    )
    is_nonconstant = (
        np.bincount(column_indices[is_run_start], minlength=column_count) + (zero_counts > 0) > 1
    )
    entry_weights = weights[rows]
    zero_weights = (weight - np.bincount(column_indices, entry_weights, column_count)) * (
        zero_counts > 0
    )
    if use_ranks:
        values = _compute_ranks_relative_to_zero(
            column_indices, values, entry_weights, is_run_start, zero_weights
        )
    max_magnitudes = np.zeros(column_count)
    np.maximum.at(max_magnitudes, column_indices, np.abs(values))
    values = values / max_magnitudes[column_indices]  # squares of raw values could overflow

    def sum_by_column(entries: Array) -> Array:
        return np.bincount(column_indices, entry_weights * entries, column_count)

    means = divide_or_zero(sum_by_column(values), weight)
    variance = sum_by_column((values - means[column_indices]) ** 2) + zero_weights * means**2
    covariance = sum_by_column(
        values * (response[rows] - divide_or_zero(total, weight)[column_indices])
    )
    response_squares = squares - divide_or_zero(total**2, weight)
    is_valid = is_nonconstant & (response_squares > 1e-12 * powers[2].sum())
    return np.array(
        [
            divide_or_zero(covariance**2, is_valid * variance * response_squares),
            weight,
            is_nonconstant,
        ]
    )


def _compute_ranks_relative_to_zero(
    column_indices: Array, values: Array, weights: Array, is_run_start: Array, zero_weights: Array
) -> Array:
    """Return midranks minus the midrank of zero, so that zeros remain implicit."""
    cumulative_weights = np.concatenate([[0.0], weights.cumsum()])
    edges = cumulative_weights[np.append(np.flatnonzero(is_run_start), len(values))]
    midranks = ((edges[:-1] + edges[1:]) / 2)[is_run_start.cumsum() - 1]
    zero_indices = np.searchsorted(column_indices, np.arange(len(zero_weights)))
    zero_indices += np.bincount(column_indices[values < 0], minlength=len(zero_weights))
    return (
        midranks
        - cumulative_weights[zero_indices][column_indices]
        + np.sign(values) * zero_weights[column_indices] / 2
    )


def _compute_correlation_ratio(codes: Array, response: Array, weights: Array) -> tuple[float, int]:
    codes = codes.astype(np.int64)
    response = response - np.average(response, weights=weights)
    sizes = np.bincount(codes, weights)
    sums = np.bincount(codes, weights * response)
    r_squared = divide_or_zero(
        divide_or_zero(sums**2, sizes).sum(), (weights @ response**2).round(12)
    )
    return float(r_squared), int(np.count_nonzero(sizes)) - 1
