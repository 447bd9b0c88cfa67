"""A featurized data set with its roles, and the statistics that describe it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from featsift.data.dataset import Dataset
from featsift.data.fingerprint import compute_fingerprint
from featsift.diagnostics.target_summary import (
    build_direction_target,
    describe_target,
)
from featsift.features.counts import ContingencyTables
from featsift.features.featurizer import Featurizer
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features
from featsift.features.sources.derived import MOLECULES_METHOD
from featsift.reducers.filters.outliers import (
    compute_mean_count,
    count_outliers_by_class_name,
    filter_content_words,
)
from featsift.results.base import ColumnSummary, DataDescription
from featsift.targets.base import Target
from featsift.warning_records import WarningRecord


@dataclass(frozen=True)
class PreparedData:
    """A data set with its fitted featurizer, features, target and resampling."""

    data: Dataset
    excluded_columns: list[str]
    id_columns: list[str]
    """The excluded columns that identify rows."""
    featurizer: Featurizer
    train_data: LabeledData
    warning_records: list[WarningRecord]
    split_criteria: list[str]
    test_data: LabeledData | None = None
    """The test rows of a predefined split. All other fields cover only the training rows."""

    @property
    def features(self) -> Features:
        return self.train_data.features

    @property
    def target(self) -> Target:
        return self.train_data.target

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        """The categories of each nominal feature, by its name."""
        return self.data.table.categories | self.featurizer.date_categories

    @cached_property
    def subproblems(self) -> list[LabeledData]:
        """The subproblems over all rows, for warnings and descriptions but never for a fold."""
        return self.train_data.split_subproblems()

    @cached_property
    def descriptive_target(self) -> Target:
        """The target whose classes are used to describe effect directions."""
        return build_direction_target(self.target)

    @cached_property
    def descriptive_counts(self) -> list[ContingencyTables]:
        """The contingency tables of each subproblem of `descriptive_target`."""
        is_same = self.descriptive_target is self.target
        subproblems = (
            self.subproblems
            if is_same
            else replace(self.train_data, target=self.descriptive_target).split_subproblems()
        )
        return [subproblem.contingency_tables for subproblem in subproblems]

    @cached_property
    def paper_protocol_counts(self) -> Sequence[ContingencyTables]:
        """The contingency tables from which the Outlier Count and the gain curve are computed."""
        return filter_content_words(self.descriptive_counts, self.features.term_kinds)

    @cached_property
    def outlier_counts(self) -> dict[str, int]:
        return count_outliers_by_class_name(
            self.paper_protocol_counts, self.descriptive_target.output_names
        )

    @property
    def outlier_count(self) -> int | float:
        return compute_mean_count(list(self.outlier_counts.values()))

    def get_row_names(self) -> list[str]:
        """Return each row's ID, or `row N` if the data has no IDs."""
        if self.id_columns and not self.data.row_ids:
            return self.data.table.get_strings(self.id_columns[0])
        return self.data.row_ids or [f"row {row + 1}" for row in range(self.features.row_count)]

    def describe(self) -> DataDescription:
        """Return the description of the data set that results include."""
        table = self.data.table
        names_by_kind: dict[str, list[str]] = {}
        for name in table.drop_columns(self.excluded_columns).header:
            kind: str = "word" if self.featurizer.columns_are_term_counts else table.get_kind(name)
            if derived := self.featurizer.derived.get(name):
                kind = "molecule" if derived.method == MOLECULES_METHOD else "mail"
            names_by_kind.setdefault(kind, []).append(name)
        columns = {
            kind: ColumnSummary(len(names), names[:8]) for kind, names in names_by_kind.items()
        }
        data = self.data
        return describe_target(
            self.target,
            DataDescription(
                data.name,
                data.target,
                False,
                {},
                columns,
                self.excluded_columns,
                data.notes,
                fingerprint=compute_fingerprint(table, self.target.y),
            ),
        )
