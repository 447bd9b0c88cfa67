"""Rules that propose the time of each row, and the decision on them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
import pandas as pd

from featsift.arrays import Array, to_dense
from featsift.data.convert import convert_frame_to_table
from featsift.data.dates import DATE_NOTATIONS, DAY_FIRST, MONTH_NUMBERS, parse_date
from featsift.data.table import Table
from featsift.errors import InputError, format_option
from featsift.inference import role_names
from featsift.inference.probe import MIN_QUESTION_DIFFERENCE, Probe, build_question
from featsift.inference.row_order import OrderingColumn, has_serial_dependence, is_target_sorted
from featsift.inference.specified_roles import parse_times
from featsift.stats.resampling import INITIAL_TRAIN_FRACTION, TimeSeriesResampling
from featsift.stats.significance import compute_centered_ranks
from featsift.targets.base import Target

MIN_ROW_COUNT = 30
MIN_DISTINCT_TIME_COUNT = 5
MAX_MISSING_FRACTION = 0.05
MAX_PROBED_CANDIDATE_COUNT = 3
MAX_DATE_PART_COLUMN_COUNT = 1000
MAX_SERIES_COLUMN_COUNT = 100
MIN_COLUMN_VARIANCE_RATIO = 15.0
# The ranges of dates such as 20240131, and of Unix times in seconds and in milliseconds.
_NUMERIC_DATE_RANGES = ((19000101, 21001231), (3e8, 4e9), (3e11, 4e12))
_CYCLE_LENGTHS = (7, 24, 31, 53, 366)
_YEAR_RANGE = (1900, 2100)
_PERIOD_PATTERN = re.compile(
    r"(?i)(19|20)\d\d[-/ ]?[qwmh]\d\d?|(19|20)\d\d[-/]\d\d|[qwmh]\d\d?[-/ ](19|20)\d\d"
)
_DATE_PART_NAMES = (
    ("year", "yr", "yyyy"),
    ("month", "mo", "mon", "mnth", "mm", "quarter", "qtr", "week"),
    ("day", "dd"),
    ("hour", "hr"),
)


@dataclass(frozen=True)
class TimeCandidate:
    """A column that holds the time, or the columns of a date's parts from the year down."""

    columns: tuple[str, ...]
    times: Array


def find_time_column(table: Table) -> tuple[str, str] | None:
    """Return the date column that is the time without measurement, and the reason; or None."""
    if table.row_count < MIN_ROW_COUNT:
        return None
    dates = _find_event_dates(table)
    candidates = [name for name in dates if _can_order_rows(table.get_column(name))]
    for name in candidates:
        times = table.get_column(name)
        steps = np.diff(times[~np.isnan(times)])
        if steps.min() >= 0 or steps.max() <= 0:
            return name, "the rows are sorted by it"
    if candidates and len(dates) == 1 and role_names.is_event_time_name(candidates[0]):
        return candidates[0], "it is named like the time of an event"
    return None


def select_calendar_time(
    features: Table,
    annotations: Table,
    target: Target,
    groups: Array | None,
    id_columns: Collection[str],
) -> TimeCandidate | None:
    """Return an event date, period or split date on which the score depends, or None."""
    candidates = (*_propose_calendar_times(features), *_propose_calendar_times(annotations))
    for candidate in _filter_candidates(iter(candidates), target):
        probe = Probe(features.drop_columns(id_columns), target, groups)
        random_score, ordered_score = (
            probe.score(forced_columns=candidate.columns, groups=groups, times=times)
            for times in (None, candidate.times)
        )
        if random_score.exceeds(ordered_score):
            return candidate
    return None


def check_ambiguous_times(
    features: Table,
    target: Target,
    ordering_columns: Collection[OrderingColumn],
    id_columns: Collection[str],
    groups: Array | None,
) -> None:
    """Raise `InputError` if the score depends on whether a counter or a date is the time."""
    candidates = _propose_ambiguous_times(features, target, ordering_columns)
    for candidate in _filter_candidates(candidates, target):
        (name,) = candidate.columns
        probe = Probe(features.drop_columns(id_columns), target, groups)
        random_score, ordered_score = (
            probe.score(forced_columns=[name], groups=groups, times=times)
            for times in (None, candidate.times)
        )
        if random_score.exceeds(ordered_score, MIN_QUESTION_DIFFERENCE):
            raise build_question(
                f"The estimate depends on whether {name!r} is the time.",
                (random_score, "in random folds"),
                (ordered_score, "on later rows"),
                ("new rows come later", format_option("time", name)),
                ("they come from the same range", format_option("time", "none")),
            )


