"""Measure the peak memory of `rank` at ten times the documents, with a fixed vocabulary."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

ROW_COUNTS = (20_000, 200_000)
VOCABULARY_SIZE = 20_000
DOCUMENT_LENGTH = 100


def generate_rows(row_count):
    """Yield the class and the Zipf-distributed word indices of each row."""
    rng = np.random.default_rng(0)
    for row in range(row_count):
        yield row % 2, (VOCABULARY_SIZE ** rng.random(DOCUMENT_LENGTH)).astype(int) + row % 2


def format_document(words):
    return "w" + " w".join(map(str, words.tolist()))


def write_class_directories(path, row_count):
    for label in "01":
        (path / label).mkdir(parents=True)
    for row, (label, words) in enumerate(generate_rows(row_count)):
        (path / str(label) / f"{row}.txt").write_text(format_document(words))


def write_csv(path, row_count):
    with path.open("w") as file:
        file.write("text,label\n")
        file.writelines(
            f"{format_document(words)},{label}\n" for label, words in generate_rows(row_count)
        )


def write_svmlight(path, row_count):
    with path.open("w") as file:
        for label, words in generate_rows(row_count):
            file.write(f"{label} {':1 '.join(map(str, np.unique(words).tolist()))}:1\n")


def run_rank(path, flag):
    """Return a hash of the ranking, and the peak megabytes and CPU seconds of the process."""
    command = [sys.executable, "-m", "featsift", "rank", path, flag, "--json", "-q", "--jobs", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        features = json.load(process.stdout)["features"]
        usage = os.wait4(process.pid, 0)[2]
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return hash(str(features)), megabytes, usage.ru_utime + usage.ru_stime


def run_benchmark():
    """Return the timing rows for `performance.py`."""
    timing_rows = []
    sources = {
        "folders": write_class_directories,
        "corpus.csv": write_csv,
        "counts.svm": write_svmlight,
    }
    for name, write in sources.items():
        for row_count in (100, *ROW_COUNTS):  # The first run compiles the kernels.
            with TemporaryDirectory() as directory:
                write(path := Path(directory, name), row_count)
                pair = run_rank(path, "--stream"), run_rank(path, "--no-stream")
            rankings, megabytes, seconds = zip(*pair, strict=True)
            if len(set(rankings)) > 1:
                sys.exit(f"The rankings of {name} differ.")
            if row_count in ROW_COUNTS:
                timing_rows.append(
                    (f"{row_count:,} documents, {name}", "read whole", *seconds, *megabytes)
                )
    return timing_rows


if __name__ == "__main__":
    print(*run_benchmark(), sep="\n")
