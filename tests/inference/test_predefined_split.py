"""Training is independent of the test rows of a predefined split."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.datasets import QUICK_FLAGS, QUICK_OPTIONS, make_documents

import featsift
from featsift.features.featurizer import FeatureOptions
from featsift.model.file import read_model
from featsift.serialization import serialize_archive
from featsift.stats.metrics import METRICS
from featsift.workflows.preparation import prepare_data, to_dataset

IS_TEST = np.arange(90) % 3 == 2
SMALL_OPTIONS = QUICK_OPTIONS | {"levels": "2,all", "folds": 3}
TEST_DEPENDENT_KEYS = {
    "auc",
    "baseline",
    "estimate",
    "all_features",
    "reduced",
    "gain",
    "tradeoff",
    "warnings",
    "command",
}


def make_mixed_table():
    rng = np.random.default_rng(0)
    texts, y = make_documents(90)
    return pd.DataFrame(
        {
            "serial": np.cumsum(~IS_TEST),
            "size": rng.normal(size=90) + 2 * (y == "spam"),
            "rooms": rng.choice(["1", "2", "3"], 90),
            "colour": rng.choice(["red", "green"], 90),
            "note": texts,
            "label": np.where(y == "spam", "10", "2"),
        }
    )


def make_count_table():
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(90) % 2)
    X = rng.poisson(0.1, (90, 20))
    X[:, 0] = y * rng.integers(0, 5, 90)
    return pd.DataFrame(X).add_prefix("w").assign(label=y)


def replace_test_values(frame, column, value):
    frame = frame.astype({column: object})
    frame.loc[IS_TEST, column] = np.resize(np.array(value, dtype=object), IS_TEST.sum())
    return frame.infer_objects()


CHANGES = {
    "a negative count": (make_count_table, "w3", [-1] + [0] * 29),
    "ids": (make_mixed_table, "serial", list(range(100, 130))),
    "words among numbers": (make_mixed_table, "rooms", ["1", "many", "few"]),
    "a new category": (make_mixed_table, "colour", ["amber", "red"]),
    "text among categories": (
        make_mixed_table,
        "colour",
        [f"a shade of number {n}" for n in range(30)],
    ),
    "new words": (make_mixed_table, "note", "aardvark pills"),
    "one class": (make_mixed_table, "label", "2"),
    "a new class": (make_mixed_table, "label", ["2", "10", "other"]),
}


def read_training_state(path):
    model = read_model(Path(path))
    summary = {
        key: value
        for key, value in model.summary.to_dict().items()
        if key not in TEST_DEPENDENT_KEYS
    }
    warnings = [
        message
        for message in map(str, model.summary.warnings)
        if "test row" not in message and "too-few" not in message
    ]
    return summary, warnings, serialize_archive({}, replace(model, summary=None))


@pytest.mark.parametrize(("make_table", "column", "value"), CHANGES.values(), ids=CHANGES)
def test_test_rows_of_a_file_do_not_affect_training(cli, make_table, column, value):
    states = []
    for frame in (make_table(), replace_test_values(make_table(), column, value)):
        frame.assign(is_test=IS_TEST).to_csv("a.csv", index=False)
        flags = ["--split", "is_test", "--levels", "2,all", "--folds", 3, *QUICK_FLAGS]
        cli("run", "a.csv", *flags, "--out", len(states))
        (compared,) = json.loads(cli("compare", "a.csv", *flags, "--json").stdout)["datasets"]
        states.append((*read_training_state(str(len(states))), compared))
    assert states[0] == states[1]


@pytest.mark.parametrize(("make_table", "column", "value"), CHANGES.values(), ids=CHANGES)
def test_model_equals_fit_on_training_rows_only(make_table, column, value):
    X = replace_test_values(make_table(), column, value)
    y = X.pop("label")
    split_model = featsift.SiftClassifier(**SMALL_OPTIONS).fit(X, y, is_test=IS_TEST)
    train_only_model = featsift.SiftClassifier(**SMALL_OPTIONS).fit(X[~IS_TEST], y[~IS_TEST])
    assert np.array_equal(
        split_model.predict_proba(X[~IS_TEST]), train_only_model.predict_proba(X[~IS_TEST])
    )
    for key in ("data", "metric", "n_features", "features", "choice"):
        assert split_model.result_.to_dict()[key] == train_only_model.result_.to_dict()[key]


@pytest.mark.parametrize("metric", [name for name in METRICS if not METRICS[name].is_regression])
def test_unseen_test_class_counts_as_error(metric):
    y = np.arange(90) % 2
    X = np.random.default_rng(0).normal(size=(90, 3)) + 10 * y[:, None]
    y[np.flatnonzero(IS_TEST)[:6]] = 7
    with pytest.warns(featsift.DataWarning, match="wrong on 6 test rows"):
        model = featsift.SiftClassifier(metric, **SMALL_OPTIONS).fit(X, y, is_test=IS_TEST)
    result = featsift.compare(X, y, None, "all", "svm", metric=metric, is_test=IS_TEST).to_dict()
    scores = [model.result_.to_dict()["estimate"]["value"], result["cells"][0]["score"]]
    assert model.classes_.tolist() == [0, 1]
    assert np.isfinite(scores).all()
    if metric == "accuracy":
        assert scores == pytest.approx([0.8, 0.8])


def test_test_row_does_not_merge_training_groups():

    texts, y = make_documents(30)
    groups = [*range(30), 1]  # a copy of row 0, in the group of row 1
    data = to_dataset([*texts, texts[0]], [*y, y[0]], groups, np.arange(31) == 30)
    assert prepare_data(data, FeatureOptions()).train_data.resampling.group_count == 30


def test_svmlight_index_only_in_test_rows_adds_no_feature(tmp_path):
    lines = [f"{row % 2} {1 + row % 2}:{1 + row % 5} 3:{row % 7 + 1}" for row in range(90)]
    (tmp_path / "a.svm").write_text("\n".join(lines) + " 40:1\n")
    data = featsift.load(tmp_path / "a.svm")
    model = featsift.SiftClassifier(**SMALL_OPTIONS).fit(data, is_test=IS_TEST)
    assert model.result_.to_dict()["n_features"] == 3
    assert model.score(data.X, data.y) == 1
