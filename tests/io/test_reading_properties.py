"""Random tables round-trip through every format, and corrupt files raise `InputError`."""

import json
import os
import random
from datetime import date, timedelta
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from scipy import sparse
from support.table_formats import (
    STATISTICAL_WRITERS,
    ReferenceTable,
    build_omics_files,
    extract_contents,
    format_arff,
    format_delimited,
    format_orange,
    format_table_as_arff,
    get_expected_contents,
    round_trip_all_formats,
    round_trip_numeric_formats,
)
from support.workbooks import WRITERS, index_cells

import featsift
from featsift.io.output.writers import select_table_writer
from featsift.io.reading import read_source
from featsift.io.source import ReadOptions

EXAMPLE_MULTIPLIER = int(os.environ.get("FEATSIFT_THOROUGHNESS", 1))


def build_settings(count):
    suppressed_checks = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
    # Shrinking would write every format thousands of times.
    return settings(
        max_examples=count * EXAMPLE_MULTIPLIER,
        suppress_health_check=suppressed_checks,
        phases=[Phase.generate],
    )


def make_word_strategy(alphabet):
    """Generate words with a letter at each end, since outer spaces and NA tokens are not kept."""
    return st.text(alphabet, max_size=6).map("w{}z".format)


SPECIAL_CHARACTERS = "ab ,;|\t\"'\\%{}#=éß漢🙂"
# A workbook keeps 15 digits.
NUMBERS = st.floats(-1e30, 1e30, allow_subnormal=False).map(lambda x: float(f"{x:.15g}") + 0.0)
INTEGERS = st.integers(-2000, 2000).map(float)
DATES = st.dates(date(1950, 1, 1), date(2060, 1, 1))


@st.composite
def draw_table(draw):
    row_count = draw(st.integers(4, 14))
    columns = {}
    for name in draw(
        st.lists(make_word_strategy(SPECIAL_CHARACTERS), min_size=1, max_size=5, unique=True)
    ):
        categories = st.sampled_from(
            draw(st.lists(make_word_strategy(SPECIAL_CHARACTERS + "\n"), min_size=1, max_size=3))
        )
        cells = draw(st.sampled_from([NUMBERS, INTEGERS, DATES, categories]))
        column = draw(st.lists(st.none() | cells, min_size=row_count, max_size=row_count))
        column[draw(st.integers(0, row_count - 1))] = draw(cells)
        columns[name] = column
    classes = draw(st.lists(make_word_strategy("ab,;\"'é"), min_size=2, max_size=2, unique=True))
    return ReferenceTable(columns, draw(st.permutations((classes * row_count)[:row_count])))


@pytest.mark.slow
@build_settings(15)
@given(draw_table())
def test_table_round_trips_through_every_format(tmp_path, table):
    for format_name, data in round_trip_all_formats(table, tmp_path):
        assert extract_contents(data) == get_expected_contents(table), format_name
        assert list(data.X.columns) == list(table.columns), format_name


@build_settings(10)
@given(st.integers(0, 2**32), st.integers(6, 30), st.integers(2, 20))
def test_matrix_round_trips_through_every_numeric_format(tmp_path, seed, row_count, column_count):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, column_count)).round(6) * (
        rng.random((row_count, column_count)) < 0.6
    )
    X[0, -1] = 1.5
    y = rng.permutation(np.arange(row_count) % 3)
    for format_name, data in round_trip_numeric_formats(X + 0.0, y, tmp_path):
        assert np.array_equal(data.X.toarray() if sparse.issparse(data.X) else data.X, X), (
            format_name
        )
        assert data.y.tolist() == y.tolist(), format_name


@build_settings(10)
@given(
    st.lists(
        st.lists(make_word_strategy("ab,;'é漢"), min_size=1, max_size=5), min_size=4, max_size=12
    )
)
def test_documents_round_trip_as_lines_and_fasttext(tmp_path, documents):
    texts = [" ".join(document) for document in documents]
    labels = [("ham", "spam")[row % 2] for row in range(len(texts))]
    marked = [f"__label__{label} {text}" for label, text in zip(labels, texts, strict=True)]
    for name, lines in {"a.txt": texts, "labels.txt": ["class", *labels], "b.txt": marked}.items():
        (tmp_path / name).write_text("\r\n".join(lines), "utf-8")
    by_line = featsift.load(tmp_path / "a.txt", labels=tmp_path / "labels.txt", format="lines")
    for data in (by_line, featsift.load(tmp_path / "b.txt")):
        assert (data.X, data.y.tolist()) == (texts, labels)


