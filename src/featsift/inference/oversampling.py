"""Detection of rows that were interpolated between other rows of their class, as SMOTE does."""

import numpy as np

from featsift.arrays import Array
from featsift.data.table import Table
from featsift.errors import InputError, format_option
from featsift.inference.near_duplicates import standardize_columns
from featsift.targets.base import Target
from featsift.targets.multiclass import MulticlassTarget

MIN_COLUMN_COUNT = 4
MAX_CLASS_COUNT = 10
MAX_CLASS_SIZE = 10_000
QUERY_ROW_COUNT = 60
NEIGHBOR_COUNT = 20
MAX_COSINE = -0.999
MIN_INTERPOLATED_FRACTION = 0.15
MIN_INTERPOLATED_COUNT = 8


def reject_interpolated_rows(table: Table, target: Target, used_rows: Array) -> None:
    """Raise `InputError` if many rows of one class, and few of another, lie between two rows.

    Such rows chain a whole class together, so no split can separate them from their sources.
    `target` covers only the `used_rows` of `table`.
    """
    indices = np.flatnonzero([name not in table.categories for name in table.value_column_names])
    if not isinstance(target, MulticlassTarget) or len(indices) < MIN_COLUMN_COUNT:
        return
    sizes = np.bincount(target.y)
    classes = [c for c in np.argsort(-sizes)[:MAX_CLASS_COUNT] if sizes[c] > NEIGHBOR_COUNT]
    if len(classes) < 2 or table.looks_like_word_counts():
        return
    generator = np.random.default_rng(0)
    fractions = np.zeros(len(classes))
    for index, class_code in enumerate(classes):
        rows = generator.permutation(used_rows[target.y == class_code])[:MAX_CLASS_SIZE]
        is_interpolated = _find_interpolated_rows(
            standardize_columns(table.values[rows][:, indices])
        )
        if is_interpolated.sum() >= MIN_INTERPOLATED_COUNT:
            fractions[index] = is_interpolated.mean()
    if fractions.max() >= MIN_INTERPOLATED_FRACTION and not fractions.min():
        class_name = target.output_names[classes[fractions.argmax()]]
        raise InputError(
            f"About {fractions.max():.0%} of the rows of class {class_name!r} lie between two "
            "others, as after oversampling with SMOTE. Test rows would be interpolated from "
            "training rows, which inflates every score. Use the data from before oversampling. "
            "If these rows were measured, pass "
            f"{format_option('group', 'none', python_name='groups')}."
        )


def _find_interpolated_rows(values: Array) -> Array:
    """Return whether each of the first `QUERY_ROW_COUNT` rows lies between two of its neighbors."""
    queries = values[:QUERY_ROW_COUNT]
    distances = (values**2).sum(axis=1) - 2 * queries @ values.T
    neighbors = np.argpartition(distances, NEIGHBOR_COUNT, axis=1)[:, : NEIGHBOR_COUNT + 1]
    offsets = values[neighbors] - queries[:, None]
    # Rows that differ in few columns are collinear by chance.
    is_usable = np.count_nonzero(offsets, axis=2) >= MIN_COLUMN_COUNT
    lengths = np.where(is_usable, np.linalg.norm(offsets, axis=2), np.inf)
    directions = offsets / lengths[..., None]
    return (directions @ directions.transpose(0, 2, 1)).min(axis=(1, 2)) <= MAX_COSINE
