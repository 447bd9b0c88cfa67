"""Extraction of the target, ID, group and split columns from a table."""

from dataclasses import replace

import numpy as np

from featsift.arrays import Array
from featsift.data.chemistry import is_mostly_smiles
from featsift.data.dataset import Dataset
from featsift.data.labels import describe_invalid_classes, get_variant_keys, parse_labels
from featsift.data.table import Table
from featsift.data.task_inference import (
    CLASSIFICATION,
    REGRESSION,
    describe_invalid_regression_target,
)
from featsift.errors import InputError, format_names, format_option, resolve_name
from featsift.inference.identifiers import assign_row_ids
from featsift.inference.label_columns import (
    assign_indicator_labels,
    format_column_list,
    is_indicator_column,
    resolve_target_columns,
)
from featsift.inference.label_mapping import keep_top_labels, map_labels_to_classes
from featsift.inference.predefined_split import (
    assign_predefined_split,
    confirm_inferred_split,
    find_split_columns,
)
from featsift.inference.specified_roles import assign_row_roles
from featsift.inference.target_column import resolve_target_column
from featsift.inference.task import (
    assign_task,
    get_requested_task,
    parse_numeric_target_cells,
    parse_numeric_target_column,
    parse_regression_target,
)
from featsift.io.label_cells import (
    build_excluded_rows_warning,
    get_label_cells,
    parse_multilabel_cells,
)
from featsift.io.source import ReadOptions
from featsift.warning_records import WarningRecord


def extract_labels_and_roles(data: Dataset, options: ReadOptions) -> Dataset:
    """Return `data` with its role columns moved out of the table and ignored columns dropped."""
    header = data.table.header
    excluded_columns = [resolve_name(name, header, "column") for name in options.ignore]
    role_columns = {
        format_option("id", python_name="id_column"): options.id_column,
        format_option("group"): options.group,
        format_option("split"): options.split,
        format_option("time"): options.time,
        format_option("weights"): options.weights,
    }
    for option, name in role_columns.items():
        if name and name == options.target:
            raise InputError(f"Column {name!r} cannot be both the target and {option}.")
    data = assign_row_ids(data, options)
    excluded_columns += filter(None, [data.table.layout.id_column])
    data = assign_row_roles(data, options.group, options.time, options.weights)
    covariates = {name.casefold() for name in options.covariates}
    # A date that orders the rows stays in the table, since it also gives features.
    date_column = data.roles.time if data.roles.is_time_date else None
    excluded_columns += [
        name
        for name in data.roles.get_column_names(header)
        if name.casefold() not in covariates and name != date_column
    ]
    reserved_names = {
        *covariates,
        *map(str.casefold, [*excluded_columns, *options.kinds, options.target or ""]),
    }
    inferred_split = next(
        (n for n in find_split_columns(data.table) if n.casefold() not in reserved_names), None
    )
    if options.split == "none":
        excluded_columns += filter(None, [inferred_split])
        data = replace(data, is_test=None)
        inferred_split = None
    elif options.split:
        excluded_columns.append(split := resolve_name(options.split, header, "column"))
        data = assign_predefined_split(data, split)
        inferred_split = None
    elif inferred_split and data.is_test is None and all(data.table.get_strings(inferred_split)):
        excluded_columns.append(inferred_split)
        data = replace(data, is_test=assign_predefined_split(data, inferred_split).is_test)
    else:
        inferred_split = None

    if (
        data.y is None
        and len(names := resolve_target_columns(options.target or header[0], header)) > 1
    ):
        data = _extract_indicator_labels(data, names, options, excluded_columns)
        target_description = ""
    elif data.y is None:
        options = replace(options, target=options.target and names[0])
        data, target_description = _extract_target_column(data, options, excluded_columns)
    else:
        data = _assign_source_task(_parse_source_labels(data, options), options)
        target_description = ""
        data = replace(data, table=data.table.drop_columns(excluded_columns))
    layout = replace(data.table.layout, not_missing=options.not_missing)
    data = replace(data, table=replace(data.table, layout=layout))
    data = data.with_warnings(*_build_merged_value_warnings(data.table))
    if options.classes:
        data = map_labels_to_classes(data, options.classes)
    if options.top_labels is not None:
        data = keep_top_labels(data, options.top_labels)
    data = confirm_inferred_split(data, inferred_split) if inferred_split else data
    if data.task == REGRESSION:
        if problem := describe_invalid_regression_target(np.asarray(data.y)):
            raise InputError(
                f"{target_description or 'The target'} {problem} See {format_option('target')}."
            )
        return data
    if target_description and not data.is_multilabel:
        y = np.asarray(data.y)[_get_training_indices(data)]
        classes = np.unique(y)
        # A split with a single training class can be loaded; it is rejected at training time.
        is_check_deferred = data.is_test is not None and len(classes) < 2
        if not is_check_deferred and (problem := describe_invalid_classes(classes, len(y))):
            raise InputError(f"{target_description} {problem} See {format_option('target')}.")
    return replace(data, task=CLASSIFICATION)


