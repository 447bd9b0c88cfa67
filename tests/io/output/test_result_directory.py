"""An output directory holds one complete result, and previous results are archived."""

import errno
import json
from operator import itemgetter
from pathlib import Path

import pandas as pd
import pytest
from support.datasets import QUICK_FLAGS, QUICK_OPTIONS, make_classification_data

import featsift

SMALL_RUN_FLAGS = [*QUICK_FLAGS, "--levels", 2, "--folds", 2, "--jobs", 1]
RANK_COMMAND = ["rank", "example:wine", "--jobs", 1]


def read_directory_files(directory):
    return {file.name: file.read_bytes() for file in Path(directory).iterdir() if file.is_file()}


def test_default_output_directory_archives_previous_results(cli):
    assert "earlier" not in cli("run", "example:iris", *SMALL_RUN_FLAGS).stdout
    first = read_directory_files("featsift-results")
    Path("featsift-results/notes.txt").write_text("mine")
    assert "featsift-results/earlier/1" in cli("run", "example:wine", *SMALL_RUN_FLAGS).stdout
    second = read_directory_files("featsift-results")
    assert second.pop("notes.txt") == b"mine"
    assert json.loads(second["result.json"])["data"]["name"] == "wine"
    assert (
        "featsift-results/earlier/2"
        in cli("run", "example:iris", *SMALL_RUN_FLAGS, "--json").stderr
    )
    assert [read_directory_files(f"featsift-results/earlier/{n}") for n in (1, 2)] == [
        first,
        second,
    ]


@pytest.mark.parametrize(
    "other", [RANK_COMMAND, ["compare", "example:wine", *SMALL_RUN_FLAGS]], ids=lambda c: c[0]
)
def test_results_of_different_commands_are_never_mixed(cli, other):
    run = ["run", "example:iris", *SMALL_RUN_FLAGS, "--out", "out"]
    cli(*other, "--out", "alone")
    cli(*run)
    run_files = read_directory_files("out")
    assert "out/earlier/1" in cli(*other, "--out", "out").stdout
    assert read_directory_files("out/earlier/1") == run_files
    assert read_directory_files("out").keys() == read_directory_files("alone").keys()
    cli(*run)
    assert read_directory_files("out").keys() == run_files.keys()
    assert read_directory_files("out/earlier/2").keys() == read_directory_files("alone").keys()
    assert "holds another result" in cli("report", "alone", "--out", "out", status=2).stderr


@pytest.mark.parametrize("locked", ["features.csv", "report.html"])
@pytest.mark.parametrize(
    "command", [RANK_COMMAND, ["run", "example:wine", *SMALL_RUN_FLAGS]], ids=lambda c: c[0]
)
def test_file_locked_during_commit_rolls_back_all_files(cli, monkeypatch, command, locked):
    cli("run", "example:iris", *SMALL_RUN_FLAGS, "--out", "out")
    before = read_directory_files("out")
    replace = Path.replace

    def replace_unless_locked(source, target):
        if target.name == locked:
            raise PermissionError(errno.EACCES, "Permission denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    assert f"{locked}: Permission denied" in cli(*command, "--out", "out", status=2).stderr
    assert read_directory_files("out") == before
    assert not Path("out/earlier").exists()


def test_saving_a_result_archives_an_unrelated_model(tmp_path):
    first_model, second_model = (
        featsift.SiftClassifier(**QUICK_OPTIONS, levels=2, folds=2).fit(
            *make_classification_data(40, 5, seed=seed)
        )
        for seed in (0, 1)
    )
    first_model.save(tmp_path / "model.featsift")
    first_model.result_.save(tmp_path)
    first_files = read_directory_files(tmp_path)
    assert "model.featsift" in first_files
    second_model.result_.save(tmp_path)
    assert "model.featsift" not in read_directory_files(tmp_path)
    assert read_directory_files(tmp_path / "earlier/1") == first_files


@pytest.mark.parametrize(
    "command",
    [["run", *SMALL_RUN_FLAGS], ["compare", *SMALL_RUN_FLAGS], ["rank"]],
    ids=itemgetter(0),
)
@pytest.mark.parametrize("change", ["other file", "one cell", "two labels"])
def test_only_a_rerun_on_the_same_data_replaces_a_result(cli, command, change):
    X, y = make_classification_data(40, 5)
    frame = pd.DataFrame(X).add_prefix("x").assign(label=y)
    frame.to_csv("a.csv", index=False)
    cli(*command, "a.csv", "--out", "out")
    assert "earlier" not in cli(*command, "a.csv", "--out", "out", "--seed", 1).stdout
    assert not Path("out/earlier").exists()
    expected_files = read_directory_files("out")

    if change == "two labels":
        frame.loc[[y.argmin(), y.argmax()], "label"] = [y.max(), y.min()]
    elif change == "one cell":
        frame.loc[0, "x4"] += 1e-6
    else:
        frame = frame.assign(x0=X[::-1, 0])
    path = "b.csv" if change == "other file" else "a.csv"
    frame.to_csv(path, index=False)
    assert "out/earlier/1" in cli(*command, path, "--out", "out", "--seed", 1).stdout
    assert read_directory_files("out/earlier/1") == expected_files


def test_a_result_without_a_fingerprint_is_kept(cli):
    cli(*RANK_COMMAND, "--out", "out")
    stored = json.loads(Path("out/result.json").read_text())
    del stored["data"]["fingerprint"]
    Path("out/result.json").write_text(json.dumps(stored))
    assert "out/earlier/1" in cli(*RANK_COMMAND, "--out", "out").stdout
