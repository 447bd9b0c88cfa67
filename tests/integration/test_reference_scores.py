"""The dummy baseline and the AUC that are reported beside the estimate."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import roc_auc_score

import featsift

pytestmark = pytest.mark.filterwarnings("ignore::featsift.DataWarning")

SEARCH = {"reducers": "ig", "learners": "ridge", "levels": "2,all", "effort": "quick"}


def generate_data(row_count=400, seed=0):
    """Return features and a latent score, which exceeds 1 in about 25% of the rows."""
    generator = np.random.default_rng(seed)
    X = pd.DataFrame(generator.normal(size=(row_count, 4)).round(3), columns=list("abcd"))
    return X, (X.a + generator.normal(size=row_count)).to_numpy()


@pytest.mark.parametrize("costs", [None, (1, 20)])
def test_baseline_is_majority_accuracy_and_auc_covers_new_rows(costs):
    X, latent = generate_data()
    y = latent > 1
    model = featsift.SiftClassifier(**SEARCH, costs=costs).fit(X, y)
    result = model.result_.to_dict()
    assert result["metric"] == "accuracy"
    assert result["baseline"] == pytest.approx(DummyClassifier().fit(X, y).score(X, y))

    new_X, new_latent = generate_data(5000, seed=1)
    expected = roc_auc_score(new_latent > 1, model.predict_proba(new_X)[:, 1])
    assert result["auc"]["low"] < expected < result["auc"]["high"] < result["auc"]["low"] + 0.2


def test_given_split_measures_both_on_test_rows():
    X, latent = generate_data()
    y = latent > 1
    is_test = np.arange(400) % 4 == 0
    model = featsift.SiftClassifier(**SEARCH).fit(X, y, is_test=is_test)
    result = model.result_.to_dict()
    dummy = DummyClassifier().fit(X[~is_test], y[~is_test])
    assert result["baseline"] == pytest.approx(dummy.score(X[is_test], y[is_test]))
    expected = roc_auc_score(y[is_test], model.predict_proba(X[is_test])[:, 1])
    assert result["auc"]["value"] == pytest.approx(expected, abs=1e-6)


def test_regression_has_baseline_and_no_auc():
    X, y = generate_data()
    is_test = np.arange(400) % 4 == 0
    model = featsift.SiftRegressor(**SEARCH | {"reducers": "pearson"}).fit(X, y, is_test=is_test)
    result = model.result_.to_dict()
    dummy = DummyRegressor().fit(X[~is_test], y[~is_test])
    assert result["baseline"] == pytest.approx(dummy.score(X[is_test], y[is_test]), abs=1e-6)
    assert not {"auc", "positive_label"} & set(result)


def test_every_output_shows_baseline_and_auc(cli):
    X, latent = generate_data()
    X.assign(y=np.where(latent > 1, "yes", "no")).to_csv("data.csv", index=False)
    flags = [text for name, value in SEARCH.items() for text in (f"--{name}", value)]
    outputs = [
        cli("run", "data.csv", "--out", "out", *flags).stdout,
        cli("show", "out").stdout,
        Path("out/report.html").read_text("utf-8").partition("</header>")[0],
        featsift.load_model("out").result_._repr_html_(),
    ]
    result = json.loads(Path("out/result.json").read_text("utf-8"))
    for output in outputs:
        assert f"{result['baseline']:.3f}" in output.partition("Dummy baseline")[2][:30]
        assert f"{result['auc']['value']:.3f}" in output.rpartition("AUC")[2][:30]
