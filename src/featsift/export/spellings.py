"""The spellings under which an exported model recognises a category."""

from dataclasses import replace
from math import isfinite

import numpy as np

from featsift.data.schema import Schema
from featsift.data.table import Table, to_canonical_string
from featsift.data.value_parsing import NA_VALUES, parse_number

_BOOLEAN_SPELLINGS = ("yes", "no", "y", "n", "true", "false", "t", "f", "1", "0")


def match_spellings(schema: Schema, name: str) -> dict[str, int | None]:
    """Map common spellings of the categories in column `name` to the codes that `predict` uses.

    A spelling that `predict` reads as missing maps to None. The categories themselves come first.
    """
    categories = schema.categories[name]
    base_spellings = [*categories, *_BOOLEAN_SPELLINGS]
    numbers = [n for n in map(parse_number, base_spellings) if n is not None and isfinite(n)]
    conversions = (str.lower, str.upper, str.title, str.capitalize, str.swapcase)
    cases = (convert(spelling) for convert in conversions for spelling in base_spellings)
    spellings = list(
        dict.fromkeys(
            [*base_spellings, *cases, *map(to_canonical_string, numbers), *map(str, numbers)]
        )
    )
    table = Table([name], np.empty((len(spellings), 0)), texts={name: spellings})
    column_schema = replace(
        schema,
        required_columns={name: "nominal"},
        categories={name: categories},
        training_ranges=None,
    )
    codes = column_schema.align_table(table).get_column(name).tolist()
    na_values = NA_VALUES.difference(categories)
    return {
        spelling: None if np.isnan(code) or spelling in na_values else int(code)
        for spelling, code in zip(spellings, codes, strict=True)
    }
