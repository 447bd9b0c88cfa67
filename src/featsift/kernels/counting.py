"""Class counts per feature value, with Fayyad and Irani's MDL bins for numeric columns."""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_helper, jit_kernel


@jit_kernel
def count_terms_by_class(
    counts: Array, pointers: Array, terms: Array, classes: Array, weights: Array
) -> None:
    """Add to `counts[term, class]` the weights of the CSR rows that contain the term."""
    for row in range(len(classes)):
        label = classes[row]
        weight = weights[row]
        for term in terms[pointers[row] : pointers[row + 1]]:
            counts[np.uint32(term), label] += weight


@jit_helper
def _count_distinct_values(
    rows: Array,
    values: Array,
    classes: Array,
    weights: Array,
    totals: Array,
    zero_counts: Array,
    distinct_values: Array,
    cumulative_counts: Array,
) -> int:
    """Fill `distinct_values` and `cumulative_counts` for one column, and return the value count.

    `cumulative_counts[i]` counts by class the rows below `distinct_values[i]`. The entry after the
    last value counts all rows whose value is not missing.
    """
    class_count = len(totals)
    for k in range(class_count):
        zero_counts[k] = totals[k]
    for row in rows:
        zero_counts[classes[row]] -= weights[row]
    zeros_pending = len(rows) < len(classes)
    distinct_count = 0
    for i in range(len(values) + 1):
        value = values[i] if i < len(values) else np.nan
        if zeros_pending and not value < 0.0:
            zeros_pending = False
            distinct_values[distinct_count] = 0.0
            for k in range(class_count):
                cumulative_counts[distinct_count + 1, k] = (
                    cumulative_counts[distinct_count, k] + zero_counts[k]
                )
            distinct_count += 1
        if np.isnan(value):
            break
        if distinct_count == 0 or value != distinct_values[distinct_count - 1]:
            distinct_values[distinct_count] = value
            for k in range(class_count):
                cumulative_counts[distinct_count + 1, k] = cumulative_counts[distinct_count, k]
            distinct_count += 1
        cumulative_counts[distinct_count, classes[rows[i]]] += weights[rows[i]]
    return distinct_count


@jit_helper
def _compute_n_log_n(count: float, table: Array) -> float:
    """Return `count * log2(count)`. `table` is empty unless all counts are integers."""
    if count < len(table):
        return table[np.uint64(np.int64(count))]
    return count * np.log2(count) if count > 0 else 0.0


@jit_helper
def _compute_entropy_bits(
    cumulative_counts: Array, first: int, last: int, n_log_n: Array
) -> tuple[float, float, int]:
    """Return the total entropy, row count and class count of the values `first` to `last` - 1."""
    bits = 0.0
    size = 0.0
    present_count = 0
    for k in range(cumulative_counts.shape[1]):
        count = cumulative_counts[last, k] - cumulative_counts[first, k]
        bits -= _compute_n_log_n(count, n_log_n)
        size += count
        present_count += count > 0
    return bits + _compute_n_log_n(size, n_log_n), size, present_count


@jit_helper
def _find_best_threshold(
    cumulative_counts: Array, first: int, last: int, n_log_n: Array, design_effect: float
) -> tuple[int, float, bool]:
    """Return the minimum-entropy split, its gain in bits per row, and whether MDL accepts it.

    MDL uses the effective sample size, which is the row count divided by `design_effect`.
    """
    best_index = first + 1
    min_bits = np.inf
    for split_index in range(first + 1, last):
        bits = (
            _compute_entropy_bits(cumulative_counts, first, split_index, n_log_n)[0]
            + _compute_entropy_bits(cumulative_counts, split_index, last, n_log_n)[0]
        )
        if bits < min_bits - 1e-9:
            best_index = split_index
            min_bits = bits
    parent_bits, size, class_count = _compute_entropy_bits(cumulative_counts, first, last, n_log_n)
    left_bits, left_count, left_class_count = _compute_entropy_bits(
        cumulative_counts, first, best_index, n_log_n
    )
    right_bits, right_count, right_class_count = _compute_entropy_bits(
        cumulative_counts, best_index, last, n_log_n
    )
    coding_cost = (
        np.log2(3.0 ** float(class_count) - 2.0) if class_count < 40 else class_count * np.log2(3.0)
    )
    coding_cost -= (
        class_count * parent_bits / size
        - left_class_count * left_bits / left_count
        - right_class_count * right_bits / right_count
    )
    gain = parent_bits - min_bits
    candidate_count = max(min(last - first, size / design_effect) - 1.0, 1.0)
    is_accepted = gain > 1e-9 and gain / design_effect > np.log2(candidate_count) + coding_cost
    return best_index, max(gain, 0.0) / size, is_accepted


