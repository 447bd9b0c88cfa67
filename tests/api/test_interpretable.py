"""Behavior that `C45Classifier` and `RipperClassifier` share."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.datasets import (
    make_classification_data,
    make_data_with_missing,
    make_documents,
    make_mixed_frame,
    make_multilabel_documents,
)

from featsift import C45Classifier, InputError, RipperClassifier

parametrize_classifiers = pytest.mark.parametrize(
    "classifier_type", [C45Classifier, RipperClassifier]
)


@parametrize_with_checks([C45Classifier(), RipperClassifier()])
def test_sklearn_estimator_checks_pass(estimator, check):
    check(estimator)


@parametrize_classifiers
def test_prediction_columns_are_matched_by_name(classifier_type):
    frame, y = make_mixed_frame(300)
    frame = frame.drop(columns=["note", "noise"]).assign(constant=1)
    model = pickle.loads(pickle.dumps(classifier_type().fit(frame, y)))
    expected = model.predict_proba(frame)
    rearranged = frame[["shape", "colour", "size"]].assign(extra="x")
    assert np.array_equal(model.predict_proba(rearranged), expected)
    columns = {name: [None if pd.isna(value) else value for value in frame[name]] for name in frame}
    assert np.array_equal(model.predict_proba(pl.DataFrame(columns)), expected)
    unseen, missing = (model.predict_proba(frame.assign(colour=value)) for value in ("mauve", None))
    assert np.array_equal(unseen, missing)
    with pytest.raises(InputError, match="'size'"):
        model.predict(frame.drop(columns="size"))


@parametrize_classifiers
def test_unobserved_categories_do_not_affect_predictions(classifier_type):
    X, y = make_data_with_missing(0, 300)
    y[X[:, 1] == 2] = 3
    models = []
    for declared in ([0, 1, 2, 3], [-1, 0, 1, 1.5, 2, 3, *range(4, 200)]):
        frame = pd.DataFrame(X, columns=list("abcde"))
        frame["b"] = pd.Categorical(frame["b"], categories=np.array(declared, dtype=float))
        models.append(classifier_type().fit(frame, y))
    assert all("b = 2" in model.to_text() for model in models)
    assert np.allclose(*(model.predict_proba(frame) for model in models))


@parametrize_classifiers
def test_text_model_uses_original_terms_and_labels(classifier_type):
    model = classifier_type().fit(*make_documents())
    X_new, labels = make_documents(seed=1)
    assert {"meeting", "pills"} & set(model.to_text().split())
    assert np.mean(model.predict(X_new) == labels) > 0.9
    assert set(model.predict(["", "unheard of"])) <= {"ham", "spam"}


@parametrize_classifiers
def test_predictions_are_invariant_to_storage_and_scale(classifier_type):
    X, y = make_data_with_missing(1, 300)
    expected = classifier_type().fit(X, y).predict_proba(X)
    for equivalent_input in (
        sparse.csc_matrix(X),
        X * 2.0**93,
        X * 2.0**-93,
        np.asfortranarray(X, "f4"),
    ):
        assert np.array_equal(
            classifier_type().fit(equivalent_input, y).predict_proba(equivalent_input), expected
        )


@parametrize_classifiers
@pytest.mark.parametrize(("value", "dtype"), [(1.9, "f4"), (1 / 3, "f8"), (1e-40, "f8")])
def test_threshold_is_formatted_as_the_input_value(classifier_type, value, dtype):
    X = np.array([[value]] * 9 + [[5]] * 12, dtype=dtype)
    text = classifier_type().fit(X, X[:, 0] < 5).to_text().replace(":", " ")
    assert f"x0 <= {value} " in text


@parametrize_classifiers
def test_sparse_input_is_not_densified(classifier_type):
    rng = np.random.default_rng(0)
    row_count = 5000
    column_count = 10_000
    y = rng.random(row_count) < 0.3
    noise = sparse.random_array((row_count, column_count), density=2e-4, rng=rng)
    X = sparse.hstack([noise, sparse.csr_array(y[:, None] * 1.0)], format="csr")
    classifier_type().fit(X[:50], y[:50]).predict(X[:50])  # loads the kernels
    tracemalloc.start()
    accuracy = classifier_type().fit(X, y).score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy == 1
    assert peak < row_count * column_count / 4


@parametrize_classifiers
@pytest.mark.parametrize("value", [1.0, 0.0, np.nan, "same"])
def test_constant_column_predicts_the_majority_class(classifier_type, value):
    X = pd.DataFrame({"a": [value] * 9})
    y = ["rare"] * 3 + ["usual"] * 6
    model = classifier_type().fit(X, y)
    assert model.to_text().endswith("usual (9/3)")
    assert model.predict_proba(X[:1])[0] == pytest.approx([1 / 3, 2 / 3])


@parametrize_classifiers
def test_multilabel_target_is_rejected(classifier_type):
    with pytest.raises(InputError, match="SiftClassifier"):
        classifier_type().fit(*make_multilabel_documents())


@pytest.mark.parametrize(
    ("learner", "expected_fragments"),
    [
        ("c45:min_leaf=5", ["C4.5 tree of", "colour = red", "size <= "]),
        ("ripper:passes=1", ["RIPPER rules", "colour = ", "\notherwise "]),
        ("bagging:trees=3", ["3 pruned C4.5 trees", "%  colour", "%  size"]),
    ],
)
def test_run_saves_model_that_supports_show_and_predict(learner, expected_fragments, cli, tmp_path):
    for name, seed in (("old.csv", 0), ("new.csv", 1)):
        frame, y = make_mixed_frame(200, seed)
        frame.drop(columns="note").assign(kind=y).to_csv(tmp_path / name, index=False)
    flags = ["--learners", learner, "--reducers", "ig", "--levels", "2", "--repeats", "1"]
    cli("run", "old.csv", "--out", "out", "--folds", "3", *flags)
    text = cli("show", "out/model.featsift").stdout
    assert [fragment for fragment in expected_fragments if fragment not in text] == []
    cli("predict", "out/model.featsift", "new.csv", "-o", "predictions.csv")
    assert np.mean(pd.read_csv(tmp_path / "predictions.csv")["prediction"] == y) > 0.8


def test_invalid_confidence_error_states_the_limit(cli, tmp_path):
    X, y = make_classification_data()
    pd.DataFrame(X).add_prefix("x").assign(kind=y).to_csv(tmp_path / "a.csv", index=False)
    assert "at most 0.5" in cli("run", "a.csv", "--learners", "c45:confidence=25", status=2).stderr
