"""Dummy models that ignore the features, for data without signal."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featsift.arrays import Array
from featsift.learners.base import DisplayNames, Hyperparameters, Learner
from featsift.methods import REGRESSION_TARGET_KINDS
from featsift.serialization import storable
from featsift.targets.base import Target


@storable("class-shares", formerly={"shares": "class_priors"})
@dataclass(frozen=True)
class ClassPriorModel:
    """A classifier that predicts the class priors for every row."""

    class_priors: Array

    def predict_scores(self, inputs: Any) -> Array:
        return np.tile(np.log(np.maximum(self.class_priors, 1e-12)), (inputs.row_count, 1))

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        return [
            f"Always predicts the most frequent class, {names.classes[self.class_priors.argmax()]}."
        ]


@storable("constant")
@dataclass(frozen=True)
class ConstantModel:
    """A regressor that predicts `value` for every row."""

    value: float

    def predict_scores(self, inputs: Any) -> Array:
        return np.full((inputs.row_count, 1), self.value)

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        return [f"Always predicts the mean of {names.classes[0]}."]


class MeanLearner(Learner):
    """The dummy regressor, which predicts the weighted mean."""

    name = "mean"
    summary = "Always the mean"
    target_kinds = REGRESSION_TARGET_KINDS
    scaling = None

    def fit(
        self, inputs: Any, target: Target, params: Hyperparameters, term_count: int
    ) -> ConstantModel:
        return ConstantModel(float(np.average(target.responses[:, 0], weights=target.weights)))


class MostFrequentLearner(Learner):
    """The dummy classifier, which predicts the most frequent class."""

    name = "commonest"
    summary = "Always the most frequent class"
    scaling = None
    variant = MeanLearner()

    def fit(
        self, inputs: Any, target: Target, params: Hyperparameters, term_count: int
    ) -> ClassPriorModel:
        return ClassPriorModel(target.dummy_prediction)


def get_dummy_learner(target: Target) -> Learner:
    """Return the dummy learner for the kind of `target`."""
    return MostFrequentLearner().resolve_for_target(target.kind)
