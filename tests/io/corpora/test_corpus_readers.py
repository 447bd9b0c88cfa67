"""Reading document collections: directories, archives, mail, HTML, Reuters and TechTC."""

import base64
import csv
import gzip
import io
import mailbox
import shutil
import tarfile
import zipfile
from collections import Counter
from email.message import EmailMessage
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.datasets import QUICK_FLAGS, make_documents

import featsift
from featsift import InputError
from featsift.io.corpora import listing
from featsift.io.corpora.detection import read_document
from featsift.io.corpora.documents import extract_documents
from featsift.io.decoding import Decoder
from featsift.io.source import ReadOptions

PREDICTION_OPTIONS = ReadOptions(requires_labels=False)
HEADERS = b"From: a@example.org\nNewsgroups: leak.group\nXref: host leak.group:1\n"
BASE64_PART = b"Content-Transfer-Encoding: base64\n\n" + base64.b64encode(b"hid")
ENVELOPE = b"From a@example.org  Tue Sep 24 15:52:30 2002\n"


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def build_message(subject, body):
    return HEADERS + f"Subject: {subject}\n\n{body}\n".encode()


def extract_text(data, name="file", encoding=None):
    (text,) = extract_documents(name, data, Decoder(encoding))
    return " ".join(text.split())


def parse_csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (build_message("Hello", "the body"), "Hello the body"),
        (build_message("Hello", "the body").replace(b"\n", b"\r\n"), "Hello the body"),
        (build_message("Hello", "café").decode().encode("utf-16"), "Hello café"),
        (build_message("Hello", "café").decode().encode("utf-8-sig"), "Hello café"),
        (build_message("Grüße", "un café").decode().encode("latin-1"), "Grüße un café"),
        (HEADERS + b"Subject: \xcd\xc9\xd2\nContent-Type: text/plain; charset=koi8-r\n\n", "мир"),
        (ENVELOPE + build_message("a\n\tb", "From here on\nNote: this"),
         "a b From here on Note: this"),
        (build_message("=?koi8-r?B?0NLJ18XU?= you", ""), "привет you"),
        (build_message("=?no-such?Q?caf=E9?=", "x"), "café x"),
        (HEADERS + b"Content-Type: text/plain; charset=koi8-r\n\n\xcd\xc9\xd2", "мир"),
        (HEADERS + b"Content-Transfer-Encoding: base64\n\n" + base64.b64encode(b"hid"), "hid"),
        (HEADERS + b"Content-Transfer-Encoding: quoted-printable\n\nvia=\ngra", "viagra"),
        (HEADERS + b"Content-Type: multipart/mixed\n\nno boundary", "no boundary"),
        (b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<b>a</b><p>page", "a page"),
        (b"MIME-Version: 1.0\nServer: CERN/3.0\n\n<title>T</title><p>page", "T page"),
        (b"<!-- c -->\n<html><style>p{}</style><script>go()</script>a&amp;b", "a&b"),
        (b"<table><tr><td>one</td><td>t<b>w</b><!-- -->o<br>three</table>", "one two three"),
        (b"<html><meta charset=koi8-r>\xcd\xc9\xd2", "мир"),
        ("<html><meta charset=iso-8859-1>café".encode(), "café"),  # Re-encoded as UTF-8.
        (build_message("=?utf-8?B?A?=", "")[:-2] + BASE64_PART, "=?utf-8?B?A?= hid"),
        (HEADERS + BASE64_PART.replace(b"base64", b"base64 "), "hid"),
        (HEADERS + BASE64_PART.replace(b"base64", b"BASE64 (packed)"), "hid"),
        (b"From : a\nSubject : Hello\n" + HEADERS + b"\nbody", "Hello body"),
        (b"Subject : Hello\n" + HEADERS + BASE64_PART.replace(b":", b" :"), "Hello hid"),
        (b"Subject: a note\nWarning: x < y\n\nstays", "Subject: a note Warning: x < y stays"),
    ],
)  # fmt: skip
def test_extraction_returns_only_visible_text(data, text):
    assert extract_text(data) == text


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("gb2312", "gb18030", "朱镕基 𠀀"),
        ("shift_jis", "cp932", "①髙橋"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("iso-8859-1", "cp1252", "“€5”"),
        ("windows-874", "cp874", "สวัสดี"),
    ],
)
def test_declared_charset_follows_whatwg_labels(charset, codec, text):
    mail = HEADERS + f"Content-Type: text/plain; charset={charset}\n\n{text}".encode(codec)
    assert (
        extract_text(mail)
        == extract_text(f"<html><meta charset='{charset}'>{text}".encode(codec))
        == text
    )


