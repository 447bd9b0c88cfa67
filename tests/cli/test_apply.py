"""`predict` and `transform` parse new rows with the training schema and preserve their values."""

import csv
import io
import subprocess
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file
from support.datasets import make_classification_data, make_documents
from support.table_formats import format_delimited, write_workbook

import featsift
from featsift.io.reading import read_source
from featsift.io.source import ReadOptions

ALL_FEATURES_OPTIONS = {
    "learners": "bayes",
    "reducers": "ig",
    "levels": "all",
    "repeats": 1,
    "folds": 2,
}
WEKA = Path("/usr/share/java/weka.jar")
HEADER = ["code", "amount", "seen", "zip", "=1+1", "class"]
ROWS = [
    [
        f"{row:04}",
        row * 37 % 100 * 40.25,
        date(2024, 1, 1) + timedelta(row**2 % 300),
        ["01", "02", "03"][row % 3],
        ["<script>", "it's 50%", "=A1"][row * row % 7 % 3],
        "+big" if row * 37 % 100 > 50 else "small",
    ]
    for row in range(60)
]


def train_model(file, **options):
    model = file.with_suffix(".featsift")
    featsift.SiftClassifier(**ALL_FEATURES_OPTIONS).fit(featsift.load(file, **options)).save(model)
    return model


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    file = tmp_path_factory.mktemp("training") / "train.csv"
    file.write_text(format_delimited([HEADER, *ROWS], ";", ",", dates="%m/%d/%Y"))
    return train_model(file, id_column="code", kinds={"zip": "nominal"}, missing="-999")


def parse_csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def run_predict(cli, model, content, name="new.csv", *options):
    if content is not None:
        Path(name).write_text(content, "utf-8")
    return parse_csv_rows(cli("predict", model, name, *options).stdout)


def test_single_row_is_parsed_with_training_schema(cli, model):
    expected = run_predict(cli, model, "code,amount,seen,zip,=1+1\n007,2250,2024-02-03,01,=A1\n")
    assert expected[0]["code"] == "007"
    assert expected[0]["prediction"] == "'+big"
    for text in (
        "code;amount;seen;zip;=1+1\n007;2.250;2/3/2024;1;=A1\n",
        "Export\n\n=1+1,ZIP,extra,Seen,amount,code\n=A1,1.0,inf,3 Feb 2024,2250,007\n",
    ):
        assert run_predict(cli, model, text) == expected
    write_workbook(
        "new.xlsx", data=[[*HEADER[:4], "'=1+1"], ["007", 2250, date(2024, 2, 3), 1, "'=A1"]]
    )
    assert run_predict(cli, model, None, "new.xlsx") == expected
    line = '{"code": "007", "amount": 2250, "seen": "2/3/2024", "zip": 1, "=1+1": "=A1"}'
    assert parse_csv_rows(cli("predict", model, "-", stdin=line).stdout) == expected
    frame = pd.DataFrame({"amount": [2250], "seen": ["2/3/2024"], "zip": [1], "=1+1": ["=A1"]})
    probability = featsift.load_model(model).predict_proba(frame)[0, 0]
    assert probability == pytest.approx(float(expected[0]["p(+big)"]), abs=1e-6)


def test_rows_with_missing_or_unseen_values_are_predicted(cli, model):
    Path("new.csv").write_text("code,amount,seen,zip,=1+1\nNA,-999,,99,?\nb,,,,\n")
    result = cli("predict", model, "new.csv")
    first, second = parse_csv_rows(result.stdout)
    assert first == second | {"code": "NA"}
    assert "'zip' has 1 value that training never saw" in result.stderr


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("amount,zip,=1+1\n1,01,x\n", "lacks columns that the model needs: 'seen'"),
        ("amount,seen,zip,=1+1\nmuch,2024-01-01,01,x\n", "data row 1 has 'much'"),
        ("amount,seen,zip,=1+1\n1,45300,01,x\n", "holds dates, but data row 1 has '45300'"),
    ],
)
def test_incompatible_input_is_rejected_and_output_is_preserved(cli, model, text, expected_message):
    Path("new.csv").write_text(text)
    Path("out.csv").write_text("earlier")
    for command in ("predict", "transform"):
        assert expected_message in cli(command, model, "new.csv", "-o", "out.csv", status=2).stderr
    assert "is an input" in cli("predict", model, "new.csv", "-o", "new.csv", status=2).stderr
    assert "End its name" in cli("predict", model, "new.csv", "-o", "a.xlsx", status=2).stderr
    assert (Path("out.csv").read_text(), Path("new.csv").read_text()) == ("earlier", text)


NEW_CSV_TEXT = """other;class;=1+1;zip;seen;amount;code
x;SMALL;it's 50%;99;31/01/2024;-1.234,5;007
y;;=A1;03;;;"a ""b"", c"
"""


