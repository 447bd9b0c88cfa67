"""Association tests of many columns against one target, adjusted for covariates and groups.

Every test combines permutation z-scores of one column (ranks, or a term or category indicator)
against one response (ranks, or a class indicator). Their weighted squares sum to the Kruskal-Wallis
H or to Pearson's chi-squared.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import betainc, chdtrc, gammaincc, gammaln, ndtr, ndtri

from featsift.arrays import Array, Matrix, divide_or_zero, replace_sparse_values, to_dense
from featsift.kernels.contingency import compute_fisher_exact_p_values
from featsift.stats.significance import compute_centered_ranks
from featsift.stats.single_index import compute_index_terms

MIN_P_VALUE = 1e-300
_SKEWNESS_THRESHOLD = 0.1  # Above it, the normal tail is too light for multiple testing.
_SHORTCUT_RESPONSE_COUNT = 6  # From this count, the Bonferroni p-value of |z| < 1 exceeds 1.
_MIN_RELATIVE_VARIANCE = 0.02  # Relative to the mean over the rows.
_MAX_COMPARED_CATEGORY_COUNT = 500


@dataclass(frozen=True)
class PairStatistics:
    """Test statistics for each [column, response] pair."""

    z: Array
    skew: Array
    """The skewness of `z` under the null hypothesis. It is large if both variables are rare."""
    group_count: int
    column_sums: Array
    response_sums: Array
    product_sums: Array
    """The sum of the products of column and response."""
    is_binary: Array
    """Whether each column contains only 0 and 1."""
    is_contingency_table: Array
    """Whether each response forms a 2 x 2 table of independent rows with a binary column."""

    @classmethod
    def from_term_counts(cls, term_counts: Array, class_sizes: Array) -> PairStatistics:
        """Build the statistics from the document frequencies `term_counts[term, class]`."""
        row_count = int(class_sizes.sum())
        document_frequencies = term_counts.sum(axis=1)
        classes = np.flatnonzero(class_sizes)[int(np.count_nonzero(class_sizes) == 2) :]
        term_counts = term_counts[:, classes]
        class_sizes = class_sizes[classes]
        x = document_frequencies[:, None] / row_count
        y = class_sizes / row_count
        deviation = np.sqrt(x * (1 - x) * y * (1 - y))
        z = (
            divide_or_zero(term_counts - row_count * x * y, deviation)
            * np.sqrt(row_count - 1)
            / row_count
        )
        skew = divide_or_zero((1 - 2 * x) * (1 - 2 * y), deviation * np.sqrt(row_count))
        return cls(
            z,
            skew,
            row_count,
            document_frequencies,
            class_sizes,
            term_counts,
            np.ones(len(z), bool),
            class_sizes > 0,
        )

    def compute_pair_p_values(self, mask: Array) -> Array:
        """Return the p-values of the pairs in `mask`.

        A 2 x 2 table gets Fisher's exact test; other pairs get a Pearson type III tail for their
        skew.
        """
        columns, responses = np.nonzero(mask)
        z = self.z[mask]
        skew = self.skew[mask]
        p_values = 2 * ndtr(-np.abs(z))
        is_exact = self.is_binary[columns] & self.is_contingency_table[responses]
        is_long_tailed = (skew * np.sign(z) > _SKEWNESS_THRESHOLD) & ~is_exact
        shape = 4 / skew[is_long_tailed] ** 2
        tail = 2 * gammaincc(shape, shape + np.abs(z[is_long_tailed]) * np.sqrt(shape))
        p_values[is_long_tailed] = np.maximum(p_values[is_long_tailed], tail)
        if is_exact.any():
            sums = self.product_sums[mask], self.column_sums[columns], self.response_sums[responses]
            product_sums, column_totals, response_totals = (
                np.rint(values[is_exact]).astype(np.int64) for values in sums
            )
            p_values[is_exact] = compute_fisher_exact_p_values(
                product_sums,
                column_totals,
                response_totals,
                gammaln(np.arange(self.group_count + 1) + 1),
            )
        return np.clip(p_values, MIN_P_VALUE, 1.0)

    @property
    def response_weights(self) -> Array:
        return _compute_response_weights(self.response_sums / self.group_count)

    def compute_p_values(
        self, overlap: float = 1.0, degrees_of_freedom: int | None = None
    ) -> Array:
        """Return each column's p-value. `degrees_of_freedom` selects Spearman's t-test."""
        weights = self.response_weights
        if len(weights) == 1:
            p_values = self.compute_pair_p_values(np.ones(self.z.shape, bool))
            if degrees_of_freedom and degrees_of_freedom > 1:
                is_symmetric = ~self.is_binary & (np.abs(self.skew[:, 0]) <= _SKEWNESS_THRESHOLD)
                unexplained = np.maximum(1 - self.z[is_symmetric, 0] ** 2 / degrees_of_freedom, 0.0)
                min_p_value = 2 * np.exp(-gammaln(degrees_of_freedom + 2))
                p_values[is_symmetric] = np.maximum(
                    betainc((degrees_of_freedom - 1) / 2, 0.5, unexplained), min_p_value
                )
            return p_values
        statistic = self.z**2 @ weights * self._compute_pearson_factor(self.is_binary)
        p_values = chdtrc(weights.sum() / overlap, statistic / overlap)
        # With sparse counts the chi-squared tail is invalid, so test each class against the rest.
        is_skewed = (np.abs(self.skew) > _SKEWNESS_THRESHOLD).sum(axis=1) > 0
        return np.where(is_skewed, self.compute_bonferroni_p_values(is_skewed), p_values)

    def compute_bonferroni_p_values(self, columns: Array | None = None) -> Array:
        """Return each column's Bonferroni p-value over the responses, or 1 outside `columns`."""
        response_count = self.z.shape[1]
        p_values = np.ones(self.z.shape)
        mask = (np.abs(self.z) > 1) | (response_count < _SHORTCUT_RESPONSE_COUNT)
        if columns is not None:
            mask &= columns[:, None]
        p_values[mask] = self.compute_pair_p_values(mask)
        return np.minimum(p_values.min(axis=1) * response_count, 1.0)

    def compute_nominal_p_values(
        self, feature_indices: Array, overlaps: Array, is_multilabel: bool
    ) -> Array:
        """Return each nominal feature's p-value. `feature_indices` maps categories to features."""
        squares = self.z**2
        is_skewed = (np.abs(self.skew) > _SKEWNESS_THRESHOLD) & (np.abs(self.z) > 1)
        squares *= self._compute_pearson_factor(self.is_binary)[:, None]
        squares[is_skewed] = np.minimum(
            squares[is_skewed], ndtri(self.compute_pair_p_values(is_skewed) / 2) ** 2
        )
        weights = np.where(
            np.isnan(self.skew).all(axis=1), 0.0, 1 - self.column_sums / self.group_count
        )
        sums = sparse.csr_array(
            (
                weights / overlaps[feature_indices],
                (feature_indices, np.arange(len(feature_indices))),
            )
        )
        statistics = sums @ squares
        degrees_of_freedom = sums.sum(axis=1)
        if is_multilabel:
            p_values = chdtrc(np.maximum(degrees_of_freedom, 1.0), statistics.max(axis=1))
            return np.minimum(p_values * squares.shape[1], 1.0)
        degrees_of_freedom *= self.response_weights.sum()
        return chdtrc(np.maximum(degrees_of_freedom, 1.0), statistics @ self.response_weights)

    def _compute_pearson_factor(self, is_binary: Array) -> Array:
        """Return n / (n - 1) for tables: Pearson divides by n, a permutation test by n - 1."""
        return np.where(
            is_binary & self.is_contingency_table.all(),
            self.group_count / max(self.group_count - 1, 1),
            1.0,
        )


