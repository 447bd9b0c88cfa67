"""Serialize named columns in the format that the output file's suffix selects."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from featsift.errors import InputError, MissingDependencyError
from featsift.io.output.writers import format_csv

OutputColumns = dict[str, list[Any]]

_UNSUPPORTED_SUFFIXES = (".arff", ".svm", ".xlsx", ".xls", ".json", ".gz", ".onnx", ".featsift")


def select_column_writer(file: Path | None) -> Callable[[OutputColumns], str | bytes]:
    """Return the serializer for `file`. An unknown suffix selects CSV."""
    suffix = file.suffix.lower() if file else ""
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise InputError(f"{file} would hold CSV. End its name in .csv, .tsv, .jsonl or .parquet.")
    if suffix in (".parquet", ".pq"):
        return _serialize_parquet
    if suffix in (".jsonl", ".ndjson"):
        return _format_json_lines
    return partial(_format_delimited, "\t" if suffix == ".tsv" else ",")


def _format_delimited(separator: str, columns: OutputColumns) -> str:
    return format_csv(list(columns), zip(*columns.values(), strict=True), separator)


def _format_json_lines(columns: OutputColumns) -> str:
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return "".join(json.dumps(row) + "\n" for row in rows)


def _serialize_parquet(columns: OutputColumns) -> bytes:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise MissingDependencyError(
            "Parquet needs pyarrow, which is not installed. Run `pip install pyarrow`."
        ) from None
    buffer = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue().to_pybytes()
