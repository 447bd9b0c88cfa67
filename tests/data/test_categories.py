"""Typing variants are one category, distinct codes are not, and booleans match in any spelling."""

import numpy as np
import pandas as pd
import pytest

import featsift
from featsift.data.convert import to_table
from featsift.data.schema import Schema
from featsift.io.source import ReadOptions
from featsift.workflows.loading import read_labeled_dataset

SEARCH_OPTIONS = {
    "learners": "ridge",
    "reducers": "pearson",
    "levels": "all",
    "repeats": 1,
    "folds": 2,
}


def read_categories(training_values, new_values):
    schema = Schema.from_table(to_table(pd.DataFrame({"x": training_values})))
    table = schema.read_input(pd.DataFrame({"x": new_values}))
    return table.get_strings("x")


def test_bool_column_gives_equal_predictions_in_every_representation(cli):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"flag": rng.random(80) < 0.5, "size": rng.normal(size=80)})
    y = 10 * X["flag"] + X["size"]
    model = featsift.SiftRegressor(**SEARCH_OPTIONS).fit(X, y)
    expected = model.predict(X)
    assert model.score(X, y) > 0.95
    for rows in (X.to_numpy(), X.to_numpy(float), X.astype({"flag": int})):
        np.testing.assert_allclose(model.predict(rows), expected)
    model.save("model.featsift")
    for false, true in (("FALSE", "TRUE"), ("0", "1"), ("N", "Y"), ("no", "Yes")):
        X.assign(flag=np.where(X["flag"], true, false)).to_csv("new.csv", index=False)
        cli("predict", "model.featsift", "new.csv", "-o", "out.csv")
        np.testing.assert_allclose(pd.read_csv("out.csv")["prediction"], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("training_values", "new_values", "expected"),
    [
        (["yes", "no"], ["Y", "n", "1", "0.0", "TRUE"], ["yes", "no", "yes", "no", "yes"]),
        (["yes", "no", "unsure"], ["Y", "1"], ["yes", ""]),
        ([0, 1], [True, False], ["1", "0"]),
        ([0, 1], ["TRUE", "false"], ["1", "0"]),
        (["F", "M"], ["0", "no", "f"], ["", "", "F"]),
        (["A", "T", "N"], ["Y", "1"], ["", ""]),
        (["AaBb", "AABB"], ["aabb", "AABB.", "AaBb"], ["", "AABB", "AaBb"]),
        (["AA", "Aa"], ["aa"], [""]),
    ],
)
def test_new_values_match_only_unambiguous_categories(training_values, new_values, expected):
    assert read_categories(training_values, new_values) == expected


@pytest.mark.parametrize(
    ("values", "category_count"),
    [
        (["AaBb", "AABB", "aabb", "aaBB"], 4),
        (["AABB", "aabb", "Aabb"], 3),
        (["A/A", "A/a", "a/a"], 3),
        (["AAa", "Aaa", "aaa"], 3),
        (["CcDEe", "CCDee", "ccdee", "Ccdee"], 4),
        (["PayPal", "paypal", "PAYPAL", "Paypal", "cash"], 2),
        (["New York", "new york", "NEW  YORK", "New york.", "Rome"], 2),
        (["III", "iii", "IV"], 2),
    ],
)
def test_only_typing_variants_are_merged(cli, values, category_count):
    pd.DataFrame({"x": values * 4, "class": values * 4}).to_csv("data.csv", index=False)
    data = read_labeled_dataset("data.csv", ReadOptions())
    assert len(data.table.categories["x"]) == len(set(data.y)) == category_count
    assert bool(data.warning_records) == (category_count < len(values))
