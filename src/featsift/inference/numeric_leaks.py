"""Rules that propose columns, or pairs of them, that reproduce a regression target."""

from collections.abc import Callable

import numpy as np
from scipy.special import entr
from scipy.stats import rankdata

from featsift.arrays import Array
from featsift.inference.leak_suspects import LeakAction, LeakSuspect
from featsift.inference.target_copies import COINCIDENCE_BITS, is_target_copy
from featsift.targets.base import Target

MIN_DISTINCT_COUNT = 10
MIN_CERTAIN_DISTINCT_COUNT = 50
"""With fewer values, a precise measurement can have the order of the target by chance."""
MIN_NEAR_COPY_R2 = 0.99
MIN_PAIR_R2 = 0.999
MAX_BIN_COUNT = 30
MAX_BOUNDARY_SPACING_RATIO = 3.0
PAIR_SCREENING_ROW_COUNT = 64

type _Operation = Callable[[Array, Array], Array]

# By relation: the second column from the target and the first, and the target from both columns.
_PAIR_RELATIONS: list[tuple[str, _Operation, _Operation]] = [
    ("sum", lambda y, a: y - a, lambda a, b: a + b),
    ("difference", lambda y, a: a - y, lambda a, b: a - b),
    ("difference", lambda y, a: y + a, lambda a, b: b - a),
    ("product", lambda y, a: y / a, lambda a, b: a * b),
    ("ratio", lambda y, a: a / y, lambda a, b: a / b),
    ("ratio", lambda y, a: y * a, lambda a, b: b / a),
]


def inspect_numeric_values(
    name: str, values: Array, target: Target, comparison_count: int
) -> LeakSuspect | None:
    """Return a suspect if `values` are the target rounded, converted or binned."""
    is_observed = np.isfinite(values)
    if is_observed.mean() < 0.5:
        return None
    x = values[is_observed]
    y = target.y[is_observed]
    distinct_count = len(np.unique(x))
    is_near_copy = (
        distinct_count >= MIN_DISTINCT_COUNT
        and np.ptp(y) > 0
        and _is_rank_correlation_extreme(x, y, comparison_count)
    )
    if is_near_copy and _is_rounded_target(x, y):
        return LeakSuspect((name,), "copies the target", LeakAction.EXCLUDE)
    if is_target_copy(target, values, comparison_count):
        evidence = "has the same order as the target"
        if distinct_count >= MIN_CERTAIN_DISTINCT_COUNT:
            return LeakSuspect((name,), evidence, LeakAction.EXCLUDE, LeakAction.WARN)
        return LeakSuspect((name,), evidence, LeakAction.ASK, LeakAction.KEEP)
    if _are_target_bins(x, y, comparison_count):
        return LeakSuspect((name,), "divides the target into ranges", LeakAction.ASK)
    if is_near_copy:
        return LeakSuspect((name,), "nearly copies the target", LeakAction.ASK, LeakAction.KEEP)
    return None


def inspect_numeric_missingness(
    name: str, is_missing: Array, target: Target, comparison_count: int
) -> LeakSuspect | None:
    """Return a suspect if the mask `is_missing` of column `name` is a range of the target."""
    if _are_target_bins(is_missing, target.y, comparison_count):
        return LeakSuspect((name,), "has a value in only one range of the target", LeakAction.ASK)
    return None


def _is_rank_correlation_extreme(x: Array, y: Array, comparison_count: int) -> bool:
    r2 = np.corrcoef(rankdata(x), rankdata(y))[0, 1] ** 2
    bits = -(len(x) - 2) / 2 * np.log2(1 - MIN_NEAR_COPY_R2)
    return bool(r2 >= MIN_NEAR_COPY_R2 and bits > np.log2(comparison_count) + COINCIDENCE_BITS)


def _is_rounded_target(x: Array, y: Array) -> bool:
    """Return whether `x` is `y` times a power of ten, rounded or truncated to its own precision."""
    scaled = y * 10 ** np.round(np.log10(np.ptp(x) / np.ptp(y)))
    precision = np.diff(np.unique(x)).min()
    return bool(np.mean(np.abs(x - scaled) <= precision) >= 0.99)


