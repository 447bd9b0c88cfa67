"""Rendering of any result as terminal text, a notebook card or a self-contained HTML page."""

from base64 import b64encode
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from featsift.errors import escape_control_characters, format_count
from featsift.report.charts import NARROW_WIDTH, WIDE_WIDTH
from featsift.report.formatting import truncate_text
from featsift.report.layouts import LAYOUTS
from featsift.report.sections import Section
from featsift.report.shared_sections import format_alert_messages
from featsift.report.terminal import wrap_text
from featsift.results.deserialization import AnyResult

_MAX_NOTEBOOK_WARNINGS = 5


def render_text(
    result: AnyResult, emphasize: Callable[[str], str] = str, fit_screen: bool = False
) -> str:
    """Return `result` as terminal text, with `emphasize` applied to the headline.

    With `fit_screen`, a long comparison table keeps only its best rows.
    """
    summary = LAYOUTS[result.kind].summarize_for_terminal(result, fit_screen)
    headline_lines = map(emphasize, wrap_text(summary.headline))
    return "\n".join([*summary.leading_lines, *headline_lines, *summary.trailing_lines])


def render_page(result: AnyResult) -> str:
    """Return `result` as an HTML page that needs no other file and no network."""
    layout = LAYOUTS[result.kind]
    template = _get_environment().get_template(f"{result.kind}/templates/page.html")
    return template.render(
        result=result,
        alert_messages=format_alert_messages(result.warnings),
        sections={
            section.name: _render_section(section, result)
            for section in layout.sections
            if section.is_shown(result)
        },
        **layout.summarize_header(result),
    )


def _render_section(section: Section[Any], result: AnyResult) -> Markup:
    shared_path = f"templates/{section.name}.html"
    template = _get_environment().select_template([f"{result.kind}/{shared_path}", shared_path])
    charts = section.build_charts(result)
    return Markup(template.render(result=result, charts=charts, **section.summarize(result)))


def render_notebook_card(result: AnyResult) -> str | None:
    """Return the headline of `result` as HTML, or None if its kind has no notebook card.

    Charts are embedded as images, which notebooks neither sanitize nor restyle.
    """
    summarize = LAYOUTS[result.kind].summarize_for_notebook
    if summarize is None:
        return None
    card = summarize(result)
    template = _get_environment().get_template("templates/notebook.html")
    return template.render(
        card=card,
        encoded_images=[b64encode(image.encode()).decode() for image in card.svg_images],
        warnings=[
            warning.format_for_python() for warning in result.warnings[:_MAX_NOTEBOOK_WARNINGS]
        ],
    )


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("featsift", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_escape_string_value,
    )
    template_directory = files("featsift.report") / "templates"
    script = (template_directory / "page.js").read_text("utf-8")
    environment.filters.update(
        format_count=format_count, format_number=format, truncate_text=truncate_text
    )
    environment.globals.update(
        WIDE_WIDTH=WIDE_WIDTH,
        NARROW_WIDTH=NARROW_WIDTH,
        stylesheet=Markup((template_directory / "page.css").read_text("utf-8")),
        script=Markup(script),
        script_hash=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )
    return environment


def _escape_string_value(value: Any) -> Any:
    """Escape the control characters of a plain `str`. `Markup` passes unchanged."""
    return escape_control_characters(value) if type(value) is str else value
