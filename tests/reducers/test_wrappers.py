import json
import os
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.datasets import (
    list_methods_accepting,
    make_classification_data,
    make_documents,
    make_mixed_frame,
    make_multilabel_documents,
)

from featsift import DataWarning, InputError, SiftClassifier, WrapperSelector, compare, load
from featsift.api.scoring import build_training_sets
from featsift.data.convert import to_table
from featsift.learners.catalog import LEARNERS, find_learner
from featsift.reducers.base import RankingOptions
from featsift.reducers.wrappers import deadline
from featsift.reducers.wrappers.evaluation import (
    SubsetEvaluation,
    SubsetEvaluator,
    get_classification_evaluator_class,
)
from featsift.reducers.wrappers.searches import FloatingSearch, ForwardSearch, find_race_survivors
from featsift.stats.resampling import assign_folds
from featsift.targets.multiclass import MulticlassTarget

SEARCHES = ["race", "forward", "floating"]
parametrize_searches = pytest.mark.parametrize("search", SEARCHES)


def select_indices(X, y, *arguments, **options):
    return WrapperSelector(*arguments, **options).fit(X, y).order_.tolist()


def make_inner_folds(y, fold_count):
    return PredefinedSplit(assign_folds(y, np.arange(len(y)), fold_count, 0))


