"""The public API accepts data frames, pandas indexes and scikit-learn objects."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.datasets import (
    QUICK_FLAGS,
    QUICK_OPTIONS,
    make_classification_data,
    make_multilabel_documents,
)

import featsift
from featsift import FilterSelector, InputError, SiftClassifier, load_model

SMALL_OPTIONS = QUICK_OPTIONS | {"levels": "1", "folds": 3, "max_features": 1}


def make_gene_frame(names=(7157, 672, 4609)):
    X, y = make_classification_data(60, 3, 1, shift=5)
    return pd.DataFrame(X, columns=list(names)), y


@pytest.mark.parametrize("names", [(7157, 672, 4609), (2, 0, 1), (400.5, "age", 3)])
def test_numeric_column_labels_are_matched_by_name(names):
    frame, y = make_gene_frame(names)
    model = SiftClassifier(**SMALL_OPTIONS).fit(frame, y)
    assert model.result_.selected == [str(names[0])]
    rotated = frame[[*names[1:], names[0]]]
    for fitted in (model, featsift.C45Classifier().fit(frame, y)):
        assert fitted.score(rotated, y) == fitted.score(frame.to_numpy(), y) > 0.95
    selector = FilterSelector(k=1).fit(frame, y)
    assert selector.get_feature_names_out().tolist() == [str(names[0])]
    assert selector.transform(rotated).equals(frame[[names[0]]])


def test_default_column_labels_are_matched_by_position():
    frame, y = make_gene_frame(range(3))
    assert FilterSelector(k=1).fit(frame, y).get_feature_names_out().tolist() == ["x0"]
    transformer = make_column_transformer((FilterSelector(k=1), [0, 1])).fit(*make_gene_frame())
    assert transformer.get_feature_names_out().tolist() == ["filterselector__7157"]


API_CALLS = {
    "sift": lambda X, y: SiftClassifier(**SMALL_OPTIONS).fit(X, y).score(X, y),
    "c45": lambda X, y: featsift.C45Classifier().fit(X, y, y + 1).score(X, y, y + 1),
    "ripper": lambda X, y: featsift.RipperClassifier().fit(X, y).to_text(),
    "filter": lambda X, y: FilterSelector(k=1).fit(X, y).scores_.tolist(),
    "wrapper": lambda X, y: featsift.WrapperSelector(k=1, folds=2).fit(X, y).scores_.tolist(),
    "scores": lambda X, y: featsift.score_features(X, y).tolist(),
    "outliers": featsift.outlier_count,
    "compare": lambda X, y: featsift.compare(X, y, "ig", "1", "ridge", 2).to_dict()["cells"],
}


@pytest.mark.parametrize("call", API_CALLS.values(), ids=API_CALLS)
def test_reordered_target_index_is_aligned_or_rejected(call):
    X, y = make_classification_data(60, 20, 1, shift=5)
    frame = pd.DataFrame(X)
    labels = pd.Series(y)
    with pytest.raises(InputError, match=r"same index in another order.*y\.loc\[X\.index\]"):
        call(frame, labels.sample(frac=1, random_state=0))
    frame.index = labels.index = [f"patient {row}" for row in range(60)]
    expected = call(X, y)
    assert call(frame, labels.sample(frac=1, random_state=0)) == expected
    assert call(frame, pd.Series(y)) == expected


def test_groups_and_test_mask_are_aligned_by_index():
    frame, y = make_gene_frame()
    frame.index = frame.index + 100
    row_arguments = pd.DataFrame(
        {"groups": frame.index // 4, "is_test": frame.index >= 140}, frame.index
    )
    first, second = (
        SiftClassifier(**SMALL_OPTIONS).fit(frame, y, rows.groups, rows.is_test).result_.to_dict()
        for rows in (row_arguments, row_arguments.sample(frac=1, random_state=0))
    )
    assert first == second


def test_selector_returns_input_columns_unchanged():
    y = np.arange(40) % 2
    columns = {
        "zip": np.where(y, "02134", "10001").tolist(),
        "constant": [1.0] * 40,
        "day": [pd.Timestamp(2024, 1 + label, 1).to_pydatetime() for label in y],
        "region": ["NA", *np.where(y, "EU", "SA").tolist()[1:]],
        "count": [None, *(2**60 * y[1:] + 1).tolist()],
    }
    selected_names = ["zip", "day", "region", "count"]
    frame = pd.DataFrame(
        columns | {"count": pd.array(columns["count"], "Int64")}, np.arange(40) * 3
    )
    selector = FilterSelector(k=4).fit(frame, y)
    pd.testing.assert_frame_equal(selector.transform(frame.iloc[:, ::-1]), frame[selected_names])
    polars = pl.DataFrame(columns)
    assert FilterSelector(k=4).fit_transform(polars, y).equals(polars[selected_names])
    rows = frame[["zip", "constant"]].to_numpy().tolist()
    assert FilterSelector(k=1).fit_transform(rows, y)[:2].tolist() == [["10001"], ["02134"]]


def test_loaded_model_restores_constructor_parameters(tmp_path):
    options = {"features": {"kind": "numeric"}, "costs": (1, 5), "tolerance": 0.01}
    model = SiftClassifier(**SMALL_OPTIONS | options, random_state=3).fit(*make_gene_frame())
    model.save(tmp_path / "m")
    assert load_model(tmp_path / "m").get_params() == model.get_params()


def test_cli_model_can_be_refitted_in_python(cli):
    frame, y = make_gene_frame("abc")
    frame.assign(label=y).to_csv("a.csv", index=False)
    cli("run", "a.csv", *QUICK_FLAGS, "--max-features", 2, "--seed", 4, "--kind", "numeric")
    model = load_model("featsift-results")
    options = {"reducers": ["ig"], "learners": ["svm"], "repeats": 1, "max_features": 2}
    expected = SiftClassifier(**options, random_state=4, features={"kind": "numeric"})
    assert model.get_params() == expected.get_params()
    assert model.predict_proba(frame) == pytest.approx(model.fit(frame, y).predict_proba(frame))


def test_model_of_first_release_exposes_search_parameters():
    parameters = load_model(
        Path(__file__).parents[1] / "models/0.1.0/reducer-cfs.featsift"
    ).get_params()
    assert (parameters["reducers"], parameters["learners"], parameters["folds"]) == (
        ["cfs"],
        ["svm"],
        3,
    )


def test_multilabel_model_supports_auc_and_subset_accuracy():
    texts, topics = make_multilabel_documents(60)
    options = QUICK_OPTIONS | {"levels": "3", "folds": 3}
    indicators = np.array([[name in row for name in ("corn", "oil")] for row in topics], dtype=int)
    model = SiftClassifier(**options).fit(texts, indicators)
    expected = roc_auc_score(indicators, model.predict_proba(texts))
    assert get_scorer("roc_auc")(model, texts, indicators) == pytest.approx(expected)
    model.fit(texts, topics)
    changed = [("other",)] * 15 + [row[::-1] for row in topics[15:]]
    assert (model.score(texts, topics), model.score(texts, changed)) == (1, 0.75)


def make_scaled_pipeline(classifier):
    return make_pipeline(StandardScaler(), classifier)


@pytest.mark.parametrize(
    "learner",
    [
        make_scaled_pipeline(LogisticRegression()),
        make_scaled_pipeline(
            GridSearchCV(
                make_scaled_pipeline(LogisticRegression()), {"logisticregression__alpha": [1]}, cv=2
            )
        ),
        make_scaled_pipeline(LinearDiscriminantAnalysis()),
        OneVsRestClassifier(RidgeClassifier()),
    ],
    ids=["pipeline", "nested", "no weights", "no weights or probabilities"],
)
def test_wrapped_classifier_is_optimized_for_balanced_accuracy(learner):
    rng = np.random.default_rng(0)
    y = np.arange(600) % 12 == 0
    X = rng.normal(size=(600, 2)) + y[:, None]
    learners = [LogisticRegression(), learner]
    result = featsift.compare(X, y, None, "all", learners, 3, metric="balanced-accuracy")
    plain_score, wrapped_score = (cell["score"] for cell in result.to_dict()["cells"])
    assert plain_score > 0.7
    assert wrapped_score == pytest.approx(plain_score, abs=0.03)