def test_only_invalid_bytes_are_replaced():
    truncated = "привет мир".encode()[:-1]
    mail = HEADERS + b"Content-Type: text/plain; charset=utf-8\n\n" + truncated
    assert extract_text(truncated) == extract_text(mail) == "привет ми\ufffd"
    assert extract_text(mail + " да".encode()) == "привет ми\ufffd да"


def test_symlinked_class_directory_is_followed_without_cycles(tmp_path, cli):
    write_files(tmp_path, dict.fromkeys(("c/train/a/1", "c/test/a/2", "c/test/b/3", "b/4"), "word"))
    (tmp_path / "c/train/b").symlink_to(tmp_path / "b")
    (tmp_path / "b/up").symlink_to(tmp_path)
    (tmp_path / "b/itself").symlink_to(tmp_path / "b/itself")
    assert featsift.load(tmp_path / "c").row_ids == [
        "test/a/2",
        "test/b/3",
        "train/a/1",
        "train/b/4",
    ]
    assert '"n_rows": 4' in cli("rank", "c", "--stream", "--json").stdout


def test_mime_extraction_reads_one_alternative_and_no_attachments():
    mail = EmailMessage()
    forwarded = EmailMessage()
    mail["From"] = "a@example.org"
    mail["Subject"] = "Grüße"
    forwarded["Subject"] = "inner"
    forwarded["To"] = "leak@example.org"
    forwarded.set_content("<p>quoted</p>", subtype="html")
    mail.set_content("plain süß", cte="base64")
    mail.add_alternative("<p>rich</p>", subtype="html")
    mail.add_attachment(b"\0\1", "image", "png", disposition="inline")
    mail.add_attachment("attached", filename="a.txt")
    mail.add_attachment(forwarded, disposition="inline")
    assert extract_text(mail.as_bytes()) == "Grüße plain süß inner quoted"


def test_deeply_nested_message_still_yields_a_row():
    assert extract_text(HEADERS + b"Content-Type: message/rfc822\n\n" * 2000 + b"end").endswith(
        "end"
    )


@given(st.binary(max_size=60), st.binary(max_size=200))
def test_raw_mode_keeps_all_bytes_and_default_mode_drops_headers(header, body):
    data = HEADERS + b"Content-Type: " + header + b"\n\n" + body
    assert extract_documents("m", data, Decoder(), raw=True) == [data.decode("latin-1")]
    assert "leak" not in extract_text(data)


def fill_mailbox(mail_store, texts):
    for text in texts:
        mail_store.add(build_message("Re", f"{text}\n\nFrom me"))
    mail_store.close()


@pytest.mark.parametrize("layout", ["{}.mbox", "{}", "{}/2002.mbox", "{}.mbox/mbox", "maildir"])
def test_mailboxes_written_by_the_standard_library_are_classes(tmp_path, layout):
    for label in ("ham", "spam"):
        path = tmp_path / (label if layout == "maildir" else layout.format(label))
        path.parent.mkdir(exist_ok=True)
        fill_mailbox((mailbox.Maildir if layout == "maildir" else mailbox.mbox)(path), [label] * 3)
        if layout == "maildir":
            write_files(
                path, {"tmp/1": build_message("half", "written"), "dovecot-uidlist": "3 V1"}
            )
    data = featsift.load(tmp_path)
    assert data.y.tolist() == ["ham"] * 3 + ["spam"] * 3
    assert [text.split()[:2] for text in data.X] == [["Re", label] for label in data.y]
    assert len(set(data.row_ids)) == 6


