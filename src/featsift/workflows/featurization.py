"""Featurization of a table without its identifier columns, and the mask of forced features."""

from collections.abc import Sequence
from dataclasses import replace

from featsift.arrays import Array
from featsift.data.table import Table
from featsift.errors import InputError, format_names, format_per_interface, resolve_name
from featsift.execution.workers import WorkerPool
from featsift.features.featurizer import FeatureOptions, Featurizer, fit_featurizer
from featsift.features.matrix import Features
from featsift.features.sources.derived import ExecutionContext
from featsift.inference.identifiers import build_identifier_warning, find_identifier_columns
from featsift.inference.matrix_kind import is_document_term_matrix
from featsift.warning_records import WarningRecord


def contains_name(name: str, names: Sequence[str]) -> bool:
    """Return whether `names` contains `name`, ignoring case."""
    return name.casefold() in map(str.casefold, names)


def build_forced_mask(
    featurizer: Featurizer, options: FeatureOptions, keep: Sequence[str]
) -> Array:
    """Return the mask of the features that selection must keep.

    A name in `keep` is a feature or a source column, in which case all of its features are kept.
    """
    is_forced = featurizer.get_forced_mask() & (not options.select_words)
    if keep:
        names = featurizer.names
        sources = featurizer.get_source_columns()
        valid_names = list(dict.fromkeys([*names, *sources]))
        requested_names = {resolve_name(name, valid_names, "feature to keep") for name in keep}
        is_forced = is_forced | [
            not requested_names.isdisjoint(pair) for pair in zip(names, sources, strict=True)
        ]
    return is_forced


def featurize_without_ids(
    table: Table,
    classes: Array,
    options: FeatureOptions,
    keep: Sequence[str],
    workers: WorkerPool,
    rows: Array | None = None,
) -> tuple[Featurizer, Features, list[str], list[WarningRecord]]:
    """Return the fitted featurizer, the features, the excluded ID columns and warnings."""
    # Molecule columns have unique values but are not IDs.
    protected_columns = [*keep, *options.find_derived_columns(table)]
    ids = [
        name
        for name in find_identifier_columns(table, classes)
        if not contains_name(name, protected_columns)
    ]
    if len(ids) == len(table.header):
        option_names = format_per_interface(
            cli="--text or --smiles", python="`kinds` or the `smiles` key of `features`"
        )
        raise InputError(
            f"Every column looks like a row id: {format_names(ids)}. Add columns that describe the "
            "rows; if one holds text or molecules, name it in "
            f"{option_names}."
        )
    warnings = [build_identifier_warning(ids)] if ids else []
    context = ExecutionContext(workers.n_jobs, workers.progress, warnings.append, rows)
    table = table.drop_columns(ids)
    needs_evidence = options.kind == "auto" and options.protocol.requires_text_evidence
    if needs_evidence and not is_document_term_matrix(table):
        options = replace(options, kind="numeric")
    return *fit_featurizer(table, options, context), ids, warnings
