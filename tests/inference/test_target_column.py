"""Inference of the target column, and parsing of category spellings and missing values."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.datasets import QUICK_FLAGS, QUICK_OPTIONS

import featsift
from featsift import InputError

RNG = np.random.default_rng(0)
COLUMN_GENERATORS = {
    "w": lambda: RNG.choice(["north", "south", "east"], 60),
    "b": lambda: RNG.integers(0, 2, 60),
    "g": lambda: RNG.integers(1, 6, 60),
    "q": lambda: RNG.normal(size=60).round(3),
    "i": lambda: RNG.permutation(60) * 7 + 100,
    "t": lambda: [" ".join(RNG.choice(["so", "very", "good", "bad"], 12)) for _ in range(60)],
    "d": lambda: pd.date_range("2020-01-01", periods=60).astype(str),
}


@pytest.fixture
def load(tmp_path):
    def load_table(names, kinds, **options):
        """Load a generated table. `kinds` has one key of `COLUMN_GENERATORS` per column."""
        frame = pd.DataFrame(dict(enumerate(COLUMN_GENERATORS[kind]() for kind in kinds)))
        frame.to_csv(tmp_path / "a.csv", header=names.split() or False, index=False)
        return featsift.load(tmp_path / "a.csv", **options)

    return load_table


@pytest.mark.parametrize(
    ("names", "kinds", "target"),
    [
        ("PassengerId Survived Age Port", "ibqw", "Survived"),
        ("amount is_fraud online", "qbb", "is_fraud"),
        ("id diagnosis radius area", "iwqq", "diagnosis"),
        ("age default loan y", "qbbb", "y"),
        ("x y colour", "qqw", "colour"),
        ("x y depth", "qqq", "depth"),
        ("y a b", "qqq", "y"),
        ("type rooms price", "wgq", "price"),
        ("region spend visits", "wqq", "visits"),
        ("tissue gene1 gene2 gene3", "wqqq", "tissue"),
        ("octane nm900 nm902 nm904", "qqqq", "octane"),
        ("sex V1 V2 V3", "wqqw", "V3"),
        ("a b grade user_id", "qqwi", "grade"),
        ("a b grade day", "qqwd", "grade"),
        ("age bmi male smoker stroke", "qqbbb", "stroke"),
        ("f1 f2 male smoker churn", "qqbbb", "churn"),
        ("Survived Age class_1 class_2", "bqbb", "Survived"),
        ("", "qqqbbb", "x5"),
        ("", "wggg", "x0"),
        ("", "iw" + "q" * 12, "x1"),
        ("", "wqqb", "x3"),
        ("", "qqqq", "x3"),
        ("", "wwww", "x3"),
    ],
)
def test_unambiguous_target_is_inferred(load, names, kinds, target):
    assert load(names, kinds).target == target


@pytest.mark.parametrize(
    ("names", "kinds", "expected_names"),
    [
        ("churn fraud age", "bbq", "'churn', 'fraud'"),
        ("diagnosis age smoker", "wqb", "'diagnosis', 'smoker'"),
        ("sex arm q1 q2 q3", "wwggg", "'sex', 'arm'"),
        ("", "wqq", "'x0', 'x2'"),
        ("", "bqqq", "'x0', 'x3'"),
        ("class age fare survived", "wqqb", "'class', 'survived'"),
        ("class age fare accepted", "wqqb", "'class', 'accepted'"),
        ("age smoker previous_outcome subscribed", "qbbb", "'previous_outcome', 'subscribed'"),
    ],
)
def test_ambiguous_target_error_lists_candidates(load, names, kinds, expected_names):
    options = " or ".join(f"target={name}" for name in expected_names.split(", "))
    with pytest.raises(InputError, match=f"{expected_names}. Set {options}"):
        load(names, kinds)


def test_last_nominal_arff_attribute_precedes_an_earlier_outcome(tmp_path):
    header = "@relation r\n@attribute outcome {a,b}\n@attribute x real\n@attribute play {no,yes}\n"
    rows = [f"{'ab'[row % 2]},{row / 7},{'yes' if row % 3 else 'no'}" for row in range(30)]
    (tmp_path / "data.arff").write_text(header + "@data\n" + "\n".join(rows))
    assert featsift.load(tmp_path / "data.arff").target == "play"


@pytest.mark.parametrize(
    ("features", "kinds", "labels"),
    [
        ("f1 f2 f3", "qqq", "happy loud sad"),
        (" ".join("abcdefghij"), "q" * 10, "beach sunset urban"),
        ("id comment", "it", "toxic threat insult"),
        ("Att1 Att2", "qq", "Class1 Class2"),
        ("the and of", "bbb", "TAG_web TAG_physics"),
    ],
)
def test_trailing_label_columns_are_not_used_as_features(load, features, kinds, labels):
    names = f"{features} {labels}"
    kinds = kinds + "b" * len(labels.split())
    with pytest.raises(InputError, match=f"may all be labels: {str(labels.split())[1:-1]}. Name"):
        load(names, kinds)
    assert load(names, kinds, target=labels.split()).is_multilabel


def test_word_count_column_is_not_inferred_as_target(tmp_path):
    counts = pd.DataFrame(np.eye(8, dtype=int)[np.arange(40) % 8], columns=[*"abcdefg", "spam"])
    counts.assign(kind=["x", "y"] * 20).to_csv(tmp_path / "a.csv", index=False)
    assert featsift.load(tmp_path / "a.csv").target == "kind"


def test_task_disambiguates_target(load):
    assert load("", "wqq", task="regression").target == "x2"


def write_table(strings, labels=None):
    labels = labels or ["ab"[row % 2] for row in range(len(strings))]
    rows = [f"{row % 7},{value},{labels[row]}\n" for row, value in enumerate(strings)]
    Path("a.csv").write_text("n,x,class\n" + "".join(rows))
    return "a.csv"


def get_categories(data):
    return [None if pd.isna(value) else value for value in data.X["x"]]


def test_category_spelling_variants_are_merged(cli):
    data = featsift.load(write_table(["gold", "GOLD", "gold", "Gold.", "AA", "Aa"]))
    assert get_categories(data) == ["gold"] * 4 + ["AA", "Aa"]
    assert [warning.code for warning in data.warning_records] == ["merged-values"]


@pytest.mark.parametrize(
    ("other_values", "is_value"),
    [
        ("EU SA", True),
        ("DE FR ZA", True),
        ("EMEA APAC", True),
        ("AG GG", False),
        ("CR PR PD", False),
        ("red blue", False),
    ],
)
def test_na_is_a_category_among_region_codes(cli, other_values, is_value):
    strings = ["NA", *other_values.split()] * 4
    assert get_categories(featsift.load(write_table(strings)))[0] == ("NA" if is_value else None)
    assert get_categories(featsift.load("a.csv", not_missing="NA"))[0] == "NA"
    assert get_categories(featsift.load("a.csv", missing="NA"))[0] is None
    assert ("NA" in featsift.load(write_table(strings, strings)).y) == is_value
    assert "NA" in featsift.load("a.csv", not_missing="NA").y


def test_prediction_input_is_parsed_with_training_categories(cli):
    strings = ["NA", "EU", "", "SA"] * 15
    labels = [{"NA": "NA", "": "none"}.get(value, "other") for value in strings]
    cli(
        "run",
        write_table(strings, labels),
        "--group=none",
        "--not-missing",
        "NA",
        *QUICK_FLAGS,
        "--jobs",
        1,
        "--out",
        "out",
    )
    Path("new.csv").write_text("n,x,class\n1,NA,NA\n1,,none\n1,NULL,none\n")
    result = cli("predict", "out/model.featsift", "new.csv")
    assert [line.split(",")[1] for line in result.stdout.split()[1:]] == ["NA", "none", "none"]
    cli("transform", "out/model.featsift", "new.csv", "-o", "cut.csv")
    assert Path("cut.csv").read_text().split()[1].endswith("NA,NA")
    model = featsift.SiftClassifier(**QUICK_OPTIONS).fit(
        pd.DataFrame({"x": strings}), labels, groups="none"
    )
    assert model.predict(pd.DataFrame({"x": ["NA"]})).tolist() == ["NA"]
