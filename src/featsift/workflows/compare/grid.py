"""Evaluation of a grid of configurations on one data set, tuned within the training rows."""

from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
from msgspec import structs

from featsift.arrays import Array
from featsift.execution.workers import WorkerPool
from featsift.features.labeled_data import LabeledData
from featsift.progress import Progress
from featsift.results.base import round_value
from featsift.results.compare import DatasetScore
from featsift.search.fold import Fold
from featsift.search.out_of_fold import MIN_ROWS_PER_PERIOD, compute_calibrated_losses
from featsift.search.plan import Configuration, Plan
from featsift.search.split_evaluation import (
    SplitOutput,
    evaluate_reduction,
    evaluate_split,
    group_by_ranking,
)
from featsift.stats.calibration import Calibration
from featsift.stats.metrics import METRICS, Metric
from featsift.stats.resampling import Split
from featsift.targets.base import Target

_EMPTY_KEY_FIELDS: dict[str, Any] = {"reducer": "", "level": "", "learner": "", "weighting": 0.0}


def evaluate_grid(
    data: LabeledData,
    plan: Plan,
    splits: list[Split],
    workers: WorkerPool,
    select_on_all_rows: bool = False,
) -> tuple[dict[int, DatasetScore], SplitOutput]:
    """Return the scores of each configuration that ran on all `splits`, and the diagnostics.

    The diagnostics are the failures and warnings. The caller fills in the keys of the scores, since
    one all-features configuration is listed under every reducer.
    """
    plan.check_memory(data, len(plan.configurations))
    results = workers.map(
        tune_and_test_split,
        data,
        [(plan, split) for split in splits],
        steps_per_task=len(plan.configurations),
        should_checkpoint=lambda result: result[0].has_no_failures(),
    )
    outputs = [output for output, _ in results]
    diagnostics = SplitOutput()
    for output in outputs:
        diagnostics.failures.update(output.failures)
        diagnostics.warning_records.extend(output.warning_records)
    dataset_scores = {
        index: _build_dataset_score(index, outputs, splits, data, plan.metric)
        for index in range(len(plan.configurations))
        if index not in diagnostics.failures
    }
    if select_on_all_rows:
        tuned_plans = [
            replace(plan, configurations=_fix_hyperparameters(plan, param_indices))
            for _, param_indices in results
        ]
        leaked_outputs = _evaluate_with_leakage(data, tuned_plans, splits)
        for index in dataset_scores:
            if all(index in output.configurations for output in leaked_outputs):
                leaked_score = _build_dataset_score(
                    index, leaked_outputs, splits, data, plan.metric
                )
                dataset_scores[index] = structs.replace(
                    dataset_scores[index],
                    score_selected_on_all_rows=leaked_score.score,
                    n_features_selected_on_all_rows=leaked_score.n_features,
                )
    return dataset_scores, diagnostics


