"""Multilabel targets. Each label is a binary problem with its own model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit

from featsift.arrays import Array
from featsift.serialization import storable
from featsift.stats import classification_metrics
from featsift.stats.calibration import Calibration, fit_platt_scaling
from featsift.stats.metrics import Metric
from featsift.targets.base import Target
from featsift.targets.decision_rules import Thresholds
from featsift.targets.multiclass import (
    TIE_TOLERANCE,
    CategoricalTarget,
    MulticlassTarget,
    compute_balanced_sample_size,
    shift_odds,
)


@storable(
    "label-sets",
    formerly={
        "as_matrix": "is_indicator_matrix",
        "row_weights": "sample_weight",
        "scale": "log_transform",
    },
)
@dataclass(frozen=True)
class MultilabelTarget(CategoricalTarget):
    """A target whose `y` is a boolean matrix [row, label]."""

    kind: ClassVar[str] = "label sets"
    is_multilabel = True
    default_metric = "f1-micro"
    secondary_metrics = ("precision", "recall", "f1-micro", "f1-macro", "bep")

    is_indicator_matrix: bool = False
    """Whether the labels came as a 0/1 matrix, and so are predicted as one."""

    @property
    def strata(self) -> Array:
        """Each row's rarest label."""
        rarest = np.where(self.y, self.class_sizes, np.inf).argmin(axis=1)
        return np.where(self.y.any(axis=1), rarest, len(self.classes))

    @property
    def outputs(self) -> Array:
        return self.y

    def split_subproblems(self, balance: float = 0.0, seed: int = 0) -> list[Target]:
        labels = (
            MulticlassTarget.from_codes(column, 2).with_sample_weight(self.sample_weight)
            for column in self.y.T
        )
        return [label.balance_classes(balance, seed) for label in labels]

    def get_subproblem_output_names(self) -> list[list[str]]:
        return [[f"not {name}", name] for name in self.output_names]

    def concatenate_scores(self, scores: Iterable[Array]) -> Array:
        return np.stack([pair[..., 1] - pair[..., 0] for pair in scores], axis=-1)

    def fit_calibration(self, scores: Array, folds: Array) -> Calibration:
        return fit_platt_scaling(scores, self.y, folds, self.sample_weight)

    def apply_link(self, calibrated: Array) -> Array:
        return expit(calibrated)

    def build_decision_rule(self, balance: float, threshold: float | None = None) -> Thresholds:
        if threshold is not None:
            return Thresholds(np.full(len(self.classes), threshold))
        return Thresholds(compute_label_thresholds(self.dummy_prediction, balance))

    def compute_margins(self, predictions: Array, rule: Thresholds) -> Array:
        return predictions - rule.values * (1 + TIE_TOLERANCE)

    def binarize_margins(self, margins: Array) -> Array:
        return margins > 0

    def predict(self, predictions: Array, rule: Thresholds) -> Array:
        indicators = self.predict_indicators(predictions, rule)
        if self.is_indicator_matrix:
            return indicators.astype(int)
        label_sets = (tuple(self.classes[row].tolist()) for row in indicators)
        return np.fromiter(label_sets, dtype=object, count=len(indicators))

    def compute_row_losses(self, predictions: Array, metric: Metric) -> Array:
        """Return the sum of the labels' Brier losses."""
        weights = np.column_stack(
            [subproblem.weights for subproblem in self.split_subproblems(metric.balance)]
        )
        residuals = (
            shift_odds(predictions, self.build_decision_rule(metric.balance).values) - self.y
        )
        return (residuals**2 * weights).sum(axis=-1)

    def compute_metric(self, metric: Metric, scores: Array, weights: Array) -> Array:
        predicted = self.binarize_margins(scores) if metric.input_kind == "decisions" else scores
        values = _METRIC_FUNCTIONS[metric.name](self.y, predicted, weights)
        if metric.sample_size_basis == "rows":
            return values
        return np.where((weights @ self.y > 0).any(axis=1), values, np.nan)

    def compute_effective_sample_size(self, group_ids: Array, metric: Metric) -> float:
        group_count = super().compute_effective_sample_size(group_ids, metric)
        if metric.sample_size_basis == "rows":
            return group_count
        sizes = self._count_groups_by_class(group_ids)
        if metric.sample_size_basis == "positives":
            return max(min(sizes.sum(), group_count), 1)
        return min(
            compute_balanced_sample_size(np.concatenate([sizes, group_count - sizes])), group_count
        )


def compute_label_thresholds(rates: Array, balance: float) -> Array:
    """Return thresholds that move from 0.5 to the label `rates` as `balance` goes from 0 to 1."""
    weights = np.where(rates > 0, rates, 1.0) ** balance
    return weights / (weights + (1 - rates) ** balance)


_METRIC_FUNCTIONS: dict[str, classification_metrics.MetricFunction] = {
    **classification_metrics.SHARED_METRIC_FUNCTIONS,
    "balanced-accuracy": classification_metrics.compute_multilabel_balanced_accuracy,
    "precision": classification_metrics.compute_micro_precision,
    "recall": classification_metrics.compute_micro_recall,
    "mcc": classification_metrics.compute_micro_mcc,
    "log-loss": classification_metrics.compute_multilabel_log_loss,
    "brier": classification_metrics.compute_multilabel_brier_score,
}
