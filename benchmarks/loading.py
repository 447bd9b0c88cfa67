"""Time the loading of a wide CSV against pandas.read_csv, and at ten times the rows or columns."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import featsift

ROW_COUNT = 300
COLUMN_COUNT = 20_000

# A subprocess isolates the peak memory of one load. ru_maxrss would include the parent's peak.
_LOAD_SCRIPT = """
import re, sys, time
from featsift import load
get_peak = lambda: int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1])
before = get_peak()
start = time.process_time()
load(sys.argv[1])
print(time.process_time() - start, get_peak() - before)
"""


def write_csv(file: Path, row_count: int, column_count: int) -> Path:
    """Write a two-class table of random numbers to `file`, and return `file`."""
    rng = np.random.default_rng(0)
    values = np.array([f"{value:.4f}" for value in rng.normal(size=50_000)], dtype=object)
    with file.open("w") as stream:
        print(*(f"g{column}" for column in range(column_count)), "class", sep=",", file=stream)
        for row in range(row_count):
            print(",".join(rng.choice(values, column_count)), "ab"[row % 2], sep=",", file=stream)
    return file


def measure_cpu_seconds(function) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def compare_with_pandas():
    with TemporaryDirectory() as directory:
        file = write_csv(Path(directory, "wide.csv"), ROW_COUNT, COLUMN_COUNT)
        loaders = {
            "featsift": lambda: featsift.load(file).X,
            "pandas.read_csv": lambda: pd.read_csv(file),
            "pandas.read_csv, low_memory=False": lambda: pd.read_csv(file, low_memory=False),
        }
        min_seconds = {
            name: min(measure_cpu_seconds(load) for _ in range(3)) for name, load in loaders.items()
        }
    featsift_seconds = min_seconds.pop("featsift")
    return [
        (f"Load a CSV of {ROW_COUNT} x {COLUMN_COUNT:,}", baseline, featsift_seconds, seconds)
        for baseline, seconds in min_seconds.items()
    ]


def measure_scaling():
    """Return the time and peak memory at ten times the rows or columns. This requires Linux."""

    def measure_load(row_count: int, column_count: int, repeat_count: int) -> np.ndarray:
        with TemporaryDirectory() as directory:
            file = write_csv(Path(directory, "wide.csv"), row_count, column_count)
            command = [sys.executable, "-c", _LOAD_SCRIPT, str(file)]
            runs = [subprocess.check_output(command).split() for _ in range(repeat_count)]
        return np.median(np.array(runs).astype(float), axis=0)

    seconds, kilobytes = measure_load(ROW_COUNT, COLUMN_COUNT, 3)
    rows = []
    for row_count, column_count in ((10 * ROW_COUNT, COLUMN_COUNT), (ROW_COUNT, 10 * COLUMN_COUNT)):
        scaled_seconds, scaled_kilobytes = measure_load(row_count, column_count, 1)
        task = f"Load a CSV of {row_count:,} x {column_count:,}"
        baseline = f"{ROW_COUNT} x {COLUMN_COUNT:,}"
        rows.append(
            (task, baseline, scaled_seconds, seconds, scaled_kilobytes / 1024, kilobytes / 1024)
        )
    return rows


def run_benchmark():
    """Return the timing rows for `performance.py`."""
    return compare_with_pandas() + measure_scaling()


if __name__ == "__main__":
    print(*run_benchmark(), sep="\n")
