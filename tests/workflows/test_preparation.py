"""Warnings about IDs, target copies, duplicates and small classes, without false positives."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support.datasets import (
    QUICK_FLAGS,
    QUICK_OPTIONS,
    make_classification_data,
    make_documents,
    make_multilabel_documents,
)

import featsift
from featsift.features.featurizer import FeatureOptions
from featsift.workflows.preparation import prepare_data, to_dataset


def prepare(X, y=None, groups=None, keep=(), is_test=None):
    return prepare_data(to_dataset(X, y, groups, is_test), FeatureOptions(), keep)


def get_warnings_by_code(prepared):
    return {warning.code: warning.format_message() for warning in prepared.warning_records}


def make_sorted_noise(row_count=100, column_count=4, class_count=2, seed=0):
    """Return noise features and labels that are sorted by class."""
    values = np.random.default_rng(seed).normal(size=(row_count, column_count))
    return pd.DataFrame(values).add_prefix("v"), np.sort(np.arange(row_count) % class_count)


RNG = np.random.default_rng(1)
RISING_NUMBERS = 1.7e9 + RNG.random(100).cumsum()
IDS = {
    "integers": ("number", np.arange(100) + 1000),
    "strings": ("sample", [f"s{row:03}" for row in range(100)]),
    "falling": ("left", np.arange(100)[::-1]),
    "shuffled and thinned": ("number", RNG.permutation(110)[:100]),
    "named": ("patientId", RNG.choice(10**6, 100, replace=False)),
    "named, with missing values": (
        "case_id",
        np.where(np.arange(100) % 9, np.arange(100) // 1.01, np.nan),
    ),
}


@pytest.mark.parametrize("kind", IDS)
def test_id_column_is_excluded_unless_kept(kind):
    name, ids = IDS[kind]
    frame, y = make_sorted_noise()
    prepared = prepare(frame.assign(**{name: ids}), y)
    assert list(get_warnings_by_code(prepared)) == ["id-column"]
    assert repr(name) in get_warnings_by_code(prepared)["id-column"]
    assert prepared.features.names.tolist() == list(frame)
    assert name in prepare(frame.assign(**{name: ids}), y, keep=[name]).features.names


@pytest.mark.parametrize("values", [RISING_NUMBERS, np.arange(100)[::-1] * 10])
def test_sorted_numbers_in_file_sorted_by_class_are_a_question(values):
    frame, y = make_sorted_noise()
    with pytest.raises(ValueError, match="'stamp' follows the order of the rows"):
        prepare(frame.assign(stamp=values), y)
    assert "stamp" in prepare(frame.assign(stamp=values), y, keep=["stamp"]).features.names


def test_id_is_not_selected_in_file_sorted_by_class(cli):
    frame, y = make_sorted_noise()
    frame.assign(number=range(100), label=y).to_csv("sorted.csv", index=False)
    result = json.loads(cli("run", "sorted.csv", *QUICK_FLAGS, "--json").stdout)
    assert result["verdict"] == "no-signal"
    assert result["warnings"][0].startswith("id-column: Excluded 'number'")


def test_id_like_features_are_kept():
    frame, y = make_sorted_noise(column_count=30)
    id_like_columns = {
        "income": RNG.choice(10**6, 100, replace=False),
        "shop_id": RNG.integers(9, size=100),
    }
    assert not prepare(
        frame.assign(**id_like_columns, index=frame["v0"].round(2)), y
    ).warning_records
    assert not prepare(frame.rank(), y).warning_records
    assert prepare(frame.rank().assign(number=range(100)), y).excluded_columns == ["number"]


@pytest.mark.parametrize("row_count", [10, 14, 20])
def test_wide_random_data_gives_no_warnings(row_count):
    rng = np.random.default_rng(row_count)
    y = np.sort(np.arange(row_count) % 2)
    shape = row_count, 10_000
    for values in (rng.normal(size=shape), rng.integers(2, size=shape), rng.poisson(9, shape)):
        assert not prepare(values, y).warning_records


COPIES = {
    "words": lambda y: np.array(["no", "yes", "maybe"])[y],
    "numbers in another order": lambda y: np.array([7.5, -1, 0])[y],
    "with missing values": lambda y: np.where(np.arange(len(y)) % 3, y, np.nan),
    "finer": lambda y: 2 * y + np.arange(len(y)) % 2,
    "one error": lambda y: np.append(1, y[1:]),
}


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("kind", COPIES)
def test_target_copy_is_excluded(kind, class_count):
    frame, y = make_sorted_noise(300, class_count=class_count)
    frame["outcome"] = COPIES[kind](y)
    assert prepare(frame, y).excluded_columns == ["outcome"]
    assert "outcome" in prepare(frame, y, keep=["outcome"]).features.names
    warnings = get_warnings_by_code(prepare(frame, y))
    assert list(warnings) == ["label-copy"]
    assert warnings["label-copy"].startswith("'outcome' leaks")


def test_target_copy_is_detected_in_word_counts_and_multilabel_data():
    frame, y = make_sorted_noise(200)
    counts = np.column_stack([np.random.default_rng(0).poisson(0.1, (200, 80)), y])
    for matrix in (counts, sparse.csr_array(counts)):
        assert get_warnings_by_code(prepare(matrix, y))["label-copy"].startswith("'x80' leaks")
        assert not prepare(matrix, y).excluded_columns
    assert prepare(pd.DataFrame(counts).add_prefix("x"), y).excluded_columns == ["x80"]
    topics = make_multilabel_documents(200)[1]
    frame["afloat"] = ["ship" in row_topics for row_topics in topics]
    assert get_warnings_by_code(prepare(frame, topics))["label-copy"].startswith("'afloat' leaks")


def test_strong_features_and_rare_flags_are_not_target_copies():
    assert not prepare(*make_classification_data(shift=20)).warning_records
    frame, y = make_sorted_noise(200)
    assert not prepare(frame.assign(test=y ^ (np.arange(200) % 25 == 0)), y).warning_records
    rows = np.arange(4000)
    assert not prepare(make_sorted_noise(4000)[0].assign(flag=rows < 6), rows < 16).warning_records


def assert_same_fold(prepared, pairs):
    for split in prepared.train_data.make_splits(5, 2, seed=0):
        assert len(set(map(tuple, np.isin(pairs, split.test))) - {(0, 0), (1, 1)}) == 0


def test_documents_that_differ_in_case_or_spacing_are_duplicates():
    texts, y = make_documents()
    duplicates = [text.upper().replace(" ", "\r\n") + " " for text in texts[:-1]] + [
        texts[-1] + " 7"
    ]
    labels = np.concatenate([y, y])
    labels[80] = {"ham": "spam", "spam": "ham"}[y[0]]
    prepared = prepare(texts + duplicates, labels)
    assert (
        "79 rows repeating an earlier one, 1 under another"
        in get_warnings_by_code(prepared)["duplicate-rows"]
    )
    assert_same_fold(prepared, [(row, row + 80) for row in range(79)])


def test_duplicate_detection_ignores_quote_markers_but_not_emoji():
    texts, y = make_documents()
    duplicates = [f"> {texts[0]}\n====", f"| {texts[1]} |", f"{texts[2]} \U0001f620"]
    prepared = prepare(texts + duplicates, np.concatenate([y, y[:3]]))
    assert (
        "Found 2 rows repeating an earlier one" in get_warnings_by_code(prepared)["duplicate-rows"]
    )


@pytest.mark.parametrize(
    "duplicated_rows", [np.arange(150), np.arange(50)], ids=["all", "one class"]
)
def test_oversampled_rows_stay_in_one_fold(duplicated_rows):
    iris = featsift.load("example:iris")
    rows = np.append(np.arange(150), duplicated_rows)
    prepared = prepare(pd.DataFrame(iris.X).iloc[rows].assign(id=range(len(rows))), iris.y[rows])
    assert "duplicate-rows" in get_warnings_by_code(prepared)
    assert_same_fold(prepared, np.column_stack([duplicated_rows, 150 + duplicated_rows]))


def test_duplicated_noise_gives_no_signal_verdict():
    frame, y = make_sorted_noise(80, 20)
    options = QUICK_OPTIONS | {"learners": "1nn"}
    model = featsift.SiftClassifier(**options).fit(pd.concat([frame] * 3), np.tile(y, 3))
    assert model.result_.to_dict()["verdict"] == "no-signal"


@pytest.mark.parametrize("column_count", [3, 8, 12, 16])
def test_rows_equal_by_chance_are_not_duplicates(column_count):
    values = np.random.default_rng(0).random((1000, column_count)) < np.linspace(
        0.2, 0.5, column_count
    )
    prepared = prepare(values, np.arange(1000) % 2)
    assert len(np.unique(values, axis=0)) < prepared.train_data.resampling.group_count == 1000
    assert not prepared.warning_records


def test_duplicates_across_predefined_split_are_counted():
    texts, y = make_documents()
    prepared = prepare(texts + texts[:3], [*y, *y[:3]], is_test=np.arange(83) >= 60)
    assert (
        "The given split has 3 test rows with a copy"
        in get_warnings_by_code(prepared)["duplicate-rows"]
    )


def test_specified_groups_stay_in_one_fold():
    frame, y = make_sorted_noise()
    patients = np.arange(100) // 5
    grouped = prepare(frame, y, groups=patients)
    assert not grouped.warning_records
    assert_same_fold(grouped, [(row, row // 5 * 5) for row in range(100)])


def test_small_and_imbalanced_classes_give_warnings_and_a_result():
    X, _ = make_classification_data(200)
    y = np.array(["usual"] * 193 + ["rare"] * 6 + ["lone"])
    with pytest.warns(featsift.DataWarning) as caught:
        result = featsift.SiftClassifier(**QUICK_OPTIONS).fit(X, y).result_.to_dict()
    warnings = dict(text.split(": ", 1) for text in result["warnings"])
    assert "labelled 'lone'. " in warnings["tiny-class"]
    assert "96.5% of rows are 'usual'" in warnings["lopsided-classes"]
    assert result["metric"] == "balanced-accuracy"
    assert set(result["warnings"]) <= {str(warning.message) for warning in caught}


@pytest.mark.parametrize("name", ["iris", "wine", "breast-cancer", "digits"])
def test_example_datasets_give_no_warnings(name):
    assert not prepare(featsift.load(f"example:{name}")).warning_records


@pytest.mark.slow
def test_warnings_on_real_tables_are_correct(real_data):
    files = [*real_data.glob("uci/*.arff"), *real_data.glob("wide/*.mat")]
    assert len(files) > 30
    excluded_columns = {}
    for file in files:
        data = featsift.load(file, "class" if file.stem == "wine" else None)
        prepared = prepare(data)
        warnings = get_warnings_by_code(prepared)
        excluded_columns |= dict.fromkeys(prepared.excluded_columns, file.stem)
        assert set(warnings) <= {"id-column", "duplicate-rows", "near-copies", "tiny-class"}
        assert ("near-copies" in warnings) == (file.stem in ("splice", "BASEHOCK", "PCMAC"))
        assert ("tiny-class" in warnings) == (pd.Series(data.y).value_counts().min() < 5)
        if "duplicate-rows" in warnings and "near-copies" not in warnings:
            values = np.nan_to_num(
                data.table.drop_columns(prepared.excluded_columns).values, nan=-1e9
            )
            first_indices = np.unique(prepared.train_data.resampling.group_ids, return_index=True)[
                1
            ][prepared.train_data.resampling.group_ids]
            assert (values != values[first_indices]).sum() == 0
    assert excluded_columns == {"Instance_name": "splice", "animal": "zoo"}


def test_every_warning_code_is_documented():
    root = Path(__file__).parents[2]
    source = "".join(file.read_text() for file in (root / "src").rglob("*.py"))
    names = set(re.findall(r'WarningRecord\(\s*"([a-z-]+)"', source))
    assert len(names) > 25
    manual = (root / "docs/warnings.md").read_text()
    assert names <= set(re.findall(r"^(?:\||###) `([a-z-]+)`", manual, re.MULTILINE))
