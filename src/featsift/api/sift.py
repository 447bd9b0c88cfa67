"""The base class of `SiftClassifier` and `SiftRegressor`."""

from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from featsift.api.inputs import (
    align_row_arguments,
    emit_warnings,
    resolve_seed,
    set_input_feature_attributes,
    set_table_input_tags,
)
from featsift.api.results import RunResult
from featsift.api.selector_mixin import ColumnSelectorMixin
from featsift.arrays import Array
from featsift.data.dataset import Dataset
from featsift.data.table import Table
from featsift.execution.workers import WorkerPool, limit_blas_threads
from featsift.export.files import export_model
from featsift.features.featurizer import FeatureOptions
from featsift.io.output.atomic import write_files
from featsift.model.file import serialize_model
from featsift.model.model import Model
from featsift.search.options import SearchOptions, parse_search_options
from featsift.workflows.preparation import to_dataset
from featsift.workflows.run.parameters import is_builtin_value
from featsift.workflows.run.workflow import train_model


@dataclass(repr=False, eq=False, match_args=False)
class SiftEstimator(ColumnSelectorMixin, BaseEstimator):
    """The fields are the constructor's parameters, stored unvalidated as scikit-learn requires.

    `fit` validates them as `SearchOptions`. A dataclass subclass appends its own parameters.
    """

    metric: str = SearchOptions.metric
    random_state: Any = SearchOptions.seed
    n_jobs: int | None = 1
    _: KW_ONLY
    reducers: Any = None
    levels: Any = None
    learners: Any = None
    weighting: Any = None
    term_weights: str = SearchOptions.term_weights
    folds: Any = None
    repeats: int | None = None
    keep: Any = None
    adjust: Any = None
    max_features: int | None = None
    time_limit: float | None = None
    effort: str = SearchOptions.effort
    validation: str = SearchOptions.validation
    features: dict[str, Any] | None = None
    tolerance: float | None = None

    def fit(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        is_test: Any = None,
        *,
        time: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Run the search, select a configuration and refit it on all training rows.

        Args:
            X (array, sparse matrix, frame or list of str): The feature matrix, table or documents.
            y (array-like): The target: a class, label set or number for each row.
            groups (array-like or str): Group IDs. Rows of one group are assigned to the same fold.
                A string is a column name in `X`, "scaffold", or "none" to disable group detection.
            is_test (array-like of bool): A mask of the test rows, which are excluded from training
                and used for the performance estimate.
            time (array-like or str): Timestamps. Models are trained on earlier rows and tested on
                later rows. A string is a column name in `X`, or "none" to disable time column
                detection.
            sample_weight (array-like or str): Frequency weights, or a column name in `X`.
        """
        parameters = self.get_params(deep=False)
        workers = WorkerPool(parameters.pop("n_jobs"))
        storable_parameters = {
            name: deepcopy(value) for name, value in parameters.items() if is_builtin_value(value)
        }
        feature_options = FeatureOptions.from_mapping(parameters.pop("features"))
        parameters.pop("positive_label", None)  # `_apply_task` stores it in the data set
        seed = resolve_seed(parameters.pop("random_state"))
        search_options = parse_search_options(seed=seed, **parameters)
        row_arguments = align_row_arguments(
            X, y=y, groups=groups, is_test=is_test, time=time, sample_weight=sample_weight
        )
        data = to_dataset(X, **row_arguments)
        model = train_model(self._apply_task(data), search_options, feature_options, workers)
        self._set_fitted_model(replace(model, parameters=model.parameters | storable_parameters))
        emit_warnings(model.summary.warnings)
        return self

    def _apply_task(self, data: Dataset) -> Dataset:
        raise NotImplementedError

    def _set_fitted_model(self, model: Model) -> Self:
        self._model = model
        self.result_ = RunResult.from_result(model.summary)
        self._schema = model.schema
        self._featurizer = model.featurizer
        reads_text = "text" in model.schema.required_columns.values()
        self._derives_features = reads_text or bool(model.featurizer.date_features)
        set_input_feature_attributes(self, model.schema)
        return self

    def _get_support_mask(self) -> Array:
        """Return a mask of the input columns. A text column is selected if any of its terms is."""
        check_is_fitted(self)
        return np.array([name in self._schema.required_columns for name in self._schema.header])

    def _read_rows(self, X: Any) -> Table:
        check_is_fitted(self)
        rows = X.table if isinstance(X, Dataset) else X
        table, warning_records = self._model.schema.read_input_with_warnings(
            rows, type(self).__name__
        )
        emit_warnings(warning_records)
        return table

    def _predict_outputs(self, X: Any) -> Array:
        table = self._read_rows(X)
        with limit_blas_threads():
            return self._model.predict_outputs(table)

    def predict(self, X: Any) -> Array:
        """Return the predicted class, label set or value for each row of `X`."""
        predictions = self._predict_outputs(X)
        return self._model.predict_labels(predictions)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file that `load_model` and `featsift predict` read."""
        check_is_fitted(self)
        write_files({Path(path): serialize_model(self._model)})

    def export(self, path: str | PathLike[str]) -> None:
        """Export a model of a table to ONNX, including its preprocessing.

        Args:
            path (str or Path): A file whose name ends in .onnx.
        """
        check_is_fitted(self)
        export_model(self._model, Path(path))

    def __sklearn_tags__(self) -> Tags:
        return set_table_input_tags(super().__sklearn_tags__())
