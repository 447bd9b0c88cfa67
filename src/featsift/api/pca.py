"""Principal components as a step in a scikit-learn pipeline."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from featsift.api.inputs import (
    emit_warnings,
    filter_input_features,
    set_input_feature_attributes,
    set_table_input_tags,
)
from featsift.arrays import Array, stack_columns
from featsift.data.convert import to_table
from featsift.data.schema import Schema
from featsift.errors import InputError, format_count, validate_integer
from featsift.features.featurizer import FeatureOptions, fit_featurizer
from featsift.reducers.catalog import REDUCERS
from featsift.reducers.projections.linear_projection import ProjectionReducer
from featsift.warning_records import WarningRecord


class PCAReducer(TransformerMixin, BaseEstimator):
    """Project the features onto their leading principal components.

    Args:
        variant (int or str): 1 (axes of the covariance), 2 (axes of the correlation, applied to the
            unscaled columns), 3 (standardised columns) or "lsa".
        n_components (int or float): A component count, a fraction of the variance to explain, or
            None for all.
        keep_originals (bool): Also output the original features, after the components.
        features (dict): Feature extraction options, such as `{"stem": True}`.

    After `fit`: `explained_variance_ratio_` has each component's variance fraction, `loadings_` is
    a frame with one named row per input, and `components_` is its transpose as an array.
    """

    def __init__(
        self,
        variant: int | str = 1,
        n_components: float | None = None,
        *,
        keep_originals: bool = False,
        features: dict[str, Any] | None = None,
    ) -> None:
        self.variant = variant
        self.n_components = n_components
        self.keep_originals = keep_originals
        self.features = features

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the projection to `X`. `y` is ignored."""
        reducer = self._get_reducer()
        requested = self.n_components
        variance_fraction = requested if isinstance(requested, Real) and 0 < requested < 1 else None
        component_count = (
            None
            if requested is None or variance_fraction
            else validate_integer(requested, "n_components", 1)
        )
        table = to_table(X)
        featurizer, train_features = fit_featurizer(
            table, FeatureOptions.from_mapping(self.features)
        )
        self._featurizer = featurizer.select_features(np.arange(len(train_features)))
        projection, warning_records = reducer.fit_projection(
            train_features, component_count or table.row_count, "tfidf"
        )
        if variance_fraction:
            projection = projection.truncate_components(
                int(np.searchsorted(projection.cumulative_variance_ratio, float(variance_fraction)))
                + 1
            )
        self._projection = projection
        self._schema = Schema.from_table(table, self._featurizer.input_columns)
        self.n_components_ = len(projection.explained_variance_ratio)
        self.components_ = projection.loadings.T
        self.explained_variance_ratio_ = projection.explained_variance_ratio
        self.loadings_ = pd.DataFrame(
            projection.loadings,
            projection.encoder.get_output_names(self._featurizer.names, table.categories),
            [f"component {i + 1}" for i in range(self.n_components_)],
        )
        set_input_feature_attributes(self, self._schema)
        if component_count and component_count > self.n_components_:
            available_text = format_count(self.n_components_, "component")
            warning_records.append(
                WarningRecord(
                    "level-too-large", f"This data has only {available_text}, and all are kept."
                )
            )
        emit_warnings(warning_records)
        return self

    def _get_reducer(self) -> ProjectionReducer:
        name = f"pca{self.variant}" if isinstance(self.variant, Integral) else str(self.variant)
        if not isinstance(reducer := REDUCERS.get(name), ProjectionReducer):
            raise InputError(f"variant must be 1, 2, 3 or 'lsa'; got {self.variant!r}.")
        return reducer

    def transform(self, X: Any) -> Any:
        """Return the component scores of `X`. With `keep_originals`, the input features that index
        `loadings_` are appended.
        """
        check_is_fitted(self)
        features = self._featurizer.transform(self._schema.read_input(X, type(self).__name__))
        components = self._projection.transform(features)
        if not self.keep_originals:
            return components
        return stack_columns([components, self._projection.encoder.transform(features)])

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the columns that `transform` outputs."""
        input_names = OneToOneFeatureMixin.get_feature_names_out(
            self, filter_input_features(input_features)
        )
        input_name_by_column = dict(zip(self._schema.header, input_names, strict=True))
        original_names = [
            input_name_by_column.get(name, name)
            for name in self.loadings_.index
            if self.keep_originals
        ]
        return np.array([*self.loadings_.columns, *original_names], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        return set_table_input_tags(super().__sklearn_tags__())
