"""Coordinate descent with an L1 penalty, for logistic regression and least squares."""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_simd_kernel

_TOLERANCE = 1e-4  # On the gradient, relative to the penalty.
_MIN_CURVATURE = 1e-4
_MAX_NEWTON_STEPS = 25
_MAX_PASSES = 20


@jit_simd_kernel
def solve_logistic_lasso(
    matrix: tuple[Array, ...],
    active: Array,
    targets: Array,
    weights: Array,
    penalty: float,
    coefficients: Array,
    margins: Array,
) -> None:
    """Update the `active` coefficients and `margins` in place. Column 0 is not penalized."""
    pointers, rows, values = matrix
    residuals = np.empty(len(targets))
    curvatures = np.empty(len(targets))
    for _ in range(_MAX_NEWTON_STEPS):
        for row in range(len(targets)):
            probability = 1.0 / (1.0 + np.exp(-margins[row]))
            residuals[row] = weights[row] * (targets[row] - probability)
            curvatures[row] = weights[row] * max(probability * (1.0 - probability), _MIN_CURVATURE)
        for pass_index in range(_MAX_PASSES):
            max_change = 0.0
            for column in active:
                start = pointers[column]
                stop = pointers[column + 1]
                column_values = values[start:stop]
                column_rows = rows[start:stop]
                slope = 0.0
                curvature = 1e-300
                for i in range(len(column_values)):
                    slope += column_values[i] * residuals[np.uint32(column_rows[i])]
                    curvature += (
                        column_values[i] * column_values[i] * curvatures[np.uint32(column_rows[i])]
                    )
                partial_correlation = slope + curvature * coefficients[column]
                magnitude = (
                    max(abs(partial_correlation) - (penalty if column else 0.0), 0.0) / curvature
                )
                change = (magnitude if partial_correlation > 0.0 else -magnitude) - coefficients[
                    column
                ]
                if abs(change) * curvature > _TOLERANCE * penalty:
                    coefficients[column] += change
                    max_change = max(max_change, abs(change))
                    for i in range(len(column_values)):
                        entry_row = np.uint32(column_rows[i])
                        margins[entry_row] += change * column_values[i]
                        residuals[entry_row] -= change * column_values[i] * curvatures[entry_row]
            if max_change == 0.0:
                if pass_index == 0:
                    return
                break


@jit_simd_kernel
def solve_least_squares_lasso(
    gram: Array,
    correlations: Array,
    weights: Array,
    penalty: float,
    tolerance: float,
    max_passes: int,
) -> None:
    """Update `weights` and `correlations`, each column's product with the residual, in place."""
    for _ in range(max_passes):
        max_change = 0.0
        for column in range(len(weights)):
            curvature = gram[column, column]
            partial_correlation = correlations[column] + curvature * weights[column]
            magnitude = max(abs(partial_correlation) - penalty, 0.0) / curvature
            change = (magnitude if partial_correlation > 0.0 else -magnitude) - weights[column]
            if change != 0.0:
                weights[column] += change
                max_change = max(max_change, abs(change) * curvature)
                row = gram[column]
                for other_column in range(len(weights)):
                    correlations[other_column] -= change * row[other_column]
        if max_change <= tolerance * penalty:
            return
