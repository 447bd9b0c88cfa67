"""List the files of a directory, or of a zip or tar archive, which is read into memory."""

import gzip
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from featsift.errors import InputError
from featsift.io.source import DECOMPRESSORS, detect_compression_suffix, read_bytes

FileListing = dict[str, Callable[[], bytes]]
"""Maps a relative path to a function that reads its content. Directory paths end in a slash."""

MAX_EXTRACTED_BYTES = 2_000_000_000
MAX_COMPRESSION_RATIO = 200
MIN_EXTRACTION_LIMIT_BYTES = 100_000_000
MAX_ARCHIVE_ENTRIES = 1_000_000

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_CORRUPTION_ERRORS = (
    OSError,
    EOFError,
    KeyError,
    NotImplementedError,
    UnicodeError,
    RecursionError,
)
_FORMAT_ERRORS = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)

ArchiveMembers = Iterator[tuple[str, IO[bytes] | None]]


def is_archive(path: Path) -> bool:
    """Return whether `path` is a file with a zip or tar suffix."""
    return path.name.lower().endswith(_ARCHIVE_SUFFIXES) and path.is_file()


def list_files(path: Path) -> FileListing:
    """Return the files of `path`, sorted by name. A regular file yields only itself."""
    if is_archive(path):
        return dict(sorted(_read_archive(path).items()))
    if not path.is_dir():
        return {escape_file_name(path.name): partial(read_bytes, path)}
    return {
        name: bytes if name.endswith("/") else partial(read_bytes, Path(entry.path))
        for name, entry in sorted(walk_directory(path), key=lambda pair: pair[0])
    }


def walk_directory(
    directory: Path, prefix: str = "", ancestors: tuple[Path, ...] = ()
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield the `FileListing` name and entry of everything below `directory`, unsorted.

    Symbolic links are followed, except those that lead to an ancestor.
    """
    ancestors = (*ancestors, directory.resolve())
    try:
        with os.scandir(directory) as entries:
            for entry in entries:
                name = prefix + escape_file_name(entry.name)
                path = Path(entry.path)
                if os.path.isfile(entry):  # noqa: PTH113 (never raises)
                    yield name, entry
                elif os.path.isdir(entry):  # noqa: PTH112
                    yield name + "/", entry
                    if not any(ancestor.is_relative_to(path.resolve()) for ancestor in ancestors):
                        yield from walk_directory(path, name + "/", ancestors)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or directory}: {error.strerror}.") from None


class _ExtractionBudget:
    """Limits the bytes extracted from an archive, without trusting the sizes that it declares."""

    def __init__(self, archive: Path) -> None:
        ratio_limit = max(
            MAX_COMPRESSION_RATIO * archive.stat().st_size, MIN_EXTRACTION_LIMIT_BYTES
        )
        self._archive = archive
        self._remaining_bytes = self._limit = min(ratio_limit, MAX_EXTRACTED_BYTES)

    def read(self, stream: IO[bytes] | gzip.GzipFile) -> bytes:
        chunks = []
        while chunk := stream.read(1 << 20):
            chunks.append(chunk)
            self._remaining_bytes -= len(chunk)
            if self._remaining_bytes < 0:
                raise InputError(
                    f"{self._archive} expands to more than {self._limit / 1e6:,.0f} MB, the limit "
                    "for an archive of its size. "
                    "If you trust it, unpack it and name the directory."
                )
        return b"".join(chunks)


def _read_archive(path: Path) -> FileListing:
    listing: FileListing = {}
    budget = _ExtractionBudget(path)
    members = _iterate_zip_members if path.suffix.lower() == ".zip" else _iterate_tar_members
    with path.open("rb") as file:
        try:
            for count, (member_name, stream) in enumerate(members(file, path)):
                if count == MAX_ARCHIVE_ENTRIES:
                    raise InputError(
                        f"{path} has over {MAX_ARCHIVE_ENTRIES:,} entries. Unpack it first."
                    )
                name = escape_file_name(
                    PurePosixPath(member_name.replace("\\", "/").lstrip("/")).as_posix()
                )
                if stream is None:
                    listing[name + "/"] = bytes
                elif name.lower().endswith(".gz"):
                    listing[name] = partial(bytes, budget.read(gzip.GzipFile(fileobj=stream)))
                else:
                    listing[name] = partial(bytes, budget.read(stream))
        except (*_CORRUPTION_ERRORS, *_FORMAT_ERRORS) as error:
            raise InputError(
                f"{path} is a truncated or corrupt archive ({error}). Copy it again."
            ) from None
    return listing


def _iterate_zip_members(file: IO[bytes], path: Path) -> ArchiveMembers:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            # zipfile cannot bound the decompressed size for other compression methods.
            if member.flag_bits & 1 or member.compress_type > zipfile.ZIP_DEFLATED:
                raise InputError(
                    f"{path} is encrypted or not Deflate-compressed. "
                    "Unpack it and name the directory."
                )
            is_directory = member.filename.endswith(("/", "\\"))
            yield member.filename, None if is_directory else archive.open(member)


def _iterate_tar_members(file: IO[bytes], path: Path) -> ArchiveMembers:
    """Yield the members of a tar file, except symbolic links, which may point outside it."""
    compression_suffix = detect_compression_suffix(file.read(8))
    file.seek(0)
    decompressed = DECOMPRESSORS[compression_suffix](file) if compression_suffix else file
    with tarfile.open(
        fileobj=io.BytesIO(_ExtractionBudget(path).read(decompressed)), mode="r:"
    ) as archive:
        for member in archive:
            if member.isfile() or member.islnk() or member.isdir():
                yield member.name, archive.extractfile(member)


def escape_file_name(name: str) -> str:
    """Return `name` with undecodable bytes replaced by backslash escapes."""
    return name.encode(errors="backslashreplace").decode()
