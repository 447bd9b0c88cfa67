"""C4.5, checked against a reference implementation and Weka's J48."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from support.datasets import (
    CATEGORY_COUNTS,
    build_features,
    make_classification_data,
    make_data_with_missing,
    make_mixed_frame,
)
from support.reference_c45 import ReferenceC45

import featsift
from featsift import C45Classifier, InputError
from featsift.learners.catalog import find_learner
from featsift.learners.trees.c45 import TreeBuilder
from featsift.targets.multiclass import MulticlassTarget

GOLF = """\
sunny 85 weak no, sunny 90 strong no, overcast 78 weak yes, rain 96 weak yes, rain 80 weak yes,
rain 70 strong no, overcast 65 strong yes, sunny 95 weak no, sunny 70 weak yes, rain 80 weak yes,
sunny 70 strong yes, overcast 90 strong yes, overcast 75 weak yes, rain 80 strong no"""


def load_golf():
    rows = [row.split() for row in GOLF.split(",")]
    frame = pd.DataFrame(rows, columns=["outlook", "humidity", "wind", "play"])
    return frame.drop(columns="play").astype({"humidity": int}), frame["play"]


@settings(max_examples=50)
@given(
    st.integers(0, 9999),
    st.sampled_from([0, 0.1]),
    st.sampled_from([0.0, 0.05, 0.25, 0.5]),
    st.integers(1, 3),
    st.sampled_from([np.array, sparse.csr_array]),
)
def test_kernels_match_reference_implementation(seed, missing, confidence, min_leaf, storage):
    X, y = make_data_with_missing(seed, missing_fraction=missing)
    weights = np.random.default_rng(seed).choice([0, 1, 1, 1, 2.5] if seed % 2 else [1.0], len(y))
    builder = TreeBuilder(
        build_features(storage(X)),
        MulticlassTarget(y, np.arange(3), weights=weights),
        CATEGORY_COUNTS,
    )
    tree = builder.build_tree(weights, confidence, min_leaf)
    reference = ReferenceC45(X, y, CATEGORY_COUNTS, weights, confidence, min_leaf)
    nodes = reference.list_nodes()
    X_test = make_data_with_missing(seed + 1, missing_fraction=0.2)[0]
    assert tree.features.tolist() == [node.column for node in nodes]
    np.testing.assert_array_equal(tree.thresholds, [node.threshold for node in nodes])
    np.testing.assert_allclose(tree.counts, [node.counts for node in nodes], atol=1e-9)
    expected = [reference.predict_probabilities(row) for row in X_test]
    np.testing.assert_allclose(
        tree.predict_proba(build_features(storage(X_test))), expected, atol=1e-9
    )


def test_golf_tree_matches_quinlan():
    model = C45Classifier().fit(*load_golf())
    assert (model.n_leaves_, model.n_nodes_) == (5, 8)
    assert model.to_text().splitlines() == [
        "outlook = overcast: yes (4)",
        "outlook = rain",
        "|   wind = strong: no (2)",
        "|   wind = weak: yes (3)",
        "outlook = sunny",
        "|   humidity <= 75: yes (2)",
        "|   humidity > 75: no (3)",
    ]
    unknown = pd.DataFrame({"outlook": ["sunny", None], "humidity": [None, 70], "wind": "strong"})
    assert model.predict_proba(unknown)[:, 1] == pytest.approx([2 / 5, 9 / 14])


def test_noise_is_pruned():
    X, y = make_classification_data(600, 10, informative_count=0)
    X = X > 0
    unpruned, default, heavily_pruned = (
        C45Classifier(**options).fit(X, y)
        for options in ({"prune": False}, {}, {"confidence": 0.01})
    )
    assert unpruned.n_nodes_ > default.n_nodes_ > heavily_pruned.n_nodes_
    assert default.score(X, y) < 0.8


def test_id_column_is_not_the_root_split():
    X, y = make_classification_data(column_count=2, informative_count=1)
    ids = pd.Categorical(np.argsort(np.argsort(y)) // 2)
    model = C45Classifier().fit(pd.DataFrame({"id": ids, "a": X[:, 0], "b": X[:, 1]}), y)
    assert model.to_text().startswith("a <= ")


def test_integer_weights_equal_repeated_rows():
    X, y = make_data_with_missing(0, 200)
    repeat_counts = np.random.default_rng(0).integers(4, size=200)
    repeated = C45Classifier().fit(X.repeat(repeat_counts, axis=0), y.repeat(repeat_counts))
    assert C45Classifier().fit(X, y, repeat_counts).to_text() == repeated.to_text()
    assert C45Classifier().fit(X, y, np.full(200, 2**-9)).to_text() == (
        C45Classifier().fit(X, y).to_text()
    )


def test_tree_depth_may_exceed_recursion_limit():
    depth = sys.getrecursionlimit() + 100
    X = sparse.eye_array(3 * depth, depth)
    y = np.arange(3 * depth) < depth
    model = C45Classifier().fit(X, y, np.full(len(y), 25))
    assert model.score(X, y) == 1
    assert model.to_text().count("\n") + 1 == model.to_graphviz().count("->") == 2 * depth


@pytest.mark.needs("graphviz")
def test_graphviz_renders_special_characters_literally():
    name = '<b>"a"</b>'
    values = ["back\\N", "x &lt; y"]
    labels = ["é; }", "=1+1"]
    model = C45Classifier().fit(pd.DataFrame({name: values * 5}), labels * 5)
    process = subprocess.run(
        ["dot", "-Tsvg"], input=model.to_graphviz().encode(), capture_output=True, check=True
    )
    texts = {text.text for text in ElementTree.fromstring(process.stdout).iterfind(".//{*}text")}
    assert texts == {name, *(f"= {v}" for v in values), *(f"{label} (5)" for label in labels)}


def test_bagging_is_more_accurate_than_a_single_tree():
    (X, y) = make_classification_data(300, 10, 6, 0.7)
    (X_test, y_test) = make_classification_data(2000, 10, 6, 0.7, seed=1)
    train = build_features(X, np.zeros(10))
    test = build_features(X_test, np.zeros(10))
    single, bagged = (
        np.mean(
            find_learner(name)
            .fit(train, MulticlassTarget.from_codes(y, 2), {}, 0)
            .predict_scores(test)
            .argmax(1)
            == y_test
        )
        for name in ("c45", "bagging")
    )
    assert bagged > single + 0.02


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"confidence": 25}, None, "at most 0.5; got 25"),
        ({"min_leaf": 0}, None, "min_leaf"),
        ({}, [1, 2], "each of the 120 rows"),
        ({}, [-1] + [1] * 119, "not negative, and row 1 has -1"),
    ],
)
def test_invalid_parameter_is_named_in_error(options, weights, message):
    with pytest.raises(InputError, match=message):
        C45Classifier(**options).fit(*make_mixed_frame(), sample_weight=weights)


@pytest.mark.slow
def test_trees_and_accuracy_match_weka_j48(real_data):
    size_mismatches = []
    accuracy_differences = []
    for file in sorted((real_data / "weka-reference").glob("*.json")):
        weka = json.loads(file.read_text())
        data = featsift.load(real_data / "uci" / weka["file"], weka["class_name"])
        X = data.X.drop(columns=weka["removed_attributes"])
        j48 = weka["J48"]
        model = C45Classifier().fit(X, data.y)
        if (model.n_leaves_, model.n_nodes_) != (j48["leaves"], j48["tree_size"]):
            size_mismatches.append(file.stem)
        if file.stem in ("labor", "soybean", "vote"):  # These have many missing values.
            assert model.to_text() == re.sub(r"\.0(?=[/)])", "", j48["tree"].split("\n\n")[1])
        if X.size < 15_000:  # benchmarks/weka_trees.py cross-validates the others too
            folds = PredefinedSplit(list(map(int, weka["cv_folds_seed1"])))
            is_correct = cross_val_predict(model, X, data.y, cv=folds) == data.y
            accuracy_differences.append(abs(100 * is_correct.mean() - j48["cv_accuracy"]))
    assert size_mismatches == ["arrhythmia", "glass"]  # explained in docs/evidence/weka.md
    assert np.mean(accuracy_differences) < 0.3
