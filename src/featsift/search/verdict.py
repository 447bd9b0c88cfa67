"""The verdict on feature reduction, and the bias-corrected estimate of the selected model."""

from dataclasses import dataclass

import numpy as np

from featsift.arrays import Array
from featsift.search.bootstrap import (
    SIGNAL_Z_THRESHOLD,
    PoolSelection,
    SelectionBootstrap,
    average_draws,
)
from featsift.search.out_of_fold import OutOfFoldPredictions
from featsift.search.plan import Plan
from featsift.search.selection import AUTO_SIZE_Z_THRESHOLD
from featsift.search.shrinkage import ExcessLossPrior
from featsift.stats.intervals import Interval, compute_min_half_width

_OUT_OF_BAG_FRACTION = 0.368


@dataclass(frozen=True, kw_only=True)
class SelectionOutcome:
    """The verdict, the best candidates with and without reduction, and their estimates."""

    verdict: str
    best_reduced_index: int
    best_baseline_index: int
    estimate: Interval
    """The score of the saved model."""
    reduced: Interval
    all_features: Interval
    gain: Interval
    """Positive if the reduced model is better, whether the metric is a score or a loss."""
    keeps_all: bool
    tolerance: float
    """In the metric's unit."""
    mean_estimate: Interval
    """`estimate` before it is widened to one period: in time order, of the mean over periods."""
    draw_winners: Array
    """Per bootstrap draw, the candidate that it selects from the winner's pool."""
    draw_lacks_signal: Array
    """Per bootstrap draw, whether its verdict is no-signal."""

    @property
    def best_index(self) -> int:
        """The candidate to refit, unless the verdict is no-signal."""
        return self.best_baseline_index if self.keeps_all else self.best_reduced_index


@dataclass(frozen=True, kw_only=True)
class ReductionComparison:
    """The selections with and without reduction, on the same bootstrap draws."""

    baseline: PoolSelection
    attempts: list[PoolSelection]
    """Selections from successively larger reduced candidates. Empty if there are none."""
    reduced: PoolSelection
    """The attempt with the smallest score loss, or `baseline` if there is none."""
    score_loss: float
    """The mean amount by which `reduced` is worse than `baseline`."""
    tolerance: float
    gain: Interval

    @property
    def draw_lacks_signal(self) -> Array:
        """Per draw, whether neither selection passes the test for signal."""
        z_scores = np.maximum(self.reduced.signal_z_scores, self.baseline.signal_z_scores)
        return z_scores < SIGNAL_Z_THRESHOLD


def select_best_candidate(
    predictions: OutOfFoldPredictions, requires_reduction: bool = False
) -> SelectionOutcome:
    """Return the verdict and the estimates for `predictions`.

    With `requires_reduction`, the best reduced candidate wins even if the verdict is keep-all.
    """
    bootstrap = SelectionBootstrap(predictions)
    comparison = compare_with_baseline(bootstrap)
    verdict = decide_verdict(comparison, predictions.plan)
    keeps_all = verdict == "keep-all" and not requires_reduction
    selected = comparison.baseline if keeps_all else comparison.reduced
    optimism = 0.0
    if verdict != "no-signal":
        optimism = estimate_verdict_optimism(bootstrap, comparison, selected, requires_reduction)
    # The two estimates differ by the shrunk score loss, and keep their observed mean.
    midpoint = average_draws(comparison.reduced.scores + comparison.baseline.scores) / 2 - optimism
    half_difference = bootstrap.metric.sign * comparison.score_loss / 2
    reduced, all_features = (
        bootstrap.estimate_score(selection.best_index, selection.scores - optimism, value)
        for selection, value in (
            (comparison.reduced, midpoint - half_difference),
            (comparison.baseline, midpoint + half_difference),
        )
    )
    if verdict == "no-signal":
        # A class rate has a binomial interval, but a regression score may depend on a few rows.
        score = predictions.dummy_score - bootstrap.dummy_optimism
        scores = bootstrap.score_dummy() if bootstrap.metric.is_regression else np.array([score])
        estimate = bootstrap.estimate_score(None, scores, score)
    else:
        scores = selected.scores - optimism
        estimate = all_features if keeps_all else reduced
    return SelectionOutcome(
        verdict=verdict,
        best_reduced_index=comparison.reduced.best_index,
        best_baseline_index=comparison.baseline.best_index,
        estimate=estimate,
        reduced=reduced,
        all_features=all_features,
        gain=comparison.gain,
        keeps_all=keeps_all,
        tolerance=comparison.tolerance,
        mean_estimate=bootstrap.estimate_mean(scores, estimate.value),
        draw_winners=selected.draw_winners,
        draw_lacks_signal=comparison.draw_lacks_signal,
    )


