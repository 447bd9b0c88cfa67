"""The workflow of `rank`: feature scores without training a model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from msgspec import UNSET, structs

from featsift.errors import InputError, format_option, format_per_interface
from featsift.execution.workers import WorkerPool
from featsift.features.counts import ContingencyTables
from featsift.features.featurizer import FeatureOptions
from featsift.features.protocol import ExperimentProtocol
from featsift.features.univariate_tests import UnivariateTests
from featsift.io.source import ReadOptions
from featsift.io.streaming.chunks import StreamingUnsupportedError
from featsift.reducers.base import Reducer
from featsift.reducers.conditional import PARTIAL_SCORE_NAME, needs_partial_score
from featsift.reducers.filters.outliers import (
    compute_mean_count,
    count_outliers_by_class_name,
    filter_content_words,
)
from featsift.reducers.filters.ranking import FilterReducer
from featsift.results.base import DataDescription, get_library_versions
from featsift.results.rank import RankedFeature, RankResult
from featsift.targets.sample_weights import warn_unsupported_sample_weight
from featsift.warning_records import WarningRecord
from featsift.workflows.adjustment import (
    get_adjusted_feature_indices,
    resolve_adjusted_columns,
    restrict_to_testable_rows,
)
from featsift.workflows.feature_description import build_gain_curve, describe_effect_directions
from featsift.workflows.loading import read_labeled_dataset
from featsift.workflows.preparation import prepare_data
from featsift.workflows.rank.advice import build_advice
from featsift.workflows.rank.ranked_features import (
    build_ranked_features,
    rank_features,
)
from featsift.workflows.rank.stream_sources import is_large_source
from featsift.workflows.rank.streamed_counts import TEST_ROWS_INCLUDED_NOTE, count_stream_terms


def validate_ranking_reducer(reducer: Reducer) -> Reducer:
    """Return `reducer`. Raise `InputError` if it does not score individual features."""
    if reducer.is_wrapper or reducer.is_projection:
        raise InputError(
            f"{reducer.name} is a {reducer.family} and gives no score per feature. Use it with "
            "run or compare, or choose a method such as ig."
        )
    return reducer


@dataclass(frozen=True)
class RankWorkflow:
    """Ranking of the features of `source` by `reducer`, in memory or streamed."""

    source: str
    read_options: ReadOptions
    feature_options: FeatureOptions
    reducer: Reducer
    top: int | None = None
    seed: int = 0
    adjust: Sequence[str] = ()

    def run(self, workers: WorkerPool, stream: bool | None = None) -> RankResult:
        """Return the ranking. If `stream` is None, a large source is streamed where possible."""
        if stream:
            return self._rank_streamed(workers)
        if stream is None and is_large_source(self.source):
            with suppress(StreamingUnsupportedError):
                return self._rank_streamed(workers)
        return self._rank_in_memory(workers)

    def _rank_in_memory(self, workers: WorkerPool) -> RankResult:
        data = read_labeled_dataset(self.source, self.read_options)
        if data.is_test is not None:
            data = replace(data, is_test=None).with_notes(TEST_ROWS_INCLUDED_NOTE)
        adjusted_columns = resolve_adjusted_columns(data, self.adjust)
        options = self.feature_options.with_protocol(ExperimentProtocol.RANKING)
        prepared = prepare_data(
            data,
            options,
            workers=workers,
            estimates_performance=False,
            adjusted_columns=adjusted_columns,
        )
        covariate_indices = get_adjusted_feature_indices(adjusted_columns, prepared)
        prepared = restrict_to_testable_rows(prepared, covariate_indices)
        features, warnings = rank_features(
            prepared, self.reducer, covariate_indices, self.top, self.seed
        )
        warnings = (
            prepared.warning_records
            + warnings
            + warn_unsupported_sample_weight([self.reducer], prepared.target)
        )
        tables = prepared.paper_protocol_counts
        feature_count = len(prepared.features) - len(covariate_indices)
        return structs.replace(
            self._build_result(tables, feature_count, prepared.describe(), features, warnings),
            method=PARTIAL_SCORE_NAME
            if adjusted_columns and needs_partial_score(self.reducer)
            else self.reducer.name,
            n_rows=len(prepared.target),  # the tables count weights
            adjusted=adjusted_columns or UNSET,
        )

    def _rank_streamed(self, workers: WorkerPool) -> RankResult:
        if not isinstance(self.reducer, FilterReducer):
            raise StreamingUnsupportedError(
                f"{self.reducer.name} needs all rows of the data at once",
                "Choose a filter such as ig, or omit "
                f"{format_per_interface(cli='--stream', python='streaming')}",
            )
        if self.adjust:
            raise StreamingUnsupportedError(
                f"{format_option('adjust')} needs all rows of the data at once"
            )
        options = self.feature_options.with_protocol(ExperimentProtocol.RANKING)
        counts = count_stream_terms(self.source, self.read_options, options, self.seed, workers)
        ranking = self.reducer.rank_from_counts(counts.count_tables)
        order = ranking.order[: self.top]
        data = counts.description
        directions = describe_effect_directions(counts.count_tables, list(data.classes), order)
        tests = UnivariateTests.from_term_counts(counts.count_tables)
        features = build_ranked_features(
            order, counts.feature_names, ranking.scores, directions, tests
        )
        tables = filter_content_words(counts.count_tables, counts.term_kinds)
        feature_count = len(counts.feature_names)
        return self._build_result(
            tables, feature_count, data, features, counts.warning_records, streamed=True
        )

    def _build_result(
        self,
        tables: Sequence[ContingencyTables],
        feature_count: int,
        data: DataDescription,
        features: list[RankedFeature],
        warnings: list[WarningRecord],
        streamed: bool = False,
    ) -> RankResult:
        outlier_counts = count_outliers_by_class_name(
            tables, list(data.classes) or ["lower", "higher"]
        )
        outlier_count = compute_mean_count(list(outlier_counts.values()))
        first_table = tables[0]
        row_count = int(first_table.class_totals.sum())
        is_binary = len(data.classes) == 2 and not data.multi_label
        return RankResult(
            method=self.reducer.name,
            positive_label=list(data.classes)[1] if is_binary else UNSET,
            n_rows=row_count,
            n_features=feature_count,
            outlier_count=outlier_count,
            outlier_counts=outlier_counts,
            advice=build_advice(outlier_count, first_table, data),
            features=features,
            ig_curve=build_gain_curve(tables),
            data=data,
            seed=self.seed,
            versions=get_library_versions(),
            warnings=warnings,
            streamed=streamed,
        )
