"""Metric metadata. `Target.compute_metric` computes the values."""

from dataclasses import dataclass, replace
from math import floor, inf, log10
from typing import Literal


@dataclass(frozen=True)
class Metric:
    """The name, range, direction and input of an evaluation metric."""

    name: str
    title: str
    """The display name, as used in a sentence."""
    summary: str
    balance: float = 0.0
    """The strength of class balancing in training and in the decision rule, from 0 to 1."""
    input_kind: Literal["decisions", "ranks", "predictions"] = "decisions"
    sample_size_basis: Literal["rows", "classes", "positives"] = "rows"
    """The rows that limit its precision: all, those of the rarest classes, or the positives."""
    min_value: float = 0.0
    max_value: float = 1.0
    is_loss: bool = False
    """Whether lower is better. The tolerance is then relative to the loss."""
    is_regression: bool = False
    """Whether it is a regression metric, whose unbounded error has a relative uncertainty."""
    unit: float = 1.0
    """The typical magnitude of a value, for metrics in the target's units."""

    def scale_to_target(self, deviation: float) -> Metric:
        """Return the metric for a regression target with standard deviation `deviation`."""
        return replace(self, unit=deviation) if self.is_regression and self.is_loss else self

    @property
    def decimals(self) -> int:
        """The number of decimals to which values are stored."""
        return 6 - min(floor(log10(self.unit)), 0)

    def compute_error(self, value: float) -> float:
        """Return the distance of `value` from a perfect score."""
        return value - self.min_value if self.is_loss else self.max_value - value

    @property
    def sign(self) -> int:
        return -1 if self.is_loss else 1

    @property
    def default_tolerance(self) -> float:
        return 0.01 if self.is_loss else 0.005


def _define_loss(name: str, title: str, summary: str, is_regression: bool = False) -> Metric:
    summary += "; lower is better"
    return Metric(
        name,
        title,
        summary,
        input_kind="predictions",
        max_value=inf,
        is_loss=True,
        is_regression=is_regression,
    )


_ALL_METRICS = [
    Metric("accuracy", "accuracy", "Fraction of rows predicted correctly"),
    Metric(
        "balanced-accuracy",
        "balanced accuracy",
        "Mean recall of the classes",
        balance=1.0,
        sample_size_basis="classes",
    ),
    Metric(
        "f1-macro", "macro F1", "Mean F1 of the classes", balance=0.5, sample_size_basis="classes"
    ),
    Metric("f1-micro", "micro F1", "F1 over all decisions; equals accuracy with one label a row"),
    Metric(
        "auc",
        "AUC",
        "Area under the ROC curve; the mean of each class against the rest",
        balance=1.0,
        input_kind="ranks",
        sample_size_basis="classes",
    ),
    Metric(
        "average-precision",
        "average precision",
        "Area under the curve of precision against recall",
        balance=0.5,
        input_kind="ranks",
        sample_size_basis="positives",
    ),
    Metric(
        "mcc",
        "MCC",
        "Matthews correlation",
        balance=0.5,
        sample_size_basis="classes",
        min_value=-1.0,
    ),
    Metric(
        "bep",
        "break-even point",
        "Precision where it equals recall, micro-averaged",
        input_kind="ranks",
        sample_size_basis="positives",
    ),
    Metric(
        "precision",
        "precision",
        "Fraction of predicted positives that are correct",
        sample_size_basis="positives",
    ),
    Metric(
        "recall",
        "recall",
        "Fraction of actual positives that are predicted",
        balance=1.0,
        sample_size_basis="positives",
    ),
    _define_loss("log-loss", "log loss", "Mean of -ln(probability of the actual class)"),
    _define_loss("brier", "Brier score", "Mean squared error of the probabilities"),
    Metric(
        "r2",
        "R²",
        "Fraction of the target's variance that is explained",
        input_kind="predictions",
        min_value=-inf,
        is_regression=True,
    ),
    _define_loss(
        "rmse", "RMSE", "Root mean squared error, in the target's units", is_regression=True
    ),
    _define_loss("mae", "MAE", "Mean absolute error, in the target's units", is_regression=True),
]

METRICS = {metric.name: metric for metric in _ALL_METRICS}
