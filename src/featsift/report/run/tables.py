"""The tables on the page of `run`."""

from msgspec.structs import astuple

from featsift.errors import format_count
from featsift.report.feature_list import build_q_value_cell
from featsift.report.formatting import (
    format_interval_bounds,
    format_metric_name,
    format_score,
    get_format_spec,
    get_metric_sign,
    get_score_scale,
    truncate_text,
)
from featsift.report.run.text import format_size, get_selected_size
from featsift.report.tables import (
    Table,
    TableCell,
    build_numeric_cell,
    build_numeric_columns,
    build_text_columns,
    compute_shade,
)
from featsift.results.run import ConfusionMatrix, CurvePoint, RunResult, TradeoffPoint
from featsift.stats.intervals import Interval

_MAX_MATRIX_CLASSES = 26
_MAX_MATRIX_HEADER_LENGTH = 40
_MAX_LISTED_CONFUSIONS = 10


def build_size_table(result: RunResult) -> Table:
    selected = get_selected_size(result)

    def build_difference_cell(size: TradeoffPoint) -> TableCell:
        if size is selected:
            return TableCell("selected", 0.0, is_bold=True)
        # Subtracting from 0.0 avoids a negative zero.
        gain = Interval(0.0 - size.cost.value, 0.0 - size.cost.high, 0.0 - size.cost.low)
        bounds = format_interval_bounds(result, gain, signed=True)
        return TableCell(format_score(result, gain.value, signed=True), gain.value, note=bounds)

    def build_row(size: TradeoffPoint) -> list[TableCell]:
        bounds = format_interval_bounds(result, size.estimate)
        row = [
            TableCell(format_size(size), size.n_features),
            TableCell(size.learner + ("" if size.reducer == "none" else f", {size.reducer}")),
            TableCell(format_score(result, size.estimate.value), note=bounds),
        ]
        return [*row, build_difference_cell(size)] if selected else row

    columns = [*build_text_columns("Size", "Best method"), *build_numeric_columns("Score")]
    if selected:
        columns += build_numeric_columns("Gain over selected")
    highlighted_index = result.tradeoff.index(selected) if selected else None
    return Table(columns, list(map(build_row, result.tradeoff)), highlighted_index)


def build_period_table(result: RunResult) -> Table:
    metric = format_metric_name(result, capitalize=True)
    return Table(
        [*build_text_columns("From", "To"), *build_numeric_columns("Rows", metric)],
        [
            [
                TableCell(period.start),
                TableCell(period.end),
                build_numeric_cell(period.n_rows, ","),
                build_numeric_cell(period.score, get_format_spec(result)),
            ]
            for period in result.periods or []
        ],
    )


def build_method_table(result: RunResult) -> Table:
    """Return the score of each reducer (rows) with each learner (columns)."""
    sign = get_metric_sign(result)
    points = _find_representative_points(result)
    max_row_count = max(point.n_rows for point, _ in points.values())
    scores = [sign * point.value for point, _ in points.values() if point.n_rows == max_row_count]
    reducers = sorted({reducer for reducer, _ in points}, key=lambda name: (name == "none", name))
    learners = sorted({learner for _, learner in points})

    def build_cell(reducer: str, learner: str) -> TableCell:
        if (reducer, learner) not in points:
            return TableCell("")
        point, unit = points[reducer, learner]
        score = format_score(result, point.value)
        if point.n_rows < max_row_count:
            return TableCell(f"({score})", note="pruned")
        return TableCell(
            score,
            note="" if reducer == "none" else format_count(point.n_features, unit),
            shade=compute_shade(sign * point.value, scores, get_score_scale(result)),
            is_bold=reducer == result.choice.reducer and learner == result.choice.learner,
        )

    return Table(
        [*build_text_columns("Reducer"), *build_numeric_columns(*learners)],
        [
            [
                TableCell("all features" if reducer == "none" else reducer),
                *(build_cell(reducer, learner) for learner in learners),
            ]
            for reducer in reducers
        ],
    )


