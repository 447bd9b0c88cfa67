"""Archives stay readable when storable classes change."""

from dataclasses import dataclass

import pytest

from featsift import serialization


def test_archive_loads_after_class_and_field_changes(monkeypatch):
    for registry in ("_CLASS_BY_NAME", "_NAME_BY_CLASS", "_FORMER_FIELDS"):
        monkeypatch.setattr(serialization, registry, {})

    @serialization.storable("thing")
    @dataclass
    class OldRecord:
        size: int
        weight: dict
        idle: str

    archive_bytes = serialization.serialize_archive({}, OldRecord(3, {(1, "a"): 0.5}, "x"))

    @dataclass
    class NewRecord:
        size: int
        weights: dict
        colour: str = "red"

    with pytest.raises(TypeError, match="stored name"):
        serialization.storable("thing")(NewRecord)
    serialization._CLASS_BY_NAME.clear()
    serialization.storable("thing", formerly={"weight": "weights", "idle": None})(NewRecord)
    assert serialization.deserialize_archive(archive_bytes, lambda _: None) == NewRecord(
        3, {(1, "a"): 0.5}, "red"
    )
