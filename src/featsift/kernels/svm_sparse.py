"""The hinge-loss SVM on CSR rows, for data with too many rows for a Gram matrix.

The solver is dual coordinate descent with shrinking (Hsieh et al., 2008), warm-started along the
path of C. It solves the same problem as `svm_gram`, and stops on the duality gap.
"""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_simd_kernel


@jit_simd_kernel
def _compute_margin(
    coefficients: Array, columns: Array, values: Array, start: int, stop: int
) -> float:
    total = coefficients[len(coefficients) - 1]
    if stop - start == len(coefficients) - 1:  # A dense row needs no indices.
        row = values[start:stop]
        for j in range(len(row)):
            total += coefficients[j] * row[j]
    else:
        for index in range(np.uint64(start), np.uint64(stop)):
            total += coefficients[np.uint32(columns[index])] * values[index]
    return total


@jit_simd_kernel
def _update_weights(
    coefficients: Array, columns: Array, values: Array, start: int, stop: int, step: float
) -> None:
    coefficients[len(coefficients) - 1] += step
    if stop - start == len(coefficients) - 1:
        row = values[start:stop]
        for j in range(len(row)):
            coefficients[j] += step * row[j]
    else:
        for index in range(np.uint64(start), np.uint64(stop)):
            coefficients[np.uint32(columns[index])] += step * values[index]


@jit_simd_kernel
def solve_sparse_svm_path(
    pointers: Array,
    columns: Array,
    values: Array,
    squared_norms: Array,
    column_count: int,
    rows: Array,
    signs: Array,
    weights: Array,
    costs: Array,
    tolerance: float,
    max_passes: int,
) -> Array:
    """Return coefficients [cost, column], with the bias last, for the problem on `rows`.

    For each of `costs`, the solver stops when the duality gap is below `tolerance` times the
    objective, or after the equivalent of `max_passes` passes over all rows.
    """
    row_count = len(rows)
    solutions = np.zeros((len(costs), column_count + 1))
    coefficients = np.zeros(column_count + 1)
    alpha = np.zeros(row_count)
    bounds = np.zeros(row_count)
    order = np.arange(row_count)
    random_state = 1
    for cost_index in range(len(costs)):
        bound_count = 0
        support_count = 0
        for i in range(row_count):
            bound_count += alpha[i] >= bounds[i]
            support_count += alpha[i] > 0.0
        # If most support vectors are at their bound, they remain so and scale with C.
        growth = (
            costs[cost_index] / costs[cost_index - 1]
            if cost_index and 2 * bound_count > support_count
            else 1
        )
        for j in range(len(coefficients)):
            coefficients[j] *= growth
        for i in range(row_count):
            was_bound = cost_index > 0 and growth > 1 and alpha[i] >= bounds[i]
            bounds[i] = costs[cost_index] * weights[i]
            alpha[i] = bounds[i] if was_bound else alpha[i] * growth

        active_count = row_count
        visit_count = 0
        shrink_threshold = np.inf
        next_check = 4 * row_count
        while visit_count < max_passes * row_count:
            for index in range(active_count - 1):
                random_state = (random_state * 48271) % 2147483647
                swap_index = index + ((random_state * (active_count - index)) >> 31)
                order[index], order[swap_index] = order[swap_index], order[index]
            visit_count += active_count
            duality_gap = 0.0
            max_violation = 0.0
            kept_count = 0
            for index in range(active_count):
                i = order[index]
                start = pointers[rows[i]]
                stop = pointers[rows[i] + 1]
                gradient = (
                    signs[i] * _compute_margin(coefficients, columns, values, start, stop) - 1.0
                )
                feasible_step = alpha[i] if gradient > 0.0 else bounds[i] - alpha[i]
                if feasible_step > 0.0:
                    duality_gap += feasible_step * abs(gradient)
                    max_violation = max(max_violation, abs(gradient))
                    new_alpha = alpha[i] - gradient / (squared_norms[rows[i]] + 1.0)
                    new_alpha = min(max(new_alpha, 0.0), bounds[i])
                    _update_weights(
                        coefficients,
                        columns,
                        values,
                        start,
                        stop,
                        signs[i] * (new_alpha - alpha[i]),
                    )
                    alpha[i] = new_alpha
                elif abs(gradient) > shrink_threshold:
                    continue
                order[index] = order[kept_count]
                order[kept_count] = i
                kept_count += 1
            alpha_sum = 0.0
            for i in range(row_count):
                alpha_sum += alpha[i]
            # The dual objective is at least half of the sum of alpha.
            has_converged = duality_gap <= 0.5 * tolerance * alpha_sum
            if has_converged and active_count == row_count:
                break
            active_count = kept_count
            shrink_threshold = 0.5 * max_violation
            if has_converged or visit_count > next_check:
                active_count = row_count
                next_check = visit_count + max(4 * row_count, visit_count // 2)
        for j in range(len(coefficients)):
            solutions[cost_index, j] = coefficients[j]
    return solutions
