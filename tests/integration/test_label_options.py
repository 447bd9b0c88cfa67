"""The options that map, filter and split labels when a file is loaded."""

import json
from pathlib import Path

import pytest

import featsift

CSV_TEXT = """x,patient,part,label
1.5,p1,train,spam_1
2.5,p2,train,easy_ham
0.5,p3,test,spam_2
3.5,p4,,hard_ham
4.5,p5,TEST,other
5.5,p6,valid,
6.5,p7,Test,easy_ham
"""
CLASS_MAP = {"spam*": "spam", "*HAM*": "ham"}


@pytest.fixture
def load(tmp_path):
    def load_text(text, name="a.csv", **options):
        (tmp_path / name).write_text(text)
        return featsift.load(tmp_path / name, **options)

    return load_text


def test_excluded_rows_are_removed_from_groups_and_test_mask(load):
    data = load(CSV_TEXT, classes=CLASS_MAP, split="Part", group="patient")
    assert data.y.tolist() == ["spam", "ham", "spam", "ham"]
    assert data.groups.tolist() == ["p1", "p2", "p3", "p7"]
    assert data.is_test.tolist() == [False, False, True, True]
    assert data.X.to_dict("list") == {"x": [1.5, 2.5, 0.5, 6.5]}
    names = [warning.partition(":")[0] for warning in data.warnings]
    assert names == ["unsplit-rows", "unlabelled-rows", "unlisted-labels"]


def test_first_matching_class_pattern_applies_and_unused_pattern_raises(load):
    assert (
        load(CSV_TEXT, classes={"spam_1": "one", "*": "rest"}).y.tolist() == ["one"] + ["rest"] * 5
    )
    with pytest.raises(featsift.InputError, match="No label fits 'eggs'"):
        load(CSV_TEXT, classes={"eggs": "", "spam*": ""})


@pytest.mark.parametrize(("name", "is_test"), [("is_test", [1, 0, 0]), ("in train", [0, 1, 1])])
def test_boolean_split_column_is_interpreted_by_name(load, name, is_test):
    text = f"x,{name},label\n1,TRUE,a\n2,FALSE,b\n3,FALSE,a\n"
    assert load(text, split=name).is_test.tolist() == is_test
    with pytest.raises(featsift.InputError, match="`train` or `test`"):
        load(text.replace(name, "part"), split="part")


@pytest.mark.parametrize(
    ("two_labels", "one_label", "no_labels", "separator"),
    [
        ("b|a", "a", "", True),
        ('"a, b"', "a", "", True),
        ("\"['a', 'b']\"", "['a']", "[]", True),
        ("a b", "a", "", " "),
    ],
)
def test_multilabel_cell_is_split_into_labels(load, two_labels, one_label, no_labels, separator):
    data = load(f"x,labels\n1,{two_labels}\n2,{one_label}\n3,{no_labels}\n", multi_label=separator)
    assert data.y.tolist() == [("a", "b"), ("a",), ()]


def test_top_labels_keeps_negatives_and_counts_training_rows_only(load):
    text = "x,part,label\n1,train,a|b\n2,train,a|b\n3,train,c\n4,test,c\n5,test,c\n6,test,c|a\n"
    data = load(text, multi_label=True, top_labels=2, split="part")
    assert data.y.tolist() == [("a", "b"), ("a", "b"), (), (), (), ("a",)]
    assert set(load(CSV_TEXT, top_labels=2).y) == {"easy_ham", "hard_ham"}


def test_svmlight_comma_separated_labels_are_multilabel(load):
    assert load("1,2 1:1\n2 2:1\n 1:3\n", "a.svm").y.tolist() == [(1, 2), (2,), ()]


def test_classes_option_applies_to_document_directory(cli):
    for directory in ("spam_1", "spam_2", "easy_ham", "<=5"):
        Path("mail", directory).mkdir(parents=True)
        for index in range(3):
            Path("mail", directory, f"{index}.txt").write_text(f"{directory[:4]} word")
    flags = ["--classes", "spam*=spam,*ham*=ham", "--classes", "<=5"]
    result = json.loads(cli("rank", "mail", *flags, "--json").stdout)
    assert result["data"]["classes"] == {"<=5": 3, "ham": 3, "spam": 6}
