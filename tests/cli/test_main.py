import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support.datasets import QUICK_FLAGS, make_documents, make_mixed_frame

import featsift


@pytest.fixture
def table_path(tmp_path):
    frame, y = make_mixed_frame()
    frame.insert(0, "id", [f"r{row:03}" for row in range(len(y))])
    frame.assign(label=y).to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def parse_csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_run_writes_output_files_and_reports_column_kinds(cli, table_path):
    text = cli("run", table_path, *QUICK_FLAGS, "--out", "out").stdout
    assert "The target is column 'label'" in text
    assert "2 numeric ('size', 'noise'); 2 nominal ('colour', 'shape'); 1 text ('note')" in text
    file_names = {file.name for file in Path("out").iterdir()}
    assert file_names >= {"result.json", "features.csv", "model.featsift", "report.html"}
    stored_json = Path("out/result.json").read_text()
    assert cli("run", table_path, *QUICK_FLAGS, "--json", "--jobs", 1).stdout == stored_json
    listed_names = [row["name"] for row in parse_csv_rows(Path("out/features.csv").read_text())]
    assert listed_names == json.loads(stored_json)["selected"]


def test_predict_transform_and_show_use_the_saved_model(cli, table_path):
    selected = json.loads(cli("run", table_path, *QUICK_FLAGS, "--json").stdout)["selected"]
    model = "featsift-results/model.featsift"
    source = pd.read_csv(table_path)
    predicted = parse_csv_rows(cli("predict", model, table_path).stdout)
    assert [row["id"] for row in predicted] == source["id"].tolist()
    expected = featsift.load_model(model).predict(source)
    assert [row["prediction"] for row in predicted] == expected.tolist()
    for name in ("small.csv", "small.arff", "small.svm"):
        cli("transform", model, table_path, "-o", name)
        assert len(featsift.load(name).y) == len(source)
    assert set(pd.read_csv("small.csv").columns) == {"id", *selected, "label"}
    assert selected[0] in cli("show", model).stdout


def test_model_trained_on_document_directory_predicts_single_document(cli):
    for index, (text, label) in enumerate(zip(*make_documents(), strict=True)):
        Path("mail", label).mkdir(parents=True, exist_ok=True)
        Path("mail", label, f"{index}.txt").write_text(text)
    ranked = json.loads(cli("rank", "mail", "--json", "--top", 2).stdout)
    assert {feature["name"]: feature["direction"] for feature in ranked["features"]} == {
        "pills": "present: spam",
        "meeting": "present: ham",
    }
    cli("run", "mail", *QUICK_FLAGS)
    Path("new.txt").write_text("Cheap PILLS!")
    assert (
        parse_csv_rows(cli("predict", "featsift-results", "new.txt").stdout)[0]["prediction"]
        == "spam"
    )


def test_list_prints_reducers_learners_and_metrics(cli):
    assert {"gain-ratio", "svm", "bep"} <= set(cli("list").stdout.split())


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--target", "lable"], "Did you mean 'label'"),
        (["--target", "noise", "--task", "classification"], "no set of classes"),
        (["--reducers", "igg"], "Did you mean 'ig'"),
        (["--learners", "knn:k=0"], "positive whole number"),
        (["--levels", "0"], "A level is"),
        (["--folds", "1"], "at least 2"),
        (["--jobs", "0"], "jobs"),
        (["--metric", "best"], "no metric"),
    ],
)
def test_invalid_input_exits_with_2_and_preserves_earlier_output(
    cli, table_path, arguments, expected_message
):
    earlier_result = Path("featsift-results/result.json")
    earlier_result.parent.mkdir()
    earlier_result.write_text(text := '{"format": 1, "kind": "run"}')
    result = cli("run", table_path, *arguments, status=2)
    assert expected_message in result.stderr
    assert result.stdout == ""
    assert [file.read_text() for file in earlier_result.parent.iterdir()] == [text]


def test_cli_import_loads_no_numerical_library():
    script = (
        "import sys, featsift.cli.main; print({'numba', 'sklearn', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