def compare_with_baseline(bootstrap: SelectionBootstrap) -> ReductionComparison:
    """Select among the all-features candidates and among the reduced ones, and compare them."""
    predictions = bootstrap.predictions
    plan = predictions.plan
    metric = plan.metric
    baseline = bootstrap.select_from_pool(np.flatnonzero(~predictions.is_reduced))
    baseline_score = average_draws(baseline.scores)
    tolerance = metric.default_tolerance if plan.tolerance is None else plan.tolerance
    tolerance *= baseline_score if metric.is_loss else 1.0

    def compute_score_loss(selection: PoolSelection) -> float:
        return _estimate_score_loss(bootstrap, baseline, selection)

    # While the score loss exceeds the tolerance, select again among larger candidates. The loss may
    # come from draws that selected candidates smaller than the winner, so those are removed first.
    attempts: list[PoolSelection] = []
    pool = np.flatnonzero(predictions.is_reduced)
    while len(pool) and (not attempts or compute_score_loss(attempts[-1]) > tolerance):
        attempts.append(bootstrap.select_from_pool(pool))
        excess = predictions.complexities[pool] - predictions.complexities[attempts[-1].best_index]
        pool = pool[excess >= 0 if excess.min() < 0 else excess > 0]
    reduced = min(attempts, key=compute_score_loss, default=baseline)
    score_loss = compute_score_loss(reduced)
    gain = Interval.from_bootstrap(metric.sign * (reduced.scores - baseline.scores), -score_loss)
    if attempts:
        gain = gain.widen_to_half_width(
            compute_min_half_width(bootstrap.effective_sample_size, metric, baseline_score)
        )
    return ReductionComparison(
        baseline=baseline,
        attempts=attempts,
        reduced=reduced,
        score_loss=score_loss,
        tolerance=tolerance,
        gain=gain,
    )


def _estimate_score_loss(
    bootstrap: SelectionBootstrap, baseline: PoolSelection, reduced: PoolSelection
) -> float:
    """Return how much worse `reduced` scores than `baseline`, shrunk toward its prior."""
    predictions = bootstrap.predictions
    sign = bootstrap.metric.sign
    differences = sign * (baseline.scores - reduced.scores)
    observed = average_draws(differences)
    score_gain = sign * (average_draws(baseline.scores) - predictions.dummy_score)
    if not score_gain > 0:
        return observed
    prior = ExcessLossPrior.from_losses(
        predictions.losses[[reduced.best_index]],
        predictions.losses[baseline.best_index],
        predictions.dummy_losses,
        predictions.resampling.group_count,
    )
    noise_variance = _OUT_OF_BAG_FRACTION * average_draws((differences - observed) ** 2)
    shrunk = prior.shrink(np.array([observed]), noise_variance, score_gain / prior.reference_gain)
    is_auto = predictions.plan.candidates[reduced.best_index].configuration.subset_size.is_auto
    is_within_noise = observed <= AUTO_SIZE_Z_THRESHOLD * noise_variance**0.5
    if predictions.plan.prefers_auto_size and is_auto and is_within_noise:
        return min(float(shrunk[0]), 0.0)  # the marginal likelihood shows no loss
    return float(shrunk[0])


def decide_verdict(comparison: ReductionComparison, plan: Plan) -> str:
    """Return no-signal, keep-all, reduce-helps or reduce-is-free, in that order of precedence."""
    selections = comparison.reduced, comparison.baseline
    if max(average_draws(each.signal_z_scores) for each in selections) < SIGNAL_Z_THRESHOLD:
        return "no-signal"
    if not comparison.attempts or comparison.score_loss > comparison.tolerance:
        return "keep-all"
    if comparison.gain.low > 0:
        return "reduce-helps"
    # Appended components enlarge the model, so only a significant gain justifies them.
    configuration = plan.candidates[comparison.reduced.best_index].configuration
    return "keep-all" if configuration.appends_components else "reduce-is-free"


def estimate_verdict_optimism(
    bootstrap: SelectionBootstrap,
    comparison: ReductionComparison,
    selected: PoolSelection,
    requires_reduction: bool,
) -> float:
    """Return the bias of `selected.scores` that comes from reaching the verdict on the same rows.

    Each draw decides from its in-bag rows whether to reduce and whether there is a signal.
    """
    sign = bootstrap.metric.sign
    baseline = comparison.baseline
    scores = comparison.reduced.scores if requires_reduction else baseline.scores
    for attempt in reversed(comparison.attempts):
        in_bag_gains = sign * (attempt.in_bag_scores - baseline.in_bag_scores)
        scores = np.where(in_bag_gains >= -comparison.tolerance, attempt.scores, scores)
    scores = np.where(comparison.draw_lacks_signal, bootstrap.score_dummy(), scores)
    return sign * max(sign * average_draws(selected.scores - scores), 0)
