"""Inference of the target column when neither the user nor the file specifies it."""

import re
from itertools import takewhile
from typing import NoReturn

import numpy as np

from featsift.data.cardinality import has_low_cardinality
from featsift.data.column_names import (
    ID_COLUMN_PATTERN,
    LABEL_NAMES,
    LIKELY_CLASS_PATTERN,
    LIKELY_QUANTITY_PATTERN,
    MAX_EXAMINED_COLUMNS,
    OUTCOME_PATTERN,
    POSSIBLE_CLASS_PATTERN,
    find_label_name,
    match_column_names,
)
from featsift.data.dates import DATE_NOTATIONS
from featsift.data.table import Table
from featsift.data.task_inference import CLASSIFICATION, REGRESSION
from featsift.errors import (
    InputError,
    format_names,
    format_option,
    format_per_interface,
    resolve_name,
)
from featsift.io.source import ReadOptions

_LABEL_COLUMN_PATTERN = re.compile(r"(class|label|tag|target)[\W\d_].*", re.IGNORECASE)
_TARGET_NAME_PATTERNS = (
    OUTCOME_PATTERN,
    LIKELY_CLASS_PATTERN,
    POSSIBLE_CLASS_PATTERN,
    LIKELY_QUANTITY_PATTERN,
)
# These patterns match normalized names, like those of `column_names`.
_FEATURE_OR_TARGET_PATTERN = re.compile(r"class|.* outcome")
_PAST_VALUE_PATTERN = re.compile(r"(prev(ious)?|prior|past|last|earlier|baseline) .*")
MIN_MEASUREMENT_COUNT = 10


def infer_target_column(table: Table, task: str | None) -> tuple[str, str]:
    """Return the name of the target column and the reason for choosing it.

    It is the last column, unless the column names or the layout indicate another.
    """
    if len(table.header) < 2:
        raise InputError(
            "The table has fewer than two columns, but a target and a feature are needed. "
            f"If its fields were not split, specify the delimiter in {format_option('separator')}."
        )
    last = table.header[-1]
    label_name = find_label_name(table)
    if name := label_name or _find_by_name(table, task):
        if not label_name and (name == last or _is_last_declared_class(table, task)):
            return last, "the last column"
        if name != last and _is_last_equally_likely(table, name, task):
            _raise_ambiguous_target([name, last])
        return name, "chosen by its name"
    if table.layout.is_transposed and not _is_last_column_label(table):
        raise InputError(
            "No row holds the samples' labels. Pass a table of labels in "
            f"{format_option('labels')}, or name their row in {format_option('target')}."
        )
    if labels := _find_label_block(table):
        raise InputError(
            f"The last {len(labels):,} columns hold only 0 and 1, and may all be labels: "
            f"{format_names(labels, 10)}. Name them in {format_option('target')}, "
            f"{format_per_interface(cli='separated by commas', python='as a list')} or with a * "
            f"wildcard, or pass Mulan's XML file in {format_option('labels')}. If only one is the "
            "target, name that one."
        )
    return (
        _find_before_last_column(table, task)
        or _find_leading_class_column(table, task)
        or (last, "the last column")
    )


def _is_last_declared_class(table: Table, task: str | None) -> bool:
    """Return whether the file declares its last column nominal, which in ARFF marks the class."""
    last = table.header[-1]
    return (
        table.has_declared_categories(last)
        and _matches_task(table, last, task)
        and not _is_last_in_series(table)
    )


def _is_last_equally_likely(table: Table, name: str, task: str | None) -> bool:
    """Return whether the last column is as likely a target as `name`, which has a target's name."""
    last = table.header[-1]
    if not _can_be_target(table, last, task) or _is_last_in_series(table):
        return False
    if table.get_kind(last) == "numeric" and _has_term_columns(table, [name]):
        return False
    if match_column_names([last], _PAST_VALUE_PATTERN):
        return False
    if last.casefold() in LABEL_NAMES or match_column_names([name], _PAST_VALUE_PATTERN):
        return True
    if not match_column_names([name], _FEATURE_OR_TARGET_PATTERN):
        return False
    is_coordinate = last.casefold() == "y" and "x" in map(str.casefold, table.header)
    if any(match_column_names([last], pattern) for pattern in _TARGET_NAME_PATTERNS):
        return not is_coordinate

    def is_binary(column: str) -> bool:
        return len(set(table.get_strings(column)) - {""}) == 2

    # A file that ends in its only binary column follows the convention of a trailing target.
    return is_binary(last) and not any(map(is_binary, table.header[-MAX_EXAMINED_COLUMNS:-1]))


def _has_term_columns(table: Table, excluded_columns: list[str]) -> bool:
    """Return whether the numeric columns, without `excluded_columns`, may be named after terms."""
    numeric_table = table.drop_columns([*excluded_columns, *table.texts, *table.categories])
    return numeric_table.looks_like_word_counts()


