"""RIPPER rule induction for one class against the rest, and rule matching.

A rule holds (column, low, high) per condition. The value must lie in that closed range, which a
missing value never does. A bin is one distinct nonzero value of one column. Growing a rule visits
only the entries of the rows that it still covers, and only their bins.
"""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_kernel

COLUMN = 0
LOW = 1
HIGH = 2
_EPSILON = 1e-6  # Weights, gains and bits within this distance are equal.
_MAX_SURPLUS_BITS = 64.0
_REDUNDANCY_FACTOR = 0.5  # Cohen's discount on a rule's bits, since features overlap
_BIT_INDEX_TABLE = np.zeros(37, np.int64)  # 2**k % 37 is distinct for each k below 32.
_BIT_INDEX_TABLE[[2**k % 37 for k in range(32)]] = range(32)

SortedColumnArrays = tuple[Array, Array, Array]
BinArrays = tuple[Array, Array, Array, Array]
ScratchBuffers = tuple[Array, Array, Array]


@jit_kernel
def bin_nonzero_entries(
    columns: SortedColumnArrays, is_nominal: Array, row_count: int
) -> tuple[BinArrays, float]:
    """Return (row pointers, entry bins, bin columns, bin values) and the count of conditions."""
    pointers, rows, values = columns
    starts = np.zeros(row_count + 2, np.int64)
    entry_bins = np.empty(len(rows), np.uint32)
    for row in rows:
        starts[row + 2] += 1
    for row in range(row_count):
        starts[row + 2] += starts[row + 1]
    bin_columns = np.empty(len(rows), np.int32)
    bin_values = np.empty(len(rows))
    bin_count = 0
    condition_count = 0.0
    for column in range(len(is_nominal)):
        first = pointers[column]
        last = pointers[column + 1]
        value_count = int(last - first < row_count)
        for i in range(first, last):
            if i == first or (values[i] != values[i - 1] and not np.isnan(values[i - 1])):
                bin_columns[bin_count] = column
                bin_values[bin_count] = values[i]
                value_count += not np.isnan(values[i])
                bin_count += 1
            entry_bins[starts[rows[i] + 1]] = bin_count - 1
            starts[rows[i] + 1] += 1
        if value_count > 1:
            condition_count += value_count if is_nominal[column] else 2 * (value_count - 1)
    return (starts, entry_bins, bin_columns[:bin_count], bin_values[:bin_count]), condition_count


@jit_kernel
def _find_covered_rows(
    columns: SortedColumnArrays, rule: Array, row_indices: Array, is_match: Array
) -> Array:
    pointers, rows, values = columns
    for k in range(len(rule)):
        column = int(rule[k, COLUMN])
        low = rule[k, LOW]
        high = rule[k, HIGH]
        for row in row_indices:
            is_match[row] = low <= 0 <= high
        for i in range(pointers[column], pointers[column + 1]):
            is_match[rows[i]] = (low <= values[i]) & (values[i] <= high)
        retained_rows = np.empty(len(row_indices), np.int64)
        retained_count = 0
        for row in row_indices:
            retained_rows[retained_count] = row
            retained_count += is_match[row]
        row_indices = retained_rows[:retained_count].copy()
    return row_indices


@jit_kernel
def _sum_class_weights(row_indices: Array, weights: Array) -> tuple[float, float]:
    """Return the weight of the positive rows and of the negative rows, whose `weights` are < 0."""
    positive = 0.0
    negative = 0.0
    for row in row_indices:
        positive = positive + max(weights[row], 0.0)
        negative = negative - min(weights[row], 0.0)
    return positive, negative


@jit_kernel
def _filter_by_cover_count(row_indices: Array, cover_counts: Array, count: int) -> Array:
    retained_rows = np.empty(len(row_indices), np.int64)
    retained_count = 0
    for row in row_indices:
        retained_rows[retained_count] = row
        retained_count += cover_counts[row] == count
    return retained_rows[:retained_count]


@jit_kernel
def _split_grow_prune(row_indices: Array, weights: Array) -> tuple[Array, Array]:
    """Split each class at random into a grow set of two thirds and a prune set of one third."""
    remaining_counts = np.zeros(2, np.int64)
    for row in row_indices:
        remaining_counts[int(weights[row] > 0)] += 1
    prune_quotas = np.empty(2, np.int64)
    prune_quotas[0] = remaining_counts[0] // 3
    prune_quotas[1] = remaining_counts[1] // 3
    partition = np.empty(len(row_indices), np.int64)
    growing_count = 0
    end = len(row_indices)
    for row in row_indices:
        label = int(weights[row] > 0)
        if np.random.random() * remaining_counts[label] < prune_quotas[label]:  # noqa: NPY002
            end -= 1
            partition[end] = row
            prune_quotas[label] -= 1
        else:
            partition[growing_count] = row
            growing_count += 1
        remaining_counts[label] -= 1
    return partition[:end], partition[end:]


