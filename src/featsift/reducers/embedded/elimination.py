"""Recursive feature elimination (Guyon, Weston, Barnhill and Vapnik, 2002)."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from featsift.arrays import Array, Matrix, to_dense
from featsift.features.labeled_data import LabeledData
from featsift.learners.regression.ridge import RidgeRegression, predict_leave_one_out
from featsift.learners.svm import LinearSVM
from featsift.methods import REGRESSION_TARGET_KINDS, OptionSpec, ProblemShape
from featsift.reducers.base import Ranking, RankingOptions
from featsift.reducers.embedded.base import EmbeddedReducer, compute_weight_norms, encode_features
from featsift.warning_records import WarningRecord

_DEFAULT_STEP = 0.2
_SINGLE_STEP_FEATURE_COUNT = 20
_MAX_TUNING_DIMENSION = 500  # applies to the smaller of the row and input counts


class RecursiveElimination(EmbeddedReducer):
    """Recursive feature elimination by the weights of a linear SVM."""

    name = "rfe"
    summary = "Recursive elimination of the features that a linear model weighs least"
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"C": float, "step": float}

    def _fit_weights(self, inputs: Matrix, data: LabeledData, term_count: int) -> Array:
        params = {"C": self.options.get("C", 1.0)}
        return LinearSVM().fit(inputs, data.class_target, params, term_count).weights

    def _rank_nonconstant_features(
        self, data: LabeledData, ranking_options: RankingOptions
    ) -> Ranking:
        step = self.options.get("step", _DEFAULT_STEP)
        order = np.arange(len(data.features))
        remaining_count = len(data.features)
        warning_records: list[WarningRecord] = []
        while remaining_count > 1 and not warning_records:
            remaining_indices = np.sort(order[:remaining_count])
            features = data.features.select_features(remaining_indices)
            inputs, source_indices = encode_features(features, ranking_options)
            weights = self._fit_weights(inputs, data, features.term_count)
            weights = compute_weight_norms(weights, source_indices, remaining_count).round(10)
            order[:remaining_count] = remaining_indices[np.argsort(-weights, kind="stable")]
            eliminated_count = int(step if step >= 1 else step * remaining_count)
            remaining_count = min(
                max(remaining_count - eliminated_count, _SINGLE_STEP_FEATURE_COUNT),
                remaining_count - 1,
            )
            warning_records = self.get_timeout_warnings(ranking_options)
        return Ranking(order, (1.0 + np.argsort(order)) ** -0.5, warning_records=warning_records)


class RidgeElimination(RecursiveElimination):
    """Elimination by ridge weights. By default, `C` is tuned at each size by leave-one-out."""

    target_kinds = REGRESSION_TARGET_KINDS

    def estimate_seconds(self, shape: ProblemShape) -> float:
        return (
            0.04
            + 8 * RidgeRegression().estimate_seconds(shape)
            + 2e-7 * shape.nonzero_count
            + 4e-5 * shape.row_count
        )

    def _fit_weights(self, inputs: Matrix, data: LabeledData, term_count: int) -> Array:
        C = self.options.get("C", 1.0)
        if "C" not in self.options and min(inputs.shape) <= _MAX_TUNING_DIMENSION:
            C = predict_leave_one_out(to_dense(inputs), data.target)[1]
        return RidgeRegression().fit(inputs, data.target, {"C": C}, term_count).weights
