"""Van der Waerden scores: the normal quantiles of mid-ranks.

Ranks compress the tails, and with them the part of a value that covariates do not explain. Normal
scores are as invariant to monotone transforms, and keep the power of least squares on normal data.
"""

from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from featsift.arrays import Array, divide_or_zero

_BATCH_ELEMENT_COUNT = 200_000


def compute_normal_scores(pointers: Array, values: Array, row_count: int) -> Array:
    """Return a score for each of `values`, in the layout of `Features.get_sorted_columns`.

    As in `compute_scaled_ranks`, a column's scores span 1, an implicit zero scores 0, and a
    missing value gets the column's mean.
    """
    scores = np.empty(len(values))
    starts = np.searchsorted(pointers, np.arange(0, len(values), _BATCH_ELEMENT_COUNT))
    for first, last in pairwise(np.union1d(starts, [len(pointers) - 1])):
        entries = slice(pointers[first], pointers[last])
        block_pointers = pointers[first : last + 1] - pointers[first]
        scores[entries] = _score_block(block_pointers, values[entries], row_count)
    return scores


def _score_block(pointers: Array, values: Array, row_count: int) -> Array:
    stored_counts = np.diff(pointers)
    columns = np.repeat(np.arange(len(stored_counts)), stored_counts)
    is_missing = np.isnan(values)

    def sum_by_column(entries: Array) -> Array:
        return np.bincount(columns, entries, len(stored_counts))

    zero_counts = row_count - stored_counts
    observed_counts = np.maximum(row_count - sum_by_column(is_missing), 1)
    is_run_start = np.ones(len(values), bool)
    is_run_start[1:] = (values[1:] != values[:-1]) | (columns[1:] != columns[:-1])
    run_starts = np.flatnonzero(is_run_start)
    run_lengths = np.diff(run_starts, append=len(values))
    ranks = np.repeat(run_starts + run_lengths / 2, run_lengths) - pointers[columns]
    ranks += zero_counts[columns] * (values > 0)
    scores = ndtri(np.where(is_missing, 0.5, ranks / observed_counts[columns]))

    origins = ndtri((sum_by_column(values < 0) + zero_counts / 2) / observed_counts)
    origins[zero_counts == 0] = scores[pointers[:-1][zero_counts == 0]]
    scores = np.where(is_missing, 0.0, scores - origins[columns])
    lowest, highest = np.zeros((2, len(stored_counts)))
    np.minimum.at(lowest, columns, scores)
    np.maximum.at(highest, columns, scores)
    means = sum_by_column(scores) / observed_counts
    return divide_or_zero(np.where(is_missing, means[columns], scores), (highest - lowest)[columns])
