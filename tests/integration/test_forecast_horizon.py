"""In time order, the estimate's interval predicts the score of the next period."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import TimeSeriesSplit

import featsift
from featsift.stats.intervals import Interval
from featsift.stats.metrics import METRICS

ACCURACY = METRICS["accuracy"]
OPTIONS = {"reducers": "anova", "learners": "ridge", "levels": "2", "effort": "quick"}


def generate_rows(row_count, flip_rates=0.2):
    """The label is the sign of x0, flipped with probability `flip_rates`."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(row_count, 4))).add_prefix("x")
    return X, ((X.x0 > 0) ^ (rng.random(row_count) < flip_rates)).astype(int)


def fit_result(X, y, folds=None, **roles):
    return featsift.SiftClassifier(**OPTIONS, folds=folds).fit(X, y, **roles).result_.to_dict()


def simulate_intervals(period_count, drift_deviation, row_count=100, trial_count=1000):
    """Return the coverage and the mean width, for an accuracy that follows a random walk."""
    rng = np.random.default_rng(0)
    steps = rng.normal(0, drift_deviation, (trial_count, period_count + 1))
    scores = rng.binomial(row_count, np.clip(0.7 + steps.cumsum(axis=1), 0, 1)) / row_count
    effective_count = 1 / (1 / row_count + 1 / (row_count * period_count))
    intervals = [
        Interval(*[past.mean()] * 3).widen_to_period(past, effective_count, ACCURACY)
        for past in scores[:, :-1]
    ]
    low, high = np.array([(interval.low, interval.high) for interval in intervals]).T
    return np.mean((low <= scores[:, -1]) & (scores[:, -1] <= high)), np.mean(high - low)


@pytest.mark.parametrize("period_count", [2, 4, 10])
def test_interval_covers_next_period_under_drift(period_count):
    assert simulate_intervals(period_count, drift_deviation=0.04)[0] >= 0.9


@pytest.mark.parametrize(("period_count", "max_ratio"), [(2, 1.7), (4, 1.4), (10, 1.2)])
def test_interval_without_drift_is_close_to_binomial_width(period_count, max_ratio):
    coverage, width = simulate_intervals(period_count, drift_deviation=0)
    binomial_width = 2 * stats.norm.ppf(0.975) * (0.7 * 0.3 / 100 * (1 + 1 / period_count)) ** 0.5
    assert coverage >= 0.95
    assert width < max_ratio * binomial_width


@pytest.mark.parametrize("period_count", [0, 1, 4])
def test_equal_period_scores_keep_sampling_error(period_count):
    scores = np.full(period_count, 0.8)
    interval = Interval(0.8, 0.79, 0.81).widen_to_period(scores, 50, ACCURACY)
    expected = stats.binomtest(40, 50).proportion_ci(method="wilson")
    assert interval.low == pytest.approx(expected.low, abs=0.001)
    assert expected.high - 0.001 < interval.high < expected.high + 0.01


def test_interval_covers_listed_periods_when_drift_cancels_within_folds():
    # Each of the 4 folds spans 450 rows, which is one whole cycle of the flip rate.
    X, y = generate_rows(3000, np.where(np.arange(3000) % 450 < 225, 0.02, 0.35))
    result = fit_result(X, y, time=np.arange(3000))
    estimate = result["estimate"]
    scores = [period["score"] for period in result["periods"]]
    assert len(scores) == 10
    assert np.ptp(scores) > 0.25
    assert all(estimate["low"] <= score <= estimate["high"] for score in scores)
    assert estimate["value"] == pytest.approx(np.mean(scores), abs=0.01)
    assert {period["n_rows"] for period in result["periods"]} == {result["horizon"]["n_rows"]}
    assert "too-few-rows" not in json.dumps(result["warnings"])


@pytest.mark.parametrize(
    ("times", "step_count", "days", "expected_text"),
    [
        (pd.date_range("2024-01-01", periods=100).repeat(4), 15, 15, " (about 15 days)"),
        (pd.date_range("2024-01-01", periods=400, freq="6min"), 60, 0.25, " (about 6 hours)"),
        (np.arange(400) // 4, 15, None, " (15 time steps)"),
        (np.arange(400), 60, None, ""),
    ],
)
def test_json_terminal_and_report_state_horizon(
    cli, tmp_path, times, step_count, days, expected_text
):
    X, y = generate_rows(400)
    X.assign(when=times, label=y).to_csv("rows.csv", index=False)
    flags = [part for name, value in OPTIONS.items() for part in (f"--{name}", value)]
    output = cli("run", "rows.csv", "--time", "when", *flags, "--out", tmp_path / "out").stdout
    result = json.loads((tmp_path / "out" / "result.json").read_text())
    assert result["horizon"] == {"n_rows": 60, "n_time_steps": step_count, "days": days}
    expected = f"the next 60 rows{expected_text}"
    assert f"{expected} Model" in " ".join(output.split())
    assert f"On {expected}, expect" in (tmp_path / "out" / "report.html").read_text()


def test_time_series_splitter_has_horizon_in_rows():
    result = fit_result(*generate_rows(400), folds=TimeSeriesSplit(3))
    assert result["horizon"] == {"n_rows": 100, "n_time_steps": 100, "days": None}


def test_short_table_has_one_period():
    result = fit_result(*generate_rows(80, flip_rates=0.02), time=np.arange(80))
    assert [period["n_rows"] for period in result["periods"]] == [48]
    assert result["horizon"]["n_rows"] == 48


def test_random_folds_and_given_split_have_no_horizon():
    X, y = generate_rows(400)
    assert "horizon" not in fit_result(X, y)
    assert "horizon" not in fit_result(X, y, time=np.arange(400), is_test=np.arange(400) >= 300)
