"""The charts of `run`."""

from featsift.errors import format_count
from featsift.report.axes import Axis
from featsift.report.charts import Chart, Point, Series, build_score_axis, name_learner_charts
from featsift.report.formatting import (
    format_interval,
    format_metric_name,
    format_score,
    get_score_scale,
    truncate_text,
)
from featsift.report.run.text import format_interval_name, format_size, get_selected_size
from featsift.results.run import RunResult, ScoreCurve, TradeoffPoint

_MAX_AXIS_NAME_LENGTH = 24


def build_size_chart(result: RunResult) -> Chart:
    """Return the chart of the bias-corrected estimate at each subset size."""
    sizes = result.tradeoff
    points = [
        Point(
            size.n_features,
            size.estimate.value,
            f"{format_size(size)}: {format_interval(result, size.estimate)}",
            y_bounds=(size.estimate.low, size.estimate.high),
        )
        for size in sizes
    ]
    all_features = next(
        (size.estimate for size in sizes if size.level == "all"), result.all_features
    )
    reference_lines = [("All features", all_features.value)]
    bounds = [bound for size in sizes for bound in (size.estimate.low, size.estimate.high)]
    # A baseline far from the curve would compress the curve's part of the y axis.
    margin = 0.1 * get_score_scale(result)
    if min(bounds) - margin < result.guessing < max(bounds) + margin:
        reference_lines.append(("Dummy baseline", result.guessing))
    selected_point = None
    if selected := get_selected_size(result):
        label = f"Selected: {format_size(selected)}"
        selected_point = Point(selected.n_features, selected.estimate.value, label)
    return Chart(
        "Bias-corrected score against the number of features",
        Axis(_format_size_label(sizes), is_logarithmic=True),
        build_score_axis(result, format_metric_name(result, capitalize=True)),
        [Series("Best at each size, with 95% confidence interval", points)],
        reference_lines,
        selected_point,
    )


def build_period_chart(result: RunResult) -> Chart:
    periods = result.periods or []
    points = [
        Point(
            index,
            period.score,
            f"{period.start} to {period.end}: {format_score(result, period.score)} on "
            f"{format_count(period.n_rows, 'row')}",
        )
        for index, period in enumerate(periods)
        if period.score is not None
    ]
    tick_labels = [period.start.partition("T")[0] for period in periods]
    if len(set(tick_labels)) < len(tick_labels):
        tick_labels = [period.start.replace("T", " ") for period in periods]
    reference_lines = [("Estimate", result.estimate.value)]
    if result.horizon:
        # Dash patterns alternate, so both bounds get the same one.
        reference_lines.insert(0, (format_interval_name(result), result.estimate.low))
        reference_lines.append(("", result.estimate.high))
    return Chart(
        "The score in each period",
        Axis("Start of the period", categories=tick_labels),
        build_score_axis(result, format_metric_name(result, capitalize=True)),
        [Series("Trained on earlier rows", points)],
        reference_lines,
    )


def build_search_charts(result: RunResult) -> dict[str, Chart]:
    """Return a chart for each learner, with the uncorrected score of each reducer and size."""
    reduced_curves = [curve for curve in result.curves if curve.reducer != "none"]
    reducers = list(dict.fromkeys(curve.reducer for curve in reduced_curves))
    all_points = [point for curve in result.curves for point in curve.points]
    max_row_count = max(point.n_rows for point in all_points)
    scores = [point.value for point in all_points]
    sizes = [point.n_features for curve in reduced_curves for point in curve.points]

    def build_series(curve: ScoreCurve) -> Series:
        points = [
            Point(
                point.n_features,
                point.value,
                f"{curve.reducer}, {format_count(point.n_features, curve.unit)}: "
                f"{format_score(result, point.value)} on {format_count(point.n_rows, 'row')}",
                is_hollow=point.n_rows < max_row_count,
            )
            for point in curve.points
        ]
        return Series(curve.reducer, points, style_index=reducers.index(curve.reducer))

    charts = {
        learner: Chart(
            f"Uncorrected search scores of {learner}",
            Axis(_format_size_label(reduced_curves), is_logarithmic=True, included_values=sizes),
            build_score_axis(result, f"{learner}: uncorrected {result.metric}", scores),
            [build_series(curve) for curve in reduced_curves if curve.learner == learner],
            [
                ("All features", curve.points[0].value)
                for curve in result.curves
                if curve.reducer == "none" and curve.learner == learner
            ],
        )
        for learner in dict.fromkeys(curve.learner for curve in reduced_curves)
    }
    return name_learner_charts("search", charts)


