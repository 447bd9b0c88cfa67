"""Options shared by all readers, and functions that decompress and decode a file."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import IO, Any

from featsift.data.dataset import Dataset
from featsift.data.dates import DAY_FIRST, MONTH_FIRST
from featsift.data.schema import Schema
from featsift.data.table import ColumnKinds
from featsift.data.task_inference import TASKS
from featsift.errors import InputError, format_option, resolve_name, validate_integer
from featsift.io import limits
from featsift.io.decoding import Decoder

DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_COMPRESSION_SIGNATURES = {rb"\x1f\x8b": ".gz", rb"BZh[1-9]": ".bz2", rb"\xfd7zXZ": ".xz"}
_SEPARATOR_ALIASES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """The options that control how a source is read and which roles its columns have."""

    target: str | None = None
    task: str | None = None
    positive_label: str | None = None
    group: str | None = None
    time: str | None = None
    weights: str | None = None
    ignore: tuple[str, ...] = ()
    kinds: ColumnKinds = field(default_factory=dict)
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    classes: dict[str, str] = field(default_factory=dict)
    """Maps patterns of labels or directory names, with wildcards, to class names."""
    multi_label: str | bool = False
    """Whether a row may have several labels; a string is their separator within a cell."""
    top_labels: int | None = None
    """The number of most frequent labels to keep."""
    split: str | None = None
    """The column that identifies the test rows, or "none" to ignore a source's split."""
    raw_messages: bool = False
    """Whether mail is kept unparsed, decoded as Latin-1, for SpamAssassin to scan."""
    requires_labels: bool = True
    """False for rows to predict, which need no labels."""
    format: str | None = None
    sheet: str | int | None = None
    skip: int | None = None
    """The number of lines to skip above the table."""
    transpose: bool | None = None
    dates: str | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    """Default missing-value tokens to treat as categories or labels."""
    id_column: str | None = None
    labels: str | None = None
    """A second table that holds the labels."""
    covariates: tuple[str, ...] = ()
    """Columns to keep or adjust for. They are features even if they are in the labels table."""
    all_text: bool = False
    """Whether every column is read as text, without parsing."""
    line_offset: int = 0
    """For one chunk of a file, the number of lines omitted between the header and its rows."""
    schema: Schema | None = None
    """The training schema of the model, when reading rows to predict."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "task", self.task and resolve_name(self.task, TASKS, "task"))
        separator = _SEPARATOR_ALIASES.get(self.separator or "", self.separator)
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n\0'):
            raise InputError(
                f"{format_option('separator')} must be one ASCII character, `tab` or `space`; "
                f"got {separator!r}."
            )
        vars(self)["separator"] = separator
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{format_option('decimal')} must be . or ,; got {self.decimal!r}.")
        if self.dates not in (None, DAY_FIRST, MONTH_FIRST):
            raise InputError(
                f"{format_option('dates')} must be {DAY_FIRST} or {MONTH_FIRST}; "
                f"got {self.dates!r}."
            )
        if self.skip is not None:
            validate_integer(self.skip, format_option("skip"), 0)

    def create_decoder(self) -> Decoder:
        """Return a `Decoder` for `encoding` that expects the training file's encoding."""
        return Decoder(self.encoding, self.schema.layout.encoding if self.schema else None)


DatasetReader = Callable[[Path, ReadOptions], Dataset]


def detect_compression_suffix(prefix: bytes) -> str:
    """Return the suffix of the compression format that `prefix` identifies, or an empty string."""
    return next(
        (suffix for magic, suffix in _COMPRESSION_SIGNATURES.items() if re.match(magic, prefix)), ""
    )


def strip_compression_suffix(path: Path) -> Path:
    """Return the file name without its compression suffix: `a.csv` for `a.csv.gz`."""
    return Path(path.stem if path.suffix.lower() in DECOMPRESSORS else path.name)


def get_format_suffix(path: Path) -> str:
    """Return the lower-case suffix that names the format: `.csv` for `a.CSV.gz`."""
    return strip_compression_suffix(path).suffix.lower()


@contextmanager
def open_decompressed(path: Path) -> Iterator[IO[bytes]]:
    """Open `path` as a binary stream, decompressing it according to its suffix."""
    decompressor = DECOMPRESSORS.get(path.suffix.lower())
    with path.open("rb") as file:
        if not decompressor:
            yield file
            return
        try:
            yield decompressor(file)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(
                f"{path} is a truncated or corrupt {path.suffix} file ({error}). Copy it again."
            ) from None


def read_file_prefix(path: Path) -> bytes:
    """Return enough leading bytes of `path`, decompressed, to detect its format."""
    with open_decompressed(path) as stream:
        return stream.read(100_000)


def decode_lossy(prefix: bytes) -> str:
    """Decode `prefix` for format detection, ignoring errors such as a truncated character."""
    return prefix.replace(b"\0", b"").decode("utf-8-sig", errors="ignore")


def read_bytes(path: Path) -> bytes:
    """Return the decompressed content of `path`, enforcing the size limits."""
    limits.check_file_size(path.stat().st_size, path)
    with open_decompressed(path) as stream:
        if path.suffix.lower() not in DECOMPRESSORS:
            return stream.read()
        chunks = []
        size = 0
        while chunk := stream.read(1 << 24):
            chunks.append(chunk)
            size += len(chunk)
            limits.check_uncompressed_size(size, path)
        return b"".join(chunks)


def is_binary(text: str) -> bool:
    """Return whether `text` was decoded from a binary file."""
    return "\0" in text[:8192] or text.startswith("%PDF-")


def read_text(path: Path, decode: Decoder) -> str:
    """Return the decoded content of `path`, with line endings normalized to LF."""
    text = decode(read_bytes(path)).rstrip("\x1a")
    if "\r" in text:
        # On Windows, Python's csv module writes two carriage returns unless `newline=""` is set.
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if is_binary(text) or "\0" in text:
        line = text.count("\n", 0, text.find("\0") + 1) + 1
        raise InputError(
            f"{path} is not a text file: line {line} holds binary data or a NUL. Save it as CSV; "
            f"or, if it is text in an unusual encoding, set {format_option('encoding')}."
        )
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    return text


def wrap_text_parser(parse: Callable[[str, Path, ReadOptions], Dataset]) -> DatasetReader:
    """Return a reader that decodes a file for `parse`, and records the encoding for prediction."""

    @wraps(parse)
    def read(path: Path, options: ReadOptions) -> Dataset:
        decode = options.create_decoder()
        data = parse(read_text(path, decode), path, options)
        layout = replace(data.table.layout, encoding=decode.legacy_encoding)
        return replace(data, table=replace(data.table, layout=layout)).with_notes(*decode.notes)

    return read