def test_transform_preserves_target_ids_and_original_values(cli, model):
    Path("new.csv").write_text(NEW_CSV_TEXT)
    cli("transform", model, "new.csv", "-o", "out.csv")
    assert list(csv.reader(io.StringIO(Path("out.csv").read_text()))) == [
        ["code", "amount", "seen", "zip", "'=1+1", "seen:weekday", "class"],
        ["007", "-1234.5", "31/01/2024", "99", "it's 50%", "Wed", "SMALL"],
        ['a "b", c', "", "", "03", "'=A1", "", ""],
    ]
    cli("transform", model, "new.csv", "-o", "out.arff")
    first = run_predict(cli, model, None, "new.csv")
    assert (
        run_predict(cli, model, None, "out.csv")
        == run_predict(cli, model, None, "out.arff")
        == first
    )


def test_transform_outputs_share_columns_and_label_codes(cli, model):
    Path("one.csv").write_text(format_delimited([HEADER, ROWS[0]]))
    for source in (model.with_suffix(".csv"), Path("one.csv")):
        cli("transform", model, source, "-o", f"{source.stem}.svm")
        cli("transform", model, source, "-o", f"{source.stem}.arff")
    X, y = load_svmlight_file("train.svm")
    X_single, label = load_svmlight_file("one.svm", n_features=X.shape[1])
    assert (X_single.toarray().tolist(), label.tolist()) == (
        X[:1].toarray().tolist(),
        y[:1].tolist(),
    )
    assert Path("train.arff").read_text().startswith(Path("one.arff").read_text())


@pytest.mark.needs("weka")
def test_weka_reads_the_arff_that_transform_writes(cli, model):
    Path("new.csv").write_text(NEW_CSV_TEXT)
    cli("transform", model, "new.csv", "-o", "out.arff")
    command = ["java", "-cp", WEKA, "weka.filters.AllFilter", "-i", "out.arff", "-o", "weka.arff"]
    subprocess.run(command, check=True, timeout=120)
    original, round_tripped = (
        read_source(name, ReadOptions()).table for name in ("out.arff", "weka.arff")
    )
    assert round_tripped.get_strings("class") == ["small", ""]
    assert round_tripped.get_strings("seen") == ["2024-01-31T00:00:00", ""]
    assert [round_tripped.get_strings(name) for name in round_tripped.header] == [
        original.get_strings(name) for name in original.header
    ]


def test_headerless_model_reads_rows_with_or_without_labels(cli, tmp_path):
    table = [[row[5], row[1], row[4]] for row in ROWS]
    (tmp_path / "train.csv").write_text(format_delimited(table))
    model = train_model(tmp_path / "train.csv", target="x0")
    all_predictions = run_predict(cli, model, None, "train.csv")
    assert len(all_predictions) == len(table)
    assert run_predict(cli, model, format_delimited([table[0]])) == all_predictions[:1]
    assert (
        run_predict(cli, model, format_delimited(row[1:] for row in table[:3]))
        == all_predictions[:3]
    )
    assert (
        run_predict(cli, model, format_delimited([["kind", "amount", "mark"], table[0]]))
        == all_predictions[:1]
    )


def test_transposed_model_reads_both_orientations(cli, tmp_path):
    X, y = make_classification_data(40, 5)
    frame = pd.DataFrame(
        X, [f"S{index}" for index in range(40)], [f"gene{index}" for index in range(5)]
    )
    frame.T.to_csv("genes.csv")
    pd.Series(y, frame.index, name="state").iloc[::-1].to_csv("labels.csv")
    model = train_model(tmp_path / "genes.csv", transpose=True, labels="labels.csv")
    all_predictions = run_predict(cli, model, None, "genes.csv")
    assert [row["id"] for row in all_predictions] == frame.index.tolist()
    assert run_predict(cli, model, frame.to_csv()) == all_predictions
    assert run_predict(cli, model, frame[:1].T.to_csv()) == all_predictions[:1]
    cli("transform", model, "genes.csv", "--labels", "labels.csv", "-o", "out.csv")
    written = pd.read_csv("out.csv", index_col="id")
    assert written.pop("state").tolist() == y.tolist()
    assert np.allclose(written, frame)


def test_document_model_reads_stdin_or_text_table(cli):
    featsift.SiftClassifier(**ALL_FEATURES_OPTIONS).fit(*make_documents()).save("m")
    assert (
        parse_csv_rows(cli("predict", "m", "-", stdin="Pills, pills!").stdout)[0]["prediction"]
        == "spam"
    )
    for content in (
        "text\npills, cheap pills\na meeting\n",
        "id,body,stars\n1,pills for all,4\n2,a long meeting,5\n",
    ):
        assert [row["prediction"] for row in run_predict(cli, "m", content)] == ["spam", "ham"]
