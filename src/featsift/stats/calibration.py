"""Calibration of a learner's scores, with one slope and an intercept per class.

This is Platt scaling, fitted to many candidates at once. Multiclass scores use a softmax; a binary
margin, or one per label, uses a logistic function. Internal arrays are [candidate, class, row].
Regression scores are calibrated linearly.
"""

from dataclasses import dataclass

import numpy as np

from featsift.arrays import Array, divide_or_zero

_MIN_SLOPE = 1e-3  # Per standard deviation of the scores. A slope of 0 would tie all rows.
_MAX_STEP_COUNT = 50
_LOSS_TOLERANCE = 1e-5  # On the mean log loss.
_MAX_STEP_SIZE = 3.0  # In log odds.
_SLOPE_PRIOR_DEVIATION = 0.1  # The prior standard deviation of a regression slope around 1.


@dataclass(frozen=True)
class Calibration:
    """Coefficients of `slopes * scores + intercepts`.

    Fit 0 uses all rows, and fit 1 + f excludes the rows of fold f.
    """

    slopes: Array
    """Shape [candidate, fit]."""
    intercepts: Array
    """Shape [candidate, class, fit]."""


def fit_platt_scaling(
    scores: Array,
    actual: Array,
    folds: Array,
    sample_weight: Array | None = None,
    is_multinomial: bool = False,
) -> Calibration:
    """Fit Platt scaling to `scores` [candidate, repeat, row, class].

    `actual` [row, class] holds the class indicators, and `folds` each row's zero-based fold.
    """
    candidate_count, repeat_count, row_count, class_count = scores.shape
    scores = np.ascontiguousarray(
        scores.transpose(0, 3, 1, 2).reshape(candidate_count, class_count, -1)
    )
    actual = np.tile(actual.T, repeat_count)
    folds = np.tile(folds, repeat_count)
    weights = np.full(len(folds), 1 / repeat_count)
    if sample_weight is not None:
        weights *= np.tile(sample_weight / sample_weight.mean(), repeat_count)
    weights = (weights / row_count).astype(np.float32)[:, None]
    rates = np.clip(actual @ weights, 1e-6, 1 - 1e-6)
    # Smooth the labels, as Platt does, so that separable scores give finite coefficients.
    targets = (actual + (rates - actual) * 2 / (row_count + 2)).astype(np.float32)
    means = scores @ weights
    scores = scores - means
    if is_multinomial:
        scores -= scores.mean(axis=1, keepdims=True)
    deviations = np.sqrt((scores**2 @ weights).mean(axis=1, keepdims=True)) + 1e-12
    scores /= deviations

    slopes = np.full((len(scores), 1, 1), _MIN_SLOPE, np.float32)
    prior_logits = np.log(rates) if is_multinomial else np.log(rates / (1 - rates))
    intercepts = np.tile(prior_logits, (len(scores), 1, 1)).astype(np.float32)
    _minimize_log_loss(scores, targets, weights, slopes, intercepts, is_multinomial)

    # One Newton step from the fit on all rows closely approximates the fit without a fold.
    train_weights = weights * (folds[:, None] != np.arange(folds.max() + 1))
    _, slope_steps, intercept_steps = _compute_newton_step(
        scores, targets, train_weights, slopes, intercepts, is_multinomial
    )
    slopes = np.concatenate([slopes, slopes + slope_steps], axis=2) / deviations
    intercepts = np.concatenate([intercepts, intercepts + intercept_steps], axis=2) - slopes * means
    return Calibration(slopes[:, 0].astype(np.float64), intercepts.astype(np.float64))


