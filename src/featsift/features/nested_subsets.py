"""One fold's ranked features, and their top-k subsets in each learner input format.

The subsets are nested, so features are encoded once and Gram matrices are updated incrementally.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import sparse

from featsift.arrays import Array, Matrix, divide_or_zero, get_csr_arrays, stack_columns
from featsift.features.encoding import Encoding, EncodingOptions, normalize_rows
from featsift.features.matrix import Features
from featsift.features.sources.terms import TERM_BLOCK_WEIGHTS
from featsift.kernels.gram import update_gram_matrix


@dataclass(frozen=True)
class GramMatrices:
    """Inner products of encoded rows with the training rows."""

    train: Array
    test: Array
    test_squared_norms: Array


class _EncodedBlock:
    """The encoded training and test columns of one feature kind."""

    def __init__(self, train: Matrix, test: Matrix) -> None:
        self.train = train
        self.test = test
        self._accumulated_width = 0

    def get_leading_columns(self, width: int) -> tuple[Matrix, Matrix]:
        if width == self.train.shape[1]:
            return self.train, self.test
        return self.train[:, :width], self.test[:, :width]

    @cached_property
    def _stacked(self) -> Matrix:
        if sparse.issparse(self.train):
            return sparse.vstack([self.train, self.test], format="csr").tocsc()
        return np.vstack([self.train, self.test])

    def compute_products(self, width: int) -> tuple[Array, Array]:
        """Return the products with training rows and the squared norms, over `width` columns."""
        row_count = self._stacked.shape[0]
        train_row_count = self.train.shape[0]
        if not 0 < self._accumulated_width <= width:
            self._products = np.zeros((row_count, train_row_count))
            self._squares = np.zeros(row_count)
            self._accumulated_width = 0
        if sparse.issparse(self._stacked):
            pointers, rows, values = get_csr_arrays(self._stacked)
            increment = pointers[self._accumulated_width : width + 1]
            update_gram_matrix(self._products, self._squares, increment, rows, values)
        else:
            increment = self._stacked[:, self._accumulated_width : width]
            self._products += increment @ increment[:train_row_count].T
            self._squares += np.einsum("ij,ij->i", increment, increment)
        self._accumulated_width = width
        return self._products, self._squares


class NestedSubsets:
    """The training and test features of one fold, encoded once in rank order."""

    def __init__(
        self,
        train: Features,
        test: Features,
        order: Array,
        weights: Array | None,
        options: EncodingOptions,
        log_offsets: Array | None = None,
    ) -> None:
        """Store `order`, the features best first, and optional `weights`, one per feature."""
        self.train = train
        self.test = test
        self.order = order
        self.encoding_options = options
        self._weights = weights
        self._log_offsets = log_offsets

    @cached_property
    def encoded_blocks(self) -> tuple[Encoding, _EncodedBlock, _EncodedBlock]:
        order = self.order[np.argsort(self.order >= self.train.column_count, kind="stable")]
        train = self.train.select_features(order)
        test = self.test.select_features(order)
        weights = None if self._weights is None else self._weights[order]
        log_offsets = (
            None if self._log_offsets is None else self._log_offsets[order[: train.column_count]]
        )
        encoding = Encoding.fit(train, self.encoding_options, weights, log_offsets)
        return (
            encoding,
            _EncodedBlock(encoding.transform_columns(train), encoding.transform_columns(test)),
            _EncodedBlock(encoding.transform_terms(train), encoding.transform_terms(test)),
        )

    def compute_term_products(self, width: int) -> tuple[Array, Array]:
        """Return the products and squared norms (1 or 0) of rows normalized over `width` terms."""
        sums = [
            (block_weight, *block.compute_products(int(np.searchsorted(term_indices, width))))
            for block_weight, term_indices, block in self._term_blocks
        ]
        total_weights = np.sum(
            [block_weight * (squares > 0) for block_weight, _, squares in sums], axis=0
        )
        scaled = []
        for block_weight, products, squares in sums:
            scale = divide_or_zero(1.0, np.sqrt(total_weights * squares / block_weight))
            scaled.append(products * scale[:, None] * scale[: self.train.row_count])
        return reduce(np.add, scaled), 1.0 * (total_weights > 0)

    @cached_property
    def _term_blocks(self) -> list[tuple[float, Array, _EncodedBlock]]:
        """For each term block: its weight, its term indices and its encoded columns."""
        encoding, _, term_block = self.encoded_blocks
        if (blocks := encoding.term_blocks) is None:
            return [(1.0, np.arange(term_block.train.shape[1]), term_block)]
        term_indices = {block: np.flatnonzero(blocks == block) for block in np.unique(blocks)}
        return [
            (
                TERM_BLOCK_WEIGHTS[block],
                indices,
                _EncodedBlock(term_block.train[:, indices], term_block.test[:, indices]),
            )
            for block, indices in term_indices.items()
        ]


class FeatureSubset:
    """The best `size` features of `nested_subsets`. Each input format is computed lazily."""

    def __init__(self, nested_subsets: NestedSubsets, size: int) -> None:
        self._nested_subsets = nested_subsets
        self._selected_indices = nested_subsets.order[:size]
        self.train_row_count = nested_subsets.train.row_count
        self.column_count = int((self._selected_indices < nested_subsets.train.column_count).sum())
        self.term_count = len(self._selected_indices) - self.column_count

    @cached_property
    def raw_features(self) -> tuple[Features, Features]:
        selected_indices = np.sort(self._selected_indices)
        return self._nested_subsets.train.select_features(
            selected_indices
        ), self._nested_subsets.test.select_features(selected_indices)

    @cached_property
    def encoded_inputs(self) -> tuple[Matrix, Matrix]:
        encoding, columns, term_block = self._nested_subsets.encoded_blocks
        scale = encoding.compute_column_scale(self.column_count)
        train, test = (
            block * scale for block in columns.get_leading_columns(self._encoded_column_count)
        )
        if not self.term_count:
            return train, test
        if encoding.term_blocks is None:
            train_terms, test_terms = map(
                normalize_rows, term_block.get_leading_columns(self.term_count)
            )
        else:
            blocks = encoding.term_blocks[: self.term_count]
            train_terms = normalize_rows(term_block.train, blocks)
            test_terms = normalize_rows(term_block.test, blocks)
        return stack_columns([train, train_terms]), stack_columns([test, test_terms])

    @cached_property
    def gram_matrices(self) -> GramMatrices:
        encoding, columns, _ = self._nested_subsets.encoded_blocks
        contributions = []
        if self.term_count:
            contributions.append(self._nested_subsets.compute_term_products(self.term_count))
        if self.column_count:
            products, squares = columns.compute_products(self._encoded_column_count)
            squared_scale = encoding.compute_column_scale(self.column_count) ** 2
            contributions.append((products * squared_scale, squares * squared_scale))
        products, squares = (
            contributions[0]
            if len(contributions) == 1
            else map(np.add, *contributions, strict=True)
        )
        train_row_count = self.train_row_count
        return GramMatrices(
            products[:train_row_count], products[train_row_count:], squares[train_row_count:]
        )

    @property
    def input_count(self) -> int:
        """The number of columns after encoding."""
        return self._encoded_column_count + self.term_count

    @property
    def _encoded_column_count(self) -> int:
        return int(
            np.searchsorted(
                self._nested_subsets.encoded_blocks[0].source_columns, self.column_count
            )
        )
