"""Validators of option values. Each returns the parsed value or raises an `InputError`.

A message states the valid range and the value. The caller prefixes the parameter's name.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from featsift.errors import InputError, resolve_name

type Validator = Callable[[Any], Any]

_MAX_WEIGHTING_POWER = 4


def _build_value_error(expected: str, value: Any) -> InputError:
    return InputError(f"Expected {expected}; got {value!r}.")


@dataclass(frozen=True)
class IntegerRange:
    """An integer of at least `minimum`. A bool is rejected."""

    minimum: int

    def __call__(self, value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < self.minimum:
            raise _build_value_error(f"an integer of at least {self.minimum}", value)
        return int(value)


@dataclass(frozen=True)
class RealRange:
    """A real number between `low` and `high`."""

    low: float
    high: float
    is_closed: bool = False
    """Whether `low` and `high` are valid values."""
    noun: str = "number"

    def __call__(self, value: Any) -> float:
        number = float(value) if isinstance(value, Real) else math.nan
        if self.low < number < self.high or (self.is_closed and number in (self.low, self.high)):
            return number
        bounds = "from {:,.0f} to {:,.0f}" if self.is_closed else "above {:,.0f} and below {:,.0f}"
        raise _build_value_error(f"a {self.noun} {bounds.format(self.low, self.high)}", value)


@dataclass(frozen=True)
class Choice:
    """One of `names`, ignoring case. An underscore matches a hyphen."""

    names: Sequence[str]
    noun: str

    def __call__(self, value: Any) -> str:
        return resolve_name(str(value).replace("_", "-"), self.names, self.noun)


@dataclass(frozen=True)
class ListOf:
    """An iterable, a single item or a comma-separated string. Duplicates are removed."""

    parse_item: Validator

    def __call__(self, value: Any) -> list[Any]:
        items = value
        if isinstance(value, str):
            items = [item.strip() for item in value.split(",") if item.strip()]
        elif hasattr(value, "fit") or not isinstance(value, Iterable):
            items = [value]
        parsed = list(dict.fromkeys(map(self.parse_item, items)))
        if not parsed:
            raise InputError(f"Expected at least one item; got {value!r}. Add one, or omit it.")
        return parsed


def parse_column_names(value: Any) -> tuple[str, ...]:
    """Accept None, one name or an iterable of names. A name may contain commas."""
    if value is None:
        return ()
    is_single = isinstance(value, str) or not isinstance(value, Iterable)
    return tuple(map(str, [value] if is_single else value))


def parse_error_costs(value: Any) -> tuple[float, float]:
    """Return the costs of a false positive and a false negative, from a pair or from "1,10"."""
    try:
        items = value.split(",") if isinstance(value, str) else value
        false_positive_cost, false_negative_cost = map(float, items)
    except TypeError, ValueError:
        false_positive_cost = false_negative_cost = math.nan
    if not (0 < false_positive_cost < math.inf and 0 < false_negative_cost < math.inf):
        raise _build_value_error(
            "two positive numbers, the costs of a false positive and of a false negative, "
            "such as 1,10",
            value,
        )
    return false_positive_cost, false_negative_cost


def parse_weighting_power(value: Any) -> float:
    """Return the exponent for weighting features by score, from a number or a string."""
    try:
        power = float(value) if isinstance(value, str | Real) else math.nan
    except ValueError:
        power = math.nan
    if not 0 <= power <= _MAX_WEIGHTING_POWER:
        raise _build_value_error(f"a power from 0 to {_MAX_WEIGHTING_POWER}, such as 0.5", value)
    return power
