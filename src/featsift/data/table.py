"""The table type to which every file and every Python input is converted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from featsift.arrays import Array, Matrix, stack_columns, to_dense
from featsift.serialization import storable

type ColumnKind = Literal["numeric", "nominal", "text"]
type ColumnKinds = Mapping[str, ColumnKind]

DOCUMENT_COLUMN = "text"


@storable(
    "layout",
    formerly={
        "transposed": "is_transposed",
        "missing": "na_values",
        "width": "column_count",
        "joined": "label_file_columns",
    },
)
@dataclass(frozen=True)
class FileLayout:
    """The format of the training file, used as the default for reading new files."""

    separator: str = ""
    decimal: str = "."
    encoding: str | None = None
    is_transposed: bool = False
    na_values: tuple[str, ...] = ()
    """The missing-value codes that the user specified."""
    id_column: str | None = None
    column_count: int = 0
    """The number of columns in the file, including the target and excluded columns."""
    label_file_columns: tuple[str, ...] = ()
    """The features that were joined from the label file."""
    not_missing: tuple[str, ...] = ()
    """Values that the user declared valid, although they look like missing-value codes."""

    def __post_init__(self) -> None:
        strings = [self.separator, self.encoding or "", self.id_column or "", *self.na_values]
        strings += [*self.label_file_columns, *self.not_missing]
        if self.decimal not in (".", ",") or not all(isinstance(word, str) for word in strings):
            raise ValueError("the layout of its training file is misshapen")


@dataclass(frozen=True)
class Table:
    """Named numeric, nominal and text columns, before feature extraction."""

    header: list[str]
    """Every column's name, in the source's order."""
    values: Matrix
    """The columns that are not text, as float64: numbers or category codes, NaN if missing."""
    categories: dict[str, list[str]] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=dict)
    raw_cells: dict[str, list[str]] = field(default_factory=dict)
    """The original strings of parsed numeric columns and of columns with merged categories."""
    has_column_names: bool = True
    """False if the names are generated (x0, x1, ...), so that columns are matched by position."""
    has_implicit_zero_columns: bool = False
    """True when a column that the source never mentions is all zeros, as in SVMlight."""
    notations: dict[str, str] = field(default_factory=dict)
    """The notation of each numeric column that was written as dates or with a unit."""
    layout: FileLayout = field(default_factory=FileLayout)
    inferred_columns: frozenset[str] = frozenset()
    """The columns whose kind was inferred from their values rather than declared."""
    has_declared_term_counts: bool = False
    """True if the file format defines the columns as term counts, as TechTC's vectors do."""

    @classmethod
    def from_matrix(cls, values: Matrix) -> Table:
        """Return a table of `values` with generated column names."""
        return cls(build_positional_names(values.shape[1]), values, has_column_names=False)

    @classmethod
    def from_documents(cls, documents: list[str]) -> Table:
        """Return a table with `documents` as its only column."""
        empty_values = np.empty((len(documents), 0))
        return cls(
            [DOCUMENT_COLUMN],
            empty_values,
            texts={DOCUMENT_COLUMN: documents},
            has_column_names=False,
        )

    @classmethod
    def concatenate_columns(cls, tables: list[Table]) -> Table:
        """Concatenate `tables` horizontally. Duplicate names get a numeric suffix."""
        names = iter(deduplicate_names(name for table in tables for name in table.header))
        tables = [table.rename_columns([next(names) for _ in table.header]) for table in tables]
        return cls(
            [name for table in tables for name in table.header],
            stack_columns([table.values for table in tables]),
            {name: cells for table in tables for name, cells in table.categories.items()},
            {name: cells for table in tables for name, cells in table.texts.items()},
            {name: cells for table in tables for name, cells in table.raw_cells.items()},
            notations={
                name: notation for table in tables for name, notation in table.notations.items()
            },
            inferred_columns=frozenset(name for table in tables for name in table.inferred_columns),
        )

    @property
    def row_count(self) -> int:
        return self.values.shape[0]

    @cached_property
    def value_column_names(self) -> list[str]:
        """The names of the columns of `values`."""
        return [name for name in self.header if name not in self.texts]

    @cached_property
    def value_column_indices(self) -> dict[str, int]:
        """The column index in `values` of each non-text column."""
        return {name: index for index, name in enumerate(self.value_column_names)}

    def get_kind(self, name: str) -> ColumnKind:
        """Return the kind of column `name`."""
        return "text" if name in self.texts else "nominal" if name in self.categories else "numeric"

    def has_declared_categories(self, name: str) -> bool:
        """Return whether the file's header lists the categories of column `name`, as ARFF does."""
        return name in self.categories and not self.layout.column_count

    def get_column(self, name: str) -> Array:
        """Return the non-text column `name` as a dense vector."""
        return to_dense(self.values[:, [self.value_column_indices[name]]])[:, 0]

    def get_strings(self, name: str) -> list[str]:
        """Return column `name` as strings, with "" for a missing value."""
        if name in self.texts:
            return self.texts[name]
        if name in self.raw_cells:
            return self.raw_cells[name]
        if name in self.categories:
            labels = [*self.categories[name], ""]
            return [
                labels[code] for code in np.nan_to_num(self.get_column(name), nan=-1).astype(int)
            ]
        return [to_canonical_string(value) for value in self.get_column(name).tolist()]

    def take(self, rows: Array) -> Table:
        """Return the rows at the indices `rows`."""
        return replace(
            self,
            values=self.values[rows],
            texts={name: [cells[i] for i in rows] for name, cells in self.texts.items()},
            raw_cells={name: [cells[i] for i in rows] for name, cells in self.raw_cells.items()},
        )

    def select_columns(self, names: list[str]) -> Table:
        """Return the columns `names`, in that order."""
        if names == self.header:
            return self
        selected = set(names)
        return replace(
            self,
            header=names,
            values=self.values[
                :, [self.value_column_indices[name] for name in names if name not in self.texts]
            ],
            categories={name: cells for name, cells in self.categories.items() if name in selected},
            texts={name: self.texts[name] for name in names if name in self.texts},
            raw_cells={name: cells for name, cells in self.raw_cells.items() if name in selected},
            notations={
                name: notation for name, notation in self.notations.items() if name in selected
            },
            inferred_columns=self.inferred_columns & selected,
        )

    def drop_columns(self, names: Iterable[str]) -> Table:
        """Return the table without the columns `names`."""
        excluded = set(names)
        return self.select_columns([name for name in self.header if name not in excluded])

    def rename_columns(self, header: list[str]) -> Table:
        """Return the table with `header` as its column names."""
        new_names = dict(zip(self.header, header, strict=True))
        return replace(
            self,
            header=header,
            categories={new_names[name]: cells for name, cells in self.categories.items()},
            texts={new_names[name]: cells for name, cells in self.texts.items()},
            raw_cells={new_names[name]: cells for name, cells in self.raw_cells.items()},
            notations={new_names[name]: notation for name, notation in self.notations.items()},
            inferred_columns=frozenset(
                new_names[name] for name in self.inferred_columns if name in new_names
            ),
        )

    def looks_like_word_counts(self) -> bool:
        """Return whether all values are numeric and nonnegative, and at least 80% are zero."""
        if self.categories or self.texts or 0 in self.values.shape:
            return False
        stored_values = self.values.data if sparse.issparse(self.values) else self.values
        nonzero_count = int(np.count_nonzero(stored_values))
        return is_mostly_zeros(nonzero_count, *self.values.shape) and not (stored_values < 0).any()


def is_mostly_zeros(nonzero_count: int, row_count: int, column_count: int) -> bool:
    """Return whether at most 20% of the matrix entries are nonzero."""
    return 5 * int(nonzero_count) <= int(row_count) * int(column_count)


def build_positional_names(count: int) -> list[str]:
    """Return the `count` column names x0, x1, ..."""
    return [f"x{index}" for index in range(count)]


def to_canonical_string(value: object) -> str:
    """Return a string for `value` under which 3, 3.0 and "3" are the same category."""
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        if float(value).is_integer() and abs(float(value)) < 1e16:
            return str(int(value))
    return str(value)


def deduplicate_names(names: Iterable[str]) -> list[str]:
    """Return `names` with a numeric suffix on each duplicate: a, a.1, a.2."""
    original_names = list(names)
    used_names = set(original_names)
    if len(used_names) == len(original_names):
        return original_names
    repeat_counts: dict[str, int] = {}
    result = []
    for name in original_names:
        unique = name
        if name in repeat_counts:
            while unique in used_names:
                repeat_counts[name] += 1
                unique = f"{name}.{repeat_counts[name]}"
            used_names.add(unique)
        repeat_counts.setdefault(name, 0)
        result.append(unique)
    return result
