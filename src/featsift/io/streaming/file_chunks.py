"""Streaming of SVMlight, CSV, JSON Lines and ARFF files in blocks of rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse

from featsift.arrays import to_canonical_csr
from featsift.data.dataset import Dataset
from featsift.errors import InputError, format_names, resolve_name
from featsift.io.delimited.dialect import detect_dialect
from featsift.io.delimited.reader import get_default_separator
from featsift.io.formats import svmlight
from featsift.io.formats.arff import has_declared_labels
from featsift.io.label_cells import get_label_cells, parse_multilabel_cells
from featsift.io.limits import is_excessively_sparse
from featsift.io.reading import apply_specified_kinds, read_path
from featsift.io.source import ReadOptions
from featsift.io.streaming.chunks import (
    ChunkRows,
    ChunkStream,
    RawLabel,
    StreamingUnsupportedError,
    TextBlock,
    iterate_blocks,
    iterate_delimited_rows,
    take_rows_by_size,
)

_DIALECT_SAMPLE_LENGTH = 2_000_000
_LOCATION_PATTERN = re.compile(r"\b(line|data row) (\d+)")
_CHUNK_WARNING_SUFFIX = " This applies to one chunk; other chunks may contain more cases."
_ARFF_DATA_PATTERN = re.compile(r"\s*@data\b", re.IGNORECASE)


@dataclass(frozen=True)
class SvmlightChunk:
    """A block of lines of an SVMlight file."""

    source: Path
    block: TextBlock

    def read_rows(self) -> ChunkRows:
        """Parse the block and return its labels and feature values."""
        first_line = self.block.line_offset + 1
        lines = svmlight.parse_svmlight_lines(self.block.text, self.source, first_line)
        raw_labels = lines.labels
        pairs = lines.index_value_pairs
        indices, values = np.concatenate([np.zeros((0, 2)), *pairs]).T
        if np.isinf(values).any():
            raise InputError(
                f"{self.source} contains infinity in the chunk that starts at line "
                f"{first_line}. Replace it with a finite number."
            )
        if first_line == 1 and is_excessively_sparse(int(indices.max(initial=0)), len(indices)):
            raise StreamingUnsupportedError(
                f"{self.source} has very few values for its largest feature index"
            )
        csr_arrays = values, indices.astype(np.int32), np.cumsum([0, *map(len, pairs)])
        numeric_values = sparse.csr_array(csr_arrays, (len(pairs), int(indices.max(initial=1)) + 1))
        labels: list[list[RawLabel]] = [
            [(name,) for name in raw_label.split(",") if name] for raw_label in raw_labels
        ]
        return ChunkRows(labels, numeric_values=numeric_values)


@dataclass(frozen=True)
class TableChunk:
    """A block of rows of a table file, with the file's header."""

    source: Path
    header: str
    block: TextBlock
    options: ReadOptions

    def read_dataset(self) -> Dataset:
        """Parse the header and the block as a temporary file, with the non-streaming reader."""
        with TemporaryDirectory(prefix="featsift-") as directory:
            file = Path(directory, "rows")
            file.write_text(self.header + self.block.text, "utf-8")
            try:
                offset = self.block.line_offset - self.header.count("\n")
                data = read_path(file, replace(self.options, encoding="utf-8", line_offset=offset))
                return replace(data, table=apply_specified_kinds(data.table, self.options))
            except InputError as error:
                message = error.template.replace(str(file), str(self.source))
                raise InputError(
                    _LOCATION_PATTERN.sub(self._format_source_location, message)
                ) from None

    def read_rows(self) -> ChunkRows:
        """Parse the block and return its labels and feature values."""
        data = self.read_dataset()
        options = self.options
        table = data.table
        target = options.target or ""
        if unknown_columns := set(table.header) - {target, *options.kinds, *options.ignore}:
            raise StreamingUnsupportedError(
                f"Only the later rows of {self.source} have {format_names(sorted(unknown_columns))}"
            )
        raw_labels = get_label_cells(
            table, resolve_name(target, table.header, "column"), options.not_missing
        )
        label_sets = [[raw_label] if raw_label.strip() else [] for raw_label in raw_labels]
        if options.multi_label:
            label_sets = parse_multilabel_cells(raw_labels, options.multi_label)[0].tolist()
        table = table.select_columns(list(options.kinds))
        labels: list[list[RawLabel]] = [[(str(label),) for label in row] for row in label_sets]
        numeric_values = to_canonical_csr(table.values) if table.value_column_names else None
        warning_records = [
            replace(record, message=record.message + _CHUNK_WARNING_SUFFIX)
            for record in data.warning_records
        ]
        return ChunkRows(labels, table.texts, numeric_values, warning_records=warning_records)

    def _format_source_location(self, match: re.Match[str]) -> str:
        line_offset = self.block.line_offset
        if match[1] != "line":
            return f"{match[0]} after line {line_offset}"
        line_number = int(match[2])
        header_line_count = self.header.count("\n")
        if line_number > header_line_count:
            line_number += line_offset - header_line_count
        return f"line {line_number}"


