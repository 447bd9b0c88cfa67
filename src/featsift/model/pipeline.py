"""The fitted pipeline, which maps the selected features to calibrated outputs."""

from dataclasses import dataclass, field

import numpy as np

from featsift.arrays import Array, Matrix, stack_columns
from featsift.data.schema import Schema
from featsift.features.encoding import Encoding
from featsift.features.matrix import Features
from featsift.learners.base import DisplayNames, PairedInputs, Predictor
from featsift.learners.blend import BlendModel
from featsift.learners.dummy import ClassPriorModel, ConstantModel
from featsift.learners.linear import LinearModel
from featsift.model.migration import migrate_pipeline_fields
from featsift.reducers.base import Projection
from featsift.serialization import storable
from featsift.targets.base import LogTransform, Target
from featsift.targets.decision_rules import DecisionRule


@storable("components", formerly={"beside": "passthrough_indices"})
@dataclass(frozen=True)
class ComponentTransformer:
    """A transformer that outputs a projection's components, then the passthrough features."""

    projection: Projection
    passthrough_indices: Array

    def transform(self, features: Features) -> Features:
        """Return the components of `features`, followed by the passthrough features."""
        components = self.projection.transform(features)
        passthrough = features.select_features(self.passthrough_indices)
        component_count = components.shape[1]
        names = np.array([f"component {i + 1}" for i in range(component_count)], dtype=object)
        return Features(
            np.concatenate([names, passthrough.names]),
            stack_columns([components, passthrough.columns]),
            np.concatenate([np.zeros(component_count, dtype=bool), passthrough.is_nominal]),
            passthrough.term_matrix,
        )


@storable(
    "fitted",
    formerly={
        "sharpness": "calibration_slope",
        "slope": "calibration_slope",
        "intercepts": "calibration_intercepts",
        "scale": "log_transform",
    },
    upgrade=migrate_pipeline_fields,
)
@dataclass(frozen=True)
class FittedPipeline:
    """The fitted steps of a model, which read the selected features in their original order."""

    components: ComponentTransformer | None
    encoding: Encoding | None
    predictors: list[Predictor]
    """One predictor per subproblem of the target."""
    calibration_slope: float
    calibration_intercepts: Array | float = 0.0
    """The intercepts that, with `calibration_slope`, calibrate the predictors' scores."""
    decision_rule: DecisionRule = field(kw_only=True)
    log_transform: LogTransform | None = None
    """The transform, if the predictors were fitted to the logarithm of the target."""
    extrapolation: Array | None = None
    """A regressor's limits and widening rate per column. See `model.extrapolation`."""

    def __post_init__(self) -> None:
        limits = self.extrapolation
        if limits is not None and (limits.shape[1:] != (3,) or limits.dtype != float):
            raise ValueError("the extrapolation array is not float64 of shape [column, 3]")

    @property
    def linear_encoding(self) -> Encoding | None:
        """The encoding, if the scores are linear in the encoded features."""
        is_linear = all(isinstance(predictor, LinearModel) for predictor in self.predictors)
        return self.encoding if is_linear and not (self.components or self.log_transform) else None

    def project_features(self, features: Features) -> Features:
        """Return `features` transformed by `components`, or unchanged if there are none."""
        return self.components.transform(features) if self.components else features

    def predict(self, features: Features, target: Target) -> Array:
        """Return the calibrated outputs [row, output] for `features`."""
        features = self.project_features(features)
        inputs = self.encoding.transform(features) if self.encoding else features
        scores = target.concatenate_scores(
            predictor.predict_scores(_select_inputs(predictor, features, inputs))
            for predictor in self.predictors
        )
        scores = self.log_transform.inverse_transform(scores) if self.log_transform else scores
        return target.apply_link(self.calibration_slope * scores + self.calibration_intercepts)

    def describe(self, inputs: list[str], schema: Schema, target: Target, limit: int) -> list[str]:
        """Return the projection and the predictors as text lines, with `limit` items per list."""
        categories = schema.categories
        lines = []
        if self.components:
            projection = self.components.projection
            lines = [
                *projection.describe(DisplayNames(inputs, target.output_names, categories), limit),
                "",
            ]
            component_names = [
                f"component {i + 1}" for i in range(len(projection.cumulative_variance_ratio))
            ]
            inputs = component_names + [inputs[i] for i in self.components.passthrough_indices]
        feature_names = inputs
        if self.encoding:
            inputs = self.encoding.get_output_names(inputs, categories)
        for outputs, predictor in zip(
            target.get_subproblem_output_names(), self.predictors, strict=True
        ):
            outputs = [f"log {name}" for name in outputs] if self.log_transform else outputs
            names = DisplayNames(inputs, outputs, categories, feature_names)
            description = predictor.describe(names, limit)
            heading = [f"Label {outputs[-1]}:"] if target.is_multilabel else []
            lines += [*heading, *description, ""]
        return lines[:-1]


def _select_inputs(predictor: Predictor, features: Features, inputs: Features | Matrix) -> object:
    """Return the form of the rows that `predictor` was fitted on."""
    if isinstance(predictor, BlendModel):
        return PairedInputs(features, inputs)
    return features if isinstance(predictor, ClassPriorModel | ConstantModel) else inputs
