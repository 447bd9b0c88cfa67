"""Shared fixtures, and the `needs` marker for optional external programs."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from featsift.cli.main import main
from featsift.errors import InputError
from featsift.features.sources import wordnet

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def has_wordnet():
    try:
        database = wordnet._find_database(None)
    except InputError:
        return False
    return database.is_file() or (database / "index.noun").is_file()


IS_INSTALLED = {
    "chromium": lambda: shutil.which("chromium"),
    "graphviz": lambda: shutil.which("dot"),
    "spamassassin": lambda: shutil.which("spamassassin"),
    "weka": lambda: shutil.which("java") and Path("/usr/share/java/weka.jar").exists(),
    "wordnet": has_wordnet,
}


def pytest_addoption(parser):
    parser.addoption(
        "--programs",
        choices=["present", "absent"],
        help="Fail unless all optional programs are in this state. Skipped tests would hide it.",
    )


def pytest_configure(config):
    if expected := config.getoption("--programs"):
        mismatched = [
            name for name, check in IS_INSTALLED.items() if bool(check()) != (expected == "present")
        ]
        if mismatched:
            raise pytest.UsageError(f"These programs are not {expected}: {', '.join(mismatched)}")


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        for program in mark.args:
            if not IS_INSTALLED[program]():
                pytest.skip(f"{program} is not installed")


@pytest.fixture(autouse=True)
def isolated_cache_directory(tmp_path_factory, monkeypatch):
    cache_directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache_directory))
    return cache_directory / "featsift"


@pytest.fixture(scope="session")
def real_data():
    if "FEATSIFT_DATA" not in os.environ:
        pytest.skip("FEATSIFT_DATA does not name the directory of real data")
    return Path(os.environ["FEATSIFT_DATA"]).resolve()


@dataclass
class CommandResult:
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Return a function that runs a command in a temporary directory and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert "failed-cell" not in result.stderr
        return CommandResult(result.exit_code, result.stdout, result.stderr)

    return run_command


@pytest.fixture
def run_cli_subprocess(tmp_path):
    """Return a function that runs a command in a subprocess, after the statements in `before`."""

    def run_command(*arguments, before="", status=0, stdin=None):
        script = f"{before}\nfrom featsift.cli.main import main\nmain()"
        command = [sys.executable, "-c", script, *map(str, arguments)]
        process = subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, text=True)
        assert process.returncode == status, process.stderr
        return CommandResult(process.returncode, process.stdout, process.stderr)

    return run_command