class NullModel:
    """The responses, residualized on the covariates.

    Each group counts once. Group means are compared between groups, and rows are also compared
    within the groups whose responses vary. If `apart`, the responses are separate hypotheses, as
    labels are, and not the classes of one variable.
    """

    def __init__(
        self, responses: Array, group_ids: Array, covariates: Array, is_multilabel: bool = False
    ) -> None:
        ranks = compute_centered_ranks(responses)
        self._is_multilabel = is_multilabel
        if covariates.shape[1]:  # See `normal_scores` for the reason.
            ranks = ndtri(ranks + 0.5)
        ranks = divide_or_zero(ranks - ranks.min(axis=0), np.ptp(ranks, axis=0))
        varying_responses = np.flatnonzero(ranks.any(axis=0))
        if not is_multilabel:
            ranks = ranks[
                :,
                varying_responses[int(len(varying_responses) == 2) :]
                if len(varying_responses)
                else [0],
            ]
        self._is_ordinal = not _find_binary_columns(ranks).all()
        if covariates.shape[1]:
            is_multinomial = not is_multilabel and ranks.shape[1] > 1
            terms = compute_index_terms(ranks, build_basis(covariates), is_multinomial)
            covariates = np.hstack([covariates, terms])
        self._sizes = sizes = np.bincount(group_ids)
        self._means = None
        if len(sizes) < len(group_ids):
            self._means = sparse.csr_array(
                (1 / sizes[group_ids], (group_ids, np.arange(len(group_ids))))
            )
        self._y = y = self._average_by_group(ranks)
        self._basis = basis = build_basis(self._average_by_group(covariates))
        self._residuals = residuals = _residualize(y, basis)
        self._is_adjusted = basis.shape[1] > 1
        self._is_table = _find_binary_columns(y) & (not self._is_adjusted)

        leverage = np.minimum((basis**2).sum(axis=1, keepdims=True), 1 - 1e-9)
        squares = residuals**2 / (1 - leverage)
        cubes = residuals**3
        self._variance = squares.mean(axis=0)
        self._third_moment = cubes.mean(axis=0)
        self._variances = self._third_moments = np.ones((len(y), 1))
        if self._is_adjusted:  # The variance of a response may depend on the covariates.
            self._variances = divide_or_zero(squares - _residualize(squares, basis), self._variance)
            self._variances = np.maximum(self._variances, _MIN_RELATIVE_VARIANCE)
            self._variances /= self._variances.mean(axis=0)  # The floor must not raise the total.
            self._third_moments = cubes - _residualize(cubes, basis)
            self._third_moment = np.ones(y.shape[1])
        # Small groups have noisier means, which matters if group size depends on the class.
        inverse_size_deviations = 1 / sizes - np.mean(1 / sizes)
        self._noise_weight = divide_or_zero(
            np.maximum(inverse_size_deviations @ squares, 0.0), np.sum(1 - 1 / sizes)
        )

        self._within: _WithinGroupModel | None = None
        has_within_variance = (
            np.bincount(group_ids, np.abs(ranks - y[group_ids]).sum(axis=1)) > 1e-9
        )
        if self._means is not None and has_within_variance.any():
            self._within = _WithinGroupModel(
                ranks, group_ids, covariates, np.flatnonzero(has_within_variance[group_ids])
            )
        gram = residuals.T @ residuals + (self._within.gram if self._within else 0.0)
        self._overlap = (
            1.0
            if is_multilabel
            else _compute_overlap(gram, _compute_response_weights(y.mean(axis=0)))
        )

    def _average_by_group(self, values: Matrix) -> Matrix:
        return values if self._means is None else self._means @ values

    def compute_p_values(self, columns: Matrix) -> Array:
        """Return each column's p-value. `columns` are ranks or, with covariates, normal scores."""
        if self._is_multilabel:
            return self._compute_statistics(columns).compute_bonferroni_p_values()
        degrees_of_freedom = len(self._y) - self._basis.shape[1]
        is_spearman = self._is_ordinal and not self._within
        return self._compute_statistics(columns).compute_p_values(
            self._overlap, degrees_of_freedom if is_spearman else None
        )

    def compute_nominal_p_values(self, categories: Matrix, feature_indices: Array) -> Array:
        """Return each nominal feature's p-value, from the sparse indicators of its categories."""
        overlaps = np.full(feature_indices[-1] + 1, self._overlap)
        if self._is_adjusted or len(self._y) < 0.9 * categories.shape[0]:
            means = sparse.csc_array(self._average_by_group(categories))
            starts = np.searchsorted(feature_indices, np.arange(len(overlaps) + 1))
            for feature_index in np.flatnonzero(np.diff(starts) <= _MAX_COMPARED_CATEGORY_COUNT):
                category_means = means[:, starts[feature_index] : starts[feature_index + 1]]
                explained = category_means.T @ self._basis
                gram = to_dense(category_means.T @ category_means) - explained @ explained.T
                overlaps[feature_index] *= _compute_overlap(gram, 1 - category_means.mean(axis=0))
        return self._compute_statistics(categories).compute_nominal_p_values(
            feature_indices, overlaps, self._is_multilabel
        )

    def _compute_statistics(self, columns: Matrix) -> PairStatistics:
        x = self._average_by_group(columns)
        group_count = len(self._y)
        compute_moments = _compute_sparse_moments if sparse.issparse(x) else _compute_dense_moments
        variance, third_moment = compute_moments(
            x, self._basis, self._variances, self._third_moments
        )
        variance = variance * self._variance
        third_moment = third_moment * self._third_moment
        sums = x.sum(axis=0)
        products = x.T @ self._residuals
        product_sums = products + np.outer(sums, self._y.mean(axis=0))
        if self._noise_weight.any():
            noise = self._average_by_group(columns * columns).sum(axis=0) - (x * x).sum(axis=0)
            variance = variance + np.outer(noise, self._noise_weight)
        if self._within:
            within_products, within_variance = self._within.compute_moments(
                columns, x, self._basis, self._residuals
            )
            products = products + within_products
            variance = variance + within_variance
        deviation = np.sqrt(np.where(variance > 1e-12, variance, 0.0))
        z = divide_or_zero(products, deviation)
        skew = np.where(deviation > 0, divide_or_zero(third_moment, deviation**3), np.nan)
        return PairStatistics(
            z,
            skew,
            group_count,
            sums,
            self._y.sum(axis=0),
            product_sums,
            _find_binary_columns(x),
            self._is_table,
        )


