"""Evaluation of a search on rows that it did not see: a test set, or outer folds."""

from dataclasses import replace

import numpy as np

from featsift.arrays import Array
from featsift.execution.workers import WorkerPool
from featsift.features.labeled_data import LabeledData
from featsift.search.estimates import BaselineComparison, estimate_gain_over_baseline
from featsift.search.fit_specs import build_fit_spec
from featsift.search.options import SearchOptions
from featsift.search.out_of_fold import OutOfFoldPredictions
from featsift.search.plan import Configuration, Plan
from featsift.search.racing import cross_validate_plan
from featsift.search.refit import refit_pipeline
from featsift.search.subset_sizes import ALL_FEATURES
from featsift.search.verdict import select_best_candidate
from featsift.stats.intervals import Interval, compute_min_half_width
from featsift.workflows.run.procedure import SearchResult, run_search

_OUTER_FOLD_COUNT = 5


def evaluate_on_test_set(
    search: SearchResult, train: LabeledData, test: LabeledData
) -> SearchResult:
    """Return `search` with its intervals recomputed on `test`. The verdict does not change."""
    outcome = search.outcome
    final = search.final_fit.predict_metric_input(search.plan.metric, train, test)
    reduced, baseline = (
        final
        if candidate == outcome.best_index and outcome.verdict != "no-signal"
        else _refit_and_predict(search.predictions, candidate, train, test)
        for candidate in (outcome.best_reduced_index, outcome.best_baseline_index)
    )
    comparison = _compare_predictions(reduced, baseline, test, search.plan)
    outcome = replace(
        outcome,
        estimate=_compare_predictions(final, baseline, test, search.plan).estimate,
        reduced=comparison.estimate,
        all_features=comparison.baseline,
        gain=comparison.gain,
    )
    return replace(search, outcome=outcome)


def evaluate_forced_features(
    search: SearchResult, train: LabeledData, test: LabeledData | None, workers: WorkerPool
) -> BaselineComparison:
    """Compare the selected model with a baseline that uses only the forced features."""
    forced_indices = np.flatnonzero(train.is_forced)
    data = search.validation_data.select_features(forced_indices)
    best = search.best_candidate.configuration
    # The default learner may suit so few features better than the winner's does.
    learners = dict.fromkeys(
        [search.search_predictions.plan.configurations[0].learner, best.learner]
    )
    configurations = [
        Configuration(
            reducer=None,
            subset_size=ALL_FEATURES,
            learner=learner,
            param_grid=learner.get_param_grid_for_shape(data.shape),
            text_representation=best.text_representation,
        )
        for learner in learners
    ]
    plan = replace(search.plan, configurations=configurations, time_limit=None)
    predictions = cross_validate_plan(data, plan, workers, "Scoring the forced columns").predictions
    if not test:
        return estimate_gain_over_baseline(predictions, search.predictions, search.outcome)
    final = search.final_fit.predict_metric_input(plan.metric, train, test)
    baseline = _refit_and_predict(
        predictions,
        select_best_candidate(predictions).best_baseline_index,
        train.select_features(forced_indices),
        test.select_features(forced_indices),
    )
    return _compare_predictions(final, baseline, test, plan)


def run_nested_cross_validation(
    data: LabeledData, options: SearchOptions, plan: Plan, workers: WorkerPool
) -> BaselineComparison:
    """Repeat the whole search inside outer folds, and compare its models with all features."""
    splits = data.make_splits(_OUTER_FOLD_COUNT, 1, plan.seed + 1)
    model_predictions = []
    baseline_predictions = []
    for split in splits:
        train = data.take(split.train)
        test = data.take(split.test)
        search = run_search(train, replace(options, metric=plan.metric.name), workers)
        baseline_index = search.outcome.best_baseline_index
        model_predictions.append(search.final_fit.predict_metric_input(plan.metric, train, test))
        baseline_predictions.append(
            _refit_and_predict(search.predictions, baseline_index, train, test)
        )
    test_data = data.take(np.concatenate([split.test for split in splits]))
    return _compare_predictions(
        np.concatenate(model_predictions), np.concatenate(baseline_predictions), test_data, plan
    )


def _refit_and_predict(
    predictions: OutOfFoldPredictions, candidate: int, train: LabeledData, test: LabeledData
) -> Array:
    fit = refit_pipeline(train, build_fit_spec(predictions, candidate, train.shape))
    return fit.predict_metric_input(predictions.plan.metric, train, test)


def _compare_predictions(
    model_predictions: Array, baseline_predictions: Array, test: LabeledData, plan: Plan
) -> BaselineComparison:
    """Return paired bootstrap intervals for two models' predictions of `test`."""
    metric = plan.metric
    target = test.target
    # The first row of weights is the original sample.
    weights = np.vstack([np.ones(len(target)), test.resampling.draw_bootstrap_weights(plan.seed)])
    model_scores, baseline_scores = (
        target.compute_metric(metric, predictions, target.apply_sample_weight(weights))
        for predictions in (model_predictions, baseline_predictions)
    )
    sample_size = (
        target.compute_effective_sample_size(test.resampling.group_ids, metric)
        * target.effective_sample_fraction
    )
    estimate, baseline = (
        Interval.from_bootstrap(scores, scores[0]).widen_to_wilson_interval(sample_size, metric)
        for scores in (model_scores, baseline_scores)
    )
    gains = metric.sign * (model_scores - baseline_scores)
    gain = Interval.from_bootstrap(gains, gains[0]).widen_to_half_width(
        compute_min_half_width(sample_size, metric, baseline_scores[0])
    )
    return BaselineComparison(estimate=estimate, baseline=baseline, gain=gain)
