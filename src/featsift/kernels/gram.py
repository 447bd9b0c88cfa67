"""Incremental computation of the Gram matrix, one block of columns at a time."""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_kernel


@jit_kernel
def update_gram_matrix(
    products: Array, squared_norms: Array, pointers: Array, rows: Array, values: Array
) -> None:
    """Add CSC columns to `products[row, training row]` and to `squared_norms`.

    Training rows come first, and the row indices of each column are ascending.
    """
    train_count = products.shape[1]
    dense_column = np.zeros(train_count)
    for column in range(len(pointers) - 1):
        start = pointers[column]
        stop = pointers[column + 1]
        train_stop = start
        while train_stop < stop and rows[train_stop] < train_count:
            dense_column[rows[train_stop]] = values[train_stop]
            train_stop += 1
        # Above this density, a vectorized loop is faster than scattered writes.
        is_dense = 8 * (train_stop - start) > train_count
        for i in range(start, stop):
            product_row = products[rows[i]]
            value = values[i]
            squared_norms[rows[i]] += value * value
            if is_dense:
                for train_row in range(train_count):
                    product_row[train_row] += value * dense_column[train_row]
            else:
                for j in range(start, train_stop):
                    product_row[np.uint32(rows[j])] += value * values[j]
        for i in range(start, train_stop):
            dense_column[rows[i]] = 0.0
