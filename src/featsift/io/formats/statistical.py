"""Read Stata, SPSS and SAS files with the optional dependency pyreadstat."""

import io
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from featsift.data.dataset import Dataset
from featsift.data.table import FileLayout
from featsift.errors import InputError, format_option
from featsift.io.frames import DatasetBuilder
from featsift.io.source import ReadOptions, read_bytes

_PROGRAMS = {"dta": "Stata", "sav": "SPSS", "por": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}


def read_statistical_file(format_name: str, path: Path, options: ReadOptions) -> Dataset:
    """Read `path` with the pyreadstat reader for `format_name`, applying its value labels."""
    program = _PROGRAMS[format_name]
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{path} is a {program} file. That needs pyreadstat: `pip install pyreadstat`."
        ) from None
    file = io.BytesIO(read_bytes(path))
    encoding = {"encoding": options.encoding} if options.encoding and format_name != "por" else {}
    try:
        with warnings.catch_warnings(action="ignore"):
            frame, metadata = getattr(pyreadstat, f"read_{format_name}")(file, **encoding)
    except Exception as error:  # pyreadstat raises many exception types for a corrupt file.
        raise InputError(
            f"{path} is not a readable {program} file ({error}). Copy it again, or export it as "
            f"CSV; if its text cannot be decoded, set {format_option('encoding')}."
        ) from None
    builder = DatasetBuilder([str(name or "") for name in frame.columns], True, options)
    for name, column_name in zip(list(frame.columns), builder.column_names, strict=True):
        if labels := metadata.variable_value_labels.get(name):
            frame[name] = _apply_value_labels(
                frame[name], labels, column_name, builder.kinds.get(column_name), options
            )
    return builder.build_dataset(frame, path, FileLayout(decimal=options.decimal or "."))


def _apply_value_labels(
    codes: pd.Series, labels: dict[Any, str], name: str, kind: str | None, options: ReadOptions
) -> pd.Series:
    """Return `codes` as categories if all have labels, unlike a scale with labeled endpoints."""
    codes = codes.mask(codes.astype(str).str.removesuffix(".0").isin(options.missing))
    has_label = codes.isin(list(labels))
    training_categories = options.schema.categories.get(name) if options.schema else None
    if training_categories is None:
        is_categorical = kind != "numeric" and (has_label | codes.isna()).all()
    else:
        is_categorical = not set(training_categories).isdisjoint(labels.values())
    if not is_categorical:
        return codes
    return codes.map(labels).astype(object).where(has_label, codes).astype("category")