def _filter_candidates(
    candidates: Iterator[TimeCandidate], target: Target
) -> Iterator[TimeCandidate]:
    usable_candidates = (
        candidate
        for candidate in candidates
        if len(target) >= MIN_ROW_COUNT
        and _can_order_rows(candidate.times)
        and supports_time_ordered_splits(candidate.times, target)
    )
    return islice(usable_candidates, MAX_PROBED_CANDIDATE_COUNT)


def _propose_calendar_times(table: Table) -> Iterator[TimeCandidate]:
    for name in filter(role_names.is_event_time_name, _find_event_dates(table)):
        yield TimeCandidate((name,), table.get_column(name))
    for name, categories in table.categories.items():
        if categories and all(map(_PERIOD_PATTERN.fullmatch, categories)):
            try:
                yield TimeCandidate((name,), parse_times(table, name)[0])
            except InputError:  # The periods have different formats.
                continue
    if columns := _find_date_parts(table):
        yield TimeCandidate(columns, combine_date_parts(table, columns))


def _propose_ambiguous_times(
    table: Table, target: Target, ordering_columns: Collection[OrderingColumn]
) -> Iterator[TimeCandidate]:
    dates = _find_event_dates(table)
    for name in dates:
        yield TimeCandidate((name,), table.get_column(name))
    skipped_names = {*dates, *table.categories}
    for column in ordering_columns:
        if column.name not in skipped_names and may_be_time(column, table, target):
            yield TimeCandidate((column.name,), column.values)
    skipped_names |= {column.name for column in ordering_columns}
    for name in filter(role_names.is_elapsed_time_name, table.value_column_names):
        times = table.get_column(name)
        # A day or week of the year recurs, so it is a category.
        is_cyclic = any(0.95 * n <= np.fmax.reduce(times) <= n for n in _CYCLE_LENGTHS)
        if not (name in skipped_names or is_cyclic) and _is_time_series(times, table, target):
            yield TimeCandidate((name,), times)


def may_be_time(column: OrderingColumn, table: Table, target: Target) -> bool:
    """Return whether `column` is named like a time, or the rows are a time series along it."""
    if role_names.is_elapsed_time_name(column.name):
        return not is_target_sorted(column.values, target.strata)
    is_attribute = role_names.is_attribute_date_name(column.name)
    return not is_attribute and _is_time_series(column.values, table, target)


