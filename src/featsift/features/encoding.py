"""Numeric encoding of features for linear and distance-based learners."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from featsift.arrays import (
    Array,
    Matrix,
    compute_squared_row_norms,
    divide_or_zero,
    get_csr_arrays,
    replace_sparse_values,
    stack_columns,
    to_canonical_csr,
    to_dense,
)
from featsift.features.matrix import Features, split_column_blocks
from featsift.features.sources.terms import TERM_BLOCK_WEIGHTS, TextRepresentation
from featsift.kernels.term_blocks import normalize_term_blocks
from featsift.serialization import storable

TERM_WEIGHTS = ("tfidf", "tf", "binary")
RANGE_SCALINGS = ("range", "overlap")
DEFAULT_CLIP_LIMIT = 8.0  # in standard deviations; bounds an outlier's effect on its row
LOG_TARGET_CLIP_LIMIT = 4.0
"""The limit for a model of the target's logarithm, whose error grows exponentially with an
outlying input. A normally distributed column exceeds it in 1 of 16,000 rows."""
_SPARSE_ZERO_FRACTION = 2 / 3
MISSING_INDICATOR_CODE = np.inf
"""The entry of `category_codes` for an output that indicates a missing value."""
_MIN_INDICATOR_ROWS = 4
_MAX_UNPRUNED_CATEGORIES = 30
_MAX_CATEGORIES = 250
_BATCH_ELEMENT_COUNT = 4_000_000


@storable("style", formerly={"adapts": "adaptive_encoding", "limit": "clip_limit"})
@dataclass(frozen=True)
class EncodingOptions:
    """The term weighting and column scaling of an `Encoding`."""

    term_weights: str = "tfidf"
    scaling: str = "standard"
    """"z-score" gives columns unit variance, and "standard" then rescales rows to about unit norm.
    "range" gives columns a range of 1, like WEKA's SMO. "overlap" also puts any two categories at
    distance 1, like WEKA's IBk.
    """
    adaptive_encoding: bool = False
    """Under "standard": whether to add missing indicators and omit rare categories."""
    clip_limit: float = DEFAULT_CLIP_LIMIT
    """Under "standard": the number of standard deviations at which a numeric column is clipped."""


@storable(
    "encoding",
    formerly={
        "style": "options",
        "source": "source_columns",
        "match": "category_codes",
        "fill": "fill_values",
        "centre": "center",
        "spread": "scale",
        "factor": "output_weights",
        "word_factor": "term_factors",
        "knees": "log_offsets",
        "word_blocks": "term_blocks",
    },
)
@dataclass(frozen=True)
class Encoding:
    """A fitted encoding: output j is `output_weights[j] * (x - center[j]) / scale[j]`.

    x is the value of column `source_columns[j]` or, if `category_codes[j]` is not NaN, the
    indicator of that category.
    """

    options: EncodingOptions
    source_columns: Array
    category_codes: Array
    fill_values: Array
    center: Array
    scale: Array
    output_weights: Array
    column_weights: Array
    keep_sparse: bool
    term_factors: Array
    log_offsets: Array | None = None
    """The log transform offset of each column; NaN for columns that are not transformed."""
    term_blocks: Array | None = None
    """Each term's `TextRepresentation` block, or None if there is only one block."""

    def __post_init__(self) -> None:
        blocks = self.term_blocks
        if blocks is not None and not np.isin(blocks, list(TextRepresentation)).all():
            raise ValueError("term_blocks contains unknown blocks")

    @classmethod
    def fit(
        cls,
        train: Features,
        options: EncodingOptions,
        weights: Array | None = None,
        log_offsets: Array | None = None,
    ) -> Encoding:
        """Return the encoding fitted on `train`. `weights` has one multiplier per feature."""
        weights = np.ones(len(train)) if weights is None else weights
        column_weights = weights[: train.column_count]
        term_factors = weights[train.column_count :]
        if options.term_weights == "tfidf":
            term_factors = term_factors * _compute_idf(train)
        log_offsets = log_offsets if options.scaling == "standard" else None
        *layout, output_weights, nonzero_fractions = _fit_column_layout(
            train.apply_log_transform(log_offsets), options
        )
        source_columns, category_codes, fill_values, center, scale = layout
        keep_sparse = bool(len(nonzero_fractions) > 50 and nonzero_fractions.mean() < 0.1)
        output_weights = output_weights * column_weights[source_columns]
        if options.scaling == "standard":
            # Clipping is at DEFAULT_CLIP_LIMIT * scale. Rescaling moves that limit and leaves
            # unclipped values unchanged.
            rescale = np.where(
                np.isnan(category_codes), options.clip_limit / DEFAULT_CLIP_LIMIT, 1.0
            )
            scale = scale * rescale
            output_weights = output_weights * rescale
        return cls(
            options, source_columns, category_codes, fill_values, center, scale, output_weights,
            column_weights, keep_sparse, term_factors, log_offsets, train.get_term_blocks(),
        )  # fmt: skip

    def transform(self, features: Features) -> Matrix:
        """Return the encoded columns of `features`, followed by the normalized term weights."""
        columns = self.transform_columns(features) * self.compute_column_scale(
            features.column_count
        )
        if not features.term_count:
            return columns
        return stack_columns(
            [columns, normalize_rows(self.transform_terms(features), self.term_blocks)]
        )

    def compute_column_scale(self, column_count: int) -> float:
        """Return the factor that gives rows of the first `column_count` columns about unit norm."""
        total = float((self.column_weights[:column_count] ** 2).sum())
        return total**-0.5 if total and self.options.scaling == "standard" else 1.0

    def transform_terms(self, features: Features) -> Matrix:
        """Return the term weights of `features` before row normalization."""
        counts = features.term_matrix.data
        if self.options.term_weights == "binary":
            term_weights = np.ones(len(counts))
        else:
            # Values under 1 are weights already, and their logarithm would turn negative.
            term_weights = np.minimum(counts, 1.0)
            repeated_indices = np.flatnonzero(counts > 1)
            term_weights[repeated_indices] += np.log(counts[repeated_indices])
        term_weights *= self.term_factors[features.term_matrix.indices]
        return replace_sparse_values(features.term_matrix, term_weights)

    def transform_columns(self, features: Features) -> Matrix:
        """Return the encoded columns of `features` before `compute_column_scale` is applied."""
        columns = features.apply_log_transform(self.log_offsets).columns
        if sparse.issparse(columns) and self.keep_sparse:
            entries = columns[:, self.source_columns]
            encoded_zeros = self._encode_values(np.zeros(len(self.source_columns)), slice(None))
            shifted = (
                self._encode_values(entries.data, entries.indices) - encoded_zeros[entries.indices]
            )
            ones = sparse.csr_array(np.ones((features.row_count, 1)))
            return to_canonical_csr(
                replace_sparse_values(entries, shifted)
                + ones @ sparse.csr_array(encoded_zeros[None, :])
            )
        if not self.keep_sparse:
            return self._encode_values(
                to_dense(columns).take(self.source_columns, axis=1), slice(None)
            )
        step = _BATCH_ELEMENT_COUNT // len(self.source_columns) + 1
        blocks = [
            sparse.csr_array(
                self._encode_values(columns[start : start + step, self.source_columns], slice(None))
            )
            for start in range(0, features.row_count, step)
        ]
        return sparse.vstack(blocks, format="csr")

    def _encode_values(self, values: Array, outputs: Array | slice) -> Array:
        is_missing = np.isnan(values)
        if not np.isnan(self.category_codes).all():
            category_codes = self.category_codes[outputs]
            values = np.where(np.isnan(category_codes), values, values == category_codes)
        if is_missing.any():
            values = np.where(is_missing, self.fill_values[outputs], values)
        with np.errstate(over="ignore"):
            scaled = values - self.center[outputs]
            scaled /= self.scale[outputs]
        np.clip(scaled, -DEFAULT_CLIP_LIMIT, DEFAULT_CLIP_LIMIT, out=scaled)
        scaled *= self.output_weights[outputs]
        return scaled

    def get_output_names(self, names: list[str], categories: dict[str, list[str]]) -> list[str]:
        """Return the name of each encoded output, given the feature `names`."""

        def format_name(column: int, category_code: float) -> str:
            if category_code == MISSING_INDICATOR_CODE:
                return f"{names[column]} is missing"
            if not np.isnan(category_code):
                return f"{names[column]}={categories[names[column]][int(category_code)]}"
            is_linear = self.log_offsets is None or np.isnan(self.log_offsets[column])
            return names[column] if is_linear else f"log {names[column]}"

        columns = list(map(format_name, self.source_columns, self.category_codes, strict=True))
        return columns + names[len(self.column_weights) :]


