"""Read molecules from SMILES lists and SD files."""

import re
from pathlib import Path

import pandas as pd

from featsift.data.chemistry import (
    SMILES_COLUMN_PATTERN,
    import_rdkit_without_logs,
    is_mostly_smiles,
)
from featsift.data.convert import convert_frame_to_table
from featsift.data.dataset import Dataset
from featsift.errors import InputError
from featsift.io.delimited.reader import read_delimited_lines
from featsift.io.source import ReadOptions, wrap_text_parser

_RECORD_END = re.compile(r"^\$\$\$\$.*\n?", re.MULTILINE)
_STRUCTURE_END = re.compile(r"^M  END", re.MULTILINE)
_FIELD = re.compile(r"^>[^<\n]*<(.+)>.*\n((?:.+\n?)*)", re.MULTILINE)


def get_smiles_column_name(options: ReadOptions) -> str:
    """Return the column name for the molecules of a file that has no header."""
    return (options.schema and options.schema.smiles_column) or "smiles"


def is_smiles_list(prefix: str, options: ReadOptions) -> bool:
    """Return whether `prefix` lists SMILES. Extra fields are allowed only for a molecule model."""
    rows = [fields for line in prefix.splitlines() if (fields := line.split())]
    if not rows or "," in prefix or _is_header(rows[0], options):
        return False
    is_expected = options.schema and options.schema.smiles_column
    is_single_column = not options.schema and max(map(len, rows)) == 1 and is_mostly_smiles(rows[0])
    return bool(is_expected or is_single_column) and is_mostly_smiles(
        [fields[0] for fields in rows]
    )


@wrap_text_parser
def read_smiles(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read one SMILES string per line, optionally followed by an id or a class."""
    lines = text.strip().split("\n")
    if _is_header(lines[0].replace(",", " ").split(), options):
        return read_delimited_lines(text.split("\n"), path, options, ",")
    rows = [line.strip().split(maxsplit=1) for line in lines if line.strip()]
    column = get_smiles_column_name(options)
    names = ["".join(row[1:]) for row in rows]
    cells = {column: [row[0] for row in rows]}
    if options.requires_labels and any(names) and 2 * len(set(names)) <= len(names):
        cells["class"] = names
        names = []
    table = convert_frame_to_table(pd.DataFrame(cells, dtype=object), {column: "text"})
    return Dataset(table, row_ids=names if any(names) else None)


def _is_header(fields: list[str], options: ReadOptions) -> bool:
    expected_name = get_smiles_column_name(options).casefold()
    return any(
        SMILES_COLUMN_PATTERN.search(name) or name.casefold() == expected_name for name in fields
    )


@wrap_text_parser
def read_sdf(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read an SD file. Fields are parsed without RDKit, so an invalid molecule keeps its row."""
    if not _STRUCTURE_END.search(text):
        raise InputError(f"{path} is not an SDF file: no molecule in it ends with 'M  END'.")
    records = [record for record in _RECORD_END.split(text) if record.strip()]
    rows = []
    titles = []
    column = get_smiles_column_name(options)
    with import_rdkit_without_logs() as chem:
        for number, record in enumerate(records, start=1):
            molecule = chem.MolFromMolBlock(record)
            smiles = chem.MolToSmiles(molecule) if molecule else f"unreadable SDF record {number}"
            pairs = _FIELD.findall(record)
            fields = {
                name: value.strip() for name, value in pairs if name.casefold() != column.casefold()
            }
            rows.append({column: smiles, **fields})
            titles.append(record.partition("\n")[0].strip() or f"record {number}")
    frame = pd.DataFrame(rows, dtype=object)
    table = convert_frame_to_table(frame, {**options.kinds, column: "text"}, options.decimal or ".")
    return Dataset(table, row_ids=titles)
