"""Combinations of a predefined split, time, groups and weights."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import featsift

pytestmark = pytest.mark.filterwarnings("ignore::featsift.DataWarning")
SEARCH_OPTIONS = {"learners": "ridge", "reducers": "anova", "levels": "2,all"}
ROWS = np.arange(150)
DATES = pd.date_range("2020-01-01", periods=len(ROWS))


def make_regression_table(seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(len(ROWS), 4)), columns=list("abcd"))
    return X, 2 * X["a"].to_numpy() + rng.normal(size=len(ROWS))


@pytest.mark.parametrize("estimator", [featsift.SiftRegressor, featsift.SiftClassifier])
def test_zero_weight_rows_are_excluded_from_predefined_split(estimator):
    X, y = make_regression_table()
    y = y > 0 if estimator is featsift.SiftClassifier else y
    weights = ROWS % 4
    is_test = ROWS >= 110
    is_used = weights > 0
    all_rows_model, nonzero_rows_model = (
        estimator(**SEARCH_OPTIONS).fit(
            X[rows], y[rows], is_test=is_test[rows], sample_weight=weights[rows]
        )
        for rows in (ROWS >= 0, is_used)
    )
    assert (
        all_rows_model.result_.to_dict()["estimate"]
        == nonzero_rows_model.result_.to_dict()["estimate"]
    )
    assert np.array_equal(all_rows_model.predict(X), nonzero_rows_model.predict(X))
    output = " ".join(str(all_rows_model.result_).split())
    assert "Excluded 38 rows of weight 0." in output
    assert "Estimated by the 30 test rows" in output


@pytest.mark.parametrize(("is_test", "is_later"), [(ROWS >= 110, True), (ROWS % 4 == 0, False)])
def test_predefined_split_warns_unless_test_rows_are_latest(is_test, is_later):
    X, y = make_regression_table()
    model = featsift.SiftRegressor(**SEARCH_OPTIONS)
    with pytest.warns(featsift.DataWarning) as caught:
        model.fit(X.assign(date=DATES), y, is_test=is_test)
    output = " ".join(str(warning.message) for warning in caught)
    assert ("estimate is for later rows" in output) == is_later
    assert ("38 test rows from before the last training row" in output) != is_later


def test_compare_merges_short_periods(cli):
    X, y = make_regression_table()
    patients = [f"P{n}" for n in np.random.default_rng(0).integers(30, size=len(y))]
    X.assign(date=DATES, patient=patients, y=y).to_csv("panel.csv", index=False)
    flags = "--target", "y", "--learners", "ridge", "--levels", "all", "--folds", 10
    entry = json.loads(cli("compare", "panel.csv", *flags, "--json").stdout)["cells"][0]
    assert entry["score"] == pytest.approx(0.8, abs=0.15)  # the true R² is 4 / (4 + 1)


def test_time_ordered_compare_keeps_precision_of_small_targets(cli):
    X, y = make_regression_table()
    X.assign(date=DATES, y=y * 1e-9).to_csv("small.csv", index=False)
    flags = "--target", "y", "--learners", "ridge", "--levels", "all", "--folds", 2
    result = json.loads(cli("compare", "small.csv", *flags, "--metric", "rmse", "--json").stdout)
    assert result["cells"][0]["score"] * 1e9 == pytest.approx(1, abs=0.3)


def test_no_signal_result_reports_one_dummy_score():
    X, _ = make_regression_table()
    y = np.random.default_rng(3).choice(["u", "v"], len(X))
    output = " ".join(str(featsift.SiftClassifier(**SEARCH_OPTIONS).fit(X, y).result_).split())
    assert re.findall(r"against (\S+) for the dummy model", output) == re.findall(
        r"Saved model (\S+)", output
    )
    assert "for the dummy model" in output


def make_visit_data():
    """Return visits with one label per patient, and a patient effect unrelated to that label."""
    rng = np.random.default_rng(0)
    patient_ids = ROWS // 5
    X = pd.DataFrame(
        rng.normal(size=(30, 4))[patient_ids] + rng.normal(size=(len(patient_ids), 4)) / 3
    )
    return X.add_prefix("x").assign(patient=[f"p{n}" for n in patient_ids]), rng.permutation(30)[
        patient_ids
    ] % 2


def test_adjusting_for_the_subject_keeps_its_rows_in_one_fold():
    adjusted, kept = (
        featsift.SiftClassifier(**SEARCH_OPTIONS, **{option: "patient"})
        .fit(*make_visit_data())
        .result_
        for option in ("adjust", "keep")
    )
    assert adjusted.to_dict()["validation"]["split_by"] == ["groups"]
    assert adjusted.verdict == "no-signal"
    assert kept.to_dict()["estimate"]["value"] > 0.9
    assert "Rows are not grouped by 'patient'" in str(kept)


def test_adjusting_for_subject_tests_within_subjects(cli):
    X, _ = make_visit_data()
    is_after_treatment = ROWS % 5 > 1
    X.assign(x0=X["x0"] * 3 + is_after_treatment, label=is_after_treatment).to_csv(
        "paired.csv", index=False
    )
    unadjusted, paired = (
        {f["name"]: f["q_value"] for f in json.loads(cli(*arguments).stdout)["features"]}
        for arguments in (
            ["rank", "paired.csv", "--json", "--ignore", "patient", "--group", "none"],
            ["rank", "paired.csv", "--json", "--adjust", "patient"],
        )
    )
    assert paired.pop("x0") < 0.01 < min(unadjusted["x0"], *paired.values())


def test_a_column_can_be_the_time_and_be_kept(cli):
    X, y = make_regression_table()
    X.assign(amount=y, date=DATES).to_csv("dated.csv", index=False)
    flags = "--time", "date", "--keep", "date", "--learners", "ridge", "--reducers", "anova"
    result = json.loads(cli("run", "dated.csv", *flags, "--levels", 1, "--json").stdout)
    assert result["data"]["target"] == "amount"
    assert result["validation"]["split_by"] == ["time"]
    assert result["selected"] == ["date", "a"]


def test_train_test_column_is_inferred_as_split_and_excluded(tmp_path):
    X, y = make_regression_table()
    X = X.assign(split=np.where(ROWS % 3, "train", "test"))
    file = tmp_path / "split.csv"
    X.assign(y=y).to_csv(file, index=False)
    assert featsift.load(file).is_test.tolist() == (ROWS % 3 == 0).tolist()
    assert featsift.load(file).X.shape == featsift.load(file, split="none").X.shape == (150, 4)
    assert featsift.load(file, split="none").is_test is None
    assert featsift.load(file, "split").is_test is None

    X.assign(y=np.where(ROWS % 3, y, np.nan)).to_csv(file, index=False)
    assert featsift.load(file).is_test is None
    assert featsift.load(file).X.shape == (100, 4)

    with pytest.warns(featsift.DataWarning, match="split-column.*`is_test`"):
        model = featsift.SiftRegressor(**SEARCH_OPTIONS).fit(X, y)
    assert model.result_.to_dict()["data"]["set_aside"] == ["split"]


def test_rank_reports_that_it_includes_test_rows(cli):
    X, y = make_regression_table()
    X.assign(split=np.where(ROWS % 3, "train", "test"), y=y).to_csv("split.csv", index=False)
    output = cli("rank", "split.csv").stdout
    assert "150 rows" in output and "reads the test rows too" in output
    assert "test rows" not in cli("rank", "split.csv", "--split", "none").stdout
