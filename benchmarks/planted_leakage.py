"""Target leaks and harmless look-alikes, planted in real tables under neutral column names.

python benchmarks/planted_leakage.py   the outcome of every case
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from related_rows import find_suite_file, read_suite_index

from featsift import InputError
from featsift.features.featurizer import FeatureOptions
from featsift.workflows.preparation import prepare_data, to_dataset

MAX_ROW_COUNT = 1500
CLASS_TABLES = ("adult", "credit_default", "mlc_churn", "heloc")
REGRESSION_TABLES = ("ames", "communities_crime", "solubility", "tecator_fat")


@dataclass(frozen=True)
class PlantedCase:
    """A table whose `columns` are a leak, or a look-alike that must remain a feature."""

    name: str
    X: pd.DataFrame
    y: np.ndarray
    columns: list[str]
    is_leak: bool


def flip_flags(flags, rate, rng):
    return flags ^ (rng.random(len(flags)) < rate)


def draw_amounts(y, rng):
    return rng.lognormal(3, 1, len(y)).round(2)


def draw_dates(y, rng):
    return pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(600, size=len(y)), "D")


def add_noise(y, fraction, rng):
    return y + rng.normal(0, fraction * y.std(), len(y))


def split_into_summands(y, rng):
    first = y * rng.uniform(0.2, 0.6, len(y))
    return [first, y - first]


def split_into_factors(y, rng):
    first = rng.integers(2, 40, len(y))
    return [first, y / first]


# Each generator maps the target (for classes, the mask of the minority class) to new columns.
CLASS_LEAKS = {
    "flag or blank": lambda y, rng: [np.where(y, "x", None)],
    "date or blank": lambda y, rng: [draw_dates(y, rng).where(y)],
    "amount or zero": lambda y, rng: [y * draw_amounts(y, rng)],
    "status with 1% errors": lambda y, rng: [flip_flags(y, 0.01, rng).astype(int)],
    "filled in 60% of a class": lambda y, rng: [
        np.where(y & (rng.random(len(y)) < 0.6), draw_amounts(y, rng), np.nan)
    ],
}
CLASS_LOOK_ALIKES = {
    "test with 7% errors": lambda y, rng: [flip_flags(y, 0.07, rng).astype(int)],
    "separating measurement": lambda y, rng: [add_noise(y.astype(float), 0.25, rng)],
    "informative missingness": lambda y, rng: [
        np.where(flip_flags(y, 0.2, rng), draw_amounts(y, rng), np.nan)
    ],
    "zero-inflated amount": lambda y, rng: [flip_flags(y, 0.15, rng) * draw_amounts(y, rng)],
}
REGRESSION_LEAKS = {
    "rounded": lambda y, rng: [y.round(1 - int(np.floor(np.log10(y.std()))))],
    "converted": lambda y, rng: [y * rng.uniform(1.09, 1.11, len(y))],
    "binned": lambda y, rng: [np.array(pd.qcut(y, 4, ["p", "k", "w", "e"]))],
    "sum": split_into_summands,
    "product": split_into_factors,
}
REGRESSION_LOOK_ALIKES = {
    "earlier estimate": lambda y, rng: [add_noise(y, 0.25, rng)],
    "strong category": lambda y, rng: [
        np.array(pd.qcut(add_noise(y, 0.3, rng), 4, ["p", "k", "w", "e"]))
    ],
    "two noisy parts": lambda y, rng: split_into_summands(add_noise(y, 0.2, rng), rng),
    "informative missingness": lambda y, rng: [
        np.where(add_noise(y, 0.7, rng) > np.median(y), draw_amounts(y, rng), np.nan)
    ],
}


def generate_cases(seed=0):
    """Yield a `PlantedCase` for each table and each generator of its task."""
    rng = np.random.default_rng(seed)
    targets = read_suite_index()["target"]
    for table_name in (*CLASS_TABLES, *REGRESSION_TABLES):
        X = pd.read_csv(find_suite_file(table_name))
        X = X.iloc[rng.permutation(len(X))[:MAX_ROW_COUNT]].reset_index(drop=True).copy()
        y = X.pop(targets[table_name])
        if table_name in CLASS_TABLES:
            y = (y == y.value_counts().idxmin()).to_numpy()
            generator_sets = {True: CLASS_LEAKS, False: CLASS_LOOK_ALIKES}
        else:
            y = y.to_numpy(float)
            generator_sets = {True: REGRESSION_LEAKS, False: REGRESSION_LOOK_ALIKES}
        for is_leak, generators in generator_sets.items():
            for kind, generate_columns in generators.items():
                columns = dict(zip(("col_p", "col_q"), generate_columns(y, rng), strict=False))
                name = f"{table_name}: {kind}"
                yield PlantedCase(name, X.assign(**columns), y, list(columns), is_leak)


def evaluate_case(case):
    """Return "right", "wrong" or "question" for the role inference on `case`."""
    try:
        prepared = prepare_data(to_dataset(case.X, case.y), FeatureOptions())
    except InputError as error:
        return "question" if repr(case.columns[0]) in str(error) else "wrong"
    is_excluded = not set(case.columns) <= set(prepared.featurizer.input_columns)
    return "right" if is_excluded == case.is_leak else "wrong"


def print_outcomes():
    """Print the outcome of each case, and the counts for leaks and look-alikes."""
    counts = Counter()
    for case in generate_cases():
        key = ("leak" if case.is_leak else "look-alike", evaluate_case(case))
        counts[key] += 1
        print(*key, case.name, sep="\t", flush=True)
    for (kind, outcome), count in sorted(counts.items()):
        print(f"{kind}, {outcome}: {count}")


if __name__ == "__main__":
    print_outcomes()
