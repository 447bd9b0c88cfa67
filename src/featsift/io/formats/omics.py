"""Read tables with one row per gene or taxon: GEO series matrix, BIOM text, and GCT with CLS."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from featsift.data.cardinality import has_low_cardinality
from featsift.data.column_names import find_target_by_name
from featsift.data.convert import convert_frame_to_table
from featsift.data.dataset import Dataset, FileMetadata
from featsift.data.table import Table
from featsift.data.value_parsing import normalize_cell
from featsift.errors import InputError, format_names, format_option
from featsift.io.delimited.reader import read_delimited_lines
from featsift.io.delimited.records import iterate_records
from featsift.io.source import ReadOptions, wrap_text_parser

SampleAnnotations = dict[str, dict[str, str]]
"""Maps each annotation field to its value for each sample."""

_BIOM_HEADER = re.compile(r'"?#? ?(OTU|Feature)[ -]?ID\b', re.IGNORECASE)
_GEO_FIELDS = re.compile(r"!Sample_(title|source_name_ch\d|characteristics_ch(\d))")


@wrap_text_parser
def read_geo(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read a GEO series matrix, with its sample characteristics as annotation columns."""
    lines = text.split("\n")
    begin, end = (
        _find_marker_line(f"!series_matrix_table_{marker}", lines, path)
        for marker in ("begin", "end")
    )
    if end < begin + 3:
        raise InputError(
            f"{path} describes its samples but holds no values, as is usual for sequencing. Take "
            "the counts from the study's supplementary files, "
            f"and add {format_option('transpose', True)} and {format_option('labels')}."
        )
    samples = _split_cells(lines[begin + 1])[1:]
    characteristics: SampleAnnotations = {}
    descriptions: SampleAnnotations = {}
    for line in lines[:begin]:
        if field := _GEO_FIELDS.match(line):
            for sample, cell in zip(samples, _split_cells(line)[1:], strict=False):
                if not field[2]:
                    descriptions.setdefault(field[1], {})[sample] = cell
                elif cell:
                    # One line may hold another characteristic for each sample.
                    name, colon, value = cell.partition(":")
                    name, value = (name.strip(), value) if colon else (field[1], cell)
                    name += "" if field[2] == "1" or not colon else f" ch{field[2]}"
                    characteristics.setdefault(name, {})[sample] = value
    data = _read_transposed(lines[:end], begin + 1, path, options)
    return _add_annotations(data, characteristics, descriptions, path, options)


@wrap_text_parser
def read_biom(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read a BIOM table that was converted to text."""
    lines = text.split("\n")
    header = next((index for index, line in enumerate(lines[:20]) if _BIOM_HEADER.match(line)), 0)
    return _read_transposed(lines, header, path, options, options.separator)


@wrap_text_parser
def read_gct(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read a GCT file. Version 1.3 may have gene annotation columns and sample annotation rows."""
    lines = text.split("\n")
    sizes = lines[1].split() if len(lines) > 3 else []
    if len(sizes) not in (2, 4) or not all(n.isdecimal() and len(n) < 10 for n in sizes):
        raise InputError(f"{path}, line 2: expected the numbers of rows and of samples.")
    annotation_column_count, annotation_row_count = map(int, sizes[2:] or (1, 0))
    samples = _split_cells(lines[2])[1 + annotation_column_count :]
    characteristics = {}
    for index in range(3, min(3 + annotation_row_count, len(lines))):
        name, *cells = _split_cells(lines[index]) or [""]
        characteristics[name] = dict(zip(samples, cells[annotation_column_count:], strict=False))
        lines[index] = ""
    data = _read_transposed(lines, 2, path, options)
    id_column = data.table.layout.id_column or ""
    is_sample = np.isin(data.table.get_strings(id_column), samples)
    return _add_annotations(
        data.take(np.flatnonzero(is_sample)), characteristics, {}, path, options
    )


@wrap_text_parser
def read_cls(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read the class of each GCT sample from a CLS file of names, numbers or other tokens."""
    lines = [line.split() for line in text.replace("#", "# ", 1).split("\n") if line.strip()]
    if len(lines) != 3 or lines[1][0] != "#" or len(set(lines[2])) > len(lines[1]) - 1:
        raise InputError(
            f"{path} must have three lines: the counts, # and the classes, the labels."
        )
    classes = lines[1][1:]
    tokens = lines[2]
    numbers = [str(number) for number in range(len(classes))]
    keys = next(k for k in (classes, numbers, [*dict.fromkeys(tokens)]) if set(tokens) <= set(k))
    labels = [classes[keys.index(token)] for token in tokens]
    return Dataset(Table(["class"], np.empty((len(labels), 0)), texts={"class": labels}))


def _split_cells(line: str) -> list[str]:
    return [normalize_cell(cell) for row in iterate_records([line], "\t") for cell in row.cells]


def _find_marker_line(marker: str, lines: list[str], path: Path) -> int:
    for index, line in enumerate(lines):
        if line.lstrip('"').startswith(marker):
            return index
    raise InputError(f"{path} has no line {marker}. Download it again.")


def _read_transposed(
    lines: list[str], header: int, path: Path, options: ReadOptions, separator: str | None = "\t"
) -> Dataset:
    options = replace(options, transpose=True, separator=separator, header=True, skip=header)
    return replace(
        read_delimited_lines(lines, path, options, "\t"), notes=["Each column is a sample."]
    )


def _add_annotations(
    data: Dataset,
    characteristics: SampleAnnotations,
    descriptions: SampleAnnotations,
    path: Path,
    options: ReadOptions,
) -> Dataset:
    """Append the annotations as non-feature columns. One of `characteristics` may be the target."""
    table = data.table
    fields = characteristics | descriptions
    if not fields:
        return data
    samples = table.get_strings(table.layout.id_column or "")
    frame = pd.DataFrame(
        {name: [values.get(sample, "") for sample in samples] for name, values in fields.items()}
    )
    annotation_table = convert_frame_to_table(
        frame, dict.fromkeys(fields, "nominal"), not_missing=options.not_missing
    )
    joined = replace(Table.concatenate_columns([table, annotation_table]), layout=table.layout)
    names = joined.header[len(table.header) :]
    targets: tuple[str, ...] = ()
    if options.requires_labels and not options.target:
        candidates = [name for name in names if has_low_cardinality(joined, name)]
        candidates = [name for name in candidates if name in characteristics] or candidates
        named_target = find_target_by_name(joined.select_columns(candidates))
        if not named_target and len(candidates) != 1:
            raise InputError(
                f"{path} has these sample annotations: {format_names(names, 20)}. "
                f"Name the one to predict in {format_option('target')}, "
                f"or give a table of labels in {format_option('labels')}."
            )
        targets = (named_target or candidates[0],)
    return replace(data, table=joined, file_metadata=FileMetadata(targets, tuple(names)))