def _are_target_bins(x: Array, y: Array, comparison_count: int) -> bool:
    """Return whether each value of `x` covers one interval of `y`, and the intervals are adjacent.

    A category with a strong effect also has disjoint intervals, but few rows between them. Cut
    points, in contrast, leave the density of `y` unchanged.
    """
    _, codes, sizes = np.unique(x, return_inverse=True, return_counts=True)
    distinct_y, first_rows = np.unique(y, return_index=True)
    if not 2 <= len(sizes) <= MAX_BIN_COUNT or len(distinct_y) < MIN_DISTINCT_COUNT:
        return False
    bits = len(y) * entr(sizes / len(y)).sum() / np.log(2)
    required_bits = np.log2(comparison_count) + len(sizes) * np.log2(len(y)) + COINCIDENCE_BITS
    # Rounding can put one value of `y` in two adjacent bins, so ties are ordered by the bin's mean.
    order = np.lexsort(((np.bincount(codes, y) / sizes)[codes], y))
    if bits <= required_bits or np.count_nonzero(np.diff(codes[order])) != len(sizes) - 1:
        return False
    starts = np.flatnonzero(np.diff(codes[first_rows])) + 1
    radius = max(2, len(distinct_y) // (10 * len(sizes)))
    spans = distinct_y[2 * radius - 1 :] - distinct_y[: 1 - 2 * radius]
    edges = np.clip(np.concatenate([[0], starts - radius, [len(spans)]]), 0, len(spans) - 1)
    ratios = [
        spans[boundary] / np.median(spans[previous : following + 1])
        for previous, boundary, following in zip(edges, edges[1:], edges[2:], strict=False)
    ]
    return bool(ratios and np.median(ratios) <= MAX_BOUNDARY_SPACING_RATIO)


def find_target_pairs(
    names: list[str], values: Array, y: Array, first_indices: Array
) -> list[LeakSuspect]:
    """Return the pairs of columns of `values` whose sum, difference, product or ratio is `y`.

    One column of each pair is among `first_indices`. Only these accounting identities count: a
    weighted sum is an ordinary linear relation.
    """
    if len(np.unique(y)) < MIN_DISTINCT_COUNT:
        return []
    rows = np.random.default_rng(0).permutation(len(y))[:PAIR_SCREENING_ROW_COUNT]
    sample = values[rows]
    suspects = {}
    with np.errstate(all="ignore"):
        for relation, solve_second, compute_target in _PAIR_RELATIONS:
            expected = solve_second(y[rows, None], sample[:, first_indices])
            for first, second in zip(first_indices, _match_columns(expected, sample), strict=True):
                a = values[:, first]
                b = values[:, second]
                if first != second and _is_identity(compute_target(a, b), y, (a, b)):
                    columns = tuple(names[index] for index in sorted((first, second)))
                    evidence = f"have the target as their {relation}"
                    suspects[columns] = LeakSuspect(
                        columns, evidence, LeakAction.ASK, LeakAction.KEEP
                    )
    return list(suspects.values())


def _match_columns(expected: Array, values: Array) -> Array:
    """Return for each column of `expected` the index of the nearest column of `values`."""
    expected_mask = np.isfinite(expected).astype(np.float64)
    values_mask = np.isfinite(values).astype(np.float64)
    expected = np.where(expected_mask, expected, 0.0)
    values = np.where(values_mask, values, 0.0)
    counts = expected_mask.T @ values_mask
    distances = (
        (expected**2).T @ values_mask + expected_mask.T @ values**2 - 2 * expected.T @ values
    )
    return np.where(counts >= len(values) / 4, distances / counts, np.inf).argmin(axis=1)


def _is_identity(computed: Array, y: Array, operands: tuple[Array, Array]) -> bool:
    """Return whether `computed` equals `y`, and no operand does so alone."""
    is_observed = np.isfinite(computed)
    if is_observed.mean() < 0.5:
        return False
    y = y[is_observed]
    max_error = (1 - MIN_PAIR_R2) * y.var()
    errors = [np.mean((part[is_observed] - y) ** 2) for part in (computed, *operands)]
    return bool(errors[0] < max_error and min(errors[1:]) > 10 * errors[0] and min(errors[1:]) > 0)
