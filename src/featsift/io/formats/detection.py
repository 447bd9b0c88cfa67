"""Select a table's format from the `format` option, the file extension or the content."""

import re
from functools import partial
from pathlib import Path

from featsift.errors import resolve_name
from featsift.io.delimited.reader import read_delimited
from featsift.io.formats.arff import read_arff
from featsift.io.formats.arrow import read_feather, read_parquet
from featsift.io.formats.json_lines import read_json_lines
from featsift.io.formats.matlab import read_matlab
from featsift.io.formats.molecules import is_smiles_list, read_sdf, read_smiles
from featsift.io.formats.omics import read_biom, read_cls, read_gct, read_geo
from featsift.io.formats.orange import parse_orange_header, read_orange
from featsift.io.formats.spreadsheet import read_spreadsheet
from featsift.io.formats.statistical import read_statistical_file
from featsift.io.formats.svmlight import (
    looks_like_index_lists,
    looks_like_svmlight,
    read_index_lists,
    read_svmlight,
)
from featsift.io.formats.text_lines import looks_like_text_lines, read_fasttext, read_text_lines
from featsift.io.formats.unsupported import reject_unsupported_format
from featsift.io.source import (
    DatasetReader,
    ReadOptions,
    decode_lossy,
    get_format_suffix,
    read_file_prefix,
)

_DELIMITED_EXTENSIONS = ("csv", "tsv", "tab")
_READERS_BY_EXTENSION: dict[str, DatasetReader] = {
    **dict.fromkeys(_DELIMITED_EXTENSIONS, read_delimited),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), read_spreadsheet),
    **dict.fromkeys(("parquet", "pq"), read_parquet),
    **dict.fromkeys(("feather", "arrow", "ipc"), read_feather),
    **dict.fromkeys(("jsonl", "ndjson", "json"), read_json_lines),
    **dict.fromkeys(("svm", "svmlight", "libsvm"), read_svmlight),
    **dict.fromkeys(("sdf", "sd"), read_sdf),
    **dict.fromkeys(("smi", "smiles"), read_smiles),
    **{
        format_name: partial(read_statistical_file, format_name)
        for format_name in ("dta", "sav", "por", "sas7bdat")
    },
    "zsav": partial(read_statistical_file, "sav"),
    "xpt": partial(read_statistical_file, "xport"),
    "arff": read_arff,
    "mat": read_matlab,
    "gct": read_gct,
    "cls": read_cls,
}
_READERS = _READERS_BY_EXTENSION | {
    "orange": read_orange,
    "geo": read_geo,
    "biom": read_biom,
    "fasttext": read_fasttext,
    "lines": read_text_lines,
    "indices": read_index_lists,
}
_SIGNATURES = {
    b"PK\3\4": "xlsx",
    b"\xd0\xcf\x11\xe0": "xls",
    b"PAR1\x15": "parquet",
    b"ARROW1\0": "feather",
    b"MATLAB 5": "mat",
    b"<stata_dta>": "dta",
    b"$FL2@": "sav",
    b"$FL3@": "sav",
    b"HEADER RECORD*******LIB": "xpt",
    b"\0" * 12 + b"\xc2\xea\x81\x60": "sas7bdat",
}
_PREFIX_PATTERNS = {
    "arff": re.compile(r"(\s*%.*\n)*+\s*@relation\b", re.IGNORECASE),
    "geo": re.compile(r'\s*"?!(Series|Sample)_\w+"?\t'),
    "biom": re.compile(r'(.*\n){0,9}"?(# Constructed from biom file|#OTU ?ID\b)'),
    "gct": re.compile(r"#1\.[23]\s*\n\d+\t\d+"),
    "fasttext": re.compile(r"\s*(.*[ \t])?__label__[^\s,;]+\s"),
}
# Delimited text can also match these, so a delimited extension takes precedence.
_AMBIGUOUS_PREFIX_PATTERNS = {
    "sdf": re.compile(r"(.*\n){3}[ \d]{6}.* V[23]000\s*\n"),
    "jsonl": re.compile(r'\s*(\[\s*)?\{\s*"'),
}


def has_table_extension(path: Path) -> bool:
    """Return whether the extension of `path` names a supported table format."""
    return get_format_suffix(path)[1:] in _READERS_BY_EXTENSION


def select_table_reader(path: Path, options: ReadOptions) -> DatasetReader:
    """Return the reader for `path`, or raise `InputError` for an unsupported format."""
    if options.format:
        return _READERS[resolve_name(options.format.lstrip("."), list(_READERS), "format")]
    extension = get_format_suffix(path)[1:]
    prefix = read_file_prefix(path)
    reject_unsupported_format(path, prefix)
    # Many programs export text under the name .xls, and a renamed workbook is common too.
    if extension in _READERS_BY_EXTENSION and extension not in ("xls", *_DELIMITED_EXTENSIONS):
        return _READERS[extension]
    text = decode_lossy(prefix)
    detected_format = detect_format_by_content(prefix)
    if detected_format and not (
        extension in _DELIMITED_EXTENSIONS
        and detected_format in ("svm", *_AMBIGUOUS_PREFIX_PATTERNS)
    ):
        return _READERS[detected_format]
    if extension not in ("tsv", "tab") and is_smiles_list(text, options):
        return read_smiles
    if extension not in _DELIMITED_EXTENSIONS and looks_like_index_lists(text):
        return read_index_lists
    is_table = (
        extension in _DELIMITED_EXTENSIONS or options.separator or options.skip or options.schema
    )
    if not is_table and looks_like_text_lines(text, options):
        return read_text_lines
    return read_delimited


def detect_format_by_content(prefix: bytes) -> str | None:
    """Return the name of the format that the leading bytes `prefix` identify, or None."""
    for signature, name in _SIGNATURES.items():
        if prefix.startswith(signature):
            return name
    text = re.sub(r"\r+\n?", "\n", decode_lossy(prefix))
    for name, pattern in (_PREFIX_PATTERNS | _AMBIGUOUS_PREFIX_PATTERNS).items():
        if pattern.match(text):
            return name
    if parse_orange_header(text.split("\n")):
        return "orange"
    return "svm" if looks_like_svmlight(text) else None
