"""The columns that `predict` and `transform` write for each kind of target."""

from functools import singledispatch
from itertools import compress
from typing import Any, cast

from featsift.data.table import Table
from featsift.diagnostics.target_summary import round_target_values
from featsift.model.model import Model
from featsift.targets.base import Target
from featsift.targets.decision_rules import Thresholds
from featsift.targets.multiclass import LABEL_SEPARATOR, CategoricalTarget, MulticlassTarget
from featsift.targets.regression import RegressionTarget


@singledispatch
def predict_output_columns(target: Target, model: Model, table: Table) -> dict[str, list[Any]]:
    """Return the predictions for `table` by column header. `target` is `model.target`."""
    raise NotImplementedError(
        f"predict_output_columns is not registered for {type(target).__name__}"
    )


@predict_output_columns.register
def _predict_label_columns(
    target: CategoricalTarget, model: Model, table: Table
) -> dict[str, list[Any]]:
    predictions = model.predict_outputs(table)
    indicators = target.predict_indicators(
        predictions, cast(Thresholds, model.pipeline.decision_rule)
    )
    names = target.output_names
    labels = [LABEL_SEPARATOR.join(compress(names, row)) for row in indicators.tolist()]
    probabilities = predictions[:, target.sorted_indices].round(6).T.tolist()
    headers = [f"p({name})" for name in target.sorted_output_names]
    return {"prediction": labels} | dict(zip(headers, probabilities, strict=True))


@predict_output_columns.register
def _predict_interval_columns(
    target: RegressionTarget, model: Model, table: Table
) -> dict[str, list[Any]]:
    values, intervals = model.predict_with_intervals(table)
    columns = {"prediction": values, "lower": intervals[:, 0], "upper": intervals[:, 1]}
    return {header: round_target_values(target, column) for header, column in columns.items()}


@singledispatch
def get_target_categories(target: Target) -> list[str]:
    """Return the categories of the target's column; empty unless it holds one class per row."""
    return []


@get_target_categories.register
def _get_class_names(target: MulticlassTarget) -> list[str]:
    return target.sorted_output_names
