"""Conversion between a candidate of a search and a `FitSpec`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from featsift.errors import InputError
from featsift.features.protocol import ExperimentProtocol
from featsift.features.sources.terms import TextRepresentation
from featsift.learners.catalog import find_learner
from featsift.methods import Method, ProblemShape
from featsift.model.fit_spec import FitSpec, PipelineSpec
from featsift.reducers.catalog import find_reducer
from featsift.search.out_of_fold import OutOfFoldPredictions
from featsift.search.plan import Configuration, Plan
from featsift.search.subset_sizes import SubsetSize
from featsift.search.time_budget import UNLIMITED_BUDGET, TimeBudget
from featsift.targets.base import Target


def build_dummy_fit_spec(predictions: OutOfFoldPredictions) -> FitSpec:
    """Return the spec of the dummy model, which reads no features."""
    rule = predictions.fit_decision_rule(None)
    return FitSpec(pipeline=None, decision_rule=rule, dummy_decision_rule=rule)


def build_fit_spec(
    predictions: OutOfFoldPredictions,
    candidate_index: int,
    shape: ProblemShape,
    budget: TimeBudget = UNLIMITED_BUDGET,
) -> FitSpec:
    """Return the spec of the candidate at `candidate_index`, for a training set of `shape`.

    A cheap fit without a time limit uses the learner's slower refit hyperparameters.
    """
    plan = predictions.plan
    kind = predictions.target.kind
    configuration, hyperparameters = plan.candidates[candidate_index]
    if budget.allows_slow_refit(configuration.estimate_seconds(shape)):
        hyperparameters = configuration.learner.get_refit_params(hyperparameters)
    reducer = configuration.reducer
    pipeline = PipelineSpec(
        reducer=None if reducer is None else _to_catalog_name(reducer, find_reducer, kind),
        subset_size=_format_exact_size(configuration.subset_size),
        learner=_to_catalog_name(configuration.learner, find_learner, kind),
        weighting=configuration.weighting,
        text_representation=None
        if configuration.text_representation is None
        else int(configuration.text_representation),
        hyperparameters=hyperparameters,
        metric=plan.metric.name,
        seed=plan.seed,
        term_weights=plan.term_weights,
        protocol=plan.protocol.value,
        max_selection_rows=plan.max_selection_rows,
    )
    return replace(
        build_dummy_fit_spec(predictions),
        pipeline=pipeline,
        calibration_slope=float(predictions.calibration.slopes[candidate_index, 0]),
        calibration_intercepts=predictions.calibration.intercepts[candidate_index, :, 0],
        decision_rule=predictions.fit_decision_rule(candidate_index),
    )


def build_refit_plan(pipeline: PipelineSpec, target: Target) -> Plan:
    """Return a plan whose only candidate is `pipeline`, with its methods resolved for `target`."""
    reducer = pipeline.reducer
    representation = pipeline.text_representation
    configuration = Configuration(
        reducer=None if reducer is None else find_reducer(reducer).resolve_for_target(target.kind),
        subset_size=_parse_exact_size(pipeline.subset_size),
        learner=find_learner(pipeline.learner).resolve_for_target(target.kind),
        param_grid=[pipeline.hyperparameters],
        weighting=pipeline.weighting,
        text_representation=None if representation is None else TextRepresentation(representation),
    )
    return Plan(
        configurations=[configuration],
        metric=target.metrics[pipeline.metric],
        fold_count=1,
        repeat_count=1,
        seed=pipeline.seed,
        term_weights=pipeline.term_weights,
        protocol=ExperimentProtocol(pipeline.protocol),
        max_selection_rows=pipeline.max_selection_rows,
    )


def _format_exact_size(size: SubsetSize) -> str:
    """Return text that `_parse_exact_size` inverts. `str` rounds a percentage to six digits."""
    if size.percent is None:
        return str(size)
    return f"{'without-' * size.is_ablation}{np.format_float_positional(size.percent, trim='-')}%"


def _parse_exact_size(text: str) -> SubsetSize:
    """Also accept 0, which the planner uses if the forced features reach `max_features`."""
    return SubsetSize(0) if text == "0" else SubsetSize.parse(text)


def _to_catalog_name[M: Method](
    method: M, find_method: Callable[[str], M], target_kind: str
) -> str | M:
    """Return the name of `method` if the catalog reconstructs it exactly, or else `method`."""
    try:
        resolved = find_method(method.name).resolve_for_target(target_kind)
    except InputError:
        return method
    return method.name if resolved == method and vars(resolved) == vars(method) else method
