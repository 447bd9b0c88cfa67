"""Match the values of new rows to the categories of training."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np

from featsift.data.labels import get_label_key
from featsift.data.value_parsing import normalize_cell, parse_number

_BOOLEAN_PAIRS = (("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"), (0.0, 1.0))


def match_categories(cells: Sequence[str], categories: Sequence[str]) -> list[float]:
    """Return each cell's index in `categories`, or NaN unless exactly one category matches."""
    exact_codes = {normalize_cell(category): code for code, category in enumerate(categories)}
    by_spelling = _index_unique_keys(exact_codes, get_label_key)
    by_value = _index_unique_keys(exact_codes, _normalize_value)
    by_value = _build_boolean_aliases(by_value, len(categories)) | by_value

    def match_cell(cell: str) -> float:
        if cell in exact_codes:
            return exact_codes[cell]
        return by_spelling.get(get_label_key(cell), by_value.get(_normalize_value(cell), np.nan))

    return list(map(match_cell, cells))


def _index_unique_keys(
    codes: Mapping[str, int], get_key: Callable[[str], Hashable]
) -> dict[Hashable, int]:
    keys = list(map(get_key, codes))
    counts = Counter(keys)
    return {key: code for key, code in zip(keys, codes.values(), strict=True) if counts[key] == 1}


def _normalize_value(cell: str) -> str | float:
    """Return a key that is stable when a file rewrites true as TRUE, or 07 as 7 or 7.0."""
    number = parse_number(cell)
    return number if number is not None and abs(number) < 1e15 else get_label_key(cell).casefold()


def _build_boolean_aliases(
    codes: Mapping[Hashable, int], category_count: int
) -> dict[Hashable, int]:
    """Map every boolean spelling to a code, if the categories contain exactly one boolean pair.

    With a third category, 0 and 1 could be any enumeration, so they are not booleans.
    """
    pairs = _BOOLEAN_PAIRS if category_count == 2 else _BOOLEAN_PAIRS[:-1]
    training_pairs = [pair for pair in pairs if all(key in codes for key in pair)]
    if len(training_pairs) != 1:
        return {}
    return {
        key: codes[training_key]
        for pair in pairs
        for key, training_key in zip(pair, training_pairs[0], strict=True)
    }
