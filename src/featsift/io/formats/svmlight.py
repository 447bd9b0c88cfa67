"""Read SVMlight and LIBSVM files: `label index:value index:value`."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from featsift.arrays import Array, to_canonical_csr
from featsift.data.convert import validate_finite
from featsift.data.dataset import Dataset
from featsift.data.labels import parse_label_sets, parse_labels
from featsift.data.schema import Schema
from featsift.data.table import Table
from featsift.errors import InputError, format_count, format_names, format_option
from featsift.io.limits import MAX_FEATURE_INDEX, is_excessively_sparse
from featsift.io.source import ReadOptions, get_format_suffix, wrap_text_parser
from featsift.warning_records import WarningRecord

SVMLIGHT_NOTE = "The target is the first value of each line; features are named by their index."
_PLUS_SIGN = re.compile(r"(?<![^,])\+(?=\d)")  # Labels are numbers, so +1 equals 1.
_ROW = re.compile(r"\s*(?P<label>[^\s:]++(?!:))?\s*(qid:(?P<query>\S+))?(?P<pairs>.*)", re.DOTALL)
_PAIRS = re.compile(r"(?:\s*+\d++:[^\s:]++)*+\s*+")
_PAIR = r"\d+:[-+.\deE]+"
_FIRST_ROW = re.compile(
    rf"\s*([^\s:#;]+\s+(qid:\d+\s+)?{_PAIR}(\s+\d+:|\s*$)|{_PAIR}(\s+{_PAIR})+\s*$)"
)
# Files of extreme classification begin with their numbers of rows, features and labels.
_SHAPE_HEADER = re.compile(r"\A\d+ \d+ \d+[ \t]*$", re.MULTILINE)


def looks_like_svmlight(text: str) -> bool:
    """Return whether the first data line of `text` has `index:value` pairs."""
    lines = [line.partition("#")[0] for line in _SHAPE_HEADER.sub("", text[:100_000]).splitlines()]
    rows = [line for line in lines if len(line.split()) > 1]
    return bool(rows and _FIRST_ROW.match(rows[0]))


def looks_like_index_lists(text: str) -> bool:
    """Return whether `text` has variable-length rows of increasing indices, as in NIPS 2003."""
    if not re.fullmatch(r"[\d\s]+", text, re.ASCII):
        return False
    rows = [line.split() for line in text.splitlines()[:-1] if line.strip()]
    is_increasing = all((len(a), a) < (len(b), b) for row in rows for a, b in pairwise(row))
    return is_increasing and len(set(map(len, rows))) > 2


@dataclass(frozen=True)
class SvmlightRows:
    """The labels, query ids and features of parsed SVMlight lines."""

    labels: list[str] = field(default_factory=list)
    query_ids: list[str] = field(default_factory=list)
    """Each row's `qid`, or an empty string."""
    index_value_pairs: list[Array] = field(default_factory=list)
    """Each row's [index, value] pairs."""


def parse_svmlight_lines(text: str, path: Path, first_line: int = 1) -> SvmlightRows:
    """Parse `text`. `first_line` is the line number at which it starts in `path`."""
    rows = SvmlightRows()
    text = _SHAPE_HEADER.sub("", text) if first_line == 1 else text
    for number, line in enumerate(text.split("\n"), start=first_line):
        row = _ROW.match(line.partition("#")[0])
        if not row or not row[0].strip():
            continue
        try:
            rows.index_value_pairs.append(_parse_pairs(row["pairs"]))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}.") from None
        rows.labels.append(_PLUS_SIGN.sub("", row["label"] or ""))
        rows.query_ids.append(row["query"] or "")
    return rows


def is_zero_unlabeled(labels: set[str], path: Path, options: ReadOptions) -> bool:
    """Return whether label 0 means unlabeled, as in SVMlight transduction but not in LIBSVM."""
    is_libsvm = (options.format or get_format_suffix(path)).lstrip(".") == "libsvm"
    return {label.removesuffix(".0") for label in labels} == {"-1", "0", "1"} and not is_libsvm


def build_zero_label_warning(count: int) -> WarningRecord:
    """Return the warning that `count` rows with label 0 were excluded."""
    message = (
        f"Set aside {format_count(count, 'row')} with label 0, "
        "which beside 1 and -1 means unlabeled."
    )
    return WarningRecord("unlabelled-rows", message, "If 0 is a class, set {format} to libsvm.")


