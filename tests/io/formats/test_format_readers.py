"""Reading the formats of machine learning, statistics and bioinformatics tools."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from support.datasets import QUICK_FLAGS
from support.table_formats import extract_contents, format_delimited, write_workbook
from support.workbooks import WRITERS, index_cells

import featsift
from featsift import InputError

RUN_FLAGS = *QUICK_FLAGS, "--jobs", 1, "--out", "out"
MODEL_PATH = "out/model.featsift"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load_text(name, text, **options):
        Path(name).write_text(text, "utf-8")
        return featsift.load(name, **options)

    return load_text


def get_warning_codes(data):
    return [record.code for record in data.warning_records]


def predict_labels(cli, *arguments):
    return [
        line.split(",")[1]
        for line in cli("predict", MODEL_PATH, *arguments).stdout.splitlines()[1:]
    ]


SONGS = [[n % 2, n // 2 % 2, int(n % 3 == 0), n % 2 + n**2 / 9000] for n in range(48)]
LABELS = ["happy", "loud", "sad"]
LABEL_SETS = [
    tuple(name for name, is_set in zip(LABELS, row, strict=False) if is_set) for row in SONGS
]


def format_songs_arff(relation, order=(0, 1, 2, 3)):
    declared = [*(f"@attribute {name} {{0,1}}" for name in LABELS), "@attribute tempo numeric"]
    header = "\n".join([f"@relation {relation}", *(declared[index] for index in order), "@data\n"])
    return header + format_delimited([row[index] for index in order] for row in SONGS)


def test_declared_arff_labels_form_one_multilabel_target(load):
    listing = "".join(f'<label name="{name}"></label>' for name in LABELS)
    for name in ("songs.xml", "other.xml"):
        Path(name).write_text(f'<labels xmlns="urn:labels">{listing}</labels>')
    for data in (
        load("first.arff", format_songs_arff("'songs: -C 3 -split 5'")),
        load("last.arff", format_songs_arff("'songs:-C -3'", (3, 0, 1, 2)), multi_label=True),
        load("songs-train.arff", format_songs_arff("songs", (0, 3, 2, 1))),
        load("apart.arff", format_songs_arff("songs"), labels="other.xml"),
        load(
            "keel.dat",
            format_songs_arff("songs").replace(
                "@data", "@inputs tempo\n@outputs happy, loud, sad\n@data"
            ),
        ),
    ):
        assert (list(data.X), data.y.tolist()) == (["tempo"], LABEL_SETS)
    single_label = featsift.load("first.arff", "loud")
    assert (list(single_label.X), single_label.y.tolist()) == (["tempo"], [row[1] for row in SONGS])


def test_several_binary_columns_form_a_multilabel_target(load, cli):
    text = format_delimited([[*LABELS, "tempo"], *SONGS])
    for target in (LABELS, "happy, LOUD,sad", "*ppy,*d"):
        assert load("a.csv", text, target=target).y.tolist() == LABEL_SETS
    Path("b.csv").write_text(format_delimited([LABELS, *(row[:3] for row in SONGS)]))
    tempo = format_delimited([["tempo"], *(row[3:] for row in SONGS)])
    assert load("c.csv", tempo, labels="b.csv", multi_label=True).y.tolist() == LABEL_SETS
    with pytest.raises(InputError, match=r"only 0 and 1.*'happy', 'loud', 'sad'"):
        load("a.csv", text, target="sad", multi_label=True)
    with pytest.raises(InputError, match="'tempo' does not"):
        load("a.csv", text, target="sad,tempo")

    cli("run", "a.csv", "--target", "happy", "--target", "loud,sad", *RUN_FLAGS)
    assert "p(happy),p(loud),p(sad)" in cli("predict", MODEL_PATH, "c.csv").stdout
    cli("transform", MODEL_PATH, "a.csv", "-o", "cut.csv")
    assert pd.read_csv("cut.csv").iloc[:, -1].fillna("").tolist() == [
        "|".join(s) for s in LABEL_SETS
    ]


@pytest.mark.parametrize(
    "header",
    [
        "kind\tname\tzone\tsize\tjunk\nd\tstring\t1 2\tc\tc\nclass\tmeta\t\tunit=cm\ti\n",
        "kind,name,zone,size,junk\ndiscrete,s,d,continuous,\nc,m,,,ignore\n",
        "My trees\n\nkind,name,zone,size,junk\nd,s,d,c,c\n,,,,\nclass,meta,,,ignore\n",
        "cD#kind\tmS#name\tD#zone\tC#size\ti#junk\n",
    ],
)
def test_orange_header_sets_column_types_and_roles(load, cli, header):
    rows = [
        ["fir" if n % 2 else "oak", f"tree {n}", n % 3 % 2 + 1, n % 2 + n**2 / 8192, n % 2]
        for n in range(40)
    ]
    separator = "\t" if "\t" in header else ","
    data = load("a.tab", header + format_delimited(rows, separator))
    columns = {"zone": [str(row[2]) for row in rows], "size": [row[3] for row in rows]}
    assert extract_contents(data) == (columns, [row[0] for row in rows])
    cells = [line.split(separator) for line in header.splitlines()]
    assert extract_contents(
        featsift.load(write_workbook("a.xlsx", data=cells + rows))
    ) == extract_contents(data)
    cli("run", "a.tab", *RUN_FLAGS)
    assert predict_labels(cli, "a.tab") == data.y.tolist()


def test_orange_header_sets_task_and_sample_weights(load):
    rows = [[n**2 / 8, n % 3 + 1, n % 7] for n in range(30)]
    data = load(
        "a.tab", "yield\tn\train\nc\tc\tc\nclass\tweight\t\n" + format_delimited(rows, "\t")
    )
    assert (data.task, data.y.tolist()) == ("regression", [row[0] for row in rows])
    assert (list(data.X), data.sample_weight.tolist()) == (["rain"], [1, 2, 3] * 10)
    discrete = Path("a.tab").read_text().replace("\nc\t", "\nd\t") + format_delimited(rows, "\t")
    assert load("b.tab", discrete).task == "classification"


def test_single_letter_rows_are_not_detected_as_orange_header(load):
    assert len(load("a.tab", "x\ty\tclass\n" + "c\td\ts\nm\tc\tw\n" * 5).y) == 10


GEO = """!Series_title\t"A study"

