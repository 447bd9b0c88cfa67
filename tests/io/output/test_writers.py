"""SVMlight output for regression, read back by scikit-learn."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file

import featsift


@pytest.fixture
def frame(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 2)).round(3), columns=["a", "b"])
    frame["price"] = (3 * frame["a"] - frame["b"] + rng.normal(0, 0.1, 60)).round(3)
    frame.loc[0, "price"] = 0
    frame.to_csv(tmp_path / "data.csv", index=False)
    return frame


@pytest.mark.parametrize("output", ["out.svm", "out.libsvm"])
def test_features_writes_the_numeric_target(cli, frame, output):
    cli("features", "data.csv", "--target", "price", "-o", output)
    X, y = load_svmlight_file(output)
    assert np.array_equal(X.toarray(), frame[["a", "b"]])
    assert np.array_equal(y, frame["price"])
    assert np.array_equal(featsift.load(output).y, frame["price"])


def test_transform_writes_the_numeric_target_and_nan_where_it_is_missing(cli, frame):
    options = ["--levels", "all", "--learners", "ridge", "--effort", "quick", "--jobs", 1]
    cli("run", "data.csv", "--target", "price", *options, "--out", "out")
    frame.loc[1, "price"] = np.nan
    frame.to_csv("new.csv", index=False)
    cli("transform", "out", "new.csv", "-o", "out.svm")
    X, y = load_svmlight_file("out.svm")
    assert np.array_equal(X.toarray(), frame[["a", "b"]])
    assert np.array_equal(y, frame["price"], equal_nan=True)
    assert "# label" not in Path("out.svm").read_text()
    assert np.array_equal(featsift.load("out.svm").y, frame["price"].dropna())
