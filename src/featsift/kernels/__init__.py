"""Numba kernels, which take and return arrays.

A kernel calls only helpers from its own file, because Numba's cache does not detect changes in
other files. It takes one dtype and layout per argument, so that it is compiled once. Numba compiles
NumPy's constructors again for each dtype and shape, so the kernels of the default plan receive most
of their scratch arrays from Python.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from numba.core import event

from featsift.progress import Progress


def jit_kernel(
    function: Callable[..., Any], *, reorder_sums: bool = False, is_helper: bool = False
) -> Callable[..., Any]:
    """Compile `function` on its first call, with a disk cache if a cache directory is writable."""
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract"} if reorder_sums else False,
        "no_cfunc_wrapper": True,
        "no_cpython_wrapper": is_helper,
    }
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the package nor the user's cache directory is writable.
        return numba.njit(**options)(function)


def jit_simd_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` with reassociation of sums, which enables SIMD instructions."""
    return jit_kernel(function, reorder_sums=True)


def jit_helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` without a Python wrapper. It compiles faster; only kernels can call it."""
    return jit_kernel(function, is_helper=True)


def jit_simd_helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` as `jit_helper` does, with reassociation of sums."""
    return jit_kernel(function, reorder_sums=True, is_helper=True)


class _CompilationListener(event.Listener):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._has_logged = False

    def on_start(self, compilation: event.Event) -> None:
        if not self._has_logged:
            self._has_logged = True
            self._progress.log_message(
                "Compiling for this machine. Each method needs that only once."
            )

    def on_end(self, compilation: event.Event) -> None:
        pass


@contextmanager
def report_jit_compilation(progress: Progress) -> Iterator[None]:
    """Log one message to `progress` if Numba compiles anything inside the context."""
    with event.install_listener("numba:compile", _CompilationListener(progress)):
        yield
