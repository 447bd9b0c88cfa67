"""Feature selection and model search as a scikit-learn classifier."""

from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
from scipy.special import logit
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from featsift.api.inputs import align_row_arguments
from featsift.api.sift import SiftEstimator
from featsift.arrays import Array
from featsift.data.dataset import Dataset
from featsift.data.positive_class import ClassLabel
from featsift.data.task_inference import CLASSIFICATION
from featsift.errors import InputError
from featsift.model.model import Model
from featsift.targets.decision_rules import Thresholds
from featsift.targets.multiclass import CategoricalTarget
from featsift.targets.multilabel import MultilabelTarget
from featsift.targets.parsing import reject_continuous_target


@dataclass(repr=False, eq=False, match_args=False, kw_only=True)
class SiftClassifier(ClassifierMixin, SiftEstimator):
    """Select a reducer, subset size and learner by cross-validation, and fit the resulting
    classifier.

    Parameters that are None are set from the data. `costs` is an alternative to `threshold`;
    neither affects `predict_proba`.

    Args:
        metric (str): The evaluation metric, such as "auc". "auto" selects it from the target.
        random_state (int, RandomState or None): The seed for all random number generation.
        n_jobs (int or None): The number of parallel workers; -1 uses all cores. Results do not
            depend on it.
        reducers (str or list): Names from `featsift list`, such as "ig,chi".
        levels (str, int or list): The subset sizes to evaluate, such as "20,5%,all".
        learners (str, estimator or list): Names from `featsift list`, or classifiers.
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
        tolerance (float): The largest decrease in the metric for which a reduction counts as free.
        threshold (float): The minimum probability at which `predict` returns the positive class.
        costs (pair of float): The costs of a false positive and a false negative.
        positive_label (str, int or bool): The positive class of a binary target. By default the
            affirmative label, such as 1, True, "yes" or "case", else the minority class.
            `classes_` and the columns of `predict_proba` stay sorted.

    After `fit`: `result_` holds the verdict and the bias-corrected performance estimates.
    """

    threshold: float | None = None
    costs: tuple[float, float] | None = None
    positive_label: ClassLabel | None = None

    def _apply_task(self, data: Dataset) -> Dataset:
        if data.task != CLASSIFICATION:  # `load(task=...)` may have forced classification.
            reject_continuous_target(data.y)
        return replace(data, task=CLASSIFICATION, positive_label=self.positive_label)

    def _set_fitted_model(self, model: Model) -> Self:
        target = cast(CategoricalTarget, model.target)
        self.classes_ = target.classes[target.sorted_indices]
        return super()._set_fitted_model(model)

    def predict_proba(self, X: Any) -> Array:
        """Return probabilities of shape (rows, classes), in the order of `classes_`. For a
        multilabel target, each column is the marginal probability of one label.
        """
        return self._predict_outputs(X)[
            :, cast(CategoricalTarget, self._model.target).sorted_indices
        ]

    def _is_multilabel(self) -> bool:
        return hasattr(self, "_model") and self._model.target.is_multilabel

    # scikit-learn's scorers take two columns of predict_proba for the two classes of one label.
    @available_if(_is_multilabel)
    def decision_function(self, X: Any) -> Array:
        """Return the log odds of each label minus those of its decision threshold, with shape
        (rows, labels). Available only for a multilabel target.
        """
        log_odds = logit(np.clip(self.predict_proba(X), 1e-15, 1 - 1e-15))
        return log_odds - logit(cast(Thresholds, self._model.pipeline.decision_rule).values)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on `X` and `y`, or the subset accuracy for a multilabel target."""
        check_is_fitted(self)
        y, weights = align_row_arguments(X, y=y, sample_weight=sample_weight).values()
        if (
            not isinstance(self._model.target, MultilabelTarget)
            or self._model.target.is_indicator_matrix
        ):
            return super().score(X, y, weights)
        predicted = self.predict(X)
        if len(y) != len(predicted):
            raise InputError(f"X has {len(predicted):,} rows, but y has {len(y):,}.")
        is_correct = [
            set(predicted_labels) == set(true_labels)
            for predicted_labels, true_labels in zip(predicted, y, strict=True)
        ]
        return float(np.average(is_correct, weights=weights))
