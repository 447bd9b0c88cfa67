"""Join of a separate label table to the data, by row ID or row order."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from featsift.data.column_names import ID_COLUMN_PATTERN, find_target_by_name
from featsift.data.convert import convert_frame_to_table
from featsift.data.dataset import Dataset
from featsift.data.table import Table
from featsift.errors import InputError, format_count, format_names, format_option, resolve_name
from featsift.inference.label_columns import (
    format_column_list,
    is_indicator_column,
    resolve_target_columns,
)
from featsift.io.source import ReadOptions

MAX_ANNOTATION_COUNT = 200


def join_label_file(
    data: Dataset, labels: Table, options: ReadOptions
) -> tuple[Dataset, ReadOptions]:
    """Return `data` with the target columns of `labels`, and `options` updated to name them.

    Only the target, covariates and role columns are joined, because other columns often leak the
    target. The others become annotations, in which roles are looked for.
    """
    if len(labels.header) == 1 and not labels.has_column_names:
        labels = labels.rename_columns([options.target or "label"])
    if len(labels.header) == 1 or (options.multi_label and _has_only_indicators(labels)):
        id_column = options.id_column
        key = None
        rows = _match_by_order(data, labels, options)
        note = f"The labels are those of {options.labels}, in the order of its rows."
    else:
        id_column, key, rows = _match_by_id(data, labels, options)
        ids = repr(id_column) if id_column else "the rows' names"
        note = f"The labels are from {options.labels}, joined where its {key!r} matches {ids}."
    candidates = [name for name in labels.header if name != key]
    names_by_casefold = {name.casefold(): name for name in candidates}
    roles = {role: getattr(options, role) or "" for role in ("group", "time", "weights", "split")}
    role_columns = {
        role: names_by_casefold[n.casefold()]
        for role, n in roles.items()
        if n.casefold() in names_by_casefold
    }
    label_only_names = set(names_by_casefold) - {
        name.casefold() for name in (*data.table.header, options.target or "")
    }
    covariates = {
        names_by_casefold[n.casefold()]: n
        for n in options.covariates
        if n.casefold() in label_only_names
    }
    candidates = [
        name for name in candidates if name not in (*role_columns.values(), *covariates)
    ] or candidates
    if options.schema and covariates and (options.target or "").casefold() not in names_by_casefold:
        targets = []  # Prediction input may be unlabeled.
    elif options.target:
        targets = resolve_target_columns(options.target, candidates, f"column of {options.labels}")
    else:
        targets = _infer_target_columns(labels.select_columns(candidates), options)
    for target in targets if key else ():
        _check_no_conflict(labels, str(key), target, options)

    texts = {name: [*labels.get_strings(name), ""] for name in (*role_columns.values(), *targets)}
    texts = {name: [strings[row] for row in rows] for name, strings in texts.items()}
    source = data.table
    # A data column with the name of a joined column is a copy of it; all others are features.
    reserved_names = (
        set(map(str.casefold, texts)) if source.has_column_names and labels.has_column_names else ()
    )
    copies = [
        name for name in (*source.categories, *source.texts) if name.casefold() in reserved_names
    ]
    feature_table = source.drop_columns(copies)
    if covariates:
        features = _build_covariate_table(labels, covariates, rows, options)
        layout = replace(source.layout, label_file_columns=tuple(features.header))
        feature_table = Table.concatenate_columns([feature_table, features])
        source = replace(source, layout=layout)
    table = Table.concatenate_columns(
        [feature_table, Table(list(texts), np.empty((source.row_count, 0)), texts=texts)]
    )
    final_names = dict(zip(texts, table.header[len(feature_table.header) :], strict=True))
    table = replace(
        table,
        has_column_names=source.has_column_names,
        has_implicit_zero_columns=source.has_implicit_zero_columns,
        layout=source.layout,
    )
    annotation_names = [name for name in candidates if name not in (*texts, *table.header)]
    annotations = {
        name: np.array([*labels.get_strings(name), ""], object)[rows].tolist()
        for name in annotation_names[:MAX_ANNOTATION_COUNT]
    }
    data = replace(data, table=table, y=None, target=None, annotations=annotations).with_notes(note)
    if unmatched_count := key and len(set(labels.get_strings(key))) - len(set(rows) - {-1}):
        data = data.with_notes(
            f"The data has no row for {format_count(unmatched_count, 'id')} in {options.labels}."
        )
    overrides: dict = {role: final_names[name] for role, name in role_columns.items()}
    overrides["target"] = format_column_list(final_names[name] for name in targets)
    return data, replace(options, id_column=id_column, **overrides)


def _build_covariate_table(
    labels: Table, covariates: dict[str, str], rows: list[int], options: ReadOptions
) -> Table:
    """Return the covariates at `rows`. `covariates` maps their names to the requested spelling."""
    columns = {
        covariates[n] if options.schema else n: [*labels.get_strings(n), ""] for n in covariates
    }
    frame = pd.DataFrame(columns, dtype=object).iloc[rows]
    if options.schema:  # The schema parses the values as in training.
        return convert_frame_to_table(frame, dict.fromkeys(columns, "text"))
    specified_kinds = {name.casefold(): kind for name, kind in options.kinds.items()}
    kinds = {
        name: specified_kinds[name.casefold()]
        for name in columns
        if name.casefold() in specified_kinds
    }
    frame = frame.mask(frame.isin(options.missing), "")
    return convert_frame_to_table(frame, kinds, labels.layout.decimal, date_order=options.dates)


def _infer_target_columns(candidates: Table, options: ReadOptions) -> list[str]:
    if len(candidates.header) == 1 or (options.multi_label and _has_only_indicators(candidates)):
        return candidates.header
    if name := find_target_by_name(candidates):
        return [name]
    raise InputError(
        f"{options.labels} has several columns that could be the labels: "
        f"{format_names(candidates.header, 10)}. Name one in {format_option('target')}."
    )


def _has_only_indicators(labels: Table) -> bool:
    return all(is_indicator_column(labels, name) for name in labels.header)


def _match_by_order(data: Dataset, labels: Table, options: ReadOptions) -> list[int]:
    if labels.row_count != data.table.row_count:
        raise InputError(
            f"{options.labels} has {format_count(labels.row_count, 'label')} for "
            f"{format_count(data.table.row_count, 'row')}. Provide one label per row, or add an "
            "ID column."
        )
    return list(range(labels.row_count))


def _match_by_id(
    data: Dataset, labels: Table, options: ReadOptions
) -> tuple[str | None, str, list[int]]:
    """Return the best-matching ID column and key column, and each row's label index or -1."""
    candidates = _find_id_candidates(data, options)
    best_match: tuple[str | None, str, list[int]] = None, "", []
    max_match_count = 0
    pairs = [(name, ids, key) for name, ids in candidates for key in labels.header]
    # Row counters in two files may be unrelated, so they are the join key of last resort.
    non_counter_pairs = [pair for pair in pairs if not _is_row_counter(labels.get_strings(pair[2]))]
    if any(
        len(set(ids) & set(labels.get_strings(key))) > len(ids) / 2
        for _, ids, key in non_counter_pairs
    ):
        pairs = non_counter_pairs
    pairs.sort(key=lambda pair: str(pair[0]).casefold() != pair[2].casefold())
    for name, ids, key in pairs:
        rows = _match_rows(ids, labels.get_strings(key))
        if (match_count := len(set(rows) - {-1})) > max_match_count:
            best_match, max_match_count = (name, key, rows), match_count
    if max_match_count < 2:
        examples = format_names(candidates[0][1], 3) if candidates else "none"
        raise InputError(
            f"No column of {options.labels} holds the ids of the data's rows ({examples}). Name "
            f"the data's ID column in {format_option('id', python_name='id_column')}; if its rows "
            f"are features, add {format_option('transpose', True)}."
        )
    return best_match


