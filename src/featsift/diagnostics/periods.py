"""The periods of a run in time order: the selected model's score in each, and their length."""

import numpy as np
from msgspec import UNSET, UnsetType

from featsift.data.dates import format_iso_date
from featsift.data.table import to_canonical_string
from featsift.results.base import round_or_none
from featsift.results.run import ForecastHorizon, PeriodScore
from featsift.search.out_of_fold import OutOfFoldPredictions
from featsift.stats.resampling import TimeSeriesResampling


def compute_period_scores(
    predictions: OutOfFoldPredictions, candidate: int, is_dated: bool
) -> list[PeriodScore]:
    """Return the score of `candidate` in each period. With `is_dated`, times are ISO dates."""

    def format_time(time: float) -> str:
        return (
            format_iso_date(time).removesuffix("T00:00:00")
            if is_dated
            else to_canonical_string(float(time))
        )

    if not predictions.periods:
        return []
    return [
        PeriodScore(
            format_time(period.start),
            format_time(period.end),
            len(period.rows),
            round_or_none(float(score), predictions.plan.metric.decimals),
        )
        for period, score in zip(
            predictions.periods, predictions.score_periods(candidate), strict=True
        )
    ]


def measure_horizon(
    predictions: OutOfFoldPredictions, is_dated: bool
) -> ForecastHorizon | UnsetType:
    """Return the mean length of `predictions.periods`, or UNSET without time order."""
    periods = predictions.periods
    resampling = predictions.resampling
    if not isinstance(resampling, TimeSeriesResampling):
        return UNSET
    row_count = np.mean([len(period.rows) for period in periods])
    step_count = len(np.unique(resampling.times))
    days = None
    if is_dated and step_count > 1:
        # The first and last time are step_count - 1 steps apart, and the last step counts too.
        total_days = (periods[-1].end - periods[0].start) * step_count / (step_count - 1)
        days = float(f"{total_days / len(periods):.6g}")
    return ForecastHorizon(round(row_count), round(step_count / len(periods)), days)
