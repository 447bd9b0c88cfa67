"""Convert between the lines of a delimited file and records of cells."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice


@dataclass(frozen=True)
class Record:
    """The cells of one row, and the range of lines that it spans."""

    cells: list[str]
    start: int
    end: int
    """The record spans `lines[start:end]`."""

    @cached_property
    def non_empty_cells(self) -> list[str]:
        """The stripped cells that are not empty."""
        return list(filter(None, map(str.strip, self.cells)))


def iterate_records(
    lines: list[str], separator: str, start: int = 0, use_quoting: bool = True, strict: bool = False
) -> Iterator[Record]:
    """Yield the records of `lines[start:]` that have a non-empty cell."""
    csv.field_size_limit(2**31 - 1)
    trailing_characters = " " if separator == " " else ""
    reader = csv.reader(
        (line.rstrip(trailing_characters) + "\n" for line in islice(lines, start, None)),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if use_quoting else csv.QUOTE_NONE,
        strict=strict,
    )
    first_line = start
    for cells in reader:
        end = first_line + reader.line_num
        if any(map(str.strip, cells)):
            yield Record(cells, start, end)
        start = end


def format_delimited_lines(rows: Iterable[Sequence[str]], separator: str = "\t") -> list[str]:
    """Return `rows` as lines of delimited text, quoted where necessary."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue().split("\n")
