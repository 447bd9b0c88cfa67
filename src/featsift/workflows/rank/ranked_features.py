"""The feature list of `rank`: each feature's score, direction and statistical significance."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from featsift.arrays import Array, to_canonical_csr, to_dense
from featsift.features.matrix import Features
from featsift.features.univariate_tests import (
    UnivariateTests,
    build_covariate_matrix,
    find_multicategory_features,
)
from featsift.reducers.base import Ranking, RankingOptions, Reducer
from featsift.reducers.conditional import needs_partial_score, rank_conditionally
from featsift.results.base import round_to_significant_digits
from featsift.results.rank import RankedFeature
from featsift.stats.significance import adjust_benjamini_hochberg
from featsift.warning_records import WarningRecord
from featsift.workflows.feature_description import describe_feature_directions, rank_on_all_rows
from featsift.workflows.prepared_data import PreparedData

_SIGNIFICANCE_LEVEL = 0.05


def build_ranked_features(
    order: Array, names: Array, scores: Array, directions: list[str], tests: UnivariateTests
) -> list[RankedFeature]:
    """Return a `RankedFeature` for each index in `order`. `directions` is aligned with `order`."""
    significance_columns = (
        round_to_significant_digits(values[order])
        for values in (tests.p_values, tests.q_values, tests.missingness_p_values)
    )
    return list(
        map(
            RankedFeature,
            names[order],
            scores[order].tolist(),
            directions,
            *significance_columns,
            strict=True,
        )
    )


def rank_features(
    prepared: PreparedData, reducer: Reducer, adjusted_indices: Array, top: int | None, seed: int
) -> tuple[list[RankedFeature], list[WarningRecord]]:
    """Return the `top` features by `reducer`, and warnings.

    The features at `adjusted_indices` are covariates and are not listed.
    """
    if len(adjusted_indices):
        return _rank_adjusted(prepared, reducer, adjusted_indices, top, seed)
    tests = UnivariateTests.from_data(prepared.train_data)
    ranking = rank_on_all_rows(prepared, reducer, top, seed)
    order = ranking.order
    missingness_effects = {}
    is_insignificant = np.zeros(len(ranking.scores), bool)
    if needs_partial_score(reducer):
        missingness_effects = _find_informative_missingness(
            prepared, reducer, ranking.scores, tests
        )
        is_insignificant = find_multicategory_features(prepared.features) & (
            tests.p_values > _SIGNIFICANCE_LEVEL
        )
        is_insignificant[list(missingness_effects)] = False
        order = _reorder_features(
            ranking,
            {index: score for index, (score, _) in missingness_effects.items()},
            is_insignificant,
        )
    order = order[:top]
    directions = describe_feature_directions(prepared, order)
    features = build_ranked_features(
        order, prepared.features.names, ranking.scores, directions, tests
    )
    for rank in np.flatnonzero(is_insignificant[order]):
        features[rank] = structs.replace(features[rank], by_chance=True)
    for rank in np.flatnonzero(np.isin(order, list(missingness_effects))):
        score, direction = missingness_effects[order[rank]]
        features[rank] = structs.replace(features[rank], gap_score=score, direction=direction)
    return features, ranking.warning_records


def _rank_adjusted(
    prepared: PreparedData, reducer: Reducer, adjusted_indices: Array, top: int | None, seed: int
) -> tuple[list[RankedFeature], list[WarningRecord]]:
    is_covariate = np.isin(np.arange(len(prepared.features)), adjusted_indices)
    data = replace(prepared.train_data, is_forced=is_covariate)
    selectable_indices = np.flatnonzero(~is_covariate)
    covariates = build_covariate_matrix(data.features.select_features(adjusted_indices))
    options = RankingOptions(len(selectable_indices[:top]))
    reducer = reducer.resolve_for_target(data.target.kind)
    ranking = rank_conditionally(covariates, reducer, data.split_subproblems(seed=seed), options)
    data = data.select_features(selectable_indices)
    order = ranking.order[:top]
    tests = UnivariateTests.from_data(data, covariates)
    directions = describe_feature_directions(
        prepared, selectable_indices[order], covariates=covariates
    )
    return build_ranked_features(
        order, data.features.names, ranking.scores, directions, tests
    ), ranking.warning_records


def _find_informative_missingness(
    prepared: PreparedData, reducer: Reducer, scores: Array, tests: UnivariateTests
) -> dict[int, tuple[float, str]]:
    """Return the score and direction of each missingness indicator that outscores its feature."""
    tested_indices = np.flatnonzero(~np.isnan(tests.missingness_p_values))
    significant_indices = tested_indices[
        adjust_benjamini_hochberg(tests.missingness_p_values[tested_indices]) <= _SIGNIFICANCE_LEVEL
    ]
    if not len(significant_indices):
        return {}
    features = prepared.features
    is_missing = np.isnan(to_dense(features.columns[:, significant_indices]))
    indicators = Features(
        features.names[significant_indices],
        is_missing[:, :0] * 1.0,
        np.zeros(0, bool),
        to_canonical_csr(is_missing),
    )
    data = replace(
        prepared.train_data, features=indicators, is_forced=np.zeros(len(indicators), bool)
    )
    indicator_data = replace(prepared, train_data=data)
    missingness_scores = rank_on_all_rows(indicator_data, reducer).scores.tolist()
    directions = describe_feature_directions(
        indicator_data, np.arange(len(indicators)), presence_label="missing"
    )
    effects = zip(significant_indices.tolist(), missingness_scores, directions, strict=True)
    return {
        index: (score, direction) for index, score, direction in effects if score > scores[index]
    }


def _reorder_features(
    ranking: Ranking, missingness_scores: dict[int, float], is_insignificant: Array
) -> Array:
    """Return `ranking.order` with `missingness_scores` applied and insignificant features last."""
    order = ranking.order
    moved_indices = sorted(missingness_scores, key=lambda feature: -missingness_scores[feature])
    unmoved_indices = order[~is_insignificant[order] & ~np.isin(order, moved_indices)]
    insertion_indices = np.searchsorted(
        np.sort(-ranking.scores[unmoved_indices]),
        [-missingness_scores[index] for index in moved_indices],
    )
    return np.concatenate(
        [
            np.insert(unmoved_indices, insertion_indices, moved_indices),
            order[is_insignificant[order]],
        ]
    )
