"""Group and time roles of a data set, as specified or as inferred from its training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from featsift.arrays import Array
from featsift.data.chemistry import compute_scaffolds
from featsift.data.dataset import ROLE_NONE, SCAFFOLD_GROUPING, Dataset
from featsift.data.table import Table
from featsift.errors import (
    InputError,
    format_count,
    format_names,
    format_option,
    format_per_interface,
)
from featsift.features.featurizer import FeatureOptions
from featsift.features.sources.derived import MOLECULES_METHOD
from featsift.inference import role_names
from featsift.inference.group_candidates import (
    factorize_stems,
    find_entity_columns,
    find_subject_columns,
    propose_column_groups,
)
from featsift.inference.group_selection import GroupSelector, find_distinct_rows
from featsift.inference.groups import factorize_column, factorize_values, merge_groupings
from featsift.inference.identifiers import build_identifier_warning, find_identifier_columns
from featsift.inference.order_leakage import find_order_columns
from featsift.inference.predefined_split import find_split_columns
from featsift.inference.row_order import OrderingColumn, find_ordering_columns
from featsift.inference.specified_roles import assign_row_roles
from featsift.inference.time_column import (
    check_ambiguous_times,
    combine_date_parts,
    find_date_columns,
    find_time_column,
    may_be_time,
    parse_time_annotations,
    parse_times_from_row_ids,
    select_calendar_time,
    supports_time_ordered_splits,
)
from featsift.targets.base import Target
from featsift.warning_records import WarningRecord

ROW_ID_NAME = "row ID"
MAX_STEM_COLUMN_COUNT = 3
_TIME_SUGGESTION = "If new rows will be from the same period, set {time} to none."
_GROUP_SUGGESTION = "If new rows will come from the same subjects, set {group} to none."


@dataclass(frozen=True)
class InferredRoles:
    """Column roles inferred from the training rows, which also apply to the test rows."""

    group_columns: list[str] = field(default_factory=list)
    """Columns of the table or of the annotations."""
    stem_length: int | None = None
    """The number of leading tokens of the group column that form the group, if not all do."""
    scaffold_column: str | None = None
    """The column whose scaffolds are the groups."""
    time_columns: tuple[str, ...] = ()
    """One column of the table or of the annotations, or the parts of a date."""
    has_time_index: bool = False
    excluded_columns: list[str] = field(default_factory=list)
    has_recurring_subjects: bool = False
    """Whether the user specified that new rows come from the same subjects."""
    warning_records: list[WarningRecord] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def apply_to_dataset(self, data: Dataset) -> Dataset:
        """Return `data` with integer group codes and times assigned from these roles."""
        groups = data.groups
        if self.group_columns:
            table = _get_source_table(data, self.group_columns[0])
            groups = (
                factorize_stems(table.get_strings(self.group_columns[0]), self.stem_length)
                if self.stem_length
                else merge_groupings(factorize_column(table, name) for name in self.group_columns)
            )
        elif self.scaffold_column:
            groups = np.array(
                compute_scaffolds(data.table.get_strings(self.scaffold_column)), dtype=object
            )
        data = replace(data, groups=None if groups is None else factorize_values(groups))
        if self.has_time_index or not self.time_columns:
            return assign_row_roles(data, time=data.row_ids if self.has_time_index else None)
        name = self.time_columns[0]
        table = data.table
        if name not in table.header:
            table = parse_time_annotations(data.annotations, table.row_count)
        if len(self.time_columns) > 1:
            return replace(data, time=combine_date_parts(table, self.time_columns))
        return replace(assign_row_roles(replace(data, table=table), time=name), table=data.table)

    def exclude_columns(self, names: Sequence[str], *warnings: WarningRecord) -> InferredRoles:
        """Return a copy with `names` excluded from the features and `warnings` appended."""
        return replace(
            self,
            excluded_columns=[*self.excluded_columns, *names],
            warning_records=[*self.warning_records, *warnings],
        )


def _build_annotation_table(data: Dataset) -> Table:
    """Return the annotations and the row IDs of `data` as text columns."""
    texts = ({ROW_ID_NAME: data.row_ids} if data.row_ids else {}) | data.annotations
    texts = {name: strings for name, strings in texts.items() if name not in data.table.header}
    return Table(list(texts), np.empty((data.table.row_count, 0)), texts=texts)


def _get_source_table(data: Dataset, name: str) -> Table:
    return data.table if name in data.table.header else _build_annotation_table(data)


def infer_roles(
    data: Dataset,
    target: Target,
    options: FeatureOptions,
    keep: Sequence[str],
    adjusted_columns: Sequence[str],
    has_splitter: bool,
    supports_keep: bool,
) -> InferredRoles:
    """Return the group, time, split and row order columns of `data`.

    Columns in `keep` and `adjusted_columns` remain features. Only a subject column in `keep`
    declares that subjects recur. Raise `InputError` if the estimate depends on a role that only the
    user knows, unless a splitter already defines the folds.
    """
    kept_names = {name.casefold() for name in keep}
    forced_names = kept_names | {name.casefold() for name in adjusted_columns}
    header = data.table.header
    inference = _RoleInference(
        data,
        target,
        options.find_derived_columns(data.table),
        {name for name in header if name.casefold() in kept_names},
        {name for name in header if name.casefold() in forced_names},
        has_splitter,
    )
    roles = InferredRoles(
        excluded_columns=data.roles.get_column_names(header),
        has_recurring_subjects=data.roles.group == ROLE_NONE,
    )
    # Clear roles come first, so that each measurement respects those that are already known.
    roles = inference.infer_named_groups(inference.infer_date_column(roles))
    roles = inference.exclude_split_columns(roles)
    roles = inference.infer_unnamed_groups(inference.infer_calendar_time(roles))
    roles = inference.check_ordering_columns(roles, supports_keep)
    excluded_columns = [n for n in roles.excluded_columns if n not in inference.forced_columns]
    return replace(roles, excluded_columns=excluded_columns)


@dataclass(frozen=True)
class _RoleInference:
    """The steps of `infer_roles`. Each returns its argument with what it found added."""

    data: Dataset
    target: Target
    derived_columns: dict[str, str]
    kept_columns: set[str]
    forced_columns: set[str]
    has_splitter: bool

    @cached_property
    def _annotations(self) -> Table:
        return _build_annotation_table(self.data)

    @cached_property
    def _time_annotations(self) -> Table:
        return parse_time_annotations(self._annotations.texts, self.data.table.row_count)

    @cached_property
    def _id_columns(self) -> list[str]:
        protected_columns = {*self._settled_columns, *self.derived_columns}
        names = find_identifier_columns(self.data.table, self.target.strata)
        return [name for name in names if name not in protected_columns]

    @property
    def _settled_columns(self) -> set[str]:
        """The columns that an option declares to be features."""
        return self.forced_columns | self.data.declared_columns

    def _get_features(self, roles: InferredRoles, includes_ids: bool = False) -> Table:
        ids = () if includes_ids else self._id_columns
        return self.data.table.drop_columns([*roles.excluded_columns, *self.derived_columns, *ids])

    def _needs_time(self, roles: InferredRoles) -> bool:
        is_specified = self.data.time is not None or self.data.roles.time == ROLE_NONE
        return not (is_specified or self.has_splitter or roles.time_columns or roles.has_time_index)

    def _needs_groups(self, roles: InferredRoles) -> bool:
        is_inferred = roles.group_columns or roles.scaffold_column
        return self.data.groups is None and not (is_inferred or roles.has_recurring_subjects)

    def infer_date_column(self, roles: InferredRoles) -> InferredRoles:
        """Add the date index, or the date column that sorts the rows or names an event."""
        data = self.data
        if data.time is not None:
            dates = find_date_columns(data.table)
            return roles.exclude_columns(
                [name for name in dates if _has_same_order(data.table, name, data.time)]
            )
        if not self._needs_time(roles):
            return roles
        times = parse_times_from_row_ids(data.row_ids) if data.row_ids else None
        if times is not None and supports_time_ordered_splits(times, self.target):
            message = (
                "Using the dates in the row index as the time. The estimate is for later rows."
            )
            warning = WarningRecord("time-order", message, _TIME_SUGGESTION)
            return replace(roles, has_time_index=True).exclude_columns([], warning)
        table = data.table.drop_columns(roles.excluded_columns)
        if len(table.header) < 2 or not (time := find_time_column(table)):
            return roles
        name, reason = time
        if supports_time_ordered_splits(table.get_column(name), self.target):
            return _add_time(roles, (name,), reason).exclude_columns([name])
        warning = WarningRecord(
            "time-order",
            f"Excluded {name!r}, which looks like the time. The target never varies in the early "
            "or in the late rows, so folds are random, and whatever changed over time will seem "
            "to predict it.",
            "To train on the column anyway, set {time} to none.",
        )
        return roles.exclude_columns([name], warning)

    def infer_calendar_time(self, roles: InferredRoles) -> InferredRoles:
        """Add an event date, period or split date, if random folds score above later rows."""
        if not self._needs_time(roles):
            return roles
        data = self.data
        table = self._get_features(roles, includes_ids=True)
        groups = roles.apply_to_dataset(data).groups
        annotations = self._time_annotations.drop_columns([ROW_ID_NAME])
        candidate = select_calendar_time(table, annotations, self.target, groups, self._id_columns)
        if candidate is None:
            return roles
        columns = candidate.columns
        # The parts of a date stay features, because a month or an hour recurs.
        is_excluded = len(columns) == 1 and columns[0] in table.header and len(table.header) > 1
        roles = _add_time(roles, columns, "random folds score higher than later rows")
        return roles.exclude_columns(columns if is_excluded else [])

    def infer_named_groups(self, roles: InferredRoles) -> InferredRoles:
        """Add the scaffolds, or the columns named like a subject ID."""
        if self.data.groups is not None:
            return roles.exclude_columns(self._find_nested_columns(roles, self.data.groups))
        if self.data.roles.group == SCAFFOLD_GROUPING:
            return replace(roles, scaffold_column=self._get_molecule_column())
        if roles.has_recurring_subjects:
            return roles
        table = self._get_features(roles, includes_ids=True)
        names = find_subject_columns(table.drop_columns(self.data.declared_columns), self.target)
        if len(names) + len(roles.excluded_columns) >= len(self.data.table.header):
            return roles
        if group_columns := [name for name in names if name not in self.kept_columns]:
            return _add_groups(roles, group_columns).exclude_columns(group_columns)
        if names:
            note = (
                f"Rows are not grouped by {format_names(names)}, which is kept: subjects are "
                "assumed to recur."
            )
            return replace(roles, has_recurring_subjects=True, notes=[note])
        names = find_subject_columns(self._annotations.drop_columns([ROW_ID_NAME]), self.target)
        return _add_groups(roles, names) if names else roles

    def _get_molecule_column(self) -> str:
        for name, method in self.derived_columns.items():
            if method == MOLECULES_METHOD:
                return name
        raise InputError(
            f"{format_option('group', 'scaffold', python_name='groups')} needs molecules. "
            "Name their column in "
            f"{format_per_interface(cli='--smiles', python='the `smiles` key of `features`')}."
        )

    def _find_nested_columns(self, roles: InferredRoles, groups: Array) -> list[str]:
        """Return the ID columns whose values never recur outside one of the specified `groups`."""
        table = self._get_features(roles, includes_ids=True)
        table = table.drop_columns(self.data.declared_columns)
        nominal_table = table.select_columns([*table.categories])
        names = {
            *find_subject_columns(table, self.target),
            *find_entity_columns(table, self.target),
            *(candidate.name for candidate in propose_column_groups(nominal_table, self.target)),
        }
        codes = factorize_values(groups)
        nested_columns = [
            name
            for name in table.header
            if name in names
            and merge_groupings([codes, factorize_column(table, name)]).max() == codes.max()
        ]
        return nested_columns if len(nested_columns) < len(table.header) else []

    def infer_unnamed_groups(self, roles: InferredRoles) -> InferredRoles:
        """Add the annotation, ID stem or feature that measurement shows to identify subjects."""
        if not self._needs_groups(roles):
            return roles
        table = self.data.table
        # An ID with a few repeats may identify subjects, so only the unique IDs are left out.
        unique_ids = [
            name
            for name in self._id_columns
            if factorize_column(table, name).max() >= 5 / 6 * table.row_count
        ]
        features = self._get_features(roles, includes_ids=True).drop_columns(unique_ids)
        if not features.header:
            return roles
        rows = find_distinct_rows(features, self.target)
        times = roles.apply_to_dataset(self.data).time
        selector = GroupSelector(
            features.take(rows),
            self.target.take(rows),
            None if times is None else times[rows],
            can_ask=not self.has_splitter,
        )
        annotations = self._annotations.drop_columns(self._time_annotations.header).take(rows)
        id_table = table.select_columns([n for n in unique_ids if table.get_kind(n) != "numeric"])
        ids = {
            name: source.get_strings(name)
            for source in (id_table.take(rows), annotations)
            for name in source.header[:MAX_STEM_COLUMN_COUNT]
        }
        if candidate := selector.select_annotation(annotations) or selector.select_stem(ids):
            return _add_groups(roles, [candidate.name], candidate.stem_length)
        # A declared kind makes a column a category, but cannot say that a subject recurs.
        declared_columns = self.data.declared_columns - self.forced_columns
        subject_columns = set(filter(role_names.find_subject_word, declared_columns))
        skipped_columns = {*self._settled_columns, *roles.time_columns} - subject_columns
        candidate = selector.select_feature(skipped_columns, subject_columns)
        if candidate is None or len(features.header) < 2:
            return roles
        return _add_groups(roles, [candidate.name]).exclude_columns([candidate.name])

    def check_ordering_columns(self, roles: InferredRoles, supports_keep: bool) -> InferredRoles:
        """Ask about a counter that may be the time, and exclude those that number batches."""
        table = self._get_features(roles, includes_ids=True)
        data = roles.apply_to_dataset(self.data)
        if data.time is not None or not table.header:
            return roles
        columns = find_ordering_columns(table)
        if self._needs_time(roles):
            # If the user says that subjects recur, a sorted column with repeats may number them.
            may_number_subjects = self.data.roles.group == ROLE_NONE
            counters = [column for column in columns if column.is_unique or not may_number_subjects]
            check_ambiguous_times(table, self.target, counters, self._id_columns, data.groups)
        suspects = [column for column in columns if not self._is_settled(column, roles)]
        if not suspects:
            return roles
        features = self._get_features(roles)
        names = find_order_columns(features, self.target, suspects, data.groups, supports_keep)
        return roles.exclude_columns(names, build_identifier_warning(names)) if names else roles

    def _is_settled(self, column: OrderingColumn, roles: InferredRoles) -> bool:
        """Return whether `column` is already excluded as an ID, or is a feature by an option."""
        name = column.name
        table = self.data.table
        return (
            name in self._id_columns
            or name in self._settled_columns
            or (roles.has_recurring_subjects and not column.is_unique)
            or (self.data.roles.time == ROLE_NONE and may_be_time(column, table, self.target))
        )

    def exclude_split_columns(self, roles: InferredRoles) -> InferredRoles:
        """Exclude the columns that mark training and test rows."""
        table = self.data.table
        names = [name for name in find_split_columns(table) if name not in self.forced_columns]
        if not names or len({*names, *roles.excluded_columns}) >= len(table.header):
            return roles
        warning = WarningRecord(
            "split-column",
            f"Excluded {format_names(names)}, which marks training and test rows.",
            "It defines a split only if passed as {split}. To train on it, name it in {keep}.",
        )
        return roles.exclude_columns(names, warning)


def _add_time(roles: InferredRoles, columns: tuple[str, ...], reason: str) -> InferredRoles:
    message = (
        f"Using {format_names(columns)} as the time, since {reason}. The estimate is for later "
        "rows."
    )
    warning = WarningRecord("time-order", message, _TIME_SUGGESTION)
    return replace(roles, time_columns=columns).exclude_columns([], warning)


def _add_groups(
    roles: InferredRoles, columns: list[str], stem_length: int | None = None
) -> InferredRoles:
    roles = replace(roles, group_columns=columns, stem_length=stem_length)
    source = _describe_group_columns(roles)
    message = f"Using {source} as the subject ID. The estimate is for new subjects."
    return roles.exclude_columns([], WarningRecord("repeated-id", message, _GROUP_SUGGESTION))


def _describe_group_columns(roles: InferredRoles) -> str:
    names = (
        "the row ID" if roles.group_columns == [ROW_ID_NAME] else format_names(roles.group_columns)
    )
    return f"the stem of {names}" if roles.stem_length else names


def _has_same_order(table: Table, name: str, times: Array) -> bool:
    """Return whether column `name` orders the rows as `times` does, like their source column."""
    column_ranks, time_ranks = (
        np.unique(values, return_inverse=True)[1] for values in (table.get_column(name), times)
    )
    return bool((column_ranks == time_ranks).all())


def describe_roles(data: Dataset, inferred_roles: InferredRoles) -> list[str]:
    """Return notes on the groups, time and weights of `data`, whose roles are already applied."""
    roles = data.roles
    notes = list(inferred_roles.notes)
    if data.groups is not None:
        specified_source = repr(roles.group) if roles.group else "the given values"
        source = (
            "scaffold"
            if inferred_roles.scaffold_column
            else _describe_group_columns(inferred_roles) or specified_source
        )
        count = format_count(int(data.groups.max()) + 1, "group")
        notes.append(f"Rows are grouped by {source}: {count}, each kept in one fold.")
    if data.time is not None:
        names = [roles.time] if roles.time else inferred_roles.time_columns
        source = format_names(names) or "their times"
        notes.append(
            f"Rows are ordered by {source}: models train on the past and test on what follows."
        )
    if data.sample_weight is not None:
        notes.append(
            f"Rows are weighted by {repr(roles.weights) if roles.weights else 'the given weights'}."
        )
    return notes
