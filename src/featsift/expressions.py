"""Expression trees over per-row values, for exporting a model to another language."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import Any, Literal

type Operation = Literal["sum", "native", "exp", "min", "max", "divide", "above", "greatest"]


@dataclass(frozen=True, eq=False)
class Expression:
    """A node that applies `operation` to `operands`."""

    operation: Operation
    operands: tuple[Expression, ...] = ()
    value: Any = None
    """The constant of a sum, the labels of a decision, or the source text of a native node."""
    weights: tuple[float, ...] = ()
    """The coefficient of each operand of a sum."""
    name: str | None = None
    """If set, a formula defines the expression on a separate line under this name."""

    def with_name(self, name: str) -> Expression:
        """Return a copy with the given `name`."""
        return replace(self, name=name)

    def __add__(self, other: Expression | float) -> Expression:
        return build_weighted_sum([(1.0, self), (1.0, _to_expression(other))])

    def __sub__(self, other: Expression | float) -> Expression:
        return build_weighted_sum([(1.0, self), (-1.0, _to_expression(other))])

    def __mul__(self, factor: float) -> Expression:
        return build_weighted_sum([(factor, self)])

    def __truediv__(self, other: Expression) -> Expression:
        return Expression("divide", (self, other))


@dataclass(frozen=True)
class OutputExpressions:
    """The named expressions that compute a model's outputs for one row."""

    predictions: list[Expression]
    """One expression, or one for each label of a multilabel target."""
    probabilities: list[Expression] = field(default_factory=list)
    extra_outputs: list[Expression] = field(default_factory=list)


def build_constant(value: float) -> Expression:
    """Return the expression for the constant `value`."""
    return Expression("sum", value=float(value))


def _to_expression(value: Expression | float) -> Expression:
    return value if isinstance(value, Expression) else build_constant(value)


def build_native_expression(text: str, *operands: Expression | float) -> Expression:
    """Return a node that applies `text`, written in the target language, to `operands`."""
    return Expression("native", tuple(map(_to_expression, operands)), text)


def build_weighted_sum(
    terms: Iterable[tuple[float, Expression]], offset: float = 0.0
) -> Expression:
    """Return `offset` plus the sum of the (coefficient, expression) pairs in `terms`.

    Unnamed nested sums are expanded, so that each operand occurs once.
    """
    weights: dict[Expression, float] = {}
    for factor, term in terms:
        inner_terms: Iterable[tuple[float, Expression]] = [(1.0, term)]
        if term.operation == "sum" and term.name is None:
            inner_terms = zip(term.weights, term.operands, strict=True)
            offset = offset + factor * term.value
        for weight, operand in inner_terms:
            weights[operand] = weights.get(operand, 0.0) + float(factor * weight)
    weights = {operand: weight for operand, weight in weights.items() if weight}
    return Expression("sum", tuple(weights), float(offset), tuple(weights.values()))


def build_exp(power: Expression) -> Expression:
    """Return the expression exp(`power`)."""
    return Expression("exp", (power,))


def build_logistic(log_odds: Expression) -> Expression:
    """Return the logistic function of `log_odds`."""
    # The exponent is capped because spreadsheets overflow at exp(710).
    return build_constant(1) / (build_exp(build_minimum([log_odds * -1, 700])) + 1)


def build_minimum(values: Sequence[Expression | float]) -> Expression:
    """Return the expression for the minimum of `values`."""
    return (
        _to_expression(values[0])
        if len(values) == 1
        else Expression("min", tuple(map(_to_expression, values)))
    )


def build_maximum(values: Sequence[Expression | float]) -> Expression:
    """Return the expression for the maximum of `values`."""
    return (
        _to_expression(values[0])
        if len(values) == 1
        else Expression("max", tuple(map(_to_expression, values)))
    )


def build_clip(value: Expression, low: float, high: float) -> Expression:
    """Return `value` clipped to [`low`, `high`]. An infinite bound is omitted."""
    return build_minimum(
        [build_maximum([value, *filter(isfinite, [low])]), *filter(isfinite, [high])]
    )


def build_threshold_label(value: Expression, threshold: float, labels: Sequence[Any]) -> Expression:
    """Return an expression for `labels[1]` if `value` exceeds `threshold`, else `labels[0]`."""
    return Expression("above", (value, build_constant(threshold)), list(labels))


def build_argmax_label(values: Sequence[Expression], labels: Sequence[Any]) -> Expression:
    """Return an expression for the label at the first maximum of `values`."""
    return Expression("greatest", tuple(values), list(labels))
