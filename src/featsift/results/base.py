"""Records and helpers shared by all results. The field order is the JSON key order."""

import platform
from importlib.metadata import version
from math import isnan
from typing import TYPE_CHECKING, Any, Self

from msgspec import UNSET, Struct, convert, to_builtins
from msgspec.structs import replace

from featsift.arrays import Array
from featsift.version import __version__
from featsift.warning_records import WarningRecord

OMITTED: Any = UNSET
"""The default of a field that the JSON may omit.

Each kind of result lists its fields once, in a struct with two type parameters: `Omitted`, the type
of an omitted value, and `WarningT`, the type of a warning. They are `UnsetType` and `WarningRecord`
for serialization, and None and `str` in the public API.
"""

_RENAMED_WARNING_FIELDS = {"fact": "message", "remedy": "suggestion"}  # in model format 2


class Record(Struct, frozen=True, omit_defaults=True):
    """A part of a result. The JSON leaves out a field that is at its default."""


class Result(Struct, frozen=True, kw_only=True):
    """The base class of results. The JSON omits a field that is UNSET."""

    if TYPE_CHECKING:  # each kind declares them in the order of its JSON keys
        kind: str
        warnings: list[WarningRecord]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as built-in types, with each warning as a string."""
        return to_builtin_types(replace(self, warnings=list(map(str, self.warnings))))

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Return the result for `stored`. Raise ValueError naming any missing or mistyped field."""
        records = [
            {_RENAMED_WARNING_FIELDS.get(key, key): value for key, value in record.items()}
            for record in convert(stored.get("notices", []), list[dict[str, str]])
        ] or _migrate_warnings(stored.get("warnings", []))
        return convert(stored | {"warnings": records}, cls)


def _migrate_warnings(warnings: Any) -> list[dict[str, str]]:
    """Return `WarningRecord` fields for JSON without `notices`, from its `code: message` strings.

    The code is the documented key of a warning. The message stays opaque text.
    """
    parts = (warning.partition(": ") for warning in convert(warnings, list[str]))
    return [vars(WarningRecord(code, message)) for code, _, message in parts]


class ColumnSummary(Record, frozen=True):
    """The number of columns of one kind, and the first few names."""

    count: int
    first: list[str]


class NumericTargetSummary(Record, frozen=True):
    """Summary statistics of a regression target, in its original units."""

    lowest: float
    median: float
    highest: float
    deviation: float


class DataDescription(Record, frozen=True):
    """A summary of a data set: its target, columns and loading notes."""

    name: str
    target: str | None
    multi_label: bool
    classes: dict[str, int]
    """The row count of each class or label. It is empty for a regression target."""
    columns: dict[str, ColumnSummary]
    """The column summaries by column kind."""
    set_aside: list[str]
    notes: list[str]
    quantity: NumericTargetSummary | None = None
    fingerprint: str | None = None
    """A hash of the training rows and their targets. None if they were streamed."""


class InformationGainCurve(Record, frozen=True):
    """Information gain by feature rank, and the number of features above `threshold`."""

    ranks: list[int]
    gains: list[float]
    threshold: float
    n_above: int


def to_builtin_types(value: Any) -> Any:
    """Return `value` as dicts, lists and built-in scalars."""
    return to_builtins(value, enc_hook=lambda numpy_scalar: numpy_scalar.item())


def round_value(value: float, decimals: int = 6) -> float:
    """Return `value` rounded to `decimals`, with -0.0 normalized to 0.0."""
    return round(float(value), decimals) + 0.0


def round_or_none(value: float | None, decimals: int = 6) -> float | None:
    """Return `value` rounded to `decimals`, or None if it is None or NaN."""
    return None if value is None or isnan(value) else round_value(value, decimals)


def round_to_significant_digits(values: Array) -> list[Any]:
    """Return `values` rounded to nine significant digits, with None for NaN."""
    return [None if isnan(value) else float(f"{value:.9g}") for value in values.tolist()]


def get_library_versions() -> dict[str, str]:
    """Return the versions of featsift, Python and the numerical libraries."""
    libraries = {name: version(name) for name in ("numpy", "scipy", "scikit-learn", "numba")}
    return {"featsift": __version__, "python": platform.python_version(), **libraries}
