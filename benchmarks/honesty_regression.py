"""Measure interval coverage and verdict error rates on simulated regression tasks.

python benchmarks/honesty_regression.py [--seeds 0 1 2] [--effort quick] [--jobs N]
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import metrics

import featsift

ROW_COUNTS = (60, 150, 400, 1000)
TEST_ROW_COUNT = 20_000
METRICS = {
    "r2": metrics.r2_score,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
}


def generate_sparse_linear(rng, row_count, sample_noise=None):
    """Return a task whose target is linear in 4 of 40 columns."""
    X = rng.normal(size=(row_count, 40))
    return X, X[:, :4] @ [1, -1, 0.7, 0.5] + (sample_noise or rng.standard_normal)(row_count)


def generate_heavy_tails(rng, row_count):
    """Return the linear task with Student's t noise."""
    return generate_sparse_linear(rng, row_count, lambda size: rng.standard_t(3, size))


def generate_outliers(rng, row_count):
    """Return the linear task with six times the noise in 4% of the rows."""
    return generate_sparse_linear(
        rng, row_count, lambda size: rng.normal(0, 1 + 5 * (rng.random(size) < 0.04))
    )


def generate_prices(rng, row_count):
    """Return the linear task with a log-normal target."""
    X, y = generate_sparse_linear(rng, row_count)
    return X, np.exp(y / 2.5)


def generate_redundant(rng, row_count):
    """Return a task whose columns are noisy measurements of one latent variable."""
    latent = rng.normal(size=row_count)
    return latent[:, None] + 2 * rng.normal(size=(row_count, 30)), latent + 0.7 * rng.normal(
        size=row_count
    )


def generate_curved(rng, row_count):
    """Return the Friedman #1 problem."""
    X = rng.random((row_count, 15))
    a, b, c, d, e = X.T[:5]
    return X, 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + rng.normal(
        size=row_count
    )


def generate_noise(rng, row_count):
    """Return a normal target that is independent of the features."""
    return rng.normal(size=(row_count, 40)), rng.normal(size=row_count)


def generate_heavy_noise(rng, row_count):
    """Return a log-normal target that is independent of the features."""
    return rng.normal(size=(row_count, 20)), rng.lognormal(size=row_count)


TASKS = (
    generate_sparse_linear,
    generate_heavy_tails,
    generate_outliers,
    generate_prices,
    generate_redundant,
    generate_curved,
    generate_noise,
    generate_heavy_noise,
)


def run_trial(task, row_count, seed, effort):
    """Fit one simulated task, and compare its intervals with the test rows."""
    warnings.simplefilter("ignore", featsift.DataWarning)
    design_indices = TASKS.index(task), ROW_COUNTS.index(row_count)
    rng = np.random.default_rng([seed, *design_indices])
    (X, y) = task(rng, row_count)
    (X_test, y_test) = task(rng, TEST_ROW_COUNT)
    metric = ("r2", "rmse", "r2", "mae")[(seed + sum(design_indices)) % 4]
    model = featsift.SiftRegressor(metric, seed, effort=effort).fit(X, y)
    result = model.result_.to_dict()
    (lower, upper) = model.predict_interval(X_test).T
    test_score = METRICS[metric](y_test, model.predict(X_test))
    estimate = result["estimate"]
    row = {
        "task": task.__name__.removeprefix("generate_"),
        "rows": row_count,
        "seed": seed,
        "metric": metric,
        "truth": test_score,
    }
    tolerances_lost = np.nan
    if result["verdict"] == "reduce-is-free":
        baseline = featsift.SiftRegressor(metric, seed, effort=effort, levels="all").fit(X, y)
        difference = METRICS[metric](y_test, baseline.predict(X_test)) - test_score
        tolerances_lost = (difference if metric == "r2" else -difference) / result["tolerance"]
    return row | {
        "tolerances_lost": tolerances_lost,
        **estimate,
        "verdict": result["verdict"],
        "covered": estimate["low"] <= test_score <= estimate["high"],
        "rows_covered": np.mean((lower <= y_test) & (y_test <= upper)),
    }


def print_summary(table):
    """Print the coverage and bias by row count, task and metric."""
    table["r2_error"] = (table.value - table.truth).where(table.metric == "r2")
    columns = ["covered", "r2_error", "rows_covered", "tolerances_lost"]
    for key in ("rows", "task", "metric"):
        print(table.groupby(key)[columns].mean().round(3), end="\n\n")
    print(f"All {len(table)} tasks:", table[columns].mean().round(3).to_dict())
    is_noise = table.task.str.endswith("noise")
    is_no_signal = table.verdict == "no-signal"
    print(f"no-signal: {is_no_signal[is_noise].sum()} of {is_noise.sum()} tasks of noise,", end=" ")
    print(f"{is_no_signal[~is_noise].sum()} of {(~is_noise).sum()} others")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, nargs="+", default=range(4))
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    rows = []
    cases = (
        (task, row_count, seed)
        for seed in arguments.seeds
        for row_count in ROW_COUNTS
        for task in TASKS
    )
    trials = (delayed(run_trial)(*case, arguments.effort) for case in cases)
    for row in Parallel(arguments.jobs, return_as="generator")(trials):
        rows.append(row)
        print(
            *(f"{value:.4f}" if isinstance(value, float) else value for value in row.values()),
            flush=True,
        )
    print_summary(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
