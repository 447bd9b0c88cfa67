"""Naive Bayes: Gaussian for numeric, categorical for nominal and multinomial for term features.

scikit-learn implements each separately, and none of them skips missing values.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from featsift.arrays import Array, Matrix, divide_or_zero, replace_sparse_values, to_dense
from featsift.features.matrix import Features
from featsift.learners.base import UNSEEN_CLASS_SCORE, DisplayNames, Hyperparameters, Learner
from featsift.serialization import storable
from featsift.targets.multiclass import MulticlassTarget

# The floor, as a fraction of the column's variance, keeps class likelihoods finite.
_MIN_VARIANCE_FRACTION = 1e-3


@storable(
    "bayes",
    formerly={
        "priors": "log_priors",
        "units": "column_scales",
        "categories": "category_log_probabilities",
        "words": "term_log_probabilities",
    },
)
@dataclass(frozen=True)
class NaiveBayesModel:
    """A fitted naive Bayes model. The last axis of each parameter table is the class."""

    log_priors: Array
    column_scales: Array
    """The divisor of each numeric column, which prevents its squares from overflowing."""
    means: Array
    variances: Array
    category_log_probabilities: list[Array]
    term_log_probabilities: Array

    def predict_scores(self, inputs: Features) -> Array:
        values, squares, is_missing = _extract_numeric_columns(inputs, self.column_scales)
        constant_terms = self.means**2 / self.variances + np.log(self.variances)
        distance = squares @ (1 / self.variances) - 2 * (values @ (self.means / self.variances))
        scores = self.log_priors + inputs.term_matrix @ self.term_log_probabilities
        scores = scores - (distance + constant_terms.sum(axis=0) - is_missing @ constant_terms) / 2
        for table, codes in zip(
            self.category_log_probabilities, _extract_category_codes(inputs), strict=True
        ):
            is_valid = (codes >= 0) & (codes < len(table))
            scores[is_valid] += table[codes[is_valid]]
        # Only score differences matter, so they are clipped at UNSEEN_CLASS_SCORE.
        return np.maximum(scores - scores.max(axis=1, keepdims=True), UNSEEN_CLASS_SCORE)

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        lines = ["Naive Bayes. Each list gives one figure per class: " + ", ".join(names.classes)]

        def format_values(values: Array) -> str:
            return ", ".join(f"{value:.3g}" for value in values)

        column_count = len(names.inputs) - len(self.term_log_probabilities)
        numeric = [name for name in names.inputs[:column_count] if name not in names.categories]
        nominal = [name for name in names.inputs[:column_count] if name in names.categories]
        lines.append(f"  prior: {format_values(np.exp(self.log_priors))}")
        for name, scale, means, variances in list(
            zip(numeric, self.column_scales, self.means, self.variances, strict=True)
        )[:limit]:
            lines.append(
                f"  {name}: mean {format_values(scale * means)}; "
                f"sd {format_values(scale * variances**0.5)}"
            )
        for name, table in list(zip(nominal, self.category_log_probabilities, strict=True))[:limit]:
            code = int(np.ptp(table, axis=1).argmax())
            lines.append(
                f"  {name} = {names.categories[name][code]}: {format_values(np.exp(table[code]))}"
            )
        for term_index in np.argsort(-np.ptp(self.term_log_probabilities, axis=1), kind="stable")[
            :limit
        ]:
            lines.append(
                f"  {names.inputs[column_count + term_index]}: "
                f"{format_values(np.exp(self.term_log_probabilities[term_index]))}"
            )
        return lines


class NaiveBayes(Learner):
    """The naive Bayes classifier for mixed feature types."""

    name = "bayes"
    summary = "Naive Bayes: normal, categorical or multinomial by the feature's kind"
    scaling = None

    def fit(
        self, inputs: Features, target: MulticlassTarget, params: Hyperparameters, term_count: int
    ) -> NaiveBayesModel:
        class_weights = (
            target.y[:, None] == np.arange(target.class_count)
        ) * target.frequency_weights[:, None]
        max_magnitudes = (
            abs(_extract_numeric_columns(inputs, None)[0]).max(axis=0)
            if (~inputs.is_nominal).any()
            else []
        )
        column_scales = np.maximum(np.ravel(to_dense(max_magnitudes)), 1e-300)
        values, squares, is_missing = _extract_numeric_columns(inputs, column_scales)
        observed_weights = target.class_totals - is_missing.T @ class_weights
        sums = values.T @ class_weights
        sum_squares = squares.T @ class_weights
        total_weight, total, total_square = (
            x.sum(axis=1, keepdims=True) for x in (observed_weights, sums, sum_squares)
        )
        overall_variance = np.maximum(
            divide_or_zero(total_square, total_weight) - divide_or_zero(total, total_weight) ** 2,
            0.0,
        )
        means = np.where(
            observed_weights > 0,
            divide_or_zero(sums, observed_weights),
            divide_or_zero(total, total_weight),
        )
        variances = np.where(
            observed_weights > 1,
            divide_or_zero(sum_squares, observed_weights) - means**2,
            overall_variance,
        )
        variances = np.where(
            overall_variance > 1e-14,
            np.maximum(variances, _MIN_VARIANCE_FRACTION * overall_variance),
            1.0,
        )

        categories = []
        for codes in _extract_category_codes(inputs):
            counts = np.zeros((max(codes.max() + 1, 1), target.class_count))
            np.add.at(counts, codes[codes >= 0], class_weights[codes >= 0])
            # A category that is absent from the training set contributes 0 to every class.
            is_observed = counts.any(axis=1)
            counts[is_observed] = _compute_smoothed_log_probabilities(counts[is_observed])
            categories.append(counts)
        log_priors = np.log(np.maximum(target.class_proportions, 1e-300))
        term_log_probabilities = _compute_smoothed_log_probabilities(
            inputs.term_matrix.T @ class_weights
        )
        return NaiveBayesModel(
            log_priors, column_scales, means, variances, categories, term_log_probabilities
        )


def _compute_smoothed_log_probabilities(counts: Array) -> Array:
    return np.log((counts + 1) / (counts + 1).sum(axis=0))


def _extract_numeric_columns(
    features: Features, column_scales: Array | None
) -> tuple[Matrix, Matrix, Matrix]:
    """Return the numeric columns with NaN as 0, their squares, and the missing-value mask."""
    columns = features.columns[:, np.flatnonzero(~features.is_nominal)]
    is_sparse = sparse.issparse(columns)
    raw_values = columns.data if is_sparse else columns
    if column_scales is not None:
        with np.errstate(over="ignore"):
            raw_values = np.clip(
                raw_values / (column_scales[columns.indices] if is_sparse else column_scales),
                -1e6,
                1e6,
            )
    filled = np.nan_to_num(raw_values)
    arrays = filled, filled if column_scales is None else filled**2, np.isnan(raw_values) * 1.0
    values, squares, is_missing = (
        replace_sparse_values(columns, array) if is_sparse else array for array in arrays
    )
    return values, squares, is_missing


def _extract_category_codes(features: Features) -> Array:
    """Return the category codes [nominal column, row], with -1 for missing values."""
    codes = to_dense(features.columns[:, np.flatnonzero(features.is_nominal)])
    return np.nan_to_num(codes, nan=-1).astype(np.int64).T
