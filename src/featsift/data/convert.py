"""Conversion between `Table` and arrays, sparse matrices, data frames and document lists."""

from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from featsift.arrays import Array, Matrix, stack_columns, to_canonical_csr, to_dense
from featsift.data.labels import get_label_key
from featsift.data.table import (
    ColumnKinds,
    Table,
    build_positional_names,
    deduplicate_names,
    to_canonical_string,
)
from featsift.data.value_parsing import NA_VALUES, StringColumn
from featsift.errors import InputError

Notations = Mapping[str, str] | None
"""The date or unit notation that each column had in training."""


def to_table(X: Any, kinds: ColumnKinds | None = None, notations: Notations = None) -> Table:
    """Convert `X` to a `Table`. Column kinds that `kinds` does not specify are inferred."""
    if isinstance(X, Table):
        return X
    if not isinstance(X, pd.DataFrame) and nw.dependencies.is_into_dataframe(X):
        X = _to_pandas(nw.from_native(X, eager_only=True))
    if isinstance(X, pd.DataFrame):
        if (names := get_column_names(X.columns, kinds or ())) is None:
            return _convert_unnamed_frame(X, kinds, notations)
        if names != list(X.columns):
            X = X.set_axis(names, axis="columns")
        return convert_frame_to_table(X, kinds, notations=notations)
    if not sparse.issparse(X):
        # A fixed-width string array would pad every document to the length of the longest.
        X = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
        if X.dtype.kind in "OUT" and any(isinstance(cell, str) for cell in X.flat):
            if X.ndim == 1:
                return Table.from_documents(_to_strings(pd.Series(X, dtype=object)))
            if X.ndim == 2:
                return _convert_unnamed_frame(pd.DataFrame(X).infer_objects(), kinds, notations)
    return validate_finite(Table.from_matrix(_validate_matrix(X)))


def get_column_names(
    labels: Iterable[Any], training_names: Container[str] = ()
) -> list[str] | None:
    """Return unique column names for `labels`, or None for pandas' default labels 0, 1, 2, ...
    unless `training_names` contains them all.
    """
    labels = list(labels)
    names = [to_canonical_string(label) for label in labels]
    if (
        labels
        and labels == list(range(len(labels)))
        and not all(name in training_names for name in names)
    ):
        return None
    return deduplicate_names(names)


def convert_frame_to_table(
    frame: pd.DataFrame,
    kinds: ColumnKinds | None = None,
    decimal: str = ".",
    notations: Notations = None,
    date_order: str | None = None,
    not_missing: Collection[str] = (),
) -> Table:
    """Convert `frame` to a `Table`. Values in `not_missing` are valid categories, even if they are
    standard missing-value codes.
    """
    kinds = kinds or {}
    notations = notations or {}
    header = deduplicate_names(frame.columns)
    dtypes = list(frame.dtypes)
    numeric_indices = [
        column_index
        for column_index, (name, dtype) in enumerate(zip(header, dtypes, strict=True))
        if dtype.kind in "iuf"
        and not isinstance(dtype, pd.CategoricalDtype)
        and kinds.get(name, "numeric") == "numeric"
    ]
    table = Table(header, None)
    parsed: dict[int, Array] = {}
    inferred_columns = set()
    for column_index in sorted(set(range(len(header))) - set(numeric_indices)):
        name = header[column_index]
        series = frame.iloc[:, column_index]
        column = StringColumn(
            name, _to_strings(series), decimal, notations.get(name, ""), date_order
        )
        is_categorical = isinstance(series.dtype, pd.CategoricalDtype)
        kind = kinds.get(name) or ("nominal" if is_categorical else column.infer_kind())
        if name not in kinds and not is_categorical:
            inferred_columns.add(name)
        if kind == "text":
            table.texts[name] = column.cells
        elif kind == "numeric":
            parsed[column_index], notation = column.parse_numbers()
            table.raw_cells[name] = column.cells
            table.notations.update({name: notation} if notation else {})
        elif is_categorical:
            parsed[column_index], table.categories[name] = column.encode_declared_categories()
        else:
            parsed[column_index], table.categories[name] = column.encode_categories(not_missing)
            # A predefined split regroups case variants from the training rows' own spellings.
            categories = table.categories[name]
            has_variants = len(set(map(get_label_key, categories))) < len(categories)
            if has_variants or set(column.unique_cells).difference(categories, NA_VALUES):
                pairs = zip(column.cells, np.isnan(parsed[column_index]).tolist(), strict=True)
                table.raw_cells[name] = ["" if is_missing else cell for cell, is_missing in pairs]
    values = _to_numeric_matrix(_select_numeric_columns(frame, numeric_indices))
    if parsed:
        values = stack_columns([values, np.column_stack(list(parsed.values()))])
        if numeric_indices and numeric_indices[-1] > min(parsed):
            values = values[:, np.argsort([*numeric_indices, *parsed])]
    return validate_finite(
        replace(table, values=values, inferred_columns=frozenset(inferred_columns))
    )