@jit_helper
def _mark_mdl_thresholds(
    cumulative_counts: Array,
    distinct_count: int,
    n_log_n: Array,
    design_effect: float,
    is_bin_start: Array,
) -> None:
    """Split the bins marked in `is_bin_start`, left to right, until MDL rejects every split."""
    first = np.int64(0)
    while first < distinct_count:
        last = first + 1
        while last < distinct_count and not is_bin_start[last]:
            last += 1
        if last - first > 1:
            split_index, _, is_accepted = _find_best_threshold(
                cumulative_counts, first, last, n_log_n, design_effect
            )
            if is_accepted:
                is_bin_start[split_index] = True
                continue
        first = last


@jit_helper
def _fill_bin_counts(
    bin_counts: Array,
    cumulative_counts: Array,
    first: int,
    last: int,
    distinct_count: int,
    totals: Array,
) -> None:
    """Fill `bin_counts` by class, including a proportional part of the rows with missing values."""
    size = 0.0
    observed_count = 0.0
    for k in range(len(totals)):
        size += cumulative_counts[last, k] - cumulative_counts[first, k]
        observed_count += cumulative_counts[distinct_count, k]
    for k in range(len(totals)):
        missing = totals[k] - cumulative_counts[distinct_count, k]
        bin_counts[k] = (
            cumulative_counts[last, k]
            - cumulative_counts[first, k]
            + missing * size / observed_count
        )


def build_contingency_tables(
    pointers: Array,
    rows: Array,
    values: Array,
    is_nominal: Array,
    classes: Array,
    weights: Array,
    totals: Array,
    design_effects: Array,
) -> tuple[Array, Array, Array, Array, Array, Array]:
    """Build the contingency tables of sorted columns, with implicit zeros and NaN last.

    Return each column's offset in `counts`; `counts`, the class counts of every bin except the
    column's lowest; the lower edge of each of those bins; the class counts above each column's best
    single split; the gain of that split, or -1 for a constant column; and the lowest value above
    it.
    """
    column_count = len(is_nominal)
    class_count = len(totals)
    n_log_n = np.zeros(0 if (weights % 1.0).any() else len(classes) + 1)
    distinct_values = np.zeros(len(classes) + 1)
    cumulative_counts = np.zeros((len(classes) + 2, class_count))
    is_bin_start = np.zeros(len(classes) + 1, np.bool_)

    offsets = np.zeros(column_count + 1, np.int64)
    # The size is the worst case; pages that are never written are never allocated.
    edges = np.empty(len(values) + 1)
    counts = np.empty((2 * column_count + 16, class_count))
    upper_counts = np.zeros((column_count, class_count))
    split_gains = np.zeros(column_count)
    split_values = np.zeros(column_count)
    label_arrays = (classes, weights, totals)
    scratch = (n_log_n, distinct_values, cumulative_counts, is_bin_start, totals.copy())
    outputs = offsets, edges, upper_counts, split_gains, split_values
    counts = _fill_tables(
        (pointers, rows, values, is_nominal, design_effects), label_arrays, scratch, outputs, counts
    )
    return (
        offsets,
        counts[: offsets[-1]],
        edges[: offsets[-1]],
        upper_counts,
        split_gains,
        split_values,
    )


