"""The default plan for tables on degenerate inputs, and under each option that constrains it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support.datasets import make_classification_data, make_regression_data

from featsift import SiftClassifier, SiftRegressor

pytestmark = pytest.mark.filterwarnings("ignore::featsift.DataWarning")
parametrize_tasks = pytest.mark.parametrize("task", ["classification", "regression"])


def make_table(task, row_count=80, column_count=5):
    """Return X and a target that depends on the first three columns."""
    if task == "regression":
        return make_regression_data(row_count, column_count)
    return make_classification_data(row_count, column_count, shift=2)


def fit_result_dict(task, X, y, fit_options=None, **options):
    """Fit the default plan, and assert that no candidate fails and that the model predicts."""
    estimator = SiftRegressor if task == "regression" else SiftClassifier
    model = estimator(folds=3, repeats=1, **options).fit(X, y, **fit_options or {})
    summary = model.result_.to_dict()
    assert not [text for text in summary["warnings"] if text.startswith("failed-cell")]
    assert np.isfinite(model.predict(X) if task == "regression" else model.predict_proba(X)).all()
    return summary


@parametrize_tasks
def test_six_rows_give_no_signal(task):
    assert fit_result_dict(task, *make_table(task, 6))["verdict"] == "no-signal"


@parametrize_tasks
def test_single_column_is_kept(task):
    X, y = make_table(task)
    assert fit_result_dict(task, X[:, :1], y)["selected"] == ["x0"]


@parametrize_tasks
def test_constant_and_missing_columns_are_not_selected(task):
    X, y = make_table(task, column_count=3)
    is_first_row = np.arange(80) == 0
    frame = pd.DataFrame(X).add_prefix("c")
    frame = frame.assign(
        constant=1.0,
        missing=np.nan,
        one_nonzero=1.0 * is_first_row,
        one_observed=np.where(is_first_row, 2.5, np.nan),
    )
    selected = fit_result_dict(task, frame, y)["selected"]
    assert selected
    assert set(selected) <= {"c0", "c1", "c2"}


@pytest.mark.slow
@parametrize_tasks
def test_sparse_numeric_matrix_is_reduced(task):
    X, y = make_table(task, 120, 12)
    X[np.abs(X) < 0.8] = 0
    summary = fit_result_dict(task, sparse.csr_array(X), y, features={"kind": "numeric"})
    assert set(summary["selected"][:2]) <= {"x0", "x1", "x2"}
    assert len(summary["selected"]) < 12


@pytest.mark.slow
@parametrize_tasks
def test_word_is_selected_beside_more_columns_than_words(task):
    labels = np.resize(["ham", "spam"], 80)
    X = pd.DataFrame(make_classification_data(80, 12, 0)[0]).add_prefix("c")
    rng = np.random.default_rng(0)
    words = ["alpha", "beta", "gamma", "delta", "omega"]
    X["note"] = [
        " ".join([*rng.choice(words, 8), *["pills"] * int(label == "spam")]) for label in labels
    ]
    y = 5.0 * (labels == "spam") + rng.normal(size=80) if task == "regression" else labels
    summary = fit_result_dict(task, X, y)
    assert "reference" in {curve["reducer"] for curve in summary["curves"]}
    assert "pills" in summary["selected"][0]


@pytest.mark.slow
def test_many_labels_select_their_common_features():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 6))
    Y = X[:, :2] @ rng.normal(size=(2, 6)) > 0
    summary = fit_result_dict("classification", X, Y.astype(int), effort="quick")
    assert set(summary["selected"]) == {"x0", "x1"}


@pytest.mark.parametrize("class_count", [2, 7])
def test_class_that_is_absent_from_training_fold_is_accepted(class_count):
    X, y = make_classification_data(84, 4, 2, shift=6, class_count=class_count)
    y[0] = class_count
    summary = fit_result_dict("classification", X, y, metric="accuracy")
    assert summary["estimate"]["value"] > 0.85


@parametrize_tasks
def test_sample_weight_determines_selected_feature(task):
    X = np.random.default_rng(0).normal(size=(160, 4))
    is_heavy = np.arange(160) % 2 == 0
    y = np.where(is_heavy, X[:, 2], 2 * X[:, 0])
    y = y if task == "regression" else y > 0
    fit_options = {"sample_weight": np.where(is_heavy, 1, 0.01)}
    assert fit_result_dict(task, X, y, fit_options, max_features=1)["selected"] == ["x2"]


@parametrize_tasks
def test_grouped_noise_gives_no_signal(task):
    X, y = make_table(task, 30, 8)
    groups = np.repeat(np.arange(30), 4)
    X = X[groups, 3:] + np.random.default_rng(1).normal(0, 0.05, (120, 5))
    assert fit_result_dict(task, X, y[groups], {"groups": groups})["verdict"] == "no-signal"


@parametrize_tasks
def test_forced_noise_feature_joins_selected_features(task):
    selected = set(fit_result_dict(task, *make_table(task, column_count=8), keep="x7")["selected"])
    assert {"x0", "x1", "x7"} <= selected
    assert len(selected) < 8


@parametrize_tasks
def test_max_features_of_one_selects_informative_feature(task):
    (name,) = fit_result_dict(task, *make_table(task), max_features=1)["selected"]
    assert name in {"x0", "x1", "x2"}


@parametrize_tasks
@pytest.mark.parametrize("dtype", [float, str])
def test_nearly_constant_table_gives_no_signal(task, dtype):
    frame = pd.DataFrame(np.eye(40, 2)).add_prefix("c").astype(dtype)
    frame = frame if dtype is float else "v" + frame
    assert fit_result_dict(task, frame, make_table(task, 40)[1])["verdict"] == "no-signal"