def _matches_task(table: Table, name: str, task: str | None) -> bool:
    """Return whether column `name` is a valid target for `task`; classification if it is None."""
    if task == REGRESSION:
        return table.get_kind(name) == "numeric" and table.notations.get(name) not in DATE_NOTATIONS
    return has_low_cardinality(table, name)


def _can_be_target(table: Table, name: str, task: str | None) -> bool:
    if ID_COLUMN_PATTERN.search(name) and not has_low_cardinality(table, name):
        return False
    return _matches_task(table, name, task) or (
        task != CLASSIFICATION and _matches_task(table, name, REGRESSION)
    )


def _find_by_name(table: Table, task: str | None) -> str | None:
    """Return the column whose name suggests the target, or None.

    In a table of word counts, `spam` and `result` are ordinary terms.
    """
    *other_columns, last = table.header
    patterns = _TARGET_NAME_PATTERNS
    other_columns = [
        name for pattern in patterns[:3] for name in match_column_names(other_columns, pattern)
    ]
    if other_columns and _has_term_columns(table, [last]):
        other_columns = [
            name for name in other_columns if name in table.categories or name == table.header[0]
        ]
    is_last_named_as_target = any(match_column_names([last], pattern) for pattern in patterns)
    if match_column_names([last], OUTCOME_PATTERN) or last.casefold() == "y":
        return last
    if outcomes := [
        n
        for n in match_column_names(other_columns, OUTCOME_PATTERN)
        if _can_be_target(table, n, task)
    ]:
        return _require_single_candidate([*outcomes, last] if is_last_named_as_target else outcomes)
    if is_last_named_as_target and _can_be_target(table, last, task):
        return last
    is_last_unlikely = not _matches_task(table, last, task) or _is_last_in_series(table)
    if classes := [
        name
        for name in match_column_names(other_columns, LIKELY_CLASS_PATTERN)
        if _matches_task(table, name, task)
    ]:
        return _require_single_candidate(classes if is_last_unlikely else [*classes, last])
    name_matches = match_column_names(other_columns, POSSIBLE_CLASS_PATTERN)
    is_coordinate = "x" in map(str.casefold, table.header)
    classes = [name for name in name_matches if _matches_task(table, name, task)]
    numbers = [n for n in name_matches if n.casefold() in ("y", "response") and not is_coordinate]
    candidates = classes or [name for name in numbers if _can_be_target(table, name, task)]
    return _require_single_candidate(candidates) if candidates and is_last_unlikely else None


def _find_label_block(table: Table) -> list[str]:
    """Return the trailing 0/1 columns if they are named as labels or differ from all others.

    Used as features, they would leak the last one.
    """

    def is_indicator(name: str) -> bool:
        if table.get_kind(name) == "numeric":
            return bool(np.isin(table.get_column(name), (0, 1)).all())
        values = set(map(str.casefold, table.categories.get(name, ())))
        return values in ({"0", "1"}, {"false", "true"})

    if not table.has_column_names:
        return []
    name_matches = takewhile(_LABEL_COLUMN_PATTERN.fullmatch, reversed(table.header[1:]))
    if len(block := list(takewhile(is_indicator, name_matches))) > 1:
        return block[::-1]
    block = list(takewhile(is_indicator, reversed(table.header[-MAX_EXAMINED_COLUMNS:])))[::-1]
    if len(block) < 3 or _get_name_template(block[-1]):  # a numbered series is handled separately
        return []
    preceding_columns = [
        name for name in table.header[: -len(block)] if not ID_COLUMN_PATTERN.search(name)
    ]
    kinds = set(map(table.get_kind, preceding_columns))
    templates = set(map(_get_name_template, preceding_columns))
    is_series = len(preceding_columns) > 1 and len(templates) == 1 and None not in templates
    are_measurements = kinds == {"numeric"} and (
        is_series or len(preceding_columns) >= MIN_MEASUREMENT_COUNT
    )
    is_distinct_block = kinds == {"text"} or are_measurements
    return (
        block
        if is_distinct_block
        and not any(map(is_indicator, preceding_columns[-MAX_EXAMINED_COLUMNS:]))
        else []
    )


def _is_last_column_label(table: Table) -> bool:
    """Return whether the last column of a transposed `table` holds labels.

    With few samples every column has low cardinality, so it must be coarser than its neighbors.
    """
    *other_columns, last = table.header[-MIN_MEASUREMENT_COUNT:]
    if table.get_kind(last) != "numeric":
        return True
    value_counts = [
        len(np.unique(table.get_column(n))) for n in other_columns if table.get_kind(n) == "numeric"
    ]
    is_integer = not (np.nan_to_num(table.get_column(last)) % 1).any()
    is_coarse = 2 * len(np.unique(table.get_column(last))) < min(value_counts, default=0) + 1
    return is_integer and is_coarse and has_low_cardinality(table, last)


def _get_name_template(name: str) -> str | None:
    """Return `name` with numbers replaced by `#`, as in `gene#`, or None if it has no number."""
    template, number_count = re.subn(r"\d+(\.\d+)?", "#", name)
    return template if number_count else None


