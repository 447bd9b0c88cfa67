"""Line wrapping and column alignment for terminal output."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from featsift.errors import escape_control_characters
from featsift.report.formatting import format_column_kinds, format_data_shape, truncate_text
from featsift.results.compare import ComparedDataset
from featsift.results.rank import RankResult
from featsift.results.run import RunResult

LINE_WIDTH = 80
LABEL_WIDTH = 19
_MAX_CELL_LENGTH = 48


@dataclass(frozen=True, kw_only=True)
class TerminalSummary:
    leading_lines: list[str]
    headline: str
    """Not yet wrapped or escaped, unlike the other lines."""
    trailing_lines: list[str]


def align_columns(rows: Sequence[Sequence[str]], max_length: int = _MAX_CELL_LENGTH) -> list[str]:
    """Return a line for each row. All columns but the last are truncated to `max_length`."""
    cell_rows = [
        [
            *(truncate_text(escape_control_characters(cell), max_length) for cell in row[:-1]),
            escape_control_characters(row[-1]),
        ]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cell_rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cell_rows]


def wrap_text(*paragraphs: str, label: str = "") -> list[str]:
    """Return the lines of `paragraphs`, indented beside `label` if there is one."""
    indent = " " * LABEL_WIDTH if label else ""
    wrapper = textwrap.TextWrapper(
        LINE_WIDTH, label.ljust(len(indent)), indent, break_long_words=False, break_on_hyphens=False
    )
    return [
        line
        for paragraph in paragraphs
        for line in wrapper.wrap(escape_control_characters(paragraph))
    ]


def format_data_heading(result: RunResult | RankResult | ComparedDataset) -> list[str]:
    """Return the lines that describe the data. They are not wrapped, so logs can be searched."""
    data = result.data
    lines = [
        f"{data.name}: {format_data_shape(result)}",
        *data.notes,
        f"Columns: {format_column_kinds(data)}.",
    ]
    return list(map(escape_control_characters, lines))
