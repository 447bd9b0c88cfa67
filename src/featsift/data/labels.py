"""Validation of class labels, and merging of their spelling variants."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np

from featsift.arrays import Array
from featsift.data.table import to_canonical_string
from featsift.errors import format_count, format_names
from featsift.warning_records import WarningRecord

_INTEGER = re.compile(r"[+-]?(0|[1-9]\d{0,17})(\.0*)?")
# Each locus repeats one letter, once per allele: aabb, a/a b/b, aaaa.
_GENOTYPE = re.compile(r"(?:([a-z])(?:[/|]?\1)++[ ;,_/-]{0,2})+")
_NUMPY_SAVETXT_NUMBER = re.compile(r"-?\d\.\d+e\+0\d")


class SignedLabel(str):
    """A label that sorts numerically. As text, +1 sorts before -1, which would reverse the
    classes.
    """

    def __lt__(self, other: str) -> bool:
        return int(self) < int(other) if isinstance(other, SignedLabel) else str(self) < other

    def __gt__(self, other: str) -> bool:
        return int(self) > int(other) if isinstance(other, SignedLabel) else str(self) > other


def describe_invalid_classes(distinct: Array, row_count: int) -> str | None:
    """Return a sentence predicate that says why `distinct` are invalid classes, or None."""
    if len(distinct) == 0:
        return "is empty: no row has a label."
    if len(distinct) == 1:
        return (
            f"has only one class, {format_names(distinct)}, "
            f"in {format_count(row_count, 'sample')}. At least two classes are needed."
        )
    if distinct.dtype.kind == "f" and np.isinf(distinct).any():
        return "holds infinity, which is not a class."
    if len(distinct) > 10 and row_count < 2 * len(distinct):
        return (
            f"has {len(distinct):,} different values in {row_count:,} rows, so it is no set of "
            "classes. Choose another target."
        )
    return None


def parse_labels(cells: list[str]) -> tuple[Array, list[WarningRecord]]:
    """Return the labels in `cells`, and a warning for each set of merged spelling variants."""
    if cells and all(map(_NUMPY_SAVETXT_NUMBER.fullmatch, set(cells))):
        cells = [to_canonical_string(float(cell)) for cell in cells]
    spellings: dict[str, list[str]] = {}
    counts = Counter(cells)
    keys = get_variant_keys(counts)
    for cell, _ in counts.most_common():
        spellings.setdefault(keys[cell], []).append(cell)
    label_by_cell = {
        cell: variants[0].strip() for variants in spellings.values() for cell in variants
    }
    warning_records = [
        WarningRecord(
            "merged-labels",
            f"{format_names(variants)} are read as one class, {variants[0].strip()!r}.",
        )
        for variants in spellings.values()
        if len(variants) > 1
    ]
    if label_by_cell and all(_INTEGER.fullmatch(label) for label in label_by_cell.values()):
        return _parse_integer_labels(
            [label_by_cell[cell].partition(".")[0] for cell in cells]
        ), warning_records
    return np.array([label_by_cell[cell] for cell in cells], dtype=object), warning_records


def _parse_integer_labels(cells: list[str]) -> Array:
    """Return integers, or `SignedLabel`s if a class is usually written with a plus sign."""
    most_frequent: dict[int, str] = {}
    for cell, _ in Counter(cells).most_common():
        most_frequent.setdefault(int(cell), cell)
    if not any(cell.startswith("+") for cell in most_frequent.values()):
        return np.array(list(map(int, cells)))
    labels = {number: SignedLabel(cell) for number, cell in most_frequent.items()}
    return np.array([labels[int(cell)] for cell in cells], dtype=object)


def parse_label_sets(rows: Iterable[Iterable[str]]) -> tuple[Array, list[WarningRecord]]:
    """Apply `parse_labels` to multilabel `rows`, returning a sorted tuple for each row."""
    cells = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    flat_labels, warning_records = parse_labels([cell for row in cells for cell in row])
    labels = iter(flat_labels.tolist())
    label_sets = (tuple(sorted({next(labels) for _ in row})) for row in cells)
    return np.fromiter(label_sets, dtype=object, count=len(cells)), warning_records


def get_label_key(cell: str) -> str:
    """Return a key that ignores spacing, a final period, and case unless it is significant."""
    text = _normalize_spacing(cell)
    folded = text.casefold()
    # Case distinguishes short codes and genotypes: mW and MW, AaBb and aabb.
    is_code = len(text) <= 2 or _GENOTYPE.fullmatch(folded)
    return text if is_code and folded not in ("no", "ok", "iii") else folded


def get_variant_keys(cells: Iterable[str]) -> dict[str, str]:
    """Map each cell to a key that it shares with its typing variants.

    A name has at most one mixed-case spelling (PayPal, paypal, PAYPAL). Two or more (CcDEe, CCDee)
    show that case is significant, so no spelling of those letters is merged.
    """
    keys = {cell: get_label_key(cell) for cell in cells}
    spelling_counts = Counter(keys.values())
    mixed_case = {
        (key, _normalize_spacing(cell))
        for cell, key in keys.items()
        if spelling_counts[key] > 1 and _has_mixed_case(cell)
    }
    mixed_counts = Counter(key for key, _ in mixed_case)
    return {
        cell: _normalize_spacing(cell) if mixed_counts[key] > 1 else key
        for cell, key in keys.items()
    }


def _has_mixed_case(cell: str) -> bool:
    words = re.findall(r"[^\W_]+", cell)
    return any(word not in (word.lower(), word.upper(), word.capitalize()) for word in words)


def _normalize_spacing(cell: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", cell).split())
    return text[:-1] if text[-1:] == "." and text[-2:-1].isalpha() else text
