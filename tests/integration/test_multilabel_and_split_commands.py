"""Multilabel targets and predefined splits, tested through the commands."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler
from support.datasets import QUICK_FLAGS, make_classification_data, make_multilabel_documents

import featsift

TOPICS = ["corn", "oil", "ship"]


@pytest.fixture
def stories(cli):
    texts, topics = make_multilabel_documents()
    frame = pd.DataFrame({"text": texts, "label": ["|".join(row_topics) for row_topics in topics]})
    frame.to_csv("stories.csv", index=False)
    return frame


def test_rank_finds_the_word_of_every_label(cli, stories):
    result = json.loads(cli("rank", "stories.csv", "--multi-label", "--top", 3, "--json").stdout)
    directions = {feature["name"]: feature["direction"] for feature in result["features"]}
    assert directions == {topic: f"present: {topic}" for topic in TOPICS}
    assert (result["n_rows"], result["outlier_counts"]) == (150, dict.fromkeys(TOPICS, 1))


def test_compare_reports_every_multilabel_metric(cli, stories):
    flags = ["--multi-label", "--levels", "1,3", "--learners", "svm", "--out", "out"]
    output = cli("compare", "stories.csv", *flags).stdout
    one_feature, three_features = pd.read_csv("out/means.csv").to_dict("records")
    assert one_feature["recall"] < 0.7
    assert (
        min(three_features[name] for name in ("score", "precision", "recall", "f1_macro", "bep"))
        > 0.97
    )
    assert (
        f"precision is {three_features['precision']:.3f}, recall {three_features['recall']:.3f}"
        in output
    )


@pytest.mark.parametrize("metric", ["auto", "bep"])
def test_run_and_predict_recover_label_sets(cli, stories, metric):
    flags = ["--multi-label", "--metric", metric, "--json", *QUICK_FLAGS]
    result = json.loads(cli("run", "stories.csv", *flags).stdout)
    assert set(TOPICS) <= set(result["selected"])
    assert result["estimate"]["value"] > 0.95
    texts, topics = make_multilabel_documents(40, seed=1)
    pd.DataFrame({"text": texts}).to_csv("new.csv", index=False)
    output = cli("predict", "featsift-results/model.featsift", "new.csv").stdout
    predicted = pd.read_csv(io.StringIO(output), keep_default_na=False).prediction
    assert predicted.tolist() == ["|".join(row_topics) for row_topics in topics]


@pytest.mark.parametrize("learner", ["knn", "c45", "ripper", "forest", "logistic", "bayes"])
def test_learner_supports_multilabel_target(learner):
    (entry,) = featsift.compare(
        *make_multilabel_documents(), "chi", "3", learner, folds=2
    ).to_dict()["cells"]
    assert entry["bep"] > 0.9


def test_multilabel_scores_on_predefined_split_match_scikit_learn():
    X = np.random.default_rng(0).normal(size=(200, 4))
    indicators = X[:, :3] + np.random.default_rng(1).normal(size=(200, 3)) > 0.5
    y = [tuple(np.array(TOPICS)[row].tolist()) for row in indicators]
    is_test = np.arange(200) >= 130
    result = featsift.compare(X, y, levels="all", learners="knn:k=5", is_test=is_test).to_dict()

    scaled = StandardScaler().fit(X[:130]).transform(X)
    y_true = MultiLabelBinarizer().fit_transform(y)
    true_and_predicted = (
        y_true[130:],
        KNeighborsClassifier(5).fit(scaled[:130], y_true[:130]).predict(scaled[130:]),
    )
    expected = {
        "precision": metrics.precision_score(*true_and_predicted, average="micro"),
        "recall": metrics.recall_score(*true_and_predicted, average="micro"),
        "score": metrics.f1_score(*true_and_predicted, average="micro"),
        "f1_macro": metrics.f1_score(*true_and_predicted, average="macro"),
    }
    assert {name: result["cells"][0][name] for name in expected} == pytest.approx(
        expected, abs=1e-4
    )
    assert (result["datasets"][0]["n_test_rows"], result["tests"]) == (70, [])


@pytest.fixture
def split_table(cli):
    """Write tables in which `trap` is the best predictor, but only in the test rows."""
    X, y = make_classification_data(200, 12, 1, shift=2.5)
    is_test = np.arange(200) >= 80
    frame = pd.DataFrame(X).add_prefix("x").assign(part=np.where(is_test, "test", "train"))
    frame.insert(0, "trap", np.where(is_test, 20.0 * y - 10, 0) + X[::-1, 5])
    frame.assign(label=y).to_csv("a.csv", index=False)
    frame.assign(label=np.where(is_test, 1 - y, y)).to_csv("flipped.csv", index=False)


def test_compare_does_not_train_on_predefined_test_rows(cli, split_table):
    flags = ["--split", "part", "--levels", "1,3,all", "--json"]
    original, flipped = (
        [entry["score"] for entry in json.loads(cli("compare", file, *flags).stdout)["cells"]]
        for file in ("a.csv", "flipped.csv")
    )
    assert 0.8 < original[0] < 0.97
    assert np.add(original, flipped) == pytest.approx(1, abs=2e-4)


def test_run_selects_without_predefined_test_rows(cli, split_table):
    original, flipped = (
        json.loads(cli("run", file, "--split", "part", "--json", *QUICK_FLAGS).stdout)
        for file in ("a.csv", "flipped.csv")
    )
    assert original["validation"]["n_test_rows"] == 120
    assert "trap" not in original["selected"]
    assert original["estimate"]["value"] > 0.8
    assert original["estimate"]["value"] + flipped["estimate"]["value"] == pytest.approx(
        1, abs=2e-4
    )
    assert Path("featsift-results/model.featsift").exists()
