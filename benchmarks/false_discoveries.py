"""Measure the false discovery rate on real columns, with permuted labels and injected effects.

The first table is of generated data with several covariates, from `covariate_simulation`.

python benchmarks/false_discoveries.py [DRAWS [SEED]]
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from common import get_data_directory
from covariate_simulation import simulate_covariates
from scipy import sparse, stats
from scipy.special import ndtri

import featsift
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features, make_empty_term_matrix
from featsift.features.univariate_tests import UnivariateTests, build_covariate_matrix
from featsift.stats.resampling import Resampling
from featsift.targets.multiclass import MulticlassTarget

FDR_LEVEL = 0.1
MAX_ROW_COUNT = 300
MAX_COLUMN_COUNT = 500
SIGNAL_FRACTION = 0.05
SIGNAL_Z = 4.0
TEXT_DATASETS = ("BASEHOCK", "PCMAC")


def load_datasets():
    """Yield the name, imputed numeric values and binary labels of each data set."""
    files = [(file, None) for file in sorted((get_data_directory() / "wide").glob("*.mat"))]
    index = pd.read_csv(get_data_directory() / "suite" / "index.csv").query("group == 'omics'")
    files += [
        (get_data_directory() / "suite" / f"{entry.name}.csv.gz", entry.target)
        for entry in index.itertuples()
    ]
    for file, target in files:
        data = featsift.load(file, target)
        values = data.table.drop_columns(data.table.categories).values
        values = values.toarray() if sparse.issparse(values) else values
        values = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
        labels, counts = np.unique(data.y, return_counts=True)
        yield file.name.split(".")[0], values, data.y == labels[counts.argmax()]


def compute_normal_scores(values, rng):
    """Return the rank-based normal scores of each column, with ties broken at random."""
    order = np.lexsort((rng.random(values.shape), values), axis=0)
    return ndtri((order.argsort(axis=0) + 0.5) / len(values))


def map_to_empirical_quantiles(latent, values):
    """Map each column of `latent` to the distribution in `values`, including ties and zeros."""
    ranks = latent.argsort(axis=0).argsort(axis=0) * len(values) // len(latent)
    return np.take_along_axis(np.sort(values, axis=0), ranks, axis=0)


def run_rank_test(x, y):
    """Return the Mann-Whitney p-value of each column of `x`."""
    return np.nan_to_num(stats.mannwhitneyu(x[y], x[~y], method="asymptotic").pvalue, nan=1.0)


def run_van_elteren_test(x, y, batch):
    """Return the p-values of a rank test stratified by `batch`, which SciPy does not provide."""
    total = variance = 0.0
    for in_batch in (batch == batch_id for batch_id in np.unique(batch)):
        ranks = stats.rankdata(x[in_batch], axis=0) / (in_batch.sum() + 1) - 0.5
        total = total + y[in_batch] @ ranks
        variance = variance + (ranks**2).sum(axis=0) * y[in_batch].var(ddof=1)
    return 2 * stats.norm.sf(np.abs(total) / np.sqrt(variance + 1e-12))


def compute_featsift_p(x, y, is_text, group_ids=None, batch=None):
    """Return featsift's p-value for each column of `x`."""
    names = np.arange(x.shape[1]).astype(str)
    features = Features(names, x, np.zeros(x.shape[1], bool), make_empty_term_matrix(len(x)))
    if is_text:
        features = Features(names, x[:, :0], np.zeros(0, bool), sparse.csr_array(x))
    data = LabeledData.from_features(features, MulticlassTarget.from_codes(y, 2))
    if group_ids is not None:
        data = replace(data, resampling=Resampling(group_ids))
    if batch is not None:
        batch = Features(
            names[:1], batch[:, None] * 1.0, np.ones(1, bool), make_empty_term_matrix(len(x))
        )
    return UnivariateTests.from_data(data, batch and build_covariate_matrix(batch)).p_values


def simulate_designs(values, labels, is_text, rng):
    """Yield each design's name, signal mask and p-values.

    The p-values are those of featsift, of the matching rank test and of a rank test that ignores
    the design.
    """
    start = rng.integers(max(values.shape[1] - MAX_COLUMN_COUNT, 0) + 1)
    values = values[rng.permutation(len(values))[:MAX_ROW_COUNT], start : start + MAX_COLUMN_COUNT]
    row_count, column_count = values.shape
    y = rng.permutation(labels)[:row_count]
    latent = compute_normal_scores(values, rng)
    is_signal = rng.permutation(column_count) < SIGNAL_FRACTION * column_count
    shifts = is_signal * rng.choice([-1, 1], column_count) * SIGNAL_Z / np.sqrt(row_count * y.var())
    shifts *= 3 if is_text else 1  # Most words are too rare to show a smaller shift.

    x = map_to_empirical_quantiles(latent + y[:, None] * shifts, values)
    yield "plain", is_signal, [compute_featsift_p(x, y, is_text), *[run_rank_test(x, y)] * 2]

    group_ids = np.repeat(np.arange(row_count), rng.integers(1, 6, row_count))
    visits = 0.8 * latent[group_ids] + 0.6 * latent[rng.integers(row_count, size=len(group_ids))]
    x = map_to_empirical_quantiles(visits + y[group_ids, None] * shifts, values)
    means = pd.DataFrame(x).groupby(group_ids).mean().to_numpy()
    p_values = [
        compute_featsift_p(x, y[group_ids], is_text, group_ids),
        run_rank_test(means, y),
        run_rank_test(x, y[group_ids]),
    ]
    yield "subjects", is_signal, p_values

    batch = (y + rng.normal(0, 0.8, row_count)).argsort().argsort() * 3 // row_count
    x = map_to_empirical_quantiles(
        latent + rng.normal(size=(3, column_count))[batch] + y[:, None] * shifts, values
    )
    p_values = [
        compute_featsift_p(x, y, is_text, batch=batch),
        run_van_elteren_test(x, y, batch),
        run_rank_test(x, y),
    ]
    yield "batch", is_signal, p_values


def main(draw_count=200, seed=0):
    print(simulate_covariates(draw_count, seed).round(3).to_string(), flush=True)
    rows = []
    for name, values, labels in load_datasets():
        rng = np.random.default_rng(seed)
        for _ in range(draw_count):
            for design, is_signal, tests in simulate_designs(
                values, labels, name in TEXT_DATASETS, rng
            ):
                row = {"design": design, "data": name}
                for test, p in zip(("ours", "SciPy", "naive"), tests, strict=True):
                    is_discovery = stats.false_discovery_control(p) <= FDR_LEVEL
                    row[f"false, {test}"] = (is_discovery & ~is_signal).sum() / max(
                        is_discovery.sum(), 1
                    )
                    row[f"power, {test}"] = is_discovery[is_signal].mean()
                rows.append(row)
        print(name, file=sys.stderr)
    table = pd.DataFrame(rows).drop(columns="power, naive").groupby(["design", "data"]).mean()
    for means in (table, table.groupby("design").mean()):
        means = means.assign(ratio=means["power, ours"] / means["power, SciPy"])
        print(means.round(3).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
