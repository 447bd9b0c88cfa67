"""Regression on rows outside the training range: bounded predictions, wider intervals, warnings."""

import csv
import io
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support.exported import run_onnx, run_spreadsheet

import featsift
from featsift.features.encoding import Encoding, EncodingOptions
from featsift.features.matrix import Features, make_empty_term_matrix

LEARNERS = ["ridge", "boosting", "forest", "svm-rbf"]


def generate_trend(row_count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.uniform(10, 20, row_count), "noise": rng.normal(size=row_count)})
    return X, 3 * X["size"] + rng.normal(size=row_count)


@cache
def fit_trend(learner):
    model = featsift.SiftRegressor(learners=learner, reducers="pearson", levels=1, effort="quick")
    return model.fit(*generate_trend(200, seed=0))


def build_rows(sizes):
    return pd.DataFrame({"size": np.array(sizes, float), "noise": 0.0})


@pytest.mark.parametrize("learner", LEARNERS)
def test_interval_widens_with_distance_and_covers_the_trend(learner):
    sizes = np.array([-60, 15, 50, 100, 119])
    with pytest.warns(featsift.DataWarning, match="out-of-range"):
        lower, upper = fit_trend(learner).predict_interval(build_rows(sizes)).T
    assert ((lower < 3 * sizes) & (3 * sizes < upper)).all()
    assert (np.diff((upper - lower)[1:]) > 10).all()
    assert upper[1] - lower[1] < 6


@pytest.mark.parametrize("learner", LEARNERS)
def test_out_of_range_warning_starts_at_the_extrapolation_limit(learner):
    model = fit_trend(learner)
    warned_sizes = []
    for size in range(-20, 50, 2):
        with warnings.catch_warnings(record=True, action="always") as caught:
            (prediction,) = model.predict(build_rows([size]))
        if caught:
            warned_sizes.append(size)
        else:
            assert prediction == pytest.approx(3 * size, abs=3)
    # A linear model follows the input for 8 standard deviations, 23 units, around the mean of 15.
    low, high = (-6, 36) if learner == "ridge" else (10, 20)
    assert not [size for size in warned_sizes if low <= size <= high]


@pytest.mark.parametrize("learner", ["ridge", "boosting"])
def test_training_distribution_and_missing_values_cause_no_widening(learner):
    X, y = generate_trend(2000, seed=1)
    X = X.assign(noise=0.0)
    X.loc[0, "size"] = np.nan
    lower, upper = fit_trend(learner).predict_interval(X).T
    assert np.ptp(upper - lower) < 1e-9
    assert 0.85 < ((lower <= y) & (y <= upper)).mean() < 0.95


def test_cli_predicts_the_widened_interval_from_a_saved_model(cli):
    model = fit_trend("boosting")
    rows = build_rows([15, 25, 100])
    model.save("model.featsift")
    rows.to_csv("new.csv", index=False)
    process = cli("predict", "model.featsift", "new.csv")
    assert "out-of-range: Column 'size' reaches 100" in process.stderr
    written = [
        [float(row["lower"]), float(row["upper"])]
        for row in csv.DictReader(io.StringIO(process.stdout))
    ]
    with pytest.warns(featsift.DataWarning, match="the interval widens"):
        np.testing.assert_allclose(written, model.predict_interval(rows), atol=1e-3)


def test_clip_limit_affects_only_numeric_columns():
    def build_features(values):
        columns = np.column_stack([values, np.arange(len(values)) % 3])
        return Features(
            np.array(["x", "c"]),
            columns,
            np.array([False, True]),
            make_empty_term_matrix(len(values)),
        )

    values = np.random.default_rng(0).uniform(size=60)
    deviations = np.array([-20, -3, 0, 3, 6, 20])
    test = build_features(values.mean() + values.std() * deviations)
    default, limited = (
        Encoding.fit(build_features(values), encoding_options).transform_columns(test)
        for encoding_options in (EncodingOptions(), EncodingOptions(clip_limit=4.0))
    )
    np.testing.assert_allclose(limited[:, 0], deviations.clip(-4, 4), atol=1e-12)
    np.testing.assert_array_equal(limited[:, 1:], default[:, 1:])


def generate_prices(row_count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(row_count, 4)), columns=list("abcd"))
    return X, np.exp(X @ [0.4, 0.3, 0.1, 0] + rng.normal(0, 0.1, row_count))


def test_outlying_input_keeps_log_scale_prediction_bounded():
    X, y = generate_prices(400, seed=0)
    model = featsift.SiftRegressor(learners="ridge", reducers="pearson", effort="quick").fit(X, y)
    rows = pd.DataFrame(0.0, range(3), X.columns).assign(a=[2, 8, 1e6])
    with pytest.warns(featsift.DataWarning, match="out-of-range"):
        predictions = model.predict(rows)
    assert predictions[0] == pytest.approx(np.exp(0.4 * 2), rel=0.1)
    assert predictions[1:] == pytest.approx(np.exp(0.4 * 4), rel=0.15)


def test_outlying_predictions_of_a_rejected_candidate_do_not_widen_the_estimate():
    """Ridge is the better learner except on two rows, which 13% of the bootstrap draws omit."""
    rng = np.random.default_rng(2)
    X = rng.normal(size=(1500, 4))
    y = np.exp(X @ [0.3, 0.3, 0.2, 0] + rng.normal(0, 0.1, 1500))
    X[:2] = rng.uniform(3, 5, (2, 4))
    widths = []
    for learners in ("boosting", "boosting,ridge"):
        model = featsift.SiftRegressor(
            learners=learners, reducers="pearson", levels=3, effort="quick"
        )
        estimate = model.fit(X, y).result_.to_dict()["estimate"]
        widths.append(estimate["high"] - estimate["low"])
    assert widths[1] < 2 * widths[0]


@pytest.mark.parametrize("learner", ["ridge", "boosting"])
def test_exports_have_the_widened_interval(learner, cli, tmp_path):
    model = fit_trend(learner)
    rows = build_rows([-60, 15, np.nan, 25, 100])
    with pytest.warns(featsift.DataWarning, match="out-of-range"):
        expected = model.predict_interval(rows)
    outputs = []
    if learner == "ridge":
        model.save("model.featsift")
        outputs.append(run_spreadsheet(cli("show", "model.featsift").stdout, rows))
    outputs.append(run_onnx(model, rows, tmp_path / "model.onnx"))
    for output in outputs:
        actual = np.array([output["lower"], output["upper"]], float).T
        np.testing.assert_allclose(actual, expected, atol=1e-4)
