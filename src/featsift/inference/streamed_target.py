"""The target of a streamed source, built from the row count of each label."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from featsift.arrays import Array, Matrix
from featsift.data.labels import describe_invalid_classes, parse_labels
from featsift.data.positive_class import find_positive_index, reject_positive_label
from featsift.data.target_outliers import find_missing_codes
from featsift.data.task_inference import CLASSIFICATION, assess_regression_evidence
from featsift.errors import InputError, format_count, format_option
from featsift.inference.label_mapping import build_class_mapping, build_unlisted_labels_warning
from featsift.inference.task import (
    describe_numeric_classes,
    get_requested_task,
    parse_numeric_target_cells,
)
from featsift.io.corpora.class_directories import find_predefined_split
from featsift.io.formats.svmlight import build_zero_label_warning, is_zero_unlabeled
from featsift.io.label_cells import build_excluded_rows_warning
from featsift.io.source import ReadOptions
from featsift.io.streaming.chunks import ChunkStream, RawLabel, StreamingUnsupportedError
from featsift.warning_records import WarningRecord

NUMERIC_TARGET_REASON = "A numeric target is binned by its ranks among all rows"
ALL_ROWS_KEY: RawLabel = ()
UNLABELED_KEY: RawLabel = ("",)


@dataclass(frozen=True)
class StreamedTarget:
    """The classes of a streamed source, and the mapping from raw labels to them."""

    class_sizes: dict[str, int]
    row_count: int
    label_merge_matrix: Matrix
    """Shape (class_count + 1, raw_label_count). The last row selects all included rows."""
    is_multilabel: bool
    has_predefined_split: bool
    warning_records: list[WarningRecord]
    notes: list[str]

    def split_subproblems(self, document_frequencies: Matrix) -> Iterator[tuple[Array, Array]]:
        """Yield each subproblem's counts, with shape (feature_count, class_count), and class sizes.

        `document_frequencies` has already been merged by `label_merge_matrix`.
        """
        class_sizes = np.array(list(self.class_sizes.values()))
        if not self.is_multilabel:
            yield document_frequencies[:-1].T.astype(np.float64).toarray(order="C"), class_sizes
            return
        total_counts = document_frequencies[[-1]].toarray()[0]
        for label, size in enumerate(class_sizes):
            positive_counts = document_frequencies[[label]].toarray()[0].astype(np.float64)
            yield (
                np.column_stack([total_counts - positive_counts, positive_counts]),
                np.array([self.row_count - size, size]),
            )


def build_streamed_target(
    row_counts_by_label: dict[RawLabel, int],
    has_multiple_labels: bool,
    stream: ChunkStream,
    path: Path,
    read_options: ReadOptions,
) -> StreamedTarget:
    """Return the target of `stream`, whose raw labels have `row_counts_by_label` rows."""
    labels = [label for label in row_counts_by_label if label not in (ALL_ROWS_KEY, UNLABELED_KEY)]
    is_split = find_predefined_split(labels) is not None
    is_multilabel = bool(read_options.multi_label) or has_multiple_labels
    warnings = (
        [_build_unlabeled_warning(row_counts_by_label[UNLABELED_KEY], stream, path)]
        if UNLABELED_KEY in row_counts_by_label and not is_multilabel
        else []
    )
    if stream.columns is None and not is_multilabel:
        labels_by_value = {label[0]: label for label in labels}
        if is_zero_unlabeled(set(labels_by_value), path, read_options):
            labels = [label for value, label in labels_by_value.items() if float(value)]
            warnings.append(
                build_zero_label_warning(
                    row_counts_by_label[ALL_ROWS_KEY]
                    - sum(map(row_counts_by_label.__getitem__, labels))
                )
            )
    if is_multilabel and read_options.classes:
        raise StreamingUnsupportedError(
            f"With {format_option('classes')}, multilabel data is loaded into memory"
        )
    class_mapping, class_warnings = _map_classes(
        {label: label[is_split] for label in labels}, row_counts_by_label, read_options.classes
    )

    classes = _order_classes(
        class_mapping, row_counts_by_label, is_multilabel, read_options.positive_label
    )
    class_indices = {name: class_index for class_index, name in enumerate(classes)}
    label_indices = {label: index for index, label in enumerate(row_counts_by_label)}
    pairs = [(class_indices[name], label_indices[label]) for label, name in class_mapping.items()]
    pairs += [
        (len(classes), label_indices[label])
        for label in ([ALL_ROWS_KEY] if is_multilabel else class_mapping)
    ]
    indices = tuple(np.array(pairs, np.int64).reshape(-1, 2).T)
    merge_matrix = sparse.csr_array(
        (np.ones(len(pairs), np.int64), indices), (len(classes) + 1, len(row_counts_by_label))
    )
    *class_totals, row_count = (
        merge_matrix @ np.array(list(row_counts_by_label.values()))
    ).tolist()
    notes = []
    if not is_multilabel and get_requested_task(read_options) != CLASSIFICATION:
        strings = list(map(str, classes))
        numbers = parse_numeric_target_cells(strings, np.arange(len(strings)))
        if numbers is not None and assess_regression_evidence(np.repeat(numbers, class_totals)):
            raise StreamingUnsupportedError(NUMERIC_TARGET_REASON)
        notes = [] if numbers is None else describe_numeric_classes(len(numbers))
    has_integer_labels = not is_multilabel and all(isinstance(label, int) for label in classes)
    if has_integer_labels and len(find_missing_codes(np.repeat(classes, class_totals))):
        raise StreamingUnsupportedError("The target contains a missing-value code")
    if (len(classes) < 2 or not is_multilabel) and (
        problem := describe_invalid_classes(np.array(classes), row_count)
    ):
        raise InputError(f"The target {problem}")
    class_sizes = dict(zip(map(str, classes), class_totals, strict=True))
    return StreamedTarget(
        class_sizes,
        row_count,
        merge_matrix,
        is_multilabel,
        is_split,
        warnings + class_warnings,
        notes,
    )


def _order_classes(
    class_mapping: dict[RawLabel, Any],
    row_counts_by_label: dict[RawLabel, int],
    is_multilabel: bool,
    positive_label: str | None,
) -> list[Any]:
    """Return the sorted classes; for a binary target, the negative and then the positive one."""
    classes = sorted(set(class_mapping.values()))
    if is_multilabel or len(classes) != 2:
        reject_positive_label(positive_label, None if is_multilabel else len(classes))
        return classes
    row_counts: Counter[Any] = Counter()
    for label, name in class_mapping.items():
        row_counts[name] += row_counts_by_label[label]
    index = find_positive_index(classes, [row_counts[name] for name in classes], positive_label)
    return [classes[1 - index], classes[index]]


def _build_unlabeled_warning(count: int, stream: ChunkStream, path: Path) -> WarningRecord:
    if stream.target is None:
        raise InputError(
            f"{path} has {format_count(count, 'row')} without a label. Label every row; or, if a "
            f"row may have any number of labels, add {format_option('multi_label', True)}."
        )
    return build_excluded_rows_warning("unlabelled-rows", count, stream.target)


def _map_classes(
    values_by_label: dict[RawLabel, str],
    row_counts_by_label: dict[RawLabel, int],
    patterns: dict[str, str],
) -> tuple[dict[RawLabel, Any], list[WarningRecord]]:
    """Return the class of each included raw label, and warnings."""
    row_counts = dict.fromkeys(values_by_label.values(), 0)
    for label, value in values_by_label.items():
        row_counts[value] += row_counts_by_label[label]
    # The most frequent spelling names the class.
    spellings = sorted(row_counts, key=lambda value: (-row_counts[value], value))
    parsed_labels, warnings = parse_labels(spellings)
    class_mapping = dict(zip(spellings, parsed_labels.tolist(), strict=True))
    if patterns:
        pattern_mapping = build_class_mapping(sorted(set(map(str, parsed_labels))), patterns)
        dropped = {
            value: str(name)
            for value, name in class_mapping.items()
            if str(name) not in pattern_mapping
        }
        kept = [value for value in spellings if value not in dropped]
        renamed = parse_labels([pattern_mapping[str(class_mapping[value])] for value in kept])[0]
        class_mapping = dict(zip(kept, renamed.tolist(), strict=True))
        if dropped:
            dropped_count = sum(row_counts[value] for value in dropped)
            warnings.append(
                build_unlisted_labels_warning(dropped_count, sorted({*dropped.values()}))
            )
    return {
        label: class_mapping[value]
        for label, value in values_by_label.items()
        if value in class_mapping
    }, warnings