def normalize_rows(term_matrix: Matrix, blocks: Array | None = None) -> Matrix:
    """Return `term_matrix` with unit row norms; `blocks` limits it to `len(blocks)` terms."""
    if blocks is not None:
        pointers, columns, values = normalize_term_blocks(
            *get_csr_arrays(term_matrix), blocks.astype(np.int8), TERM_BLOCK_WEIGHTS
        )
        pointers = pointers.astype(term_matrix.indptr.dtype)
        return sparse.csr_array((values, columns, pointers), (term_matrix.shape[0], len(blocks)))
    scale = divide_or_zero(1.0, np.sqrt(compute_squared_row_norms(term_matrix)))
    return replace_sparse_values(
        term_matrix, term_matrix.data * np.repeat(scale, np.diff(term_matrix.indptr))
    )


def _compute_idf(train: Features) -> Array:
    return np.log((1 + train.row_count) / (1 + train.compute_document_frequencies())) + 1


def _fit_column_layout(train: Features, options: EncodingOptions) -> list[Array]:
    """Return the per-output fields of `Encoding`, followed by each output's nonzero fraction."""
    scaling = options.scaling
    is_adaptive = options.adaptive_encoding and options.scaling == "standard"
    mean, deviation, low, high, zero_fractions, is_binary, missing_counts = (
        _compute_column_statistics(train.columns)
    )
    width = high - low
    is_nonconstant = width > 0
    # Mostly zero columns are not centered, to keep them sparse. Binary columns are scaled by range,
    # so that rare values are not amplified.
    center = np.where(zero_fractions > _SPARSE_ZERO_FRACTION, 0.0, mean)
    scale = width if scaling in RANGE_SCALINGS else np.where(is_binary, width / 2, deviation)
    numeric_indices = np.flatnonzero(~train.is_nominal)
    layout_blocks = [
        np.array(
            [
                np.arange(train.column_count),
                np.full(train.column_count, np.nan),
                mean,
                center,
                np.where(is_nonconstant, scale, 1.0),
                is_nonconstant,
                np.where(center == 0, 1 - zero_fractions, 1.0),
            ]
        )[:, numeric_indices]
    ]
    nominal_indices = np.flatnonzero(train.is_nominal)
    codes = train.columns[:, nominal_indices]
    codes = codes.tocsc() if sparse.issparse(codes) else codes
    for index, column in enumerate(nominal_indices.tolist()):
        entries = to_dense(codes[:, index : index + 1])[:, 0]
        layout_blocks.append(_fit_indicator_layout(entries, column, scaling, is_adaptive))
    if is_adaptive:
        # Missing values are filled with 1, and no observed value equals the indicator's code.
        incomplete_indices = np.flatnonzero(
            np.minimum(missing_counts, train.row_count - missing_counts) >= _MIN_INDICATOR_ROWS
        )
        proportions = missing_counts[incomplete_indices] / train.row_count
        layout_blocks.append(
            np.array(
                np.broadcast_arrays(
                    incomplete_indices, MISSING_INDICATOR_CODE, 1.0, 0.0, 1.0, 2.0, proportions
                )
            )
        )
    layout = np.hstack(layout_blocks)
    layout = layout[:, np.argsort(layout[0], kind="stable")]
    return [layout[0].astype(np.int64), *layout[1:]]


