import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.datasets import (
    QUICK_OPTIONS,
    list_method_pairs,
    make_classification_data,
    make_documents,
    make_mixed_frame,
    make_multilabel_documents,
)

from featsift import DataWarning, FilterSelector, InputError, SiftClassifier, load_model


@parametrize_with_checks([FilterSelector(k=2), SiftClassifier(**QUICK_OPTIONS)])
def test_estimators_pass_scikit_learn_checks(estimator, check):
    check(estimator)


def test_selector_and_classifier_work_in_pipelines():
    texts, labels = make_documents()
    pipeline = make_pipeline(FilterSelector(), LogisticRegression())
    search = GridSearchCV(pipeline, {"filterselector__k": [2, 10]}, cv=3).fit(texts, labels)
    assert search.best_score_ > 0.9
    assert {"meeting", "pills"} <= set(search.best_estimator_[0].get_feature_names_out())
    pipeline = make_pipeline(StandardScaler(), SiftClassifier(**QUICK_OPTIONS))
    assert cross_val_score(pipeline, *make_classification_data(), cv=3).mean() > 0.8


def test_filter_selector_accepts_k_fraction_or_threshold():
    X, y = make_classification_data()
    for options in ({"k": 3}, {"fraction": 0.1}, {"threshold": 0.2}):
        assert FilterSelector(**options).fit_transform(X, y).tolist() == X[:, :3].tolist()
    with pytest.warns(DataWarning, match="only 30 features"):
        assert FilterSelector(k=99).fit_transform(sparse.csr_array(X), y).shape == X.shape
    with pytest.raises(InputError, match="only one of"):
        FilterSelector(k=1, fraction=0.5).fit(X, y)


def test_nominal_column_is_selected_as_one_named_feature():
    frame, y = make_mixed_frame()
    frame = frame.drop(columns="note")
    selected_frame = FilterSelector(k=2).set_output(transform="pandas").fit_transform(frame, y)
    assert list(selected_frame.columns) == ["size", "colour"]
    assert selected_frame["colour"].dropna().tolist() == frame["colour"].dropna().tolist()


def test_polars_and_pandas_inputs_give_equal_results():
    frame, y = make_mixed_frame()
    columns = {name: [None if pd.isna(value) else value for value in frame[name]] for name in frame}
    first, second = (
        SiftClassifier(**QUICK_OPTIONS).fit(X, y) for X in (frame, pl.DataFrame(columns))
    )
    assert first.result_.to_dict() == second.result_.to_dict()


def test_prediction_columns_are_matched_by_name():
    frame, y = make_mixed_frame()
    frame = frame.drop(columns="note")
    model = SiftClassifier(**QUICK_OPTIONS, max_features=2, levels="2").fit(frame, y)
    assert set(model.result_.selected) == {"size", "colour"}
    rearranged = frame[["colour", "size"]].assign(extra="x")
    assert model.predict(rearranged).tolist() == model.predict(frame).tolist()
    assert set(model.predict(frame.assign(colour="never seen"))) <= {"ham", "spam"}
    with pytest.raises(InputError, match="'size'"):
        model.predict(frame.drop(columns="size"))


SLOW_REDUCERS = {"forward", "floating", "race"}
METHOD_PAIRS = [
    pytest.param(reducer, learner, marks=[pytest.mark.slow] if reducer in SLOW_REDUCERS else [])
    for reducer, learner in list_method_pairs("classes")
]


@pytest.mark.parametrize(("reducer", "learner"), METHOD_PAIRS)
def test_every_method_round_trips_through_model_file(reducer, learner, tmp_path):
    (frame, y) = make_mixed_frame()
    (X_new, y_new) = make_mixed_frame(seed=1)
    model = SiftClassifier(reducers=reducer, learners=learner, levels="4", folds=3, repeats=1)
    model.set_params(effort="quick", weighting="0").fit(frame, y).save(tmp_path / "m")
    assert not [text for text in model.result_.warnings if text.startswith("failed-cell")]
    loaded = load_model(tmp_path / "m")
    assert np.array_equal(loaded.predict_proba(X_new), model.predict_proba(X_new))
    assert loaded.result_.to_dict() == model.result_.to_dict() | {"mistakes": []}
    assert loaded.score(X_new, y_new) > 0.7


