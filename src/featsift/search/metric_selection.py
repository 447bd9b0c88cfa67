"""The metric that a search optimizes."""

from functools import singledispatch

from featsift.stats.metrics import METRICS, Metric
from featsift.targets.base import Target
from featsift.targets.multiclass import MulticlassTarget
from featsift.warning_records import WarningRecord

_IMBALANCE_THRESHOLD = 0.8  # the majority class's fraction of the rows


@singledispatch
def select_metric(target: Target, requested: Metric | None) -> tuple[Metric, list[WarningRecord]]:
    """Return `requested`, or the default metric for `target` if it is None; and any warnings."""
    return requested or target.metrics[target.default_metric], []


@select_metric.register
def _select_multiclass_metric(
    target: MulticlassTarget, requested: Metric | None
) -> tuple[Metric, list[WarningRecord]]:
    accuracy = METRICS["accuracy"]
    fraction = target.dummy_prediction.max()
    is_binary = target.class_count == 2
    is_imbalanced = (
        fraction > _IMBALANCE_THRESHOLD if is_binary else fraction >= _IMBALANCE_THRESHOLD
    )
    if not is_imbalanced or requested not in (None, accuracy):
        return requested or accuracy, []
    alternative = METRICS["auc" if is_binary else "balanced-accuracy"]
    majority_class = target.output_names[target.dummy_prediction.argmax()]
    message = (
        f"{fraction:.1%} of rows are {majority_class!r}, so always predicting "
        "that class gives a high accuracy."
    )
    if requested:
        suggestion = f"Consider {{metric}} {alternative.name}."
        return requested, [WarningRecord("lopsided-classes", message, suggestion)]
    message += f" The metric is {alternative.name}, not accuracy."
    return alternative, [WarningRecord("lopsided-classes", message)]
