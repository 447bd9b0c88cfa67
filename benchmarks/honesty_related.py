"""Measure interval coverage on simulated grouped rows, near duplicates and temporal drift.

python benchmarks/honesty_related.py [SEEDS] [TASK ...]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from honesty import TEST_ROW_COUNT, compute_test_score, generate_labels

import featsift

ROW_COUNTS = (120, 400)
DRIFT_ROW_COUNTS = (*ROW_COUNTS, 1500)
TRAINING_DAYS = 100
PERIOD_SAMPLE_COUNT = 20


def make_subject_generator(column_name, rows_per_subject):
    """Return a generator of data in which each subject has one label and a random offset."""

    def sample_rows(rng, subject_count, group_size):
        y = generate_labels(rng, subject_count, 0.5)
        subject_ids = np.arange(subject_count).repeat(group_size)
        centers = rng.normal(size=(subject_count, 20))
        centers[:, :3] += 0.9 * y[:, None]
        X = pd.DataFrame(
            centers[subject_ids] + 0.7 * rng.normal(size=(len(subject_ids), 20))
        ).add_prefix("x")
        subject_names = [f"k{subject_id}" for subject_id in subject_ids]
        return X.assign(**{column_name: subject_names}), y[subject_ids]

    return lambda rng, row_count: (
        sample_rows(rng, row_count // rows_per_subject, rows_per_subject),
        sample_rows(rng, TEST_ROW_COUNT, 1),
    )


def generate_edited_documents(rng, row_count):
    """Return training and test documents with 5% of their words replaced.

    The training set has three versions of each document.
    """
    vocabulary = np.array(
        ["".join(letters) for letters in rng.choice(list("bcdfghklmnprstaeiou"), (2000, 7))]
    )
    rates = np.tile(1 / np.arange(10, 2010), (2, 1))
    rates[0, 10:30:2] *= 2.5
    rates[1, 11:30:2] *= 2.5
    cumulative_rates = (rates / rates.sum(axis=1, keepdims=True)).cumsum(axis=1)

    def sample_rows(document_count, group_size):
        y = generate_labels(rng, document_count, 0.5)
        words = np.array([np.searchsorted(cumulative_rates[label], rng.random(40)) for label in y])
        words = words.repeat(group_size, axis=0)
        words = np.where(
            rng.random(words.shape) < 0.05, rng.integers(2000, size=words.shape), words
        )
        return [" ".join(row) for row in vocabulary[words]], y.repeat(group_size)

    return sample_rows(row_count // 3, 3), sample_rows(TEST_ROW_COUNT // 2, 1)


def generate_jittered_rows(rng, row_count):
    """Return training rows with three noisy copies of each source row, and test rows."""

    def sample_rows(source_count, group_size):
        y = generate_labels(rng, source_count, 0.5)
        X = rng.normal(size=(source_count, 20))
        X[:, :3] += 0.8 * y[:, None]
        X = X.repeat(group_size, axis=0)
        return X + 0.05 * rng.normal(size=X.shape), y.repeat(group_size)

    return sample_rows(row_count // 3, 3), sample_rows(TEST_ROW_COUNT, 1)


def simulate_drift(rng, training_row_count, speed):
    """Return the rows of the first TRAINING_DAYS, and a function that samples later rows.

    The column means and the coefficients follow random walks whose steps `speed` scales.
    """
    steps = rng.normal(size=(2, 2 * TRAINING_DAYS, 10)) * [[[0.3]], [[0.12]]]
    means, coefficients = speed * steps.cumsum(axis=1)
    coefficients[:, :3] += 1

    def sample_rows(days):
        deviations = rng.normal(size=(len(days), 10))
        log_odds = (deviations * coefficients[days]).sum(axis=1) + means[days, -1]
        X = pd.DataFrame(deviations + means[days]).add_prefix("x")
        dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
        return X.assign(date=dates), (log_odds + rng.logistic(size=len(days)) > 0).astype(int)

    def sample_future(day_count, row_count):
        return sample_rows(TRAINING_DAYS + np.arange(row_count) * day_count // row_count)

    training_days = np.arange(training_row_count) * TRAINING_DAYS // training_row_count
    return sample_rows(training_days), sample_future


TASKS = {
    "named subjects": make_subject_generator("patient", 5),
    "unnamed subjects": make_subject_generator("k", 4),
    "edited documents": generate_edited_documents,
    "jittered rows": generate_jittered_rows,
}
DRIFT_SPEEDS = {"drift": 1, "no drift": 0}


def compare_estimate(estimate, score):
    """Return the coverage, error and interval width of `estimate` for the test `score`."""
    return {
        "covered": estimate["low"] <= score <= estimate["high"],
        "error": estimate["value"] - score,
        "width": estimate["high"] - estimate["low"],
    }


def run_trial(task, row_count, seed):
    """Fit one simulated task, and compare its estimate with the test score."""
    rng = np.random.default_rng([list(TASKS).index(task), row_count, seed])
    (X, y), (X_test, y_test) = TASKS[task](rng, row_count)
    model = featsift.SiftClassifier().fit(X, y)
    result = model.result_.to_dict()
    score = compute_test_score(model, result["metric"], X_test, y_test)
    return {"task": task, **compare_estimate(result["estimate"], score)}


def run_drift_trial(task, training_row_count, seed):
    """Yield scores over the reported horizon, on a large test set and on samples of its size."""
    rng = np.random.default_rng([len(TASKS), training_row_count, seed])
    (X, y), sample_future = simulate_drift(rng, training_row_count, DRIFT_SPEEDS[task])
    model = featsift.SiftClassifier(effort="quick").fit(X, y)
    result = model.result_.to_dict()
    day_count = round(result["horizon"]["days"])
    row_count = result["horizon"]["n_rows"]
    future = sample_future(day_count, TEST_ROW_COUNT // 2)
    periods = [sample_future(day_count, row_count) for _ in range(PERIOD_SAMPLE_COUNT)]

    def evaluate_model(fitted_model, name):
        summary = fitted_model.result_.to_dict()
        estimate = summary["estimate"]
        metric = summary["metric"]
        scores = pd.Series(
            [compute_test_score(fitted_model, metric, *period) for period in periods]
        ).dropna()
        return {
            "task": f"{name}, {training_row_count:4} rows",
            **compare_estimate(estimate, compute_test_score(fitted_model, metric, *future)),
            "periods covered": scores.between(estimate["low"], estimate["high"]).mean(),
            "sampling width": 2 * 1.96 * scores.std(),
        }

    yield evaluate_model(model, task)
    if task == "drift" and training_row_count == ROW_COUNTS[-1]:
        model = featsift.SiftClassifier(effort="quick").fit(X, y, time="none")
        yield evaluate_model(model, "drift in random folds")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
    for task in sys.argv[2:] or [*TASKS, *DRIFT_SPEEDS]:
        if task in DRIFT_SPEEDS:
            trials = (
                run_drift_trial(task, row_count, seed)
                for seed in seeds
                for row_count in DRIFT_ROW_COUNTS
            )
            rows = [row for results in trials for row in results]
        else:
            rows = [run_trial(task, row_count, seed) for seed in seeds for row_count in ROW_COUNTS]
        by_task = pd.DataFrame(rows).groupby("task")
        print(by_task.mean().assign(count=by_task.size()).round(3).to_string(), flush=True)