@build_settings(10)
@given(draw_table(), st.booleans(), st.data())
def test_mulan_meka_and_keel_labels_round_trip(tmp_path, table, is_sparse, data):
    names = data.draw(
        st.lists(make_word_strategy(SPECIAL_CHARACTERS).map("L{}".format), min_size=2, unique=True)
    )
    row = st.sets(st.sampled_from(names)).map(lambda label_set: tuple(sorted(label_set)))
    label_sets = [tuple(sorted(names)), *(data.draw(row) for _ in table.labels[1:])]
    flags = {name: [str(int(name in label_set)) for label_set in label_sets] for name in names}
    features = table.columns | {"class": table.labels}
    listing = ElementTree.Element("labels", xmlns="urn:labels")
    listing.extend(ElementTree.Element("label", name=name) for name in names)
    ElementTree.ElementTree(listing).write(tmp_path / "mulan.xml", "utf-8")

    def format_columns(order, **header):
        columns = {name: (features | flags)[name] for name in order}
        return format_arff(columns, is_sparse, **header)

    shuffled_names = data.draw(st.permutations([*features, *flags]))
    files = {
        "mulan-train.arff": format_columns(shuffled_names),
        "first.arff": format_columns([*flags, *features], relation=f"r: -C {len(names)}"),
        "last.arff": format_columns([*features, *flags], relation=f"r: -C -{len(names)} -R"),
        "keel.dat": format_columns(shuffled_names, outputs=names),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
        read = extract_contents(featsift.load(tmp_path / name))
        assert read == get_expected_contents(ReferenceTable(features, label_sets)), name
    (tmp_path / "one.dat").write_text(format_arff(features, False, outputs=["class"]), "utf-8")
    assert extract_contents(featsift.load(tmp_path / "one.dat")) == get_expected_contents(table)


@build_settings(10)
@given(st.integers(0, 2**32), st.integers(6, 30), st.integers(2, 40), st.sampled_from(["", " "]))
def test_index_lists_round_trip_as_a_binary_matrix(tmp_path, seed, row_count, column_count, end):
    rng = np.random.default_rng(seed)
    X = rng.random((row_count, column_count)) < rng.random((row_count, 1))
    y = np.arange(row_count) % 2
    X[-1, [0, -1]] = True
    X[rng.integers(row_count - 1)] = False
    lines = (" ".join(map(str, np.flatnonzero(row) + 1)) + end + "\n" for row in X)
    (tmp_path / "a.data").write_text("".join(lines))
    np.savetxt(tmp_path / "a.labels", 2 * y - 1, "%d")
    data = featsift.load(tmp_path / "a.data", labels=tmp_path / "a.labels", format="indices")
    assert np.array_equal(data.X.toarray(), X)
    assert data.y.tolist() == (2 * y - 1).tolist()


@build_settings(15)
@given(draw_table(), st.booleans())
def test_table_writers_round_trip_through_the_readers(tmp_path, table, is_sparse):
    (tmp_path / "source.arff").write_text(format_table_as_arff(table, is_sparse), "utf-8")
    source = read_source(str(tmp_path / "source.arff"), ReadOptions()).table
    for file in (tmp_path / "out.csv", tmp_path / "out.tsv", tmp_path / "out.arff"):
        file.write_text(select_table_writer(file)(source, "class"), "utf-8")
        assert extract_contents(featsift.load(file)) == get_expected_contents(table), file.name


TABLE = ReferenceTable(
    {
        "size": [None if row == 3 else row * 1.25 for row in range(12)],
        "seen on": [date(2024, 1, 1) + timedelta(row**2) for row in range(12)],
        "colour": ["red", 'sky "blue"', "grün, hell"] * 4,
    },
    ["yes", "no"] * 6,
)
ROWS = [TABLE.header, *TABLE.rows]
TEXT_FILES = {
    "a.csv": format_delimited(ROWS),
    "b.csv": format_delimited(
        [["Title"], *ROWS, ["Total", 1.0, None, None]], ";", ",", dates="%d/%m/%y"
    ),
    "a.txt": format_delimited(TABLE.rows, " ", missing_value="?"),
    "turned.tsv": format_delimited([["id", *"abcdefghijkl"], *zip(*ROWS, strict=True)], "\t"),
    "dense.arff": format_table_as_arff(TABLE, False),
    "sparse.arff": format_table_as_arff(TABLE, True),
    "a.svm": "# rows\n" + "+1 1:0.5 7:2 # one\n-1 qid:3 2:1e-3 3:4\n" * 4,
    "a.jsonl": "".join(
        json.dumps({"v": [row, 0.5], "o": {"k": "é"}, "class": row % 2}) + "\n" for row in range(9)
    ),
    "labels.csv": format_delimited(
        [("id", "class"), *zip("abcdefghijkl", TABLE.labels, strict=True)]
    ),
    "orange.tab": format_orange(TABLE),
    "fasttext.txt": "__label__a one two\n__label__b three\n" * 4,
    "indices.data": "1 5 9 \n2 \n3 40 \n" * 4,
    "lines.txt": "one, two\nthree and four\nfive\n" * 4,
    "meka.arff": "@relation 'r: -C -2'\n@attribute d date 'H:m zzz'\n@attribute a {0,1}\n"
    + "@attribute b {0,1}\n@data\n"
    + "'1:2 PST',0,1\n'3:4 GMT+01:00',1,1\n" * 4,
    "keel.dat": "@relation k\n@attribute a real [0.5, 9]\n@attribute t {x, y}\n@inputs a\n"
    + "@outputs t\n@data\n"
    + "1.5, x\n<null>, y\n" * 4,
    "mulan.xml": '<labels><label name="a"><label name="b"/></label></labels>',
    **build_omics_files(np.arange(36.0).reshape(12, 3) ** 2, np.arange(12) % 3),
}
TEXT_FILES |= {"mulan.arff": TEXT_FILES["meka.arff"].replace(": -C -2", "")}
DATA_AND_LABEL_FILES = [("turned.tsv", "labels.csv"), ("mulan.arff", "mulan.xml")]
DATA_AND_LABEL_FILES += [
    (name, "a.cls") for name in ("a.gct", "biom.tsv", "lines.txt", "indices.data")
]
BINARY_FILE_NAMES = [
    *(f"a.{end}" for end in (*WRITERS, "parquet", "feather")),
    *STATISTICAL_WRITERS,
]
FUZZ_TOKENS = [
    *(bytes([byte]) for byte in b"\"',;\t\n\r {}[]:%@?#\\.-\0\xff"),
    *(b"9" * 30, b"9" * 5000, b"1e999", b"nan", b"\\ud800", b"\xef\xbb\xbf", "²".encode(), b"null"),
]


def corrupt_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 6])):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 1, 1, 4, 40, 10_000])
        copied = data[rng.randrange(len(data) + 1) :][:30]
        data[start:end] = rng.choice([b"", rng.randbytes(2), copied, *rng.sample(FUZZ_TOKENS, 4)])
    return bytes(data)


