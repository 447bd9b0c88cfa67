"""The `compare` function, which benchmarks a grid of methods."""

from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

from featsift.api.inputs import align_row_arguments, emit_warnings, resolve_seed
from featsift.api.results import CompareResult
from featsift.data.dataset import Dataset
from featsift.data.positive_class import ClassLabel
from featsift.errors import InputError
from featsift.execution.workers import WorkerPool
from featsift.features.featurizer import FeatureOptions
from featsift.io.source import ReadOptions
from featsift.search.options import SearchOptions, parse_search_options
from featsift.workflows.compare.workflow import CompareWorkflow, DatasetLoader, build_dataset_loader
from featsift.workflows.preparation import to_dataset


def compare(
    X: Any,
    y: Any = None,
    reducers: Any = None,
    levels: Any = None,
    learners: Any = None,
    folds: Any = None,
    n_jobs: int | None = 1,
    *,
    metric: str = SearchOptions.metric,
    repeats: int | None = None,
    random_state: Any = 0,
    groups: Any = None,
    is_test: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    weighting: Any = None,
    term_weights: str = SearchOptions.term_weights,
    keep: Any = None,
    ablation: bool = False,
    select_on_all_rows: bool = False,
    features: dict[str, Any] | None = None,
    task: str | None = None,
    positive_label: ClassLabel | None = None,
) -> CompareResult:
    """Score each combination of reducer, subset size and learner on shared folds, and test the
    differences for significance.

    Args:
        X (array, sparse matrix, frame or list of str): The input data. If `y` is None: a path, a
            loaded data set, or a list of those.
        y (array-like): The target: a class, label set or number for each row.
        reducers (str or list): Names from `featsift list`, such as "ig,chi".
        levels (str, int or list): The subset sizes to evaluate, such as "20,5%,all".
        learners (str, estimator or list): Names from `featsift list`, or estimators.
        folds (int, splitter or list): The number of folds, a scikit-learn splitter, or splits.
        n_jobs (int or None): The number of parallel workers; -1 uses all cores. Results do not
            depend on it.
        metric (str): The evaluation metric, such as "auc". "auto" selects it from the target.
        repeats (int): The number of cross-validation repetitions.
        random_state (int, RandomState or None): The seed for all random number generation.
        groups (array-like or str): Group IDs. Rows of one group are assigned to the same fold. A
            string is a column name, "scaffold", or "none" to disable group detection.
        is_test (array-like of bool): A mask of the test rows, which are excluded from training and
            used for the performance estimate.
        time (array-like or str): Timestamps. Models are trained on earlier rows and tested on later
            rows. A string is a column name, or "none" to disable time column detection.
        sample_weight (array-like or str): Frequency weights, or a column name.
        weighting (float or list): Exponents to evaluate. Each selected feature is multiplied by its
            score raised to the exponent.
        term_weights (str): The term weighting: "tfidf", "tf" or "binary".
        keep (str or list of str): Features or columns that are always selected.
        ablation (bool): Remove the top-ranked features instead of selecting them.
        select_on_all_rows (bool): Also report the optimistic bias of selecting features before
            splitting.
        features (dict): Feature extraction options, such as `{"stem": True}`.
        task (str): "classification" or "regression"; by default it is inferred from `y`.
        positive_label (str, int or bool): The positive class of a binary target. By default the
            affirmative label, else the minority class.
    """
    options = parse_search_options(
        reducers=reducers,
        levels=levels,
        learners=learners,
        weighting=weighting,
        metric=metric,
        folds=folds,
        repeats=repeats,
        seed=resolve_seed(random_state),
        term_weights=term_weights,
        keep=keep,
    )
    row_arguments = align_row_arguments(
        X, y=y, groups=groups, is_test=is_test, time=time, sample_weight=sample_weight
    )
    load_dataset = partial(
        _load_with_row_arguments,
        row_arguments=row_arguments,
        task=task,
        positive_label=positive_label,
    )
    loaders: list[DatasetLoader]
    if y is None and not isinstance(X, Dataset):
        items = X if isinstance(X, list | tuple) and X else [X]
        loaders = [partial(load_dataset, _build_loader(item, task)) for item in items]
    else:
        loaders = [partial(load_dataset, partial(to_dataset, X, **row_arguments))]
    workflow = CompareWorkflow(
        options, FeatureOptions.from_mapping(features), ablation, select_on_all_rows
    )
    result = workflow.run(loaders, WorkerPool(n_jobs))
    emit_warnings(result.warnings)
    return CompareResult.from_result(result)


def _load_with_row_arguments(
    loader: DatasetLoader,
    row_arguments: dict[str, Any],
    task: str | None,
    positive_label: ClassLabel | None,
) -> Dataset:
    data = to_dataset(loader(), **row_arguments)
    return replace(data, task=task or data.task, positive_label=positive_label)


def _build_loader(item: Any, task: str | None) -> DatasetLoader:
    if isinstance(item, Dataset):
        return partial(to_dataset, item, None)
    if isinstance(item, str | PathLike):
        return build_dataset_loader(str(item), ReadOptions(task=task))
    raise InputError("compare needs labels: pass X and y, file paths, or data sets from load().")
