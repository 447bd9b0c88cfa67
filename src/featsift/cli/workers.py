"""Construction of a command's worker pool from its options."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from featsift.cli.console import open_progress_display

if TYPE_CHECKING:
    from featsift.execution.workers import WorkerPool


@contextmanager
def open_workers(jobs: int, cluster: str | None, quiet: bool) -> Iterator[WorkerPool]:
    """Yield a `WorkerPool` with a progress display, checkpoints and the optional `cluster`."""
    from featsift.execution.checkpoints import open_checkpoint_store
    from featsift.execution.cluster import connect_cluster
    from featsift.execution.workers import WorkerPool
    from featsift.kernels import report_jit_compilation

    worker_count = WorkerPool(jobs).worker_count
    with ExitStack() as stack:
        # JIT compilation triggers many full garbage collections. Exclude the imported modules.
        gc.freeze()
        stack.callback(gc.unfreeze)
        progress = stack.enter_context(open_progress_display(quiet))
        stack.enter_context(report_jit_compilation(progress))
        checkpoint_store = stack.enter_context(open_checkpoint_store(progress))
        connected_cluster = (
            stack.enter_context(connect_cluster(cluster, worker_count, progress))
            if cluster
            else None
        )
        yield WorkerPool(worker_count, progress, connected_cluster, checkpoint_store)