def test_corrupt_mailbox_is_rejected(tmp_path):
    (tmp_path / "ham.mbox").write_text("half a line\nFrom: a@b.invalid\nSubject: hello\n\nbody\n")
    with pytest.raises(featsift.InputError, match=r"ham\.mbox.*does not begin with a message"):
        featsift.load(tmp_path)


def test_maildir_subdirectories_are_classes(tmp_path):
    inbox = mailbox.Maildir(tmp_path / "mail")
    fill_mailbox(inbox.add_folder("Junk"), ["pills"] * 2)
    fill_mailbox(inbox, ["meeting"] * 3)
    assert Counter(featsift.load(tmp_path / "mail").y) == {"Junk": 2, "INBOX": 3}


def test_predict_accepts_mbox_maildir_html_and_archive(cli, tmp_path):
    texts, labels = make_documents()
    (tmp_path / "mail").mkdir()
    for label in ("ham", "spam"):
        fill_mailbox(mailbox.mbox(f"mail/{label}.mbox"), np.array(texts)[labels == label])
    cli("run", "mail", *QUICK_FLAGS, "--jobs", 1, "--out", "out")
    fill_mailbox(mailbox.mbox("inbox"), ["pills", "meeting", "pills"])
    fill_mailbox(mailbox.Maildir("new/"), ["pills"])
    write_files(
        tmp_path, {"page.html": "<i title='meeting'>pills</i><script>meeting meeting</script>"}
    )
    write_files(tmp_path, {"one.eml": b"X-Leak: pills pills\n" + build_message("meeting", "")})
    shutil.make_archive("packed", "zip", ".", "new")

    def predict_labels(source):
        return [
            row["prediction"]
            for row in parse_csv_rows(cli("predict", "out/model.featsift", source).stdout)
        ]

    assert predict_labels("inbox") == ["spam", "ham", "spam"]
    assert (
        predict_labels("new")
        == predict_labels("page.html")
        == predict_labels("packed.zip")
        == ["spam"]
    )
    assert predict_labels("one.eml") == ["ham"]
    assert "one mbox file or subdirectory per class" in cli("rank", "inbox", status=2).stderr


def test_single_file_and_directory_extraction_match(tmp_path):
    files = {"a/1": build_message("s", "b"), "a/2.html": "x<br>y", "b/3.gz": gzip.compress(b"<p>z")}
    data = featsift.load(write_files(tmp_path, files))
    assert [read_document(tmp_path / name, PREDICTION_OPTIONS).X[0] for name in files] == data.X


def test_cross_posts_merge_only_with_multi_label(tmp_path):
    post = build_message("both", "text")
    other = build_message("own", "text")
    files = {"a/1": post, "b/7": b"Path: x\n" + post, "b/8": other, "b/9": other}
    write_files(tmp_path, files | {"a/empty": "", "b/empty": ""})
    unmerged = featsift.load(tmp_path)
    merged = featsift.load(tmp_path, multi_label=True)
    assert unmerged.y.tolist() == list("aabbbb")
    assert unmerged.warnings[0].startswith("cross-posts: Found 1 document")
    assert merged.y.tolist() == [("a", "b"), ("a",), ("b",), ("b",), ("b",)]
    assert merged.row_ids == ["a/1", "a/empty", "b/8", "b/9", "b/empty"]


