"""Selectors and the wrappers' inner folds follow `groups` and a user's splits."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from featsift import DataWarning, FilterSelector, InputError, SiftClassifier, WrapperSelector
from featsift.reducers.embedded import boosted
from featsift.reducers.wrappers.evaluation import SubsetEvaluator

PATIENT_COUNT = 40
VISIT_COUNT = 5


def generate_visits():
    """Return visits whose `constant` identifies the patient and leaks under ungrouped folds."""
    rng = np.random.default_rng(0)
    patients = rng.permutation(np.repeat(np.arange(PATIENT_COUNT), VISIT_COUNT))
    y = patients % 2
    constant = rng.permutation(PATIENT_COUNT)[patients] + 0.5
    X = pd.DataFrame({"constant": constant, "signal": 2.5 * y + rng.normal(size=len(y))})
    return X, y, patients


def select_features(selector, X, y, **fit_parameters):
    return selector.fit(X, y, **fit_parameters).get_feature_names_out().tolist()


@pytest.fixture
def inner_splits(monkeypatch):
    """Record the values of `constant` on both sides of each split that a wrapper evaluates."""
    recorded = []
    initialize = SubsetEvaluator.__init__

    def record_splits(self, features, target, splits, *arguments):
        values = features.columns[:, 0]
        recorded.extend((set(values[split.train]), set(values[split.test])) for split in splits)
        initialize(self, features, target, splits, *arguments)

    monkeypatch.setattr(SubsetEvaluator, "__init__", record_splits)
    return recorded


@pytest.mark.parametrize("search", ["forward", "floating", "race", "forward:rows=150"])
@pytest.mark.filterwarnings("ignore:rows-sampled")
def test_wrapper_rejects_a_patient_constant_under_grouped_folds(search):
    X, y, patients = generate_visits()
    splits = list(GroupKFold(5).split(X, y, patients))
    assert select_features(WrapperSelector(search=search, k=1), X, y) == ["constant"]
    for folds, groups in [(splits, None), (5, patients), (GroupKFold(5), patients)]:
        selector = WrapperSelector(search=search, k=1, folds=folds)
        assert select_features(selector, X, y, groups=groups) == ["signal"]


def test_wrapper_evaluates_exactly_the_predefined_splits_without_zero_weight_rows(inner_splits):
    X, y, patients = generate_visits()
    splits = list(GroupShuffleSplit(3, random_state=0).split(X, y, patients))
    weights = (patients >= 4).astype(float)
    WrapperSelector(k=1, folds=splits).fit(X, y, weights)
    expected = [
        tuple(set(X["constant"][rows[weights[rows] > 0]]) for rows in split) for split in splits
    ]
    assert inner_splits == expected


@pytest.mark.parametrize("selector", [WrapperSelector(k=1), FilterSelector("anova", k=1)])
def test_a_group_column_is_not_a_feature(selector):
    X, y, patients = generate_visits()
    X.insert(0, "patient", patients + 1000 * y)
    assert select_features(selector, X, y, groups="patient") == ["signal"]
    assert selector.get_support().tolist() == [False, False, True]
    assert selector.transform(X).equals(X[["signal"]])


def test_filter_selector_passes_groups_to_a_method_that_cross_validates(monkeypatch):
    X, y, patients = generate_visits()
    group_counts = []
    make_splits = boosted.LabeledData.make_splits

    def record_group_count(labeled_data, *arguments):
        group_counts.append(labeled_data.resampling.group_count)
        return make_splits(labeled_data, *arguments)

    monkeypatch.setattr(boosted.LabeledData, "make_splits", record_group_count)
    FilterSelector("boosting:swaps=1", k=1).fit(X, y, groups=patients)
    assert set(group_counts) == {PATIENT_COUNT}


def test_groups_reach_a_selector_through_metadata_routing():
    X, y, patients = generate_visits()
    with sklearn.config_context(enable_metadata_routing=True):
        selector = WrapperSelector(k=1).set_fit_request(groups=True)
        pipeline = make_pipeline(selector, KNeighborsClassifier())
        scores = cross_val_score(pipeline, X, y, cv=GroupKFold(4), params={"groups": patients})
    assert scores.mean() > 0.8


@pytest.mark.parametrize("source", ["groups", "splits"])
def test_inner_folds_of_a_grouped_run_never_split_a_patient(inner_splits, source):
    X, y, patients = generate_visits()
    folds = 4 if source == "groups" else list(GroupKFold(4).split(X, y, patients))
    model = SiftClassifier(
        reducers="forward", max_features=1, learners="1nn", folds=folds, effort="quick"
    )
    model.fit(X, y, groups=patients if source == "groups" else "none")
    assert inner_splits
    assert all(train.isdisjoint(test) for train, test in inner_splits)
    assert model.result_.selected == ["signal"]


def test_invalid_groups_and_splits_are_reported():
    X, y, patients = generate_visits()
    with pytest.raises(InputError, match="one value for each"):
        FilterSelector(k=1).fit(X, y, groups=patients[:-1])
    with pytest.raises(InputError, match="could not split"):
        WrapperSelector(k=1, folds=GroupKFold(3)).fit(X, y)
    with pytest.warns(DataWarning, match="split-relatives"):
        WrapperSelector(k=1, folds=KFold(3)).fit(X, y, groups=patients)
