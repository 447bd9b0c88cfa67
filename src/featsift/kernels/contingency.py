"""Statistics of many value-by-class contingency tables.

Table t is `counts[offsets[t]:offsets[t + 1]]`, plus one row that `totals` implies.
"""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_helper, jit_kernel


@jit_helper
def _compute_n_log_n(count: float, n_log_n: Array) -> float:
    integer_count = int(count)
    if integer_count == count and 0 <= integer_count < len(n_log_n):
        return n_log_n[integer_count]
    return count * np.log2(count) if count > 0.0 else 0.0


@jit_kernel
def compute_information_gain(offsets: Array, counts: Array, totals: Array) -> tuple[Array, Array]:
    """Return each table's mutual information with the class and its value entropy, in bits."""
    table_count = len(offsets) - 1
    class_count = len(totals)
    total_count = 0.0
    for total in totals:
        total_count += total
    n_log_n = np.zeros(int(min(total_count + 1.0, 8.0 * table_count)) + 1)
    for count in range(1, len(n_log_n)):
        n_log_n[count] = count * np.log2(count)
    total_bits = total_count * np.log2(total_count)
    class_bits = total_bits
    for total in totals:
        class_bits -= _compute_n_log_n(total, n_log_n)

    gain = np.zeros(table_count)
    entropy = np.zeros(table_count)
    for table in range(table_count):
        start = offsets[table]
        stop = offsets[table + 1]
        joint = 0.0
        marginal = 0.0
        implied_size = total_count
        for row in range(start, stop):
            size = 0.0
            for k in range(class_count):
                size += counts[row, k]
                joint += _compute_n_log_n(counts[row, k], n_log_n)
            marginal += _compute_n_log_n(size, n_log_n)
            implied_size -= size
        for k in range(class_count):
            implied = totals[k]
            for row in range(start, stop):
                implied -= counts[row, k]
            joint += _compute_n_log_n(implied, n_log_n)
        marginal += _compute_n_log_n(implied_size, n_log_n)
        gain[table] = max(class_bits - (marginal - joint), 0.0) / total_count
        entropy[table] = max(total_bits - marginal, 0.0) / total_count
    return gain, entropy


@jit_helper
def _compute_row_chi_squared(row: Array, totals: Array, total_count: float) -> float:
    size = 0.0
    statistic = 0.0
    for count in row:
        size += count
    for k in range(len(totals)):
        expected = size * totals[k] / total_count
        if size > 1e-9 and expected > 0.0:
            statistic += (row[k] - expected) * (row[k] - expected) / expected
    return statistic


@jit_kernel
def compute_chi_squared(offsets: Array, counts: Array, totals: Array) -> Array:
    """Return Pearson's chi-squared statistic of each table."""
    total_count = 0.0
    for total in totals:
        total_count += total
    statistic = np.zeros(len(offsets) - 1)
    implied = np.zeros(len(totals))
    for table in range(len(statistic)):
        for k in range(len(totals)):
            implied[k] = totals[k]
        for row in range(offsets[table], offsets[table + 1]):
            statistic[table] += _compute_row_chi_squared(counts[row], totals, total_count)
            for k in range(len(totals)):
                implied[k] -= counts[row, k]
        statistic[table] += _compute_row_chi_squared(implied, totals, total_count)
    return statistic


@jit_kernel
def compute_fisher_exact_p_values(
    joint_counts: Array, row_totals: Array, column_totals: Array, log_factorials: Array
) -> Array:
    """Return the two-sided p-values of 2 x 2 tables, given one count and the marginal totals.

    `log_factorials` covers 0 to the grand total, which all tables have in common.
    """
    total_count = len(log_factorials) - 1
    p_values = np.ones(len(joint_counts))
    for table in range(len(joint_counts)):
        row_total = row_totals[table]
        column_total = column_totals[table]
        joint_count = joint_counts[table]
        margins = (
            log_factorials[row_total]
            + log_factorials[total_count - row_total]
            - log_factorials[total_count]
        )
        margins += log_factorials[column_total] + log_factorials[total_count - column_total]
        observed_log_p = (
            margins - log_factorials[joint_count] - log_factorials[row_total - joint_count]
        )
        observed_log_p -= (
            log_factorials[column_total - joint_count]
            + log_factorials[total_count - row_total - column_total + joint_count]
        )
        mode = (row_total + 1) * (column_total + 1) // (total_count + 2)
        total = 0.0
        for step in (-1, 1):
            count = mode + (step > 0)
            while (
                max(row_total + column_total - total_count, 0)
                <= count
                <= min(row_total, column_total)
            ):
                log_ratio = (
                    margins
                    - log_factorials[count]
                    - log_factorials[row_total - count]
                    - observed_log_p
                )
                log_ratio -= (
                    log_factorials[column_total - count]
                    + log_factorials[total_count - row_total - column_total + count]
                )
                if log_ratio < 1e-7:
                    total += np.exp(log_ratio)
                if log_ratio < -30:
                    break
                count += step
        p_values[table] = min(np.exp(observed_log_p + np.log(total)), 1.0)
    return p_values
