"""The plan of a search: its configurations, metric and resampling."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import psutil

from featsift.errors import InputError, format_count, format_option
from featsift.features.encoding import DEFAULT_CLIP_LIMIT, LOG_TARGET_CLIP_LIMIT, EncodingOptions
from featsift.features.labeled_data import LabeledData
from featsift.features.protocol import ExperimentProtocol
from featsift.features.sources.terms import TextRepresentation
from featsift.learners.base import Hyperparameters, Learner
from featsift.methods import Method, ProblemShape
from featsift.reducers.base import Reducer
from featsift.search.reducer_properties import appends_components
from featsift.search.subset_sizes import SubsetSize
from featsift.stats.metrics import Metric
from featsift.warning_records import WarningRecord

_MAX_FAILURE_WARNINGS = 5


@dataclass(frozen=True)
class Configuration:
    """A reducer, a subset size and a learner, with the hyperparameter grid to tune."""

    reducer: Reducer | None
    subset_size: SubsetSize
    learner: Learner
    param_grid: list[Hyperparameters]
    weighting: float = 0.0
    """Features are multiplied by their score to this power."""
    loss_penalty_factor: float = 1.0
    """Its loss is multiplied by this when candidates are compared."""
    text_representation: TextRepresentation | None = None
    """The representation of text, where the search chooses it."""

    @property
    def appends_components(self) -> bool:
        """Whether components join the original features, so that none is removed."""
        return self.reducer is not None and appends_components(self.reducer)

    @property
    def is_projection(self) -> bool:
        return self.reducer is not None and self.reducer.is_projection

    def estimate_seconds(self, shape: ProblemShape) -> float:
        """Return the approximate time to fit and score one fold of `shape`."""
        size = (
            shape.feature_count
            if self.subset_size.is_auto
            else self.subset_size.get_feature_count(shape.feature_count)
        )
        scoring_seconds = len(self.param_grid) * (
            2e-5 + 6e-8 * shape.row_count * shape.output_count
        )
        return (
            self.learner.estimate_seconds(replace(shape, feature_count=max(size, 1)))
            + scoring_seconds
        )

    def __str__(self) -> str:
        features = f"{self.reducer.name} {self.subset_size}" if self.reducer else "all features"
        return f"{self.learner.name} on {features}"


class Candidate(NamedTuple):
    """A configuration with one entry of its hyperparameter grid."""

    configuration: Configuration
    params: Hyperparameters


@dataclass(frozen=True)
class Plan:
    """The configurations to cross-validate, and the settings that they share."""

    configurations: list[Configuration]
    metric: Metric
    fold_count: int
    repeat_count: int
    seed: int
    term_weights: str
    time_limit: float | None = None
    warning_records: list[WarningRecord] = field(default_factory=list)
    tolerance: float | None = None
    threshold: float | None = None
    protocol: ExperimentProtocol = ExperimentProtocol.PAPER
    prefers_auto_size: bool = False
    """Whether a stopping rule's subset wins unless cross-validation shows that it is worse."""
    max_selection_rows: int | None = None
    """Reducers are fitted on a subsample of about this many rows."""

    @cached_property
    def candidates(self) -> list[Candidate]:
        return [
            Candidate(configuration, params)
            for configuration in self.configurations
            for params in configuration.param_grid
        ]

    def get_encoding_options(self, scaling: str, is_log_target: bool = False) -> EncodingOptions:
        """Return the encoding options for a learner that requires `scaling`."""
        clip_limit = LOG_TARGET_CLIP_LIMIT if is_log_target else DEFAULT_CLIP_LIMIT
        return EncodingOptions(
            self.term_weights, scaling, self.protocol.uses_adaptive_encoding, clip_limit
        )

    @property
    def methods(self) -> list[Method]:
        return [
            method
            for configuration in self.configurations
            for method in (configuration.reducer, configuration.learner)
            if method
        ]

    def check_memory(self, data: LabeledData, candidate_count: int) -> None:
        """Raise `InputError` if the predictions of `candidate_count` candidates exceed free memory.

        Only predictions and components are counted, as only they can be larger than `data`. The
        total is a lower bound, so a rejected plan could not have run.
        """
        row_count = data.features.row_count
        feature_count = len(data.features)
        prediction_bytes = (
            4 * candidate_count * self.repeat_count * row_count * len(data.target.output_names)
        )
        component_count = max(
            (
                configuration.subset_size.get_feature_count(feature_count)
                for configuration in self.configurations
                if configuration.is_projection
            ),
            default=0,
        )
        component_bytes = 8 * min(component_count, row_count // 2) * (row_count + feature_count)
        available_bytes = psutil.virtual_memory().available
        if prediction_bytes + component_bytes > available_bytes:
            names = ", ".join(map(format_option, ("levels", "reducers", "learners")))
            suggestion = (
                f"Use fewer {names} or {format_option('repeats')}."
                if prediction_bytes > component_bytes
                else f"Use smaller {format_option('levels')}."
            )
            raise InputError(
                f"This plan needs at least {(prediction_bytes + component_bytes) / 2**30:,.1f} "
                f"GB of memory, and {available_bytes / 2**30:,.1f} GB is free. {suggestion}"
            )

    def build_failure_warnings(self, failures: dict[int, str]) -> list[WarningRecord]:
        """Return one warning per distinct reason in `failures`, keyed by configuration index."""
        by_reason: dict[str, list[Configuration]] = {}
        for index, reason in sorted(failures.items()):
            by_reason.setdefault(reason, []).append(self.configurations[index])
        return [
            WarningRecord(
                "failed-cell",
                f"{format_count(len(configurations), 'configuration')} failed, "
                f"such as {configurations[0]}: {reason}",
            )
            for reason, configurations in list(by_reason.items())[:_MAX_FAILURE_WARNINGS]
        ]
