"""Linear discriminant analysis, whose cost hardly grows with the number of classes."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np
from scipy import sparse

from featsift.arrays import Array, Matrix, divide_or_zero, to_dense
from featsift.features.nested_subsets import FeatureSubset
from featsift.learners.base import SCALINGS, UNSEEN_CLASS_SCORE, Hyperparameters, Learner
from featsift.learners.linear import LinearModel, build_class_pairs
from featsift.methods import OptionSpec, ProblemShape
from featsift.targets.multiclass import MulticlassTarget


class LinearDiscriminant(Learner):
    """LDA with the within-class covariance shrunk toward a multiple of the identity."""

    name = "lda"
    summary = "Linear discriminant analysis, quick for many classes; its shrinkage is tuned"
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"shrinkage": float, "scaling": SCALINGS}

    def build_param_grid(self, full_range: bool) -> list[Hyperparameters]:
        return [
            {"shrinkage": shrinkage}
            for shrinkage in ((0.001, 0.01, 0.1, 0.5, 0.9) if full_range else (0.01, 0.4))
        ]

    def estimate_seconds(self, shape: ProblemShape) -> float:
        return (
            1e-3
            + 3e-10 * shape.feature_count**3
            + 1e-10 * shape.nonzero_count * (300 + shape.feature_count)
        )

    def fit(
        self, inputs: Matrix, target: MulticlassTarget, params: Hyperparameters, term_count: int
    ) -> LinearModel:
        return next(_fit_shrinkage_path(inputs, target, [params]))

    def predict_param_grid(
        self, subset: FeatureSubset, target: MulticlassTarget, param_grid: list[Hyperparameters]
    ) -> Array:
        train, test = subset.encoded_inputs
        return np.array(
            [model.predict_scores(test) for model in _fit_shrinkage_path(train, target, param_grid)]
        )


def _fit_shrinkage_path(
    inputs: Matrix, target: MulticlassTarget, param_grid: list[Hyperparameters]
) -> Iterator[LinearModel]:
    weights = target.weights / target.weights.sum()
    class_proportions = target.class_proportions
    membership = sparse.csr_array(
        (weights, (target.y, np.arange(len(target)))), (target.class_count, len(target))
    )
    means = divide_or_zero(to_dense(membership @ inputs), class_proportions[:, None])
    within_covariance = (
        to_dense((inputs * weights[:, None]).T @ inputs) - (means.T * class_proportions) @ means
    )
    variances, eigenvectors = np.linalg.eigh(within_covariance)
    variances = np.maximum(variances, 1e-9)
    log_priors = np.maximum(np.log(class_proportions + 1e-300), UNSEEN_CLASS_SCORE)
    for params in param_grid:
        shrinkage = min(params["shrinkage"], 1.0)
        slopes = (
            means
            @ eigenvectors
            / ((1 - shrinkage) * variances + shrinkage * variances.mean())
            @ eigenvectors.T
        )
        biases = log_priors - (slopes * means).sum(axis=1) / 2
        if target.class_count == 2:
            slopes = np.diff(slopes, axis=0) / 2
            biases = np.diff(biases) / 2
        yield LinearModel(slopes, biases, build_class_pairs(target.class_count, pairwise=False))
