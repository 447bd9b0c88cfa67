"""Evaluation of every configuration of a plan on one split."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from featsift.arrays import Array
from featsift.errors import MissingDependencyError, is_caused_by_interrupt
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features
from featsift.features.nested_subsets import FeatureSubset, NestedSubsets
from featsift.features.sources.terms import TextRepresentation
from featsift.learners.dummy import get_dummy_learner
from featsift.progress import NULL_PROGRESS, Progress
from featsift.search.fold import Fold, Reduction
from featsift.search.plan import Configuration, Plan
from featsift.serialization import storable
from featsift.stats.resampling import Split
from featsift.targets.base import Target
from featsift.warning_records import WarningRecord


@storable("cell-scores", formerly={"n_inputs": "input_count"})
@dataclass(frozen=True)
class ConfigurationOutput:
    """The test scores of one configuration on one split."""

    scores: Array
    """[hyperparameters, test row, output]"""
    size: int
    """The number of features or components that the learner received."""
    input_count: int
    """The number of original features that those were computed from."""
    variance: float | None = None


@storable("fold-scores", formerly={"cells": "configurations", "notices": "warning_records"})
@dataclass(frozen=True)
class SplitOutput:
    """Outputs and failures by configuration index. A configuration in neither timed out."""

    configurations: dict[int, ConfigurationOutput] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)
    warning_records: list[WarningRecord] = field(default_factory=list)

    def has_no_failures(self) -> bool:
        """Return whether to checkpoint. A failure may be transient, such as a lack of memory."""
        return not self.failures


class _FoldData(NamedTuple):
    fold: Fold
    test: Features


type _FoldsByRepresentation = dict[TextRepresentation | None, _FoldData]


class FoldCache:
    """The folds of the latest split, so that its tasks count, sort and scale the rows only once.

    It is valid for one data set and one search, and is pickled empty.
    """

    def __init__(self) -> None:
        self._entry: tuple[Split | None, _FoldsByRepresentation] = None, {}

    def __reduce__(self) -> tuple[type[FoldCache], tuple[()]]:
        return FoldCache, ()

    def get_folds(self, split: Split) -> _FoldsByRepresentation:
        """Return the mutable cache of `split`, evicting that of any other split."""
        cached_split, folds = self._entry  # read once, since another thread may replace it
        if cached_split is not split:
            folds = {}
            self._entry = split, folds
        return folds


def evaluate_split(
    data: LabeledData,
    plan: Plan,
    split: Split,
    progress: Progress = NULL_PROGRESS,
    deadline: float | None = None,
    fold_cache: FoldCache | None = None,
) -> SplitOutput:
    """Fit each configuration of `plan` on `split.train`, and score the rows of `split.test`."""
    output = SplitOutput()
    folds = fold_cache.get_folds(split) if fold_cache else {}
    ranking_groups = group_by_ranking(plan.configurations)

    def get_fold(representation: TextRepresentation | None) -> _FoldData:
        if representation not in folds:
            fold = Fold(data.take(split.train), plan, split.seed, deadline, representation)
            # Test rows are taken without their labels, and are only transformed and scored.
            test = data.features.take(split.test).select_features(fold.feature_indices)
            folds[representation] = _FoldData(fold, test)
        return folds[representation]

    @cache
    def fit_reduction(group_index: int) -> Reduction:
        configurations = [plan.configurations[index] for index in ranking_groups[group_index]]
        fold = get_fold(configurations[0].text_representation).fold
        reduction = fold.fit_reducer(
            configurations[0].reducer,
            configurations[0].learner,
            [configuration.subset_size for configuration in configurations],
            progress,
        )
        output.warning_records.extend(reduction.ranking.warning_records)
        return reduction

    batches = (
        _batch_by_learner(plan.configurations, ranking_groups)
        if deadline
        else list(enumerate(ranking_groups))
    )
    for group_index, indices in batches:
        # A verdict needs a baseline and a reduced configuration, even after the deadline.
        is_baseline = {
            plan.configurations[index].reducer is None for index in output.configurations
        }
        has_both = len(is_baseline) == 2
        batch_deadline = deadline if has_both else None
        if _is_past_deadline(batch_deadline):
            break
        fold, test = get_fold(plan.configurations[indices[0]].text_representation)
        with _record_failure(output, indices):
            evaluate_reduction(
                fit_reduction(group_index),
                fold.target,
                fold.subproblems,
                test,
                plan,
                indices,
                output,
                progress,
                batch_deadline,
            )
        if not deadline:
            fit_reduction.cache_clear()
    return output


def _batch_by_learner(
    configurations: list[Configuration], ranking_groups: list[list[int]]
) -> list[tuple[int, list[int]]]:
    """Return (ranking group, configuration indices) pairs in order of priority.

    Each learner and representation finishes its baseline and its reductions before the next starts.
    """
    keys = [
        (configuration.learner, configuration.text_representation)
        for configuration in configurations
    ]
    batches = (
        (group_index, [index for index in indices if keys[index] == batch_key])
        for batch_key in dict.fromkeys(keys)
        for group_index, indices in enumerate(ranking_groups)
    )
    return [(group_index, indices) for group_index, indices in batches if indices]


def group_by_ranking(configurations: list[Configuration]) -> list[list[int]]:
    """Return groups of indices of `configurations` that can share one ranking."""

    def get_ranking_key(index: int) -> Hashable:
        configuration = configurations[index]
        wrapped_learner = (
            configuration.learner
            if configuration.reducer and configuration.reducer.is_wrapper
            else None
        )
        return configuration.text_representation, configuration.reducer, wrapped_learner

    return list(_group_by(range(len(configurations)), get_ranking_key).values())


def evaluate_reduction(
    reduction: Reduction,
    target: Target,
    subproblems: list[Target],
    test: Features,
    plan: Plan,
    indices: list[int],
    output: SplitOutput,
    progress: Progress = NULL_PROGRESS,
    deadline: float | None = None,
) -> None:
    """Store in `output` the scores of the configurations at `indices`, smallest subset first."""
    original_count = len(test)
    test = reduction.project_features(test)
    selections = {
        subset_size: reduction.select_features(subset_size)
        for subset_size in {plan.configurations[index].subset_size for index in indices}
    }

    def get_input_key(index: int) -> tuple[Hashable, float, str]:
        configuration = plan.configurations[index]
        return (
            selections[configuration.subset_size].order_key,
            configuration.weighting,
            configuration.learner.scaling or "standard",
        )

    for (_, power, scaling), group in _group_by(indices, get_input_key).items():
        by_size = _group_by(
            group, lambda index: selections[plan.configurations[index].subset_size].size
        )
        order = selections[plan.configurations[group[0]].subset_size].order[: max(by_size)]
        encoding_options = plan.get_encoding_options(
            scaling, is_log_target=target.log_transform is not None
        )
        nested_subsets = NestedSubsets(
            reduction.train,
            test,
            order,
            reduction.compute_feature_weights(power, scaling),
            encoding_options,
            reduction.log_offsets,
        )
        for size in sorted(by_size):
            subset = FeatureSubset(nested_subsets, size)
            reported_size = size
            input_count = size
            variance = None
            if reduction.components:
                reported_size = size - len(reduction.forced_indices)
                input_count = original_count
                variance = float(
                    reduction.components.projection.cumulative_variance_ratio[reported_size - 1]
                )
            for index in by_size[size]:
                if _is_past_deadline(deadline):
                    return
                with _record_failure(output, [index]):
                    configuration = plan.configurations[index]
                    scores = target.concatenate_scores(
                        _predict_param_grid(configuration, subset, subproblem, size)
                        for subproblem in subproblems
                    )
                    output.configurations[index] = ConfigurationOutput(
                        scores.astype(np.float32), reported_size, input_count, variance
                    )
                progress.advance()


def _predict_param_grid(
    configuration: Configuration, subset: FeatureSubset, subproblem: Target, size: int
) -> Array:
    learner = (
        configuration.learner if size and subproblem.has_variance else get_dummy_learner(subproblem)
    )
    scores = learner.predict_param_grid(subset, subproblem, configuration.param_grid)
    if not np.isfinite(scores).all():
        raise ArithmeticError("the learner's scores are not finite")
    return scores


def _is_past_deadline(deadline: float | None) -> bool:
    return deadline is not None and time.time() >= deadline


@contextmanager
def _record_failure(output: SplitOutput, indices: list[int]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # one method's failure must not abort the search
        if is_caused_by_interrupt(error) or isinstance(error, MissingDependencyError):
            raise
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        output.failures.update(dict.fromkeys(indices, reason))


def _group_by[T](items: Iterable[int], key: Callable[[int], T]) -> dict[T, list[int]]:
    groups: dict[T, list[int]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
