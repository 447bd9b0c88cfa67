"""Racing: cross-validation of a plan in stages, with pruning after each stage.

The stage boundaries are fixed, so the result does not depend on the number of workers.
"""

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from featsift.arrays import Array
from featsift.errors import InputError, format_count
from featsift.execution.workers import WorkerPool
from featsift.features.labeled_data import LabeledData
from featsift.progress import Progress
from featsift.search.out_of_fold import OutOfFoldPredictions
from featsift.search.plan import Configuration, Plan
from featsift.search.pruning import MIN_PRUNING_ROW_COUNT, find_prunable_candidates
from featsift.search.split_evaluation import (
    ConfigurationOutput,
    FoldCache,
    SplitOutput,
    evaluate_split,
    group_by_ranking,
)
from featsift.search.time_budget import TimeBudget
from featsift.stats.resampling import Split
from featsift.warning_records import WarningRecord, deduplicate_warnings

_MIN_SINGLE_FOLD_STAGE_ROWS = 400


@dataclass(frozen=True, kw_only=True)
class ConfigurationScore:
    """A configuration's best uncorrected score. It is biased, so it is never an estimate."""

    configuration: Configuration
    size: float
    score: float
    loss: float
    row_count: int
    """The number of rows that it was scored on: fewer than all, if it was pruned."""


@dataclass(frozen=True, kw_only=True)
class CrossValidationResult:
    """The output of `cross_validate_plan`."""

    predictions: OutOfFoldPredictions
    """Only the candidates that ran on every split."""
    configuration_scores: list[ConfigurationScore]
    """Pruned configurations are included."""
    warning_records: list[WarningRecord]


@dataclass(frozen=True)
class ActiveConfiguration:
    """A configuration with its unpruned hyperparameters, and its output on each split so far."""

    configuration: Configuration
    outputs: list[ConfigurationOutput]

    def select_params(self, mask: Array) -> ActiveConfiguration:
        """Return a copy with only the entries of the parameter grid where `mask` is true."""
        param_grid = [self.configuration.param_grid[index] for index in np.flatnonzero(mask)]
        outputs = [replace(output, scores=output.scores[mask]) for output in self.outputs]
        return ActiveConfiguration(replace(self.configuration, param_grid=param_grid), outputs)


class _SharedInput(NamedTuple):
    data: LabeledData
    fold_cache: FoldCache


class _SplitTask(NamedTuple):
    plan: Plan
    split: Split
    deadline: float | None


def cross_validate_plan(
    data: LabeledData, plan: Plan, workers: WorkerPool, description: str = "Cross-validating"
) -> CrossValidationResult:
    """Race the candidates of `plan` on `data`. `description` labels the progress bar."""
    plan.check_memory(data, len(plan.candidates))
    race = _Race(data, plan, workers)
    split_count = len(race.splits)
    fold_count = race.fold_count
    workers.progress.start_stage(split_count * len(plan.configurations), description)
    budget = TimeBudget.start(plan.time_limit)
    start = budget.start_time
    end = budget.cross_validation_deadline
    scoring_seconds = 0.0
    for stop in race.get_stage_ends():
        completed = race.completed_count
        if (
            end
            and completed >= fold_count
            and (time.time() - start) * stop / completed > end - start
        ):
            break
        # The first fold gets an equal fraction of the time, which determines what the others run.
        # They reserve time for scoring, which with many classes takes longer than fitting.
        deadline = end and (
            end - scoring_seconds if completed else start + (end - start) / fold_count
        )
        race.run_stage(stop, deadline)
        scoring_start = time.time()
        predictions = race.collect_predictions()
        race.record_scores(predictions)
        if stop < split_count and len(predictions.rows) >= MIN_PRUNING_ROW_COUNT:
            race.prune_candidates(predictions)
        scoring_seconds = (
            (time.time() - scoring_start)
            * max(fold_count / stop, 1)
            * race.active_candidate_count
            / len(predictions.scores)
        )
    return CrossValidationResult(
        predictions=predictions,
        configuration_scores=list(race.scores.values()),
        warning_records=race.build_warnings(),
    )


