"""`predict` writes complete, escaped output, and reports a corrupt model file as an error."""

import csv
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.datasets import QUICK_OPTIONS, make_classification_data

import featsift
from featsift.cli.console import write_output
from featsift.data.labels import parse_labels
from featsift.targets.parsing import parse_target


def train_model(directory, labels):
    X, y = make_classification_data(40, 4, shift=3)
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=np.take(["a", "b"], y))
    frame.assign(label=np.take(labels, y)).to_csv(directory / "rows.csv", index=False)
    data = featsift.load(directory / "rows.csv")
    featsift.SiftClassifier(**QUICK_OPTIONS, levels="all", folds=2).fit(data).save(directory / "m")
    return directory / "m", directory / "rows.csv"


@pytest.fixture(scope="module")
def signed_label_paths(tmp_path_factory):
    return train_model(tmp_path_factory.mktemp("signed"), ["-1", "+1"])


def test_plus_signed_label_is_preserved_and_positive(cli, signed_label_paths):
    predictions = list(csv.DictReader(io.StringIO(cli("predict", *signed_label_paths).stdout)))
    assert list(predictions[0]) == ["row", "prediction", "p(-1)", "p(+1)"]
    written = pd.read_csv(signed_label_paths[1], dtype=str)["label"].tolist()
    assert [row["prediction"] for row in predictions] == written
    cli("transform", *signed_label_paths, "-o", "out.arff")
    assert "{'-1','+1'}" in Path("out.arff").read_text()


@pytest.mark.parametrize(
    ("cells", "expected_names"),
    [(["+10", "0", "+2", "-1"], ["-1", "0", "+2", "+10"]), (["1", "+1", "1", "-1"], ["-1", "1"])],
)
def test_signed_labels_are_merged_and_ordered_as_numbers(cells, expected_names):
    assert parse_target(parse_labels(cells)[0], len(cells)).output_names == expected_names


@pytest.mark.parametrize(("is_terminal", "expected"), [(True, b"\\x1b[2J"), (False, b"\x1b[2J")])
def test_control_characters_are_escaped_only_on_terminal(monkeypatch, is_terminal, expected):
    class Output(io.BytesIO):
        def isatty(self):
            return is_terminal

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := Output()))
    write_output("prediction\n\x1b[2J\n", None)
    assert written.getvalue() == b"prediction\n" + expected + b"\n"


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_truncated_output_is_an_error(tmp_path, unbuffered):
    script = """
import resource
from featsift.cli.console import write_output
from featsift.cli.main import main
main.command("write-rows")(lambda: write_output("row\\n" * 100, None))
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
main(["write-rows"])
"""
    with (tmp_path / "out.csv").open("wb") as out:
        process = subprocess.run(
            [sys.executable, "-B", "-c", script],
            stdout=out,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        )
    assert process.returncode == 2
    assert process.stderr.decode() == "Error: Cannot write the output: File too large.\n"


def copy_with_field(file, path, value):
    """Copy the model `file` with the field at the dotted `path` set to `value`."""
    with zipfile.ZipFile(file) as source, zipfile.ZipFile("edited", "w") as copy:
        manifest = json.loads(source.read("manifest.json"))
        *parents, last = path.split(".")
        owner = manifest["content"]
        for name in parents:
            owner = owner["fields"][name]
        owner["fields"][last] = value
        for name in source.namelist():
            copy.writestr(name, json.dumps(manifest) if "manifest" in name else source.read(name))
    return "edited"


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("summary", {"dict": []}),
        ("summary", None),
        ("target.classes", {"objects": ["only"]}),
        ("target.classes", ["a", "b"]),
        ("schema", 3),
        ("schema.required_columns", {"dict": [["x0", "other"]]}),
        ("schema.header", [1, 2]),
        ("schema.training_ranges", "wide"),
        ("schema.layout.na_values", 7),
        ("schema.layout.decimal", 7),
        ("featurizer.columns", ["absent"]),
        ("featurizer.derived", 0),
        ("pipeline.predictors", []),
        ("pipeline.encoding", "none"),
    ],
)
def test_corrupt_model_field_raises_input_error(cli, signed_label_paths, path, value):
    model = copy_with_field(signed_label_paths[0], path, value)
    data_path = signed_label_paths[1]
    for command in (
        ["predict", model, data_path],
        ["transform", model, data_path, "-o", "o.csv"],
        ["show", model],
    ):
        assert "not a whole featsift model" in cli(*command, status=2).stderr
    with pytest.raises(featsift.InputError, match="not a whole featsift model"):
        featsift.load_model(model)
