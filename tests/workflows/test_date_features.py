"""Date columns give features, through prediction, transformation, the model file and exports."""

import numpy as np
import pandas as pd
import pytest
from support.datasets import QUICK_OPTIONS
from support.exported import run_onnx, run_spreadsheet

from featsift import InputError, SiftRegressor, load
from featsift.features.featurizer import FeatureOptions
from featsift.features.sources.calendar import compute_date_part
from featsift.inference.date_parts import find_cyclic_parts, has_trend
from featsift.targets.parsing import parse_target
from featsift.workflows.preparation import prepare_data, to_dataset

pytestmark = pytest.mark.filterwarnings("ignore:time-order")

RIDGE_OPTIONS = QUICK_OPTIONS | {"learners": "ridge"}


def to_days(dates):
    return ((dates - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()


def make_series(row_count, frequency="D"):
    rng = np.random.default_rng(0)
    dates = pd.date_range("2021-01-01", periods=row_count, freq=frequency)
    frame = pd.DataFrame({"date": dates, "a": rng.normal(size=row_count)})
    return frame.assign(b=rng.normal(size=row_count)), dates, rng.normal(size=row_count)


def test_date_parts_match_pandas():
    dates = pd.date_range("1899-12-25", "2101-03-05", freq="1013h")
    days = np.append(to_days(dates), np.nan)
    expected = {"weekday": dates.day_of_week, "month": dates.month - 1, "hour": dates.hour}
    for part, codes in expected.items():
        np.testing.assert_array_equal(compute_date_part(days, part), [*codes, np.nan])


@pytest.mark.parametrize(
    ("frequency", "row_count", "expected_parts"),
    [
        ("D", 10, []),
        ("D", 400, ["weekday"]),
        ("D", 800, ["weekday", "month"]),
        ("MS", 40, ["month"]),
        ("7D", 60, []),
        ("h", 100, ["hour"]),
    ],
)
def test_cycle_must_vary_and_repeat(frequency, row_count, expected_parts):
    assert find_cyclic_parts(to_days(make_series(row_count, frequency)[1])) == expected_parts


def test_elapsed_time_extrapolates_a_trend():
    frame, _, noise = make_series(400)
    y = 100 + 0.2 * np.arange(400) + 2 * noise
    model = SiftRegressor(**RIDGE_OPTIONS).fit(frame[:320], y[:320])
    assert "date:elapsed" in model.get_feature_names_out()
    assert np.abs(model.predict(frame[320:]) - y[320:]).mean() < 2.5


def test_weekday_of_the_time_column_predicts():
    frame, dates, noise = make_series(400)
    y = 100 + 60 * (dates.day_of_week >= 5) + 8 * noise
    model = SiftRegressor(**RIDGE_OPTIONS).fit(frame[:300], y[:300], time="date")
    assert model.score(frame[300:], y[300:]) > 0.85
    names = model.get_feature_names_out().tolist()
    weekdays = model.transform(frame)[:, names.index("date:weekday")]
    assert weekdays.tolist() == dates.day_of_week.tolist()


@pytest.mark.parametrize("row_count", [40, 400, 800])
def test_random_walks_rarely_have_a_trend(row_count):
    days = to_days(make_series(row_count)[1])
    parts = find_cyclic_parts(days)
    walks = np.random.default_rng(1).normal(size=(100, row_count)).cumsum(axis=1)
    assert sum(has_trend(days, parse_target(y, row_count, "regression"), parts) for y in walks) <= 2


def test_trend_is_found_under_seasonality():
    _, dates, noise = make_series(1100)
    y = np.arange(1100) / 200 + 4 * np.sin(2 * np.pi * dates.day_of_year / 365) + noise
    assert has_trend(to_days(dates), parse_target(y.to_numpy(), 1100, "regression"), ["month"])


def test_test_rows_get_the_parts_that_training_rows_chose():
    frame, dates, noise = make_series(800)
    is_test = np.arange(800) >= 300
    y = noise + is_test * np.arange(800)
    prepared = prepare_data(to_dataset(frame, y, is_test=is_test, time="date"), FeatureOptions())
    features = prepared.test_data.features
    assert features.names.tolist() == ["a", "b", "date:weekday"]
    assert features.columns[:, 2].tolist() == dates.day_of_week[300:].tolist()


def test_time_gives_features_however_it_is_specified(tmp_path):
    frame, dates, noise = make_series(100)
    frame.assign(y=noise).to_csv(tmp_path / "t.csv", index=False)
    for data in (load(tmp_path / "t.csv", time="date"), to_dataset(frame, noise, time=dates)):
        names = prepare_data(data, FeatureOptions()).features.names
        assert names.tolist() == ["a", "b", "date:weekday"]


def test_date_feature_can_be_forced():
    frame, _, noise = make_series(100)
    data = to_dataset(frame, noise, time="date")
    prepared = prepare_data(data, FeatureOptions(), keep=["date:weekday"])
    assert prepared.features.names[prepared.train_data.is_forced].tolist() == ["date:weekday"]
    with pytest.raises(InputError, match="date:month"):
        prepare_data(data, FeatureOptions(), keep=["date:month"])


@pytest.fixture(scope="module")
def calendar_data():
    frame, dates, noise = make_series(600, "31h")
    y = np.arange(600) / 150 + 4 * (dates.day_of_week == 2) + dates.hour % 6 + noise
    y += dates.month == 3
    new_frame = frame[:150].assign(date=pd.date_range("2022-12-31", periods=150, freq="79h"))
    new_frame.loc[3, "date"] = pd.NaT
    new_frame.loc[4, "date"] = pd.Timestamp("2024-02-29 23:59:59")
    return frame, y.to_numpy(), new_frame


@pytest.mark.parametrize("learner", ["ridge", "boosting:trees=15"])
def test_saved_and_exported_models_equal_predict(learner, calendar_data, cli, tmp_path):
    frame, y, new_frame = calendar_data
    options = {"levels": "all", "folds": 2, "repeats": 1, "effort": "quick", "learners": learner}
    model = SiftRegressor(**options).fit(frame, y, time="date")
    assert {"date:elapsed", "date:weekday", "date:month", "date:hour"} <= {
        *model.get_feature_names_out()
    }
    expected = pytest.approx(model.predict(new_frame), abs=1e-6)
    model.save(tmp_path / "m")
    new_frame.to_csv(tmp_path / "new.csv", index=False)
    cli("predict", "m", "new.csv", "-o", "predicted.csv")
    predictions = pd.read_csv(tmp_path / "predicted.csv")
    assert predictions["prediction"].to_numpy() == pytest.approx(model.predict(new_frame), abs=1e-3)
    cli("transform", "m", "new.csv", "-o", "reduced.csv")
    assert pd.read_csv(tmp_path / "reduced.csv")["date:month"][:2].tolist() == ["Dec", "Jan"]
    if learner == "ridge":
        sheet = run_spreadsheet(cli("show", "m", "--top", 1).stdout, new_frame)
        assert sheet["prediction"].to_numpy() == expected
    assert run_onnx(model, new_frame, tmp_path / "m.onnx")["prediction"] == expected
