"""Roles that a file declares for its columns and sheets. Explicit options take precedence."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from featsift.data.column_names import find_target_by_name
from featsift.data.dataset import Dataset
from featsift.errors import InputError, format_names, format_option, resolve_name
from featsift.inference.label_columns import format_column_list
from featsift.io.source import ReadOptions
from featsift.warning_records import WarningRecord

_LABEL_SHEET_NAMES = ("labels", "label", "classes", "class", "target", "response", "outcome", "y")


def apply_file_metadata(data: Dataset, options: ReadOptions) -> ReadOptions:
    """Return `options` with unset roles filled in from `data.file_metadata`."""
    metadata = data.file_metadata
    options = replace(
        options,
        target=options.target or format_column_list(metadata.target_columns) or None,
        task=options.task or (None if options.target else metadata.task),
        weights=options.weights or metadata.weight_column,
    )
    roles = options.target, options.group, options.split, options.id_column, options.time
    specified_names = *roles, options.weights, *options.kinds, *options.covariates
    role_columns = {name.casefold() for name in specified_names if name}
    # Whichever label column is the target, the other label columns would leak it.
    non_feature_columns = [
        name
        for name in (*metadata.annotation_columns, *metadata.target_columns)
        if name in data.table.header
    ]
    return replace(
        options,
        ignore=(
            *options.ignore,
            *(n for n in non_feature_columns if n.casefold() not in role_columns),
        ),
    )


def get_annotation_columns(data: Dataset, options: ReadOptions) -> dict[str, list[str]]:
    """Return the columns that the file declares as annotations, except the target."""
    metadata = data.file_metadata
    skipped_names = {*metadata.target_columns, options.target, *options.ignore}
    return {
        name: data.table.get_strings(name)
        for name in metadata.annotation_columns
        if name in data.table.header and name not in skipped_names
    }


def find_label_sheet(
    data: Dataset, source: str, options: ReadOptions
) -> tuple[str, Dataset] | None:
    """Return the name and data of the sheet that holds the labels, or None.

    It is the sheet in `options.labels`, or another sheet with the target if `data` has none.
    """
    sheets = data.file_metadata.other_sheets
    if not sheets:
        return None
    if not options.labels:
        return (
            None
            if options.schema or data.file_metadata.target_columns
            else _infer_label_sheet(data, options)
        )
    path = Path(options.labels).expanduser()
    if not path.exists():
        name = resolve_name(options.labels, list(sheets), "file or other sheet")
    elif path.resolve() != Path(source).expanduser().resolve():
        return None
    elif len(sheets) > 1:
        if label_sheet := _infer_label_sheet(data, options):
            return label_sheet
        raise InputError(
            "The workbook has several other sheets. Name the sheet of labels in "
            f"{format_option('labels')}: {format_names(sheets, 10)}."
        )
    else:
        (name,) = sheets
    return name, sheets[name]()


def _infer_label_sheet(data: Dataset, options: ReadOptions) -> tuple[str, Dataset] | None:
    data_columns = {name.casefold() for name in data.table.header}
    target_name = (options.target or "").casefold()
    if target_name in data_columns if target_name else find_target_by_name(data.table):
        return None
    for name, read_sheet in data.file_metadata.other_sheets.items():
        with suppress(InputError):  # the sheet may not contain a table
            sheet = read_sheet()
            columns = {column.casefold() for column in sheet.table.header}
            has_label_sheet_name = name.casefold() in _LABEL_SHEET_NAMES and len(columns) <= 2
            has_target = (
                target_name in columns
                if target_name
                else has_label_sheet_name or find_target_by_name(sheet.table)
            )
            # A sheet that shares several columns with `data` holds more rows, not labels.
            if has_target and len(columns & data_columns) <= 1:
                return name, sheet
    return None


def build_unread_sheet_warnings(data: Dataset) -> list[WarningRecord]:
    """Return an `other-sheets` warning if the workbook has sheets that were not read."""
    if not (other_sheets := data.file_metadata.other_sheets):
        return []
    message = f"Did not read the workbook's {format_names(other_sheets)}."
    return [
        WarningRecord(
            "other-sheets", message, "Choose with {sheet}; name a sheet of labels in {labels}."
        )
    ]
