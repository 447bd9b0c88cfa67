"""Compare the CPU time of random forest fitting and prediction with scikit-learn's."""

import time

import numpy as np
import pandas as pd
from common import print_timings
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from featsift.features.featurizer import FeatureOptions
from featsift.learners.trees.forest import RandomForest
from featsift.workflows.preparation import prepare_data, to_dataset


def generate_datasets():
    """Yield the name, features and labels of each synthetic data set."""
    rng = np.random.default_rng(0)

    def make_labels(signal):
        noisy = signal + rng.normal(scale=signal.std() / 2, size=len(signal))
        return (noisy > np.median(noisy)).astype(int)

    counts = rng.poisson(3 / np.arange(3, 3003) ** 0.7, (150, 3000)).astype(float)
    yield (
        "150 x 3,000 sparse words",
        sparse.csr_array(counts),
        make_labels(counts[:, :50].sum(axis=1)),
    )
    for row_count, column_count in ((100, 2000), (2000, 500)):
        X = rng.normal(size=(row_count, column_count))
        yield f"{row_count:,} x {column_count:,}", X, make_labels(X[:, :10].sum(axis=1))
    X = np.hstack([rng.normal(size=(4000, 12)), rng.integers(5, size=(4000, 8))])
    y = make_labels(X[:, :3].sum(axis=1) + 2 * (X[:, 12] == 2))
    X[rng.random(X.shape) < 0.05] = np.nan
    frame = pd.DataFrame(X).astype(dict.fromkeys(range(12, 20), "category")).add_prefix("x")
    yield "4,000 x 20 with categories and missing values", frame, y


def measure_cpu_seconds(function, *arguments) -> float:
    """Return the minimum CPU time of two calls, because the first may compile."""
    durations = []
    for _ in range(2):
        start = time.process_time()
        function(*arguments)
        durations.append(time.process_time() - start)
    return min(durations)


def run_featsift_forest(X, y):
    prepared = prepare_data(to_dataset(X, y), FeatureOptions(kind="numeric"))
    features = prepared.features
    target = prepared.target.split_subproblems()[0]
    RandomForest().fit(features, target, {}, features.term_count).predict_scores(features)


def run_sklearn_forest(X, y):
    X = pd.get_dummies(X) if isinstance(X, pd.DataFrame) else X
    RandomForestClassifier(random_state=0).fit(X, y).predict_proba(X)


def run_benchmark():
    """Return the timing rows for `performance.py`."""
    baseline = "scikit-learn's RandomForestClassifier"
    return [
        (
            f"Forest, {name}",
            baseline,
            measure_cpu_seconds(run_featsift_forest, X, y),
            measure_cpu_seconds(run_sklearn_forest, X, y),
        )
        for name, X, y in generate_datasets()
    ]


if __name__ == "__main__":
    print_timings(run_benchmark())
