"""Scanning of messages with the SpamAssassin program, with a persistent cache."""

import hashlib
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

from joblib import Parallel, delayed, effective_n_jobs
from platformdirs import user_cache_path

from featsift.errors import InputError
from featsift.progress import Progress

# Local tests only: nothing about a message leaves the machine, and nothing is learned from it.
_ARGUMENTS = [
    "-L",
    "-x",
    "--cf=use_bayes 0",
    # These plugins store sender history. Their settings are valid only if they are loaded.
    "--cf=ifplugin Mail::SpamAssassin::Plugin::TxRep",
    "--cf=use_txrep 0",
    "--cf=endif",
    "--cf=ifplugin Mail::SpamAssassin::Plugin::AWL",
    "--cf=use_auto_whitelist 0",
    "--cf=endif",
    "--cf=dns_available no",
    "--cf=report_safe 0",
    "--cf=add_header all Scores _TESTSSCORES(,)_",
    # Rules that look for the recipient's address keep that of a batch's first message (4.0.1),
    # so a row would depend on its neighbours. Without this capture they never run.
    "--cf=score __GB_TO_ADDR 0",
    "--mbox",
]
_RULE_DIRECTORIES = (
    *(f"{prefix}/share/spamassassin" for prefix in ("/usr", "/usr/local", "/opt/homebrew")),
    "/var/lib/spamassassin",
    "/etc/spamassassin",
    "/etc/mail/spamassassin",
    "~/.spamassassin",
)
_BATCH_SIZE_RANGE = (25, 250)  # startup takes as long as about 20 messages
_FROM_LINE = re.compile(rb"^From ", re.MULTILINE)
_INDEXED_FROM_LINE = re.compile(rb"^From featsift-(\d+) .*\n", re.MULTILINE)
_SCORES = re.compile(rb"^X-Spam-Scores:(.*(?:\n[ \t].*)*)", re.MULTILINE)


def scan_messages(messages: list[str], n_jobs: int | None, progress: Progress) -> list[str]:
    """Return each message's hits in SpamAssassin's format: `RULE=0.5,OTHER=-1`, or `none`."""
    program = shutil.which("spamassassin")
    if program is None:
        raise InputError(
            "Mail rules need SpamAssassin, which is not on the PATH. Install it, for instance "
            "with `apt install spamassassin`."
        )
    fingerprint = _compute_installation_fingerprint(program)
    keys = [
        hashlib.sha256(fingerprint + _format_mbox_message(message)).digest() for message in messages
    ]
    message_by_key = dict(zip(keys, messages, strict=True))
    hits = _read_cached_hits(list(message_by_key))
    uncached_keys = [key for key in message_by_key if key not in hits]
    min_batch_size, max_batch_size = _BATCH_SIZE_RANGE
    batch_size = min(
        max(len(uncached_keys) // effective_n_jobs(n_jobs) + 1, min_batch_size), max_batch_size
    )

    def scan_batch(batch: list[bytes]) -> None:
        batch_hits = dict(
            zip(
                batch,
                _run_spamassassin(program, [message_by_key[key] for key in batch]),
                strict=True,
            )
        )
        _write_cached_hits(batch_hits)  # batch by batch, so that an interrupted scan resumes
        hits.update(batch_hits)
        progress.advance(len(batch))

    if uncached_keys:
        progress.start_stage(len(uncached_keys), "Scanning mail")
        batches = (
            uncached_keys[start : start + batch_size]
            for start in range(0, len(uncached_keys), batch_size)
        )
        Parallel(n_jobs, backend="threading")(map(delayed(scan_batch), batches))
    return [hits[key] for key in keys]


def _format_mbox_message(message: str) -> bytes:
    """Return `message` in mbox format, without the envelope line.

    No blank line is appended, because rules that measure the body would count it.
    """
    try:
        data = message.encode("latin-1")
    except UnicodeEncodeError:  # text that the caller has decoded
        data = message.encode(errors="replace")
    if data.startswith(b"From "):
        data = data.partition(b"\n")[2]
    data = _FROM_LINE.sub(b">From ", data.replace(b"\r\n", b"\n")).removesuffix(b"\n") + b"\n"
    return data if b"\n\n" in data else data + b"\n"


def _run_spamassassin(program: str, messages: list[str]) -> list[str]:
    """Return the hits of `messages`, matched by an index in each envelope line.

    SpamAssassin reorders its output. No rule reads the envelope line, and a message cannot forge
    it, because its `From ` lines are escaped.
    """
    mbox = b"".join(
        b"From featsift-%d Thu Jan  1 00:00:00 1970\n%s" % (index, _format_mbox_message(message))
        for index, message in enumerate(messages)
    )
    process = subprocess.run([program, *_ARGUMENTS], input=mbox, capture_output=True, check=False)
    _, *segments = _INDEXED_FROM_LINE.split(process.stdout)
    hits = {
        int(index): "".join(header[1].decode("latin-1").split())
        for index, scanned in zip(segments[::2], segments[1::2], strict=True)
        if (header := _SCORES.search(scanned))  # SpamAssassin puts its own headers first
    }
    if process.returncode or len(hits) < len(messages):
        error_output = " ".join(process.stderr.decode(errors="replace").split())[-300:]
        raise InputError(
            f"SpamAssassin scanned {len(hits)} of {len(messages)} messages and ended with status "
            f"{process.returncode}: {error_output or 'no error output'}. Check it with "
            "`spamassassin --lint`."
        )
    return [hits[index] for index in range(len(messages))]


def _compute_installation_fingerprint(program: str) -> bytes:
    """Return a hash of `program` and its rule files, so that a change invalidates cached scans."""
    files = [Path(program)]
    for directory in _RULE_DIRECTORIES:
        for pattern in ("*.cf", "*.pre", "user_prefs"):
            files += sorted(Path(directory).expanduser().rglob(pattern))
    file_stats = [
        (str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()
    ]
    return hashlib.sha256(repr((_ARGUMENTS, file_stats)).encode()).digest()


def _open_cache() -> sqlite3.Connection:
    directory = user_cache_path("featsift")
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    cache = sqlite3.connect(directory / "mail-scans.sqlite", timeout=30)
    cache.execute("CREATE TABLE IF NOT EXISTS scans (key BLOB PRIMARY KEY, hits TEXT)")
    return cache


def _read_cached_hits(keys: list[bytes]) -> dict[bytes, str]:
    # A cache failure is not an error: the messages are scanned again.
    with suppress(OSError, sqlite3.Error), closing(_open_cache()) as cache:
        query = "SELECT key, hits FROM scans WHERE key = ?"
        return dict(row for key in keys for row in cache.execute(query, [key]))
    return {}


def _write_cached_hits(hits: dict[bytes, str]) -> None:
    with suppress(OSError, sqlite3.Error), closing(_open_cache()) as cache, cache:
        cache.executemany("INSERT OR REPLACE INTO scans VALUES (?, ?)", hits.items())
