"""The `featsift report` command."""

import shlex
from pathlib import Path

import click

from featsift.cli.options import PATH_TYPE, quiet_option
from featsift.errors import escape_control_characters


@click.command()
@click.argument("source", metavar="DIR", type=PATH_TYPE)
@click.option("--out", type=PATH_TYPE, help="Output directory. [DIR]")
@quiet_option
def report(source: Path, out: Path | None, quiet: bool) -> None:
    """Regenerate the report, tables and charts from a stored result.

    DIR contains the result.json of run, compare or rank. A file of --json output is also accepted.

    \b
    Example:
      featsift report featsift-results
    """
    from featsift.report.files import PAGE_FILE, regenerate_report, resolve_result_path

    result_path = resolve_result_path(source)
    output_directory = out or result_path.parent
    regenerate_report(result_path, output_directory)
    if not quiet:
        click.echo(
            escape_control_characters(
                f"Next: open {shlex.quote(str(output_directory / PAGE_FILE))}"
            )
        )
