"""Platt scaling, checked against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import optimize, special
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from featsift.stats.calibration import fit_platt_scaling


def test_binary_calibration_matches_logistic_regression_with_and_without_a_fold():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.05
    folds = np.arange(4000) % 4
    margins = (5 + 3 * (rng.normal(size=4000) + 1.2 * y)).astype(np.float32)
    fit = fit_platt_scaling(margins[None, None, :, None], y[:, None], folds)
    for index, rows in ((0, folds >= 0), (2, folds != 1)):
        reference = LogisticRegression(alpha=1e-9, tol=1e-9).fit(
            margins[rows, None].astype(float), y[rows]
        )
        assert fit.slopes[0, index] == pytest.approx(reference.coef_[0, 0], rel=0.01)
        assert fit.intercepts[0, 0, index] == pytest.approx(reference.intercept_[0], rel=0.01)


def test_multiclass_calibration_reaches_scipy_minimum_loss():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 900, p=[0.7, 0.2, 0.1])
    scores = (rng.normal(size=(900, 3)) + np.eye(3)[y] + [0, 2, -1]).astype(np.float32)

    def compute_loss(fit):
        return sk.log_loss(y, special.softmax(fit[0] * scores.astype(float) + fit[1:], axis=1))

    fit = fit_platt_scaling(
        scores[None, None], np.eye(3)[y], np.arange(900) % 2, is_multinomial=True
    )
    result = compute_loss(np.append(fit.slopes[0, 0], fit.intercepts[0, :, 0]))
    assert result == pytest.approx(optimize.minimize(compute_loss, np.zeros(4)).fun, abs=1e-4)
