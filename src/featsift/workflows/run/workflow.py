"""The `run` workflow: from a labeled data set to a model that contains its result."""

from dataclasses import replace

import numpy as np
from msgspec import UNSET, structs

from featsift.data.dataset import Dataset
from featsift.execution.workers import WorkerPool, limit_blas_threads
from featsift.features.featurizer import FeatureOptions
from featsift.features.protocol import ExperimentProtocol
from featsift.model.model import Model
from featsift.results.run import ForcedColumnsSummary
from featsift.search.options import SearchOptions
from featsift.workflows.adjustment import (
    check_covariates,
    get_adjusted_feature_indices,
    resolve_adjusted_columns,
)
from featsift.workflows.preparation import prepare_data
from featsift.workflows.run.feature_diagnostics import compute_feature_diagnostics
from featsift.workflows.run.holdout_evaluation import (
    evaluate_forced_features,
    evaluate_on_test_set,
    run_nested_cross_validation,
)
from featsift.workflows.run.parameters import serialize_parameters
from featsift.workflows.run.procedure import build_tradeoff_specs, run_search
from featsift.workflows.run.reference_scores import compute_auc, compute_baseline
from featsift.workflows.run.summary import build_run_result, round_interval
from featsift.workflows.run.text_summary import add_text_summary

_MAX_DESCRIBED_WEIGHTS = 15
_MAX_DESCRIPTION_LINES = 400


@limit_blas_threads()
def train_model(
    data: Dataset,
    search_options: SearchOptions,
    feature_options: FeatureOptions,
    workers: WorkerPool,
) -> Model:
    """Prepare `data`, run the search and its diagnostics, and return the fitted model."""
    workers.progress.start_stage(1, "Extracting features")
    adjusted_columns = resolve_adjusted_columns(data, search_options.adjust)
    forced_columns = [*search_options.keep, *adjusted_columns]
    prepared = prepare_data(
        data,
        feature_options.with_protocol(ExperimentProtocol.SEARCH),
        search_options.keep,
        workers,
        search_options.splitter,
        adjusted_columns=adjusted_columns,
    )
    covariate_indices = get_adjusted_feature_indices(adjusted_columns, prepared)
    warning_records = check_covariates(prepared.train_data, covariate_indices)
    prepared = replace(prepared, warning_records=prepared.warning_records + warning_records)
    search = run_search(prepared.train_data, search_options, workers)
    if prepared.test_data:
        search = evaluate_on_test_set(search, prepared.train_data, prepared.test_data)

    final_fit = search.final_fit
    forced_summary = None
    diagnostics = compute_feature_diagnostics(
        prepared, search, covariate_indices, search_options.time_limit, workers
    )
    if forced_columns and not prepared.train_data.is_forced.all():
        comparison = evaluate_forced_features(
            search, prepared.train_data, prepared.test_data, workers
        )
        forced_summary = ForcedColumnsSummary(
            list(dict.fromkeys(forced_columns)),
            adjusted_columns,
            round_interval(comparison.baseline, search.plan.metric),
            round_interval(comparison.gain, search.plan.metric),
        )
    nested = None
    if search_options.validation == "nested":
        nested = run_nested_cross_validation(
            prepared.train_data, search_options, search.plan, workers
        )

    featurizer = prepared.featurizer.select_features(np.sort(final_fit.feature_indices))
    schema = replace(featurizer.build_schema(prepared.data.table), header=data.table.header)
    schema = schema.with_extrapolation_limits(featurizer.columns, final_fit.pipeline.extrapolation)
    target = prepared.target.drop_rows()
    parameters = serialize_parameters(search_options, feature_options)
    description, longer_description = (
        final_fit.pipeline.describe(
            featurizer.names,
            featurizer.extend_categories(schema),
            target,
            _MAX_DESCRIBED_WEIGHTS + extra_count,
        )
        for extra_count in (0, 1)
    )
    summary = structs.replace(
        build_run_result(
            prepared, search, diagnostics, nested, description[:_MAX_DESCRIPTION_LINES]
        ),
        positive_label=UNSET if target.positive_label is None else target.positive_label,
        baseline=compute_baseline(prepared, search),
        auc=compute_auc(prepared, search),
        given=forced_summary or UNSET,
        model_is_cut=description[:_MAX_DESCRIPTION_LINES] != longer_description,
    )
    return Model(
        schema,
        featurizer,
        final_fit.pipeline,
        target,
        add_text_summary(summary, prepared, diagnostics, search.plan.metric),
        data.target,
        prepared.id_columns,
        parameters | {"positive_label": data.positive_label},
        fit_spec=search.fit_spec if search.fit_spec.is_storable else None,
        tradeoff_specs=build_tradeoff_specs(search, prepared.train_data),
    )
