"""The `reference` reducer on redundant and interacting features, and through each interface."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from featsift import FilterSelector

parametrize_tasks = pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])


def make_redundant_data(task, row_count=200, column_count=20, copy_noise=0.05):
    """Return X and y. Columns 0 to 2 copy the strongest feature, and column 3 is a weaker one."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, column_count))
    y = 2 * X[:, 0] + X[:, 3] + 0.3 * rng.normal(size=row_count)
    X[:, 1:3] = X[:, :1] + copy_noise * X[:, 1:3]
    if task == "regression":
        return X, y
    return X, pd.qcut(y, 2 if task == "binary" else 3, labels=False)


@parametrize_tasks
@pytest.mark.parametrize("copy_noise", [0, 0.05])
@pytest.mark.parametrize("column_count", [20, 400])
def test_weaker_independent_feature_precedes_copies(task, copy_noise, column_count):
    X, y = make_redundant_data(task, column_count=column_count, copy_noise=copy_noise)
    first, second = FilterSelector("reference", 2).fit(X, y).order_
    assert first in {0, 1, 2}
    assert second == 3
    assert set(FilterSelector("anova", 3).fit(X, y).order_) == {0, 1, 2}


@parametrize_tasks
def test_sparse_and_dense_inputs_give_equal_order(task):
    X, y = make_redundant_data(task)
    X[X < 0.6] = 0
    dense_order, sparse_order = (
        FilterSelector("reference", 8, features={"kind": "numeric"}).fit(inputs, y).order_.tolist()
        for inputs in (X, sparse.csr_array(X))
    )
    assert sparse_order == dense_order


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_trees_rank_features_without_linear_effect(task):
    X = np.random.default_rng(0).normal(size=(600, 10))
    y = np.abs(X[:, 4]) + np.abs(X[:, 7])
    selector = FilterSelector("reference", 2).fit(X, y > 1.5 if task == "binary" else y)
    assert set(selector.order_) == {4, 7}


def test_swaps_replace_aggregate_by_its_components():
    X = np.random.default_rng(0).normal(size=(250, 5))
    X[:, 2] = X[:, 0] + X[:, 1] + 0.75 * X[:, 2]
    y = X[:, 0] + X[:, 1]
    assert 2 in FilterSelector("reference", 2).fit(X, y).order_
    assert set(FilterSelector("reference:swaps=2", 2).fit(X, y).order_) == {0, 1}


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_rank_and_compare_skip_copies(cli, tmp_path, task):
    X, y = make_redundant_data(task)
    pd.DataFrame(X).add_prefix("c").assign(y=y).to_csv(tmp_path / "table.csv", index=False)
    arguments = ["table.csv", "--target", "y", "--json"]
    ranking = json.loads(cli("rank", *arguments, "--method", "reference", "--top", 2).stdout)
    assert ranking["features"][1]["name"] == "c3"
    options = ["--reducers", "reference,anova", "--levels", 2, "--learners", "blend"]
    comparison = json.loads(cli("compare", *arguments, *options, "--folds", 3).stdout)
    scores = {cell["reducer"]: cell["score"] for cell in comparison["cells"]}
    assert scores["reference"] > scores["anova"] + 0.04
