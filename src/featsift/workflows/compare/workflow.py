"""The workflow of `compare`: one grid of configurations over one or many data sets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from msgspec import UNSET, convert, structs

from featsift.data.dataset import Dataset
from featsift.data.table import deduplicate_names
from featsift.diagnostics.target_summary import count_class_sizes
from featsift.errors import InputError, format_option
from featsift.execution.workers import WorkerPool, limit_blas_threads
from featsift.features.featurizer import FeatureOptions
from featsift.features.labeled_data import LabeledData
from featsift.features.protocol import ExperimentProtocol
from featsift.io.reading import check_source_exists
from featsift.io.source import ReadOptions
from featsift.learners.catalog import LEARNERS
from featsift.methods import CLASSIFICATION_TARGET_KINDS, REGRESSION_TARGET_KINDS
from featsift.progress import Progress
from featsift.reducers.base import Reducer
from featsift.reducers.catalog import REDUCERS
from featsift.results.base import Record, get_library_versions, to_builtin_types
from featsift.results.compare import (
    ComparedDataset,
    CompareResult,
    ConfigurationKey,
    DatasetScore,
    ProjectionEquivalent,
)
from featsift.search.options import SearchOptions
from featsift.search.plan import Configuration, Plan
from featsift.search.subset_sizes import (
    ALL_FEATURES,
    SubsetSize,
    build_geometric_sizes,
    warn_oversized_subsets,
)
from featsift.stats.metrics import METRICS
from featsift.targets.sample_weights import warn_unsupported_sample_weight
from featsift.warning_records import WarningRecord, deduplicate_warnings
from featsift.workflows.compare import analysis
from featsift.workflows.compare.grid import evaluate_grid
from featsift.workflows.feature_description import rank_on_all_rows
from featsift.workflows.loading import read_labeled_dataset
from featsift.workflows.preparation import prepare_data
from featsift.workflows.prepared_data import PreparedData

DEFAULT_SUBSET_SIZES = [
    *(SubsetSize(percent=percent) for percent in (0.5, 1, 2, 5, 10, 20, 50)),
    ALL_FEATURES,
]
ABLATION_SUBSET_SIZES = [
    SubsetSize(percent=percent, is_ablation=True)
    for percent in (0.1, 0.5, *range(1, 10), *range(10, 101, 10))
]
DEFAULT_FOLD_COUNT = 5
_DEFAULT_METHODS = {
    **dict.fromkeys(CLASSIFICATION_TARGET_KINDS, ("ig", ("svm", "knn"))),
    **dict.fromkeys(REGRESSION_TARGET_KINDS, ("pearson", ("ridge", "knn"))),
}

DatasetLoader = Callable[[], Dataset]
"""Reads a data set lazily, when it is about to be evaluated."""
LabeledConfigurations = list[tuple[ConfigurationKey, Configuration]]


class _DatasetResult(Record, frozen=True):
    """The contribution of one data set to a comparison."""

    dataset: ComparedDataset
    scores: list[DatasetScore]
    equivalents: list[ProjectionEquivalent]
    warning_records: list[WarningRecord]


def build_dataset_loader(path: str, options: ReadOptions) -> DatasetLoader:
    """Return a lazy loader of `path`. A missing `path` fails before any evaluation."""
    check_source_exists(path)
    return partial(_read_dataset, path, options)


def _read_dataset(path: str, options: ReadOptions) -> Dataset:
    try:
        return read_labeled_dataset(path, options)
    except InputError as error:
        prefix = "" if path in error.template else f"{path}: "
        raise InputError(prefix + error.template) from None


@dataclass(frozen=True)
class CompareWorkflow:
    """Cross-validation of a grid of reducers, subset sizes and learners on data sets."""

    search_options: SearchOptions
    feature_options: FeatureOptions
    ablation: bool = False
    select_on_all_rows: bool = False

    def run(self, sources: Sequence[DatasetLoader], workers: WorkerPool) -> CompareResult:
        """Return the comparison of all configurations on `sources`."""
        results = self._evaluate_datasets(sources, workers)
        datasets = []
        scores = []
        equivalents = []
        warnings = []
        for name, result in zip(
            deduplicate_names(item.dataset.name for item in results), results, strict=True
        ):
            datasets.append(structs.replace(result.dataset, name=name))
            scores += [structs.replace(score, dataset=name) for score in result.scores]
            equivalents += [structs.replace(row, dataset=name) for row in result.equivalents]
            warnings += [
                replace(record, dataset=name) if len(results) > 1 else record
                for record in result.warning_records
            ]
        if not scores:
            raise InputError(" ".join(map(str, warnings)))
        grid = analysis.GridAnalysis(scores, datasets)
        metrics = {dataset.metric for dataset in datasets}
        if len({METRICS[name].is_regression for name in metrics}) > 1:
            scored = ", ".join(f"{dataset.name} by {dataset.metric}" for dataset in datasets[:8])
            raise InputError(
                "Some targets are classes and some are numbers, whose scores cannot be averaged: "
                f"{scored}. Compare them separately, or set {format_option('task')}."
            )
        positive_label, *other_labels = {dataset.positive_label for dataset in datasets}
        return CompareResult(
            # Metrics differ only if some data is multilabel; on other data, micro-F1 is accuracy.
            metric=metrics.pop() if len(metrics) == 1 else "f1-micro",
            positive_label=UNSET if other_labels or positive_label is None else positive_label,
            cells=scores,
            means=grid.means,
            best=grid.find_best_means(),
            tests=grid.run_paired_tests(),
            ranks=grid.compute_mean_ranks(),
            outlier_correlations=grid.compute_outlier_correlations(),
            ablation=grid.summarize_ablation(),
            equivalents=equivalents,
            datasets=datasets,
            warnings=warnings,
            seed=self.search_options.seed,
            versions=get_library_versions(),
        )

    def _evaluate_datasets(
        self, sources: Sequence[DatasetLoader], workers: WorkerPool
    ) -> list[_DatasetResult]:
        if len(sources) == 1:
            return [self._evaluate_dataset(sources[0](), workers)]
        datasets = (source() for source in sources)
        # A checkpoint key detects a change in WordNet or the mail rules only through the features.
        uses_external_resources = (
            self.feature_options.wordnet is not None or self.feature_options.mail_rules
        )
        if len(sources) < 2 * workers.worker_count or (
            uses_external_resources and workers.checkpoint_store
        ):
            return [self._evaluate_batch_member(data, workers) for data in datasets]
        workers.progress.start_stage(len(sources), "Comparing data sets")
        results = workers.map(
            _evaluate_dataset_task,
            self,
            datasets,
            use_processes=True,
            should_checkpoint=_has_no_failures,
        )
        return convert(results, list[_DatasetResult])

    def _evaluate_batch_member(self, data: Dataset, workers: WorkerPool) -> _DatasetResult:
        try:
            return self._evaluate_dataset(data, workers, is_batch_member=True)
        except InputError as error:
            raise InputError(f"{data.name}: {error.template}") from None

    @limit_blas_threads()
    def _evaluate_dataset(
        self, data: Dataset, workers: WorkerPool, is_batch_member: bool = False
    ) -> _DatasetResult:
        search_options = self.search_options
        prepared = prepare_data(
            data, self.feature_options, search_options.keep, splitter=search_options.splitter
        )
        if is_batch_member and search_options.metric == "auto":
            search_options = replace(search_options, metric=prepared.target.default_metric)
        search_options = search_options.resolve_for_target(prepared.target)
        metric, warnings = search_options.resolve_metric(prepared.target)
        warnings += warn_oversized_subsets(search_options.levels or [], len(prepared.features))
        if self.select_on_all_rows:
            warnings.append(
                WarningRecord(
                    "selected-on-all-rows",
                    "score_selected_on_all_rows lets the reducer see the test rows. It "
                    "measures the optimistic bias of that leakage, and is not a valid estimate.",
                )
            )

        requested, references = self._build_grid(prepared, search_options)
        configurations = list(
            {
                _get_identity(configuration): configuration
                for _, configuration in [*requested, *references]
            }.values()
        )
        indices = {
            _get_identity(configuration): index
            for index, configuration in enumerate(configurations)
        }
        fold_count = search_options.folds or DEFAULT_FOLD_COUNT
        repeat_count = search_options.repeats or 1
        plan = Plan(
            configurations,
            metric,
            fold_count,
            repeat_count,
            search_options.seed,
            search_options.term_weights,
        )
        labeled_data = self._concatenate_train_and_test(prepared)
        splits = labeled_data.make_splits(plan.fold_count, plan.repeat_count, plan.seed)
        workers.progress.start_stage(
            len(splits) * len(configurations), f"Cross-validating {data.name}"
        )
        scores_by_index, diagnostics = evaluate_grid(
            labeled_data, plan, splits, workers, self.select_on_all_rows
        )

        def get_scores(labeled_configurations: LabeledConfigurations) -> list[DatasetScore]:
            scored = (
                (label, scores_by_index.get(indices[_get_identity(configuration)]))
                for label, configuration in labeled_configurations
            )
            return [structs.replace(row, **structs.asdict(label)) for label, row in scored if row]

        warnings += warn_unsupported_sample_weight(plan.methods, labeled_data.target)
        warnings += deduplicate_warnings(diagnostics.warning_records) + plan.build_failure_warnings(
            diagnostics.failures
        )
        equivalents = []
        if references:
            filter_name = _DEFAULT_METHODS[prepared.target.kind][0]
            names = prepared.features.names[
                rank_on_all_rows(prepared, REDUCERS[filter_name]).order
            ].tolist()
            equivalents = analysis.find_equivalent_subsets(
                get_scores(requested), get_scores(references), (filter_name, names), metric
            )
        dataset = ComparedDataset(
            name=data.name,
            metric=metric.name,
            n_rows=labeled_data.features.row_count,
            n_features=len(prepared.features),
            n_classes=len(count_class_sizes(prepared.target)),
            outlier_count=prepared.outlier_count,
            folds=len(splits) // (splits[-1].repeat + 1),
            repeats=splits[-1].repeat + 1,
            n_test_rows=len(prepared.test_data.target) if prepared.test_data else None,
            data=prepared.describe(),
            split_by=prepared.split_criteria,
            positive_label=prepared.target.positive_label,
        )
        return _DatasetResult(
            dataset, get_scores(requested), equivalents, prepared.warning_records + warnings
        )

    def _concatenate_train_and_test(self, prepared: PreparedData) -> LabeledData:
        train = prepared.train_data
        test = prepared.test_data
        if test is None:
            return train
        # Only `select_on_all_rows` may use a class that occurs in no training row.
        template_target = test.target if self.select_on_all_rows else train.target
        combined_target = train.target.concatenate_rows(test.target)
        return LabeledData(
            train.features.concatenate_rows(test.features),
            replace(
                template_target,
                y=combined_target.y,
                weights=combined_target.weights,
                sample_weight=combined_target.sample_weight,
            ),
            train.resampling.append_test_rows(test.resampling),
            train.is_forced,
        )

    def _build_grid(
        self, prepared: PreparedData, search_options: SearchOptions
    ) -> tuple[LabeledConfigurations, LabeledConfigurations]:
        """Return the requested configurations, and the reference subsets for projections."""
        kind = prepared.target.kind
        filter_name, learner_names = _DEFAULT_METHODS[kind]
        default_filter = REDUCERS[filter_name].resolve_for_target(kind)
        reducers = search_options.reducers or [default_filter]
        learners = search_options.learners or [
            LEARNERS[name].resolve_for_target(kind) for name in learner_names
        ]
        subset_sizes = search_options.levels or DEFAULT_SUBSET_SIZES
        if self.ablation:
            ablation_sizes = [
                replace(size, is_ablation=True)
                for size in search_options.levels or []
                if size != ALL_FEATURES
            ]
            subset_sizes = list(
                dict.fromkeys(
                    [
                        ALL_FEATURES,
                        *(ablation_sizes or ABLATION_SUBSET_SIZES),
                        ABLATION_SUBSET_SIZES[-1],
                    ]
                )
            )
        if any(size.is_ablation for size in subset_sizes) and any(
            reducer.family != "filter" for reducer in reducers
        ):
            raise InputError(
                f"{format_option('ablation')} needs a filter to rank the features. Set "
                f"{format_option('reducers', 'ig')}, or another filter."
            )

        def build_configurations(
            reducers: list[Reducer], subset_sizes: list[SubsetSize], powers: list[float]
        ) -> LabeledConfigurations:
            return [
                (
                    ConfigurationKey(
                        reducer=reducer.name, level=str(size), learner=learner.name, weighting=power
                    ),
                    Configuration(
                        None,
                        ALL_FEATURES,
                        learner,
                        learner.get_param_grid(ExperimentProtocol.PAPER),
                    )
                    if size.is_all
                    else Configuration(
                        reducer,
                        size,
                        learner,
                        learner.get_param_grid(ExperimentProtocol.PAPER),
                        power,
                    ),
                )
                for reducer in reducers
                for size in subset_sizes
                for learner in learners
                for power in powers
                if reducer.has_stopping_rule or not size.is_auto
            ]

        requested = build_configurations(reducers, subset_sizes, search_options.weighting or [0.0])
        if not any(reducer.is_projection for reducer in reducers):
            return requested, []
        reference_sizes = [*build_geometric_sizes(len(prepared.features)), ALL_FEATURES]
        return requested, build_configurations([default_filter], reference_sizes, [0.0])


def _evaluate_dataset_task(
    comparison: CompareWorkflow, data: Dataset, progress: Progress
) -> dict[str, Any]:
    result = comparison._evaluate_batch_member(data, WorkerPool())
    progress.advance()
    return to_builtin_types(result)  # checkpoints store only built-in types


def _has_no_failures(result: dict[str, Any]) -> bool:
    return not any(
        warning.code == "failed-cell" for warning in convert(result, _DatasetResult).warning_records
    )


def _get_identity(configuration: Configuration) -> tuple[Any, ...]:
    return (
        configuration.reducer,
        configuration.subset_size,
        configuration.learner,
        configuration.weighting,
    )
