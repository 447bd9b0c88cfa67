"""The layout of the report of `run`: its header and its list of sections."""

from msgspec import UNSET
from msgspec.structs import replace

from featsift.report import formatting
from featsift.report.feature_list import (
    FEATURES_FILE,
    describe_q_value,
    render_feature_files,
    summarize_feature_list,
)
from featsift.report.method_descriptions import build_glossary
from featsift.report.records import Records
from featsift.report.run import charts, tables, terms, text
from featsift.report.run.methods_paragraph import build_methods_paragraph
from featsift.report.run.terminal import summarize_for_terminal
from featsift.report.sections import Headline, NotebookCard, ReportLayout, Section, TemplateContext
from featsift.report.shared_sections import (
    DATA_SECTION,
    WARNINGS_SECTION,
    build_information_gain_charts,
)
from featsift.results.base import to_builtin_types
from featsift.results.run import ConfusionMatrix, RunResult

_MAX_SMALL_MATRIX_CLASSES = 4


def _build_headline(result: RunResult, evidence: str) -> Headline:
    recommendation, reason = text.describe_verdict(result)
    return Headline(finding=recommendation, reason=reason, evidence=evidence)


def _summarize_context(result: RunResult) -> TemplateContext:
    """Return the variables that several templates use."""
    return {
        "has_signal": text.has_signal(result),
        "has_test_set": result.validation.method == "given-split",
        "metric_name": formatting.format_metric_name(result),
        "model_description": text.describe_model(result.choice),
    }


def _summarize_header(result: RunResult) -> TemplateContext:
    return _summarize_context(result) | {
        "data_name": result.data.name,
        "data_shape": formatting.format_data_shape(result),
        "headline": _build_headline(result, text.describe_evidence(result)),
        "forced_features": text.describe_forced_features(result),
        "score_cards": text.build_score_cards(result),
        "metric_title": formatting.format_metric_name(result, capitalize=True),
        "interval_name": text.format_interval_name(result),
        "horizon": text.format_horizon(result),
        "validation": text.describe_validation(result.validation),
        "text_representation": text.describe_text_representation(result),
    }


def _summarize_for_notebook(result: RunResult) -> NotebookCard:
    evidence = f"{text.describe_evidence(result)} {text.describe_reference_scores(result)}"
    notes = [
        f"The model is {text.describe_model(result.choice)}.",
        f"Estimates: {text.describe_validation(result.validation)}.",
    ]
    if positive_label := formatting.get_positive_label(result):
        notes.append(f"Positive class: {formatting.truncate_text(positive_label)}.")
    if result.selected:
        notes.append(f"Top features: {terms.format_top_features(result)}.")
    has_chart = text.has_reduced_candidates(result)
    return NotebookCard(
        headline=_build_headline(result, evidence),
        svg_images=[charts.build_size_chart(result).render_svg()] if has_chart else [],
        notes=notes,
    )


def _summarize_sizes(result: RunResult) -> TemplateContext:
    return _summarize_context(result) | {
        "size_table": tables.build_size_table(result),
        "suggestion": text.suggest_smaller_size(result),
    }


def _summarize_periods(result: RunResult) -> TemplateContext:
    return {
        "period_chart": charts.build_period_chart(result),
        "period_table": tables.build_period_table(result),
    }


def _summarize_methods(result: RunResult) -> TemplateContext:
    reducers = [curve.reducer for curve in result.curves]
    learners = [curve.learner for curve in result.curves]
    return _summarize_context(result) | {
        "estimator_type": formatting.format_estimator_type(result.data),
        "method_table": tables.build_method_table(result),
        "has_reduced_candidates": text.has_reduced_candidates(result),
        "glossary": build_glossary(result.data, reducers + learners),
    }


def _build_search_frames(result: RunResult) -> dict[str, Records]:
    records = [
        to_builtin_types(replace(curve, points=UNSET)) | to_builtin_types(point)
        for curve in result.curves
        for point in curve.points
    ]
    return {"search": records}


def _summarize_features(result: RunResult) -> TemplateContext:
    return summarize_feature_list(result) | {
        "metric_name": formatting.format_metric_name(result),
        "stability": text.describe_stability(result),
        "has_q_values": bool(text.format_significant_count(result)),
    }


