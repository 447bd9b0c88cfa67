"""Task execution on a Dask cluster."""

import logging
import pickle
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from featsift.errors import InputError, format_per_interface
from featsift.execution.checkpoints import get_source_hash
from featsift.progress import Progress

LOCAL_CLUSTER_ADDRESS = "local"
_LOOPBACK_ADDRESS = "127.0.0.1"
_CONNECT_TIMEOUT_SECONDS = 10


class Cluster:
    """A Dask client that runs featsift tasks."""

    def __init__(self, client: Any, progress: Progress) -> None:
        self._client = client
        self._progress = progress
        self._lock = threading.Lock()
        self._shared: tuple[Any, Any] | None = None

    def get_thread_count(self) -> int:
        """Return the total number of worker threads, blocking until there is at least one."""
        while not (count := sum(self._client.nthreads().values())):
            self._progress.log_message("The cluster has no worker; waiting for one to join.")
            self._client.wait_for_workers(1)
        return count

    def run_task(
        self, invoke_task: Callable[..., Any], function: Any, shared: Any, task: Any
    ) -> Any:
        """Return `invoke_task(function, shared, task)`, computed on a worker."""
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        # Pickling first prevents Dask from traversing the objects for its own collections.
        payload = pickle.dumps((invoke_task, function, task))
        try:
            shared_future = self._submit_shared_data(shared)
            return self._client.submit(
                _run_on_worker, get_source_hash(), payload, shared_future, pure=False
            ).result()
        except KilledWorker:
            raise InputError(
                "A task repeatedly crashed its workers; give them more memory."
            ) from None
        except FutureCancelledError, OSError:
            raise InputError(
                "The cluster connection was lost. Rerun the command to resume."
            ) from None
        except ImportError as error:
            raise InputError(f"Install featsift on the scheduler and workers: {error}.") from None

    def _submit_shared_data(self, shared: Any) -> Any:
        """Return a future for `shared`. Unlike scattered data, it is recomputed if workers die."""
        with self._lock:
            if self._shared is None or self._shared[0] is not shared:
                shared_future = self._client.submit(pickle.loads, pickle.dumps(shared), pure=False)
                self._shared = shared, shared_future
            return self._shared[1]


def _run_on_worker(source_hash: str, payload: bytes, shared: Any) -> Any:
    if source_hash != get_source_hash():
        raise InputError("A worker has another version of featsift. Install the same everywhere.")
    invoke_task, function, task = pickle.loads(payload)
    return invoke_task(function, shared, task)


@contextmanager
def connect_cluster(address: str, local_worker_count: int, progress: Progress) -> Iterator[Cluster]:
    """Yield a connection to the scheduler at `address`. "local" starts a local cluster."""
    try:
        import dask
        from distributed import Client, LocalCluster
    except ImportError:
        option = format_per_interface(cli="--cluster", python="A cluster")
        raise InputError(f"{option} needs Dask: pip install 'dask[distributed]'.") from None

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Sending large graph")
        target = address
        if address == LOCAL_CLUSTER_ADDRESS:
            # The memory manager would drop each worker's copy of the data between stages.
            dask_config = {"distributed.scheduler.active-memory-manager.start": False}
            stack.enter_context(dask.config.set(dask_config))
            cluster = LocalCluster(
                n_workers=local_worker_count,
                threads_per_worker=1,
                host=_LOOPBACK_ADDRESS,
                dashboard_address=f"{_LOOPBACK_ADDRESS}:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
            target = stack.enter_context(cluster)
        try:
            client = Client(target, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except OSError, ValueError:
            raise InputError(
                f"No Dask scheduler answers at {address!r}. Give its address, such as "
                f"tcp://{_LOOPBACK_ADDRESS}:8786, or {LOCAL_CLUSTER_ADDRESS} to start one."
            ) from None
        yield Cluster(stack.enter_context(client), progress)
