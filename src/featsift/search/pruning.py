"""The rule for dropping candidates before cross-validation is complete.

A candidate is pruned only if its loss is so high that no bootstrap draw would select it, so the
bias-corrected estimate equals that of the whole plan (Tsamardinos, Greasidou and Borboudakis,
2018).
"""

import numpy as np

from featsift.arrays import Array
from featsift.search.out_of_fold import OutOfFoldPredictions
from featsift.search.selection import compute_loss_tolerance

PRUNING_Z_THRESHOLD = 3.0
MIN_PRUNING_ROW_COUNT = 50


def find_prunable_candidates(predictions: OutOfFoldPredictions) -> Array:
    """Return a mask of the candidates that are significantly worse than the best of their pool.

    Reduced and all-features candidates form separate pools. The best candidate of each subset size
    is never pruned, so that the score of every size is measured on all rows.
    """
    losses = predictions.losses * predictions.loss_penalty_factors[:, None]
    mean_losses = losses.mean(axis=1)
    is_reduced = predictions.is_reduced
    is_prunable = np.zeros(len(losses), dtype=bool)
    for pool in filter(len, (np.flatnonzero(is_reduced), np.flatnonzero(~is_reduced))):
        best_index = pool[mean_losses[pool].argmin()]
        tolerance = compute_loss_tolerance(
            predictions, mean_losses[best_index], predictions.dummy_losses.mean()
        )
        excess_losses = losses[pool] - losses[best_index] - tolerance
        standard_errors = excess_losses.std(axis=1) / np.sqrt(predictions.resampling.group_count)
        is_prunable[pool] = excess_losses.mean(axis=1) > PRUNING_Z_THRESHOLD * standard_errors
    for pool in predictions.candidates_by_size.values():
        is_prunable[pool[mean_losses[pool].argmin()]] = False
    return is_prunable
