"""The ridge classifier: one-vs-rest least squares on responses of +1 and -1."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from scipy.linalg.lapack import dposv

from featsift.arrays import Array, Matrix, stack_columns, to_dense
from featsift.features.nested_subsets import FeatureSubset
from featsift.learners.base import MAX_GRAM_ROWS, SCALINGS, Hyperparameters, Learner
from featsift.learners.linear import LinearModel, build_class_pairs, compute_class_scores
from featsift.methods import OptionSpec, ProblemShape
from featsift.targets.multiclass import MulticlassTarget


class RidgeClassification(Learner):
    """The ridge classifier.

    C is the inverse of scikit-learn's alpha. The bias is penalized, as in the SVM.
    """

    name = "ridge"
    summary = "Ridge classifier, steady on few rows; C is tuned"
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"C": float, "scaling": SCALINGS}

    def build_param_grid(self, full_range: bool) -> list[Hyperparameters]:
        c_values = [10.0**power for power in range(-3, 4)] if full_range else [0.3, 2.0, 20.0]
        return [{"C": c_value} for c_value in c_values]

    def estimate_seconds(self, shape: ProblemShape) -> float:
        min_dimension = min(shape.row_count, shape.feature_count, MAX_GRAM_ROWS)
        if min_dimension == MAX_GRAM_ROWS:
            return 5e-7 * shape.nonzero_count * shape.output_count
        return (
            4e-4
            + 4e-11 * min_dimension**3
            + 1e-10 * shape.nonzero_count * (100 + min_dimension + shape.output_count)
        )

    def fit(
        self, inputs: Matrix, target: MulticlassTarget, params: Hyperparameters, term_count: int
    ) -> LinearModel:
        class_pairs, responses = _get_pairs_and_responses(target)
        penalties = 1 / (params["C"] * target.weights)
        if inputs.shape[1] < min(len(target.y), MAX_GRAM_ROWS):
            weights = _solve_primal_path(inputs, target, responses, [params])[0]
            return LinearModel(weights[:-1].T, weights[-1], class_pairs)
        if len(target.y) <= MAX_GRAM_ROWS:
            duals = _solve_dual_cholesky(to_dense(inputs @ inputs.T), penalties, responses)
        else:
            duals = _solve_dual_conjugate_gradient(inputs, penalties, responses)
        return LinearModel((inputs.T @ duals).T, duals.sum(axis=0), class_pairs)

    def predict_param_grid(
        self, subset: FeatureSubset, target: MulticlassTarget, param_grid: list[Hyperparameters]
    ) -> Array:
        if (
            subset.train_row_count > MAX_GRAM_ROWS
            or 2 * subset.input_count < subset.train_row_count
        ):
            train, test = subset.encoded_inputs
            if train.shape[1] >= MAX_GRAM_ROWS:
                return super().predict_param_grid(subset, target, param_grid)
            class_pairs, responses = _get_pairs_and_responses(target)
            path = _solve_primal_path(train, target, responses, param_grid)
            return compute_class_scores(
                np.array([test @ weights[:-1] + weights[-1] for weights in path]), class_pairs
            )
        class_pairs, responses = _get_pairs_and_responses(target)
        products = subset.gram_matrices
        duals = [
            _solve_dual_cholesky(products.train, 1 / (params["C"] * target.weights), responses)
            for params in param_grid
        ]
        return compute_class_scores((products.test + 1.0) @ np.array(duals), class_pairs)


def _get_pairs_and_responses(target: MulticlassTarget) -> tuple[Array, Array]:
    return build_class_pairs(target.class_count, pairwise=False), target.responses


def _solve_primal_path(
    inputs: Matrix, target: MulticlassTarget, responses: Array, param_grid: list[Hyperparameters]
) -> Array:
    """Return the weights [params, input, class pair]. The last input is the bias."""
    design = stack_columns([inputs, np.ones((len(responses), 1))])
    weighted = design * target.weights[:, None]
    gram = to_dense(weighted.T @ design)
    moments = weighted.T @ responses
    systems = (gram + np.eye(len(gram)) / params["C"] for params in param_grid)
    return np.array([np.linalg.solve(system, moments) for system in systems])


def _solve_dual_cholesky(gram: Array, penalties: Array, responses: Array) -> Array:
    system = gram + 1.0
    system.flat[:: len(system) + 1] += penalties
    _, duals, status = dposv(system.T, responses, lower=True, overwrite_a=True)
    if status:
        raise ArithmeticError("C is too large for these rows")
    return duals


def _solve_dual_conjugate_gradient(inputs: Matrix, penalties: Array, responses: Array) -> Array:
    from scipy.sparse.linalg import LinearOperator, cg

    def multiply_vector(duals: Array) -> Array:
        return inputs @ (inputs.T @ duals) + duals.sum() + penalties * duals

    system = LinearOperator((len(responses), len(responses)), multiply_vector, dtype=np.float64)
    return np.column_stack(
        [cg(system, response, rtol=1e-7, maxiter=1000)[0] for response in responses.T]
    )
