"""Each fast path for parsing or sorting returns the same result as the general path."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import sparse

import featsift
from featsift.features import matrix
from featsift.io.corpora import messages
from featsift.io.decoding import Decoder
from featsift.io.delimited import reader as delimited

LINES = ["From: a@b", "To: c", "Subject: One  two", "subject:x", "\tfolded", "", "", "Body text"]
LINES += ["From a 10:00", "<html>a<p>b", "Content-Type: text/html", "Subject: =?utf-8?q?a?=", "é\r"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(LINES), max_size=7))
@example(["Subject: One  two", "\tfolded", "", "", "Body text"])
def test_message_fast_path_matches_email_parser(lines):
    data = "\n".join(["From: a@b", *lines]).encode()
    assert messages.extract_message_text(data, Decoder()) == messages._extract_mime_text(
        data, Decoder()
    )


def test_message_fast_path_matches_email_parser_on_newsgroups(real_data):
    posts = [file.read_bytes() for file in sorted(real_data.glob("20_newsgroups/sci.med/*"))[:100]]
    fast_path_texts = {post: text for post in posts if (text := messages._extract_ascii_text(post))}
    assert len(fast_path_texts) > 80
    assert fast_path_texts == {
        post: messages._extract_mime_text(post, Decoder()) for post in fast_path_texts
    }


@pytest.mark.parametrize(
    ("extra_row", "uses_fast_path"),
    [
        ("007,1e3, -.5 ,nan,b", True),
        ('"r,4",+1,"2",3,"b"', False),
        ("", True),
        ('r4,1,2,3, "b"', True),
        ("r4,1,,NA,b", True),
        ("NA,1, ,?,", True),
        ("NA,1,2,3,", True),
        ('"r,4",1,2,b', False),
        ("r4,1,True,3,b", False),
        ("r4,1,2,3,b,9", False),
        ("r4,1,2,b", False),
        ("r4,1,inf,3,b", True),
    ],
)
def test_wide_table_fast_path_matches_pandas(tmp_path, monkeypatch, extra_row, uses_fast_path):
    rows = ["id,x,y,z,class", "r1,1,2.5,3,a", "r2,4,5.5,6,b", extra_row, "r3,7,8.5,9,a"]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    frames = []
    outcomes = []
    parse = delimited._parse_wide_numeric_frame
    monkeypatch.setattr(
        delimited,
        "_parse_wide_numeric_frame",
        lambda *arguments: frames.append(parse(*arguments)) or frames[-1],
    )
    for min_column_count in (1, 100):
        monkeypatch.setattr(delimited, "_MIN_WIDE_COLUMN_COUNT", min_column_count)
        try:
            data = featsift.load(tmp_path / "t.csv")
            outcomes.append((data.X.to_csv(), data.y.tolist()))
        except featsift.InputError as error:
            outcomes.append(str(error))
    assert outcomes[0] == outcomes[1]
    assert len(frames) == uses_fast_path


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(0, 70))
def test_dense_column_sort_matches_sparse_sort(seed, row_count, column_count):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(row_count, column_count))
    values[:, ::3] = rng.choice([-1, 0, 2, np.nan], values[:, ::3].shape)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matrix, "_BATCH_ELEMENT_COUNT", 10)
        result = matrix.sort_columns(values)
    for actual, expected in zip(result, matrix.sort_columns(sparse.csr_array(values)), strict=True):
        assert np.array_equal(actual, expected, equal_nan=True)
