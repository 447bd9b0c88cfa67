"""The terminal output of `rank`."""

from featsift.errors import escape_control_characters, format_names
from featsift.report.feature_list import format_score_note
from featsift.report.rank.text import describe_expectation, format_outlier_count
from featsift.report.terminal import TerminalSummary, align_columns, format_data_heading, wrap_text
from featsift.results.rank import RankResult


def summarize_for_terminal(result: RankResult) -> TerminalSummary:
    heading = format_data_heading(result)
    if result.adjusted:
        heading.append(escape_control_characters(f"Adjusted for {format_names(result.adjusted)}."))
    rows = [["", "feature", result.method, "p", "q", "direction"]]
    for rank, feature in enumerate(result.features, start=1):
        note = format_score_note(feature)
        score = f"{feature.score:.6g}" + (f" ({note})" if note else "")
        p_and_q = (f"{value:.2g}" if value else "" for value in (feature.p_value, feature.q_value))
        rows.append([str(rank), feature.name, score, *p_and_q, feature.direction])
    return TerminalSummary(
        leading_lines=[*heading, "", *align_columns(rows), ""],
        headline=f"Outlier Count: {format_outlier_count(result)}. {describe_expectation(result)}",
        trailing_lines=wrap_text(result.advice.text),
    )