!Sample_title\t"one"\t"two"\t"three"\t"four"
!Sample_characteristics_ch1\t"sex: f"\t"sex: m"\t"arm: b"\t"sex: m"
!Sample_characteristics_ch1\t"arm: a"\t"arm: a"\t"sex: f"\t"arm: b"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"\t"GSM4"
"1_at"\t1.5\t2.5\tnull\t4.5
"2_at"\t5\t6\t7\t8
!series_matrix_table_end
"""
EXPECTED_PROBES = {"1_at": [1.5, 2.5, None, 4.5], "2_at": [5, 6, 7, 8]}


def test_geo_characteristics_are_targets_or_groups_and_not_features(load):
    data = load("a.txt", GEO, target="arm", group="sex")
    assert extract_contents(data) == (EXPECTED_PROBES, list("aabb"))
    assert (data.groups.tolist(), data.row_ids) == (list("fmfm"), ["GSM1", "GSM2", "GSM3", "GSM4"])
    assert extract_contents(load("a.txt", GEO.replace("arm", "disease state"))) == extract_contents(
        data
    )
    Path("b.csv").write_text("sample,arm\nGSM4,b\nGSM3,b\nGSM2,a\nGSM1,a\n")
    assert extract_contents(load("a.txt", GEO, labels="b.csv", transpose=True)) == extract_contents(
        data
    )
    with pytest.raises(InputError, match=r"'sex', 'arm'.*`target`"):
        load("a.txt", GEO)
    with pytest.raises(InputError, match="holds no values"):
        load("a.txt", GEO[: GEO.index('"1_at')] + "!series_matrix_table_end", target="arm")


def test_transpose_drops_string_annotation_columns_at_any_index(load):
    Path("b.csv").write_text("patient,cancer\n1,ALL\n2,AML\n3,ALL\n")
    text = "gene,note,1,call,2,call,3,call,path\nA,x,1,P,2,A,3,P,p\nB,y,4,A,5,M,6,P,q\n"
    data = load("a.csv", text, transpose=True, labels="b.csv")
    assert extract_contents(data) == ({"A": [1, 2, 3], "B": [4, 5, 6]}, ["ALL", "AML", "ALL"])
    assert get_warning_codes(data) == ["annotation-columns"]


def test_biom_taxon_is_not_inferred_as_target(load):
    counts = np.random.default_rng(0).poisson(2, (20, 12))
    rows = [["#OTU ID", *"abcdefghijkl"], *([f"otu{n}x", *row] for n, row in enumerate(counts))]
    with pytest.raises(InputError, match="`labels`"):
        load("a.tsv", format_delimited(rows, "\t"))


def test_trailing_separator_adds_no_transposed_row(load, cli):
    rows = [["gene", *(f"s{n}" for n in range(30))], ["A", *[0.5, 9.5] * 15], ["class", *"xy" * 15]]
    load("a.csv", format_delimited(rows), transpose=True)
    cli("run", "a.csv", "--transpose", *RUN_FLAGS)
    Path("b.csv").write_text(format_delimited([*row, ""] for row in rows[:2]))
    assert predict_labels(cli, "b.csv") == [*"xy" * 15]


def test_gct_sample_annotation_is_the_target(load):
    text = "#1.3\n2\t4\t1\t1\nid\tentrez\ta\tb\tc\td\ntissue\tna\tx\ty\tx\ty\n"
    data = load("a.gct", text + "A\t7157\t1\t2\t3\t4\nB\t672\t5\t6\t7\t8\n")
    assert extract_contents(data) == ({"A": [1, 2, 3, 4], "B": [5, 6, 7, 8]}, list("xyxy"))


TEXTS = [
    f"{'well, ' * (n % 3 == 0)}a {'lamp' if n % 2 else 'radio'} for day {n}" for n in range(40)
]
TOPICS = ["home" if n % 2 else "audio" for n in range(40)]


def test_text_lines_and_fasttext_yield_one_document_per_line(load, cli):
    Path("labels.txt").write_text("\n".join(TOPICS))
    marked = "".join(f"__label__{a} {b}\n" for a, b in zip(TOPICS, TEXTS, strict=True))
    for data in (load("a.txt", "\n".join(TEXTS), labels="labels.txt"), load("b.txt", marked)):
        assert (data.X, data.y.tolist()) == (TEXTS, TOPICS)
    cli("run", "b.txt", *RUN_FLAGS)
    assert predict_labels(cli, "a.txt") == predict_labels(cli, "b.txt") == TOPICS
    with pytest.raises(InputError, match="give their labels in `labels`"):
        featsift.load("a.txt")
    several = load("c.txt", "__label__a __label__b one\ntwo __label__b\n")
    assert (several.X, several.y.tolist()) == (["one", "two"], [("a", "b"), ("b",)])


def test_headerless_table_with_label_file_keeps_every_column(load):
    Path("a.labels").write_text("0\n1\n" * 10)
    data = load("a.data", "blue,0.5,1.5\nred,2.5,3.5\n" * 10, labels="a.labels")
    assert np.shape(data.X) == (20, 3)


def test_duplicate_label_column_is_dropped_case_insensitively(load):
    rows = [[f"s{n}", n**2, "ab"[n % 2]] for n in range(6)]
    Path("labels.csv").write_text(format_delimited([["id", "STATE"], *(row[::2] for row in rows)]))
    data = load("a.csv", format_delimited([["id", "size", "State"], *rows]), labels="labels.csv")
    assert list(data.X) == ["size"]


def test_na_string_in_json_vector_is_a_missing_value(load):
    rows = [
        f'{{"v": [{n}, 0.5], "class": {index % 2}}}' for index, n in enumerate(['"NA"', 1, 4, 9])
    ]
    frame = load("a.jsonl", "\n".join(rows)).X
    assert frame.fillna(-1).to_dict("list") == {"v.0": [-1, 1, 4, 9], "v.1": [0.5] * 4}


def test_labels_are_joined_from_another_sheet(load):
    rows = [[f"s{n}", n * 0.5, n**2 / 3] for n in range(12)]
    data = [["sample", "a", "b"], *rows]
    labels = list("xyy" * 4)
    in_order = write_workbook("a.xlsx", data=data, Response=[["kind"], *map(list, labels)])
    pairs = [[f"s{n}", labels[n]] for n in reversed(range(12))]
    by_id = write_workbook("b.xlsx", key=[["sample", "arm"], *pairs], data=data)
    for workbook, options in [
        (in_order, {}),
        (by_id, {"target": "arm"}),
        (by_id, {"labels": "key"}),
        (by_id, {"labels": by_id}),
    ]:
        dataset = featsift.load(workbook, **options)
        assert (dataset.y.tolist(), list(dataset.X)[-2:]) == (labels, ["a", "b"])
        assert "other-sheets" not in get_warning_codes(dataset)


@pytest.mark.parametrize("name", ["a.dta", "a.sav"])
def test_value_labels_name_the_categories_of_stata_and_spss(tmp_path, name):
    frame = pd.DataFrame({"trust": [1, 3, 5, 2], "home": [1, 2, np.nan, 1], "bad": [0, 1, 0, 1]})
    labels = {"trust": {1: "low"}, "home": {1: "own", 2: "rent"}, "bad": {0: "no", 1: "yes"}}
    getattr(pyreadstat, f"write_{name[2:]}")(frame, tmp_path / name, variable_value_labels=labels)
    columns = {"trust": [1, 3, 5, 2], "home": ["own", "rent", None, "own"]}
    assert extract_contents(featsift.load(tmp_path / name)) == (columns, ["no", "yes"] * 2)


def test_stata_value_labels_apply_at_prediction_as_in_training(cli):
    def write_stata_file(name, value_codes):
        frame = pd.DataFrame(
            {"home": value_codes, "class": ["xy"[code % 2] for code in value_codes]}
        )
        pyreadstat.write_dta(frame, name, variable_value_labels={"home": {1: "own", 2: "rent"}})

    write_stata_file("a.dta", [1, 2] * 20)
    write_stata_file("b.dta", [2, 1, 9])
    cli("run", "a.dta", *RUN_FLAGS)
    assert predict_labels(cli, "b.dta")[:2] == ["x", "y"]


def test_missing_pyreadstat_error_names_the_package(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"Stata.*pip install pyreadstat"):
        load("a.dta", "<stata_dta>")


def test_nested_parquet_types_are_flattened(tmp_path):
    sparse = {"type": 0, "size": 2, "indices": [1], "values": [2.0]}
    dense = {"type": 1, "size": None, "indices": None, "values": [3.0, 4.0]}
    columns = {
        "spark": [sparse, dense],
        "map": pa.array([[("a", 1)], [("b", 2)]], pa.map_(pa.string(), pa.int8())),
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(4.0).reshape(2, 1, 2)),
        "grid": [[[1], [2]], [[3], [4]]],
        "money": [[Decimal("1.5")], [Decimal("2.5")]],
        "single": np.array([-999.9, 0.5], np.float32),
        "image": [{"bytes": b"\xff\xd8"}] * 2,
        "class": ["a", "b"],
    }
    pq.write_table(pa.table(columns), file := tmp_path / "a.parquet")
    assert extract_contents(featsift.load(file, ignore="image", missing="-999.9"))[0] == {
        "spark.0": [0, 3], "spark.1": [2, 4], "map.a": [1, None], "map.b": [None, 2],
        "tensor.0": [0, 2], "tensor.1": [1, 3], "grid.0.0": [1, 3], "grid.1.0": [2, 4],
        "money.0": [1.5, 2.5], "single": [None, 0.5],
    }  # fmt: skip
    with pytest.raises(InputError, match=r"'image\.bytes' holds binary data"):
        featsift.load(file)
    pq.write_table(pa.table({"v": [sparse | {"size": 2**18}] * 2, "class": [0, 1]}), file)
    with pytest.raises(InputError, match="'v' holds Spark's sparse vectors"):
        featsift.load(file)


def test_partitioned_parquet_directory_is_one_table(tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2.0, 3.0, 4.0], "label": list("aabb")})
    frame.to_parquet(tmp_path / "rows", partition_cols=["label"])
    (tmp_path / "rows/_SUCCESS").touch()
    assert extract_contents(featsift.load(tmp_path / "rows")) == ({"x": [1, 2, 3, 4]}, list("aabb"))


def test_svmlight_zero_label_is_unlabeled_and_qid_is_a_group(load, cli):
    text = "".join(f"{(1, -1, 0)[n % 3]} qid:{n // 6} {n % 3 + 1}:1 40:1\n" for n in range(60))
    data = load("a.svm", text)
    assert (data.y.tolist(), get_warning_codes(data)) == ([1, -1] * 20, ["unlabelled-rows"])
    assert data.groups.tolist() == [str(n // 4) for n in range(40)]
    assert json.loads(cli("rank", "a.svm", "--stream", "--json").stdout)["n_rows"] == 40
    assert load("a.libsvm", text).y.tolist() == [1, -1, 0] * 20
    cli("run", "a.libsvm", *RUN_FLAGS)
    for name in ("out.libsvm", "out.svm"):
        cli("transform", MODEL_PATH, "a.libsvm", "-o", name)
        assert len(set(featsift.load(name).y)) == 3
    assert "#" not in Path("out.libsvm").read_text()


def test_sparse_files_parse_without_labels_or_values_or_with_shape_header(load):
    X = np.random.default_rng(0).random((12, 9)) < np.linspace(0.2, 0.9, 12)[:, None]
    X[:, [0, -1]] = True
    rows = [np.flatnonzero(row) + 1 for row in X]
    pairs = [" ".join(f"{index}:1" for index in row) for row in rows]
    Path("a.labels").write_text("1\n-1\n" * 6)
    for data in (
        load("a.data", "\n".join(pairs), labels="a.labels"),
        load("b.data", format_delimited(rows, " "), labels="a.labels"),
        load("c.txt", "12 9 2\n" + "".join(f"{(-1) ** n} {pairs[n]}\n" for n in range(12))),
    ):
        assert (data.X.toarray().tolist(), data.y.tolist()) == (X.tolist(), [1, -1] * 6)


def test_label_row_below_header_error_suggests_transpose(load):
    rows = [["peak", *"abcdefgh"], ["Label", *"xy" * 4], *([f"p{n}", *range(8)] for n in range(9))]
    with pytest.raises(InputError, match=r"Line 2 is a row of labels\. Add transpose=True"):
        load("a.csv", format_delimited(rows))


def test_large_feature_index_allocates_only_used_columns(load, cli):
    data = load("a.svm", "1 1:1 20000000:2\n-1 2:1\n" * 15)
    assert data.table.header == ["1", "2", "20000000"]
    assert (data.X.shape, data.X[0, 19_999_999]) == ((30, 20_000_000), 2)
    cli("run", "a.svm", *RUN_FLAGS)
    Path("new.svm").write_text("0 2:1 19999999:1\n0 1:1 20000000:2\n")
    assert predict_labels(cli, "new.svm") == ["-1", "1"]


@pytest.mark.parametrize("extension", WRITERS)
def test_excessive_sheet_extent_error_names_the_last_cell(tmp_path, extension):
    cells = index_cells([["x", "class"], [1, "a"], [2, "b"]]) | {(59_999, 99): "stray"}
    WRITERS[extension](file := tmp_path / f"a.{extension}", cells)
    with pytest.raises(InputError, match="column CV and row 60,000"):
        featsift.load(file)


DATES = [
    ("yyyy-MM-dd HH:mm:ss zzz", "2001-04-03 12:12:12 PST", (2001, 4, 3, 20, 12, 12)),
    ("yyyy-MM-dd HH:mm z", "2001-04-03 12:12 GMT+05:30", (2001, 4, 3, 6, 42)),
    ("yyyy-MM-dd'T'HH:mm:ss.S", "2001-04-03T12:12:12.5", (2001, 4, 3, 12, 12, 12, 5000)),
    ("d/M/yyyy H:m:s", "3/4/2001 1:2:3", (2001, 4, 3, 1, 2, 3)),
    ("dd-MMM-yy", "03-Apr-60", (1960, 4, 3)),
    ("yyMMdd", "200403", (2020, 4, 3)),
    ("EEE, MMMM d, yyyy h:mm a Z", "Tue, April 3, 2001 12:05 AM -0100", (2001, 4, 3, 1, 5)),
    ("yyyy DDD", "2001 093", (2001, 4, 3)),
]
DATES_ARFF = "@relation r\n" + "".join(
    f'@attribute d{index} date "{d[0]}"\n' for index, d in enumerate(DATES)
)
DATES_ARFF += "@attribute class {a,b}\n@data\n"
DATES_ARFF += "".join("".join(f'"{date[1]}",' for date in DATES) + f"{label}\n" for label in "ab")
EXPECTED_SECONDS = [datetime(*date_fields, tzinfo=UTC).timestamp() for *_, date_fields in DATES]


def test_arff_dates_follow_simple_date_format_patterns(load):
    assert (load("a.arff", DATES_ARFF).X.iloc[0] * 86_400).tolist() == pytest.approx(
        EXPECTED_SECONDS, abs=1e-4
    )


@pytest.mark.needs("weka")
def test_expected_arff_dates_match_weka(tmp_path):
    (tmp_path / "a.arff").write_text(DATES_ARFF)
    java = ["java", "-Duser.timezone=UTC", "-Duser.language=en", "-cp", "/usr/share/java/weka.jar"]
    convert = ["weka.core.converters.LibSVMSaver", "-i", "a.arff", "-o", "a.libsvm"]
    subprocess.run([*java, *convert], cwd=tmp_path, check=True)
    milliseconds = featsift.load(tmp_path / "a.libsvm").X.toarray()[0]
    assert (milliseconds / 1000).tolist() == pytest.approx(EXPECTED_SECONDS, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "prefix", "pattern"),
    [
        ("a.rds", b"\x1f\x8b", r"R data file.*write\.csv"),
        ("a.h5ad", b"\x89HDF", "AnnData"),
        ("data", b"\x89HDF", "HDF5"),
        ("a.mat", b"MATLAB 7.3 MAT-file", "save -v7"),
        ("a.txt", b"1 |f age:3 red", "Vowpal Wabbit"),
        ("a.npz", b"PK\3\4", "NumPy"),
        ("a.csv", b"version https://git-lfs", "git lfs pull"),
        ("a.xls", b"<html><table><tr>", "web page"),
        ("a.csv.zst", b"", "Zstandard"),
    ],
)
def test_unsupported_format_error_names_the_format(tmp_path, name, prefix, pattern):
    (tmp_path / name).write_bytes(prefix)
    with pytest.raises(InputError, match=pattern):
        featsift.load(tmp_path / name)
