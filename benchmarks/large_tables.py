"""Measure the single-threaded CPU time of the default search on many rows or classes.

python benchmarks/large_tables.py [long] [million] [classes] [levels] [limit]
"""

import resource
import sys
import time
import warnings

import lightgbm
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits

import featsift


def generate_long_table(row_count, column_count=50):
    """Return data whose label depends on five columns, two of them through an interaction."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, column_count))
    log_odds = 1.5 * (X[:, 0] + X[:, 1] * X[:, 2] + 0.7 * X[:, 3] + np.sin(2 * X[:, 4]))
    return X, rng.random(row_count) < expit(log_odds)


def generate_multiclass_table(class_count):
    """Return 4,000 rows of `class_count` classes that differ in 10 of 30 columns."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 30))
    y = np.arange(4000) % class_count
    X[:, :10] += rng.normal(size=(class_count, 10))[y]
    return X, y


def time_search(label, X, y, **options):
    """Print the CPU time, peak memory and result of a search, and return the time."""
    start = time.process_time()
    result = featsift.SiftClassifier(**options).fit(X, y).result_.to_dict()
    seconds = time.process_time() - start
    peak_kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        f"{label}: {seconds:.1f} s, peak {peak_kilobytes / 2**20:.1f} GB, "
        f"{result['choice']['learner']} at "
        f"{result['estimate']['value']:.3f} on {result['selected'][:10]}",
        flush=True,
    )
    return seconds


def benchmark_long_table():
    baseline = lightgbm.LGBMClassifier(
        n_estimators=300, learning_rate=0.03, num_leaves=15, max_bin=63, colsample_bytree=0.6,
        subsample=0.8, subsample_freq=1, n_jobs=1, verbose=-1,
    )  # fmt: skip
    X, y = generate_long_table(100_000)
    start = time.process_time()
    score = cross_val_score(baseline, X, y, cv=5).mean()
    seconds = time.process_time() - start
    print(f"LightGBM, 5 folds: {seconds:.1f} s at {score:.3f}")
    print(f"Ratio {time_search('100,000 x 50', X, y) / seconds:.2f}")


def benchmark_million_rows():
    time_search("1,000,000 x 50", *generate_long_table(1_000_000))


def benchmark_many_classes():
    multiclass_seconds = time_search("200 classes", *generate_multiclass_table(200))
    binary_seconds = time_search("2 classes", *generate_multiclass_table(2))
    print(f"Ratio {multiclass_seconds / binary_seconds:.2f}")


def benchmark_many_categories():
    X, y = generate_long_table(40_000, 10)
    frame = pd.DataFrame(X).add_prefix("c")
    codes = [f"k{code}" for code in np.random.default_rng(1).integers(20_000, size=len(y))]
    seconds = time_search("20,000 categories", frame.assign(k=codes), y)
    baseline_seconds = time_search("without", frame, y)
    print(f"Ratio {seconds / baseline_seconds:.2f}")


def benchmark_time_limit():
    """Run with `time_limit`, which is wall time and therefore needs an idle core."""
    time_search("200 classes in 5 s", *generate_multiclass_table(200), time_limit=5)
    time_search("100,000 x 50 in 10 s", *generate_long_table(100_000), time_limit=10)


BENCHMARKS = {
    "long": benchmark_long_table,
    "million": benchmark_million_rows,
    "classes": benchmark_many_classes,
    "levels": benchmark_many_categories,
    "limit": benchmark_time_limit,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        featsift.SiftClassifier().fit(*generate_long_table(700, 8))  # Compile the kernels.
        for name in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[name]()
