"""The decision on proposed groupings: apply one, ignore them all, or ask the user."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from featsift.arrays import Array
from featsift.data.table import Table
from featsift.errors import InputError, format_option
from featsift.inference import role_names
from featsift.inference.group_candidates import (
    GroupCandidate,
    propose_column_groups,
    propose_stem_groups,
)
from featsift.inference.groups import (
    compute_group_effect,
    compute_group_means,
    compute_mean_group_size,
    factorize_strings,
)
from featsift.inference.probe import MIN_QUESTION_DIFFERENCE, Probe, ProbeScore, build_question
from featsift.stats.significance import compute_centered_ranks
from featsift.targets.base import Target

MAX_SMALL_GROUP_SIZE = 20
MIN_GROUP_EFFECT = 2.0
MIN_STEM_EFFECT = 1.5  # lower, because grouping by a stem excludes no feature
MIN_CONSTANT_CORRELATION = 0.98
"""The intraclass correlation from which the target is an attribute of the group."""
MAX_PROBED_CANDIDATE_COUNT = 3
MAX_HASHED_COLUMN_COUNT = 200


@dataclass(frozen=True)
class GroupSelector:
    """The choice of a grouping for rows that have no column named like a subject ID."""

    features: Table
    """The columns that a model would train on."""
    target: Target
    times: Array | None
    can_ask: bool

    def select_annotation(self, annotations: Table) -> GroupCandidate | None:
        """Return the column of `annotations` that identifies subjects, or None.

        An annotation is not a feature, so it matters only if the features identify its groups.
        """
        candidates = propose_column_groups(annotations, self.target)
        for candidate in candidates[:MAX_PROBED_CANDIDATE_COUNT]:
            if self._has_repeated_measurements(candidate):
                return candidate
            self._ask_if_scores_differ(candidate, self._score_folds(candidate))
        return None

    def select_stem(self, ids_by_name: dict[str, list[str]]) -> GroupCandidate | None:
        """Return the shortest stem of the row IDs that marks replicates, or None."""
        for name, ids in ids_by_name.items():
            for candidate in propose_stem_groups(name, ids, self.target):
                is_small = compute_mean_group_size(candidate.codes) <= MAX_SMALL_GROUP_SIZE
                has_effect = is_small and self._measure_group_effect(candidate) >= MIN_STEM_EFFECT
                if has_effect or _scores_differ(self._score_folds(candidate)):
                    return candidate
        return None

    def select_feature(
        self, skipped_columns: Collection[str], declared_subjects: Collection[str]
    ) -> GroupCandidate | None:
        """Return the feature that identifies subjects, or None.

        A feature with many rows per value is a category, whose values recur, unless it is named
        like an ID or the other features identify its groups. One that is named like an ID, or is
        in `declared_subjects`, is never selected without a question.
        """
        candidates = [
            candidate
            for candidate in propose_column_groups(self.features, self.target)
            if candidate.name not in skipped_columns
        ][:MAX_PROBED_CANDIDATE_COUNT]
        id_names = {
            *declared_subjects,
            *(c.name for c in candidates if role_names.is_entity_id_name(c.name)),
        }
        for candidate in candidates:
            if candidate.name not in id_names and self._has_repeated_measurements(candidate):
                return candidate
        for candidate in candidates if self.can_ask else ():
            self._check_feature(candidate, candidate.name in id_names)
        return None

    def _check_feature(self, candidate: GroupCandidate, is_named_id: bool) -> None:
        if is_named_id or compute_mean_group_size(candidate.codes) <= MAX_SMALL_GROUP_SIZE:
            self._ask_if_scores_differ(candidate, self._score_folds(candidate))
        if self._measure_group_effect(candidate) >= MIN_GROUP_EFFECT:
            self._ask_if_scores_differ(candidate, self._score_folds(candidate, [candidate.name]))

    def _has_repeated_measurements(self, candidate: GroupCandidate) -> bool:
        """Return whether each group has one target and its own effect on the other features."""
        return (
            candidate.correlation >= MIN_CONSTANT_CORRELATION
            and self._measure_group_effect(candidate) >= MIN_GROUP_EFFECT
        )

    def _measure_group_effect(self, candidate: GroupCandidate) -> float:
        """Return the effect between groups of adjacent numbers, or else of adjacent targets."""
        name, codes = candidate.name, candidate.codes
        is_numeric = name in self.features.header and self.features.get_kind(name) == "numeric"
        keys = (
            self.features.get_column(name)[:, None]
            if is_numeric
            else compute_centered_ranks(self.target.outputs)
        )
        means = compute_group_means(keys, codes)
        order = np.lexsort(means.T)[: np.count_nonzero(~np.isnan(means[:, 0]))]
        return compute_group_effect(self.features, self.target, codes, order)

    def _score_folds(
        self, candidate: GroupCandidate, excluded_columns: Collection[str] = ()
    ) -> tuple[ProbeScore, ProbeScore]:
        """Return the scores in folds that divide the groups and in folds that do not.

        A numeric candidate is memorized in the former and interpolated in the latter, so the scores
        agree for a measurement and differ for an ID.
        """
        probe = Probe(self.features, self.target, candidate.codes)
        names = [candidate.name]
        score = partial(
            probe.score, excluded_columns=excluded_columns, forced_columns=names, times=self.times
        )
        is_text = candidate.name in self.features.texts
        return score(nominal_columns=[] if is_text else names), score(groups=candidate.codes)

    def _ask_if_scores_differ(
        self, candidate: GroupCandidate, scores: tuple[ProbeScore, ProbeScore]
    ) -> None:
        if self.can_ask and _scores_differ(scores):
            raise build_group_question(candidate.name, *scores)


def find_distinct_rows(features: Table, target: Target) -> Array:
    """Return the index of the first of each set of equal rows. Sparse rows are not compared.

    Duplicates make every column repeat together with the target, as a subject ID does.
    """
    values = features.values
    if sparse.issparse(values):
        return np.arange(features.row_count)
    columns = values[:, :: values.shape[1] // MAX_HASHED_COLUMN_COUNT + 1]
    codes = [factorize_strings(strings) for strings in features.texts.values()]
    matrix = np.nan_to_num(np.column_stack([columns, target.outputs, *codes]))
    hashes = (matrix * np.random.default_rng(0).normal(size=matrix.shape[1])).sum(axis=1)
    return np.sort(np.unique(hashes, return_index=True)[1])


def _scores_differ(scores: tuple[ProbeScore, ProbeScore]) -> bool:
    return scores[0].exceeds(scores[1], MIN_QUESTION_DIFFERENCE)


def build_group_question(name: str, ungrouped: ProbeScore, grouped: ProbeScore) -> InputError:
    """Return the error that asks whether the values of column `name` recur in new rows."""
    return build_question(
        f"The estimate depends on whether the values of {name!r} recur in new rows.",
        (ungrouped, "on values that it was trained on"),
        (grouped, "on unseen values"),
        ("new rows have new values", format_option("group", name, python_name="groups")),
        ("they have the same values", format_option("group", "none", python_name="groups")),
    )
