"""Univariate tests of each feature's association with the target, without supervised binning."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from featsift.arrays import Array, Matrix, divide_or_zero, replace_sparse_values, to_dense
from featsift.features.counts import ContingencyTables
from featsift.features.design_effect import compute_ranks
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features
from featsift.kernels.sorting import compute_scaled_ranks
from featsift.stats.association import MIN_P_VALUE, NullModel, PairStatistics, build_basis
from featsift.stats.normal_scores import compute_normal_scores
from featsift.stats.persistence import MIN_PERIOD_COUNT, PERIOD_COUNT, compute_persistence_p_values
from featsift.stats.significance import adjust_benjamini_hochberg, compute_centered_ranks
from featsift.targets.base import Target

_MISSINGNESS_ALPHA_FRACTION = 0.1
"""The fraction of the significance level that is allocated to the missingness test."""
_MIN_MISSING_COUNT = 4
_BATCH_ELEMENT_COUNT = 200_000
_MIN_DENSE_FRACTION = 0.25
_MIN_ROWS_PER_NONLINEAR_COVARIATE = 25
_MIN_ROWS_PER_CODE = 8
_MAX_CODES = 100
MAX_COVARIATE_CATEGORIES = 1000


@dataclass(frozen=True)
class UnivariateTests:
    """The p-values of each feature's association with the target."""

    p_values: Array
    missingness_p_values: Array
    """The p-value of each missing indicator; NaN if too few values are missing."""

    @classmethod
    def from_data(
        cls, data: LabeledData, covariates: Array | None = None, subtargets: Sequence[Target] = ()
    ) -> UnivariateTests:
        """Return the tests on `data`, conditional on `covariates` from `build_covariate_matrix`.

        `subtargets`, if specified, replaces the subproblems of `data.target`.
        """
        covariates = np.empty((data.features.row_count, 0)) if covariates is None else covariates
        subtargets = subtargets or data.target.split_subproblems()
        # An association may be confounded by time or by group, so take the largest p-value over all
        # dependence structures.
        results = [
            cls._from_groups(group_ids, data.features, covariates, subtargets)
            for group_ids in data.resampling.dependence_structures
        ]
        p_values, missingness_p_values = np.max(
            [(result.p_values, result.missingness_p_values) for result in results], axis=0
        )
        periods = data.resampling.split_periods(PERIOD_COUNT)
        if len(periods) >= MIN_PERIOD_COUNT and data.features.column_count:
            responses = np.hstack([subtarget.responses for subtarget in subtargets])
            ranks = compute_centered_ranks(responses)
            basis = build_basis(covariates)
            bounds = compute_persistence_p_values(
                compute_ranks(data.features),
                ranks - basis @ (basis.T @ ranks),
                [period.rows for period in periods],
            )
            # The codes of three or more categories have no order in which to measure a change.
            bounds[find_multicategory_features(data.features)[: len(bounds)]] = 0
            p_values[: len(bounds)] = np.maximum(p_values[: len(bounds)], bounds)
        return cls(p_values, missingness_p_values)

    @classmethod
    def _from_groups(
        cls, group_ids: Array, features: Features, covariates: Array, subtargets: Sequence[Target]
    ) -> UnivariateTests:
        responses = np.hstack([subtarget.responses for subtarget in subtargets])
        model = NullModel(responses, group_ids, covariates, is_multilabel=len(subtargets) > 1)

        def compute_p_values(columns: Matrix) -> Array:
            return np.concatenate(
                [[], *map(model.compute_p_values, _iter_column_blocks(columns, responses.shape[1]))]
            )

        pointers, rows, values = features.get_sorted_columns()
        layout = (rows, pointers)
        shape = (features.row_count, features.column_count)
        compute_scores = compute_normal_scores if covariates.shape[1] else compute_scaled_ranks
        p_values = compute_p_values(
            sparse.csc_array((compute_scores(pointers, values, shape[0]), *layout), shape)
        )
        nominal_indices = np.flatnonzero(find_multicategory_features(features))
        batch_size = _BATCH_ELEMENT_COUNT // shape[0] + 1
        for batch in (
            nominal_indices[start : start + batch_size]
            for start in range(0, len(nominal_indices), batch_size)
        ):
            indicators, column_indices = _encode_categories(features.columns[:, batch])
            p_values[batch] = model.compute_nominal_p_values(indicators, column_indices)

        missingness = sparse.csc_array((np.isnan(values), *layout), shape, copy=True)
        missingness.eliminate_zeros()
        missing_counts = np.diff(missingness.indptr)
        missingness_p_values = np.full(len(features), np.nan)
        incomplete_indices = np.flatnonzero(
            np.minimum(missing_counts, shape[0] - missing_counts) >= _MIN_MISSING_COUNT
        )
        missingness_p_values[incomplete_indices] = compute_p_values(
            missingness[:, incomplete_indices].astype(np.float64)
        )
        p_values[incomplete_indices] = np.minimum(
            p_values[incomplete_indices] / (1 - _MISSINGNESS_ALPHA_FRACTION),
            missingness_p_values[incomplete_indices] / _MISSINGNESS_ALPHA_FRACTION,
        )

        term_presence = replace_sparse_values(
            features.term_matrix, np.ones(features.term_matrix.nnz)
        ).tocsc()
        return cls(
            np.clip(np.concatenate([p_values, compute_p_values(term_presence)]), MIN_P_VALUE, 1.0),
            missingness_p_values,
        )

    @classmethod
    def from_term_counts(cls, tables: Sequence[ContingencyTables]) -> UnivariateTests:
        """Return the tests from one table per subproblem, assuming independent rows."""
        batch_size = _BATCH_ELEMENT_COUNT // len(tables[0].class_totals) + 1
        batch_p_values = []
        for start in range(0, len(tables[0]), batch_size):
            batch_counts = (
                PairStatistics.from_term_counts(
                    table.counts_above_threshold[start : start + batch_size], table.class_totals
                )
                for table in tables
            )
            batch_p_values.append(
                np.min([counts.compute_p_values() for counts in batch_counts], axis=0) * len(tables)
            )
        p_values = np.clip(np.concatenate(batch_p_values), MIN_P_VALUE, 1.0)
        return cls(p_values, np.full(len(p_values), np.nan))

    @property
    def q_values(self) -> Array:
        return adjust_benjamini_hochberg(self.p_values)


