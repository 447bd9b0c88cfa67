"""Worker processes exit with their parent."""

import signal
import subprocess
import sys
import time
from contextlib import suppress

import pandas as pd
import psutil
import pytest
from support.datasets import make_classification_data

TIMEOUT_SECONDS = 60
# The parent reports and blocks once a worker process has returned a result.
BLOCKING_COMPARE = """
import threading
from featsift.cli.main import main
from featsift.execution.workers import _TaskRunner

run_in_process = _TaskRunner._run_in_subprocess

def report_and_block(runner, task):
    run_in_process(runner, task)
    print("ready", flush=True)
    threading.Event().wait()

_TaskRunner._run_in_subprocess = report_and_block
main()
"""
IDLE_MOLECULE_POOL = """
import threading
from featsift.features.sources import molecules
from featsift.progress import NULL_PROGRESS

molecules._MIN_VALUES_FOR_PROCESSES = 0
molecules.compute_descriptors(["CCO"] * 200, ["MolWt"], 2, NULL_PROGRESS)
print("ready", flush=True)
threading.Event().wait()
"""


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def find_orphans(arguments, signal_number):
    """Signal the parent, leave it unreaped, and return the descendants that outlive the timeout."""
    command = [sys.executable, "-c", *arguments]
    children = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as parent:
        try:
            assert parent.stdout.readline().startswith("ready")
            children = psutil.Process(parent.pid).children(recursive=True)
            assert children
            parent.send_signal(signal_number)
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while any(map(is_alive, children)) and time.monotonic() < deadline:
                time.sleep(0.05)
            return list(filter(is_alive, children))
        finally:
            parent.kill()
            for child in filter(is_alive, children):
                child.kill()


@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGKILL"])
@pytest.mark.slow
def test_compare_leaves_no_orphans(tmp_path, signal_name):
    paths = [tmp_path / f"set{seed}.csv" for seed in range(6)]
    for seed, path in enumerate(paths):
        X, y = make_classification_data(40, 4, seed=seed)
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(path, index=False)
    options = ["--levels", "all", "--learners", "ridge", "--folds", "2", "--jobs", "2"]
    arguments = [BLOCKING_COMPARE, "compare", *paths, *options]
    assert find_orphans(arguments, signal.Signals[signal_name]) == []


@pytest.mark.slow
def test_molecule_descriptor_pool_leaves_no_orphans():
    pytest.importorskip("rdkit")
    assert find_orphans([IDLE_MOLECULE_POOL], signal.SIGKILL) == []
