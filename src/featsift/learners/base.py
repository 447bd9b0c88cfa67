"""The learner and predictor interfaces: hyperparameter grids, fitting and scoring."""

from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np

from featsift.arrays import Array, Matrix
from featsift.features.matrix import Features
from featsift.features.nested_subsets import FeatureSubset
from featsift.features.protocol import ExperimentProtocol
from featsift.methods import Method, ProblemShape

Hyperparameters = dict[str, Any]

SCALINGS = ("standard", "range", "overlap")

UNSEEN_CLASS_SCORE = -30.0
"""The log odds of a class that is absent from the training set."""

MAX_GRAM_ROWS = 1500
"""The largest training row count for which precomputing the Gram matrix saves time."""


@dataclass(frozen=True)
class DisplayNames:
    """The names of the inputs, classes and categories that a predictor identifies by index."""

    inputs: list[str]
    classes: list[str]
    categories: dict[str, list[str]]
    features: list[str] = field(default_factory=list)
    """The names of the features before encoding."""


@dataclass(frozen=True)
class PairedInputs:
    """The same rows in both forms, for a learner that combines trees with other models."""

    features: Features
    encoded: Matrix


class Predictor(Protocol):
    """A fitted model, implemented as a storable dataclass of arrays and built-in values."""

    def predict_scores(self, inputs: Any) -> Array:
        """Return scores [row, class]. The class with the highest score is the prediction."""

    def describe(self, names: DisplayNames, limit: int) -> list[str]: ...


class Learner(Method):
    """A learning algorithm with its hyperparameter grid."""

    scaling: str | None = "standard"
    """The scaling of the `Encoding`, or None to receive unencoded `Features`."""
    takes_paired_inputs = False
    """Whether `fit` takes `PairedInputs` instead of the encoded matrix."""

    def with_options(self, option_strings: list[str]) -> Self:
        """Return a copy configured by `option_strings`, which may override `scaling`."""
        learner = super().with_options(option_strings)
        learner.scaling = learner.options.get("scaling", self.scaling)
        return learner

    def get_param_grid(self, protocol: ExperimentProtocol) -> list[Hyperparameters]:
        """Return the hyperparameter grid for `protocol`, with the user's fixed values applied."""
        return self.apply_fixed_params(self.build_param_grid(protocol.uses_full_param_grid))

    def get_param_grid_for_shape(self, shape: ProblemShape) -> list[Hyperparameters]:
        """Return the grid that `run` searches for a problem of `shape`."""
        return self.get_param_grid(ExperimentProtocol.SEARCH)

    def apply_fixed_params(self, param_grid: list[Hyperparameters]) -> list[Hyperparameters]:
        """Return `param_grid` with the user's fixed values applied and duplicates removed."""
        fixed_params = {key: value for key, value in self.options.items() if key != "scaling"}
        param_grid = [params | fixed_params for params in param_grid]
        return [
            params for index, params in enumerate(param_grid) if params not in param_grid[:index]
        ]

    def get_refit_params(self, params: Hyperparameters) -> Hyperparameters:
        """Return the hyperparameters for the final fit, given the selected `params`."""
        return params

    def build_param_grid(self, full_range: bool) -> list[Hyperparameters]:
        """Return the papers' full grid if `full_range`, else its useful subset."""
        return [{}]

    def fit(self, inputs: Any, target: Any, params: Hyperparameters, term_count: int) -> Predictor:
        """Return a predictor fitted with `params`.

        The last `term_count` columns of `inputs` are terms, and the kind of `target` is in
        `target_kinds`.
        """
        raise NotImplementedError

    def predict_param_grid(
        self, subset: FeatureSubset, target: Any, param_grid: list[Hyperparameters]
    ) -> Array:
        """Return test scores [params, row, class] for every entry of `param_grid`.

        An override must return the same scores as this reference implementation.
        """
        train, test = subset.encoded_inputs if self.scaling else subset.raw_features
        if self.takes_paired_inputs:
            train, test = map(PairedInputs, subset.raw_features, (train, test), strict=True)
        predictors = (self.fit(train, target, params, subset.term_count) for params in param_grid)
        return np.stack([predictor.predict_scores(test) for predictor in predictors])
