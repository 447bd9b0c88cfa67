"""Preparation of a data set for a search: role inference, featurization and resampling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.arrays import Array
from featsift.data.convert import to_table
from featsift.data.dataset import Dataset
from featsift.data.row_metadata import restore_row_metadata
from featsift.data.table import Table, deduplicate_names, to_canonical_string
from featsift.diagnostics.target_summary import find_target_warnings
from featsift.errors import InputError, format_count
from featsift.execution.workers import WorkerPool
from featsift.features.featurizer import FeatureOptions
from featsift.features.labeled_data import LabeledData
from featsift.features.sources.derived import ExecutionContext
from featsift.inference.dependent_rows import find_dependent_rows
from featsift.inference.identifiers import find_identifier_columns
from featsift.inference.leakage import (
    Leaks,
    build_text_leakage_warnings,
    find_leak_suspects,
    resolve_leak_suspects,
)
from featsift.inference.oversampling import reject_interpolated_rows
from featsift.inference.predefined_split import get_split_indices, reparse_with_training_schema
from featsift.inference.resampling_strategy import build_resampling, get_split_criteria
from featsift.inference.roles import InferredRoles, describe_roles, infer_roles
from featsift.inference.specified_roles import assign_row_roles
from featsift.inference.task import infer_task
from featsift.io.frames import parse_numeric_na_values
from featsift.stats.resampling import Resampling, TimeSeriesResampling
from featsift.targets.base import Target
from featsift.targets.invalid_values import InvalidTargets, find_invalid_targets
from featsift.targets.parsing import parse_target, read_numbers, split_target, take_rows
from featsift.targets.sample_weights import find_nonzero_weight_rows, to_frequency_weights
from featsift.warning_records import WarningRecord
from featsift.workflows.date_features import add_date_features, is_date_feature_name
from featsift.workflows.featurization import build_forced_mask, featurize_without_ids
from featsift.workflows.prepared_data import PreparedData


def to_dataset(
    X: Any,
    y: Any,
    groups: Any = None,
    is_test: Any = None,
    time: Any = None,
    sample_weight: Any = None,
) -> Dataset:
    """Return the arguments of `fit` as a `Dataset`. Arguments override the fields of `X`."""
    if isinstance(X, Dataset):
        data = X
    else:
        data = restore_row_metadata(
            Dataset(to_table(X)), X, y, groups=groups, time=time, sample_weight=sample_weight
        )
    if isinstance(X, pd.DataFrame | pd.Series) and isinstance(X.index, pd.DatetimeIndex):
        data = replace(data, row_ids=list(map(str, X.index)))
    elif isinstance(X, pd.DataFrame | pd.Series) and not isinstance(X.index, pd.RangeIndex):
        data = replace(data, annotations=data.annotations | _convert_index(X.index))
    test_mask = None if is_test is None else np.asarray(is_test, dtype=bool)
    overrides: dict[str, Any] = {"y": y, "is_test": test_mask}
    data = replace(data, **{name: value for name, value in overrides.items() if value is not None})
    data = data if y is None else replace(data, task=None)
    return assign_row_roles(data, groups, time, sample_weight)


def _convert_index(index: pd.Index) -> dict[str, list[str]]:
    """Return the strings of each level of `index`, by the level's name."""
    names = deduplicate_names("index" if name is None else str(name) for name in index.names)
    return {
        name: list(map(to_canonical_string, index.get_level_values(level)))
        for level, name in enumerate(names)
    }


