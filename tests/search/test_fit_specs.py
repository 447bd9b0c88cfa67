"""A model file's `FitSpec` reproduces its model without the search."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from featsift import SiftClassifier, SiftRegressor
from featsift.model.file import read_model
from featsift.search.refit import refit_pipeline
from featsift.workflows.run import procedure

ROW_COUNT = 120
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(ROW_COUNT, 8)), columns=list("abcdefgh"))
SIGNAL = (2 * X.a - X.b + RANDOM.normal(scale=0.5, size=ROW_COUNT)).to_numpy()
TEXTS = [
    " ".join([*RANDOM.choice(["red", "green", "blue", "gray"], 4), "good" if value > 0 else "bad"])
    for value in SIGNAL
]
OPTIONS = {"effort": "quick", "folds": 3, "repeats": 1}


@pytest.fixture
def fit_and_reload(monkeypatch, tmp_path):
    """Return a function that gives the reloaded model and the training set of its final fit."""
    training_sets = []

    def record_refit(data, *arguments):
        training_sets.append(data)
        return refit_pipeline(data, *arguments)

    def fit_estimator(estimator, rows, y):
        estimator.fit(rows, y).save(tmp_path / "model.featsift")
        return read_model(tmp_path / "model.featsift"), training_sets[0]

    monkeypatch.setattr(procedure, "refit_pipeline", record_refit)
    return fit_estimator


@pytest.mark.parametrize(
    ("estimator", "rows", "y"),
    [
        (SiftClassifier(threshold=0.3), X, SIGNAL > 0),
        (SiftClassifier("balanced-accuracy", learners="boosting", levels="40%"), X, SIGNAL > 1),
        (SiftClassifier(reducers="pca2", learners="knn:k=3"), X, np.digitize(SIGNAL, [-1, 1])),
        (SiftClassifier(), X, np.column_stack([SIGNAL > 0, X.c > 0]).astype(int)),
        (SiftClassifier(), TEXTS, SIGNAL > 0),
        (SiftClassifier(), X, np.arange(ROW_COUNT) % 2),
        (SiftRegressor(reducers="l1", learners="ridge"), X, SIGNAL),
        (SiftRegressor(), X, np.exp(SIGNAL / 2)),
    ],
    ids=["threshold", "boosting", "pca", "multilabel", "text", "noise", "regression", "skewed"],
)
def test_stored_spec_reproduces_the_saved_model(fit_and_reload, estimator, rows, y):
    model, train = fit_and_reload(estimator.set_params(**OPTIONS), rows, y)

    result = refit_pipeline(train, model.fit_spec)

    features = train.features.select_features(np.sort(result.feature_indices))
    assert features.names.tolist() == model.featurizer.names
    predictions = result.pipeline.predict(features, train.target)
    np.testing.assert_array_equal(predictions, model.pipeline.predict(features, model.target))
    np.testing.assert_equal(vars(result.pipeline.decision_rule), vars(model.pipeline.decision_rule))
    assert set(model.tradeoff_specs) == {size.level for size in model.summary.tradeoff}


def test_tradeoff_spec_fits_the_size_that_it_is_listed_under(fit_and_reload):
    estimator = SiftClassifier(reducers="anova", levels="1,2,50%", **OPTIONS)
    model, train = fit_and_reload(estimator, X, SIGNAL > 0)

    selected = {
        size: train.features.names[refit_pipeline(train, spec).feature_indices].tolist()
        for size, spec in model.tradeoff_specs.items()
    }

    assert {size: len(names) for size, names in selected.items()} == {
        "1": 1,
        "2": 2,
        "50%": 4,
        "all": 8,
    }
    assert selected["2"] == ["a", "b"]


def test_spec_with_a_scikit_learn_estimator_is_omitted():
    estimator = SiftClassifier(learners=LogisticRegression(), levels=2, **OPTIONS)

    model = estimator.fit(X, SIGNAL > 0)._model

    assert model.summary.choice.n_features
    assert model.fit_spec is None
    assert model.tradeoff_specs == {}