@jit_kernel
def _compute_foil_gain(
    positive: float, negative: float, base_information: float, min_weight: float, best_gain: float
) -> float:
    """Return the FOIL gain, or 0 if a bound without a logarithm shows it cannot beat `best_gain`.

    The precision counts one extra positive row, here and in `base_information`.
    """
    if (
        positive * base_information <= best_gain
        or positive + negative < min_weight
        or positive < _EPSILON
    ):
        return 0.0
    precision = (positive + 1) / (positive + negative + 1)
    if positive * (base_information + (precision - 1) / np.log(2.0)) <= best_gain:
        return 0.0
    return positive * (base_information + np.log2(precision))


@jit_kernel
def _find_best_condition(
    bins: BinArrays,
    is_nominal: Array,
    row_indices: Array,
    weights: Array,
    min_weight: float,
    scratch: ScratchBuffers,
) -> tuple[int, float, float]:
    """Return the best condition's column, or -1, and range. `scratch` counts are reset to zero."""
    starts, entry_bins, bin_columns, bin_values = bins
    bin_weights, occupied_mask, occupied_bins = scratch
    total_positive, total_negative = _sum_class_weights(row_indices, weights)
    if total_positive < _EPSILON or total_negative < _EPSILON:
        return -1, 0.0, 0.0
    for row in row_indices:
        label = int(weights[row] < 0)
        weight = abs(weights[row])
        for bin_index in entry_bins[starts[row] : starts[row + 1]]:
            bin_weights[bin_index, label] += weight
            occupied_mask[bin_index >> 5] |= 1 << (bin_index & 31)
    occupied_count = 0
    for word in range(len(occupied_mask)):
        bits = occupied_mask[word]
        occupied_mask[word] = 0
        while bits:
            occupied_bins[occupied_count] = (
                32 * word + _BIT_INDEX_TABLE[np.uint32(bits & -bits) % np.uint32(37)]
            )
            occupied_count += 1
            bits &= bits - 1

    base_information = np.log2(1 + total_negative / (total_positive + 1))
    best_gain = _EPSILON
    best_condition = (-1, 0.0, 0.0)
    end = 0
    while end < occupied_count:
        i = end
        column = int(bin_columns[occupied_bins[end]])
        zero_positive = total_positive
        zero_negative = total_negative
        while end < occupied_count and bin_columns[occupied_bins[end]] == column:
            zero_positive = zero_positive - bin_weights[occupied_bins[end], 0]
            zero_negative = zero_negative - bin_weights[occupied_bins[end], 1]
            end += 1
        stop = end
        observed_positive = total_positive
        observed_negative = total_negative
        last_bin = occupied_bins[end - 1]
        if np.isnan(bin_values[last_bin]):
            stop = end - 1
            observed_positive = total_positive - bin_weights[last_bin, 0]
            observed_negative = total_negative - bin_weights[last_bin, 1]
        has_zeros = zero_positive + zero_negative > _EPSILON
        positive = 0.0
        negative = 0.0
        while i < stop or has_zeros:
            if has_zeros and (i == stop or bin_values[occupied_bins[i]] > 0):
                value = 0.0
                bin_positive = zero_positive
                bin_negative = zero_negative
                has_zeros = False
            else:
                value = bin_values[occupied_bins[i]]
                bin_positive = bin_weights[occupied_bins[i], 0]
                bin_negative = bin_weights[occupied_bins[i], 1]
                i += 1
            if is_nominal[column]:
                gain = _compute_foil_gain(
                    bin_positive, bin_negative, base_information, min_weight, best_gain
                )
                if gain > best_gain:
                    best_gain = gain + _EPSILON
                    best_condition = (column, value, value)
                continue
            gain = _compute_foil_gain(
                observed_positive - positive,
                observed_negative - negative,
                base_information,
                min_weight,
                best_gain,
            )
            if gain > best_gain:
                best_gain = gain + _EPSILON
                best_condition = (column, value, np.inf)
            positive = positive + bin_positive
            negative = negative + bin_negative
            gain = _compute_foil_gain(positive, negative, base_information, min_weight, best_gain)
            if gain > best_gain:
                best_gain = gain + _EPSILON
                best_condition = (column, -np.inf, value)
    for bin_index in occupied_bins[:occupied_count]:
        bin_weights[bin_index, 0] = 0.0
        bin_weights[bin_index, 1] = 0.0
    return best_condition


@jit_kernel
def _append_condition(rule: Array, column: int, low: float, high: float) -> Array:
    extended_rule = np.empty((len(rule) + 1, 3))
    for k in range(len(rule)):
        for field in range(3):
            extended_rule[k, field] = rule[k, field]
    extended_rule[-1, COLUMN] = column
    extended_rule[-1, LOW] = low
    extended_rule[-1, HIGH] = high
    return extended_rule


