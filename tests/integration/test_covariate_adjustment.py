"""Adjusted tests with additive covariates, missing covariate values and complete confounding."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.special import expit

from featsift import SiftClassifier, SiftRegressor
from featsift.features.matrix import sort_columns
from featsift.stats import normal_scores

QUICK_PLAN = {"folds": 3, "repeats": 1, "effort": "quick", "learners": "ridge"}


def generate_frame(task, row_count, null_count, covariate_names="ab"):
    """`signal` is related to the target given the covariates. Each `x` follows only their sum."""
    rng = np.random.default_rng(0)
    covariates = {name: rng.normal(size=row_count) for name in covariate_names}
    index = sum(covariates.values())
    signal = rng.normal(size=row_count)
    nulls = index[:, None] + rng.normal(size=(row_count, null_count))
    nulls[:, ::2] = nulls[:, ::2] > 0.5
    latent = 2 * index + signal + rng.logistic(size=row_count)
    labels = {
        "binary": rng.random(row_count) < expit(2 * index + signal),
        "multiclass": np.take(["low", "medium", "high"], np.digitize(latent, [-1, 1])),
        "regression": np.exp(latent / 4),
    }
    frame = pd.DataFrame(nulls).add_prefix("x").round(3)
    return frame.assign(signal=index + signal, **covariates, label=labels[task])


def run_rank(cli, frame, adjust):
    frame.to_csv("data.csv", index=False)
    return json.loads(cli("rank", "data.csv", "--json", "--adjust", adjust, "--top", 999).stdout)


def get_values(features, field):
    return pd.Series({feature["name"]: feature[field] for feature in features})


def generate_confounded_frame():
    frame = generate_frame("binary", 120, 4)
    plates = 2 * frame["label"] + np.arange(120) % 2
    return frame.assign(plate=[f"p{plate}" for plate in plates])


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_additive_covariates_keep_the_type_one_error(cli, task):
    result = run_rank(cli, generate_frame(task, 2000, 200), "a,b")
    p_values = get_values(result["features"], "p_value")
    assert p_values.pop("signal") < 1e-10
    assert (p_values <= 0.05).sum() <= stats.binom.ppf(0.995, 200, 0.05)


@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("is_nominal", [False, True])
def test_rank_excludes_rows_with_a_missing_covariate(cli, task, is_nominal):
    frame = generate_frame(task, 600, 20)
    if is_nominal:
        frame["b"] = "level" + frame["b"].round().clip(-2, 2).astype(int).astype(str)
    frame.loc[::5, "b"] = np.nan
    result, expected = (run_rank(cli, rows, "a,b") for rows in (frame, frame.dropna()))
    assert result["n_rows"] == 480
    assert any("480 of 600 rows" in warning for warning in result["warnings"])
    p_values, expected_p_values = (
        get_values(output["features"], "p_value") for output in (result, expected)
    )
    assert p_values.to_dict() == pytest.approx(expected_p_values.to_dict(), rel=1e-4)


@pytest.mark.parametrize(
    ("task", "estimator"), [("binary", SiftClassifier), ("regression", SiftRegressor)]
)
def test_estimators_test_on_complete_rows(task, estimator):
    frame = generate_frame(task, 1000, 20)
    frame.loc[::4, "a"] = np.nan
    model = estimator(adjust=["a", "b"], reducers="pearson", **QUICK_PLAN)
    with pytest.warns(UserWarning, match="missing-covariates: .* 750 of 1,000 rows"):
        result = model.fit(frame.drop(columns="label"), frame["label"]).result_.to_dict()
    q_values = get_values(result["features"] + result["dropped"], "q_value").drop(["a", "b"])
    assert q_values.index[q_values <= 0.05].tolist() == ["signal"]


def test_a_covariate_observed_in_one_class_only_is_an_error(cli):
    frame = generate_frame("binary", 100, 4)
    frame.assign(a=frame["a"].where(frame["label"])).to_csv("data.csv", index=False)
    error = cli("rank", "data.csv", "--adjust", "a", status=2).stderr
    assert "missing value in 'a'" in error


def test_rank_names_the_covariate_that_determines_the_target(cli):
    generate_confounded_frame().to_csv("data.csv", index=False)
    error = cli("rank", "data.csv", "--adjust", "a,plate", status=2).stderr
    assert "'plate' determines the target" in error
    assert "'a'" not in error


def test_rank_names_covariates_that_determine_the_target_together(cli):
    frame = generate_frame("regression", 120, 4)
    frame.assign(label=frame["a"] + frame["b"]).to_csv("data.csv", index=False)
    error = cli("rank", "data.csv", "--adjust", "a,b", status=2).stderr
    assert "'a', 'b' together determine the target" in error


def test_an_estimator_names_the_covariate_that_determines_the_target():
    frame = generate_confounded_frame()
    model = SiftClassifier(adjust="plate", reducers="pearson", **QUICK_PLAN)
    with pytest.warns(UserWarning, match="confounded-target: 'plate' determines the target"):
        model.fit(frame.drop(columns="label"), frame["label"])


@pytest.mark.parametrize("batch_element_count", [50, 10_000])
def test_normal_scores_match_scipy(monkeypatch, batch_element_count):
    monkeypatch.setattr(normal_scores, "_BATCH_ELEMENT_COUNT", batch_element_count)
    rng = np.random.default_rng(0)
    x = rng.integers(-3, 4, (30, 40)) * (rng.random((30, 40)) < rng.random(40)) + 0.0
    x[:, :5] = rng.normal(size=(30, 5))
    x[rng.random(x.shape) < 0.1] = np.nan
    x[:, 7] = 4
    x[:, 8] = 0
    x[:, -1] = 0
    x[1:, 9] = np.nan
    pointers, rows, values = sort_columns(x)
    scores = normal_scores.compute_normal_scores(pointers, values, 30)
    actual = sparse.csc_array((scores, rows, pointers), x.shape).toarray()
    ranks = stats.rankdata(x, axis=0, nan_policy="omit")
    expected = stats.norm.ppf((ranks - 0.5) / np.isfinite(x).sum(axis=0))
    expected = np.nan_to_num(expected - np.nanmean(expected, axis=0))
    expected /= np.maximum(np.ptp(expected, axis=0), 1e-9)
    assert actual - actual.mean(axis=0) == pytest.approx(expected)
