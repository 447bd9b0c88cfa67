"""Lookup of the configurations of a comparison, for its charts, tables and text."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

from featsift.report.formatting import get_metric_sign
from featsift.results.compare import (
    CompareResult,
    ConfigurationKey,
    DatasetScore,
    MeanScore,
    PairedTest,
)


def get_configuration_key(configuration: ConfigurationKey) -> tuple[Any, ...]:
    """Return the lookup key. For an all-features `configuration`, it holds only the learner."""
    if configuration.uses_all_features:
        return (configuration.learner,)
    return (
        configuration.learner,
        configuration.reducer,
        configuration.weighting,
        configuration.level,
    )


def find_best_mean(result: CompareResult) -> MeanScore | None:
    return max(result.best, key=lambda mean: get_metric_sign(result) * mean.score, default=None)


def find_all_features_test(
    result: CompareResult, configuration: ConfigurationKey
) -> PairedTest | None:
    """Return the test of `configuration` against the same learner on all features."""
    combination = configuration.configuration_key
    for test in result.tests:
        if (
            test.a == combination
            and test.b.uses_all_features
            and test.b.learner == configuration.learner
        ):
            return test
    return None


def has_leaked_scores(result: CompareResult) -> bool:
    """Return whether any configuration was also scored with features selected on all rows."""
    return any(scored.score_selected_on_all_rows is not None for scored in result.cells)


class ComparisonGrid:
    """The distinct configurations of a comparison, with their scores on each data set."""

    def __init__(self, result: CompareResult) -> None:
        self.means = list({get_configuration_key(mean): mean for mean in result.means}.values())
        self.reduced_means = [mean for mean in self.means if not mean.uses_all_features]
        self.learners = list(dict.fromkeys(mean.learner for mean in self.means))
        self._scores: dict[tuple[Any, ...], dict[str, DatasetScore]] = {}
        for scored in result.cells:
            self._scores.setdefault(get_configuration_key(scored), {})[scored.dataset] = scored

    def get_dataset_scores(self, configuration: ConfigurationKey) -> dict[str, DatasetScore]:
        return self._scores[get_configuration_key(configuration)]

    def compute_explained_variance(self, configuration: ConfigurationKey) -> float | None:
        scores = self.get_dataset_scores(configuration).values()
        return _average_present(scored.variance for scored in scores)

    def compute_leaked_score(self, configuration: ConfigurationKey) -> float | None:
        """Return the mean score with features selected on all rows, if that was measured."""
        scores = self.get_dataset_scores(configuration).values()
        return _average_present(scored.score_selected_on_all_rows for scored in scores)

    def compute_mean_size(self, configuration: ConfigurationKey) -> float:
        scores = self.get_dataset_scores(configuration).values()
        return fmean(scored.n_components or scored.n_features for scored in scores)

    def find_all_features_mean(self, learner: str) -> MeanScore | None:
        return next(
            (mean for mean in self.means if mean.uses_all_features and mean.learner == learner),
            None,
        )


def _average_present(values: Iterable[float | None]) -> float | None:
    present_values = [value for value in values if value is not None]
    return fmean(present_values) if present_values else None
