"""The learners, reducers and metrics of a numeric target, against scikit-learn and SciPy."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import cross_decomposition, linear_model, metrics, neighbors
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import RFE, f_regression
from sklearn.metrics.pairwise import rbf_kernel
from support.datasets import (
    list_methods_accepting,
    make_mixed_regression_frame,
    make_regression_data,
)

from featsift.features.encoding import EncodingOptions
from featsift.features.featurizer import FeatureOptions
from featsift.features.nested_subsets import FeatureSubset, NestedSubsets
from featsift.features.protocol import ExperimentProtocol
from featsift.learners.base import Learner
from featsift.learners.catalog import LEARNERS
from featsift.learners.regression import rbf
from featsift.learners.regression.ridge import predict_leave_one_out, solve_ridge_path
from featsift.reducers.base import RankingOptions
from featsift.reducers.catalog import find_reducer
from featsift.reducers.wrappers.regression_evaluation import (
    RegressionSubsetEvaluator,
    RidgeSubsetEvaluator,
)
from featsift.stats.conformal import fit_half_widths
from featsift.targets.decision_rules import ConformalInterval
from featsift.targets.regression import RegressionTarget
from featsift.workflows.preparation import prepare_data, to_dataset


def get_regressor(name):
    return LEARNERS[name].resolve_for_target("numbers")


def prepare_labeled_data(X, y):
    return prepare_data(to_dataset(X, y), FeatureOptions()).train_data


def rank_features(name, X, y, min_ranked_count=5):
    return (
        find_reducer(name)
        .resolve_for_target("numbers")
        .rank_features(prepare_labeled_data(X, y), RankingOptions(min_ranked_count))
    )


def make_weighted_target(y):
    weights = np.random.default_rng(1).uniform(0.2, 2, len(y))
    target = replace(RegressionTarget.from_values(y), weights=weights / weights.mean())
    return target, target.responses[:, 0], target.weights


@pytest.mark.parametrize("shape", [(60, 10), (30, 80)])
def test_ridge_path_matches_sklearn(shape):
    X, y = make_regression_data(*shape)
    target, responses, weights = make_weighted_target(y)
    c_values = np.array([0.01, 1, 1e4])
    for actual, bias, c_value in zip(
        *map(np.transpose, solve_ridge_path(X + 1, target, c_values)), c_values, strict=True
    ):
        reference = linear_model.Ridge(1 / c_value, solver="svd").fit(X + 1, responses, weights)
        assert [*actual, bias] == pytest.approx([*reference.coef_, reference.intercept_], abs=1e-7)


def test_ridge_path_matches_sklearn_on_large_sparse_matrix():
    X = sparse.random_array((500, 900), density=0.02, format="csr", rng=0)
    target, responses, weights = make_weighted_target(X @ np.sin(np.arange(900)))
    c_values = np.array([0.1, 3])
    for actual, bias, c_value in zip(
        *map(np.transpose, solve_ridge_path(X, target, c_values)), c_values, strict=True
    ):
        reference = linear_model.Ridge(1 / c_value).fit(X.toarray(), responses, weights)
        assert [*actual, bias] == pytest.approx([*reference.coef_, reference.intercept_], abs=1e-3)


@pytest.mark.parametrize("shape", [(25, 5), (25, 40)])
def test_leave_one_out_prediction_matches_refit(shape):
    X, y = make_regression_data(*shape)
    target, responses, weights = make_weighted_target(y)
    predicted, c_value = predict_leave_one_out(X, target)
    refit = linear_model.Ridge(1 / c_value).fit(X[1:], responses[1:], weights[1:])
    assert predicted[0] == pytest.approx(refit.predict(X[:1])[0], abs=1e-5)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("penalty", [0.3, 0.05])
def test_lasso_matches_sklearn_and_relaxes_to_least_squares(storage, penalty):
    X, y = make_regression_data(50, 90, noise=2)
    target, responses, weights = make_weighted_target(y)
    alpha = penalty * np.abs(X.T @ (weights * (responses - weights @ responses / 50))).max() / 50
    reference = linear_model.Lasso(alpha, tol=1e-12, max_iter=10**5).fit(X, responses, weights)
    lasso, relaxed_lasso = (
        get_regressor("lasso").fit(
            storage(X), target, {"penalty": penalty, "shrinkage": shrinkage}, 0
        )
        for shrinkage in (1, 0)
    )
    assert lasso.predict_scores(X)[:, 0] == pytest.approx(reference.predict(X), abs=3e-3)
    active_columns = X[:, lasso.weights[0] != 0]
    unpenalized_predictions = (
        linear_model.LinearRegression()
        .fit(active_columns, responses, weights)
        .predict(active_columns)
    )
    assert relaxed_lasso.predict_scores(X)[:, 0] == pytest.approx(unpenalized_predictions, abs=1e-3)


def test_knn_matches_sklearn_and_averages_tied_neighbors():
    X, y = make_regression_data(60, 4)
    target = RegressionTarget.from_values(y[:40])
    reference = neighbors.KNeighborsRegressor(5).fit(X[:40], target.responses).predict(X[40:])
    assert get_regressor("knn").fit(X[:40], target, {"k": 5}, 0).predict_scores(
        X[40:]
    ) == pytest.approx(reference)
    target = RegressionTarget.from_values(np.array([0.0, 1, 5]))
    tied = get_regressor("knn").fit(np.array([[0.0], [1], [-1]]), target, {"k": 2}, 0)
    assert target.predict(tied.predict_scores(np.zeros((1, 1))), None) == pytest.approx([1.5])


def test_kernel_ridge_solves_its_system_and_nystroem_approximates_it(monkeypatch):
    X, y = make_regression_data(150, 3)
    target = RegressionTarget.from_values(y)
    params = {"C": 10.0, "gamma": 0.3}
    model = get_regressor("svm-rbf").fit(X, target, params, 0)
    kernel = rbf_kernel(X, gamma=0.3 / X.var(axis=0).sum())
    ones = np.ones((150, 1))
    system = np.block([[kernel + np.eye(150) / 10, ones], [ones.T, 0]])
    solution = np.linalg.solve(system, [*target.responses[:, 0], 0])
    assert model.predict_scores(X)[:, 0] == pytest.approx(np.hstack([kernel, ones]) @ solution)
    monkeypatch.setattr(rbf, "_MAX_KERNEL_ROWS", 100)
    monkeypatch.setattr(rbf, "_NYSTROEM_CENTER_COUNT", 60)
    nystroem_model = get_regressor("svm-rbf").fit(X, target, params, 0)
    assert len(nystroem_model.support_vectors) == 60
    assert nystroem_model.predict_scores(X) == pytest.approx(model.predict_scores(X), abs=0.03)


def test_forest_matches_sklearn_r2():
    X, y = make_regression_data(400, 6)
    train, test = (
        prepare_labeled_data(X, y).take(rows) for rows in np.split(np.arange(400), [300])
    )
    actual = get_regressor("forest").fit(train.features, train.target, {"trees": 40}, 0)
    reference = RandomForestRegressor(40, max_features=3, random_state=0).fit(X[:300], y[:300])
    predicted = train.target.predict(actual.predict_scores(test.features), None)
    assert metrics.r2_score(y[300:], predicted) > reference.score(X[300:], y[300:]) - 0.06


@pytest.mark.parametrize("name", list_methods_accepting("numbers", LEARNERS))
def test_predict_param_grid_matches_reference(name):
    data = prepare_labeled_data(*make_mixed_regression_frame())
    regressor = get_regressor(name)
    train = data.take(np.arange(90))
    test = data.features.take(np.arange(90, 120))
    encoding_options = EncodingOptions(scaling=regressor.scaling or "standard")
    order = np.arange(len(test))
    nested_subsets = NestedSubsets(train.features, test, order, None, encoding_options)
    param_grid = regressor.get_param_grid(ExperimentProtocol.SEARCH)
    for size in (8, len(test)):
        actual = regressor.predict_param_grid(
            FeatureSubset(nested_subsets, size), train.target, param_grid
        )
        expected = Learner.predict_param_grid(
            regressor, FeatureSubset(nested_subsets, size), train.target, param_grid
        )
        assert actual == pytest.approx(expected, abs=1e-4)


def test_correlations_match_scipy_with_ties_zeros_and_missing_values():
    X, y = make_regression_data(80, 6)
    X = np.column_stack([X.round(), X[:, 0] + 1e6, np.ones(80)])
    for name, reference in (("pearson", stats.pearsonr), ("spearman", stats.spearmanr)):
        expected = [abs(reference(column, y).statistic) for column in X.T[:-1]]
        assert rank_features(name, X, y).scores == pytest.approx([*expected, 0], abs=1e-6)
    assert rank_features("anova", X, y).scores[:6] == pytest.approx(
        f_regression(X[:, :6], y)[0], 1e-6
    )
    X[:30, 0] = np.nan
    expected = abs(stats.pearsonr(X[30:, 0], y[30:]).statistic)
    assert rank_features("pearson", X, y).scores[0] == pytest.approx(expected)


def test_anova_uses_categories_of_nominal_columns_and_presence_of_terms():
    frame, y = make_mixed_regression_frame()
    data = prepare_labeled_data(frame, y)
    scores = pd.Series(rank_features("anova", frame, y).scores, data.features.names)
    groups = [y[frame["colour"] == colour] for colour in frame["colour"].dropna().unique()]
    assert scores["colour"] == pytest.approx(stats.f_oneway(*groups).statistic)
    present = frame[["note"]].map(lambda text: "pills" in text)
    assert scores.filter(like="pills").item() == pytest.approx(f_regression(present, y)[0][0])


def test_partial_least_squares_matches_sklearn():
    X, y = make_regression_data(50, 80)
    actual = rank_features("pls", X, y, 6).projection.transform(prepare_labeled_data(X, y).features)
    reference = cross_decomposition.PLSRegression(6).fit(X, y).transform(X)
    assert np.abs(actual) * (49 / 50) ** 0.5 == pytest.approx(np.abs(reference), abs=1e-6)


def test_lasso_and_rfe_rankings_match_sklearn():
    X, y = make_regression_data(80, 12, noise=3)
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    entry_order = linear_model.lars_path(scaled, y - y.mean(), method="lasso")[1]
    assert rank_features("l1", X, y).order[:4].tolist() == entry_order[:4]
    reference = RFE(linear_model.LinearRegression(), n_features_to_select=1).fit(scaled, y)
    assert (
        rank_features("rfe:C=1e6", X, y).order.tolist() == np.argsort(reference.ranking_).tolist()
    )


@pytest.mark.parametrize("name", ["ig", "mrmr", "stepwise", "boosting", "forest", "rfe"])
def test_informative_columns_rank_first(name):
    assert set(rank_features(name, *make_regression_data(500, 12)).order[:3]) == {0, 1, 2}


def test_ridge_subset_evaluator_matches_generic_evaluator():
    frame, y = make_mixed_regression_frame()
    data = prepare_labeled_data(frame.drop(columns="note"), y)
    arguments = (
        data.features,
        data.target,
        data.make_splits(3, 1, 0),
        get_regressor("ridge"),
        RankingOptions(2),
    )
    actual, expected = (
        evaluator_type(*arguments).predict_fold([(0, 1), (0, 2)], 0)
        for evaluator_type in (RidgeSubsetEvaluator, RegressionSubsetEvaluator)
    )
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("r2", metrics.r2_score),
        ("rmse", metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
    ],
)
def test_metric_matches_sklearn_and_resamples_average_to_it_under_heavy_tails(name, reference):
    rng = np.random.default_rng(0)
    y = rng.standard_t(2, 200) * 40
    predicted = y / 2 + rng.normal(size=200) * 20
    target = RegressionTarget.from_values(y)
    scores = target.to_responses(predicted[:, None])
    metric = target.metrics[name]
    assert target.compute_score(metric, scores) == pytest.approx(reference(y, predicted))
    quarters = 1.0 * (np.arange(200) % 4 == np.arange(4)[:, None])
    assert target.compute_metric(metric, scores, quarters).mean() == pytest.approx(
        reference(y, predicted)
    )


def test_interval_reaches_conformal_quantile_and_scales_with_residuals():
    assert fit_half_widths(np.zeros((1, 39)), np.arange(1.0, 40), 39)[1].tolist() == [36, 36]
    rng = np.random.default_rng(0)
    predicted = rng.uniform(1, 10, 4000)
    actual = predicted * (1 + 0.2 * rng.normal(size=4000))
    interval_params = fit_half_widths(predicted[None, :2000], actual[:2000], 2000)
    half_widths = ConformalInterval(*interval_params).compute_half_widths(predicted)
    is_inside = (np.abs(actual - predicted) <= half_widths)[2000:]
    for half in (predicted[2000:] < 5, predicted[2000:] > 5):
        assert 0.86 < is_inside[half].mean() < 0.94
