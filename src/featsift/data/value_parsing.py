"""Type inference and parsing for columns of strings: numbers, dates, categories or text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection
from functools import cached_property, partial

import numpy as np

from featsift.arrays import Array
from featsift.data.column_names import ID_COLUMN_PATTERN
from featsift.data.dates import DATE_NOTATIONS, DAY_FIRST, MONTH_FIRST, UNAMBIGUOUS_DATE, parse_date
from featsift.data.labels import get_variant_keys
from featsift.data.region_codes import are_region_codes
from featsift.data.table import ColumnKind
from featsift.errors import InputError, format_names, format_per_interface

NA_VALUES = frozenset({
    "", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N",
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!",
})  # fmt: skip
# These are missing values in a numeric column, but may be valid in a categorical column.
_MISSING_AMONG_NUMBERS = frozenset(
    {"-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "-nan", "none", "null", "missing"}
)
_BOOLEAN_NUMBERS = {"false": 0.0, "true": 1.0}
UNIT_PREFIX = "unit:"

_CURRENCY = re.compile(r"^([+-]?)[$€£¥]\s*|\s*[$€£¥%]$")
_THOUSANDS_PATTERNS = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}((,\d\d)*([,'’\s]\d{3})+)(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.'’\s]\d{3})+(,\d*)?"),
}
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.IGNORECASE | re.ASCII)
_WITH_UNIT = re.compile(r"([-+−]?[\d.,' ]*\d) ?((?:[^\W\d]|[°℃/]){1,8}[²³23]?)")
_PLAIN_NUMBERS = re.compile(r"[-+.\deE]*", re.ASCII)
# The escapes that force a spreadsheet cell to be text: '=1+1, or ="007".
_SPREADSHEET_TEXT_ESCAPE = re.compile(r"""'([-=+@].*)(?<!')|="([^"]*)\"""", re.DOTALL)
_INVISIBLE = str.maketrans({"\xa0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None})

CellParser = Callable[[str], float | None]


def normalize_cell(cell: str) -> str:
    """Return `cell` in NFC form, without invisible characters, padding or spreadsheet escapes."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE))
    cell = cell.strip()
    if cell.startswith(("'", "=")) and (match := _SPREADSHEET_TEXT_ESCAPE.fullmatch(cell)):
        return match[1] or match[2]
    return cell


def is_missing_number(cell: str) -> bool:
    """Return whether `cell` denotes a missing value in a numeric column."""
    return cell in NA_VALUES or (len(cell) < 8 and cell.casefold() in _MISSING_AMONG_NUMBERS)


def get_categorical_na_values(
    categories: set[str], not_missing: Collection[str] = ()
) -> frozenset[str]:
    """Return the strings that denote a missing value in a column with these `categories`."""
    is_region_column = "NA" in categories and are_region_codes(categories - NA_VALUES)
    return NA_VALUES.difference(filter(None, not_missing), ["NA"] if is_region_column else [])


def parse_number(cell: str, decimal: str = ".") -> float | None:
    """Return the number in `cell`, NaN if it is a missing value, or None if it is invalid."""
    if is_missing_number(cell):
        return np.nan
    if len(cell) > 400:
        return None
    number_text = (
        cell if cell.isascii() else re.sub(r"[＋-９]", _to_half_width, cell).replace("−", "-")
    )
    if number_text.startswith("(") and number_text.endswith(")"):
        number_text = "-" + number_text[1:-1]
    elif number_text.endswith("-") and decimal in number_text:  # Accounting style; 65- is a range.
        number_text = "-" + number_text[:-1]
    number_text = _CURRENCY.sub(r"\1", number_text)
    if _THOUSANDS_PATTERNS[decimal].fullmatch(number_text):
        number_text = re.sub(rf"[^\d+\-{decimal}]", "", number_text)
    number_text = number_text.replace(decimal, ".")
    if not _NUMBER.fullmatch(number_text):
        return None
    return float(number_text) / 100 if cell.endswith("%") else float(number_text)


