"""The default plan of `run`, and the options that bound it."""

import time

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import RidgeClassifier
from support.datasets import QUICK_OPTIONS, make_classification_data, make_documents

from featsift import InputError, SiftClassifier, score_features
from featsift.diagnostics.stability import compute_nogueira_index
from featsift.features.featurizer import FeatureOptions
from featsift.learners import ridge
from featsift.search import pruning, racing
from featsift.search.options import parse_search_options
from featsift.search.planner import build_search_plan
from featsift.targets.multiclass import MulticlassTarget
from featsift.workflows.preparation import prepare_data, to_dataset


def fit_result_dict(X, y, **options):
    return SiftClassifier(**options).fit(X, y).result_.to_dict()


def build_plan(X, y, **options):
    return build_search_plan(
        prepare_data(to_dataset(X, y), FeatureOptions()).train_data, parse_search_options(**options)
    )


@pytest.mark.slow
def test_default_plan_finds_interacting_columns():
    X = np.random.default_rng(0).normal(size=(200, 12))
    summary = fit_result_dict(X, X[:, 3] * X[:, 7] > 0, repeats=1)
    assert set(summary["selected"]) == {"x3", "x7"}
    assert summary["estimate"]["value"] > 0.85


@pytest.mark.parametrize("data", [make_classification_data(60, 12), make_documents(60)])
def test_higher_effort_adds_configurations_without_failures(data):
    sizes = [
        len(build_plan(*data, effort=effort).configurations)
        for effort in ("quick", "normal", "thorough")
    ]
    assert sizes[0] < sizes[1] < sizes[2]
    summary = fit_result_dict(*data, effort="thorough", repeats=1, folds=2, levels=[2])
    assert not [text for text in summary["warnings"] if text.startswith("failed-cell")]


def test_specified_methods_have_no_penalty():
    specified_plan = build_plan(
        *make_classification_data(), reducers="chi,fcbf", learners="knn,svm", weighting="0,1"
    )
    assert {
        configuration.loss_penalty_factor for configuration in specified_plan.configurations
    } == {1}
    assert {
        configuration.reducer.name
        for configuration in specified_plan.configurations
        if configuration.subset_size.is_auto
    } == {"fcbf"}


@pytest.mark.parametrize(
    ("data_options", "options", "expected"),
    [
        ({}, {}, True),
        ({}, {"tolerance": 0}, False),
        ({"row_count": 500}, {}, False),
        ({"informative_count": 200, "shift": 0.3}, {}, False),
    ],
    ids=["sparse-signal", "zero-tolerance", "many-rows", "dense-signal"],
)
def test_stopping_rule_is_preferred_for_sparse_signal_on_few_rows(data_options, options, expected):
    X, y = make_classification_data(column_count=200, **data_options)
    assert build_plan(X, y, **options).prefers_auto_size == expected


def test_max_features_overrides_keep_all_and_counts_forced_features():
    summary = fit_result_dict(
        *make_classification_data(400, 20, 19, shift=0.6),
        **QUICK_OPTIONS,
        max_features=4,
        keep="x19",
    )
    assert summary["verdict"] == "keep-all"
    assert summary["choice"]["n_features"] <= 4
    assert "x19" in summary["selected"]
    assert summary["estimate"]["value"] < summary["all_features"]["value"]


@pytest.mark.parametrize(
    "options", [{"levels": [5]}, {"reducers": "pca1"}, {"keep": ["x0", "x1", "x2"]}]
)
def test_plan_exceeding_max_features_is_rejected(options):
    with pytest.raises(InputError, match="max_features"):
        fit_result_dict(*make_classification_data(), max_features=2, **options)


def test_max_features_may_equal_forced_count():
    assert fit_result_dict(*make_classification_data(), **QUICK_OPTIONS, max_features=1, keep="x1")[
        "selected"
    ] == ["x1"]


def test_expired_time_limit_still_gives_verdict(monkeypatch):
    clock = iter(range(10**9))
    monkeypatch.setattr(time, "time", lambda: next(clock))
    summary = fit_result_dict(*make_classification_data(), time_limit=1)
    assert any(text.startswith("time-limit") for text in summary["warnings"])
    assert {"x0", "x1", "x2"} <= set(summary["selected"])
    assert {curve["learner"] for curve in summary["curves"]} == {"blend"}


