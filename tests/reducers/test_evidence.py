"""The `evidence` reducer on planted effects, on noise, and through each interface."""

import json

import numpy as np
import pandas as pd
import pytest
from support.datasets import build_features, make_data_with_missing

from featsift import FilterSelector
from featsift.reducers.embedded.term_basis import TermBasis

EFFECTS = {
    "line": (lambda frame: frame.c3, {"c3"}),
    "u-shape": (lambda frame: frame.c3.abs(), {"c3"}),
    "step": (lambda frame: frame.c3 > 0.5, {"c3"}),
    "product": (lambda frame: frame.c3 * frame.c8, {"c3", "c8"}),
    "category": (lambda frame: frame.color.isin(["green", "red"]), {"color"}),
    "missingness": (lambda frame: frame.incomplete.isna(), {"incomplete"}),
}
parametrize_tasks = pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])


def make_noise_frame(row_count=400, seed=0):
    """Return independent columns, of which one is nominal and one has missing values."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, 18))).add_prefix("c")
    return frame.assign(
        color=rng.choice(["blue", "green", "orange", "red", "white"], row_count),
        incomplete=np.where(rng.random(row_count) < 0.3, np.nan, rng.normal(size=row_count)),
    )


def make_target(task, signal, seed=0):
    """Return `signal` plus standard normal noise, or equal-frequency classes of that sum."""
    values = np.asarray(signal) + np.random.default_rng([seed, 1]).normal(size=len(signal))
    if task == "regression":
        return values
    return pd.qcut(values, 2 if task == "binary" else 3, labels=False)


def select_feature_names(frame, y, k=None, **fit_options):
    selector = FilterSelector("evidence", k).fit(frame, y, **fit_options)
    return selector.names_[selector.order_].tolist()


@parametrize_tasks
@pytest.mark.parametrize("effect", EFFECTS)
def test_planted_effect_is_selected_first(task, effect):
    compute_signal, expected = EFFECTS[effect]
    frame = make_noise_frame()
    signal = compute_signal(frame).astype(float)
    selected = select_feature_names(frame, make_target(task, signal / signal.std()))
    assert set(selected[: len(expected)]) == expected
    assert len(selected) <= len(expected) + 2  # at most one false product


@parametrize_tasks
def test_noise_columns_are_rarely_selected(task):
    selections = [
        select_feature_names(make_noise_frame(seed=seed), make_target(task, np.zeros(400), seed))
        for seed in range(12)
    ]
    # At 400 rows the nominal false discovery rate is 0.11 for classes and 0.04 for regression.
    assert sum(map(bool, selections)) <= 3


@parametrize_tasks
def test_copies_and_proxies_are_not_selected(task):
    frame = make_noise_frame()
    y = make_target(task, 1.5 * frame.c0 + frame.c1)
    frame = frame.assign(c2=frame.c0, c3=frame.c0 + frame.c1 + frame.c3)
    assert select_feature_names(frame, y) == ["c0", "c1"]


@parametrize_tasks
def test_scores_are_invariant_to_monotone_transforms(task):
    frame = make_noise_frame().drop(columns="color")
    y = make_target(task, frame.c0 + frame.c1.abs())
    original, transformed = (
        FilterSelector("evidence").fit(X, y).scores_ for X in (frame, np.exp(2 * frame))
    )
    assert transformed == pytest.approx(original)


def test_sample_weight_determines_selected_feature():
    frame = make_noise_frame()
    is_first_half = np.arange(400) < 200
    y = make_target("regression", np.where(is_first_half, frame.c0, frame.c1))
    for mask, expected in [(is_first_half, "c0"), (~is_first_half, "c1")]:
        weights = np.where(mask, 1, 0.01)
        selected = select_feature_names(frame, y, sample_weight=weights)
        assert {"c0", "c1"} & set(selected) == {expected}


def test_rows_of_one_group_count_as_one_observation():
    groups = np.repeat(np.arange(80), 8)
    frame = make_noise_frame(80).iloc[groups].reset_index(drop=True)
    y = make_target("regression", np.zeros(80))[groups]
    assert select_feature_names(frame, y, groups=groups) == []


def test_fixed_size_is_filled_with_rejected_features():
    frame = make_noise_frame()
    selected = select_feature_names(frame, make_target("regression", frame.c5), k=4)
    assert selected[0] == "c5"
    assert len(set(selected)) == 4


def test_basis_columns_of_each_term_are_centered_and_orthonormal():
    basis = TermBasis.from_features(build_features(make_data_with_missing(0)[0]))
    assert set(basis.term_features) == set(range(5))
    assert basis.columns.sum(axis=1) == pytest.approx(0, abs=1e-3)
    for start, stop in zip(basis.term_starts, basis.term_stops, strict=True):
        columns = basis.columns[start:stop]
        assert columns @ columns.T == pytest.approx(np.eye(stop - start), abs=1e-3)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_rank_and_compare_find_product(cli, tmp_path, task):
    frame = make_noise_frame(300)
    frame["y"] = make_target(task, 4 * frame.c3 * frame.c8)
    frame.to_csv(tmp_path / "table.csv", index=False)
    arguments = ["table.csv", "--target", "y", "--json"]
    ranking = json.loads(cli("rank", *arguments, "--method", "evidence", "--top", 2).stdout)
    assert {feature["name"] for feature in ranking["features"]} == {"c3", "c8"}
    options = ["--reducers", "evidence", "--levels", "auto,all", "--learners", "knn:k=9"]
    comparison = json.loads(cli("compare", *arguments, *options, "--folds", 3).stdout)
    scores = {cell["level"]: cell["score"] for cell in comparison["cells"]}
    assert scores["auto"] > scores["all"] + 0.15
