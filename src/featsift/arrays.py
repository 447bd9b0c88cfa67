"""Array types, and the few operations that differ between dense and sparse storage."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

type Array = NDArray[Any]
type Matrix = Any  # an Array or a SciPy CSR array


def to_dense(matrix: Matrix) -> Array:
    """Return `matrix` as a dense array."""
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def to_canonical_csr(matrix: Matrix) -> Matrix:
    """Return `matrix` as float64 CSR without duplicates or explicit zeros. It is not mutated."""
    result = sparse.csr_array(matrix, dtype=np.float64)
    if not result.has_canonical_format or not result.data.all():
        result = result.copy()
        result.sum_duplicates()
        result.eliminate_zeros()
    return result


def get_csr_arrays(matrix: Matrix) -> tuple[Array, Array, Array]:
    """Return `indptr`, `indices` and `data` of a CSR or CSC array, in the kernels' dtypes."""
    return (
        matrix.indptr.astype(np.int64, copy=False),
        np.require(matrix.indices, np.int32, ["C", "W"]),
        np.require(matrix.data, np.float64, ["C", "W"]),
    )


def to_sklearn_input(matrix: Matrix) -> Matrix:
    """Return `matrix` with sorted 32-bit indices if sparse, as scikit-learn requires."""
    if not sparse.issparse(matrix):
        return matrix
    csr_arrays = matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return sparse.csr_array(csr_arrays, matrix.shape).sorted_indices()


def replace_sparse_values(matrix: Matrix, values: Array) -> Matrix:
    """Return a matrix with the sparsity pattern of `matrix` and `values` as its data."""
    return type(matrix)((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def stack_columns(blocks: list[Matrix]) -> Matrix:
    """Concatenate `blocks` horizontally. The result is sparse if any nonempty block is."""
    nonempty_blocks = [block for block in blocks if block.shape[1]] or blocks[:1]
    if len(nonempty_blocks) == 1:
        return nonempty_blocks[0]
    if any(sparse.issparse(block) for block in nonempty_blocks):
        return sparse.hstack([sparse.csr_array(block) for block in nonempty_blocks], format="csr")
    return np.hstack(nonempty_blocks)


def compute_squared_row_norms(matrix: Matrix) -> Array:
    """Return the squared Euclidean norm of each row of `matrix`."""
    if sparse.issparse(matrix):
        return replace_sparse_values(matrix, matrix.data**2) @ np.ones(matrix.shape[1])
    return np.einsum("ij,ij->i", matrix, matrix)


def divide_or_zero(numerator: Any, denominator: Any) -> Array:
    """Return `numerator / denominator`, with 0 where `denominator` is 0."""
    numerator, denominator = np.broadcast_arrays(numerator, denominator)
    return np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator != 0)
