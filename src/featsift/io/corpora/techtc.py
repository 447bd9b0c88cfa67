"""Read TechTC tasks: all_pos.txt with all_neg.txt, or vectors.dat with features.idx."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from featsift.arrays import to_canonical_csr
from featsift.data.dataset import Dataset
from featsift.data.table import Table, deduplicate_names
from featsift.errors import InputError
from featsift.io.decoding import Decoder
from featsift.io.formats.svmlight import read_svmlight
from featsift.io.source import ReadOptions, read_text

_FILE_NAME_BY_LABEL = {"pos": "all_pos.txt", "neg": "all_neg.txt"}
_VECTORS_FILE_NAME = "vectors.dat"
_VOCABULARY_FILE_NAME = "features.idx"
_ID_LINE = re.compile(r"\s*id\s*=\s*(\S*)")
_PAGE_TAG = re.compile(r"</?dmoz_subdoc>")


def is_techtc_directory(path: Path) -> bool:
    """Return whether the directory `path` holds a TechTC task."""
    return any(
        (path / name).is_file() for name in (*_FILE_NAME_BY_LABEL.values(), _VOCABULARY_FILE_NAME)
    )


def is_techtc_file(path: Path) -> bool:
    """Return whether `path` is one of the files of a TechTC task."""
    if path.name == _VECTORS_FILE_NAME:
        return path.with_name(_VOCABULARY_FILE_NAME).is_file()
    return path.name in (*_FILE_NAME_BY_LABEL.values(), _VOCABULARY_FILE_NAME)


def read_techtc(path: Path, options: ReadOptions) -> Dataset:
    """Read the TechTC task at `path` as documents or as term counts, according to its layout."""
    if path.name in (_VECTORS_FILE_NAME, _VOCABULARY_FILE_NAME):
        return _read_vectors(path.parent, options)
    if path.is_dir() and not any((path / name).exists() for name in _FILE_NAME_BY_LABEL.values()):
        return _read_vectors(path, options)
    documents = []
    labels = []
    ids = []
    decode = options.create_decoder()
    for label, name in _FILE_NAME_BY_LABEL.items():
        file = path / name if path.is_dir() else path
        if not options.requires_labels and (file.name != name or not file.exists()):
            continue
        if file.name != name or not file.exists():
            raise InputError(
                f"A TechTC task is a directory with both "
                f"{' and '.join(_FILE_NAME_BY_LABEL.values())}."
            )
        for site_id, text in _read_sites(file, decode):
            documents.append(text)
            labels.append(label)
            ids.append(f"{label}/{site_id}")
    return Dataset(
        Table.from_documents(documents),
        np.array(labels, dtype=object),
        row_ids=ids,
        notes=[
            "The target is the file that a site is in: all_pos.txt or all_neg.txt.",
            *decode.notes,
        ],
    )


def _read_sites(file: Path, decode: Decoder) -> list[tuple[str, str]]:
    blocks = read_text(file, decode).split("<dmoz_doc>")[1:]
    if not blocks:
        raise InputError(f"{file} has no <dmoz_doc> block.")
    sites = []
    for number, block in enumerate(blocks, start=1):
        body, closed, _ = block.partition("</dmoz_doc>")
        if not closed:
            raise InputError(f"In {file}, <dmoz_doc> number {number} is never closed.")
        id_line = _ID_LINE.match(body)
        pages = body[id_line.end() :] if id_line else body
        sites.append((id_line[1] if id_line else str(number), _PAGE_TAG.sub("", pages).strip()))
    return sites


def _read_vectors(directory: Path, options: ReadOptions) -> Dataset:
    decode = options.create_decoder()
    words = _read_vocabulary(directory / _VOCABULARY_FILE_NAME, decode)
    data = read_svmlight(directory / _VECTORS_FILE_NAME, options)
    counts = sparse.coo_array(data.table.values)
    feature_ids = [int(name) for name in data.table.header]
    if unlisted_ids := {feature_ids[column] for column in np.unique(counts.col)} - words.keys():
        raise InputError(
            f"{directory / _VECTORS_FILE_NAME} uses feature {min(unlisted_ids)}, "
            f"which {_VOCABULARY_FILE_NAME} does not list. "
            "Take both files from the same task."
        )
    names = deduplicate_names(words.values())
    if not options.requires_labels:  # Model terms that this task does not list have count 0.
        names = list(dict.fromkeys([*names, *options.kinds]))
    column_by_id = {number: column for column, number in enumerate(words)}
    columns = np.array([column_by_id.get(number, 0) for number in feature_ids])[counts.col]
    values = sparse.csr_array((counts.data, (counts.row, columns)), (counts.shape[0], len(names)))
    note = (
        f"The target is the first value of each line; {_VOCABULARY_FILE_NAME} names the features."
    )
    table = Table(names, to_canonical_csr(values), has_declared_term_counts=True)
    return replace(data, table=table, notes=[note, *decode.notes])


def _read_vocabulary(file: Path, decode: Decoder) -> dict[int, str]:
    words = {}
    for number, line in enumerate(read_text(file, decode).split("\n"), start=1):
        cells = line.split(None, 1)
        if not cells or cells[0].startswith("#"):
            continue
        if len(cells) < 2 or not cells[0].isdecimal() or int(cells[0]) in words:
            raise InputError(f"{file}, line {number}: expected a new number and then its word.")
        words[int(cells[0])] = cells[1].strip()
    return dict(sorted(words.items()))
