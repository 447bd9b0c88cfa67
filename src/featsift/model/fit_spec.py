"""The configuration that a search selected, as needed to fit it on a training set."""

from dataclasses import dataclass

from featsift.arrays import Array
from featsift.learners.base import Hyperparameters, Learner
from featsift.reducers.base import Reducer
from featsift.serialization import storable
from featsift.targets.decision_rules import DecisionRule


@storable("pipeline-spec")
@dataclass(frozen=True, kw_only=True)
class PipelineSpec:
    """One configuration with its hyperparameters, and the search's preprocessing options.

    A method is its catalog name with any options. A method that the catalog cannot reconstruct,
    such as a scikit-learn estimator, is the object itself.
    """

    reducer: str | Reducer | None
    subset_size: str
    """The subset size in the syntax of `levels`: "20", "5%", "auto" or "all"."""
    learner: str | Learner
    weighting: float
    text_representation: int | None
    hyperparameters: Hyperparameters
    metric: str
    """The name of the metric, which determines the class weights."""
    seed: int
    term_weights: str
    protocol: str
    """The value of an `ExperimentProtocol`."""
    max_selection_rows: int | None
    """The size of the subsample that the reducer is fitted on, or None for all rows."""


@storable("fit-spec")
@dataclass(frozen=True, kw_only=True)
class FitSpec:
    """A pipeline, with the calibration and decision rule from its out-of-fold predictions."""

    pipeline: PipelineSpec | None
    """None for the dummy model."""
    calibration_slope: float = 1.0
    calibration_intercepts: Array | float = 0.0
    decision_rule: DecisionRule
    dummy_decision_rule: DecisionRule
    """The rule of the dummy model, which replaces the pipeline if no feature is selected."""

    @property
    def is_storable(self) -> bool:
        """Whether a model file can hold it, which requires that every method is a name."""
        return self.pipeline is None or (
            isinstance(self.pipeline.reducer, str | None) and isinstance(self.pipeline.learner, str)
        )
