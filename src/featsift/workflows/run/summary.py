"""The `RunResult` of a search, which the terminal, result.json and the report all show."""

import numpy as np
from msgspec import UNSET, UnsetType
from msgspec.structs import asdict

from featsift.arrays import Array
from featsift.diagnostics.periods import compute_period_scores, measure_horizon
from featsift.diagnostics.prediction_errors import (
    diagnose_predictions,
    find_error_rows,
    format_prediction,
)
from featsift.diagnostics.stability import Stability, find_correlated_substitutes
from featsift.learners.dummy import get_dummy_learner
from featsift.reducers.conditional import (
    PARTIAL_SCORE_NAME,
    get_covariate_indices,
    needs_partial_score,
)
from featsift.results.base import (
    get_library_versions,
    round_or_none,
    round_to_significant_digits,
    round_value,
)
from featsift.results.run import (
    MIN_STABILITY_INDEX,
    Q_VALUE_THRESHOLD,
    CurvePoint,
    DroppedFeature,
    NestedValidation,
    PeriodScore,
    PredictionError,
    RunResult,
    ScoreCurve,
    SelectedConfiguration,
    SelectedFeature,
    SelectionStability,
    TradeoffPoint,
    ValidationSummary,
)
from featsift.search.estimates import BaselineComparison
from featsift.search.plan import Configuration
from featsift.search.racing import ConfigurationScore
from featsift.search.subset_sizes import SubsetSize
from featsift.stats.intervals import Interval
from featsift.stats.metrics import Metric
from featsift.targets.decision_rules import DecisionRule
from featsift.warning_records import WarningRecord
from featsift.workflows.feature_description import build_gain_curve
from featsift.workflows.prepared_data import PreparedData
from featsift.workflows.run.directions import describe_model_directions
from featsift.workflows.run.feature_diagnostics import FeatureDiagnostics
from featsift.workflows.run.procedure import SearchResult

_MAX_RELATIVE_INTERVAL_WIDTH = 0.25
_MAX_PREDICTION_ERRORS = 10
_MAX_DROPPED_FEATURES = 2000


def build_run_result(
    prepared: PreparedData,
    search: SearchResult,
    diagnostics: FeatureDiagnostics,
    nested: BaselineComparison | None,
    model: list[str],
) -> RunResult:
    """Return the result of `search`. `model` holds the lines of the model's description."""
    outcome = search.outcome
    plan = search.plan
    predictions = search.predictions
    search_plan = search.search_predictions.plan
    metric = plan.metric
    stability = diagnostics.stability
    features = _build_selected_features(prepared, search, diagnostics)
    rule = search.final_fit.pipeline.decision_rule
    # The out-of-fold predictions of the saved model's candidate, from the first repeat.
    out_of_fold = (
        predictions.get_calibrated_predictions(outcome.best_index)[0]
        if len(search.final_fit.feature_indices)
        else predictions.dummy_predictions
    )
    test_row_count = len(prepared.test_data.target) if prepared.test_data else 0
    candidate_count = sum(
        len(entry.configuration.param_grid) for entry in search.configuration_scores
    )
    # The interval of a predefined split is for its test rows, not for a period.
    horizon = (
        UNSET
        if prepared.test_data
        else measure_horizon(predictions, prepared.data.roles.is_time_date)
    )
    method = "given-split" if prepared.test_data else "bootstrap"
    return RunResult(
        verdict=outcome.verdict,
        metric=plan.metric.name,
        n_rows=prepared.features.row_count + test_row_count,
        n_features=len(
            prepared.features.get_feature_indices(
                search.best_candidate.configuration.text_representation
            )
        ),
        outlier_count=prepared.outlier_count,
        estimate=round_interval(outcome.estimate, metric),
        all_features=round_interval(outcome.all_features, metric),
        reduced=round_interval(outcome.reduced, metric),
        gain=round_interval(outcome.gain, metric),
        adds_components=plan.candidates[
            outcome.best_reduced_index
        ].configuration.appends_components,
        guessing=round_value(predictions.dummy_score, metric.decimals),
        tolerance=round_value(outcome.tolerance, metric.decimals),
        choice=_build_selected_configuration(search),
        selected=[feature.name for feature in features],
        warnings=[
            *prepared.warning_records,
            *search.warning_records,
            *_build_estimate_warnings(search, stability, bool(horizon)),
        ],
        validation=ValidationSummary(
            method,
            search_plan.fold_count,
            search_plan.repeat_count,
            plan.seed,
            candidate_count,
            test_row_count,
            len(search.search_predictions.rows) if search_plan.max_selection_rows else 0,
            0 if predictions is search.search_predictions else len(predictions.rows),
            prepared.split_criteria,
        ),
        periods=_build_period_scores(prepared, search),
        horizon=horizon,
        stability=SelectionStability(round_or_none(stability.index), stability.resample_count)
        if stability
        else None,
        tradeoff=_build_tradeoff(prepared, search),
        curves=_build_score_curves(search.configuration_scores, plan.metric),
        raw_metrics={
            name: round_or_none(
                predictions.compute_uncorrected_score(outcome.best_index, other), other.decimals
            )
            for name, other in predictions.target.metrics.items()
        },
        features=features,
        dropped=_build_dropped_features(prepared, diagnostics),
        scored_by=_get_score_name(prepared, search),
        ig_curve=build_gain_curve(prepared.paper_protocol_counts),
        outlier_counts=prepared.outlier_counts,
        mistakes=_build_prediction_errors(prepared, search, out_of_fold, rule),
        **asdict(diagnose_predictions(predictions.target, out_of_fold, rule)),
        data=prepared.describe(),
        versions=get_library_versions(),
        nested=NestedValidation(
            *(
                round_interval(interval, metric)
                for interval in (nested.estimate, nested.baseline, nested.gain)
            )
        )
        if nested
        else UNSET,
        model=model,
    )


