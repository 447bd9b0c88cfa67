"""Read Parquet and Feather files with the optional dependency pyarrow."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from featsift.data.dataset import Dataset
from featsift.data.table import FileLayout
from featsift.errors import InputError
from featsift.io import limits
from featsift.io.formats.nested import decode_binary_cell, flatten_record, get_unflattened_columns
from featsift.io.frames import DatasetBuilder
from featsift.io.source import ReadOptions, read_bytes


def is_parquet_directory(path: Path) -> bool:
    """Return whether `path` holds Parquet parts, directly or in `column=value` subdirectories."""
    if not path.is_dir():
        return False
    with os.scandir(path) as entries:
        first = next((entry for entry in entries if entry.name[0] not in "._"), None)
    if first and first.is_dir(follow_symlinks=False) and "=" in first.name:
        return is_parquet_directory(Path(first))
    return bool(first) and all(
        name.lower().endswith((".parquet", ".pq")) or name[0] in "._"
        for name in os.listdir(path)  # noqa: PTH208
    )


def read_parquet(path: Path, options: ReadOptions) -> Dataset:
    """Read a Parquet file or a directory of Parquet parts."""
    return _read_arrow_table(
        path, options, "Parquet", _load_parquet_directory if path.is_dir() else _load_parquet_file
    )


def read_feather(path: Path, options: ReadOptions) -> Dataset:
    """Read a Feather file or an Arrow IPC stream."""
    return _read_arrow_table(path, options, "Feather", _load_feather_file)


def _load_parquet_file(path: Path) -> Any:
    from pyarrow import BufferReader, parquet

    file = parquet.ParquetFile(BufferReader(read_bytes(path)))
    limits.check_shape(file.metadata.num_rows, file.metadata.num_columns, path)
    return file.read(use_threads=False)


def _load_parquet_directory(directory: Path) -> Any:
    from pyarrow import dataset, unify_schemas

    parts = dataset.dataset(directory, format="parquet", partitioning="hive")
    # By default, pyarrow keeps only the columns of the first part.
    schemas = [parts.schema, *(part.physical_schema for part in parts.get_fragments())]
    schema = unify_schemas(schemas, promote_options="permissive")
    limits.check_shape(parts.count_rows(), len(schema), directory)
    return parts.replace_schema(schema).to_table(use_threads=False)


def _load_feather_file(path: Path) -> Any:
    from pyarrow import BufferReader, feather, ipc

    data = read_bytes(path)
    if data.startswith(b"\xff" * 4):  # The IPC stream format, used by Hugging Face datasets.
        return ipc.open_stream(data).read_all()
    return feather.read_table(BufferReader(data), use_threads=False)


def _read_arrow_table(
    path: Path, options: ReadOptions, format_name: str, read: Callable[[Path], Any]
) -> Dataset:
    try:
        import pyarrow as pa
    except ImportError:
        raise InputError(
            f"{format_name} needs pyarrow, which is not installed. Run `pip install pyarrow`."
        ) from None
    try:
        with warnings.catch_warnings(action="ignore"):
            table = read(path)
        table.validate(full=True)
        limits.check_shape(table.num_rows, table.num_columns, path)
        named_columns = list(zip(table.column_names, table.columns, strict=True))
        # pandas writes its index last, which is the default position of the target.
        index_columns = (table.schema.pandas_metadata or {}).get("index_columns", [])
        named_columns.sort(key=lambda pair: pair[0] not in index_columns)
        parts = [
            part
            for name, column in named_columns
            for part in _flatten_column(name, column, path, options)
        ]
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
        raise InputError(
            f"{path} is a truncated or corrupt {format_name} file ({error}). Copy it again."
        ) from None
    builder = DatasetBuilder([name for name, _ in parts], True, options)
    frame = pd.DataFrame({index: cells for index, (_, cells) in enumerate(parts)})
    return builder.build_dataset(frame, path, FileLayout(decimal=options.decimal or "."))


def _flatten_column(
    name: str, column: Any, path: Path, options: ReadOptions
) -> list[tuple[str, Any]]:
    from pyarrow import types

    arrow_type = getattr(column.type, "storage_type", column.type)  # A tensor is stored as a list.
    is_binary = str(arrow_type) in ("binary", "large_binary", "binary_view")
    if not (is_binary or types.is_nested(arrow_type)):
        if types.is_floating(arrow_type) or (
            types.is_integer(arrow_type) and not column.null_count
        ):
            return [(name, column.to_numpy())]
        return [(name, column.to_pandas(integer_object_nulls=True))]
    if _is_unused(name, options):
        return [(name, pd.Series([None] * len(column), dtype=object))]
    cells = column.to_pylist(maps_as_pydicts="strict")
    if is_binary:
        return [
            (
                name,
                pd.Series(
                    [decode_binary_cell(name, cell) if cell else None for cell in cells],
                    dtype=object,
                ),
            )
        ]
    unflattened_columns = get_unflattened_columns(options)
    rows = [dict(flatten_record({name: cell}, unflattened_columns)) for cell in cells]
    limits.check_shape(len(rows), len({key for row in rows for key in row}), path)
    frame = pd.DataFrame(rows, index=range(len(rows)))
    if frame.shape[1] > 1 and name in frame and frame[name].isna().all():
        del frame[name]
    return [(str(part), cells) for part, cells in frame.items()]


def _is_unused(name: str, options: ReadOptions) -> bool:
    name = name.casefold()
    schema = options.schema
    if schema and schema.has_column_names and not schema.is_document_input:
        used_names = (
            *schema.required_columns,
            *options.ignore,
            options.target or "",
            options.id_column or "",
        )
        return not any(f"{other}.".casefold().startswith(f"{name}.") for other in used_names)
    return name in map(str.casefold, options.ignore)
