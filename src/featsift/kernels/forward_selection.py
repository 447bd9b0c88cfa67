"""Predictions for every one-feature extension of a subset, reusing the subset's computation.

`columns` is [column, row], and the subset is `base_columns`. Candidate c adds the columns from
`candidate_ranges[c, 0]` to `candidate_ranges[c, 1]`; a nominal feature has several.
"""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_simd_kernel

_TIE_TOLERANCE = 1e-9
_MAX_KEY = np.iinfo(np.int64).max
_TOLERANCE = 1e-2
_MAX_PASSES = 1000


@jit_simd_kernel
def _add_squared_differences(before: Array, column: Array, value: float, after: Array) -> None:
    for row in range(len(after)):
        difference = column[row] - value
        after[row] = before[row] + difference * difference


@jit_simd_kernel
def _find_kth_smallest(keys: Array, k: int) -> int:
    limit = _MAX_KEY
    for row in range(len(keys)):
        limit = min(limit, keys[row])
    for _ in range(k - 1):
        within_count = 0
        next_key = _MAX_KEY
        for row in range(len(keys)):
            within_count += keys[row] <= limit
            next_key = min(next_key, keys[row] if keys[row] > limit else _MAX_KEY)
        if within_count >= k:
            break
        limit = next_key
    return limit


@jit_simd_kernel
def _count_within(distances: Array, start: int, stop: int, limit: float) -> int:
    count = 0
    for row in range(np.uint64(start), np.uint64(stop)):
        count += distances[row] <= limit
    return count


@jit_simd_kernel
def _find_nearest_class(
    base_distances: Array, column: Array, value: float, class_starts: Array
) -> int:
    """Return the class of the nearest row, or -1 if classes tie, without storing distances."""
    nearest_class = -1
    min_distance = np.inf
    second_distance = np.inf
    for label in range(len(class_starts) - 1):
        key = np.float64(np.inf).view(np.int64)
        for row in range(np.uint64(class_starts[label]), np.uint64(class_starts[label + 1])):
            difference = column[row] - value
            key = min(key, np.float64(base_distances[row] + difference * difference).view(np.int64))
        nearest = np.int64(key).view(np.float64)
        second_distance = min(second_distance, max(min_distance, nearest))
        if nearest < min_distance:
            nearest_class = label
            min_distance = nearest
    return nearest_class if second_distance > min_distance + _TIE_TOLERANCE else -1


@jit_simd_kernel
def predict_knn_candidates(
    columns: Array,
    base_columns: Array,
    candidate_ranges: Array,
    test: Array,
    class_starts: Array,
    weights: Array,
    k: int,
) -> Array:
    """Return vote fractions [candidate, test row, class] among the `k` nearest training rows.

    Class j occupies the rows from `class_starts[j]` to `class_starts[j + 1]`, each with weight
    `weights[j]`. Rows tied at the k-th distance divide the remaining votes.
    """
    row_count = columns.shape[1]
    class_count = len(weights)
    fractions = np.zeros((len(candidate_ranges), len(test), class_count))
    base_distances = np.zeros(row_count)
    distances = np.zeros(row_count)
    buffer = np.zeros(row_count)
    closer_counts = np.zeros(class_count)
    tied_counts = np.zeros(class_count)
    kth_distance = np.zeros(1)
    # Nonnegative floats sort like their bit patterns, and only an integer minimum vectorizes.
    keys = distances.view(np.int64)
    kth_key = kth_distance.view(np.int64)
    for index in range(len(test)):
        query = test[index]
        for row in range(row_count):
            base_distances[row] = 0.0
        for row in test:
            base_distances[row] = np.inf
        for column in base_columns:
            _add_squared_differences(
                base_distances, columns[column], columns[column, query], buffer
            )
            base_distances, buffer = buffer, base_distances
        for candidate in range(len(candidate_ranges)):
            first = candidate_ranges[candidate, 0]
            if k == 1 and len(base_columns) and candidate_ranges[candidate, 1] == first + 1:
                # With an empty subset, ties are too frequent for this fast path.
                nearest_class = _find_nearest_class(
                    base_distances, columns[first], columns[first, query], class_starts
                )
                if nearest_class >= 0:
                    fractions[candidate, index, nearest_class] = 1.0
                    continue
            _add_squared_differences(
                base_distances, columns[first], columns[first, query], distances
            )
            for column in range(first + 1, candidate_ranges[candidate, 1]):
                value = columns[column, query]
                for row in range(row_count):
                    distances[row] += (columns[column, row] - value) ** 2
            kth_key[0] = _find_kth_smallest(keys, k)
            closer_count = 0.0
            tied_count = 0.0
            for label in range(class_count):
                start = class_starts[label]
                stop = class_starts[label + 1]
                if k > 1:
                    closer_counts[label] = _count_within(
                        distances, start, stop, kth_distance[0] - _TIE_TOLERANCE
                    )
                tied_counts[label] = (
                    _count_within(distances, start, stop, kth_distance[0] + _TIE_TOLERANCE)
                    - closer_counts[label]
                )
                closer_count += closer_counts[label]
                tied_count += tied_counts[label]
            total = 0.0
            for label in range(class_count):
                votes = weights[label] * (
                    closer_counts[label] + tied_counts[label] * (k - closer_count) / tied_count
                )
                fractions[candidate, index, label] = votes
                total += votes
            for label in range(class_count):
                fractions[candidate, index, label] /= total
    return fractions


