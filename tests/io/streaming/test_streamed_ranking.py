"""`rank --stream`, in chunks of a few rows, must match `rank` on the same source in memory."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from support.datasets import make_documents, make_multilabel_documents

from featsift.io.streaming import chunks
from featsift.reducers.filters.score_functions import FILTERS
from featsift.workflows.rank import stream_sources as streaming

IN_MEMORY_WARNING_CODES = ("duplicate-rows", "near-copies", "cross-posts", "label-copy")


@pytest.fixture(autouse=True)
def use_small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 2500)


@pytest.fixture
def assert_streaming_matches(cli):
    def run_rank(*arguments):
        result = json.loads(cli("rank", "--json", "--jobs", 1, *arguments).stdout)
        summaries = (text.partition(". ")[0].rstrip(".") for text in result["warnings"])
        warnings = {
            summary for summary in summaries if not summary.startswith(IN_MEMORY_WARNING_CODES)
        }
        has_duplicates = any(
            text.startswith(IN_MEMORY_WARNING_CODES[:2]) for text in result["warnings"]
        )
        return result | {"command": "", "warnings": warnings, "has_duplicates": has_duplicates}

    def assert_matches(*arguments, stream=("--stream",)):
        streamed = run_rank(*arguments, *stream)
        in_memory = run_rank(*arguments, "--no-stream")
        assert streamed.pop("streamed") and not in_memory.pop("streamed")
        if streamed.pop("has_duplicates") != in_memory.pop(
            "has_duplicates"
        ):  # p-values count duplicates once.
            for feature in (*streamed["features"], *in_memory["features"]):
                del feature["p_value"], feature["q_value"]
        del in_memory["data"]["fingerprint"]  # computed only for data in memory
        assert streamed == in_memory
        return in_memory

    return assert_matches


def write_file(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def make_three_class_documents():
    texts, labels = make_documents(60)
    return texts, [label if row % 4 else "news" for row, label in enumerate(labels)]


def write_class_directories(has_split=False):
    for row, (text, label) in enumerate(zip(*make_three_class_documents(), strict=True)):
        prefix = ["train/", "test/"][row % 2] if has_split else ""
        write_file(
            f"corpus/{prefix}{label}/{row % 5}/{row}.txt",
            text,
        )


def format_message(text):
    return f"From a@b Mon Jan 1 10:00:00 2001\nTo: c@d\nSubject: hello\n\n{text}\nFrom now on\n\n"


def make_word_counts(row_count=90):
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(-1, 11, row_count))
    X = rng.poisson(0.1, (row_count, 60))
    X[:, 5] = y > 4
    X[:, 7] = 0
    X[:-1, -1] = 0
    return X, y


@pytest.mark.parametrize("method", [*FILTERS, "ig:combine=mean", "bns:combine=round-robin"])
def test_every_filter_matches_on_class_directories(assert_streaming_matches, method):
    write_class_directories()
    result = assert_streaming_matches("corpus", "--method", method, "--seed", 3)
    assert result["n_rows"] == 60 and result["n_features"] > 100


@pytest.mark.parametrize(
    "options",
    [
        "--ngrams 2 --char-ngrams 3-4 --min-documents 2 --stem",
        "--classes spam=bad,h*=good --top 5",
        "--classes spam,ham=other,news=other",
    ],
)
def test_term_and_class_options_match(assert_streaming_matches, options):
    write_class_directories()
    assert_streaming_matches("corpus", *options.split())


def test_skipped_files_merged_labels_and_predefined_split_match(assert_streaming_matches):
    write_class_directories(has_split=True)
    for name in ("README", ".DS_Store", "train/ham/.hidden", "test/ham/0/picture.png"):
        write_file(f"corpus/{name}", b"\0\1")
    write_file("corpus/train/SPAM/empty.txt", "")
    result = assert_streaming_matches("corpus")
    assert list(result["data"]["classes"]) == ["ham", "news", "spam"]
    assert {text.partition(":")[0] for text in result["warnings"]} == {
        "skipped-files",
        "merged-labels",
    }


def test_mbox_is_split_at_message_boundaries_and_maildir_is_detected(assert_streaming_matches):
    texts, labels = make_documents(150)
    mail = {
        label: "".join(map(format_message, np.array(texts)[labels == label]))
        for label in ("ham", "spam")
    }
    write_file("mail/ham.mbox.gz", gzip.compress(mail["ham"].encode()))
    write_file("mail/spam", mail["spam"])
    for row, text in enumerate(texts[:30]):
        write_file(f"mail/lists/{['cur', 'new', 'tmp'][row % 3]}/{row}", format_message(text))
    write_file("mail/lists/dovecot.index", "records")
    assert assert_streaming_matches("mail")["data"]["classes"] == {
        "ham": 75,
        "lists": 20,
        "spam": 75,
    }


@pytest.mark.parametrize("name", ["a.svm", "a.txt", "a.libsvm.gz"])
@pytest.mark.parametrize("zero_based", [True, False])
def test_svmlight_matches_for_both_index_bases(assert_streaming_matches, name, zero_based):
    X, y = make_word_counts(300)
    with (gzip.open if name.endswith(".gz") else open)(name, "wb") as file:
        dump_svmlight_file(sparse.csr_array(X), y, file, zero_based=zero_based, comment="made up")
    assert assert_streaming_matches(name)["features"][0]["name"] == str(6 - zero_based)


@pytest.mark.parametrize("method", ["ig", "chi:combine=mean", "or:combine=round-robin"])
def test_multilabel_data_matches(assert_streaming_matches, method):
    texts, topics = make_multilabel_documents()
    pd.DataFrame({"text": texts, "labels": map("|".join, topics)}).to_csv("a.csv", index=False)
    result = assert_streaming_matches("a.csv", "--multi-label", "--method", method, "--top", 3)
    assert {feature["name"] for feature in result["features"]} == {"corn", "oil", "ship"}
    X, y = make_word_counts()
    dump_svmlight_file(X, 1 * (y[:, None] > [0, 4, 8]), "a.svm", multilabel=True)
    assert assert_streaming_matches("a.svm", "--method", method)["data"]["multi_label"]


@pytest.mark.parametrize(
    ("encoding", "separator", "newline"),
    [
        ("utf-8", ",", "\n"),
        ("utf-8-sig", ";", "\r\n"),
        ("utf-16", "\t", "\r"),
        ("cp1252", ";", "\n"),
    ],
)
def test_csv_matches_across_encodings_and_dialects(
    assert_streaming_matches, encoding, separator, newline
):
    texts, labels = make_three_class_documents()
    frame = pd.DataFrame({"id": range(60), "label": labels, "title": texts[::-1]})
    frame["body"] = [f'café; "{text}",\n\nand more' for text in texts]
    frame.loc[40, "label"] = ""
    frame.loc[50, "label"] = "Spam "
    text = "Mail of May\n\n" + frame.to_csv(index=False, sep=separator) + separator * 3 + "\n"
    write_file("a.csv", text.replace("\n", newline).encode(encoding))
    result = assert_streaming_matches("a.csv")
    assert result["n_rows"] == 59 and result["data"]["set_aside"] == ["id"]
    assert "body:café" in {feature["name"] for feature in result["features"]}
    assert assert_streaming_matches("a.csv", "--ignore", "title")["features"][0]["name"] in (
        "pills",
        "meeting",
    )


def test_json_lines_row_names_and_stdin_give_the_same_ranking(assert_streaming_matches, cli):
    texts, labels = make_documents(200)
    frame = pd.DataFrame({"text": texts, "label": labels})
    frame.to_json("a.jsonl.xz", orient="records", lines=True)
    frame.to_csv("a.csv")
    features = assert_streaming_matches("a.jsonl.xz")["features"]
    assert assert_streaming_matches("a.csv")["features"] == features
    piped = cli("rank", "-", "--stream", "--json", "-j", 1, stdin=Path("a.csv").read_bytes())
    assert json.loads(piped.stdout)["features"] == features


def test_chunk_warning_reports_the_source_line_number(cli):
    write_file("a.csv", "w,v,u,class\n" + "0,0,1,a\n0,0,0,b\n" * 400 + "Source: made up\n")
    assert "footer: Skipped line 802" in cli("rank", "a.csv", "--stream", "-j", 1).stderr


def test_word_counts_match_in_csv_and_sparse_arff(assert_streaming_matches):
    X, y = make_word_counts(200)
    pd.DataFrame(X).add_prefix("w").assign(topic=y).to_csv("a.csv", index=False)
    header = [f"@attribute w{j} numeric" for j in range(60)] + ["@attribute class {no,yes}"]
    rows = [
        "{"
        + ",".join([*(f"{j} {row[j]}" for j in np.flatnonzero(row)), *["60 yes"] * is_positive])
        + "}"
        for row, is_positive in zip(X, (y > 4).tolist(), strict=True)
    ]
    write_file("a.arff", "\n".join(["@relation a", *header, "@DATA", "% rows", *rows]))
    assert (
        assert_streaming_matches("a.csv")["features"][0]["name"]
        == assert_streaming_matches("a.arff")["features"][0]["name"]
        == "w5"
    )


@pytest.mark.parametrize(
    "workers",
    [("--stream", "--jobs", 2), pytest.param(("--cluster", "local"), marks=pytest.mark.slow)],
)
def test_worker_processes_and_cluster_match(assert_streaming_matches, workers):
    write_class_directories()
    assert_streaming_matches("corpus", stream=workers)


def test_large_source_is_streamed_by_default_if_supported(
    assert_streaming_matches, cli, monkeypatch
):
    monkeypatch.setattr(streaming, "STREAMING_THRESHOLD_BYTES", 5000)
    write_class_directories()
    assert_streaming_matches("corpus", stream=())
    X, y = make_word_counts()
    dump_svmlight_file(X + 1, y, "dense.svm")
    for arguments in (["dense.svm"], ["corpus", "--method", "mrmr"]):
        assert not json.loads(cli("rank", *arguments, "--json", "-j", 1).stdout)["streamed"]


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("a.svm", "1 1:1\n0 20:1\n" * 400 + "1 3:x\n", "line 801"),
        ("a.svm", "1 1:1\n0 20:1\n" * 400 + "1 3:inf\n", "infinity"),
        ("a.svm", "1 1:1\n0 20:1\n" * 400 + "3:1\n", "1 row without a label"),
        ("a.svm", "1 1:1\n0 20:-1\n", "negative"),
        ("a.svm", "1 1:1\n0 1:2\n", "--kind words"),
        ("a.svm", "1 1:1\n1 20:2\n", "only one class"),
        ("a.svm", "# nothing\n", "no rows"),
        ("a.svm", "", "empty"),
        ("a.svm.gz", gzip.compress(b"1 1:1\n" * 99)[:-9], "truncated or corrupt .gz file"),
        ("a.csv", "w,class\n" + "0,a\n1,b\n" * 400 + "0,a\n" * 400 + "1,2,3\n", "line 1202"),
        ("a.csv", "w,class\n", "no rows"),
        ("a.csv", "colour,class\n" + "red,a\nblue,b\n" * 9, "'colour'"),
        ("a.jsonl", '{"w":0,"label":1}\n' * 400 + '{"w":0,"v":1,"label":0}\n', "later rows"),
        ("a.json", '[{"w":0,"label":1}]', "one object on each line"),
        ("a.zip", "PK", "Unpack or convert it"),
        ("a/loose.txt", "text", "no documents in subfolders"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "bytes",
)
def test_invalid_input_error_names_the_cause(cli, name, content, expected_message):
    write_file(name, content)
    assert expected_message in cli("rank", name.split("/")[0], "--stream", "-j", 1, status=2).stderr


def test_streaming_rejects_multivariate_methods(cli):
    write_class_directories()
    assert "mrmr needs" in cli("rank", "corpus", "--stream", "--method", "mrmr", status=2).stderr


@pytest.mark.slow
def test_movie_reviews_match(assert_streaming_matches, real_data, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1_000_000)
    assert assert_streaming_matches(real_data / "movie_reviews", "--top", 500)["n_rows"] == 1400
