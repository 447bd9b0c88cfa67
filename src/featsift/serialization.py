"""Serialization of dataclasses and arrays as a zip of JSON and .npy files. Loading runs no code.

Only classes marked `@storable` can be named in a file, and by that name alone: a class or its
module may be renamed or moved. The stored name and the fields are a file format. Never change
what one means, give every new field a default, and list a field that goes in `formerly`.
"""

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any, get_args, get_origin

import numpy as np
from scipy import sparse

from featsift.arrays import Array

MAX_UNCOMPRESSED_BYTES = 8 * 2**30
MALFORMED_DATA_ERRORS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)
"""The exceptions that malformed stored data can raise at its first use."""
FieldMigration = Callable[[dict[str, Any]], dict[str, Any]]

_MANIFEST_NAME = "manifest.json"
_CLASS_BY_NAME: dict[str, type] = {}
_NAME_BY_CLASS: dict[type, str] = {}
_FORMER_FIELDS: dict[str, Mapping[str, str | None]] = {}
_MIGRATIONS: dict[str, FieldMigration] = {}


class UnknownContentError(ValueError):
    """The file names a class, a field or a kind of value that this version does not have."""


class WrongFileTypeError(ValueError):
    """The file is intact, but is not of the expected type."""


def storable[C: type](
    name: str, formerly: Mapping[str, str | None] | None = None, upgrade: FieldMigration = dict
) -> Callable[[C], C]:
    """Register a dataclass for serialization under `name`. Its `__post_init__` must validate every
    invariant that a compiled kernel relies on.

    `formerly` maps the fields of earlier releases to their present names, or to None if dropped.
    `upgrade` computes the current fields where renaming is not sufficient.
    """

    def register(cls: C) -> C:
        if name in _CLASS_BY_NAME and _CLASS_BY_NAME[name].__qualname__ != cls.__qualname__:
            raise TypeError(f"{name!r} is the stored name of {_CLASS_BY_NAME[name].__qualname__}")
        _CLASS_BY_NAME[name] = cls
        _NAME_BY_CLASS[cls] = name
        _FORMER_FIELDS[name] = formerly or {}
        _MIGRATIONS[name] = upgrade
        return cls

    return register


def serialize_archive(header: dict[str, Any], content: Any) -> bytes:
    """Return a deterministic archive of `content`, with `header` in its manifest."""
    arrays: list[Array] = []
    encoded_content = _serialize_value(content, arrays)
    members = {}
    for index, array in enumerate(arrays):
        member = io.BytesIO()
        np.save(member, array, allow_pickle=False)
        members[f"arrays/{index}.npy"] = member.getvalue()
    checksum = _compute_checksum(encoded_content, members.values())
    manifest = json.dumps({**header, "checksum": checksum, "content": encoded_content})
    members = {_MANIFEST_NAME: manifest.encode()} | members
    archive_data = io.BytesIO()
    with zipfile.ZipFile(archive_data, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)
    return archive_data.getvalue()


def deserialize_archive(archive_data: bytes, check_header: Callable[[dict[str, Any]], None]) -> Any:
    """Return the content of `archive_data`, after passing its manifest to `check_header`."""
    with zipfile.ZipFile(io.BytesIO(archive_data)) as archive:
        manifest = _read_manifest(archive)
        check_header(manifest)
        return _deserialize_value(manifest["content"], archive)


def verify_checksum(archive_data: bytes) -> bool | None:
    """Return whether the content matches its checksum, or None if the archive has no checksum."""
    try:
        with zipfile.ZipFile(io.BytesIO(archive_data)) as archive:
            manifest = _read_manifest(archive)
            array_count = sum(name.startswith("arrays/") for name in archive.namelist())
            arrays = (archive.read(f"arrays/{index}.npy") for index in range(array_count))
            checksum = _compute_checksum(manifest["content"], arrays)
    except MemoryError:
        raise
    except Exception:  # a corrupt zip or JSON raises any of a dozen types
        return False
    return manifest["checksum"] == checksum if "checksum" in manifest else None


def _compute_checksum(encoded_content: Any, array_members: Iterable[bytes]) -> str:
    digest = hashlib.sha256(json.dumps(encoded_content).encode())
    for member in array_members:
        digest.update(member)
    return digest.hexdigest()


