"""RIPPER, checked against a reference implementation and Weka's JRip."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_iris
from support.datasets import (
    CATEGORY_COUNTS,
    build_features,
    make_classification_data,
    make_data_with_missing,
)
from support.reference_ripper import ReferenceRipper

import featsift
from featsift import InputError, RipperClassifier
from featsift.features.featurizer import FeatureOptions, fit_featurizer
from featsift.learners.trees.ripper import learn_rules
from featsift.targets.multiclass import MulticlassTarget


@given(
    st.integers(0, 9999),
    st.sampled_from([0, 0.1]),
    st.integers(0, 2),
    st.integers(1, 3),
    st.sampled_from([np.array, sparse.csr_array]),
)
def test_kernels_match_reference_implementation(seed, missing, passes, min_cover, storage):
    X, y = make_data_with_missing(seed, 120, missing)
    is_positive = y == 1
    weights = np.random.default_rng(seed).choice([0.5, 1, 2], len(y))
    target = MulticlassTarget(
        is_positive.astype(np.int64), np.arange(2), weights=weights, seed=seed
    )
    actual = learn_rules(build_features(storage(X)), target, passes, min_cover)
    reference = ReferenceRipper(
        X, CATEGORY_COUNTS > 0, is_positive, weights, min_cover, passes, seed * 1009
    )
    assert np.diff(actual.condition_end_indices, prepend=0).tolist() == [
        *map(len, reference.rules),
        0,
    ]
    conditions = [list(condition) for rule in reference.rules for condition in rule]
    assert np.column_stack([actual.features, actual.ranges]).tolist() == conditions

    def find_first_matches(rows):
        reference.X = rows
        return np.argmax([reference.match_rule(rule) for rule in [*reference.rules, []]], axis=0)

    X_test = make_data_with_missing(seed + 1, missing_fraction=0.2)[0]
    matched_rules = find_first_matches(X)
    positive_rates = np.bincount(matched_rules, weights * is_positive) / np.bincount(
        matched_rules, weights
    )
    probabilities = actual.predict_proba(build_features(storage(X_test)))[:, 1]
    assert probabilities == pytest.approx(positive_rates[find_first_matches(X_test)], abs=1e-6)


def test_generating_rules_are_recovered_with_their_coverage():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(10, size=(600, 3)), columns=["links", "length", "hour"])
    X["sender"] = rng.choice(["friend", "shop", "unknown"], 600)
    first = (X["links"] >= 7) & (X["sender"] == "unknown")
    second = X["length"] <= 1
    model = RipperClassifier().fit(X, np.where(first | second, "spam", "ham"))
    assert model.n_rules_ == 3
    assert model.to_text().splitlines() == [
        f"if length <= 1 then spam ({second.sum()})",
        f"if links >= 7 and sender = unknown then spam ({(first & ~second).sum()})",
        f"otherwise ham ({(~first & ~second).sum()})",
    ]
    assert model.predict(X.assign(length=np.nan, links=np.nan)).tolist() == ["ham"] * 600


def test_iris_rules_cover_every_class_and_ignore_class_names():
    iris = load_iris(as_frame=True)
    X = iris.data
    y = iris.target_names[iris.target]
    model = RipperClassifier().fit(X, y)
    assert all(name in model.to_text() for name in iris.target_names)
    assert model.score(X, y) > 0.94
    renamed = RipperClassifier().fit(X, 2 - iris.target).predict(X)
    assert iris.target_names[2 - renamed].tolist() == model.predict(X).tolist()


def test_noise_yields_few_rules():
    sizes = [
        RipperClassifier()
        .fit(*make_classification_data(300, informative_count=0, seed=seed))
        .n_rules_
        for seed in range(5)
    ]
    assert np.mean(sizes) < 3


def test_random_state_determines_the_rules():
    X, y = make_data_with_missing(0, 400)
    texts = [RipperClassifier(random_state=seed).fit(X, y).to_text() for seed in (1, 2, 1)]
    assert texts[0] == texts[2] != texts[1]


@pytest.mark.parametrize("options", [{"passes": -1}, {"min_cover": 0}, {"passes": "two"}])
def test_invalid_parameter_is_named_in_error(options):
    with pytest.raises(InputError, match=next(iter(options))):
        RipperClassifier(**options).fit(*make_classification_data())


def test_accuracy_and_rule_count_match_weka_jrip(real_data):
    accuracy_differences = []
    sizes = []
    for file in sorted((real_data / "weka-reference").glob("*.json")):
        weka = json.loads(file.read_text())
        if weka["n_instances"] > 1000:  # benchmarks/weka_trees.py runs these too
            continue
        data = featsift.load(real_data / "uci" / weka["file"], weka["class_name"])
        features = fit_featurizer(data.table, FeatureOptions(kind="numeric"))[1]
        classes, y = np.unique(data.y, return_inverse=True)
        folds = np.array(list(weka["cv_folds_seed1"]), dtype=int)
        correct_count = 0
        for fold in np.unique(folds):
            train = np.flatnonzero(folds != fold)
            test = np.flatnonzero(folds == fold)
            rules = learn_rules(
                features.take(train), MulticlassTarget.from_codes(y[train], len(classes))
            )
            correct_count += np.sum(
                rules.predict_scores(features.take(test)).argmax(axis=1) == y[test]
            )
        accuracy_differences.append(
            100 * correct_count / len(y) - weka["JRip"]["cv_accuracy_seeds"][0]
        )
        sizes.append([RipperClassifier().fit(data.X, y).n_rules_, weka["JRip"]["n_rules"]])
    actual, expected = np.sum(sizes, axis=0)
    assert np.mean(accuracy_differences) > -0.5
    assert actual <= 1.2 * expected
