"""Deadline checks and progress reports for a wrapper search."""

import time

from featsift.reducers.base import RankingOptions

_PROGRESS_INTERVAL_SECONDS = 5


class SearchTimeout(Exception):
    """Raised when a search passes its deadline."""


class DeadlineMonitor:
    """Enforces `ranking_options.deadline` and logs `status_message` periodically."""

    def __init__(self, ranking_options: RankingOptions) -> None:
        self._deadline = ranking_options.deadline
        self._progress = ranking_options.progress
        self._last_report_time = time.monotonic()
        self.status_message = ""

    def check_deadline(self) -> None:
        """Raise `SearchTimeout` after the deadline; otherwise report progress if it is due."""
        if self._deadline and time.time() > self._deadline:
            raise SearchTimeout
        if time.monotonic() > self._last_report_time + _PROGRESS_INTERVAL_SECONDS:
            self.report_progress()

    def report_progress(self) -> None:
        """Log `status_message` and restart the reporting interval."""
        self._last_report_time = time.monotonic()
        self._progress.log_message(self.status_message)
