"""Run every speed benchmark with its baselines, and update docs/evidence/performance.md.

python benchmarks/performance.py [MODULE ...]     MODULE limits the update to its table
"""

import importlib
import multiprocessing
import os
import platform
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

import psutil

PAGE_PATH = Path(__file__).parents[1] / "docs" / "evidence" / "performance.md"
LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "pandas", "fast-select")


def format_number(value):
    """Return `value` with three significant digits."""
    return f"{float(f'{value:.3g}'):,g}"


def format_speed_table(rows):
    """Return `rows` as a Markdown table.

    A row holds the task, the baseline's name, featsift's seconds and the baseline's seconds,
    optionally followed by the peak megabytes of both.
    """
    has_memory = any(len(row) > 4 for row in rows)
    header = ["Job", "Against", "featsift, s", "Other, s", "Other / featsift"]
    lines = [header + ["Peak MB, featsift / other"] * has_memory]
    lines.append(["---"] * 2 + ["--:"] * (len(lines[0]) - 2))
    for task, baseline, featsift_seconds, baseline_seconds, *peaks in rows:
        memory = " / ".join(f"{peak:,.0f}" for peak in peaks)
        lines.append(
            [
                task,
                baseline,
                *map(
                    format_number,
                    (featsift_seconds, baseline_seconds, baseline_seconds / featsift_seconds),
                ),
            ]
            + [memory] * has_memory
        )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def describe_machine():
    """Return the hardware and the library versions as text."""
    cpu_info = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    model = re.search(r"model name\s*: (.*)", cpu_info)
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, {platform.system()}. "
        f"Python {platform.python_version()}, "
        + ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
        + "."
    )


def render_section(name):
    """Run the benchmark module `name`, and return the text of its section."""
    return (
        describe_machine()
        if name == "machine"
        else format_speed_table(importlib.import_module(name).run_benchmark())
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or re.findall(r"<!-- (\w+) -->", PAGE_PATH.read_text()):
        # Each benchmark gets a new process, so it inherits no memory or warm cache.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            text = executor.submit(render_section, name).result()
        print(text, end="\n\n", flush=True)
        before, marker, rest = PAGE_PATH.read_text().partition(f"<!-- {name} -->")
        PAGE_PATH.write_text(f"{before}{marker}\n{text}\n{rest[rest.index(f'<!-- /{name} -->') :]}")
