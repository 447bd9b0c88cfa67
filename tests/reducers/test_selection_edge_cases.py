"""Edge cases for all multivariate and embedded reducers."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support.datasets import (
    make_classification_data,
    make_documents,
    make_mixed_frame,
    make_multilabel_documents,
)

from featsift import DataWarning, FilterSelector, SiftClassifier
from featsift.reducers.catalog import REDUCERS

parametrize_methods = pytest.mark.parametrize(
    "method",
    [name for name, reducer in REDUCERS.items() if reducer.family in ("multivariate", "embedded")],
)


def select_feature_names(method, X, y, k=None):
    selector = FilterSelector(method, k).fit(X, y)
    return selector.names_[selector.order_].tolist()


@pytest.mark.parametrize("method", ["mrmr", "cmim", "fcbf", "cfs"])
@pytest.mark.parametrize("kind", ["numbers", "flags", "perfect"])
@pytest.mark.parametrize("seed", range(3))
def test_duplicate_ranks_below_weaker_independent_column(method, kind, seed):
    X, y = make_classification_data(300, 2, informative_count=0, seed=seed)
    X += (y[:, None] - 0.5) * [50 if kind == "perfect" else 2.5, 0.8]
    X = X if kind == "numbers" else 1 * (X > 0)
    assert select_feature_names(method, X[:, [0, 0, 1]], y, 2) == ["x0", "x2"]


@parametrize_methods
def test_the_only_signal_is_found_in_the_last_column(method):
    X, y = make_classification_data(100, 20, informative_count=1, shift=2)
    assert select_feature_names(method, X[:, ::-1], y, 1) == ["x19"]


@pytest.mark.parametrize("method", ["boruta", "fcbf", "cfs"])
def test_all_informative_columns_are_selected(method):
    assert (
        len(select_feature_names(method, *make_classification_data(300, 5, informative_count=5)))
        == 5
    )


@pytest.mark.parametrize("method", ["boruta", "fcbf", "cfs"])
def test_noise_columns_are_rarely_selected(method):
    datasets = [
        make_classification_data(80, 10, informative_count=0, seed=seed) for seed in range(4)
    ]
    datasets += [(np.sign(X), y) for X, y in datasets]
    # Each is a test at the 5% level.
    assert sum(bool(select_feature_names(method, X, y)) for X, y in datasets) <= 1


@pytest.mark.parametrize("method", ["boruta", "fcbf", "cfs"])
def test_model_predicts_majority_class_without_signal(method):
    X, y = make_classification_data(60, 5, informative_count=0, class_count=3)
    model = SiftClassifier(reducers=method, levels="auto", learners="svm", folds=3, repeats=1)
    assert model.fit(X, y > 0).result_.to_dict()["verdict"] == "no-signal"
    assert model.predict(X).all()


@parametrize_methods
def test_nominal_column_is_one_feature(method):
    frame, y = make_mixed_frame()
    assert set(select_feature_names(method, frame.drop(columns="note"), y, 2)) == {"size", "colour"}


@parametrize_methods
def test_excess_k_selects_all_columns_with_constants_last(method):
    X, y = make_classification_data(60, 5)
    frame = pd.DataFrame(X, columns=list("abcde"))
    with pytest.warns(DataWarning, match="only 7 features"):
        selector = FilterSelector(method, 9).fit(
            frame.assign(flat=3.0, void=np.nan).iloc[:, ::-1], y
        )
    assert selector.order_[-2:].tolist() == [0, 1] and not selector.scores_[:2].any()
    assert selector.names_[selector.order_[:5]].tolist() == select_feature_names(
        method, frame.iloc[:, ::-1], y, 5
    )
    assert select_feature_names(method, np.ones((60, 2)), y, 2) == ["x0", "x1"]


@parametrize_methods
def test_ranking_is_invariant_to_sparsity_and_scale(method):
    X, y = make_classification_data(60, 6, class_count=3)
    X[np.abs(X) < 0.5] = 0
    first, *others = (
        FilterSelector(method, 6).fit(matrix, y)
        for matrix in (X, sparse.csr_array(X), X * [1e3, 1e28, 1, 1e-6, 1, 1])
    )
    for other in others:
        assert other.order_.tolist() == first.order_.tolist()
        assert other.scores_ == pytest.approx(first.scores_, abs=1e-6)


@parametrize_methods
def test_informative_terms_are_selected_for_single_and_multilabel_text(method):
    assert select_feature_names(method, *make_documents(), 1)[0] in ("pills", "meeting")
    assert set(select_feature_names(method, *make_multilabel_documents(80), 3)) == {
        "corn",
        "oil",
        "ship",
    }