def _fit_indicator_layout(entries: Array, column: int, scaling: str, is_adaptive: bool) -> Array:
    """Return the layout of one indicator per category observed in training.

    Missing values are filled with the category proportions, or with the mode under "range".
    """
    observed = entries[~np.isnan(entries)].astype(np.int64)
    counts = np.bincount(observed, minlength=1)
    categories = np.flatnonzero(counts)
    if is_adaptive and len(categories) > _MAX_UNPRUNED_CATEGORIES:
        most_frequent = np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES]
        categories = np.sort(
            most_frequent[: max(np.count_nonzero(counts >= _MIN_INDICATOR_ROWS), 3)]
        )
    if len(categories) == 1:  # a single category is informative only if values are missing
        categories = categories[: int(len(observed) < len(entries))]
        counts = counts * 0
    # Two categories are as far apart as the two values of a binary numeric column.
    output_weights = 1.0 if scaling in RANGE_SCALINGS else 2.0
    if len(categories) > 2 and scaling != "range":
        output_weights *= 0.5**0.5
    categories = categories[1:] if len(categories) == 2 else categories
    proportions = counts[categories] / max(len(observed), 1)
    center = np.where(1 - proportions > _SPARSE_ZERO_FRACTION, 0.0, proportions)
    nonzero_fractions = np.where(center == 0, proportions, 1.0)
    fill_values = (
        (categories == counts.argmax()) * (proportions > 0) if scaling == "range" else proportions
    )
    return np.array(
        np.broadcast_arrays(
            column, categories, fill_values, center, 1.0, output_weights, nonzero_fractions
        )
    )


