"""Nearest-neighbor votes for several values of k in one pass."""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_kernel

TIE_TOLERANCE = 1e-9  # Distances are computed from inner products, with rounding error.


def compute_vote_fractions(
    products: Array,
    squared_norms: Array,
    classes: Array,
    weights: Array,
    class_count: int,
    neighbor_counts: Array,
) -> Array:
    """Return vote fractions [k, query, class] from `products[query, training row]`.

    Rows tied at the k-th distance divide the remaining votes, so row order has no effect.
    """
    query_count, train_count = products.shape
    max_neighbor_count = min(neighbor_counts[len(neighbor_counts) - 1], train_count)
    fractions = np.zeros((len(neighbor_counts), query_count, class_count))
    scratch = (
        np.zeros(max_neighbor_count),
        np.zeros(train_count),
        np.zeros(train_count, np.int64),
        np.zeros(class_count),
    )
    _accumulate_votes(
        products, (squared_norms, classes, weights), neighbor_counts, scratch, fractions
    )
    return fractions


@jit_kernel
def _accumulate_votes(
    products: Array,
    train: tuple[Array, ...],
    neighbor_counts: Array,
    scratch: tuple[Array, ...],
    fractions: Array,
) -> None:
    squared_norms, classes, weights = train
    nearest_distances, distances, candidate_rows, tied_weights = scratch
    (query_count, train_count) = products.shape
    max_neighbor_count = len(nearest_distances)
    class_count = len(tied_weights)
    for query in range(query_count):
        for rank in range(max_neighbor_count):
            nearest_distances[rank] = np.inf
        candidate_count = 0
        for row in range(train_count):
            # The query's squared norm is the same for every row, so it is omitted.
            distance = squared_norms[row] - 2.0 * products[query, row]
            if distance <= nearest_distances[max_neighbor_count - 1] + TIE_TOLERANCE:
                candidate_rows[candidate_count] = row
                distances[candidate_count] = distance
                candidate_count += 1
                if distance < nearest_distances[max_neighbor_count - 1]:
                    rank = max_neighbor_count - 1
                    while rank > 0 and nearest_distances[rank - 1] > distance:
                        nearest_distances[rank] = nearest_distances[rank - 1]
                        rank -= 1
                    nearest_distances[rank] = distance
        for k_index in range(len(neighbor_counts)):
            k = min(neighbor_counts[k_index], max_neighbor_count)
            votes = fractions[k_index, query]
            closer_count = 0
            tied_count = 0
            for label in range(class_count):
                tied_weights[label] = 0.0
            for index in range(candidate_count):
                row = candidate_rows[index]
                if distances[index] < nearest_distances[k - 1] - TIE_TOLERANCE:
                    votes[classes[row]] += weights[row]
                    closer_count += 1
                elif distances[index] <= nearest_distances[k - 1] + TIE_TOLERANCE:
                    tied_weights[classes[row]] += weights[row]
                    tied_count += 1
            total = 0.0
            for label in range(class_count):
                votes[label] += tied_weights[label] * (k - closer_count) / tied_count
                total += votes[label]
            for label in range(class_count):
                votes[label] /= total
