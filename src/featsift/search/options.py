"""The options of a search. Each is declared once, as a field with its validator."""

# ruff: noqa: RUF009 (`_declare_option` returns a `dataclasses.field`)

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from featsift.data.task_inference import CLASSIFICATION, REGRESSION
from featsift.errors import InputError, format_option, format_per_interface
from featsift.features.encoding import TERM_WEIGHTS
from featsift.learners.base import Learner
from featsift.learners.catalog import find_learner
from featsift.reducers.base import Reducer
from featsift.reducers.catalog import REDUCERS, find_reducer
from featsift.search.metric_selection import select_metric
from featsift.search.subset_sizes import AUTO_SIZE, SubsetSize
from featsift.search.validators import (
    Choice,
    IntegerRange,
    ListOf,
    RealRange,
    Validator,
    parse_column_names,
    parse_error_costs,
    parse_weighting_power,
)
from featsift.stats.metrics import METRICS, Metric
from featsift.targets.base import Target
from featsift.warning_records import WarningRecord

EFFORTS = ("quick", "normal", "thorough")
VALIDATIONS = ("bootstrap", "nested")


def _declare_option(validator: Validator, default: Any = None, python_name: str = "") -> Any:
    """Return a field of `SearchOptions`. None is a valid value if it is the `default`.

    `python_name` is the estimators' parameter, where that differs from the field and the flag.
    """
    return field(default=default, metadata={"validator": validator, "python_name": python_name})


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """Validated options, from `parse_search_options`. None leaves the value to the planner."""

    reducers: list[Reducer] | None = _declare_option(ListOf(find_reducer))
    levels: list[SubsetSize] | None = _declare_option(ListOf(SubsetSize.parse))
    learners: list[Learner] | None = _declare_option(ListOf(find_learner))
    weighting: list[float] | None = _declare_option(ListOf(parse_weighting_power))
    metric: str = _declare_option(Choice(("auto", *METRICS), "metric"), "auto")
    folds: int | None = _declare_option(IntegerRange(2))
    repeats: int | None = _declare_option(IntegerRange(1))
    seed: int = _declare_option(IntegerRange(0), 0, python_name="random_state")
    term_weights: str = _declare_option(Choice(TERM_WEIGHTS, "term weighting"), "tfidf")
    keep: tuple[str, ...] = _declare_option(parse_column_names, ())
    max_features: int | None = _declare_option(IntegerRange(1))
    time_limit: float | None = _declare_option(RealRange(0, 1e9, noun="number of seconds"))
    effort: str = _declare_option(Choice(EFFORTS, "effort"), "normal")
    validation: str = _declare_option(Choice(VALIDATIONS, "validation"), "bootstrap")
    tolerance: float | None = _declare_option(RealRange(0, 1, is_closed=True))
    threshold: float | None = _declare_option(RealRange(0, 1, noun="probability"))
    """The probability from which the positive class is predicted."""
    costs: tuple[float, float] | None = _declare_option(parse_error_costs)
    """The costs of a false positive and of a false negative."""
    adjust: tuple[str, ...] = _declare_option(parse_column_names, ())
    """Covariates: columns that are always selected, and that p-values are adjusted for."""
    splitter: Any = None
    """A scikit-learn splitter or a list of (train, test) indices, if `folds` was one."""

    def __post_init__(self) -> None:
        if self.threshold is not None and self.costs is not None:
            raise InputError(
                f"Set {format_option('threshold')} or {format_option('costs')}, not both: "
                "the costs determine the threshold."
            )
        if self.splitter is not None and self.repeats is not None:
            raise InputError(
                f"A splitter in {format_option('folds')} defines its own repeats. "
                f"Remove {format_option('repeats', self.repeats)}."
            )
        if AUTO_SIZE in (self.levels or []) and not any(
            reducer.has_stopping_rule for reducer in self.reducers or []
        ):
            names = [name for name, reducer in REDUCERS.items() if reducer.has_stopping_rule]
            raise InputError(
                f"{format_option('levels', 'auto')} requires a reducer with a stopping rule in "
                f"{format_option('reducers')}: {', '.join(names)}."
            )

    def resolve_for_target(self, target: Target) -> SearchOptions:
        """Return a copy with each reducer and learner replaced by its variant for `target`."""
        return replace(
            self,
            reducers=self.reducers
            and [method.resolve_for_target(target.kind) for method in self.reducers],
            learners=self.learners
            and [method.resolve_for_target(target.kind) for method in self.learners],
        )

    def resolve_metric(self, target: Target) -> tuple[Metric, list[WarningRecord]]:
        """Return the metric for `target`, and the warnings about that choice."""
        if self.metric != "auto" and self.metric not in target.metrics:
            raise _build_metric_error(self.metric, target)
        return select_metric(target, target.metrics.get(self.metric))

    def requires_reduction(self, feature_count: int) -> bool:
        """Return whether `max_features` is less than `feature_count`."""
        return self.max_features is not None and self.max_features < feature_count

    @property
    def decision_threshold(self) -> float | None:
        """`threshold`, or the probability threshold that minimizes the expected `costs`."""
        return self.costs[0] / sum(self.costs) if self.costs else self.threshold


_OPTION_FIELDS = {option.name: option for option in fields(SearchOptions) if option.metadata}
PYTHON_PARAMETER_NAMES = {
    name: option.metadata["python_name"] or name for name, option in _OPTION_FIELDS.items()
}
"""The estimators' parameter for each option."""


def parse_search_options(**values: Any) -> SearchOptions:
    """Validate the user's `values`, keyed by field name. `folds` may also be a splitter."""
    splitter = parse_splitter(values.get("folds"))
    if splitter is not None:
        del values["folds"]
    parsed = {name: _parse_option(name, value) for name, value in values.items()}
    return SearchOptions(**parsed, splitter=splitter)


def parse_splitter(folds: Any) -> Any:
    """Return the splitter or the list of splits in `folds`, or None if it is neither."""
    if isinstance(folds, str):
        return None
    if hasattr(folds, "split"):
        return folds
    return list(folds) if isinstance(folds, Iterable) else None


def _parse_option(name: str, value: Any) -> Any:
    option = _OPTION_FIELDS[name]
    if value is None and option.default is None:
        return None
    try:
        return option.metadata["validator"](value)
    except InputError as error:
        parameter = format_option(name, python_name=PYTHON_PARAMETER_NAMES[name])
        raise type(error)(f"Invalid {parameter}. {error.template}") from None


def _build_metric_error(metric: str, target: Target) -> InputError:
    message = (
        f"{format_option('metric', metric)} is not valid for a target of {target.kind}. "
        f"Expected one of {', '.join(target.metrics)}."
    )
    if METRICS[metric].is_regression:
        task, estimator = REGRESSION, "SiftRegressor"
    elif METRICS[target.default_metric].is_regression:
        task, estimator = CLASSIFICATION, "SiftClassifier"
    else:
        return InputError(message)
    suggestion = format_per_interface(
        cli=f"set --task {task}",
        python=f"use {estimator}, or task={task!r} in compare",
    )
    return InputError(f"{message} For a {task} target, {suggestion}.")
