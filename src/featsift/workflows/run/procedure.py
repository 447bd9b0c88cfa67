"""The stages of a search: plan, cross-validate, select, validate the finalists and refit."""

from dataclasses import dataclass, replace
from functools import cached_property

from featsift.arrays import Array
from featsift.errors import InputError, format_option
from featsift.execution.workers import WorkerPool
from featsift.features.labeled_data import LabeledData
from featsift.model.fit_spec import FitSpec
from featsift.search.estimates import SizeEstimate, estimate_each_size
from featsift.search.fit_specs import build_dummy_fit_spec, build_fit_spec
from featsift.search.options import SearchOptions
from featsift.search.out_of_fold import OutOfFoldPredictions
from featsift.search.plan import Candidate, Configuration, Plan
from featsift.search.planner import build_search_plan
from featsift.search.racing import ConfigurationScore, CrossValidationResult, cross_validate_plan
from featsift.search.refit import RefitResult, refit_pipeline
from featsift.search.subsampling import plan_holdout_validation, select_search_rows
from featsift.search.time_budget import TimeBudget
from featsift.search.verdict import SelectionOutcome, select_best_candidate
from featsift.targets.base import Target
from featsift.targets.sample_weights import warn_unsupported_sample_weight
from featsift.warning_records import WarningRecord


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    """The predictions, the verdict and the final fit of a search."""

    predictions: OutOfFoldPredictions
    """The predictions that `outcome` is computed from."""
    search_predictions: OutOfFoldPredictions
    """Those of the whole plan. They differ from `predictions` only after holdout validation."""
    configuration_scores: list[ConfigurationScore]
    outcome: SelectionOutcome
    final_fit: RefitResult
    warning_records: list[WarningRecord]
    validation_data: LabeledData
    """The data whose splits produced `predictions`."""
    fit_spec: FitSpec
    """The spec of `final_fit`."""

    @property
    def plan(self) -> Plan:
        return self.predictions.plan

    @property
    def best_candidate(self) -> Candidate:
        return self.plan.candidates[self.outcome.best_index]

    @cached_property
    def tradeoff(self) -> list[SizeEstimate]:
        """The best candidate of each subset size in `search_predictions`."""
        return estimate_each_size(
            self.search_predictions, self.best_candidate.configuration.subset_size
        )


@dataclass(frozen=True, kw_only=True)
class _Selection:
    """An outcome, with the predictions and the data that it was computed from."""

    data: LabeledData
    predictions: OutOfFoldPredictions
    outcome: SelectionOutcome

    @property
    def best_configuration(self) -> Configuration:
        return self.predictions.plan.candidates[self.outcome.best_index].configuration


def run_search(data: LabeledData, options: SearchOptions, workers: WorkerPool) -> SearchResult:
    """Select the best candidate for `data` under `options`, and refit it."""
    budget = TimeBudget.start(options.time_limit)
    rows = select_search_rows(data, options)
    is_subsampled = len(rows) < len(data.target)
    search_data = data.take(rows) if is_subsampled else data
    search_options = replace(options, time_limit=budget.get_search_seconds(is_subsampled))
    race = cross_validate_plan(search_data, build_search_plan(search_data, search_options), workers)
    if is_subsampled:
        race = _map_to_full_data(race, rows)
    selection = _select_candidate(search_data, race, options)

    train = data
    if is_subsampled:
        fit_seconds = selection.best_configuration.estimate_seconds(data.shape)
        if not budget.allows_fit(fit_seconds):
            train = search_data
        elif budget.allows_holdout_validation(fit_seconds):
            selection = _validate_finalists(data, rows, selection, options, workers)

    workers.progress.start_stage(1, "Fitting the final model")
    spec = _build_final_spec(selection, train, budget)
    final_fit = refit_pipeline(train, spec, budget.deadline)
    return SearchResult(
        predictions=selection.predictions,
        search_predictions=race.predictions,
        configuration_scores=race.configuration_scores,
        outcome=selection.outcome,
        final_fit=final_fit,
        warning_records=[
            *race.predictions.plan.warning_records,
            *dict.fromkeys(race.warning_records or final_fit.warning_records),
            *_warn_ignored_weights(selection.best_configuration, options, train.target),
        ],
        validation_data=selection.data,
        fit_spec=spec,
    )


def _map_to_full_data(race: CrossValidationResult, rows: Array) -> CrossValidationResult:
    """Convert indices into the subsample `rows` to indices into the full data.

    Later fits on the full data also get a limit on the rows that their reducer uses.
    """
    predictions = race.predictions
    plan = replace(predictions.plan, max_selection_rows=2 * len(rows))
    return replace(race, predictions=replace(predictions, plan=plan, rows=rows[predictions.rows]))


def _select_candidate(
    data: LabeledData, race: CrossValidationResult, options: SearchOptions
) -> _Selection:
    requires_reduction = options.requires_reduction(len(data.features))
    if requires_reduction and not race.predictions.is_reduced.any():
        limit = format_option("max_features", options.max_features)
        message = f"No configuration that satisfies {limit} completed."
        raise InputError(" ".join([message, *map(str, race.warning_records)]))
    outcome = select_best_candidate(race.predictions, requires_reduction)
    return _Selection(data=data, predictions=race.predictions, outcome=outcome)


def _validate_finalists(
    data: LabeledData,
    search_rows: Array,
    selection: _Selection,
    options: SearchOptions,
    workers: WorkerPool,
) -> _Selection:
    """Select again on rows outside `search_rows`. Return `selection` if no such split exists."""
    holdout = plan_holdout_validation(data, search_rows, selection.predictions, selection.outcome)
    if holdout is None:
        return selection
    race = cross_validate_plan(holdout.data, holdout.plan, workers, "Validating on holdout rows")
    outcome = select_best_candidate(
        race.predictions, options.requires_reduction(len(data.features))
    )
    return _Selection(data=holdout.data, predictions=race.predictions, outcome=outcome)


def _build_final_spec(selection: _Selection, train: LabeledData, budget: TimeBudget) -> FitSpec:
    if selection.outcome.verdict == "no-signal":
        return build_dummy_fit_spec(selection.predictions)
    return build_fit_spec(selection.predictions, selection.outcome.best_index, train.shape, budget)


def _warn_ignored_weights(
    best: Configuration, options: SearchOptions, target: Target
) -> list[WarningRecord]:
    """Warn only about the methods that the user specified and those of `best`."""
    methods = [*(options.reducers or ()), *(options.learners or ()), best.reducer, best.learner]
    methods_by_name = {method.name: method for method in methods if method}
    return warn_unsupported_sample_weight(methods_by_name.values(), target)


def build_tradeoff_specs(search: SearchResult, data: LabeledData) -> dict[str, FitSpec]:
    """Return the storable spec of each subset size, by the size's name."""
    predictions = search.search_predictions
    specs = {}
    for entry in search.tradeoff:
        spec = build_fit_spec(predictions, entry.candidate, data.shape)
        if spec.is_storable:
            configuration = predictions.plan.candidates[entry.candidate].configuration
            specs[str(configuration.subset_size)] = spec
    return specs
