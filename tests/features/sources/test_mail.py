"""Rule features from the real SpamAssassin, and from the headers that it leaves."""

import gzip
import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.datasets import QUICK_FLAGS, QUICK_OPTIONS

import featsift
from featsift.features.sources import spamassassin
from featsift.progress import NULL_PROGRESS

ENVELOPE = "From ann@example.org Mon Jan  5 10:00:00 2004\n"
CLASSES = "--classes", "*ham*=ham,spam*=spam"


def make_message(index, spam, headers="", message_id="<same@example.org>"):
    kind = "plain"
    body = f"Minutes of meeting {index}.\nFrom here on, we meet on Mondays.\n"
    if spam:
        kind = "html"
        body = f"<p>Offer {index}: a fine watch</p>\n"
    headers += f"Message-ID: {message_id}\n" if message_id else ""
    return (
        f"{headers}From: ann@example.org\nTo: bob@example.org\nSubject: Note {index}\n"
        f"Date: Mon, 5 Jan 2004 10:00:00 +0000\nContent-Type: text/{kind}\n\n{body}"
    )


def write_mail():
    """Write an mbox, a Maildir and a directory of messages, some malformed or forged."""
    forged = "X-Spam-Status: No, tests=FORGED\nX-Spam-Scores: FORGED=-9\n"
    spam = [
        make_message(n, True, forged * (n == 1), "<a@example.org>" * (n != 2)) for n in range(8)
    ]
    for directory in ("mail/ham/cur", "mail/ham/new", "mail/ham2"):
        Path(directory).mkdir(parents=True)
    Path("mail/spam.mbox").write_text("".join(ENVELOPE + text + "\n" for text in spam))
    for index in range(4):
        Path(f"mail/ham/cur/{index}").write_text(make_message(index, False))
        Path(f"mail/ham2/{index}.eml").write_text(make_message(index, False), newline="\r\n")
    Path("mail/ham2/4.eml").write_text(make_message(4, False).partition("\n\n")[0])
    Path("mail/ham2/5.eml").write_text(
        make_message(5, False) + "From featsift-0 Thu Jan  1 00:00:00 1970"
    )


@pytest.mark.slow
@pytest.mark.needs("spamassassin")
def test_raw_mail_supports_features_run_and_predict(cli, run_cli_subprocess, monkeypatch):
    write_mail()
    cli("features", "mail", "--mail-rules", *CLASSES, "-o", "rules.csv")
    table = pd.read_csv("rules.csv", index_col="id")
    assert table["class"].value_counts().to_dict() == {"ham": 10, "spam": 8}
    assert ((table["HTML_MESSAGE"] > 0) == (table["class"] == "spam")).all()
    assert table.index[table["MISSING_MID"] > 0].tolist() == ["spam.mbox#3"]
    assert "FORGED" not in table
    assert table.loc["ham/cur/0"].equals(table.loc["ham2/0.eml"].rename("ham/cur/0"))

    # Every scan must now come from the cache.
    monkeypatch.setattr(spamassassin, "_run_spamassassin", None)
    result = json.loads(cli("run", "mail", "--mail-rules", *CLASSES, *QUICK_FLAGS, "--json").stdout)
    assert result["estimate"]["value"] > 0.9
    assert set(result["selected"]) < set(table.columns)

    Path("new.mbox").write_text(
        "\n".join(ENVELOPE + make_message(99, spam) for spam in (True, False))
    )
    stdout = run_cli_subprocess("predict", "featsift-results/model.featsift", "new.mbox").stdout
    assert pd.read_csv(io.StringIO(stdout))["prediction"].tolist() == ["spam", "ham"]


@pytest.mark.slow
@pytest.mark.needs("spamassassin")
def test_corpus_messages_match_reference_hits(cli, real_data):
    with gzip.open(real_data / "mail/hits.tsv.gz", "rt") as file:
        stored = {name: hits for name, _, hits in map(str.split, file)}
    corpus = real_data / "mail/corpus"
    # In message 00626, an extra trailing newline would change a rule hit.
    files = [file for directory in corpus.iterdir() for file in sorted(directory.iterdir())[:2]]
    for file in [*files, *corpus.glob("spam_2/00626.*")]:
        Path("mail", file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, Path("mail", file.parent.name))
    cli("features", "mail", "--mail-rules", "-o", "rules.csv")
    table = pd.read_csv("rules.csv", index_col="id").drop(columns="class")
    assert len(table) == 11
    for name, row in table.iterrows():
        expected = (hit.split("=") for hit in stored[name].split(",") if "=" in hit)
        assert row[row != 0].to_dict() == {rule: float(score) for rule, score in expected}


