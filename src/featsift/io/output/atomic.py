"""Atomic writing of one or several files."""

import os
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from featsift.errors import InputError

_TEMPORARY_NAME_TEMPLATE = ".featsift-{}.tmp"
_STALE_AGE_SECONDS = 86_400


def check_outputs_are_not_inputs(
    outputs: Iterable[Path], inputs: Iterable[Path | str | None]
) -> None:
    """Raise `InputError` if one of `outputs` is the same file as one of `inputs`."""
    sources = [Path(source).expanduser() for source in inputs if source]
    for file in filter(Path.is_file, outputs):
        if any(source.is_file() and file.samefile(source) for source in sources):
            raise InputError(f"{file} is an input of this command. Choose another output path.")


def remove_stale_temporary_files(directory: Path) -> None:
    """Delete the temporary files that killed processes left in `directory`."""
    with suppress(OSError):
        for temporary_file in directory.glob(_TEMPORARY_NAME_TEMPLATE.format("[0-9a-f]" * 32)):
            if time.time() - temporary_file.stat().st_mtime > _STALE_AGE_SECONDS:
                temporary_file.unlink()


def check_writable(file: Path) -> None:
    """Raise `InputError` if `file` cannot be written, so that a command can fail early."""
    try:
        if file.is_dir():
            raise InputError(f"Cannot write {file}: it is a directory.")
        parent = next(directory for directory in file.absolute().parents if directory.exists())
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None
    if not parent.is_dir():
        raise InputError(f"Cannot write {file}: {parent} is a file, not a directory.")
    if not os.access(parent, os.W_OK) and not _is_stream(file):
        raise InputError(f"Cannot write {file}: no permission for {parent}.")


def check_not_locked(file: Path) -> None:
    """Raise `InputError` if `file` is locked: Windows cannot rename it, even to itself."""
    try:
        if file.is_file():
            file.rename(file)
    except OSError as error:
        raise _build_replace_error(file, error) from None


def write_files(contents: Mapping[Path, bytes], remove: Iterable[Path] = ()) -> None:
    """Write `contents` and delete the files in `remove`, as one transaction.

    No file is replaced or deleted until all new content is flushed to disk.
    """
    temporary_files: dict[Path, Path | None] = dict.fromkeys(remove)
    backups: dict[Path, Path] = {}
    try:
        for file, content in contents.items():
            check_writable(file)
            if _is_stream(file):
                with file.open("ab") as stream:
                    stream.write(content)
                continue
            file = file.resolve()
            file.parent.mkdir(parents=True, exist_ok=True)
            temporary_files[file] = temporary_file = _create_temporary_path(file)
            with temporary_file.open("xb") as stream:
                with suppress(OSError):  # The file may be new, or the file system lack modes.
                    shutil.copymode(file, temporary_file)
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
        for file in filter(Path.exists, list(temporary_files)[:-1]):  # The last needs no rollback.
            backups[file] = _create_temporary_path(file)
            shutil.copy2(file, backups[file])
        _commit_files(temporary_files, backups)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None
    finally:
        for unused_file in filter(None, [*temporary_files.values(), *backups.values()]):
            unused_file.unlink(missing_ok=True)


def _create_temporary_path(file: Path) -> Path:
    return file.with_name(_TEMPORARY_NAME_TEMPLATE.format(uuid4().hex))


def _commit_files(
    temporary_files: Mapping[Path, Path | None], backups: Mapping[Path, Path]
) -> None:
    """Replace each file by its temporary file. On failure, roll back from `backups`."""
    replaced_files: list[Path] = []
    for file, temporary_file in temporary_files.items():
        try:
            _replace_file(file, temporary_file)
        except OSError as error:
            for replaced_file in replaced_files:
                _replace_file(replaced_file, backups.get(replaced_file))
            raise _build_replace_error(file, error) from None
        replaced_files.append(file)


def _replace_file(file: Path, temporary_file: Path | None) -> None:
    """Replace `file`, or delete it if `temporary_file` is None.

    `KeyboardInterrupt` is suppressed, because it would leave a mix of old and new files.
    """
    while True:
        with suppress(KeyboardInterrupt):
            if temporary_file is None:
                file.unlink(missing_ok=True)
            elif temporary_file.exists():
                temporary_file.replace(file)
            return


def _build_replace_error(file: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot replace {file}: {error.strerror}. If it is open in another program, close it. "
        "Nothing was changed."
    )


def _is_stream(file: Path) -> bool:
    # With redirected output, /dev/stdout links to a regular file, which must not be replaced.
    is_descriptor = file.match("/dev/stdout") or file.match("/dev/fd/*")
    return is_descriptor or file.is_char_device() or file.is_fifo()
