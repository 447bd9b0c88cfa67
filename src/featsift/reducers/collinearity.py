"""Detection of columns that are collinear with a higher-ranked column."""

import numpy as np

from featsift.arrays import Array, divide_or_zero, to_dense
from featsift.features.matrix import Features
from featsift.stats.significance import compute_centered_ranks

_MAX_COMPARED_COLUMNS = 200
_MAX_COMPARED_ROWS = 1000


def find_collinear_representatives(
    features: Features, order: Array, min_correlation: float
) -> Array:
    """Return the index of each feature's representative, which by default is the feature itself.

    It is the first column in `order` whose absolute rank correlation with the feature reaches
    `min_correlation`.
    """
    columns = order[order < features.column_count]
    numeric_indices = columns[~features.is_nominal[columns]][:_MAX_COMPARED_COLUMNS]
    values = to_dense(
        features.columns[:: features.row_count // _MAX_COMPARED_ROWS + 1][:, numeric_indices]
    )
    # Missing values get the mean rank, so that shared missingness causes no correlation.
    ranks = np.where(np.isnan(values), np.nan, compute_centered_ranks(values))
    ranks = np.nan_to_num(
        ranks - divide_or_zero(np.nansum(ranks, axis=0), (~np.isnan(ranks)).sum(axis=0))
    )
    ranks = divide_or_zero(ranks, np.linalg.norm(ranks, axis=0).round(9))
    representatives = np.arange(len(features))
    for higher_ranked, lower_ranked in numeric_indices[
        np.argwhere(np.triu(np.abs(ranks.T @ ranks) >= min_correlation, 1))
    ]:
        if (
            representatives[higher_ranked] == higher_ranked
            and representatives[lower_ranked] == lower_ranked
        ):
            representatives[lower_ranked] = higher_ranked
    return representatives