def _read_manifest(archive: zipfile.ZipFile) -> Any:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNCOMPRESSED_BYTES:
        raise ValueError(f"it unpacks to more than {MAX_UNCOMPRESSED_BYTES >> 30} GB")
    if _MANIFEST_NAME not in archive.namelist():
        raise WrongFileTypeError
    # zipfile cannot bound what its other methods expand to.
    if any(member.compress_type > zipfile.ZIP_DEFLATED for member in archive.infolist()):
        raise ValueError("it is not packed by Deflate")
    return json.loads(archive.read(_MANIFEST_NAME))


def _serialize_value(value: Any, arrays: list[Array]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_serialize_value(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _serialize_value(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [_serialize_value(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OT":
            return {"objects": _serialize_value(value.tolist(), arrays)}
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if sparse.issparse(value):
        rows = value.tocsr()
        return {"csr": _serialize_value([rows.data, rows.indices, rows.indptr, rows.shape], arrays)}
    if type(value) not in _NAME_BY_CLASS:
        raise TypeError(f"{type(value).__name__} cannot be stored without pickle")
    stored_fields = {
        field.name: _serialize_value(getattr(value, field.name), arrays) for field in fields(value)
    }
    return {"class": _NAME_BY_CLASS[type(value)], "fields": stored_fields}


def _deserialize_value(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case list():
            return [_deserialize_value(item, archive) for item in value]
        case {"tuple": items}:
            return tuple(_deserialize_value(items, archive))
        case {"dict": pairs}:
            return dict(_deserialize_value(pairs, archive))
        case {"objects": items}:
            return np.array(_deserialize_value(items, archive), dtype=object)
        case {"array": index}:
            return _deserialize_array(archive.read(f"arrays/{int(index)}.npy"))
        case {"csr": csr_fields}:
            *arrays, shape = _deserialize_value(csr_fields, archive)
            matrix = sparse.csr_array(tuple(arrays), shape)
            matrix.check_format(full_check=True)
            return matrix
        case {"class": name, "fields": stored_fields}:
            return _deserialize_dataclass(name, stored_fields, archive)
        case dict():
            raise UnknownContentError(", ".join(value))
    return value


def _deserialize_dataclass(
    name: str, stored_fields: dict[str, Any], archive: zipfile.ZipFile
) -> Any:
    if name not in _CLASS_BY_NAME:
        raise UnknownContentError(name)
    former_fields = _FORMER_FIELDS[name]
    renamed_fields = {
        current_name: item
        for key, item in stored_fields.items()
        if (current_name := former_fields.get(key, key))
    }
    values = _MIGRATIONS[name](
        {key: _deserialize_value(item, archive) for key, item in renamed_fields.items()}
    )
    if unknown_fields := set(values) - {field.name for field in fields(_CLASS_BY_NAME[name])}:
        raise UnknownContentError(f"{name}.{min(unknown_fields)}")
    for field in fields(_CLASS_BY_NAME[name]):
        if field.name in values and not _matches_annotation(values[field.name], field.type):
            raise TypeError(f"{name}.{field.name} holds the wrong kind of value")
    return _CLASS_BY_NAME[name](**values)


def _matches_annotation(value: Any, annotation: Any) -> bool:
    """Check `value` against str, list and dict annotations, where a wrong type may fail only on
    some rows. Other annotations always match.
    """
    if annotation is str:
        return isinstance(value, str)
    container = get_origin(annotation)
    type_arguments = get_args(annotation)
    if container is list:
        return isinstance(value, list | tuple) and all(
            _matches_annotation(item, type_arguments[0]) for item in value
        )
    if container is dict:
        return isinstance(value, dict) and all(
            _matches_annotation(key, type_arguments[0])
            and _matches_annotation(item, type_arguments[1])
            for key, item in value.items()
        )
    return True


def _deserialize_array(data: bytes) -> Array:
    source = io.BytesIO(data)
    np.lib.format.read_magic(source)
    shape, _, dtype = np.lib.format.read_array_header_1_0(source)
    if math.prod(shape) * max(dtype.itemsize, 1) > len(data):
        raise ValueError("an array is shorter than its header says")
    return np.load(io.BytesIO(data), allow_pickle=False)
