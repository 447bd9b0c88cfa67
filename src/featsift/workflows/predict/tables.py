"""The output tables of `predict` and `transform`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from featsift.data.column_names import ID_COLUMN_PATTERN
from featsift.data.dataset import Dataset
from featsift.data.labels import parse_labels
from featsift.data.table import Table, deduplicate_names, to_canonical_string
from featsift.data.task_inference import REGRESSION
from featsift.data.value_parsing import NA_VALUES, parse_number
from featsift.features.matrix import Features
from featsift.inference.task import parse_numeric_target_column, parse_regression_target
from featsift.model.model import Model
from featsift.targets.multiclass import LABEL_SEPARATOR
from featsift.workflows.predict.output_columns import get_target_categories, predict_output_columns


def build_prediction_columns(model: Model, data: Dataset) -> dict[str, list[Any]]:
    """Return the ID columns and the predictions of `model` for `data`, by column header."""
    predictions = predict_output_columns(model.target, model, model.schema.align_table(data.table))
    ids: dict[str, Any] = _get_id_columns(model, data) or {
        "row": list(range(1, data.table.row_count + 1))
    }
    header = deduplicate_names([*predictions, *ids])
    header = header[len(predictions) :] + header[: len(predictions)]
    return dict(zip(header, [*ids.values(), *predictions.values()], strict=True))


def build_reduced_table(model: Model, data: Dataset) -> tuple[Table, str | None]:
    """Return the table of IDs, selected features and target, and the name of its target column.

    The selected features keep their input values.
    """
    aligned = model.schema.align_table(data.table)
    input_table = data.table
    features = model.pipeline.project_features(model.extract_features(aligned))
    # The training category codes give all files written by one model the same layout.
    categorical_columns = [
        n
        for n in aligned.value_column_names
        if n in input_table.raw_cells or n in aligned.categories
    ]
    notations = {
        name: notation
        for name, notation in input_table.notations.items()
        if name in aligned.value_column_indices
    }
    aligned = replace(
        aligned,
        raw_cells={n: input_table.get_strings(n) for n in categorical_columns},
        notations=notations,
    )
    ids = _get_id_columns(model, data)
    target = model.target_column
    if target and target in input_table.header:
        strings = input_table.get_strings(target)
        if model.target.task == REGRESSION:
            numbers = parse_numeric_target_column(
                input_table, target, np.arange(input_table.row_count)
            )
            numbers = (
                parse_regression_target(strings, input_table.layout.decimal)
                if numbers is None
                else numbers
            )
            strings = list(map(to_canonical_string, numbers))
        labels = Table([target], np.empty((input_table.row_count, 0)), texts={target: strings})
        aligned = Table.concatenate_columns([aligned, labels])
    classes = get_target_categories(model.target)
    data = replace(data, table=aligned, task=model.target.task)
    featurizer = model.featurizer
    return build_feature_table(
        data, features, featurizer.columns, ids, target, classes, featurizer.date_categories
    )


def build_feature_table(
    data: Dataset,
    features: Features,
    source_columns: list[str],
    ids: dict[str, list[str]],
    target: str | None,
    classes: Sequence[str] = (),
    derived_categories: dict[str, list[str]] | None = None,
) -> tuple[Table, str | None]:
    """Return the table of `ids`, `features` and target, and the name of its target column.

    The features in `source_columns` are copied from `data.table` unchanged.
    `derived_categories` has the categories of the other features that are nominal.
    """
    names = features.names.tolist()
    source_names = set(source_columns)
    derived_indices = [index for index, name in enumerate(names) if name not in source_names]
    parts = [
        Table(list(ids), np.empty((data.table.row_count, 0)), texts=ids),
        data.table.select_columns([name for name in names if name in source_names]),
        Table(
            [names[index] for index in derived_indices],
            features.to_matrix()[:, derived_indices],
            {name: labels for name, labels in (derived_categories or {}).items() if name in names},
        ),
    ]
    if target in data.table.header:
        labels = data.table.get_strings(str(target))
    elif data.y is not None:
        labels = [
            LABEL_SEPARATOR.join(map(str, label)) if isinstance(label, tuple) else str(label)
            for label in data.y.tolist()
        ]
    else:
        return Table.concatenate_columns(parts), None
    if data.task == REGRESSION:
        numbers = np.array([parse_number(value) for value in labels], np.float64)[:, None]
        column = Table([target or "target"], numbers)
    else:
        column = _build_label_column(target or "class", labels, classes)
    table = Table.concatenate_columns([*parts, column])
    return table, table.header[-1]


def _build_label_column(name: str, strings: list[str], train_classes: Sequence[str]) -> Table:
    """Return a nominal column with one code for all spellings of a class, `train_classes` first."""
    distinct_values = [
        value
        for value in dict.fromkeys(strings)
        if value in train_classes or value not in NA_VALUES
    ]
    merged = list(
        map(str, parse_labels([*train_classes, *train_classes, *distinct_values])[0].tolist())
    )
    known_classes = merged[: len(train_classes)]
    observed_classes = merged[2 * len(train_classes) :]
    class_mapping = dict(zip(distinct_values, observed_classes, strict=True))
    # If the `classes` option renamed the labels, the training classes do not apply.
    known_classes = (
        known_classes if not observed_classes or set(observed_classes) & set(known_classes) else []
    )
    classes = list(dict.fromkeys([*known_classes, *sorted(observed_classes)]))
    codes_by_class = {label: code for code, label in enumerate(classes)}
    codes = [[codes_by_class.get(class_mapping.get(value, ""), np.nan)] for value in strings]
    spellings = [value if value in class_mapping else "" for value in strings]
    return Table([name], np.array(codes, dtype=np.float64), {name: classes}, {}, {name: spellings})


def _get_id_columns(model: Model, data: Dataset) -> dict[str, list[str]]:
    if data.row_ids:
        return {"id": data.row_ids}
    id_columns = model.id_columns
    featurizer = model.featurizer
    # A date that only gives date features still identifies its row.
    used_columns = {*featurizer.columns, *featurizer.derived, *featurizer.vocabularies}
    used_columns.add(model.target_column or "")
    specified_columns = (model.schema.layout.id_column, data.table.layout.id_column)
    return {
        name: data.table.get_strings(name)
        for name in data.table.header
        if name not in used_columns
        and (name in id_columns or name in specified_columns or ID_COLUMN_PATTERN.search(name))
    }