def _iter_column_blocks(columns: Matrix, output_count: int) -> Iterator[Matrix]:
    row_count, width = columns.shape
    is_dense = columns.nnz >= _MIN_DENSE_FRACTION * row_count * width
    batch_size = (
        _BATCH_ELEMENT_COUNT // (max(row_count, output_count) if is_dense else output_count) + 1
    )
    for start in range(0, width, batch_size):
        block = columns[:, start : start + batch_size]
        yield block.toarray() if is_dense else block


def find_multicategory_features(features: Features) -> Array:
    """Return the mask of nominal columns with three or more categories."""
    is_multicategory = np.zeros(len(features), bool)
    if len(nominal := np.flatnonzero(features.is_nominal)):
        pointers, _, codes = features.select_features(nominal).get_sorted_columns()
        column_indices = np.repeat(np.arange(len(nominal)), np.diff(pointers))
        is_run_start = (np.diff(codes, prepend=0) != 0) | (np.diff(column_indices, prepend=-1) != 0)
        value_counts = np.bincount(column_indices, is_run_start & ~np.isnan(codes), len(nominal))
        is_multicategory[nominal] = value_counts + (np.diff(pointers) < features.row_count) > 2
    return is_multicategory


def _encode_categories(columns: Matrix) -> tuple[Matrix, Array]:
    """Return an indicator per category, including missing, and each indicator's source column."""
    codes = np.nan_to_num(to_dense(columns) + 1).astype(np.int64)
    widths = codes.max(axis=0) + 1
    rows = np.repeat(np.arange(len(codes)), len(widths))
    entries = np.ones(codes.size), (rows, (codes + np.cumsum(widths) - widths).ravel())
    indicators = sparse.csc_array(entries, (len(codes), widths.sum()))
    observed_indices = np.flatnonzero(np.diff(indicators.indptr))
    return indicators[:, observed_indices], np.repeat(np.arange(len(widths)), widths)[
        observed_indices
    ]


def build_covariate_matrix(
    covariates: Features, max_categories: int = MAX_COVARIATE_CATEGORIES
) -> Array:
    """Return the design matrix of `covariates`, with indicators for categories and missingness.

    A numeric column gets linear terms, and nonlinear terms if there are enough rows.
    """
    blocks = [np.empty((covariates.row_count, 0))]
    nominal_mask = np.pad(covariates.is_nominal, (0, covariates.term_count))
    has_nonlinear_terms = (
        covariates.row_count >= _MIN_ROWS_PER_NONLINEAR_COVARIATE * np.count_nonzero(~nominal_mask)
    )
    # A numeric column with few distinct values may be a batch code.
    max_codes = min(
        covariates.row_count // (_MIN_ROWS_PER_CODE * max(len(covariates), 1) ** 0.5), _MAX_CODES
    )
    for values, is_nominal in zip(to_dense(covariates.to_matrix()).T, nominal_mask, strict=True):
        is_missing = np.isnan(values)
        observed = values[~is_missing]
        distinct_values, counts = np.unique(observed, return_counts=True)
        if is_missing.any():
            blocks.append(is_missing[:, None])
        if is_nominal or len(distinct_values) <= np.clip(max_codes, 2, max_categories):
            most_frequent = np.argsort(-counts, kind="stable")[:max_categories]
            blocks.append(values[:, None] == distinct_values[most_frequent])
            continue
        ranks = 2 * compute_centered_ranks(observed[:, None])[:, 0]
        scaled = observed / np.abs(observed).max()
        terms = [ndtri((ranks + 1) / 2), divide_or_zero(scaled - scaled.min(), np.ptp(scaled))]
        terms += [ranks, ranks**2] if has_nonlinear_terms else []
        blocks.append(np.zeros((len(values), len(terms))))
        blocks[-1][~is_missing] = np.column_stack(terms)
    return np.hstack(blocks)
