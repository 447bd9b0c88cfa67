"""The hinge-loss SVM on a Gram matrix, along an increasing path of C.

The dual minimizes a'Qa / 2 - sum(a) subject to 0 <= a <= C * weight, where Q[i, j] = sign[i] *
sign[j] * (gram[i, j] + 1) and the 1 represents the bias. Coordinate descent solves most problems in
a few passes. It converges slowly with few features and a large C, so an exact active-set method
then continues from its solution.
"""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_simd_helper, jit_simd_kernel

_RIDGE = 1e-10  # keeps the free rows' block of Q invertible


@jit_simd_helper
def _add_row(gradient: Array, row: Array, step: float) -> None:
    for j in range(len(gradient)):
        gradient[j] += step * row[j]


@jit_simd_helper
def _compute_kkt_violation(alpha: float, gradient: float, bound: float) -> float:
    if gradient < 0.0:
        return -gradient if alpha < bound else 0.0
    return gradient if alpha > 0.0 else 0.0


@jit_simd_kernel
def _run_coordinate_descent(
    q: Array, bounds: Array, alpha: Array, gradient: Array, tolerance: float, order: Array
) -> bool:
    """Run for about the time that the active-set method needs, and return whether it converged."""
    row_count = len(alpha)
    random_state = 1
    for pass_index in range(10 * row_count):
        for i in range(row_count - 1):
            random_state = (random_state * 48271) % 2147483647
            j = i + ((random_state * (row_count - i)) >> 31)
            order[i], order[j] = order[j], order[i]
        max_violation = 0.0
        free_count = 0
        for index in range(row_count):
            i = order[index]
            violation = _compute_kkt_violation(alpha[i], gradient[i], bounds[i])
            max_violation = max(max_violation, violation)
            if violation > 0.25 * tolerance:
                new_alpha = min(max(alpha[i] - gradient[i] / q[i, i], 0.0), bounds[i])
                _add_row(gradient, q[i], new_alpha - alpha[i])
                alpha[i] = new_alpha
            free_count += 0.0 < alpha[i] < bounds[i]
        if max_violation < tolerance:
            return True
        if pass_index > 3 + free_count // 2:
            break
    return False


@jit_simd_helper
def _solve_lower_triangular(factor: Array, size: int, vector: Array) -> None:
    for i in range(size):
        total = 0.0
        row = factor[i]
        for j in range(i):
            total += row[j] * vector[j]
        vector[i] = (vector[i] - total) / row[i]


@jit_simd_helper
def _remove_cholesky_row(factor: Array, free_rows: Array, size: int, position: int) -> None:
    """Remove row `position` from the Cholesky `factor`, and restore it with Givens rotations."""
    for i in range(position, size - 1):
        free_rows[i] = free_rows[i + 1]
        for j in range(i + 2):
            factor[i, j] = factor[i + 1, j]
    for j in range(position, size - 1):
        length = np.sqrt(factor[j, j] * factor[j, j] + factor[j, j + 1] * factor[j, j + 1])
        cosine = factor[j, j] / length
        sine = factor[j, j + 1] / length
        for i in range(j, size - 1):
            left = factor[i, j]
            right = factor[i, j + 1]
            factor[i, j] = cosine * left + sine * right
            factor[i, j + 1] = cosine * right - sine * left


