"""Decision rules: the fitted state that turns calibrated predictions into a model's output."""

from dataclasses import dataclass

import numpy as np

from featsift.arrays import Array
from featsift.serialization import storable


@dataclass(frozen=True)
class DecisionRule:
    """Base class. Each target builds and applies one subclass."""


@storable("thresholds")
@dataclass(frozen=True)
class Thresholds(DecisionRule):
    """The probability thresholds of a classifier."""

    values: Array
    """[output]: probability thresholds. A multiclass target predicts the class with the highest
    ratio of probability to threshold; a multilabel target, each label above its threshold."""


@storable("conformal-interval")
@dataclass(frozen=True)
class ConformalInterval(DecisionRule):
    """A prediction interval whose half-width is linear between two knots and constant outside."""

    knots: Array
    """A low and a high prediction, in standardized units."""
    half_widths: Array
    """At each knot, in standardized units."""

    def compute_half_widths(self, predictions: Array) -> Array:
        """Return the half-width at each of `predictions`, in standardized units."""
        return np.interp(predictions, self.knots, self.half_widths)
