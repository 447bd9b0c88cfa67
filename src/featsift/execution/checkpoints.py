"""Checkpoints of completed tasks, from which an interrupted run resumes.

An entry's key hashes everything that its result depends on: the data, the plan, the split,
featsift's source code and the library versions. A change to any of them causes a cache miss.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import joblib
from platformdirs import user_cache_path
from scipy import sparse

from featsift.errors import InputError
from featsift.io.output.atomic import write_files
from featsift.progress import Progress
from featsift.serialization import deserialize_archive, serialize_archive

CHECKPOINT_DELAY_SECONDS = 2.0
_RETENTION_DAYS = 30
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "lightgbm", "pandas", "pystemmer", "rdkit")
_ENTRY_NAME_PATTERN = re.compile(r"[0-9a-f]{40,64}")


class CheckpointStore:
    """A directory with one file for each task result."""

    def __init__(self, directory: Path, progress: Progress) -> None:
        self._directory = directory
        self._progress = progress
        self._start_time = time.monotonic()
        self._has_resumed = False
        self._is_writable = True
        self._entries: set[str] = set()

    def compute_key(self, *parts: Any) -> str:
        """Return the hash of `parts`, the source code and the library versions."""
        return compute_content_hash([get_source_hash(), _get_library_versions(), parts])

    def read_result(self, key: str) -> Any:
        """Return the result stored under `key`, or None if it is missing or corrupt."""
        try:
            result = deserialize_archive((self._directory / key).read_bytes(), lambda header: None)
        except Exception:  # The task is rerun whether the entry is missing or corrupt.
            return None
        if not self._has_resumed and key not in self._entries:
            self._has_resumed = True
            self._progress.log_message("Resuming from the work that an interrupted run finished.")
        self._entries.add(key)
        return result

    def write_result(self, key: str, result: Any) -> None:
        """Store `result` under `key`, once the run has lasted `CHECKPOINT_DELAY_SECONDS`."""
        if not self._is_writable or time.monotonic() - self._start_time < CHECKPOINT_DELAY_SECONDS:
            return
        try:
            self._directory.mkdir(0o700, parents=True, exist_ok=True)
            write_files({self._directory / key: serialize_archive({}, result)})
            self._entries.add(key)
        except InputError, OSError:
            self._is_writable = False
            self._progress.log_message(
                f"Cannot write to {self._directory}, so this run cannot be resumed."
            )

    def clear(self) -> None:
        """Remove this run's entries, and all entries older than `_RETENTION_DAYS`."""
        expiry_time = time.time() - _RETENTION_DAYS * 86400
        for entry in self._directory.glob("*"):
            with suppress(OSError):
                is_expired = (
                    _ENTRY_NAME_PATTERN.fullmatch(entry.name)
                    and entry.stat().st_mtime < expiry_time
                )
                if entry.name in self._entries or is_expired:
                    entry.unlink()


@contextmanager
def open_checkpoint_store(progress: Progress) -> Iterator[CheckpointStore]:
    """Yield a store whose entries are removed unless the block raises."""
    store = CheckpointStore(user_cache_path("featsift") / "journal", progress)
    yield store
    store.clear()


def compute_content_hash(value: Any) -> str:
    """Return a hash of `value` that is stable across processes."""
    return joblib.hash(_strip_cached_state(value), "sha1")


def _strip_cached_state(value: Any) -> Any:
    """Return `value` without cached properties and private fields, which change during a run."""
    if is_dataclass(value):
        public_values = [
            getattr(value, f.name) for f in fields(value) if not f.name.startswith("_")
        ]
        return [type(value).__name__, *map(_strip_cached_state, public_values)]
    if sparse.issparse(value):
        rows = value.tocsr()
        return [*rows.shape, rows.data, rows.indices, rows.indptr]
    if isinstance(value, list | tuple):
        return list(map(_strip_cached_state, value))
    return sorted(value) if isinstance(value, frozenset) else value


@cache
def get_source_hash() -> str:
    """Return the hash of featsift's source. Unlike the version, it changes between releases."""
    return compute_source_hash(Path(__file__).parents[1])


def compute_source_hash(package: Path) -> str:
    """Hash the Python files in `package`, independently of line endings and path separators."""
    files = sorted(package.rglob("*.py"), key=Path.as_posix)
    return compute_content_hash([file.read_bytes().replace(b"\r\n", b"\n") for file in files])


@cache
def _get_library_versions() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
