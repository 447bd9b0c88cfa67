"""Measure the wall time of whole commands: startup, default runs, scaling and two cores."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import get_data_directory
from streaming import write_csv

TASK = "techtc100/Exp_14630_20186"
BASELINE_SCRIPT = Path(__file__).with_name("peer_scripts.py")
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"
)


@dataclass(order=True)
class ProcessUsage:
    """The wall time, peak memory and standard output of a process."""

    seconds: float
    megabytes: float
    output: bytes


def run_python(*arguments, repeat_count=1, **variables):
    """Return the fastest of `repeat_count` runs of Python, each in an empty directory."""

    def run_once():
        command = [sys.executable, *map(str, arguments)]
        start = time.perf_counter()
        environment = os.environ | SINGLE_THREAD_ENVIRONMENT | variables
        with (
            TemporaryDirectory() as directory,
            subprocess.Popen(
                command, stdout=subprocess.PIPE, cwd=directory, env=environment
            ) as child,
        ):
            output = child.stdout.read()
            (_, status, usage) = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"Failed: {command}")
        kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
        return ProcessUsage(time.perf_counter() - start, kilobytes / 1024, output)

    return min(run_once() for _ in range(repeat_count))


def run_featsift(data, **options):
    return run_python("-m", "featsift", "run", data, "--jobs", 1, "--quiet", **options)


def measure_startup():
    import_seconds = run_python("-c", "import sklearn.svm", repeat_count=5).seconds
    help_seconds = run_python("-m", "featsift", "--help", repeat_count=5).seconds
    rows = [("`featsift --help`", "`import sklearn.svm`", help_seconds, import_seconds)]
    for name, data in {
        "a TechTC task": get_data_directory() / TASK,
        "a table": "example:wine",
    }.items():
        with TemporaryDirectory() as cache:
            cold, warm = (run_featsift(data, NUMBA_CACHE_DIR=cache).seconds for _ in range(2))
        description = (
            f"Compiling, in the first `run` on {name} (cold {cold:.1f} s, warm {warm:.1f} s)"
        )
        rows.append((description, "`import sklearn.svm`", cold - warm, import_seconds))
    return rows


def measure_default_runs():
    task = get_data_directory() / TASK
    newsgroups = get_data_directory() / "20_newsgroups"
    featsift_usage = run_featsift(task, repeat_count=4)
    baseline_usage = run_python(BASELINE_SCRIPT, "grid", task, repeat_count=3)
    rows = [
        (
            "Default `run`, a TechTC task",
            "a script of one GridSearchCV",
            *get_usage_columns(featsift_usage, baseline_usage),
        )
    ]
    featsift_usage = run_featsift(newsgroups)
    baseline_usage = run_python(BASELINE_SCRIPT, "cv", newsgroups)
    baseline_usage.seconds = float(baseline_usage.output)
    baseline = "one 4-fold cross-validation of TfidfVectorizer and LinearSVC"
    return [
        *rows,
        (
            "Default `run`, 20 Newsgroups",
            baseline,
            *get_usage_columns(featsift_usage, baseline_usage),
        ),
    ]


def measure_parallel_speedup():
    tasks = sorted(get_data_directory().glob("techtc100/Exp_*"))
    command = ["-m", "featsift", "compare", "--folds", 4, "--json", "--quiet"]
    run_python(*command, tasks[0])
    serial, parallel = (run_python(*command, *tasks, "--jobs", jobs) for jobs in (1, 2))
    if serial.output != parallel.output:
        sys.exit("One job and two gave different results.")
    return [("`compare`, 100 TechTC tasks, 2 jobs", "1 job", parallel.seconds, serial.seconds)]


def get_usage_columns(featsift_usage, baseline_usage):
    return (
        featsift_usage.seconds,
        baseline_usage.seconds,
        featsift_usage.megabytes,
        baseline_usage.megabytes,
    )


def write_table(path, column_count, row_count=200):
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        print(*(f"g{column}" for column in range(column_count)), "label", sep=",", file=file)
        for row in range(row_count):
            values = rng.normal(size=column_count) + (np.arange(column_count) < 10) * (row % 2)
            print(*values.round(3).tolist(), "ab"[row % 2], sep=",", file=file)


def measure_scaling():
    rows = []
    for unit, write, size in (("documents", write_csv, 20_000), ("columns", write_table, 10_000)):
        with TemporaryDirectory() as directory:
            write(small := Path(directory, "small.csv"), size)
            write(large := Path(directory, "large.csv"), 10 * size)
            before = run_featsift(small)
            after = run_featsift(large)
        rows.append(
            (f"Default `run`, {10 * size:,} {unit}", f"{size:,}", *get_usage_columns(after, before))
        )
    return rows


def run_benchmark():
    """Return the timing rows for `performance.py`."""
    return [
        *measure_startup(),
        *measure_default_runs(),
        *measure_scaling(),
        *measure_parallel_speedup(),
    ]


BENCHMARKS = {
    "start_up": measure_startup,
    "default_runs": measure_default_runs,
    "growth": measure_scaling,
    "two_cores": measure_parallel_speedup,
    "measure": run_benchmark,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or ["measure"]:
        print(*BENCHMARKS[name](), sep="\n")
