"""The terminal output of `compare`."""

from collections.abc import Sequence

from featsift.errors import format_count
from featsift.report.compare import text
from featsift.report.compare.grid import has_leaked_scores
from featsift.report.compare.tables import build_mean_table
from featsift.report.formatting import format_metric_name, get_metric_sign
from featsift.report.tables import TableCell
from featsift.report.terminal import TerminalSummary, align_columns, format_data_heading, wrap_text
from featsift.results.compare import CompareResult

_MAX_SCREEN_ROWS = 12
_MIN_SCREEN_ROWS = 6


def summarize_for_terminal(result: CompareResult, fit_screen: bool) -> TerminalSummary:
    lines = _format_heading(result)
    table = build_mean_table(result)
    rows = table.rows
    max_row_count = max(_MAX_SCREEN_ROWS + 1 - len(lines), _MIN_SCREEN_ROWS)
    if fit_screen and len(rows) > max_row_count:
        rows = _select_rows(result, rows, max_row_count)
        lines[-1] += f": {len(rows)} of {len(table.rows)} rows (pipe the output to see all)"
    header = [column.name for column in table.columns]
    lines += align_columns([header, *(list(map(_format_cell, row)) for row in rows)])
    if any(cell.significance_marker for row in rows for cell in row):
        lines.append("* differs from all features (p < 0.05 after Holm's correction).")
    if has_leaked_scores(result):
        lines.append("[In brackets: selected on all rows, so optimistically biased by leakage.]")
    headline, *findings = [
        *text.describe_best_configurations(result),
        *text.describe_ablations(result),
        *text.describe_equivalent_subsets(result)[: 2 if fit_screen else None],
        "The best score is optimistically biased; `featsift run` corrects for that.",
    ]
    return TerminalSummary(
        leading_lines=[*lines, ""], headline=headline, trailing_lines=wrap_text(*findings)
    )


def _format_heading(result: CompareResult) -> list[str]:
    if len(result.datasets) == 1:
        title = format_metric_name(result, capitalize=True)
        return [*format_data_heading(result.datasets[0]), "", title]
    title = (
        f"Mean {format_metric_name(result)} over {format_count(len(result.datasets), 'data set')}"
    )
    return [*wrap_text(text.describe_positive_labels(result)), title]


def _select_rows(
    result: CompareResult, rows: Sequence[Sequence[TableCell]], max_row_count: int
) -> list[Sequence[TableCell]]:
    """Return the first row and the best others; for an ablation, evenly spaced ones."""
    sign = get_metric_sign(result)
    score_columns = slice(2, 2 + len({mean.learner for mean in result.means}))

    def get_best_score(row: Sequence[TableCell]) -> float:
        return max(sign * cell.value for cell in row[score_columns] if cell.value is not None)

    if result.ablation:
        selected_rows = rows[:: -(len(rows) // max_row_count + 1)]
    else:
        selected_rows = sorted(rows[1:], key=get_best_score, reverse=True)[: max_row_count - 1]
    return [rows[0], *(row for row in rows[1:] if row in selected_rows)]


def _format_cell(cell: TableCell) -> str:
    marker = " *" if cell.significance_marker else ""
    return f"{cell.text}{marker} {cell.note}".strip() or "-"
