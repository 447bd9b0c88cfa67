"""A content hash that tells whether two results were computed from the same data."""

import hashlib
import json

import numpy as np
from scipy import sparse

from featsift.arrays import Array
from featsift.data.table import Table

_HEX_DIGIT_COUNT = 16


def compute_fingerprint(table: Table, target_values: Array) -> str:
    """Hash the column names and cells of `table`, and the numeric or encoded `target_values`."""
    strings = [table.header, table.categories, table.texts]
    digest = hashlib.sha256(json.dumps(strings, sort_keys=True).encode())
    arrays = [table.values]
    if sparse.issparse(table.values):
        matrix = sparse.csr_array(table.values)
        arrays = [matrix.data, matrix.indices, matrix.indptr]
    for array in (*arrays, target_values):
        digest.update(np.ascontiguousarray(array, dtype="<f8"))
    return digest.hexdigest()[:_HEX_DIGIT_COUNT]
