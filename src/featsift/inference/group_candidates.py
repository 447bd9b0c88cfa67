"""Rules that propose groupings of the rows, from column names, repeated values and ID stems."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from featsift.arrays import Array, divide_or_zero, to_dense
from featsift.data.dates import MONTH_NUMBERS
from featsift.data.table import Table
from featsift.inference import role_names
from featsift.inference.groups import (
    compute_intraclass_correlation,
    factorize_column,
    factorize_strings,
    merge_groupings,
)
from featsift.inference.identifiers import resembles_other_columns
from featsift.inference.target_copies import is_target_copy
from featsift.stats.significance import compute_centered_ranks
from featsift.targets.base import Target

MIN_GROUP_COUNT = 10
MIN_STUDY_SUBJECT_COUNT = 4
MAX_GROUP_FRACTION = 0.25
MIN_INTRACLASS_CORRELATION = 0.2
SIGNIFICANCE_LEVEL = 1e-3
MAX_ID_LENGTH = 40
MAX_SCREENED_ROWS = 10_000
MAX_SCREENED_NUMERIC_COUNT = 20
MAX_STEM_TOKEN_COUNT = 6
_TOKEN_PATTERN = re.compile(r"\d+|[^\W\d_]+")


@dataclass(frozen=True)
class GroupCandidate:
    """A grouping of the rows within which the target is correlated."""

    name: str
    codes: Array
    correlation: float
    """The intraclass correlation of the target."""
    stem_length: int | None = None
    """The number of leading tokens of the column that form the group, if not its whole value."""


def find_subject_columns(table: Table, target: Target) -> list[str]:
    """Return the columns named like a person's or specimen's ID, and the IDs nested with them.

    Beside a subject's ID, its age or town is a feature, although it is constant within the subject.
    """
    subjects = [name for name in table.header if role_names.find_subject_word(name)]
    subjects = [name for name in subjects if _has_repeated_ids(table, name, target)]
    if not subjects:
        return []
    entities = [name for name in find_entity_columns(table, target) if name not in subjects]
    columns = subjects[:1]
    for name in subjects[1:] + entities:
        # Crossed IDs, such as customers and products, would merge all rows into one group.
        codes = merge_groupings(factorize_column(table, column) for column in [*columns, name])
        if _has_enough_groups(codes):
            columns.append(name)
    return columns


def find_entity_columns(table: Table, target: Target) -> list[str]:
    """Return the columns with repeated values that are named like an ID, such as `store_id`."""
    return [
        name
        for name in table.header
        if role_names.is_entity_id_name(name) and _has_repeated_ids(table, name, target)
    ]


def propose_column_groups(table: Table, target: Target) -> list[GroupCandidate]:
    """Return the columns of `table` whose repeated values share the target, strongest first."""
    ranks = compute_centered_ranks(target.outputs)
    names = [name for name in table.header if table.get_kind(name) != "numeric"]
    names += [*find_entity_columns(table, target), *_screen_numeric_columns(table, ranks)]
    candidates = []
    for name in dict.fromkeys(names):
        if role_names.is_category_name(name) or role_names.is_time_name(name):
            continue
        codes = factorize_column(table, name)
        correlation = _measure_correlation(codes, target, ranks, len(table.header))
        if correlation and _can_hold_group_ids(table, name, target):
            candidates.append(GroupCandidate(name, codes, correlation))
    return sorted(candidates, key=lambda candidate: -candidate.correlation)


def propose_stem_groups(name: str, ids: list[str], target: Target) -> Iterator[GroupCandidate]:
    """Yield the prefixes of `ids` whose rows share the target, like `P7` of `P7_rep2`."""
    sample = ids[:: len(ids) // 200 + 1]
    has_digits = np.mean([any(map(str.isdigit, value)) for value in sample]) >= 0.9
    if not has_digits or max(map(len, sample)) > MAX_ID_LENGTH:
        return
    ranks = compute_centered_ranks(target.outputs)
    token_count = max(len(_TOKEN_PATTERN.findall(value)) for value in sample)
    for length in range(1, min(token_count, MAX_STEM_TOKEN_COUNT + 1)):
        codes = factorize_stems(ids, length)
        if correlation := _measure_correlation(codes, target, ranks, token_count):
            yield GroupCandidate(name, codes, correlation, length)


def factorize_stems(ids: list[str], length: int) -> Array:
    """Return codes for the first `length` runs of letters or digits of each of `ids`."""
    return factorize_strings([" ".join(_TOKEN_PATTERN.findall(value)[:length]) for value in ids])


def _measure_correlation(codes: Array, target: Target, ranks: Array, test_count: int) -> float:
    """Return the intraclass correlation under `codes`, or 0 if they cannot be dependent groups."""
    sizes = np.bincount(codes)
    # Each missing value has a unique code, so only repeated values are counted.
    repeated_count = np.count_nonzero(sizes > 1)
    if (
        repeated_count < MIN_GROUP_COUNT
        or not _has_enough_groups(codes)
        or (sizes[codes] > 1).mean() < 1 / 3
    ):
        return 0.0
    correlation, p_value = compute_intraclass_correlation(ranks, codes)
    # Grouped folds cannot test a class that consists of one group.
    is_class_code = ranks.shape[1] > 1 and repeated_count < 2 * len(np.unique(target.strata))
    is_significant = p_value * test_count <= SIGNIFICANCE_LEVEL
    is_dependent = correlation >= MIN_INTRACLASS_CORRELATION and is_significant
    return correlation if is_dependent and not is_class_code else 0.0


def _has_enough_groups(
    codes: Array,
    min_group_count: int = MIN_GROUP_COUNT,
    max_group_fraction: float = MAX_GROUP_FRACTION,
) -> bool:
    sizes = np.bincount(codes)
    return len(sizes) >= min_group_count and bool(sizes.max() <= max_group_fraction * len(codes))


def _can_hold_group_ids(table: Table, name: str, target: Target) -> bool:
    """Return whether column `name` can hold group IDs.

    A copy of the target cannot, unless it identifies several subjects in each class.
    """
    if name in table.texts:
        return max(map(len, table.texts[name])) <= MAX_ID_LENGTH
    if name in table.categories and all(
        category.casefold().rstrip(".") in MONTH_NUMBERS for category in table.categories[name]
    ):
        return False
    values = table.get_column(name)
    if name in table.notations or (np.nan_to_num(values) % 1).any():
        return False
    value_count, stratum_count = len(np.unique(values)), len(np.unique(target.strata))
    has_several_per_class = (
        role_names.find_subject_word(name) is not None and value_count >= 2 * stratum_count
    )
    return has_several_per_class or not is_target_copy(target, values, 1)


def _has_repeated_ids(table: Table, name: str, target: Target) -> bool:
    if not _can_hold_group_ids(table, name, target):
        return False
    if not role_names.find_subject_word(name) and resembles_other_columns(table, name):
        return False
    codes = factorize_column(table, name)
    strings = set(table.get_strings(name)) - {""}
    are_codes = all(len(value) <= 3 or any(map(str.isdigit, value)) for value in strings)
    if name.casefold() == "subject" and not are_codes:
        return False  # the subject of a lesson or a message
    is_study = role_names.is_study_subject_name(name)
    min_group_count = MIN_STUDY_SUBJECT_COUNT if is_study else MIN_GROUP_COUNT
    max_group_fraction = 0.5 if is_study else MAX_GROUP_FRACTION
    return (
        len(strings) >= min_group_count
        and _has_enough_groups(codes, 0, max_group_fraction)
        and bool((np.bincount(codes)[codes] > 1).mean() >= 0.05)
    )


def _screen_numeric_columns(table: Table, target_ranks: Array) -> list[str]:
    """Return the integer columns whose equal values have much closer targets than adjacent values.

    Adjacent values of a measurement have similar targets. So do subjects that are numbered class
    by class, so a column whose equal values have almost equal targets passes too.
    """
    if table.looks_like_word_counts():
        return []
    generator = np.random.default_rng(0)
    rows = generator.permutation(table.row_count)[:MAX_SCREENED_ROWS]
    response = target_ranks[rows] @ generator.normal(size=target_ranks.shape[1])
    indices = np.flatnonzero([name not in table.categories for name in table.value_column_names])
    scored_columns: list[tuple[float, int]] = []
    sampled_values = table.values[rows]
    for block in np.array_split(indices, len(indices) * len(rows) // 500_000 + 1):
        values = to_dense(sampled_values[:, block]).T
        is_integer = ~(values != np.floor(values)).any(axis=1, where=~np.isnan(values))
        values = values[is_integer]
        order = np.argsort(values, kind="stable")
        steps = np.diff(np.take_along_axis(values, order, 1))
        semivariances = np.diff(response[order]) ** 2 / 2
        tie_counts, step_counts = (steps == 0).sum(axis=1), (steps > 0).sum(axis=1)
        within = divide_or_zero((semivariances * (steps == 0)).sum(axis=1), tie_counts)
        adjacent = divide_or_zero((semivariances * (steps > 0)).sum(axis=1), step_counts)
        log_ratio_deviations = np.sqrt(2 / (tie_counts + 1) + 2 / (step_counts + 1))
        is_candidate = adjacent > within * np.exp(np.maximum(2 * log_ratio_deviations, 0.25))
        is_candidate |= within <= 0.1 * response.var()
        is_candidate &= (tie_counts >= MIN_GROUP_COUNT) & (step_counts + 1 >= MIN_GROUP_COUNT)
        scored_columns += zip(
            within[is_candidate].tolist(), block[is_integer][is_candidate].tolist(), strict=True
        )
    best_columns = sorted(scored_columns)[:MAX_SCREENED_NUMERIC_COUNT]
    return [table.value_column_names[index] for _, index in best_columns]
