"""Expressions in the syntax of an Excel table, one formula for each named expression."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, count
from typing import Any

from featsift.errors import escape_control_characters
from featsift.expressions import Expression, build_native_expression, build_weighted_sum

# Excel allows 8,192 characters. The margin is for the rest of a formula that contains a sum.
_MAX_SUM_LENGTH = 4000
_MAX_STRING_LENGTH = 255  # Excel's limit for a string literal


def build_verbatim(text: str) -> Expression:
    """Return an expression that is written as `text`, unchanged."""
    return build_native_expression(text.replace("{", "{{").replace("}", "}}"))


def format_reference(name: str) -> str:
    """Return the structured reference to column `name` in the current row."""
    escaped = re.sub(r"[\[\]#'@]", r"'\g<0>", name)
    return f"[@{name}]" if name.isalnum() else f"[@[{escaped}]]"


def format_literal(value: Any) -> str:
    """Return `value` as an Excel literal."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        return _format_string(value)
    return f"{value + 0:.15g}" if isinstance(value, float) else str(value)


def _format_string(text: str) -> str:
    starts = range(0, len(text) or 1, _MAX_STRING_LENGTH)
    chunks = (text[start : start + _MAX_STRING_LENGTH] for start in starts)
    return "&".join('"' + "".join(map(_escape_character, chunk)) + '"' for chunk in chunks)


def _escape_character(character: str) -> str:
    if character == "\n" or escape_control_characters(character) != character:
        return f'"&UNICHAR({ord(character)})&"'
    return character.replace('"', '""')


class Headers:
    """A table's column names, which Excel compares without regard to case."""

    def __init__(self, names: Iterable[str]) -> None:
        self._casefolded_names = {name.casefold() for name in names}

    def reserve_name(self, name: str) -> str:
        """Reserve and return `name`, or the first unused one of `name.1`, `name.2`, ..."""
        candidates = chain([name], (f"{name}.{number}" for number in count(1)))
        unused_name = next(
            candidate
            for candidate in candidates
            if candidate.casefold() not in self._casefolded_names
        )
        self._casefolded_names.add(unused_name.casefold())
        return unused_name


class Sheet:
    """A list of formulas that defines each named expression once, after its dependencies."""

    def __init__(self, headers: Headers) -> None:
        self.lines: list[str] = []
        self._headers = headers
        self._references: dict[Expression, str] = {}
        self._split_sums: dict[Expression, Expression] = {}
        self._partial_sum_numbers = count(1)

    def write_expression(self, expression: Expression) -> str:
        """Return the formula of `expression`, or a reference to its definition if it is named."""
        if expression.name is None:
            return " ".join(self._format_fragments(expression))
        if expression not in self._references:
            first, *others = self._format_fragments(expression)
            name = self._headers.reserve_name(expression.name)
            self._references[expression] = format_reference(name)
            if len(others) < 2:
                first = " ".join([first, *others])
                others = []
            self.lines += ["", f"{name} = {first}", *(f"    {fragment}" for fragment in others)]
        return self._references[expression]

    def _format_operand(self, expression: Expression) -> str:
        text = self.write_expression(expression)
        is_compound = expression.operation == "sum" and expression.operands and not expression.name
        return f"({text})" if is_compound else text

    def _format_fragments(self, expression: Expression) -> list[str]:
        """Return the formula of `expression` as fragments: one per term for a sum, else one."""
        if expression.operation == "sum":
            return self._format_sum(expression)
        text = self._format_call(expression)
        if len(text) > _MAX_SUM_LENGTH:
            text = self._format_call(replace(expression, operands=self._name_sums(expression)))
        return [text]

    def _name_sums(self, expression: Expression) -> tuple[Expression, ...]:
        """Return the operands of `expression`, with each inline sum moved to a separate column."""
        return tuple(
            self._name_partial_sum(operand)
            if operand.operation == "sum" and len(operand.operands) > 1 and operand.name is None
            else operand
            for operand in expression.operands
        )

    def _name_partial_sum(self, expression: Expression) -> Expression:
        return expression.with_name(f"partial sum {next(self._partial_sum_numbers)}")

    def _format_sum(self, expression: Expression) -> list[str]:
        expression = self._split_sums.get(expression, expression)
        fragments = self._format_terms(expression)
        if len(" ".join(fragments)) <= _MAX_SUM_LENGTH or len(expression.operands) < 2:
            return fragments
        terms = list(zip(expression.weights, expression.operands, strict=True))
        groups = [terms[:0]]
        length = 0
        for term, fragment in zip(terms, fragments[-len(terms) :], strict=True):
            if groups[-1] and length + len(fragment) >= _MAX_SUM_LENGTH:
                groups.append([])
                length = 0
            groups[-1].append(term)
            length += len(fragment) + 1
        partial_sums = [
            (1.0, self._name_partial_sum(build_weighted_sum(group))) for group in groups
        ]
        self._split_sums[expression] = build_weighted_sum(partial_sums, expression.value)
        return self._format_sum(self._split_sums[expression])

    def _format_terms(self, expression: Expression) -> list[str]:
        offset = expression.value
        fragments = [format_literal(offset)] if offset or not expression.operands else []
        for weight, operand in zip(expression.weights, expression.operands, strict=True):
            factor = "" if abs(weight) == 1 else f"{format_literal(abs(weight))} * "
            sign = ("- " if weight < 0 else "+ ") if fragments else "-" * (weight < 0)
            fragments.append(sign + factor + self.write_expression(operand))
        return fragments

    def _format_call(self, expression: Expression) -> str:
        if expression.operation == "divide":
            return "/".join(map(self._format_operand, expression.operands))
        arguments = list(map(self.write_expression, expression.operands))
        if expression.operation == "native":
            return expression.value.format(*arguments)
        if expression.operation == "above":
            below, above = map(format_literal, expression.value)
            return f"IF({arguments[0]}>{arguments[1]},{above},{below})"
        if expression.operation == "greatest":
            cases = zip(arguments, map(format_literal, expression.value), strict=True)
            return f"SWITCH(MAX({','.join(arguments)}),{','.join(chain.from_iterable(cases))})"
        return f"{expression.operation.upper()}({','.join(arguments)})"
