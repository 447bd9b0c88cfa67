"""Reading tables as spreadsheets and other programs export them."""

import gzip
import io
import json
import os
import sys
import tarfile
import threading
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat
from support.table_formats import (
    ReferenceTable,
    extract_contents,
    format_delimited,
    get_expected_contents,
    write_workbook,
)

import featsift
from featsift import InputError
from featsift.io import limits

TABLE = ReferenceTable(
    {
        "size": [None if row == 2 else 1000.25 + row**2 for row in range(12)],
        "weight": [row * 7 % 5 + 0.5 for row in range(12)],
        "town": ["Köln", "São Paulo", "Bern"] * 4,
    },
    ["yes", "no"] * 6,
)
ROWS = [TABLE.header, *TABLE.rows]
CLEAN_CSV = format_delimited(ROWS, lineterminator="\n")
HEADER, _, BODY = CLEAN_CSV.partition("\n")


@pytest.fixture
def load(tmp_path):
    def load_content(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return featsift.load(tmp_path / name, **options)

    return load_content


def get_warning_codes(data):
    return [warning.partition(":")[0] for warning in data.warnings]


def format_single_column(cells, name="x"):
    return format_delimited(
        [(name, "class"), *((cell, "ab"[row % 2]) for row, cell in enumerate(cells))]
    )


EQUIVALENT_FILES = {
    "semicolons and decimal commas": format_delimited(ROWS, ";", ","),
    "quoted decimal commas": format_delimited(ROWS, ",", ","),
    "thousands": format_delimited(ROWS, ";", ",").replace("\n1", "\n1."),
    "bom": CLEAN_CSV.encode("utf-8-sig"),
    "windows-1252": CLEAN_CSV.encode("cp1252"),
    "utf-16": format_delimited(ROWS, "\t").encode("utf-16"),
    "decomposed accents": CLEAN_CSV.replace("ö", "o\u0308", 2),
    "no-break spaces": CLEAN_CSV.replace(" ", "\xa0", 1),
    "title": "Survey of towns, 2024\n\n" + CLEAN_CSV,
    "padded title": "Survey,,,\n,,,\n" + CLEAN_CSV,
    "export details": "Exported,2024-01-10,by Ann\n\n" + CLEAN_CSV,
    "many comments": "# made by a tool\n" * 100 + CLEAN_CSV,
    "separator line": "sep=;\n" + format_delimited(ROWS, ";"),
    "empty rows": CLEAN_CSV.replace("no\n", "no\n\n,,,\n  \n"),
    "spaces": CLEAN_CSV.replace(",", " , ").replace("\n", " \n"),
    "trailing separators": CLEAN_CSV.replace("\n", ",,\n"),
    "empty margin": "".join(f",{line}\n" for line in CLEAN_CSV.splitlines()),
    "doubled returns": CLEAN_CSV.replace("\n", "\r\r\n") + "\x1a",
    "numpy header": "# " + CLEAN_CSV,
    **{
        na_value: format_delimited(ROWS, missing_value=na_value)
        for na_value in ("NA", "?", "n/a", "-", "#DIV/0!", "None")
    },
}


@pytest.mark.parametrize("variant", EQUIVALENT_FILES)
def test_export_variants_parse_like_clean_csv(load, variant):
    data = load(EQUIVALENT_FILES[variant])
    assert extract_contents(data) == get_expected_contents(TABLE)
    assert not data.warnings


ROWS_WITH_IDS = [[f"r{number}", *row] for number, row in enumerate(TABLE.rows)]
EQUIVALENT_FILES_WITH_WARNING = [
    (CLEAN_CSV + "Total,29.5,,\n", "footer"),
    (CLEAN_CSV + "\nSource: the town hall\n", "footer"),
    (f"{HEADER}\nkm,kg,,\n{BODY}", "header-rows"),
    (f"{HEADER}\n-,-,-,-\n{BODY}", "header-rows"),
    (f"Measures,Measures,Place,Place\n{CLEAN_CSV}", "header-rows"),
    (CLEAN_CSV.replace("no\n", f"no\n{HEADER}\n", 1), "repeated-header"),
    (format_delimited([["", *TABLE.header], *ROWS_WITH_IDS]), "id-column"),
    (format_delimited([["Unnamed: 0", *TABLE.header], *ROWS_WITH_IDS]), "id-column"),
    (
        format_delimited([TABLE.header, *ROWS_WITH_IDS], " ", missing_value="NA"),
        "id-column",
    ),  # R's write.table
    (CLEAN_CSV + "5,5,Bern,\n6,6,Bern,NA\n", "unlabelled-rows"),
    (CLEAN_CSV.replace("yes\n", "YES \n", 2), "merged-labels"),
    (CLEAN_CSV.replace("yes\n", "yes.\n", 2), "merged-labels"),
]


@pytest.mark.parametrize(("text", "warning"), EQUIVALENT_FILES_WITH_WARNING, ids=range(12))
def test_excluded_rows_and_columns_produce_a_warning(load, text, warning):
    data = load(text)
    assert extract_contents(data) == get_expected_contents(TABLE)
    assert get_warning_codes(data) == [warning]


@pytest.mark.parametrize(
    ("text", "options", "pattern"),
    [
        (CLEAN_CSV.replace("1009.25", "unknown"), {}, "'size'.* row 4 has 'unknown'.*missing="),
        (CLEAN_CSV.replace("1009.25", "1e999"), {}, "infinity in data row 4"),
        (CLEAN_CSV.replace("1009.25,", ""), {}, "line 5 has 3 cells for 4 columns"),
        (CLEAN_CSV.replace("1009.25", "1009,25"), {}, "line 5 has 5 cells"),
        (format_delimited(ROWS, quoting=1).replace('yes"', "yes", 1), {}, "quote .* line 2"),
        (CLEAN_CSV[:-9], {}, "cut off"),
        (CLEAN_CSV, {"target": "clas"}, "Did you mean 'class'"),
        (CLEAN_CSV, {"separator": "::"}, "`separator` must be one"),
        (CLEAN_CSV, {"format": "cvs"}, "no format 'cvs'"),
        (CLEAN_CSV, {"id_column": "class", "target": "class"}, "both the target and `id_column`"),
        (CLEAN_CSV, {"kinds": {"town": "numeric"}}, "row 1 has 'Köln'"),
        (format_single_column(["1,234", "5,678"] * 3), {}, "decimal="),
        (format_single_column(["01/02/2024", "03/04/2024"] * 3), {}, "'01/02/2024'.*dates="),
        (format_single_column([f"{n} kg" for n in range(20)] + ["3 lb"]), {}, "row 21 has '3 lb'"),
        (
            format_single_column([f"{n}.5" for n in range(20)] + ["2024-05-01"]),
            {},
            "row 21 has '2024",
        ),
        (HEADER, {}, "no rows"),
        (b"\x89bin\0\0", {}, "not a text file"),
    ],
    ids=range(17),
)
def test_ambiguous_or_corrupt_input_error_names_the_cause(load, text, options, pattern):
    with pytest.raises(InputError, match=pattern):
        load(text, **options)


def test_options_override_every_inferred_setting(load):
    rows = "007:101:1,500:-999:x:да\n008:102:2,500:нет:y:не\n009:101:3,500:4:z:да\n"
    data = load(
        f"отчёт:за:год:и:за:месяц\nключ:почта:рост:вес:прочее:Class\n{rows}".encode("cp1251"),
        target="class",
        encoding="cp1251",
        separator=":",
        decimal=",",
        skip=1,
        id_column="ключ",
        ignore="прочее",
        kinds={"почта": "nominal"},
        missing=["-999", "нет"],
    )
    columns = {"почта": ["101", "102", "101"], "рост": [1.5, 2.5, 3.5], "вес": [None, None, 4]}
    assert extract_contents(data) == (columns, ["да", "не", "да"])
    assert data.row_ids == ["007", "008", "009"]


@pytest.mark.parametrize(
    "date_format",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%d%b%Y"),
        *("%B %d, %Y", "%A, %d %B %Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"),
        *("%a, %d %b %Y %H:%M:%S %z", "%a %b %d %H:%M:%S %z %Y", "%Y-%m", "%b %Y", "%H:%M:%S"),
    ],
)
def test_dates_parse_to_the_same_epoch_days_as_strptime(load, date_format):
    timestamps = pd.date_range("2019-03-01", periods=40, freq="1013h", tz="America/New_York")
    cells = [timestamp.strftime(date_format) for timestamp in timestamps]
    parsed = pd.to_datetime([datetime.strptime(cell, date_format) for cell in cells], utc=True)
    days = (parsed - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    data = load(format_single_column(cells))
    assert data.X["x"].tolist() == pytest.approx(
        days % 1 if date_format[:2] == "%H" else days, abs=1e-8
    )
    assert any("dates" in note for note in data.notes)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,200.50", "(3.5)", "12%", "−4", "１２", "7.5-"], [1200.5, -3.5, 0.12, -4, 12, -7.5]),
        ([f"{n}.5 kg" for n in range(12)], [n + 0.5 for n in range(12)]),
        ([*map(str, range(70)), "70,5"], [*range(70), 70.5]),
    ],
)
def test_numbers_with_currency_units_and_separators_are_parsed(load, cells, numbers):
    assert load(format_single_column(cells)).X["x"].tolist() == numbers


