"""Every model file that a release wrote still opens, and predicts as it did.

If a test here fails, fix the code and not the fixture. scripts/make_model_fixtures.py adds
fixtures for a new learner or reducer.
"""

import csv
import io
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import featsift
from featsift.learners.catalog import LEARNERS
from featsift.reducers.catalog import REDUCERS

MODEL_FILES = sorted((Path(__file__).parents[1] / "models").glob("*/*.featsift"))
CHECKPOINT_ONLY_CLASSES = {
    "cell-scores",
    "fold-scores",
    "notice",
    "trial",
}  # stored only in checkpoints


@pytest.mark.parametrize("file", MODEL_FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_stored_model_reproduces_its_recorded_predictions(cli, file):
    expected = json.loads(file.with_name("expected.json").read_text())[file.stem]
    rows_file = file.with_name(expected["rows"])
    model = featsift.load_model(file)
    X = pd.read_csv(rows_file)
    output_rows = list(csv.DictReader(io.StringIO(cli("predict", file, rows_file).stdout)))
    if "values" in expected:
        values = np.column_stack([model.predict(X), model.predict_interval(X)])
        assert np.allclose(values, expected["values"], 0, 1e-8)
        output_values = [
            [float(row[name]) for name in ("prediction", "lower", "upper")] for row in output_rows
        ]
        assert np.allclose(output_values, values, 0, 1e-3)
    else:
        assert np.allclose(model.predict_proba(X), expected["probabilities"], 0, 1e-8)
        assert [row["prediction"] for row in output_rows] == expected["predictions"]
    assert model.result_.to_dict()["metric"] in cli("show", file).stdout
    cli("transform", file, rows_file, "-o", "reduced.csv")
    assert pd.read_csv("reduced.csv")["class"].equals(pd.read_csv(rows_file)["class"])


def test_every_learner_and_reducer_has_a_fixture():
    choices = [featsift.load_model(file).result_.to_dict()["choice"] for file in MODEL_FILES]
    assert set(LEARNERS) <= {choice["learner"].partition(":")[0] for choice in choices}
    assert set(REDUCERS) <= {choice["reducer"].partition(":")[0] for choice in choices}


def test_every_storable_class_is_in_a_fixture():
    sources = Path(featsift.__file__).parent.rglob("*.py")
    declared = re.findall(
        r'@storable\(\s*"(.+?)"', "".join(source.read_text("utf-8") for source in sources)
    )
    stored = set()
    for file in MODEL_FILES:
        with zipfile.ZipFile(file) as archive:
            stored |= set(re.findall(r'{"class": "(.+?)"', archive.read("manifest.json").decode()))
    assert set(declared) - CHECKPOINT_ONLY_CLASSES <= stored


@pytest.mark.slow
def test_read_model_imports_register_every_storable_class():
    script = (
        "import pathlib, sys; from featsift.model.file import read_model;"
        "[read_model(pathlib.Path(name)) for name in sys.argv[1:]]"
    )
    subprocess.run([sys.executable, "-c", script, *MODEL_FILES], check=True)
