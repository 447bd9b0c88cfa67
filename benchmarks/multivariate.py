"""Time mRMR, JMI, CMIM, CFS and ReliefF against the fast-select package on the same input.

That package has no JMI or CMIM, so they are compared with its mRMR, which is cheaper per pair.
"""

from functools import partial

import fast_select
import numba
import numpy as np
from common import get_data_directory, measure_seconds, print_timings
from scipy.io import loadmat

from featsift import FilterSelector

SELECTED_COUNT = 50
NEIGHBOR_COUNT = 10


def load_table(name):
    data = loadmat(get_data_directory() / "wide" / f"{name}.mat")
    return np.ascontiguousarray(data["X"], np.float64), data["Y"].ravel().astype(np.int64)


def discretize_tertiles(X):
    """Return the tertile of each value, because fast-select's mRMR requires discrete input."""
    return sum(edge < X for edge in np.quantile(X, [1 / 3, 2 / 3], axis=0))


def generate_genotypes(row_count, column_count):
    X = np.random.default_rng(0).integers(3, size=(row_count, column_count))
    return X, 1 * (X[:, :5].sum(axis=1) > 5)


def time_featsift(method, X, y):
    return measure_seconds(partial(FilterSelector(method, SELECTED_COUNT).fit, X, y), 5)


def time_baseline(selector, X, y):
    step = len(y) // 200 + 1
    selector.fit(X[::step, : SELECTED_COUNT + 10].copy(), y[::step])  # Compile the kernels.
    return measure_seconds(partial(selector.fit, X, y), 2, warm_up=False)


def run_benchmark():
    """Return the timing rows for `performance.py`."""
    numba.set_num_threads(1)
    rows = []
    tables = {name: load_table(name) for name in ("colon", "madelon")}
    tables["genotypes"] = generate_genotypes(10_000, 100)
    for name, (X, y) in tables.items():
        task = f"{name}, {len(y):,} x {X.shape[1]:,}"
        codes = discretize_tertiles(X) if name == "madelon" else X.astype(np.int64)
        baseline_seconds = time_baseline(fast_select.mRMR(SELECTED_COUNT, backend="cpu"), codes, y)
        for method in ("mrmr", "jmi", "cmim"):
            rows.append(
                (
                    f"`{method}`, {task}",
                    "fast-select mRMR",
                    time_featsift(method, codes, y),
                    baseline_seconds,
                )
            )
        baseline_seconds = time_baseline(fast_select.CFS(backend="cpu", n_jobs=1), codes, y)
        rows.append(
            (f"`cfs`, {task}", "fast-select CFS", time_featsift("cfs", codes, y), baseline_seconds)
        )
        baseline = fast_select.ReliefF(
            SELECTED_COUNT, n_neighbors=NEIGHBOR_COUNT, backend="cpu", n_jobs=1
        )
        # Every row is a query, as in fast-select; by default featsift samples 1,000.
        featsift_seconds = time_featsift(
            f"relieff:neighbours={NEIGHBOR_COUNT}:queries={len(y)}", X, y
        )
        rows.append(
            (
                f"`relieff`, {task}",
                "fast-select ReliefF",
                featsift_seconds,
                time_baseline(baseline, X, y),
            )
        )
    return rows


if __name__ == "__main__":
    print_timings(run_benchmark())
