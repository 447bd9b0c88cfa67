"""Time `score_features` with information gain against scikit-learn, including validation."""

import numpy as np
from common import measure_seconds, print_timings
from scipy import sparse
from sklearn.feature_selection import chi2, mutual_info_classif
from sweep import load_word_counts

from featsift import score_features

ROW_COUNT = 100_000
COLUMN_COUNT = 1_000_000
WORDS_PER_ROW = 100


def generate_count_matrix(is_skewed):
    """Return word counts that follow Zipf's law if `is_skewed`, and are uniform otherwise."""
    rng = np.random.default_rng(0)
    draws = rng.random(ROW_COUNT * WORDS_PER_ROW)
    ranks = (COLUMN_COUNT**draws if is_skewed else COLUMN_COUNT * draws).astype(np.int32)
    columns = rng.permutation(COLUMN_COUNT).astype(np.int32)[ranks]
    pointers = np.arange(ROW_COUNT + 1, dtype=np.int32) * WORDS_PER_ROW
    X = sparse.csr_array((np.ones(len(columns)), columns, pointers), (ROW_COUNT, COLUMN_COUNT))
    X.sum_duplicates()
    return X


def time_techtc_task():
    X, y = load_word_counts()
    presence = (X > 0).astype(np.float64)  # Both libraries then score term presence.
    featsift_seconds = measure_seconds(lambda: score_features(presence, y, "ig"), 50)
    baseline_seconds = measure_seconds(lambda: mutual_info_classif(presence, y), 1, warm_up=False)
    return [("`ig`, a TechTC task", "mutual_info_classif", featsift_seconds, baseline_seconds)]


def time_large_matrix(X, distribution, class_count):
    y = np.random.default_rng(1).integers(class_count, size=ROW_COUNT)
    task = f"`ig`, {ROW_COUNT:,} x {COLUMN_COUNT:,}, {distribution} words, {class_count} classes"
    featsift_seconds = measure_seconds(lambda: score_features(X, y, "ig"))
    ones = np.ones(ROW_COUNT)
    baselines = {"chi2": lambda: chi2(X, y), "one pass (column sums)": lambda: ones @ X}
    return [
        (task, baseline, featsift_seconds, measure_seconds(function))
        for baseline, function in baselines.items()
    ]


def run_benchmark():
    """Return the timing rows for `performance.py`."""
    rows = time_techtc_task()
    for distribution, is_skewed in (("Zipf", True), ("even", False)):
        X = generate_count_matrix(is_skewed)
        rows += time_large_matrix(X, distribution, 2) + time_large_matrix(X, distribution, 20)
    return rows


if __name__ == "__main__":
    print_timings(run_benchmark())