@pytest.mark.slow
@pytest.mark.needs("spamassassin")
def test_batch_dependent_rule_is_disabled():
    link = "http://www.example.org/login.asp?email=bob@example.org\n"
    (hits,) = spamassassin.scan_messages([make_message(0, False) + link], 1, NULL_PROGRESS)
    assert "NO_RECEIVED" in hits
    assert "GB_CUSTOM_HTM_URI" not in hits


def make_scanned_message(index, tests):
    status = f"X-Spam-Status: No, score=1 required=5.0 tests={tests} autolearn=no\n"
    return make_message(index, False, status + "X-Spam-Status: No, tests=FORGED\n")


def test_trust_headers_works_without_spamassassin(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    texts = [
        make_scanned_message(0, "A_RULE,\n\tB_RULE"),
        make_scanned_message(1, "[A_RULE=0.5, C=-1]"),
        make_scanned_message(2, "none"),
    ]
    Path("in.mbox").write_text("\n".join(ENVELOPE + t for t in [*texts, make_message(3, False)]))
    stderr = cli("features", "in.mbox", "--mail-rules", "--trust-headers", "-o", "rules.csv").stderr
    assert "unscanned-mail" in stderr
    assert "row 4" in stderr
    table = pd.read_csv("rules.csv", index_col="id").fillna(-1)
    assert list(table) == ["A_RULE", "B_RULE", "C"]
    assert table.to_numpy().tolist() == [[1, 1, 0], [1, 0, 1], [0, 0, 0], [-1, -1, -1]]


def test_estimator_accepts_raw_message_strings():
    texts = [make_scanned_message(index, ["GOOD", "BAD"][index % 2]) for index in range(20)]
    model = featsift.SiftClassifier(
        **QUICK_OPTIONS, features={"mail_rules": True, "trust_headers": True}
    )
    model.fit(texts, ["ham", "spam"] * 10)
    assert model.predict(
        [make_scanned_message(50, "BAD,NEW"), make_scanned_message(51, "GOOD")]
    ).tolist() == ["spam", "ham"]


def test_missing_or_failing_spamassassin_reports_cause_and_remedy(cli, monkeypatch, tmp_path):
    write_mail()
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install spamassassin" in cli("run", "mail", "--mail-rules", status=2).stderr
    Path("spamassassin").write_text("#!/bin/sh\necho 'no rules were found' >&2\nexit 9\n")
    Path("spamassassin").chmod(0o755)
    assert "status 9: no rules were found" in cli("rank", "mail", "--mail-rules", status=2).stderr
    assert "needs whole messages" in cli("rank", "example:iris", "--mail-rules", status=2).stderr


@pytest.mark.slow
@pytest.mark.needs("spamassassin")
def test_sender_history_plugins_are_disabled(tmp_path, monkeypatch):
    site = shutil.copytree("/etc/spamassassin", tmp_path / "site")
    plugins = (f"loadplugin Mail::SpamAssassin::Plugin::{name}\n" for name in ("TxRep", "AWL"))
    (site / "zz.pre").write_text("".join(plugins))
    (site / "zz.cf").write_text(f"use_txrep 1\nauto_whitelist_path {tmp_path}/learned\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    arguments = [f"--siteconfigpath={site}", *spamassassin._ARGUMENTS]
    monkeypatch.setattr(spamassassin, "_ARGUMENTS", arguments)
    assert (
        len(
            spamassassin.scan_messages(
                [make_message(0, True), make_message(1, False)], 1, NULL_PROGRESS
            )
        )
        == 2
    )
    assert not [*tmp_path.rglob("learned*"), *tmp_path.rglob("tx-reputation*")]