def prepare_data(
    data: Dataset,
    options: FeatureOptions,
    keep: Sequence[str] = (),
    workers: WorkerPool | None = None,
    splitter: Any = None,
    estimates_performance: bool = True,
    adjusted_columns: Sequence[str] = (),
) -> PreparedData:
    """Return `data` featurized, with its roles and resampling inferred from the training rows.

    If `estimates_performance` is false, target copies are kept and dates give no features.
    """
    preparer = _DataPreparer(
        options, keep, adjusted_columns, workers or WorkerPool(), splitter, estimates_performance
    )
    row_count = data.table.row_count
    weights = data.sample_weight
    used_rows = np.arange(row_count) if weights is None else find_nonzero_weight_rows(weights)
    if splitter is not None and len(used_rows) < row_count:
        raise InputError("A splitter cannot skip the rows of weight 0. Remove those rows.")
    if len(used_rows) < row_count:
        data = data.with_notes(
            f"Excluded {format_count(row_count - len(used_rows), 'row')} of weight 0."
        )
    if invalid_targets := _find_invalid_targets(data, used_rows):
        if splitter is not None:  # its indices refer to all rows
            raise invalid_targets.to_error()
        data = data.with_warnings(invalid_targets.to_warning())
        used_rows = np.setdiff1d(used_rows, invalid_targets.rows)
    if data.task is None:
        data = replace(data, task=_infer_numeric_task(data, used_rows))
    if data.is_test is None:
        if invalid_targets:
            name = data.target or getattr(data.y, "name", None)
            target = parse_target(take_rows(data.y, used_rows), len(used_rows), data.task, name)
        else:
            target = parse_target(data.y, row_count, data.task, data.target)
            target = target if weights is None else target.take(used_rows)
        if weights is not None:
            target = target.with_sample_weight(to_frequency_weights(weights[used_rows]))
        target = target.assign_positive_class(data.positive_label)
        if splitter is None and data.groups is None and data.roles.group is None:
            reject_interpolated_rows(data.table, target, used_rows)
        return preparer.add_date_features(preparer.prepare_rows(data, target, used_rows)[0], None)

    train, test = get_split_indices(data.is_test, row_count, used_rows)
    target, test_target, target_warnings = split_target(
        data.y, row_count, train, test, data.task, data.target
    )
    if weights is not None:
        weights = to_frequency_weights(weights, train)
        target = target.with_sample_weight(weights[train])
        test_target = test_target.with_sample_weight(weights[test])
    target = target.assign_positive_class(data.positive_label)
    test_target = test_target.match_encoding(target)
    table, warnings = reparse_with_training_schema(data.table, train)
    data = replace(data, table=table, y=None, is_test=None)
    prepared, inferred_roles = preparer.prepare_rows(data, target, train)

    # Test rows are transformed exactly as the saved model transforms new rows.
    context = ExecutionContext(
        preparer.workers.n_jobs, preparer.workers.progress, warnings.append, test
    )
    features = prepared.featurizer.transform(table.take(test), context)
    combined_data = inferred_roles.apply_to_dataset(data.take(np.concatenate([train, test])))
    group_ids = find_dependent_rows(
        combined_data,
        inferred_roles,
        prepared.featurizer,
        prepared.features.concatenate_rows(features),
        target.concatenate_rows(test_target),
    )[0]
    test_group_ids = group_ids[len(train) :]
    if shared_count := int(np.isin(test_group_ids, group_ids[: len(train)]).sum()):
        warnings.append(
            WarningRecord(
                "duplicate-rows",
                f"The given split has {format_count(shared_count, 'test row')} with a copy or a "
                "row "
                "of the same group in training, which biases the scores optimistically.",
            )
        )
    if combined_data.time is not None:
        prepared = _warn_unordered_split(
            prepared, combined_data.time[: len(train)], combined_data.time[len(train) :]
        )
    combined_resampling = (
        Resampling(group_ids)
        if combined_data.time is None
        else TimeSeriesResampling(group_ids, combined_data.time)
    )
    resampling = combined_resampling.take(np.arange(len(train), len(group_ids)))
    test_data = LabeledData(features, test_target, resampling, prepared.train_data.is_forced)
    prepared = replace(
        prepared,
        test_data=test_data,
        warning_records=prepared.warning_records + target_warnings + warnings,
    )
    return preparer.add_date_features(prepared, table.take(test))


def _infer_numeric_task(data: Dataset, used_rows: Array) -> str | None:
    """Return the task that the training rows indicate, or None if `data.y` is not numeric."""
    row_count = data.table.row_count
    numbers = read_numbers(data.y)
    if numbers is None or len(numbers) != row_count:
        return None
    if data.is_test is not None:
        used_rows = get_split_indices(data.is_test, row_count, used_rows)[0]
    return infer_task(data.table, numbers, used_rows)


def _find_invalid_targets(data: Dataset, used_rows: Array) -> InvalidTargets | None:
    row_count = data.table.row_count
    layout = data.table.layout
    train, test = (
        (used_rows, None)
        if data.is_test is None
        else get_split_indices(data.is_test, row_count, used_rows)
    )
    valid_values = parse_numeric_na_values(layout.not_missing, layout.decimal)
    return find_invalid_targets(data.y, row_count, data.task, train, test, valid_values)


def _warn_unordered_split(
    prepared: PreparedData, train_times: Array, test_times: Array
) -> PreparedData:
    """Return `prepared` with a warning if any of `test_times` precedes the last training time."""
    if not (early_count := int((test_times < np.nanmax(train_times)).sum())):
        return prepared
    warning = WarningRecord(
        "time-order",
        f"The given split has {format_count(early_count, 'test row')} from before the last "
        "training row, "
        "so the estimate is not for later rows. Only the search follows the time.",
        "Test on the latest rows. If new rows will be from the same period, set {time} to none.",
    )
    other_warnings = [record for record in prepared.warning_records if record.code != warning.code]
    return replace(prepared, warning_records=[*other_warnings, warning])


