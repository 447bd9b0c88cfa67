"""Time the fitting of C4.5 and RIPPER against scikit-learn's entropy tree and WEKA."""

import re
import shutil
import subprocess
import sys
from functools import partial

from common import get_data_directory, measure_seconds, print_timings
from sklearn.tree import DecisionTreeClassifier

import featsift

NUMERIC_TASKS = ["spambase", "waveform5000"]
TASKS = [*NUMERIC_TASKS, "hypothyroid", "kr-vs-kp"]
MODEL_PAIRS = [
    ("C4.5", featsift.C45Classifier(), "weka.classifiers.trees.J48"),
    ("RIPPER", featsift.RipperClassifier(), "weka.classifiers.rules.JRip"),
]


def measure_weka_seconds(classifier, file):
    """Return the build time that WEKA reports, which excludes JVM startup and file reading."""
    command = ["weka", "-c", classifier, "--", "-t", str(file), "-no-cv"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return float(re.search(r"Time taken to build model: ([\d.]+)", output)[1])


def run_benchmark():
    """Return the timing rows for `performance.py`."""
    if not shutil.which("weka"):
        sys.exit("This benchmark runs WEKA. On Debian: apt-get install weka")
    rows = []
    for task in TASKS:
        file = get_data_directory() / "uci" / f"{task}.arff"
        data = featsift.load(file)
        for name, model, classifier in MODEL_PAIRS:
            description = f"{name} fit, {task}"
            featsift_seconds = measure_seconds(partial(model.fit, data.X, data.y))
            if name == "C4.5" and task in NUMERIC_TASKS:
                baseline = partial(DecisionTreeClassifier(criterion="entropy").fit, data.X, data.y)
                rows.append(
                    (
                        description,
                        "scikit-learn's entropy tree",
                        featsift_seconds,
                        measure_seconds(baseline),
                    )
                )
            baseline_seconds = min(measure_weka_seconds(classifier, file) for _ in range(3))
            rows.append(
                (
                    description,
                    f"WEKA's {classifier.rpartition('.')[2]}",
                    featsift_seconds,
                    baseline_seconds,
                )
            )
    return rows


if __name__ == "__main__":
    print_timings(run_benchmark())
