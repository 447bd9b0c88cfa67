"""Binary and multiclass targets, which have one class per row."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
from scipy.special import expit, softmax

from featsift.arrays import Array, divide_or_zero
from featsift.data.positive_class import ClassLabel, find_positive_index, reject_positive_label
from featsift.errors import InputError, format_option
from featsift.serialization import storable
from featsift.stats import classification_metrics
from featsift.stats.calibration import Calibration, fit_platt_scaling
from featsift.stats.metrics import Metric
from featsift.targets.base import Target
from featsift.targets.decision_rules import Thresholds

LABEL_SEPARATOR = "|"
TIE_TOLERANCE = 1e-9
"""Probabilities within this relative distance are tied."""
_MIN_BALANCING_ROW_COUNT = 10


@dataclass(frozen=True)
class CategoricalTarget(Target[Thresholds]):
    """Base class of multiclass and multilabel targets."""

    classes: Array
    """Sorted, except that of two classes the positive one is always at index 1."""

    @property
    def output_names(self) -> list[str]:
        return [str(label) for label in self.classes.tolist()]

    @property
    def sorted_indices(self) -> Array:
        """The indices that sort `classes`. Probability columns are output in this order."""
        return np.arange(len(self.classes))

    @property
    def sorted_output_names(self) -> list[str]:
        return [str(label) for label in self.classes[self.sorted_indices].tolist()]

    @property
    def class_sizes(self) -> Array:
        return self.outputs.sum(axis=0)

    @abstractmethod
    def compute_margins(self, predictions: Array, rule: Thresholds) -> Array:
        """Return `predictions` relative to the thresholds, as input to `binarize_margins`."""

    @abstractmethod
    def binarize_margins(self, margins: Array) -> Array:
        """Return [row, class]: whether each class or label is predicted."""

    def predict_indicators(self, predictions: Array, rule: Thresholds) -> Array:
        """Return [..., class]: whether `rule` predicts each class or label."""
        return self.binarize_margins(self.compute_margins(predictions, rule))

    def get_metric_input(self, metric: Metric, predictions: Array, rule: Thresholds) -> Array:
        return (
            self.compute_margins(predictions, rule)
            if metric.input_kind == "decisions"
            else predictions
        )

    def _count_groups_by_class(self, group_ids: Array) -> Array:
        return np.array([len(np.unique(group_ids[is_member])) for is_member in self.outputs.T])


@storable("classes", formerly={"row_weights": "sample_weight", "scale": "log_transform"})
@dataclass(frozen=True)
class MulticlassTarget(CategoricalTarget):
    """A target whose `y` holds each row's index into `classes`."""

    kind: ClassVar[str] = "classes"
    default_metric = "accuracy"
    has_softmax_link = True
    prior_row_count = 40

    is_swapped: bool = field(default=False, kw_only=True)
    """Whether classes 0 and 1 are in reverse sort order, so that the positive one has code 1."""

    @classmethod
    def from_codes(
        cls, y: Array, class_count: int, balance: float = 0.0, seed: int = 0
    ) -> MulticlassTarget:
        """Return a target whose classes are the integer codes in `y`."""
        y = np.require(y, np.int64, ["C", "W"])
        return cls(y, np.arange(class_count), weights=np.ones(len(y))).balance_classes(
            balance, seed
        )

    def assign_positive_class(self, positive_label: ClassLabel | None) -> MulticlassTarget:
        if self.class_count != 2:
            reject_positive_label(positive_label, self.class_count)
            return self
        labels = self.classes[self.sorted_indices]
        totals = self.class_totals[self.sorted_indices]
        index = find_positive_index(labels.tolist(), totals.tolist(), positive_label)
        return self._set_swapped(index == 0)

    def match_encoding(self, training_target: Target) -> MulticlassTarget:
        assert isinstance(training_target, MulticlassTarget)
        return self._set_swapped(training_target.is_swapped)

    def _set_swapped(self, is_swapped: bool) -> MulticlassTarget:
        if is_swapped == self.is_swapped:
            return self
        codes = np.array([1, 0, *range(2, self.class_count)], np.int64)
        return replace(self, y=codes[self.y], classes=self.classes[codes], is_swapped=is_swapped)

    @property
    def sorted_indices(self) -> Array:
        indices = super().sorted_indices
        return np.array([1, 0, *indices[2:]]) if self.is_swapped else indices

    @property
    def positive_label(self) -> str | None:
        return self.output_names[1] if self.class_count == 2 else None

    def balance_classes(self, balance: float, seed: int) -> MulticlassTarget:
        """Return the target reweighted by the inverse class totals to the power `balance`."""
        weights = (
            divide_or_zero(1.0, self._floored_class_totals)[self.y] ** balance
            * self.frequency_weights
        )
        return replace(self, weights=weights / weights.mean(), seed=seed)

    @property
    def _floored_class_totals(self) -> Array:
        """The class totals for balancing, with a lower bound if there are over two classes.

        A class of one or two rows cannot be learned. With full weight it would dominate the
        selection and be predicted for dozens of rows.
        """
        min_total = (
            _MIN_BALANCING_ROW_COUNT * self.frequency_weights.mean() * (self.class_count > 2)
        )
        return np.where(self.class_sizes, np.maximum(self.class_totals, min_total), 0.0)

    @property
    def class_count(self) -> int:
        return len(self.classes)

    @property
    def class_sizes(self) -> Array:
        return np.bincount(self.y, minlength=self.class_count)

    @property
    def class_totals(self) -> Array:
        """The sum of `frequency_weights` in each class."""
        return np.bincount(self.y, self.frequency_weights, self.class_count)

    @property
    def class_proportions(self) -> Array:
        """Each class's fraction of the total training weight."""
        return np.bincount(self.y, self.weights, self.class_count) / self.weights.sum()

    @property
    def strata(self) -> Array:
        return self.y

    @property
    def outputs(self) -> Array:
        return self.y[:, None] == np.arange(self.class_count)

    @property
    def responses(self) -> Array:
        return 2.0 * self.outputs[:, int(self.class_count == 2) :] - 1

    def split_subproblems(self, balance: float = 0.0, seed: int = 0) -> list[Target]:
        return [self.balance_classes(balance, seed)]

    def fit_calibration(self, scores: Array, folds: Array) -> Calibration:
        if self.class_count > 2:
            return fit_platt_scaling(
                scores, self.outputs, folds, self.sample_weight, is_multinomial=True
            )
        margins = scores[..., 1:] - scores[..., :1]
        calibration = fit_platt_scaling(margins, self.outputs[:, 1:], folds, self.sample_weight)
        return Calibration(
            calibration.slopes, np.pad(calibration.intercepts, ((0, 0), (1, 0), (0, 0)))
        )

    def apply_link(self, calibrated: Array) -> Array:
        if self.class_count > 2:
            return softmax(calibrated, axis=-1)
        margins = calibrated[..., 1] - calibrated[..., 0]
        return expit(np.stack([-margins, margins], axis=-1))

    def build_decision_rule(self, balance: float, threshold: float | None = None) -> Thresholds:
        if threshold is not None and self.class_count > 2:
            raise InputError(
                f"{format_option('threshold')} and {format_option('costs')} require two classes, "
                f"but the target has {self.class_count}. Omit them, or merge the classes into two."
            )
        if threshold is not None:
            return Thresholds(np.array([1 - threshold, threshold]))
        return Thresholds(
            compute_class_thresholds(self._floored_class_totals / self.class_totals.sum(), balance)
        )

    def compute_margins(self, predictions: Array, rule: Thresholds) -> Array:
        # A tie goes to the first class.
        return predictions / (rule.values * (1 + TIE_TOLERANCE * np.arange(self.class_count)))

    def binarize_margins(self, margins: Array) -> Array:
        return margins.argmax(axis=-1)[..., None] == np.arange(self.class_count)

    def predict(self, predictions: Array, rule: Thresholds) -> Array:
        return self.classes[self.compute_margins(predictions, rule).argmax(axis=1)]

    def compute_row_losses(self, predictions: Array, metric: Metric) -> Array:
        """Return the Brier loss, with the classes reweighted by `metric.balance`."""
        weights = self.balance_classes(metric.balance, 0).weights
        thresholds = self.build_decision_rule(metric.balance).values
        if self.class_count == 2:
            return (shift_odds(predictions[..., 1], thresholds[1]) - self.y) ** 2 * weights
        errors = predictions / thresholds.astype(predictions.dtype)
        errors /= errors.sum(axis=-1, keepdims=True)
        errors -= self.outputs
        return np.einsum("...k,...k->...", errors, errors) * (weights / 2)

    def compute_metric(self, metric: Metric, scores: Array, weights: Array) -> Array:
        actual = self.outputs
        if unseen_count := self.class_count - scores.shape[1]:
            # These classes occur only in test rows.
            fill_value = 0.0 if metric.input_kind == "predictions" else scores.min() - 1
            scores = np.pad(scores, ((0, 0), (0, unseen_count)), constant_values=fill_value)
        predicted = self.binarize_margins(scores) if metric.input_kind == "decisions" else scores
        if self.class_count == 2 and metric.name in _POSITIVE_CLASS_METRICS:
            values = _METRIC_FUNCTIONS[metric.name](actual[:, 1:], predicted[:, 1:], weights)
        else:
            values = _METRIC_FUNCTIONS[metric.name](actual, predicted, weights)
        if metric.sample_size_basis == "rows":
            return values
        is_present = weights @ actual > 0
        if metric.sample_size_basis == "positives" and self.class_count == 2:
            return np.where(is_present[:, 1], values, np.nan)
        return np.where(is_present.sum(axis=1) > 1, values, np.nan)

    def estimate_dummy_optimism(self, metric: Metric, bootstrap_weights: Array) -> float:
        """Return the out-of-bag optimism of the majority class, chosen again in each draw."""
        if metric.input_kind != "decisions" or metric.sample_size_basis != "rows":
            return 0.0
        in_bag_totals, out_of_bag_totals = (
            self.apply_sample_weight(rows) @ self.outputs
            for rows in (bootstrap_weights, 1.0 * (bootstrap_weights == 0))
        )
        out_of_bag_accuracy = divide_or_zero(
            out_of_bag_totals[np.arange(len(out_of_bag_totals)), in_bag_totals.argmax(axis=1)],
            out_of_bag_totals.sum(axis=1),
        ).mean()
        return max(
            float(
                self.dummy_prediction.max()
                - max(out_of_bag_accuracy, 1 / np.count_nonzero(self.class_sizes))
            ),
            0.0,
        )

    def compute_effective_sample_size(self, group_ids: Array, metric: Metric) -> float:
        group_count = super().compute_effective_sample_size(group_ids, metric)
        if metric.sample_size_basis == "rows":
            return group_count
        sizes = self._count_groups_by_class(group_ids)
        if metric.sample_size_basis == "positives" and self.class_count == 2:
            return max(sizes[1], 1)
        return min(compute_balanced_sample_size(sizes), group_count)