@pytest.mark.parametrize(
    "cells", [["1.2.10", "1.3.10"], ["10-19", "20-29"], ["3 months", "6 months"]]
)
def test_versions_ranges_and_durations_stay_categorical(load, cells):
    assert load(format_single_column(cells * 5)).X["x"].tolist() == cells * 5


@pytest.mark.parametrize(
    ("first", "is_header"),
    [
        ("P99,3.5,1,a", False),
        ("P99,,,a", False),
        ("P99,3.5,1,rare", False),
        ("P99,3.5,1,class", True),
        ("name,size,2,a", True),
        ("id,400,402,kind", True),
        ("0,1,2,3", True),
    ],
)
def test_first_row_is_classified_as_header_or_data(load, first, is_header):
    rows = [f"P{n},{n * 7 % 11}.5,{n % 3},{'ab'[n % 2]}" for n in range(80)] + ["Q,1,1,rare"]
    assert len(load("\n".join([first, *rows])).y) == len(rows) + (not is_header)
    assert len(load("\n".join([first, *rows]), header=True).y) == len(rows)


def test_punctuation_inside_cells_is_not_detected_as_separator(load):
    assert load("x,y;z,class\n1,2,a;b\n3,4,b;c\n").y.tolist() == ["a;b", "b;c"]
    assert load("1,5;2,5;a\n3,5;4,5;b\n5,5;6,5;a\n").X.tolist()[0] == [1.5, 2.5]