def test_multilabel_predictions_have_the_format_of_y(tmp_path):
    (texts, topics) = make_multilabel_documents()
    (X_new, new_topics) = make_multilabel_documents(seed=1)
    SiftClassifier(**QUICK_OPTIONS).fit(texts, topics).save(tmp_path / "m")
    model = load_model(tmp_path / "m")
    assert model.result_.to_dict()["metric"] == "f1-micro"
    assert set(model.result_.selected) == {"corn", "oil", "ship"}
    assert model.predict(X_new).tolist() == new_topics
    matrix = np.array(
        [[name in row_topics for name in ("corn", "oil")] for row_topics in topics], dtype=int
    )
    assert np.array_equal(SiftClassifier(**QUICK_OPTIONS).fit(texts, matrix).predict(texts), matrix)


def test_sift_classifier_acts_as_pipeline_transformer(tmp_path):
    frame, y = make_mixed_frame()
    frame = frame.drop(columns="note")
    SiftClassifier(**QUICK_OPTIONS, max_features=2, levels="2").fit(frame, y).save(tmp_path / "m")
    model = load_model(tmp_path / "m")
    assert model.get_support().tolist() == [True, True, False, False]
    assert model.get_feature_names_out().tolist() == ["size", "colour"]
    assert model.transform(frame.iloc[:, ::-1]).equals(frame[["size", "colour"]])
    for X, y in (make_classification_data(), make_documents()):
        pipeline = make_pipeline(
            SiftClassifier(**QUICK_OPTIONS, levels="3"), LogisticRegression()
        ).fit(X, y)
        assert sorted(pipeline[0].get_feature_names_out()) == sorted(pipeline[0].result_.selected)
        assert pipeline.score(X, y) > 0.85


@pytest.mark.filterwarnings("ignore::featsift.DataWarning")
def test_feature_names_match_transform_output_for_text():
    frame, y = make_mixed_frame()
    selector = FilterSelector(k=30).fit(frame, y)
    model = SiftClassifier(**QUICK_OPTIONS, levels="5", max_features=6, keep="size").fit(frame, y)
    for fitted in (selector, model):
        names = fitted.get_feature_names_out().tolist()
        matrix = fitted.transform(frame).toarray()
        assert matrix.shape[1] == len(names)
        assert np.array_equal(matrix[:, names.index("size")], frame["size"], equal_nan=True)
    assert selector.names_[selector.get_support()].tolist() == list(
        selector.get_feature_names_out()
    )
    sources = {name.partition(":")[0] for name in model.get_feature_names_out()}
    assert {"size", "note"} <= set(frame.columns[model.get_support()]) == sources


def test_loaded_model_formats_warnings_for_python(tmp_path):
    frame, y = make_mixed_frame()
    with pytest.warns(DataWarning, match="label-copy"):
        model = SiftClassifier(**QUICK_OPTIONS, keep="LEAK ID").fit(
            frame.drop(columns="note").assign(copy=y, **{"leak id": range(len(y))}), y
        )
    model.save(tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert loaded.result_.warnings == model.result_.warnings
    assert "name it in `keep`" in loaded.result_.warnings[0]
    assert loaded.get_params() == model.get_params()


@pytest.mark.filterwarnings("ignore::featsift.DataWarning")
def test_no_signal_summary_claims_no_gain_from_selection():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 4))
    y = rng.integers(2, size=100)
    summary_text = " ".join(
        str(SiftClassifier(**QUICK_OPTIONS, keep="x0").fit(X, y).result_).split()
    )
    assert "[no-signal]" in summary_text
    assert "With 'x0' alone" in summary_text
    assert "selection adds" not in summary_text
