"""Descriptive statistics of features on all rows. No performance estimate depends on them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression

from featsift.arrays import Array, divide_or_zero, to_dense
from featsift.features.counts import ContingencyTables
from featsift.features.design_effect import compute_ranks
from featsift.reducers.base import Ranking, RankingOptions, Reducer
from featsift.reducers.conditional import residualize_features
from featsift.reducers.filters.outliers import compute_outlier_threshold
from featsift.reducers.filters.ranking import FilterReducer
from featsift.results.base import InformationGainCurve, round_value
from featsift.stats.association import orthonormalize_columns
from featsift.workflows.prepared_data import PreparedData

NOT_MONOTONE = "not monotone"
MIN_MONOTONE_FRACTION = 2 / 3
_CURVE_POINT_COUNT = 200


def rank_on_all_rows(
    prepared: PreparedData, reducer: Reducer, min_ranked_count: int | None = None, seed: int = 0
) -> Ranking:
    """Return the ranking by `reducer` of at least `min_ranked_count` features; by default, all."""
    min_ranked_count = min(min_ranked_count or len(prepared.features), len(prepared.features))
    subproblems = prepared.subproblems
    if seed:
        subproblems = prepared.train_data.split_subproblems(seed=seed)
    return reducer.resolve_for_target(prepared.target.kind).rank_subproblems(
        subproblems, RankingOptions(min_ranked_count)
    )


def build_gain_curve(tables: Sequence[ContingencyTables]) -> InformationGainCurve:
    """Return information gain against rank, subsampled evenly on a logarithmic axis."""
    gains = np.sort(FilterReducer("ig").compute_scores(tables))[::-1]
    threshold = compute_outlier_threshold(gains)
    outlier_count = int((gains > threshold).sum())
    ranks = np.geomspace(1, len(gains), _CURVE_POINT_COUNT).round().astype(int)
    ranks = np.union1d(ranks, [max(outlier_count, 1)])
    return InformationGainCurve(
        ranks.tolist(), gains[ranks - 1].round(6).tolist(), round_value(threshold), outlier_count
    )


def describe_feature_directions(
    prepared: PreparedData,
    feature_indices: Array,
    presence_label: str = "present",
    covariates: Array | None = None,
) -> list[str]:
    """Return each feature's direction, such as `present: spam`, `high: malignant` or `red: apple`.

    The direction of a numeric column is conditional on `covariates`.
    """
    features = prepared.features
    is_column = feature_indices < features.column_count
    is_numeric = np.isin(feature_indices, np.flatnonzero(~features.is_nominal))
    texts = np.empty(len(feature_indices), dtype=object)
    tables = prepared.descriptive_counts
    names = prepared.descriptive_target.output_names
    texts[~is_column] = describe_effect_directions(
        tables, names, feature_indices[~is_column], presence_label
    )
    texts[is_numeric] = _describe_trends(prepared, feature_indices[is_numeric], covariates)
    for index in np.flatnonzero(is_column & ~is_numeric):
        texts[index] = _describe_enriched_category(prepared, feature_indices[index])
    return texts.tolist()


def describe_effect_directions(
    tables: Sequence[ContingencyTables],
    names: list[str],
    feature_indices: Array,
    presence_label: str = "present",
) -> list[str]:
    """Return the class most associated with the presence of each term in `feature_indices`."""
    # With several binary subproblems, only the positive class of each has a name.
    first_class_index = int(len(tables) > 1)
    residuals = np.hstack(
        [
            _compute_pearson_residuals(
                table.counts_above_threshold[feature_indices], table.class_totals
            )[:, first_class_index:]
            for table in tables
        ]
    )
    best = zip(residuals.argmax(axis=1).tolist(), residuals.max(axis=1).tolist(), strict=True)
    return [
        f"{presence_label}: {names[label]}" if residual > 1e-9 else "" for label, residual in best
    ]


def add_negated_labels(names: list[str]) -> list[str]:
    """Return `names` followed by their negations, `not NAME`.

    For a multilabel target, a high value may make one label less frequent and none more frequent.
    """
    return [*names, *(f"not {name}" for name in names)]


def is_monotone(curve: Array, weights: Array) -> bool:
    """Return whether an increasing fit explains `MIN_MONOTONE_FRACTION` of `curve`'s variance."""
    deviations = curve - np.average(curve, weights=weights)
    increasing = isotonic_regression(deviations, weights=weights).x
    return bool(weights @ increasing**2 >= MIN_MONOTONE_FRACTION * (weights @ deviations**2))