class _Race:
    """The state of a race. Dictionaries are keyed by index in `plan.configurations`."""

    def __init__(self, data: LabeledData, plan: Plan, workers: WorkerPool) -> None:
        self.splits = data.make_splits(plan.fold_count, plan.repeat_count, plan.seed)
        self.repeat_count = self.splits[-1].repeat + 1
        self.fold_count = len(self.splits) // self.repeat_count
        self.completed_count = 0
        self.scores: dict[int, ConfigurationScore] = {}
        self._plan = plan
        self._workers = workers
        self._shared = _SharedInput(data, FoldCache())
        self._active = {
            index: ActiveConfiguration(configuration, [])
            for index, configuration in enumerate(plan.configurations)
        }
        self._warning_records: list[WarningRecord] = []
        self._failures: dict[int, str] = {}
        self._timeout_count = 0

    @property
    def active_candidate_count(self) -> int:
        return sum(len(active.configuration.param_grid) for active in self._active.values())

    def get_stage_ends(self) -> list[int]:
        """Return the number of completed splits after each stage."""
        ends = {self.fold_count * (repeat + 1) for repeat in range(self.repeat_count)}
        ends.add(min(2, self.fold_count))
        if self._plan.time_limit or len(self.splits[0].test) >= _MIN_SINGLE_FOLD_STAGE_ROWS:
            ends.add(1)
        return sorted(ends)

    def run_stage(self, stop: int, deadline: float | None) -> None:
        """Evaluate the splits before `stop`, and drop the configurations that fail or time out."""
        splits = self.splits[self.completed_count : stop]
        inactive_count = len(self._plan.configurations) - len(self._active)
        self._workers.progress.advance(inactive_count * len(splits))
        for batch, output in self._evaluate_splits(splits, deadline):
            self._warning_records += output.warning_records
            self._failures |= {batch[index]: reason for index, reason in output.failures.items()}
            for index, configuration_output in output.configurations.items():
                self._active[batch[index]].outputs.append(configuration_output)
        unfinished = {index for index, active in self._active.items() if len(active.outputs) < stop}
        self._timeout_count += len(unfinished - set(self._failures))
        for index in unfinished:
            del self._active[index]
        if not any(active.configuration.reducer is None for active in self._active.values()):
            records = self._plan.build_failure_warnings(self._failures)
            raise InputError(" ".join(record.message for record in records))
        self.completed_count = stop

    def _evaluate_splits(
        self, splits: list[Split], deadline: float | None
    ) -> list[tuple[list[int], SplitOutput]]:
        """Return the configuration indices and the output of each task.

        A task is one ranking on one split. With a `deadline` it is a whole split, which evaluates
        its configurations in order of priority.
        """
        configurations = {index: active.configuration for index, active in self._active.items()}
        indices = list(configurations)
        batches = [indices]
        if not deadline:
            groups = group_by_ranking(list(configurations.values()))
            batches = [[indices[member] for member in group] for group in groups]
        plans = [
            replace(self._plan, configurations=[configurations[index] for index in batch])
            for batch in batches
        ]
        outputs = self._workers.map(
            _run_split_task,
            self._shared,
            [_SplitTask(plan, split, deadline) for split in splits for plan in plans],
            steps_per_task=max(len(indices) // len(batches), 1),
            should_checkpoint=SplitOutput.has_no_failures,
        )
        return list(zip(batches * len(splits), outputs, strict=True))

    def collect_predictions(self) -> OutOfFoldPredictions:
        """Return the predictions of the active candidates on the completed splits."""
        splits = self.splits[: self.completed_count]
        active = list(self._active.values())
        return assemble_predictions(self._shared.data, self._plan, active, splits, self.fold_count)

    def record_scores(self, predictions: OutOfFoldPredictions) -> None:
        """Store the score of each active configuration's best hyperparameters."""
        for index, candidates in self._split_by_configuration(np.arange(len(predictions.scores))):
            losses = predictions.losses[candidates].mean(axis=1)
            best_index = int(candidates[losses.argmin()])
            self.scores[index] = ConfigurationScore(
                configuration=self._plan.configurations[index],
                size=float(predictions.sizes[best_index]),
                score=predictions.compute_uncorrected_score(best_index),
                loss=float(losses.min()),
                row_count=len(predictions.rows),
            )

    def prune_candidates(self, predictions: OutOfFoldPredictions) -> None:
        masks = self._split_by_configuration(~find_prunable_candidates(predictions))
        self._active = {
            index: self._active[index].select_params(mask) for index, mask in masks if mask.any()
        }

    def _split_by_configuration(self, values: Array) -> list[tuple[int, Array]]:
        """Pair each active configuration's index with its part of the per-candidate `values`."""
        counts = [len(active.configuration.param_grid) for active in self._active.values()]
        return list(zip(self._active, np.split(values, np.cumsum(counts)[:-1]), strict=True))

    def build_warnings(self) -> list[WarningRecord]:
        records = list(self._warning_records)
        if self._timeout_count or self.completed_count < len(self.splits):
            skipped_repeat_count = self.repeat_count - self.completed_count // self.fold_count
            message = (
                f"The time limit skipped {format_count(self._timeout_count, 'configuration')} and "
                f"{format_count(skipped_repeat_count, 'repeat')}. The estimate is valid for those "
                "that ran."
            )
            records.append(WarningRecord("time-limit", message))
        return deduplicate_warnings(records) + self._plan.build_failure_warnings(self._failures)


def _run_split_task(shared: _SharedInput, task: _SplitTask, progress: Progress) -> SplitOutput:
    return evaluate_split(
        shared.data, task.plan, task.split, progress, task.deadline, shared.fold_cache
    )


def assemble_predictions(
    data: LabeledData,
    plan: Plan,
    active: list[ActiveConfiguration],
    splits: list[Split],
    fold_count: int,
) -> OutOfFoldPredictions:
    """Return the outputs of `active` on `splits` as one table.

    A row that one repeat tests twice appears twice, in the same group.
    """
    rows = np.sort(np.concatenate([split.test for split in splits[:fold_count]]))
    repeat_count = splits[-1].repeat + 1
    configurations = [entry.configuration for entry in active]
    plan = replace(
        plan, configurations=configurations, fold_count=fold_count, repeat_count=repeat_count
    )
    shape = (len(plan.candidates), repeat_count, len(rows), len(data.target.output_names))
    scores = np.zeros(shape, np.float32)
    fold_indices = np.zeros(len(rows), np.int64)
    test_counts = np.zeros((repeat_count, len(data.target)), np.int64)
    for index, split in enumerate(splits):
        row_indices = np.searchsorted(rows, split.test) + test_counts[split.repeat, split.test]
        test_counts[split.repeat, split.test] += 1
        scores[:, split.repeat, row_indices] = np.concatenate(
            [entry.outputs[index].scores for entry in active]
        )
        if index < fold_count:
            fold_indices[row_indices] = index
    counts = [[(output.size, output.input_count) for output in entry.outputs] for entry in active]
    grid_sizes = [len(configuration.param_grid) for configuration in configurations]
    sizes, input_counts = np.repeat(np.mean(counts, axis=1), grid_sizes, axis=0).T
    return OutOfFoldPredictions(
        plan=plan,
        rows=rows,
        target=data.target.take(rows),
        resampling=data.resampling.take(rows),
        scores=scores,
        fold_indices=fold_indices,
        sizes=sizes,
        input_counts=input_counts,
    )
