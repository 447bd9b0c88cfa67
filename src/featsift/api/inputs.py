"""Input handling that the public estimators share, following scikit-learn's conventions."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd
from sklearn.utils import Tags, check_random_state

from featsift.data.schema import Schema
from featsift.data.table import build_positional_names
from featsift.errors import DataWarning, InputError
from featsift.warning_records import WarningRecord


def set_table_input_tags(tags: Tags) -> Tags:
    """Return `tags`, updated to declare support for sparse input and NaN."""
    tags.input_tags.sparse = tags.input_tags.allow_nan = True
    return tags


def set_input_feature_attributes(estimator: Any, schema: Schema) -> None:
    """Set `n_features_in_` and `feature_names_in_` on `estimator` from `schema`."""
    estimator.n_features_in_ = len(schema.header)
    vars(estimator).pop("feature_names_in_", None)
    if schema.has_column_names:
        estimator.feature_names_in_ = np.array(schema.header, dtype=object)


def filter_input_features(input_features: Any) -> Any:
    """Return `input_features`, or None if they are the names x0, x1, ... that scikit-learn
    generates for numeric column labels.
    """
    if input_features is None or list(input_features) == build_positional_names(
        len(input_features)
    ):
        return None
    return input_features


def align_to_rows(X: Any, values: Any, name: str = "y") -> Any:
    """Return `values` in the row order of `X`. Rows are matched by pandas index if both have the
    same index labels, and otherwise by position.
    """
    if not all(isinstance(argument, pd.DataFrame | pd.Series) for argument in (X, values)):
        return values
    row_index = X.index
    value_index = values.index
    if (
        len(row_index) != len(value_index)
        or row_index.equals(value_index)
        or set(row_index) != set(value_index)
    ):
        return values
    # A RangeIndex is ambiguous: it may identify rows, or be the default for a shuffled array.
    is_default = any(
        labels.equals(pd.RangeIndex(len(row_index))) for labels in (row_index, value_index)
    )
    if is_default or not row_index.is_unique:
        raise InputError(
            f"X and {name} have the same index in another order, so it is unclear which rows "
            f"belong together. Pass {name}.loc[X.index] to match them by index, or "
            f"{name}.to_numpy() to match them by position."
        )
    return values.iloc[value_index.get_indexer(row_index)]


def align_row_arguments(X: Any, **arguments: Any) -> dict[str, Any]:
    """Apply `align_to_rows` to each of `arguments`."""
    return {name: align_to_rows(X, values, name) for name, values in arguments.items()}


def resolve_seed(random_state: Any) -> int:
    """Return an integer seed for `random_state`. None maps to 0, so results are reproducible."""
    if random_state is None or isinstance(random_state, Integral):
        return int(random_state or 0)
    return int(check_random_state(random_state).randint(2**31 - 1))


def emit_warnings(warning_records: Iterable[WarningRecord]) -> None:
    """Issue each of `warning_records` as a `DataWarning`."""
    for record in warning_records:
        warn(record.format_for_python(), DataWarning, stacklevel=3)