@pytest.mark.slow
def test_time_limit_reserves_time_for_scoring(monkeypatch):
    """On this clock fitting is free, and scoring costs a second for each candidate and row."""
    now = [1.0]
    assemble_predictions = racing.assemble_predictions

    def assemble_slowly(*arguments):
        predictions = assemble_predictions(*arguments)
        now[0] += len(predictions.scores) * len(predictions.rows)
        return predictions

    def measure_fit(limit):
        start = now[0]
        summary = fit_result_dict(
            *make_classification_data(), repeats=1, time_limit=limit, effort="thorough"
        )
        return now[0] - start, any(text.startswith("time-limit") for text in summary["warnings"])

    monkeypatch.setattr(time, "time", lambda: now[0])
    monkeypatch.setattr(racing, "assemble_predictions", assemble_slowly)
    unrestricted, _ = measure_fit(10**8)
    assert measure_fit(2 * unrestricted) == (unrestricted, False)
    elapsed, is_truncated = measure_fit(0.7 * unrestricted)
    assert is_truncated
    assert elapsed <= 0.7 * unrestricted


@pytest.mark.slow
def test_pruning_preserves_selection_and_estimate(monkeypatch):
    data = make_classification_data(300, 200)
    options = {"reducers": "anova,random", "learners": "svm,knn"}
    pruned = fit_result_dict(*data, **options, repeats=1)
    monkeypatch.setattr(pruning, "PRUNING_Z_THRESHOLD", np.inf)
    unrestricted = fit_result_dict(*data, **options, repeats=1)
    assert min(point["n_rows"] for curve in pruned["curves"] for point in curve["points"]) < 300
    assert pruned["choice"] == unrestricted["choice"]
    assert pruned["estimate"]["value"] == pytest.approx(
        unrestricted["estimate"]["value"], abs=0.002
    )


@pytest.mark.slow
def test_nested_validation_agrees_with_corrected_estimate():
    summary = fit_result_dict(
        *make_classification_data(150, 100), **QUICK_OPTIONS, validation="nested"
    )
    nested_estimate = summary["nested"]["estimate"]
    assert nested_estimate["low"] < summary["estimate"]["value"] < nested_estimate["high"]


def test_noisy_copy_is_substitute_of_stable_feature():
    X, y = make_classification_data(200, 10, 1, shift=2.5)
    noisy_copy = X[:, 0] + np.random.default_rng(1).normal(0, 0.7, 200)
    frame = pd.DataFrame(X).add_prefix("c").assign(noisy_copy=noisy_copy)
    (feature,) = fit_result_dict(frame, y, **QUICK_OPTIONS, max_features=1)["features"]
    assert (feature["name"], feature["stand_ins"]) == ("c0", ["noisy_copy"])
    assert feature["frequency"] > 0.9


def test_nogueira_index_matches_worked_example():
    # The sets {a, b} and {a, c} of four features: variances 0, 1/2, 1/2, 0 against 1/4.
    assert compute_nogueira_index(np.array([1, 0.5, 0.5, 0]), 2) == pytest.approx(0)
    assert compute_nogueira_index(np.array([1.0, 1, 0, 0]), 2) == 1


@pytest.mark.parametrize("gram_rows", [0, 1000])
@pytest.mark.parametrize("class_count", [2, 3])
def test_ridge_matches_scikit_learn(monkeypatch, gram_rows, class_count):
    monkeypatch.setattr(ridge, "MAX_GRAM_ROWS", gram_rows)
    X, y = make_classification_data(50, 8, class_count=class_count)
    target = MulticlassTarget.from_codes(y, class_count, 1.0)
    with_bias = np.column_stack([X, np.ones(50)])
    reference = RidgeClassifier(0.5, fit_intercept=False).fit(with_bias, y, target.weights)
    actual = ridge.RidgeClassification().fit(X, target, {"C": 2.0}, 0).predict_scores(X)
    expected = reference.decision_function(with_bias)
    assert (actual[:, 1] if class_count == 2 else actual) == pytest.approx(expected, abs=1e-4)


def test_soft_information_gain_matches_worked_example():
    # Three times in each row of one class is 3/4 present there: H(3/8) - H(3/4) / 2.
    X = sparse.csr_array(np.repeat([[3, 1], [0, 0]], 4, axis=0))
    scores = score_features(X, np.repeat([0, 1], 4), "soft-ig", features={"kind": "words"})
    assert scores == pytest.approx([0.548795, 0.311278], abs=1e-6)