def _compute_column_statistics(columns: Matrix) -> list[Array]:
    """Return each column's mean, deviation, min, max, zero fraction, binary flag and NaN count."""
    if sparse.issparse(columns):
        return _compute_block_statistics(columns)
    blocks = [
        _compute_block_statistics(columns[:, block]) for block in split_column_blocks(columns)
    ]
    return [np.concatenate(statistics) for statistics in zip(*blocks, strict=True)]


def _compute_block_statistics(columns: Matrix) -> list[Array]:
    row_count, column_count = columns.shape
    if sparse.issparse(columns):
        values = columns.data
        column_indices = columns.indices
        implicit_zero_counts = row_count - np.bincount(column_indices, minlength=column_count)
        low = np.where(implicit_zero_counts, 0.0, np.nan)
        high = np.where(implicit_zero_counts, 0.0, np.nan)
        np.fmin.at(low, column_indices, values)
        np.fmax.at(high, column_indices, values)

        def sum_by_column(entries: Array) -> Array:
            return np.bincount(column_indices, entries, column_count)
    else:
        values = columns
        column_indices = slice(None)
        implicit_zero_counts = np.zeros(column_count)
        low = np.fmin.reduce(columns, axis=0)
        high = np.fmax.reduce(columns, axis=0)

        def sum_by_column(entries: Array) -> Array:
            return entries.sum(axis=0)

    low = np.nan_to_num(low)
    high = np.nan_to_num(high)
    is_missing = np.isnan(values)
    observed_count = row_count - sum_by_column(is_missing)
    # Scale first, because the squares of raw values could overflow.
    max_magnitude = np.maximum(np.maximum(-low, high), 1e-300)
    scaled = np.where(is_missing, 0.0, values / max_magnitude[column_indices])
    mean = divide_or_zero(sum_by_column(scaled), observed_count)
    squares = (
        sum_by_column(np.where(is_missing, 0.0, scaled - mean[column_indices]) ** 2)
        + implicit_zero_counts * mean**2
    )
    interior_counts = sum_by_column(
        (values > low[column_indices]) & (values < high[column_indices])
    )
    interior_counts = interior_counts + implicit_zero_counts * ((low < 0) & (high > 0))
    zero_fractions = (sum_by_column(values == 0) + implicit_zero_counts) / row_count
    deviation = np.sqrt(divide_or_zero(squares, observed_count)) * max_magnitude
    return [
        mean * max_magnitude,
        deviation,
        low,
        high,
        zero_fractions,
        interior_counts == 0,
        row_count - observed_count,
    ]
