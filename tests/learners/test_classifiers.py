"""Random forest, RBF SVM, logistic regression, naive Bayes and wrapped scikit-learn classifiers."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from support.datasets import make_classification_data, make_documents, make_mixed_frame

import featsift
from featsift import InputError, SiftClassifier
from featsift.features.featurizer import FeatureOptions
from featsift.features.protocol import ExperimentProtocol
from featsift.kernels.forest import grow_random_tree
from featsift.learners import rbf
from featsift.learners.catalog import LEARNERS, find_learner
from featsift.learners.trees import forest
from featsift.search.plan import Configuration, Plan
from featsift.search.split_evaluation import evaluate_split
from featsift.search.subset_sizes import ALL_FEATURES
from featsift.stats.metrics import METRICS
from featsift.stats.resampling import Split
from featsift.targets.multiclass import MulticlassTarget
from featsift.workflows.preparation import prepare_data, to_dataset


def prepare_features_and_target(X, y):
    prepared = prepare_data(to_dataset(X, y), FeatureOptions(kind="numeric"))
    return prepared.features, prepared.target.split_subproblems()[0]


def compute_training_scores(name, X, y):
    features, target = prepare_features_and_target(X, y)
    return LEARNERS[name].fit(features, target, {}, features.term_count).predict_scores(features)


@given(st.integers(0, 999), st.sampled_from([0.0, 2.0]))
def test_random_tree_matches_sklearn_root_split_and_fits_every_row(seed, min_dense_fraction):
    X, y = make_classification_data(80, 5, class_count=3, seed=seed)
    X[abs(X) < 0.5] = 0
    features, target = prepare_features_and_target(X, y)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(forest, "_MIN_DENSE_FRACTION", min_dense_fraction)
        columns = forest._bin_features(features)
    nodes, thresholds = grow_random_tree(columns, target.y, 3, np.ones(80), 5, seed, np.zeros(5))
    stump = DecisionTreeClassifier(max_depth=1).fit(X, y).tree_
    is_left = X[:, nodes[0, 1]] <= thresholds[0]
    gini = sum(
        len(child_labels) - (np.bincount(child_labels) ** 2).sum() / len(child_labels)
        for child_labels in (y[is_left], y[~is_left])
    )
    assert gini == pytest.approx(stump.impurity[1:] @ stump.n_node_samples[1:])
    tree = forest.RandomForestModel(nodes, thresholds, np.zeros(1, dtype=np.int64), np.zeros(5), 3)
    assert tree.predict_scores(features).argmax(axis=1).tolist() == y.tolist()


def test_forest_matches_sklearn_accuracy_and_is_independent_of_sparsity():
    X, y = make_classification_data(600, shift=1)
    X_new, y_new = make_classification_data(2000, shift=1, seed=1)
    model = LEARNERS["forest"].fit(*prepare_features_and_target(X, y), {}, 0)
    actual = np.mean(
        model.predict_scores(prepare_features_and_target(X_new, y_new)[0]).argmax(axis=1) == y_new
    )
    assert actual > RandomForestClassifier(random_state=0).fit(X, y).score(X_new, y_new) - 0.02
    assert set(np.argsort(-model.importances)[:3]) == {0, 1, 2}
    X[X < 1.5] = 0
    assert np.array_equal(
        compute_training_scores("forest", X, y),
        compute_training_scores("forest", sparse.csr_array(X), y),
    )


@pytest.mark.parametrize("max_kernel_rows", [0, 5000])
def test_rbf_svm_matches_libsvm(max_kernel_rows, monkeypatch):
    monkeypatch.setattr(rbf, "MAX_KERNEL_ROWS", max_kernel_rows)
    X, y = make_classification_data(200, 4, 2, shift=1)
    actual = (
        LEARNERS["svm-rbf"]
        .fit(X, MulticlassTarget.from_codes(y, 2), {"C": 1.0, "gamma": 1.0}, 0)
        .predict_scores(X)[:, 1]
    )
    expected = SVC(gamma=1 / X.var(axis=0).sum()).fit(X, y).decision_function(X)
    assert actual == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("labels", "class_count"), [([0, 1], 2), ([0, 1, 2], 3), ([0, 2], 3)])
def test_logistic_predictions_match_sklearn(labels, class_count):
    X, y = make_classification_data(class_count=len(labels))
    y = np.array(labels)[y]
    scores = (
        LEARNERS["logistic"]
        .fit(X, MulticlassTarget.from_codes(y, class_count), {"C": 1.0}, 0)
        .predict_scores(X)
    )
    assert scores.argmax(axis=1).tolist() == LogisticRegression().fit(X, y).predict(X).tolist()


def test_naive_bayes_matches_sklearn_for_each_feature_kind():
    X, y = make_classification_data(column_count=5, class_count=3)
    codes = (X > 0) + (X > 1) * 1
    texts, labels = make_documents()
    counts = prepare_features_and_target(texts, labels)[0].term_matrix
    for actual, expected in [
        (compute_training_scores("bayes", X * 1e25, y), GaussianNB().fit(X, y).predict_proba(X)),
        (
            compute_training_scores("bayes", sparse.csr_array(X), y),
            GaussianNB().fit(X, y).predict_proba(X),
        ),
        (
            compute_training_scores("bayes", pd.DataFrame(codes).astype("category"), y),
            CategoricalNB().fit(codes, y).predict_proba(codes),
        ),
        (
            compute_training_scores("bayes", texts, labels),
            MultinomialNB().fit(counts, labels).predict_proba(counts),
        ),
    ]:
        assert softmax(actual, axis=1) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("estimator", [GaussianNB(), SVC(), DecisionTreeClassifier(max_depth=3)])
def test_sklearn_classifier_is_accepted_as_learner(estimator, tmp_path):
    frame, y = make_mixed_frame()
    configurations = featsift.compare(frame, y, "ig", ["4", "all"], [estimator], folds=3).to_dict()[
        "cells"
    ]
    assert [configuration["learner"] for configuration in configurations] == [repr(estimator)] * 2
    assert configurations[0]["score"] > 0.85
    model = SiftClassifier(reducers="ig", levels="4", learners=estimator, repeats=1).fit(frame, y)
    assert model.score(*make_mixed_frame(seed=1)) > 0.85
    with pytest.raises(InputError, match="cannot be saved"):
        model.save(tmp_path / "model")


def test_sklearn_regressor_is_rejected_for_classification():
    with pytest.raises(InputError, match="needs a target of numbers"):
        featsift.SiftClassifier(learners=LinearRegression()).fit(*make_classification_data())


@pytest.mark.slow
def test_table_paper_learners_match_weka_accuracy_on_weka_folds(real_data):
    names = {"SMO": "svm:C=1:scaling=range", "IBk": "1nn", "RandomForest": "forest:trees=30"}
    names["Bagging"] = "bagging"
    configurations = [
        Configuration(None, ALL_FEATURES, learner, learner.get_param_grid(ExperimentProtocol.PAPER))
        for learner in map(find_learner, names.values())
    ]
    plan = Plan(configurations, METRICS["accuracy"], 10, 1, 0, "tfidf")
    accuracy_differences = []
    for file in sorted((real_data / "weka-reference").glob("*.json")):
        weka = json.loads(file.read_text())
        if weka["n_instances"] > 1000:  # benchmarks/weka_accuracy.py runs these too
            continue
        dataset = featsift.load(real_data / "uci" / f"{file.stem}.arff", weka["class_name"])
        data = prepare_data(dataset, FeatureOptions(kind="numeric")).train_data
        folds = np.array(list(weka["cv_folds_seed1"]), dtype=int)
        correct_counts = np.zeros(4)
        for test in (folds == fold for fold in np.unique(folds)):
            outcome = evaluate_split(data, plan, Split(np.flatnonzero(~test), np.flatnonzero(test)))
            predictions = [outcome.configurations[i].scores[0].argmax(axis=1) for i in range(4)]
            correct_counts += (np.array(predictions) == data.target.y[test]).sum(axis=1)
        accuracy_differences.append(
            100 * correct_counts / len(folds) - [weka[name]["cv_accuracy"] for name in names]
        )
    assert np.mean(accuracy_differences, axis=0).min() > -1
