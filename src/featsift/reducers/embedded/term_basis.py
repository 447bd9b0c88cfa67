"""The regression terms through which a feature can enter the evidence search."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from featsift.arrays import Array, to_dense
from featsift.features.matrix import Features

_MAX_CATEGORY_COUNT = 12
_MAX_NORMAL_SCORE = 2.5  # so that a product of two scores has no outliers
_MIN_INDICATOR_ROWS = 4


@dataclass(frozen=True)
class TermBasis:
    """Orthonormal columns per feature. A main effect uses a prefix of its feature's columns.

    A numeric feature has a line, a parabola and a smooth curve in its ranks, which no monotone
    transform changes. A nominal feature has one term, of all its categories.
    """

    columns: Array
    """[basis column, row], grouped by feature."""
    term_features: Array
    term_starts: Array
    term_stops: Array
    """Per main-effect term: its feature, and its range of `columns`."""
    term_is_simplest: Array
    factors: Array
    """[feature, row]: the unit-variance score that stands for a feature in a product."""

    @classmethod
    def from_features(cls, features: Features) -> TermBasis:
        values = np.ascontiguousarray(to_dense(features.to_matrix()).T)
        is_nominal = np.pad(features.is_nominal, (0, features.term_count))
        numeric = np.flatnonzero(~is_nominal)
        blocks, scores = _build_numeric_columns(values[numeric])
        is_used = blocks.any(axis=2)
        factors = np.zeros(values.shape, np.float32)
        factors[numeric] = scores

        ends = is_used.cumsum().reshape(is_used.shape)
        starts = ends[:, -1] - is_used.sum(axis=1)
        stops = ends[:, [0, 1, -1]]
        is_distinct = np.diff(stops, axis=1, prepend=starts[:, None]) > 0
        owners, shapes = np.nonzero(is_distinct)
        is_simplest = is_distinct.cumsum(axis=1)[owners, shapes] == 1
        terms = [np.array([numeric[owners], starts[owners], stops[owners, shapes], is_simplest])]
        columns = [blocks[is_used]]

        start = len(columns[0])
        for feature in np.flatnonzero(is_nominal):
            block = _build_category_columns(values[feature])
            if len(block):
                columns.append(block)
                terms.append(np.array([[feature], [start], [start + len(block)], [1]]))
                factors[feature] = np.clip(
                    block[0] * features.row_count**0.5, -_MAX_NORMAL_SCORE, _MAX_NORMAL_SCORE
                )
                start += len(block)
        term_features, term_starts, term_stops, term_is_simplest = np.hstack(terms)
        return cls(
            np.vstack(columns),
            term_features,
            term_starts,
            term_stops,
            term_is_simplest > 0,
            factors,
        )


def _build_numeric_columns(values: Array) -> tuple[Array, Array]:
    """Return the columns [feature, basis column, row], and the clipped normal scores."""
    is_missing = np.isnan(values)
    ranks = rankdata(np.where(is_missing, np.inf, values), axis=1)
    quantiles = ranks / ((~is_missing).sum(axis=1, keepdims=True) + 1)
    quantiles = np.where(is_missing, 0.5, quantiles).astype(np.float32)
    scores = ndtri(quantiles)
    cosine = np.cos(np.float32(np.pi) * quantiles)
    # Chebyshev's recurrence gives cos(2x) and cos(3x).
    columns = [scores, scores**2, cosine, 2 * cosine**2 - 1, cosine * (4 * cosine**2 - 3)]
    if is_missing.any():
        columns.append(is_missing * (is_missing.sum(axis=1, keepdims=True) >= _MIN_INDICATOR_ROWS))
    blocks = _orthonormalize(np.stack(columns, axis=1, dtype=np.float32))
    scores = blocks[:, 0] * np.float32(values.shape[1] ** 0.5)
    return blocks, np.clip(scores, -_MAX_NORMAL_SCORE, _MAX_NORMAL_SCORE)


def _build_category_columns(codes: Array) -> Array:
    """Return [basis column, row] for the most frequent categories. A missing value is one."""
    categories, counts = np.unique(np.nan_to_num(codes, nan=-1), return_counts=True)
    frequent = np.argsort(-counts, kind="stable")[:_MAX_CATEGORY_COUNT]
    frequent = frequent[counts[frequent] >= _MIN_INDICATOR_ROWS]
    indicators = np.nan_to_num(codes, nan=-1) == categories[frequent, None]
    block = _orthonormalize(indicators[None].astype(np.float32))[0]
    return block[block.any(axis=1)]


def _orthonormalize(blocks: Array) -> Array:
    """Center each block's columns and apply Gram-Schmidt in place. Dependent columns become 0."""
    blocks -= blocks.mean(axis=2, keepdims=True)
    for index in range(blocks.shape[1]):
        column = blocks[:, index]
        initial_norms = np.sqrt(np.einsum("ij,ij->i", column, column))
        for earlier in blocks[:, :index].swapaxes(0, 1):
            column -= np.einsum("ij,ij->i", column, earlier)[:, None] * earlier
        norms = np.sqrt(np.einsum("ij,ij->i", column, column))
        is_independent = norms > 5e-3 * initial_norms + 1e-3
        column *= (is_independent / np.maximum(norms, 1e-3))[:, None]
    return blocks
