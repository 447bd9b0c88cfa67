"""Formatting of scores, names and data descriptions, shared by all kinds of result."""

import math
from collections.abc import Iterable

from msgspec import UNSET

from featsift.errors import format_count, format_names
from featsift.results.base import DataDescription
from featsift.results.compare import ComparedDataset, CompareResult, get_comparison_metric
from featsift.results.rank import RankResult
from featsift.results.run import RunResult
from featsift.stats.intervals import Interval
from featsift.stats.metrics import METRICS

type ScoredResult = RunResult | CompareResult

_MAX_NAME_LIST_LENGTH = 90
_MAX_LISTED_NAMES = 12


def truncate_text(text: str, max_length: int = 80) -> str:
    return text if len(text) <= max_length else text[: max_length - 3] + "..."


def format_name_list(names: list[str]) -> str:
    """Return as many of `names` as fit in two terminal lines, and the count of the others."""
    listed_names: list[str] = []
    for name in names[:_MAX_LISTED_NAMES]:
        if listed_names and len(", ".join([*listed_names, name])) > _MAX_NAME_LIST_LENGTH:
            break
        listed_names.append(truncate_text(name, _MAX_NAME_LIST_LENGTH))
    omitted_count = len(names) - len(listed_names)
    return ", ".join(listed_names) + (f" and {omitted_count:,} more" if omitted_count else "")


def join_distinct(items: Iterable[str]) -> str:
    """Return the distinct `items` as `a, b and c`."""
    *leading_items, last_item = dict.fromkeys(items)
    return f"{', '.join(leading_items)} and {last_item}" if leading_items else last_item


def format_metric_name(result: ScoredResult, capitalize: bool = False) -> str:
    name = METRICS[result.metric].title
    return name[0].upper() + name[1:] if capitalize else name


def get_metric_sign(result: ScoredResult) -> int:
    """Return 1 if a higher score is better, and -1 otherwise."""
    return METRICS[result.metric].sign


def get_score_scale(result: ScoredResult, metric: str = "") -> float:
    """Return the typical magnitude of a score: 1, unless `metric` is in the target's units.

    `metric` defaults to `result.metric`.
    """
    if isinstance(result, CompareResult):
        return get_comparison_metric(result.datasets).unit
    quantity = result.data.quantity
    return (
        METRICS[metric or result.metric].scale_to_target(quantity.deviation if quantity else 1).unit
    )


def get_format_spec(result: ScoredResult, metric: str = "", signed: bool = False) -> str:
    """Return the format spec that rounds a score to about a thousandth of its scale."""
    decimal_count = 3 - round(math.log10(get_score_scale(result, metric)))
    format_spec = f"z,.{max(decimal_count, 0)}f" if -9 < decimal_count < 8 else "z.2e"
    return f"+{format_spec}" if signed else format_spec


def format_score(result: ScoredResult, score: float, signed: bool = False) -> str:
    return format(score, get_format_spec(result, signed=signed))


def format_interval_bounds(result: ScoredResult, interval: Interval, signed: bool = False) -> str:
    """Return `0.812 to 0.904`."""
    bounds = (interval.low, interval.high)
    return " to ".join(format_score(result, bound, signed) for bound in bounds)


def format_interval(result: ScoredResult, interval: Interval, signed: bool = False) -> str:
    """Return `0.858 (0.812 to 0.904)`."""
    bounds = format_interval_bounds(result, interval, signed)
    return f"{format_score(result, interval.value, signed)} ({bounds})"


def format_p_value(p_value: float) -> str:
    if p_value >= 0.001:
        return f"{p_value:.3f}"
    return f"{p_value:.0e}" if p_value else "0"


def get_positive_label(
    result: RunResult | RankResult | CompareResult | ComparedDataset,
) -> str | None:
    """Return the positive class. Results of 0.2.0 store it only in their decision."""
    if result.positive_label is not UNSET:
        return result.positive_label
    return result.decision.positive if isinstance(result, RunResult) and result.decision else None


def format_estimator_type(data: DataDescription) -> str:
    return "regressor" if data.quantity else "classifier"


def format_folds(fold_count: int, split_by: list[str]) -> str:
    """Return the name of the splitting scheme, such as `5-fold cross-validation by group`."""
    is_grouped = "groups" in split_by
    if "splitter" in split_by:
        return f"{format_count(fold_count, 'split')} of the given splitter"
    if "time" in split_by:
        scheme = format_count(fold_count, "time-series split")
        return f"{scheme} with unseen groups" if is_grouped else scheme
    return f"{fold_count}-fold cross-validation" + (" by group" if is_grouped else "")


def format_column_kinds(data: DataDescription, example_count: int = 3) -> str:
    """Return the column count of each kind, with up to `example_count` column names."""
    descriptions = []
    for kind, columns in data.columns.items():
        examples = format_names(columns.first[:example_count], example_count)
        if columns.count > example_count:
            examples += ", ..."
        kind_name = "word counts" if kind == "word" else kind
        descriptions.append(f"{columns.count:,} {kind_name} ({examples})")
    return "; ".join(descriptions)


def format_data_shape(result: RunResult | RankResult | ComparedDataset) -> str:
    """Return `150 rows, 4 features, 3 classes`."""
    data = result.data
    target = "a regression target"
    if data.classes:
        target = format_count(len(data.classes), "label" if data.multi_label else "class")
        if (positive_label := get_positive_label(result)) is not None:
            target += f" (positive: {format_names([positive_label])})"
    counts = format_count(result.n_rows, "row"), format_count(result.n_features, "feature")
    return ", ".join([*counts, target])