def _parse_source_labels(data: Dataset, options: ReadOptions) -> Dataset:
    if options.target and options.target != data.target:
        raise InputError(
            f"{data.name} includes its labels, so it has no target column {options.target!r}. "
            f"Omit {format_option('target')}."
        )
    if not options.multi_label or data.is_multilabel:
        return data
    y, warnings = parse_multilabel_cells(list(map(str, np.asarray(data.y))), options.multi_label)
    return replace(data, y=y).with_warnings(*warnings)


def _assign_source_task(data: Dataset, options: ReadOptions) -> Dataset:
    requested_task = get_requested_task(options)
    train = _get_training_indices(data)
    if data.is_multilabel and requested_task != REGRESSION:
        return data
    strings = list(map(str, np.asarray(data.y).tolist()))
    numbers = (
        None if requested_task == CLASSIFICATION else parse_numeric_target_cells(strings, train)
    )
    if numbers is None and requested_task == REGRESSION:
        numbers = parse_regression_target(strings)
    return _drop_missing_targets(assign_task(data, numbers, train, requested_task))


def _drop_missing_targets(data: Dataset) -> Dataset:
    """Return `data` without the rows whose regression target is not finite."""
    if data.task != REGRESSION or np.isfinite(np.asarray(data.y)).all():
        return data
    observed_rows = np.flatnonzero(np.isfinite(np.asarray(data.y)))
    return data.take(observed_rows).with_warnings(_build_unlabeled_warning(data, observed_rows))


def _build_unlabeled_warning(data: Dataset, labeled_rows: Array) -> WarningRecord:
    """Return the warning for the rows outside `labeled_rows`, with the columns only they fill."""
    table = data.table
    warning = build_excluded_rows_warning(
        "unlabelled-rows", table.row_count - len(labeled_rows), data.target or "y"
    )
    is_missing = table.values != table.values  # unlike `isnan`, this accepts a sparse matrix
    is_emptied = (is_missing[labeled_rows].sum(axis=0) == len(labeled_rows)) & (
        is_missing.sum(axis=0) < table.row_count
    )
    names = [table.value_column_names[index] for index in np.flatnonzero(is_emptied)]
    names += [
        name
        for name, cells in table.texts.items()
        if any(cells) and not any(cells[row] for row in labeled_rows)
    ]
    if not names:
        return warning
    message = (
        f"{warning.message} Every labelled row is empty in {format_names(names)}, which only the "
        "excluded rows fill. To use such a column, copy its values to the labelled rows."
    )
    return replace(warning, message=message)


def _extract_target_column(
    data: Dataset, options: ReadOptions, excluded_columns: list[str]
) -> tuple[Dataset, str]:
    """Return `data` with its target extracted, and a description of the column for errors."""
    train_table = (
        data.table if data.is_test is None else data.table.take(_get_training_indices(data))
    )
    target, reason = resolve_target_column(
        train_table, options, [*excluded_columns, *data.roles.get_column_names(train_table.header)]
    )
    if data.file_metadata.target_columns == (target,) or options.labels:
        reason = "from the labels" if options.labels else "as the file says"
    strings = get_label_cells(data.table, target, options.not_missing)
    requested_task = get_requested_task(options)
    train = _get_training_indices(data)
    specified_kinds = {
        resolve_name(n, data.table.header, "column"): k for n, k in options.kinds.items()
    }
    requested_task = requested_task or {"numeric": REGRESSION, "nominal": CLASSIFICATION}.get(
        specified_kinds.get(target, "")
    )
    numbers = (
        None
        if requested_task == CLASSIFICATION
        else parse_numeric_target_column(data.table, target, train)
    )
    if numbers is None and requested_task == REGRESSION:
        numbers = parse_regression_target(strings, data.table.layout.decimal)
    table = data.table.drop_columns([target, *excluded_columns])
    if not table.header:
        raise InputError(
            f"{data.name} has no column besides the target, {target!r}. Add feature columns."
        )
    notes = [f"The target is column {target!r} ({reason}).", *data.notes]
    data = replace(data, table=table, target=target, notes=notes)
    data = assign_task(data, numbers, train, requested_task)
    target_description = f"The target column {target!r} ({reason})"
    if data.task == REGRESSION:
        return _drop_missing_targets(data), target_description
    if options.multi_label:
        _reject_single_indicator(train_table, target)
        # An empty value is a row with no labels.
        y, warnings = parse_multilabel_cells(strings, options.multi_label)
    else:
        labeled_rows = np.flatnonzero([bool(value.strip()) for value in strings])
        unfiltered_data = data
        if unlabeled_count := len(strings) - len(labeled_rows):
            data = data.take(labeled_rows)
        y, warnings = _parse_labels_by_training_rows(
            [strings[row] for row in labeled_rows], _get_training_indices(data)
        )
        if unlabeled_count:
            warning = _build_unlabeled_warning(unfiltered_data, labeled_rows)
            if any(len(value) == 2 and value.isupper() for value in set(strings)):
                warning = replace(warning, suggestion="If NA is a class, name it in {not_missing}.")
            warnings.append(warning)
        if len(y) and all(value[0] + value[-1] == "[]" for value in strings if value):
            message = (
                f"The values of {target!r} look like lists, and each distinct list is read as one "
                "class."
            )
            suggestion = "If a row may have several labels, add {multi_label}."
            warnings.append(WarningRecord("label-lists", message, suggestion))
    return replace(data, y=y).with_warnings(*warnings), target_description


