"""Missing-value codes and extreme outliers of the target are excluded; heavy tails are kept."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import featsift
from featsift.data.task_inference import REGRESSION
from featsift.errors import DataWarning
from featsift.targets.invalid_values import find_invalid_targets

SEARCH_OPTIONS = {
    "learners": "ridge",
    "reducers": "pearson",
    "levels": "all",
    "repeats": 1,
    "folds": 2,
}


def generate_rows(row_count=200, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 3))
    return X, 50 + 10 * X[:, 0] + rng.normal(size=row_count)


def find_invalid_rows(y, task=None, train=None, test=None):
    train = np.arange(len(y)) if train is None else train
    invalid = find_invalid_targets(y, len(y), task, train, test)
    return invalid.rows.tolist() if invalid else []


@pytest.mark.parametrize(
    "values", [[5012, 4870], [-999] * 5 + [-9999, 9999, 9999], [-9] * 40, [-999, 5012, 1e6]]
)
def test_regressor_equals_a_fit_on_the_valid_rows(values):
    X, y = generate_rows()
    count = len(values)
    y[:count] = values
    with pytest.warns(DataWarning, match=f"invalid-target: Excluded {count} rows"):
        model = featsift.SiftRegressor(**SEARCH_OPTIONS).fit(X, y)
    expected = featsift.SiftRegressor(**SEARCH_OPTIONS).fit(X[count:], y[count:])
    np.testing.assert_allclose(model.predict(X), expected.predict(X))


def test_classifier_does_not_learn_a_code_as_a_class():
    X, y = generate_rows()
    labels = np.where(np.arange(200) < 12, -9, 1 + (y > 50))
    with pytest.warns(DataWarning, match="-9 .a missing-value code"):
        assert featsift.SiftClassifier(**SEARCH_OPTIONS).fit(X, labels).classes_.tolist() == [1, 2]
    assert len(featsift.SiftClassifier(**SEARCH_OPTIONS).fit(X, labels.astype(str)).classes_) == 3


@pytest.mark.parametrize("is_binary", [False, True])
def test_plink_phenotype_code_is_excluded_unless_declared_valid(cli, is_binary):
    X, y = generate_rows()
    phenotype = 1 + (y > 50) if is_binary else ((y - 40) / 10).round(2)
    phenotype[:12] = -9
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(PHENOTYPE=phenotype)
    frame.to_csv("plink.raw", sep=" ", index=False)
    ranked = cli("rank", "plink.raw")
    assert "188 rows" in ranked.stdout
    assert "invalid-target: Excluded 12 rows" in ranked.stderr
    assert "200 rows" in cli("rank", "plink.raw", "--not-missing", "-9").stdout


def test_streamed_classes_exclude_a_code(cli):
    labels = [-9] * 4 + [1, 2] * 10
    texts = [f"the first word{label} and then some more words follow" for label in labels]
    pd.DataFrame({"text": texts, "class": labels}).to_csv("texts.csv", index=False)
    assert json.loads(cli("rank", "texts.csv", "--json").stdout)["data"]["classes"] == {
        "1": 10,
        "2": 10,
    }
    assert "missing-value code" in cli("rank", "texts.csv", "--stream", status=2).stderr


def test_callers_that_cannot_exclude_rows_raise():
    X, y = generate_rows()
    y[:2] = -999
    for fit in (
        featsift.score_features,
        featsift.FilterSelector().fit,
        featsift.SiftRegressor(**SEARCH_OPTIONS | {"folds": KFold(2), "repeats": None}).fit,
    ):
        with pytest.raises(featsift.InputError, match=r"In 2 rows, the target is -999.*missing="):
            fit(X, y)


def test_test_rows_are_excluded_only_for_codes_and_never_affect_training_rows():
    y = generate_rows()[1]
    train = np.arange(150)
    test = np.arange(150, 200)
    y[[0, 150, 151]] = 5012, -999, 4870
    assert find_invalid_rows(y, REGRESSION, train, test) == [0, 150]
    y[test] = np.linspace(100, 6000, 50)
    assert find_invalid_rows(y, REGRESSION, train, test) == [0]


@pytest.mark.parametrize(
    "y",
    [
        [-9, 0, 9] * 20,
        [-1, 1] * 20,
        [4, 9] * 20,
        [199, 299, 499, 999] * 10,
        [*range(100)] * 3,
        [*range(-9, 30)] * 3,
        [0] * 30 + [*range(1000, 1070)],
    ],
)
def test_valid_values_that_resemble_codes_are_kept(y):
    assert find_invalid_rows(np.array(y)) == []


@pytest.mark.parametrize("row_count", [50, 1000])
def test_heavy_tails_are_kept(row_count):
    rng = np.random.default_rng(0)
    shape = (100, row_count)
    samples = np.vstack(
        [rng.lognormal(0, 3, shape), rng.pareto(1, shape), rng.standard_cauchy(shape)]
    )
    assert sum(bool(find_invalid_rows(y)) for y in samples) <= 1
