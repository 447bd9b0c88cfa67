"""Select the reader for a path or an example name, and return its `Dataset`."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from featsift.arrays import replace_sparse_values, to_canonical_csr
from featsift.data.dataset import Dataset
from featsift.data.schema import Schema
from featsift.data.table import Table
from featsift.data.value_parsing import normalize_cell
from featsift.errors import InputError, format_option, resolve_name
from featsift.io.corpora.detection import find_corpus_reader
from featsift.io.formats.detection import select_table_reader
from featsift.io.frames import parse_numeric_na_values
from featsift.io.source import DatasetReader, ReadOptions, strip_compression_suffix
from featsift.io.spool import STANDARD_INPUT, spool_to_file

EXAMPLE_NAMES = ("breast-cancer", "diabetes", "digits", "iris", "wine")


def check_source_exists(source: str) -> None:
    """Raise `InputError` unless `source` is standard input, an example or an existing path."""
    if source == STANDARD_INPUT or source.startswith("example:"):
        return
    if not (source and os.path.exists(Path(source).expanduser())):  # noqa: PTH110 (never raises)
        raise InputError(f"There is no file or directory {source!r}.")


def read_path(path: Path, options: ReadOptions) -> Dataset:
    """Read the file or directory at `path` with the reader for its format."""
    reader = None if options.format and path.is_file() else find_corpus_reader(path)
    data = (reader or select_table_reader(path, options))(path, options)
    if options.transpose and not data.table.layout.is_transposed:
        raise InputError(
            f"{format_option('transpose', True)} is for CSV, TSV, workbooks and MATLAB files, "
            f"not {path}."
        )
    if options.missing and not data.table.layout.na_values:
        data = replace(data, table=_mask_na_values(data.table, options.missing))
    return replace(
        data, name=path.resolve().name if path.is_dir() else strip_compression_suffix(path).stem
    )


def read_source(source: str, options: ReadOptions, read: DatasetReader = read_path) -> Dataset:
    """Return every row and column of `source`, without splitting off a target column."""
    if source.startswith("example:"):
        return read_example(source.removeprefix("example:"))
    check_source_exists(source)
    with spool_to_file(source) as path:
        return read(path, options)


def _mask_na_values(table: Table, na_values: tuple[str, ...]) -> Table:
    """Replace `na_values` by NaN, for formats that store numbers and category codes."""
    numbers = parse_numeric_na_values(na_values)
    is_sparse = sparse.issparse(table.values)
    cells = table.values.data if is_sparse else table.values
    column_indices = table.values.indices if is_sparse else np.arange(cells.shape[1])
    is_numeric = np.array(
        [name not in table.categories for name in table.value_column_names], dtype=bool
    )
    is_missing = np.isin(cells, numbers) & is_numeric[column_indices]
    for name, values in table.categories.items():
        if codes := [code for code, value in enumerate(values) if value in na_values]:
            is_missing |= (column_indices == table.value_column_indices[name]) & np.isin(
                cells, codes
            )
    cells = np.where(is_missing, np.nan, cells)
    matrix = to_canonical_csr(replace_sparse_values(table.values, cells)) if is_sparse else cells
    return replace(table, values=matrix, layout=replace(table.layout, na_values=na_values))


def apply_specified_kinds(table: Table, options: ReadOptions) -> Table:
    """Return `table` with `options.kinds` overriding the kinds that its format declares."""
    specified = {
        resolve_name(name, table.header, "column"): kind for name, kind in options.kinds.items()
    }
    changed_kinds = {name: kind for name, kind in specified.items() if table.get_kind(name) != kind}
    table = replace(table, inferred_columns=table.inferred_columns - set(specified))
    if not changed_kinds:
        return table
    schema = Schema.from_table(table)
    categories = {
        name: values for name, values in schema.categories.items() if name not in changed_kinds
    }
    for name, kind in changed_kinds.items():
        if kind == "nominal":
            categories[name] = sorted(set(map(normalize_cell, table.get_strings(name))) - {""})
    schema = replace(
        schema, required_columns=schema.required_columns | changed_kinds, categories=categories
    )
    return replace(
        schema.align_table(table),
        has_column_names=table.has_column_names,
        has_implicit_zero_columns=table.has_implicit_zero_columns,
        layout=table.layout,
        inferred_columns=table.inferred_columns,
    )


def read_example(name: str) -> Dataset:
    """Return the scikit-learn example data set `name`."""
    from sklearn import datasets

    name = resolve_name(name.replace("_", "-"), EXAMPLE_NAMES, "example")
    if name == "diabetes":
        example = datasets.load_diabetes(scaled=False)
        notes = ["The target is the progression of the disease after one year."]
        table = Table(list(example.feature_names), example.data)
        return Dataset(table, example.target, name, "progression", notes=notes)
    example = getattr(datasets, "load_" + name.replace("-", "_"))()
    return Dataset(
        Table([str(feature) for feature in example.feature_names], example.data),
        np.array(example.target_names.tolist(), dtype=object)[example.target],
        name,
        notes=["The target is the example's own class."],
    )
