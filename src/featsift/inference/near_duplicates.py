"""Detection of near-duplicate rows and documents in approximately linear time."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform

from featsift.arrays import Array, Matrix, replace_sparse_values, to_dense
from featsift.features.matrix import Features

HASH_COUNT = 32
SORT_ROUND_COUNT = 24
MIN_SIMILARITY = 0.5
MIN_AUGMENTED_SIMILARITY = 0.4
BATCH_PAIR_COUNT = 200_000

MAX_SCREENED_COLUMNS = 2000
MAX_COLUMN_COUNT = 64
MIN_COLUMN_COUNT = 4
MAX_LEAF_SIZE = 128
MAX_SINGLE_LEAF_SIZE = 1200
TREE_COUNT = 6
SCALE_NEIGHBOR_RANK = 16
"""A row's distances are divided by its distance to the neighbor of this rank."""
DISTANCE_THRESHOLDS = (0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4)
MIN_PAIR_COUNT = 5
MAX_COLUMN_DIFFERENCE = 0.6
"""In mean absolute deviations. Two random rows differ by about 1.4."""


def find_near_duplicates(features: Features, strata: Array) -> Array:
    """Return a code per row, shared by rows that are near duplicates."""
    pairs = (
        _find_similar_documents(features.term_matrix)
        if features.term_count
        else _find_similar_rows(features.columns)
    )
    row_count = features.row_count
    graph = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(row_count, row_count))
    codes = connected_components(graph, directed=False)[1]
    # A component that covers most of a class, or is very large, is a cluster and not duplicates.
    joint_codes = np.unique(codes * (strata.max() + 1) + strata, return_inverse=True)[1]
    is_class = (
        np.bincount(codes, 2 * np.bincount(joint_codes)[joint_codes] > np.bincount(strata)[strata])
        > 0
    )
    is_cluster = np.bincount(codes) > max(row_count // 20, SCALE_NEIGHBOR_RANK)
    return np.where((is_class | is_cluster)[codes], row_count + np.arange(row_count), codes)


def _find_similar_documents(term_matrix: Matrix) -> Array:
    """Return the index pairs of near-duplicate documents, with shape (pair_count, 2).

    Terms are weighted by surprisal. Near duplicates share half of that weight, and more than two
    independent short sentences with the same meaning would.
    """
    row_count = term_matrix.shape[0]
    term_probabilities = (
        np.bincount(term_matrix.indices, minlength=term_matrix.shape[1]) + 0.5
    ) / (row_count + 1)
    bits = -np.log2(term_probabilities)
    presence = replace_sparse_values(term_matrix, np.ones(term_matrix.nnz, np.float32))
    totals = presence @ bits
    min_bits = np.log2(row_count) + 3
    rows = np.flatnonzero(totals >= min_bits)
    pairs = rows[_find_candidate_pairs(_compute_min_hashes(term_matrix[rows], bits))]
    blocks = np.array_split(pairs, len(pairs) // BATCH_PAIR_COUNT + 1)
    intersection = np.concatenate([(presence[b[:, 0]] * presence[b[:, 1]]) @ bits for b in blocks])
    # Unrelated documents share some words too, and many if the vocabulary is small.
    expected = (presence @ (bits * term_probabilities))[pairs].mean(axis=1)
    union = totals[pairs].sum(axis=1) - intersection - expected
    intersection = intersection - expected
    is_similar = (intersection >= MIN_SIMILARITY * union) & (intersection >= min_bits)
    # If most documents have a near duplicate, the corpus was augmented: use lower thresholds.
    if 2 * len(np.unique(pairs[is_similar])) > max(len(rows), row_count / 2):
        return pairs[
            (intersection >= MIN_AUGMENTED_SIMILARITY * union) & (intersection >= min_bits)
        ]
    return pairs[is_similar & (intersection >= 4 * min_bits)]


def _compute_min_hashes(term_matrix: Matrix, bits: Array) -> Array:
    """Return weighted MinHash signatures with shape (hash_count, row_count).

    Two rows agree in a hash with probability equal to their weighted overlap (Broder, 1997).
    """
    generator = np.random.default_rng(0)
    indices = term_matrix.indices.astype(np.intp)
    hashes = np.empty((HASH_COUNT, term_matrix.shape[0]), np.uint32)
    for row in hashes:
        exponential_keys = (generator.exponential(size=len(bits)) / bits).astype(np.float32)
        row[:] = np.minimum.reduceat(exponential_keys[indices], term_matrix.indptr[:-1]).view(
            np.uint32
        )
    return hashes


def _find_candidate_pairs(hashes: Array) -> Array:
    """Return the row pairs that are adjacent when sorted by a few `hashes` and agree in many."""
    generator = np.random.default_rng(1)
    row_count = hashes.shape[1]
    short_hashes = np.ascontiguousarray((hashes * np.uint32(0x9E3779B1) >> 16).astype(np.uint16).T)
    pair_batches = [np.zeros(0, np.int64)]
    for _ in range(SORT_ROUND_COUNT):
        keys = short_hashes.take(generator.choice(HASH_COUNT, 4, replace=False), axis=1).view(
            np.uint64
        )[:, 0]
        order = np.argsort(keys, kind="stable")
        indices = np.flatnonzero(np.diff(keys[order] >> np.uint64(32)) == 0)
        first = order[indices]
        second = order[indices + 1]
        is_candidate = (
            np.count_nonzero(short_hashes[first] == short_hashes[second], axis=1)
            >= 0.35 * HASH_COUNT
        )
        pair_batches.append(
            (np.minimum(first, second) * row_count + np.maximum(first, second))[is_candidate]
        )
    return np.column_stack(np.divmod(np.unique(np.concatenate(pair_batches)), max(row_count, 1)))


def _find_similar_rows(columns: Matrix) -> Array:
    """Return the index pairs of near-duplicate rows, with shape (pair_count, 2).

    Among merely similar rows, the number of pairs grows with distance. Near duplicates form a
    separate mode: many very close pairs, followed by a range of distances with few.
    """
    values = standardize_columns(columns)
    no_pairs = np.zeros((0, 2), np.int64)
    if values.shape[1] < MIN_COLUMN_COUNT:
        return no_pairs
    generator = np.random.default_rng(0)
    _, rows, inverse = np.unique(values @ generator.normal(size=values.shape[1]), True, True)
    if len(rows) < 2 * SCALE_NEIGHBOR_RANK:
        return no_pairs
    pairs, distances = _find_close_pairs(values[rows], generator)
    threshold = max(
        DISTANCE_THRESHOLDS, key=lambda threshold: _count_excess_pairs(distances, threshold)
    )
    if _count_excess_pairs(distances, threshold) < MIN_PAIR_COUNT:
        return no_pairs
    pair_batches = [pairs[distances < threshold]]
    # Rows that share a block of columns, such as a month's rates, still differ in all the others.
    differences = np.abs(
        values[rows[pair_batches[0][:, 0]]] - values[rows[pair_batches[0][:, 1]]]
    ).mean(axis=0)
    if np.count_nonzero(differences > MAX_COLUMN_DIFFERENCE) > 1:
        return no_pairs
    for _ in range(TREE_COUNT - 1 if len(rows) > MAX_SINGLE_LEAF_SIZE else 0):
        pairs, distances = _find_close_pairs(values[rows], generator)
        pair_batches.append(pairs[distances < threshold])
    exact_pairs = np.column_stack([np.arange(len(inverse)), rows[inverse]])
    return np.vstack([rows[np.vstack(pair_batches)], exact_pairs])


def _count_excess_pairs(distances: Array, threshold: float) -> int:
    """Return the number of pairs below `threshold` beyond what slightly farther pairs predict.

    Even on a line they are only twice as many as those, and far fewer in more dimensions.
    """
    close_count = np.count_nonzero(distances < threshold)
    shell_count = np.count_nonzero(distances < 1.5 * threshold) - close_count
    return int(close_count - 6 * shell_count)


def standardize_columns(columns: Matrix) -> Array:
    """Return the columns with the fewest ties, scaled by their mean absolute deviation.

    Missing values are imputed with the mean.
    """
    step = columns.shape[1] // MAX_SCREENED_COLUMNS + 1
    subsample = np.nan_to_num(to_dense(columns[:: columns.shape[0] // 500 + 1, ::step]))
    subsample = np.random.default_rng(0).permutation(subsample)
    equal_counts = (subsample[1:] == subsample[:-1]).sum(axis=0)
    values = to_dense(
        columns[:, step * np.sort(np.argsort(equal_counts, kind="stable")[:MAX_COLUMN_COUNT])]
    )
    is_observed = ~np.isnan(values)
    values = np.where(is_observed, values, 0.0)
    values /= np.maximum(np.abs(values).max(axis=0), 1e-300)
    values = (values - values.sum(axis=0) / np.maximum(is_observed.sum(axis=0), 1)) * is_observed
    deviations = np.abs(values).mean(axis=0)
    is_varying = deviations > 1e-14
    return np.clip(values[:, is_varying] / deviations[is_varying], -5, 5)


def _find_close_pairs(values: Array, generator: np.random.Generator) -> tuple[Array, Array]:
    """Return the close pairs in the leaves of a random tree, and their scaled distances."""
    pairs = []
    distance_batches = []
    for leaf in _iterate_leaves(values, generator):
        distances = squareform(pdist(values[leaf], "cityblock"))
        scales = (
            np.partition(distances, SCALE_NEIGHBOR_RANK, axis=1)[:, SCALE_NEIGHBOR_RANK] + 1e-300
        )
        distances /= np.minimum.outer(scales, scales)
        first, second = np.nonzero(np.triu(distances < 1.5 * max(DISTANCE_THRESHOLDS), 1))
        pairs.append(np.column_stack([leaf[first], leaf[second]]))
        distance_batches.append(distances[first, second])
    return np.vstack(pairs), np.concatenate(distance_batches)


def _iterate_leaves(values: Array, generator: np.random.Generator) -> Iterator[Array]:
    """Yield the row indices in each leaf of a random projection tree with median splits."""
    nodes = [np.arange(len(values))]
    while nodes:
        rows = nodes.pop()
        if len(rows) <= (MAX_SINGLE_LEAF_SIZE if len(rows) == len(values) else MAX_LEAF_SIZE):
            yield rows
            continue
        first_pivot, second_pivot = values[generator.choice(rows, 2, replace=False)]
        nodes += np.array_split(
            rows[np.argsort(values[rows] @ (first_pivot - second_pivot), kind="stable")], 2
        )
