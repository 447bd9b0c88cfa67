"""Roles that rules propose and a measurement decides: each ends right or in a question."""

import json

import numpy as np
import pandas as pd
import pytest

import featsift
from featsift.errors import render_for_cli
from featsift.features.featurizer import FeatureOptions
from featsift.features.univariate_tests import UnivariateTests
from featsift.workflows.preparation import prepare_data, to_dataset

pytestmark = pytest.mark.filterwarnings("ignore::featsift.DataWarning")
SORTED_CLASSES = np.arange(400) // 200
DAYS = pd.date_range("2019-01-01", periods=600)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def prepare(X, y, keep=(), **rows):
    return prepare_data(to_dataset(X, y, **rows), FeatureOptions(), keep)


def make_noise(rng, row_count, column_count=4):
    return pd.DataFrame(rng.normal(size=(row_count, column_count))).add_prefix("v")


def make_visits(rng, label_noise=0.0):
    """Return 5 similar rows for each of 80 subjects, a label per subject, and the subjects."""
    subjects = rng.permutation(400) // 5
    frame = make_noise(rng, 400, 8) + rng.normal(size=(80, 8))[subjects]
    return frame, rng.integers(2, size=80)[subjects] ^ (rng.random(400) < label_noise), subjects


def make_walks(rng, column_count=5):
    walks = rng.normal(size=(len(DAYS), column_count + 1)).cumsum(axis=0)
    return pd.DataFrame(walks[:, 1:]).add_prefix("v"), walks[:, 0]


def get_question(X, y, **rows):
    """Return the question in the command line's spelling."""
    with pytest.raises(featsift.InputError, match=r"R² -?\d\.\d\d .* and -?\d+\.\d\d") as error:
        prepare(X, y, **rows)
    return render_for_cli(error.value.template)


def assert_grouped(prepared, subjects):
    group_ids = prepared.train_data.resampling.group_ids
    assert (pd.factorize(group_ids)[0] == pd.factorize(subjects)[0]).all()


def assert_time_ordered(prepared, times):
    splits = prepared.train_data.make_splits(4, 1, 0)
    assert all(times[split.train].max() < times[split.test].min() for split in splits)


def assert_feature(prepared, name):
    assert name in prepared.featurizer.input_columns
    assert (prepared.split_criteria, prepared.warning_records) == ([], [])


@pytest.mark.parametrize("irregular_value", [np.nan, 6])
def test_irregular_counter_in_file_sorted_by_class_is_excluded(rng, irregular_value):
    counter = np.arange(400.0)
    counter[7] = irregular_value
    prepared = prepare(make_noise(rng, 400).assign(no=counter), SORTED_CLASSES)
    assert prepared.excluded_columns == ["no"]


