"""Gradient boosting: agreement with LightGBM, missing values and feature screening."""

import builtins
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from support.datasets import (
    build_features,
    make_classification_data,
    make_data_with_missing,
    make_mixed_frame,
)

from featsift import InputError, RawColumns, SiftClassifier
from featsift.features.matrix import Features, make_empty_term_matrix
from featsift.learners.regression.forest import RegressionForest
from featsift.learners.trees import boosting
from featsift.learners.trees.screening import screen_features
from featsift.targets.multiclass import MulticlassTarget
from featsift.targets.regression import RegressionTarget

PARAMS = {"leaves": 6, "trees": 25}


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("class_count", [2, 3])
def test_stored_trees_match_lightgbm_scores(storage, class_count):
    X, y = make_data_with_missing(0, 400, missing_fraction=0.2)
    X_new = make_data_with_missing(1, 200, missing_fraction=0.2)[0]
    X_new[:5, 1] = 9  # a category that is absent from the training set
    train = build_features(storage(X))
    test = build_features(storage(X_new))
    target = MulticlassTarget.from_codes(np.minimum(y, class_count - 1), class_count)
    expected = boosting.predict_raw_scores(boosting.train_booster(train, target, PARAMS), test)
    trees = boosting.GradientBoosting().fit(train, target, PARAMS, 0)
    assert {*trees.nodes[:, 0]} == {0, 1, 2, 3}
    assert trees.predict_scores(test)[:, -expected.shape[1] :] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("case", ["binary", "multiclass", "regression", "regression forest"])
def test_search_and_saved_model_agree_on_nan_in_test_rows_only(storage, case):
    X, y = make_data_with_missing(0, 400, missing_fraction=0)
    X[:, 2:] += 10  # 0 is then outside the training range
    X_new = make_data_with_missing(1, 200, missing_fraction=0.3)[0]
    X_new[:, 2:] += 10
    train = build_features(storage(X))
    test = build_features(storage(X_new))
    if case.startswith("regression"):
        target = RegressionTarget.from_values(y + X[:, 2])
    else:
        class_count = 2 if case == "binary" else 3
        target = MulticlassTarget.from_codes(np.minimum(y, class_count - 1), class_count)
    learner = RegressionForest() if case == "regression forest" else boosting.GradientBoosting()
    param_grid = [PARAMS | {"trees": 10}, PARAMS]
    grid_scores = learner.predict_param_grid(
        SimpleNamespace(raw_features=(train, test)), target, param_grid
    )
    for scores, params in zip(grid_scores, param_grid, strict=True):
        expected = learner.fit(train, target, params, 0).predict_scores(test)
        assert scores == pytest.approx(expected, abs=1e-9)


@pytest.mark.slow
def test_saved_model_predicts_without_lightgbm(tmp_path):
    X, y = make_classification_data()
    SiftClassifier(learners="boosting", levels="all", repeats=1).fit(X, y).save(tmp_path / "m")
    script = (
        "import sys; sys.modules['lightgbm'] = None; import featsift;"
        "print(featsift.load_model(sys.argv[1]).predict([[3.0] * 30, [-1.0] * 30]))"
    )
    process = subprocess.run([sys.executable, "-c", script, tmp_path / "m"], capture_output=True)
    assert process.stdout.strip() == b"[1 0]", process.stderr


def test_missing_openmp_raises_error_with_install_command(monkeypatch):
    original_import = builtins.__import__

    def import_without_openmp(name, *args, **kwargs):
        if name == "lightgbm":
            raise OSError("libgomp.so.1: cannot open shared object file")
        return original_import(name, *args, **kwargs)

    monkeypatch.setattr(builtins, "__import__", import_without_openmp)
    with pytest.raises(InputError, match="apt install libgomp1"):
        SiftClassifier(learners="ridge,boosting", levels="all").fit(*make_classification_data())


def test_raw_columns_estimator_receives_unencoded_frame():
    frame, y = make_mixed_frame()
    frame = frame.drop(columns="note")
    training_frames = []

    class RecordingClassifier(HistGradientBoostingClassifier):
        def fit(self, X, y):
            training_frames.append(X)
            return super().fit(X, y)

    model = SiftClassifier(
        learners=RawColumns(RecordingClassifier(max_iter=10)), levels="all", repeats=1
    )
    assert model.fit(frame, y).score(frame.assign(shape="new"), y) > 0.8
    refit_frame = max(training_frames, key=len)
    assert np.array_equal(refit_frame["size"], frame["size"], equal_nan=True)
    assert refit_frame["colour"].dtype == "category"


def make_wide_data(seed):
    """Return 900 columns, of which three are informative: by mean, variance and missingness."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, 900))
    y = np.arange(150) % 2
    X[:, 700] += 2.5 * y
    X[:, 800] *= 0.2 + 3 * y
    X[(y == 1) & (rng.random(150) < 0.7), 850] = np.nan
    return X, y


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_screening_retains_marginally_informative_features(storage):
    X, y = make_wide_data(0)
    feature_indices = screen_features(
        build_numeric_features(storage(X)), MulticlassTarget.from_codes(y, 2)
    )
    assert len(feature_indices) == 300 and {700, 800, 850} <= set(feature_indices)


def test_screened_trees_use_original_column_indices():
    X, y = make_wide_data(0)
    X_new, y_new = make_wide_data(1)
    trees = boosting.GradientBoosting().fit(
        build_numeric_features(X), MulticlassTarget.from_codes(y, 2), PARAMS, 0
    )
    assert set(np.argsort(-trees.importances)[:3]) == {700, 800, 850}
    assert (
        np.mean(trees.predict_scores(build_numeric_features(X_new)).argmax(axis=1) == y_new) > 0.9
    )


def build_numeric_features(columns):
    row_count, column_count = columns.shape
    return Features(
        np.arange(column_count),
        columns,
        np.zeros(column_count, bool),
        make_empty_term_matrix(row_count),
    )
