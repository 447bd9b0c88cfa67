"""The layout of the report of `rank`: its header and its list of sections."""

from featsift.report.feature_list import FEATURES_FILE, render_feature_files, summarize_feature_list
from featsift.report.formatting import format_data_shape, format_estimator_type
from featsift.report.method_descriptions import build_glossary
from featsift.report.rank.terminal import summarize_for_terminal
from featsift.report.rank.text import describe_expectation
from featsift.report.sections import Headline, ReportLayout, Section, TemplateContext
from featsift.report.shared_sections import (
    DATA_SECTION,
    WARNINGS_SECTION,
    build_information_gain_charts,
)
from featsift.results.rank import RankResult


def _summarize_header(result: RankResult) -> TemplateContext:
    return {
        "data_name": result.data.name,
        "data_shape": format_data_shape(result),
        "headline": Headline(
            finding=f"The Outlier Count is {result.outlier_count}.",
            reason=describe_expectation(result),
            evidence=result.advice.text,
        ),
    }


def _summarize_features(result: RankResult) -> TemplateContext:
    return summarize_feature_list(result) | {
        "estimator_type": format_estimator_type(result.data),
        "glossary": build_glossary(result.data, [result.method]),
    }


SECTIONS: list[Section[RankResult]] = [
    Section(name="information", build_charts=build_information_gain_charts),
    Section(name="features", summarize=_summarize_features),
    WARNINGS_SECTION,
    DATA_SECTION,
    Section(name="repeat", summarize=lambda result: {"seed": result.seed, "methods_paragraph": ""}),
]

LAYOUT: ReportLayout[RankResult] = ReportLayout(
    sections=SECTIONS,
    summarize_header=_summarize_header,
    summarize_for_terminal=lambda result, _: summarize_for_terminal(result),
    render_data_files=render_feature_files,
    data_file_names=[FEATURES_FILE],
)