def test_blank_header_cells_get_default_names(load):
    data = load("x,,,,class\n" + "1,2,3,4,a\n5,6,7,8,b\n" * 2)
    assert list(data.X) == ["x", "unnamed 2", "unnamed 3", "unnamed 4"]


def test_boolean_categories_are_case_insensitive(load):
    assert (
        load(format_single_column(["TRUE", "false", "true"] * 2)).X["x"].cat.codes.tolist()
        == [1, 0, 1] * 2
    )


def test_unbalanced_quote_in_tsv_does_not_merge_rows(load):
    texts = [f"{quote}message number {n} of many" for n, quote in enumerate(['"', "", "", '"'] * 5)]
    data = load("".join(f"{'ab'[n % 2]}\t{text}\n" for n, text in enumerate(texts)), "sms.tsv")
    assert (data.X, get_warning_codes(data)) == (texts, ["stray-quotes"])


def test_main_sheet_is_detected_and_sheet_option_overrides_it(tmp_path):
    other = [["x", "class"], *[[1, "a"], [2, "b"]] * 4]
    offset = [[], ["", "Title"], *(["", *row] for row in ROWS)]
    file = write_workbook(tmp_path / "a.xlsx", notes=[["Read me"]], towns=offset, other=other)
    data = featsift.load(file)
    assert extract_contents(data) == get_expected_contents(TABLE)
    assert get_warning_codes(data) == ["other-sheets"]
    assert [len(featsift.load(file, sheet=sheet).y) for sheet in ("Other", 3, "2")] == [8, 8, 12]
    with pytest.raises(InputError, match="Did you mean 'towns'"):
        featsift.load(file, sheet="town")


def test_workbook_parses_numeric_cells_and_decimal_comma_text(tmp_path):
    rows = [["x", "y", "class"], *[[1.234, "12,5", "a"], [2.345, 3.456, "b"]] * 2]
    frame = featsift.load(write_workbook(tmp_path / "a.xlsx", data=rows)).X
    assert frame.to_dict("list") == {"x": [1.234, 2.345] * 2, "y": [12.5, 3.456] * 2}


def test_content_detection_overrides_a_wrong_extension(load, tmp_path):
    assert extract_contents(
        load(format_delimited(ROWS, "\t"), "export.xls")
    ) == get_expected_contents(TABLE)
    workbook = write_workbook(tmp_path / "a.xlsx", data=ROWS).read_bytes()
    assert extract_contents(load(workbook, "renamed.csv")) == get_expected_contents(TABLE)