class _WithinGroupModel:
    """The rows of groups whose responses vary, as deviations from their group's mean."""

    def __init__(self, responses: Array, group_ids: Array, covariates: Array, rows: Array) -> None:
        self._rows = rows
        self._varying_groups, self._group_ids = np.unique(group_ids[rows], return_inverse=True)
        self._sizes = sizes = np.bincount(self._group_ids)[:, None]
        self._membership = sparse.csr_array(
            (np.ones(len(rows)), (self._group_ids, np.arange(len(rows))))
        )
        self._scale = sizes[self._group_ids] ** -0.5
        self._basis = orthonormalize_columns(self._center_within_groups(covariates[rows]))
        self._residuals = _residualize(self._center_within_groups(responses[rows]), self._basis)
        self._variances = self._membership @ self._residuals**2 / (sizes - 1)
        self.gram = self._residuals.T @ self._residuals

    def _center_within_groups(self, values: Array) -> Array:
        return (values - (self._membership @ values / self._sizes)[self._group_ids]) * self._scale

    def compute_moments(
        self, columns: Matrix, group_means: Matrix, group_basis: Array, group_residuals: Array
    ) -> tuple[Array, Array]:
        """Return the within-group sum of products and its contribution to the variance.

        That is the within-group permutation variance, or the variance of the group sums if it is
        larger, as it is when a group's rows drift together.
        """
        x = columns[self._rows]
        residuals = self._residuals
        if sparse.issparse(x):
            means = (self._membership / self._sizes) @ x
            sums_of_squares = (self._membership / self._sizes) @ (x * x) - means * means
            residuals = residuals * self._scale
        else:
            x = _residualize(self._center_within_groups(x), self._basis)
            sums_of_squares = self._membership @ (x * x)
        variance = sums_of_squares.T @ self._variances
        explained = group_means.T @ group_basis
        group_means = group_means[self._varying_groups]
        group_basis = group_basis[self._varying_groups]
        for response, between in enumerate(group_residuals[self._varying_groups].T):
            sums = (self._membership * residuals[:, response]) @ x
            # A group's drift also shifts its mean, so the two comparisons are not independent.
            covariance = (sums * group_means).T @ between
            covariance -= (sums.T @ (group_basis * between[:, None]) * explained).sum(axis=1)
            observed = (sums * sums).sum(axis=0) + 2 * covariance
            variance[:, response] = np.maximum(variance[:, response], observed)
        return x.T @ residuals, variance