def _build_period_scores(
    prepared: PreparedData, search: SearchResult
) -> list[PeriodScore] | UnsetType:
    if "time" not in prepared.split_criteria or not len(search.final_fit.feature_indices):
        return UNSET
    return compute_period_scores(
        search.predictions, search.outcome.best_index, prepared.data.roles.is_time_date
    )


def round_interval(interval: Interval, metric: Metric) -> Interval:
    """Return `interval` rounded to the decimals of `metric`."""
    return Interval(**interval.to_dict(metric.decimals))


def _get_reducer_name(configuration: Configuration) -> str:
    return configuration.reducer.name if configuration.reducer else "none"


def _get_representation_name(configuration: Configuration) -> str | None:
    return (
        None
        if configuration.text_representation is None
        else configuration.text_representation.label
    )


def _get_size_unit(configuration: Configuration) -> str:
    """Return the unit of the configuration's subset size."""
    return "component" if configuration.is_projection else "feature"


def _build_selected_configuration(search: SearchResult) -> SelectedConfiguration:
    configuration, params = search.best_candidate
    components = search.final_fit.pipeline.components
    input_count = len(search.final_fit.feature_indices)
    if not input_count:
        learner = get_dummy_learner(search.predictions.target).name
        return SelectedConfiguration(reducer="none", learner=learner, n_features=0, settings={})
    return SelectedConfiguration(
        reducer=_get_reducer_name(configuration),
        learner=configuration.learner.name,
        n_features=input_count,
        level=str(configuration.subset_size),
        settings=params,
        weighting=configuration.weighting,
        n_components=len(components.projection.cumulative_variance_ratio) if components else None,
        variance=round_value(components.projection.cumulative_variance_ratio[-1])
        if components
        else None,
        terms=_get_representation_name(configuration),
        log_scale=search.final_fit.pipeline.log_transform is not None,
    )


def _get_score_name(prepared: PreparedData, search: SearchResult) -> str:
    reducer = search.best_candidate.configuration.reducer
    if reducer is None or search.final_fit.scores is None:
        return "ig"
    return (
        PARTIAL_SCORE_NAME
        if needs_partial_score(reducer) and len(get_covariate_indices(prepared.train_data))
        else reducer.name
    )


def _build_dropped_features(
    prepared: PreparedData, diagnostics: FeatureDiagnostics
) -> list[DroppedFeature]:
    """Return the unselected columns. Only significant terms are listed, to bound the file size."""
    is_column = np.arange(len(diagnostics.p_values)) < prepared.features.column_count
    is_column[: len(prepared.featurizer.columns)] = True
    dropped = np.setdiff1d(
        np.flatnonzero(is_column | (diagnostics.q_values <= Q_VALUE_THRESHOLD)),
        diagnostics.selected_indices,
    )
    dropped = dropped[
        np.argsort(diagnostics.p_values[dropped], kind="stable")[:_MAX_DROPPED_FEATURES]
    ]
    test_results = (
        round_to_significant_digits(values[dropped])
        for values in (diagnostics.p_values, diagnostics.q_values)
    )
    return list(map(DroppedFeature, prepared.features.names[dropped], *test_results, strict=True))


def _build_selected_features(
    prepared: PreparedData, search: SearchResult, diagnostics: FeatureDiagnostics
) -> list[SelectedFeature]:
    selected_indices = diagnostics.selected_indices
    scores = diagnostics.scores
    stability = diagnostics.stability
    metric = search.plan.metric
    losses = {
        index: round_interval(loss, metric)
        for index, loss in (diagnostics.permutation_importances or {}).items()
    }
    test_results = (
        round_to_significant_digits(values[selected_indices])
        for values in (diagnostics.p_values, diagnostics.q_values, diagnostics.missingness_p_values)
    )
    directions = describe_model_directions(prepared, search.final_fit, selected_indices)
    names = prepared.features.names
    kinds = prepared.features.get_feature_kinds()
    available_indices = prepared.features.get_feature_indices(
        search.best_candidate.configuration.text_representation
    )
    substitutes: list[list[int]] = [[]] * len(selected_indices)
    if stability:
        substitutes = find_correlated_substitutes(
            prepared.features.select_features(available_indices),
            np.searchsorted(available_indices, selected_indices),
        )
    return [
        SelectedFeature(
            names[feature],
            kinds[feature],
            None if np.isnan(score) else float(f"{score:.6g}"),
            direction,
            round_or_none(stability.frequency[feature]) if stability else None,
            [names[available_indices[other]] for other in indices],
            p_value,
            q_value,
            missingness_p_value,
            losses.get(feature),
        )
        for feature, score, direction, indices, p_value, q_value, missingness_p_value in zip(
            selected_indices.tolist(),
            scores.tolist(),
            directions,
            substitutes,
            *test_results,
            strict=True,
        )
    ]


