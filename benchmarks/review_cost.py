"""Measure the CPU overhead of q-values in `rank` and `run`, and of permutation importance.

python benchmarks/review_cost.py [rank | SET...]
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from common import get_data_directory
from scipy.io import savemat

from featsift.cli.main import main
from featsift.diagnostics.permutation_importance import PermutationImportance
from featsift.features.univariate_tests import UnivariateTests
from featsift.search.fold import Fold
from featsift.workflows.rank import ranked_features
from featsift.workflows.run import feature_diagnostics

DATASETS = (
    "covid_proteomics",
    "ad_csf_proteins",
    "mlc_churn",
    "heloc",
    "riboflavin",
    "ames",
    "trec",
)
seconds_by_stack = Counter()
active_categories = []


def instrument_function(owner, name, category):
    """Patch attribute `name` of `owner` to record its CPU time under `category`."""
    function = getattr(owner, name)

    def call_with_timing(*arguments, **options):
        active_categories.append(category)
        start = time.process_time()
        result = function(*arguments, **options)
        if active_categories.count(category) == 1:  # Nested calls are already included.
            seconds_by_stack[tuple(dict.fromkeys(active_categories))] += time.process_time() - start
        active_categories.pop()
        return result

    setattr(owner, name, call_with_timing)


def time_command(*arguments):
    """Return the CPU seconds and the JSON output of a featsift command."""
    seconds_by_stack.clear()
    start = time.process_time()
    result = CliRunner().invoke(main, [*map(str, arguments), "--jobs", "1", "--json"])
    assert result.exit_code == 0, result.output
    return time.process_time() - start, result.stdout


def measure_rank_overhead(directory):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 100_000)).round(3)
    y = np.arange(200) % 2
    savemat(directory / "small.mat", {"X": X[:, :50], "Y": y[:, None]})
    savemat(directory / "wide.mat", {"X": X, "Y": y[:, None]})
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(directory / "wide.csv", index=False)
    time_command("rank", directory / "small.mat")
    for file in ("wide.mat", "wide.csv"):
        total_seconds, _ = time_command("rank", directory / file, "--no-stream", "--top", 20)
        ratio = total_seconds / (total_seconds - seconds_by_stack["q",])
        print(f"{file}: {total_seconds:.1f} s, {ratio:.2f} times the time without q-values")


def measure_run_overhead(directory, names):
    index = pd.read_csv(get_data_directory() / "suite" / "index.csv", index_col="name")
    time_command("run", "example:wine", "--out", directory / "out")
    for name in names:
        file = get_data_directory() / "suite" / f"{name}.csv.gz"
        target = index.loc[name, "target"]
        total_seconds, output = time_command(
            "run", file, "--target", target, "--out", directory / "out"
        )
        # The stability analysis needs the same selections, so they are no extra cost.
        shared_seconds = seconds_by_stack["loss", "selection"] * ('"stability": {' in output)
        importance_seconds = seconds_by_stack["loss",] - shared_seconds
        q_value_seconds = seconds_by_stack["q",]
        measured_count = output.count('"loss_without"')
        selected_count = output.count('"stand_ins"')
        base_seconds = total_seconds - importance_seconds - q_value_seconds
        print(
            f"{name}: {total_seconds:.1f} s; permutation importance adds "
            f"{importance_seconds / base_seconds:.1%} for {measured_count} "
            f"of {selected_count} features, q-values {q_value_seconds / base_seconds:.1%}",
            flush=True,
        )


if __name__ == "__main__":
    for owner, name in (
        (UnivariateTests, "from_data"),
        (ranked_features, "build_ranked_features"),
        (feature_diagnostics, "_run_univariate_tests"),
    ):
        instrument_function(owner, name, "q")
    for name in ("from_model", "predict_splits", "compute_importances"):
        instrument_function(PermutationImportance, name, "loss")
    for name in ("__init__", "fit_reducer"):
        instrument_function(Fold, name, "selection")
    with tempfile.TemporaryDirectory() as temporary_directory:
        if sys.argv[1:] in ([], ["rank"]):
            measure_rank_overhead(Path(temporary_directory))
        if sys.argv[1:] != ["rank"]:
            measure_run_overhead(Path(temporary_directory), sys.argv[1:] or DATASETS)