def _compute_dense_moments(
    x: Array, basis: Array, variances: Array, third_moments: Array
) -> tuple[Array, Array]:
    residuals = _residualize(x, basis)
    squares = residuals * residuals
    return squares.T @ variances, (squares * residuals).T @ third_moments


def _compute_sparse_moments(
    x: Matrix, basis: Array, variances: Array, third_moments: Array
) -> tuple[Array, Array]:
    """Return the moments without forming residuals. The third is about the mean only."""
    squares, cubes = (replace_sparse_values(x, x.data**power) for power in (2, 3))
    explained = x.T @ basis
    mean = x.sum(axis=0)[:, None] / len(basis)
    second_moment = squares.T @ variances
    for response, weights in enumerate(variances.T):
        weighted = basis * weights[:, None]
        cross = explained @ (basis.T @ weighted) - 2 * (x.T @ weighted)
        second_moment[:, response] += (cross * explained).sum(axis=1)
    third_moment = (
        cubes.T @ third_moments
        - 3 * mean * (squares.T @ third_moments)
        + 3 * mean**2 * (x.T @ third_moments)
    )
    return second_moment, third_moment - mean**3 * third_moments.sum(axis=0)


def _find_binary_columns(values: Matrix) -> Array:
    """Return whether each column is binary, given that no value exceeds 1."""
    squares = values * values
    return (squares - squares * values).sum(axis=0) < 1e-9


