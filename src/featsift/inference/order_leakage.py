"""Columns that may predict the target only through the order in which the rows were collected."""

from collections.abc import Collection

from featsift.arrays import Array
from featsift.data.dates import DATE_NOTATIONS
from featsift.data.table import Table
from featsift.inference.probe import Probe, build_question, format_ignore_option, format_keep_option
from featsift.inference.row_order import OrderingColumn, is_target_sorted
from featsift.inference.target_copies import is_target_copy
from featsift.targets.base import Target

MIN_ROW_COUNT = 30


def find_order_columns(
    features: Table,
    target: Target,
    ordering_columns: Collection[OrderingColumn],
    groups: Array | None,
    can_ask: bool,
) -> list[str]:
    """Return the `ordering_columns` to exclude. Raise `InputError` if one changes the score.

    A counter with a trend may be a row number or a dose. A column along which the target is sorted
    may be a plate number or a measurement with a threshold.
    """
    suspects = {
        column.name: is_sorted
        for column in ordering_columns
        if features.row_count >= MIN_ROW_COUNT
        and features.notations.get(column.name) not in DATE_NOTATIONS
        and ((is_sorted := is_target_sorted(column.values, target.strata)) or column.is_counter)
        and not is_target_copy(target, column.values, 1)
    }
    if not suspects or len(suspects) == len(features.header):
        return []
    sorted_columns = [name for name, is_sorted in suspects.items() if is_sorted]
    if not can_ask:
        return sorted_columns
    probe = Probe(features, target, groups)
    without = probe.score(excluded_columns=suspects, groups=groups)
    for name in suspects:
        others = suspects.keys() - {name}
        score = probe.score(excluded_columns=others, forced_columns=[name], groups=groups)
        if score.exceeds(without):
            raise build_question(
                f"{name!r} follows the order of the rows, and so does the target.",
                (score, "with it"),
                (without, "without it"),
                ("it is a measurement", format_keep_option([name])),
                ("it numbers rows or batches", format_ignore_option([name])),
            )
    return sorted_columns
