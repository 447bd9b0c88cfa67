"""`write_files` replaces either all of its files or none."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from featsift import InputError
from featsift.io.output.atomic import write_files


def read_directory(directory):
    return {file.name: file.read_bytes() for file in Path(directory).iterdir()}


@pytest.fixture
def replacement_files(tmp_path):
    write_files({tmp_path / "a": b"old", tmp_path / "b": b"old"})
    return {tmp_path / "a": b"new", tmp_path / "b": b"new"}


@pytest.mark.parametrize(
    ("error", "expected_error"),
    [
        (OSError(errno.ENOSPC, "No space left"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_error_on_last_file_replaces_no_file(
    tmp_path, replacement_files, monkeypatch, error, expected_error
):
    outcomes = [None, error]

    def fsync(_):
        if outcome := outcomes.pop(0):
            raise outcome

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(expected_error):
        write_files(replacement_files)
    assert read_directory(tmp_path) == {"a": b"old", "b": b"old"}


def test_interrupt_between_replacements_completes_all_files(
    tmp_path, replacement_files, monkeypatch
):
    replace = Path.replace

    def raise_interrupt(self, target):
        replace(self, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", raise_interrupt)
    write_files(replacement_files)
    assert read_directory(tmp_path) == {"a": b"new", "b": b"new"}


def test_process_exit_during_write_preserves_existing_files(tmp_path, replacement_files):
    script = (
        "import os, pathlib; from featsift.io.output.atomic import write_files;"
        "os.fsync = lambda _: os._exit(9); write_files({pathlib.Path('a'): b'new'})"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert (tmp_path / "a").read_bytes() == b"old"


def test_replacement_preserves_file_permissions(tmp_path, replacement_files):
    (tmp_path / "a").chmod(0o600)
    write_files(replacement_files)
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600
