"""Classification metrics, vectorized over bootstrap weightings of the rows.

Each function takes `actual` and `predicted` [row, class] and `weights` [draw, row], and returns one
value per draw. A class with zero weight in a draw is excluded from that draw's average.
"""

from collections.abc import Callable, Iterator

import numpy as np

from featsift.arrays import Array, divide_or_zero

MetricFunction = Callable[[Array, Array, Array], Array]

_MIN_PROBABILITY = 1e-15


def _count_outcomes(actual: Array, predicted: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return the true-positive, actual and predicted weights [draw, class]."""
    return weights @ (actual & predicted), weights @ actual, weights @ predicted


def _compute_masked_mean(values: Array, mask: Array) -> Array:
    return divide_or_zero((values * mask).sum(axis=1), mask.sum(axis=1))


def _compute_weighted_mean(values: Array, weights: Array) -> Array:
    return divide_or_zero(weights @ values, weights.sum(axis=1))


def compute_subset_accuracy(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the fraction of rows whose indicators are all predicted correctly."""
    return _compute_weighted_mean((actual == predicted).all(axis=1), weights)


def compute_macro_recall(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the mean recall of the classes that occur."""
    true_positives, actual_count, _ = _count_outcomes(actual, predicted, weights)
    return _compute_masked_mean(divide_or_zero(true_positives, actual_count), actual_count > 0)


def compute_macro_precision(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the mean precision of the classes that occur or are predicted."""
    true_positives, actual_count, predicted_count = _count_outcomes(actual, predicted, weights)
    return _compute_masked_mean(
        divide_or_zero(true_positives, predicted_count), actual_count + predicted_count > 0
    )


def compute_macro_f1(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the mean F1 of the classes that occur or are predicted."""
    true_positives, actual_count, predicted_count = _count_outcomes(actual, predicted, weights)
    return _compute_masked_mean(
        divide_or_zero(2 * true_positives, actual_count + predicted_count),
        actual_count + predicted_count > 0,
    )


def compute_micro_recall(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the recall pooled over labels."""
    true_positives, actual_count, _ = _count_outcomes(actual, predicted, weights)
    return divide_or_zero(true_positives.sum(axis=1), actual_count.sum(axis=1))


def compute_micro_precision(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the precision pooled over labels."""
    return compute_micro_recall(predicted, actual, weights)


def compute_micro_f1(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the F1 pooled over labels."""
    true_positives, actual_count, predicted_count = _count_outcomes(actual, predicted, weights)
    return divide_or_zero(
        2 * true_positives.sum(axis=1), (actual_count + predicted_count).sum(axis=1)
    )


def compute_multilabel_balanced_accuracy(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the mean balanced accuracy of the labels that have positives and negatives."""
    true_positives, actual_count, predicted_count = _count_outcomes(actual, predicted, weights)
    negative_count = weights.sum(axis=1, keepdims=True) - actual_count
    informedness = divide_or_zero(true_positives, actual_count) - divide_or_zero(
        predicted_count - true_positives, negative_count
    )
    return 0.5 + 0.5 * _compute_masked_mean(informedness, (actual_count > 0) & (negative_count > 0))


def compute_multiclass_mcc(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the multiclass Matthews correlation coefficient."""
    true_positives, actual_count, predicted_count = (
        count.astype(np.float64) for count in _count_outcomes(actual, predicted, weights)
    )
    total_weight = actual_count.sum(axis=1)
    covariance = true_positives.sum(axis=1) * total_weight - (actual_count * predicted_count).sum(
        axis=1
    )
    variances = (total_weight**2 - (actual_count**2).sum(axis=1)) * (
        total_weight**2 - (predicted_count**2).sum(axis=1)
    )
    return divide_or_zero(covariance, np.sqrt(np.maximum(variances, 0.0)))


def compute_micro_mcc(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the Matthews correlation of all (row, label) pairs as one binary problem."""
    total_weight = weights.sum(axis=1, dtype=np.float64) * actual.shape[1]
    outcome_counts = _count_outcomes(actual, predicted, weights)
    true_positives, actual_count, predicted_count = (
        count.sum(axis=1, dtype=np.float64) for count in outcome_counts
    )
    denominator = np.sqrt(
        actual_count
        * predicted_count
        * (total_weight - actual_count)
        * (total_weight - predicted_count)
    )
    return divide_or_zero(
        true_positives * total_weight - actual_count * predicted_count, denominator
    )


def _iterate_ranked_weights(
    actual: Array, predicted: Array, weights: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield each class's positive and negative weights per distinct score, in descending order."""
    for is_positive, scores in zip(actual.T, predicted.T, strict=True):
        order = np.argsort(-scores, kind="stable")
        starts = np.flatnonzero(np.diff(scores[order], prepend=np.inf))
        ordered_weights = weights[:, order]
        positive_weights = ordered_weights * is_positive[order]
        if len(starts) < len(order):
            positive_weights, ordered_weights = (
                np.add.reduceat(values, starts, axis=1)
                for values in (positive_weights, ordered_weights)
            )
        yield positive_weights, ordered_weights - positive_weights


def compute_roc_auc(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the mean one-vs-rest ROC AUC, or 0.5 if it is undefined for every class."""
    concordant_weights = []
    pair_weights = []
    for positive_weights, negative_weights in _iterate_ranked_weights(actual, predicted, weights):
        positives_above = positive_weights.cumsum(axis=1) - positive_weights / 2
        concordant_weights.append(
            (negative_weights * positives_above).sum(axis=1, dtype=np.float64)
        )
        pair_weights.append(
            positive_weights.sum(axis=1, dtype=np.float64) * negative_weights.sum(axis=1)
        )
    is_defined = np.transpose(pair_weights) > 0
    return np.where(
        is_defined.any(axis=1),
        _compute_masked_mean(divide_or_zero(concordant_weights, pair_weights).T, is_defined),
        0.5,
    )


def compute_average_precision(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the mean average precision of the classes that occur."""
    sums = []
    positives = []
    for positive_weights, negative_weights in _iterate_ranked_weights(actual, predicted, weights):
        precisions = divide_or_zero(
            positive_weights.cumsum(axis=1), (positive_weights + negative_weights).cumsum(axis=1)
        )
        sums.append((positive_weights * precisions).sum(axis=1))
        positives.append(positive_weights.sum(axis=1))
    return _compute_masked_mean(divide_or_zero(sums, positives).T, np.transpose(positives) > 0)


def compute_break_even_point(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the micro-averaged precision at the rank where it equals recall."""
    true_positives = total = np.zeros(len(weights))
    for positive_weights, negative_weights in _iterate_ranked_weights(actual, predicted, weights):
        size = positive_weights + negative_weights
        positive_total = positive_weights.sum(axis=1, keepdims=True)
        retrieved = np.clip(positive_total - (size.cumsum(axis=1) - size), 0, size)
        true_positives = true_positives + (divide_or_zero(positive_weights, size) * retrieved).sum(
            axis=1
        )
        total = total + positive_total[:, 0]
    return divide_or_zero(true_positives, total)


def compute_log_loss(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the mean negative log probability of the actual class."""
    return _compute_weighted_mean(
        -np.log(np.maximum((predicted * actual).sum(axis=1), _MIN_PROBABILITY)), weights
    )


def compute_multilabel_log_loss(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the binary log loss, averaged over labels."""
    likelihoods = np.maximum(np.where(actual, predicted, 1 - predicted), _MIN_PROBABILITY)
    return _compute_weighted_mean(-np.log(likelihoods).mean(axis=1), weights)


def compute_multiclass_brier_score(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the squared error of the probabilities, summed over classes."""
    return _compute_weighted_mean(((predicted - actual) ** 2).sum(axis=1), weights)


def compute_multilabel_brier_score(actual: Array, predicted: Array, weights: Array) -> Array:
    """Return the squared error of the probabilities, averaged over labels."""
    return compute_multiclass_brier_score(actual, predicted, weights) / actual.shape[1]


SHARED_METRIC_FUNCTIONS: dict[str, MetricFunction] = {
    "accuracy": compute_subset_accuracy,
    "f1-macro": compute_macro_f1,
    "f1-micro": compute_micro_f1,
    "auc": compute_roc_auc,
    "average-precision": compute_average_precision,
    "bep": compute_break_even_point,
}
"""The metrics whose formula is the same for multiclass and multilabel targets."""
