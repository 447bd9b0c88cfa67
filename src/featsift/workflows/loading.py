"""Loading of a labeled Dataset: read the source, join its labels and assign the column roles."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from warnings import warn

from featsift.data.dataset import Dataset, FileMetadata
from featsift.data.row_metadata import register_row_metadata
from featsift.data.table import ColumnKind
from featsift.errors import DataWarning, resolve_name
from featsift.inference.file_metadata import (
    apply_file_metadata,
    build_unread_sheet_warnings,
    find_label_sheet,
    get_annotation_columns,
)
from featsift.inference.label_columns import format_column_list
from featsift.inference.label_extraction import extract_labels_and_roles
from featsift.inference.label_file import join_label_file
from featsift.io.decoding import format_encoding_name
from featsift.io.formats.mulan import is_mulan_label_file
from featsift.io.reading import apply_specified_kinds, read_source
from featsift.io.source import ReadOptions


def load(
    path: str | PathLike[str],
    target: str | Sequence[str] | None = None,
    *,
    task: str | None = None,
    labels: str | PathLike[str] | None = None,
    covariates: Iterable[str] = (),
    id_column: str | None = None,
    group: str | None = None,
    time: str | None = None,
    weights: str | None = None,
    ignore: Iterable[str] = (),
    kinds: dict[str, ColumnKind] | None = None,
    missing: Iterable[str] = (),
    not_missing: Iterable[str] = (),
    format: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    transpose: bool = False,
    classes: dict[str, str] | None = None,
    multi_label: str | bool = False,
    top_labels: int | None = None,
    split: str | None = None,
    raw_messages: bool = False,
) -> Dataset:
    """Read a labeled file or directory, or `example:NAME`. The result has `.X` and `.y`.

    Arguments that are None are inferred from the file.

    Args:
        path: A table, a directory or archive of documents, `example:NAME`, or `-` for stdin.
        target: The column that holds the labels; or several 0/1 columns, one per label.
        task: "classification" or "regression".
        labels: A second table or sheet with the labels, joined by id or else by the order of rows.
        covariates: Columns of `labels` to include in `.X`, in order to keep or adjust for them.
        id_column: The column that identifies the rows. It is not a feature.
        group: The column whose equal values mark dependent rows. It is stored in `.groups`.
        time: The column with each row's time. It is stored in `.time`.
        weights: The column with each row's weight. It is stored in `.sample_weight`.
        ignore: Columns to exclude.
        kinds: A mapping from column names to "numeric", "nominal" or "text".
        missing: Additional strings that denote a missing value, such as "-999".
        not_missing: Default missing-value markers to read as categories or labels, such as "NA".
        format: The file's format as an extension, such as "csv" or "arff".
        sheet: A workbook's sheet, by name or number.
        encoding: The text encoding, such as "cp1251".
        separator: The field delimiter, or "tab" or "space".
        decimal: The decimal mark, "." or ",".
        dates: "day-first" or "month-first", for dates such as 03/04/2020.
        header: Whether the first row names the columns.
        skip: The number of lines to skip before the table.
        transpose: Whether the file has a row per feature and a column per sample.
        classes: A mapping from label patterns (wildcards) to classes. Other labels are dropped.
        multi_label: Whether a row may have several labels, or the delimiter between them.
        top_labels: The number of most frequent labels to keep.
        split: The column that marks test rows for `.is_test`; "none" ignores a predefined split.
        raw_messages: Whether to keep mail whole, with all its headers, for SpamAssassin.
    """
    options = ReadOptions(
        target=None if target is None else format_column_list(_to_string_tuple(target)),
        task=task,
        labels=None if labels is None else str(labels),
        covariates=_to_string_tuple(covariates),
        id_column=id_column,
        group=group,
        time=time,
        weights=weights,
        ignore=_to_string_tuple(ignore),
        kinds={name: _resolve_column_kind(kind) for name, kind in (kinds or {}).items()},
        missing=_to_string_tuple(missing),
        not_missing=_to_string_tuple(not_missing),
        format=format,
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        dates=dates,
        header=header,
        skip=skip,
        transpose=transpose,
        classes=classes or {},
        multi_label=multi_label,
        top_labels=top_labels,
        split=split,
        raw_messages=raw_messages,
    )
    data = read_labeled_dataset(str(path), options)
    register_row_metadata(data)
    for message in data.warnings:
        warn(message, DataWarning, stacklevel=2)
    return data


def _to_string_tuple(value: object) -> tuple[str, ...]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(map(str, value))
    return (str(value),)


def _resolve_column_kind(value: str) -> ColumnKind:
    kinds: dict[str, ColumnKind] = {"numeric": "numeric", "nominal": "nominal", "text": "text"}
    return kinds[resolve_name(value, list(kinds), "kind of column")]


def read_labeled_dataset(source: str, options: ReadOptions) -> Dataset:
    """Read `source` and return it with its target and role columns extracted by `options`."""
    source_options = options
    if options.labels:  # A covariate may be in the label file and not in the data.
        kinds = {n: kind for n, kind in options.kinds.items() if n not in options.covariates}
        source_options = replace(options, requires_labels=False, kinds=kinds)
    data = read_source(source, source_options)
    data = replace(data, table=apply_specified_kinds(data.table, source_options))
    data, options = join_external_labels(data, source, options)
    if source_options.kinds != options.kinds:
        data = replace(data, table=apply_specified_kinds(data.table, options))
    header = data.table.header
    data = replace(
        data,
        annotations=data.annotations | get_annotation_columns(data, options),
        declared_columns=frozenset(resolve_name(name, header, "column") for name in options.kinds),
    )
    data = extract_labels_and_roles(data, apply_file_metadata(data, options))
    data = data.with_warnings(*build_unread_sheet_warnings(data))
    return replace(data, file_metadata=FileMetadata(), positive_label=options.positive_label)


def join_external_labels(
    data: Dataset, source: str, options: ReadOptions
) -> tuple[Dataset, ReadOptions]:
    """Join the labels of a second file or another sheet, if any. Return `data` and `options`."""
    if sheet := find_label_sheet(data, source, options):
        name, labels = sheet
        other_sheets = {n: read for n, read in data.file_metadata.other_sheets.items() if n != name}
        data = replace(data, file_metadata=replace(data.file_metadata, other_sheets=other_sheets))
        options = replace(options, labels=f"the sheet {name!r}")
    elif options.labels and not is_mulan_label_file(Path(options.labels)):
        labels = read_source(options.labels, ReadOptions(encoding=options.encoding, all_text=True))
        if encoding := labels.table.layout.encoding:
            data = data.with_notes(f"Read the labels as {format_encoding_name(encoding)}.")
    else:
        return data, options
    data = data.with_warnings(*labels.warning_records, *build_unread_sheet_warnings(labels))
    return join_label_file(data, labels.table, options)
