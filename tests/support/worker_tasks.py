"""Task functions for worker processes, which cannot import a test module by name."""

import os
import signal
import time


def square_or_kill_worker(shared, task, progress):
    parent, marker = shared
    if os.getpid() == parent:
        time.sleep(0.05)
    elif task > 0 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return task * task
