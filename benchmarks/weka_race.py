"""Compare the subset size and merit of `race` for C4.5 with WEKA's stored RaceSearch for J48."""

import json

import numpy as np
from common import get_data_directory

import featsift

DATASETS = ("iris", "vote", "diabetes")
SEEDS = range(5)

if __name__ == "__main__":
    lines = (get_data_directory() / "weka-reference/racesearch.jsonl").read_text().splitlines()
    weka_runs = {run["file"]: run for run in map(json.loads, lines) if "J48" in run["classifier"]}
    for name in DATASETS:
        data = featsift.load(get_data_directory() / f"uci/{name}.arff")
        weka = weka_runs[f"{name}.arff"]
        dummy_loss = 1 - ((np.unique(data.y, return_counts=True)[1] / len(data.y)) ** 2).sum()
        selectors = (featsift.WrapperSelector("c45", "race", random_state=seed) for seed in SEEDS)
        fitted_selectors = [selector.fit(data.X, data.y) for selector in selectors]
        # Each score is a decrease in the loss, starting from the dummy baseline's loss.
        merits = [
            round(float(dummy_loss - selector.scores_.sum()), 3) for selector in fitted_selectors
        ]
        sizes = [len(selector.order_) for selector in fitted_selectors]
        print(
            f"{name}: sizes {sizes}, merits {merits}",
            end="; ",
        )
        print(f"WEKA: size {len(weka['indices'])}, merit {weka['merit']}")