def write_example_file(file):
    frame = pd.DataFrame(TABLE.rows, columns=["size", "seen", "colour", "class"])
    if file.name in TEXT_FILES:
        file.write_text(TEXT_FILES[file.name], "utf-8")
    elif file.name in STATISTICAL_WRITERS:
        STATISTICAL_WRITERS[file.name](frame, file)
    elif file.suffix[1:] in WRITERS:
        WRITERS[file.suffix[1:]](file, index_cells(ROWS))
    else:
        getattr(frame, f"to_{file.suffix[1:]}")(file)
    return file


@pytest.mark.parametrize("name", [*TEXT_FILES, *BINARY_FILE_NAMES])
def test_corrupt_file_raises_input_error_or_yields_a_valid_table(tmp_path, name):
    file = write_example_file(tmp_path / name)
    rng = random.Random(name)
    source = file
    labels = None
    if pair := next((pair for pair in DATA_AND_LABEL_FILES if name in pair), None):
        source, labels = (write_example_file(tmp_path / part) for part in pair)
    options = {"transpose": source.name == "turned.tsv", "labels": labels}
    original_bytes = file.read_bytes()
    rejected_count = 0
    assert len(featsift.load(source, **options).y) >= 8
    for _ in range(40 * EXAMPLE_MULTIPLIER):
        file.write_bytes(corrupt_bytes(original_bytes, rng))
        try:
            data = featsift.load(source, **options)
        except featsift.InputError:
            rejected_count += 1
        else:
            table = data.table
            assert table.values.shape == (len(data.y), len(set(table.header) - set(table.texts)))
            assert np.shape(data.X)[0] == len(data.y)
    assert rejected_count


@pytest.mark.slow
def test_real_arff_shapes_match_weka(real_data):
    # From `java weka.core.Instances FILE`, WEKA 3.6.14.
    counts = {
        "ReutersCorn-test.arff": (604, 2),
        "ReutersCorn-train.arff": (1554, 2),
        "cpu.with.vendor.arff": (209, 8),
        "supermarket.arff": (4627, 217),
        "unbalanced.arff": (856, 33),
    }
    for reference_file in (real_data / "weka-reference").glob("*.json"):
        weka = json.loads(reference_file.read_text())
        attribute_count = (
            weka["n_nominal"] + weka["n_numeric"] + len(weka["removed_attributes"]) + 1
        )
        counts[weka["file"]] = weka["n_instances"], attribute_count
    files = [*real_data.glob("uci/*.arff"), *real_data.glob("arff-oddities/*.arff")]
    draw_table = {file.name: read_source(str(file), ReadOptions()).table for file in files}
    assert {name: (t.row_count, len(t.header)) for name, t in draw_table.items()} == counts