def tune_and_test_split(
    data: LabeledData, task: tuple[Plan, Split], progress: Progress
) -> tuple[SplitOutput, list[int]]:
    """Return the test output of the split in `task` and the chosen hyperparameter indices.

    Hyperparameters are chosen on one validation fold held out of the training rows.
    """
    plan, split = task
    param_indices = [len(configuration.param_grid) // 2 for configuration in plan.configurations]
    needs_calibration = plan.metric.input_kind == "predictions" and not plan.metric.is_regression
    tunable_indices = [
        index
        for index, configuration in enumerate(plan.configurations)
        if len(configuration.param_grid) > 1 or needs_calibration
    ]
    calibrations: dict[int, tuple[Array, Array]] = {}
    train = data.take(split.train)
    if tunable_indices and train.resampling.group_count > 1:
        validation_split = train.make_splits(3 if plan.fold_count <= 4 else 4, 1, split.seed)[0]
        validation_output = evaluate_split(
            train,
            replace(plan, configurations=[plan.configurations[i] for i in tunable_indices]),
            validation_split,
        )
        target = train.target.take(validation_split.test)
        for index, evaluation in validation_output.configurations.items():
            param_indices[tunable_indices[index]] = best = _select_best_params(
                evaluation.scores, target, plan.metric
            )
            if needs_calibration:
                calibration = _compute_smooth_losses(
                    evaluation.scores[[best]], target, plan.metric
                )[1]
                calibrations[tunable_indices[index]] = (
                    calibration.slopes[0, 0],
                    calibration.intercepts[0, :, 0],
                )
    output = evaluate_split(
        data,
        replace(plan, configurations=_fix_hyperparameters(plan, param_indices)),
        split,
        progress,
    )
    for index in calibrations.keys() & output.configurations.keys():
        slope, intercepts = calibrations[index]
        evaluation = output.configurations[index]
        output.configurations[index] = replace(
            evaluation, scores=slope * evaluation.scores + intercepts
        )
    return output, param_indices


def _fix_hyperparameters(plan: Plan, param_indices: list[int]) -> list[Configuration]:
    return [
        replace(configuration, param_grid=[configuration.param_grid[i]])
        for configuration, i in zip(plan.configurations, param_indices, strict=True)
    ]


def _select_best_params(scores: Array, target: Target, metric: Metric) -> int:
    """Return the index of the best of `scores` by `metric`.

    Ties, which are frequent on a small validation fold, are broken by the Brier loss.
    """
    if metric.input_kind == "predictions":
        return int(_compute_smooth_losses(scores, target, metric)[0].mean(axis=1).round(5).argmin())
    values = np.nan_to_num(
        [target.compute_score(metric, candidate_scores) for candidate_scores in scores]
    )
    tied = np.flatnonzero(values >= values.max() - 1e-12)
    if len(tied) == 1:
        return int(tied[0])
    losses = [
        _compute_scaled_loss(candidate_scores, target, metric) for candidate_scores in scores[tied]
    ]
    return int(tied[np.round(losses, 5).argmin()])


def _compute_scaled_loss(scores: Array, target: Target, metric: Metric) -> float:
    """Return the Brier loss of `scores` at the maximum-likelihood slope.

    No intercept is fitted: it would hide a bias that affects the test rows, whose labels are
    predicted from the raw scores.
    """
    weights = np.column_stack(
        [subproblem.weights for subproblem in target.split_subproblems(metric.balance)]
    )
    scores = scores.astype(np.float64)
    y_true = 1.0 * target.outputs
    scores /= np.abs(scores).max() or 1.0  # so that scores which differ only in scale stay tied
    # The targets are smoothed as in Platt scaling.
    smoothed_targets = y_true + (target.apply_link(0 * y_true) - y_true) / (weights.size + 2)

    def compute_gradient(slope: float) -> float:
        return float(
            (weights * (target.apply_link(slope * scores) - smoothed_targets) * scores).sum()
        )

    slope = 0.0
    for _ in range(40):  # Newton's method
        current_gradient = compute_gradient(slope)
        step_size = 1e-6 * max(slope, 1.0)
        if (curvature := (compute_gradient(slope + step_size) - current_gradient) / step_size) <= 0:
            break
        previous = slope
        slope = max(slope - current_gradient / curvature, slope / 2)
        if abs(slope - previous) <= slope / 100:
            break
    return float(
        (weights * (target.apply_link(slope * scores) - y_true) ** 2).sum(axis=1).mean() / 2
    )


def _compute_smooth_losses(
    scores: Array, target: Target, metric: Metric
) -> tuple[Array, Calibration]:
    return compute_calibrated_losses(
        scores[:, None], target, np.zeros(scores.shape[1], np.int64), metric
    )


def _evaluate_with_leakage(
    data: LabeledData, plans: list[Plan], splits: list[Split]
) -> list[SplitOutput]:
    """Evaluate `splits` with reducers fitted on all rows, to measure the bias of that leakage."""
    full_fold = Fold(data, plans[0], plans[0].seed)
    configurations = plans[0].configurations
    balance = plans[0].metric.balance
    outputs = [SplitOutput() for _ in splits]
    for indices in group_by_ranking(configurations):
        first = configurations[indices[0]]
        reduction = full_fold.fit_reducer(
            first.reducer, first.learner, [configurations[i].subset_size for i in indices]
        )
        for plan, split, output in zip(plans, splits, outputs, strict=True):
            subproblems = data.target.take(split.train).split_subproblems(balance, split.seed)
            training_reduction = replace(reduction, train=reduction.train.take(split.train))
            evaluate_reduction(
                training_reduction,
                data.target,
                subproblems,
                full_fold.train.take(split.test),
                plan,
                indices,
                output,
            )
    return outputs


def _build_dataset_score(
    index: int,
    outputs: list[SplitOutput],
    splits: list[Split],
    data: LabeledData,
    metric: Metric,
) -> DatasetScore:
    target = data.target
    is_time_ordered = bool(data.resampling.split_periods(1))
    evaluations = [output.configurations[index] for output in outputs]
    scores = [evaluation.scores[0] for evaluation in evaluations]
    test_indices = [split.test for split in splits]

    def compute_score(metric: Metric, rows: Array, scores: Array) -> float:
        predictions = target.apply_link(scores) if metric.input_kind == "predictions" else scores
        return target.take(rows).compute_score(metric, predictions)

    def compute_fold_scores(metric: Metric) -> list[float]:
        """Return the score of each fold, except folds without the classes that `metric` needs."""
        split_scores = (
            compute_score(metric, *pair) for pair in zip(test_indices, scores, strict=True)
        )
        return [score for score in split_scores if not np.isnan(score)]

    def compute_overall_score(metric: Metric) -> float:
        rows = np.concatenate(test_indices)
        pooled = np.concatenate(scores)
        if (
            is_time_ordered
            and metric.is_regression
            and min(map(len, test_indices)) < MIN_ROWS_PER_PERIOD
        ):
            # R² is unstable on few rows, so short periods are merged, as in `run`.
            count = min(len(test_indices), len(rows) // MIN_ROWS_PER_PERIOD)
            periods = data.resampling.take(rows).split_periods(count) if count > 1 else []
            split_scores = np.array(
                [
                    compute_score(metric, rows[period.rows], pooled[period.rows])
                    for period in periods
                ]
            )
            valid_scores = split_scores[~np.isnan(split_scores)]
            score = (
                float(valid_scores.mean())
                if len(valid_scores)
                else compute_score(metric, rows, pooled)
            )
            return round_value(score, metric.decimals)
        # Ranks are comparable only within one model, and a mean only within one period.
        if (metric.input_kind == "ranks" or is_time_ordered) and compute_fold_scores(metric):
            return round_value(float(np.mean(compute_fold_scores(metric))), metric.decimals)
        return round_value(compute_score(metric, rows, pooled), metric.decimals)

    is_projection = evaluations[0].variance is not None
    secondary_scores: dict[str, Any] = {
        name.replace("-", "_"): compute_overall_score(METRICS[name])
        for name in target.secondary_metrics
    }
    return DatasetScore(
        "",
        **_EMPTY_KEY_FIELDS,
        score=compute_overall_score(metric),
        n_features=round(fmean(evaluation.input_count for evaluation in evaluations)),
        fold_scores=[round(score, metric.decimals) for score in compute_fold_scores(metric)],
        n_components=round(fmean(evaluation.size for evaluation in evaluations))
        if is_projection
        else None,
        variance=round_value(fmean(evaluation.variance or 0.0 for evaluation in evaluations))
        if is_projection
        else None,
        **secondary_scores,
    )
