"""The public result classes."""

from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msgspec import UNSET, structs

from featsift.errors import InputError, resolve_name
from featsift.io.output.atomic import write_files
from featsift.report.files import write_result
from featsift.report.formatting import get_positive_label
from featsift.report.layouts import LAYOUTS
from featsift.report.records import flatten_record
from featsift.report.rendering import render_notebook_card, render_text
from featsift.results import compare, run

if TYPE_CHECKING:
    import pandas as pd


class Plot:
    """A chart that renders inline in a notebook. `svg` holds its source."""

    def __init__(self, svg: str) -> None:
        self.svg = svg

    def save(self, path: str | PathLike[str]) -> None:
        """Write the chart to the SVG file `path`."""
        resolve_name(Path(path).suffix, [".svg"], "chart format")
        write_files({Path(path): self.svg.encode()})

    def _repr_svg_(self) -> str:
        return self.svg


class BaseResult:
    """The methods of a public result. A subclass has one attribute for each key of the JSON."""

    __slots__ = ()
    _result: run.RunResult | compare.CompareResult

    @classmethod
    def from_result(cls, result: run.RunResult | compare.CompareResult) -> Self:
        """Copy the fields of `result`, with None for omitted keys and warnings as strings."""
        values = {
            name: None if value is UNSET else deepcopy(value)
            for name, value in structs.asdict(result).items()
        }
        values["warnings"] = [record.format_for_python() for record in result.warnings]
        values["positive_label"] = get_positive_label(result)
        values["_result"] = result
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as a dictionary with the structure of the `--json` output."""
        return self._result.to_dict()

    def to_frame(self, name: str | None = None) -> pd.DataFrame:
        """Return the table `name` as a pandas DataFrame. The default is the first one listed.

        For a run: features, dropped, sizes, search, classes, confusion, mistakes, and for
        text terms, columns.
        For a comparison: cells, means, tests, datasets, and where they apply ranks, equivalents.
        """
        import pandas as pd

        rows = _get_named_item(LAYOUTS[self._result.kind].build_frames(self._result), name, "table")
        return pd.DataFrame([flatten_record(row) for row in rows])

    def plot(self, name: str | None = None) -> Plot:
        """Return the chart `name`. The default is the first one listed that applies.

        For a run: sizes, search-LEARNER, information.
        For a comparison: levels-LEARNER, critical-difference, outliers-LEARNER, variance-LEARNER.
        """
        charts = LAYOUTS[self._result.kind].build_charts(self._result)
        return Plot(_get_named_item(charts, name, "chart").render_svg())

    def save(self, folder: str | PathLike[str]) -> None:
        """Write report.html, result.json and the tables to the directory `folder`, like `--out`."""
        write_result(Path(folder), self._result, {})

    def __repr__(self) -> str:
        return render_text(self._result)

    def _repr_html_(self) -> str | None:
        return render_notebook_card(self._result)


class RunResult(BaseResult, run.RunFields[None, str], frozen=True, kw_only=True, eq=False):
    """The `result_` of a fitted estimator. A key that the JSON omits reads as None."""

    _result: run.RunResult


class CompareResult(
    BaseResult, compare.CompareFields[None, str], frozen=True, kw_only=True, eq=False
):
    """The return value of `compare`. A key that the JSON omits reads as None."""

    _result: compare.CompareResult


def _get_named_item(items: dict[str, Any], name: str | None, description: str) -> Any:
    if not items:
        raise InputError(f"This result has no {description}, since no reduction was tried.")
    return items[resolve_name(name or next(iter(items)), list(items), description)]
