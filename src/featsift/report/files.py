"""Writing the files of a result, and rendering them again from a stored result."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from featsift.errors import InputError, format_option
from featsift.io.output.result_directory import (
    MODEL_FILE_NAME,
    RESULT_FILE_NAME,
    check_replaceable,
    read_stored_result,
    replace_result,
)
from featsift.report.feature_list import FEATURES_FILE
from featsift.report.layouts import LAYOUTS
from featsift.report.records import render_json
from featsift.report.rendering import render_page
from featsift.results.compare import CompareResult
from featsift.results.deserialization import RESULT_TYPE_BY_KIND, AnyResult, deserialize_result
from featsift.results.run import RunResult
from featsift.serialization import MALFORMED_DATA_ERRORS, deserialize_archive
from featsift.version import RESULT_FORMAT_VERSION

PAGE_FILE = "report.html"


def check_output_directory(output_directory: Path, file_names: Iterable[str]) -> None:
    """Raise an `InputError` if a result's `file_names` cannot be written to `output_directory`."""
    check_replaceable(output_directory, file_names, find_result_files(output_directory))


def write_result(
    output_directory: Path,
    result: AnyResult,
    extra_files: dict[str, bytes],
    keep_previous: bool = False,
) -> Path | None:
    """Write the files of `result`, and return the directory that the previous result moved to.

    The previous result is overwritten, and None returned, only if `keep_previous` is false and
    `result` is of the same kind and data and rewrites each of its files.
    """
    files = {RESULT_FILE_NAME: render_json(result).encode()} | render_files(result) | extra_files
    previous_names = find_result_files(output_directory)
    has_other_model = MODEL_FILE_NAME in previous_names - set(files)
    if has_other_model and _is_model_of_result(output_directory / MODEL_FILE_NAME, result):
        previous_names.remove(MODEL_FILE_NAME)
    should_keep = (
        keep_previous or not _is_rerun(output_directory, result) or not previous_names <= set(files)
    )
    return replace_result(output_directory, files, previous_names, should_keep)


def _is_rerun(output_directory: Path, result: AnyResult) -> bool:
    """Return whether `output_directory` holds a result of the same kind and the same data."""
    try:
        stored = deserialize_result(read_stored_result(output_directory) or {})
    except MALFORMED_DATA_ERRORS:
        return False
    data_keys = _get_data_keys(result)
    has_fingerprints = all(fingerprint for fingerprint, _ in data_keys)
    return has_fingerprints and stored.kind == result.kind and _get_data_keys(stored) == data_keys


def _get_data_keys(result: AnyResult) -> set[tuple[str | None, frozenset[str]]]:
    """Return each data set's fingerprint, and its class names, which the hash does not cover."""
    sources = result.datasets if isinstance(result, CompareResult) else [result]
    return {(source.data.fingerprint, frozenset(source.data.classes)) for source in sources}


def find_result_files(directory: Path) -> set[str]:
    """Return the names of the files in `directory` that belong to its result or its model.

    This also works for a result that was edited, or that another version wrote.
    """
    names = {MODEL_FILE_NAME}
    if stored := read_stored_result(directory):
        # A kind that only another version knows is assumed to have the files of a run.
        layout = LAYOUTS.get(str(stored["kind"]), LAYOUTS["run"])
        names |= {RESULT_FILE_NAME, PAGE_FILE, *(layout.data_file_names or ())}
        if layout.data_file_names is None:
            with suppress(*MALFORMED_DATA_ERRORS):
                names |= set(layout.render_data_files(deserialize_result(stored)))
    elif os.path.isfile(directory / MODEL_FILE_NAME):  # noqa: PTH113 (never raises)
        names |= {PAGE_FILE, FEATURES_FILE}
    return {name for name in names if os.path.isfile(directory / name)}  # noqa: PTH113


def _is_model_of_result(model_path: Path, result: AnyResult) -> bool:
    """Return whether `model_path` stores `result`. The Python API saves them separately."""
    try:
        stored = deserialize_archive(model_path.read_bytes(), lambda _: None).summary
        return (
            isinstance(result, RunResult) and stored.to_dict() == result.drop_row_data().to_dict()
        )
    except Exception:  # A corrupt zip, JSON or array raises any of a dozen exception types.
        return False


def render_files(result: AnyResult) -> dict[str, bytes]:
    """Return the content of every file that derives from result.json, by file name."""
    texts = {PAGE_FILE: render_page(result)} | LAYOUTS[result.kind].render_data_files(result)
    return {name: text.encode(errors="backslashreplace") for name, text in texts.items()}


def resolve_result_path(source: Path) -> Path:
    return source / RESULT_FILE_NAME if source.is_dir() else source


def regenerate_report(result_path: Path, output_directory: Path) -> None:
    """Render the result that is stored at `result_path` into `output_directory`."""
    stored = _read_result(result_path)
    try:
        files = render_files(deserialize_result(stored))
    except MALFORMED_DATA_ERRORS as error:
        raise InputError(
            f"{result_path} is incomplete or was edited ({type(error).__name__}: {error}). Run "
            "the command that wrote it again."
        ) from None
    if read_stored_result(output_directory) not in (None, stored):
        raise InputError(
            f"{output_directory} holds another result. Specify another directory with "
            f"{format_option('out')}."
        )
    replace_result(
        output_directory, files, find_result_files(output_directory), keep_previous=False
    )


def _read_result(path: Path) -> dict[str, Any]:
    suggestion = (
        f"Expected a directory that run, compare or rank wrote with {format_option('out')}, or a "
        f"file with the output of {format_option('json')}."
    )
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {suggestion}") from None
    except ValueError as error:
        raise InputError(f"{path} is not JSON ({error}). {suggestion}") from None
    if not isinstance(stored, dict) or stored.get("kind") not in list(RESULT_TYPE_BY_KIND):
        raise InputError(f"{path} is not a featsift result. {suggestion}")
    if stored.get("format") != RESULT_FORMAT_VERSION:
        raise InputError(
            f"{path} has format {stored.get('format')!r}, and this featsift reads format "
            f"{RESULT_FORMAT_VERSION}. Use the version that wrote it."
        )
    return stored