def _find_representative_points(result: RunResult) -> dict[tuple[str, str], tuple[CurvePoint, str]]:
    """Return one point and its size's unit for each pair of reducer and learner.

    That is the selected size for the selected pair. For any other pair it is the size with the
    best pessimistic confidence bound, since pruned sizes were scored on few rows.
    """
    sign = get_metric_sign(result)
    points = {
        (curve.reducer, curve.learner): (
            max(curve.points, key=lambda point: min(sign * point.low, sign * point.high)),
            curve.unit,
        )
        for curve in result.curves
    }
    selected_pair = (result.choice.reducer, result.choice.learner)
    selected_size = get_selected_size(result)
    for curve in result.curves:
        if selected_size and (curve.reducer, curve.learner) == selected_pair:
            for point in curve.points:
                if point.n_features == selected_size.n_features:
                    points[selected_pair] = (point, curve.unit)
    return points


def build_dropped_table(result: RunResult) -> Table:
    rows = [
        [TableCell(truncate_text(feature.name)), build_q_value_cell(feature)]
        for feature in result.dropped or []
    ]
    return Table([*build_text_columns("Feature"), *build_numeric_columns("q")], rows)


def build_confusion_matrix(matrix: ConfusionMatrix) -> Table | None:
    """Return None for too many classes. Columns are numbered if the class names do not fit."""
    if len(matrix.classes) > _MAX_MATRIX_CLASSES:
        return None
    row_labels = [truncate_text(name, 32) for name in matrix.classes]
    column_labels = row_labels
    if sum(len(label) + 3 for label in row_labels) > _MAX_MATRIX_HEADER_LENGTH:
        column_labels = [str(index + 1) for index in range(len(row_labels))]
        row_labels = [f"{index + 1}. {label}" for index, label in enumerate(row_labels)]

    def build_row(actual_index: int, counts: list[int]) -> list[TableCell]:
        cells = [TableCell(row_labels[actual_index])]
        for predicted_index, count in enumerate(counts):
            intensity = (0.15 + 0.85 * count / sum(counts)) if count else 0.0
            shade = intensity if predicted_index == actual_index else -intensity
            cells.append(TableCell(f"{count:,}" if count else "·", shade=shade))
        return cells

    return Table(
        [*build_text_columns("Actual ↓  Predicted →"), *build_numeric_columns(*column_labels)],
        [build_row(index, counts) for index, counts in enumerate(matrix.counts)],
    )


def build_frequent_confusion_table(matrix: ConfusionMatrix) -> Table:
    confusions = [
        (matrix.classes[actual_index], matrix.classes[predicted_index], count)
        for actual_index, counts in enumerate(matrix.counts)
        for predicted_index, count in enumerate(counts)
        if count and actual_index != predicted_index
    ]
    confusions.sort(key=lambda confusion: -confusion[2])
    return Table(
        [*build_text_columns("Actual", "Predicted"), *build_numeric_columns("Rows")],
        [
            [TableCell(actual), TableCell(predicted), build_numeric_cell(count, ",")]
            for actual, predicted, count in confusions[:_MAX_LISTED_CONFUSIONS]
        ],
    )


def build_class_table(result: RunResult) -> Table:
    def build_fraction_cell(numerator: int, denominator: int) -> TableCell:
        if not denominator:
            return TableCell("")
        fraction = numerator / denominator
        return TableCell(f"{fraction:.0%}", fraction, has_bar=True)

    heading = "Label" if result.data.multi_label else "Class"
    return Table(
        [*build_text_columns(heading), *build_numeric_columns("Rows", "Recall", "Precision")],
        [
            [
                TableCell(truncate_text(counts.name)),
                build_numeric_cell(counts.rows, ","),
                build_fraction_cell(counts.right, counts.rows),
                build_fraction_cell(counts.right, counts.predicted),
            ]
            for counts in result.per_class
        ],
    )


def build_largest_error_table(result: RunResult) -> Table:
    headings = ["Row", "Actual", "Predicted"]
    if any(error.excerpt for error in result.mistakes):
        headings.append("Excerpt")
    rows = [
        [
            TableCell(truncate_text(text, 160) or "(none)")
            for text in astuple(error)[: len(headings)]
        ]
        for error in result.mistakes
    ]
    return Table(build_text_columns(*headings), rows)
