"""Optimized learners against scikit-learn and against `fit` with `predict_scores`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from support.datasets import (
    list_methods_accepting,
    make_classification_data,
    make_documents,
    make_mixed_frame,
)

from featsift.features.encoding import Encoding, EncodingOptions
from featsift.features.featurizer import FeatureOptions
from featsift.features.nested_subsets import FeatureSubset, NestedSubsets
from featsift.features.protocol import ExperimentProtocol
from featsift.learners import svm
from featsift.learners.base import Learner
from featsift.learners.catalog import LEARNERS
from featsift.targets.multiclass import MulticlassTarget
from featsift.workflows.preparation import prepare_data, to_dataset


def compute_hinge_objective(weights, bias, X, y, c_value):
    hinge = np.maximum(0, 1 - (2 * y - 1) * (X @ weights + bias))
    return (weights @ weights + bias**2) / 2 + c_value * hinge.sum()


def fit_liblinear(X, y, c_value):
    return LinearSVC(C=c_value, loss="hinge", tol=1e-7, max_iter=1_000_000, random_state=0).fit(
        X, y
    )


@given(st.integers(0, 999), st.sampled_from([1e-3, 0.1, 1.0, 30.0]), st.sampled_from([2, 20, 150]))
def test_gram_svm_matches_liblinear(seed, c_value, column_count):
    X, y = make_classification_data(80, column_count, 2, shift=1, seed=seed)
    X /= np.sqrt(column_count)
    model = LEARNERS["svm"].fit(X, MulticlassTarget.from_codes(y, 2), {"C": c_value}, 0)
    reference = fit_liblinear(X, y, c_value)
    reference_objective = compute_hinge_objective(
        reference.coef_[0], reference.intercept_[0], X, y, c_value
    )
    assert (
        compute_hinge_objective(model.weights[0], model.biases[0], X, y, c_value)
        <= reference_objective * 1.01
    )
    assert model.predict_scores(X)[:, 1] == pytest.approx(reference.decision_function(X), abs=0.03)


@pytest.mark.parametrize("c_value", [0.01, 1.0, 10.0])
@pytest.mark.slow
def test_sparse_svm_matches_liblinear_with_many_classes(c_value, monkeypatch):
    monkeypatch.setattr(svm, "MAX_GRAM_ROWS", 0)
    X, y = make_classification_data(300, 60, 10, shift=0.7, class_count=3)
    X = sparse.csr_array(np.where(X > 1, X, 0) / 4)
    model = LEARNERS["svm"].fit(X, MulticlassTarget.from_codes(y, 3), {"C": c_value}, 60)
    reference = fit_liblinear(X, y, c_value)
    for label in range(3):
        reference_objective = compute_hinge_objective(
            reference.coef_[label], reference.intercept_[label], X, y == label, c_value
        )
        actual_objective = compute_hinge_objective(
            model.weights[label], model.biases[label], X, y == label, c_value
        )
        assert actual_objective <= reference_objective * 1.02


@given(st.integers(0, 999), st.sampled_from([1, 4, 9]), st.booleans())
def test_knn_matches_scikit_learn(seed, k, cosine):
    X, y = make_classification_data(90, 6, class_count=3, seed=seed)
    X = X / np.linalg.norm(X, axis=1, keepdims=True) if cosine else X
    model = LEARNERS["knn"].fit(
        X[:60], MulticlassTarget.from_codes(y[:60], 3), {"k": k}, 6 * cosine
    )
    reference = KNeighborsClassifier(k, metric="cosine" if cosine else "euclidean").fit(
        X[:60], y[:60]
    )
    assert model.predict_scores(X[60:]) == pytest.approx(reference.predict_proba(X[60:]))


def test_term_weights_match_scikit_learn():
    features = prepare_data(to_dataset(*make_documents()), FeatureOptions()).features
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(features.term_matrix).toarray()
    assert Encoding.fit(features, EncodingOptions()).transform(features).toarray() == pytest.approx(
        expected
    )


@pytest.mark.parametrize("name", list_methods_accepting("classes", LEARNERS))
@pytest.mark.parametrize(
    "data",
    [make_classification_data(class_count=3), make_documents(), make_mixed_frame()],
    ids=range(3),
)
@pytest.mark.slow
def test_predict_param_grid_matches_reference_at_every_subset_size(name, data):
    labeled_data = prepare_data(to_dataset(*data), FeatureOptions()).train_data
    learner = LEARNERS[name]
    split = labeled_data.make_splits(4, 1, 0)[0]
    train = labeled_data.take(split.train)
    test = labeled_data.features.take(split.test)
    rng = np.random.default_rng(0)
    target = train.target.split_subproblems()[0]
    feature_count = len(test)
    order = rng.permutation(feature_count)
    weights = rng.uniform(0.5, 1, feature_count)
    encoding_options = EncodingOptions(scaling=learner.scaling or "standard")
    nested_subsets = NestedSubsets(train.features, test, order, weights, encoding_options)
    param_grid = learner.get_param_grid(ExperimentProtocol.SEARCH)
    for size in (8, 20, feature_count):
        actual = learner.predict_param_grid(FeatureSubset(nested_subsets, size), target, param_grid)
        standalone_subset = FeatureSubset(
            NestedSubsets(train.features, test, order[:size], weights, encoding_options), size
        )
        assert actual == pytest.approx(
            Learner.predict_param_grid(learner, standalone_subset, target, param_grid), abs=0.05
        )
