"""Probabilities are calibrated and independent of the decision threshold."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from support.datasets import QUICK_OPTIONS, make_classification_data, make_multilabel_documents

import featsift
from featsift import InputError, SiftClassifier


def make_imbalanced_data(row_count, seed):
    """Return data with 5% positives, in which no row's positive probability exceeds 0.5."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 6))
    return X, (rng.random(row_count) < expit(X[:, 0] - 3.4)).astype(int)


@pytest.mark.parametrize(
    ("metric", "learners"),
    [
        *((metric, None) for metric in ("auto", "accuracy", "balanced-accuracy", "brier")),
        *(("auc", learner) for learner in ("svm", "knn", "forest:trees=30", "bayes", "c45")),
    ],
)
def test_minority_class_is_detected_and_calibrated(metric, learners):
    (X, y) = make_imbalanced_data(1500, 0)
    (X_test, y_test) = make_imbalanced_data(5000, 1)
    model = SiftClassifier(metric, learners=learners, effort="quick", levels=[1]).fit(X, y)
    probabilities = model.predict_proba(X_test)[:, 1]
    assert model.result_.verdict != "no-signal"
    assert probabilities.mean() == pytest.approx(y.mean(), rel=0.2)
    assert roc_auc_score(y_test, probabilities) > (0.6 if learners else 0.72)


@pytest.mark.slow
def test_auc_threshold_balances_false_positive_and_false_negative_rates():
    """The rates are equal on average; with 100 positives, one model's can differ by 0.2."""
    (X_test, y_test) = make_imbalanced_data(20_000, 1)
    models = [SiftClassifier(effort="quick").fit(*make_imbalanced_data(2000, s)) for s in (0, 2, 3)]
    predicted = np.mean([model.predict(X_test) for model in models], axis=0)
    assert predicted[y_test == 0].mean() == pytest.approx(
        1 - predicted[y_test == 1].mean(), abs=0.08
    )


@pytest.mark.parametrize("option", [{"threshold": 0.2}, {"costs": (1, 4)}, {"costs": "5,20"}])
def test_threshold_is_saved_and_does_not_change_probabilities(option, tmp_path):
    X, y = make_classification_data(shift=0.8)
    SiftClassifier(**QUICK_OPTIONS, levels="all", **option).fit(X, y).save(tmp_path / "m")
    model = featsift.load_model(tmp_path / "m")
    probabilities = model.predict_proba(X)
    assert np.array_equal(
        probabilities, SiftClassifier(**QUICK_OPTIONS, levels="all").fit(X, y).predict_proba(X)
    )
    assert np.array_equal(model.predict(X), probabilities[:, 1] > 0.2)
    assert model.result_.to_dict()["decision"]["threshold"] == 0.2


@pytest.mark.parametrize(
    ("option", "class_count"),
    [({"threshold": 1}, 2), ({"costs": "3"}, 2), ({"threshold": 0.3, "costs": (1, 2)}, 2),
     ({"threshold": 0.3}, 3), ({"tolerance": -1}, 2)],
)  # fmt: skip
def test_invalid_decision_options_raise_input_error(option, class_count):
    with pytest.raises(InputError, match=next(iter(option))):
        SiftClassifier(**option).fit(*make_classification_data(class_count=class_count))


def test_multilabel_and_multiclass_probabilities_match_base_rates():
    texts, topics = make_multilabel_documents()
    model = SiftClassifier("balanced-accuracy", **QUICK_OPTIONS).fit(texts, topics)
    rates = [np.mean([name in row_topics for row_topics in topics]) for name in model.classes_]
    assert model.predict_proba(texts).mean(axis=0) == pytest.approx(rates, abs=0.02)
    y = np.repeat([0, 1, 2], [340, 40, 20])
    X = np.random.default_rng(0).normal(size=(400, 4)) + y[:, None] * 0.7
    probabilities = SiftClassifier(**QUICK_OPTIONS).fit(X, y).predict_proba(X)
    assert probabilities.mean(axis=0) == pytest.approx([0.85, 0.1, 0.05], rel=0.2)


@pytest.mark.parametrize("metric", ["balanced-accuracy", "recall"])
def test_interval_width_reflects_the_positive_count(metric):
    y = np.arange(1000) < 5
    X = np.random.default_rng(0).normal(size=(1000, 3)) + 12 * y[:, None]
    estimate = SiftClassifier(metric, **QUICK_OPTIONS).fit(X, y).result_.to_dict()["estimate"]
    assert estimate["value"] > 0.99
    assert estimate["low"] < 0.85


@pytest.mark.slow
def test_binary_report_shows_precision_recall_and_calibration(cli):
    X, y = make_imbalanced_data(1000, 0)
    pd.DataFrame(X).add_prefix("c").assign(bad=y).to_csv("loans.csv", index=False)
    output = cli("run", "loans.csv", "--effort", "quick", "--costs", "1,9").stdout
    assert "'1' from a probability of 0.1" in output
    page = Path("featsift-results/report.html").read_text("utf-8")
    assert "Precision against recall" in page
    assert "Calibration curve" in page
    bins = json.loads(Path("featsift-results/result.json").read_text())["calibration"]
    assert sum(
        calibration_bin["rows"] * calibration_bin["actual"] for calibration_bin in bins
    ) == pytest.approx(y.sum(), abs=0.01)


def test_compare_selects_the_lowest_loss():
    X, y = make_classification_data(200, 60)
    result = featsift.compare(X, y, "ig,random", [3], "svm,bayes", metric="log-loss").to_dict()
    assert {best["reducer"] for best in result["best"]} == {"ig"}
    assert all(best["score"] < 0.4 for best in result["best"])


def test_class_weighted_0_1_0_model_keeps_labels_and_corrects_priors(tmp_path):
    """A stored model, relabelled as one that was fitted to 10% positives with class weights."""
    model_directory = Path(__file__).parents[1] / "models" / "0.1.0"
    with zipfile.ZipFile(model_directory / "text.featsift") as source:
        members = {name: source.read(name) for name in source.namelist()}
    manifest = members["manifest.json"].decode()
    manifest = manifest.replace('["metric", "accuracy"]', '["metric", "auc"]')
    manifest = manifest.replace('["pets", 45], ["travel", 45]', '["pets", 81], ["travel", 9]')
    with zipfile.ZipFile(tmp_path / "m", "w") as destination:
        for name, content in (members | {"manifest.json": manifest}).items():
            destination.writestr(name, content)
    rows = ["dogs trains", "trains bus cats", "river", "cats dogs ship"]
    balanced_model, imbalanced_model = map(
        featsift.load_model, (model_directory / "text.featsift", tmp_path / "m")
    )
    assert np.array_equal(imbalanced_model.predict(rows), balanced_model.predict(rows))
    reweighted = balanced_model.predict_proba(rows) * [0.9, 0.1]
    assert imbalanced_model.predict_proba(rows) == pytest.approx(
        reweighted / reweighted.sum(axis=1, keepdims=True)
    )
