"""Whole results on generated data, which pin the behavior while the code changes.

After a change that is meant to alter them, run
`PYTHONPATH=tests python tests/integration/test_stored_results.py` and read the difference in git.
"""

import json
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from click.testing import CliRunner
from support.datasets import (
    make_classification_data,
    make_documents,
    make_mixed_frame,
    make_multilabel_documents,
)

import featsift
from featsift.cli.main import main

RESULTS_DIRECTORY = Path(__file__).parents[1] / "results"
QUICK_OPTIONS = {"effort": "quick", "folds": 3}


def fit_classifier(*data, is_test=None, **options):
    model = featsift.SiftClassifier(**QUICK_OPTIONS | options)
    return model.fit(*data, is_test=is_test).result_.to_dict()


def fit_mixed_table():
    frame, y = make_mixed_frame()
    return fit_classifier(
        frame.drop(columns="note").assign(id=range(len(y))), y, validation="nested"
    )


def fit_rare_class():
    X, y = make_classification_data(400, 8, class_count=8, shift=0.4)
    return fit_classifier(X, y == 7)


def fit_predefined_split():
    return fit_classifier(
        *make_classification_data(150, 12, class_count=3), is_test=np.arange(150) % 5 == 0
    )


def fit_regressor(X, y, **arguments):
    return featsift.SiftRegressor(**QUICK_OPTIONS).fit(X, y, **arguments).result_.to_dict()


def make_regression_data(row_count=160):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, 10))
    return X, X[:, 0] + np.abs(X[:, 1]) + 0.5 * rng.normal(size=row_count)


def fit_skewed_regression():
    X, y = make_regression_data()
    return fit_regressor(X, np.exp(y), sample_weight=1 + np.arange(len(y)) % 3)


def fit_in_time_order():
    return fit_regressor(*make_regression_data(300), time=np.arange(300))


def fit_grouped_with_limits():
    model = featsift.SiftClassifier(max_features=3, keep="x5", costs=(1, 4), repeats=1)
    return model.fit(
        *make_classification_data(150, 12), groups=np.arange(150) // 2
    ).result_.to_dict()


def run_compare():
    paths = [featsift.load(f"example:{name}") for name in ("iris", "wine", "breast-cancer")]
    return featsift.compare(paths, None, "ig,pca3", "2,all", "ridge,knn", 3).to_dict()


def run_rank():
    frame, y = make_mixed_frame()
    with TemporaryDirectory() as directory:
        frame.assign(label=y).to_csv(file := f"{directory}/mixed.csv", index=False)
        output = CliRunner().invoke(main, ["rank", file, "--top", "8", "--json"]).stdout
    return json.loads(output) | {"command": ""}


CASES = {
    "table": fit_mixed_table,
    "rare-class": fit_rare_class,
    "corpus": lambda: fit_classifier(*make_documents()),
    "multi-label": lambda: fit_classifier(*make_multilabel_documents()),
    "given-split": fit_predefined_split,
    "grouped": fit_grouped_with_limits,
    "no-signal": lambda: fit_classifier(*make_classification_data(90, 10, shift=0.0)),
    "regression": lambda: fit_regressor(*make_regression_data()),
    "skewed-regression": fit_skewed_regression,
    "time-order": fit_in_time_order,
    "compare": run_compare,
    "rank": run_rank,
}


def compute_result(name):
    return json.loads(json.dumps(CASES[name]() | {"versions": {}}))


def flatten_values(value, path=""):
    if not isinstance(value, dict | list) or not value:
        return {path: value if isinstance(value, float) else str(value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        leaf_path: leaf
        for key, item in items
        for leaf_path, leaf in flatten_values(item, f"{path}/{key}").items()
    }


@pytest.mark.parametrize("name", CASES)
def test_result_matches_stored_result(name):
    stored = json.loads((RESULTS_DIRECTORY / f"{name}.json").read_text("utf-8"))
    actual = flatten_values(compute_result(name))
    expected = flatten_values(stored)
    assert list(actual) == list(expected)
    approximate = {
        leaf_path: pytest.approx(value, 1e-4, 1e-4)
        for leaf_path, value in expected.items()
        if isinstance(value, float)
    }
    assert actual == expected | approximate


if __name__ == "__main__":
    warnings.simplefilter("ignore", featsift.DataWarning)
    RESULTS_DIRECTORY.mkdir(exist_ok=True)
    for name in CASES:
        lines = (
            f"{json.dumps(key)}: {json.dumps(value)}" for key, value in compute_result(name).items()
        )
        (RESULTS_DIRECTORY / f"{name}.json").write_text(
            "{\n" + ",\n".join(lines) + "\n}\n", "utf-8"
        )