def fit_linear_calibration(
    scores: Array, actual: Array, folds: Array, weights: Array
) -> Calibration:
    """Regress `actual` on `scores` [candidate, repeat, row], with the slope shrunk toward 1."""
    train_masks = np.column_stack(
        [np.ones(len(folds)), folds[:, None] != np.arange(folds.max() + 1)]
    )
    train_masks[:, ~train_masks.any(axis=0)] = 1.0
    normalized_weights = train_masks * weights[:, None] / (weights @ train_masks)
    scores = scores.astype(np.float64)
    mean_scores = scores.mean(axis=1)
    means = mean_scores @ normalized_weights
    actual_means = actual @ normalized_weights
    variances = (scores**2).mean(axis=1) @ normalized_weights - means**2
    covariances = (mean_scores * actual) @ normalized_weights - means * actual_means
    residual_variances = np.maximum(
        actual**2 @ normalized_weights - actual_means**2 - 2 * covariances + variances, 0.0
    )
    prior = residual_variances / train_masks.sum(axis=0) / _SLOPE_PRIOR_DEVIATION**2
    slopes = np.maximum(1 + divide_or_zero(covariances - variances, variances + prior), _MIN_SLOPE)
    return Calibration(slopes, (actual_means - slopes * means)[:, None, :])


def _minimize_log_loss(
    scores: Array,
    targets: Array,
    weights: Array,
    slopes: Array,
    intercepts: Array,
    is_multinomial: bool,
) -> None:
    """Minimize the log loss in place, halving any step that increases it."""
    best_losses = np.full(len(scores), np.inf)
    active = np.arange(len(scores))
    slope_steps = np.zeros_like(slopes)
    intercept_steps = np.zeros_like(intercepts)
    for _ in range(_MAX_STEP_COUNT):
        proposal = (
            slopes[active] + slope_steps[active],
            intercepts[active] + intercept_steps[active],
        )
        loss, next_slope_steps, next_intercept_steps = _compute_newton_step(
            scores[active], targets, weights, *proposal, is_multinomial
        )
        decrease = best_losses[active] - loss
        accepted = active[decrease >= 0]
        rejected = active[decrease < 0]
        best_losses[accepted] = loss[decrease >= 0]
        slopes[accepted], intercepts[accepted] = (
            parameters[decrease >= 0] for parameters in proposal
        )
        slope_steps[accepted] = next_slope_steps[decrease >= 0]
        intercept_steps[accepted] = next_intercept_steps[decrease >= 0]
        slope_steps[rejected] /= 2
        intercept_steps[rejected] /= 2
        active = active[np.abs(decrease) > _LOSS_TOLERANCE * np.minimum(10 * loss, 1)]
        if not len(active):
            return


def _compute_newton_step(
    scores: Array,
    targets: Array,
    weights: Array,
    slopes: Array,
    intercepts: Array,
    is_multinomial: bool,
) -> tuple[Array, Array, Array]:
    """Return the log loss, and the slope and intercept steps for each column of `weights`."""
    logits = slopes * scores + intercepts
    if is_multinomial:
        logits -= logits.max(axis=1, keepdims=True)
        probabilities = np.exp(logits)
        totals = probabilities.sum(axis=1, keepdims=True)
        probabilities /= totals
        centered_scores = scores - (probabilities * scores).sum(axis=1, keepdims=True)
        # Twice the diagonal bounds the intercepts' Hessian, and costs no more than the gradient.
        curvature = 2 * probabilities * (1 - probabilities)
        cross_terms = probabilities * centered_scores
    else:
        np.clip(logits, -40, 40, out=logits)
        probabilities = np.exp(logits)
        totals = 1 + probabilities
        probabilities /= totals
        centered_scores = scores
        curvature = probabilities / totals
        cross_terms = curvature * centered_scores
    loss = (np.log(totals).sum(axis=1) - (targets * logits).sum(axis=1)) @ weights[:, 0]
    probabilities -= targets
    gradient = probabilities @ weights
    curvature = curvature @ weights + 1e-7
    coupling = cross_terms @ weights
    slope_gradient = (probabilities * scores) @ weights - coupling * gradient / curvature
    slope_curvature = (cross_terms * centered_scores) @ weights - coupling**2 / curvature
    slope_step = -slope_gradient.sum(axis=1, keepdims=True)
    slope_step /= np.maximum(slope_curvature.sum(axis=1, keepdims=True), 1e-7)
    slope_step = np.clip(slope_step, _MIN_SLOPE - slopes, slopes + _MAX_STEP_SIZE)
    intercept_step = np.clip(-gradient / curvature, -_MAX_STEP_SIZE, _MAX_STEP_SIZE)
    return loss, slope_step, intercept_step - coupling / curvature * slope_step
