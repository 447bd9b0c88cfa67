"""Prediction with an ensemble of boosted trees."""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_kernel

LEAF, LESS_EQUAL, LESS_EQUAL_OR_MISSING, EQUALS = range(4)


@jit_kernel
def accumulate_leaf_values(
    nodes: Array, values: Array, roots: Array, rows: Array, sums: Array
) -> None:
    """Add each tree's leaf value to `sums[row, output]`. Trees cycle through the outputs.

    A node is (node type, column, child if the test fails); if the test passes, the next node
    follows. Its entry in `values` is a threshold, a category or a leaf score.
    """
    for row in range(rows.shape[0]):
        for tree in range(len(roots)):
            node = roots[tree]
            while nodes[node, 0] != LEAF:
                node_type = nodes[node, 0]
                feature_value = rows[row, nodes[node, 1]]
                if np.isnan(feature_value):
                    passes = node_type == LESS_EQUAL_OR_MISSING
                else:
                    passes = (
                        feature_value == values[node]
                        if node_type == EQUALS
                        else feature_value <= values[node]
                    )
                node = node + 1 if passes else nodes[node, 2]
            sums[row, tree % sums.shape[1]] += values[node]
