"""Sets of dependent rows: members of one group, duplicates and near duplicates."""

from featsift.arrays import Array
from featsift.data.dataset import Dataset
from featsift.data.table import Table
from featsift.features.featurizer import Featurizer
from featsift.features.matrix import Features
from featsift.inference.duplicates import (
    build_duplicate_warnings,
    build_near_duplicate_warnings,
    drop_punctuation_and_char_ngrams,
    find_duplicate_rows,
)
from featsift.inference.groups import merge_groupings
from featsift.inference.near_duplicates import find_near_duplicates
from featsift.inference.roles import InferredRoles
from featsift.targets.base import Target
from featsift.warning_records import WarningRecord


def find_dependent_rows(
    data: Dataset,
    inferred_roles: InferredRoles,
    featurizer: Featurizer,
    features: Features,
    target: Target,
) -> tuple[Array, list[WarningRecord]]:
    """Return a group ID per row, shared by grouped rows and (near) duplicates, and warnings."""
    inputs = set(featurizer.input_columns)
    table = data.table.select_columns([name for name in data.table.header if name in inputs])
    features = drop_punctuation_and_char_ngrams(features)
    strata = target.strata
    first_duplicate_indices = find_duplicate_rows(
        _build_comparison_table(table, featurizer, features), features, strata
    )
    group_ids = merge_groupings(
        [first_duplicate_indices]
        if inferred_roles.has_recurring_subjects
        else [first_duplicate_indices, find_near_duplicates(features, strata)]
    )
    warnings = build_duplicate_warnings(first_duplicate_indices, target)
    if data.groups is None:
        return group_ids, warnings + build_near_duplicate_warnings(
            first_duplicate_indices, group_ids
        )
    return merge_groupings([group_ids, data.groups]), warnings


def _build_comparison_table(table: Table, featurizer: Featurizer, features: Features) -> Table:
    """Return `table` with each molecule or message column replaced by its derived features.

    Two notations of one molecule then count as duplicates.
    """
    if not featurizer.derived:
        return table
    texts = {name: table.texts[name] for name in featurizer.vocabularies}
    return Table([*features.names[: features.column_count], *texts], features.columns, texts=texts)
