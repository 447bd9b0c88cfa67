"""The default search on real data."""

import csv
import io
import subprocess
import sys

import pytest

import featsift

pytestmark = pytest.mark.slow


def test_run_selects_the_city_names_on_the_boulder_dallas_task(cli, real_data):
    output = cli("run", real_data / "techtc100/Exp_14630_20186").stdout
    assert "[reduce-helps]" in output
    assert "boulder" in output
    assert "dallas" in output


@pytest.mark.parametrize(
    ("source", "min_score"),
    [
        ("movie_reviews", 0.8),
        ("mail/rules.csv.gz", 0.95),
        ("pgp/descriptors.csv", 0.7),
        ("uci/soybean.arff", 0.9),
        ("wide/colon.mat", 0.75),
    ],
)
def test_saved_model_gives_the_same_predictions_in_a_subprocess(
    real_data, tmp_path, source, min_score
):
    data = featsift.load(real_data / source)
    model = featsift.SiftClassifier().fit(data.X, data.y)
    assert model.result_.to_dict()["estimate"]["value"] > min_score
    model.save(tmp_path / "model")
    command = [sys.executable, "-m", "featsift", "predict", tmp_path / "model", real_data / source]
    rows = csv.DictReader(io.StringIO(subprocess.check_output(command, text=True)))
    assert [row["prediction"] for row in rows] == list(map(str, model.predict(data.X)))
