"""For every exportable learner and kind of column, ONNX and the formula equal `predict`."""

from datetime import time
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from support.exported import ONE_DAY, run_onnx, run_spreadsheet

from featsift import SiftClassifier, SiftRegressor

OPTIONS = {"levels": "all", "folds": 2, "repeats": 1, "effort": "quick"}
LINEAR_CASES = [
    *(
        (learner, task)
        for learner in ("logistic", "ridge", "lda", "svm", "svm-squared")
        for task in ("binary", "multiclass")
    ),
    ("logistic", "multilabel"),
    ("ridge", "regression"),
    ("lasso", "regression"),
]
TREE_CASES = [
    *(
        (learner, task)
        for learner in ("boosting:trees=30", "forest:trees=30", "c45", "bagging:trees=3")
        for task in ("binary", "multiclass")
    ),
    ("boosting:trees=30", "multilabel"),
    ("boosting:trees=30", "regression"),
    ("forest:trees=10", "regression"),
]
TASKS = ("binary", "multiclass", "multilabel", "regression")
DISTANCE_CASES = [
    *product(("blend:members=linear+kernel+trees:trees=10", "svm-rbf", "knn"), TASKS),
    ("blend:members=linear+kernel", "multiclass"),
    ("blend:members=kernel+trees:trees=10", "regression"),
    ("blend:members=kernel", "binary"),
    ("blend:members=trees:trees=10", "multiclass"),
    ("1nn", "binary"),
    ("1nn", "regression"),
]
ALL_CASES = LINEAR_CASES + TREE_CASES + DISTANCE_CASES
# For each nominal column: its categories in training, and the further values of new rows.
CATEGORIES = {
    "colour": (["red", 'sea "green"', "{blue}", "dark  grey"], ["RED", "Red", "unseen"]),
    "genotype": (["AA", "Aa", "aa"], ["aA", "BB"]),
    "loci": (["AaBb", "AABB", "aabb", "AAbb"], ["Aabb"]),
    "postcode": (["02134", "10001", "00501", "1.50", "0.00001"], ["2134", "1.5", "99999"]),
    "batch": (["2024-01-05", "2024-02-05", "pilot"], ["2024-03-05"]),
    "answer": (["yes", "no"], ["Y", "n", "1", "0", "TRUE", "No", "maybe"]),
    "flag": ([True, False], ["TRUE", "false", "1", "0", "yes"]),
}
DECLARED_CATEGORIES = ("postcode", "batch", "loci")


def generate_table(row_count, seed, is_new=False):
    """Return a frame with one raw column of each kind, and a score that depends on all of them."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(7, row_count)) * (3 if is_new else 1)
    minutes = (720 + 200 * latent[3]).clip(0, 1439).astype(int)
    frame = pd.DataFrame(
        {
            "number": latent[0],
            "skewed": np.exp(1.5 * latent[1]),
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta((90 * latent[2]).round(), "D"),
            "time": [f"{minute // 60:02}:{minute % 60:02}" for minute in minutes],
            "weight": [f"{80 + 9 * value:.1f} kg" for value in latent[4]],
            "share": [f"{50 + 9 * value:.1f}%" for value in latent[5]],
            "large offset": 1.7e9 + (1000 * latent[6]).round(),
        }
    )
    score = latent.sum(axis=0)
    for name, (train_values, new_values) in CATEGORIES.items():
        values = np.array(train_values + new_values * is_new, dtype=object)
        codes = rng.integers(len(values), size=row_count)
        frame[name] = values[codes]
        score += 2.0 * (codes % 2) - (codes == 2)
    is_missing = rng.random(frame.shape) < 0.08
    is_missing[:, 0] &= is_new  # one column has missing values in new rows only
    dtypes = {} if is_new else dict.fromkeys(DECLARED_CATEGORIES, "category")
    return frame.mask(is_missing).astype(dtypes), score


@cache
def fit_case(learner, task):
    """Return the fitted estimator and new rows. Each case has its own seed."""
    seed = ALL_CASES.index((learner, task))
    frame, score = generate_table(300, seed)
    y = {
        "binary": np.where(score > np.median(score), "high", "low"),
        "multiclass": np.array(["AA", "Aa", "b"])[
            np.digitize(score, np.quantile(score, [0.3, 0.7]))
        ],
        "multilabel": np.column_stack([score > np.median(score), frame["number"] > 0]) * 1,
        "regression": score,
    }[task]
    estimator = SiftRegressor if task == "regression" else SiftClassifier
    model = estimator(learners=learner, keep=list(frame.columns), **OPTIONS).fit(frame, y)
    assert set(model.get_feature_names_out()) == set(frame.columns)
    return model, generate_table(150, seed + 1000, is_new=True)[0]


@pytest.mark.parametrize(("learner", "task"), ALL_CASES)
def test_onnx_equals_predict(learner, task, tmp_path):
    pytest.importorskip("onnxruntime")
    model, frame = fit_case(learner, task)
    inputs = frame.assign(
        time=pd.to_timedelta(frame["time"] + ":00") / ONE_DAY,
        weight=frame["weight"].str.removesuffix(" kg").astype(float),
        share=frame["share"].str.removesuffix("%").astype(float) / 100,
    )
    outputs = run_onnx(model, inputs, tmp_path / "model.onnx")
    if task == "regression":
        actual = np.column_stack([outputs[name] for name in ("prediction", "lower", "upper")])
        expected = np.column_stack([model.predict(frame), model.predict_interval(frame)])
        assert actual == pytest.approx(expected, abs=1e-8)
    else:
        assert outputs["probabilities"] == pytest.approx(model.predict_proba(frame), abs=1e-8)
        assert outputs["prediction"].tolist() == model.predict(frame).tolist()


@pytest.mark.parametrize(("learner", "task"), LINEAR_CASES)
def test_formula_equals_predict(learner, task, cli, tmp_path):
    model, frame = fit_case(learner, task)
    model.save(tmp_path / "model")
    cells = frame.assign(time=frame["time"].map(time.fromisoformat, na_action="ignore"))
    sheet = run_spreadsheet(cli("show", "model").stdout, cells)
    if task == "regression":
        expected = np.column_stack([model.predict(frame), model.predict_interval(frame)])
        actual = sheet[["prediction", "lower", "upper"]].to_numpy()
        assert actual == pytest.approx(expected, abs=1e-7)
    else:
        # p(AA) and p(Aa) would be one header, so the second has a suffix.
        names = [sheet.filter(like=f"p({label})").columns.item() for label in model.classes_]
        probabilities = sheet[names].to_numpy()
        assert probabilities == pytest.approx(model.predict_proba(frame), abs=1e-7)
        labels = sheet.filter(regex="^has ") if task == "multilabel" else sheet["prediction"]
        assert labels.to_numpy().tolist() == model.predict(frame).tolist()
