"""The sections that the reports of several kinds of result include."""

from collections import Counter
from typing import Any

from featsift.errors import format_count
from featsift.report.axes import Axis
from featsift.report.charts import Chart, Point, Series
from featsift.report.formatting import format_column_kinds
from featsift.report.sections import Section, TemplateContext
from featsift.results.base import DataDescription, Result
from featsift.results.rank import RankResult
from featsift.results.run import RunResult
from featsift.warning_records import WarningRecord, deduplicate_warnings

_MAX_ALERT_WARNINGS = 3
_MAX_LISTED_WARNINGS = 200
_MAX_MARKED_POINTS = 60


def format_alert_messages(warnings: list[WarningRecord]) -> list[str]:
    """Return the first message of each of the first warning codes, for the page's header."""
    counts_by_code = Counter(warning.code for warning in warnings)
    messages = []
    for warning in deduplicate_warnings(warnings)[:_MAX_ALERT_WARNINGS]:
        other_count = counts_by_code[warning.code] - 1
        suffix = f" Below: {other_count:,} more like it." if other_count else ""
        messages.append(warning.format_message() + suffix)
    return messages


def _summarize_warnings(result: Result) -> TemplateContext:
    warnings = result.warnings[:_MAX_LISTED_WARNINGS]
    return {"listed_warnings": [(warning.code, warning.format_message()) for warning in warnings]}


def summarize_data(data: DataDescription) -> TemplateContext:
    """Return the variables of `data.html`."""
    return {"data": data, "column_kinds": format_column_kinds(data, example_count=8)}


def build_information_gain_charts(result: RunResult | RankResult) -> dict[str, Chart]:
    curve = result.ig_curve
    points = [
        Point(rank, gain, f"Rank {rank:,}: {gain:.3g} bits")
        for rank, gain in zip(curve.ranks, curve.gains, strict=True)
    ]
    series = [Series("", points, has_markers=len(points) <= _MAX_MARKED_POINTS)]
    if outliers := [point for point in points if point.x <= curve.n_above]:
        label = format_count(curve.n_above, "outlier")
        series.append(Series(label, outliers, style_index=1, has_line=False))
    chart = Chart(
        "Information gain against rank",
        Axis("Feature rank (log scale)", is_logarithmic=True),
        Axis("Information gain, in bits", included_values=[0]),
        series,
        [("Mean + 3 standard deviations", curve.threshold)],
    )
    return {"information": chart}


WARNINGS_SECTION: Section[Any] = Section(
    name="warnings", is_shown=lambda result: result.warnings, summarize=_summarize_warnings
)
DATA_SECTION: Section[Any] = Section(
    name="data", summarize=lambda result: summarize_data(result.data)
)
