"""Line and scatter charts with confidence bands, rendered as SVG at any width."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Protocol

from featsift.report import svg
from featsift.report.axes import Axis, Scale
from featsift.report.formatting import ScoredResult, get_score_scale

WIDE_WIDTH = 820
NARROW_WIDTH = 390
_LEFT_MARGIN = 44
_RIGHT_MARGIN = 14
_LEGEND_ROW_HEIGHT = 19
_DASH_PATTERNS = ("6 4", "1.5 3.5")

type _PixelTransform = Callable[[float, float], tuple[float, float]]


class Drawing(Protocol):
    def render_svg(self, width: int = WIDE_WIDTH) -> str: ...


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    tooltip: str = ""
    _: KW_ONLY
    y_bounds: tuple[float, float] | None = None
    is_hollow: bool = False


@dataclass(frozen=True)
class Series:
    label: str
    points: Sequence[Point]
    _: KW_ONLY
    style_index: int = 0
    has_line: bool = True
    has_markers: bool = True
    is_dense: bool = False
    """Whether to draw small translucent dots instead of markers."""


@dataclass(frozen=True)
class Chart:
    title: str
    x_axis: Axis
    y_axis: Axis
    series: Sequence[Series]
    reference_lines: Sequence[tuple[str, float]] = ()
    """The label and the y value of each horizontal line."""
    highlighted_point: Point | None = None
    """It is circled, and labelled with its tooltip."""

    def render_svg(self, width: int = WIDE_WIDTH) -> str:
        points = [point for series in self.series for point in series.points]
        y_values = [value for point in points for value in point.y_bounds or [point.y]]
        x_scale = self.x_axis.build_scale([point.x for point in points])
        y_scale = self.y_axis.build_scale([*y_values, *(y for _, y in self.reference_lines)])
        top = 50 if self.highlighted_point else 32
        right = width - _RIGHT_MARGIN
        bottom = top + (250 if width > NARROW_WIDTH else 200)

        def to_pixels(x: float, y: float) -> tuple[float, float]:
            return (
                _LEFT_MARGIN + x_scale.normalize(x) * (right - _LEFT_MARGIN),
                bottom - y_scale.normalize(y) * (bottom - top),
            )

        elements = [
            svg.draw_text(0, 10, self.y_axis.label, color=svg.TEXT_COLOR, is_bold=True),
            *_draw_grid(x_scale, y_scale, to_pixels),
            svg.draw_text((_LEFT_MARGIN + right) / 2, bottom + 35, self.x_axis.label, "middle"),
        ]
        for index, (_, y) in enumerate(self.reference_lines):
            endpoints = [to_pixels(x_scale.low, y), to_pixels(x_scale.high, y)]
            elements.append(_draw_reference_line(endpoints, _DASH_PATTERNS[index % 2]))
        for series in self.series:
            elements += _draw_series(series, to_pixels)
        if self.highlighted_point:
            elements += _draw_highlight(self.highlighted_point, to_pixels, top, width)
        legend, height = self._draw_legend(width, bottom + 60)
        return svg.render_document(self.title, width, height, [*elements, *legend])

    def _draw_legend(self, width: int, y: float) -> tuple[list[str], float]:
        """Return the elements of a legend that starts at `y`, and the chart's total height."""
        entries: list[tuple[str, int | str]] = [
            (series.label, series.style_index) for series in self.series if series.label
        ]
        entries += [
            (label, _DASH_PATTERNS[index % 2])
            for index, (label, _) in enumerate(self.reference_lines)
            if label
        ]
        elements = []
        x = float(_LEFT_MARGIN)
        for label, style in entries:
            entry_width = 40 + svg.CHARACTER_WIDTH * len(label)
            if x > _LEFT_MARGIN and x + entry_width - 14 > width:
                x = _LEFT_MARGIN
                y += _LEGEND_ROW_HEIGHT
            if isinstance(style, str):
                elements.append(_draw_reference_line([(x, y), (x + 18, y)], style))
            else:
                elements.append(svg.draw_marker(x + 11, y, style))
            elements.append(svg.draw_text(x + 24, y, label))
            x += entry_width
        return elements, y + 12 if entries else y - 14


def build_score_axis(
    result: ScoredResult, label: str, included_values: Sequence[float] = ()
) -> Axis:
    return Axis.from_magnitude(label, get_score_scale(result), included_values)


def name_learner_charts(prefix: str, charts_by_learner: dict[str, Chart]) -> dict[str, Chart]:
    """Return the charts under unique names that are valid file stems, such as `levels-knn-k-3`."""
    charts: dict[str, Chart] = {}
    for learner, chart in charts_by_learner.items():
        name = "-".join([prefix, *re.findall(r"[a-z0-9]+", learner.lower()[:60])])
        charts[f"{name}-{len(charts) + 1}" if name in charts else name] = chart
    return charts


def _draw_reference_line(endpoints: list[tuple[float, float]], dash_pattern: str) -> str:
    return svg.draw_line(endpoints, svg.MUTED_COLOR, 1.4, dash_pattern)


def _draw_grid(x_scale: Scale, y_scale: Scale, to_pixels: _PixelTransform) -> Iterator[str]:
    for value, label in y_scale.ticks:
        x, y = to_pixels(x_scale.low, value)
        yield svg.draw_line([(x, y), to_pixels(x_scale.high, value)], svg.GRID_COLOR)
        yield svg.draw_text(x - 7, y, label, "end")
    right_edge = to_pixels(x_scale.high, y_scale.low)[0] + _RIGHT_MARGIN
    min_label_x = 0.0
    for value, label in x_scale.ticks:
        x, y = to_pixels(value, y_scale.low)
        half_width = svg.CHARACTER_WIDTH * len(label) / 2
        yield svg.draw_line([(x, y), (x, y + 4)], svg.MUTED_COLOR)
        if x - half_width >= min_label_x:
            yield svg.draw_text(min(x, right_edge - half_width), y + 15, label, "middle")
            min_label_x = x + half_width + 6


def _draw_series(series: Series, to_pixels: _PixelTransform) -> Iterator[str]:
    color = svg.get_series_color(series.style_index)
    positions = [to_pixels(point.x, point.y) for point in series.points]
    bounds = [
        [to_pixels(point.x, bound) for bound in point.y_bounds]
        for point in series.points
        if point.y_bounds
    ]
    if len(bounds) == 1:
        yield svg.draw_line(bounds[0], color)
    elif bounds:
        yield svg.draw_area([low for low, _ in bounds] + [high for _, high in bounds[::-1]], color)
    if series.has_line:
        yield svg.draw_line(positions, color, 1.8)
    if series.is_dense:
        yield svg.draw_dots(positions, color)
    elif series.has_markers:
        for point, (x, y) in zip(series.points, positions, strict=True):
            yield svg.draw_marker(x, y, series.style_index, point.tooltip, point.is_hollow)


def _draw_highlight(point: Point, to_pixels: _PixelTransform, top: float, width: int) -> list[str]:
    x, y = to_pixels(point.x, point.y)
    half_width = svg.CHARACTER_WIDTH * len(point.tooltip) / 2 + 4
    label_x = min(max(x, half_width), width - half_width)
    return [
        svg.draw_line([(x, top - 10), (x, y - 8)], svg.TEXT_COLOR),
        svg.draw_ring(x, y),
        svg.draw_text(label_x, top - 19, point.tooltip, "middle", svg.TEXT_COLOR, is_bold=True),
    ]
