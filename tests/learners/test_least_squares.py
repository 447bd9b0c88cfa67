"""The self-tuning ridge and kernel ridge solvers against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import multivariate_normal
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from support.datasets import make_classification_data, make_regression_data

from featsift.arrays import to_dense
from featsift.learners import least_squares
from featsift.learners.least_squares import AveragedRidge, TunedKernelRidge
from featsift.targets.multiclass import MulticlassTarget
from featsift.targets.regression import RegressionTarget

parametrize_storage = pytest.mark.parametrize("to_storage", [np.asarray, sparse.csr_array])
parametrize_tasks = pytest.mark.parametrize("task", ["regression", "multiclass"])


def make_weighted_data(task, row_count, column_count):
    """Return inputs with rows of about unit norm, and a target with unequal row weights."""
    if task == "regression":
        X, y = make_regression_data(row_count, column_count, noise=2)
        target = RegressionTarget.from_values(y)
    else:
        X, y = make_classification_data(row_count, column_count, class_count=3)
        target = MulticlassTarget.from_codes(y, 3)
    weights = np.random.default_rng(1).uniform(0.2, 3, row_count)
    return X / column_count**0.5, target.with_sample_weight(weights)


def predict_ridge(X, target, penalty):
    model = Ridge(penalty).fit(X, target.responses, target.weights)
    return model.predict(X).reshape(target.responses.shape)


def predict_kernel_fit(fit, X):
    kernel = rbf_kernel(X, to_dense(fit.centers), gamma=fit.gamma)
    return kernel @ fit.dual_coefficients + fit.intercepts


def compute_profile_likelihood(covariance, values):
    """Return the Gaussian log-likelihood of `values` at the best multiple of `covariance`."""
    scale = values @ np.linalg.solve(covariance, values) / len(values)
    return multivariate_normal(cov=scale * covariance).logpdf(values)


@parametrize_storage
@parametrize_tasks
@pytest.mark.parametrize("min_penalty", [0.0, 50.0])
def test_ridge_matches_scikit_learn_on_many_rows_per_input(to_storage, task, min_penalty):
    X, target = make_weighted_data(task, 80, 6)
    fit = AveragedRidge(to_storage(X), target).fit(min_penalty)
    assert fit.penalty >= min_penalty
    assert fit.predict(X) == pytest.approx(predict_ridge(X, target, fit.penalty))


@parametrize_tasks
@pytest.mark.parametrize("column_count", [20, 90], ids=["primal", "dual"])
def test_ridge_averages_rescaled_fits_on_few_rows_per_input(task, column_count):
    X, target = make_weighted_data(task, 40, column_count)
    fit = AveragedRidge(X, target).fit(0.5)
    covariances = np.cov(X.T, target.responses.T, aweights=target.weights)[:column_count]
    variances = covariances.diagonal()
    strengths = np.linalg.norm(covariances[:, column_count:], axis=1)
    predictions = []
    for power in (0, 1, 2):
        scales = strengths**power
        scales *= np.sqrt(variances.sum() / (scales**2 @ variances))
        predictions.append(predict_ridge(X * scales, target, fit.penalty))
    assert fit.predict(X) == pytest.approx(np.mean(predictions, axis=0))


@pytest.mark.parametrize("column_count", [6, 60], ids=["primal", "dual"])
def test_ridge_penalty_maximizes_marginal_likelihood(column_count):
    X, y = make_regression_data(40, column_count, noise=4)
    X /= column_count**0.5
    # Contrasts that are orthogonal to the constant vector eliminate the intercept.
    contrasts = np.linalg.svd(np.ones((1, 40)))[2][1:]
    gram = contrasts @ X @ X.T @ contrasts.T
    expected = max(
        least_squares._RIDGE_PENALTIES,
        key=lambda penalty: compute_profile_likelihood(gram / penalty + np.eye(39), contrasts @ y),
    )
    fit = AveragedRidge(X, RegressionTarget.from_values(y)).fit()
    assert fit.penalty == expected
    smoother = gram @ np.linalg.inv(gram + expected * np.eye(39))
    assert fit.degrees_of_freedom == pytest.approx(np.trace(smoother))


def test_ridge_without_inputs_predicts_weighted_mean():
    X, target = make_weighted_data("multiclass", 30, 3)
    expected = np.average(target.responses, axis=0, weights=target.weights)
    assert AveragedRidge(X[:, :0], target).fit().predict(X[:1, :0])[0] == pytest.approx(expected)


def test_ridge_screens_inputs_above_max_gram_size(monkeypatch):
    monkeypatch.setattr(least_squares, "_MAX_GRAM_SIZE", 3)
    X, y = make_regression_data(200, 10)
    X = X[:, ::-1]
    target = RegressionTarget.from_values(y)
    fit = AveragedRidge(X, target).fit()
    assert fit.predict(X) == pytest.approx(predict_ridge(X[:, -3:], target, fit.penalty))


@parametrize_storage
@parametrize_tasks
def test_exact_kernel_ridge_matches_scikit_learn(to_storage, task):
    X, target = make_weighted_data(task, 60, 5)
    fit = TunedKernelRidge(to_storage(X), target).fit(0.5, 0.1, center_count=60)
    mean = np.average(target.responses, axis=0, weights=target.weights)
    model = KernelRidge(0.1, kernel="rbf", gamma=0.5 / X.var(axis=0).sum())
    expected = model.fit(X, target.responses - mean, target.weights).predict(X + 0.1) + mean
    assert predict_kernel_fit(fit, X + 0.1) == pytest.approx(expected)


@parametrize_storage
@parametrize_tasks
def test_nystroem_kernel_ridge_matches_scikit_learn(monkeypatch, to_storage, task):
    monkeypatch.setattr(least_squares, "_MAX_GRAM_SIZE", 32)  # three blocks of rows
    X, target = make_weighted_data(task, 90, 5)
    fit = TunedKernelRidge(to_storage(X), target).fit(0.5, 0.1, center_count=20)
    mapping = Nystroem(gamma=0.5 / X.var(axis=0).sum(), n_components=20, random_state=0)
    mapped = mapping.fit(to_dense(fit.centers)).transform(X)
    mean = np.average(target.responses, axis=0, weights=target.weights)
    model = Ridge(0.1, fit_intercept=False).fit(mapped, target.responses - mean, target.weights)
    expected = model.predict(mapped).reshape(90, -1) + mean
    assert predict_kernel_fit(fit, X) == pytest.approx(expected, abs=1e-5)


def test_nystroem_accepts_duplicate_centers():
    X = np.repeat([[0.0], [1.0], [2.0]], 30, axis=0)
    target = RegressionTarget.from_values(X[:, 0] ** 2)
    fit = TunedKernelRidge(X, target).fit(0.5, 1e-4, center_count=20)
    assert predict_kernel_fit(fit, X) == pytest.approx(target.responses, abs=1e-3)


@pytest.mark.parametrize(("frequency", "noise"), [(0.2, 0.01), (1, 0.5), (3, 0.2)])
def test_kernel_params_maximize_marginal_likelihood(frequency, noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2))
    y = np.sin(frequency * X[:, 0]) + noise * rng.normal(size=60)

    def compute_likelihood(params):
        kernel = rbf_kernel(X, gamma=params[0] / X.var(axis=0).sum())
        return compute_profile_likelihood(kernel + params[1] * np.eye(60), y - y.mean())

    grid = [
        (gamma, penalty)
        for gamma, penalties in least_squares._PENALTIES_BY_GAMMA.items()
        for penalty in penalties
    ]
    actual = TunedKernelRidge(X, RegressionTarget.from_values(y)).tune_params()
    assert actual == max(grid, key=compute_likelihood)