def compute_class_thresholds(rates: Array, balance: float) -> Array:
    """Return thresholds proportional to the class `rates` to the power `balance`."""
    # A class without rows is never predicted, so its threshold is not lowered.
    weights = np.where(rates > 0, rates, 1.0) ** balance
    return weights / weights.sum()


def shift_odds(probability: Array, threshold: Array) -> Array:
    """Return `probability` with its odds scaled so that `threshold` maps to 0.5."""
    shifted_numerator = probability * (1 - threshold)
    return shifted_numerator / (shifted_numerator + (1 - probability) * threshold + 1e-30)


def compute_balanced_sample_size(sizes: Array) -> float:
    """Return the effective sample size of the mean of class means, given the class `sizes`."""
    sizes = sizes[sizes > 0]
    return float(len(sizes) ** 2 / (1 / sizes).sum())


_POSITIVE_CLASS_METRICS = {"precision", "recall", "auc", "average-precision", "bep", "brier"}
_METRIC_FUNCTIONS: dict[str, classification_metrics.MetricFunction] = {
    **classification_metrics.SHARED_METRIC_FUNCTIONS,
    "balanced-accuracy": classification_metrics.compute_macro_recall,
    "precision": classification_metrics.compute_macro_precision,
    "recall": classification_metrics.compute_macro_recall,
    "mcc": classification_metrics.compute_multiclass_mcc,
    "log-loss": classification_metrics.compute_log_loss,
    "brier": classification_metrics.compute_multiclass_brier_score,
}
