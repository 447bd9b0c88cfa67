"""Migration of format 1, whose files have no `parameters` field."""

import shlex
from contextlib import suppress
from itertools import pairwise
from typing import Any

from featsift.results.run import RunResult

# The flags of release 0.1.0. New options never belong here.
_FORMAT_1_FLAG_TYPES: dict[str, type] = {
    **dict.fromkeys(("metric", "reducers", "levels", "learners", "weighting"), str),
    **dict.fromkeys(("term-weights", "effort", "validation"), str),
    **dict.fromkeys(("folds", "repeats", "max-features"), int),
    "time-limit": float,
}


def migrate_parameters(summary: RunResult) -> dict[str, Any]:
    """Return the estimator's parameters from `summary.command`, or else from what was searched.

    In format 1 the command is the only record of options such as `keep` and `max_features`.
    """
    validation = summary.validation
    parameters = {"metric": summary.metric, "random_state": validation.seed}
    if summary.command:
        return parameters | _parse_format_1_command(summary.command)
    return parameters | {
        "reducers": sorted({curve.reducer for curve in summary.curves} - {"none"}) or None,
        "learners": sorted({curve.learner for curve in summary.curves}) or None,
        "validation": "nested" if summary.nested else "bootstrap",
        "folds": validation.folds,
        "repeats": validation.repeats,
    }


def _parse_format_1_command(command: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    with suppress(ValueError):  # a model opens even if its command does not parse
        for flag, value in pairwise(shlex.split(command)):
            name = flag.removeprefix("--")
            if flag == "--keep":
                options.setdefault("keep", []).append(value)
            elif flag.startswith("--") and name in _FORMAT_1_FLAG_TYPES:
                options[name.replace("-", "_")] = _FORMAT_1_FLAG_TYPES[name](value)
    return options
