"""Bias-corrected estimates that compare the selected model with alternatives."""

from dataclasses import dataclass

import numpy as np

from featsift.search.bootstrap import SelectionBootstrap, average_draws
from featsift.search.out_of_fold import OutOfFoldPredictions
from featsift.search.subset_sizes import SubsetSize
from featsift.search.verdict import SelectionOutcome
from featsift.stats.intervals import Interval, compute_min_half_width


@dataclass(frozen=True, kw_only=True)
class SizeEstimate:
    """The best candidate of one subset size, and its estimate."""

    candidate: int
    estimate: Interval
    score_loss: Interval
    """Relative to the selected subset size."""


@dataclass(frozen=True, kw_only=True)
class BaselineComparison:
    """The scores of a model and a baseline on the same rows, and the model's paired gain."""

    estimate: Interval
    baseline: Interval
    gain: Interval


def estimate_gain_over_baseline(
    baseline_predictions: OutOfFoldPredictions,
    predictions: OutOfFoldPredictions,
    outcome: SelectionOutcome,
) -> BaselineComparison:
    """Compare the winner of `predictions` with the best of `baseline_predictions`."""
    bootstrap = SelectionBootstrap(baseline_predictions)
    metric = predictions.plan.metric
    baseline = bootstrap.score_pool(np.arange(len(baseline_predictions.scores)))
    pool = np.flatnonzero(predictions.is_reduced == predictions.is_reduced[outcome.best_index])
    scores = SelectionBootstrap(predictions).score_pool(pool).scores
    estimate = outcome.all_features if outcome.keeps_all else outcome.reduced
    gains = metric.sign * (scores - average_draws(scores) + estimate.value - baseline.scores)
    min_half_width = compute_min_half_width(
        bootstrap.effective_sample_size, metric, average_draws(baseline.scores)
    )
    return BaselineComparison(
        estimate=estimate,
        baseline=bootstrap.estimate_score(baseline.best_index, baseline.scores),
        gain=Interval.from_bootstrap(gains).widen_to_half_width(min_half_width),
    )


def estimate_each_size(
    predictions: OutOfFoldPredictions, selected_size: SubsetSize
) -> list[SizeEstimate]:
    """Return the estimate of each subset size, and its score loss relative to `selected_size`."""
    bootstrap = SelectionBootstrap(predictions)
    scores_by_size = {
        size: bootstrap.score_pool(pool) for size, pool in predictions.candidates_by_size.items()
    }
    reference = scores_by_size[selected_size].scores
    return [
        SizeEstimate(
            candidate=best_index,
            estimate=bootstrap.estimate_score(best_index, scores),
            score_loss=Interval.from_bootstrap(bootstrap.metric.sign * (reference - scores)),
        )
        for best_index, scores in scores_by_size.values()
    ]
