"""Read one document per line, as plain text or with fastText `__label__` tokens."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from featsift.data.column_names import LABEL_NAMES
from featsift.data.dataset import Dataset
from featsift.data.labels import parse_label_sets, parse_labels
from featsift.data.table import FileLayout, Table
from featsift.data.value_parsing import is_number_or_date
from featsift.errors import InputError, format_option
from featsift.io.delimited.records import iterate_records
from featsift.io.label_cells import build_excluded_rows_warning
from featsift.io.source import ReadOptions, wrap_text_parser

DOCUMENT_PER_LINE_LAYOUT = FileLayout(separator="\n")
FASTTEXT_LABEL_PATTERN = re.compile(r"(?<!\S)__label__(\S+)")
_HEADER_NAMES = ("text", "document", "sentence", *LABEL_NAMES)


def looks_like_text_lines(prefix: str, options: ReadOptions) -> bool:
    """Return whether `prefix` is lines of words that no separator splits into regular columns."""
    lines = [line for line in prefix.splitlines() if line.strip() and line[0] not in "#!"][:200]

    def is_regular(separator: str) -> bool:
        widths = Counter(len(row.cells) for row in iterate_records(lines, separator))
        return any(width > 1 and 3 * count >= 2 * widths.total() for width, count in widths.items())

    if any(map(is_regular, ",;\t|")):
        return False
    words = [word for line in lines for word in line.split()[:50]]
    if options.all_text:  # Single labels go to the delimited reader, which detects a header.
        return not is_regular(" ") and any(re.search(r"\S[ ,;|]+\S", line) for line in lines)
    number_count = sum(map(is_number_or_date, words))
    if is_regular(" "):
        return bool(options.labels) and 10 * number_count < len(words)
    return 3 * number_count < len(words) and bool(options.labels or len(words) > 3 * len(lines))


def _build_document_dataset(lines: list[str]) -> Dataset:
    return Dataset(replace(Table.from_documents(lines), layout=DOCUMENT_PER_LINE_LAYOUT))


@wrap_text_parser
def read_text_lines(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read one document per line. Interior blank lines are kept, since labels join by position."""
    lines = [line.strip() for line in text.rstrip().split("\n")][options.skip :]
    has_header = bool(lines) and lines[0].casefold() in _HEADER_NAMES
    lines = lines[has_header if options.header is None else options.header :]
    if not lines:
        raise InputError(f"{path} has a header but no rows.")
    if options.requires_labels and not options.all_text:
        raise InputError(
            f"{path} has words on each line, but no columns. If each line is a document, give "
            f"their labels in {format_option('labels')}; "
            f"if it is a table, set {format_option('separator')}."
        )
    return _build_document_dataset(lines).with_notes("Each line is a document.")


@wrap_text_parser
def read_fasttext(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read one document per line, labeled by its `__label__` tokens."""
    lines = [line for line in text.split("\n") if line.strip()]
    data = _build_document_dataset(
        [" ".join(FASTTEXT_LABEL_PATTERN.sub("", line).split()) for line in lines]
    )
    data = data.with_notes("The target is each line's `__label__`.")
    rows = [FASTTEXT_LABEL_PATTERN.findall(line) for line in lines]
    if options.multi_label or any(len(set(row)) > 1 for row in rows):
        y, warning_records = parse_label_sets(rows)
    else:
        kept_rows = [index for index, row in enumerate(rows) if row or not options.requires_labels]
        y, warning_records = parse_labels(
            [rows[index][0] if rows[index] else "" for index in kept_rows]
        )
        if len(kept_rows) < len(rows):
            data = data.take(np.array(kept_rows, dtype=np.int64))
            warning_records.append(
                build_excluded_rows_warning(
                    "unlabelled-rows", len(rows) - len(kept_rows), "__label__"
                )
            )
    return replace(data, y=y, warning_records=warning_records)
