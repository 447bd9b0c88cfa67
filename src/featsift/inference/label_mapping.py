"""Label transformations: mapping labels to classes, and keeping the most frequent labels."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from featsift.data.dataset import Dataset
from featsift.data.labels import parse_label_sets, parse_labels
from featsift.errors import InputError, format_count, format_names, format_option, validate_integer
from featsift.warning_records import WarningRecord


def map_labels_to_classes(data: Dataset, patterns: dict[str, str]) -> Dataset:
    """Return `data` with each label mapped by `patterns`. Unmatched labels are dropped."""
    labels = sorted({label for row in _get_row_labels(data) for label in row})
    class_mapping = build_class_mapping(labels, patterns)
    return _apply_class_mapping(data, class_mapping, build_unlisted_labels_warning)


def build_class_mapping(labels: list[str], patterns: dict[str, str]) -> dict[str, str]:
    """Return the class of each of `labels`, taken from the first of `patterns` that matches."""
    class_mapping: dict[str, str] = {}
    for pattern, name in patterns.items():
        if not (matches := [label for label in labels if _matches_pattern(label, str(pattern))]):
            raise InputError(
                f"No label fits {pattern!r} in {format_option('classes')}. The labels are "
                f"{format_names(labels, 30)}."
            )
        class_mapping = {label: str(name) or label for label in matches} | class_mapping
    return class_mapping


def keep_top_labels(data: Dataset, count: int) -> Dataset:
    """Return `data` with only the `count` labels that are most frequent in the training rows."""
    count = validate_integer(count, format_option("top_labels"), 2)
    rows = _get_row_labels(data)
    if data.is_test is not None:
        rows = [rows[row] for row in np.flatnonzero(~data.is_test)]
    label_counts = Counter(label for row in rows for label in row)
    top_labels = sorted(label_counts, key=lambda label: (-label_counts[label], label))[:count]
    return _apply_class_mapping(
        data, {label: label for label in top_labels}, _build_rare_labels_warning
    )


def _matches_pattern(label: str, pattern: str) -> bool:
    label, pattern = label.casefold(), pattern.casefold()
    return label == pattern or fnmatchcase(label, pattern)


def _get_row_labels(data: Dataset) -> list[Iterable[str]]:
    labels = np.asarray(data.y).tolist()
    return [tuple(map(str, row)) if data.is_multilabel else (str(row),) for row in labels]


def build_unlisted_labels_warning(row_count: int, labels: list[str]) -> WarningRecord:
    """Return the warning for `row_count` rows excluded because no pattern matches `labels`."""
    message = (
        f"Excluded {format_count(row_count, 'row')} with a label that was not requested: "
        f"{format_names(labels)}."
    )
    return WarningRecord("unlisted-labels", message, "To keep them, name the label in {classes}.")


def _build_rare_labels_warning(row_count: int, labels: list[str]) -> WarningRecord:
    message = (
        f"Excluded {format_count(row_count, 'row')} with a label not among the most frequent: "
        f"{format_names(labels)}."
    )
    return WarningRecord("rare-labels", message)


def _apply_class_mapping(
    data: Dataset,
    class_mapping: dict[str, str],
    build_warning: Callable[[int, list[str]], WarningRecord],
) -> Dataset:
    """Return `data` relabeled by `class_mapping`, without rows whose label is not in it.

    A multilabel row with no remaining label is kept, as a negative for every label.
    """
    original_labels = _get_row_labels(data)
    rows = [
        [class_mapping[label] for label in row if label in class_mapping] for row in original_labels
    ]
    if data.is_multilabel:
        return replace(data, y=parse_label_sets(rows)[0])
    kept_rows = np.flatnonzero([bool(row) for row in rows])
    data = replace(data.take(kept_rows), y=parse_labels([rows[row][0] for row in kept_rows])[0])
    if len(kept_rows) == len(rows):
        return data
    dropped_labels = sorted(
        {label for row in original_labels for label in row} - set(class_mapping)
    )
    return data.with_warnings(build_warning(len(rows) - len(kept_rows), dropped_labels))
