"""The feature list of `run` and `rank`: its table, its explanatory notes and features.csv."""

from collections.abc import Sequence
from dataclasses import replace

from featsift.errors import format_names
from featsift.io.output.writers import format_csv
from featsift.report.formatting import (
    format_interval_bounds,
    format_p_value,
    format_score,
    truncate_text,
)
from featsift.report.records import to_csv_value
from featsift.report.sections import TemplateContext
from featsift.report.tables import Table, TableCell, TableColumn, build_numeric_cell
from featsift.results.rank import RankedFeature, RankResult
from featsift.results.run import Q_VALUE_THRESHOLD, DroppedFeature, RunResult, SelectedFeature
from featsift.stats.intervals import Interval

FEATURES_FILE = "features.csv"
_MAX_LISTED_FEATURES = 2000


def summarize_feature_list(result: RunResult | RankResult) -> TemplateContext:
    """Return the variables of `feature_list.html`."""
    return {
        "feature_table": _build_feature_table(result),
        "order_note": _describe_feature_order(result),
        "q_value_definition": describe_q_value(result),
    }


def render_feature_files(result: RunResult | RankResult) -> dict[str, str]:
    """Return features.csv, with every column even if no feature has a value in it."""
    record_type = SelectedFeature if isinstance(result, RunResult) else RankedFeature
    header = [
        name for name in record_type.__struct_fields__ if name not in ("loss_without", "word")
    ]
    rows = [
        [rank, *(to_csv_value(getattr(feature, name)) for name in header)]
        for rank, feature in enumerate(result.features, start=1)
    ]
    if isinstance(result, RunResult):
        header += [f"loss_without_{key}" for key in ("value", "low", "high")]
        for row, feature in zip(rows, result.features, strict=True):
            importance = feature.loss_without
            row += [importance.value, importance.low, importance.high] if importance else [None] * 3
    return {FEATURES_FILE: format_csv(["rank", *header], rows)}


def get_covariate_names(result: RunResult | RankResult) -> list[str]:
    """Return the columns that the univariate tests are adjusted for."""
    if isinstance(result, RankResult):
        return result.adjusted or []
    return result.given.adjusted if result.given else []


def format_score_note(feature: RankedFeature) -> str:
    """Return why the rank of `feature` does not follow from its score, or ""."""
    if feature.gap_score is not None:
        return f"missingness {feature.gap_score:.3g}"
    return "by chance" if feature.by_chance else ""


def describe_q_value(result: RunResult | RankResult) -> str:
    """Return the definition of the q-value, as a predicate that follows "q"."""
    covariates = get_covariate_names(result)
    scope = f"adjusted for {format_names(covariates)}" if covariates else "in a univariate test"
    return (
        f"measures whether the feature is associated with the target, {scope}. It is the p-value "
        f"corrected for testing all {result.n_features:,} features: of those with q up to "
        f"{Q_VALUE_THRESHOLD}, in bold, about {Q_VALUE_THRESHOLD:.0%} or fewer are false "
        "discoveries."
    )


def build_q_value_cell(feature: SelectedFeature | RankedFeature | DroppedFeature) -> TableCell:
    q_value = feature.q_value or 1.0
    note = f"p {format_p_value(feature.p_value or 1.0)}"
    return TableCell(
        format_p_value(q_value), q_value, note=note, is_bold=q_value <= Q_VALUE_THRESHOLD
    )


def _describe_feature_order(result: RunResult | RankResult) -> str:
    """Return why the features are not in descending order of score, or "" if they are."""
    features = result.features[:_MAX_LISTED_FEATURES]
    scores = [feature.score for feature in features if feature.score is not None]
    if scores == sorted(scores, reverse=True):
        return ""
    if isinstance(result, RankResult) and any(map(format_score_note, result.features)):
        return (
            "A feature is listed last if chance explains its score, given its number of distinct "
            "values. If its missing values are more informative than its observed values, it is "
            "ranked by the score of missingness."
        )
    if result.data.multi_label:
        return (
            "The labels’ rankings are merged round-robin: each label’s best feature, then each "
            "label’s second, and so on. A feature’s score is its highest for any label."
        )
    return "The features are listed in order of selection, which need not follow their scores."


def _build_feature_table(result: RunResult | RankResult) -> Table:
    """Return the table of features, without the optional columns that carry no information."""
    features: Sequence[SelectedFeature | RankedFeature] = result.features[:_MAX_LISTED_FEATURES]
    selected = [feature for feature in features if isinstance(feature, SelectedFeature)]
    scorer = result.scored_by if isinstance(result, RunResult) else result.method
    columns = {
        TableColumn("#", is_numeric=True): [
            build_numeric_cell(index + 1, ",") for index in range(len(features))
        ],
        TableColumn("Feature"): list(map(_build_name_cell, features)),
    }
    if any(feature.q_value is not None for feature in features):
        columns[TableColumn("q", is_numeric=True)] = list(map(build_q_value_cell, features))
    if isinstance(result, RunResult) and any(feature.loss_without for feature in selected):
        columns[TableColumn("Permutation importance", is_numeric=True)] = [
            _build_importance_cell(result, feature.loss_without) for feature in selected
        ]
    columns[TableColumn(f"Score ({scorer})", is_numeric=True)] = [
        _build_score_cell(feature) for feature in features
    ]
    columns[TableColumn("Direction", is_searchable=False)] = [
        TableCell(truncate_text(feature.direction)) for feature in features
    ]
    if len({feature.kind for feature in selected}) > 1:
        columns[TableColumn("Kind", is_searchable=False)] = [
            TableCell(feature.kind) for feature in selected
        ]
    if any(feature.frequency is not None for feature in selected):
        columns[TableColumn("Selection frequency", is_numeric=True)] = [
            TableCell(f"{feature.frequency:.0%}", feature.frequency, has_bar=True)
            for feature in selected
        ]
    if any(feature.stand_ins for feature in selected):
        columns[TableColumn("Correlated substitutes")] = [
            TableCell(", ".join(map(truncate_text, feature.stand_ins))) for feature in selected
        ]
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def _build_name_cell(feature: SelectedFeature | RankedFeature) -> TableCell:
    """Return the name of `feature`. A character n-gram is displayed under its word."""
    if isinstance(feature, SelectedFeature) and feature.word:
        return TableCell(truncate_text(feature.word), note=truncate_text(feature.name))
    return TableCell(truncate_text(feature.name))


def _build_importance_cell(result: RunResult, importance: Interval | None) -> TableCell:
    if importance is None:
        return TableCell("")
    return TableCell(
        format_score(result, importance.value, signed=True),
        importance.value,
        note=format_interval_bounds(result, importance, signed=True),
        is_bold=importance.low > 0,
    )


def _build_score_cell(feature: SelectedFeature | RankedFeature) -> TableCell:
    is_large = feature.score is not None and 99.5 <= abs(feature.score) < 1e9
    cell = build_numeric_cell(feature.score, ",.0f" if is_large else "#.3g")
    if isinstance(feature, RankedFeature):
        return replace(cell, note=format_score_note(feature))
    return cell
