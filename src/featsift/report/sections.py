"""The structure of a report: its sections, and the layout of one kind of result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from featsift.report.charts import Drawing
from featsift.report.records import Records
from featsift.report.terminal import TerminalSummary

type TemplateContext = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Section[ResultT]:
    """One topic of a report. `plot` and `to_frame` offer its content even if the page omits it."""

    name: str
    """The HTML id, and the stem of the template in the kind's or the shared `templates/`."""
    is_shown: Callable[[ResultT], object] = lambda _: True
    """The page includes the section if this returns a true value."""
    summarize: Callable[[ResultT], TemplateContext] = lambda _: {}
    """Returns the template's variables, other than `result` and `charts`."""
    build_charts: Callable[[ResultT], Mapping[str, Drawing]] = lambda _: {}
    """Returns the charts by their name for `plot`. The template receives them as `charts`."""
    build_frames: Callable[[ResultT], Mapping[str, Records]] = lambda _: {}
    """Returns the tables by their name for `to_frame`."""


@dataclass(frozen=True, kw_only=True)
class Headline:
    """The main finding, which opens the page and the notebook card."""

    finding: str
    reason: str
    evidence: str


@dataclass(frozen=True, kw_only=True)
class NotebookCard:
    headline: Headline
    svg_images: Sequence[str]
    notes: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class ReportLayout[ResultT]:
    """Everything that is specific to the report of one kind of result."""

    sections: Sequence[Section[ResultT]]
    summarize_header: Callable[[ResultT], TemplateContext]
    """Returns the variables of the kind's `page.html`, which extends `base.html`."""
    summarize_for_terminal: Callable[[ResultT, bool], TerminalSummary]
    """Takes the result and `fit_screen`."""
    summarize_for_notebook: Callable[[ResultT], NotebookCard] | None = None
    """None if the kind has no result object in the Python API."""
    render_data_files: Callable[[ResultT], dict[str, str]]
    """Returns the content of each file other than the page and the JSON, by file name."""
    data_file_names: Sequence[str] | None = None
    """The keys of `render_data_files`, or None if they depend on the result."""
    default_frame: str | None = None
    """The table that `to_frame` returns by default, if not the first one of `sections`."""

    def build_charts(self, result: ResultT) -> dict[str, Drawing]:
        """Return the charts of all sections by name, the default first."""
        return {
            name: chart
            for section in self.sections
            for name, chart in section.build_charts(result).items()
        }

    def build_frames(self, result: ResultT) -> dict[str, Records]:
        """Return the tables of all sections by name, the default first."""
        frames = [
            item for section in self.sections for item in section.build_frames(result).items()
        ]
        return dict(sorted(frames, key=lambda item: item[0] != self.default_frame))