@jit_kernel
def _prune_rule(
    columns: SortedColumnArrays,
    rule: Array,
    row_indices: Array,
    weights: Array,
    is_match: Array,
    minimize_errors: bool,
) -> Array:
    """Return the shortest prefix of `rule` with the fewest errors, or else the best precision."""
    length = 0
    best_score = -np.inf
    for k in range(len(rule)):
        row_indices = _find_covered_rows(columns, rule[k : k + 1], row_indices, is_match)
        positive, negative = _sum_class_weights(row_indices, weights)
        score = (
            positive - negative if minimize_errors else (positive + 1) / (positive + negative + 2)
        )
        if score > best_score + _EPSILON:
            length = k + 1
            best_score = score
    return rule[:length]


@jit_kernel
def _compute_subset_bits(n: float, k: float, probability: float) -> float:
    """Return the bits that encode `k` of `n` elements, each selected with `probability`."""
    probability = min(max(probability, 1e-12), 1 - 1e-12)
    return -k * np.log2(probability) - (n - k) * np.log2(1 - probability)


@jit_kernel
def _compute_rule_bits(length: int, condition_count: float) -> float:
    k = float(length)
    n = max(condition_count, length + 1.0)
    length_bits = np.log2(k) + 2 * np.log2(max(np.log2(k), 1.0))
    return _REDUNDANCY_FACTOR * (length_bits + _compute_subset_bits(n, k, k / n))


@jit_kernel
def _compute_error_bits(
    positive: float, negative: float, total_positive: float, total_negative: float
) -> float:
    """Return the bits that encode the errors (Quinlan, 1995).

    The rarer the class, the smaller the expected fraction of false positives among the errors.
    """
    covered = positive + negative
    uncovered = total_positive + total_negative - positive - negative
    false_negative = total_positive - positive
    if covered > uncovered:
        larger = covered
        larger_errors = negative
        smaller = uncovered
        smaller_errors = false_negative
        class_weight = total_positive
    else:
        larger = uncovered
        larger_errors = false_negative
        smaller = covered
        smaller_errors = negative
        class_weight = total_negative
    bits = _compute_subset_bits(
        larger,
        larger_errors,
        (negative + false_negative) * class_weight / (total_positive + total_negative) / larger,
    )
    return bits + _compute_subset_bits(
        smaller, smaller_errors, smaller_errors / max(smaller, _EPSILON)
    )


@jit_kernel
def _update_cover_counts(
    cover: Array, step: int, cover_counts: Array, weights: Array
) -> tuple[float, float]:
    """Add (`step` 1) or remove (`step` -1) a rule, and return the weights that only it covers."""
    positive = 0.0
    negative = 0.0
    for row in cover:
        if cover_counts[row] == (step < 0):
            positive = positive + max(weights[row], 0.0)
            negative = negative - min(weights[row], 0.0)
        cover_counts[row] += step
    return positive, negative


@jit_kernel
def _select_rules(
    rules: list[Array], covers: list[Array], weights: Array, totals: tuple[float, float, float]
) -> tuple[float, Array]:
    """Drop unprofitable rules, last first, and return the description length and the kept mask."""
    total_positive, total_negative, condition_count = totals
    cover_counts = np.zeros(len(weights), np.int64)
    is_kept = np.zeros(len(rules), np.bool_)
    positive = 0.0
    negative = 0.0
    bits = 0.0
    one = np.int64(1)
    for cover in covers:
        rule_positive, rule_negative = _update_cover_counts(cover, one, cover_counts, weights)
        positive = positive + rule_positive
        negative = negative + rule_negative
    for i in range(len(rules) - 1, -1, -1):
        rule_positive, rule_negative = _update_cover_counts(covers[i], -one, cover_counts, weights)
        rule_bits = _compute_rule_bits(len(rules[i]), condition_count)
        saved_bits = _compute_error_bits(
            positive - rule_positive, negative - rule_negative, total_positive, total_negative
        ) - _compute_error_bits(positive, negative, total_positive, total_negative)
        is_kept[i] = saved_bits > rule_bits and rule_positive > rule_negative + _EPSILON
        if is_kept[i]:
            _update_cover_counts(covers[i], one, cover_counts, weights)
            bits += rule_bits
        else:
            positive = positive - rule_positive
            negative = negative - rule_negative
    return bits + _compute_error_bits(positive, negative, total_positive, total_negative), is_kept


