"""Copy standard input, a pipe or a zipped table to a temporary file."""

import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from featsift.errors import InputError
from featsift.io import limits
from featsift.io.corpora.class_directories import is_hidden_path
from featsift.io.formats.detection import has_table_extension
from featsift.io.source import detect_compression_suffix, read_file_prefix

STANDARD_INPUT = "-"
_PLAIN_TEXT_SUFFIXES = (".txt", ".data", ".dat")


@contextmanager
def spool_to_file(source: str) -> Iterator[Path]:
    """Yield a rereadable path for `source`. Errors name `source`, not the temporary file."""
    path = Path(source).expanduser()
    try:
        is_stream = source == STANDARD_INPUT or not (path.is_file() or path.is_dir())
        member = None if is_stream else _find_single_table_member(path)
        if not is_stream and not member:
            yield path
            return
        with TemporaryDirectory(prefix="featsift-") as directory:
            if member:
                temporary_file = _extract_member(path, member, Path(directory))
            else:
                temporary_file = _spool_stream(source, Path(directory))
            try:
                yield temporary_file
            except InputError as error:
                name = "standard input" if source == STANDARD_INPUT else source
                raise InputError(error.template.replace(str(temporary_file), name)) from None
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _find_single_table_member(path: Path) -> zipfile.ZipInfo | None:
    if path.suffix.lower() != ".zip":
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if not (member.is_dir() or is_hidden_path(member.filename))
            ]
    except zipfile.BadZipFile, NotImplementedError, OSError, ValueError:
        return None  # The archive reader reports the error.
    if (
        len(members) != 1
        or members[0].flag_bits & 1
        or members[0].compress_type > zipfile.ZIP_DEFLATED
    ):
        return None
    name = Path(members[0].filename)
    return (
        members[0]
        if has_table_extension(name) or name.suffix.lower() in _PLAIN_TEXT_SUFFIXES
        else None
    )


def _extract_member(path: Path, member: zipfile.ZipInfo, directory: Path) -> Path:
    limits.check_uncompressed_size(member.file_size, path)
    temporary_file = directory / PurePosixPath(member.filename.replace("\\", "/")).name
    try:
        with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
            _copy_stream(stream, temporary_file, str(path))
    except (zipfile.BadZipFile, NotImplementedError, zlib.error, EOFError, ValueError) as error:
        raise InputError(
            f"{path} is a truncated or corrupt archive ({error}). Copy it again."
        ) from None
    return temporary_file


def _spool_stream(source: str, directory: Path) -> Path:
    temporary_file = directory / "stdin"
    if source != STANDARD_INPUT:
        with Path(source).open("rb") as stream:
            _copy_stream(stream, temporary_file, source)
    elif sys.stdin is None or sys.stdin.isatty():
        raise InputError("Nothing is piped to standard input. Name a file in place of `-`.")
    else:
        _copy_stream(sys.stdin.buffer, temporary_file, "Standard input")
    prefix = read_file_prefix(temporary_file)
    if prefix.startswith(b"PK\3\4") and not _is_workbook(temporary_file):
        return temporary_file.rename(temporary_file.with_suffix(".zip"))
    temporary_file = temporary_file.rename(
        temporary_file.with_suffix(detect_compression_suffix(prefix))
    )
    return (
        temporary_file.rename(temporary_file.with_suffix(".tar"))
        if read_file_prefix(temporary_file)[257:262] == b"ustar"
        else temporary_file
    )


def _is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return not {"[Content_Types].xml", "content.xml"}.isdisjoint(archive.namelist())
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        return False


def _copy_stream(stream: IO[bytes], destination: Path, name: str) -> None:
    with destination.open("wb") as file:
        while chunk := stream.read(1 << 20):
            file.write(chunk)
            limits.check_file_size(file.tell(), name)
