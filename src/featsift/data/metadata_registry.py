"""A registry that links arrays and frames, by object identity, to the metadata of their rows."""

import weakref
from typing import Any

import pandas as pd

FRAME_ATTRIBUTE = "featsift_row_arguments"
_ROW_ARGUMENTS = ("groups", "time", "sample_weight")
_metadata_by_object_id: dict[int, Any] = {}


def register_object(value: Any, metadata: Any) -> None:
    """Associate `metadata` with `value` until `value` is garbage collected."""
    _metadata_by_object_id[id(value)] = metadata
    weakref.finalize(value, _metadata_by_object_id.pop, id(value), None)


def get_object_metadata(value: Any) -> Any:
    """Return the metadata that is registered for `value`, or None."""
    return _metadata_by_object_id.get(id(value))


def share_row_metadata(y: Any, X: Any) -> None:
    """Associate the row metadata of `y`, if it has any, with `X` too."""
    metadata = get_object_metadata(y)
    if metadata is None or isinstance(X, list):  # a list supports no weak reference
        return
    register_object(X, metadata)
    names = [name for name in _ROW_ARGUMENTS if getattr(metadata, name) is not None]
    if names and isinstance(X, pd.DataFrame):
        X.attrs[FRAME_ATTRIBUTE] = names  # pandas copies `attrs` to derived frames