@jit_simd_kernel
def compute_row_losses(fractions: Array, y: Array, weights: Array) -> Array:
    """Return losses [kind, subset, row] from `fractions[subset, row, class]`.

    Kind 0 is the zero-one loss, and kind 1 is one minus the true class's fraction. A tie counts as
    a random choice among the tied classes, so that class names have no effect.
    """
    subset_count, row_count, class_count = fractions.shape
    losses = np.empty((2, subset_count, row_count))
    for subset in range(subset_count):
        for row in range(row_count):
            max_fraction = 0.0
            tie_count = 0
            true_fraction = fractions[subset, row, y[row]]
            for label in range(class_count):
                max_fraction = max(max_fraction, fractions[subset, row, label])
            for label in range(class_count):
                tie_count += fractions[subset, row, label] >= max_fraction - _TIE_TOLERANCE
            losses[0, subset, row] = weights[row] * (
                1 - (true_fraction >= max_fraction - _TIE_TOLERANCE) / tie_count
            )
            losses[1, subset, row] = weights[row] * (1 - true_fraction)
    return losses


@jit_simd_kernel
def _solve_svm_dual(signed_rows: Array, upper_bounds: Array, alpha: Array) -> Array:
    """Return the SVM weights, by dual coordinate descent with shrinking, starting from `alpha`.

    Each of `signed_rows` is multiplied by the sign of its class.
    """
    row_count, column_count = signed_rows.shape
    weights = np.zeros(column_count)
    squared_norms = np.zeros(row_count)
    active = np.arange(row_count)
    for i in range(row_count):
        for j in range(column_count):
            weights[j] += alpha[i] * signed_rows[i, j]
            squared_norms[i] += signed_rows[i, j] * signed_rows[i, j]
    active_count = row_count
    shrink_threshold = np.inf
    random_state = 1
    for _ in range(_MAX_PASSES):
        max_violation = 0.0
        index = 0
        while index < active_count:
            random_state = (random_state * 48271) % 2147483647
            swap_index = index + ((random_state * (active_count - index)) >> 31)
            i = active[swap_index]
            active[swap_index] = active[index]
            active[index] = i
            gradient = -1.0
            for j in range(column_count):
                gradient += weights[j] * signed_rows[i, j]
            if (gradient > 0.0 and alpha[i] <= 0.0) or (
                gradient < 0.0 and alpha[i] >= upper_bounds[i]
            ):
                if abs(gradient) > shrink_threshold:
                    active_count -= 1
                    active[index] = active[active_count]
                    active[active_count] = i
                    continue
            else:
                max_violation = max(max_violation, abs(gradient))
                new_alpha = min(max(alpha[i] - gradient / squared_norms[i], 0.0), upper_bounds[i])
                for j in range(column_count):
                    weights[j] += (new_alpha - alpha[i]) * signed_rows[i, j]
                alpha[i] = new_alpha
            index += 1
        shrink_threshold = max_violation
        if max_violation < _TOLERANCE:
            if active_count == row_count:
                break
            active_count = row_count
            shrink_threshold = np.inf
    return weights


@jit_simd_kernel
def compute_svm_candidate_margins(
    columns: Array,
    base_columns: Array,
    candidate_ranges: Array,
    test: Array,
    train: Array,
    signs: Array,
    upper_bounds: Array,
    scale: float,
) -> Array:
    """Return margins [candidate, test row] of the hinge-loss SVM on `columns` times `scale`.

    `upper_bounds` holds C per training row. Each candidate is warm-started from the subset.
    """
    margins = np.zeros((len(candidate_ranges), len(test)))
    base_alpha = np.zeros(len(train))
    for candidate in range(-1, len(candidate_ranges)):
        added_count = (
            candidate_ranges[candidate, 1] - candidate_ranges[candidate, 0] if candidate >= 0 else 0
        )
        subset_columns = np.zeros(len(base_columns) + added_count, np.int64)
        for j in range(len(subset_columns)):
            subset_columns[j] = (
                base_columns[j]
                if j < len(base_columns)
                else candidate_ranges[candidate, 0] + j - len(base_columns)
            )
        signed_rows = np.zeros((len(train), len(subset_columns) + 1))
        for i in range(len(train)):
            for j in range(len(subset_columns)):
                signed_rows[i, j] = signs[i] * scale * columns[subset_columns[j], train[i]]
            signed_rows[i, len(subset_columns)] = signs[i]
        if candidate < 0:
            _solve_svm_dual(signed_rows, upper_bounds, base_alpha)
            continue
        weights = _solve_svm_dual(signed_rows, upper_bounds, base_alpha.copy())
        for index in range(len(test)):
            margin = weights[len(subset_columns)]
            for j in range(len(subset_columns)):
                margin += weights[j] * scale * columns[subset_columns[j], test[index]]
            margins[candidate, index] = margin
    return margins
