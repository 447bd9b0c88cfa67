"""Streaming of class directories and mailboxes in batches of files."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

from featsift.data.table import DOCUMENT_COLUMN, Table
from featsift.errors import format_option
from featsift.io.corpora.class_directories import (
    SPLIT_DIRECTORY_PATTERN,
    is_hidden_path,
    is_mailbox_name,
    read_document_rows,
)
from featsift.io.corpora.listing import FileListing, walk_directory
from featsift.io.corpora.reuters import is_sgml
from featsift.io.corpora.techtc import is_techtc_file
from featsift.io.source import ReadOptions
from featsift.io.streaming.chunks import (
    ChunkRows,
    ChunkStream,
    StreamingUnsupportedError,
    iterate_file_parts,
)

_FILE_OVERHEAD_BYTES = 500  # The memory overhead of a row, in addition to its text.
_MAILDIR_SUBDIRECTORIES = ("cur", "new", "tmp")


@dataclass(frozen=True)
class DirectoryChunk:
    """The contents of a batch of files, keyed by their paths relative to `source`."""

    source: Path
    files: dict[str, bytes]
    options: ReadOptions

    def read_rows(self) -> ChunkRows:
        """Parse the files into documents, labeled by their directories."""
        listing: FileListing = {name: partial(bytes, data) for name, data in self.files.items()}
        decode = self.options.create_decoder()
        rows, skipped_files = read_document_rows(self.source, listing, self.options, decode)
        labels = [
            [row.path_parts[: 2 if SPLIT_DIRECTORY_PATTERN.fullmatch(row.path_parts[0]) else 1]]
            for row in rows
        ]
        return ChunkRows(
            labels,
            {DOCUMENT_COLUMN: [row.text for row in rows]},
            skipped_files=skipped_files,
            encodings=decode.used_encodings,
        )


def stream_directory(directory: Path, options: ReadOptions, chunk_size: int) -> ChunkStream:
    """Return the documents in `directory` as chunks of about `chunk_size` bytes."""
    if options.multi_label:
        raise StreamingUnsupportedError(
            f"{format_option('multi_label')} compares all documents of a directory with each other"
        )
    chunks = (
        DirectoryChunk(directory, files, options)
        for files in _iterate_batches(directory, chunk_size)
    )
    return ChunkStream(chunks, Table.from_documents([]))


def _iterate_batches(source: Path, chunk_size: int) -> Iterator[dict[str, bytes]]:
    batch: dict[str, bytes] = {}
    remaining_bytes = chunk_size
    previous_directory = None
    for name, data in _iterate_documents(source, chunk_size):
        if name in batch or remaining_bytes <= 0:
            yield batch
            batch = {}
            remaining_bytes = chunk_size
            previous_directory = None
        if (directory := name.rpartition("/")[0]) != previous_directory:
            batch |= dict.fromkeys(_find_maildir_subdirectories(source, directory), b"")
        batch[name] = data
        remaining_bytes = remaining_bytes - len(data) - _FILE_OVERHEAD_BYTES
        previous_directory = directory
    yield batch


def _iterate_documents(source: Path, chunk_size: int) -> Iterator[tuple[str, bytes]]:
    for name, entry in walk_directory(source):
        if name.endswith("/"):
            continue
        if is_techtc_file(Path(entry.path)) or ("/" not in name and is_sgml(name)):
            raise StreamingUnsupportedError(f"{source} is in the layout of TechTC or Reuters")
        if is_hidden_path(entry.name):
            yield name, b""
            continue
        parts = iterate_file_parts(Path(entry.path), chunk_size)
        first_parts = list(islice(parts, 2))
        # The suffix marks a part as an mbox file even if it contains only one message.
        suffix = ".mbox" if len(first_parts) > 1 and not is_mailbox_name(name) else ""
        yield from ((name + suffix, part) for part in chain(first_parts, parts))


def _find_maildir_subdirectories(source: Path, directory: str) -> list[str]:
    """Return the entries that a chunk needs to detect that `directory` is in a Maildir."""
    candidate_roots = {"", f"{directory}/", directory.rpartition("/")[0] + "/"} - {"/"}
    names = (
        f"{root}{subdirectory}/"
        for root in sorted(candidate_roots)
        for subdirectory in _MAILDIR_SUBDIRECTORIES
    )
    return [name for name in names if (source / name).is_dir()]
