"""The positive class: a result with any two labels equals the result with labels 1 and 0."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import featsift
from featsift.data.positive_class import find_positive_index

pytestmark = pytest.mark.filterwarnings("ignore::featsift.DataWarning")

SEARCH = {"reducers": "or", "learners": "logistic", "levels": "2,all", "effort": "quick"}
SEARCH_FLAGS = [text for name, value in SEARCH.items() for text in (f"--{name}", value)]
LABEL_FREE_KEYS = ["estimate", "baseline", "auc", "raw_metrics", "precision_recall", "calibration"]


def generate_data(row_count=300):
    """Return features and a mask of the minority class, about 15% of the rows."""
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(row_count, 4)).round(3), columns=list("abcd"))
    return X, (X.a - X.b + generator.normal(size=row_count) > 1.8).to_numpy()


def write_documents(path, minority_label, majority_label):
    texts = ["urgent wire transfer today"] * 10 + ["monthly grocery receipt today"] * 30
    texts = [f"{text} from customer number {index}" for index, text in enumerate(texts)]
    labels = [minority_label] * 10 + [majority_label] * 30
    pd.DataFrame({"text": texts, "label": labels}).to_csv(path, index=False)


@pytest.mark.parametrize(
    ("labels", "row_counts", "expected"),
    [
        ([0, 1], [10, 90], 1),
        (["-1", "+1"], [10, 90], "+1"),
        ([False, True], [10, 90], True),
        (["Yes", "no"], [90, 10], "Yes"),
        (["case", "control"], [90, 10], "case"),
        (["Positive", "negative"], [90, 10], "Positive"),
        (["fraud", "legit"], [10, 90], "fraud"),
        (["ham", "spam"], [90, 10], "spam"),
        ([1, 2], [90, 10], 2),
        ([1, 2], [10, 90], 1),
        (["a", "b"], [50, 50], "b"),
    ],
)
def test_default_is_affirmative_label_else_minority_class(labels, row_counts, expected):
    assert labels[find_positive_index(labels, row_counts)] == expected


@pytest.mark.parametrize(
    ("labels", "positive_label"),
    [([0, 1], "0"), ([0.0, 1.0], 0), ([False, True], "FALSE"), (["AA", "Aa"], "AA")],
)
def test_positive_label_matches_other_spellings(labels, positive_label):
    assert find_positive_index(labels, [90, 10], positive_label) == 0


@pytest.mark.parametrize(
    ("minority_label", "majority_label", "options", "is_test"),
    [
        ("fraud", "legit", {"costs": (1, 20)}, None),
        ("case", "control", {"metric": "average-precision"}, np.arange(300) % 3 == 0),
        ("no", "yes", {"metric": "recall", "threshold": 0.2, "positive_label": "no"}, None),
    ],
)
def test_result_equals_that_of_one_and_zero(minority_label, majority_label, options, is_test):
    X, is_minority = generate_data()
    y = np.where(is_minority, minority_label, majority_label)
    model = featsift.SiftClassifier(**SEARCH, **options).fit(X, y, is_test=is_test)
    reference = featsift.SiftClassifier(**SEARCH, **options | {"positive_label": None})
    reference.fit(X, is_minority.astype(int), is_test=is_test)

    result = model.result_.to_dict()
    expected = reference.result_.to_dict()
    assert result["positive_label"] == model.result_.positive_label == minority_label
    assert [result[key] for key in LABEL_FREE_KEYS] == [expected[key] for key in LABEL_FREE_KEYS]
    assert model.classes_.tolist() == [minority_label, majority_label]
    np.testing.assert_array_equal(model.predict_proba(X), reference.predict_proba(X)[:, ::-1])
    np.testing.assert_array_equal(model.predict(X) == minority_label, reference.predict(X) == 1)
    assert model.score(X, y) == reference.score(X, is_minority.astype(int))


def test_minority_class_is_counted_on_weighted_training_rows():
    X, is_minority = generate_data()
    y = np.where(is_minority, "a", "b")
    model = featsift.SiftClassifier(**SEARCH)
    model.fit(X, y, sample_weight=np.where(is_minority, 10, 1))
    assert model.result_.positive_label == "b"

    is_test = ~is_minority & (np.arange(len(y)) >= 30)
    is_test[np.flatnonzero(is_minority)[:3]] = True
    y[np.flatnonzero(is_test)[-1]] = "c"  # This class occurs only in the test rows.
    assert model.fit(X, y, is_test=is_test).result_.positive_label == "b"


def test_saved_model_keeps_positive_class_and_sorted_columns(cli):
    X, is_minority = generate_data()
    X.assign(y=np.where(is_minority, "no", "yes")).to_csv("data.csv", index=False)
    output = cli("run", "data.csv", "--positive", "no", "--costs", "1,20", *SEARCH_FLAGS).stdout
    assert "(positive: 'no')" in output
    assert "(positive: 'no')" in cli("show", "featsift-results").stdout

    cli("predict", "featsift-results", "data.csv", "-o", "predictions.csv")
    predictions = pd.read_csv("predictions.csv")
    assert list(predictions)[-2:] == ["p(no)", "p(yes)"]
    assert ((predictions["p(no)"] > 1 / 21) == (predictions.prediction == "no")).all()
    assert (predictions.prediction[is_minority] == "no").mean() > 0.9

    model = featsift.load_model("featsift-results")
    assert model.positive_label == "no"
    assert model.classes_.tolist() == ["no", "yes"]
    np.testing.assert_allclose(model.predict_proba(X), predictions.iloc[:, -2:], atol=1e-6)


def test_onnx_probabilities_are_sorted(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    X, is_minority = generate_data()
    model = featsift.SiftClassifier(**SEARCH, costs=(1, 20))
    model.fit(X, np.where(is_minority, "fraud", "legit")).export(tmp_path / "model.onnx")
    session = runtime.InferenceSession(tmp_path / "model.onnx")
    inputs = {column.name: X[[column.name]].to_numpy() for column in session.get_inputs()}
    labels, probabilities = session.run(["prediction", "probabilities"], inputs)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["fraud", "legit"]
    np.testing.assert_array_equal(labels.ravel(), model.predict(X))
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("mode", ["--stream", "--no-stream"])
def test_odds_ratio_ranks_terms_of_positive_class_first(cli, mode):
    def rank_terms(*flags):
        result = json.loads(
            cli("rank", "data.csv", "--method", "or", "--json", mode, *flags).stdout
        )
        return result["positive_label"], [(row["name"], row["score"]) for row in result["features"]]

    write_documents("data.csv", 1, 0)
    expected = rank_terms()[1]
    write_documents("data.csv", "fraud", "legit")
    assert rank_terms() == ("fraud", expected)
    assert expected[0][0] in ("urgent", "wire", "transfer")
    label, terms = rank_terms("--positive", "legit")
    assert label == "legit"
    assert terms[0][0] in ("monthly", "grocery", "receipt")


def test_selector_and_score_features_use_positive_class():
    X, is_minority = generate_data()
    y = np.where(is_minority, "fraud", "legit")
    for positive_label, mask in ((None, is_minority), ("legit", ~is_minority)):
        expected = featsift.score_features(X, mask.astype(int), "or")
        scores = featsift.score_features(X, y, "or", positive_label=positive_label)
        np.testing.assert_array_equal(scores, expected)
        selector = featsift.FilterSelector("or", 1, positive_label=positive_label).fit(X, y)
        np.testing.assert_array_equal(selector.scores_, expected)


def test_compare_uses_positive_class(cli):
    X, is_minority = generate_data()
    y = np.where(is_minority, "fraud", "legit")
    grid = {"reducers": "or", "levels": "1,all", "learners": "logistic", "metric": "recall"}
    for positive_label, mask in ((None, is_minority), ("legit", ~is_minority)):
        result = featsift.compare(X, y, **grid, positive_label=positive_label).to_dict()
        assert result["positive_label"] == (positive_label or "fraud")
        assert result["cells"] == featsift.compare(X, mask.astype(int), **grid).to_dict()["cells"]

    X.assign(y=y).to_csv("first.csv", index=False)
    X.assign(y=is_minority.astype(int)).to_csv("second.csv", index=False)
    output = cli(
        "compare", "first.csv", "second.csv", "--levels", "all", "-j1", "--out", "out"
    ).stdout
    assert "Positive classes: 'fraud' in first, '1' in second." in output
    assert "Positive classes:" in Path("out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("example:breast-cancer", "--positive must be one of the classes"),
        ("example:iris", "this target has 3 classes"),
        ("example:diabetes", "this target is numeric"),
    ],
)
def test_invalid_positive_label_is_input_error(cli, source, message):
    assert message in " ".join(cli("run", source, "--positive", "x", status=2).stderr.split())
