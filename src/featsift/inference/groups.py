"""Group codes, and the statistics that show whether the rows of a group are dependent."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import fdtrc

from featsift.arrays import Array, to_dense
from featsift.data.table import Table
from featsift.stats.significance import compute_centered_ranks
from featsift.targets.base import Target

MAX_COMPARED_COLUMNS = 100
_VARIANCE_TOLERANCE = 1e-12


def factorize_column(table: Table, name: str) -> Array:
    """Return zero-based codes for column `name`. Each missing value gets a unique code."""
    if name in table.texts:
        return factorize_strings(table.texts[name])
    return factorize_values(table.get_column(name))


def factorize_strings(strings: list[str]) -> Array:
    """Return zero-based codes for `strings`. Each empty string gets a unique code."""
    return factorize_values(np.array([value or None for value in strings], dtype=object))


def factorize_values(values: Array) -> Array:
    """Return zero-based codes for `values`. Each missing value gets a unique code."""
    codes = pd.factorize(values)[0]
    is_missing = codes < 0
    codes[is_missing] = codes.max() + 1 + np.arange(is_missing.sum())
    return codes


def merge_groupings(groupings: Iterable[Array]) -> Array:
    """Return the connected component of each row under `groupings`, numbered by first row."""
    representatives = []
    for codes in groupings:
        _, first_indices, inverse = np.unique(codes, return_index=True, return_inverse=True)
        representatives.append(first_indices[inverse])
    row_count = len(representatives[0])
    edges = np.tile(np.arange(row_count), len(representatives)), np.concatenate(representatives)
    graph = sparse.coo_array((np.ones(len(edges[0])), edges), shape=(row_count, row_count))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def compute_mean_group_size(codes: Array) -> float:
    """Return the size of a row's group, averaged over the rows."""
    return float(np.bincount(codes)[codes].mean())


def compute_intraclass_correlation(target_ranks: Array, codes: Array) -> tuple[float, float]:
    """Return the fraction of the variance of `target_ranks` between groups, and its p-value."""
    row_count, group_count = len(codes), codes.max() + 1
    total = target_ranks.var(axis=0, ddof=1).sum()
    if not total:
        return 0.0, 1.0
    within = _compute_within_variances(target_ranks, codes).sum()
    between = (total * (row_count - 1) - within * (row_count - group_count)) / (group_count - 1)
    # The F test is too liberal for a discrete target with no variance within a few groups.
    f_ratio = between / max(within, total / (row_count - group_count))
    return 1 - within / total, fdtrc(group_count - 1, row_count - group_count, f_ratio)


def compute_group_effect(table: Table, target: Target, codes: Array, order: Array) -> float:
    """Return how much the columns of `table` differ between groups, beyond the target's effect.

    It is the upper quartile over columns of an F ratio, which is 1 by chance, between groups that
    are adjacent in `order`. Columns that are constant within groups are attributes of a category
    as much as of a subject, so they do not count.
    """
    values = to_dense(table.values[:, :: table.values.shape[1] // MAX_COMPARED_COLUMNS + 1])
    ranks = np.where(np.isnan(values), 0.0, compute_centered_ranks(values))
    ranks = ranks[:, _compute_within_variances(ranks, codes) > _VARIANCE_TOLERANCE]
    if not ranks.shape[1]:
        return 0.0
    strata = factorize_values(target.strata)
    residuals = ranks - compute_group_means(ranks, strata)[strata]
    inverse_sizes = 1 / np.bincount(codes)[order]
    steps = np.diff(compute_group_means(residuals, codes)[order], axis=0)
    between = (steps**2 / (inverse_sizes[1:] + inverse_sizes[:-1])[:, None]).mean(axis=0)
    within = _compute_within_variances(residuals, codes) + _VARIANCE_TOLERANCE
    return float(np.quantile(between / within, 0.75, method="lower"))


def compute_group_means(values: Array, codes: Array) -> Array:
    """Return the mean [group, column] of `values`."""
    membership = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    return membership @ values / np.bincount(codes)[:, None]


def _compute_within_variances(values: Array, codes: Array) -> Array:
    """Return the pooled within-group variance of each column of `values`."""
    squares = ((values - compute_group_means(values, codes)[codes]) ** 2).sum(axis=0)
    return squares / (len(codes) - codes.max() - 1)