def _describe_trends(prepared: PreparedData, columns: Array, covariates: Array | None) -> list[str]:
    """Return the class with the highest mean rank in each of the numeric `columns`.

    For two classes or a numeric target, that is the sign of Spearman's correlation.
    """
    if not len(columns):
        return []
    data = prepared.train_data.select_features(columns)
    names = prepared.descriptive_target.output_names
    features = data.features
    weights = data.target.frequency_weights
    responses = data.target.ranks.astype(np.float64)
    basis = np.ones((len(weights), 1))
    if responses.shape[1] < len(names):  # a numeric target, whose names are lower and higher
        responses = np.hstack([-responses, responses])
    elif data.target.is_multilabel:
        responses = np.hstack([responses, 1 - responses])
        names = add_negated_labels(names)
    if covariates is not None:
        features = residualize_features(features, covariates, np.ones(len(features), bool))[0]
        basis = np.hstack([basis, covariates])
    root_weights = np.sqrt(weights)[:, None]
    basis = orthonormalize_columns(basis * root_weights)
    residuals = responses * root_weights
    residuals = (residuals - basis @ (basis.T @ residuals)) * root_weights
    covariances = compute_ranks(features).T @ residuals
    # Each class's mean rank above the overall mean, less two standard errors: a class of a few
    # rows can have an extreme mean by chance. Uniform ranks have a variance of 1/12.
    class_weights = weights @ np.abs(responses)
    lower_bounds = divide_or_zero(covariances - 2 * np.sqrt(class_weights / 12), class_weights)
    labels = np.where(covariances > 1e-9, lower_bounds, -np.inf).argmax(axis=1)
    has_trend = (covariances > 1e-9).any(axis=1)
    texts = [
        f"high: {names[label]}" if has_trend[index] else "" for index, label in enumerate(labels)
    ]

    subproblems = replace(
        data, features=features, target=prepared.descriptive_target
    ).split_subproblems()
    for index, label in enumerate(labels.tolist()):
        subproblem = subproblems[0]
        output = label
        if data.target.is_multilabel:
            subproblem = subproblems[label % len(subproblems)]
            output = int(label < len(subproblems))
        if len(bins := subproblem.contingency_tables.get_feature_table(index)) > 2:
            sizes = bins.sum(axis=1)
            if not is_monotone(bins[:, output] / sizes, sizes):
                texts[index] = NOT_MONOTONE
    return texts


def _compute_pearson_residuals(counts: Array, totals: Array) -> Array:
    """Return the over-representation of each class in `counts`, as Pearson residuals."""
    expected = counts.sum(axis=1, keepdims=True) * totals / totals.sum()
    return divide_or_zero(counts - expected, np.sqrt(expected))


def _describe_enriched_category(prepared: PreparedData, feature: int) -> str:
    target = prepared.descriptive_target
    categories = prepared.categories.get(prepared.features.names[feature])
    codes = to_dense(prepared.features.columns[:, [feature]])[:, 0]
    is_observed = ~np.isnan(codes)
    if not categories or not is_observed.any():
        return ""
    counts = np.zeros((len(categories), len(target.output_names)))
    np.add.at(counts, codes[is_observed].astype(int), target.outputs[is_observed])
    residuals = _compute_pearson_residuals(counts, target.outputs.sum(axis=0))
    category, label = np.unravel_index(residuals.argmax(), residuals.shape)
    return f"{categories[category]}: {target.output_names[label]}" if residuals.max() > 1e-9 else ""