@dataclass(frozen=True)
class _DataPreparer:
    options: FeatureOptions
    keep: Sequence[str]
    adjusted_columns: Sequence[str]
    workers: WorkerPool
    splitter: Any
    estimates_performance: bool

    @property
    def _forced_columns(self) -> list[str]:
        return [*self.keep, *self.adjusted_columns]

    def prepare_rows(
        self, data: Dataset, target: Target, rows: Array
    ) -> tuple[PreparedData, InferredRoles]:
        """Return the prepared `rows` of `data` and their roles. `target` covers only `rows`."""
        is_subset = len(rows) < data.table.row_count
        data = replace(data, y=None).take(rows) if is_subset else data
        inferred_roles = infer_roles(
            data,
            target,
            self.options,
            self.keep,
            self.adjusted_columns,
            has_splitter=self.splitter is not None,
            supports_keep=self.estimates_performance,
        )
        data = inferred_roles.apply_to_dataset(data)
        prepared = self._featurize(
            data, target, inferred_roles.excluded_columns, rows if is_subset else None
        )
        leaks = self._find_leaks(prepared)
        if leaks.excluded:
            dropped_columns = [*inferred_roles.excluded_columns, *leaks.excluded]
            prepared = self._featurize(data, target, dropped_columns, rows if is_subset else None)

        group_ids, warnings = find_dependent_rows(
            data, inferred_roles, prepared.featurizer, prepared.features, target
        )
        resampling, split_warnings = build_resampling(data, target, group_ids, self.splitter)
        warnings = [
            *data.warning_records,
            *prepared.warning_records,
            *warnings,
            *inferred_roles.warning_records,
            *split_warnings,
            *find_target_warnings(target),
            *leaks.build_warnings(),
            *build_text_leakage_warnings(prepared.train_data),
        ]
        data = data.with_notes(*describe_roles(data, inferred_roles))
        if is_subset and not (prepared.id_columns or data.row_ids):
            data = replace(data, row_ids=[f"row {row + 1}" for row in rows])
        labeled_data = replace(prepared.train_data, resampling=resampling)
        return replace(
            prepared, data=data, train_data=labeled_data, warning_records=warnings
        ), inferred_roles

    def add_date_features(self, prepared: PreparedData, test_table: Table | None) -> PreparedData:
        """Return `prepared` with date features, which only a predictive model uses."""
        if not self.estimates_performance:
            return prepared
        return add_date_features(prepared, test_table, self._forced_columns)

    def _find_leaks(self, prepared: PreparedData) -> Leaks:
        """Return the columns that leak the target. Raise if only the user can decide on one."""
        featurizer = prepared.featurizer
        if not featurizer.columns:
            return Leaks([], [])
        table = prepared.data.table.select_columns([*featurizer.columns, *featurizer.vocabularies])
        # In a sparse or unnamed count matrix, a target copy is a predictive term, as in text.
        is_corpus = featurizer.columns_are_term_counts and (
            sparse.issparse(table.values) or not table.has_column_names
        )
        target_name = prepared.data.target or ""
        suspects = [
            suspect
            for subproblem in prepared.subproblems
            for suspect in find_leak_suspects(
                table, subproblem, target_name, featurizer.columns_are_term_counts
            )
        ]
        return resolve_leak_suspects(
            suspects,
            prepared.data.table.select_columns(featurizer.input_columns),
            prepared.target,
            self._forced_columns,
            can_exclude=self.estimates_performance and not is_corpus,
        )

    def _featurize(
        self, data: Dataset, target: Target, dropped_columns: list[str], rows: Array | None
    ) -> PreparedData:
        """Return `data` featurized without `dropped_columns`, with rows treated as independent."""
        feature_table = data.table.drop_columns(dropped_columns)
        protected_columns = [*self._forced_columns, *(data.declared_columns - {*data.table.texts})]
        featurizer, features, ids, warnings = featurize_without_ids(
            feature_table, target.strata, self.options, protected_columns, self.workers, rows
        )
        forced_names = [n for n in self._forced_columns if not is_date_feature_name(n, data.table)]
        is_forced = build_forced_mask(featurizer, self.options, forced_names)
        labeled_data = replace(
            LabeledData.from_features(features.filter_representations(is_forced), target),
            is_forced=is_forced,
        )
        # A date or subject column may also identify rows, and is then copied to predictions.
        ids += (
            find_identifier_columns(data.table.drop_columns(feature_table.header), target.strata)
            if dropped_columns
            else []
        )
        excluded_names = {*dropped_columns, *ids}
        excluded_columns = [name for name in data.table.header if name in excluded_names]
        return PreparedData(
            data,
            excluded_columns,
            ids,
            featurizer,
            labeled_data,
            warnings,
            get_split_criteria(data, self.splitter),
        )
