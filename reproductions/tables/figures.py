"""Figures 1 to 4, which plot accuracy against subset size."""

from matplotlib.figure import Figure
from tables.results import Results


def draw_figure(results: Results, reducer: str) -> Figure:
    """Return the plot of each learner's accuracy with `reducer`."""
    figure = Figure(figsize=(8, 4.5))
    curves = results.get_curves(reducer)
    axes = figure.subplots()
    for name, marker in zip(curves, "os^vDP", strict=True):
        (line,) = axes.plot(curves[name], marker=marker, markersize=4, label=name)
        for select_on_all_rows in (True, False) if reducer == "ig" else ():
            wrapper = results.get_wrapper_scores(select_on_all_rows).loc[name]
            color = line.get_color()
            face_color = "none" if select_on_all_rows else color
            axes.plot(
                wrapper.n_features,
                wrapper.score,
                "*",
                ms=13,
                color=color,
                markerfacecolor=face_color,
            )
    if reducer == "ig":
        axes.plot([], "k*", ms=10, label="Wrapper, inside the folds")
        axes.plot([], "k*", ms=10, markerfacecolor="none", label="Wrapper, on all rows")
    unit = "Features" if reducer == "ig" else "Components"
    axes.set(xscale="log", xlabel=unit, ylabel="Accuracy (%)")
    ticks = [1, 2, 5, 10, 20, 50, 100]
    axes.set_xticks(ticks, map(str, ticks))
    axes.invert_xaxis()  # as in the paper
    axes.grid(alpha=0.3)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure
