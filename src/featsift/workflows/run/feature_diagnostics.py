"""Diagnostics of the selected features. They never affect the selection or read a test row."""

from dataclasses import dataclass

import numpy as np

from featsift.arrays import Array
from featsift.diagnostics.permutation_importance import Importances, PermutationImportance
from featsift.diagnostics.stability import Stability, make_stability_resamples, measure_stability
from featsift.execution.workers import WorkerPool
from featsift.features.univariate_tests import UnivariateTests, build_covariate_matrix
from featsift.reducers.catalog import REDUCERS
from featsift.search.time_budget import TimeBudget
from featsift.stats.intervals import Interval
from featsift.workflows.adjustment import select_complete_rows
from featsift.workflows.feature_description import rank_on_all_rows
from featsift.workflows.prepared_data import PreparedData
from featsift.workflows.run.procedure import SearchResult


@dataclass(frozen=True, kw_only=True)
class FeatureDiagnostics:
    """The scores, significance, stability and importance of features."""

    selected_indices: Array
    """Best first."""
    scores: Array
    """The reducer's score of each selected feature, or else its information gain."""
    p_values: Array
    """One per feature, like the next two fields; NaN for a term outside the representation."""
    q_values: Array
    missingness_p_values: Array
    stability: Stability | None
    permutation_importances: dict[int, Interval]
    text_column_importances: dict[str, Interval]


def compute_feature_diagnostics(
    prepared: PreparedData,
    search: SearchResult,
    covariate_indices: Array,
    time_limit: float | None,
    workers: WorkerPool,
) -> FeatureDiagnostics:
    """Return the diagnostics of `search.final_fit`, skipping those too slow for `time_limit`."""
    selected_indices = search.final_fit.feature_indices
    scores = search.final_fit.scores
    if scores is None:
        ranking = rank_on_all_rows(prepared, REDUCERS["ig"])
        selected_indices = ranking.order[np.isin(ranking.order, selected_indices)]
        scores = ranking.scores[selected_indices]
    p_values, q_values, missingness_p_values = _run_univariate_tests(
        prepared, search, covariate_indices
    )
    stability = None
    importances = Importances({}, {})
    configuration = search.best_candidate.configuration
    is_selection_too_slow = time_limit and configuration.reducer and configuration.reducer.is_slow
    if len(selected_indices) and not is_selection_too_slow:
        data, splits = make_stability_resamples(prepared.train_data, search.plan, configuration)
        selections = []
        budget = TimeBudget(limit_seconds=time_limit)
        if budget.allows_diagnostic_fit(configuration.estimate_seconds(data.shape)):
            importance = PermutationImportance.from_model(
                data,
                search.plan,
                search.best_candidate,
                search.final_fit,
                selected_indices,
                _find_needed_text_columns(prepared, selected_indices),
            )
            outputs = importance.predict_splits(data, splits, workers)
            importances = importance.compute_importances(data, outputs)
            selections = [output.feature_indices for output in outputs]
        if search.final_fit.scores is not None:
            stability = measure_stability(
                data, splits, search.plan, configuration, selections, workers
            )
    return FeatureDiagnostics(
        selected_indices=selected_indices,
        scores=scores,
        p_values=p_values,
        q_values=q_values,
        missingness_p_values=missingness_p_values,
        stability=stability,
        permutation_importances=importances.by_feature,
        text_column_importances=importances.by_text_column,
    )


def _find_needed_text_columns(prepared: PreparedData, selected_indices: Array) -> dict[str, Array]:
    """Return the feature indices of each text column with a selected term.

    The result is empty if the data has only one column, whose importance is the whole signal.
    """
    featurizer = prepared.featurizer
    if not featurizer.vocabularies or len(featurizer.input_columns) == 1:
        return {}
    sources = np.array(featurizer.get_source_columns(), dtype=object)
    return {
        name: np.flatnonzero(sources == name)
        for name in featurizer.vocabularies
        if name in sources[selected_indices]
    }


def _run_univariate_tests(
    prepared: PreparedData, search: SearchResult, covariate_indices: Array
) -> Array:
    """Return the p-values, q-values and missingness p-values as [3, feature].

    Covariates cannot be adjusted for themselves, so they are tested separately, unadjusted.
    """
    data = prepared.train_data
    results = np.full((3, len(prepared.features)), np.nan)
    other_indices = np.setdiff1d(
        data.features.get_feature_indices(search.best_candidate.configuration.text_representation),
        covariate_indices,
    )
    complete_data = select_complete_rows(data, covariate_indices)
    covariate_matrix = build_covariate_matrix(
        complete_data.features.select_features(covariate_indices)
    )
    for subset, features, covariates in (
        (complete_data, other_indices, covariate_matrix),
        (data, covariate_indices, None),
    ):
        if len(features):
            tests = UnivariateTests.from_data(subset.select_features(features), covariates)
            results[:, features] = tests.p_values, tests.q_values, tests.missingness_p_values
    return results
