"""Column roles of a streamed table, inferred from its first block."""

from dataclasses import replace
from itertools import chain

import numpy as np

from featsift.data.dataset import ROLE_NONE
from featsift.data.table import ColumnKind
from featsift.errors import format_names, format_option, format_per_interface, resolve_name
from featsift.inference.identifiers import assign_row_ids, find_identifier_columns
from featsift.inference.target_column import resolve_target_column
from featsift.io.streaming.chunks import ChunkStream, StreamingUnsupportedError
from featsift.io.streaming.file_chunks import TableBlocks


def infer_stream_columns(source: TableBlocks) -> ChunkStream:
    """Return a stream of `source` whose target and column kinds come from its first block."""
    empty_chunk = source.empty_chunk
    blocks = source.blocks
    first_block = next(blocks, empty_chunk.block)
    options = empty_chunk.options
    first_dataset = replace(empty_chunk, block=first_block).read_dataset()
    data = assign_row_ids(replace(first_dataset, warning_records=[]), options)
    table = data.table
    specified_columns = filter(
        None, (*options.ignore, options.group, options.time, table.layout.id_column)
    )
    excluded_columns = [
        resolve_name(name, table.header, "column")
        for name in specified_columns
        if name != ROLE_NONE
    ]
    target, reason = resolve_target_column(table, options, excluded_columns)
    classes = np.unique(table.get_strings(target), return_inverse=True)[1]
    table = table.drop_columns([target, *excluded_columns])
    ids = find_identifier_columns(table, classes)
    table = table.drop_columns(ids)
    unsupported_columns = table.value_column_names if table.texts else list(table.categories)
    if unsupported_columns or not table.header:
        name_list = f" ({format_names(unsupported_columns)})" if unsupported_columns else ""
        raise StreamingUnsupportedError(
            f"{empty_chunk.source} has columns that are neither text nor word counts{name_list}",
            f"Name them in {format_per_interface(cli='--text', python='`kinds`')} or "
            f"{format_option('ignore')}, or omit "
            f"{format_per_interface(cli='--stream', python='streaming')}",
        )
    kinds: dict[str, ColumnKind] = {name: table.get_kind(name) for name in table.header}
    ignored_columns = tuple(first_dataset.table.drop_columns([target, *kinds]).header)
    options = replace(options, target=target, kinds=kinds, ignore=ignored_columns)
    chunks = (
        replace(empty_chunk, block=block, options=options) for block in chain([first_block], blocks)
    )
    notes = [f"The target is column {target!r} ({reason}).", *data.notes]
    return ChunkStream(chunks, table.take(np.arange(0)), notes, target, ids, data.warning_records)
