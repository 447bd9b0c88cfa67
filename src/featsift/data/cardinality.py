"""The test of whether a column has few enough distinct values to hold class labels."""

import numpy as np

from featsift.data.dates import DATE_NOTATIONS
from featsift.data.labels import describe_invalid_classes
from featsift.data.table import Table
from featsift.data.task_inference import RegressionEvidence, assess_regression_evidence


def has_low_cardinality(table: Table, name: str) -> bool:
    """Return whether the values of column `name` are plausible class labels."""
    if table.get_kind(name) == "text" or table.notations.get(name) in DATE_NOTATIONS:
        return False
    if table.get_kind(name) == "numeric":
        numbers = table.get_column(name)
        if assess_regression_evidence(numbers) == RegressionEvidence.STRONG:
            return False
    cells = [cell for cell in table.get_strings(name) if cell]
    return describe_invalid_classes(np.array(sorted(set(cells)), dtype=object), len(cells)) is None
