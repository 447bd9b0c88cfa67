"""SVG primitives. Styles are attributes, so that a chart needs no stylesheet."""

from collections.abc import Iterable

from markupsafe import escape

from featsift.errors import escape_control_characters

TEXT_COLOR = "#1c2530"
MUTED_COLOR = "#5b6673"
GRID_COLOR = "#e4e8ec"
# The colorblind-safe palette of Okabe and Ito. Series also differ by marker shape.
_SERIES_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
CHARACTER_WIDTH = 6.6
_MARKER_PATHS = (
    "m-3.4 0a3.4 3.4 0 1 0 6.8 0a3.4 3.4 0 1 0-6.8 0z",
    "m-3-3h6v6h-6z",
    "m0-4.2l4 7h-8z",
    "m0-4.2l4.2 4.2-4.2 4.2-4.2-4.2z",
    "m0 4.2l4-7h-8z",
)


def render_document(title: str, width: float, height: float, elements: Iterable[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:g} {height:g}" '
        f'width="{width:g}" height="{height:g}" role="img" aria-label="{_escape_text(title)}" '
        'font-family="Inter, system-ui, Helvetica, Arial, sans-serif" font-size="12">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(elements)}</svg>'
    )


def draw_text(
    x: float,
    y: float,
    text: str,
    anchor: str = "start",
    color: str = MUTED_COLOR,
    is_bold: bool = False,
) -> str:
    weight = ' font-weight="600"' if is_bold else ""
    return (
        f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}" fill="{color}"{weight}>'
        f"{_escape_text(text)}</text>"
    )


def draw_line(
    points: Iterable[tuple[float, float]], color: str, width: float = 1, dash_pattern: str = "none"
) -> str:
    return (
        f'<polyline points="{_format_points(points)}" fill="none" stroke="{color}" '
        f'stroke-width="{width}" stroke-dasharray="{dash_pattern}" stroke-linejoin="round"/>'
    )


def draw_area(points: Iterable[tuple[float, float]], color: str) -> str:
    return f'<polygon points="{_format_points(points)}" fill="{color}" fill-opacity=".13"/>'


def draw_marker(
    x: float, y: float, style_index: int, tooltip: str = "", is_hollow: bool = False
) -> str:
    color = get_series_color(style_index)
    shape = _MARKER_PATHS[style_index % len(_MARKER_PATHS)]
    return (
        f'<path d="M{x:.1f} {y:.1f}{shape}" stroke="{color}" '
        f'fill="{"#fff" if is_hollow else color}"><title>{_escape_text(tooltip)}</title></path>'
    )


def draw_dots(points: Iterable[tuple[float, float]], color: str) -> str:
    circles = (f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.4"/>' for x, y in points)
    return f'<g fill="{color}" fill-opacity=".45">{"".join(circles)}</g>'


def draw_ring(x: float, y: float) -> str:
    return (
        f'<circle cx="{x:.1f}" cy="{y:.1f}" r="8" fill="none" '
        f'stroke="{TEXT_COLOR}" stroke-width="2"/>'
    )


def get_series_color(style_index: int) -> str:
    return _SERIES_COLORS[style_index % len(_SERIES_COLORS)]


def _format_points(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _escape_text(text: str) -> str:
    return str(escape(escape_control_characters(text)))