def _summarize_dropped(result: RunResult) -> TemplateContext:
    return {
        "has_signal": text.has_signal(result),
        "dropped_count": result.n_features - len(result.features),
        "dropped_table": tables.build_dropped_table(result),
        "q_value_definition": describe_q_value(result),
    }


def _summarize_errors(result: RunResult) -> TemplateContext:
    confusion = result.confusion
    is_small_matrix = confusion and len(confusion.classes) <= _MAX_SMALL_MATRIX_CLASSES
    return _summarize_context(result) | {
        "decision_rule": text.describe_decision_rule(result),
        "is_small_matrix": bool(is_small_matrix),
        "confusion_matrix": confusion and tables.build_confusion_matrix(confusion),
        "frequent_confusion_table": confusion and tables.build_frequent_confusion_table(confusion),
        "class_table": tables.build_class_table(result),
        "largest_error_table": tables.build_largest_error_table(result),
        "other_scores": {
            metric: format(score, formatting.get_format_spec(result, metric))
            for metric, score in result.raw_metrics.items()
            if score is not None
        },
    }


def _build_error_frames(result: RunResult) -> dict[str, Records]:
    matrix = result.confusion or ConfusionMatrix([], [])
    residuals = result.residuals
    value_pairs = zip(residuals.actual, residuals.predicted, strict=True) if residuals else ()
    return {
        "classes": to_builtin_types(result.per_class),
        "confusion": [
            {"actual": actual, "predicted": predicted, "rows": count}
            for actual, counts in zip(matrix.classes, matrix.counts, strict=True)
            for predicted, count in zip(matrix.classes, counts, strict=True)
        ],
        "mistakes": to_builtin_types(result.mistakes),
        "residuals": [
            {"actual": actual, "predicted": predicted} for actual, predicted in value_pairs
        ],
    }


SECTIONS: list[Section[RunResult]] = [
    Section(
        name="sizes",
        is_shown=text.has_reduced_candidates,
        summarize=_summarize_sizes,
        build_charts=lambda result: {"sizes": charts.build_size_chart(result)},
        build_frames=lambda result: {"sizes": to_builtin_types(result.tradeoff)},
    ),
    Section(name="periods", is_shown=lambda result: result.periods, summarize=_summarize_periods),
    Section(
        name="methods",
        summarize=_summarize_methods,
        build_charts=charts.build_search_charts,
        build_frames=_build_search_frames,
    ),
    Section(
        name="information",
        summarize=lambda result: {"interpretation": text.describe_outlier_count(result)},
        build_charts=build_information_gain_charts,
    ),
    Section(
        name="columns",
        is_shown=terms.describe_needed_columns,
        summarize=terms.summarize_source_columns,
        build_frames=lambda result: {"columns": to_builtin_types(result.source_columns or [])},
    ),
    Section(
        name="terms",
        is_shown=lambda result: result.top_terms,
        summarize=terms.summarize_terms,
        build_frames=lambda result: {"terms": to_builtin_types(result.top_terms or [])},
    ),
    Section(
        name="features",
        is_shown=text.has_signal,
        summarize=_summarize_features,
        build_frames=lambda result: {"features": to_builtin_types(result.features)},
    ),
    Section(
        name="dropped",
        is_shown=lambda result: result.dropped,
        summarize=_summarize_dropped,
        build_frames=lambda result: {"dropped": to_builtin_types(result.dropped or [])},
    ),
    Section(
        name="errors",
        is_shown=text.has_signal,
        summarize=_summarize_errors,
        build_charts=lambda result: (
            charts.build_probability_charts(result) | charts.build_residual_charts(result)
        ),
        build_frames=_build_error_frames,
    ),
    Section(name="model", is_shown=text.has_signal, summarize=_summarize_context),
    WARNINGS_SECTION,
    DATA_SECTION,
    Section(
        name="repeat",
        summarize=lambda result: {
            "seed": result.validation.seed,
            "methods_paragraph": build_methods_paragraph(result),
        },
    ),
]

LAYOUT: ReportLayout[RunResult] = ReportLayout(
    sections=SECTIONS,
    summarize_header=_summarize_header,
    summarize_for_terminal=lambda result, _: summarize_for_terminal(result),
    summarize_for_notebook=_summarize_for_notebook,
    render_data_files=render_feature_files,
    data_file_names=[FEATURES_FILE],
    default_frame="features",
)
