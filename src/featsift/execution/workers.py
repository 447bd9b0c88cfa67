"""Task execution in the calling thread, threads, processes or a cluster, with identical results."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import ThreadpoolController

from featsift.errors import InputError, format_option
from featsift.execution.checkpoints import CheckpointStore
from featsift.execution.cluster import Cluster
from featsift.processes import start_parent_watchdog
from featsift.progress import NULL_PROGRESS, Progress

type TaskFunction[T] = Callable[[Any, Any, Progress], T]
"""A picklable function of the shared data, one task and a progress receiver."""

_MAX_ATTEMPT_COUNT = 3


@dataclass(frozen=True)
class WorkerPool:
    """The execution settings of a run: parallelism, progress, cluster and checkpoints."""

    n_jobs: int | None = 1
    progress: Progress = NULL_PROGRESS
    cluster: Cluster | None = None
    checkpoint_store: CheckpointStore | None = None

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or not self.n_jobs):
            raise InputError(
                f"The number of jobs must be 1 or more, or -1 for all; got {self.n_jobs!r}."
            )

    @property
    def worker_count(self) -> int:
        """The number of tasks that run concurrently."""
        if self.cluster:
            return self.cluster.get_thread_count()
        n_jobs = int(self.n_jobs or 1)
        return n_jobs if n_jobs > 0 else max(cpu_count() + 1 + n_jobs, 1)

    def map[T](
        self, function: TaskFunction[T], shared: Any, tasks: Iterable[Any], **options: Any
    ) -> list[T]:
        """Return the results of `imap` as a list."""
        return list(self.imap(function, shared, tasks, **options))

    def imap[T](
        self,
        function: TaskFunction[T],
        shared: Any,
        tasks: Iterable[Any],
        steps_per_task: int = 1,
        use_processes: bool = False,
        should_checkpoint: Callable[[T], bool] | None = None,
    ) -> Iterator[T]:
        """Yield the result of each of `tasks` in order. `tasks` is consumed lazily.

        Each task advances the progress by `steps_per_task`. Set `use_processes` for tasks that hold
        the GIL. If `should_checkpoint` is given, results are looked up in the checkpoint store, and
        new results for which it returns True are stored.
        """
        store = self.checkpoint_store if should_checkpoint else None
        scope_key = store.compute_key(function.__qualname__, shared) if store else ""
        runner = _TaskRunner(self, function, shared, steps_per_task, use_processes)

        def get_result(task: Any) -> T:
            if store is None or should_checkpoint is None:
                return runner.run_task(task)
            key = store.compute_key(scope_key, task)
            if (result := store.read_result(key)) is not None:
                self.progress.advance(steps_per_task)
            elif should_checkpoint(result := runner.run_task(task)):
                store.write_result(key, result)
            return result

        with limit_blas_threads(), closing(runner):
            # One extra thread keeps remote workers busy while the next task is transferred.
            thread_count = self.worker_count + (runner.is_remote and self.worker_count > 1)
            # Unlike a generator, map() would silently stop if a task raised StopIteration.
            sequential_results = (get_result(task) for task in tasks)
            yield from (
                _map_in_threads(get_result, tasks, thread_count)
                if thread_count > 1
                else sequential_results
            )


class _TaskRunner:
    """Runs a task on the cluster, in this process or in a subprocess, and waits for it."""

    def __init__(
        self,
        workers: WorkerPool,
        function: TaskFunction[Any],
        shared: Any,
        steps_per_task: int,
        use_processes: bool,
    ):
        self._workers = workers
        self._function = function
        self._shared = shared
        self._steps_per_task = steps_per_task
        self._process_count = workers.worker_count - 1 if use_processes else 0
        self._local_execution_lock = threading.Lock()
        self._pool_lock = threading.Lock()
        self._pool: Any = None
        self._is_closed = False
        self.is_remote = bool(workers.cluster or self._process_count)

    def run_task(self, task: Any) -> Any:
        workers = self._workers
        if workers.cluster:
            result = workers.cluster.run_task(_run_in_worker, self._function, self._shared, task)
        elif not self._process_count:
            return self._function(self._shared, task, workers.progress)
        elif self._local_execution_lock.acquire(blocking=False):
            try:
                return self._function(self._shared, task, workers.progress)
            finally:
                self._local_execution_lock.release()
        else:
            result = self._run_in_subprocess(task)
        workers.progress.advance(self._steps_per_task)
        return result

    def _run_in_subprocess(self, task: Any) -> Any:
        # The pool is private, because the calling program may use joblib's global executor.
        broken_pool = None
        for _ in range(_MAX_ATTEMPT_COUNT):
            with self._pool_lock:
                if self._is_closed:
                    raise CancelledError
                if self._pool in (None, broken_pool):
                    self._pool = ProcessPoolExecutor(
                        self._process_count,
                        initializer=start_parent_watchdog,
                        initargs=(os.getpid(),),
                    )
                pool = self._pool
            try:
                return pool.submit(_run_in_worker, self._function, self._shared, task).result()
            except BrokenExecutor:
                broken_pool = pool
                self._workers.progress.log_message("A worker process died; retrying its task.")
        raise InputError(
            "Worker processes crashed repeatedly, possibly from lack of memory. "
            f"Use {format_option('jobs', 1, python_name='n_jobs')}."
        )

    def close(self) -> None:
        with self._pool_lock:
            self._is_closed = True
            if self._pool:
                self._pool.shutdown(kill_workers=True)


def _run_in_worker[T](function: TaskFunction[T], shared: Any, task: Any) -> T:
    # The limit is not restored, because another thread of this worker may be running a task.
    _get_threadpool_controller().limit(limits=1)
    return function(shared, task, NULL_PROGRESS)


def _map_in_threads[T](
    get_result: Callable[[Any], T], tasks: Iterable[Any], thread_count: int
) -> Iterator[T]:
    """Yield `get_result(task)` for each of `tasks` in order, with bounded read-ahead.

    joblib.Parallel would run ahead of a slow consumer, and ThreadPoolExecutor would delay Ctrl-C.
    """
    pending: deque[Future[T]] = deque()
    free_slots = threading.Semaphore(thread_count)

    def run_task(task: Any, future: Future[T]) -> None:
        try:
            future.set_result(get_result(task))
        except BaseException as error:  # An uncaught SystemExit would block the caller forever.
            future.set_exception(error)
        free_slots.release()

    for task in tasks:
        free_slots.acquire()
        pending.append(Future())
        threading.Thread(target=run_task, args=(task, pending[-1]), daemon=True).start()
        while pending and pending[0].done():
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. More would oversubscribe the cores and make floating-point sums
    depend on the thread count.
    """
    with _get_threadpool_controller().limit(limits=1):
        yield
