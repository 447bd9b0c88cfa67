"""Covariate terms for effects that are additive on a latent scale.

If covariates act additively on log odds or on raw values, they do not act additively on class
indicators or on ranks. The mean response is then a curve in one weighted sum of the covariates,
the index. A test that omits that curve attributes it to every feature that follows the covariates.
"""

import numpy as np
from scipy.special import expit, softmax

from featsift.arrays import Array
from featsift.stats.significance import compute_centered_ranks

_MAX_ITERATION_COUNT = 200
_MIN_ROWS_PER_TERM = 10


def compute_index_terms(responses: Array, basis: Array, is_multinomial: bool) -> Array:
    """Return [row, term]: each response's fitted mean and variance, and a curve in its index.

    `responses` lie in [0, 1], and `basis` is orthonormal and spans the intercept and covariates.
    The variance term lets the test model heteroscedasticity, and the curve covers links other than
    the logit. The last terms are omitted where there are too few rows for them.
    """
    index, fitted = _fit_logistic_index(responses, basis, is_multinomial)
    ranks = 2 * compute_centered_ranks(index.round(9))  # rows with equal covariates must tie
    terms = [fitted, fitted * (1 - fitted), ranks, ranks**2]
    residual_freedom = len(basis) - basis.shape[1]
    term_count = residual_freedom // (_MIN_ROWS_PER_TERM * responses.shape[1])
    return np.hstack([responses[:, :0], *terms[:term_count]])


def _fit_logistic_index(
    responses: Array, basis: Array, is_multinomial: bool
) -> tuple[Array, Array]:
    """Return the linear predictor and the fitted means of a logistic regression on `basis`.

    Each step uses Böhning's bound on the Hessian, so it needs no factorisation. Early stopping
    regularises the fit where there are few rows per coefficient, or the classes are separable.
    """
    step_size = 2.0 if is_multinomial else 4.0
    index = np.zeros(responses.shape)
    fitted = np.full(responses.shape, 1 / responses.shape[1] if is_multinomial else 0.5)
    for _ in range(min(len(basis) // basis.shape[1], _MAX_ITERATION_COUNT)):
        index += basis @ (step_size * (basis.T @ (responses - fitted)))
        fitted = softmax(index, axis=1) if is_multinomial else expit(index)
    return index, fitted
