"""Logistic regression."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np
from scipy.special import expit

from featsift.arrays import Array, Matrix, to_dense, to_sklearn_input
from featsift.features.nested_subsets import FeatureSubset
from featsift.learners.base import SCALINGS, UNSEEN_CLASS_SCORE, Hyperparameters, Learner
from featsift.learners.linear import LinearModel, build_class_pairs
from featsift.methods import OptionSpec, ProblemShape
from featsift.targets.multiclass import MulticlassTarget

_MAX_NEWTON_INPUT_COUNT = 300
_MAX_NEWTON_ITERATIONS = 50


class LogisticLearner(Learner):
    """L2-regularized logistic regression."""

    name = "logistic"
    summary = "Multinomial logistic regression with an L2 penalty; C is tuned"
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"C": float, "scaling": SCALINGS}

    def build_param_grid(self, full_range: bool) -> list[Hyperparameters]:
        return [{"C": 10.0**power} for power in (range(-2, 5) if full_range else range(-1, 3))]

    def estimate_seconds(self, shape: ProblemShape) -> float:
        if shape.output_count == 1 and shape.feature_count <= _MAX_NEWTON_INPUT_COUNT:
            return (
                1e-3
                + 5e-7 * shape.row_count
                + 1e-9 * shape.row_count * shape.feature_count * (60 + shape.feature_count)
            )
        return 0.03 + shape.output_count * (2e-6 * shape.row_count + 1.5e-7 * shape.nonzero_count)

    def fit(
        self, inputs: Matrix, target: MulticlassTarget, params: Hyperparameters, term_count: int
    ) -> LinearModel:
        return next(_fit_c_path(inputs, target, [params["C"]]))

    def predict_param_grid(
        self, subset: FeatureSubset, target: MulticlassTarget, param_grid: list[Hyperparameters]
    ) -> Array:
        train, test = subset.encoded_inputs
        return np.array(
            [
                model.predict_scores(test)
                for model in _fit_c_path(train, target, [params["C"] for params in param_grid])
            ]
        )


def _fit_c_path(
    inputs: Matrix, target: MulticlassTarget, c_values: list[float]
) -> Iterator[LinearModel]:
    """Yield one model for each of `c_values`, warm-started from the previous one."""
    class_pairs = build_class_pairs(target.class_count, pairwise=False)
    if target.class_count == 2 and inputs.shape[1] <= _MAX_NEWTON_INPUT_COUNT:
        design = np.column_stack([to_dense(inputs), np.ones(len(target))])
        weights = np.zeros(design.shape[1])
        for c_value in c_values:
            weights = _solve_newton(design, target, c_value, weights)
            yield LinearModel(weights[None, :-1], weights[-1:], class_pairs)
        return

    from sklearn.linear_model import LogisticRegression

    estimator = LogisticRegression(tol=2e-5, max_iter=2000, warm_start=True)
    for c_value in c_values:
        estimator.set_params(alpha=1 / c_value).fit(
            to_sklearn_input(inputs), target.y, target.weights
        )
        if target.class_count == 2:
            yield LinearModel(estimator.coef_.copy(), estimator.intercept_.copy(), class_pairs)
            continue
        weights = np.zeros((target.class_count, inputs.shape[1]))
        biases = np.full(target.class_count, UNSEEN_CLASS_SCORE)
        # If only two classes occur in the training set, the first is the reference.
        biases[estimator.classes_[0]] = 0.0
        scored_classes = estimator.classes_[-len(estimator.coef_) :]
        weights[scored_classes] = estimator.coef_
        biases[scored_classes] = estimator.intercept_
        yield LinearModel(weights, biases, class_pairs)


def _solve_newton(design: Array, target: MulticlassTarget, c_value: float, weights: Array) -> Array:
    """Return the weights, with the bias last, fitted by Newton's method from `weights`.

    With few inputs this is ten times faster than scikit-learn.
    """
    penalties = np.append(np.full(len(weights) - 1, 1 / c_value), 1e-9)
    signs = 2.0 * target.y - 1

    def compute_loss(weights: Array) -> float:
        data_loss = target.weights @ np.logaddexp(0, -signs * (design @ weights))
        return data_loss + penalties @ weights**2 / 2

    best_loss = compute_loss(weights)
    for _ in range(_MAX_NEWTON_ITERATIONS):
        probabilities = expit(design @ weights)
        gradient = (target.weights * (probabilities - target.y)) @ design + penalties * weights
        scaled = design * np.sqrt(target.weights * probabilities * (1 - probabilities))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalties), gradient)
        if gradient @ step < 1e-4:
            return weights - step
        while (candidate_loss := compute_loss(weights - step)) > best_loss:
            step /= 2
        weights = weights - step
        best_loss = candidate_loss
    return weights
