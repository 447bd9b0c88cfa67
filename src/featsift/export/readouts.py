"""Each target's link function and decision rule, as expressions for an exported model."""

from functools import singledispatch

import numpy as np

from featsift.expressions import (
    Expression,
    OutputExpressions,
    build_argmax_label,
    build_clip,
    build_constant,
    build_exp,
    build_logistic,
    build_maximum,
    build_minimum,
    build_threshold_label,
    build_weighted_sum,
)
from featsift.targets.base import LogTransform, Target
from featsift.targets.decision_rules import ConformalInterval, DecisionRule, Thresholds
from featsift.targets.multiclass import TIE_TOLERANCE, MulticlassTarget
from featsift.targets.multilabel import MultilabelTarget
from featsift.targets.regression import RegressionTarget


def build_inverse_log_expression(scale: LogTransform, score: Expression) -> Expression:
    """Return the expression for `LogTransform.inverse_transform`."""
    return build_exp(build_minimum([score.with_name("log scale"), scale.max_score])) + scale.offset


@singledispatch
def concatenate_score_expressions(
    target: Target, subproblem_scores: list[list[Expression]]
) -> list[Expression]:
    """Return the expressions for `Target.concatenate_scores`."""
    (scores,) = subproblem_scores
    return scores


@concatenate_score_expressions.register
def _concatenate_label_scores(
    target: MultilabelTarget, subproblem_scores: list[list[Expression]]
) -> list[Expression]:
    return [positive - negative for negative, positive in subproblem_scores]


@singledispatch
def build_readout(
    target: Target, scores: list[Expression], rule: DecisionRule, widening: Expression | float
) -> OutputExpressions:
    """Return the expressions for `Target.apply_link` and `Target.predict` on calibrated `scores`.

    `widening` is added to the half-width of a prediction interval, if the target has one.
    """
    raise NotImplementedError(f"build_readout is not registered for {type(target).__name__}")


@build_readout.register
def _build_multiclass_readout(
    target: MulticlassTarget,
    scores: list[Expression],
    rule: Thresholds,
    widening: Expression | float,
) -> OutputExpressions:
    labels = target.classes.tolist()
    names = target.output_names
    factors = target.compute_margins(np.ones(target.class_count), rule)
    if target.class_count == 2:
        log_odds = (scores[1] - scores[0]).with_name(f"log odds of {names[1]}")
        positive = build_logistic(log_odds).with_name(f"p({names[1]})")
        decision = build_threshold_label(positive, factors[0] / factors.sum(), labels).with_name(
            "prediction"
        )
        probabilities = [(build_constant(1) - positive).with_name(f"p({names[0]})"), positive]
        return OutputExpressions(
            [decision], [probabilities[index] for index in target.sorted_indices]
        )
    scores = [
        score.with_name(f"score of {name}") for score, name in zip(scores, names, strict=True)
    ]
    max_score = build_maximum(scores).with_name("top score")
    exponentials = [build_exp(score - max_score) for score in scores]
    total = build_weighted_sum((1.0, value) for value in exponentials).with_name("total")
    probabilities = [
        (value / total).with_name(f"p({name})")
        for value, name in zip(exponentials, names, strict=True)
    ]
    margins = [
        probability * factor
        for probability, factor in zip(probabilities, factors / factors[0], strict=True)
    ]
    return OutputExpressions(
        [build_argmax_label(margins, labels).with_name("prediction")], probabilities
    )


@build_readout.register
def _build_multilabel_readout(
    target: MultilabelTarget,
    scores: list[Expression],
    rule: Thresholds,
    widening: Expression | float,
) -> OutputExpressions:
    decisions = []
    probabilities = []
    for log_odds, name, threshold in zip(scores, target.output_names, rule.values, strict=True):
        probability = build_logistic(log_odds.with_name(f"log odds of {name}")).with_name(
            f"p({name})"
        )
        probabilities.append(probability)
        decisions.append(
            build_threshold_label(probability, threshold * (1 + TIE_TOLERANCE), [0, 1]).with_name(
                f"has {name}"
            )
        )
    return OutputExpressions(decisions, probabilities)


@build_readout.register
def _build_regression_readout(
    target: RegressionTarget,
    scores: list[Expression],
    rule: ConformalInterval,
    widening: Expression | float,
) -> OutputExpressions:
    bounds = target.mean + target.standard_deviation * target.bounds
    value = scores[0] * target.standard_deviation + target.mean
    if np.isfinite(bounds).any():
        value = build_clip(value.with_name("unbounded"), *bounds)
    prediction = value.with_name("prediction")
    low, high = target.mean + target.standard_deviation * rule.knots
    low_half_width, high_half_width = target.standard_deviation * rule.half_widths
    half_width = build_constant(low_half_width)
    if low_half_width != high_half_width and low < high:
        slope = (high_half_width - low_half_width) / (high - low)
        half_width += (build_clip(prediction, low, high) - low) * slope
    half_width = (half_width + widening).with_name("half width")
    limits = {"lower": prediction - half_width, "upper": prediction + half_width}
    interval = [build_clip(limit, *bounds).with_name(name) for name, limit in limits.items()]
    return OutputExpressions([prediction], extra_outputs=interval)
