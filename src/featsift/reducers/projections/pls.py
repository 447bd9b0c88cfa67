"""Partial least squares, by Dayal and MacGregor's algorithm."""

import numpy as np

from featsift.arrays import Array, Matrix, compute_squared_row_norms, divide_or_zero
from featsift.features.encoding import EncodingOptions
from featsift.features.labeled_data import LabeledData
from featsift.learners.regression.ridge import center_response
from featsift.methods import REGRESSION_TARGET_KINDS, ProblemShape
from featsift.reducers.base import Ranking, RankingOptions
from featsift.reducers.projections.linear_projection import (
    LinearProjection,
    ProjectionEncoder,
    ProjectionReducer,
)
from featsift.targets.base import Target

_MAX_COMPONENTS = 50


class PartialLeastSquares(ProjectionReducer):
    """Projects standardized features onto components of maximal covariance with the target."""

    name = "pls"
    summary = "Partial least squares on standardised columns"
    target_kinds = REGRESSION_TARGET_KINDS

    def estimate_seconds(self, shape: ProblemShape) -> float:
        return 5e-3 + 1.5e-7 * shape.nonzero_count

    def rank_features(self, data: LabeledData, ranking_options: RankingOptions) -> Ranking:
        train = data.features
        encoder = ProjectionEncoder.fit(
            train,
            np.zeros(len(train), bool),
            EncodingOptions(ranking_options.term_weights, "z-score"),
        )
        component_count = max(
            min(ranking_options.min_ranked_count, _MAX_COMPONENTS, train.row_count - 1), 1
        )
        center, loadings, variance_ratios = _fit_components(
            encoder.transform(train), data.target, component_count
        )
        projection = LinearProjection(
            encoder, center, np.ones(len(center)), loadings, variance_ratios
        )
        return Ranking(np.arange(len(variance_ratios)), variance_ratios, projection=projection)


def _fit_components(
    matrix: Matrix, target: Target, component_count: int
) -> tuple[Array, Array, Array]:
    """Return the center, the loadings [input, component] and the explained variance ratios."""
    normalized_weights, response, _ = center_response(target)
    center = matrix.T @ normalized_weights
    covariances = matrix.T @ (normalized_weights * response)
    variance = normalized_weights @ compute_squared_row_norms(matrix) - center @ center
    initial_squared_norm = covariances @ covariances
    rotations, loadings = np.zeros((2, component_count, len(center)))
    explained_variances: list[float] = []
    while (
        len(explained_variances) < component_count
        and covariances @ covariances > 1e-22 * initial_squared_norm + 1e-28
    ):
        direction = covariances / np.linalg.norm(covariances)
        rotation = direction - (loadings @ direction) @ rotations
        scores = matrix @ rotation - center @ rotation
        score_variance = normalized_weights @ scores**2
        loading = matrix.T @ (normalized_weights * scores) / score_variance
        covariances = covariances - loading * (rotation @ covariances)
        rotations[len(explained_variances)] = rotation
        loadings[len(explained_variances)] = loading
        explained_variances.append(score_variance * (loading @ loading))
    explained_variances = explained_variances or [0.0]
    return (
        center,
        rotations[: len(explained_variances)].T.copy(),
        divide_or_zero(explained_variances, variance),
    )
