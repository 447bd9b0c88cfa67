"""Reject known but unsupported formats with an error that names the format and a conversion."""

import re
from pathlib import Path
from typing import NamedTuple

from featsift.errors import InputError, format_option
from featsift.io.source import get_format_suffix

_EXPORT_HINT = "Export its table as CSV or Parquet"
_UNPACK_HINT = "Unpack it, and name what it holds"
_VOWPAL_WABBIT = rb"[-+\d.]+ (\S+ ){0,2}('\S+)?\|([A-Za-z]\w* [^\s|]| \w+:[-\d.]+\s)"


class _Format(NamedTuple):
    description: str
    suffixes: str
    signature: bytes | None
    suggestion: str


_FORMATS = [
    _Format("a MATLAB 7.3 file", "", rb"MATLAB 7\.3", "Save it with `save -v7`"),
    _Format("a BIOM table", ".biom", None, "Convert it with `biom convert --to-tsv`"),
    _Format(
        "a QIIME 2 artifact", ".qza", None, "Use `qiime tools export`, then `biom convert --to-tsv`"
    ),
    _Format(
        "an AnnData file",
        ".h5ad",
        None,
        f"Save `to_df()` and `obs` as CSV, the second for {format_option('labels')}",
    ),
    _Format("an HDF5 file", ".h5 .hdf5 .hdf .loom", rb"\x89HDF", _EXPORT_HINT),
    _Format(
        "an R data file", ".rds .rda .rdata", rb"RD[XA][23]\n|X\n\0\0\0", "Save it with write.csv()"
    ),
    _Format("a Python pickle", ".pkl .pickle .joblib", rb"\x80[\2-\5][\x95c}\]\(]", _EXPORT_HINT),
    _Format(
        "a NumPy file", ".npy .npz", rb"\x93NUMPY", "Save it with numpy.savetxt(), or use Python"
    ),
    _Format(
        "a database",
        ".sqlite .sqlite3 .db .duckdb .mdb .accdb .dbf",
        rb"SQLite format 3",
        _EXPORT_HINT,
    ),
    _Format("an Avro file", ".avro", rb"Obj\x01", _EXPORT_HINT),
    _Format("an ORC file", ".orc", None, _EXPORT_HINT),
    _Format("a JMP table", ".jmp", None, "Save it as CSV"),
    _Format("a Numbers spreadsheet", ".numbers", None, "Export it as xlsx or CSV"),
    _Format(
        "a Matrix Market file", ".mtx", rb"%%MatrixMarket", "Save it with its labels as SVMlight"
    ),
    _Format("C4.5's list of attributes", ".names", None, "Name the .data file beside it"),
    _Format("an XRFF file", ".xrff", None, "Save it from WEKA as ARFF"),
    _Format("a Vowpal Wabbit file", ".vw", _VOWPAL_WABBIT, "Save it as SVMlight"),
    _Format(
        "a file of variants", ".vcf .bcf", rb"##fileformat=VCF", "Use `plink --recode A` on it"
    ),
    _Format(
        "a file of sequences", ".fasta .fa .faa .fna .fastq .fq", None, "Make a table of features"
    ),
    _Format(
        "a GEO SOFT file", ".soft", rb"\^DATABASE = ", "Download the study's series matrix file"
    ),
    _Format("a PDF document", ".pdf", rb"%PDF-", "Save its table as CSV"),
    _Format("an office document", ".doc .docx .odt .rtf .ppt .pptx", None, "Save its table as CSV"),
    _Format(
        "an image", ".png .jpg .jpeg .gif .tif .tiff", rb"\x89PNG|\xff\xd8\xff", "Name a table"
    ),
    _Format("a 7-Zip archive", ".7z", rb"7z\xbc\xaf", _UNPACK_HINT),
    _Format("a RAR archive", ".rar", rb"Rar!\x1a", _UNPACK_HINT),
    _Format("compressed with Zstandard", ".zst", rb"\x28\xb5\x2f\xfd", _UNPACK_HINT),
    _Format(
        "a featsift model", ".featsift", None, "Give it to `featsift predict`, before the data"
    ),
    _Format(
        "a Git LFS pointer, and not the data",
        "",
        rb"version https://git-lfs",
        "Fetch the file with `git lfs pull`",
    ),
    _Format(
        "a web page or XML",
        ".html .htm .xml .fods",
        rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml |!doctype html|html[\s>]|table[\s>][^,]*<tr)",
        "Open it in a spreadsheet and save it as xlsx or CSV; if it is a download, fetch it again",
    ),
]


def reject_unsupported_format(path: Path, prefix: bytes) -> None:
    """Raise `InputError` if the suffix of `path` or its `prefix` identifies such a format."""
    suffix = get_format_suffix(path)
    for name, suffixes, signature, suggestion in _FORMATS:
        if suffix in suffixes.split() or (signature and re.match(signature, prefix)):
            raise InputError(
                f"{path} is {name}, which featsift does not read as a table. {suggestion}."
            )
