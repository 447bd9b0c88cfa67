"""Inference of groups, time, near duplicates and target copies, without false positives."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as splitters
from sklearn.base import BaseEstimator, ClassifierMixin
from support.datasets import QUICK_FLAGS, QUICK_OPTIONS

import featsift
from featsift.features.featurizer import FeatureOptions
from featsift.workflows.preparation import prepare_data, to_dataset

pytestmark = pytest.mark.filterwarnings("ignore::featsift.DataWarning")
RNG = np.random.default_rng(0)


def prepare(X, y, keep=(), **rows):
    return prepare_data(to_dataset(X, y, **rows), FeatureOptions(), keep)


def get_warning_codes(prepared):
    return [warning.code for warning in prepared.warning_records]


def make_noise(row_count, column_count=8, seed=0):
    return pd.DataFrame(
        np.random.default_rng(seed).normal(size=(row_count, column_count))
    ).add_prefix("v")


def make_subject_data(subject_count=40, rows_per_subject=5, effect_size=1.5):
    """Return shuffled rows whose columns identify the subject but otherwise not the label."""
    subject_ids = (
        np.random.default_rng(1).permutation(subject_count * rows_per_subject) // rows_per_subject
    )
    frame = (
        make_noise(len(subject_ids))
        + effect_size * make_noise(subject_count, seed=2).to_numpy()[subject_ids]
    )
    return frame, (2 * subject_ids >= subject_count).astype(int), subject_ids


def is_same_partition(group_ids, groups):
    return len(set(zip(group_ids, groups, strict=True))) == len(set(group_ids)) == len(set(groups))


@pytest.mark.parametrize(
    "name",
    ["patient", "Speaker", "donor no", "MouseID", "customerid", "sample_id", "Subject#", "id"],
)
def test_subject_named_column_is_group_regardless_of_labels(name):
    frame, y, subject_ids = make_subject_data()
    prepared = prepare(frame.assign(**{name: subject_ids}), RNG.permutation(y))
    assert (prepared.excluded_columns, get_warning_codes(prepared)) == ([name], ["repeated-id"])
    assert is_same_partition(prepared.train_data.resampling.group_ids, subject_ids)


ID_FORMATS = {
    "words": lambda subject_ids: [f"k{n}" for n in subject_ids],
    "full names": lambda subject_ids: [f"Jo van {n}" for n in subject_ids],
    "numbered class by class": lambda subject_ids: subject_ids + 1,
    "random numbers": lambda subject_ids: np.random.default_rng(3).choice(10**7, 40)[subject_ids],
}


@pytest.mark.parametrize("rows_per_subject", [3, 40])
@pytest.mark.parametrize("id_format", ID_FORMATS)
def test_subject_like_column_is_group_regardless_of_name(id_format, rows_per_subject):
    frame, y, subject_ids = make_subject_data(rows_per_subject=rows_per_subject)
    frame["age"] = RNG.integers(20, 90, 40)[subject_ids]
    for target in (y, np.sin(subject_ids) + 0.01 * RNG.normal(size=len(y))):
        prepared = prepare(frame.assign(thing=ID_FORMATS[id_format](subject_ids)), target)
        assert prepared.excluded_columns == ["thing"]
        assert is_same_partition(prepared.train_data.resampling.group_ids, subject_ids)


def generate_strong_features():
    category = RNG.integers(30, size=1500)
    amount = RNG.integers(100, size=1500)
    words = np.array([f"k{n}" for n in category])
    uniform_noise = RNG.random(1500)
    yield "town", words, (category % 2) ^ (uniform_noise < 0.01)
    yield "odour", np.array(list("abcdefghi"))[category % 9], category % 9 % 2
    yield (
        "zip",
        np.char.add(words, (amount % 10).astype(str)),
        (category % 2) ^ (uniform_noise < 0.1),
    )
    yield "score", amount, amount > 50
    yield "score", amount, (amount > 30) & (amount < 60)
    yield "score", amount, amount + 5 * RNG.normal(size=1500)
    yield "hour", category, category // 3 % 2
    yield from (
        (n, category, uniform_noise < 0.5) for n in ("patient_age", "customers", "product_type_id")
    )
    yield (
        "subject",
        np.char.add("lesson", np.array(list("abcdefghijklmno"))[category // 2]),
        uniform_noise < 0.5,
    )
    yield (
        "customer",
        np.array(["new", "old", "lost"])[category % 3],
        category % 3 + (uniform_noise < 0.2),
    )


@pytest.mark.parametrize(("name", "values", "y"), list(generate_strong_features()))
def test_strong_feature_is_not_inferred_as_group(name, values, y):
    frame = make_noise(1500) + np.asarray(y, float)[:, None] / np.std(y)
    prepared = prepare(frame.assign(**{name: values}), y)
    assert not prepared.excluded_columns
    assert prepared.train_data.resampling.group_count == 1500


def test_missing_values_are_not_groups_but_few_patients_are():
    region = ["EU", "AS", None, "SA"] * 15
    y = np.array([0, 0, 1, 1] * 15)
    assert "repeated-id" not in get_warning_codes(prepare(make_noise(60).assign(region=region), y))
    prepared = prepare(make_noise(60).assign(patient=np.arange(60) % 4), y)
    assert prepared.train_data.resampling.group_count == 4


def test_nested_ids_are_merged_and_crossed_id_remains_feature():
    frame, y, subject_ids = make_subject_data(rows_per_subject=6)
    ids = {"product_id": np.arange(240) % 12, "session_id": 2 * subject_ids + np.arange(240) % 2}
    prepared = prepare(frame.assign(**ids, user=subject_ids), y)
    assert prepared.excluded_columns == ["session_id", "user"]
    assert is_same_partition(prepared.train_data.resampling.group_ids, subject_ids)


def test_estimate_is_for_new_subjects_unless_grouping_is_disabled(cli):
    frame, y, subject_ids = make_subject_data(effect_size=2)
    frame.assign(patient=[f"p{n}" for n in subject_ids], label=y).to_csv("visits.csv", index=False)
    arguments = "run", "visits.csv", *QUICK_FLAGS, "--learners", "1nn"
    first_lines = cli(*arguments, "--out", "new").stdout.split("\n\n")[0]
    assert "Rows are grouped by 'patient': 40 groups" in first_lines
    result = json.loads(cli(*arguments, "--json").stdout)
    assert result["estimate"]["value"] < 0.7
    assert result["data"]["set_aside"] == ["patient"]
    for option in (["--group", "none"], ["--keep", "patient"]):
        result = json.loads(cli(*arguments, *option, "--json").stdout)
        assert result["estimate"]["value"] > 0.85
        assert result["data"]["set_aside"] == []
    compared = json.loads(cli("compare", "visits.csv", "--levels", "all", "--json").stdout)
    assert max(entry["score"] for entry in compared["cells"]) < 0.75
    assert "patient  " not in cli("rank", "visits.csv").stdout


def test_groups_accept_name_or_values_and_exclude_their_column():
    frame, y, subject_ids = make_subject_data()
    frame["patient"] = subject_ids
    for groups in ("patient", frame["patient"], [f"p{n}" for n in subject_ids]):
        prepared = prepare(frame, y, groups=groups)
        assert (prepared.excluded_columns, get_warning_codes(prepared)) == (["patient"], [])
        assert is_same_partition(prepared.train_data.resampling.group_ids, subject_ids)
    model = featsift.SiftClassifier(**QUICK_OPTIONS).fit(
        frame.assign(v0=frame["v0"] + 9 * y), y, "patient"
    )
    assert model.n_features_in_ == 9
    assert len(model.predict(frame.drop(columns="patient"))) == len(y)


def test_molecules_are_grouped_by_scaffold():
    rings = ["c1ccccc1", "C1CCCCC1", "c1ccncc1"]
    tails = ["C", "CC", "OC", "NCC"]
    smiles = [tail + ring for ring in rings for tail in tails] + ["CCO", "CCCN"]
    prepared = prepare(pd.DataFrame({"smiles": smiles}), np.arange(14) % 2, groups="scaffold")
    assert is_same_partition(prepared.train_data.resampling.group_ids, [*np.arange(12) // 4, 3, 4])
    with pytest.raises(featsift.InputError, match="needs molecules"):
        prepare(make_noise(20), np.arange(20) % 2, groups="scaffold")


def test_role_inference_ignores_test_rows():
    frame, y, subject_ids = make_subject_data()
    is_test = subject_ids % 4 == 0
    days = pd.date_range("2024-01-01", periods=200)
    frame = frame.assign(thing=[f"k{n}" for n in subject_ids], opened=days.floor("3D"), outcome=y)
    changed = frame.copy()
    changed.loc[is_test, ["thing", "opened", "outcome"]] = "k1", days[0], 0
    for variant in (frame, changed):
        prepared = prepare(variant, y, is_test=is_test)
        assert prepared.excluded_columns == ["thing", "outcome"]
        assert prepared.data.roles.time == "opened"


@pytest.mark.parametrize("copy", [lambda y: 1000 * y, lambda y: -np.exp(y), lambda y: y.round(2)])
def test_numeric_target_copy_is_excluded_but_correlated_feature_is_kept(copy):
    frame = make_noise(200)
    y = RNG.normal(size=200)
    frame["close"] = y + 0.02 * frame["v0"]
    assert prepare(frame.assign(again=copy(y)), y).excluded_columns == ["again"]
    assert not prepare(frame.assign(again=copy(y)), y, keep=["again"]).excluded_columns


def test_target_copy_is_kept_if_it_is_the_only_column():
    y = np.arange(60) % 2
    prepared = prepare(pd.DataFrame({"outcome": y}), y)
    assert (prepared.excluded_columns, get_warning_codes(prepared)) == ([], ["label-copy"])


def make_edited_documents(document_count, copy_count, seed=0):
    rng = np.random.default_rng(seed)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    vocabulary = np.array(["".join(word) for word in rng.choice(letters, (1500, 6))])
    rates = 1 / np.arange(5, 1505)
    words = np.repeat(
        rng.choice(1500, (document_count, 40), p=rates / rates.sum()), copy_count, axis=0
    )
    words = np.where(rng.random(words.shape) < 0.05, rng.integers(1500, size=words.shape), words)
    return [" ".join(row) for row in vocabulary[words]], np.arange(len(words)) // copy_count


def test_only_near_duplicate_documents_share_a_group():
    texts, source = make_edited_documents(80, 3)
    prepared = prepare(texts, source % 2)
    assert is_same_partition(prepared.train_data.resampling.group_ids, source)
    assert get_warning_codes(prepared) == ["duplicate-rows", "near-copies"]
    assert "159 rows nearly repeating" in prepared.warning_records[1].message
    subset_rows = np.flatnonzero((source < 10) | (np.arange(240) % 3 == 0))
    prepared = prepare([texts[row] for row in subset_rows], source[subset_rows] % 2)
    assert is_same_partition(prepared.train_data.resampling.group_ids, source[subset_rows])
    assert prepare(texts, source % 2, groups="none").train_data.resampling.group_count > 200


@pytest.mark.parametrize("row_count", [100, 900])
@pytest.mark.parametrize("edit", ["jitter", "one value"])
def test_near_duplicate_rows_share_a_group(edit, row_count):
    source = np.arange(3 * row_count) // 3
    values = make_noise(row_count, 30).to_numpy()[source]
    if edit == "jitter":
        values += 0.05 * RNG.normal(size=values.shape)
    else:
        values[np.arange(len(values)), RNG.integers(30, size=len(values))] = 0.0
    group_ids = prepare(values, source % 2).train_data.resampling.group_ids
    assert len(set(zip(group_ids, source, strict=True))) == len(set(group_ids)) <= 1.01 * row_count


def test_similar_rows_are_not_near_duplicates():
    curves = make_noise(300, 2).to_numpy() @ make_noise(2, 40).to_numpy()
    monthly = np.hstack(
        [make_noise(60, 50).to_numpy()[np.arange(300) // 5], make_noise(300, 5, seed=1)]
    )
    for values in (curves, monthly, make_noise(300, 4)):
        assert prepare(values, np.arange(300) % 2).train_data.resampling.group_count == 300
    y = np.arange(300) // 6
    tight_classes = make_noise(300) + 50 * make_noise(50, seed=1).to_numpy()[y]
    assert prepare(tight_classes, y.astype(str)).train_data.resampling.group_count == 300


def make_drifting_data(row_count=400, per_day=4):
    """Return data in which v0 to v3 and the label drift, so rows close in time share both."""
    walk = make_noise(row_count // 10, 5, seed=4).to_numpy().repeat(10, axis=0)
    frame = make_noise(row_count, 4) * 0.4 + walk[:, :4] * 2
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.arange(row_count) // per_day, "D")
    return frame, (walk[:, 4] > 0).astype(int), days


@pytest.mark.parametrize(
    ("name", "order", "is_time"),
    [
        ("opened", "rising", True),
        ("opened", "falling", True),
        ("order_date", "shuffled", True),
        ("createdAt", "shuffled", True),
        ("date_of_birth", "rising", False),
    ],
)
def test_a_date_is_the_time_if_it_sorts_the_rows_or_names_an_event(name, order, is_time):
    frame, y, days = make_drifting_data()
    rows = {"rising": np.arange(400), "falling": np.arange(400)[::-1]}.get(
        order, RNG.permutation(400)
    )
    prepared = prepare(frame.assign(**{name: days}).iloc[rows], y[rows])
    assert (name in prepared.featurizer.columns) != is_time
    splits = prepared.train_data.make_splits(4, 1, 0)
    assert all(days[rows[s.train]].max() < days[rows[s.test]].min() for s in splits) == is_time


def test_shuffled_date_without_event_name_is_a_question_only_under_drift():
    frame, y, days = make_drifting_data()
    rows = RNG.permutation(400)
    frame = frame.assign(signup_date=days).iloc[rows]
    with pytest.raises(featsift.InputError, match="whether 'signup_date' is the time"):
        prepare(frame, y[rows])
    assert not prepare(frame, RNG.permutation(y)).split_criteria


def test_date_index_is_inferred_as_time(tmp_path):
    frame, y, days = make_drifting_data()
    frame.assign(label=y).set_axis(days).to_csv(tmp_path / "indexed.csv")
    for prepared in (
        prepare(frame.set_axis(days), y),
        prepare(featsift.load(tmp_path / "indexed.csv"), None),
    ):
        assert all(s.train.max() < s.test.min() for s in prepared.train_data.make_splits(4, 1, 0))
    assert not prepare(frame.set_axis(days), y, time="none").split_criteria


def test_date_that_separates_classes_is_excluded_and_folds_stay_random():
    frame, y, days = make_drifting_data()
    prepared = prepare(frame.assign(date=days), np.sort(y))
    assert (prepared.excluded_columns, prepared.split_criteria) == (["date"], [])
    with pytest.raises(featsift.InputError, match="never varies in the later rows"):
        prepare(frame, np.arange(400) < 100, time=days)


@pytest.mark.parametrize(
    "format_times",
    [
        lambda days: days.strftime("%d/%m/%Y"),
        lambda days: days.tz_localize("Europe/Paris"),
        lambda days: days.strftime("%Y%m%d").astype(int),
        lambda days: days.to_period("M"),
        lambda days: days.strftime("W%W %Y"),
        lambda days: [f"week {n // 7}" for n in days.day_of_year],
        lambda days: pd.Categorical(days.month_name(), days.month_name().unique(), ordered=True),
    ],
)
def test_time_accepts_common_formats(format_times):
    frame, y, days = make_drifting_data()
    for split in prepare(frame, y, time=format_times(days)).train_data.make_splits(3, 1, 0):
        assert split.train.max() < split.test.min()


def test_the_estimate_is_for_later_rows_unless_time_is_none(cli):
    frame, y, days = make_drifting_data()
    frame.assign(date=days, v4=make_noise(400)["v5"] + 2 * y, label=y).to_csv(
        "days.csv", index=False
    )
    arguments = "run", "days.csv", *QUICK_FLAGS, "--learners", "1nn"
    inferred, specified, disabled = (
        json.loads(cli(*arguments, *option, "--json").stdout)
        for option in ([], ["--time", "date"], ["--time", "none", "--ignore", "date"])
    )
    assert inferred["estimate"] == specified["estimate"]
    assert inferred["estimate"]["value"] < disabled["estimate"]["value"] - 0.15
    assert inferred["validation"]["split_by"] == ["time"]
    periods = inferred["periods"]
    assert (periods[0]["start"], periods[-1]["end"]) == ("2023-02-10", "2023-04-10")
    assert sum(period["n_rows"] for period in periods) == 240
    assert "periods" not in disabled
    compared = json.loads(cli("compare", "days.csv", "--levels", "all", "--json").stdout)
    assert compared["datasets"][0]["split_by"] == ["time"]
    frame.assign(kind=np.take(list("ab"), y), label=y).to_csv("words.csv", index=False)
    assert (
        "cannot put the rows in order" in cli("run", "words.csv", "--time", "kind", status=2).stderr
    )


@pytest.mark.parametrize("metric", ["r2", "auc"])
def test_target_drift_is_not_reported_as_signal(metric):
    rng = np.random.default_rng(0)
    time = np.arange(600)
    y = (time - 400) / 60 + rng.logistic(size=600)
    sift, y = (featsift.SiftRegressor, y) if metric == "r2" else (featsift.SiftClassifier, y > 0)
    model = sift(metric, reducers="anova", learners="ridge", effort="quick")
    result = model.fit(make_noise(600), y, time=time).result_.to_dict()
    assert result["verdict"] == "no-signal"
    assert result["all_features"]["value"] < {"r2": 0.05, "auc": 0.56}[metric]


class LookaheadDetector(ClassifierMixin, BaseEstimator):
    """Records whether each prediction is for rows before its training rows.

    Every feature must increase with time.
    """

    leakage_flags: list = []  # noqa: RUF012 (shared by its clones on purpose)

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.latest_ = np.max(X, axis=0)
        return self

    def predict_proba(self, X):
        self.leakage_flags.append(bool((np.asarray(X) < self.latest_ - 1e-9).any()))
        return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))


def test_search_wrapper_and_comparison_never_train_on_future_rows():
    times = RNG.permutation(120) // 2
    X = np.column_stack([times + 0.5, (times + 60.5) ** 1.5])
    y = RNG.integers(2, size=120)
    options = {"learners": LookaheadDetector(), "reducers": "forward:folds=3", "levels": "1"}
    featsift.SiftClassifier(**options, effort="quick", validation="nested").fit(X, y, time=times)
    featsift.compare(X, y, **options, folds=2, time=times)
    assert len(LookaheadDetector.leakage_flags) > 50
    assert not any(LookaheadDetector.leakage_flags)


def test_rows_without_a_time_are_in_no_fold():
    frame, y, days = make_drifting_data()
    prepared = prepare(frame, y, time=days.where(np.arange(400) % 10 > 0))
    assert get_warning_codes(prepared) == ["undated-rows"]
    assert all(
        (np.append(s.train, s.test) % 10).all() for s in prepared.train_data.make_splits(4, 1, 0)
    )


@pytest.mark.parametrize(
    ("splitter", "folds", "repeats"),
    [
        (splitters.GroupKFold(3), 3, 1),
        (splitters.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0), 3, 2),
        (splitters.GroupShuffleSplit(4, test_size=0.4, random_state=0), 4, 1),
        (splitters.TimeSeriesSplit(3), 3, 1),
        (splitters.PredefinedSplit(np.where(np.arange(200) < 120, -1, 0)), 1, 1),
        (list(splitters.KFold(2).split(range(200))), 2, 1),
    ],
)
def test_custom_splitter_defines_the_folds(splitter, folds, repeats, tmp_path):
    frame, y, subject_ids = make_subject_data()
    frame["v0"] += 6 * y
    model = featsift.SiftClassifier(**QUICK_OPTIONS | {"folds": splitter, "repeats": None})
    result = model.fit(frame, y, groups=subject_ids).result_.to_dict()
    assert (result["validation"]["folds"], result["validation"]["repeats"]) == (folds, repeats)
    assert result["estimate"]["value"] > 0.85
    is_warned = any(text.startswith("split-relatives") for text in result["warnings"])
    assert is_warned != type(splitter).__name__.startswith("Group")
    model.save(tmp_path / "model")
    assert featsift.load_model(tmp_path / "model").folds is None


def test_compare_with_splitter_matches_scikit_learn():
    from sklearn.naive_bayes import GaussianNB

    frame, y, subject_ids = make_subject_data()
    splitter = splitters.GroupKFold(4)
    result = featsift.compare(
        frame.assign(donor=subject_ids), y, "ig", "all", GaussianNB(), splitter
    )
    groups = pd.factorize(subject_ids)[0]
    expected = splitters.cross_val_score(GaussianNB(), frame, y, groups=groups, cv=splitter)
    assert result.to_dict()["cells"][0]["fold_scores"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("folds", "rows", "message"),
    [
        (splitters.GroupKFold(3), {}, "could not split"),
        ([([0, 1, 2], [2, 3])], {}, "other rows to test on"),
        ([([0, 1], [999])], {}, "could not split"),
        (splitters.KFold(3), {"time": np.arange(40)}, "not both"),
        (3, {"time": np.ones(40)}, "nothing follows"),
        (3, {"time": np.arange(39)}, "one value for each"),
    ],
)
def test_invalid_splits_raise_input_error(folds, rows, message):
    with pytest.raises(featsift.InputError, match=message):
        featsift.SiftClassifier(folds=folds).fit(make_noise(40), np.arange(40) % 2, **rows)
