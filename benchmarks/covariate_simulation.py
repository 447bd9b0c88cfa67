"""Type I error and power of the adjusted tests, on generated data with correlated covariates."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features, make_empty_term_matrix
from featsift.features.univariate_tests import UnivariateTests, build_covariate_matrix
from featsift.targets.multiclass import MulticlassTarget
from featsift.targets.regression import RegressionTarget
from featsift.workflows.adjustment import select_complete_rows

ALPHA = 0.05
NULL_COUNT = 50
SIGNAL_COUNT = 50
SIGNAL_Z = 2.8  # least squares then has a power of about 0.8
CORRELATION = 0.5
MISSING_FRACTION = 0.1
CASE_KEYS = ["task", "covariates", "missing", "variance", "rows"]
TASKS = ("classes", "regression")
DRAW_DIVISORS = {200: 2, 1000: 7, 4000: 10}  # by row count: larger samples get fewer draws
# The number of covariates, whether they have missing values, and the variance of their scaled sum.
# 2 is that of a + b for independent standard normal a and b; at 6 the classes are nearly separable.
DESIGNS = ((2, False, 2), (3, False, 2), (1, True, 2), (2, True, 2), (3, True, 2), (3, False, 6))


def generate_data(task, row_count, covariate_count, has_missing, index_variance, rng):
    """Return features (signal, then null, then binary null), covariates and target."""
    common_factor = np.sqrt(CORRELATION) * rng.normal(size=(row_count, 1))
    z = common_factor + np.sqrt(1 - CORRELATION) * rng.normal(size=(row_count, covariate_count))
    sum_variance = covariate_count * (1 + (covariate_count - 1) * CORRELATION)
    index = z.sum(axis=1) * np.sqrt(index_variance / sum_variance)
    mean = expit(2 * index) if task == "classes" else 2 * index
    if task == "classes":
        y = (rng.random(row_count) < mean).astype(int)
    else:
        y = mean + rng.normal(size=row_count)
    x = index[:, None] + rng.normal(size=(row_count, SIGNAL_COUNT + 2 * NULL_COUNT))
    x[:, -NULL_COUNT:] = x[:, -NULL_COUNT:] > 0.5
    if has_missing:
        z[rng.random(z.shape) < MISSING_FRACTION] = np.nan
    # Each signal feature shifts with the target, by SIGNAL_Z standard errors of least squares.
    is_complete = ~np.isnan(z).any(axis=1)
    effect = SIGNAL_Z / np.linalg.norm(compute_residuals(y[is_complete], z[is_complete]))
    x[:, :SIGNAL_COUNT] += effect * y[:, None] * rng.choice([-1, 1], SIGNAL_COUNT)
    return x, z, y


def compute_residuals(values, z):
    """Return the residuals of a least-squares regression of `values` on `z`."""
    design = np.column_stack([np.ones(len(z)), z])
    return values - design @ np.linalg.lstsq(design, values)[0]


def compute_least_squares_p(x, z, y):
    """Return the t-test p-value of `y` in a regression of each feature on `y` and `z`."""
    is_complete = ~np.isnan(z).any(axis=1)
    x, y = (compute_residuals(values[is_complete], z[is_complete]) for values in (x, y))
    correlation = y @ x / np.linalg.norm(y) / np.linalg.norm(x, axis=0)
    degrees_of_freedom = len(y) - z.shape[1] - 2
    return 2 * stats.t.sf(
        np.abs(correlation) * np.sqrt(degrees_of_freedom / (1 - correlation**2)), degrees_of_freedom
    )


def compute_featsift_p(x, z, y, task):
    """Return featsift's p-value for each column of `x`, adjusted for the covariates `z`."""
    columns = np.hstack([x, z])
    indices = np.arange(columns.shape[1])
    features = Features(indices.astype(str), columns, indices < 0, make_empty_term_matrix(len(y)))
    target = (
        MulticlassTarget.from_codes(y, y.max() + 1)
        if task == "classes"
        else RegressionTarget.from_values(y)
    )
    tested_indices, covariate_indices = np.split(indices, [x.shape[1]])
    data = select_complete_rows(LabeledData.from_features(features, target), covariate_indices)
    return UnivariateTests.from_data(
        data.select_features(tested_indices),
        build_covariate_matrix(data.features.select_features(covariate_indices)),
    ).p_values


def generate_cases(draw_count, seed):
    """Yield the task, design, row count and data of each simulated data set."""
    for task in TASKS:
        rng = np.random.default_rng(seed)
        for design, (row_count, divisor) in product(DESIGNS, DRAW_DIVISORS.items()):
            for _ in range(max(draw_count // divisor, 1)):
                yield task, design, row_count, generate_data(task, row_count, *design, rng)


def simulate_covariates(draw_count, seed):
    """Return the mean type I error and power of each case."""
    records = []
    for task, design, row_count, (x, z, y) in generate_cases(draw_count, seed):
        record = dict(zip(CASE_KEYS, (task, *design, row_count), strict=True))
        tests = {"ours": compute_featsift_p(x, z, y, task), "OLS": compute_least_squares_p(x, z, y)}
        for name, p_values in tests.items():
            groups = np.split(p_values <= ALPHA, [SIGNAL_COUNT, -NULL_COUNT])
            for group, is_significant in zip(("power", "null", "binary null"), groups, strict=True):
                record[f"{group}, {name}"] = is_significant.mean()
        records.append(record)
    means = pd.DataFrame(records).groupby(CASE_KEYS, sort=False).mean()
    return means.assign(ratio=means["power, ours"] / means["power, OLS"])
