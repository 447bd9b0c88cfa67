"""Covariate adjustment: the columns to adjust for, and checks of the adjusted tests."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from featsift.arrays import Array, to_dense
from featsift.data.dataset import Dataset
from featsift.errors import InputError, format_count, format_names, format_option, resolve_name
from featsift.features.labeled_data import LabeledData
from featsift.features.univariate_tests import MAX_COVARIATE_CATEGORIES, build_covariate_matrix
from featsift.stats.association import is_determined
from featsift.warning_records import WarningRecord
from featsift.workflows.prepared_data import PreparedData


def resolve_adjusted_columns(data: Dataset, names: Sequence[str]) -> list[str]:
    """Return the columns of `data` that `names` refer to, as the table spells them.

    An element of `names` that is not a column name is split at commas.
    """
    table = data.table
    columns = []
    for argument in names:
        for name in [argument] if argument in table.header else argument.split(","):
            if name == data.target:
                raise InputError(f"Column {name!r} cannot be both the target and adjusted for.")
            columns.append(resolve_name(name, table.header, "column to adjust for"))
    for name in columns:
        if table.get_kind(name) == "text":
            raise InputError(
                f"Column {name!r} holds text, which cannot be adjusted for. If its values are "
                f"categories, name it in {format_option('nominal', python_name='kinds')}."
            )
        if len(table.categories.get(name, ())) > MAX_COVARIATE_CATEGORIES:
            raise InputError(
                f"Column {name!r} has over {MAX_COVARIATE_CATEGORIES:,} values, too many to "
                "adjust for. If it "
                f"identifies subjects, pass it to {format_option('group', python_name='groups')} "
                "instead."
            )
    if set(columns) == set(table.header):
        raise InputError("Every column is adjusted for, which leaves no feature to test.")
    return list(dict.fromkeys(columns))


def get_adjusted_feature_indices(columns: list[str], prepared: PreparedData) -> Array:
    """Return the indices of the features of `prepared` that derive from `columns`."""
    return np.flatnonzero(
        [source in columns for source in prepared.featurizer.get_source_columns()]
    )


def select_complete_rows(data: LabeledData, adjusted_indices: Array) -> LabeledData:
    """Return the rows of `data` in which every adjusted feature is observed.

    Where a covariate is missing, a feature that follows it predicts the target through it. Neither
    an imputed value nor a missingness indicator removes that confounding.
    """
    covariate_features = data.features.select_features(adjusted_indices)
    is_missing = np.isnan(to_dense(covariate_features.to_matrix()))
    if not is_missing.any():
        return data
    rows = np.flatnonzero(~is_missing.any(axis=1))
    responses = data.target.responses[rows]
    if (responses == responses[:1]).all():
        names = format_names(covariate_features.names[is_missing.any(axis=0)])
        raise InputError(
            f"Excluding the rows with a missing value in {names} leaves "
            f"{format_count(len(rows), 'row')} and no variation in the target, so no feature can "
            "be "
            f"tested. Fill in the values, or remove the column from {format_option('adjust')}."
        )
    return data.take(rows)


def describe_confounding(complete_data: LabeledData, adjusted_indices: Array) -> str | None:
    """Return a sentence that names the adjusted features that determine the target, if any do."""
    if not len(adjusted_indices):
        return None
    features = complete_data.features
    responses = complete_data.target.responses

    def determines_target(indices: Array) -> bool:
        return is_determined(responses, build_covariate_matrix(features.select_features(indices)))

    if not determines_target(adjusted_indices):
        return None
    sufficient = next(filter(determines_target, adjusted_indices[:, None]), adjusted_indices)
    verb = "determines" if len(sufficient) == 1 else "together determine"
    return (
        f"{format_names(features.names[sufficient])} {verb} the target, so no variation is left "
        "for a "
        "feature to explain, and a feature's effect cannot be separated from the covariate's."
    )


def check_covariates(data: LabeledData, adjusted_indices: Array) -> list[WarningRecord]:
    """Return warnings about excluded rows and complete confounding in the adjusted tests."""
    complete_data = select_complete_rows(data, adjusted_indices)
    warnings = _build_excluded_row_warnings(data, complete_data)
    if confounding := describe_confounding(complete_data, adjusted_indices):
        suggestion = "The adjusted p-values are uninformative. To test without it, remove {adjust}."
        warnings.append(WarningRecord("confounded-target", confounding, suggestion))
    return warnings


def restrict_to_testable_rows(prepared: PreparedData, adjusted_indices: Array) -> PreparedData:
    """Return `prepared` with only the rows that the adjusted tests use.

    Raises:
        InputError: The adjusted features determine the target, so no ranking exists.
    """
    complete_data = select_complete_rows(prepared.train_data, adjusted_indices)
    if confounding := describe_confounding(complete_data, adjusted_indices):
        raise InputError(f"{confounding} To rank without it, remove {format_option('adjust')}.")
    warnings = prepared.warning_records + _build_excluded_row_warnings(
        prepared.train_data, complete_data
    )
    return replace(prepared, train_data=complete_data, warning_records=warnings)


def _build_excluded_row_warnings(
    data: LabeledData, complete_data: LabeledData
) -> list[WarningRecord]:
    tested_count = len(complete_data.target)
    row_count = len(data.target)
    message = (
        f"The adjusted tests use {tested_count:,} of {row_count:,} rows. The other rows have a "
        "missing value in a column that is adjusted for."
    )
    return [WarningRecord("missing-covariates", message)] if tested_count < row_count else []
