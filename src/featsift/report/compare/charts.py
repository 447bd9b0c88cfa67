"""The charts of `compare`. Each builder returns at most one chart for each learner."""

from collections.abc import Callable

from featsift.report.axes import Axis
from featsift.report.charts import Chart, Point, Series, build_score_axis, name_learner_charts
from featsift.report.compare.grid import ComparisonGrid, get_configuration_key
from featsift.report.compare.text import format_configuration, format_reducer, format_removed_size
from featsift.report.formatting import format_metric_name, format_score, get_metric_sign
from featsift.results.compare import CompareResult, MeanScore


def build_size_charts(result: CompareResult) -> dict[str, Chart]:
    """Return the charts of the mean score against the subset size."""
    grid = ComparisonGrid(result)
    is_ablation = all(mean.is_ablation for mean in grid.reduced_means)
    sorted_means = sorted(grid.reduced_means, key=grid.compute_mean_size, reverse=is_ablation)
    means_by_size = {mean.level: mean for mean in sorted_means}
    sizes = list(means_by_size)
    if is_ablation:
        removed_sizes = list(map(format_removed_size, means_by_size.values()))
        axis = Axis("Best features removed", categories=removed_sizes)
    elif any(scored.variance is not None for scored in result.cells):
        axis = Axis("Features or components kept", categories=sizes)
    else:
        axis = Axis("Features kept", categories=sizes)
    charts = _build_learner_charts(
        result, grid, grid.reduced_means, axis, lambda mean: sizes.index(mean.level)
    )
    return name_learner_charts("levels", charts)


def build_variance_charts(result: CompareResult) -> dict[str, Chart]:
    """Return the charts of the projections' mean score against their explained variance."""
    grid = ComparisonGrid(result)
    variances = {
        mean: variance
        for mean in grid.means
        if (variance := grid.compute_explained_variance(mean)) is not None
    }
    included_values = [0.5, 1, *variances.values()]
    axis = Axis("Explained variance", tick_format=".0%", included_values=included_values)
    charts = _build_learner_charts(result, grid, list(variances), axis, variances.__getitem__)
    return name_learner_charts("variance", charts)


def build_outlier_charts(result: CompareResult) -> dict[str, Chart]:
    """Return the charts of each data set's gain from reduction against its Outlier Count."""
    grid = ComparisonGrid(result)
    sign = get_metric_sign(result)
    outlier_counts = {dataset.name: dataset.outlier_count for dataset in result.datasets}
    correlations = {get_configuration_key(entry): entry.r for entry in result.outlier_correlations}
    candidates = [
        mean
        for mean in grid.reduced_means
        if get_configuration_key(mean) in correlations and not mean.is_ablation
    ]
    charts = {}
    for learner in grid.learners:
        means = [mean for mean in candidates if mean.learner == learner]
        if not means or not (all_features := grid.find_all_features_mean(learner)):
            continue
        best = max(means, key=lambda mean: sign * mean.score)
        all_features_scores = grid.get_dataset_scores(all_features)
        points = []
        for name, scored in grid.get_dataset_scores(best).items():
            if name in all_features_scores:
                gain = sign * (scored.score - all_features_scores[name].score)
                tooltip = f"{name}: {format_score(result, gain, signed=True)}"
                points.append(Point(outlier_counts[name], gain, tooltip))
        correlation = correlations[get_configuration_key(best)]
        charts[learner] = Chart(
            f"Outlier Count against the gain of {format_configuration(best)}",
            Axis("Outlier Count"),
            build_score_axis(result, f"Gain of {format_configuration(best)}"),
            [Series(f"Data set (r = {correlation:.2f})", points, has_line=False)],
            [("No gain", 0.0)],
        )
    return name_learner_charts("outliers", charts)


def _build_learner_charts(
    result: CompareResult,
    grid: ComparisonGrid,
    means: list[MeanScore],
    x_axis: Axis,
    get_x: Callable[[MeanScore], float],
) -> dict[str, Chart]:
    """Return a chart of `means` for each learner, with a series for each reducer."""
    reducers = list(dict.fromkeys(map(format_reducer, grid.reduced_means)))
    scores = [mean.score for mean in means] + [
        mean.score for mean in grid.means if mean.uses_all_features
    ]
    charts = {}
    for learner in dict.fromkeys(mean.learner for mean in means):
        points_by_reducer: dict[str, list[Point]] = {}
        for mean in sorted((mean for mean in means if mean.learner == learner), key=get_x):
            tooltip = f"{format_configuration(mean)}: {format_score(result, mean.score)}"
            point = Point(get_x(mean), mean.score, tooltip)
            points_by_reducer.setdefault(format_reducer(mean), []).append(point)
        all_features = grid.find_all_features_mean(learner)
        y_label = f"{learner}: {format_metric_name(result)}"
        charts[learner] = Chart(
            f"{y_label} against {x_axis.label.lower()}",
            x_axis,
            build_score_axis(result, y_label, scores),
            [
                Series(reducer, points_by_reducer[reducer], style_index=index)
                for index, reducer in enumerate(reducers)
                if reducer in points_by_reducer
            ],
            [("All features", all_features.score)] if all_features else [],
        )
    return charts
