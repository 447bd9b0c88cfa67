"""Console output of results."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from featsift.cli.console import print_warnings
from featsift.errors import escape_control_characters

if TYPE_CHECKING:
    from featsift.results.deserialization import AnyResult


def print_result(
    result: AnyResult, next_steps: str, as_json: bool, quiet: bool, backup_directory: Path | None
) -> None:
    """Print the warnings of `result`, then either its JSON or its summary and `next_steps`."""
    from featsift.report.records import render_json
    from featsift.report.rendering import render_text

    print_warnings(result.warnings, quiet)
    backup_lines = (
        [escape_control_characters(f"The earlier result is now in {backup_directory}")]
        if backup_directory
        else []
    )
    if as_json:
        if backup_lines and not quiet:
            click.echo(backup_lines[0], err=True)
        click.echo(render_json(result), nl=False)
        return
    # click strips the ANSI styles when the output is piped.
    text = render_text(result, partial(click.style, bold=True), fit_screen=sys.stdout.isatty())
    click.echo(
        "\n".join(
            [text, "", *backup_lines, *map(escape_control_characters, next_steps.split("\n"))]
        )
    )
