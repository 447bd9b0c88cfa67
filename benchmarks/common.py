"""Data loading and timing helpers that the benchmarks share."""

import json
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import featsift

warnings.simplefilter("ignore", featsift.DataWarning)


def get_data_directory() -> Path:
    """Return the directory that FEATSIFT_DATA names, or exit if it is not set."""
    if "FEATSIFT_DATA" not in os.environ:
        sys.exit("Set FEATSIFT_DATA to the data directory: see docs/evidence/reproductions.md.")
    return Path(os.environ["FEATSIFT_DATA"])


def load_weka_tasks():
    """Yield the name, stored WEKA results, data set and fold indices of each UCI task."""
    for file in sorted((get_data_directory() / "weka-reference").glob("*.json")):
        weka = json.loads(file.read_text())
        data = featsift.load(get_data_directory() / "uci" / weka["file"], weka["class_name"])
        data = replace(data, table=data.table.drop_columns(weka["removed_attributes"]))
        yield file.stem, weka, data, np.array(list(weka["cv_folds_seed1"]), dtype=int)


def print_timings(rows: Iterable[tuple[str, str, float, float]]) -> None:
    """Print rows of task, baseline name, featsift's seconds and the baseline's seconds."""
    for task, baseline, featsift_seconds, baseline_seconds in rows:
        print(
            f"{task}: {featsift_seconds:.4f} s; {baseline}: {baseline_seconds:.4f} s; "
            f"{baseline_seconds / featsift_seconds:.2f} times as fast"
        )


def measure_seconds(
    function: Callable[[], object], repeat_count: int = 5, warm_up: bool = True
) -> float:
    """Return the minimum wall time of `repeat_count` single-threaded calls of `function`.

    With `warm_up`, an untimed call first compiles code and fills caches.
    """
    with threadpool_limits(1):
        if warm_up:
            function()
        durations = []
        for _ in range(repeat_count):
            start = time.perf_counter()
            function()
            durations.append(time.perf_counter() - start)
    return min(durations)
