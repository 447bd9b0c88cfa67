"""Search of a large table on a subsample, with holdout validation of the finalists."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featsift.arrays import Array
from featsift.features.labeled_data import LabeledData
from featsift.search.options import SearchOptions
from featsift.search.out_of_fold import OutOfFoldPredictions
from featsift.search.plan import Plan
from featsift.search.verdict import SelectionOutcome

_SEARCH_ROW_COUNTS = {"quick": 6000, "normal": 12_000, "thorough": 50_000}
_MIN_RAREST_CLASS_ROWS = 300
_MAX_SEARCH_ROWS = 100_000
_MAX_HOLDOUT_ROWS = 40_000


class HoldoutValidation(NamedTuple):
    """Data whose only split is the holdout split, and the plan of the finalists."""

    data: LabeledData
    plan: Plan


def select_search_rows(data: LabeledData, options: SearchOptions) -> Array:
    """Return the indices of enough rows to distinguish methods, also on the rarest class.

    A corpus is never subsampled, since the useful terms depend on the number of documents.
    """
    row_count = len(data.target)
    class_sizes = data.class_target.class_sizes
    rows_for_rarest_class = min(
        _MIN_RAREST_CLASS_ROWS * row_count // class_sizes[class_sizes > 0].min(), _MAX_SEARCH_ROWS
    )
    max_row_count = int(
        max(
            _SEARCH_ROW_COUNTS[options.effort],
            rows_for_rarest_class if len(class_sizes) <= 20 else 0,
        )
    )
    if row_count <= 2 * max_row_count or data.features.term_count > data.features.column_count:
        return np.arange(row_count)
    pool = data.resampling.get_searchable_rows(_count_holdout_rows(data))
    if not len(pool):
        return np.arange(row_count)
    strata = data.target.strata[pool]
    return pool[data.resampling.take(pool).subsample_rows(strata, max_row_count, options.seed)]


def _count_holdout_rows(data: LabeledData) -> int:
    return min(len(data.target) // 4, _MAX_HOLDOUT_ROWS)


def plan_holdout_validation(
    data: LabeledData,
    search_rows: Array,
    predictions: OutOfFoldPredictions,
    outcome: SelectionOutcome,
) -> HoldoutValidation | None:
    """Return the validation on rows outside `search_rows`, or None if no such split exists.

    The finalists are all features, the best reduction and the next larger one. Each is tuned
    again for the larger training set.
    """
    plan = predictions.plan
    max_row_count = _count_holdout_rows(data)
    split = data.resampling.make_holdout_split(
        data.target.strata, search_rows, max_row_count, plan.seed
    )
    if split is None:
        return None
    finalists = [outcome.best_baseline_index, outcome.best_reduced_index]
    is_larger = predictions.is_reduced & (
        predictions.complexities > predictions.complexities[outcome.best_reduced_index]
    )
    if is_larger.any():
        pool = np.flatnonzero(predictions.complexities == predictions.complexities[is_larger].min())
        finalists.append(int(pool[predictions.losses[pool].mean(axis=1).argmin()]))
    configurations = [
        plan.candidates[finalist].configuration for finalist in dict.fromkeys(finalists)
    ]
    configurations = [
        replace(
            configuration, param_grid=configuration.learner.get_param_grid_for_shape(data.shape)
        )
        for configuration in configurations
    ]
    return HoldoutValidation(
        replace(data, resampling=split),
        replace(plan, configurations=configurations, time_limit=None),
    )