@wrap_text_parser
def read_svmlight(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read an SVMlight or LIBSVM file as a sparse table."""
    return _parse_dataset(text, path, options)


@wrap_text_parser
def read_index_lists(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read lines of feature indices as a sparse binary table without labels."""
    if options.requires_labels:
        raise InputError(
            f"{path} lists each row's features, and no labels. "
            f"Give them in {format_option('labels')}."
        )
    pairs = re.sub(r"\S+", r"\g<0>:1", text.rstrip())
    # A blank line among the others is a row of zeros, which in SVMlight is a label alone.
    data = _parse_dataset(re.sub(r"(?m)^[ \t]*$", "0", pairs), path, options)
    return replace(data, y=None, notes=["Each line lists the indices of its features."])


def _parse_dataset(text: str, path: Path, options: ReadOptions) -> Dataset:
    rows = parse_svmlight_lines(text, path)
    if not rows.index_value_pairs:
        raise InputError(f"{path} holds only comments.")
    data = Dataset(
        _build_sparse_table(rows.index_value_pairs, options.schema),
        notes=[SVMLIGHT_NOTE] * options.requires_labels,
    )
    labels = rows.labels
    if len(set(rows.query_ids)) > 1:
        # A row without a query id forms its own group.
        groups = [query or f"\0{row}" for row, query in enumerate(rows.query_ids)]
        data = replace(data, groups=np.array(groups, dtype=object))
        data = data.with_notes("The rows of one qid stay in one fold.")
    if options.multi_label or any("," in label for label in labels):
        y, warning_records = parse_label_sets(label.split(",") for label in labels)
        return replace(data, y=y, warning_records=warning_records)
    if options.requires_labels and not all(labels):
        raise InputError(
            f"{path}: row {labels.index('') + 1} does not begin with a label. Give it one; or, "
            f"if a row may have any number of labels, add {format_option('multi_label', True)}."
        )
    if is_zero_unlabeled(set(labels), path, options):
        labels = ["" if float(label) == 0 else label for label in labels]
        if options.requires_labels:
            data = data.take(np.flatnonzero([bool(label) for label in labels]))
            data = data.with_warnings(build_zero_label_warning(labels.count("")))
            labels = list(filter(None, labels))
    if not any(labels):
        return data
    y, warning_records = parse_labels(labels)
    return replace(data, y=y).with_warnings(*warning_records)


def _build_sparse_table(rows: list[Array], schema: Schema | None) -> Table:
    """Return `rows` as a table. Columns are named by file index, so any index base matches."""
    indices, numbers = np.concatenate(rows).T
    first = int(indices.min(initial=1))
    last = int(indices.max(initial=1))
    if not is_excessively_sparse(last, len(indices)):
        feature_indices = np.arange(first, last + 1)
    elif schema and not schema.has_column_names:
        # The model matches columns by position, and ignores any beyond its own.
        feature_indices = np.union1d(np.arange(first, first + len(schema.header)), indices)
    else:
        feature_indices = np.unique(indices)
    csr_arrays = (
        numbers.copy(),
        np.searchsorted(feature_indices, indices),
        np.cumsum([0, *map(len, rows)]),
    )
    values = to_canonical_csr(sparse.csr_array(csr_arrays, (len(rows), len(feature_indices))))
    return validate_finite(
        Table(
            list(map(str, feature_indices.astype(np.int64).tolist())),
            values,
            has_implicit_zero_columns=True,
        )
    )


def _parse_pairs(text: str) -> Array:
    if not _PAIRS.fullmatch(text):
        invalid_tokens = [word for word in text.split() if not _PAIRS.fullmatch(word)]
        raise ValueError(f"expected index:value, found {format_names(invalid_tokens[:1])}")
    pairs = np.array(text.replace(":", " ").split(), dtype=np.float64).reshape(-1, 2)
    if pairs[:, 0].max(initial=0) > MAX_FEATURE_INDEX:
        raise ValueError(f"a feature index is above the limit of {MAX_FEATURE_INDEX:,}; renumber")
    if (np.diff(np.sort(pairs[:, 0])) == 0).any():
        raise ValueError("a feature index occurs twice")
    return pairs
