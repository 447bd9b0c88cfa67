"""Maximum-likelihood fits of small linear models, with what score and Wald tests need.

A design is [column, row], and its columns have about unit norm.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from featsift.arrays import Array

_LOGISTIC_PENALTY = 1.2  # per unit-variance coefficient; it keeps separable classes finite
_MAX_NEWTON_STEPS = 12
_DEVIANCE_TOLERANCE = 0.3
_SMALL_SAMPLE_FACTOR = 5
"""It scales Hurvich and Tsai's small-sample correction, which assumes that no column was chosen."""


@dataclass(frozen=True, kw_only=True)
class LinearSolution:
    """A fit. Its `coefficients` and `residuals` are scaled so that the noise has unit variance."""

    deviance: float
    factor: Array
    """The lower Cholesky factor of the Hessian."""
    coefficients: Array
    linear_predictor: Array
    residuals: Array
    """[row, response]: the gradient of the log-likelihood by the linear predictor."""
    curvatures: Array


def _factorize_hessian(design: Array, curvatures: Array, penalty: float) -> tuple[Array, bool]:
    hessian = (design * curvatures) @ design.T + penalty * np.eye(len(design))
    return cho_factor(hessian, lower=True, check_finite=False)


def solve_logistic(design: Array, labels: Array, weights: Array, start: Array) -> LinearSolution:
    """Fit `labels` [row, 1] of 0 and 1 by Newton's method, from the linear predictor `start`."""
    penalty = _LOGISTIC_PENALTY / len(labels)
    predictor = start
    deviance = np.inf
    for _ in range(_MAX_NEWTON_STEPS):
        probabilities = expit(predictor)
        curvatures = weights * np.maximum(probabilities * (1 - probabilities), 1e-4)[:, 0]
        factor = _factorize_hessian(design, curvatures, penalty)
        working = curvatures[:, None] * predictor + weights[:, None] * (labels - probabilities)
        coefficients = cho_solve(factor, design @ working, check_finite=False)
        predictor = design.T @ coefficients
        previous_deviance = deviance
        deviance = 2 * weights @ np.logaddexp(0, (1 - 2 * labels) * predictor)[:, 0]
        deviance += penalty * (coefficients**2).sum()
        if abs(previous_deviance - deviance) < _DEVIANCE_TOLERANCE:
            break
    return LinearSolution(
        deviance=float(deviance),
        factor=factor[0],
        coefficients=coefficients,
        linear_predictor=predictor,
        residuals=weights[:, None] * (labels - expit(predictor)),
        curvatures=curvatures,
    )


def solve_least_squares(
    design: Array, responses: Array, weights: Array, response_rank: int
) -> LinearSolution:
    """Fit `responses` with correlated normal errors. `weights` sum to the sample size."""
    factor = _factorize_hessian(design, weights, 1e-7)
    coefficients = cho_solve(factor, (design * weights) @ responses, check_finite=False)
    predictor = design.T @ coefficients
    residuals = responses - predictor
    sample_size = weights.sum()
    freedom = max(sample_size - len(design) - 1, 0.1)
    squares, directions = np.linalg.eigh((residuals.T * weights) @ residuals)
    squares = squares[-response_rank:].clip(0.0) + 1e-6
    whitening = directions[:, -response_rank:] * np.sqrt(freedom / squares)
    correction = _SMALL_SAMPLE_FACTOR * len(design) * (len(design) + 1) / freedom
    return LinearSolution(
        deviance=float(sample_size * np.log(squares).sum() + response_rank * correction),
        factor=factor[0],
        coefficients=coefficients @ whitening,
        linear_predictor=predictor,
        residuals=weights[:, None] * residuals @ whitening,
        curvatures=weights,
    )
