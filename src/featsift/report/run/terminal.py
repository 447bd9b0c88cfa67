"""The terminal output of `run`."""

from featsift.report.formatting import format_metric_name
from featsift.report.run import terms, text
from featsift.report.terminal import LABEL_WIDTH, TerminalSummary, format_data_heading, wrap_text
from featsift.results.run import RunResult


def summarize_for_terminal(result: RunResult) -> TerminalSummary:
    score_heading = f"{format_metric_name(result)} ({text.format_interval_name(result)})"
    lines = ["", " " * LABEL_WIDTH + score_heading]
    for card in text.build_score_cards(result):
        lines += wrap_text(f"{card.value} ({card.detail})", label=card.label)
    for label, detail in _describe_details(result).items():
        lines += wrap_text(detail, label=label)
    for label, details in (
        ("Text columns", terms.describe_text_columns(result)),
        ("Top terms", terms.format_top_terms(result)),
    ):
        for index, detail in enumerate(details):
            lines += wrap_text(detail, label=" " if index else label)
    return TerminalSummary(
        leading_lines=[*format_data_heading(result), ""],
        headline=" ".join([*text.describe_verdict(result), f"[{result.verdict}]"]),
        trailing_lines=lines,
    )


def _describe_details(result: RunResult) -> dict[str, str]:
    """Return the details that apply to `result`, by label."""
    horizon = text.format_horizon(result)
    details = {
        "Estimated by": text.describe_validation(result.validation),
        "Horizon": horizon and f"the intervals are for the score on {horizon}",
        "Model": text.describe_model(result.choice),
        "Terms": result.choice.terms and text.describe_text_representation(result),
        "Predicts": text.describe_decision_rule(result),
        "Top features": terms.format_top_features(result),
        "Significant": text.format_significant_count(result),
        "Forced features": text.describe_forced_features(result),
    }
    if result.stability and (index := result.stability.index) is not None:
        details["Stability"] = f"{index:.2f} (1 is the same selection every time)"
    details["Needed columns"] = terms.describe_needed_columns(result)
    return {label: detail for label, detail in details.items() if detail}
