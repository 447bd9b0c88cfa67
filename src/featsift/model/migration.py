"""Migration of models in earlier file formats, applied as they are read."""

from dataclasses import replace
from typing import Any

import numpy as np

from featsift.model.legacy_parameters import migrate_parameters
from featsift.results.run import RunResult
from featsift.stats.metrics import METRICS
from featsift.targets.decision_rules import ConformalInterval, Thresholds
from featsift.targets.multiclass import MulticlassTarget, compute_class_thresholds
from featsift.targets.multilabel import MultilabelTarget, compute_label_thresholds


def migrate_pipeline_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the `FittedPipeline` `fields` with a `decision_rule`.

    Format 2 stored the rule as the array `cutoffs`: thresholds [output], or a regression's knots
    and half-widths [2, 2]. Format 1 had none, and `_migrate_format_1_target` derives it.
    """
    if "decision_rule" in fields:
        return fields
    thresholds = fields.pop("cutoffs", np.zeros(0))
    rule = ConformalInterval(*thresholds) if thresholds.ndim == 2 else Thresholds(thresholds)
    return fields | {"decision_rule": rule}


def migrate_model_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the `Model` `fields` with a typed summary and the fields that format 1 lacks."""
    summary = RunResult.from_dict(fields["summary"])
    if not fields.get("parameters"):
        fields = fields | {"parameters": migrate_parameters(summary)}
    # Format 1 stored these columns only in its summary.
    columns = {"target_column": summary.data.target, "id_columns": summary.data.set_aside}
    fields = columns | fields | {"summary": summary}
    return fields if "target" in fields else _migrate_format_1_target(fields, summary)


def _migrate_format_1_target(fields: dict[str, Any], summary: RunResult) -> dict[str, Any]:
    """Return `fields` with a `target` and a decision rule.

    Format 1 included class weights in its probabilities and predicted the argmax. The weights move
    to the thresholds, so the predicted labels are unchanged.
    """
    pipeline = fields["pipeline"]
    classes = fields.pop("classes")
    as_matrix = fields.pop("labels_as_matrix")
    row_count = summary.n_rows - summary.validation.n_test_rows
    rates = np.array(list(summary.data.classes.values())) / row_count
    balance = METRICS[summary.metric].balance if summary.choice.n_features else 0.0
    empty_weights = np.zeros(0)
    if len(pipeline.predictors) > 1:
        thresholds = np.clip(compute_label_thresholds(rates, balance), 1e-12, 1 - 1e-12)
        intercepts = np.log(thresholds / (1 - thresholds))
        target: Any = MultilabelTarget(
            np.zeros((0, len(classes)), bool), classes, as_matrix, weights=empty_weights
        )
    else:
        thresholds = compute_class_thresholds(rates, balance)
        intercepts = np.log(thresholds)
        target = MulticlassTarget(np.zeros(0, int), classes, weights=empty_weights)
    pipeline = replace(
        pipeline, calibration_intercepts=intercepts, decision_rule=Thresholds(thresholds)
    )
    return fields | {"pipeline": pipeline, "target": target}
