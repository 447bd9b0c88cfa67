"""A table with its target, row metadata and the warnings from reading it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from featsift.arrays import Array
from featsift.data.convert import to_python_data
from featsift.data.metadata_registry import share_row_metadata
from featsift.data.positive_class import ClassLabel
from featsift.data.table import Table
from featsift.warning_records import WarningRecord

ROLE_NONE = "none"
SCAFFOLD_GROUPING = "scaffold"


@dataclass(frozen=True)
class ColumnRoles:
    """The source columns of the group IDs, timestamps and sample weights."""

    group: str | None = None
    """The group column. "none" disables detection, and "scaffold" groups molecules by scaffold."""
    time: str | None = None
    """The time column. "none" disables detection."""
    weights: str | None = None
    is_time_date: bool = False
    """Whether the times are days since 1970."""

    def get_column_names(self, header: list[str]) -> list[str]:
        """Return the names in `header` that have one of these roles."""
        return [
            name
            for name in header
            if name != ROLE_NONE and name in (self.group, self.time, self.weights)
        ]


@dataclass(frozen=True)
class FileMetadata:
    """The column roles that a file declares. They apply until the target is extracted."""

    target_columns: tuple[str, ...] = ()
    annotation_columns: tuple[str, ...] = ()
    """The columns that are not features."""
    weight_column: str | None = None
    task: str | None = None
    """The task that the file declares for `target_columns`."""
    other_sheets: Mapping[str, Callable[[], Dataset]] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Dataset:
    """The return value of `featsift.load`.

    The public attributes are `X`, `y`, `groups`, `time`, `sample_weight`, `is_test`, `name`,
    `target` and `task`.
    """

    table: Table
    y: Array | None = None
    """Each row's class or number; for multi-label data, a tuple of labels per row."""
    name: str = "data"
    target: str | None = None
    """The name of the target column, if `y` came from one."""
    groups: Array | None = None
    is_test: Array | None = None
    """The mask of test rows, if the source has a predefined split."""
    row_ids: list[str] | None = None
    """Row identifiers that are not stored in a column, such as file paths."""
    notes: list[str] = field(default_factory=list)
    """Messages that describe how the source was parsed."""
    warning_records: list[WarningRecord] = field(default_factory=list)
    time: Array | None = None
    sample_weight: Array | None = None
    roles: ColumnRoles = ColumnRoles()
    file_metadata: FileMetadata = FileMetadata()
    task: str | None = None
    """Either "classification" or "regression", or None until it is inferred."""
    positive_label: ClassLabel | None = None
    """The positive class of a binary target, if the user specified it."""
    annotations: dict[str, list[str]] = field(default_factory=dict)
    """Columns that may hold a role but are never features: a label file's, or a frame's index."""
    declared_columns: frozenset[str] = frozenset()
    """The columns whose kind the user specified."""

    @cached_property
    def X(self) -> Any:
        """A list of documents, a NumPy array, a SciPy sparse array or a pandas frame."""
        X = to_python_data(self.table)
        share_row_metadata(self.y, X)
        return X

    @property
    def warnings(self) -> list[str]:
        """The warnings from reading the source, formatted for Python."""
        return [record.format_for_python() for record in self.warning_records]

    @property
    def is_multilabel(self) -> bool:
        """Whether `y` holds a tuple of labels for each row."""
        return self.y is not None and len(self.y) > 0 and isinstance(self.y[0], tuple)

    def take(self, rows: Array) -> Dataset:
        """Return the subset at the indices `rows`."""
        return replace(
            self,
            table=self.table.take(rows),
            y=None if self.y is None else self.y[rows],
            groups=None if self.groups is None else self.groups[rows],
            time=None if self.time is None else self.time[rows],
            sample_weight=None if self.sample_weight is None else self.sample_weight[rows],
            is_test=None if self.is_test is None else self.is_test[rows],
            row_ids=self.row_ids and [self.row_ids[row] for row in rows],
            annotations={
                name: [strings[row] for row in rows] for name, strings in self.annotations.items()
            },
        )

    def with_notes(self, *notes: str) -> Dataset:
        """Return a copy with `notes` appended."""
        return replace(self, notes=[*self.notes, *notes])

    def with_warnings(self, *warning_records: WarningRecord) -> Dataset:
        """Return a copy with `warning_records` appended."""
        return replace(self, warning_records=[*self.warning_records, *warning_records])

    def __repr__(self) -> str:
        return (
            f"Dataset({self.name!r}, rows={self.table.row_count}, columns={len(self.table.header)})"
        )
