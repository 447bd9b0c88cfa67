"""Chart axes: their ranges, their ticks, and the mapping from values to positions."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: list[tuple[float, str]]
    is_logarithmic: bool = False

    def normalize(self, value: float) -> float:
        """Return the position of `value`, from 0 at `low` to 1 at `high`."""
        if self.is_logarithmic:
            return math.log(max(value, self.low) / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Axis:
    label: str
    _: KW_ONLY
    is_logarithmic: bool = False
    categories: Sequence[str] = ()
    """If not empty, the values are indices into this list."""
    tick_format: str = ""
    included_values: Sequence[float] = ()
    """Values that the range must include, so that adjacent charts can share a range."""
    tick_multiplier: float = 1.0
    """A tick's value divided by the number in its label."""

    @classmethod
    def from_magnitude(
        cls, label: str, magnitude: float, included_values: Sequence[float] = ()
    ) -> Axis:
        """Return an axis in units of a power of 1,000, if `magnitude` would make labels long."""
        if not magnitude or 0.1 <= magnitude < 10_000:
            return cls(label, included_values=included_values)
        exponent = 3 * math.floor(math.log10(magnitude) / 3)
        factor = "10" + str(exponent).translate(_SUPERSCRIPTS)
        if 0 < exponent < 9:
            factor = f"{10**exponent:,}"
        return cls(
            f"{label} (× {factor})", included_values=included_values, tick_multiplier=10.0**exponent
        )

    def build_scale(self, values: Sequence[float]) -> Scale:
        if self.categories:
            return Scale(-0.4, len(self.categories) - 0.6, list(enumerate(self.categories)))
        values = [*values, *self.included_values] or [0.0]
        if self.is_logarithmic:
            return _build_logarithmic_scale(max(min(values), 1), max(*values, 1))
        return self._build_linear_scale(min(values), max(values))

    def _build_linear_scale(self, low: float, high: float) -> Scale:
        multiplier = self.tick_multiplier
        low /= multiplier
        high /= multiplier
        if high - low < 0.01:
            low -= 0.01 * (low != 0)
            high += 0.01 * (high != 1)
        power = 10.0 ** math.floor(math.log10((high - low) / 6))
        steps = (factor * power for factor in (1, 2, 5, 10))
        step = next(step for step in steps if (high - low) / step <= 6.001)
        first_index = math.floor(low / step + 1e-6)
        last_index = math.ceil(high / step - 1e-6)
        tick_format = self.tick_format or f",.{max(0, -math.floor(math.log10(step) + 1e-6))}f"
        ticks = [
            (index * step * multiplier, format(index * step, tick_format))
            for index in range(first_index, last_index + 1)
        ]
        return Scale(first_index * step * multiplier, last_index * step * multiplier, ticks)


def _build_logarithmic_scale(low: float, high: float) -> Scale:
    low /= 1.2
    high *= 1.2
    mantissas = (1,) if high / low > 1000 else (1, 2, 5) if high / low > 4 else range(1, 10)
    values = (mantissa * 10**exponent for exponent in range(10) for mantissa in mantissas)
    ticks = [(float(value), f"{value:,}") for value in values if low <= value <= high]
    return Scale(low, high, ticks, is_logarithmic=True)
