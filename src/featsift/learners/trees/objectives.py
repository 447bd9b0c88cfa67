"""The LightGBM objective for each kind of target."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import numpy as np

from featsift.arrays import Array, divide_or_zero
from featsift.targets.base import Target
from featsift.targets.multiclass import MulticlassTarget
from featsift.targets.regression import RegressionTarget


@dataclass(frozen=True)
class BoostingObjective[T: Target = Any](ABC):
    """The LightGBM parameters, labels and validation loss for one `target`."""

    target: T

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """The LightGBM parameters that select this objective."""

    @property
    @abstractmethod
    def labels(self) -> Array:
        """The `label` of the LightGBM data set."""

    @property
    def score_offsets(self) -> Array:
        """The raw score offset per output that applies class weights, which training omits."""
        return np.zeros(len(self.target.output_names))

    @abstractmethod
    def compute_loss(self, raw_scores: Array) -> float:
        """Return the validation loss of `raw_scores` [row, output], summed over the rows."""

    def estimate_null_gain(self, predict_raw_scores: Callable[[], Array]) -> float:
        """Return the expected gain of a split on an uninformative feature."""
        return 1.0


class MulticlassObjective(BoostingObjective[MulticlassTarget]):
    """The binary or multiclass log loss, validated by the Brier score."""

    @property
    def parameters(self) -> dict[str, Any]:
        if self.target.class_count == 2:
            return {"objective": "binary"}
        return {"objective": "multiclass", "num_class": self.target.class_count}

    @property
    def labels(self) -> Array:
        return self.target.y

    @property
    def score_offsets(self) -> Array:
        target = self.target
        return np.log(
            np.where(
                target.class_sizes,
                divide_or_zero(target.class_proportions, target.dummy_prediction),
                1.0,
            )
        )

    def compute_loss(self, raw_scores: Array) -> float:
        target = self.target
        scores = np.pad(raw_scores, ((0, 0), (target.class_count - raw_scores.shape[1], 0)))
        return float(
            target.frequency_weights
            @ ((target.apply_link(scores) - target.outputs) ** 2).sum(axis=1)
        )


class RegressionObjective(BoostingObjective[RegressionTarget]):
    """The squared error on the target's responses."""

    @property
    def parameters(self) -> dict[str, Any]:
        return {"objective": "regression"}

    @property
    def labels(self) -> Array:
        return self.target.responses[:, 0]

    def compute_loss(self, raw_scores: Array) -> float:
        return float(self.target.weights @ (raw_scores - self.target.responses)[:, 0] ** 2)

    def estimate_null_gain(self, predict_raw_scores: Callable[[], Array]) -> float:
        return self.compute_loss(predict_raw_scores()) / len(self.target)


@singledispatch
def build_objective(target: Target) -> BoostingObjective:
    """Return the objective for `target`, which is one result of `Target.split_subproblems`."""
    raise NotImplementedError(f"build_objective is not registered for {type(target).__name__}")


build_objective.register(MulticlassTarget, MulticlassObjective)
build_objective.register(RegressionTarget, RegressionObjective)
