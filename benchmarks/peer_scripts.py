"""Typical scikit-learn scripts for a corpus, timed as processes: peer_scripts.py grid|cv PATH."""

import sys
import time
import warnings
from pathlib import Path

from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.feature_selection import SelectPercentile, chi2
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC


def run_grid_search(task_directory):
    """Tune the feature percentile and the C of a linear SVM on a TechTC task."""
    sites = [
        (site, file.name)
        for file in sorted(task_directory.glob("all_*.txt"))
        for site in file.read_text("latin-1").split("<dmoz_doc>")[1:]
    ]
    texts, labels = zip(*sites, strict=True)
    pipeline = make_pipeline(
        SelectPercentile(chi2), TfidfTransformer(sublinear_tf=True), LinearSVC()
    )
    grid = {
        "selectpercentile__percentile": [0.5, 1, 2, 5, 10, 20, 50, 100],
        "linearsvc__C": [10.0**power for power in range(-4, 5)],
    }
    GridSearchCV(pipeline, grid, cv=4).fit(CountVectorizer(min_df=3).fit_transform(texts), labels)


def run_cross_validation(directory):
    """Print the seconds of a cross-validation, excluding the time to load `directory`."""
    import featsift

    data = featsift.load(directory)
    start = time.perf_counter()
    cross_val_score(make_pipeline(TfidfVectorizer(), LinearSVC()), data.X, data.y, cv=4)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"grid": run_grid_search, "cv": run_cross_validation}[sys.argv[1]](Path(sys.argv[2]))
