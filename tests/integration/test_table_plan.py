"""What the default plan must find on tables."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, LogisticRegression
from support.datasets import build_features, make_classification_data

from featsift import FilterSelector, SiftClassifier
from featsift.features.featurizer import FeatureOptions
from featsift.features.labeled_data import LabeledData
from featsift.features.log_scale import fit_log_offsets
from featsift.learners.catalog import LEARNERS
from featsift.search import subsampling
from featsift.search.options import parse_search_options
from featsift.search.planner import build_search_plan
from featsift.stats.metrics import METRICS
from featsift.targets.multiclass import MulticlassTarget
from featsift.workflows.preparation import prepare_data, to_dataset
from featsift.workflows.run import procedure


def fit_result_dict(X, y, **options):
    return SiftClassifier(**{"repeats": 1} | options).fit(X, y).result_.to_dict()


def make_interaction_data(row_count, column_count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, column_count))
    odds = 2 * (X[:, 0] + 1.5 * X[:, 1] * X[:, 2] + X[:, 3] - np.abs(X[:, 4]) * 1.5 + 1.2)
    return X, rng.random(row_count) < expit(odds)


def test_stepwise_matches_forward_least_squares():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 10)) @ (np.eye(10) + rng.random((10, 10)) / 2)
    y = X @ rng.normal(size=10) > 0
    resubstitution_split = [(np.arange(150), np.arange(150))]
    for k in (2, 5):
        reference = SequentialFeatureSelector(
            LinearRegression(), n_features_to_select=k, cv=resubstitution_split
        )
        actual = FilterSelector("stepwise:ridge=1e-9", k).fit(X, y)
        assert actual.get_support().tolist() == reference.fit(X, 1.0 * y).get_support().tolist()


@pytest.mark.parametrize("method", ["stepwise", "boosting"])
def test_swap_replaces_aggregate_by_its_components(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 5))
    X[:, 2] = X[:, 0] + X[:, 1] + 0.75 * X[:, 2]
    y = X[:, 0] + X[:, 1] > 0
    assert 2 in FilterSelector(method, 2).fit(X, y).order_
    assert {*FilterSelector(f"{method}:swaps=3", 2).fit(X, y).order_} == {0, 1}


def test_small_subset_has_no_collinear_features():
    X, y = make_classification_data(600, 10, 4, shift=0.9)
    X[:, 0] += y
    frame = pd.DataFrame(X).add_prefix("c").assign(charge=(0.17 * X[:, 0]).round(2))
    selected = set(fit_result_dict(frame, y, max_features=4, effort="quick")["selected"])
    assert selected - {"c0", "charge"} == {"c1", "c2", "c3"}


def test_random_high_cardinality_column_is_not_selected():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"ticket": [f"T{n}" for n in rng.integers(150, size=300)]})
    frame = frame.assign(sex=rng.choice(["f", "m"], 300), age=rng.integers(20, 70, 300))
    y = (frame.sex == "f") ^ (rng.random(300) < 0.2)
    assert "ticket" not in fit_result_dict(frame, y)["selected"]


def test_informative_missingness_is_selected():
    X, y = make_classification_data(200, 4, 0)
    # Missingness in all rows of one class would be excluded as a copy of the label.
    X[(y == 1) ^ (np.arange(200) < 20), 2] = np.nan
    summary = fit_result_dict(X, y, effort="quick")
    assert summary["selected"] == ["x2"]
    assert summary["estimate"]["value"] == pytest.approx(0.9, abs=0.02)


def test_skewed_column_is_log_transformed_only_if_fit_improves():
    rng = np.random.default_rng(0)
    X = np.exp(rng.normal(size=(2000, 3)))
    X[:, 2] = rng.normal(size=2000) + 10
    y = (rng.random(2000) < expit(2 * np.log(X[:, 0]))) & (X[:, 1] < 6)
    offsets = fit_log_offsets(
        LabeledData.from_features(build_features(X, np.zeros(3)), MulticlassTarget.from_codes(y, 2))
    )
    assert np.isnan(offsets).tolist() == [False, True, True]


@pytest.mark.parametrize("cost", [0.1, 100.0])
def test_logistic_regression_matches_scikit_learn(cost):
    X, y = make_classification_data(90, 6, class_count=3)
    target = MulticlassTarget.from_codes(y == 0, 2, balance=1.0)
    reference = LogisticRegression(alpha=1 / cost, tol=1e-10).fit(X, target.y, target.weights)
    actual = LEARNERS["logistic"].fit(X, target, {"C": cost}, 0).predict_scores(X)[:, 1]
    assert actual == pytest.approx(reference.decision_function(X), abs=1e-3)


def test_discriminant_analysis_matches_scikit_learn():
    X, y = make_classification_data(100, 6, class_count=4)
    reference = LinearDiscriminantAnalysis("lsqr", 0.3).fit(X, y).decision_function(X)
    actual = (
        LEARNERS["lda"]
        .fit(X, MulticlassTarget.from_codes(y, 4), {"shrinkage": 0.3}, 0)
        .predict_scores(X)
    )
    assert actual == pytest.approx(reference)


@pytest.mark.parametrize("effort", ["quick", "normal"])
@pytest.mark.parametrize("shape", [(60, 3000, 2), (4000, 30, 200), (12_000, 200, 3)])
def test_every_shape_gets_nonlinear_method_pair(shape, effort):
    row_count, column_count, class_count = shape
    data = to_dataset(*make_classification_data(row_count, column_count, class_count=class_count))
    configurations = build_search_plan(
        prepare_data(data, FeatureOptions()).train_data, parse_search_options(effort=effort)
    ).configurations
    pairs = {
        (configuration.reducer.name, configuration.learner.name)
        for configuration in configurations
        if configuration.reducer
    }
    assert ("reference", "blend") in pairs


@pytest.mark.slow
def test_large_table_is_subsampled_and_validated_on_holdout_rows(monkeypatch):
    monkeypatch.setitem(subsampling._SEARCH_ROW_COUNTS, "quick", 1500)
    holdouts = []
    plan_holdout_validation = subsampling.plan_holdout_validation

    def record_holdout(data, search_rows, *arguments):
        holdouts.append((search_rows, plan_holdout_validation(data, search_rows, *arguments)))
        return holdouts[-1][1]

    monkeypatch.setattr(procedure, "plan_holdout_validation", record_holdout)
    options = {"reducers": "boosting", "learners": "boosting", "levels": [3, 5, 8]}
    summary = fit_result_dict(*make_interaction_data(6000, 12), effort="quick", **options)
    assert set(summary["selected"]) == {"x0", "x1", "x2", "x3", "x4"}
    ((search_rows, (data, _)),) = holdouts
    (split,) = data.resampling.predefined_splits
    assert not set(search_rows) & set(split.test)
    assert summary["validation"]["n_confirming_rows"] == len(split.test) > 1000


def build_configurations(X, y, **options):
    data = LabeledData.from_features(
        prepare_data(to_dataset(X, y), FeatureOptions()).features, MulticlassTarget.from_codes(y, 4)
    )
    return build_search_plan(data, parse_search_options(**options)).configurations


def test_multiclass_plan_has_blend_and_omits_one_nearest_neighbor():
    X = np.random.default_rng(0).normal(size=(3000, 20))
    y = np.arange(3000) % 4
    baseline = build_configurations(X, y)[0]
    assert (baseline.reducer, baseline.learner.name) == (None, "blend")
    configurations = build_configurations(X, y, learners="knn")
    assert {"k": 1} not in [
        params for configuration in configurations for params in configuration.param_grid
    ]
    assert build_configurations(X, y, learners="knn:k=1")[0].param_grid == [{"k": 1}]


def test_tiny_class_is_rarely_predicted():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [540, 58, 2])
    X = rng.normal(size=(600, 4)) + 3.0 * (y == 1)[:, None]
    new = rng.normal(size=(1000, 4))
    model = SiftClassifier(learners="lda", levels="all", repeats=1).fit(X, y)
    assert model.result_.to_dict()["metric"] == "balanced-accuracy"
    assert np.mean(model.predict(new) == 0) > 0.97


def test_loss_tolerance_shrinks_with_error_rate():
    target = MulticlassTarget.from_codes(np.arange(4000) % 2, 2)
    metric = METRICS["accuracy"]
    assert target.compute_default_loss_tolerance(metric, 0.2, 0.25) == pytest.approx(0.02 * 0.05)
    assert target.compute_default_loss_tolerance(metric, 0.01, 0.25) == pytest.approx(
        0.02 * 0.01 + 2 / 4000
    )