def _build_estimate_warnings(
    search: SearchResult, stability: Stability | None, has_horizon: bool
) -> list[WarningRecord]:
    records = []
    estimate = search.outcome.estimate
    if stability and stability.index is not None and stability.index < MIN_STABILITY_INDEX:
        records.append(
            WarningRecord(
                "unstable-selection",
                "Resamples of the rows select different features (stability "
                f"{stability.index:.2f}). The estimate is valid, but interpret the feature list "
                "with caution.",
            )
        )
    metric = search.plan.metric
    metric_range = metric.unit if metric.is_regression else 1 - metric.min_value
    # More rows do not reduce the variation between periods, so it does not count here.
    sampling = search.outcome.mean_estimate if has_horizon else estimate
    if sampling.high - sampling.low > _MAX_RELATIVE_INTERVAL_WIDTH * metric_range:
        format_spec = ".3g" if metric.unit != 1 else ".2f"
        records.append(
            WarningRecord(
                "too-few-rows",
                f"The estimate could be anywhere from {estimate.low:{format_spec}} to "
                f"{estimate.high:{format_spec}}. Only more labelled rows will narrow that.",
            )
        )
    return records


def _build_tradeoff(prepared: PreparedData, search: SearchResult) -> list[TradeoffPoint]:
    points = []
    metric = search.plan.metric
    for entry in search.tradeoff:
        configuration = search.search_predictions.plan.candidates[entry.candidate].configuration
        available_count = len(
            prepared.features.get_feature_indices(configuration.text_representation)
        )
        size = (
            round(search.search_predictions.sizes[entry.candidate])
            if configuration.reducer
            else available_count
        )
        method = _get_reducer_name(configuration), configuration.learner.name
        intervals = round_interval(entry.estimate, metric), round_interval(entry.score_loss, metric)
        points.append(
            TradeoffPoint(
                size,
                str(configuration.subset_size),
                _get_size_unit(configuration),
                *method,
                *intervals,
                _get_representation_name(configuration),
            )
        )
    return sorted(points, key=lambda entry: entry.n_features)


def _build_score_curves(
    configuration_scores: list[ConfigurationScore], metric: Metric
) -> list[ScoreCurve]:
    """Return uncorrected scores per reducer and learner, with the best weighting at each size."""
    curves: dict[tuple[str, str, str], dict[SubsetSize, ConfigurationScore]] = {}
    scored = (entry for entry in configuration_scores if not np.isnan(entry.score))
    for entry in sorted(scored, key=lambda entry: (entry.row_count, -entry.loss)):
        curve_key = (
            _get_reducer_name(entry.configuration),
            entry.configuration.learner.name,
            _get_size_unit(entry.configuration),
        )
        curves.setdefault(curve_key, {})[entry.configuration.subset_size] = entry

    def build_point(entry: ConfigurationScore) -> CurvePoint:
        interval = Interval(*[entry.score] * 3).widen_to_wilson_interval(entry.row_count, metric)
        return CurvePoint(round(entry.size), entry.row_count, **interval.to_dict(metric.decimals))

    return [
        ScoreCurve(
            *curve_key,
            [
                build_point(entry)
                for entry in sorted(entries_by_size.values(), key=lambda entry: entry.size)
            ],
        )
        for curve_key, entries_by_size in sorted(curves.items())
    ]


def _build_prediction_errors(
    prepared: PreparedData, search: SearchResult, predictions: Array, rule: DecisionRule
) -> list[PredictionError]:
    target = search.predictions.target
    losses = search.predictions.losses[search.outcome.best_index]
    error_rows = find_error_rows(target, predictions, rule)
    worst = error_rows[np.argsort(-losses[error_rows], kind="stable")[:_MAX_PREDICTION_ERRORS]]
    worst = worst[np.sort(np.unique(search.predictions.rows[worst], return_index=True)[1])]
    row_ids = prepared.get_row_names()
    texts = prepared.data.table.drop_columns(prepared.excluded_columns).texts
    return [
        PredictionError(
            row_ids[row],
            *format_prediction(target, prediction_index, predictions, rule),
            " ".join(" ".join(text[row][:400] for text in texts.values()).split())[:160],
        )
        for prediction_index, row in zip(
            worst.tolist(), search.predictions.rows[worst].tolist(), strict=True
        )
    ]
