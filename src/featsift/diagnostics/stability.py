"""The stability of a feature selection, and the correlated substitutes of its features."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from featsift.arrays import (
    Array,
    Matrix,
    compute_squared_row_norms,
    divide_or_zero,
    stack_columns,
    to_dense,
)
from featsift.execution.workers import WorkerPool
from featsift.features.encoding import Encoding, EncodingOptions
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features
from featsift.progress import Progress
from featsift.search.fold import Fold
from featsift.search.plan import Configuration, Plan
from featsift.stats.resampling import Split

MIN_SUBSTITUTE_CORRELATION = 0.7
_MIN_OVERLAP = 0.5
_MAX_SUBSTITUTES = 3
_MAX_FEATURES_WITH_SUBSTITUTES = 500
_MAX_ROWS = 20_000
_BATCH_ELEMENT_COUNT = 4_000_000


@dataclass(frozen=True)
class Stability:
    """Selection frequencies over resamples, and their Nogueira stability `index`."""

    frequency: Array
    """Per feature: the fraction of resamples that selected it."""
    index: float | None
    resample_count: int


def make_stability_resamples(
    data: LabeledData, plan: Plan, configuration: Configuration
) -> tuple[LabeledData, list[Split]]:
    """Return the rows that reducers use, and splits that each train on two thirds of them."""
    is_costly = (
        configuration.reducer is not None and configuration.reducer.is_slow
    ) or data.features.row_count > 2000
    repeat_count = 2 if is_costly else 8
    data = data.subsample_rows(plan.max_selection_rows, plan.seed)
    return data, data.resampling.make_stability_splits(
        data.target.strata, repeat_count, plan.seed + 2
    )


def measure_stability(
    data: LabeledData,
    splits: list[Split],
    plan: Plan,
    configuration: Configuration,
    known_selections: list[Array],
    workers: WorkerPool,
) -> Stability:
    """Repeat the selection on `splits`. `known_selections` has the results of the first ones."""
    tasks = [
        _SelectionTask(replace(plan, configurations=[configuration]), split)
        for split in splits[len(known_selections) :]
    ]
    workers.progress.start_stage(len(tasks), "Measuring stability")
    selections = known_selections + workers.map(
        _run_selection_task, data, tasks, should_checkpoint=lambda _: True
    )
    frequency = np.bincount(np.concatenate(selections), minlength=len(data.features)) / len(splits)
    available_indices = data.features.get_feature_indices(configuration.text_representation)
    selectable_indices = available_indices[~data.is_forced[available_indices]]
    return Stability(
        frequency, compute_nogueira_index(frequency[selectable_indices], len(splits)), len(splits)
    )


class _SelectionTask(NamedTuple):
    plan: Plan
    split: Split


def _run_selection_task(data: LabeledData, task: _SelectionTask, progress: Progress) -> Array:
    plan, split = task
    (configuration,) = plan.configurations
    fold = Fold(
        data.take(split.train), plan, split.seed, representation=configuration.text_representation
    )
    selection = fold.fit_reducer(
        configuration.reducer, configuration.learner, [configuration.subset_size]
    ).select_features(configuration.subset_size)
    progress.advance()
    return fold.feature_indices[selection.indices]


def compute_nogueira_index(frequency: Array, resample_count: int) -> float | None:
    """Return the stability: 1 for identical selections, and about 0 for random ones."""
    mean_frequency = frequency.mean()
    if not 0 < mean_frequency < 1:
        return None
    variance = (frequency * (1 - frequency)).mean() * resample_count / (resample_count - 1)
    return float(1 - variance / (mean_frequency * (1 - mean_frequency)))


def find_correlated_substitutes(features: Features, selected: Array) -> list[list[int]]:
    """Return, for each of `selected`, the unselected features most correlated with it."""
    if features.row_count > _MAX_ROWS:
        features = features.take(np.arange(0, features.row_count, features.row_count // _MAX_ROWS))
    encoding = Encoding.fit(features, EncodingOptions("binary", adaptive_encoding=True))
    values = stack_columns(
        [encoding.transform_columns(features), encoding.transform_terms(features)]
    )
    source_indices = np.concatenate(
        [encoding.source_columns, np.arange(features.column_count, len(features))]
    )
    is_missing = sparse.csr_array(features.columns != features.columns, dtype=np.float64)
    is_missing.resize(features.row_count, len(features))
    # A missing indicator is constant on the observed rows, so it correlates with nothing.
    correlation = _PairwiseCorrelation(values, is_missing[:, source_indices])
    is_dropped = ~np.isin(source_indices, selected)

    substitutes: dict[int, dict[int, float]] = {feature: {} for feature in selected.tolist()}
    outputs = np.flatnonzero(np.isin(source_indices, selected[:_MAX_FEATURES_WITH_SUBSTITUTES]))
    for block in np.array_split(
        outputs, len(outputs) * len(source_indices) // _BATCH_ELEMENT_COUNT + 1
    ):
        correlations = np.abs(correlation.compute_rows(block)) * is_dropped
        for row, other in np.argwhere(correlations >= MIN_SUBSTITUTE_CORRELATION).tolist():
            strengths = substitutes[source_indices[block[row]]]
            substitute = int(source_indices[other])
            strengths[substitute] = max(
                strengths.get(substitute, 0.0), round(correlations[row, other], 9)
            )
    return [
        sorted(strengths, key=strengths.__getitem__, reverse=True)[:_MAX_SUBSTITUTES]
        for strengths in substitutes.values()
    ]


class _PairwiseCorrelation:
    """Pearson's r between columns of `values`, on the rows where both are observed."""

    def __init__(self, values: Matrix, is_missing: Matrix) -> None:
        self._values = values - is_missing * values if is_missing.nnz else values
        self._is_missing = is_missing
        transposed = self._values.T
        self._by_column = (
            transposed.tocsr() if sparse.issparse(values) else np.ascontiguousarray(transposed)
        )
        self._counts = values.shape[0] - is_missing.sum(axis=0)
        self._sums = self._by_column @ np.ones(values.shape[0])
        self._squares = compute_squared_row_norms(self._by_column)

    def compute_rows(self, indices: Array) -> Array:
        """Return the correlations [index, column] of the columns at `indices`.

        An entry is 0 if the column is observed in under `_MIN_OVERLAP` of the indexed column's
        rows: it cannot be a substitute, and few rows correlate by chance.
        """
        left = self._by_column[indices]
        totals = (self._counts, self._sums, self._squares)
        count, left_sum, left_squares = (total[indices, None] for total in totals)
        right_sum = self._sums
        right_squares = self._squares
        if self._is_missing.nnz:
            left_missing = self._is_missing[:, indices].T
            right_missing = self._is_missing
            count = count - right_missing.sum(axis=0) + to_dense(left_missing @ right_missing)
            left_sum = left_sum - to_dense(left @ right_missing)
            left_squares = left_squares - to_dense(left**2 @ right_missing)
            right_sum = right_sum - to_dense(left_missing @ self._values)
            right_squares = right_squares - to_dense(left_missing @ self._values**2)
        has_overlap = count >= _MIN_OVERLAP * self._counts[indices, None]
        count = np.maximum(count, 1)

        def compute_scale(sums: Array, squares: Array) -> Array:
            variance = squares / count - (sums / count) ** 2
            return divide_or_zero(1.0, np.sqrt(np.where(variance > 1e-12, variance, 0.0)))

        covariance = (to_dense(left @ self._values) - left_sum * right_sum / count) / count
        covariance *= compute_scale(left_sum, left_squares) * has_overlap
        return covariance * compute_scale(right_sum, right_squares)
