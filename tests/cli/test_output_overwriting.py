"""`--out` replaces only previous results, and only after a complete run."""

from pathlib import Path

import pytest
from support.datasets import QUICK_FLAGS

from featsift.learners.svm import LinearSVM

RUN_ARGUMENTS = ["run", "example:iris", *QUICK_FLAGS, "--levels", 2, "--jobs", 1, "--out"]


def read_directory(directory):
    return {file.name: file.read_bytes() for file in Path(directory).iterdir()}


@pytest.mark.parametrize("name", ["features.csv", "report.html", "result.json"])
def test_out_does_not_overwrite_user_file(cli, name):
    Path(name).write_text("mine")
    assert "featsift did not write it" in cli(*RUN_ARGUMENTS, ".", status=2).stderr
    assert read_directory(".") == {name: b"mine"}


def test_out_replaces_only_previous_results(cli):
    Path("notes.txt").write_text("mine")
    cli(*RUN_ARGUMENTS, ".")
    before = read_directory(".")
    cli(*RUN_ARGUMENTS, ".", "--seed", 1)
    assert read_directory(".").keys() == before.keys()
    assert read_directory(".")["notes.txt"] == b"mine"
    assert read_directory(".")["result.json"] != before["result.json"]


@pytest.mark.parametrize(
    "method", ["predict_param_grid", "fit"], ids=["in the search", "in the final fit"]
)
def test_interrupt_in_kernel_exits_and_preserves_previous_results(cli, monkeypatch, method):
    cli("run", "example:iris", *QUICK_FLAGS, "--out", "out")
    before = Path("out/model.featsift").read_bytes()

    def raise_interrupt(*arguments):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr(LinearSVM, method, raise_interrupt)
    cli("run", "example:wine", *QUICK_FLAGS, "--out", "out", status=130)
    assert Path("out/model.featsift").read_bytes() == before