def orthonormalize_columns(columns: Array) -> Array:
    """Return an orthonormal basis of the span of `columns`."""
    singular_vectors, singular_values, _ = np.linalg.svd(columns, full_matrices=False)
    return singular_vectors[:, singular_values > 1e-7 * max(singular_values.max(initial=0.0), 1.0)]


def build_basis(covariates: Array) -> Array:
    """Return an orthonormal basis of the intercept and `covariates`."""
    return orthonormalize_columns(np.column_stack([np.ones(len(covariates)), covariates]))


def is_determined(responses: Array, covariates: Array) -> bool:
    """Return whether `covariates` fit `responses`, or their ranks, with no residual."""
    basis = build_basis(covariates)
    scales = (responses, compute_centered_ranks(responses))
    return any(np.abs(_residualize(values, basis)).max() < 1e-7 for values in scales)


def _residualize(values: Array, basis: Array) -> Array:
    return values - basis @ (basis.T @ values)


def _compute_response_weights(proportions: Array) -> Array:
    """Return the weights of the classes' squared z-scores, which sum to the degrees of freedom."""
    return 1 - proportions if len(proportions) > 1 else np.ones(1)


def _compute_overlap(gram: Array, weights: Array) -> float:
    """Return the largest eigenvalue of the weighted correlations of the z-scores, at least 1.

    It exceeds 1 only if covariates or groups correlate some classes or categories.
    """
    variances = np.diag(gram)
    scale = np.sqrt(divide_or_zero(weights, np.where(variances > 1e-9, variances, 0.0)))
    return max(float(np.linalg.eigvalsh(gram * scale * scale[:, None])[-1]), 1.0)
