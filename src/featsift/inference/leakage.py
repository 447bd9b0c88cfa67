"""Target leakage: the search for columns that reproduce the target, and the decision on them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import entr

from featsift.arrays import Array, to_dense
from featsift.data.table import Table
from featsift.errors import (
    InputError,
    format_names,
)
from featsift.features.labeled_data import LabeledData
from featsift.features.sources.terms import TermKind
from featsift.inference.class_leaks import inspect_class_missingness, inspect_class_values
from featsift.inference.leak_suspects import LeakAction, LeakSuspect
from featsift.inference.numeric_leaks import (
    find_target_pairs,
    inspect_numeric_missingness,
    inspect_numeric_values,
)
from featsift.inference.probe import Probe, build_question, format_ignore_option, format_keep_option
from featsift.targets.base import Target
from featsift.targets.multiclass import MulticlassTarget
from featsift.warning_records import WarningRecord

MIN_CLASS_SIZE = 10
MAX_CANDIDATE_COUNT = 50
MIN_GAIN_FRACTION = 0.05
MAX_REGRESSION_ROW_COUNT = 3000
MAX_NEAR_COPY_COUNT = 5
"""More near copies than this are parallel measurements, such as the channels of a spectrum."""


@dataclass(frozen=True)
class Leaks:
    """The leaking columns that are excluded, and those that remain features."""

    excluded: list[str]
    retained: list[str]

    def build_warnings(self) -> list[WarningRecord]:
        """Return a `label-copy` warning for each of the two lists that is not empty."""
        exclusion = WarningRecord(
            "label-copy",
            f"{format_names(self.excluded)} leaks the target, and is excluded.",
            "If it will be known at prediction time, name it in {keep}.",
        )
        retention = WarningRecord(
            "label-copy",
            f"{format_names(self.retained)} leaks the target.",
            "If it will not be known at prediction time, exclude it with {ignore}.",
        )
        return [exclusion] * bool(self.excluded) + [retention] * bool(self.retained)


def find_leak_suspects(
    table: Table, subproblem: LabeledData, target_name: str, is_count_matrix: bool
) -> list[LeakSuspect]:
    """Return the columns of `table` that reproduce the target of `subproblem`.

    The value columns of `table` are the leading features of `subproblem`. In a count matrix or a
    sparse one, a term may legitimately occur in only one class, so only exact copies are returned.
    """
    target = subproblem.target
    tables = subproblem.contingency_tables
    gains = tables.gain_and_entropy[0][: len(table.value_column_names)]
    candidates = np.sort(np.argsort(-gains, kind="stable")[:MAX_CANDIDATE_COUNT])
    entropy = entr(tables.class_totals / tables.class_totals.sum()).sum() / np.log(2)
    informative = candidates[gains[candidates] >= MIN_GAIN_FRACTION * entropy]
    if isinstance(target, MulticlassTarget):
        suspects = _find_class_suspects(table, target, informative, target_name)
    else:
        suspects = _find_numeric_suspects(table, target, informative, candidates)
    holds_terms = is_count_matrix or sparse.issparse(table.values)
    return [
        suspect
        for suspect in suspects
        if suspect and (suspect.action is LeakAction.EXCLUDE or not holds_terms)
    ]


def _find_class_suspects(
    table: Table, target: MulticlassTarget, indices: Array, target_name: str
) -> Iterator[LeakSuspect | None]:
    column_count = len(table.header)
    for name, is_missing in _screen_missingness(table, target):
        yield inspect_class_missingness(name, is_missing, target, column_count)
    for index in indices:
        name = table.value_column_names[index]
        yield inspect_class_values(name, table.get_column(name), target, column_count, target_name)


def _find_numeric_suspects(
    table: Table, target: Target, indices: Array, pair_indices: Array
) -> Iterator[LeakSuspect | None]:
    column_count = len(table.header)
    if table.row_count > MAX_REGRESSION_ROW_COUNT:
        rows = np.random.default_rng(0).permutation(table.row_count)[:MAX_REGRESSION_ROW_COUNT]
        table = table.take(rows)
        target = target.take(rows)
    for name, is_missing in _screen_missingness(table, target):
        yield inspect_numeric_missingness(name, is_missing, target, column_count)
    for index in indices:
        name = table.value_column_names[index]
        yield inspect_numeric_values(name, table.get_column(name), target, column_count)
    if not sparse.issparse(table.values):
        is_nominal = [name in table.categories for name in table.value_column_names]
        values = np.where(is_nominal, np.nan, table.values)
        yield from find_target_pairs(table.value_column_names, values, target.y, pair_indices)


def _screen_missingness(table: Table, target: Target) -> Iterator[tuple[str, Array]]:
    """Yield the name and missing-value mask of the columns whose mask best follows the target."""
    for name, cells in table.texts.items():
        yield name, np.array([not cell.strip() for cell in cells])
    is_missing = table.values != table.values
    fractions = np.asarray(is_missing.sum(axis=0)) / table.row_count
    indices = np.flatnonzero((fractions > 0) & (fractions < 1))
    if len(indices) > MAX_CANDIDATE_COUNT:
        responses = target.responses - target.responses.mean(axis=0)
        covariances = np.abs(is_missing[:, indices].T @ responses).max(axis=1)
        strengths = covariances / np.sqrt(fractions * (1 - fractions))[indices]
        indices = np.sort(indices[np.argsort(-strengths, kind="stable")[:MAX_CANDIDATE_COUNT]])
    for index in indices:
        yield table.value_column_names[index], to_dense(is_missing[:, [index]])[:, 0].astype(bool)


def resolve_leak_suspects(
    suspects: list[LeakSuspect],
    table: Table,
    target: Target,
    forced_columns: Collection[str],
    can_exclude: bool,
) -> Leaks:
    """Return the decision on `suspects`, or raise an `InputError` that asks the user for it.

    A suspect with a column in `forced_columns` is settled. Unless `can_exclude` is true, every
    leak is retained and none raises.
    """
    forced_names = {name.casefold() for name in forced_columns}
    if (
        sum(suspect.action_if_sole_signal is LeakAction.KEEP for suspect in suspects)
        > MAX_NEAR_COPY_COUNT
    ):
        suspects = [s for s in suspects if s.action_if_sole_signal is not LeakAction.KEEP]
    excluded: dict[str, None] = {}
    retained: dict[str, None] = {}
    suspected_columns: set[str] = set()
    # Clear cases come first, so that a question is only about a column that they leave in place.
    for action in (LeakAction.EXCLUDE, LeakAction.ASK):
        proposed = [suspect for suspect in suspects if suspect.action is action]
        suspected_columns.update(name for suspect in proposed for name in suspect.columns)
        unsettled = [
            suspect
            for suspect in proposed
            if not any(
                name in excluded or name.casefold() in forced_names for name in suspect.columns
            )
        ]
        has_other_columns = len(suspected_columns) < len(table.header)
        questions = []
        for suspect in _apply_sole_signal_actions(unsettled, table, target, suspected_columns):
            if suspect.action is LeakAction.KEEP:
                continue
            if suspect.action is LeakAction.WARN or not (can_exclude and has_other_columns):
                retained |= dict.fromkeys(suspect.columns)
            elif suspect.action is LeakAction.EXCLUDE:
                excluded |= dict.fromkeys(suspect.columns)
            else:
                questions.append(suspect)
        if questions:
            raise _build_leak_question(questions, table.drop_columns(excluded), target)
    return Leaks(list(excluded), list(retained))


def _apply_sole_signal_actions(
    suspects: list[LeakSuspect], table: Table, target: Target, suspected_columns: set[str]
) -> list[LeakSuspect]:
    """Return `suspects`, with their alternative actions if no other column predicts `target`."""
    if not any(suspect.action_if_sole_signal for suspect in suspects):
        return suspects
    probe = Probe(table, target)
    if probe.score(excluded_columns=suspected_columns).exceeds(probe.score(columns=())):
        return suspects
    return [replace(s, action=s.action_if_sole_signal or s.action) for s in suspects]


def _build_leak_question(suspects: list[LeakSuspect], table: Table, target: Target) -> InputError:
    evidence = {suspect.columns: suspect.evidence for suspect in reversed(suspects)}
    names = list(dict.fromkeys(name for suspect in suspects for name in suspect.columns))
    findings = [f"{' and '.join(map(repr, columns))} {text}" for columns, text in evidence.items()]
    subject = "it is" if len(names) == 1 else "they are"
    pronoun = "it" if len(names) == 1 else "them"
    probe = Probe(table, target)
    return build_question(
        f"Possible target leakage: {'; '.join(reversed(findings))}.",
        (probe.score(forced_columns=names), f"with {pronoun}"),
        (probe.score(excluded_columns=names), f"without {pronoun}"),
        (f"{subject} known at prediction time", format_keep_option(names)),
        (f"{subject} recorded after the outcome", format_ignore_option(names)),
    )


def build_text_leakage_warnings(data: LabeledData) -> list[WarningRecord]:
    """Return a `label-copy` warning for numeric tokens that identify a class.

    A word may legitimately determine the class, but such a number is more likely a class code.
    """
    features = data.features
    if features.term_kinds is None:
        return []
    number_indices = features.column_count + np.flatnonzero(features.term_kinds == TermKind.NUMBER)
    leaking_terms = []
    for subproblem in data.select_features(number_indices).split_subproblems():
        class_sizes = subproblem.contingency_tables.class_totals
        document_frequencies = subproblem.contingency_tables.counts_above_threshold
        error_counts = (
            document_frequencies.sum(axis=1, keepdims=True) + class_sizes - 2 * document_frequencies
        )
        identifies_class = (error_counts <= 0.01 * class_sizes) & (class_sizes >= MIN_CLASS_SIZE)
        leaking_terms += subproblem.features.names[identifies_class.any(axis=1)].tolist()
    message = (
        f"The number {format_names(dict.fromkeys(leaking_terms))} in the text leaks the target."
    )
    suggestion = "If it will be absent at prediction time, remove it or name it as a stop word."
    return [WarningRecord("label-copy", message, suggestion)] if leaking_terms else []
