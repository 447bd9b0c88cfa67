"""Expansion of molecule and message columns into numeric features."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from featsift.arrays import Array, Matrix
from featsift.errors import DataWarning, InputError, format_count, format_names, format_option
from featsift.features.sources.mail import build_rule_matrix, parse_header_hits, parse_scan_hits
from featsift.features.sources.molecules import (
    compute_descriptors,
    compute_reference_values,
    validate_reference_values,
)
from featsift.progress import NULL_PROGRESS, Progress
from featsift.serialization import storable
from featsift.warning_records import WarningRecord

MOLECULES_METHOD = "molecules"
MAIL_SCAN_METHOD = "scanned-mail"
MAIL_HEADER_METHOD = "marked-mail"

_MAX_LISTED_ROWS = 10
# By method: the warning code, what a failed row lacks, and the suggestion if all rows fail.
_FAILURE_MESSAGES = {
    MOLECULES_METHOD: (
        "unparsable-molecule",
        "SMILES that RDKit can parse",
        f"Specify the SMILES column with {format_option('smiles')}.",
    ),
    MAIL_HEADER_METHOD: (
        "unscanned-mail",
        "X-Spam-Status header",
        f"Omit {format_option('trust_headers', True)} to scan the messages.",
    ),
}


def _emit_warning(record: WarningRecord) -> None:
    warnings.warn(record.format_for_python(), DataWarning, stacklevel=2)


@dataclass(frozen=True)
class ExecutionContext:
    """The parallelism and reporting for feature extraction. Feature values do not depend on it."""

    n_jobs: int | None = 1
    progress: Progress = NULL_PROGRESS
    warn: Callable[[WarningRecord], None] = _emit_warning
    row_indices: Array | None = None
    """The indices of the rows in the user's data, if they are a subset of it."""


DEFAULT_CONTEXT = ExecutionContext()


@storable("derived", formerly={"probes": "reference_values"})
@dataclass(frozen=True)
class DerivedFeatures:
    """The method and the names of the features that are derived from one column."""

    method: str
    names: list[str]
    reference_values: dict[str, dict[str, float]] = field(default_factory=dict)
    """The descriptor values of fixed reference molecules, as computed at training time."""

    def __post_init__(self) -> None:
        if self.method not in (MOLECULES_METHOD, MAIL_SCAN_METHOD, MAIL_HEADER_METHOD):
            raise ValueError(f"derived features have the unknown method {self.method!r}")

    def select_features(self, names: list[str]) -> DerivedFeatures:
        """Return a copy restricted to `names`, with reference values to detect RDKit changes."""
        if self.method != MOLECULES_METHOD:
            return DerivedFeatures(self.method, names)
        reference_values = self.reference_values or compute_reference_values(names)
        selected_values = {
            smiles: {name: values[name] for name in names}
            for smiles, values in reference_values.items()
        }
        return DerivedFeatures(self.method, names, selected_values)

    def transform(self, column: str, strings: list[str], context: ExecutionContext) -> Matrix:
        """Return the feature matrix of `strings`, the values of `column`."""
        if self.reference_values:
            validate_reference_values(self.reference_values, self.names)
        return derive_features(self.method, column, strings, self.names, context)[0]


def derive_features(
    method: str, column: str, strings: list[str], names: list[str] | None, context: ExecutionContext
) -> tuple[Matrix, list[str]]:
    """Return the values and names of the features `names`, or of all features if it is None.

    Rows that cannot be processed get missing values and a warning.
    """
    if method == MOLECULES_METHOD:
        values, feature_names, is_failed = compute_descriptors(
            strings, names, context.n_jobs, context.progress
        )
    elif method == MAIL_HEADER_METHOD:
        values, feature_names, is_failed = build_rule_matrix(
            [parse_header_hits(message) for message in strings], names
        )
    else:
        from featsift.features.sources.spamassassin import scan_messages

        scan_results = scan_messages(strings, context.n_jobs, context.progress)
        values, feature_names, is_failed = build_rule_matrix(
            [parse_scan_hits(hits) for hits in scan_results], names
        )
    if is_failed.any():
        code, missing_content, suggestion = _FAILURE_MESSAGES[method]
        if names is None and is_failed.all():
            raise InputError(f"Column {column!r} has no {missing_content} in any row. {suggestion}")
        rows = np.flatnonzero(is_failed)
        row_indices = (
            np.arange(len(strings)) if context.row_indices is None else context.row_indices
        )
        row_labels = [
            f"row {row_indices[row] + 1}"
            + (f" ({format_names([strings[row]])})" if method == MOLECULES_METHOD else "")
            for row in rows[:_MAX_LISTED_ROWS]
        ]
        context.warn(
            WarningRecord(
                code,
                f"Column {column!r} has no {missing_content} in {format_count(len(rows), 'row')}, "
                "whose features count as missing: "
                f"{', '.join(row_labels)}{' ...' * (len(rows) > len(row_labels))}.",
            )
        )
    return values, feature_names
