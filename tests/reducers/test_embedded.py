"""The embedded reducers against scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.svm import SVC
from support.datasets import make_classification_data

from featsift import FilterSelector, load, score_features
from featsift.api.scoring import build_training_sets
from featsift.data.convert import to_table
from featsift.reducers.base import RankingOptions
from featsift.reducers.catalog import find_reducer
from featsift.reducers.embedded.lasso import LogisticLassoPath
from featsift.targets.multiclass import MulticlassTarget


def make_graded_signal_data(row_count=400):
    """Return data whose first four columns have decreasing effect sizes."""
    X, y = make_classification_data(row_count, 10, informative_count=0)
    X[:, :4] += y[:, None] * [2.0, 1.4, 0.9, 0.5]
    return X, y


@pytest.mark.parametrize("to_storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("class_count", [2, 3])
def test_lasso_path_satisfies_kkt_conditions(to_storage, class_count):
    X, y = make_classification_data(100, 40, shift=0.8, class_count=class_count)
    y[:20] = 0
    target = MulticlassTarget.from_codes(y, class_count, balance=1)
    path = LogisticLassoPath(to_storage(X), target)
    for penalty in (0.1, 0.05, 0.02):
        path.solve(penalty)
        for label, row in enumerate(path.coefficients, start=class_count == 2):
            residuals = ((y == label) - expit(row[0] + X @ row[1:])) * target.weights / len(y)
            gradients = residuals @ X
            is_active = row[1:] != 0
            assert residuals.sum() == pytest.approx(0, abs=1e-4)
            assert gradients[is_active] == pytest.approx(
                penalty * np.sign(row[1:][is_active]), rel=1e-2
            )
            assert abs(gradients).max() < penalty * 1.01
    assert 3 < is_active.sum() < 40


@pytest.mark.parametrize("method", ["l1", "forest", "rfe", "boruta"])
def test_stronger_features_rank_first_with_higher_scores(method):
    selector = FilterSelector(method, 3).fit(*make_graded_signal_data())
    assert selector.order_.tolist() == np.argsort(-selector.scores_)[:3].tolist() == [0, 1, 2]


def test_forest_importances_approximate_scikit_learn():
    X, y = make_graded_signal_data()
    expected = RandomForestClassifier(100, random_state=0).fit(X, y).feature_importances_
    assert score_features(X, y, "forest") == pytest.approx(expected, abs=0.04)


def test_rfe_support_matches_scikit_learn():
    X, y = make_graded_signal_data()
    expected = RFE(SVC(kernel="linear"), n_features_to_select=4).fit(X / X.std(axis=0), y)
    assert FilterSelector("rfe", 4).fit(X, y).get_support().tolist() == expected.support_.tolist()


def test_boruta_selects_all_relevant_features_including_duplicates():
    X, y = make_classification_data(200, 15)
    X[:, 7] = X[:, 0]
    assert sorted(FilterSelector("boruta").fit(X, y).order_) == [0, 1, 2, 7]


def test_boruta_selects_interacting_features():
    X = np.random.default_rng(0).normal(size=(400, 6))
    assert sorted(FilterSelector("boruta").fit(X, X[:, 1] * X[:, 4] > 0).order_) == [1, 4]


@pytest.mark.slow
def test_boruta_finds_signal_in_high_dimensional_data(real_data):
    data = load(real_data / "wide/colon.mat")
    selected = FilterSelector("boruta").fit(data.X, data.y).order_
    assert len(selected) < 50 and score_features(data.X, data.y).argmax() in selected


@pytest.mark.parametrize("method", ["l1", "rfe", "boruta"])
def test_expired_deadline_returns_complete_ranking_and_warning(method):
    X, y = make_graded_signal_data()
    (training,) = build_training_sets(to_table(X), y, None, 0)[1]
    ranking = find_reducer(method).rank_features(training, RankingOptions(5, deadline=0.0))
    assert sorted(ranking.order) == list(range(10)) and set(ranking.order[:2]) == {0, 1}
    assert ranking.warning_records[0].code == "time-limit"