def test_nested_values_become_columns_in_json_and_parquet(load):
    rows = [
        {"id": 2**60 + n, "v": [n, 0.5], "o": {"k": n * 2.0}, "tags": ["a", "b"][: n % 3]}
        for n in range(6)
    ]
    rows[1]["v"] = None
    text = "\n".join(map(json.dumps, rows))
    options = {"target": "tags", "multi_label": True, "id_column": "id"}
    for content, name in [(text, "a.jsonl"), (pd.DataFrame(rows).to_parquet(), "a.parquet")]:
        data = load(content, name, **options)
        columns, labels = extract_contents(data)
        assert set(columns) == {"v.0", "v.1", "o.k"}
        assert columns["v.0"] == [0, None, 2, 3, 4, 5]
        assert labels == [(), ("a",), ("a", "b")] * 2
        assert data.row_ids == [str(row["id"]) for row in rows]
    with pytest.raises(InputError, match="line 3: not valid JSON"):
        load(text.replace('"k": 4.0', '"k" 4.0'), "a.jsonl")
    with pytest.raises(InputError, match="orient='records'"):
        load(pd.DataFrame(rows).to_json(), "a.json")


def test_parquet_index_is_not_inferred_as_target(load):
    frame = pd.DataFrame({"day": [date(1970, 1, 3)] * 4, "kind": list("abab")}, index=[7, 3, 9, 1])
    data = load(frame.to_parquet(), "a.parquet")
    assert extract_contents(data) == ({"day": [2] * 4}, list("abab"))
    assert data.row_ids == ["7", "3", "9", "1"]


def test_missing_pyarrow_error_names_the_package(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        load(b"PAR1", "a.parquet")


def test_standard_input_format_is_detected_from_content(cli, tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN_CSV, "utf-8")
    ranked = json.loads(cli("rank", "a.csv", "--json").stdout)["features"]
    frame = pd.read_csv("a.csv")
    for content in (
        CLEAN_CSV.encode("utf-16"),
        gzip.compress(CLEAN_CSV.encode()),
        frame.to_json(orient="records", lines=True).encode(),
        frame.to_parquet(),
        write_workbook(tmp_path / "a.xlsx", data=ROWS).read_bytes(),
    ):
        assert json.loads(cli("rank", "-", "--json", stdin=content).stdout)["features"] == ranked
    assert "standard input is empty" in cli("rank", "-", stdin=b"", status=2).stderr

    archive_buffer = io.BytesIO()
    with tarfile.open(fileobj=archive_buffer, mode="w:gz") as archive:
        for number in range(8):
            archive.addfile(
                make_tar_entry(f"{'ab'[number % 2]}/{number}.txt", 5), io.BytesIO(b"pills")
            )
    assert (
        json.loads(cli("rank", "-", "--json", stdin=archive_buffer.getvalue()).stdout)["n_rows"]
        == 8
    )


def make_tar_entry(name, size):
    entry = tarfile.TarInfo(name)
    entry.size = size
    return entry


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN_CSV.encode()], daemon=True).start()
    assert extract_contents(featsift.load(pipe)) == get_expected_contents(TABLE)


GENES_GCT = """#1.2
2\t5
Name\tDescription\tX1.A\tX2.A\tX3.B\tX4.B\tX5.C
TP53\ttumour protein\t1\t2\t3\t4\t5
MYC\tan oncogene\t0.5\tNA\t2.5\t3.5\t4.5
"""
CLINIC_CSV = ",sample,patient,stage,state\n" + "".join(
    f"{row},{sample},p{row // 2},{row},{state}\n"
    for row, (sample, state) in enumerate(
        [("4-B", "ill"), ("9-Z", "ill"), ("1-A", "well"), ("3-B", "well"), ("2-A", "ill")]
    )
)


def test_genes_in_rows_are_joined_to_their_labels_by_id(load, tmp_path):
    (labels := tmp_path / "clinic.csv").write_text(CLINIC_CSV)
    data = load(GENES_GCT, "a.gct", transpose=True, labels=labels, target="state", group="patient")
    columns = {"TP53": [1, 2, 3, 4], "MYC": [0.5, None, 2.5, 3.5]}
    assert extract_contents(data) == (columns, ["well", "ill", "well", "ill"])
    assert data.groups.tolist() == ["p1", "p2", "p1", "p0"]
    assert data.row_ids == ["X1.A", "X2.A", "X3.B", "X4.B"]
    assert get_warning_codes(data) == ["annotation-columns", "unlabelled-rows"]


