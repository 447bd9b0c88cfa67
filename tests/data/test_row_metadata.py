"""The groups, times, weights and split of a loaded data set reach `fit(data.X, data.y)`."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest

import featsift
from featsift.errors import InputError
from featsift.workflows.preparation import to_dataset
from tests.support.datasets import QUICK_OPTIONS

ROLE_OPTIONS = {"group": "cow", "time": "day", "weights": "w", "split": "part"}


@pytest.fixture
def load(tmp_path):
    rng = np.random.default_rng(0)
    cows = np.repeat(np.arange(30), 5)
    frame = pd.DataFrame(rng.normal(size=(30, 6))[cows] + rng.normal(0, 0.5, (150, 6)))
    frame = frame.add_prefix("m").assign(
        cow=cows,
        day=rng.permutation(150),
        w=rng.integers(1, 4, 150),
        part=np.where(cows < 24, "train", "test"),
        label=np.where(frame[0] + frame[1] + rng.normal(size=150) > 0, "a", "b"),
    )

    def load_with_roles(*roles):
        options = {role: ROLE_OPTIONS[role] for role in roles}
        unused_columns = [name for role, name in ROLE_OPTIONS.items() if role not in roles]
        frame.drop(columns=unused_columns).to_csv(tmp_path / "data.csv", index=False)
        return featsift.load(tmp_path / "data.csv", **options)

    return load_with_roles


@pytest.mark.filterwarnings("ignore::featsift.DataWarning")
@pytest.mark.parametrize(
    ("role", "argument"),
    [("group", "groups"), ("time", "time"), ("weights", "sample_weight"), ("split", "is_test")],
)
def test_fit_uses_the_roles_of_the_loaded_data(load, role, argument):
    def fit_probabilities(X, y, **row_arguments):
        model = featsift.SiftClassifier(**QUICK_OPTIONS).fit(X, y, **row_arguments)
        return model.predict_proba(X)

    data = load(role)
    X = pd.DataFrame(data.X.to_numpy(), columns=data.X.columns)
    expected = fit_probabilities(X, data.y.copy(), **{argument: getattr(data, argument)})
    np.testing.assert_array_equal(fit_probabilities(data.X, data.y), expected)
    assert not np.array_equal(fit_probabilities(X, data.y.copy()), expected)


def test_either_attribute_carries_the_roles_and_arguments_override_them(load):
    data = load("group")
    np.testing.assert_array_equal(to_dataset(data.X.to_numpy(), data.y).groups, data.groups)
    np.testing.assert_array_equal(to_dataset(data.X, data.y == "a").groups, data.groups)
    assert to_dataset(data.X, data.y, groups="none").groups is None


def test_subset_of_rows_without_its_groups_is_rejected(load):
    data = load("group")
    with pytest.raises(InputError, match=r"groups=data.groups\[rows\].*groups='none'"):
        to_dataset(data.X[:100], data.y[:100])
    assert len(to_dataset(data.X[:100], data.y[:100], data.groups[:100]).groups) == 100


def test_selector_and_tree_use_the_loaded_weights(load):
    data = load("weights")
    X = data.X.copy()
    y = data.y.copy()
    selector = featsift.FilterSelector()
    expected_scores = selector.fit(X, y, data.sample_weight).scores_
    np.testing.assert_array_equal(selector.fit(data.X, data.y).scores_, expected_scores)
    tree = featsift.C45Classifier()
    expected = tree.fit(X, y, data.sample_weight).predict_proba(X)
    np.testing.assert_array_equal(tree.fit(data.X, data.y).predict_proba(X), expected)


def test_roles_outlive_the_data_set_but_not_its_attributes(load):
    data = load("group")
    X, y = data.X, data.y
    groups_reference = weakref.ref(data.groups)
    del data
    assert to_dataset(X, y).groups is not None
    del X, y
    gc.collect()
    assert groups_reference() is None


@pytest.mark.filterwarnings("ignore::featsift.DataWarning")
def test_compare_accepts_a_subset_only_with_its_groups(load):
    data = load("group")
    options = {"reducers": "ig", "learners": "ridge", "folds": 3}
    with pytest.raises(InputError, match="loaded with `groups`"):
        featsift.compare(data.X[:100], data.y[:100], **options)
    result = featsift.compare(data.X[:100], data.y[:100], groups=data.groups[:100], **options)
    assert result.to_dict()["datasets"]
