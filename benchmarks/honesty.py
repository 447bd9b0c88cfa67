"""Measure interval coverage and verdict error rates on simulated classification tasks.

python benchmarks/honesty.py [SEEDS]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score

import featsift

ROW_COUNTS = (60, 120, 300, 1000)
RARE_CLASS_RATES = {60: (0.1,), 120: (0.05, 0.1), 300: (0.02, 0.05), 1000: (0.02, 0.05)}
TEST_ROW_COUNT = 10_000


def make_shift_generator(column_count, informative_count, shift):
    """Return a generator whose first `informative_count` columns differ by `shift` per class."""

    def generate_features(rng, y):
        X = rng.normal(size=(len(y), column_count))
        X[:, :informative_count] += shift * y[:, None]
        return X

    return generate_features


def generate_redundant(rng, y):
    """Return columns that are noisy measurements of one latent variable."""
    return (rng.normal(size=len(y)) + 1.5 * y)[:, None] + rng.normal(size=(len(y), 30))


def generate_interaction(rng, y):
    """Return columns of which the first two predict `y` only through their product."""
    X = rng.normal(size=(len(y), 30))
    has_same_sign = (y == 1) ^ (rng.random(len(y)) < 0.1)
    X[:, 1] = np.abs(X[:, 1]) * np.sign(X[:, 0]) * np.where(has_same_sign, 1, -1)
    return X


def generate_word_counts(rng, y):
    """Return Poisson counts of 500 words, of which 10 depend on `y`."""
    rates = np.full((2, 500), 0.08)
    rates[0, :5] = rates[1, 5:10] = 0.5
    return rng.poisson(rates[y])


TASKS = {
    "3 of 200 columns": make_shift_generator(200, 3, 1.0),
    "all 20 columns": make_shift_generator(20, 20, 0.4),
    "weak": make_shift_generator(30, 4, 0.35),
    "redundant": generate_redundant,
    "interaction": generate_interaction,
    "10 of 500 words": generate_word_counts,
    "noise": make_shift_generator(200, 0, 0.0),
    "narrow noise": make_shift_generator(20, 0, 0.0),
}
RARE_CLASS_TASKS = ("3 of 200 columns", "weak", "redundant", "narrow noise")


def generate_labels(rng, row_count, positive_rate):
    """Return binary labels with at least three rows of each class."""
    while (
        not 3 <= (y := (rng.random(row_count) < positive_rate).astype(int)).sum() <= row_count - 3
    ):
        pass
    return y


def compute_test_score(model, metric, X, y):
    """Return the AUC of `model` if `metric` is "auc", and its default score otherwise."""
    return roc_auc_score(y, model.predict_proba(X)[:, 1]) if metric == "auc" else model.score(X, y)


def run_trial(task, row_count, positive_rate, seed):
    """Fit one simulated task, and compare its estimate and verdict with the test score."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(
        [list(TASKS).index(task), row_count, int(100 * positive_rate), seed]
    )
    y = generate_labels(rng, row_count, positive_rate)
    y_test = generate_labels(rng, TEST_ROW_COUNT, positive_rate)
    X = TASKS[task](rng, y)
    X_test = TASKS[task](rng, y_test)
    model = featsift.SiftClassifier().fit(X, y)
    result = model.result_.to_dict()
    estimate = result["estimate"]
    verdict = result["verdict"]
    score = compute_test_score(model, result["metric"], X_test, y_test)
    row = {
        "task": task,
        "rows": row_count,
        "rate": positive_rate,
        "covered": estimate["low"] <= score <= estimate["high"],
        "error": estimate["value"] - score,
        "signal in noise": verdict != "no-signal" if "noise" in task else np.nan,
    }
    if verdict.startswith("reduce"):
        baseline = featsift.SiftClassifier(levels="all").fit(X, y)
        score_loss = compute_test_score(baseline, result["metric"], X_test, y_test) - score
        if verdict == "reduce-is-free":
            row["true loss if free"] = score_loss
            row["free, but over worst case"] = score_loss > max(
                -result["gain"]["low"], result["tolerance"]
            )
        else:
            row["helps, but does not"] = score_loss >= 0
    return row


def generate_designs():
    """Yield each combination of task, row count and positive rate."""
    yield from ((task, row_count, 0.5) for task in TASKS for row_count in ROW_COUNTS)
    yield from (
        (task, row_count, positive_rate)
        for task in RARE_CLASS_TASKS
        for row_count in ROW_COUNTS
        for positive_rate in RARE_CLASS_RATES[row_count]
    )


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 7)
    rows = Parallel(-1)(
        delayed(run_trial)(*design, seed) for seed in seeds for design in generate_designs()
    )
    keys = ["task", "rows", "rate"]
    table = pd.DataFrame(rows).set_index(keys).astype(float)
    for key in keys:
        print(table.groupby(key).mean().round(3).to_string(), end="\n\n")
    print(table.agg(["mean", "count"]).round(3).to_string())
