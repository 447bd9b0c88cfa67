"""Console output. Results go to stdout; progress, warnings and errors go to stderr."""

import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from featsift.errors import escape_control_characters
from featsift.progress import NULL_PROGRESS, Progress

_LOG_INTERVAL_SECONDS = 10


class InputErrorExit(click.ClickException):
    """An error that click prints without a traceback, with exit code 2."""

    exit_code = 2

    def format_message(self) -> str:
        return escape_control_characters(self.message)


def print_warnings(messages: Sequence[object], quiet: bool) -> None:
    """Print `messages` to stderr unless `quiet` is set."""
    for message in [] if quiet else messages:
        click.echo(f"Warning: {escape_control_characters(str(message))}", err=True)
    if messages and not quiet and sys.stderr.isatty():
        click.echo("The manual explains each warning by name, in docs/warnings.md.", err=True)


def write_output(content: str | bytes, file: Path | None) -> None:
    """Write `content` to `file`, or to stdout if it is None or "-".

    Text is encoded as UTF-8. Control characters are escaped only on a terminal.
    """
    from featsift.io.output.atomic import write_files

    to_stdout = file is None or str(file) == "-"
    is_terminal = sys.stdout.isatty() and (to_stdout or str(file) == "/dev/stdout")
    if isinstance(content, str) and (is_terminal or str(file) == "/dev/tty"):
        content = "\n".join(map(escape_control_characters, content.split("\n")))
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if file is None or to_stdout:
        click.echo(data, nl=False)
    else:
        write_files({file: data})


class _LogProgress(Progress):
    """Logs a progress line periodically, for a stderr that is not a terminal."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last_log_time = time.monotonic()
        self.start_stage(1, "Working")

    def start_stage(self, step_count: int, description: str) -> None:
        self._completed_count = 0
        self._step_count = step_count
        self._description = description
        self._start_time = time.monotonic()

    def advance(self, step_count: int = 1) -> None:
        with self._lock:
            self._completed_count += step_count
            if step_count and time.monotonic() - self._last_log_time > _LOG_INTERVAL_SECONDS:
                self._last_log_time = time.monotonic()
                fraction = min(self._completed_count / self._step_count, 1)
                remaining_seconds = (
                    (self._last_log_time - self._start_time) * (1 - fraction) / fraction
                )
                self.log_message(
                    f"{self._description}: {fraction:.0%}, about {remaining_seconds:,.0f} s left"
                )

    def log_message(self, message: str) -> None:
        click.echo(escape_control_characters(message), err=True)


class _BarProgress(Progress):
    def __init__(self, display: Any) -> None:
        self._display = display
        self._task = display.add_task("Reading", total=None)

    def start_stage(self, step_count: int, description: str) -> None:
        self._display.remove_task(self._task)
        self._task = self._display.add_task(
            description, total=step_count if step_count > 1 else None
        )

    def advance(self, step_count: int = 1) -> None:
        self._display.advance(self._task, step_count)

    def log_message(self, message: str) -> None:
        self._display.console.print(
            escape_control_characters(message), markup=False, highlight=False
        )


@contextmanager
def open_progress_display(quiet: bool) -> Iterator[Progress]:
    """Yield a progress bar on a terminal, a periodic logger otherwise, or a no-op if `quiet`."""
    if quiet or not sys.stderr.isatty():
        yield NULL_PROGRESS if quiet else _LogProgress()
        return
    from rich import progress
    from rich.console import Console

    columns = [*progress.Progress.get_default_columns(), progress.TextColumn("left")]
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        yield _BarProgress(display)
