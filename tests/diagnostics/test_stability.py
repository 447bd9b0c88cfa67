"""Substitutes are found by the correlation on the rows where both features are observed."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from featsift.diagnostics.stability import find_correlated_substitutes
from featsift.features.matrix import Features, make_empty_term_matrix


def build_features(columns):
    row_count, column_count = columns.shape
    names = np.array([f"x{index}" for index in range(column_count)], dtype=object)
    return Features(names, columns, np.zeros(column_count, bool), make_empty_term_matrix(row_count))


def test_shared_missingness_does_not_make_substitute():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(300, 3))
    columns[:, 2] = -columns[:, 0] + 0.2 * columns[:, 2]
    columns[rng.random(300) < 0.2] = np.nan
    assert find_correlated_substitutes(build_features(columns), np.array([0])) == [[2]]


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("zero_fraction", [0.0, 0.93])
def test_substitutes_match_pairwise_complete_correlation(convert, zero_fraction):
    rng = np.random.default_rng(1)
    factors = np.repeat(rng.uniform(-1, 1, size=(2000, 20)), 4, axis=1)
    columns = factors + rng.uniform(-1, 1, factors.shape) * rng.uniform(0.2, 1.2, 80)
    columns *= np.repeat(rng.random((2000, 20)) >= zero_fraction, 4, axis=1)
    columns[rng.random(columns.shape) < (0.01 if zero_fraction else 0.3)] = np.nan
    selected = np.arange(0, 80, 4)
    strengths = pd.DataFrame(columns).corr().abs().drop(index=selected)
    expected = [
        strengths[index][lambda r: r >= 0.7].nlargest(3).index.tolist() for index in selected
    ]
    assert 0 < sum(map(len, expected)) < 60
    assert find_correlated_substitutes(build_features(convert(columns)), selected) == expected


def test_rarely_observed_feature_is_not_substitute():
    columns = np.repeat(np.random.default_rng(0).normal(size=(100, 1)), 2, axis=1)
    columns[3:, 1] = np.nan
    assert find_correlated_substitutes(build_features(columns), np.array([0])) == [[]]