@jit_kernel
def learn_class_rules(
    columns: SortedColumnArrays,
    bins: BinArrays,
    is_nominal: Array,
    condition_count: float,
    row_indices: Array,
    weights: Array,
    min_cover: float,
    pass_count: int,
    seed: int,
) -> tuple[list[Array], list[Array]]:
    """Return the rules and the rows that each covers. Rows of the class have positive `weights`."""
    np.random.seed(seed)  # noqa: NPY002 - Numba keeps one generator for each thread
    bin_count = len(bins[2])
    min_weight = min_cover - _EPSILON
    one = np.int64(1)
    scratch = (
        np.zeros((bin_count, 2)),
        np.zeros(bin_count // 32 + 1, np.int64),
        np.empty(bin_count, np.int64),
    )
    is_match = np.empty(len(weights), np.bool_)
    empty_rule = np.empty((0, 3))
    total_positive, total_negative = _sum_class_weights(row_indices, weights)
    totals = (total_positive, total_negative, condition_count)
    rules = [empty_rule][:0]
    covers = [row_indices][:0]
    cover_counts = np.zeros(len(weights), np.int64)

    for _ in range(pass_count + 1):
        # Compare each existing rule with a replacement and a revision, then add new rules.
        i = 0
        existing_count = len(rules)
        rule_bits = 0.0
        min_bits = np.inf
        while True:
            is_existing = i < existing_count
            if is_existing:
                _update_cover_counts(covers[i], -one, cover_counts, weights)
            uncovered_rows = _filter_by_cover_count(row_indices, cover_counts, one - one)
            if not is_existing:
                uncovered_positive, uncovered_negative = _sum_class_weights(uncovered_rows, weights)
                bits = rule_bits + _compute_error_bits(
                    total_positive - uncovered_positive,
                    total_negative - uncovered_negative,
                    total_positive,
                    total_negative,
                )
                min_bits = min(min_bits, bits)
                if bits > min_bits + _MAX_SURPLUS_BITS:
                    break
            grow_rows, prune_rows = _split_grow_prune(uncovered_rows, weights)
            for variant in range(1 + is_existing):
                rule = rules[i] if variant == 0 and is_existing else empty_rule
                covered = _find_covered_rows(columns, rule, grow_rows, is_match)
                while True:
                    column, low, high = _find_best_condition(
                        bins, is_nominal, covered, weights, min_weight, scratch
                    )
                    if column < 0:
                        break
                    rule = _append_condition(rule, column, low, high)
                    covered = _find_covered_rows(columns, rule[len(rule) - 1 :], covered, is_match)
                if not len(rule):
                    continue
                rule = _prune_rule(columns, rule, prune_rows, weights, is_match, is_existing)
                cover = _find_covered_rows(columns, rule, row_indices, is_match)
                if is_existing:
                    incumbent = rules[i], covers[i]
                    incumbent_bits = _select_rules(rules, covers, weights, totals)[0]
                    rules[i] = rule
                    covers[i] = cover
                    if _select_rules(rules, covers, weights, totals)[0] > incumbent_bits - _EPSILON:
                        rules[i], covers[i] = incumbent
                else:
                    rules.append(rule)
                    covers.append(cover)
            if i == len(rules):
                break
            _update_cover_counts(covers[i], one, cover_counts, weights)
            rule_bits += _compute_rule_bits(len(rules[i]), condition_count)
            i += 1

        # Numba's `list.pop(i)` frees an array twice, so the kept rules move up instead.
        is_kept = _select_rules(rules, covers, weights, totals)[1]
        retained_count = 0
        for i in range(len(rules)):
            if is_kept[i]:
                rules[retained_count] = rules[i]
                covers[retained_count] = covers[i]
                retained_count += 1
            else:
                _update_cover_counts(covers[i], -one, cover_counts, weights)
        rules = rules[:retained_count]
        covers = covers[:retained_count]
    return rules, covers


@jit_kernel
def find_first_matching_rules(
    rule_ends: Array,
    condition_columns: Array,
    ranges: Array,
    table: tuple[Array, Array, Array, Array],
) -> Array:
    """Return each row's first matching rule. The conditions of rule r end at `rule_ends[r]`."""
    block, pointers, indices, values = table
    width = 0
    dense_count = block.shape[1]
    for column in condition_columns:
        width = max(width, column + 1 - dense_count)
    sparse_row = np.zeros(width + 1)
    matched_rules = np.empty(len(block), np.int64)
    for row in range(len(block)):
        for i in range(pointers[row], pointers[row + 1]):
            sparse_row[min(indices[i], width)] = values[i]
        rule = 0
        k = 0
        while k < rule_ends[rule]:
            value = (
                block[row, condition_columns[k]]
                if condition_columns[k] < dense_count
                else sparse_row[condition_columns[k] - dense_count]
            )
            if ranges[k, 0] <= value <= ranges[k, 1]:
                k += 1
            else:
                rule, k = rule + 1, rule_ends[rule]
        matched_rules[row] = rule
        for i in range(pointers[row], pointers[row + 1]):
            sparse_row[min(indices[i], width)] = 0.0
    return matched_rules
