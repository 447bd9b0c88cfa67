"""The q-values, covariate adjustment and permutation importances of `rank` and `run`."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from support.datasets import make_classification_data, make_documents

from featsift import InputError, SiftClassifier, SiftRegressor
from featsift.diagnostics.permutation_importance import build_permuted_rows
from featsift.features.matrix import Features

QUICK_OPTIONS = {"folds": 3, "repeats": 1, "effort": "quick"}


def run_rank(cli, frame, *options):
    frame.to_csv("data.csv", index=False)
    return json.loads(cli("rank", "data.csv", "--json", *options).stdout)


def index_features_by_name(result):
    return pd.DataFrame(result["features"]).set_index("name")


def make_covariate_data(row_count=240, seed=0):
    """Return features and a target that depends on `known` and `new`.

    `copy` and `flag` are noisy functions of `known`, and the other columns are noise.
    """
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, 8))).add_prefix("noise")
    known, new = rng.normal(size=(2, row_count))
    frame = frame.assign(known=known, copy=known + rng.normal(0, 0.4, row_count), new=new)
    frame["flag"] = np.where(known + rng.normal(0, 0.3, row_count) > 0, "high", "low")
    return frame, 2 * known + new + rng.normal(0, 0.7, row_count)


@pytest.mark.parametrize("is_regression", [False, True])
def test_rank_p_values_match_scipy_and_q_values_cover_all_features(cli, is_regression):
    X, y = make_classification_data(shift=0.7)
    y = y + np.random.default_rng(0).normal(0, 0.2, len(y)) if is_regression else y
    tests = (
        stats.spearmanr(x, y) if is_regression else stats.kruskal(x[y == 0], x[y == 1]) for x in X.T
    )
    p = np.array([test.pvalue for test in tests])
    frame = pd.DataFrame(X).assign(label=y).add_prefix("x").rename(columns={"xlabel": "label"})
    top_features = index_features_by_name(run_rank(cli, frame, "--top", 4))
    indices = [int(name[1:]) for name in top_features.index]
    assert top_features["p_value"].tolist() == pytest.approx(p[indices], rel=1e-6, abs=0)
    q = stats.false_discovery_control(p)[indices]
    assert top_features["q_value"].tolist() == pytest.approx(q, rel=1e-6, abs=0)


def test_chance_scores_rank_last_and_informative_missingness_ranks_first(cli):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    frame = pd.DataFrame({"ticket": [f"T{n}" for n in rng.integers(90, size=200)]})
    frame["age"] = rng.normal(size=200) + y
    frame["noise"] = rng.normal(size=200)
    frame["refund"] = np.where(y ^ (rng.random(200) < 0.05), rng.normal(size=200), np.nan)
    actual = index_features_by_name(
        run_rank(cli, frame.assign(label=np.take(["kept", "returned"], y)), "--out", "o")
    )
    assert actual.index.tolist() == ["refund", "age", "noise", "ticket"]
    assert actual["score"].idxmax() == "ticket"
    assert actual["by_chance"].notna().tolist() == [False, False, False, True]
    assert actual.loc["refund", ["score", "direction"]].tolist() == [0, "missing: kept"]
    assert actual.loc["refund", "gap_score"] > 0.6
    assert actual.loc["refund", "gap_p_value"] < actual.loc["refund", "q_value"] < 1e-30
    assert pd.read_csv("o/features.csv")["q_value"].tolist() == pytest.approx(list(actual.q_value))
    assert "(by chance)" in cli("rank", "data.csv").stdout


@pytest.mark.parametrize("method", ["ig", "mrmr", "stepwise", "relieff"])
def test_rank_conditions_on_adjusted_columns(cli, method):
    frame, score = make_covariate_data()
    frame["label"] = score > 0
    assert (
        index_features_by_name(run_rank(cli, frame)).loc[["copy", "flag"], "q_value"].max() < 1e-10
    )
    result = run_rank(cli, frame, "--adjust", "Known", "--method", method)
    actual = index_features_by_name(result)
    assert (result["adjusted"], actual.index[0], len(actual)) == (["known"], "new", 11)
    assert actual.query("q_value < 0.05").index.tolist() == ["new"]


def test_adjusted_direction_is_the_within_batch_direction(cli):
    rng = np.random.default_rng(0)
    batch = rng.integers(2, size=200)
    y = batch ^ (rng.random(200) < 0.2)
    frame = pd.DataFrame({"x": 6 * batch - 1.5 * y + rng.normal(size=200), "batch": batch})
    frame["label"] = np.take(["no", "yes"], y)
    assert np.corrcoef(frame["x"], y)[0, 1] > 0.3
    assert (
        index_features_by_name(run_rank(cli, frame, "--adjust", "batch")).loc["x", "direction"]
        == "high: no"
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [("labl", "no column to adjust for"), ("label", "both the target"), ("note", "holds text")],
)
def test_invalid_adjust_column_is_rejected_with_the_cause(cli, name, message):
    texts, y = make_documents()
    pd.DataFrame({"x": range(len(y)), "note": texts, "label": y}).to_csv("d.csv", index=False)
    for command in ("rank", "run"):
        assert message in cli(command, "d.csv", "--adjust", name, status=2).stderr


@pytest.mark.parametrize("reducer", ["anova", "stepwise", "boosting"])
def test_forced_features_condition_the_ranking(reducer):
    frame, score = make_covariate_data()
    options = {"reducers": reducer, "learners": "logistic", "max_features": 2, "metric": "auc"}
    result = (
        SiftClassifier(keep="known", **options, **QUICK_OPTIONS)
        .fit(frame, score > 0)
        .result_.to_dict()
    )
    assert result["selected"] == ["known", "new"]
    forced_score = result["given"]["alone"]
    gain = result["given"]["added"]
    reference_test = stats.mannwhitneyu(*(frame["known"][side] for side in (score > 0, score <= 0)))
    assert forced_score["value"] == pytest.approx(
        reference_test.statistic / (score > 0).var() / 240**2, abs=0.02
    )
    assert gain["value"] == pytest.approx(
        result["estimate"]["value"] - forced_score["value"], abs=1e-3
    )
    assert 0 < gain["low"] < gain["high"] < 0.15
    assert result["dropped"][0]["name"] in ("copy", "flag")


@pytest.mark.parametrize("has_split", [False, True])
def test_regression_reports_the_gain_over_the_covariates(has_split):
    frame, score = make_covariate_data(400)
    model = SiftRegressor(adjust=["known"], learners="ridge", reducers="pearson", **QUICK_OPTIONS)
    is_test = np.arange(400) % 2 == 0 if has_split else None
    result = model.fit(frame, score, is_test=is_test).result_.to_dict()
    forced_scores = result["given"]
    loss = index_features_by_name(result).loc["new", "loss_without"]
    rows = frame.assign(score=score)[is_test if has_split else slice(None)]
    variance_fraction = rows["new"].var() / rows["score"].var()
    assert (
        forced_scores["alone"]["low"]
        < rows["known"].corr(rows["score"]) ** 2
        < forced_scores["alone"]["high"]
    )
    assert forced_scores["added"]["low"] < variance_fraction < forced_scores["added"]["high"]
    rows = frame.assign(score=score)[~is_test if has_split else slice(None)]
    variance_fraction = rows["new"].var() / rows["score"].var()
    assert loss["value"] == pytest.approx(
        2 * variance_fraction, abs=0.1
    )  # Permutation doubles the error variance.
    assert loss["low"] > 0
    assert min(feature["q_value"] for feature in result["dropped"]) > 0.05
    with pytest.raises(InputError, match="leaves no feature"):
        model.fit(frame[["known"]], score)


def test_q_values_are_marginal_and_permutation_importance_is_conditional():
    rng = np.random.default_rng(0)
    latent, nuisance = rng.normal(size=(2, 400))
    frame = pd.DataFrame({"mixed": latent + nuisance, "nuisance": nuisance})
    frame["echo"] = frame["mixed"] + rng.normal(size=400)
    model = SiftClassifier(learners="logistic", levels="all", **QUICK_OPTIONS).fit(
        frame, latent > 0
    )
    actual = model.result_.to_frame("features").set_index("name")
    assert actual.loc["echo", "q_value"] < 1e-10 < 0.05 < actual.loc["nuisance", "q_value"]
    assert (
        actual.loc["echo", "loss_without_low"]
        < 0
        < 0.1
        < actual.loc["nuisance", "loss_without_low"]
    )


def test_selected_noise_features_have_no_permutation_importance():
    X, y = make_classification_data(row_count=100, column_count=1000, informative_count=1, shift=3)
    options = {"reducers": "anova", "learners": "ridge", "levels": 12, "weighting": 0}
    model = SiftClassifier(max_features=12, metric="auc", **options, **QUICK_OPTIONS).fit(X, y)
    actual = model.result_.to_frame("features")
    assert actual["loss_without_low"].gt(0).tolist() == [True] + [False] * 11
    assert actual["q_value"].lt(0.05).tolist() == [True] + [False] * 11


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_permutation_returns_the_changed_rows(storage):
    rng = np.random.default_rng(0)
    values = rng.poisson(0.8, (9, 6)) * 1.0
    values[:3, 0] = np.nan
    blocks = storage(values[:, :3]), np.zeros(3, bool), sparse.csr_array(values[:, 3:])
    indices = np.array([4, 0, 2])
    permutations = np.array([rng.permutation(9) for _ in range(2)])
    changes, changed = build_permuted_rows(Features(np.arange(6), *blocks), indices, permutations)
    actual = np.tile(values, (3, 2, 1, 1))
    expected = actual.copy()
    actual[tuple(changes)] = changed.to_matrix().toarray()
    for feature_index, column_index in enumerate(indices):
        expected[feature_index, :, :, column_index] = (
            values[permutations, column_index] if column_index < 3 else 0
        )
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_covariates_can_come_from_the_label_file(cli, is_transposed):
    frame, score = make_covariate_data()
    frame.index = pd.Index([f"S{row}" for row in range(len(frame))], name="sample")
    sheet = frame[["known"]].assign(Batch=np.arange(240) % 3, leak=score, outcome=score > 0)
    sheet.iloc[::-1].to_csv("sheet.csv", sep=";", decimal=",")
    sheet[["Batch", "known"]].to_csv("new.csv")
    genes = frame.drop(columns=["known", "flag"])
    (genes.T if is_transposed else genes).to_csv("genes.csv")
    options = ["genes.csv", "--labels", "sheet.csv", "--target", "outcome", "--json"]
    options += ["--adjust", "known,batch", "--nominal", "batch", *["--transpose"] * is_transposed]
    actual = index_features_by_name(json.loads(cli("rank", *options).stdout))
    assert actual.query("q_value < 0.05").index.tolist() == ["new"]

    plan = ["--learners", "lda", "--reducers", "anova", "--effort", "quick", "--max-features", 3]
    result = json.loads(cli("run", *options, *plan, "--out", "o").stdout)
    assert index_features_by_name(result)["kind"].to_dict() == {
        "known": "numeric",
        "Batch": "nominal",
        "new": "numeric",
    }
    assert "in --labels" in cli("predict", "o", "genes.csv", status=2).stderr
    genes.join(sheet).to_csv("whole.csv")
    cli("predict", "o", "whole.csv", "-o", "expected.csv")
    for file in ("sheet.csv", "new.csv"):
        cli("predict", "o", "genes.csv", "--labels", file, "-o", "actual.csv")
        assert pd.read_csv("actual.csv")["p(True)"].equals(pd.read_csv("expected.csv")["p(True)"])
