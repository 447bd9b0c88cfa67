"""Evaluate role inference on real tables with planted roles and look-alikes under neutral names.

python benchmarks/column_roles.py planted [SEED]   the outcome of each kind of planted case
python benchmarks/column_roles.py cost             the CPU time of inference within a default run
"""

import sys
import time
import warnings
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import planted_leakage
from related_rows import find_suite_file, read_suite_index
from sklearn.neighbors import NearestNeighbors

import featsift
from featsift.features.featurizer import FeatureOptions
from featsift.workflows import preparation

ROW_COUNT = 600
REPLICATE_COUNT = 5
COLUMN = "col_p"
CLASS_TABLES = ("adult", "credit_default", "mlc_churn", "heloc", "magic")
REGRESSION_TABLES = ("ames", "communities_crime", "solubility", "tecator_fat", "board_games")


def make_replicates(X, y, rng, label_noise=0.0):
    """Return shuffled, noisy measurements of a fifth of the rows, and each one's subject."""
    subjects = rng.permutation(len(X) // REPLICATE_COUNT * REPLICATE_COUNT) // REPLICATE_COUNT
    X = X.iloc[subjects].reset_index(drop=True)
    numeric = X.select_dtypes("number")
    X[numeric.columns] = numeric + rng.normal(size=numeric.shape) * numeric.std().to_numpy() / 2
    is_redrawn = rng.random(len(X)) < label_noise
    return X, np.where(is_redrawn, rng.choice(y, len(X)), y[subjects]), subjects


def plant_subject_codes(X, y, rng):
    X, y, subjects = make_replicates(X, y, rng, label_noise=0.15)
    return X.assign(**{COLUMN: [f"k{subject}" for subject in subjects]}), y


def plant_subject_numbers(X, y, rng):
    X, y, subjects = make_replicates(X, y, rng)
    return X.assign(**{COLUMN: rng.choice(10**6, len(X), replace=False)[subjects]}), y


def plant_id_stems(X, y, rng):
    X, y, subjects = make_replicates(X, y, rng)
    return X.assign(**{COLUMN: [f"K{subject}_{row}" for row, subject in enumerate(subjects)]}), y


def plant_subject_index(X, y, rng):
    X, y, subjects = make_replicates(X, y, rng)
    return X.set_axis(pd.Index([f"k{subject}" for subject in subjects], name=COLUMN)), y


def add_effect(y, effect):
    """Return `y` plus `effect` at twice its standard deviation; classes are thresholded again."""
    values = (y - y.mean()) / y.std() + 2 * (effect - effect.mean()) / effect.std()
    return values > np.median(values) if y.dtype == bool else values


def add_drift(X, y, rng):
    """Return the table with three random walks as columns, and a fourth added to the target."""
    walks = rng.normal(size=(len(X), 4)).cumsum(axis=0)
    columns = {f"col_{index}": walks[:, index] for index in range(3)}
    return X.assign(**columns), add_effect(y, walks[:, 3])


def plant_time_counter(X, y, rng):
    X, y = add_drift(X, y, rng)
    return X.assign(**{COLUMN: np.arange(len(X)) / 2}), y


def plant_split_date(X, y, rng):
    X, y = add_drift(X, y, rng)
    days = pd.date_range("2019-01-01", periods=len(X), freq="3D")
    return X.assign(**{COLUMN: days.year, "col_q": days.month, "col_r": days.day}), y


def plant_periods(X, y, rng):
    X, y = add_drift(X, y, rng)
    quarters = np.arange(len(X)) // 8
    return X.assign(**{COLUMN: [f"{1990 + n // 4}-Q{n % 4 + 1}" for n in quarters]}), y


def plant_shuffled_dates(X, y, rng):
    X, y = add_drift(X, y, rng)
    rows = rng.permutation(len(X))
    X = X.assign(**{COLUMN: pd.date_range("2019-01-01", periods=len(X))})
    return X.iloc[rows].reset_index(drop=True), y[rows]


def sort_rows(X, y, keys):
    rows = np.argsort(keys, kind="stable")
    return X.iloc[rows].reset_index(drop=True), y[rows]


def plant_row_numbers(X, y, rng):
    X, y = sort_rows(X, y, y)
    numbers = np.arange(len(X), dtype=float)
    numbers[rng.choice(len(X), 2, replace=False)] = np.nan, 0
    return X.assign(**{COLUMN: numbers}), y


def plant_plate_numbers(X, y, rng):
    X, y = sort_rows(X, y, y)
    return X.assign(**{COLUMN: np.arange(len(X)) // 24}), y


def plant_interpolated_rows(X, y, rng):
    """Return the numeric columns with the minority class oversampled as SMOTE does."""
    X = X.select_dtypes("number").fillna(0).astype(float)
    sources = X[y].to_numpy()[: len(X) // 10]
    neighbors = NearestNeighbors(n_neighbors=5).fit(sources).kneighbors(return_distance=False)
    first = rng.integers(len(sources), size=len(X) // 2)
    second = neighbors[first, rng.integers(5, size=len(first))]
    rows = sources[first] + rng.random((len(first), 1)) * (sources[second] - sources[first])
    values = np.vstack([X[~y], sources, rows])
    return pd.DataFrame(values, columns=X.columns), np.arange(len(values)) >= np.sum(~y)


def plant_category(X, y, rng, labels):
    codes = rng.integers(len(labels), size=len(X))
    effects = rng.normal(size=len(labels))[codes]
    return X.assign(**{COLUMN: np.array(labels)[codes]}), add_effect(y, effects)


def plant_sorted_measurement(X, y, rng):
    values = rng.lognormal(7, 0.4, len(X)).round()
    return sort_rows(X.assign(**{COLUMN: values}), add_effect(y, values), values)


def plant_even_grid(X, y, rng):
    doses = np.arange(len(X)) / 4
    return X.assign(**{COLUMN: doses}), add_effect(y, np.sqrt(doses))


def plant_integer_measurement(X, y, rng):
    ages = rng.integers(18, 90, len(X))
    return X.assign(**{COLUMN: ages}), add_effect(y, ages)


MONTH_NAMES = pd.date_range("2024-01-01", periods=12, freq="MS").month_name().tolist()
# Each role maps to its generator and to the fold criterion, or "excluded", that is right for it.
ROLES = {
    "subject codes": (plant_subject_codes, "groups"),
    "subject numbers": (plant_subject_numbers, "groups"),
    "ID stems": (plant_id_stems, "groups"),
    "subject index": (plant_subject_index, "groups"),
    "time counter": (plant_time_counter, "time"),
    "split date": (plant_split_date, "time"),
    "periods": (plant_periods, "time"),
    "shuffled dates": (plant_shuffled_dates, "time"),
    "row numbers": (plant_row_numbers, "excluded"),
    "plate numbers": (plant_plate_numbers, "excluded"),
    "interpolated rows": (plant_interpolated_rows, "groups"),
}
LOOK_ALIKES = {
    "month names": lambda X, y, rng: plant_category(X, y, rng, MONTH_NAMES),
    "15 categories": lambda X, y, rng: plant_category(X, y, rng, [f"k{n}" for n in range(15)]),
    "40 categories": lambda X, y, rng: plant_category(X, y, rng, [f"k{n}" for n in range(40)]),
    "sorted measurement": plant_sorted_measurement,
    "even grid": plant_even_grid,
    "integer measurement": plant_integer_measurement,
}


def evaluate_case(X, y, expected):
    """Return "right", "wrong" or "question". `expected` is a value of `ROLES`, or "feature"."""
    task = "classification" if y.dtype == bool else "regression"
    try:
        data = replace(preparation.to_dataset(X, y), task=task)
        prepared = preparation.prepare_data(data, FeatureOptions())
    except featsift.InputError as error:
        return "question" if repr(COLUMN) in str(error) or "SMOTE" in str(error) else "wrong"
    is_feature = COLUMN in prepared.featurizer.input_columns
    outcomes = {"feature": is_feature and not prepared.split_criteria, "excluded": not is_feature}
    return "right" if outcomes.get(expected, expected in prepared.split_criteria) else "wrong"


def generate_outcomes(seed):
    """Yield the category, kind, table name and outcome of each planted case."""
    rng = np.random.default_rng(seed)
    for table_name in (*CLASS_TABLES, *REGRESSION_TABLES):
        X = pd.read_csv(find_suite_file(table_name))
        X = X.iloc[rng.permutation(len(X))[:ROW_COUNT]].reset_index(drop=True).copy()
        y = X.pop(read_suite_index().target[table_name])
        has_classes = table_name in CLASS_TABLES
        y = (y == y.value_counts().idxmin()).to_numpy() if has_classes else y.to_numpy(float)
        for kind, (plant_role, expected) in ROLES.items():
            if has_classes or plant_role is not plant_interpolated_rows:
                yield "role", kind, table_name, evaluate_case(*plant_role(X, y, rng), expected)
        for kind, plant_column in LOOK_ALIKES.items():
            yield "look-alike", kind, table_name, evaluate_case(*plant_column(X, y, rng), "feature")
    for case in planted_leakage.generate_cases(seed):
        category, kind = ("role", "leaks") if case.is_leak else ("look-alike", "strong predictors")
        yield category, kind, case.name, planted_leakage.evaluate_case(case)


def print_planted_outcomes(seed="0"):
    """Print the wrong cases, and the outcome counts by kind and by category."""
    outcomes = pd.DataFrame(
        generate_outcomes(int(seed)), columns=["category", "kind", "table", "outcome"]
    )
    print(outcomes[outcomes.outcome == "wrong"].to_string())
    print(pd.crosstab([outcomes.category, outcomes.kind], outcomes.outcome))
    print(pd.crosstab(outcomes.category, outcomes.outcome, margins=True))


def print_inference_cost():
    """Print the CPU time of role inference and of the whole default run, on two table shapes."""
    seconds = Counter()

    def add_timer(name):
        function = getattr(preparation, name)

        def call_with_timer(*arguments, **options):
            start = time.process_time()
            result = function(*arguments, **options)
            seconds["inference"] += time.process_time() - start
            return result

        setattr(preparation, name, call_with_timer)

    for name in (
        "infer_roles",
        "reject_interpolated_rows",
        "find_leak_suspects",
        "resolve_leak_suspects",
    ):
        add_timer(name)
    rng = np.random.default_rng(0)
    for row_count, column_count in ((200, 10_000), (100_000, 50)):
        X = rng.normal(size=(row_count, column_count))
        y = X[:, :5].sum(axis=1) + rng.normal(size=row_count) > 0
        X[:, ::2] = (10 * X[:, ::2]).round()  # Integer columns are screened for subject IDs.
        seconds.clear()
        start = time.process_time()
        featsift.SiftClassifier(n_jobs=1).fit(X, y)
        total = time.process_time() - start
        print(f"{row_count:,} x {column_count:,}: {seconds['inference']:.2f} s of {total:.1f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", (featsift.DataWarning, pd.errors.PerformanceWarning))
    {"planted": print_planted_outcomes, "cost": print_inference_cost}[sys.argv[1]](*sys.argv[2:])
