"""Opening of a path as a `ChunkStream`, according to its format."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from featsift.errors import format_option, format_per_interface
from featsift.inference.streamed_columns import infer_stream_columns
from featsift.io.corpora.detection import find_corpus_reader
from featsift.io.corpora.listing import walk_directory
from featsift.io.delimited.reader import read_delimited
from featsift.io.formats.arff import read_arff
from featsift.io.formats.arrow import is_parquet_directory
from featsift.io.formats.detection import select_table_reader
from featsift.io.formats.json_lines import read_json_lines
from featsift.io.formats.svmlight import read_svmlight
from featsift.io.reading import check_source_exists
from featsift.io.source import ReadOptions, is_binary, read_file_prefix
from featsift.io.spool import spool_to_file
from featsift.io.streaming import chunks
from featsift.io.streaming.chunks import ChunkStream, StreamingUnsupportedError, iterate_lines
from featsift.io.streaming.directory_chunks import stream_directory
from featsift.io.streaming.file_chunks import (
    stream_arff,
    stream_delimited,
    stream_json_lines,
    stream_svmlight,
)

STREAMING_THRESHOLD_BYTES = 100_000_000
_UNSUPPORTED_FORMAT_DESCRIPTION = (
    "neither a directory of documents nor an SVMlight, CSV, JSON Lines or ARFF file"
)
_TABLE_STREAMERS = {
    read_delimited: stream_delimited,
    read_json_lines: stream_json_lines,
    read_arff: stream_arff,
}


def is_large_source(source: str) -> bool:
    """Return whether the file or directory `source` exceeds `STREAMING_THRESHOLD_BYTES`."""
    path = Path(source).expanduser()
    if source and os.path.isdir(path):  # noqa: PTH112 (never raises)
        sizes = (entry.stat().st_size for _, entry in walk_directory(path) if entry.is_file())
        return any(total > STREAMING_THRESHOLD_BYTES for total in accumulate(sizes))
    return os.path.isfile(path) and path.stat().st_size > STREAMING_THRESHOLD_BYTES  # noqa: PTH113


@contextmanager
def open_stream(source: str, options: ReadOptions) -> Iterator[tuple[ChunkStream, Path]]:
    """Yield the chunk stream of `source` and its path. Standard input is spooled to a file."""
    if source.startswith("example:"):
        raise StreamingUnsupportedError(f"{source} is {_UNSUPPORTED_FORMAT_DESCRIPTION}")
    check_source_exists(source)
    unsupported_options = {
        format_option("top_labels"): options.top_labels is not None,
        format_option("split"): options.split not in (None, "none"),
        format_option("weights"): options.weights not in (None, "none"),
        format_option("labels"): options.labels,
        f"several columns in {format_option('target')}": {*",*"} & set(options.target or ""),
        format_option("transpose"): options.transpose,
    }
    for option, is_set in unsupported_options.items():
        if is_set:
            raise StreamingUnsupportedError(f"With {option} the data is loaded into memory")
    with spool_to_file(source) as path:
        yield _build_stream(path, options, chunks.CHUNK_BYTES), path


def _build_stream(path: Path, options: ReadOptions, chunk_bytes: int) -> ChunkStream:
    if path.is_dir() and not is_parquet_directory(path):
        _reject_column_options(path, options)
        return stream_directory(path, options, chunk_bytes)
    reader = (
        None if options.format and path.is_file() else find_corpus_reader(path)
    ) or select_table_reader(path, options)
    if reader not in (read_svmlight, *_TABLE_STREAMERS):
        raise StreamingUnsupportedError(
            f"{path} is {_UNSUPPORTED_FORMAT_DESCRIPTION}",
            "Unpack or convert it, or omit "
            f"{format_per_interface(cli='--stream', python='streaming')}",
        )
    prefix = read_file_prefix(path)
    decode = options.create_decoder()
    if not prefix or (not options.encoding and is_binary(decode(prefix))):
        raise StreamingUnsupportedError(f"{path} is empty or not a text file")
    lines = iterate_lines(path, decode, chunk_bytes)
    if reader is read_svmlight:
        _reject_column_options(path, options)
        return stream_svmlight(path, lines, chunk_bytes)
    stream = infer_stream_columns(_TABLE_STREAMERS[reader](path, lines, options, chunk_bytes))
    return replace(stream, notes=[*stream.notes, *decode.notes])


def _reject_column_options(path: Path, options: ReadOptions) -> None:
    column_options = options.target, options.group, options.id_column, options.ignore, options.kinds
    if any(column_options) or options.missing:
        raise StreamingUnsupportedError(
            f"An option refers to table columns, but {path} has no header"
        )
