"""Token indexing and construction of sparse count matrices."""

from itertools import chain

import numpy as np
from scipy import sparse

from featsift.arrays import Array, Matrix


class TokenIndex(dict[str, int]):
    """A mapping that assigns consecutive indices to tokens on first access."""

    def __missing__(self, token: str) -> int:
        index = self[token] = len(self)
        return index


def build_count_matrix(rows: Array, columns: Array, shape: tuple[int, int]) -> Matrix:
    """Return the sparse matrix that counts each (row, column) pair."""
    return sparse.csr_array((np.ones(len(rows), dtype=np.float32), (rows, columns)), shape)


def build_incidence_matrix(pairs: list[tuple[int, int]], shape: tuple[int, int]) -> Matrix:
    """Return the sparse matrix that counts each (row, column) in `pairs`."""
    rows, columns = np.fromiter(chain.from_iterable(pairs), np.int32).reshape(-1, 2).T
    return build_count_matrix(rows, columns, shape)
