"""A smoke test of reproductions/tables_paper.py."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support.datasets import make_classification_data

SCRIPT = Path(__file__).parents[2] / "reproductions/tables_paper.py"


def run_reproduction(data_directory):
    command = [
        sys.executable,
        SCRIPT,
        data_directory,
        "--out",
        data_directory / "out",
        "--quick",
        "--jobs=1",
    ]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_quick_run_writes_every_table_and_figure(tmp_path):
    failed_process = run_reproduction(tmp_path)
    assert failed_process.returncode
    assert "There is no file" in failed_process.stderr

    # The "mail" is perfectly separable, and the "molecules" are noise.
    for name, shift in [("mail/rules.csv.gz", 20), ("pgp/descriptors.csv", 0)]:
        X, y = make_classification_data(80, 12, shift=shift)
        (tmp_path / name).parent.mkdir()
        pd.DataFrame(X).add_prefix("f").assign(label=y).to_csv(tmp_path / name, index=False)
    process = run_reproduction(tmp_path)
    assert process.returncode == 0, process.stderr

    tables = (tmp_path / "out/report.md").read_text().split("### Table ")[1:]
    assert [table[0] for table in tables] == list("123456")
    for selection_mode in ("on all rows (as in the paper)", "inside the folds"):
        assert f"{selection_mode} | 100.00 (" in tables[1]
        assert f"{selection_mode} | 100.00" not in tables[4]
    assert len(list(tmp_path.glob("out/figure-[1-4].png"))) == 4
    claims = json.loads((tmp_path / "out/claims.json").read_text())
    assert {claim["text"][0] for claim in claims} == set("1234")
