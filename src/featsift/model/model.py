"""The trained model, which maps raw rows to predictions."""

from dataclasses import dataclass, field
from typing import Any, cast

from featsift.arrays import Array
from featsift.data.schema import Schema
from featsift.data.table import Table
from featsift.features.featurizer import Featurizer
from featsift.features.matrix import Features
from featsift.model.extrapolation import compute_widening
from featsift.model.fit_spec import FitSpec
from featsift.model.migration import migrate_model_fields
from featsift.model.pipeline import FittedPipeline
from featsift.results.run import RunResult
from featsift.serialization import storable
from featsift.targets.base import Target
from featsift.targets.decision_rules import ConformalInterval
from featsift.targets.regression import RegressionTarget


@storable(
    "model",
    formerly={"fitted": "pipeline", "set_aside": "id_columns"},
    upgrade=migrate_model_fields,
)
@dataclass(frozen=True)
class Model:
    """A schema, featurizer and fitted pipeline, with the result of the run that selected them."""

    schema: Schema
    featurizer: Featurizer
    pipeline: FittedPipeline
    target: Target
    """The target's metadata, without row data."""
    summary: RunResult
    """The selection and evaluation results. Prediction never reads them."""
    target_column: str | None
    id_columns: list[str]
    """The names of the identifier columns."""
    parameters: dict[str, Any] = field(default_factory=dict)
    """The estimator's arguments, as plain values."""
    fit_spec: FitSpec | None = None
    """The spec that reproduces `pipeline`. None if it is not storable or the format is below 3."""
    tradeoff_specs: dict[str, FitSpec] = field(default_factory=dict)
    """The storable specs of `summary.tradeoff`, by each entry's `level`."""

    def extract_features(self, table: Table) -> Features:
        """Return the selected features of `table`, which must be aligned to `schema`."""
        return self.featurizer.transform(table)

    def predict_outputs(self, table: Table) -> Array:
        """Return the outputs [row, output] for `table`, such as class probabilities."""
        return self.pipeline.predict(self.extract_features(table), self.target)

    def predict_labels(self, predictions: Array) -> Array:
        """Return the labels for `predictions`, in the format of the training target."""
        return self.target.predict(predictions, self.pipeline.decision_rule)

    def predict_with_intervals(self, table: Table) -> tuple[Array, Array]:
        """Return a regressor's predicted values [row] and intervals [row, lower or upper]."""
        features = self.extract_features(table)
        predictions = self.pipeline.predict(features, self.target)
        limits = self.pipeline.extrapolation
        widening = 0.0 if limits is None else compute_widening(limits, features.columns)
        rule = cast(ConformalInterval, self.pipeline.decision_rule)
        intervals = cast(RegressionTarget, self.target).predict_intervals(
            predictions, rule, widening
        )
        return self.predict_labels(predictions), intervals

    def describe(self, limit: int) -> list[str]:
        """Return the model as lines of text. `limit` bounds each list of weights or loadings."""
        schema = self.featurizer.extend_categories(self.schema)
        return self.pipeline.describe(self.featurizer.names, schema, self.target, limit)
