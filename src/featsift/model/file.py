"""The model file: a zip of JSON and .npy files, with no pickle."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from featsift.data.table import ColumnKind, Table
from featsift.errors import InputError
from featsift.learners import bayes, blend, knn, linear, rbf
from featsift.learners.regression import knn as regression_knn
from featsift.learners.trees import boosting, c45, forest, ripper
from featsift.model.model import Model
from featsift.reducers.projections import linear_projection
from featsift.results.base import to_builtin_types
from featsift.serialization import (
    UnknownContentError,
    WrongFileTypeError,
    deserialize_archive,
    serialize_archive,
    verify_checksum,
)
from featsift.targets import regression
from featsift.targets.base import Target
from featsift.version import MODEL_FORMAT, __version__

_STORABLE_MODULES = (
    bayes,
    blend,
    boosting,
    c45,
    forest,
    knn,
    linear,
    regression_knn,
    rbf,
    ripper,
    linear_projection,
    regression,
)
"""Importing these modules registers the storable classes that a file may refer to."""
_FILE_KIND = "featsift-model"
_ZIP_SIGNATURE = b"PK\3\4"


def serialize_model(model: Model) -> bytes:
    """Return the model file's bytes for `model`, without the summary's row-level data."""
    summary: Any = model.summary.drop_row_data().to_dict()
    # Structured warnings keep their option placeholders, which each interface formats.
    summary["notices"] = to_builtin_types(model.summary.warnings)
    model = replace(model, summary=summary)
    try:
        return serialize_archive(
            {"kind": _FILE_KIND, "format": MODEL_FORMAT, "written_by": __version__}, model
        )
    except TypeError as error:
        raise InputError(
            f"This model cannot be saved as a model file: {error}. Choose a built-in learner, "
            "or pickle the estimator yourself."
        ) from None


def resolve_model_path(path: Path) -> Path:
    """Return `path`, or the model file in it if `path` is a result directory."""
    path = path.expanduser()
    return path / "model.featsift" if path.is_dir() else path


def read_model(path: Path) -> Model:
    """Return the model at `path`. Raise InputError if it is unreadable, corrupt or too new."""
    path = resolve_model_path(path)
    writer_version = ""

    def check_header(header: Any) -> None:
        nonlocal writer_version
        if not isinstance(header, dict) or header.get("kind") != _FILE_KIND:
            raise WrongFileTypeError
        writer_version = str(header.get("written_by"))[:40]
        if not isinstance(header.get("format"), int):
            raise WrongFileTypeError
        if header["format"] > MODEL_FORMAT:
            raise UnknownContentError

    try:
        with path.open("rb") as file:
            signature = file.read(len(_ZIP_SIGNATURE))
            if not _ZIP_SIGNATURE.startswith(signature):
                raise _build_file_type_error(path)
            archive = signature + file.read()
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from None
    try:
        model = deserialize_archive(archive, check_header)
        if not isinstance(model, Model):
            raise WrongFileTypeError
        _validate_model(model)
    except WrongFileTypeError:
        raise _build_file_type_error(path) from None
    except UnknownContentError:
        raise InputError(
            f"{path} was written by a newer featsift ({writer_version}) than this one "
            f"({__version__}). Upgrade featsift to open it."
        ) from None
    except MemoryError:
        raise
    except Exception as error:  # a damaged zip, JSON or array raises any of a dozen types
        is_intact = verify_checksum(archive)
        if is_intact is False:
            raise _build_corrupt_file_error(path, error) from None
        if is_intact or isinstance(error, InputError):
            raise
        raise InputError(
            f"Cannot load {path} ({_format_cause(error)}). It has no checksum, so the cause is "
            f"either an edit to the file or a bug in featsift {__version__}."
        ) from error
    return model


@contextmanager
def diagnose_corruption(path: Path) -> Iterator[None]:
    """Attribute an unexpected exception to the model at `path` only if its checksum fails.

    Edited content can pass loading and fail in use. Any other exception propagates unchanged.
    """
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        path = resolve_model_path(path)
        if path.is_file() and verify_checksum(path.read_bytes()) is False:
            raise _build_corrupt_file_error(path, error) from None
        raise


def _build_file_type_error(path: Path) -> InputError:
    return InputError(
        f"{path} is not a featsift model. Give the model.featsift that `featsift run` wrote; "
        "on the command line, the model comes before the data."
    )


def _build_corrupt_file_error(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path} is not a whole featsift model: it is damaged, edited or cut short "
        f"({_format_cause(error)}). Copy it again, or train it again."
    )


def _format_cause(error: Exception) -> str:
    first_line = str(error).partition("\n")[0][:200]
    return f"{type(error).__name__}: {first_line}"


def _validate_model(model: Model) -> None:
    """Predict one all-missing row, so that an inconsistent `model` fails at load time."""
    schema = model.schema
    if not isinstance(model.target, Target) or not model.target.output_names:
        raise ValueError("the model has no target")
    if not set(schema.required_columns.values()) <= set(get_args(ColumnKind.__value__)):
        raise ValueError("a required column has an unknown kind")
    # Derived features would require RDKit or SpamAssassin.
    if model.featurizer.derived:
        return
    texts = {name: [""] for name, kind in schema.required_columns.items() if kind == "text"}
    missing_values = np.full((1, len(schema.required_columns) - len(texts)), np.nan)
    row = schema.align_table(Table(list(schema.required_columns), missing_values, texts=texts))
    predictions = model.predict_outputs(row)
    if (
        predictions.shape != (1, len(model.target.output_names))
        or not np.isfinite(predictions).all()
    ):
        raise ValueError("the predictions are not finite or do not match the target's outputs")
    model.predict_labels(predictions)
