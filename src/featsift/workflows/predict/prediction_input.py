"""Reading of prediction input with the schema of a trained model."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from featsift.data.dataset import Dataset
from featsift.data.schema import Schema
from featsift.data.table import Table
from featsift.errors import InputError, resolve_name
from featsift.inference.file_metadata import build_unread_sheet_warnings
from featsift.inference.label_columns import assign_indicator_labels, resolve_target_columns
from featsift.io.corpora.detection import find_corpus_reader, read_document
from featsift.io.decoding import format_encoding_name
from featsift.io.formats.detection import detect_format_by_content, has_table_extension
from featsift.io.formats.text_lines import DOCUMENT_PER_LINE_LAYOUT
from featsift.io.reading import read_path, read_source
from featsift.io.source import ReadOptions, decode_lossy, read_file_prefix
from featsift.warning_records import WarningRecord
from featsift.workflows.loading import join_external_labels


def read_prediction_input(
    source: str, schema: Schema, target: str | None, options: ReadOptions
) -> Dataset:
    """Return the required columns of `source`, named as in `schema`.

    ID columns, `target` and the columns in `options.ignore` are included too.
    """
    train_layout = schema.layout
    id_column = options.id_column
    full_schema = schema
    joined_columns = tuple(
        name
        for name in train_layout.label_file_columns
        if options.labels and name in schema.required_columns
    )
    schema = schema.drop_columns(joined_columns)
    options = replace(
        options,
        schema=schema,
        kinds=schema.required_columns,
        target=target,
        covariates=joined_columns,
        requires_labels=False,
        id_column=id_column or train_layout.id_column,
        missing=(*train_layout.na_values, *options.missing),
    )
    data = read_source(source, options, partial(_read_input_path, schema))
    table = _normalize_column_case(
        schema.match_columns(data.table), [*options.ignore, target or ""], schema
    )
    if id_column:
        id_column = resolve_name(id_column, table.header, "column")
        table = replace(table, layout=replace(table.layout, id_column=id_column))
    options = replace(options, id_column=id_column)
    data = join_external_labels(replace(data, table=table), source, options)[0]
    data = data.with_warnings(*build_unread_sheet_warnings(data))
    if missing_columns := [name for name in joined_columns if name not in data.table.header]:
        raise full_schema.build_missing_columns_error(missing_columns)
    if not options.encoding and (encoding := table.layout.encoding) not in (
        None,
        train_layout.encoding,
    ):
        message = (
            f"Read the text as {format_encoding_name(str(encoding))}, which training did not use."
        )
        data = data.with_warnings(
            WarningRecord("encoding", message, "If that is wrong, name its {encoding}.")
        )
    if target and target not in data.table.header:
        with suppress(InputError):  # Prediction input may be unlabeled.
            data = assign_indicator_labels(
                data, resolve_target_columns(target, data.table.header), True
            )
    return data.with_warnings(*full_schema.collect_warnings(data.table))


def _normalize_column_case(table: Table, names: list[str], schema: Schema) -> Table:
    """Return `table` with the columns that match `names` case-insensitively renamed to them."""
    absent_names = {name.casefold(): name for name in names if name not in table.header}
    header = [
        n if n in schema.required_columns else absent_names.pop(n.casefold(), n)
        for n in table.header
    ]
    return table.rename_columns(header)


def _is_single_document(path: Path, schema: Schema, options: ReadOptions) -> bool:
    if (
        schema.smiles_column
        or options.format
        or has_table_extension(path)
        or find_corpus_reader(path)
    ):
        return False
    prefix = read_file_prefix(path)
    first_line = decode_lossy(prefix).partition("\n")[0].casefold()
    names = [value.strip('" \r') for value in re.split(r"[,;\t|]", first_line)]
    return (
        detect_format_by_content(prefix) in (None, "svm")
        and schema.header[0].casefold() not in names
    )


def _read_input_path(schema: Schema, path: Path, options: ReadOptions) -> Dataset:
    """Read `path`. If the training data was transposed, accept either orientation."""
    if schema.is_document_input and _is_single_document(path, schema, options):
        if schema.layout.separator == DOCUMENT_PER_LINE_LAYOUT.separator:
            return read_path(path, replace(options, format="lines"))
        return read_document(path, options)
    if options.transpose is not None or not schema.layout.is_transposed:
        return read_path(path, options)
    try:
        data = read_path(path, replace(options, transpose=True))
        return replace(data, table=schema.match_columns(data.table))
    except InputError as transposed_error:
        try:
            return read_path(path, options)
        except InputError:
            raise transposed_error from None
