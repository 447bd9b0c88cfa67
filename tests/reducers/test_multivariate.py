"""The multivariate reducers against reference implementations of their definitions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support.datasets import make_classification_data

from featsift import FilterSelector, score_features
from featsift.api.scoring import build_training_sets
from featsift.data.convert import to_table
from featsift.features.labeled_data import LabeledData
from featsift.reducers.base import RankingOptions
from featsift.reducers.catalog import find_reducer
from featsift.targets.multiclass import MulticlassTarget

SEEDS = st.integers(0, 10_000)


def compute_entropy(*columns):
    counts = np.unique(np.ravel_multi_index(columns, [99] * len(columns)), return_counts=True)[1]
    return -(counts / counts.sum() * np.log2(counts / counts.sum())).sum()


def compute_mutual_information(a, b):
    return compute_entropy(a) + compute_entropy(b) - compute_entropy(a, b)


def compute_conditional_information(x, y, condition):
    return (
        compute_entropy(x, condition)
        + compute_entropy(y, condition)
        - compute_entropy(x, y, condition)
        - compute_entropy(condition)
    )


def compute_symmetric_uncertainty(a, b):
    return 2 * compute_mutual_information(a, b) / (compute_entropy(a) + compute_entropy(b))


CRITERIA = {
    "mrmr": lambda x, y, selected_columns: (
        compute_mutual_information(x, y)
        - np.mean([compute_mutual_information(x, s) for s in selected_columns])
    ),
    "jmi": lambda x, y, selected_columns: np.mean(
        [compute_conditional_information(x, y, s) for s in selected_columns]
    ),
    "cmim": lambda x, y, selected_columns: min(
        compute_conditional_information(x, y, s) for s in selected_columns
    ),
}


def run_reference_greedy_selection(method, X, y, k):
    selected = []
    merits = []
    for _ in range(k):
        merit = np.array(
            [
                CRITERIA[method](x, y, X.T[selected])
                if selected
                else compute_mutual_information(x, y)
                for x in X.T
            ]
        )
        merit[selected] = -np.inf
        selected.append(int(merit.round(11).argmax()))
        merits.append(max(merit.max(), 0))
    return selected, merits


def make_discrete_data(seed, as_words=False, row_count=200):
    """Return small integer features with varying dependence on the class and on each other."""
    rng = np.random.default_rng(seed)
    y = rng.integers(rng.integers(2, 5), size=row_count)
    X = rng.integers(rng.integers(2, 7, size=10), size=(row_count, 10))
    for column in range(7):
        source = y if column < 4 else X[:, column - 4]
        X[:, column] = np.where(rng.random(row_count) < rng.uniform(0.4, 0.7), source, X[:, column])
    return (1 * (X == 1) if as_words else X)[:, rng.permutation(10)], y


def fit_selector(method, X, y, k=None, as_words=False):
    kind = {"kind": "words" if as_words else "numeric"}
    return FilterSelector(method, k, features=kind).fit(X, y)


@pytest.mark.parametrize("method", CRITERIA)
@given(seed=SEEDS, as_words=st.booleans())
def test_greedy_methods_match_their_definitions(method, seed, as_words):
    X, y = make_discrete_data(seed, as_words)
    selected, merits = run_reference_greedy_selection(method, X, y, 4)
    selector = fit_selector(method, sparse.csr_array(X) if seed % 2 else X, y, 4, as_words)
    assert selector.order_.tolist() == selected
    assert selector.scores_[selected] == pytest.approx(merits, abs=1e-9)


@given(seed=SEEDS)
def test_fcbf_matches_its_definition(seed):
    X, y = make_discrete_data(seed)
    expected = []
    for j in np.argsort([-compute_symmetric_uncertainty(x, y) for x in X.T]):
        if all(
            compute_symmetric_uncertainty(X[:, j], X[:, i])
            < compute_symmetric_uncertainty(X[:, j], y)
            for i in expected
        ):
            expected.append(j)
    assert fit_selector("fcbf", X, y).order_.tolist() == expected


@pytest.mark.parametrize("seed", range(5))
def test_cfs_matches_its_definition(seed):
    X, y = make_discrete_data(seed)
    relevance = np.array([compute_symmetric_uncertainty(x, y) for x in X.T])
    redundancy = np.array([[compute_symmetric_uncertainty(a, b) for a in X.T] for b in X.T])

    def compute_merit(subset):
        return relevance[subset].sum() / np.sqrt(redundancy[np.ix_(subset, subset)].sum())

    path = [[]]
    for _ in range(10):
        path.append(
            max(([*path[-1], j] for j in range(10) if j not in path[-1]), key=compute_merit)
        )
    assert fit_selector("cfs", X, y).order_.tolist() == max(path[1:], key=compute_merit)
    assert fit_selector("cfs", X, y, 10).order_.tolist() == path[-1]


def test_numeric_columns_use_mdl_bins_or_best_single_threshold():
    y = np.repeat([0, 1, 0], 30)
    X = np.column_stack([np.arange(90.0), np.random.default_rng(0).normal(size=90)])
    best_split_gain = max(
        compute_mutual_information(1 * (X[:, 1] > threshold), y) for threshold in X[:, 1]
    )
    assert score_features(X, y)[1] == 0
    assert score_features(X[:, :1], y, "mrmr") == pytest.approx([compute_entropy(y)])
    assert score_features(X[:, 1:], y, "mrmr") == pytest.approx([best_split_gain])


def test_missing_value_is_a_separate_category():
    X, y = make_discrete_data(1)
    X = np.where(np.random.default_rng(0).random(X.shape) < 0.1, 9, X)
    selector = fit_selector("jmi", np.where(X == 9, np.nan, X), y, 5)
    assert selector.order_.tolist() == run_reference_greedy_selection("jmi", X, y, 5)[0]


@pytest.mark.parametrize("method", ["jmi", "cmim"])
def test_selection_order_can_differ_from_score_order(method):
    rng = np.random.default_rng(0)
    X = 1 * (rng.random((400, 6)) < [0.5, 0.5, 0.5, 0.5, 0.5, 0.25])
    selector = fit_selector(method, X, X[:, 2] ^ X[:, 5], 2)
    assert selector.order_.tolist() == [2, 5]
    assert selector.scores_[5] > selector.scores_[2] > 0


def test_features_beyond_depth_and_shortlist_are_ranked():
    X, y = make_classification_data(column_count=40, shift=3)
    X[:, 5] = 1
    order = fit_selector("mrmr:depth=2:shortlist=10", X, y, 40).order_
    assert sorted(order) == list(range(40))
    assert order[0] < 3 and order[-1] == 5


def compute_reference_relieff(X, y, is_nominal, k, class_proportions):
    width = np.where(is_nominal, 1, np.ptp(X, axis=0))
    scores = np.zeros(X.shape[1])
    for row, row_label in enumerate(y):
        differences = np.where(is_nominal, X[row] != X, abs(X - X[row]) / width)
        order = np.argsort(differences.sum(axis=1).round(9), kind="stable")
        for label in np.unique(y):
            neighbors = [other for other in order if y[other] == label and other != row][:k]
            weight = (
                -1
                if label == row_label
                else class_proportions[label] / (1 - class_proportions[row_label])
            )
            if neighbors:
                scores += (
                    weight
                    * differences[neighbors].mean(axis=0)
                    * class_proportions[row_label]
                    / (y == row_label).sum()
                )
    return scores


@given(seed=SEEDS, balance=st.sampled_from([0, 1]), density=st.sampled_from([0.05, 1]))
def test_relieff_matches_its_definition(seed, balance, density):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat([0, 1, 2, 3], [30, 15, 3, 1]))
    X = rng.normal(size=(49, 13)) * (rng.random((49, 13)) < density)
    X[0] = 1
    X[:, 0] = rng.integers(4, size=49)
    is_nominal = np.arange(13) == 0
    X[1, 1:] = 0
    frame = pd.DataFrame(X).astype({0: "category"})
    features = build_training_sets(to_table(frame), y, None, 0)[1][0].features
    target = MulticlassTarget.from_codes(y, 4, balance)
    ranking = find_reducer("relieff:neighbours=5").rank_features(
        LabeledData.from_features(features, target), RankingOptions(3)
    )
    assert ranking.scores == pytest.approx(
        compute_reference_relieff(X, y, is_nominal, 5, target.class_proportions), abs=1e-6
    )


def test_relieff_binarizes_term_counts():
    X, y = make_discrete_data(3, as_words=True, row_count=80)
    counts = sparse.csr_array(X * np.arange(1, 81)[:, None])
    expected = compute_reference_relieff(X, y, np.ones(10, bool), 10, np.bincount(y) / 80)
    assert fit_selector("relieff", counts, y, 3, True).scores_ == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("density", [0.08, 1])
def test_relieff_imputes_missing_values_with_mean(density):
    X, y = make_classification_data(60, 12)
    X *= np.random.default_rng(1).random(X.shape) < density
    X[:5, 0] = np.nan
    imputed = np.nan_to_num(X, nan=np.nanmean(X[:, 0]))
    first, second = (fit_selector("relieff", matrix, y, 3).scores_ for matrix in (X, imputed))
    assert first == pytest.approx(second, abs=1e-6)


def test_relieff_finds_interaction_from_row_subsample():
    X = np.random.default_rng(0).normal(size=(3000, 12))
    y = X[:, 4] * X[:, 9] > 0
    assert set(fit_selector("relieff:queries=100", X, y, 2).order_) == {4, 9}


def test_relieff_finds_madelons_features(real_data):
    from sklearn.model_selection import cross_val_score
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from featsift import load

    data = load(real_data / "wide/madelon.mat")
    steps = make_pipeline(FilterSelector("relieff", 20), StandardScaler(), KNeighborsClassifier())
    assert cross_val_score(steps, data.X, data.y, cv=4).mean() > 0.89
