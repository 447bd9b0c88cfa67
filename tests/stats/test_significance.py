"""Paired tests and Holm adjustment, checked against reference values."""

import numpy as np
import pytest
from scipy import stats

from featsift.stats.significance import adjust_holm, compute_paired_t_p_value


def test_paired_t_test_and_holm_match_reference_values():
    differences = np.random.default_rng(0).normal(0.3, 1, 12)
    assert compute_paired_t_p_value(differences) == pytest.approx(
        stats.ttest_1samp(differences, 0).pvalue
    )
    corrected = differences.mean() / np.sqrt((1 / 12 + 1 / 3) * differences.var(ddof=1))
    assert compute_paired_t_p_value(differences, 1 / 3) == pytest.approx(
        2 * stats.t.sf(abs(corrected), 11)
    )
    assert adjust_holm([0.01, 0.04, 0.03]) == pytest.approx([0.03, 0.06, 0.06])
