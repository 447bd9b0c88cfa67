"""The output table of `features`: all features of a labeled or unlabeled data set."""

from dataclasses import replace

import numpy as np

from featsift.data.column_names import LABEL_NAMES
from featsift.data.dataset import Dataset
from featsift.data.table import Table
from featsift.errors import InputError, resolve_name
from featsift.execution.workers import WorkerPool
from featsift.features.featurizer import FeatureOptions
from featsift.inference.identifiers import assign_row_ids
from featsift.io.reading import apply_specified_kinds, read_source
from featsift.io.source import ReadOptions
from featsift.io.spool import STANDARD_INPUT, spool_to_file
from featsift.warning_records import WarningRecord
from featsift.workflows.featurization import featurize_without_ids
from featsift.workflows.loading import read_labeled_dataset
from featsift.workflows.predict.tables import build_feature_table


def read_with_optional_labels(source: str, options: ReadOptions) -> Dataset:
    """Read `source`, allowing it to be unlabeled unless one of `options` refers to labels."""
    if source == STANDARD_INPUT:  # Standard input can be read only once.
        with spool_to_file(source) as path:
            return read_with_optional_labels(str(path), options)
    try:
        return read_labeled_dataset(source, options)
    except InputError:
        label_options = (options.classes, options.multi_label, options.top_labels, options.split)
        if options.target or options.labels or options.group or any(label_options):
            raise
    data = read_source(source, replace(options, requires_labels=False))
    data = assign_row_ids(replace(data, table=apply_specified_kinds(data.table, options)), options)
    table = data.table
    excluded_columns = [name for name in (*options.ignore, table.layout.id_column) if name]
    excluded_columns = [resolve_name(name, table.header, "column") for name in excluded_columns]
    return replace(data, table=table.drop_columns(excluded_columns))


def build_all_features_table(
    data: Dataset, options: FeatureOptions, workers: WorkerPool
) -> tuple[Table, str | None, list[WarningRecord]]:
    """Return the table of IDs, features and labels, the name of its target column, and warnings."""
    dummy_classes = np.arange(data.table.row_count) % 2  # Labels must not affect the output.
    featurizer, features, id_columns, warnings = featurize_without_ids(
        data.table, dummy_classes, options, (), workers
    )
    ids = {"id": data.row_ids} if data.row_ids else {}
    ids |= {name: data.table.get_strings(name) for name in id_columns}
    if data.groups is not None:
        ids["group"] = ["" if group.startswith("\0") else group for group in map(str, data.groups)]
    if data.is_test is not None:
        ids["split"] = np.where(data.is_test, "test", "train").tolist()
    # When the file is read again, a term must not be mistaken for the target or an ID column.
    reserved_names = {*LABEL_NAMES, *ids, str(data.target).casefold()}
    names = [
        f"{source}:{name}" if name != source and name in reserved_names else name
        for name, source in zip(featurizer.names, featurizer.get_source_columns(), strict=True)
    ]
    features.names = np.array(names, dtype=object)
    table, target = build_feature_table(data, features, featurizer.columns, ids, data.target)
    return (
        table,
        target,
        data.warning_records + [record for record in warnings if record.code != "id-column"],
    )
