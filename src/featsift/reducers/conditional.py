"""Feature ranking conditional on forced features."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from featsift.arrays import Array, divide_or_zero
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features, split_column_blocks
from featsift.features.univariate_tests import UnivariateTests, build_covariate_matrix
from featsift.reducers.base import Ranking, RankingOptions, Reducer
from featsift.stats.association import build_basis, orthonormalize_columns

PARTIAL_SCORE_NAME = "partial"
"""The name of the score that replaces a filter's score when there are covariates."""
_MIN_DISTINCT_FRACTION = 0.5  # of the row count
_SIGNIFICANCE_LEVEL = 0.05
_MAX_COVARIATE_TERMS = 20
_MAX_COVARIATE_CATEGORIES = 100


def needs_partial_score(reducer: Reducer) -> bool:
    """Return whether `reducer` is a supervised filter, which cannot adjust for covariates."""
    return reducer.family == "filter" and reducer.is_supervised


def get_covariate_indices(data: LabeledData) -> Array:
    """Return the indices of the forced features, without terms if too many terms are forced."""
    forced_indices = np.flatnonzero(data.is_forced)
    columns = forced_indices[forced_indices < data.features.column_count]
    return forced_indices if len(forced_indices) - len(columns) <= _MAX_COVARIATE_TERMS else columns


def build_forced_covariates(data: LabeledData) -> Array | None:
    """Return an orthonormal basis of the forced features, or None if there are none."""
    if not len(forced_indices := get_covariate_indices(data)):
        return None
    covariates = build_covariate_matrix(
        data.features.select_features(forced_indices), _MAX_COVARIATE_CATEGORIES
    )
    # The rank is limited to half the row count, to leave residual degrees of freedom.
    return orthonormalize_columns(covariates - covariates.mean(axis=0))[:, : len(covariates) // 2]


def rank_conditionally(
    covariates: Array,
    reducer: Reducer,
    subproblems: list[LabeledData],
    ranking_options: RankingOptions,
) -> Ranking:
    """Return a ranking of the selectable features, given the forced features' `covariates`."""
    is_forced = subproblems[0].is_forced
    selectable_subproblems = [
        data.select_features(np.flatnonzero(~is_forced)) for data in subproblems
    ]
    if not reducer.is_supervised:
        return reducer.rank_subproblems(selectable_subproblems, ranking_options)
    conditional_p_values = _compute_p_values(selectable_subproblems, covariates)
    if needs_partial_score(reducer):
        # The score is the partial R-squared that corresponds to the p-value.
        scores = np.minimum(ndtri(conditional_p_values / 2) ** 2 / len(covariates), 1.0).round(12)
        order = reducer.rank_subproblems(selectable_subproblems, ranking_options).order
        return Ranking(order[np.argsort(-scores[order], kind="stable")], scores)

    # Multivariate methods receive the forced features, but no proxies for them.
    features, is_residualized = residualize_features(
        subproblems[0].features, covariates, ~is_forced
    )
    is_proxy = np.zeros(len(features), bool)
    is_proxy[~is_forced] = (conditional_p_values > _SIGNIFICANCE_LEVEL) & (
        _compute_p_values(selectable_subproblems, covariates[:, :0]) <= _SIGNIFICANCE_LEVEL
    )
    candidate_indices = np.flatnonzero(is_residualized | ~is_proxy)
    min_ranked_count, *sizes = (
        min(size + int(is_forced.sum()), len(candidate_indices))
        for size in (ranking_options.min_ranked_count, *ranking_options.subset_sizes)
    )
    residualized_subproblems = [
        replace(data, features=features).select_features(candidate_indices) for data in subproblems
    ]
    ranking = reducer.rank_subproblems(
        residualized_subproblems,
        replace(ranking_options, min_ranked_count=min_ranked_count, subset_sizes=tuple(sizes)),
    )

    def to_selectable_indices(indices: Array) -> Array:
        return (np.cumsum(~is_forced) - 1)[
            candidate_indices[indices][~is_forced[candidate_indices[indices]]]
        ]

    scores = np.zeros(len(features))
    p_value_order = np.argsort(conditional_p_values, kind="stable")
    scores[candidate_indices] = ranking.scores
    order = to_selectable_indices(ranking.order)
    return Ranking(
        np.concatenate([order, p_value_order[~np.isin(p_value_order, order)]]),
        scores[~is_forced],
        ranking.auto_feature_count
        and len(to_selectable_indices(ranking.get_best_subset(ranking.auto_feature_count))),
        {len(subset): subset for subset in map(to_selectable_indices, ranking.subsets.values())},
        warning_records=ranking.warning_records,
    )


def _compute_p_values(subproblems: list[LabeledData], covariates: Array) -> Array:
    """Return p-values that assume independent rows. They serve as effect sizes, not as tests."""
    independent_data = LabeledData.from_features(subproblems[0].features, subproblems[0].target)
    return UnivariateTests.from_data(
        independent_data, covariates, [data.target for data in subproblems]
    ).p_values


def residualize_features(
    features: Features, covariates: Array, is_selectable: Array
) -> tuple[Features, Array]:
    """Return `features` with `covariates` regressed out, and the mask of the changed columns.

    Only selectable continuous columns change, because the residuals of a binary or nominal column
    would reveal the covariates.
    """
    is_residualized = np.zeros(len(features), bool)
    if sparse.issparse(features.columns) or not features.column_count:
        return features, is_residualized
    basis = build_basis(covariates)
    columns = features.columns.copy()
    for block in split_column_blocks(columns):
        value_count = 1 + (np.diff(np.sort(columns[:, block], axis=0), axis=0) > 0).sum(axis=0)
        is_continuous = value_count > min(_MIN_DISTINCT_FRACTION * features.row_count, 30)
        selected_indices = block.start + np.flatnonzero(
            is_continuous & ~features.is_nominal[block] & is_selectable[block]
        )
        values = columns[:, selected_indices] - np.nanmean(columns[:, selected_indices], axis=0)
        values = divide_or_zero(values, np.nanmax(np.abs(values), axis=0))
        columns[:, selected_indices] = (values - basis @ (basis.T @ np.nan_to_num(values))).round(9)
        is_residualized[selected_indices] = True
    return replace(features, columns=columns, _sorted=None, _derive_sorted=None), is_residualized
