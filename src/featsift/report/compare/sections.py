"""The layout of the report of `compare`: its header, its list of sections and its files."""

from msgspec import UNSET
from msgspec.structs import replace

from featsift.errors import format_count
from featsift.report import formatting
from featsift.report.charts import NARROW_WIDTH, Drawing
from featsift.report.compare import charts, tables, text
from featsift.report.compare.critical_difference import CriticalDifferenceDiagram
from featsift.report.compare.grid import has_leaked_scores
from featsift.report.compare.methods_paragraph import build_methods_paragraph
from featsift.report.compare.terminal import summarize_for_terminal
from featsift.report.latex import render_latex
from featsift.report.method_descriptions import build_glossary
from featsift.report.records import Records, render_csv
from featsift.report.sections import NotebookCard, ReportLayout, Section, TemplateContext
from featsift.report.shared_sections import WARNINGS_SECTION, summarize_data
from featsift.results.base import to_builtin_types
from featsift.results.compare import CompareResult

_MAX_LISTED_EQUIVALENTS = 40
_LATEX_TABLES = {
    "means.tex": tables.build_mean_table,
    "tests.tex": tables.build_test_table,
    "datasets.tex": tables.build_dataset_table,
}


def _summarize_header(result: CompareResult) -> TemplateContext:
    headline = text.build_headline(result)
    if len(result.datasets) == 1:
        return {
            "data_name": result.datasets[0].name,
            "data_shape": formatting.format_data_shape(result.datasets[0]),
            "headline": headline,
            "positive_labels": "",
        }
    return {
        "data_name": format_count(len(result.datasets), "data set"),
        "data_shape": format_count(len(result.cells), "score"),
        "headline": headline,
        "positive_labels": text.describe_positive_labels(result),
    }


def _summarize_for_notebook(result: CompareResult) -> NotebookCard:
    size_charts = charts.build_size_charts(result).values()
    return NotebookCard(
        headline=text.build_headline(result),
        svg_images=[chart.render_svg(NARROW_WIDTH) for chart in size_charts],
        notes=[
            "These are uncorrected scores, so the best one is optimistically biased.",
            text.describe_positive_labels(result),
        ],
    )


def _summarize_metric(result: CompareResult) -> TemplateContext:
    return {"metric_name": formatting.format_metric_name(result)}


def _summarize_means(result: CompareResult) -> TemplateContext:
    data = result.datasets[0].data
    reducers = [mean.reducer for mean in result.means]
    learners = [mean.learner for mean in result.means]
    title = formatting.format_metric_name(result, capitalize=True)
    if len(result.datasets) > 1:
        title = f"Mean {formatting.format_metric_name(result)}"
    return {
        "title": title,
        "estimator_type": formatting.format_estimator_type(data),
        "mean_table": tables.build_mean_table(result),
        "has_leaked_scores": has_leaked_scores(result),
        "multilabel_table": tables.build_multilabel_table(result),
        "glossary": build_glossary(data, reducers + learners),
    }


def _summarize_ranks(result: CompareResult) -> TemplateContext:
    return {"friedman_p": result.ranks and formatting.format_p_value(result.ranks.p_friedman)}


def _build_rank_charts(result: CompareResult) -> dict[str, Drawing]:
    return {"critical-difference": CriticalDifferenceDiagram(result.ranks)} if result.ranks else {}


def _build_rank_frames(result: CompareResult) -> dict[str, Records]:
    return {"ranks": to_builtin_types(result.ranks.methods)} if result.ranks else {}


def _summarize_variance(result: CompareResult) -> TemplateContext:
    sentences = text.describe_equivalent_subsets(result)
    return _summarize_metric(result) | {"equivalent_subsets": sentences[:_MAX_LISTED_EQUIVALENTS]}


def _build_equivalent_frames(result: CompareResult) -> dict[str, Records]:
    return {"equivalents": to_builtin_types(result.equivalents)} if result.equivalents else {}


def _summarize_datasets(result: CompareResult) -> TemplateContext:
    if len(result.datasets) == 1:
        return summarize_data(result.datasets[0].data)
    return {"dataset_table": tables.build_dataset_table(result)}


def _build_dataset_frames(result: CompareResult) -> dict[str, Records]:
    return {
        "datasets": to_builtin_types([replace(dataset, data=UNSET) for dataset in result.datasets])
    }


def _render_data_files(result: CompareResult) -> dict[str, str]:
    frames = LAYOUT.build_frames(result)
    drawings = LAYOUT.build_charts(result)
    return (
        {f"{name}.csv": render_csv(records) for name, records in frames.items()}
        | {f"{name}.svg": drawing.render_svg() for name, drawing in drawings.items()}
        | {name: render_latex(build_table(result)) for name, build_table in _LATEX_TABLES.items()}
    )


SECTIONS: list[Section[CompareResult]] = [
    Section(
        name="means",
        summarize=_summarize_means,
        build_charts=charts.build_size_charts,
        build_frames=lambda result: {
            "cells": to_builtin_types(result.cells),
            "means": to_builtin_types(result.means),
        },
    ),
    Section(
        name="tests",
        is_shown=lambda result: result.tests,
        summarize=lambda result: {"test_table": tables.build_test_table(result)},
        build_frames=lambda result: {"tests": to_builtin_types(result.tests)},
    ),
    Section(
        name="ranks",
        is_shown=lambda result: result.ranks,
        summarize=_summarize_ranks,
        build_charts=_build_rank_charts,
        build_frames=_build_rank_frames,
    ),
    Section(
        name="outliers",
        is_shown=charts.build_outlier_charts,
        summarize=_summarize_metric,
        build_charts=charts.build_outlier_charts,
    ),
    Section(
        name="variance",
        is_shown=charts.build_variance_charts,
        summarize=_summarize_variance,
        build_charts=charts.build_variance_charts,
        build_frames=_build_equivalent_frames,
    ),
    WARNINGS_SECTION,
    Section(name="data", summarize=_summarize_datasets, build_frames=_build_dataset_frames),
    Section(
        name="repeat",
        summarize=lambda result: {
            "seed": result.seed,
            "methods_paragraph": build_methods_paragraph(result),
        },
    ),
]

LAYOUT: ReportLayout[CompareResult] = ReportLayout(
    sections=SECTIONS,
    summarize_header=_summarize_header,
    summarize_for_terminal=summarize_for_terminal,
    summarize_for_notebook=_summarize_for_notebook,
    render_data_files=_render_data_files,
)
