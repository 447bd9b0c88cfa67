"""Results are independent of the execution backend and of interruptions."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
from distributed import LocalCluster
from support.datasets import QUICK_FLAGS, make_classification_data, make_mixed_frame
from support.worker_tasks import square_or_kill_worker

from featsift.execution import checkpoints
from featsift.execution.cluster import connect_cluster
from featsift.execution.workers import WorkerPool
from featsift.features.featurizer import FeatureOptions
from featsift.progress import NULL_PROGRESS
from featsift.search import racing, split_evaluation
from featsift.search.options import parse_search_options
from featsift.search.planner import build_search_plan
from featsift.workflows.preparation import prepare_data, to_dataset

GRID_FLAGS = ["--levels", "2,all", "--learners", "svm,knn", "--folds", "3", "--json"]


@pytest.fixture
def table_paths(tmp_path):
    for seed in range(6):
        frame, y = make_mixed_frame(60, seed)
        frame.assign(label=y).to_csv(tmp_path / f"set{seed}.csv", index=False)
    return sorted(tmp_path.glob("set*.csv"))


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        yield cluster.scheduler_address


@pytest.mark.slow
def test_serial_parallel_and_cluster_runs_write_identical_bytes(cli, table_paths, scheduler):
    backends = [["-j", 1], ["-j", 2], ["--cluster", scheduler]]
    assert (
        len(
            {
                cli("compare", *table_paths, *GRID_FLAGS, *backend_flags).stdout
                for backend_flags in backends
            }
        )
        == 1
    )
    outputs = set()
    for backend_flags in backends:
        cli("run", table_paths[0], *QUICK_FLAGS, "--out", "out", *backend_flags)
        outputs.add(tuple(file.read_bytes() for file in sorted(Path("out").iterdir())))
    assert len(outputs) == 1


@pytest.mark.slow
def test_local_cluster_uses_only_loopback(table_paths):
    script = (
        "import sys\n"
        "def guard(event, arguments):\n"
        "    address = arguments[1] if event in ('socket.connect', 'socket.bind') else None\n"
        "    if isinstance(address, tuple) and address[0] not in ('127.0.0.1', '::1'):\n"
        "        print('OUTSIDE', address, file=sys.stderr)\n"
        "        raise OSError('not loopback')\n"
        "sys.addaudithook(guard)\n"
        "from featsift.cli.main import main; main()"
    )
    arguments = ["compare", table_paths[0], *GRID_FLAGS, "--cluster", "local", "-j", "1"]
    process = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)
    assert b"OUTSIDE" not in process.stderr
    assert len(json.loads(process.stdout)["cells"]) == 4


@pytest.mark.parametrize("on_cluster", [False, True])
@pytest.mark.slow
def test_task_of_killed_worker_is_retried(tmp_path, on_cluster):
    def compute_squares(workers):
        shared = (os.getpid(), tmp_path / "died")
        return workers.map(square_or_kill_worker, shared, range(8), use_processes=True)

    if on_cluster:
        with connect_cluster("local", 2, NULL_PROGRESS) as cluster:
            results = compute_squares(WorkerPool(cluster=cluster))
    else:
        results = compute_squares(WorkerPool(2))
    assert (tmp_path / "died").exists()
    assert results == [task * task for task in range(8)]


def test_task_iterator_is_consumed_with_bounded_read_ahead():
    consumed = []
    release_event = threading.Event()
    threading.Timer(0.2, release_event.set).start()

    def run_task(shared, task, progress):
        consumed_count = (
            len(consumed) if release_event.is_set() else (time.sleep(0.05), len(consumed))[1]
        )
        release_event.wait()
        return task, consumed_count

    results = WorkerPool(2).map(
        run_task, None, (consumed.append(task) or task for task in range(50))
    )
    assert [task for task, _ in results] == list(range(50))
    assert results[0][1] <= 3


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("error", [ValueError, SystemExit, KeyboardInterrupt, StopIteration])
def test_task_exception_propagates_to_caller(error, n_jobs):
    def run_task(shared, task, progress):
        if task == 3:
            raise error

    with pytest.raises(RuntimeError if error is StopIteration else error):
        WorkerPool(n_jobs).map(run_task, None, range(8))


@pytest.fixture
def split_counter(monkeypatch):
    """Count the evaluated splits, and raise KeyboardInterrupt when the count reaches `stop`."""
    state = SimpleNamespace(count=0, stop=None)

    def count_and_evaluate(*arguments):
        state.count += 1
        if state.count == state.stop:
            raise KeyboardInterrupt
        return split_evaluation.evaluate_split(*arguments)

    monkeypatch.setattr(checkpoints, "CHECKPOINT_DELAY_SECONDS", 0)
    monkeypatch.setattr(racing, "evaluate_split", count_and_evaluate)
    return state


@pytest.mark.parametrize("change", [None, "data", "plan", "version"])
def test_run_resumes_only_if_inputs_are_unchanged(
    cli, table_paths, split_counter, monkeypatch, change
):
    command = ["run", table_paths[0], *QUICK_FLAGS, "--json", "-j", 1]
    split_counter.stop = 4
    cli(*command, status=130)
    if change == "data":
        frame = pd.read_csv(table_paths[0])
        frame.loc[0, "noise"] += 1
        frame.to_csv(table_paths[0], index=False)
    elif change == "plan":
        command += ["--term-weights", "binary"]
    elif change == "version":
        monkeypatch.setattr(checkpoints, "get_source_hash", lambda: "the next release")
    split_counter.count = 0
    split_counter.stop = None
    second = cli(*command)
    second_count = split_counter.count
    split_counter.count = 0
    assert ("Resuming" in second.stderr) == (change is None)
    third = cli(*command)
    assert second_count == split_counter.count - (0 if change else 3)
    assert third.stdout == second.stdout
    assert "Resuming" not in third.stderr


@pytest.mark.slow
def test_killed_comparison_resumes_despite_corrupt_checkpoint(
    cli, table_paths, isolated_cache_directory
):
    script = (
        "import os\n"
        "from featsift.execution import checkpoints\n"
        "checkpoints.CHECKPOINT_DELAY_SECONDS = 0\n"
        "write = checkpoints.CheckpointStore.write_result\n"
        "def write_or_kill(self, *entry):\n"
        "    os.kill(os.getpid(), 9) if len(self._entries) == 3 else write(self, *entry)\n"
        "checkpoints.CheckpointStore.write_result = write_or_kill\n"
        "from featsift.cli.main import main; main()"
    )
    command = ["compare", *table_paths, *GRID_FLAGS, "-j", "1"]
    expected = cli(*command).stdout
    assert subprocess.run([sys.executable, "-c", script, *command]).returncode == -9
    entries = list((isolated_cache_directory / "journal").iterdir())
    assert len(entries) == 3
    entries[0].write_bytes(entries[0].read_bytes()[:50])
    resumed = cli(*command)
    assert "Resuming" in resumed.stderr
    assert resumed.stdout == expected


def test_content_hash_covers_inputs_and_ignores_caches():
    def prepare_training_data(X, y, groups=None):
        return prepare_data(to_dataset(X, y, groups), FeatureOptions()).train_data

    X, y = make_classification_data()
    first = prepare_training_data(X, y)
    plan = build_search_plan(prepare_training_data(X, y), parse_search_options())
    before = checkpoints.compute_content_hash([first, plan])
    first.features.get_sorted_columns()
    assert checkpoints.compute_content_hash([first, plan]) == before
    others = [
        [prepare_training_data(X + 1e-12, y), plan],
        [prepare_training_data(X, 1 - y), plan],
        [prepare_training_data(X, y, [row // 2 for row in range(len(y))]), plan],
        [first, replace(plan, seed=1)],
        [first, build_search_plan(first, parse_search_options(learners="svm:C=2"))],
        [first, build_search_plan(first, parse_search_options(learners="svm:C=3"))],
    ]
    assert len({before, *map(checkpoints.compute_content_hash, others)}) == 7


def test_plan_exceeding_memory_is_rejected_before_evaluation(cli, table_paths, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100))
    monkeypatch.setattr(racing, "evaluate_split", None)
    assert "GB of memory" in cli("run", table_paths[0], status=2).stderr


def test_invalid_cluster_address_is_rejected(cli, table_paths):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"x://127.0.0.1:{server.getsockname()[1]}"
        result = cli("run", table_paths[0], "--cluster", address, status=2)
    assert "No Dask scheduler" in result.stderr
