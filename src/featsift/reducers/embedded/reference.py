"""Selection against a reference model (Piironen, Paasiniemi and Vehtari, 2020).

A model on all features predicts with far less noise than the labels have. So the features are
ordered by how well they reproduce its predictions, which also skips redundant ones.
"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from featsift.arrays import Array, Matrix
from featsift.features.labeled_data import LabeledData
from featsift.learners.blend import BoostedMember
from featsift.learners.least_squares import AveragedRidge, RidgeFit
from featsift.methods import ALL_TARGET_KINDS, OptionSpec, ProblemShape
from featsift.reducers.base import Ranking, RankingOptions
from featsift.reducers.embedded.base import EmbeddedReducer, encode_features
from featsift.reducers.embedded.boosted import BoostedElimination
from featsift.reducers.embedded.forward_selection import ForwardRidge

_MIN_STEP_COUNT = 100
_MAX_STEP_COUNT = 400
_MAX_RIDGE = 0.3 / 0.7
"""The path's covariance is at most 0.7 of the sample covariance plus 0.3 of its diagonal."""
_MIN_RIDGE = 1e-4
_MIN_TREE_ROWS_PER_OUTPUT = 300
_MIN_TREE_Z_SCORE = 1.0
_TREE_COUNT = 25


class ReferenceSelection(EmbeddedReducer):
    """Follows the linear member of the reference, or its trees where those are clearly better."""

    name = "reference"
    summary = "Orders the features by how well they reproduce a model on all features"
    target_kinds = ALL_TARGET_KINDS
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"swaps": int}

    def estimate_seconds(self, shape: ProblemShape) -> float:
        gram_size = min(shape.row_count, shape.feature_count, 1500)
        step_count = min(shape.feature_count, _MAX_STEP_COUNT)
        seconds = (
            5e-3 + 2e-10 * gram_size**3 + 1e-10 * shape.row_count * shape.feature_count * gram_size
        )
        seconds += step_count * (
            1e-4 + 4e-10 * (shape.nonzero_count + shape.feature_count * step_count)
        )
        if _can_fit_trees(shape):
            seconds += BoostedElimination().estimate_seconds(shape)
        return seconds

    def get_max_ranked_count(self, shape: ProblemShape) -> int:
        """Return about the row count, since the rows cannot order more features than that."""
        return max(shape.row_count, 2 * _MIN_STEP_COUNT)

    def _rank_nonconstant_features(
        self, data: LabeledData, ranking_options: RankingOptions
    ) -> Ranking:
        inputs, source_features = encode_features(data.features, ranking_options)
        if not inputs.shape[1]:
            return Ranking(np.arange(len(data.features)), np.zeros(len(data.features)))
        linear = AveragedRidge(inputs, data.target).fit()
        if _can_fit_trees(data.shape) and _are_trees_better(data, inputs, linear):
            elimination = BoostedElimination()
            elimination.options = self.options
            return elimination.rank_features(data, ranking_options)

        # The ratio of the reference's penalty to the variance of one input.
        reference_ridge = linear.penalty * inputs.shape[1] / inputs.shape[0]
        ridge = float(np.clip(reference_ridge, _MIN_RIDGE, _MAX_RIDGE))
        path = ForwardRidge(
            inputs,
            source_features,
            linear.predict(inputs),
            weights=data.target.weights,
            feature_count=len(data.features),
            ridge=ridge,
            # The floor on the penalty must not amplify the large coefficients of collinear inputs.
            prior_coefficients=linear.coefficients * min(reference_ridge / ridge, 1.0),
        )
        size = max(ranking_options.min_ranked_count, 1)
        step_count = min(size, int(np.clip(len(data.target), _MIN_STEP_COUNT, _MAX_STEP_COUNT)))
        return path.rank_features(size, step_count, self.options.get("swaps", 0))


def _can_fit_trees(shape: ProblemShape) -> bool:
    return shape.row_count >= _MIN_TREE_ROWS_PER_OUTPUT * shape.output_count


def _are_trees_better(data: LabeledData, inputs: Matrix, linear: RidgeFit) -> bool:
    """Return whether boosted trees clearly beat `linear` on a held-out quarter of `data`."""
    if data.resampling.group_count < 4:
        return False
    split = data.make_splits(4, 1, data.target.seed)[-1]
    train, test = data.take(split.train), data.take(split.test)
    if not train.target.has_variance:
        return False
    responses = test.target.responses
    trees = BoostedMember(train.features, train.target, {"trees": _TREE_COUNT})
    tree_predictions = trees.predict_scores(test.features)
    if data.target.has_softmax_link:
        tree_predictions = 2 * softmax(tree_predictions, axis=1)[:, -responses.shape[1] :] - 1
    tree_errors = responses - tree_predictions
    # Generalized cross-validation turns training residuals into held-out ones.
    inflation = 1 / max(1 - linear.degrees_of_freedom / len(data.target), 1e-3)
    linear_errors = inflation * (responses - linear.predict(inputs[split.test]))
    gains: Array = test.target.weights * (linear_errors**2 - tree_errors**2).sum(axis=1)
    return bool(gains.mean() > _MIN_TREE_Z_SCORE * gains.std() / len(gains) ** 0.5)
