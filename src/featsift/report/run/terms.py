"""The top terms of each class and the source columns, for the terminal and the page."""

from itertools import groupby

from featsift.report.formatting import (
    format_interval,
    format_interval_bounds,
    format_metric_name,
    format_name_list,
    format_score,
    truncate_text,
)
from featsift.report.sections import TemplateContext
from featsift.report.tables import (
    Table,
    TableCell,
    build_numeric_cell,
    build_numeric_columns,
    build_text_columns,
)
from featsift.report.terminal import LABEL_WIDTH, LINE_WIDTH
from featsift.results.run import ClassTerm, RunResult, SourceColumn

_MAX_TERMINAL_CLASSES = 10
_MIN_TERMINAL_TERMS = 3
_MAX_OVERVIEW_TERMS = 10
_MAX_DISPLAYED_NGRAMS = 4


def format_top_features(result: RunResult) -> str:
    """Return the best selected features, with each character n-gram replaced by its word."""
    if not any(feature.word for feature in result.features):
        return format_name_list(result.selected)
    names = dict.fromkeys(feature.word or feature.name for feature in result.features)
    return f"{format_name_list(list(names))}, with character n-grams counted as their word"


def _group_terms_by_class(result: RunResult) -> dict[str, list[ClassTerm]]:
    groups = groupby(result.top_terms or [], lambda term: term.label)
    return {label: list(terms) for label, terms in groups}


def _list_distinct_terms(terms: list[ClassTerm]) -> list[str]:
    """Return the first terms. One that is listed for several text columns appears once."""
    return list(dict.fromkeys(truncate_text(term.term) for term in terms))[:_MAX_OVERVIEW_TERMS]


def format_top_terms(result: RunResult) -> list[str]:
    """Return a line for each class, with the first terms and any more that fit the width."""
    terms_by_class = _group_terms_by_class(result)
    lines = []
    for label, terms in list(terms_by_class.items())[:_MAX_TERMINAL_CLASSES]:
        names = _list_distinct_terms(terms)
        line = f"{truncate_text(label)}: {', '.join(names[:_MIN_TERMINAL_TERMS])}"
        for term in names[_MIN_TERMINAL_TERMS:]:
            if len(f"{line}, {term}") > LINE_WIDTH - LABEL_WIDTH:
                break
            line += f", {term}"
        lines.append(line)
    if omitted_count := len(terms_by_class) - len(lines):
        lines.append(f"and {omitted_count:,} more in the report")
    return lines


def describe_needed_columns(result: RunResult) -> str:
    """Return `2 of 5: note, size`, or "" if `result` has no needed source column."""
    columns = result.source_columns or []
    names = [column.name for column in columns if column.n_selected]
    return f"{len(names):,} of {len(columns):,}: {format_name_list(names)}" if names else ""


def describe_text_columns(result: RunResult) -> list[str]:
    """Return a line for each text column with a permutation importance."""
    return [
        f"permuting {truncate_text(column.name)} costs {format_interval(result, loss)} in "
        f"{format_metric_name(result)}"
        for column in result.source_columns or []
        if (loss := column.loss_without)
    ]


def summarize_terms(result: RunResult) -> TemplateContext:
    """Return the variables of `terms.html`."""
    is_multi_column = bool(result.source_columns)
    class_heading = "Label" if result.data.multi_label else "Class"
    if result.data.quantity:
        class_heading = "Target"
    overview_rows = [
        [
            TableCell(truncate_text(label), is_bold=True),
            TableCell(", ".join(_list_distinct_terms(terms))),
        ]
        for label, terms in _group_terms_by_class(result).items()
    ]

    def build_row(term: ClassTerm) -> list[TableCell]:
        ngrams = " ".join(term.character_ngrams[:_MAX_DISPLAYED_NGRAMS])
        if (omitted_count := len(term.character_ngrams) - _MAX_DISPLAYED_NGRAMS) > 0:
            ngrams += f" and {omitted_count:,} more"
        usage = "as n-grams" if ngrams else "no"
        return [
            TableCell(truncate_text(term.label)),
            TableCell(truncate_text(term.term), note=ngrams),
            *([TableCell(truncate_text(term.column or ""))] if is_multi_column else []),
            build_numeric_cell(term.class_rate, ".1%"),
            build_numeric_cell(term.other_rate, ".1%"),
            TableCell("yes" if term.is_selected else usage),
        ]

    columns = [
        *build_text_columns(class_heading, "Term", *["Column"] * is_multi_column),
        *build_numeric_columns("In its rows", "In other rows"),
        *build_text_columns("Selected"),
    ]
    return {
        "overview_table": Table(build_text_columns(class_heading, "Top terms"), overview_rows),
        "term_table": Table(columns, list(map(build_row, result.top_terms or []))),
        "has_ngrams": any(term.character_ngrams for term in result.top_terms or []),
    }


def summarize_source_columns(result: RunResult) -> TemplateContext:
    """Return the variables of `columns.html`."""

    def build_row(column: SourceColumn) -> list[TableCell]:
        importance = TableCell("")
        if loss := column.loss_without:
            bounds = format_interval_bounds(result, loss)
            importance = TableCell(format_score(result, loss.value), loss.value, note=bounds)
        return [
            TableCell(truncate_text(column.name), note="text" if column.is_text else ""),
            TableCell("yes" if column.n_selected else "no"),
            build_numeric_cell(column.n_selected, ","),
            importance,
        ]

    columns = [
        *build_text_columns("Column", "Needed"),
        *build_numeric_columns("Selected features", "Permutation importance"),
    ]
    return {
        "needed_columns": describe_needed_columns(result),
        "metric_name": format_metric_name(result),
        "column_table": Table(columns, list(map(build_row, result.source_columns or []))),
    }