def _is_time_series(times: Array, table: Table, target: Target) -> bool:
    """Return whether the target or a column of `table` is autocorrelated along `times`."""
    if is_target_sorted(times, target.strata):
        return False
    if has_serial_dependence(times, compute_centered_ranks(target.outputs)):
        return True
    values = to_dense(table.values[:, :: table.values.shape[1] // MAX_SERIES_COLUMN_COUNT + 1])
    return any(
        has_serial_dependence(times, ranks[:, None], MIN_COLUMN_VARIANCE_RATIO)
        for ranks in np.nan_to_num(compute_centered_ranks(values)).T
    )


def _find_date_parts(table: Table) -> tuple[str, ...]:
    """Return the columns of a year and its finer parts, by name or else by value ranges."""
    names = table.value_column_names[:MAX_DATE_PART_COLUMN_COUNT]
    names_by_casefold = {name.casefold(): name for name in names}
    columns: list[str] = []
    for spellings in _DATE_PART_NAMES:
        name = next((names_by_casefold[s] for s in spellings if s in names_by_casefold), None)
        if name is None or np.isnan(_read_date_part(table, name)).all():
            break
        columns.append(name)
    if len(columns) > 1:
        return tuple(columns)
    for index, (year, month) in enumerate(pairwise(names)):
        if _has_range(table, year, *_YEAR_RANGE) and _has_range(table, month, 1, 12, 12):
            days = [name for name in names[index + 2 :][:1] if _has_range(table, name, 1, 31, 28)]
            if not role_names.is_attribute_date_name(year):
                return year, month, *days
    return ()


def _has_range(table: Table, name: str, low: int, high: int, min_maximum: int = 0) -> bool:
    """Return whether column `name` holds integers from `low` to `high` that reach `min_maximum`."""
    index = table.value_column_indices[name]
    if name not in table.categories and not low <= table.values[0, index] <= high:
        return False
    values = _read_date_part(table, name)
    maximum = np.fmax.reduce(values)
    is_in_range = low <= np.fmin.reduce(values) and min_maximum <= maximum <= high
    return bool(is_in_range) and not (np.nan_to_num(values) % 1).any()


def _read_date_part(table: Table, name: str) -> Array:
    """Return column `name` as numbers, reading month names. Other strings become NaN."""
    values = table.get_column(name)
    if name not in table.categories:
        return values
    numbers = [MONTH_NUMBERS.get(label.casefold(), np.nan) for label in table.categories[name]]
    return np.array([*numbers, np.nan])[np.nan_to_num(values, nan=-1).astype(np.int64)]


def combine_date_parts(table: Table, columns: tuple[str, ...]) -> Array:
    """Return the date parts `columns` as one number per row, such as 20240131."""
    parts = np.column_stack([_read_date_part(table, name) for name in columns])
    return parts @ 100.0 ** np.arange(len(columns))[::-1]


def parse_time_annotations(annotations: dict[str, list[str]], row_count: int) -> Table:
    """Return the `annotations` that hold dates, periods or named date parts, parsed."""
    tables = [Table([], np.empty((row_count, 0)))]
    for name, strings in annotations.items():
        first = next(filter(None, strings), "")
        is_date = parse_date(first, DAY_FIRST) is not None or _PERIOD_PATTERN.fullmatch(first)
        if is_date or any(name.casefold() in spellings for spellings in _DATE_PART_NAMES):
            try:
                tables.append(convert_frame_to_table(pd.DataFrame({name: strings}, dtype=object)))
            except InputError:  # Some values are not dates, or the day-month order is ambiguous.
                continue
    return Table.concatenate_columns(tables)


def parse_times_from_row_ids(ids: list[str]) -> Array | None:
    """Return `ids` as times if they are dates, as in a data frame's index; otherwise None."""
    table = parse_time_annotations({"date": ids}, len(ids))
    return table.get_column("date") if find_time_column(table) else None


def _find_event_dates(table: Table) -> list[str]:
    """Return the date columns that are no attribute of a subject, those named like events first."""
    dates = [n for n in find_date_columns(table) if not role_names.is_attribute_date_name(n)]
    return sorted(dates, key=lambda name: not role_names.is_event_time_name(name))


def supports_time_ordered_splits(times: Array, target: Target) -> bool:
    """Return whether `target` varies in both the early and the late rows by `times`.

    It does not if, for example, one class was collected first.
    """
    later_rows = TimeSeriesResampling(np.arange(len(times)), times).find_later_rows(
        INITIAL_TRAIN_FRACTION
    )
    if not len(later_rows):
        return False
    earlier_rows = np.flatnonzero(times < times[later_rows].min())
    return target.take(earlier_rows).has_variance and target.take(later_rows).has_variance


def find_date_columns(table: Table) -> list[str]:
    """Return the names of the columns of `table` that contain dates."""
    return [name for name in table.value_column_names if _contains_dates(table, name)]


def _contains_dates(table: Table, name: str) -> bool:
    has_date_notation = table.notations.get(name) in DATE_NOTATIONS
    if name in table.categories or not (has_date_notation or role_names.is_time_name(name)):
        return False
    values = table.get_column(name)
    low = np.fmin.reduce(values)
    high = np.fmax.reduce(values)
    if has_date_notation:
        return not 0 <= low <= high <= 1  # values in [0, 1] are times of day
    return any(first <= low and high <= last for first, last in _NUMERIC_DATE_RANGES)


def _can_order_rows(times: Array) -> bool:
    observed = times[~np.isnan(times)]
    return (
        len(observed) >= (1 - MAX_MISSING_FRACTION) * len(times)
        and len(np.unique(observed)) >= MIN_DISTINCT_TIME_COUNT
    )
