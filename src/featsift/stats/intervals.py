"""Bootstrap confidence intervals, and their widening for small or dependent samples."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from featsift.arrays import Array
from featsift.errors import InputError
from featsift.stats.metrics import Metric

_Z = 1.96
_MIN_RELATIVE_DEVIATION = 2.0
_MAX_LOG_HALF_WIDTH = 2.0
_PRIOR_DEGREES_OF_FREEDOM = 2
"""The weight of the sampling variance in the variance between periods. Without it, two periods
would give a t quantile of 12.7, and equal scores a variance of 0."""


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def from_bootstrap(cls, replicates: Array, value: float | None = None) -> Interval:
        """Return the percentile interval of `replicates`, ignoring those that are NaN."""
        replicates = replicates[~np.isnan(replicates)]
        if not len(replicates):
            raise InputError(
                "The metric cannot be estimated, since the held-out rows never have "
                "two classes. Add rows of the minority class, or use the metric 'accuracy'."
            )
        low, high = np.percentile(replicates, [2.5, 97.5])
        value = float(replicates.mean() if value is None else value)
        return cls(value, min(float(low), value), max(float(high), value))

    def widen_to_wilson_interval(self, sample_size: float, metric: Metric) -> Interval:
        """Widen to the Wilson interval, since the bootstrap of a perfect score has no variance."""
        metric_range = metric.max_value - metric.min_value
        if metric.is_regression:
            low, high = self._compute_log_scale_bounds(sample_size, metric)
        elif metric_range == np.inf:
            half_width = compute_rule_of_three_bound(sample_size)
            low = self.value - half_width
            high = self.value + half_width
        else:
            rate = min(max((self.value - metric.min_value) / metric_range, 0.0), 1.0)
            center = (rate + _Z**2 / (2 * sample_size)) / (1 + _Z**2 / sample_size)
            half_width = (
                _Z
                * np.sqrt(rate * (1 - rate) / sample_size + _Z**2 / (4 * sample_size**2))
                / (1 + _Z**2 / sample_size)
            )
            low, high = (
                metric.min_value + metric_range * bound
                for bound in (center - half_width, center + half_width)
            )
        low = min(self.low, low)
        high = max(self.high, high)
        return Interval(
            self.value, float(max(low, metric.min_value)), float(min(high, metric.max_value))
        )

    def _compute_log_scale_bounds(self, sample_size: float, metric: Metric) -> list[float]:
        """Return bounds that are symmetric about the logarithm of the error.

        A sample without the rare large residuals underestimates both the error and its variance, so
        the worse bound must be further from the estimate.
        """
        error = metric.compute_error(self.value)
        power = 2 if metric.is_loss else 1
        if error <= 0:
            return [self.value] * 2
        # R² is a ratio of squares, and so moves twice as far as an error in the target's units.
        half_width = max(
            (self.high - self.low) / 2 / error,
            _Z * _MIN_RELATIVE_DEVIATION / power / sample_size**0.5,
        )
        bounds = error * np.exp(
            [-min(half_width, _MAX_LOG_HALF_WIDTH), min(half_width, _MAX_LOG_HALF_WIDTH)]
        )
        return sorted(self.value + metric.sign * (error - bounds))

    def widen_to_period(self, period_scores: Array, row_count: float, metric: Metric) -> Interval:
        """Return a prediction interval for the score of the next period.

        It is a t interval whose variance pools that of `period_scores` with the sampling variance
        of `row_count` independent rows. It contains the sampling interval and this interval.
        """
        sampling = Interval(self.value, self.value, self.value).widen_to_wilson_interval(
            row_count, metric
        )
        result = Interval(self.value, min(self.low, sampling.low), max(self.high, sampling.high))
        if (count := len(period_scores)) > 1:
            sampling_variance = ((sampling.high - sampling.low) / (2 * _Z)) ** 2
            variances = sampling_variance, _estimate_forecast_variance(period_scores)
            degrees = _PRIOR_DEGREES_OF_FREEDOM, count - 1
            deviation = np.average(variances, weights=degrees) ** 0.5
            result = result.widen_to_half_width(float(stdtrit(sum(degrees), 0.975) * deviation))
        low = max(result.low, metric.min_value)
        high = min(result.high, metric.max_value)
        return Interval(self.value, low, high)

    def widen_to_half_width(self, half_width: float) -> Interval:
        """Return this interval, extended to at least `half_width` on each side of `value`."""
        low = min(self.low, self.value - half_width)
        high = max(self.high, self.value + half_width)
        return Interval(self.value, low, high)

    def to_dict(self, decimals: int = 6) -> dict[str, float]:
        """Return the fields rounded to `decimals`, with no negative zero."""
        return {name: round(float(value), decimals) + 0.0 for name, value in vars(self).items()}


def _estimate_forecast_variance(period_scores: Array) -> float:
    """Return the expected squared difference between the next score and the mean of these.

    A random walk ends further from its mean than it was on average: about twice its variance.
    So the persistent variance, which successive differences do not show, counts twice.
    """
    variance = float(period_scores.var(ddof=1))
    persistent_variance = max(variance - float(np.mean(np.diff(period_scores) ** 2)) / 2, 0.0)
    return variance * (1 + 1 / len(period_scores)) + persistent_variance


def compute_rule_of_three_bound(sample_size: float) -> float:
    """Return the 95% upper bound on the rate of an event unseen in `sample_size` rows."""
    return 3 / (sample_size + 3)


def compute_min_half_width(sample_size: float, metric: Metric, score: float) -> float:
    """Return the rule-of-three half-width, relative to the error of `score` for regression."""
    return compute_rule_of_three_bound(sample_size) * (
        metric.compute_error(score) if metric.is_regression else 1.0
    )
