"""Errors of out-of-fold predictions: confusion matrix, reliability curve and residuals."""

from functools import singledispatch
from itertools import compress

import numpy as np
from msgspec import structs

from featsift.arrays import Array, divide_or_zero
from featsift.diagnostics.target_summary import round_target_values
from featsift.results.base import round_value
from featsift.results.run import (
    CalibrationBin,
    ClassCounts,
    ConfusionMatrix,
    DecisionSummary,
    PrecisionRecallPoint,
    Residuals,
    TargetDiagnostics,
)
from featsift.stats.conformal import COVERAGE
from featsift.targets.base import Target
from featsift.targets.decision_rules import ConformalInterval, DecisionRule, Thresholds
from featsift.targets.multiclass import CategoricalTarget, MulticlassTarget
from featsift.targets.regression import RegressionTarget

_CURVE_POINT_COUNT = 40
_MAX_RESIDUAL_COUNT = 600


@singledispatch
def diagnose_predictions(
    target: Target, predictions: Array, rule: DecisionRule
) -> TargetDiagnostics:
    """Return the error tables and curves for `predictions` [row, output] of `target`."""
    return TargetDiagnostics()


@diagnose_predictions.register
def _diagnose_categorical(
    target: CategoricalTarget, predictions: Array, rule: Thresholds
) -> TargetDiagnostics:
    predicted = target.predict_indicators(predictions, rule)
    counts = np.stack([target.outputs, predicted, target.outputs & predicted]).sum(axis=1).T
    thresholds = dict(zip(target.output_names, map(round_value, rule.values), strict=True))
    per_class = [
        ClassCounts(name, *counts[index].tolist()) for index, name in enumerate(target.output_names)
    ]
    return TargetDiagnostics(DecisionSummary(thresholds, None, None), per_class=per_class)


@diagnose_predictions.register
def _diagnose_multiclass(
    target: MulticlassTarget, predictions: Array, rule: Thresholds
) -> TargetDiagnostics:
    diagnostics = _diagnose_categorical(target, predictions, rule)
    counts = target.outputs.T.astype(float) @ target.predict_indicators(predictions, rule)
    confusion = ConfusionMatrix(target.output_names, counts.astype(int).tolist())
    if target.class_count > 2 or not diagnostics.decision:
        return structs.replace(diagnostics, confusion=confusion)
    order = np.argsort(-predictions[:, 1], kind="stable")
    probabilities = predictions[order, 1]
    labels = target.y[order]
    weights = target.frequency_weights[order]
    bin_count = int(np.clip(target.class_sizes.min() // 8, 2, 10))
    return TargetDiagnostics(
        DecisionSummary(
            diagnostics.decision.cutoffs, target.output_names[1], round_value(rule.values[1])
        ),
        confusion,
        diagnostics.per_class,
        _compute_precision_recall_curve(probabilities, labels, weights),
        _compute_reliability_curve(probabilities[::-1], labels[::-1], weights[::-1], bin_count),
    )


@diagnose_predictions.register
def _diagnose_regression(
    target: RegressionTarget, predictions: Array, rule: ConformalInterval
) -> TargetDiagnostics:
    # Subsample evenly in residual order, which keeps both extremes.
    order = np.argsort(target.outputs[:, 0] - predictions[:, 0], kind="stable")
    indices = np.linspace(0, len(order) - 1, _MAX_RESIDUAL_COUNT).round().astype(int)
    rows = order[np.unique(indices)]
    actual = round_target_values(target, target.y[rows], 4)
    predicted = round_target_values(target, target.predict(predictions, rule)[rows], 4)
    widths = np.diff(target.predict_intervals(predictions, rule))
    (half_width,) = round_target_values(target, np.median(widths, axis=0) / 2, 4)
    return TargetDiagnostics(
        residuals=Residuals(len(target), actual, predicted, COVERAGE, half_width)
    )


@singledispatch
def find_error_rows(target: Target, predictions: Array, rule: DecisionRule) -> Array:
    """Return the indices of the misclassified rows; of all rows, if `target` has no classes."""
    return np.arange(len(target))


@find_error_rows.register
def _find_misclassified_rows(
    target: CategoricalTarget, predictions: Array, rule: Thresholds
) -> Array:
    predicted = target.predict_indicators(predictions, rule)
    return np.flatnonzero((predicted != target.outputs).any(axis=1))


@singledispatch
def format_prediction(
    target: Target, row: int, predictions: Array, rule: DecisionRule
) -> tuple[str, str]:
    """Return the actual and the predicted value of `row`, as text."""
    raise NotImplementedError(f"format_prediction is not registered for {type(target).__name__}")


@format_prediction.register
def _format_labels(
    target: CategoricalTarget, row: int, predictions: Array, rule: Thresholds
) -> tuple[str, str]:
    actual = compress(target.output_names, target.outputs[row])
    predicted = compress(target.output_names, target.predict_indicators(predictions[row], rule))
    return ", ".join(actual), ", ".join(predicted)


@format_prediction.register
def _format_values(
    target: RegressionTarget, row: int, predictions: Array, rule: ConformalInterval
) -> tuple[str, str]:
    (actual,) = round_target_values(target, target.y[[row]], 5)
    (predicted,) = round_target_values(target, target.predict(predictions[[row]], rule), 4)
    return f"{actual:.12g}", f"{predicted:.12g}"


def _compute_precision_recall_curve(
    probabilities: Array, labels: Array, weights: Array
) -> list[PrecisionRecallPoint]:
    """Return points at even steps of recall. `probabilities` must be in descending order."""
    true_positives = (labels * weights).cumsum()
    ends = np.flatnonzero(np.diff(probabilities, append=-1))
    steps = np.linspace(0, true_positives[-1], _CURVE_POINT_COUNT + 1)[1:]
    ends = np.unique(ends[np.searchsorted(true_positives[ends], steps)])
    precisions = true_positives / weights.cumsum()
    recalls = divide_or_zero(true_positives, true_positives[-1])
    points = zip(probabilities[ends], precisions[ends], recalls[ends], strict=True)
    return [PrecisionRecallPoint(*map(round_value, point)) for point in points]


def _compute_reliability_curve(
    probabilities: Array, labels: Array, weights: Array, bin_count: int
) -> list[CalibrationBin]:
    """Return `bin_count` bins of equal size. `probabilities` must be in ascending order."""

    def compute_mean(values: Array, rows: Array) -> float:
        return round_value(np.average(values[rows], weights=weights[rows]))

    return [
        CalibrationBin(compute_mean(probabilities, rows), compute_mean(labels, rows), len(rows))
        for rows in np.array_split(np.arange(len(labels)), bin_count)
    ]
