"""The sentences that describe the result of `rank`."""

from featsift.report.formatting import format_name_list
from featsift.results.rank import RankResult

_EXPECTATIONS = {
    "gain": "Aggressive feature selection is likely to help.",
    "loss": "Aggressive feature selection is likely to hurt.",
    "unclear": "The effect of feature selection is unclear.",
}


def describe_expectation(result: RankResult) -> str:
    """Return the effect that the Outlier Count predicts, or "" if it predicts none."""
    return _EXPECTATIONS.get(result.advice.expect, "")


def format_outlier_count(result: RankResult) -> str:
    """Return the Outlier Count, with the count of each class if it is their mean."""
    class_counts = [f"{name} {count}" for name, count in result.outlier_counts.items()]
    if len(class_counts) > 1:
        return f"{result.outlier_count} (the mean of {format_name_list(class_counts)})"
    return str(result.outlier_count)
