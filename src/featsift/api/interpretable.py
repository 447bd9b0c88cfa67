"""The base class of the decision tree and rule list classifiers."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from featsift.api.inputs import (
    align_row_arguments,
    align_to_rows,
    set_input_feature_attributes,
    set_table_input_tags,
)
from featsift.arrays import Array
from featsift.data.convert import to_table
from featsift.data.schema import Schema
from featsift.data.table import Table, to_canonical_string
from featsift.data.task_inference import CLASSIFICATION
from featsift.errors import InputError
from featsift.features.featurizer import FeatureOptions, fit_featurizer
from featsift.features.matrix import Features
from featsift.features.protocol import ExperimentProtocol
from featsift.learners.base import DisplayNames
from featsift.targets.invalid_values import check_target_values
from featsift.targets.multiclass import MulticlassTarget
from featsift.targets.parsing import parse_target, reject_continuous_target


class InterpretableClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose model can be printed in terms of the input columns.

    `_fit_model` must return a model with `drop_unused_features`, `predict_proba` and
    `format_lines`.
    """

    features: dict[str, Any] | None

    def _prepare_training_data(self, X: Any, y: Any) -> tuple[Table, MulticlassTarget]:
        table = _to_table_with_declared_categories(X)
        if not table.row_count:
            raise InputError("The data has no rows.")
        reject_continuous_target(y)
        check_target_values(y, table.row_count, CLASSIFICATION)
        labels = parse_target(align_to_rows(X, y), table.row_count, CLASSIFICATION)
        if not isinstance(labels, MulticlassTarget):
            raise InputError(
                f"{type(self).__name__} takes one label per row. For several, use SiftClassifier."
            )
        return table, labels

    def _fit_model(
        self, features: Features, table: Table, labels: MulticlassTarget, weights: Array
    ) -> Any:
        raise NotImplementedError

    def _fit(self, table: Table, labels: MulticlassTarget, weights: Array) -> Any:
        # Sparse numeric input is not treated as term counts, which would impute NaN as zero.
        options = FeatureOptions.from_mapping(self.features)
        options = replace(options, kind="numeric") if options.kind == "auto" else options
        featurizer, features = fit_featurizer(
            table, options.with_protocol(ExperimentProtocol.RANKING)
        )
        used_indices, self._model = self._fit_model(
            features, table, labels, weights
        ).drop_unused_features()
        self._featurizer = featurizer.select_features(used_indices)
        self._schema = Schema.from_table(table, self._featurizer.input_columns)
        self.classes_ = labels.classes
        set_input_feature_attributes(self, self._schema)
        return self._model

    def predict_proba(self, X: Any) -> Array:
        """Return probabilities of shape (rows, classes), in the order of `classes_`. `X` needs only
        the columns that the model uses.
        """
        check_is_fitted(self)
        table = self._schema.read_input(X, type(self).__name__)
        return self._model.predict_proba(self._featurizer.transform(table))

    def predict(self, X: Any) -> Array:
        """Return the most probable class for each row of `X`."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on `X` and `y`."""
        return super().score(X, **align_row_arguments(X, y=y, sample_weight=sample_weight))

    def to_text(self) -> str:
        """Return the model as text, with (training rows/errors) after each prediction."""
        names = self._get_display_names()
        return "\n".join(self._model.format_lines(names))

    def _get_display_names(self) -> DisplayNames:
        check_is_fitted(self)
        classes = [str(label) for label in self.classes_.tolist()]
        return DisplayNames(self._featurizer.names, classes, self._schema.categories)

    def __sklearn_tags__(self) -> Tags:
        return set_table_input_tags(super().__sklearn_tags__())


def _to_table_with_declared_categories(X: Any) -> Table:
    """Convert `X`, preserving the order and the unused categories of pandas categoricals."""
    if not isinstance(X, pd.DataFrame):
        return to_table(X)
    declared_categories = {}
    for column_index, dtype in enumerate(X.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            values = [to_canonical_string(value).strip() for value in dtype.categories.tolist()]
            if values and len(set(values) - {""}) == len(values):
                declared_categories[column_index] = values
    if not declared_categories:
        return to_table(X)
    columns = {column_index: series.array for column_index, (_, series) in enumerate(X.items())}
    for column_index in declared_categories:
        codes = columns[column_index].codes
        columns[column_index] = np.where(codes < 0, np.nan, codes)
    table = to_table(pd.DataFrame(columns).set_axis(X.columns, axis="columns"))
    categories = {
        table.header[column_index]: values for column_index, values in declared_categories.items()
    }
    return replace(table, categories=table.categories | categories)
