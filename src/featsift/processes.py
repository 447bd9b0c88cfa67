"""The lifetime of worker processes."""

import os
import threading
import time
from contextlib import suppress

import psutil

_POLL_INTERVAL_SECONDS = 0.2


def start_parent_watchdog(parent_pid: int) -> None:
    """Pool initializer that exits this worker once the process `parent_pid` has terminated.

    A parent that receives SIGKILL cannot shut its pool down, so each worker has to check.
    """
    threading.Thread(target=_exit_after_parent, args=(parent_pid,), daemon=True).start()


def _exit_after_parent(parent_pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        # `Process.wait` would block for as long as the parent is an unreaped zombie.
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_INTERVAL_SECONDS)
    os._exit(1)
