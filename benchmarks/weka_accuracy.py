"""Compare the table paper's learners with WEKA's stored accuracies on WEKA's ten folds."""

import numpy as np
from common import load_weka_tasks

import featsift

LEARNERS = {
    "SMO": "svm:C=1:scaling=range",
    "IBk": "1nn",
    "Bagging": "bagging",
    "RandomForest": "forest",
}


def compute_accuracies(weka, data, folds):
    """Return the accuracies of featsift and of WEKA for each learner, in percent."""
    featsift_scores = np.zeros(len(LEARNERS))
    for test in (folds == fold for fold in np.unique(folds)):
        options = {"is_test": test, "metric": "accuracy", "features": {"kind": "numeric"}}
        result = featsift.compare(
            data, levels="all", learners=list(LEARNERS.values()), n_jobs=1, **options
        )
        featsift_scores += [
            100 * test.mean() * configuration["score"]
            for configuration in result.to_dict()["cells"]
        ]
    return featsift_scores, [weka[name]["cv_accuracy"] for name in LEARNERS]


def format_row(task, featsift_scores, weka_scores):
    return f"{task:16}" + "".join(
        f"{a:9.2f}{b:8.2f}" for a, b in zip(featsift_scores, weka_scores, strict=True)
    )


if __name__ == "__main__":
    print(f"{'ours, WEKA':16}" + "".join(f"{name:>17}" for name in LEARNERS))
    results = []
    for task, *task_data in load_weka_tasks():
        results.append(compute_accuracies(*task_data))
        print(format_row(task, *results[-1]), flush=True)
    print(format_row("mean", *np.mean(results, axis=0)))