@dataclass(frozen=True)
class TableBlocks:
    """The text blocks of a table whose columns have no roles yet."""

    empty_chunk: TableChunk
    """The header and the read options that all blocks share."""
    blocks: Iterator[TextBlock]


def stream_svmlight(path: Path, lines: Iterator[str], chunk_size: int) -> ChunkStream:
    """Return the `lines` of an SVMlight file as chunks of about `chunk_size` characters."""
    return ChunkStream(
        (SvmlightChunk(path, block) for block in iterate_blocks(lines, chunk_size)),
        None,
        [svmlight.SVMLIGHT_NOTE],
    )


def stream_arff(
    path: Path, lines: Iterator[str], options: ReadOptions, chunk_size: int
) -> TableBlocks:
    """Split the `lines` of an ARFF file into its header and blocks of rows."""
    header = []
    for line in lines:
        header.append(line)
        if _ARFF_DATA_PATTERN.match(line):
            break
    if has_declared_labels("".join(header), path, options):
        raise StreamingUnsupportedError(f"{path} declares its label attributes")
    rows = ("\n" if line.lstrip().startswith("%") else line for line in lines)
    options = replace(options, format="arff")
    empty_chunk = TableChunk(path, "".join(header), TextBlock("", len(header)), options)
    return TableBlocks(empty_chunk, iterate_blocks(rows, chunk_size, len(header)))


def stream_json_lines(
    path: Path, lines: Iterator[str], options: ReadOptions, chunk_size: int
) -> TableBlocks:
    """Split the `lines` of a JSON Lines file into blocks of rows."""
    leading_lines = take_rows_by_size(lines, 10_000)
    if not all(
        line.strip()[0] + line.strip()[-1] == "{}" for line in leading_lines if line.strip()
    ):
        raise StreamingUnsupportedError(f"{path} does not hold one object on each line")
    empty_chunk = TableChunk(path, "", TextBlock("", 0), replace(options, format="jsonl"))
    return TableBlocks(empty_chunk, iterate_blocks(chain(leading_lines, lines), chunk_size))


def stream_delimited(
    path: Path, lines: Iterator[str], options: ReadOptions, chunk_size: int
) -> TableBlocks:
    """Detect the dialect of a delimited file, and split `lines` into its header and blocks."""
    leading_lines = take_rows_by_size(lines, _DIALECT_SAMPLE_LENGTH)
    dialect = detect_dialect(
        "".join(leading_lines).split("\n"), options, get_default_separator(path, options)
    )
    header_line_count = dialect.first_data_line
    options = replace(
        options,
        format="csv",
        separator=dialect.separator,
        decimal=dialect.decimal,
        header=dialect.column_names is not None,
        skip=options.skip if dialect.warning_records else dialect.preamble_line_count,
    )
    rows = iterate_delimited_rows(
        chain(leading_lines[header_line_count:], lines), dialect.separator
    )
    empty_chunk = TableChunk(
        path, "".join(leading_lines[:header_line_count]), TextBlock("", header_line_count), options
    )
    return TableBlocks(empty_chunk, iterate_blocks(rows, chunk_size, header_line_count))
