"""The `transform` implementation that all selectors share."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from featsift.api.inputs import filter_input_features
from featsift.arrays import Array
from featsift.data.convert import get_column_names
from featsift.data.schema import Schema
from featsift.data.table import Table, build_positional_names
from featsift.features.featurizer import Featurizer


class ColumnSelectorMixin(SelectorMixin):
    """Reduces new data to the columns or derived features selected during `fit`."""

    _schema: Schema
    _featurizer: Featurizer
    _derives_features: bool
    """Whether the features are extracted from text or molecules."""

    def transform(self, X: Any) -> Any:
        """Return the selected columns of `X`, or a feature matrix for text and molecules."""
        check_is_fitted(self)
        if not self._derives_features and isinstance(X, pd.DataFrame):
            return X.iloc[:, self._get_selected_indices(X.columns)]
        if not self._derives_features and nw.dependencies.is_into_dataframe(X):
            frame = nw.from_native(X, eager_only=True)
            return frame[:, self._get_selected_indices(frame.columns)].to_native()
        table = self._schema.read_input(X, type(self).__name__)
        if self._derives_features:
            return self._featurizer.transform(table).to_matrix()
        if sparse.issparse(X):
            return X.tocsr()[:, self.get_support()]
        values = np.asarray(X)
        if values.dtype.kind == "U" and not isinstance(X, np.ndarray):
            values = np.asarray(X, dtype=object)  # Prevents coercion of numbers to strings.
        return values[:, self.get_support()]

    def _get_selected_indices(self, labels: Any) -> list[int]:
        names = get_column_names(labels, set(self._schema.header))
        header = names or build_positional_names(len(labels))
        empty_table = Table(header, np.empty((0, len(header))), has_column_names=names is not None)
        column_indices = self._schema.match_columns(
            empty_table, type(self).__name__
        ).value_column_indices
        return [column_indices[name] for name in self._schema.required_columns]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the columns that `transform` outputs."""
        check_is_fitted(self)
        if self._derives_features:
            return np.array(self._featurizer.names, dtype=object)
        return super().get_feature_names_out(filter_input_features(input_features))