@jit_simd_kernel
def _run_active_set(
    q: Array,
    bounds: Array,
    alpha: Array,
    gradient: Array,
    tolerance: float,
    scratch: tuple[Array, ...],
) -> None:
    """Repeatedly free the most violating row and move the free rows to their optimum or a bound."""
    row_count = len(alpha)
    factor, step, free_rows, is_free = scratch
    size = np.int64(0)
    blocking_index = np.int64(-1)
    for _ in range(100 * row_count):
        if blocking_index < 0:
            entering = -1
            max_violation = tolerance
            for i in range(row_count):
                violation = _compute_kkt_violation(alpha[i], gradient[i], bounds[i])
                if violation > max_violation and not is_free[i]:
                    entering = i
                    max_violation = violation
            if entering < 0:
                return
            row = factor[size]
            for j in range(size):
                row[j] = q[entering, free_rows[j]]
            _solve_lower_triangular(factor, size, row)
            pivot = q[entering, entering]
            for j in range(size):
                pivot -= row[j] * row[j]
            row[size] = np.sqrt(max(pivot, 0.0) + _RIDGE * q[entering, entering])
            free_rows[size] = entering
            is_free[entering] = True
            size += 1

        for j in range(size):
            step[j] = -gradient[free_rows[j]]
        _solve_lower_triangular(factor, size, step)
        for i in range(size - 1, -1, -1):
            step[i] /= factor[i, i]
            _add_row(step[:i], factor[i], -step[i])

        step_length = 1.0
        blocking_index = np.int64(-1)
        for j in range(size):
            feasible_step = (
                bounds[free_rows[j]] - alpha[free_rows[j]] if step[j] > 0.0 else alpha[free_rows[j]]
            )
            if step_length * abs(step[j]) > feasible_step:
                step_length = max(feasible_step, 0.0) / abs(step[j])
                blocking_index = np.int64(j)
        for j in range(size):
            alpha[free_rows[j]] += step_length * step[j]
            _add_row(gradient, q[free_rows[j]], step_length * step[j])
        if blocking_index >= 0:
            leaving = free_rows[blocking_index]
            alpha[leaving] = bounds[leaving] if step[blocking_index] > 0.0 else 0.0
            is_free[leaving] = False
            _remove_cholesky_row(factor, free_rows, size, blocking_index)
            size -= 1


@jit_simd_kernel
def _fill_q(q: Array, gram: Array, rows: Array, signs: Array) -> None:
    for i in range(len(rows)):
        source = gram[rows[i]]
        target = q[i]
        for j in range(len(rows)):
            target[j] = signs[i] * signs[j] * (source[np.uint64(rows[j])] + 1.0)


@jit_simd_kernel
def _raise_bounds(
    q: Array, bounds: Array, alpha: Array, gradient: Array, new_bounds: Array, growth: float
) -> None:
    """Warm-start from the solution for the previous C, scaled by `growth`."""
    for i in range(len(alpha)):
        was_bound = alpha[i] >= bounds[i]
        bounds[i] = new_bounds[i]
        alpha[i] = bounds[i] if was_bound else min(alpha[i] * growth, bounds[i])
        gradient[i] = -1.0
    for i in range(len(alpha)):
        if alpha[i] > 0.0:
            _add_row(gradient, q[i], alpha[i])


def solve_gram_svm_path(
    gram: Array, rows: Array, signs: Array, weights: Array, costs: Array, tolerance: float
) -> Array:
    """Return the signed dual coefficients [cost, row] for the problem on `rows` of `gram`."""
    row_count = len(rows)
    q = np.empty((row_count, row_count))
    factor = np.empty((row_count, row_count))
    coefficients = np.empty((len(costs), row_count))
    _fill_q(q, gram, rows, signs)
    bounds = np.zeros(row_count)
    alpha = np.zeros(row_count)
    gradient = np.zeros(row_count)
    problem = q, bounds, alpha, gradient
    for cost_index, cost in enumerate(costs):
        # With no row at its bound, a larger cost has the same solution.
        if (alpha >= bounds).any():
            _raise_bounds(*problem, cost * weights, cost / costs[max(cost_index - 1, 0)])
            # A small C gives small margins, which need a tighter tolerance.
            scaled_tolerance = tolerance * min(1.0, 10.0 * cost)
            if not _run_coordinate_descent(*problem, scaled_tolerance, np.arange(row_count)):
                scratch = (
                    factor,
                    np.zeros(row_count),
                    np.zeros(row_count, np.int64),
                    np.zeros(row_count, np.bool_),
                )
                _run_active_set(*problem, scaled_tolerance, scratch)
        coefficients[cost_index] = alpha
    return coefficients * signs
