"""Formulas that parse a spreadsheet cell as `predict` does, or else yield an error value."""

import re
from dataclasses import dataclass, field
from math import isfinite

from featsift.data.dates import DATE_NOTATIONS, DAY_FIRST, parse_date
from featsift.data.schema import Schema
from featsift.data.value_parsing import UNIT_PREFIX, parse_number
from featsift.export.sheet import build_verbatim, format_literal, format_reference
from featsift.export.spellings import match_spellings
from featsift.expressions import Expression, build_native_expression
from featsift.features.sources.calendar import (
    ELAPSED,
    EPOCH_WEEKDAY,
    HOUR,
    HOUR_TOLERANCE,
    MONTH,
    PART_CATEGORIES,
    WEEKDAY,
)

# A time of day has no date part. Serial numbers below 61 are not reliable dates: Excel counts a
# 29 February 1900.
_DAYS_SINCE_1970 = "({0}-IF({0}<61,0,DATE(1970,1,1)))"
_DATE_PART_TEMPLATES = {
    HOUR: "MOD({0},24)",
    WEEKDAY: f"MOD(INT({{0}}/24)+{EPOCH_WEEKDAY},7)",
    MONTH: "MONTH(INT({0}/24)+DATE(1970,1,1))-1",
}
"""The category code of each date part, from the whole hours since 1970."""
_SHORT_DATE = re.compile(r"\d+[-/]\d+|[a-z]{3,9}[- ]?\d+|\d+[- ][a-z]{3,9}", re.IGNORECASE)


@dataclass(frozen=True)
class SheetColumn:
    """The expressions that read one feature from a spreadsheet row."""

    number: Expression
    cell: Expression | None = None
    """None for a computed feature, which is never missing."""
    category_indicators: list[Expression] = field(default_factory=list)
    """For a nominal column, one test per category of whether the cell equals it."""

    def fill_missing(self, value: Expression | float, fill: float) -> Expression:
        """Return `value` for a numeric cell, `fill` for an empty cell, and #N/A otherwise.

        MEDIAN would silently skip a non-numeric cell.
        """
        if self.cell is None:
            return build_native_expression("{0}", value)
        return build_native_expression(
            'IF(ISNUMBER({0}),{1},IF({0}="",{2},NA()))', self.cell, value, fill
        )


def build_sheet_column(schema: Schema, name: str, header: str) -> SheetColumn:
    """Return the expressions for column `name` of `schema`, whose sheet header is `header`."""
    cell = build_verbatim(format_reference(header))
    if name in schema.categories:
        return SheetColumn(cell, cell, _build_category_indicators(cell, schema, name))
    notation = schema.notations.get(name, "")
    parsed = cell
    if notation.startswith(UNIT_PREFIX):
        unit = _build_literal(notation.removeprefix(UNIT_PREFIX))
        # With a space as the group separator, an unexpected comma or point is an error.
        template = 'IF(OR(ISNUMBER({0}),{0}=""),{0},NUMBERVALUE(SUBSTITUTE({0},{1},""),{2}," "))'
        parsed = build_native_expression(
            template, cell, unit, _build_literal(schema.layout.decimal)
        )
    if parsed is not cell or schema.layout.na_values:
        tests = [
            _build_missing_test(cell, na_value, schema)
            for na_value in ("", *schema.layout.na_values)
        ]
        cell = build_native_expression('IF({0},"",{1})', _join_tests(tests), parsed).with_name(
            f"value of {header}"
        )
    return SheetColumn(
        build_native_expression(_DAYS_SINCE_1970, cell) if notation in DATE_NOTATIONS else cell,
        cell,
    )


def build_date_part_column(date: SheetColumn, name: str, part: str) -> SheetColumn:
    """Return the expressions for `part` of the column `date`, whose name is `name`."""
    if part == ELAPSED:
        return date
    hours = build_native_expression("INT({0}*24+{1})", date.number, HOUR_TOLERANCE)
    code = date.fill_missing(build_native_expression(_DATE_PART_TEMPLATES[part], hours), -1.0)
    code = code.with_name(f"{part} of {name}")
    indicators = [
        build_native_expression("({0}={1})", code, float(index))
        for index in range(len(PART_CATEGORIES[part]))
    ]
    return SheetColumn(code, date.cell, indicators)


def _build_literal(value: str | float) -> Expression:
    return build_verbatim(format_literal(value))


def _build_missing_test(cell: Expression, na_value: str, schema: Schema) -> Expression:
    number = parse_number(na_value, schema.layout.decimal)
    value = number if number is not None and isfinite(number) else na_value
    return build_native_expression("({0}={1})", cell, _build_literal(value))


def _join_tests(tests: list[Expression]) -> Expression:
    fields = ",".join(f"{{{index}}}" for index in range(len(tests)))
    return tests[0] if len(tests) == 1 else build_native_expression(f"OR({fields})", *tests)


def _build_category_indicators(cell: Expression, schema: Schema, name: str) -> list[Expression]:
    """Return one indicator expression per category of column `name`.

    TRIM also converts a number or a boolean to text. `=` ignores case, and EXACT does not.
    """
    categories = schema.categories[name]
    case_variants: dict[str, dict[str, int | None]] = {}
    for spelling, code in match_spellings(schema, name).items():
        if spelling in categories or not spelling.endswith(".0"):  # a sheet shows 7.0 as 7
            text = re.sub(" +", " ", spelling).strip(" ")
            case_variants.setdefault(text.casefold(), {}).setdefault(text, code)
    tests: list[list[Expression]] = [[] for _ in categories]
    for variants in case_variants.values():
        ignores_case = len(set(variants.values())) == 1
        template = "(TRIM({0})={1})" if ignores_case else "EXACT(TRIM({0}),{1})"
        for text, code in list(variants.items())[: 1 if ignores_case else None]:
            if code is not None:
                tests[code].append(build_native_expression(template, cell, _build_literal(text)))
    numbers = list(map(parse_number, categories))
    for category, number, category_tests in zip(categories, numbers, tests, strict=True):
        # The text of a fraction or of a long integer depends on the spreadsheet and its locale.
        if number and isfinite(number) and (number % 1 or abs(number) >= 1e11):
            category_tests += [build_native_expression("({0}={1})", cell, number)] * (
                numbers.count(number) == 1
            )
        # A spreadsheet converts 1-2 or 10:30 to a serial number on entry, as VALUE does.
        if _SHORT_DATE.fullmatch(category) or parse_date(category, DAY_FIRST) is not None:
            template = "IFERROR(AND(ISNUMBER({0}),{0}=VALUE({1})),FALSE)"
            category_tests.append(build_native_expression(template, cell, _build_literal(category)))
    return [
        _join_tests(category_tests or [build_native_expression("FALSE")])
        for category_tests in tests
    ]
