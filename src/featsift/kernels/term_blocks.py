"""Normalization of term weights per row, with a separate norm for each block of terms."""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_kernel


@jit_kernel
def normalize_term_blocks(
    pointers: Array, columns: Array, values: Array, blocks: Array, block_weights: Array
) -> tuple[Array, Array, Array]:
    """Return the first `len(blocks)` columns of CSR rows, with each row scaled to unit norm.

    The squared norm is divided among the row's nonempty blocks in proportion to `block_weights`.
    """
    new_pointers = np.zeros(len(pointers), np.int64)
    new_columns = np.empty(len(columns), np.int32)
    new_values = np.empty(len(columns))
    scales = np.zeros(len(block_weights))
    column_count = len(blocks)
    end = 0
    for row in range(len(pointers) - 1):
        start = end
        for index in range(np.uint64(pointers[row]), np.uint64(pointers[row + 1])):
            new_columns[end] = columns[index]
            new_values[end] = values[index]
            end += columns[index] < column_count
        scales[:] = 0.0
        for index in range(np.uint64(start), np.uint64(end)):
            scales[np.uint8(blocks[np.uint32(new_columns[index])])] += new_values[index] ** 2
        total = 0.0
        for block in range(len(block_weights)):
            total += block_weights[block] * (scales[block] > 0)
        for block in range(len(block_weights)):
            if scales[block] > 0:
                scales[block] = np.sqrt(block_weights[block] / (total * scales[block]))
        for index in range(np.uint64(start), np.uint64(end)):
            new_values[index] *= scales[np.uint8(blocks[np.uint32(new_columns[index])])]
        new_pointers[row + 1] = end
    return new_pointers, new_columns[:end], new_values[:end]
