"""Figures 1 to 9 of the text paper."""

from collections.abc import Iterator
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure
from text.results import LEARNERS, Grid, Results

_SIZE_AXIS_LABEL = "Features kept (%)"
_TASK_AXIS_LABEL = "Tasks, in order of Outlier Count"


def draw_figures(results: Results) -> Iterator[tuple[str, Figure]]:
    """Yield the caption and the plot of each figure."""
    words = results.words
    curves = {
        name: pd.Series(curve["gains"], curve["ranks"]) for name, curve in results.curves.items()
    }
    yield (
        "Features by information gain",
        _draw_line_chart(curves, "Rank", "IG (bits)", show_markers=False),
    )

    corpora = {
        f"{name} ({grid.result['metric']})": _get_curve(grid)
        for name, grid in results.corpora.items()
    }
    yield (
        "The SVM with IG on three standard corpora",
        _draw_line_chart(corpora, _SIZE_AXIS_LABEL, "Score"),
    )
    yield "The SVM's gain from feature selection", _draw_gains(words)

    order = words.outlier_counts.sort_values(kind="stable").index
    all_words_scores = {
        name: words.get_scores(learner, "all")[order].set_axis(range(1, len(order) + 1))
        for learner, name in LEARNERS.items()
    }
    yield (
        "The three learners with all words",
        _draw_line_chart(all_words_scores, _TASK_AXIS_LABEL, "Accuracy", is_logarithmic=False),
    )

    for caption, grid, axis in [
        ("A bag of words", words, _SIZE_AXIS_LABEL),
        ("All words, and WordNet concepts", results.wordnet, "Concepts kept (%)"),
    ]:
        lines = {name: _get_curve(grid, learner) for learner, name in LEARNERS.items()}
        yield caption, _draw_line_chart(lines, axis, "Mean accuracy")

    for learner in ("svm", "c45"):
        lines = {
            name: _get_curve(words, learner, name) for name in words.configurations.reducer.unique()
        }
        yield (
            f"{LEARNERS[learner]} with each filter",
            _draw_line_chart(lines, _SIZE_AXIS_LABEL, "Mean accuracy"),
        )

    means = results.ablation.get_means()
    remaining_scores = means.rename(lambda size: 0.0 if size == "all" else _parse_percent(size))
    lines = {"SVM": remaining_scores, "Dummy baseline": pd.Series(remaining_scores[100], [0, 100])}
    axis = "Best features removed (%)"
    yield (
        "Removing the best features",
        _draw_line_chart(lines, axis, "Mean accuracy", is_logarithmic=False),
    )


def _parse_percent(size: str) -> float:
    return 100.0 if size == "all" else float(size.removeprefix("without-").removesuffix("%"))


def _get_curve(grid: Grid, learner: str = "svm", reducer: str = "ig") -> pd.Series:
    return grid.get_means(learner, reducer).rename(_parse_percent)


def _draw_line_chart(
    lines: dict[str, pd.Series],
    x_label: str,
    y_label: str,
    is_logarithmic: bool = True,
    show_markers: bool = True,
) -> Figure:
    figure = Figure(figsize=(7, 4))
    axes = figure.subplots()
    for (name, line), marker in zip(lines.items(), cycle("osD^v*")):
        axes.plot(
            line, label=name, marker=marker if show_markers else "", markersize=4, linewidth=1.2
        )
    axes.set(xlabel=x_label, ylabel=y_label, xscale="log" if is_logarithmic else "linear")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def _draw_gains(grid: Grid) -> Figure:
    sizes = [size for size in ("0.5%", "2%", "10%", "50%") if size in grid.get_means()]
    figure = Figure(figsize=(10, 3.2))
    panels = figure.subplots(1, len(sizes), sharey=True)
    for axes, size in zip(panels, sizes, strict=True):
        counts, gains = grid.outlier_counts.align(grid.compute_gain("svm", size))
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.scatter(counts, gains, s=10)
        axes.set(title=f"{size} kept, r = {counts.corr(gains):.2f}", xlabel="Outlier Count")
    panels[0].set_ylabel("Gain in accuracy")
    return figure
