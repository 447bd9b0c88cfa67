"""A smoke test of reproductions/text_paper.py."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

REPRODUCTIONS_DIRECTORY = Path(__file__).parents[2] / "reproductions"


@pytest.mark.slow
@pytest.mark.needs("wordnet")
def test_quick_run_writes_every_figure_and_table(real_data, cli, monkeypatch):
    monkeypatch.syspath_prepend(REPRODUCTIONS_DIRECTORY)
    script = runpy.run_path(str(REPRODUCTIONS_DIRECTORY / "text_paper.py"))
    original_run = subprocess.run

    def run_in_process(command, **options):
        """Run featsift commands in this process, because startup takes longer than the steps."""
        if command[1:3] != ["-m", "featsift"]:
            return original_run(command, **options)
        return subprocess.CompletedProcess(command, 0, cli(*command[3:]).stdout)

    monkeypatch.setattr(subprocess, "run", run_in_process)
    monkeypatch.setattr(sys, "argv", ["", str(real_data), "--out=.", "--quick", "--jobs=1"])
    script["main"]()

    claims = {
        claim["text"]: claim["holds"] for claim in json.loads(Path("claims.json").read_text())
    }
    assert claims["2.2 Task 46 gains at 0.5%"] is True
    assert claims["3.2 Movie Reviews: the Outlier Count is above that of 95% of the tasks"] is True
    assert claims["3.1 Reuters"] is None
    report = Path("report.md").read_text()
    assert all(part in report for part in ("Table 1", "Table 2", "RBF kernel", "Pearson's r"))
    assert len(list(Path().glob("figure-?.png"))) == report.count("![") == 9
