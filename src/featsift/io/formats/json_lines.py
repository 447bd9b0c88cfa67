"""Read JSON Lines, or a JSON array of objects."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featsift.data.dataset import Dataset
from featsift.data.table import FileLayout
from featsift.errors import InputError
from featsift.io import limits
from featsift.io.formats.nested import flatten_record, get_unflattened_columns
from featsift.io.frames import DatasetBuilder
from featsift.io.source import ReadOptions, wrap_text_parser

_LAYOUT_HINT = "Write one object per row, as pandas does with orient='records'."


@wrap_text_parser
def read_json_lines(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read one row per JSON object, flattening nested values into columns."""
    unflattened_columns = get_unflattened_columns(options)
    try:
        objects = list(_iterate_objects(text, path))
        rows = [dict(flatten_record(row, unflattened_columns)) for row in objects]
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. {_LAYOUT_HINT}") from None
    if len(objects) == 1 and _has_nested_values(objects[0]) and not options.schema:
        raise InputError(f"{path} holds one object, and no rows. {_LAYOUT_HINT}")
    keys = list(dict.fromkeys(key for row in rows for key in row))
    if not keys:
        raise InputError(f"{path} has no rows.")
    limits.check_shape(len(rows), len(keys), path)
    # A null record or vector is a missing value in each of its flattened columns.
    parents = {key.rpartition(".")[0] for key in keys}
    keys = [k for k in keys if k not in parents or any(row.get(k) is not None for row in rows)]
    builder = DatasetBuilder([_replace_lone_surrogates(key) for key in keys], True, options)
    cells = {
        name: _build_column([row.get(key) for row in rows], builder.kinds.get(name, "numeric"))
        for name, key in zip(builder.column_names, keys, strict=True)
    }
    return builder.build_dataset(
        pd.DataFrame(cells), path, FileLayout(decimal=options.decimal or ".")
    )


def _iterate_objects(text: str, path: Path) -> Iterator[dict[str, Any]]:
    decoder = json.JSONDecoder()
    offset = 0
    while (offset := _skip_separators(text, offset)) < len(text):
        try:
            value, end = decoder.raw_decode(text, offset)
        except ValueError as error:
            line = getattr(error, "lineno", None)
            cause = getattr(error, "msg", error)
            raise InputError(
                f"{path}, line {line or _get_line_number(text, offset)}: "
                f"not valid JSON ({cause}). {_LAYOUT_HINT}"
            ) from None
        for row in value if isinstance(value, list) else [value]:
            if not isinstance(row, dict):
                raise InputError(
                    f"{path}, line {_get_line_number(text, offset)}: "
                    f"found no object. {_LAYOUT_HINT}"
                )
            yield row
        offset = end


def _skip_separators(text: str, offset: int) -> int:
    while offset < len(text) and text[offset] in " \t\n,\ufeff":
        offset += 1
    return offset


def _get_line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _has_nested_values(value: dict[str, Any]) -> bool:
    return any(isinstance(item, dict | list) for item in value.values())


def _build_column(cells: list[Any], kind: str) -> Any:
    """Return `cells` as a column. Integers too large for a float are ids, and keep their digits."""
    if kind == "numeric" and all(
        cell is None or type(cell) is float or (type(cell) is int and abs(cell) <= 2**53)
        for cell in cells
    ):
        return np.array(cells, dtype=np.float64)
    return pd.Series(
        [_replace_lone_surrogates(cell) if type(cell) is str else cell for cell in cells],
        dtype=object,
    )


def _replace_lone_surrogates(text: str) -> str:
    """Return `text` without the unpaired surrogates that JSON escapes can encode."""
    return text if text.isascii() else text.encode(errors="replace").decode()
