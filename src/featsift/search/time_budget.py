"""The division of a time limit among the stages of a run."""

import time
from dataclasses import dataclass

_SUBSAMPLE_SEARCH_FRACTION = 0.4
_PLANNING_FRACTION = 0.5
_CROSS_VALIDATION_FRACTION = 0.8
_DIAGNOSTIC_FIT_FRACTION = 0.02
_PERMUTATION_FRACTION = 0.1
_HOLDOUT_FIT_COUNT = 5
_MAX_SLOW_REFIT_SECONDS = 3


@dataclass(frozen=True, kw_only=True)
class TimeBudget:
    """A limit of `limit_seconds` from `start_time`, by `time.time()`. None means no limit."""

    limit_seconds: float | None = None
    start_time: float = 0.0

    @classmethod
    def start(cls, limit_seconds: float | None) -> TimeBudget:
        """Return a budget of `limit_seconds` that starts now."""
        return cls(limit_seconds=limit_seconds, start_time=time.time())

    @property
    def deadline(self) -> float | None:
        """The time at which the limit expires."""
        return self.limit_seconds and self.start_time + self.limit_seconds

    @property
    def cross_validation_deadline(self) -> float | None:
        """The time at which cross-validation ends. The remainder is for the final fit."""
        limit = self.limit_seconds
        return limit and self.start_time + _CROSS_VALIDATION_FRACTION * limit

    def get_search_seconds(self, is_subsampled: bool) -> float | None:
        """Return the search's limit. A search of a subsample reserves time for fits on all rows."""
        fraction = _SUBSAMPLE_SEARCH_FRACTION if is_subsampled else 1
        return self.limit_seconds and self.limit_seconds * fraction

    def cap_plan_seconds(self, seconds: float) -> float:
        """Return `seconds`, capped at the estimated duration that a plan may have."""
        limit = self.limit_seconds
        return min(seconds, limit * _PLANNING_FRACTION) if limit else seconds

    def allows_fit(self, fit_seconds: float) -> bool:
        """Return whether a fit of `fit_seconds` that starts now ends by the deadline."""
        return not self.deadline or time.time() + fit_seconds <= self.deadline

    def allows_holdout_validation(self, fit_seconds: float) -> bool:
        """Return whether there is time to validate the finalists, at `fit_seconds` per fit."""
        return not self.deadline or time.time() + _HOLDOUT_FIT_COUNT * fit_seconds < self.deadline

    def allows_slow_refit(self, fit_seconds: float) -> bool:
        """Return whether a fit of `fit_seconds` may use the slower refit hyperparameters."""
        return not self.limit_seconds and fit_seconds < _MAX_SLOW_REFIT_SECONDS

    def allows_diagnostic_fit(self, fit_seconds: float) -> bool:
        """Return whether diagnostics may repeat a fit of `fit_seconds`."""
        limit = self.limit_seconds
        return not limit or fit_seconds < _DIAGNOSTIC_FIT_FRACTION * limit

    @staticmethod
    def get_permutation_seconds(search_seconds: float) -> float:
        """Return the time for permutation importance, given the search's estimated duration.

        The methods' time estimates overstate the cost of permutation importance.
        """
        return _PERMUTATION_FRACTION * search_seconds


UNLIMITED_BUDGET = TimeBudget()
