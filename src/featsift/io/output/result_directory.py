"""Manage a directory that holds one result, without overwriting the user's files."""

import json
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from featsift.errors import InputError, format_per_interface
from featsift.io.output.atomic import (
    check_not_locked,
    check_writable,
    remove_stale_temporary_files,
    write_files,
)

RESULT_FILE_NAME = "result.json"
MODEL_FILE_NAME = "model.featsift"
_ARCHIVE_DIRECTORY_NAME = "earlier"
_OUTPUT_DIRECTORY_PHRASE = format_per_interface(cli="directory with --out", python="directory")


def read_stored_result(directory: Path) -> dict[str, Any] | None:
    """Return the parsed result file of `directory`, or None if it is absent or invalid."""
    try:
        result = json.loads((directory / RESULT_FILE_NAME).read_bytes())
        return result if result["kind"] and isinstance(result["format"], int) else None
    except OSError, ValueError, LookupError, TypeError:
        return None


def check_replaceable(
    directory: Path, names: Iterable[str], previous_file_names: Collection[str]
) -> None:
    """Raise `InputError` unless each of `names` is writable, and new or a previous result file."""
    for name in names:
        check_writable(directory / name)
        if (directory / name).exists() and name not in previous_file_names:
            raise InputError(
                f"{directory / name} would be replaced, but featsift did not write it. Move it, or "
                f"choose another {_OUTPUT_DIRECTORY_PHRASE}."
            )
        check_not_locked(directory / name)


def replace_result(
    directory: Path,
    files: Mapping[str, bytes],
    previous_file_names: Collection[str],
    keep_previous: bool,
) -> Path | None:
    """Write `files` to `directory`, and return the archive subdirectory if one is created.

    With `keep_previous`, the files in `previous_file_names` move to that subdirectory.
    """
    changed_names = [
        name for name, content in files.items() if not _has_content(directory / name, content)
    ]
    check_replaceable(directory, changed_names, previous_file_names)
    remove_stale_temporary_files(directory)
    contents = {directory / name: content for name, content in files.items()}
    if not (
        keep_previous
        and previous_file_names
        and (changed_names or set(previous_file_names) - set(files))
    ):
        write_files(contents)
        return None
    subdirectory = _archive_files(directory, previous_file_names)
    try:
        write_files(
            contents, remove=[directory / name for name in previous_file_names if name not in files]
        )
    except InputError:
        _remove_archive(subdirectory)
        raise
    return subdirectory


def _archive_files(directory: Path, names: Iterable[str]) -> Path:
    existing_numbers = [
        int(path.name)
        for path in directory.glob(f"{_ARCHIVE_DIRECTORY_NAME}/*")
        if path.name.isdecimal()
    ]
    subdirectory = directory / _ARCHIVE_DIRECTORY_NAME / str(max(existing_numbers, default=0) + 1)
    try:
        subdirectory.mkdir(parents=True)
        try:
            for name in names:
                shutil.copy2(directory / name, subdirectory)
        except BaseException:
            _remove_archive(subdirectory)
            raise
    except OSError as error:
        raise InputError(
            f"Cannot move the earlier result to {subdirectory}: {error.strerror}. "
            f"Choose another {_OUTPUT_DIRECTORY_PHRASE}."
        ) from None
    return subdirectory


def _remove_archive(subdirectory: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(subdirectory)
        subdirectory.parent.rmdir()


def _has_content(file: Path, content: bytes) -> bool:
    try:
        return file.stat().st_size == len(content) and file.read_bytes() == content
    except OSError:
        return False
