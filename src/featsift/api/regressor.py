"""Feature selection and model search as a scikit-learn regressor."""

from dataclasses import replace
from typing import Any

from sklearn.base import RegressorMixin

from featsift.api.inputs import align_row_arguments
from featsift.api.sift import SiftEstimator
from featsift.arrays import Array
from featsift.data.dataset import Dataset
from featsift.data.task_inference import REGRESSION
from featsift.execution.workers import limit_blas_threads


class SiftRegressor(RegressorMixin, SiftEstimator):
    """Select a reducer, subset size and learner by cross-validation, and fit the resulting
    regressor.

    Parameters that are None are set from the data.

    Args:
        metric (str): "r2", "rmse" or "mae"; "auto" is "r2".
        random_state (int, RandomState or None): The seed for all random number generation.
        n_jobs (int or None): The number of parallel workers; -1 uses all cores. Results do not
            depend on it.
        reducers (str or list): Names from `featsift list`, such as "spearman,pls".
        levels (str, int or list): The subset sizes to evaluate, such as "20,5%,all".
        learners (str, estimator or list): Names from `featsift list`, or regressors.
        weighting (float or list): Exponents to evaluate. Each selected feature is multiplied by its
            score raised to the exponent.
        term_weights (str): The term weighting: "tfidf", "tf" or "binary".
        folds (int, splitter or list): The number of folds, a scikit-learn splitter, or splits.
        repeats (int): The number of cross-validation repetitions.
        keep (str or list of str): Features or columns that are always selected. The others are
            ranked by their contribution conditional on these.
        adjust (str or list of str): Covariate columns. They are always selected, and p-values are
            adjusted for them.
        max_features (int): The maximum number of selected features.
        time_limit (float): The time budget in seconds. The search space is reduced to fit it.
        effort (str): "quick", "normal" or "thorough".
        validation (str): "bootstrap", or "nested" to also run nested cross-validation, which is
            slow.
        features (dict): Feature extraction options, such as `{"stem": True}`.
        tolerance (float): The largest loss for which a reduction counts as free: an absolute
            decrease in R², or a relative increase in RMSE or MAE.

    After `fit`: `result_` holds the verdict and the bias-corrected performance estimates.
    """

    def _apply_task(self, data: Dataset) -> Dataset:
        return replace(data, task=REGRESSION)

    def predict_interval(self, X: Any) -> Array:
        """Return 90% prediction intervals of shape (rows, 2): the lower and the upper bound."""
        table = self._read_rows(X)
        with limit_blas_threads():
            return self._model.predict_with_intervals(table)[1]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the coefficient of determination R² on `X` and `y`."""
        return super().score(X, *align_row_arguments(X, y=y, sample_weight=sample_weight).values())
