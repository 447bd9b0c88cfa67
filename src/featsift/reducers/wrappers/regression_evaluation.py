"""Cross-validation of feature subsets for a numeric target."""

from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dposv

from featsift.arrays import Array, divide_or_zero
from featsift.features.matrix import Features
from featsift.learners.base import Learner, Predictor
from featsift.learners.regression.ridge import RidgeRegression, center_response
from featsift.reducers.wrappers.evaluation import SubsetEvaluator, SubsetIndices
from featsift.targets.base import Target


class RegressionSubsetEvaluator(SubsetEvaluator):
    """Uses the squared error relative to the target variance for both kinds of loss."""

    def compute_losses(self, predictions: Array, rows: Array) -> Array:
        squares = (predictions - self.target.responses[rows])[..., 0] ** 2
        return np.stack([squares * self._loss_scales[rows]] * 2)

    @cached_property
    def _loss_scales(self) -> Array:
        normalized_weights, response, _ = center_response(self.target)
        return divide_or_zero(self.target.weights, normalized_weights @ response**2)

    def compute_dummy_losses(self) -> tuple[float, float]:
        return 1.0, 1.0

    def _predict_dummy(self, target: Target) -> Array:
        return np.array([center_response(target)[2]])

    def _predict_outputs(self, predictor: Predictor, inputs: Array) -> Array:
        return predictor.predict_scores(inputs)


class RidgeSubsetEvaluator(RegressionSubsetEvaluator):
    """Solves each subset's normal equations from a submatrix of the fold's Gram matrix."""

    @property
    def _batch_size(self) -> int:
        return 500

    @cached_property
    def _fold_statistics(self) -> list[tuple[Array, Array, Array, float]]:
        """For each fold: the Gram matrix, the moments, the centered test columns and the target
        mean.
        """
        columns = self._encoded_features[1]
        folds = []
        for train, test, target in zip(
            self._train_indices, self.test_indices, self._train_targets, strict=True
        ):
            (normalized_weights, response, mean) = center_response(target)
            sqrt_weights = np.sqrt(target.weights)
            center = (columns[:, train] @ normalized_weights)[:, None]
            weighted_columns = (columns[:, train] - center) * sqrt_weights
            folds.append(
                (
                    weighted_columns @ weighted_columns.T,
                    weighted_columns @ (sqrt_weights * response),
                    columns[:, test] - center,
                    mean,
                )
            )
        return folds

    def _predict_candidates(
        self, base_subset: SubsetIndices, added_indices: Array, fold: int
    ) -> Array:
        gram, moments, test, mean = self._fold_statistics[fold]
        penalty = 1 / (
            self.params["C"]
            * self._encoded_features[0].compute_column_scale(len(base_subset) + 1) ** 2
        )
        base_outputs = self._get_output_indices(base_subset)
        predictions = np.full((len(added_indices), test.shape[1], 1), mean)
        for index, output_range in enumerate(self._output_ranges[added_indices].tolist()):
            if len(outputs := np.concatenate([base_outputs, np.arange(*output_range)])):
                system = gram[outputs[:, None], outputs]
                system.flat[:: len(outputs) + 1] += penalty
                predictions[index, :, 0] += dposv(system, moments[outputs])[1] @ test[outputs]
        return predictions


def get_regression_evaluator_class(learner: Learner, features: Features) -> type[SubsetEvaluator]:
    """Return the fastest evaluator class that supports `learner` and `features`."""
    supports_gram_solver = isinstance(learner, RidgeRegression) and not features.term_count
    return RidgeSubsetEvaluator if supports_gram_solver else RegressionSubsetEvaluator
