"""Expressions that map a predictor's margins to the model's outputs, for any export format."""

from collections.abc import Callable

import numpy as np

from featsift.arrays import Array
from featsift.export.readouts import (
    build_inverse_log_expression,
    build_readout,
    concatenate_score_expressions,
)
from featsift.expressions import Expression, OutputExpressions, build_constant, build_minimum
from featsift.learners.dummy import ClassPriorModel
from featsift.learners.linear import REST_CLASS
from featsift.model.extrapolation import build_widening_expression
from featsift.model.model import Model


def build_class_score_expressions(
    margins: list[Expression], class_pairs: Array, classes: list[str]
) -> list[Expression]:
    """Return the expressions equivalent to `compute_class_scores` on `margins`."""
    if class_pairs[0, 1] == REST_CLASS:
        return margins
    margins_by_class: list[list[Expression]] = [[] for _ in classes]
    for margin, (positive_class, negative_class) in zip(margins, class_pairs.tolist(), strict=True):
        if len(margins) > 1:
            margin = margin.with_name(
                f"{classes[positive_class]} against {classes[negative_class]}"
            )
        margins_by_class[positive_class].append(margin)
        margins_by_class[negative_class].append(margin * -1)
    return list(map(build_minimum, margins_by_class))


def build_constant_score_expressions(predictor: ClassPriorModel) -> list[Expression]:
    """Return the log class priors of `predictor` as constant expressions."""
    return list(map(build_constant, np.log(np.maximum(predictor.class_priors, 1e-12))))


def build_model_readout(
    model: Model,
    subproblem_scores: list[list[Expression]],
    get_column: Callable[[int, float], Expression],
) -> OutputExpressions:
    """Return the output expressions of `model` for `subproblem_scores`.

    `get_column(index, fill)` returns an input column with missing values replaced by `fill`.
    """
    pipeline = model.pipeline
    scores = concatenate_score_expressions(model.target, subproblem_scores)
    if pipeline.log_transform:
        scores = [build_inverse_log_expression(pipeline.log_transform, score) for score in scores]
    intercepts = np.broadcast_to(pipeline.calibration_intercepts, len(scores)).tolist()
    calibrated = [
        score * pipeline.calibration_slope + intercept
        for score, intercept in zip(scores, intercepts, strict=True)
    ]
    limits = pipeline.extrapolation
    widening = 0.0 if limits is None else build_widening_expression(limits, get_column)
    return build_readout(model.target, calibrated, pipeline.decision_rule, widening)