def _is_row_counter(strings: list[str]) -> bool:
    return any(strings == [str(row + first) for row in range(len(strings))] for first in (0, 1))


def _find_id_candidates(data: Dataset, options: ReadOptions) -> list[tuple[str | None, list[str]]]:
    table = data.table
    if options.id_column:
        name = resolve_name(options.id_column, table.header, "column")
        return [(name, table.get_strings(name))]
    if data.row_ids:
        paths = [PurePosixPath(name) for name in data.row_ids]
        return [
            (None, data.row_ids),
            (None, [p.name for p in paths]),
            (None, [p.stem for p in paths]),
        ]
    names = [*filter(ID_COLUMN_PATTERN.search, table.header), table.header[0], *table.categories]
    columns = ((name, table.get_strings(name)) for name in list(dict.fromkeys(names))[:20])
    return [(name, ids) for name, ids in columns if 2 * len(set(ids)) > len(ids)]


def _match_rows(ids: list[str], keys: list[str]) -> list[int]:
    """Return the index in `keys` of each of `ids`, or -1.

    R converts the name 12-A to X12.A, so such a spelling also matches if it is unambiguous.
    """

    def normalize_id(name: str) -> str:
        return re.sub(r"^x(?=\d)", "", re.sub(r"\W", ".", name.casefold()))

    exact_matches = {key: row for row, key in enumerate(keys) if key}
    counts = Counter(map(normalize_id, exact_matches))
    id_set = set(ids)
    normalized_matches = {
        normalize_id(k): row
        for k, row in exact_matches.items()
        if counts[normalize_id(k)] == 1 and k not in id_set
    }
    return [
        exact_matches[name]
        if name in exact_matches
        else normalized_matches.get(normalize_id(name), -1)
        for name in ids
    ]


def _check_no_conflict(labels: Table, key: str, target: str, options: ReadOptions) -> None:
    labels_by_id: dict[str, str] = {}
    for name, label in zip(labels.get_strings(key), labels.get_strings(target), strict=True):
        if name and labels_by_id.setdefault(name, label).casefold() != label.casefold():
            raise InputError(
                f"{options.labels} gives {name!r} two labels, {labels_by_id[name]!r} and "
                f"{label!r}. "
                "Keep one."
            )