@parametrize_with_checks([WrapperSelector(k=1, folds=3)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [("1nn", 1e-9), ("knn:k=4", 1e-9), ("svm:C=1", 0.03), ("svm:C=1:scaling=range", 0.03)],
)
@pytest.mark.parametrize("class_count", [2, 3])
def test_kernel_evaluators_match_generic_evaluator(name, tolerance, class_count):
    frame, y = make_mixed_frame(90)
    frame = frame.drop(columns="note").assign(ties=np.arange(90) % 4)
    y = np.where(np.arange(90) % 5 < class_count - 2, "other", y)
    by_class = np.argsort(y, kind="stable")
    training = build_training_sets(to_table(frame.iloc[by_class]), y[by_class], None, 0)[1][0]
    learner = find_learner(name)
    target = MulticlassTarget.from_codes(training.target.y, class_count, balance=1.0)
    arguments = training.features, target, training.make_splits(3, 1, 0), learner, RankingOptions(1)
    kernel_evaluator = get_classification_evaluator_class(learner, training.features)(*arguments)
    assert type(kernel_evaluator) is not SubsetEvaluator
    subsets = [(), (0,), (1,), (4,), (1, 0), (1, 3), (1, 4), (1, 4, 2)]
    for fold in range(3):
        expected = SubsetEvaluator(*arguments).predict_fold(subsets, fold)
        assert kernel_evaluator.predict_fold(subsets, fold) == pytest.approx(
            expected, abs=tolerance
        )


def test_forward_selection_matches_scikit_learn():
    X, y = make_classification_data(300, 6, 4, shift=0.8)
    reference = SequentialFeatureSelector(
        KNeighborsClassifier(1), n_features_to_select=3, cv=make_inner_folds(y, 3)
    )
    expected = reference.fit(minmax_scale(X), y).get_support(indices=True).tolist()
    assert sorted(select_indices(X, y, "1nn", "forward", 3, 3)) == expected


def test_scores_sum_to_cross_validated_error_reduction():
    X, y = make_classification_data(column_count=8)
    selector = WrapperSelector("1nn", k=2, folds=4).fit(X, y)
    selected_columns = minmax_scale(selector.transform(X))
    error = (
        cross_val_predict(KNeighborsClassifier(1), selected_columns, y, cv=make_inner_folds(y, 4))
        != y
    ).mean()
    assert selector.scores_.sum() == pytest.approx(0.5 - error)


@pytest.mark.parametrize("seed", range(3))
def test_race_elimination_matches_paired_t_test(seed):
    rng = np.random.default_rng(seed)
    losses = rng.random(40) + rng.normal(0, 0.2, (12, 40)) + np.linspace(0, 0.3, 12)[:, None]
    is_dominated = [
        any(a.mean() > b.mean() and stats.ttest_rel(a, b).pvalue < 0.001 for b in losses)
        for a in losses
    ]
    assert 0 < sum(is_dominated) < 11
    assert (
        ~find_race_survivors(losses.sum(axis=1), losses @ losses.T, 40, True)
    ).tolist() == is_dominated


def test_race_resolves_tie_in_favor_of_earlier_subset():
    losses = np.tile(np.random.default_rng(0).random(40), (3, 1)) - [[0], [0], [0.0005]]
    sums = losses.sum(axis=1)
    products = losses @ losses.T
    assert find_race_survivors(sums, products, 40, True).tolist() == [True, False, False]
    assert find_race_survivors(sums, products, 40, False).all()


@pytest.mark.parametrize("name", ["iris", "vote", "diabetes"])
def test_race_with_c45_approximates_weka(real_data, name):
    lines = (real_data / "weka-reference/racesearch.jsonl").read_text().splitlines()
    weka = next(run for run in map(json.loads, lines) if run["file"] == f"{name}.arff")
    data = load(real_data / f"uci/{name}.arff")
    dummy_loss = 1 - ((np.unique(data.y, return_counts=True)[1] / len(data.y)) ** 2).sum()
    fits = [WrapperSelector("c45", "race", random_state=s).fit(data.X, data.y) for s in range(5)]
    sizes = [len(selector.order_) for selector in fits]
    assert np.median(sizes) == pytest.approx(len(weka["indices"]), abs=1)
    merits = [dummy_loss - selector.scores_.sum() for selector in fits]
    assert np.median(merits) == pytest.approx(weka["merit"], abs=0.02)


@parametrize_searches
@pytest.mark.parametrize("learner", ["knn", "svm"])
def test_informative_columns_are_selected(search, learner):
    X, y = make_classification_data(300, 20, shift=1.4)
    selected = select_indices(X[:, ::-1], y, learner, search)
    assert set(selected[:3]) == {17, 18, 19}
    assert len(selected) <= 7


@pytest.mark.parametrize(
    "learner", [*list_methods_accepting("classes", LEARNERS), LinearDiscriminantAnalysis()], ids=str
)
def test_every_learner_can_be_wrapped(learner):
    X, y = make_classification_data(80, 4, 1, shift=3)
    assert select_indices(X[:, ::-1], y, learner, "race", 1, 3) == [3]


@parametrize_searches
def test_duplicate_and_constant_columns_rank_last(search):
    X, y = make_classification_data(200, 2, 2, shift=1.0)
    strong = X[:, 0] + y
    X = np.column_stack([np.ones(200), strong, -1000 * strong, X[:, 1]])
    assert select_indices(X, y, "svm", search, 2) == [1, 3]
    with pytest.warns(DataWarning, match="only 4 features"):
        assert select_indices(X, y, "svm", search, 9) == [1, 3, 2, 0]


@parametrize_searches
def test_all_informative_columns_are_selected_by_stopping_rule(search):
    assert len(select_indices(*make_classification_data(600, 4, 4, shift=1.0), "svm", search)) == 4


@pytest.mark.parametrize("search", [*SEARCHES, "race:subsets=30", "forward:shortlist=10"])
def test_no_noise_column_is_selected(search):
    X, y = make_classification_data(100, 60, 0)
    with pytest.warns(DataWarning, match="no-useful-feature"):
        assert select_indices(X, y, "1nn", search) == []


@parametrize_searches
def test_run_finds_no_signal_in_noise(search):
    model = SiftClassifier(reducers=search, learners="1nn", levels="3,auto", repeats=1)
    result = model.fit(*make_classification_data(100, 60, 0)).result_.to_dict()
    assert result["verdict"] == "no-signal"
    assert result["estimate"]["low"] < 0.5 < result["estimate"]["high"]


def test_selection_on_all_rows_inflates_score_on_noise():
    X, y = make_classification_data(100, 60, 0)
    configuration = compare(X, y, "forward", 6, "1nn", 10, select_on_all_rows=True).to_dict()[
        "cells"
    ][0]
    assert configuration["score"] < 0.6 < 0.65 < configuration["score_selected_on_all_rows"]


def test_random_subset_race_finds_interacting_pair():
    X = np.random.default_rng(0).normal(size=(200, 8))
    y = (X[:, 2] > 0) ^ (X[:, 6] > 0)
    assert sorted(select_indices(X, y, "1nn", "race:subsets=300")) == [2, 6]
    assert sorted(select_indices(X, y, "1nn", "race:subsets=300", 2)) == [2, 6]


def test_floating_search_removes_first_selected_feature():
    errors = {(0,): 0.3, (0, 1): 0.25, (0, 1, 2): 0.1, (1, 2): 0.12}

    class StubEvaluator:
        features = range(4)

        def find_best_subset(self, subsets):
            row_errors = [np.full(9, errors.get(tuple(sorted(s)), 0.4)) for s in subsets]
            return min(
                map(
                    SubsetEvaluation,
                    subsets,
                    row_errors,
                    row_errors,
                    [0] * len(row_errors),
                    strict=True,
                ),
                key=lambda t: t.sort_key,
            )

    forward = ForwardSearch(StubEvaluator())
    floating = FloatingSearch(StubEvaluator())
    for _ in range(3):
        forward.run_step()
        floating.run_step()
    assert (forward.best_by_size[2].subset, floating.best_by_size[2].subset) == ((0, 1), (1, 2))


def test_wrapper_supports_text_nominal_missing_and_multilabel_data():
    texts, y = make_documents()
    with pytest.warns(DataWarning, match="shortlisted: .* best 10 of 152"):
        selector = WrapperSelector("bayes", "forward:shortlist=10", 1, 3).fit(texts, y)
    assert set(selector.get_feature_names_out()) <= {"meeting", "pills"}
    frame, y = make_mixed_frame()
    selected_columns = WrapperSelector("knn", k=2).fit_transform(frame.drop(columns="note"), y)
    assert list(selected_columns.columns) == ["size", "colour"]
    selector = WrapperSelector("c45", "race:shortlist=4", folds=3).fit(*make_multilabel_documents())
    assert set(selector.get_feature_names_out()) == {"corn", "oil", "ship"}


@parametrize_searches
def test_selection_is_invariant_to_sparsity_and_class_names(search):
    X, y = make_classification_data(column_count=12, class_count=3)
    expected = select_indices(X, y, "1nn", search, 4)
    assert select_indices(sparse.csr_array(X), y, "1nn", search, 4) == expected
    assert select_indices(X, np.array(["z", "a", "m"])[y], "1nn", search, 4) == expected


def test_row_subsampling_emits_warning():
    with pytest.warns(DataWarning, match="rows-sampled: .* on 100 of 400 rows"):
        assert select_indices(
            *make_classification_data(400, 5, 1, shift=4), "1nn", "forward:rows=100", 1
        ) == [0]


def test_the_time_limit_keeps_the_best_subset_so_far(monkeypatch):
    X, y = make_classification_data()
    expected = select_indices(X, y, "1nn", k=2)
    original_run_step = ForwardSearch.run_step

    def run_step(search):
        original_run_step(search)
        if len(search.current_subset) == 2:
            monkeypatch.setattr(deadline.time, "time", lambda: 1e12)

    monkeypatch.setattr(ForwardSearch, "run_step", run_step)
    with pytest.warns(DataWarning, match="search-time-limit: .* after 2 steps"):
        assert select_indices(X, y, "1nn", k=10, time_limit=1000) == expected


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_keeps_the_best_subset_so_far(monkeypatch):
    X, y = make_classification_data(600, 200)
    expected = select_indices(X, y, "1nn", k=2)
    original_run_step = ForwardSearch.run_step

    def run_step(search):
        if len(search.current_subset) == 2:
            threading.Timer(0.002, os.kill, [os.getpid(), signal.SIGINT]).start()
        original_run_step(search)

    monkeypatch.setattr(ForwardSearch, "run_step", run_step)
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.warns(DataWarning, match="interrupted"):
            selected = select_indices(X, y, "1nn", k=150)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert selected[:2] == expected
    assert len(selected) < 150


def test_progress_is_logged_only_when_enabled(capsys, monkeypatch, cli):
    X, y = make_classification_data(column_count=5)
    select_indices(X, y, "1nn", k=2, verbose=True)
    assert capsys.readouterr().err.splitlines()[-1] == "forward: has picked 2 of 5 candidates"
    monkeypatch.setattr(deadline, "_PROGRESS_INTERVAL_SECONDS", -1)
    select_indices(X, y, "1nn", k=1, verbose=False)
    assert not capsys.readouterr().err
    pd.DataFrame(X).add_prefix("gene").assign(label=y).to_csv("d.csv", index=False)
    options = ["--reducers", "forward", "--levels", "2", "--learners", "1nn", "--jobs", "1"]
    assert "forward: has picked 1 of 5 candidates" in cli("compare", "d.csv", *options).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search": "ig"}, "no search 'ig'"),
        ({"search": "forward:subsets=9"}, "no option of forward"),
        ({"learner": "nn1"}, "no learner"),
        ({"learner": KNeighborsClassifier}, "instance"),
        ({"k": 0}, "k must"),
        ({"folds": 1}, "Invalid `folds`"),
        ({"time_limit": -1}, "Invalid `time_limit`"),
    ],
)
def test_invalid_arguments_raise_input_error(options, message):
    with pytest.raises(InputError, match=message):
        WrapperSelector(**options).fit(*make_classification_data())
