"""Bootstrap bias-corrected cross-validation (Tsamardinos, Greasidou and Borboudakis, 2018).

The best of many cross-validated scores is optimistically biased. So the selection is repeated on
each bootstrap draw of the rows, and its winner is scored on the draw's out-of-bag rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from featsift.arrays import Array, divide_or_zero
from featsift.search.out_of_fold import OutOfFoldPredictions
from featsift.search.selection import CandidateSelector
from featsift.stats.intervals import Interval
from featsift.stats.significance import compute_centered_ranks, compute_rank_z_scores

_CROSS_VALIDATION_Z_SCALE = 2**0.5
"""In cross-validation each pair of rows contributes twice, as each trains the model that scores the
other. So z varies by this factor more than for a fixed model, which is all that the draws show."""
SIGNAL_Z_THRESHOLD = 2 * _CROSS_VALIDATION_Z_SCALE
_MAX_SELECTION_DEVIATIONS = 3.0  # in standard deviations of the winner's score over the draws


class PoolScores(NamedTuple):
    """The winner on all rows, and the out-of-bag score of each draw's winner."""

    best_index: int
    scores: Array


@dataclass(frozen=True, kw_only=True)
class PoolSelection:
    """The selection from one pool of candidates. Each array has one value per draw."""

    best_index: int
    """The winner on all rows."""
    scores: Array
    """The out-of-bag score of each draw's winner."""
    in_bag_scores: Array
    """The in-bag score of each draw's winner, minus the mean optimism."""
    signal_z_scores: Array
    """The in-bag z score of the test for signal, minus the mean optimism."""
    draw_winners: Array


