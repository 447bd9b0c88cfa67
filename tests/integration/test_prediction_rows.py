"""Every input row gets one prediction, in order, and distribution shifts emit a warning."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support.datasets import make_documents
from support.table_formats import write_workbook

import featsift
from featsift.data.convert import to_table
from featsift.data.schema import Schema

ALL_FEATURES_OPTIONS = {
    "learners": "bayes",
    "reducers": "ig",
    "levels": "all",
    "repeats": 1,
    "folds": 2,
}
FRAME_WITH_MISSING = pd.DataFrame(
    {"sales": [10, None, 90], "staff": [3, None, 8], "kind": ["a", None, "b"]}
)


def train_model(file, X, y):
    featsift.SiftClassifier(**ALL_FEATURES_OPTIONS).fit(X, y).save(file)
    return file


@pytest.fixture(scope="module")
def firms():
    indices = np.arange(60)
    X = pd.DataFrame(
        {"sales": indices * 37 % 100, "staff": indices % 9 + 1, "kind": ["a", "b", "c"] * 20}
    )
    return X, np.where(X["sales"] > 50, "big", "small")


@pytest.fixture(scope="module")
def model(tmp_path_factory, firms):
    return train_model(tmp_path_factory.mktemp("model") / "m", *firms)


def parse_csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


WRITERS = {
    "new.csv": lambda name: FRAME_WITH_MISSING.to_csv(name, index=False),
    "new.tsv": lambda name: FRAME_WITH_MISSING.to_csv(name, index=False, sep="\t"),
    "marked.csv": lambda name: FRAME_WITH_MISSING.to_csv(name, index=False, na_rep="NA"),
    "padded.csv": lambda name: Path(name).write_text(
        "sales,staff,kind\n\n10,3,a\n,,\n\n90,8,b\n" + ",,\n" * 50
    ),
    "new.parquet": FRAME_WITH_MISSING.to_parquet,
    "new.jsonl": lambda name: FRAME_WITH_MISSING.to_json(name, orient="records", lines=True),
    "bare.jsonl": lambda name: Path(name).write_text(
        "\n".join(json.dumps(row.dropna().to_dict()) for _, row in FRAME_WITH_MISSING.iterrows())
    ),
    "new.xlsx": lambda name: write_workbook(
        name, data=[list(FRAME_WITH_MISSING), [10, 3, "a"], [None] * 3, [90, 8, "b"], [None] * 3]
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_all_missing_row_keeps_its_index(cli, model, name):
    WRITERS[name](name)
    predictions = parse_csv_rows(cli("predict", model, name).stdout)
    assert [row["row"] for row in predictions] == ["1", "2", "3"]
    expected = featsift.load_model(model).predict_proba(FRAME_WITH_MISSING)[:, 0]
    assert [float(row["p(big)"]) for row in predictions] == pytest.approx(expected, abs=1e-6)
    cli("transform", model, name, "-o", "out.csv")
    assert [row["sales"][:2] for row in parse_csv_rows(Path("out.csv").read_text())] == [
        "10",
        "",
        "90",
    ]


def test_leading_and_trailing_missing_rows_are_predicted(cli, model):
    for header in ("sales,staff,kind\n", ""):
        Path("new.csv").write_text(header + ",,\n10,3,a\n90,8,b\n20,2,a\nNA,NA,NA\n")
        predictions = parse_csv_rows(cli("predict", model, "new.csv").stdout)
        assert [row["prediction"] for row in predictions[1:4]] == ["small", "big", "small"]
        assert predictions[0] | {"row": "5"} == predictions[4]


def test_empty_document_keeps_its_index(cli):
    train_model("m", *make_documents())
    frame = pd.DataFrame({"text": ["cheap pills", "", "a meeting"]})
    frame.to_csv("new.csv", index=False)
    frame.assign(stars=None).to_csv("wider.csv", index=False)
    frame.to_json("new.jsonl", orient="records", lines=True)
    write_workbook("new.xlsx", data=[["text"], ["cheap pills"], [None], ["a meeting"]])
    Path("documents").mkdir()
    for index, text in enumerate(frame["text"]):
        Path(f"documents/{index}.txt").write_text(text)
    for name in ("new.csv", "wider.csv", "new.jsonl", "new.xlsx", "documents"):
        first, _, last = parse_csv_rows(cli("predict", "m", name).stdout)
        assert (first["prediction"], last["prediction"]) == ("spam", "ham")
        cli("transform", "m", name, "-o", "out.csv")
        assert len(parse_csv_rows(Path("out.csv").read_text())) == 3


@pytest.mark.parametrize(
    ("ending", "row_count"),
    [
        ("Total,70,4,", 3),
        ("Total,100.5,4,", 3),
        ("Total,50.25,5.5,", 3),
        ("Average,70,4,", 3),
        ("Source Ltd,,,", 3),
        ("Total,100.5,11,", 2),
        ("Total,100.5,5.5,", 2),
        (",,,\nTotal,100.5,11,\nMean,50.3,6,", 2),
        ("Total,70,4,\nTotal,170.5,15,", 3),
        ("Source: the register,,,", 2),
    ],
)
def test_total_row_is_dropped_only_if_it_holds_column_sums(cli, model, ending, row_count):
    Path("new.csv").write_text(f"firm,sales,staff,kind\nEni,10.5,3,a\nBP,90,8,b\n{ending}\n")
    assert len(parse_csv_rows(cli("predict", model, "new.csv").stdout)) == row_count


@pytest.mark.parametrize(
    ("change", "expected_warning"),
    [
        ({"staff": np.nan}, "empty-input: No row has a value in 'staff'"),
        ({"kind": None}, "empty-input: No row has a value in 'kind'"),
        ({"kind": "z"}, "unseen-values: Column 'kind'"),
        ({"staff": [3000, None, 8000]}, "'staff' reaches 8000, far outside the 1 to 9 of training"),
        ({"staff": [3, -999, 8]}, "out-of-range: Column 'staff' reaches -999"),
        ({"staff": [0, 30, 8]}, ""),
    ],
)
def test_shifted_column_is_predicted_with_warning(cli, model, firms, change, expected_warning):
    new_frame = FRAME_WITH_MISSING.assign(**change)
    new_frame.to_csv("new.csv", index=False)
    result = cli("predict", model, "new.csv")
    assert len(parse_csv_rows(result.stdout)) == 3
    assert expected_warning in result.stderr
    warning_records = Schema.from_table(to_table(firms[0])).read_input_with_warnings(new_frame)[1]
    assert [f"Warning: {text}" for text in warning_records] == result.stderr.splitlines()
    assert len(warning_records) == bool(expected_warning)


def test_sparse_and_dense_training_ranges_are_equal():
    X = np.array([[0, 2, np.nan, -1, np.nan], [4, 3, np.nan, 0, 0], [np.nan, 5, np.nan, 0, 0]])
    expected = [[0, 4], [2, 5], [np.nan, np.nan], [-1, 0], [0, 0]]
    for array_type in (np.array, sparse.csr_array):
        np.testing.assert_array_equal(
            Schema.from_table(to_table(array_type(X))).training_ranges, expected
        )


@pytest.mark.parametrize("learner", ["svm", "knn", "bayes"])
@pytest.mark.parametrize("reducer", ["ig", "lsa"])
def test_term_count_model_predicts_all_missing_row(tmp_path, learner, reducer):
    y = np.arange(40) % 2
    X = 1.0 * (np.random.default_rng(0).random((40, 30)) < 0.1)
    X[:, 0] = y
    options = ALL_FEATURES_OPTIONS | {"learners": learner, "reducers": reducer, "levels": 3}
    featsift.SiftClassifier(**options).fit(sparse.csr_array(X), y).save(tmp_path / "m")
    probabilities = featsift.load_model(tmp_path / "m").predict_proba(np.full((1, 30), np.nan))
    assert probabilities.sum() == pytest.approx(1)