@pytest.mark.parametrize(
    ("labels", "pattern"),
    [
        (CLINIC_CSV, "Name one in `target`"),
        ("id,class\nX1.A,a\nX2.A,b\nX1.A,b\n", "gives 'X1.A' two labels"),
        ("id,class\nq,a\nr,b\n", "holds the ids of the data's rows"),
        ("class\na\nb\n", "2 labels for 5 rows"),
    ],
)
def test_mismatched_label_files_are_rejected(load, tmp_path, labels, pattern):
    (tmp_path / "labels.csv").write_text(labels)
    with pytest.raises(InputError, match=pattern):
        load(GENES_GCT, "a.gct", transpose=True, labels=tmp_path / "labels.csv")


def test_labels_join_by_position_or_file_name(load, tmp_path):
    (tmp_path / "a.labels").write_text("1\n-1\n-1\n")
    data = load("1 2 \n3 4 \n5 6 \n", "a.data", labels=tmp_path / "a.labels")
    assert (data.X.tolist(), data.y.tolist()) == ([[1, 2], [3, 4], [5, 6]], [1, -1, -1])
    (tmp_path / "notes").mkdir()
    for name in "abc":
        (tmp_path / "notes" / f"{name}.txt").write_text(f"about {name}")
    (tmp_path / "b.csv").write_text("file,topic\nc,x\na,y\nb,x\n")
    data = featsift.load(tmp_path / "notes", labels=tmp_path / "b.csv")
    assert (data.X, data.y.tolist()) == (["about a", "about b", "about c"], ["y", "x", "x"])


IRREGULAR_ARFF = r"""% a comment
@RELATION 'odd one'
@attribute 'the count' integer [0,10]
@attribute "a \"name\""{x,y, 'z z'}
@attribute note string
@attribute seen DATE "dd/MM/yyyy"
@attribute class {no,yes}
@data
{0 1,1 y,2 'it\'s\n50\%',3 02/01/1970}
{2 "plain",3 ?,4 yes}, {0.5}
-9,'z z',?,"03/01/1970",yes % another
""".replace("\n", "\r\n")


def test_arff_quoting_sparse_rows_and_weights_follow_weka(load):
    data = load(IRREGULAR_ARFF, "a.arff", missing=-9)
    columns = {
        "the count": [1, 0, None],
        'a "name"': ["y", "x", "z z"],
        "note": ["it's\n50%", "plain", None],
        "seen": [1, None, 2],
    }
    assert extract_contents(data) == (columns, ["no", "yes", "yes"])
    assert data.sample_weight.tolist() == [1, 0.5, 1]


def test_unlabeled_matlab_rows_are_excluded(tmp_path):
    savemat(tmp_path / "a.mat", {"X": np.eye(5, 2), "Y": [[1], [np.nan], [2], [1], [2]]})
    data = featsift.load(tmp_path / "a.mat")
    assert (data.y.tolist(), get_warning_codes(data)) == ([1, 2, 1, 2], ["unlabelled-rows"])


@pytest.mark.parametrize(
    ("limit", "content", "name"),
    [
        ("MAX_FILE_BYTES", CLEAN_CSV, "a.csv"),
        ("MAX_UNCOMPRESSED_BYTES", gzip.compress(CLEAN_CSV.encode(), mtime=0), "a.csv.gz"),
        ("MAX_COLUMN_COUNT", CLEAN_CSV, "a.csv"),
        ("MAX_CELL_COUNT", CLEAN_CSV, "a.csv"),
        ("MAX_CELL_COUNT", '{"a": 1, "class": 1}\n{"b": 1, "class": 2}', "a.jsonl"),
    ],
    ids=range(5),
)
def test_file_above_a_size_limit_is_rejected(load, monkeypatch, limit, content, name):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match="limit"):
        load(content, name)


def test_excessive_sheet_extent_or_feature_index_is_rejected(load, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "x"
    workbook.active["XFD9000"] = "stray"
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="column XFD and row 9,000"):
        featsift.load(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="line 2: a feature index is above the limit"):
        load("1 1:1\n2 99999999999:1\n", "a.svm")
