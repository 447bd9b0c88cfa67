"""An adapter that makes any scikit-learn classifier or regressor a learner."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featsift.arrays import Array, Matrix, divide_or_zero, to_dense, to_sklearn_input
from featsift.errors import InputError
from featsift.features.matrix import Features
from featsift.learners.base import (
    UNSEEN_CLASS_SCORE,
    DisplayNames,
    Hyperparameters,
    Learner,
    Predictor,
)
from featsift.methods import CLASSIFICATION_TARGET_KINDS, REGRESSION_TARGET_KINDS
from featsift.targets.regression import RegressionTarget

_TARGET_KINDS_BY_ESTIMATOR_TYPE = {
    "classifier": CLASSIFICATION_TARGET_KINDS,
    "regressor": REGRESSION_TARGET_KINDS,
}

_MIN_REPETITION_WEIGHT = 0.1


@dataclass(frozen=True)
class SklearnClassifierModel:
    """A predictor that wraps a fitted scikit-learn classifier."""

    estimator: Any
    class_count: int
    class_weights: Array | None = None
    """The probability multipliers for a classifier whose `fit` does not accept weights."""

    def predict_scores(self, inputs: Matrix) -> Array:
        estimator = self.estimator
        rows = _to_estimator_input(inputs, self.estimator)
        if hasattr(estimator, "predict_proba"):
            probabilities = estimator.predict_proba(rows)
            if self.class_weights is not None:
                probabilities = probabilities * self.class_weights[estimator.classes_]
                probabilities = divide_or_zero(
                    probabilities, probabilities.sum(axis=1, keepdims=True)
                )
            class_scores = np.log(probabilities + 1e-3)
        else:
            class_scores = 1.0 * (estimator.predict(rows)[:, None] == estimator.classes_)
            if hasattr(estimator, "decision_function"):
                margins = estimator.decision_function(rows)
                margins = np.outer(margins, [-1, 1]) if margins.ndim == 1 else margins
                class_scores = margins if margins.shape == class_scores.shape else class_scores
        scores = np.full(
            (inputs.shape[0], self.class_count), min(UNSEEN_CLASS_SCORE, class_scores.min())
        )
        scores[:, estimator.classes_] = class_scores
        return scores

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        return [f"A fitted {type(self.estimator).__name__}."]


@dataclass(frozen=True)
class SklearnRegressorModel:
    """A predictor that wraps a fitted scikit-learn regressor.

    It is fitted in the target's original units, which its loss and penalties may assume.
    """

    estimator: Any
    target: RegressionTarget

    def predict_scores(self, inputs: Matrix) -> Array:
        predicted = self.estimator.predict(_to_estimator_input(inputs, self.estimator))
        return self.target.to_responses(np.asarray(predicted, np.float64).reshape(-1, 1))

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        return [f"A fitted {type(self.estimator).__name__}."]


@dataclass(frozen=True)
class RawColumns:
    """Marks an estimator among `learners` that takes the selected columns as they are.

    Parameters
    ----------
    estimator : scikit-learn classifier or regressor
        It receives a pandas DataFrame with the column names and missing values. A nominal column
        has the dtype `category`, with integer values.
    """

    estimator: Any


@dataclass(frozen=True)
class DataFrameModel:
    """A predictor that passes its inputs to `model` as a pandas DataFrame."""

    model: Predictor
    categories: dict[int, Array]

    def predict_scores(self, inputs: Features) -> Array:
        return self.model.predict_scores(_to_data_frame(inputs, self.categories))

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        return self.model.describe(names, limit)


def _to_data_frame(features: Features, categories: dict[int, Array]) -> pd.DataFrame:
    frame = pd.DataFrame(to_dense(features.to_matrix()), columns=features.names)
    for column, codes in categories.items():
        indices = pd.Index(codes).get_indexer(frame.iloc[:, column])
        frame.isetitem(column, pd.Categorical.from_codes(indices, codes.astype(np.int64)))
    return frame


class SklearnLearner(Learner):
    """A learner that wraps a scikit-learn estimator.

    Unless it is marked with `RawColumns`, the estimator receives imputed, standardized columns,
    category indicators and term weights.
    """

    summary = "A scikit-learn estimator"
    scaling: str | None = "z-score"

    def __init__(self, estimator: Any) -> None:
        if isinstance(estimator, RawColumns):
            estimator = estimator.estimator
            self.scaling = None
        estimator_type = (
            ""
            if isinstance(estimator, type)
            else getattr(_get_tags(estimator), "estimator_type", "")
        )
        if estimator_type not in _TARGET_KINDS_BY_ESTIMATOR_TYPE:
            raise InputError(
                f"A learner is a name from `featsift list`, or an instance of a scikit-learn "
                f"classifier or regressor; got {estimator!r}."
            )
        self.target_kinds = _TARGET_KINDS_BY_ESTIMATOR_TYPE[estimator_type]
        self.estimator = estimator
        self.name = " ".join(estimator.__repr__().split())
        self.name = self.name if self.scaling else f"RawColumns({self.name})"

    def fit(self, inputs: Any, target: Any, params: Hyperparameters, term_count: int) -> Predictor:
        if self.scaling:
            return self._fit_estimator(inputs, target)
        nominal_columns = {
            index: to_dense(inputs.columns[:, [index]])
            for index in np.flatnonzero(inputs.is_nominal)
        }
        categories = {
            int(index): np.unique(codes[~np.isnan(codes)])
            for index, codes in nominal_columns.items()
        }
        return DataFrameModel(
            self._fit_estimator(_to_data_frame(inputs, categories), target), categories
        )

    def _fit_estimator(self, inputs: Matrix, target: Any) -> Predictor:
        from sklearn import clone, config_context
        from sklearn.utils import _safe_indexing

        estimator = clone(self.estimator)
        parameters = estimator.get_params().items()
        unseeded = [
            key for key, value in parameters if key.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, target.seed))
        rows = _to_estimator_input(inputs, estimator)
        if np.ptp(target.weights) == 0:
            estimator.fit(rows, target.y)
        elif parameter_name := _find_weight_parameter(estimator):
            # Metadata routing rejects `step__name` parameters.
            with config_context(enable_metadata_routing=False):
                estimator.fit(rows, target.y, **{parameter_name: target.weights})
        elif hasattr(estimator, "predict_proba") and target.sample_weight is None:
            estimator.fit(rows, target.y)
            return SklearnClassifierModel(
                estimator,
                target.class_count,
                divide_or_zero(target.class_proportions, target.class_sizes),
            )
        else:
            # The floor prevents a few tiny weights from inflating all other repetition counts.
            row_indices = _repeat_indices_by_weight(
                np.maximum(target.weights, _MIN_REPETITION_WEIGHT)
            )
            estimator.fit(_safe_indexing(rows, row_indices), target.y[row_indices])
        if self.target_kinds == REGRESSION_TARGET_KINDS:
            return SklearnRegressorModel(estimator, target.drop_rows())
        return SklearnClassifierModel(estimator, target.class_count)


def _find_weight_parameter(estimator: Any) -> str | None:
    """Return the `fit` parameter for sample weights, through any pipeline or search, or None."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        step, final_estimator = estimator.steps[-1]
        parameter_name = _find_weight_parameter(final_estimator)
        return parameter_name and f"{step}__{parameter_name}"
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        return _find_weight_parameter(estimator.estimator)
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _repeat_indices_by_weight(weights: Array) -> Array:
    """Return row indices, each repeated in proportion to its weight and at least once."""
    ends = np.round(np.cumsum(weights / weights.min())).astype(np.int64)
    return np.repeat(np.arange(len(weights)), np.diff(ends, prepend=0))


def _get_tags(estimator: Any) -> Any:
    return estimator.__sklearn_tags__() if hasattr(estimator, "__sklearn_tags__") else None


def _to_estimator_input(inputs: Matrix, estimator: Any) -> Matrix:
    return to_sklearn_input(inputs) if _get_tags(estimator).input_tags.sparse else to_dense(inputs)
