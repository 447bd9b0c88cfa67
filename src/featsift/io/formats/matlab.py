"""Read MATLAB files that hold a feature matrix and a label vector."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat

from featsift.data.convert import to_table
from featsift.data.dataset import Dataset
from featsift.data.labels import parse_labels
from featsift.data.table import FileLayout, to_canonical_string
from featsift.errors import InputError, format_names, format_option, resolve_name
from featsift.io.label_cells import build_excluded_rows_warning
from featsift.io.limits import is_excessively_sparse
from featsift.io.source import ReadOptions, read_bytes

_MATRIX_NAMES = ("x", "fea", "data", "features")
_LABEL_NAMES = ("y", "gnd", "label", "labels", "class", "target")


def read_matlab(path: Path, options: ReadOptions) -> Dataset:
    """Read the feature matrix and, if `options.requires_labels`, the labels of a MAT file."""
    data = io.BytesIO(read_bytes(path))
    try:
        variables = {
            name: value for name, value in loadmat(data).items() if not name.startswith("__")
        }
    except Exception as error:  # SciPy raises many exception types for a corrupt file.
        raise InputError(
            f"{path} is not a readable MATLAB file ({error}). Save it with `save -v7`."
        ) from None
    numeric = [
        name for name, value in variables.items() if value.dtype.kind in "biuf" and value.ndim == 2
    ]
    matrices = [name for name in numeric if min(variables[name].shape) > 1]
    matrix_name = _select_variable(numeric, _MATRIX_NAMES, matrices)
    if matrix_name is None:
        raise InputError(
            f"{path} needs a numeric matrix named X; it has {format_names(variables)}."
        )
    matrix = variables.pop(matrix_name)
    if sparse.issparse(matrix) and is_excessively_sparse(max(matrix.shape), matrix.nnz):
        raise InputError(
            f"In {path}, {matrix_name!r} is {matrix.shape[0]:,} by {matrix.shape[1]:,} but holds "
            f"only {matrix.nnz:,} values. Remove its empty rows and columns."
        )
    matrix = matrix.T if options.transpose else matrix
    try:
        table = replace(to_table(matrix), layout=FileLayout(is_transposed=bool(options.transpose)))
    except ValueError as error:
        raise InputError(f"In {path}, {matrix_name!r} is not a numeric table: {error}") from None
    if not options.requires_labels:
        return Dataset(table)

    vectors = [name for name, value in variables.items() if np.prod(value.shape) in matrix.shape]
    target = _select_variable(list(variables), _LABEL_NAMES, vectors)
    if options.target:
        target = resolve_name(options.target, list(variables), "variable")
    if target is None:
        raise InputError(
            f"{path} needs a vector of labels named Y, or named in {format_option('target')}."
        )
    cells = _to_label_strings(variables[target])
    notes = [f"The target is variable {target!r}; the features are the columns of {matrix_name!r}."]
    if len(cells) not in matrix.shape:
        raise InputError(
            f"In {path}, {target!r} has {len(cells):,} values but {matrix_name!r} has "
            f"{matrix.shape[0]:,} rows. One label per row is needed."
        )
    if len(cells) != matrix.shape[0]:
        raise InputError(
            f"In {path}, {matrix_name!r} has one column per label, where one row per label is "
            f"needed. {'Leave out' if options.transpose else 'Add'} "
            f"{format_option('transpose', True)}."
        )
    labeled_rows = np.flatnonzero([bool(cell) for cell in cells])
    y, warning_records = parse_labels([cells[row] for row in labeled_rows])
    if len(labeled_rows) < len(cells):
        table = table.take(labeled_rows)
        warning_records.append(
            build_excluded_rows_warning("unlabelled-rows", len(cells) - len(labeled_rows), target)
        )
    return Dataset(
        table, y, target=options.target or target, notes=notes, warning_records=warning_records
    )


def _select_variable(
    names: list[str], preferred_names: tuple[str, ...], candidates: list[str]
) -> str | None:
    by_name = [name for preferred in preferred_names for name in names if name.lower() == preferred]
    return by_name[0] if by_name else candidates[0] if len(candidates) == 1 else None


def _to_label_strings(vector: Any) -> list[str]:
    """Return a numeric vector, a character matrix or a cell array as strings."""
    flat = vector.toarray().ravel() if sparse.issparse(vector) else vector.ravel()
    return ["".join(map(to_canonical_string, np.ravel(cell))).strip() for cell in flat]
