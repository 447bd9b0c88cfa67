"""Ridge and kernel ridge regression that tune themselves by the marginal likelihood.

Both fit all columns of `Target.responses` at once. The marginal likelihood of the equivalent
Gaussian process needs no validation split, so tuning costs about as much as one fit.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh, solve_triangular

from featsift.arrays import Array, Matrix, compute_squared_row_norms, divide_or_zero, to_dense
from featsift.learners.rbf import compute_squared_distances, compute_total_variance
from featsift.targets.base import Target

_RIDGE_PENALTIES = np.logspace(-7, 3, 21)
_CORRELATION_POWERS = (1, 2)
_MAX_ROWS_PER_WEIGHTED_INPUT = 4
_MAX_GRAM_SIZE = 1500

_PENALTIES_BY_GAMMA = {
    0.02: (1e-6, 1e-4, 1e-2),
    0.12: (1e-4, 1e-2, 0.1, 1.0),
    0.5: (0.01, 0.1, 0.5, 3.0),
    2.0: (0.03, 0.3, 1.0),
}
_KERNEL_TUNING_ROWS = 200


@dataclass(frozen=True)
class CenteredResponses:
    """The responses of a target, centered and multiplied by the square root of each row weight."""

    values: Array
    mean: Array
    root_weights: Array
    """[row, 1]"""

    @classmethod
    def from_target(cls, target: Target) -> CenteredResponses:
        weights = target.weights / target.weights.mean()
        mean = weights @ target.responses / len(weights)
        root_weights = np.sqrt(weights)[:, None]
        return cls((target.responses - mean) * root_weights, mean, root_weights)


@dataclass(frozen=True)
class RidgeFit:
    coefficients: Array
    """[input, response]"""
    intercepts: Array
    penalty: float
    degrees_of_freedom: float

    def predict(self, inputs: Matrix) -> Array:
        return inputs @ self.coefficients + self.intercepts


class AveragedRidge:
    """Ridge regression. With few rows per input, it is averaged with fits whose inputs are scaled
    by powers of their correlation with the responses, so that it also suits a sparse signal."""

    def __init__(self, inputs: Matrix, target: Target) -> None:
        self._responses = responses = CenteredResponses.from_target(target)
        self._input_count = inputs.shape[1]
        row_count = len(target)
        weights = responses.root_weights[:, 0] ** 2
        self._means = inputs.T @ weights / row_count
        covariances = inputs.T @ (responses.values * responses.root_weights)
        strengths = np.linalg.norm(covariances, axis=1)
        self._indices = np.arange(self._input_count)
        if min(inputs.shape) > _MAX_GRAM_SIZE:
            self._indices = np.sort(np.argsort(-strengths, kind="stable")[:_MAX_GRAM_SIZE])
            inputs = inputs[:, self._indices]
        self._strengths = strengths[self._indices]
        self._design = (to_dense(inputs) - self._means[self._indices]) * responses.root_weights
        self._is_primal = self._design.shape[1] < row_count
        self._gram = self._compute_gram(self._design)
        self._tuned_penalty, self._eigenvalues = self._tune_penalty()

    def _compute_gram(self, design: Array) -> Array:
        return design.T @ design if self._is_primal else design @ design.T

    def _tune_penalty(self) -> tuple[float, Array]:
        """Return the penalty of the highest marginal likelihood, and the Gram eigenvalues."""
        responses = self._responses.values
        eigenvalues, vectors = eigh(self._gram, check_finite=False, driver="evd")
        is_nonzero = eigenvalues > 1e-12 * eigenvalues.max(initial=1e-12)
        eigenvalues, vectors = eigenvalues[is_nonzero], vectors[:, is_nonzero]
        if self._is_primal:
            squares = ((vectors.T @ (self._design.T @ responses)) ** 2).sum(axis=1) / eigenvalues
        else:
            squares = ((vectors.T @ responses) ** 2).sum(axis=1)
        inflations = 1 + eigenvalues / _RIDGE_PENALTIES[:, None]
        unexplained = max((responses**2).sum() - squares.sum(), 0.0)
        residuals = unexplained + (squares / inflations).sum(axis=1) + 1e-12
        deviances = (len(responses) - 1) * np.log(residuals) + np.log(inflations).sum(axis=1)
        return float(_RIDGE_PENALTIES[deviances.round(6).argmin()]), eigenvalues

    def fit(self, min_penalty: float = 0.0) -> RidgeFit:
        """Return the fit at the tuned penalty, or at `min_penalty` if that is larger."""
        penalty = max(self._tuned_penalty, min_penalty)
        row_count, input_count = self._design.shape
        fits = [self._solve(np.ones(input_count), self._gram, penalty)]
        if _MAX_ROWS_PER_WEIGHTED_INPUT * input_count > row_count:
            squares = np.einsum("ij,ij->j", self._design, self._design)
            for power in _CORRELATION_POWERS:
                scales = self._strengths**power
                scales = scales * np.sqrt(divide_or_zero(squares.sum(), scales**2 @ squares))
                if self._is_primal:
                    gram = self._gram * scales * scales[:, None]
                else:
                    gram = self._compute_gram(self._design * scales)
                fits.append(self._solve(scales, gram, penalty))
        coefficients = np.zeros((self._input_count, len(self._responses.mean)))
        coefficients[self._indices] = np.mean(fits, axis=0)
        intercepts = self._responses.mean - self._means @ coefficients
        freedom = float((self._eigenvalues / (self._eigenvalues + penalty)).sum())
        return RidgeFit(coefficients, intercepts, penalty, freedom)

    def _solve(self, scales: Array, gram: Array, penalty: float) -> Array:
        factor, scales = _factorize(gram, penalty), scales[:, None]
        if self._is_primal:
            moments = scales * (self._design.T @ self._responses.values)
            return scales * cho_solve(factor, moments, check_finite=False)
        duals = cho_solve(factor, self._responses.values, check_finite=False)
        return scales**2 * (self._design.T @ duals)


def _factorize(gram: Array, penalty: float) -> tuple[Array, bool]:
    """Return the lower Cholesky factor of `gram` plus `penalty` on its diagonal."""
    system = gram.copy()
    system.flat[:: len(system) + 1] += penalty
    return cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)


@dataclass(frozen=True)
class KernelRidgeFit:
    centers: Matrix
    dual_coefficients: Array
    """[center, response]"""
    intercepts: Array
    gamma: float


class TunedKernelRidge:
    """Ridge regression with an RBF kernel. `gamma` is relative to the inputs' total variance."""

    def __init__(self, inputs: Matrix, target: Target) -> None:
        self._inputs = inputs
        self._responses = CenteredResponses.from_target(target)
        self._squared_norms = compute_squared_row_norms(inputs)
        self._variance = compute_total_variance(inputs, self._squared_norms)
        self._row_order = np.random.default_rng([target.seed, 6]).permutation(len(target))

    def _compute_distances(self, rows: Array | slice, centers: Array) -> Array:
        products = to_dense(self._inputs[rows] @ self._inputs[centers].T)
        norms = self._squared_norms
        return compute_squared_distances(products, norms[rows], norms[centers])

    def tune_params(self) -> tuple[float, float]:
        """Return the `gamma` and penalty of the highest marginal likelihood on a subsample.

        They describe the response function and its noise, so they carry over to more rows.
        """
        rows = self._row_order[:_KERNEL_TUNING_ROWS]
        distances = self._compute_distances(rows, rows) / self._variance
        root_weights, responses = self._responses.root_weights[rows], self._responses.values[rows]
        deviances = {}
        for gamma, penalties in _PENALTIES_BY_GAMMA.items():
            kernel = np.exp(-gamma * distances) * root_weights * root_weights.T
            for penalty in penalties:
                lower, _ = _factorize(kernel, penalty)
                whitened = solve_triangular(lower, responses, lower=True, check_finite=False)
                deviance = len(rows) * np.log((whitened**2).sum() + 1e-12)
                deviances[gamma, penalty] = round(deviance + 2 * np.log(lower.diagonal()).sum(), 6)
        return min(deviances, key=deviances.__getitem__)

    def fit(self, gamma: float, penalty: float, center_count: int) -> KernelRidgeFit:
        """Fit exactly if `center_count` covers all rows, else by Nyström's approximation."""
        responses, scale = self._responses, gamma / self._variance
        centers = np.sort(self._row_order[:center_count])

        def compute_kernel(rows: Array | slice) -> Array:
            distances = self._compute_distances(rows, centers)
            distances *= -scale
            return np.exp(distances, out=distances)

        system = compute_kernel(centers)
        if len(centers) == len(responses.values):
            system *= responses.root_weights
            system *= responses.root_weights.T
            duals = cho_solve(_factorize(system, penalty), responses.values, check_finite=False)
            duals *= responses.root_weights
        else:
            system *= penalty
            moments = np.zeros((len(centers), len(responses.mean)))
            for start in range(0, len(responses.values), _MAX_GRAM_SIZE):
                rows = slice(start, start + _MAX_GRAM_SIZE)
                block = compute_kernel(rows) * responses.root_weights[rows]
                system += block.T @ block
                moments += block.T @ responses.values[rows]
            jitter = 1e-12 * np.trace(system)  # centers may be duplicates
            duals = cho_solve(_factorize(system, jitter), moments, check_finite=False)
        return KernelRidgeFit(self._inputs[centers], duals, responses.mean, scale)
