"""Regression targets, which have one number per row.

Scores and predictions are in standardized units, so that nothing depends on the user's units. Every
learner is equivariant to shifting and scaling its target, so standardization leaks nothing from a
fold's test rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from featsift.arrays import Array
from featsift.data.task_inference import REGRESSION
from featsift.errors import InputError, format_option
from featsift.serialization import storable
from featsift.stats import regression_metrics
from featsift.stats.calibration import Calibration, fit_linear_calibration
from featsift.stats.conformal import fit_half_widths
from featsift.stats.metrics import METRICS, Metric
from featsift.stats.significance import compute_centered_ranks
from featsift.targets.base import LogTransform, Target
from featsift.targets.decision_rules import ConformalInterval
from featsift.targets.multiclass import MulticlassTarget

_MIN_SKEWNESS = 0.75
_MAX_ZERO_FRACTION = 0.2
_MAX_RELATIVE_LOSS_TOLERANCE = 0.2
_MIN_FRACTION_AT_BOUND = 0.05
_MIN_ROW_COUNT_AT_BOUND = 10
_DECIMALS = 9  # Rounding makes standardized values bit-identical across units.


@storable(
    "numbers",
    formerly={
        "centre": "mean",
        "spread": "standard_deviation",
        "shift": "log_shift",
        "row_weights": "sample_weight",
        "scale": "log_transform",
    },
)
@dataclass(frozen=True)
class RegressionTarget(Target[ConformalInterval]):
    """A numeric target, whose `y` is in the user's units."""

    kind: ClassVar[str] = "numbers"
    task = REGRESSION
    has_prediction_intervals = True
    default_metric = "r2"

    name: str
    mean: float
    standard_deviation: float
    bounds: Array
    """The lower and upper limits of predictions, in standardized units."""
    log_shift: float = 0.0
    """The constant added before taking the logarithm, in standard deviations."""

    @classmethod
    def from_values(cls, y: Array, name: str | None = None) -> RegressionTarget:
        """Return a target with the mean, standard deviation and bounds of `y`."""
        max_magnitude = np.abs(y).max() or 1.0  # Squares of raw values could overflow.
        mean = (y / max_magnitude).mean() * max_magnitude
        deviation = (y / max_magnitude).std() * max_magnitude or 1.0
        # An extreme value that many rows have is a bound, as 0 and 100 are for a percentage.
        endpoints = np.array([y.min(), y.max()])
        min_count = max(_MIN_FRACTION_AT_BOUND * len(y), _MIN_ROW_COUNT_AT_BOUND)
        bounds = np.where(
            (y[:, None] == endpoints).sum(axis=0) >= min_count, endpoints, [-np.inf, np.inf]
        )
        if _is_nonnegative_and_skewed(y):
            bounds[0] = max(bounds[0], 0.0)
        scaling = float(mean), float(deviation), (bounds - mean) / deviation
        return cls(y, name or "target", *scaling, weights=np.ones(len(y)))

    @property
    def output_names(self) -> list[str]:
        return [self.name]

    @cached_property
    def outputs(self) -> Array:
        return ((self.y - self.mean) / self.standard_deviation).round(_DECIMALS)[:, None]

    @cached_property
    def responses(self) -> Array:
        return self.to_responses(self.y[:, None])

    def to_responses(self, values: Array) -> Array:
        """Convert `values` from the user's units to the scale of `responses`."""
        if self.log_transform is None:
            return ((values - self.mean) / self.standard_deviation).round(_DECIMALS)
        return np.log(np.maximum(values / self.standard_deviation + self.log_shift, 1e-30)).round(
            _DECIMALS
        )

    @property
    def dummy_prediction(self) -> Array:
        return self.weights @ self.outputs / self.weights.sum()

    @property
    def ranks(self) -> Array:
        return compute_centered_ranks(self.outputs, self.sample_weight)

    @property
    def strata(self) -> Array:
        return self._assign_quantile_bins(int(np.clip(len(self) // 12, 2, 10)))

    def _assign_quantile_bins(self, count: int) -> Array:
        """Return each row's index among up to `count` quantile bins. Equal values share a bin."""
        return np.unique(np.floor((self.ranks[:, 0] + 0.5) * count), return_inverse=True)[1]

    def discretize(self, bin_count: int) -> MulticlassTarget:
        """Return a classification target of up to `bin_count` quantile bins."""
        bins = self._assign_quantile_bins(bin_count)
        classes = MulticlassTarget.from_codes(bins, max(int(bins.max()) + 1, 2), seed=self.seed)
        return replace(classes, weights=self.weights, sample_weight=self.sample_weight)

    def to_log_scale(self) -> RegressionTarget | None:
        if not _is_nonnegative_and_skewed(self.y) or (self.y == 0).mean() > _MAX_ZERO_FRACTION:
            return None
        # If there are zeros, shift by half of the first decile of the positive values.
        scaled_values = self.y / self.standard_deviation
        shift = (
            0.0
            if scaled_values.min()
            else float(np.quantile(scaled_values[scaled_values > 0], 0.1) / 2)
        )
        log_transform = LogTransform(
            -self.mean / self.standard_deviation - shift, float(np.log(2 * scaled_values.max()))
        )
        return replace(self, log_transform=log_transform, log_shift=shift)

    def split_subproblems(self, balance: float = 0.0, seed: int = 0) -> list[Target]:
        return [replace(self, seed=seed)]

    def concatenate_scores(self, scores: Iterable[Array]) -> Array:
        (subproblem_scores,) = scores
        return (
            self.log_transform.inverse_transform(subproblem_scores)
            if self.log_transform
            else subproblem_scores
        )

    @property
    def metrics(self) -> dict[str, Metric]:
        return {
            name: metric.scale_to_target(self.standard_deviation)
            for name, metric in METRICS.items()
            if metric.is_regression
        }

    def fit_calibration(self, scores: Array, folds: Array) -> Calibration:
        return fit_linear_calibration(scores[..., 0], self.outputs[:, 0], folds, self.weights)

    def apply_link(self, calibrated: Array) -> Array:
        return np.clip(calibrated, *self.bounds.tolist())

    def build_decision_rule(
        self, balance: float, threshold: float | None = None
    ) -> ConformalInterval:
        if threshold is not None:
            raise InputError(
                f"{format_option('threshold')} and {format_option('costs')} require two classes, "
                "but this is a regression target. Omit them."
            )
        return ConformalInterval(np.zeros(2), np.zeros(2))

    def fit_decision_rule(
        self, rule: ConformalInterval, out_of_fold: Array, group_count: int
    ) -> ConformalInterval:
        return ConformalInterval(
            *fit_half_widths(out_of_fold[..., 0], self.outputs[:, 0], group_count)
        )

    def predict(self, predictions: Array, rule: ConformalInterval) -> Array:
        return self.mean + self.standard_deviation * predictions[:, 0]

    def predict_intervals(
        self, predictions: Array, rule: ConformalInterval, widening: Array | float = 0.0
    ) -> Array:
        """Return bounds [row, 2]. `widening` is added to each half-width, in the user's units."""
        half_widths = (
            rule.compute_half_widths(predictions[:, 0]) + widening / self.standard_deviation
        )
        endpoints = predictions + np.outer(half_widths, [-1, 1])
        return self.mean + self.standard_deviation * self.apply_link(endpoints)

    def compute_row_losses(self, predictions: Array, metric: Metric) -> Array:
        residuals = predictions[..., 0] - self.outputs[:, 0].astype(predictions.dtype)
        return (np.abs(residuals) if metric.name == "mae" else residuals**2) * self.weights

    def compute_default_loss_tolerance(
        self, metric: Metric, best_loss: Array, dummy_loss: Array
    ) -> Array:
        """Return the metric's tolerance as a loss, capped relative to `best_loss` for R² near 1."""
        if metric.is_loss:
            return metric.default_tolerance * (1 if metric.name == "mae" else 2) * best_loss
        return np.minimum(
            metric.default_tolerance * dummy_loss, _MAX_RELATIVE_LOSS_TOLERANCE * best_loss
        )

    def compute_metric(self, metric: Metric, scores: Array, weights: Array) -> Array:
        values = regression_metrics.REGRESSION_METRIC_FUNCTIONS[metric.name](
            self.outputs[:, 0], scores[:, 0], weights, self.weights
        )
        return values * self.standard_deviation if metric.is_loss else values


def _is_nonnegative_and_skewed(y: Array) -> bool:
    if y.min() < 0 or y.min() == y.max():
        return False
    deviations = y / y.max() - (y / y.max()).mean()
    return bool((deviations**3).mean() > _MIN_SKEWNESS * deviations.std() ** 3)