def test_train_and_test_directories_define_a_split(tmp_path):
    names = ["news-test/a/1", "news-test/b/2", "news-train/a/3", "news-train/b/4"]
    data = featsift.load(write_files(tmp_path, {name: name for name in names}))
    assert (data.y.tolist(), data.is_test.tolist()) == (list("abab"), [True, True, False, False])


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
@pytest.mark.parametrize("root", [".", "wrap", "wrap/corpus"])
def test_archive_and_directory_yield_the_same_dataset(tmp_path, kind, root):
    files = {"ham/1": build_message("s", "b"), "ham/x/2.gz": gzip.compress("é".encode())}
    files |= {"spam/3": "<p>pills", "spam/.DS_Store": b"\0", "README": "about"}
    directory = write_files(tmp_path / "in/wrap/corpus", files)
    write_files(tmp_path / "in/wrap", {"README.txt": "about", "__MACOSX/._corpus": b"\0"})
    archive = shutil.make_archive(tmp_path / "packed", kind, tmp_path / "in" / root)
    packed = featsift.load(archive)
    plain = featsift.load(directory)
    assert packed.X == plain.X == ["s\n\nb", "é", "pills"]
    assert (packed.y.tolist(), packed.row_ids) == (plain.y.tolist(), plain.row_ids)


