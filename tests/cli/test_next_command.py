"""The command that `rank` suggests trains on the data that was ranked."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd


def test_the_next_command_repeats_the_options_that_run_accepts(cli):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 4)), columns=["a", "b", "c", "d"])
    frame.insert(0, "sample", [f"s{index}" for index in range(60)])
    frame.to_csv("my data.csv", index=False)
    labels = {"sample": frame["sample"], "end state": np.where(frame["a"] > 0, "ill", "well")}
    pd.DataFrame(labels).to_csv("labels.csv", index=False)
    shared_flags = [
        "--target",
        "end state",
        "--labels",
        "labels.csv",
        "--ignore",
        "b",
        "--ignore",
        "c",
    ]
    rank_flags = ["--method", "chi", "--top", 1, "--no-stream"]

    output = cli("rank", "my data.csv", *shared_flags, *rank_flags).stdout
    arguments = shlex.split(output.partition("Next: ")[2])
    assert arguments == ["featsift", "run", "my data.csv", *shared_flags]
    cli(*arguments[1:], "--effort", "quick", "--learners", "ridge", "--out", "out")
    result = json.loads(Path("out/result.json").read_text())
    assert (result["data"]["target"], result["n_features"]) == ("end state", 2)