@pytest.mark.parametrize("plates", [np.arange(400) // 50, np.repeat(list("hbcdefga"), 50)])
def test_plate_in_file_sorted_by_class_is_a_question(rng, plates):
    frame = make_noise(rng, 400).assign(plate=plates)
    question = get_question(frame, SORTED_CLASSES)
    assert "--keep plate" in question
    assert "--ignore plate" in question
    assert_feature(prepare(frame, SORTED_CLASSES, keep=["plate"]), "plate")


@pytest.mark.parametrize("name", ["dose_mg", "sqft", "Index"])
def test_ordered_or_id_named_measurement_is_a_feature(rng, name):
    values = {
        "dose_mg": np.arange(1, 101) / 2,
        "sqft": np.sort(rng.choice(np.arange(500, 4000), 100, replace=False)),
        "Index": rng.normal(100, 10, 100),
    }[name]
    y = values + rng.normal(0, 0.3 * values.std(), 100)
    assert_feature(prepare(make_noise(rng, 100).assign(**{name: values}), y), name)


def test_consecutive_integers_with_a_trend_are_a_question(rng):
    dose = np.arange(200)
    frame = make_noise(rng, 200).assign(dose=dose)
    assert "--keep dose" in get_question(frame, dose + rng.normal(0, 30, 200))


@pytest.mark.parametrize("name", ["pid", "MRN", "eid"])
def test_abbreviated_subject_id_is_the_group(rng, name):
    frame, y, subjects = make_visits(rng, label_noise=0.1)
    assert_grouped(prepare(frame.assign(**{name: subjects}), y), subjects)


@pytest.mark.parametrize("format_id", [int, "P{}".format])
def test_unnamed_subject_with_varying_labels_is_a_question(rng, format_id):
    frame, y, subjects = make_visits(rng, label_noise=0.1)
    frame["cow"] = list(map(format_id, subjects))
    question = get_question(frame, y)
    assert "--group cow" in question
    assert "--group none" in question
    assert_grouped(prepare(frame, y, groups="cow"), subjects)
    assert_feature(prepare(frame, y, groups="none"), "cow")


@pytest.mark.parametrize("template", ["M{}_{}", "P{:03}_rep{}", "site-{}-v1.{}"])
def test_replicates_are_grouped_by_the_stem_of_their_id(rng, template):
    frame, y, subjects = make_visits(rng)
    ids = [template.format(subject, row) for row, subject in enumerate(subjects)]
    assert_grouped(prepare(frame.assign(sample=ids), y), subjects)
    assert_grouped(prepare(frame.set_axis(ids), y), subjects)
    assert not prepare(frame.assign(sample=ids), rng.permutation(y)).split_criteria


@pytest.mark.parametrize("name", ["subject", "cow"])
def test_subject_in_label_file_is_the_group(rng, tmp_path, name):
    frame, y, subjects = make_visits(rng)
    ids = [f"X{number}" for number in rng.permutation(400)]
    frame.assign(sample=ids).to_csv(tmp_path / "visits.csv", index=False)
    labels = pd.DataFrame({"sample": ids, name: subjects, "diagnosis": y})
    labels[::-1].to_csv(tmp_path / "labels.csv", index=False)
    data = featsift.load(tmp_path / "visits.csv", "diagnosis", labels=tmp_path / "labels.csv")
    assert_grouped(prepare(data, None), subjects)
    assert_grouped(prepare(data.X, data.y), subjects)
    prepared = prepare(data, None, is_test=subjects < 20)
    assert_grouped(prepared, subjects[subjects >= 20])
    assert name not in prepared.featurizer.input_columns


def test_subject_or_date_in_frame_index_has_its_role(rng):
    frame, y, subjects = make_visits(rng)
    index = pd.MultiIndex.from_arrays([subjects, np.arange(400)], names=["patient", "visit"])
    assert_grouped(prepare(frame.set_axis(index), y), subjects)
    frame, y, subjects = make_visits(rng, label_noise=0.05)
    frame = (frame + 2 * rng.normal(size=(80, 8))[subjects]).set_axis(subjects)
    assert "--group index" in get_question(frame, y)
    assert_grouped(prepare(frame, y, groups="index"), subjects)
    frame, y = make_walks(rng)
    index = pd.MultiIndex.from_arrays([np.arange(600) % 2, DAYS], names=["shop", "date"])
    assert_time_ordered(prepare(frame.set_axis(index), y), DAYS)


def test_month_names_are_a_category(rng):
    months = rng.integers(12, size=180)
    names = pd.date_range("2024-01-01", periods=12, freq="MS").strftime("%b")[months]
    y = 10 * np.sin(months / 2) + rng.normal(size=180)
    assert_feature(prepare(make_noise(rng, 180).assign(when=names), y), "when")


@pytest.mark.parametrize(("name", "prefix"), [("neighborhood", "k"), ("store_id", "")])
def test_strong_category_is_a_question_unless_its_kind_is_declared(rng, tmp_path, name, prefix):
    codes = rng.integers(30, size=400)
    y = rng.normal(size=30)[codes] + rng.normal(0, 0.2, 400)
    frame = make_noise(rng, 400).assign(**{name: [f"{prefix}{code}" for code in codes]})
    assert f"--group {name}" in get_question(frame, y)
    assert_feature(prepare(frame, rng.permutation(y)), name)
    frame.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    data = featsift.load(tmp_path / "data.csv", kinds={name: "nominal"})
    assert_feature(prepare(data, None), name)


def test_declared_multiple_choice_column_is_a_category(rng, tmp_path):
    choices = rng.random((300, 4)) < 0.5
    answers = [",".join(map(str, [*np.flatnonzero(row), 9])) for row in choices]
    frame = make_noise(rng, 300).assign(Q2=answers, label=choices[:, 1] & choices[:, 2])
    frame.to_csv(tmp_path / "survey.csv", index=False)
    prepared = prepare(featsift.load(tmp_path / "survey.csv", kinds={"Q2": "nominal"}), None)
    assert "repeated-id" not in [warning.code for warning in prepared.warning_records]


def test_gene_whose_name_ends_in_id_is_a_feature(rng):
    frame = pd.DataFrame(rng.integers(20, 400, (40, 12))).add_prefix("gene ")
    frame = frame.rename(columns={"gene 11": "Factor Lsf-Id"})
    assert_feature(prepare(frame, np.arange(40) % 2), "Factor Lsf-Id")


def test_duplicate_rows_do_not_make_a_measurement_a_subject(rng):
    frame = make_noise(rng, 100).assign(weight=rng.integers(1000, size=100))
    rows = np.arange(400) // 4
    prepared = prepare(frame.iloc[rows].reset_index(drop=True), rng.integers(2, size=100)[rows])
    assert not prepared.excluded_columns


@pytest.mark.parametrize(
    "columns",
    [
        {"year": DAYS.year, "month": DAYS.month, "day": DAYS.day},
        {"a": DAYS.year, "b": DAYS.month_name()},
        {"period": DAYS.to_period("Q").strftime("%Y-Q%q")},
        {"order_date": DAYS, "ship_date": DAYS + pd.Timedelta(days=5)},
    ],
)
def test_calendar_columns_order_the_folds_only_if_that_changes_the_score(rng, columns):
    frame, y = make_walks(rng)
    rows = rng.permutation(len(y))
    frame = frame.assign(**columns).iloc[rows]
    assert_time_ordered(prepare(frame, y[rows]), DAYS[rows])
    assert not prepare(frame, y[rows], time="none").split_criteria
    assert not prepare(frame, rng.permutation(y)).split_criteria


@pytest.mark.parametrize(("name", "step"), [("time", 0.5), ("k", 0.5), ("k", 1)])
def test_counter_along_random_walks_is_a_question(rng, name, step):
    frame, y = make_walks(rng)
    frame[name] = step * np.arange(len(y))
    question = get_question(frame, y)
    assert f"--time {name}" in question
    assert "--time none" in question
    assert_time_ordered(prepare(frame, y, time=name), DAYS)
    assert not prepare(frame, y, time="none").split_criteria


def test_rank_uses_the_time_and_rejects_unrelated_random_walks(rng, cli):
    frame, y = make_walks(rng, 20)
    frame.assign(date=DAYS, y=y + frame["v0"]).to_csv("walks.csv", index=False)
    features = json.loads(cli("rank", "walks.csv", "--json").stdout)["features"]
    assert [feature["name"] for feature in features if feature["q_value"] <= 0.05] == ["v0"]


def test_p_values_of_unrelated_random_walks_hold_their_level(rng):
    p_values = [
        UnivariateTests.from_data(prepare(*make_walks(rng, 50), time=DAYS).train_data).p_values
        for _ in range(10)
    ]
    assert np.mean(np.array(p_values) <= 0.05) <= 0.05


def test_rank_counts_each_date_of_a_panel_once(rng, cli):
    days = np.arange(320) // 8
    frame = make_noise(rng, 40, 30).iloc[days]
    y = rng.normal(size=40)[days] + rng.normal(0, 0.3, 320)
    frame.assign(date=DAYS[days], y=y).to_csv("panel.csv", index=False)
    features = json.loads(cli("rank", "panel.csv", "--json").stdout)["features"]
    assert min(feature["q_value"] for feature in features) > 0.05


def test_interpolated_rows_are_refused(rng):
    values = rng.normal(size=(330, 6))
    first, second = rng.integers(300, 330, (2, 40))[:, rng.integers(40, size=270)]
    interpolated = values[first] + rng.random((270, 1)) * (values[second] - values[first])
    X, y = np.vstack([values, interpolated]).round(3), np.arange(600) >= 300
    with pytest.raises(featsift.InputError, match=r"class 'True'.*SMOTE"):
        prepare(X, y)
    assert len(prepare(X, y, groups="none").target) == 600


def test_day_of_year_is_not_proposed_as_the_time(rng):
    days = pd.date_range("2019-01-01", periods=1460).day_of_year.to_numpy()
    y = rng.normal(size=27)[days // 14] + rng.normal(0, 0.5, len(days))
    assert_feature(prepare(make_noise(rng, len(days)).assign(day=days), y), "day")
