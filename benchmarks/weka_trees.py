"""Compare the size and accuracy of C4.5 and RIPPER with WEKA's stored J48 and JRip results."""

import numpy as np
import pandas as pd
from common import load_weka_tasks
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from featsift import C45Classifier, RipperClassifier

SEEDS = range(3)


def evaluate_task(weka, data, folds):
    """Return the model sizes on all rows and the accuracies on WEKA's `folds`."""
    X = data.X
    y = data.y

    def compute_accuracy(model):
        return 100 * np.mean(cross_val_predict(model, X, y, cv=PredefinedSplit(folds)) == y)

    tree = C45Classifier().fit(X, y)
    rippers = [RipperClassifier(random_state=seed) for seed in SEEDS]
    j48 = weka["J48"]
    jrip = weka["JRip"]
    return {
        "leaves": tree.n_leaves_,
        "J48 leaves": j48["leaves"],
        "nodes": tree.n_nodes_,
        "J48 nodes": j48["tree_size"],
        "C4.5": compute_accuracy(tree),
        "J48": j48["cv_accuracy"],
        "rules": np.mean([ripper.fit(X, y).n_rules_ for ripper in rippers]),
        "JRip rules": jrip["n_rules"],
        "RIPPER": np.mean([compute_accuracy(ripper) for ripper in rippers]),
        "JRip": jrip["cv_accuracy_seeds"][0],
        "JRip, 3 fold seeds": jrip["cv_accuracy_mean"],
    }


if __name__ == "__main__":
    results = {task: evaluate_task(*task_data) for task, *task_data in load_weka_tasks()}
    table = pd.DataFrame.from_dict(results, orient="index")
    has_same_size = (table["leaves"] == table["J48 leaves"]) & (
        table["nodes"] == table["J48 nodes"]
    )
    print(table.round(2).to_string(), table.mean().round(2).to_string(), sep="\n\nMeans\n")
    print(f"\nTrees of J48's size: {has_same_size.sum()} of {len(table)}")
    difference = (table["C4.5"] - table["J48"]).abs().mean()
    print(f"Mean absolute difference from J48: {difference:.3f} points")
    print(f"Rules per rule of JRip's: {table['rules'].sum() / table['JRip rules'].sum():.2f}")
