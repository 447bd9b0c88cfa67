"""Flatten the nested records and lists of JSON and Arrow cells into columns."""

import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from featsift.data.column_names import LABEL_NAMES
from featsift.data.value_parsing import NA_VALUES
from featsift.errors import InputError, format_option
from featsift.io.source import ReadOptions

_SPARK_VECTOR_KEYS = {"type", "size", "indices", "values"}


def get_unflattened_columns(options: ReadOptions) -> set[str]:
    """Return the case-folded names of the label and ignored columns, which are not flattened."""
    labels = [options.target] if options.target else LABEL_NAMES
    return {name.strip().casefold() for name in (*labels, *options.ignore)}


def flatten_record(
    record: Mapping[Any, Any], unflattened_columns: set[str], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Yield (name, value) pairs: `a.b` for a field, `a.0` for an item, JSON for a string list."""
    for key, value in record.items():
        name = f"{prefix}{key}"
        if isinstance(value, list | dict) and name.casefold() not in unflattened_columns:
            if isinstance(value, dict) and {"type", "values"} <= value.keys() <= _SPARK_VECTOR_KEYS:
                value = _densify_spark_vector(name, value)
            if isinstance(value, list) and _is_flattenable(value):
                value = dict(enumerate(value))
            if isinstance(value, dict):
                yield from flatten_record(value, unflattened_columns, name + ".")
                continue
        if isinstance(value, list | dict):
            value = json.dumps(value, ensure_ascii=False, default=str) if value else None
        elif isinstance(value, bytes):
            value = decode_binary_cell(name, value)
        yield name, float(value) if isinstance(value, Decimal) else value


def decode_binary_cell(name: str, cell: bytes) -> str:
    """Return `cell` decoded as UTF-8, or raise `InputError` naming the column `name`."""
    try:
        return cell.decode()
    except UnicodeDecodeError:
        raise InputError(
            f"Column {name!r} holds binary data, such as images. "
            f"Exclude it with {format_option('ignore')}."
        ) from None


def _is_flattenable(items: list[Any]) -> bool:
    """Return whether `items` are numbers or containers. R writes a missing number as "NA"."""
    flattenable_types = (int, float, Decimal, list, dict)
    non_missing_items = [
        item for item in items if not (isinstance(item, str) and item in NA_VALUES)
    ]
    return bool(non_missing_items) and all(
        item is None or isinstance(item, flattenable_types) for item in non_missing_items
    )


def _densify_spark_vector(name: str, vector: dict[str, Any]) -> Any:
    """Return the values of a Spark vector. Type 1 is dense, and type 0 is sparse."""
    values = vector["values"]
    size = vector.get("size")
    indices = vector.get("indices")
    if vector["type"] == 1 and isinstance(values, list):
        return values
    if not (type(size) is int and isinstance(indices, list) and isinstance(values, list)):
        return vector
    if size > 2000 + 100 * len(values):
        raise InputError(
            f"Column {name!r} holds Spark's sparse vectors, of {size:,} features. Write them "
            'with .format("libsvm"), '
            f"or exclude the column with {format_option('ignore')}."
        )
    value_by_index = dict(zip(map(str, indices), values, strict=False))
    return [value_by_index.get(str(index), 0.0) for index in range(size)]