class SelectionBootstrap:
    """One set of bootstrap draws, shared by every pool so that comparisons are paired."""

    def __init__(self, predictions: OutOfFoldPredictions) -> None:
        self.predictions = predictions
        self.metric = predictions.plan.metric
        target = predictions.target
        group_ids = predictions.resampling.group_ids
        self._target_ranks = predictions.remove_drift(target.ranks)
        if target.sample_weight is not None:
            center = np.average(self._target_ranks, axis=0, weights=target.sample_weight)
            self._target_ranks = (self._target_ranks - center) * target.weights[:, None]
        self.effective_sample_size = (
            target.compute_effective_sample_size(group_ids, self.metric)
            * target.effective_sample_fraction
        )
        self._in_bag = predictions.resampling.draw_bootstrap_weights(predictions.plan.seed)
        self._out_of_bag = (self._in_bag == 0).astype(np.float32)
        # The last row of weights is the original sample.
        weights = np.vstack([self._in_bag, np.ones(len(group_ids), np.float32)])
        weights /= weights.sum(axis=1, keepdims=True)
        self._selector = CandidateSelector(predictions, weights)

    def score_pool(self, pool: Array) -> PoolScores:
        """Return the winner among the candidate indices `pool`, and the bias-corrected scores."""
        winners = self._selector.select_winners(pool)
        best_index = int(winners[-1])
        scores = self._score_winners(winners[:-1], self._out_of_bag)
        if self.metric.is_regression:
            scores = self._winsorize_scores(best_index, scores)
        return PoolScores(best_index, scores)

    def select_from_pool(self, pool: Array) -> PoolSelection:
        """Return the result of `score_pool` with the in-bag scores and the test for signal."""
        best_index, scores = self.score_pool(pool)
        winners = self._selector.select_winners(pool)[:-1]
        return PoolSelection(
            best_index=best_index,
            scores=scores,
            in_bag_scores=_match_mean(self._score_winners(winners, self._in_bag), scores),
            signal_z_scores=self._test_signal(best_index, winners),
            draw_winners=winners,
        )

    @cached_property
    def dummy_optimism(self) -> float:
        """The bias of the dummy model's score, which is fitted to the rows that score it."""
        if self.predictions.plan.threshold is not None:
            return 0.0
        return self.predictions.target.estimate_dummy_optimism(self.metric, self._in_bag)

    def score_dummy(self) -> Array:
        """Return the dummy model's bias-corrected out-of-bag score in each draw."""
        return self.predictions.score_dummy(self._out_of_bag) - self.dummy_optimism

    def estimate_mean(self, scores: Array, value: float | None = None) -> Interval:
        """Return the confidence interval of `scores`, at least as wide as Wilson's."""
        return Interval.from_bootstrap(scores, value).widen_to_wilson_interval(
            self.effective_sample_size, self.metric
        )

    def estimate_score(
        self, candidate: int | None, scores: Array, value: float | None = None
    ) -> Interval:
        """Return the interval for `candidate`, or for the dummy model if it is None.

        In time order, it is a prediction interval for the score of the next period.
        """
        interval = self.estimate_mean(scores, value)
        predictions = self.predictions
        if not predictions.periods:
            return interval
        # In a panel, one period can hold every group, so the fraction is not 1 / len(periods).
        resampling = predictions.resampling
        group_counts = [
            len(np.unique(resampling.group_ids[period.rows])) for period in predictions.periods
        ]
        fraction = float(np.mean(group_counts)) / resampling.group_count
        # The sampling variances of the next period and of the estimate add.
        row_count = self.effective_sample_size * fraction / (1 + fraction)
        period_scores = predictions.score_periods(candidate)
        defined_scores = period_scores[~np.isnan(period_scores)]
        return interval.widen_to_period(defined_scores, row_count, self.metric)

    def _score_winners(self, winners: Array, weights: Array) -> Array:
        scores = np.zeros(len(winners))
        for candidate in np.unique(winners).tolist():
            is_winner = winners == candidate
            scores[is_winner] = self.predictions.score_candidate(candidate, weights[is_winner])
        return scores

    def _winsorize_scores(self, best_index: int, scores: Array) -> Array:
        """Clip each draw's score to near that of `best_index` on the same rows; keep the mean.

        Squared error is unbounded. A draw that omits a candidate's few outlying predictions
        selects it for that reason, and then tests it on all of them at 2.7 times their weight.
        Such draws count in the mean, but their variance is not that of the saved model.
        """
        reference = self.predictions.score_candidate(best_index, self._out_of_bag)
        variance = average_draws((reference - average_draws(reference)) ** 2)
        limit = _MAX_SELECTION_DEVIATIONS * variance**0.5
        return _match_mean(reference + np.clip(scores - reference, -limit, limit), scores)

    def _test_signal(self, best_index: int, winners: Array) -> Array:
        """Return each draw's z score for an association between predictions and target."""
        z_scores = self._compute_z_scores(winners)
        output_count = self._target_ranks.shape[1]
        if output_count > 2 and average_draws(z_scores) < 2 * SIGNAL_Z_THRESHOLD:
            # Pooling many outputs dilutes the signal of a single class or label. So the strongest
            # output is also tested alone, with a Bonferroni correction.
            p_value = ndtr(-SIGNAL_Z_THRESHOLD / _CROSS_VALIDATION_Z_SCALE)
            threshold = -_CROSS_VALIDATION_Z_SCALE * ndtri(p_value / output_count)
            single = self._compute_z_scores(winners, self._find_strongest_output(best_index))
            return max(z_scores, single - threshold + SIGNAL_Z_THRESHOLD, key=average_draws)
        return z_scores

    def _compute_ranking_scores(self, candidate: int) -> Array:
        predicted = self.predictions.get_calibrated_predictions(candidate, for_ranking=True)
        return self.predictions.remove_drift(predicted.mean(axis=0))

    def _compute_z_scores(self, winners: Array, outputs: slice = slice(None)) -> Array:
        z_scores = np.zeros((2, len(winners)))
        actual = self._target_ranks[:, outputs]
        cluster_ids = self.predictions.resampling.cluster_ids
        for candidate in np.unique(winners).tolist():
            is_winner = winners == candidate
            predicted = self._compute_ranking_scores(candidate)[:, outputs]
            weights = np.vstack([self._out_of_bag[is_winner], self._in_bag[is_winner]])
            values = compute_rank_z_scores(predicted, actual, cluster_ids, weights)
            z_scores[:, is_winner] = values.reshape(2, -1)
        out_of_bag, in_bag = z_scores
        return _match_mean(_CROSS_VALIDATION_Z_SCALE * in_bag, out_of_bag)

    def _find_strongest_output(self, candidate: int) -> slice:
        actual = self._target_ranks - self._target_ranks.mean(axis=0)
        predicted = compute_centered_ranks(self._compute_ranking_scores(candidate))
        products = (actual * predicted).sum(axis=0)
        index = int(divide_or_zero(products, np.linalg.norm(actual, axis=0)).argmax())
        return slice(index, index + 1)


def average_draws(values: Array) -> float:
    """Return the mean of the `values` that are not NaN, or 0 if there are none."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else 0.0


def _match_mean(values: Array, reference: Array) -> Array:
    return values - average_draws(values) + average_draws(reference)
