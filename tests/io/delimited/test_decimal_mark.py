"""A number such as 12.500 is parsed correctly, or rejected with an error that names `decimal`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.table_formats import write_workbook

import featsift

SEARCH_OPTIONS = {
    "learners": "ridge",
    "reducers": "pearson",
    "levels": "all",
    "repeats": 1,
    "folds": 2,
}


def write_column(directory, cells, separator):
    rows = [("km", "class"), *((cell, "ab"[index % 2]) for index, cell in enumerate(cells))]
    path = directory / "data.csv"
    path.write_text("".join(separator.join(row) + "\n" for row in rows), "utf-8")
    return path


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["950", "12.500", "120.000"], ";", [950, 12500, 120000]),
        (["990 €", "24.900 €", "7.500 €"], ";", [990, 24900, 7500]),
        ([*map(str, range(900, 1000)), "1.250"], ";", [*range(900, 1000), 1250]),
        ([f"{n}.500 km" for n in range(1, 11)] + ["9 km"], ";", [*range(1500, 11500, 1000), 9]),
        (["$950", "$12,500", "$1,250"], "\t", [950, 12500, 1250]),
        (["950", "12.500", "0.125"], ";", [950, 12.5, 0.125]),
        (["1.250", "12.500", "950.000"], ",", [1.25, 12.5, 950]),
        (["1.125", "2", "3.375"], ",", [1.125, 2, 3.375]),
        (["-999", "12.500", "0"], ",", [-999, 12.5, 0]),
    ],
)
def test_unambiguous_numbers_are_read(tmp_path, cells, separator, expected):
    assert featsift.load(write_column(tmp_path, cells, separator)).X["km"].tolist() == expected


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["12.500", "950", "120.000"], ","),
        (["12.500", "950", "120.000"], "\t"),
        (["12.500", "7.250", "120.000"], ";"),
        (["12.500 €", "7.250 €", "1.000 €"], ","),
    ],
)
def test_ambiguous_numbers_need_the_decimal_option(tmp_path, cells, separator):
    path = write_column(tmp_path, cells, separator)
    with pytest.raises(featsift.InputError, match=r"'12\.500.*decimal=','"):
        featsift.load(path)
    assert featsift.load(path, decimal=",").X["km"][0] == 12500
    assert featsift.load(path, decimal=".").X["km"][0] == 12.5


def test_workbook_text_beside_stored_integers_is_ambiguous(tmp_path):
    write_workbook(tmp_path / "data.xlsx", data=[["km", "class"], [950, "a"], ["12.500", "b"]])
    with pytest.raises(featsift.InputError, match="decimal"):
        featsift.load(tmp_path / "data.xlsx")


def test_new_rows_are_checked_against_the_training_range(cli):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"km": rng.integers(0, 230_000, 60), "litres": rng.uniform(1, 9, 60)})
    model = featsift.SiftRegressor(**SEARCH_OPTIONS).fit(X, X["km"] / 1000 + X["litres"])
    model.save("model.featsift")

    def predict_text(text, *options, status=0):
        Path("new.csv").write_text(text)
        return cli("predict", "model.featsift", "new.csv", *options, status=status)

    for text in ("km,litres\n5.000,2\n", "km;litres\n5.000;2\n"):
        assert "--decimal" in predict_text(text, status=2).stderr
    expected = predict_text("km,litres\n5000,2\n").stdout
    assert predict_text("km;litres\n5.000;2\n", "--decimal", ",").stdout == expected
    assert predict_text("km;litres\n5000;2.000\n").stdout == expected
