"""Detection and reporting of text encodings."""

import random

import pytest
from support.datasets import QUICK_FLAGS

import featsift
from featsift.execution.checkpoints import compute_source_hash
from featsift.io.decoding import Decoder

WESTERN_WORDS = (
    "Köln São Zürich café Málaga Müller José naïve Ångström Besançon Straße niño Genève Århus "
    "Tromsø crème Göteborg °C µg €5 £3 ½ m² “good” it’s – Éric Île Óscar Þór à Ça Ñandú résumé"
)
ENCODING_CASES = [
    ("cp1251", "Windows-1251", ["Москва", "Казань", "Пермь"]),
    ("gbk", "GB18030", ["北京", "上海", "广州"]),
    ("cp932", "Shift JIS", ["東京", "さくら", "名古屋"]),
    ("cp949", "EUC-KR", ["서울", "부산", "대구"]),
    ("cp1252", "Windows-1252", ["Köln", "Genève", "Málaga"]),
    ("cp1254", "Windows-1254", ["Iğdır", "Muğla", "Eskişehir"]),
    ("utf-16", "UTF-16", ["Köln", "北京", "Пермь"]),
]


def format_town_table(towns):
    return (
        "town,class\n"
        + "".join(f"{town},{'abc'[index]}\n" for index, town in enumerate(towns)) * 10
    )


def test_short_cp1252_tables_are_decoded_with_98_percent_accuracy():
    rng = random.Random(0)
    correct_count = 0
    ascii_vocabularies = [
        ["Bern", "Rome"],
        ["Smith", "Jones", "Lee"],
        ["a", "b", "c"],
        ["very good", "so so"],
    ]
    for _ in range(1000):
        words = rng.choice(ascii_vocabularies)
        row_count = rng.choice([3, 8, 20, 100])
        rows = [
            [f"{rng.random():.2f}", rng.choice(words), rng.choice("AB")] for _ in range(row_count)
        ]
        for _ in range(rng.choice([1, 1, 1, 2, 5, row_count])):
            rng.choice(rows)[1] = rng.choice(WESTERN_WORDS.split())
        text = "\r\n".join(map(rng.choice(",;\t").join, [["size", "name", "class"], *rows]))
        correct_count += Decoder()(text.encode("cp1252")) == text
    assert correct_count >= 980


@pytest.mark.parametrize(("codec", "name", "towns"), ENCODING_CASES)
def test_encoding_is_detected_and_named_in_notes(tmp_path, codec, name, towns):
    (tmp_path / "a.csv").write_text(format_town_table(towns), codec)
    data = featsift.load(tmp_path / "a.csv")
    assert data.X["town"].tolist() == towns * 10
    assert name in " ".join(data.notes)
    for label in "ab":
        (tmp_path / "docs" / label).mkdir(parents=True)
        (tmp_path / "docs" / label / "1.txt").write_text(" ".join(towns * 5), codec)
    documents = featsift.load(tmp_path / "docs")
    assert (documents.X[0], name in documents.notes[-1]) == (" ".join(towns * 5), True)


def test_encoding_detection_scans_the_whole_file(tmp_path):
    (tmp_path / "a.csv").write_text("town,class\n" + "Bern,a\n" * 40_000 + "Köln,b\n", "cp1252")
    assert featsift.load(tmp_path / "a.csv").X["town"].iloc[-1] == "Köln"


def test_prediction_accepts_training_encoding_or_unicode(cli, tmp_path):
    (tmp_path / "a.csv").write_text(format_town_table(["Łódź", "Poznań", "Płock"]), "cp1250")
    cli("run", "a.csv", "--encoding", "windows-1250", *QUICK_FLAGS, "--jobs", 1, "--out", "out")
    for codec in ("cp1250", "utf-8"):
        (tmp_path / "new.csv").write_text("town\nPłock\n", codec)
        result = cli("predict", "out/model.featsift", "new.csv")
        assert (result.stdout.splitlines()[1][:3], result.stderr) == ("1,c", "")


def test_source_hash_ignores_line_endings(tmp_path):
    source_hashes = []
    for code in (b"a = 1\n", b"a = 1\r\n", b"a = 2\n"):
        (tmp_path / "a.py").write_bytes(code)
        source_hashes.append(compute_source_hash(tmp_path))
    assert source_hashes[0] == source_hashes[1] != source_hashes[2]