def build_probability_charts(result: RunResult) -> dict[str, Chart]:
    """Return the precision-recall curve and the calibration curve of a binary target."""
    decision = result.decision
    if not decision or decision.positive is None:
        return {}
    if not (result.precision_recall and result.calibration):
        return {}
    label = truncate_text(decision.positive, _MAX_AXIS_NAME_LENGTH)
    positive_counts = result.per_class[1]
    curve_points = [
        Point(
            point.recall,
            point.precision,
            f"Threshold {point.threshold:.3g}: precision {point.precision:.0%}, "
            f"recall {point.recall:.0%}",
        )
        for point in result.precision_recall
    ]
    operating_point = None
    if positive_counts.predicted and positive_counts.rows:
        recall = positive_counts.right / positive_counts.rows
        precision = positive_counts.right / positive_counts.predicted
        operating_point = Point(recall, precision, f"Threshold {decision.threshold:.3g}")
    calibration_points = [
        Point(
            calibration_bin.predicted,
            calibration_bin.actual,
            f"{format_count(calibration_bin.rows, 'row')}: "
            f"{calibration_bin.predicted:.1%} predicted, "
            f"{calibration_bin.actual:.1%} observed",
        )
        for calibration_bin in result.calibration
    ]
    limit = max(max(point.x, point.y) for point in calibration_points)
    diagonal = [Point(0, 0), Point(limit, limit)]
    prevalence = positive_counts.rows / sum(counts.rows for counts in result.per_class)
    return {
        "precision-recall": Chart(
            f"Precision against recall for {label}",
            _build_percentage_axis("Recall"),
            _build_percentage_axis(f"Precision for {label}"),
            [Series("", curve_points, has_markers=len(curve_points) < 10)],
            [("Dummy baseline", prevalence)],
            operating_point,
        ),
        "calibration": Chart(
            f"Calibration curve for {label}",
            _build_percentage_axis("Predicted probability", limit),
            _build_percentage_axis(f"Observed fraction of {label}", limit),
            [
                Series("Perfect calibration", diagonal, style_index=1, has_markers=False),
                Series("Model", calibration_points),
            ],
        ),
    }


def build_residual_charts(result: RunResult) -> dict[str, Chart]:
    """Return a regression's charts of predicted values and residuals.

    There are none for the result in a model file, which stores no rows.
    """
    if not result.residuals or not result.residuals.actual:
        return {}
    actual = result.residuals.actual
    predicted = result.residuals.predicted
    target = truncate_text(result.data.target or "value", _MAX_AXIS_NAME_LENGTH)
    residuals = [value - prediction for value, prediction in zip(actual, predicted, strict=True)]
    value_range = [min(actual + predicted), max(actual + predicted)]
    magnitude = max(map(abs, value_range))
    max_residual = max(map(abs, residuals))
    diagonal = [Point(value, value) for value in value_range]

    def build_scatter(x_values: list[float], y_values: list[float]) -> Series:
        points = list(map(Point, x_values, y_values, strict=True))
        return Series("Row", points, has_line=False, is_dense=True)

    return {
        "predicted": Chart(
            f"Predicted against actual {target}",
            Axis.from_magnitude(f"Actual {target}", magnitude, value_range),
            Axis.from_magnitude(f"Predicted {target}", magnitude, value_range),
            [
                build_scatter(actual, predicted),
                Series("Perfect prediction", diagonal, style_index=1, has_markers=False),
            ],
        ),
        "residuals": Chart(
            f"Residuals against predicted {target}",
            Axis.from_magnitude(f"Predicted {target}", magnitude),
            Axis.from_magnitude(
                "Residual: actual − predicted", max_residual, [-max_residual, max_residual]
            ),
            [build_scatter(predicted, residuals)],
            [("Zero residual", 0.0)],
        ),
    }


def _build_percentage_axis(label: str, limit: float = 1) -> Axis:
    return Axis(label, tick_format=".0%", included_values=[0, limit])


def _format_size_label(entries: list[TradeoffPoint] | list[ScoreCurve]) -> str:
    units = sorted({f"{entry.unit}s" for entry in entries}, reverse=True)
    return f"Number of {' or '.join(units)} (log scale)"