def _is_last_in_series(table: Table) -> bool:
    """Return whether the last column continues the names and type of the preceding columns."""
    names = table.header[-3:]
    if (
        len(table.header) < 4
        or not _get_name_template(names[0])
        or len(set(map(_get_name_template, names))) > 1
    ):
        return False
    return (
        len({(table.get_kind(name), has_low_cardinality(table, name)) for name in names[1:]}) == 1
    )


def _find_before_last_column(table: Table, task: str | None) -> tuple[str, str] | None:
    """Return the target and the reason if the last column is text, an ID, a date or in a series."""
    *other_columns, last = table.header
    if table.get_kind(last) == "text":
        is_pair = len(other_columns) == 1 and _can_be_target(table, other_columns[0], task)
        if is_pair or has_low_cardinality(table, other_columns[0]):
            return other_columns[0], "the first column, as the last is text"
    if _is_last_in_series(table):
        cause = "one of a series"
        series = _get_name_template(last)
        other_columns = [name for name in other_columns if _get_name_template(name) != series]
    elif table.get_kind(last) == "text" or _is_id_or_date(table, last):
        cause = "text, an id or a date"
    else:
        return None
    candidates = [n for n in other_columns[:MAX_EXAMINED_COLUMNS] if _can_be_target(table, n, task)]
    candidates = [name for name in candidates if not _is_id_or_date(table, name)]
    if not candidates:
        return None
    classes = [name for name in candidates if _matches_task(table, name, task)]
    has_single_outer_class = len(classes) == 1 and classes[0] in (candidates[0], candidates[-1])
    return _require_single_candidate(
        classes if has_single_outer_class else candidates
    ), f"the likeliest, as the last is {cause}"


def _is_id_or_date(table: Table, name: str) -> bool:
    if table.notations.get(name) in DATE_NOTATIONS:
        return True
    if ID_COLUMN_PATTERN.search(name):
        return not has_low_cardinality(table, name)
    is_counter = table.get_kind(name) == "numeric" and (np.diff(table.get_column(name)) == 1).all()
    return bool(is_counter and table.row_count >= 8)


def _find_leading_class_column(table: Table, task: str | None) -> tuple[str, str] | None:
    """Return the target and the reason if a class column precedes only numeric columns.

    Many UCI files have this layout. An ID column may come first.
    """
    names = table.header
    if len(names) > 3 and names[1] in table.categories and not has_low_cardinality(table, names[0]):
        names = (
            names[1:] if len(set(table.get_strings(names[0]))) > 0.9 * table.row_count else names
        )
    first, *middle_columns = names[:-1] or names
    last = names[-1]
    is_first_nominal = first in table.categories
    if task == REGRESSION or not middle_columns or not has_low_cardinality(table, first):
        return None
    if any(table.get_kind(name) != "numeric" for name in (*middle_columns, last)):
        return None
    has_names = (
        table.has_column_names
        and len({_get_name_template(first), _get_name_template(last)} - {None}) != 1
    )
    is_wide = len(middle_columns) >= MIN_MEASUREMENT_COUNT
    sampled_columns = middle_columns[-MIN_MEASUREMENT_COUNT:]
    first_column_result = first, "the only categorical column, before numeric columns of one type"
    if not has_low_cardinality(table, last):
        if has_names:
            return _raise_ambiguous_target([first, last]) if is_first_nominal and is_wide else None
        if is_first_nominal:
            return first_column_result if is_wide else _raise_ambiguous_target([first, last])
        return (
            None
            if any(has_low_cardinality(table, n) for n in sampled_columns)
            else _raise_ambiguous_target([first, last])
        )
    value_sets = [np.unique(table.get_column(name)) for name in (last, *sampled_columns)]
    matching_count = sum(
        np.array_equal(value_sets[0], other, equal_nan=True) for other in value_sets[1:]
    )
    if has_names or not is_first_nominal or 2 * matching_count < len(sampled_columns):
        return None
    return first_column_result if len(value_sets[0]) > 2 else _raise_ambiguous_target([first, last])


def _require_single_candidate(names: list[str]) -> str:
    return names[0] if len(names) == 1 else _raise_ambiguous_target(names)


def _raise_ambiguous_target(names: list[str]) -> NoReturn:
    remedy = (
        "Set " + " or ".join(format_option("target", name) for name in names)
        if len(names) == 2
        else f"Name one in {format_option('target')}"
    )
    raise InputError(f"Several columns could be the target: {format_names(names, 10)}. {remedy}.")


def resolve_target_column(
    table: Table, options: ReadOptions, excluded_columns: list[str]
) -> tuple[str, str]:
    """Return the specified or inferred target column and the reason for choosing it."""
    if options.target:
        return resolve_name(options.target, table.header, "column"), "as asked"
    return infer_target_column(table.drop_columns(excluded_columns), options.task)