@jit_kernel
def _fill_tables(
    columns: tuple[Array, ...],
    label_arrays: tuple[Array, ...],
    scratch: tuple[Array, ...],
    outputs: tuple[Array, ...],
    counts: Array,
) -> Array:
    """Fill `outputs`, and return `counts` or the larger array that replaced it."""
    pointers, rows, values, is_nominal, design_effects = columns
    classes, weights, totals = label_arrays
    n_log_n, distinct_values, cumulative_counts, is_bin_start, zero_counts = scratch
    offsets, edges, upper_counts, split_gains, split_values = outputs
    for count in range(1, len(n_log_n)):
        n_log_n[count] = count * np.log2(count)
    bin_count = np.int64(0)
    for column in range(len(is_nominal)):
        start = pointers[column]
        stop = pointers[column + 1]
        distinct_count = _count_distinct_values(
            rows[start:stop],
            values[start:stop],
            classes,
            weights,
            totals,
            zero_counts,
            distinct_values,
            cumulative_counts,
        )
        for value_index in range(distinct_count):
            is_bin_start[value_index] = is_nominal[column] or distinct_count == 2
        if distinct_count < 2:
            split_gains[column] = -1.0
        elif not is_nominal[column] or distinct_count == 2:
            design_effect = design_effects[column]
            split_index, split_gains[column], is_accepted = _find_best_threshold(
                cumulative_counts, np.int64(0), distinct_count, n_log_n, design_effect
            )
            split_values[column] = distinct_values[split_index]
            _fill_bin_counts(
                upper_counts[column],
                cumulative_counts,
                split_index,
                distinct_count,
                distinct_count,
                totals,
            )
            if is_accepted:
                is_bin_start[split_index] = True
                _mark_mdl_thresholds(
                    cumulative_counts, distinct_count, n_log_n, design_effect, is_bin_start
                )
        for first in range(1, distinct_count):
            if is_bin_start[first]:
                last = first + 1
                while last < distinct_count and not is_bin_start[last]:
                    last += 1
                if bin_count == len(counts):
                    counts = _double_capacity(counts)
                _fill_bin_counts(
                    counts[bin_count], cumulative_counts, first, last, distinct_count, totals
                )
                edges[bin_count] = distinct_values[first]
                bin_count += 1
        offsets[column + 1] = bin_count
    return counts


@jit_helper
def _double_capacity(counts: Array) -> Array:
    resized = np.empty((2 * len(counts), counts.shape[1]))
    for row in range(len(counts)):
        for k in range(counts.shape[1]):
            resized[row, k] = counts[row, k]
    return resized


def compute_class_moments(
    pointers: Array, rows: Array, values: Array, classes: Array, weights: Array, totals: Array
) -> tuple[Array, Array, Array, Array]:
    """Return the observed count, sum and sum of squares [column, class] of the scaled deviations.

    The fourth array is each column's nonzero count. The column layout is that of
    `build_contingency_tables`.
    """
    shape = (len(pointers) - 1, len(totals))
    moments = np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(shape[0])
    _add_moments((pointers, rows, values), (classes, weights, totals), totals.copy(), moments)
    return moments


@jit_kernel
def _add_moments(
    columns: tuple[Array, ...],
    label_arrays: tuple[Array, ...],
    zero_counts: Array,
    moments: tuple[Array, ...],
) -> None:
    pointers, rows, values = columns
    classes, weights, totals = label_arrays
    observed_counts, sums, squares, nonzero_counts = moments
    for column in range(len(nonzero_counts)):
        start = pointers[column]
        stop = pointers[column + 1]
        max_magnitude = 1e-300
        mean = 0.0
        observed_count = 0.0
        observed_stop = start
        for k in range(len(totals)):
            zero_counts[k] = totals[k]
            observed_count += totals[k]
        for i in range(start, stop):
            weight = weights[rows[i]]
            zero_counts[classes[rows[i]]] -= weight
            if np.isnan(values[i]):
                observed_count -= weight
            else:
                max_magnitude = max(max_magnitude, abs(values[i]))
                nonzero_counts[column] += weight
                observed_stop += 1
        for i in range(start, observed_stop):
            mean += values[i] / max_magnitude / observed_count * weights[rows[i]]
        for i in range(start, observed_stop):
            label = classes[rows[i]]
            weight = weights[rows[i]]
            deviation = values[i] / max_magnitude - mean
            observed_counts[column, label] += weight
            sums[column, label] += weight * deviation
            squares[column, label] += weight * deviation * deviation
        for k in range(len(totals)):
            observed_counts[column, k] += zero_counts[k]
            sums[column, k] -= zero_counts[k] * mean
            squares[column, k] += zero_counts[k] * mean * mean
