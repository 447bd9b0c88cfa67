"""The `featsift` command. Its modules import the library only once a command runs."""

import errno
import io
import sys
from contextlib import suppress
from typing import Any

import click

from featsift.cli.apply import export, predict, show, transform
from featsift.cli.catalog import list_methods
from featsift.cli.compare import compare
from featsift.cli.console import InputErrorExit
from featsift.cli.crawl import crawl
from featsift.cli.features import features
from featsift.cli.rank import rank
from featsift.cli.report import report
from featsift.cli.run import run
from featsift.errors import InputError, is_caused_by_interrupt, render_for_cli
from featsift.version import __version__

_INTERRUPT_EXIT_CODE = 130


def _buffer_stdout() -> None:
    """Buffer stdout. Under PYTHONUNBUFFERED, a partial write to a full disk raises no error."""
    raw = getattr(sys.stdout, "buffer", None)
    if type(raw) is io.FileIO:
        buffered = io.BufferedWriter(io.FileIO(raw.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffered, sys.stdout.encoding, line_buffering=True)


def _discard_unwritten_output() -> None:
    """Close stdout if flushing fails. Python would retry at exit and change the exit code."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()


class _CommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        _buffer_stdout()
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise InputErrorExit(render_for_cli(error.template)) from None
        except MemoryError:
            raise InputErrorExit(
                "There is not enough memory. Use fewer rows, levels or --jobs."
            ) from None
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
                raise
            _discard_unwritten_output()
            raise InputErrorExit(f"Cannot write the output: {error.strerror}.") from None
        except (KeyboardInterrupt, SystemError) as error:
            if not is_caused_by_interrupt(error):
                raise
            click.echo("Interrupted. Earlier results are as they were.", err=True)
            ctx.exit(_INTERRUPT_EXIT_CODE)


@click.group(
    cls=_CommandGroup,
    commands=[
        run,
        rank,
        compare,
        predict,
        transform,
        show,
        export,
        features,
        crawl,
        report,
        list_methods,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="featsift")
def main() -> None:
    """Select features and a model by cross-validation, with confidence intervals.

    \b
    Example:
      featsift run example:breast-cancer
    """
