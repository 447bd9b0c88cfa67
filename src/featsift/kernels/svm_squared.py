"""The squared-hinge SVM on CSR rows, with all binary problems solved in one pass over the rows.

The solver is dual coordinate descent (Hsieh et al., 2008), warm-started along the path of C.
"""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_simd_kernel

_MIN_VECTOR_LENGTH = 8
"""A vectorized loop pays off from this many problems, if at least one in this many is updated."""


@jit_simd_kernel
def _compute_margins(coefficients: Array, columns: Array, values: Array, margins: Array) -> None:
    problem_count = coefficients.shape[1]
    if problem_count < _MIN_VECTOR_LENGTH:
        for problem in range(problem_count):
            total = coefficients[-1, problem]
            for index in range(len(columns)):
                total += coefficients[np.uint32(columns[index]), problem] * values[index]
            margins[problem] = total
        return
    for problem in range(problem_count):
        margins[problem] = coefficients[-1, problem]
    for index in range(len(columns)):
        column = np.uint32(columns[index])
        value = values[index]
        for problem in range(problem_count):
            margins[problem] += coefficients[column, problem] * value


@jit_simd_kernel
def _update_weights(
    coefficients: Array, columns: Array, values: Array, steps: Array, updated_count: int
) -> None:
    problem_count = coefficients.shape[1]
    for problem in range(problem_count):
        coefficients[-1, problem] += steps[problem]
    if problem_count < _MIN_VECTOR_LENGTH or updated_count * _MIN_VECTOR_LENGTH < problem_count:
        for problem in range(problem_count):
            step = steps[problem]
            if step != 0:
                for index in range(len(columns)):
                    coefficients[np.uint32(columns[index]), problem] += step * values[index]
        return
    for index in range(len(columns)):
        column = np.uint32(columns[index])
        value = values[index]
        for problem in range(problem_count):
            coefficients[column, problem] += steps[problem] * value


@jit_simd_kernel
def solve_squared_hinge_dual(
    pointers: Array,
    columns: Array,
    values: Array,
    squared_norms: Array,
    signs: Array,
    costs: Array,
    alpha: Array,
    coefficients: Array,
    tolerance: float,
    max_passes: int,
) -> None:
    """Update `alpha[row, problem]` and `coefficients[column, problem]` in place.

    The bias is the last coefficient, and `costs` holds C for each row. The solver stops when a pass
    raises the dual objective by less than `tolerance` times its value.
    """
    row_count, problem_count = signs.shape
    margins = np.zeros(problem_count, np.float32)
    steps = np.zeros(problem_count, np.float32)
    order = np.arange(row_count)
    random_state = 1
    for _ in range(max_passes):
        for index in range(row_count - 1):
            random_state = (random_state * 48271) % 2147483647
            swap_index = index + ((random_state * (row_count - index)) >> 31)
            order[index], order[swap_index] = order[swap_index], order[index]
        objective_gain = 0.0
        total = 0.0
        for row in order:
            start = pointers[row]
            stop = pointers[row + 1]
            _compute_margins(coefficients, columns[start:stop], values[start:stop], margins)
            ridge = 0.5 / costs[row]
            curvature = squared_norms[row] + 1.0 + ridge
            updated_count = 0
            for problem in range(problem_count):
                old_alpha = alpha[row, problem]
                gradient = signs[row, problem] * margins[problem] - 1.0 + ridge * old_alpha
                step = max(-gradient / curvature, -old_alpha)
                alpha[row, problem] = old_alpha + step
                steps[problem] = signs[row, problem] * step
                updated_count += step != 0
                objective_gain -= step * (gradient + 0.5 * curvature * step)
                total += old_alpha + step
            if updated_count:
                _update_weights(
                    coefficients, columns[start:stop], values[start:stop], steps, updated_count
                )
        # At the optimum, the dual objective is half of the sum of alpha.
        if objective_gain <= 0.5 * tolerance * total:
            return
