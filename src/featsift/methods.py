"""The base class of reducers and learners: names, `name:option=value` syntax and run times."""

import math
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Self, cast

from featsift.errors import InputError, resolve_name

OptionSpec = tuple[str, ...] | type[int] | type[float]
"""The valid strings of an option, or the type of its positive numeric value."""

CLASSIFICATION_TARGET_KINDS = ("classes", "label sets")
REGRESSION_TARGET_KINDS = ("numbers",)
ALL_TARGET_KINDS = (*CLASSIFICATION_TARGET_KINDS, *REGRESSION_TARGET_KINDS)


@dataclass(frozen=True)
class ProblemShape:
    """The data dimensions from which a method's run time is estimated."""

    row_count: int
    feature_count: int
    density: float = 1.0
    """The fraction of matrix entries that are nonzero."""
    output_count: int = 1
    """The number of classes or labels, or 1 for a binary target."""

    @property
    def nonzero_count(self) -> float:
        """The estimated number of nonzero matrix entries."""
        return self.row_count * self.feature_count * self.density


class Method:
    """A named, configurable reducer or learner. Equality is by type and name."""

    name: str
    summary: str
    target_kinds: tuple[str, ...] = CLASSIFICATION_TARGET_KINDS
    """The target kinds that this implementation supports."""
    variant: Method | None = None
    """The implementation that the same name resolves to for other target kinds."""
    supports_sample_weight = True
    """Whether the method uses sample weights."""
    is_fitted_per_output = False
    """Whether the method is fitted separately for each class or label."""
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {}
    options: Mapping[str, Any] = {}
    """The option values that the user specified."""

    def estimate_seconds(self, shape: ProblemShape) -> float:
        """Return the approximate CPU seconds to rank once or to evaluate the parameter grid
        once.
        """
        return 3e-4 + 3e-8 * shape.nonzero_count * shape.output_count**0.5

    @property
    def supported_target_kinds(self) -> tuple[str, ...]:
        """The target kinds that this method or its `variant` supports."""
        return self.target_kinds + (self.variant.target_kinds if self.variant else ())

    def with_variant(self, variant: Method) -> Self:
        """Set `variant` in place and return this method."""
        self.variant = variant
        return self

    def resolve_for_target(self, kind: str) -> Self:
        """Return the implementation for the target `kind`, or raise `InputError`."""
        if kind not in self.supported_target_kinds:
            raise InputError(
                f"{self.name} needs a target of {' or '.join(self.supported_target_kinds)}, "
                f"and this one holds {kind}. Choose another method from `featsift list`."
            )
        if kind in self.target_kinds:
            return self
        variant = cast(Self, self.variant)
        option_strings = self.name.split(":")[1:]
        return variant.with_options(option_strings) if option_strings else variant

    def with_options(self, option_strings: list[str]) -> Self:
        """Return a copy configured by `option_strings`, each of the form `key=value`."""
        if not self.option_specs:
            raise InputError(f"{self.name} takes no options; got {':'.join(option_strings)!r}.")
        method = copy(self)
        options = dict(self.options)
        for item in option_strings:
            key, _, value = item.partition("=")
            key = resolve_name(key, list(self.option_specs), f"option of {self.name}")
            options[key] = _parse_option_value(key, value, self.option_specs[key])
        method.name = ":".join([self.name, *option_strings])
        method.options = options
        return method

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)


def find_method[M: Method](text: str, catalog: Mapping[str, M], description: str) -> M:
    """Return the method in `catalog` that `text`, of the form `name:key=value`, specifies."""
    name, *option_strings = (part.strip() for part in str(text).split(":"))
    method = catalog[resolve_name(name.replace("_", "-"), list(catalog), description)]
    return method.with_options(option_strings) if option_strings else method


def _parse_option_value(key: str, value: str, spec: OptionSpec) -> Any:
    if isinstance(spec, tuple):
        return resolve_name(value, spec, key)
    try:
        number = spec(value)
    except ValueError:
        number = 0
    if not 0 < number < math.inf:
        kind = "whole number" if spec is int else "number"
        raise InputError(f"The option {key} must be a positive {kind}; got {value!r}.")
    return number
