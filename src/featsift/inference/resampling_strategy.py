"""Choice of the resampling strategy from the groups, the time and a user-supplied splitter."""

from typing import Any

import numpy as np

from featsift.arrays import Array
from featsift.data.dataset import Dataset
from featsift.errors import InputError, format_count, format_option
from featsift.stats.resampling import (
    INITIAL_TRAIN_FRACTION,
    PredefinedSplits,
    Resampling,
    TimeSeriesResampling,
)
from featsift.targets.base import Target
from featsift.warning_records import WarningRecord


def build_resampling(
    data: Dataset, target: Target, group_ids: Array, splitter: Any
) -> tuple[Resampling, list[WarningRecord]]:
    """Return the resampling by `splitter`, `data.time` or `group_ids`, and its warnings."""
    if splitter is not None and data.time is not None:
        raise InputError(
            f"Pass {format_option('time')} or a splitter in {format_option('folds')}, not both: "
            "each defines the folds."
        )
    if splitter is not None:
        return _build_splitter_resampling(data, target, group_ids, splitter)
    if data.time is None:
        return Resampling(group_ids), []
    resampling = TimeSeriesResampling(group_ids, data.time)
    later_rows = resampling.find_later_rows(INITIAL_TRAIN_FRACTION)
    if not len(later_rows):
        raise InputError(
            "All rows have the same time or none, so nothing follows the training rows. Check "
            f"{format_option('time')}."
        )
    if not target.take(later_rows).has_variance:
        raise InputError(
            "The target never varies in the later rows, so no model can be tested on them. "
            f"Remove the rows whose outcome is not yet known, or check {format_option('time')}."
        )
    undated_count = int(np.isnan(data.time).sum())
    message = (
        f"Found {format_count(undated_count, 'row')} with no time. Only the final model uses such "
        "rows."
    )
    return resampling, [WarningRecord("undated-rows", message)] if undated_count else []


def get_split_criteria(data: Dataset, splitter: Any) -> list[str]:
    """Return the names of the inputs that determine the folds; empty for random folds."""
    if splitter is not None:
        return ["splitter"]
    criteria = {"time": data.time, "groups": data.groups}
    return [name for name, values in criteria.items() if values is not None]


def _build_splitter_resampling(
    data: Dataset, target: Target, group_ids: Array, splitter: Any
) -> tuple[Resampling, list[WarningRecord]]:
    """Return the splits of `splitter`, and a warning if they divide a group.

    It receives the strata as `y`, so that a stratified splitter works for any target.
    """
    try:
        pairs = splitter
        if hasattr(splitter, "split"):
            takes_groups = data.groups is not None and _accepts_groups(splitter)
            pairs = splitter.split(data.X, target.strata, data.groups if takes_groups else None)
        rows = np.arange(len(target))
        index_pairs = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in pairs]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(
            f"{format_option('folds')} could not split the {len(target):,} rows: {error}"
        ) from None
    if not index_pairs or not all(
        len(a) and len(b) and not np.isin(a, b).any() for a, b in index_pairs
    ):
        raise InputError(
            f"Each split of {format_option('folds')} needs training rows, and other rows to test "
            "on."
        )
    if len(np.unique(group_ids[np.concatenate([test for _, test in index_pairs])])) < 2:
        raise InputError(
            f"{format_option('folds')} tests on one row or group alone, which gives no confidence "
            "interval. Use a splitter with more test rows."
        )
    warning = WarningRecord(
        "split-relatives",
        "The splitter tests on rows that have a duplicate or a row of the same group in "
        "training, which biases the scores optimistically.",
        "Set {folds} to a number, or to a splitter such as GroupKFold.",
    )
    splits_groups = any(
        np.isin(group_ids[test], group_ids[train]).any() for train, test in index_pairs
    )
    return PredefinedSplits.from_index_pairs(group_ids, index_pairs), [
        warning
    ] if splits_groups else []


def _accepts_groups(splitter: Any) -> bool:
    """Return whether to pass groups. scikit-learn's splitters warn if they ignore them."""
    if not type(splitter).__module__.startswith("sklearn."):
        return True
    return bool(splitter.get_metadata_routing().consumes("split", ["groups"]))
