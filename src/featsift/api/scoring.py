"""Feature scoring without model training."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from featsift.api.inputs import align_row_arguments, align_to_rows, emit_warnings, resolve_seed
from featsift.arrays import Array
from featsift.data.convert import to_table
from featsift.data.dataset import SCAFFOLD_GROUPING, Dataset
from featsift.data.positive_class import ClassLabel
from featsift.data.table import Table, is_mostly_zeros
from featsift.diagnostics.target_summary import build_direction_target
from featsift.errors import InputError
from featsift.features.counts import ContingencyTables, count_documents_by_class
from featsift.features.featurizer import FeatureOptions, Featurizer, fit_featurizer
from featsift.features.labeled_data import LabeledData
from featsift.features.protocol import ExperimentProtocol
from featsift.inference.groups import factorize_values
from featsift.inference.resampling_strategy import build_resampling
from featsift.inference.specified_roles import assign_row_roles
from featsift.reducers.base import RankingOptions
from featsift.reducers.catalog import find_reducer
from featsift.reducers.filters.outliers import compute_mean_count, count_outliers_by_class
from featsift.reducers.filters.ranking import FilterReducer
from featsift.targets.discretization import discretize_target
from featsift.targets.invalid_values import check_target_values
from featsift.targets.parsing import parse_target
from featsift.targets.sample_weights import (
    find_nonzero_weight_rows,
    to_frequency_weights,
    warn_unsupported_sample_weight,
)
from featsift.workflows.rank.workflow import validate_ranking_reducer


def score_features(
    X: Any,
    y: Any,
    method: str = "ig",
    *,
    random_state: Any = 0,
    features: dict[str, Any] | None = None,
    sample_weight: Any = None,
    task: str | None = None,
    positive_label: ClassLabel | None = None,
) -> Array:
    """Return one score for each column of `X`, in column order. Higher is better.

    A text column gives one score per word, after the other columns and in alphabetical order.
    `FilterSelector.names_` lists the corresponding feature names.

    Args:
        X (array, sparse matrix, frame or list of str): The feature matrix, table or documents.
        y (array-like): The target: a class, label set or number for each row.
        method (str): A ranking method from `featsift list`.
        random_state (int, RandomState or None): The seed for all random number generation.
        features (dict): Feature extraction options, such as `{"stem": True}`.
        sample_weight (array-like): Frequency weights, one for each row.
        task (str): "classification" or "regression"; by default it is inferred from `y`.
        positive_label (str, int or bool): The positive class of a binary target, for "or". By
            default the affirmative label, else the minority class.
    """
    reducer = validate_ranking_reducer(find_reducer(method))
    has_default_options = not features and sample_weight is None
    if has_default_options and _is_canonical_term_matrix(X):
        check_target_values(y, X.shape[0], task)
        target = parse_target(y, X.shape[0], task).assign_positive_class(positive_label)
        if isinstance(reducer := reducer.resolve_for_target(target.kind), FilterReducer):
            subtargets = [
                discretize_target(subtarget)
                for subtarget in target.split_subproblems(seed=resolve_seed(random_state))
            ]
            return reducer.compute_scores(
                [
                    ContingencyTables(
                        count_documents_by_class(X, binned_target),
                        binned_target.class_sizes,
                        binned_target.seed,
                    )
                    for binned_target in subtargets
                ]
            )
    y, weights = align_row_arguments(X, y=y, sample_weight=sample_weight).values()
    featurizer, training_sets = build_training_sets(
        to_table(X), y, features, random_state, weights, task, positive_label=positive_label
    )
    reducer = reducer.resolve_for_target(training_sets[0].target.kind)
    emit_warnings(warn_unsupported_sample_weight([reducer], training_sets[0].target))
    return reducer.rank_subproblems(training_sets, RankingOptions(len(featurizer.names))).scores


def _is_canonical_term_matrix(X: Any) -> bool:
    """Return whether `X` can be scored without conversion to a `Table`, which is slow for a million
    columns because it generates their names.
    """
    if not sparse.issparse(X) or X.format != "csr" or X.ndim != 2 or X.dtype.kind not in "biuf":
        return False
    is_valid = X.nnz and X.has_canonical_format and X.data.min() > 0 and X.data.max() < np.inf
    return bool(is_valid and is_mostly_zeros(X.nnz, *X.shape))


def outlier_count(X: Any, y: Any, *, features: dict[str, Any] | None = None) -> int | float:
    """Return the number of features whose information gain is more than three standard deviations
    above the mean.

    For a multiclass or multilabel target, return the mean of the one-vs-rest counts. A regression
    target is binarized at its median.

    Args:
        X (array, sparse matrix, frame or list of str): The feature matrix, table or documents.
        y (array-like): The target: a class, label set or number for each row.
        features (dict): Feature extraction options, such as `{"stem": True}`.
    """
    _, training_sets = build_training_sets(to_table(X), align_to_rows(X, y), features, 0)
    tables = [
        replace(training_set, target=build_direction_target(training_set.target)).contingency_tables
        for training_set in training_sets
    ]
    return compute_mean_count(
        [count for table in tables for count in count_outliers_by_class(table).values()]
    )


def build_training_sets(
    table: Table,
    y: Any,
    features: dict[str, Any] | None,
    random_state: Any,
    sample_weight: Any = None,
    task: str | None = None,
    groups: Any = None,
    splitter: Any = None,
    positive_label: ClassLabel | None = None,
) -> tuple[Featurizer, list[LabeledData]]:
    """Return the fitted featurizer and the training data of each subproblem.

    Folds follow `splitter` and `groups`. A column that `groups` names is not a feature.
    """
    check_target_values(y, table.row_count, task)
    target = parse_target(y, table.row_count, task)
    data = assign_row_roles(Dataset(table), groups, weights=sample_weight)
    group_ids = np.arange(table.row_count)
    if data.groups is not None:
        group_ids = factorize_values(data.groups)
        data = replace(data, groups=group_ids)
    elif data.roles.group == SCAFFOLD_GROUPING:
        raise InputError("A selector computes no scaffolds. Pass one value per row in `groups`.")
    resampling, warning_records = build_resampling(data, target, group_ids, splitter)
    emit_warnings(warning_records)
    if isinstance(groups, str) and data.groups is not None:
        table = table.drop_columns([str(data.roles.group)])
    if (weights := data.sample_weight) is not None:
        rows = find_nonzero_weight_rows(weights)
        resampling = resampling.restrict_rows(rows)
        table = table.take(rows)
        target = target.take(rows).with_sample_weight(to_frequency_weights(weights[rows]))
    target = target.assign_positive_class(positive_label)
    featurizer, matrix = fit_featurizer(
        table, FeatureOptions.from_mapping(features).with_protocol(ExperimentProtocol.RANKING)
    )
    labeled_data = replace(LabeledData.from_features(matrix, target), resampling=resampling)
    return featurizer, labeled_data.split_subproblems(seed=resolve_seed(random_state))
