"""The link from a loaded data set's `X` and `y` back to its groups, times, weights and split.

`X` and `y` are plain arrays, frames or lists, so the link is by object identity.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featsift.data.dataset import Dataset
from featsift.data.metadata_registry import FRAME_ATTRIBUTE, get_object_metadata, register_object
from featsift.data.table import Table
from featsift.errors import InputError


def register_row_metadata(data: Dataset) -> None:
    """Associate the row metadata of `data` with `data.y` for as long as that array exists."""
    # The entry must not refer to `X` or `y`, or they would never be garbage collected.
    table = Table.from_matrix(np.empty((data.table.row_count, 0)))
    register_object(data.y, replace(data, table=table, y=None, notes=[], warning_records=[]))


def find_row_metadata(X: Any, y: Any, row_count: int) -> Dataset | None:
    """Return the loaded data set that `X` or `y` belongs to, without its columns, or None."""
    metadata = get_object_metadata(y)
    is_reordered = isinstance(X, pd.DataFrame) and not X.index.equals(pd.RangeIndex(row_count))
    if metadata is None and not is_reordered:
        metadata = get_object_metadata(X)
    return metadata if metadata and metadata.table.row_count == row_count else None


def resolve_row_argument(name: str, value: Any, X: Any, y: Any, row_count: int) -> Any:
    """Return `value`; if it is None, attribute `name` of the data set that `X` or `y` is from."""
    metadata = find_row_metadata(X, y, row_count)
    return getattr(metadata, name) if metadata and value is None else value


def restore_row_metadata(data: Dataset, X: Any, y: Any, **row_arguments: Any) -> Dataset:
    """Return `data` with the row metadata of the loaded data set that `X` or `y` belongs to.

    Raise `InputError` if `X` is only derived from such a frame, so that its rows are unknown, and
    `row_arguments` lacks the groups, times or weights of the data set.
    """
    if metadata := find_row_metadata(X, y, data.table.row_count):
        return replace(metadata, table=data.table, name=data.name, target=data.target)
    for name in X.attrs.get(FRAME_ATTRIBUTE, ()) if isinstance(X, pd.DataFrame) else ():
        if row_arguments[name] is None:
            raise InputError(
                f"X is derived from a data set that was loaded with `{name}`, which would be lost. "
                f"Pass {name}=data.{name}[rows] for the rows of X, or {name}='none' to ignore it."
            )
    return data
