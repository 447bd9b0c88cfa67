"""Formatted tables, which the page, the terminal and LaTeX render."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class TableCell:
    text: str
    value: float | None = None
    """The sort key. If None, the cell sorts by `text`."""
    _: KW_ONLY
    significance_marker: str = ""
    note: str = ""
    shade: float = 0.0
    """The background's intensity: up to 1 in blue for good, down to -1 in orange for bad."""
    has_bar: bool = False
    """Whether to draw `value`, a fraction, as a bar."""
    is_bold: bool = False

    @property
    def marked_text(self) -> str:
        return f"{self.text} {self.significance_marker}" if self.significance_marker else self.text


@dataclass(frozen=True)
class TableColumn:
    name: str
    _: KW_ONLY
    is_numeric: bool = False
    is_searchable: bool = True
    """Whether the search box matches this column. It never matches numeric columns."""


@dataclass(frozen=True)
class Table:
    columns: Sequence[TableColumn]
    rows: Sequence[Sequence[TableCell]]
    highlighted_index: int | None = None

    @property
    def has_empty_cells(self) -> bool:
        return any(not cell.text for row in self.rows for cell in row)


def build_text_columns(*names: str) -> list[TableColumn]:
    return [TableColumn(name) for name in names]


def build_numeric_columns(*names: str) -> list[TableColumn]:
    return [TableColumn(name, is_numeric=True) for name in names]


def build_numeric_cell(value: float | None, format_spec: str = "z.3f") -> TableCell:
    return TableCell("" if value is None else format(value, format_spec), value)


def compute_shade(score: float, scores: Sequence[float], score_scale: float) -> float:
    """Return a shade that grows with `score` over the range of `scores`.

    The range is at least 5% of `score_scale`, so that nearly equal scores look alike.
    """
    score_range = max(max(scores) - min(scores), 0.05 * score_scale)
    return 0.6 * (1 - (max(scores) - score) / score_range)
