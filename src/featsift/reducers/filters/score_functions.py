"""Score functions that compute one score per feature from contingency tables. Higher is better."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from featsift.arrays import Array, divide_or_zero
from featsift.features.counts import ContingencyTables
from featsift.kernels.contingency import compute_chi_squared

_MIN_UNEXPLAINED_FRACTION = 1e-12  # keeps a perfect feature's F finite


@dataclass(frozen=True)
class Filter:
    """A score function with its description."""

    summary: str
    score_function: Callable[[ContingencyTables], Array]
    is_supervised: bool = True

    def compute_scores(self, table: ContingencyTables) -> Array:
        """Return one score per feature of `table`. Supervised filters score constants as 0."""
        scores = self.score_function(table)
        if not self.is_supervised:
            return scores
        # Rounding makes mathematically equal scores identical for any class order.
        mantissa, exponent = np.frexp(scores.round(12))
        return np.where(table.is_constant, 0.0, np.ldexp((mantissa * 2**40).round(), exponent - 40))


def _compute_gain_ratio(table: ContingencyTables) -> Array:
    gain, entropy = table.gain_and_entropy
    return divide_or_zero(gain, np.where(entropy > 1e-12, entropy, 0.0))


def _compute_document_frequency(table: ContingencyTables) -> Array:
    if not table.column_count:
        return table.document_frequencies
    nonzero_counts = table.class_moments[3].copy()
    for column in np.flatnonzero(table.is_nominal).tolist():
        sizes = table.get_feature_table(column).sum(axis=1)
        nonzero_counts[column] = round(
            table.class_moments[0][column].sum() * (1 - sizes.max() / sizes.sum())
        )
    return np.concatenate([nonzero_counts, table.document_frequencies])


def _maximize_one_vs_rest(table: ContingencyTables, measure: Callable[..., Array]) -> Array:
    """Return the maximum of `measure(TP, FP, P, N)` over classes and nominal categories."""

    def maximize_over_classes(counts: Array) -> Array:
        sizes = counts.sum(axis=1)
        row_count = table.class_totals.sum()
        scores = np.zeros(len(counts))
        for label in table.scored_classes:
            true_positives = counts[:, label]
            positives = table.class_totals[label]
            scores = np.maximum(
                scores,
                measure(true_positives, sizes - true_positives, positives, row_count - positives),
            )
        return scores

    scores = maximize_over_classes(table.counts_above_threshold)
    for column in np.flatnonzero(table.is_nominal).tolist():
        scores[column] = maximize_over_classes(table.get_feature_table(column)).max()
    return scores


def _compute_binormal_separation(
    true_positives: Array, false_positives: Array, positives: float, negatives: float
) -> Array:
    rates = np.clip([true_positives / positives, false_positives / negatives], 0.0005, 0.9995)
    return np.abs(ndtri(rates[0]) - ndtri(rates[1]))


def _compute_odds_ratio(
    true_positives: Array, false_positives: Array, positives: float, negatives: float
) -> Array:
    return (
        (true_positives + 0.5)
        * (negatives - false_positives + 0.5)
        / ((positives - true_positives + 0.5) * (false_positives + 0.5))
    )


def _compute_explained_fraction(table: ContingencyTables) -> Array:
    """Return the fraction of variance that the class explains, or Cramer's V² if not numeric."""
    degrees_of_freedom = np.minimum(
        np.diff(table.offsets), np.count_nonzero(table.class_totals) - 1
    )
    explained_fraction = divide_or_zero(
        table.chi_squared, table.class_totals.sum() * degrees_of_freedom
    )
    if table.column_count:
        observed_counts, sums, squares, _ = table.class_moments
        numeric_indices = np.flatnonzero(~table.is_nominal)
        explained_fraction[numeric_indices] = divide_or_zero(
            divide_or_zero(sums**2, observed_counts).sum(axis=1), squares.sum(axis=1)
        )[numeric_indices]
    return explained_fraction


def _compute_fisher_score(table: ContingencyTables) -> Array:
    explained_fraction = _compute_explained_fraction(table)
    return explained_fraction / np.maximum(1 - explained_fraction, _MIN_UNEXPLAINED_FRACTION)


def _compute_anova_f(table: ContingencyTables) -> Array:
    row_count = np.full(len(table), table.class_totals.sum())
    class_count = np.full(len(table), np.count_nonzero(table.class_totals))
    if table.column_count:
        observed_counts = table.class_moments[0]
        numeric_indices = np.flatnonzero(~table.is_nominal)
        row_count[numeric_indices] = observed_counts.sum(axis=1)[numeric_indices]
        class_count[numeric_indices] = np.count_nonzero(observed_counts, axis=1)[numeric_indices]
    return _compute_fisher_score(table) * divide_or_zero(
        row_count - class_count, np.maximum(class_count - 1, 0)
    )


def _compute_pearson_correlation(table: ContingencyTables) -> Array:
    max_r_squared = np.zeros(len(table))
    for label in table.scored_classes:
        r_squared = (
            compute_chi_squared(*table.get_one_vs_rest_arrays(label)) / table.class_totals.sum()
        )
        if table.column_count:
            observed_counts, sums, squares, _ = table.class_moments
            label_squares = observed_counts[:, label] * (
                1 - divide_or_zero(observed_counts[:, label], observed_counts.sum(axis=1))
            )
            numeric_indices = np.flatnonzero(~table.is_nominal)
            r_squared[numeric_indices] = divide_or_zero(
                sums[:, label] ** 2, label_squares * squares.sum(axis=1)
            )[numeric_indices]
        max_r_squared = np.maximum(max_r_squared, r_squared)
    return np.sqrt(np.minimum(max_r_squared, 1.0))


FILTERS: dict[str, Filter] = {
    "ig": Filter("Information gain, in bits", lambda table: table.gain_and_entropy[0]),
    "chi": Filter("Pearson's chi-squared statistic", lambda table: table.chi_squared),
    "df": Filter("Document frequency; ignores the labels", _compute_document_frequency, False),
    "bns": Filter(
        "Bi-normal separation",
        lambda table: _maximize_one_vs_rest(table, _compute_binormal_separation),
    ),
    "or": Filter(
        "Odds ratio for the positive class",
        lambda table: _maximize_one_vs_rest(table, _compute_odds_ratio),
    ),
    "random": Filter(
        "A seeded random order, as a control",
        lambda table: np.random.default_rng(table.seed).random(len(table)),
        False,
    ),
    "gain-ratio": Filter("Information gain over the feature's own entropy", _compute_gain_ratio),
    "fisher": Filter("Variance between classes over variance within", _compute_fisher_score),
    "anova": Filter("One-way ANOVA F", _compute_anova_f),
    "pearson": Filter("Absolute correlation with the target", _compute_pearson_correlation),
}