def _to_half_width(full_width: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", full_width[0])


def is_number_or_date(cell: str, decimal: str = ".") -> bool:
    """Return whether `cell` is a number or a date. A missing value is neither."""
    return not is_missing_number(cell) and (
        parse_number(cell, decimal) is not None or _is_date(cell)
    )


def _is_date(cell: str) -> bool:
    return any(parse_date(cell, order) is not None for order in (DAY_FIRST, MONTH_FIRST))


class StringColumn:
    """A column of strings in which each distinct value is parsed once.

    `training_notation` is the column's notation in training. `date_order` is the user's setting.
    """

    def __init__(
        self,
        name: str,
        cells: list[str],
        decimal: str = ".",
        training_notation: str = "",
        date_order: str | None = None,
    ) -> None:
        self.name = name
        self._decimal = decimal
        self._training_notation = training_notation
        self._date_order = date_order
        # Not pandas.factorize, which takes a NUL for the end of a string.
        normalized = {cell: normalize_cell(cell) for cell in dict.fromkeys(cells)}
        code_by_value = {cell: code for code, cell in enumerate(dict.fromkeys(normalized.values()))}
        self.cells = list(map(normalized.__getitem__, cells))
        self.codes = np.fromiter(map(code_by_value.__getitem__, self.cells), np.int64, len(cells))
        self.unique_cells = list(code_by_value)

    @cached_property
    def _sampled_counts(self) -> dict[str, int]:
        """Up to 1,000 distinct non-missing values, each with its count."""
        counts = np.bincount(self.codes, minlength=len(self.unique_cells)).tolist()
        observed = [
            pair
            for pair in zip(self.unique_cells, counts, strict=True)
            if not is_missing_number(pair[0])
        ]
        return dict(observed[:: len(observed) // 1000 + 1])

    @cached_property
    def _best_parser(self) -> tuple[str, CellParser, set[str]]:
        """The notation that parses most sampled values, its parser, and the values it parses."""
        parsers: list[tuple[str, CellParser]] = [("", partial(parse_number, decimal=self._decimal))]
        parsers.append((UNAMBIGUOUS_DATE, lambda cell: 0.0 if _is_date(cell) else None))
        if len(self._sampled_counts) >= 10:
            parsers.append(
                ("", partial(parse_number, decimal="," if self._decimal == "." else "."))
            )
        if unit := self._detect_unit():
            parsers.append((UNIT_PREFIX + unit, partial(_parse_with_unit, unit, self._decimal)))
        if self._training_notation in DATE_NOTATIONS:
            parsers = parsers[1:2]
        candidates = []
        for notation, parse in parsers:
            candidates.append(
                (
                    notation,
                    parse,
                    {cell for cell in self._sampled_counts if parse(cell) is not None},
                )
            )
            if len(candidates[-1][2]) == len(self._sampled_counts):
                break
        return max(candidates, key=lambda candidate: len(candidate[2]))

    def _detect_unit(self) -> str | None:
        """Return the common unit suffix, or None. A few values like `36 months` stay nominal."""
        if self._training_notation.startswith(UNIT_PREFIX):
            return self._training_notation.removeprefix(UNIT_PREFIX)
        units = Counter(
            match[2] for match in map(_WITH_UNIT.fullmatch, self._sampled_counts) if match
        )
        if units.total() >= max(10, 0.9 * len(self._sampled_counts)) and len(units) <= 3:
            return units.most_common(1)[0][0]
        return None

    def infer_kind(self) -> ColumnKind:
        """Return the column's kind. A mostly numeric column is numeric, so that parsing reports its
        invalid values.
        """
        sampled_counts = self._sampled_counts
        (notation, _, numbers) = self._best_parser
        non_numeric = [cell for cell in sampled_counts if cell not in numbers]
        if not non_numeric:
            return "numeric" if sampled_counts or set(self.unique_cells) <= NA_VALUES else "nominal"
        non_numeric_count = sum(sampled_counts[cell] for cell in non_numeric)
        numeric_count = sum(sampled_counts[cell] for cell in numbers)
        is_mostly_numeric = (non_numeric_count == 1 and numeric_count >= 4) or len(
            numbers
        ) >= 10 * len(non_numeric)
        if (is_mostly_numeric or notation.startswith(UNIT_PREFIX)) and not ID_COLUMN_PATTERN.search(
            self.name
        ):
            return "numeric"
        mean_word_count = np.mean([_estimate_word_count(cell) for cell in sampled_counts])
        has_high_cardinality = len(sampled_counts) >= min(
            50, (non_numeric_count + numeric_count) / 2
        )
        return (
            "text"
            if mean_word_count >= 8 or (mean_word_count >= 2 and has_high_cardinality)
            else "nominal"
        )

    def parse_numbers(self) -> tuple[Array, str]:
        """Return the values as numbers, and their notation: a date notation, a unit or ""."""
        if (plain_numbers := self._parse_plain_numbers()) is not None:
            return plain_numbers[self.codes], ""
        notation, parse, _ = self._best_parser
        booleans = self._parse_unique_cells(lambda cell: _BOOLEAN_NUMBERS.get(cell.lower()))
        if not self._training_notation and None not in booleans:
            notation = ""
            parsed = booleans
        elif notation == UNAMBIGUOUS_DATE:
            notation, parsed = self._parse_dates()
        else:
            parsed = self._parse_unique_cells(parse)
        if None in parsed:
            invalid_code = parsed.index(None)
            row = int(np.argmax(self.codes == invalid_code)) + 1
            missing_option = format_per_interface(cli="--missing", python="load(missing=...)")
            nominal_remedy = format_per_interface(
                cli="name it in --nominal", python="declare it 'nominal' in load(kinds=...)"
            )
            raise InputError(
                f"Column {self.name!r} holds {describe_notation(notation)}, but data row {row} has "
                f"{format_names([self.unique_cells[invalid_code]])}. "
                f"Correct that cell, or name its value in {missing_option}; or, to train on the "
                f"column as categories, {nominal_remedy}."
            )
        return np.array(parsed, dtype=np.float64)[self.codes], notation

    def _parse_plain_numbers(self) -> Array | None:
        if self._decimal != "." or self._training_notation in DATE_NOTATIONS:
            return None
        cells = ["" if cell in NA_VALUES else cell for cell in self.unique_cells]
        try:
            if _PLAIN_NUMBERS.fullmatch("".join(cells)):
                return np.array([float(cell or "nan") for cell in cells])
        except ValueError:
            pass
        return None

    def _parse_unique_cells(self, parse: CellParser) -> list[float | None]:
        return [np.nan if is_missing_number(cell) else parse(cell) for cell in self.unique_cells]

    def _parse_dates(self) -> tuple[str, list[float | None]]:
        """Return the notation and values. One date like 31/01/2024 fixes the column's order."""
        if not any(
            re.search(r"(?<![\d/-])\d\d?[-/]\d\d?[-/]\d\d", cell) for cell in self.unique_cells
        ):
            return UNAMBIGUOUS_DATE, self._parse_unique_cells(partial(parse_date, order=DAY_FIRST))
        orders = [self._date_order] if self._date_order else [DAY_FIRST, MONTH_FIRST]
        candidates = {
            order: self._parse_unique_cells(partial(parse_date, order=order)) for order in orders
        }
        min_failure_count = min(days.count(None) for days in candidates.values())
        orders = [order for order in orders if candidates[order].count(None) == min_failure_count]
        if len(orders) == 1 or min_failure_count:
            return orders[0], candidates[orders[0]]
        if self._training_notation in orders:
            return self._training_notation, candidates[self._training_notation]
        for cell, day_first_value, month_first_value in zip(
            self.unique_cells, *candidates.values(), strict=True
        ):
            if day_first_value != month_first_value and not is_missing_number(cell):
                options = format_per_interface(
                    cli="--dates day-first or --dates month-first",
                    python="load(dates='day-first') or load(dates='month-first')",
                )
                raise InputError(
                    f"In column {self.name!r}, the date {cell!r} could have the day or the month "
                    f"first. Specify {options}, or write the dates like 2024-01-31."
                )
        return UNAMBIGUOUS_DATE, candidates[DAY_FIRST]

    def encode_categories(self, not_missing: Collection[str] = ()) -> tuple[Array, list[str]]:
        """Return the codes and the sorted categories. Values in `not_missing` are valid.

        Spelling variants are merged as for class labels, under the most frequent spelling.
        """
        na_values = get_categorical_na_values(set(self.unique_cells), not_missing)
        counts = np.bincount(self.codes, minlength=len(self.unique_cells)).tolist()
        most_frequent: dict[str, str] = {}
        keys = get_variant_keys(self.unique_cells)
        category_by_cell = {
            cell: most_frequent.setdefault(keys[cell], cell)
            for _, cell in sorted(zip(counts, self.unique_cells, strict=True), reverse=True)
            if cell not in na_values
        }
        return self._encode_cells(category_by_cell)

    def encode_declared_categories(self) -> tuple[Array, list[str]]:
        """Return the codes and the sorted categories, with only "" treated as missing."""
        return self._encode_cells({cell: cell for cell in self.unique_cells if cell})

    def _encode_cells(self, category_by_cell: dict[str, str]) -> tuple[Array, list[str]]:
        values = sorted(set(category_by_cell.values()))
        code_by_value = {value: code for code, value in enumerate(values)}
        codes = [
            code_by_value[category_by_cell[cell]] if cell in category_by_cell else np.nan
            for cell in self.unique_cells
        ]
        return np.array(codes, dtype=np.float64)[self.codes], values


def describe_notation(notation: str) -> str:
    """Return a plural noun phrase for the values of a column in `notation`."""
    if notation in DATE_NOTATIONS:
        return "dates" if notation == UNAMBIGUOUS_DATE else f"{notation} dates"
    return f"numbers in {notation.removeprefix(UNIT_PREFIX)!r}" if notation else "numbers"


def _parse_with_unit(unit: str, decimal: str, cell: str) -> float | None:
    return parse_number(cell.removesuffix(unit).strip() or cell, decimal)


def _estimate_word_count(cell: str) -> float:
    prefix = cell[:400]
    # Chinese and Japanese put no spaces between words.
    cjk_count = 0 if prefix.isascii() else sum("\u3040" <= char <= "\u9fff" for char in prefix)
    return len(prefix.split()) + cjk_count / 2
