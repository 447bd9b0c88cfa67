"""The selection rule: the smallest candidate whose loss is within a tolerance of the best."""

import numpy as np

from featsift.arrays import Array
from featsift.search.out_of_fold import OutOfFoldPredictions
from featsift.search.subset_sizes import AUTO_SIZE

AUTO_SIZE_Z_THRESHOLD = 3.5
"""A preferred subset of automatic size is rejected if it is worse by this many standard errors.
The threshold is high because its rival is the best of many candidates."""


def compute_loss_tolerance(
    predictions: OutOfFoldPredictions, best_loss: Array, dummy_loss: Array | float
) -> Array:
    """Return the largest loss above `best_loss` that is a tie. It scales with `plan.tolerance`."""
    plan = predictions.plan
    scale = 1 if plan.tolerance is None else plan.tolerance / plan.metric.default_tolerance
    default_tolerance = predictions.target.compute_default_loss_tolerance(
        plan.metric, best_loss, np.asarray(dummy_loss)
    )
    return scale * default_tolerance


def select_smallest_within_tolerance(losses: Array, sizes: Array, max_losses: Array) -> Array:
    """Return, per draw of `losses` [draw, candidate], the smallest candidate within `max_losses`.

    Among candidates of equal size the lower loss wins, and then the lower index.
    """
    is_eligible = losses <= max_losses[:, None]
    min_sizes = np.where(is_eligible, sizes, np.inf).min(axis=1, keepdims=True)
    return np.where(is_eligible & (sizes == min_sizes), losses, np.inf).argmin(axis=1)


class CandidateSelector:
    """The selection rule, applied under each row weighting of `weights` [draw, row]."""

    def __init__(self, predictions: OutOfFoldPredictions, weights: Array) -> None:
        self._predictions = predictions
        self._losses = weights @ predictions.selection_losses.T
        self._observed_losses = weights @ predictions.losses.T
        self._dummy_losses = weights @ predictions.dummy_losses

    def select_winners(self, pool: Array) -> Array:
        """Return the candidate of `pool` that each draw selects."""
        predictions = self._predictions
        losses = self._losses[:, pool]
        best_losses = losses.min(axis=1)
        tolerances = compute_loss_tolerance(predictions, best_losses, self._dummy_losses)
        complexities = predictions.complexities[pool]
        winners = pool[
            select_smallest_within_tolerance(losses, complexities, best_losses + tolerances)
        ]
        return self._prefer_stopping_rule(pool, winners)

    def _prefer_stopping_rule(self, pool: Array, winners: Array) -> Array:
        """Replace each winner by the subset of automatic size, unless that is measurably worse."""
        predictions = self._predictions
        auto_pool = np.intersect1d(pool, predictions.candidates_by_size.get(AUTO_SIZE, []))
        if not len(auto_pool) or not predictions.plan.prefers_auto_size:
            return winners
        rivals = auto_pool[self._losses[:, auto_pool].argmin(axis=1)]
        pairs, pair_indices = np.unique([rivals, winners], axis=1, return_inverse=True)
        deviations = (predictions.losses[pairs[0]] - predictions.losses[pairs[1]]).std(axis=1)
        standard_errors = deviations[pair_indices] / predictions.resampling.group_count**0.5
        draws = np.arange(len(winners))
        excess_losses = self._observed_losses[draws, rivals] - self._observed_losses[draws, winners]
        is_as_good = excess_losses <= AUTO_SIZE_Z_THRESHOLD * standard_errors
        return np.where(is_as_good, rivals, winners)
