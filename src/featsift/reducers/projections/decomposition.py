"""Principal axes of a dense or sparse matrix. A sparse matrix is centered implicitly."""

import numpy as np
from scipy import sparse

from featsift.arrays import Array, Matrix, divide_or_zero, replace_sparse_values, to_dense

_MAX_GRAM_SIZE = 1000  # above this size, an iterative eigensolver is faster
_MAX_GRAM_SCALE_RATIO = 1e4  # above this ratio, the Gram matrix loses the minor axes
_EPSILON = np.finfo(np.float64).eps


def compute_center_and_scale(matrix: Matrix, with_mean: bool) -> tuple[Array, Array]:
    """Return each column's center and its root mean square deviation, which is 0 if constant."""
    row_count, column_count = matrix.shape
    minimums = to_dense(matrix.min(axis=0)).ravel()
    maximums = to_dense(matrix.max(axis=0)).ravel()
    # Scale first, because the squares of raw values could overflow.
    max_magnitude = np.maximum(np.maximum(-minimums, maximums), 1e-300)
    scaled = _scale_columns(matrix, 1 / max_magnitude)
    center = scaled.mean(axis=0) * with_mean
    if sparse.issparse(scaled):
        column_indices = scaled.indices
        squares = (row_count - np.bincount(column_indices, minlength=column_count)) * center**2
        squares += np.bincount(
            column_indices, (scaled.data - center[column_indices]) ** 2, column_count
        )
    else:
        squares = ((scaled - center) ** 2).sum(axis=0)
    return center * max_magnitude, np.sqrt(squares / row_count) * max_magnitude * (
        (maximums > minimums) | (not with_mean)
    )


def compute_principal_axes(
    matrix: Matrix, center: Array, deviations: Array, standardize: bool, component_count: int
) -> tuple[Array, Array]:
    """Return the unit axes [column, axis] and the fraction of the sum of squares on each.

    Axes beyond the rank of `matrix` are zero, since they would contain only rounding error.
    """
    axes = np.zeros((matrix.shape[1], component_count))
    variance_ratios = np.zeros(component_count)
    nonconstant_indices = np.flatnonzero(deviations)
    if not len(nonconstant_indices):
        return axes, variance_ratios
    scale = (
        1 / deviations[nonconstant_indices]
        if standardize
        else np.full(len(nonconstant_indices), 1 / deviations.max())
    )
    column_scales = deviations[nonconstant_indices] * scale
    rows, offset = _center_columns(matrix[:, nonconstant_indices], center[nonconstant_indices])
    rows = _scale_columns(rows, scale)
    offset = offset * scale
    # If at least half of the entries are stored, a dense copy is no larger.
    is_mostly_nonzero = 2 * rows.size >= rows.shape[0] * len(nonconstant_indices)
    if (
        column_scales.min() * _MAX_GRAM_SCALE_RATIO < 1
        and is_mostly_nonzero
        and min(rows.shape) <= _MAX_GRAM_SIZE
    ):
        squares, vectors = _decompose_by_jacobi_svd(to_dense(rows) - offset, column_scales)
    else:
        squares, vectors = _decompose_gram_matrix(rows, offset, min(component_count, *rows.shape))
    squares = squares[:component_count]
    vectors = vectors[:, :component_count]
    largest_indices = np.abs(vectors).round(9).argmax(axis=0)
    axes[nonconstant_indices, : len(squares)] = vectors * np.sign(
        vectors[largest_indices, np.arange(len(squares))]
    )
    variance_ratios[: len(squares)] = squares / (rows.shape[0] * (column_scales**2).sum())
    return axes, variance_ratios


def _scale_columns(matrix: Matrix, factors: Array) -> Matrix:
    if sparse.issparse(matrix):
        return replace_sparse_values(matrix, matrix.data * factors[matrix.indices])
    return matrix * factors


def _center_columns(matrix: Matrix, center: Array) -> tuple[Matrix, Array]:
    """Return `matrix` with its fully stored columns centered, and the remaining offsets."""
    if not sparse.issparse(matrix):
        return matrix - center, np.zeros(len(center))
    is_full = np.bincount(matrix.indices, minlength=len(center)) == matrix.shape[0]
    return replace_sparse_values(
        matrix, matrix.data - (center * is_full)[matrix.indices]
    ), center * ~is_full


def _decompose_gram_matrix(
    rows: Matrix, offset: Array, component_count: int
) -> tuple[Array, Array]:
    """Return the eigenvalues and axes, from the smaller of the two Gram matrices of `rows`."""
    from scipy.linalg import eigh
    from scipy.sparse.linalg import LinearOperator, eigsh

    def project(axes: Array) -> Array:
        return rows @ axes - offset @ axes

    def project_transposed(weights: Array) -> Array:
        return rows.T @ weights - np.multiply.outer(offset, weights.sum(axis=0))

    row_count = rows.shape[0]
    gram_size = min(rows.shape)
    is_wide = gram_size < rows.shape[1]
    if gram_size > max(_MAX_GRAM_SIZE, 8 * component_count):
        first, second = (project_transposed, project) if is_wide else (project, project_transposed)
        operator = LinearOperator(
            (gram_size, gram_size), lambda x: second(first(x)), dtype=np.float64
        )
        squares, vectors = eigsh(
            operator, component_count, v0=np.random.default_rng(0).normal(size=gram_size)
        )
    elif is_wide:
        shift = rows @ offset
        squares, vectors = eigh(to_dense(rows @ rows.T) - shift - shift[:, None] + offset @ offset)
    else:
        squares, vectors = eigh(to_dense(rows.T @ rows) - row_count * np.outer(offset, offset))
    order = np.argsort(-squares, kind="stable")[:component_count]
    order = order[squares[order] > max(rows.shape) * _EPSILON * squares.max()]
    squares = squares[order]
    vectors = vectors[:, order]
    return squares, project_transposed(vectors) / np.sqrt(squares) if is_wide else vectors


def _decompose_by_jacobi_svd(rows: Array, column_scales: Array) -> tuple[Array, Array]:
    """Return the eigenvalues and axes by Jacobi SVD, which is accurate at scale ratios of 1e28."""
    from scipy.linalg.lapack import dgejsv

    is_wide = rows.shape[0] < rows.shape[1]
    values, left, right, work, *_ = dgejsv(rows.T if is_wide else rows, joba=2, jobr=0, jobp=1)
    values = values * divide_or_zero(work[0], work[1])
    axes = left if is_wide else right
    is_above_noise = values > 1e-10 * np.sqrt(len(rows)) * (column_scales @ np.abs(axes))
    return values[is_above_noise] ** 2, axes[:, is_above_noise]