def validate_finite(table: Table) -> Table:
    """Return `table`, or raise `InputError` if it contains an infinite value."""
    values = table.values
    if np.isinf(values.data if sparse.issparse(values) else values).any():
        cells = sparse.coo_array(values)
        first_index = np.argmax(np.isinf(cells.data))
        raise InputError(
            f"Column {table.value_column_names[cells.col[first_index]]!r} holds infinity "
            f"in data row {cells.row[first_index] + 1}. Replace it with a number, "
            "or empty the cell."
        )
    return table


def to_python_data(table: Table) -> Any:
    """Return `table` as a list of documents, a matrix or a pandas DataFrame."""
    if not table.has_column_names and table.texts and len(table.header) == 1:
        return table.texts[table.header[0]]
    if (
        (table.has_implicit_zero_columns or not table.has_column_names)
        and not table.categories
        and not table.texts
    ):
        return (
            _expand_to_original_indices(table) if table.has_implicit_zero_columns else table.values
        )
    columns: dict[str, Any] = {}
    is_sparse = sparse.issparse(table.values)
    values = table.values.tocsc() if is_sparse else table.values
    for name in table.header if is_sparse else [*table.texts, *table.categories]:
        if name in table.texts:
            columns[name] = table.texts[name]
            continue
        cells = to_dense(
            values[:, table.value_column_indices[name] : table.value_column_indices[name] + 1]
        )[:, 0]
        if name in table.categories:
            codes = np.nan_to_num(cells, nan=-1).astype(int)
            columns[name] = pd.Categorical.from_codes(codes, table.categories[name])
        else:
            columns[name] = pd.arrays.SparseArray(cells, fill_value=0.0)
    frame = pd.DataFrame(columns, index=pd.RangeIndex(table.row_count))
    if is_sparse:
        return frame
    numeric = table.drop_columns(columns)
    numbers = pd.DataFrame(numeric.values, columns=numeric.header, copy=True)
    return pd.concat([numbers, frame], axis="columns")[table.header] if columns else numbers


def _expand_to_original_indices(table: Table) -> Matrix:
    """Return a matrix with each column at the index that its name gives.

    The table of a sparse file may omit unused indices, but a matrix is matched by position.
    """
    if not all(map(str.isdecimal, table.header)):
        return table.values
    indices = np.array(table.header, dtype=np.int64)
    column_indices = indices - min(int(indices.min()), 1)
    values = to_canonical_csr(table.values)
    csr_arrays = values.data, column_indices[values.indices], values.indptr
    return to_canonical_csr(
        sparse.csr_array(csr_arrays, (table.row_count, column_indices.max() + 1))
    )


def _convert_unnamed_frame(
    frame: pd.DataFrame, kinds: ColumnKinds | None, notations: Notations
) -> Table:
    named = frame.set_axis(build_positional_names(frame.shape[1]), axis="columns")
    return replace(
        convert_frame_to_table(named, kinds, notations=notations), has_column_names=False
    )


def _validate_matrix(X: Any) -> Matrix:
    from sklearn.utils import check_array

    checked = check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")
    return (
        to_canonical_csr(checked)
        if sparse.issparse(checked)
        else checked.astype(np.float64, copy=False)
    )


def _select_numeric_columns(frame: pd.DataFrame, column_indices: list[int]) -> pd.DataFrame:
    """Select `column_indices`, by dtype where possible: on a wide frame that is 3 times faster."""
    if len(column_indices) == frame.shape[1]:
        return frame
    numeric = frame.select_dtypes("number")
    has_same_columns = numeric.columns.equals(frame.columns[column_indices])
    return numeric if has_same_columns else frame.iloc[:, column_indices]


def _to_numeric_matrix(frame: pd.DataFrame) -> Matrix:
    def is_zero_filled_sparse(dtype: Any) -> bool:
        return isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0

    if frame.shape[1] and all(map(is_zero_filled_sparse, frame.dtypes)):
        return to_canonical_csr(frame.sparse.to_coo())
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def _to_strings(series: pd.Series) -> list[str]:
    cells = zip(series.tolist(), series.isna().tolist(), strict=True)
    return [
        cell if type(cell) is str else "" if is_missing else format_cell(cell)
        for cell, is_missing in cells
    ]


def format_cell(cell: object) -> str:
    """Return the canonical string of `cell`. A duration is expressed in days, like a date."""
    return to_canonical_string(cell / timedelta(days=1) if isinstance(cell, timedelta) else cell)


def _to_pandas(frame: Any) -> pd.DataFrame:
    """Convert `frame` column by column, because the native conversion requires pyarrow."""
    columns = {}
    for name, dtype in frame.schema.items():
        if dtype.is_numeric():
            columns[name] = frame[name].cast(nw.Float64).to_numpy()
        else:
            is_categorical = dtype in (nw.Categorical, nw.Enum)
            columns[name] = pd.Series(
                frame[name].to_list(), dtype="category" if is_categorical else object
            )
    return pd.DataFrame(columns)
