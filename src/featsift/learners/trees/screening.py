"""Univariate feature screening for boosted trees.

Every split scans every feature, but a small sample supports only a few hundred. So on a wide table
the features with the lowest marginal gain are dropped (Fan and Lv, 2008).
"""

import numpy as np
from scipy import sparse

from featsift.arrays import Array, replace_sparse_values, to_canonical_csr
from featsift.features.counts import (
    ContingencyTables,
    FeatureContingencyTables,
    count_documents_by_class,
)
from featsift.features.matrix import Features
from featsift.targets.base import Target
from featsift.targets.discretization import discretize_target

_MIN_SCREENED_COUNT = 300


def get_max_screened_count(row_count: int) -> int:
    """Return the maximum number of features that screening retains for `row_count` rows."""
    return max(row_count, _MIN_SCREENED_COUNT)


def screen_features(features: Features, target: Target, max_count: int | None = None) -> Array:
    """Return the indices of the best `max_count` features in ascending order.

    A feature's score is the highest information gain of its bins, its best threshold and its
    missingness.
    """
    max_count = max_count or get_max_screened_count(features.row_count)
    if len(features) <= max_count:
        return np.arange(len(features))
    classes = discretize_target(target)
    columns = features.columns
    counts = FeatureContingencyTables(features, classes)
    gains = np.maximum(counts.gain_and_entropy[0], counts.tiebreak_scores)
    is_sparse = sparse.issparse(columns)
    is_missing = to_canonical_csr(
        replace_sparse_values(columns, np.isnan(columns.data)) if is_sparse else np.isnan(columns)
    )
    missingness_gains = ContingencyTables(
        count_documents_by_class(is_missing, classes), classes.class_totals
    ).gain_and_entropy[0]
    gains[: features.column_count] = np.maximum(gains[: features.column_count], missingness_gains)
    return np.sort(np.argsort(-gains.round(12), kind="stable")[:max_count])