def _extract_indicator_labels(
    data: Dataset, names: list[str], options: ReadOptions, excluded_columns: list[str]
) -> Dataset:
    get_requested_task(replace(options, multi_label=True))
    data = assign_indicator_labels(data, names)
    table = data.table.drop_columns([*names, *excluded_columns])
    if not table.header:
        raise InputError(f"{data.name} has no column besides the labels, {format_names(names)}.")
    reason = (
        "as the file says" if set(data.file_metadata.target_columns) == set(names) else "as asked"
    )
    notes = [f"The labels are the 0/1 columns {format_names(names)} ({reason}).", *data.notes]
    return replace(data, table=table, target=format_column_list(names), notes=notes)


def _reject_single_indicator(table: Table, target: str) -> None:
    if is_indicator_column(table, target):
        outer_columns = dict.fromkeys([*table.header[:100], *table.header[-100:]])
        indicator_columns = [name for name in outer_columns if is_indicator_column(table, name)]
        raise InputError(
            f"Column {target!r} holds only 0 and 1, so it is one label and not a list of labels. "
            f"Omit {format_option('multi_label')}, or name each label's column in "
            f"{format_option('target')}: {format_names(indicator_columns, 10)}."
        )


def _build_merged_value_warnings(table: Table) -> list[WarningRecord]:
    merged_columns = [
        name
        for name, strings in table.raw_cells.items()
        if name in table.categories and not set(strings) <= {"", *table.categories[name]}
    ]
    # SMILES strings are case-sensitive and are read as written.
    merged_columns = [
        name for name in merged_columns if not is_mostly_smiles(table.get_strings(name))
    ]
    if not merged_columns:
        return []
    variants = sorted(
        set(table.raw_cells[merged_columns[0]]) - {"", *table.categories[merged_columns[0]]}
    )
    message = (
        f"In {format_names(merged_columns)}, values that differ only in case or spacing are one "
        "category: "
        f"{format_names(variants, 3)} is read as its most frequent spelling."
    )
    return [WarningRecord("merged-values", message)]


def _get_training_indices(data: Dataset) -> Array:
    """Return the training indices; all rows if the split is absent or invalid (rejected later)."""
    if data.is_test is None or data.is_test.all():
        return np.arange(data.table.row_count)
    return np.flatnonzero(~data.is_test)


def _parse_labels_by_training_rows(
    strings: list[str], train: Array
) -> tuple[Array, list[WarningRecord]]:
    """Parse `strings` as labels. Only the `train` rows determine class spellings and dtype."""
    train_strings = [strings[row] for row in train]
    train_labels, warnings = parse_labels(train_strings)
    if len(train) == len(strings):
        return train_labels, warnings
    labels_by_value = dict(zip(train_strings, train_labels.tolist(), strict=True))
    keys = get_variant_keys(labels_by_value)
    labels_by_key = {key: labels_by_value[value] for value, key in keys.items()}
    are_numbers = train_labels.dtype.kind == "i"
    for value in dict.fromkeys(strings):
        if value not in labels_by_value:
            unseen_label = parse_labels([value])[0].item() if are_numbers else value.strip()
            key = get_variant_keys([*keys, value])[value]
            labels_by_value[value] = labels_by_key.setdefault(key, unseen_label)
    are_numbers = are_numbers and all(isinstance(label, int) for label in labels_by_value.values())
    return np.array(
        [labels_by_value[value] for value in strings], None if are_numbers else object
    ), warnings