def test_archive_members_cannot_access_outside_files(tmp_path):
    write_files(tmp_path, {"private": "outside"})
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for name in ("ham/1", "spam/2", "../climbed"):
            archive.addfile(tarfile.TarInfo(name))
        link = tarfile.TarInfo("ham/link")
        link.type = tarfile.SYMTYPE
        link.linkname = str(tmp_path / "private")
        archive.addfile(link)
    assert featsift.load(tmp_path / "a.tar").row_ids == ["ham/1", "spam/2"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tar", "private"]


@pytest.mark.parametrize(("kind", "name"), [("zip", "1"), ("gztar", "1"), ("tar", "1.gz")])
def test_archive_above_extraction_limit_is_rejected(tmp_path, monkeypatch, kind, name):
    monkeypatch.setattr(listing, "MIN_EXTRACTION_LIMIT_BYTES", 1000)
    large_content = b"a" * 6_000_000
    write_files(
        tmp_path / "in",
        {f"ham/{name}": gzip.compress(large_content) if "gz" in name else large_content},
    )
    with pytest.raises(InputError, match="expands to more than"):
        featsift.load(shutil.make_archive(tmp_path / "packed", kind, tmp_path / "in"))


@pytest.mark.parametrize("kind", ["zip", "gztar", "bztar", "xztar"])
def test_truncated_archive_is_rejected(tmp_path, kind):
    write_files(tmp_path / "in", {"ham/1": "a", "spam/2": "b"})
    archive = Path(shutil.make_archive(tmp_path / "packed", kind, tmp_path / "in"))
    archive.write_bytes(archive.read_bytes()[:-30])
    with pytest.raises(InputError, match="truncated or corrupt archive"):
        featsift.load(archive)


def test_zip_with_several_tables_error_suggests_unpacking(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("table.csv", "a,b\n1,x\n")
        archive.writestr("other.csv", "a,b\n2,y\n")
    with pytest.raises(InputError, match="name that file, unpacked"):
        featsift.load(tmp_path / "a.zip")


def build_story(number, side, topics, used="YES"):
    topic_tags = "".join(f"<D>{topic}</D>" for topic in topics)
    return (
        f'<REUTERS TOPICS="{used}" LEWISSPLIT="{side}" NEWID="{number}">\n'
        f"<TOPICS>{topic_tags}</TOPICS>"
        "<PLACES><D>usa</D></PLACES><UNKNOWN>leak</UNKNOWN><TEXT>&#2;<TITLE>HEAD &lt;AB></TITLE>"
        "<DATELINE>PARIS</DATELINE><BODY>caf\xe9&#3;</BODY></TEXT></REUTERS>\n"
    ).encode("latin-1")


def test_reuters_keeps_modapte_and_predicts_every_story(tmp_path):
    first = build_story(1, "TRAIN", ["oil", "corn"]) + build_story(2, "TRAIN", ["oil"], used="NO")
    second = (
        build_story(3, "TEST", [])
        + build_story(4, "NOT-USED", ["oil"])
        + build_story(5, "TEST", ["oil"])
    )
    directory = write_files(
        tmp_path / "in", {"a.sgm": first, "b.sgm": second, "README.txt": "about"}
    )
    for source in (directory, shutil.make_archive(tmp_path / "packed", "gztar", directory)):
        data = featsift.load(source)
        assert data.X == ["HEAD <AB> café"] * 3
        assert data.y.tolist() == [("corn", "oil"), (), ("oil",)]
        assert data.is_test.tolist() == [False, True, True]
    assert featsift.load(directory / "a.sgm").is_test is None
    assert read_document(directory / "b.sgm", PREDICTION_OPTIONS).row_ids == ["3", "4", "5"]
    with pytest.raises(InputError, match="number 3 is never closed"):
        featsift.load(write_files(directory, {"b.sgm": second[:-20]}))


VECTORS = {
    "features.idx": "# id word\n1 dallas\n2 boulder\n4 unused\n3 city\n",
    "vectors.dat": "# doc 1\n+1 1:2 3:1\n# doc 2\n-1 2:5\n-1\n",
}


@pytest.mark.parametrize("name", ["", "vectors.dat", "features.idx"])
def test_techtc_vectors_are_named_by_their_words(tmp_path, name):
    data = featsift.load(write_files(tmp_path, VECTORS) / name)
    assert data.table.header == ["dallas", "boulder", "city", "unused"]
    assert data.table.values.toarray().tolist() == [[2, 0, 1, 0], [0, 5, 0, 0], [0, 0, 0, 0]]
    assert data.y.tolist() == [1, -1, -1]


@pytest.mark.parametrize(
    ("index", "pattern"), [("1 a\n2 b\n", "feature 3, which"), ("1 a\n1 b\n", "line 2: expected")]
)
def test_techtc_vectors_with_mismatched_index_are_rejected(tmp_path, index, pattern):
    with pytest.raises(InputError, match=pattern):
        featsift.load(write_files(tmp_path, VECTORS | {"features.idx": index}))


def test_model_predicts_techtc_vectors_with_another_index(cli, tmp_path):
    index = "".join(f"{number} word{number}\n" for number in range(1, 31))
    lines = "".join(f"+1 1:1 {n}:1\n-1 2:1 {n}:1\n" for n in range(3, 31))
    write_files(tmp_path / "old", {"features.idx": index, "vectors.dat": lines})
    write_files(
        tmp_path / "new", {"features.idx": "1 word2\n2 word1", "vectors.dat": "0 1:1\n0 2:1"}
    )
    cli("run", "old", *QUICK_FLAGS, "--levels", 10, "--jobs", 1, "--out", "out")
    predicted = parse_csv_rows(cli("predict", "out/model.featsift", "new").stdout)
    assert [row["prediction"] for row in predicted] == ["-1", "1"]


def test_directory_of_techtc_tasks_is_rejected(real_data):
    with pytest.raises(InputError, match="featsift compare"):
        featsift.load(real_data / "techtc100")


def test_reuters_has_the_published_counts(real_data):
    data = featsift.load(real_data / "reuters21578")
    assert (len(data.y), data.is_test.sum()) == (9603 + 3299, 3299)
    test_topic_counts = Counter(topic for topics in data.y[data.is_test] for topic in topics)
    assert (test_topic_counts["earn"], test_topic_counts["acq"], test_topic_counts["corn"]) == (
        1087,
        719,
        56,
    )


def test_webkb_has_neither_headers_nor_markup(real_data):
    texts = featsift.load(real_data / "webkb").X
    assert len(texts) == 478
    assert not any("CERN/3.0" in text or "href=" in text.lower() for text in texts)
