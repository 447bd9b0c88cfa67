"""Chunks of a data source that can be parsed independently, on any machine."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Protocol

from featsift.arrays import Matrix
from featsift.data.table import Table
from featsift.errors import InputError, format_option, format_per_interface, render_for_python
from featsift.io.corpora.messages import find_message_boundaries
from featsift.io.decoding import Decoder
from featsift.io.source import open_decompressed, read_file_prefix
from featsift.warning_records import WarningRecord

CHUNK_BYTES = 2_000_000

RawLabel = tuple[str, ...]
"""An unparsed label. In a class directory, a split name such as `train` may precede it."""
_UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# A reader needs this many rows, of any length, to infer the column types.
_MIN_BLOCK_ROW_COUNT = 30
_DEFAULT_SUGGESTION = format_per_interface(cli="Leave out --stream", python="Load the whole source")


class StreamingUnsupportedError(InputError):
    """The source or an option requires all rows in memory."""

    def __init__(self, cause: str, suggestion: str = _DEFAULT_SUGGESTION) -> None:
        super().__init__(f"{cause}, so it cannot be ranked in chunks. {suggestion}.")
        self.args = (cause, suggestion)  # pickle passes `args` to the constructor.

    def __str__(self) -> str:
        return render_for_python(self.template)


@dataclass(frozen=True)
class ChunkRows:
    """The parsed labels and feature values of one chunk."""

    labels: list[list[RawLabel]]
    """The labels of each row. The list of an unlabeled row is empty."""
    texts: dict[str, list[str]] = field(default_factory=dict)
    numeric_values: Matrix | None = None
    """A CSR matrix that may hold explicit zeros. Unnamed columns keep their index in the file."""
    skipped_files: list[str] = field(default_factory=list)
    """The names of the files that are not documents."""
    warning_records: list[WarningRecord] = field(default_factory=list)
    encodings: set[str] = field(default_factory=set)


class Chunk(Protocol):
    """A picklable part of a source."""

    def read_rows(self) -> ChunkRows:
        """Parse the chunk and return its rows."""
        ...


@dataclass(frozen=True)
class ChunkStream:
    """The chunks of a source and the metadata that they share."""

    chunks: Iterator[Chunk]
    columns: Table | None
    """An empty table of the feature columns, or None if they are numbered, as in SVMlight."""
    notes: list[str] = field(default_factory=list)
    target: str | None = None
    excluded_columns: list[str] = field(default_factory=list)
    warning_records: list[WarningRecord] = field(default_factory=list)


@dataclass(frozen=True)
class TextBlock:
    """Consecutive rows of a file, and the number of lines that precede them."""

    text: str
    line_offset: int


def iterate_lines(path: Path, decode: Decoder, chunk_size: int) -> Iterator[str]:
    """Yield the lines of `path` with LF endings, decoding about `chunk_size` bytes at a time."""
    encoding = decode.specified_encoding
    if not encoding and read_file_prefix(path).startswith(_UTF16_BOMS):
        encoding = "utf-16"
    with open_decompressed(path) as file:
        try:
            # Latin-1 maps each byte to one character, so `decode` gets the original bytes.
            with io.TextIOWrapper(file, encoding or "latin-1") as reader:
                while text := "".join(reader.readlines(chunk_size)):
                    text = text if encoding else decode(text.encode("latin-1"))
                    yield from io.StringIO(text.removeprefix("\ufeff").rstrip("\x1a"))
        except (LookupError, UnicodeError) as error:
            option = format_option("encoding", encoding)
            raise InputError(f"{option} does not fit the data: {error}.") from None


def iterate_delimited_rows(lines: Iterable[str], separator: str) -> Iterator[str]:
    """Yield the raw text of each row, which may span lines inside quotes.

    A row of empty fields becomes blank lines, which preserves the line numbers.
    """
    row_lines: list[str] = []

    def record_lines() -> Iterator[str]:
        for line in lines:
            row_lines.append(line)
            yield line

    for fields in csv.reader(record_lines(), delimiter=separator, skipinitialspace=True):
        yield "".join(row_lines) if any(map(str.strip, fields)) else "\n" * len(row_lines)
        row_lines.clear()


def iterate_blocks(
    rows: Iterable[str], chunk_size: int, line_offset: int = 0
) -> Iterator[TextBlock]:
    """Yield `rows` in blocks of about `chunk_size` characters."""
    rows = iter(rows)
    lookahead = list(islice(rows, _MIN_BLOCK_ROW_COUNT))
    while lookahead:
        text = "".join(lookahead)
        text += "".join(take_rows_by_size(rows, chunk_size - len(text)))
        if len(lookahead := list(islice(rows, _MIN_BLOCK_ROW_COUNT))) < _MIN_BLOCK_ROW_COUNT:
            text = text + "".join(lookahead)
            lookahead = []
        if not text.isspace():
            yield TextBlock(text, line_offset)
        line_offset += text.count("\n")


def take_rows_by_size(rows: Iterator[str], character_count: int) -> list[str]:
    """Consume and return `rows` until their total length reaches `character_count`."""
    consumed_rows = []
    for row in rows:
        consumed_rows.append(row)
        if (character_count := character_count - len(row)) <= 0:
            break
    return consumed_rows


def iterate_file_parts(path: Path, chunk_size: int) -> Iterator[bytes]:
    """Yield an mbox file in parts of whole messages, or any other file as one part."""
    with open_decompressed(path) as file:
        data = file.read(chunk_size)
        if not data.startswith(b"From "):
            data += file.read()
        while next_bytes := file.read(max(chunk_size, len(data))):
            data += next_bytes
            if boundaries := find_message_boundaries(data):
                yield data[: boundaries[-1]]
                data = data[boundaries[-1] :]
        yield data
