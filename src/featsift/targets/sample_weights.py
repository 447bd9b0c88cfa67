"""Validation and scaling of the user's sample weights."""

from collections.abc import Iterable

import numpy as np

from featsift.arrays import Array
from featsift.errors import InputError
from featsift.methods import Method
from featsift.targets.base import Target
from featsift.warning_records import WarningRecord

_MAX_FREQUENCY_WEIGHT = 10
# Sums of multiples of this value are exact, so an empty class totals exactly 0.
_WEIGHT_RESOLUTION = 2.0**-20


def find_nonzero_weight_rows(weights: Array) -> Array:
    """Validate `weights`, and return the indices of the nonzero ones."""
    if (is_invalid := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(is_invalid.argmax())
        weight_text = "none" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise InputError(
            f"Every row needs a finite weight that is not negative, "
            f"and row {row + 1} has {weight_text}."
        )
    if not weights.any():
        raise InputError("The weights are all zero. Give some rows a positive weight.")
    return np.flatnonzero(weights)


def warn_unsupported_sample_weight(
    methods: Iterable[Method], target: Target
) -> list[WarningRecord]:
    """Return a warning for each of `methods` that ignores the sample weights of `target`."""
    if target.sample_weight is None:
        return []
    return [
        WarningRecord(
            "row-weights", f"{method.name} cannot take weights, and weights all rows equally."
        )
        for method in dict.fromkeys(methods)
        if not method.supports_sample_weight
    ]


def to_frequency_weights(weights: Array, train: Array | None = None) -> Array:
    """Return `weights` as frequency weights.

    Small integers are row counts already. Other weights, such as survey weights or amounts of
    money, are only relative: as counts they would overstate significance, so they are scaled to sum
    to the effective sample size. Only the rows in `train` determine the case and the scale.
    """
    train_weights = weights if train is None else weights[train]
    if not (train_weights % 1).any() and train_weights.max() <= _MAX_FREQUENCY_WEIGHT:
        return weights
    relative_weights = train_weights / train_weights.max()
    scaled = (
        weights
        / train_weights.max()
        * relative_weights.sum()
        / (relative_weights @ relative_weights)
    )
    return np.maximum(np.round(scaled / _WEIGHT_RESOLUTION), 1) * _WEIGHT_RESOLUTION
