"""Columns that reproduce the target are excluded or questioned, and strong predictors are not."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from support.datasets import QUICK_FLAGS

from featsift import InputError
from featsift.features.featurizer import FeatureOptions
from featsift.workflows.preparation import prepare_data, to_dataset

ROW_COUNT = 400


def prepare(X, y, is_test=None, **options):
    return prepare_data(to_dataset(X, y, is_test=is_test), FeatureOptions(), **options)


def make_features(seed=0, row_count=ROW_COUNT):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(row_count, 4)), columns=list("abcd")), rng


def make_churn():
    frame, rng = make_features()
    return frame, (frame["a"] + rng.normal(size=ROW_COUNT) > 0.5).to_numpy(), rng


def make_prices():
    frame, rng = make_features()
    prices = 400_000 + 60_000 * frame["a"] + 40_000 * rng.normal(size=ROW_COUNT)
    return frame, prices.round().to_numpy(), rng


def draw_dates(rng):
    return pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=ROW_COUNT), "D")


def draw_fractions(rng):
    return rng.uniform(0.2, 0.4, ROW_COUNT)


EXCLUDED_LEAKS = {
    "flag or blank": (make_churn, lambda y, rng: np.where(y, "x", None)),
    "date or blank": (make_churn, lambda y, rng: draw_dates(rng).where(y)),
    "thousands": (make_prices, lambda y, rng: (y / 1000).round()),
    "logarithm": (make_prices, lambda y, rng: np.log(y)),
}
QUESTIONED_LEAKS = {
    "amount or zero": (make_churn, lambda y, rng: y * rng.uniform(5, 90, ROW_COUNT)),
    "reason or none": (
        make_churn,
        lambda y, rng: np.where(y, rng.choice([*"uvwxyz"], len(y)), "-0-"),
    ),
    "status with 1% errors": (make_churn, lambda y, rng: y ^ (np.arange(ROW_COUNT) % 100 == 0)),
    "filled in half of a class": (
        make_churn,
        lambda y, rng: np.where(y & (rng.random(ROW_COUNT) < 0.5), draw_fractions(rng), np.nan),
    ),
    "exchange rate": (make_prices, lambda y, rng: y * rng.uniform(1.09, 1.11, ROW_COUNT)),
    "bins": (make_prices, lambda y, rng: np.array(pd.qcut(y, 3, ["low", "mid", "high"]))),
    "filled above a limit": (
        make_prices,
        lambda y, rng: np.where(y > 450_000, draw_fractions(rng), np.nan),
    ),
}


@pytest.mark.parametrize("kind", EXCLUDED_LEAKS)
def test_clear_leak_is_excluded(kind):
    make_data, make_column = EXCLUDED_LEAKS[kind]
    frame, y, rng = make_data()
    prepared = prepare(frame.assign(extra=make_column(y, rng)), y)
    assert prepared.features.names.tolist() == list("abcd")
    assert [record.code for record in prepared.warning_records] == ["label-copy"]


@pytest.mark.parametrize("kind", QUESTIONED_LEAKS)
def test_ambiguous_leak_raises_until_it_is_kept(kind):
    make_data, make_column = QUESTIONED_LEAKS[kind]
    frame, y, rng = make_data()
    frame["extra"] = make_column(y, rng)
    with pytest.raises(InputError, match=r"'extra'.* with it .* without it.*keep=.*ignore="):
        prepare(frame, y)
    prepared = prepare(frame, y, keep=["extra"])
    assert "extra" in prepared.features.names
    assert not prepared.warning_records


@pytest.mark.parametrize(
    ("relation", "solve_second"),
    [
        ("sum", lambda y, first: y - first),
        ("difference", lambda y, first: y + first),
        ("product", lambda y, first: (y / first).round(4)),
        ("ratio", lambda y, first: y * first),
    ],
)
def test_pair_in_an_identity_with_the_target_raises(relation, solve_second):
    frame, y, rng = make_prices()
    frame["first"] = (y * draw_fractions(rng)).round()
    frame["second"] = solve_second(y, frame["first"])
    with pytest.raises(
        InputError, match=f"'first' and 'second' have the target as their {relation}"
    ):
        prepare(frame, y)
    assert not prepare(frame.drop(columns="second"), y).warning_records


def test_cli_question_names_both_flags_and_rank_only_warns(cli, tmp_path):
    frame, y, rng = make_churn()
    frame.assign(refund=y * draw_fractions(rng), churn=y).to_csv(tmp_path / "t.csv", index=False)
    result = cli("run", "t.csv", *QUICK_FLAGS, status=2)
    assert "--keep refund" in result.stderr
    assert "--ignore refund" in result.stderr
    assert "leaks the target" in cli("rank", "t.csv").stderr


def test_class_cut_from_a_column_named_like_it_raises():
    frame = make_features()[0].rename(columns={"a": "grade_points"})
    data = to_dataset(frame, np.digitize(frame["grade_points"], [-0.5, 0.5]))
    with pytest.raises(InputError, match="'grade_points' is named like the target"):
        prepare_data(replace(data, target="grade"), FeatureOptions())


def test_only_training_rows_decide():
    frame, y, rng = make_churn()
    is_test = np.arange(ROW_COUNT) >= 200
    noise = rng.random(ROW_COUNT) < 0.5
    for is_leaking_row, expected_columns in ((is_test, []), (~is_test, ["extra"])):
        frame["extra"] = np.where(np.where(is_leaking_row, y, noise), 1.0, np.nan)
        assert prepare(frame, y, is_test).excluded_columns == expected_columns


@pytest.mark.parametrize("seed", range(5))
def test_calibration_keeps_its_only_predictor(seed):
    frame, rng = make_features(seed, row_count=25)
    y = rng.uniform(1, 50, 25)
    prepared = prepare(frame.assign(absorbance=y / 50 + rng.normal(0, 0.001, 25)), y)
    assert "absorbance" in prepared.features.names
    assert not prepared.warning_records


TOY_TARGETS = {
    "threshold": lambda X, noise: X["a"] > 0,
    "comparison": lambda X, noise: X["a"] > X["b"],
    "weighted sum": lambda X, noise: 3 * X["a"] + X["b"],
    "sum": lambda X, noise: X["a"] + X["b"],
    "product": lambda X, noise: X["a"] * X["b"],
    "precise line": lambda X, noise: 2 * X["a"] + 0.01 * noise,
    "separated groups": lambda X, noise: 8 * X["level"] + noise,
}


@pytest.mark.parametrize("kind", TOY_TARGETS)
def test_simulated_target_keeps_its_inputs(kind):
    frame, rng = make_features()
    frame["level"] = rng.integers(3, size=ROW_COUNT)
    prepared = prepare(frame, TOY_TARGETS[kind](frame, rng.normal(size=ROW_COUNT)).to_numpy())
    assert (prepared.excluded_columns, prepared.warning_records) == ([], [])


@pytest.mark.parametrize("load_data", [load_iris, load_wine])
def test_separable_measurements_are_kept(load_data):
    X, y = load_data(return_X_y=True, as_frame=True)
    for target in (y, y == 0):
        prepared = prepare(X, target)
        assert not prepared.excluded_columns
        assert "label-copy" not in [record.code for record in prepared.warning_records]
