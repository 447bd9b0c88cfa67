"""Time 8 subset sizes x 9 values of C x 4 folds on one TechTC task against scikit-learn."""

import warnings

import numpy as np
from common import get_data_directory, measure_seconds, print_timings
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import SelectPercentile, chi2
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import featsift
from featsift.features.featurizer import FeatureOptions
from featsift.features.protocol import ExperimentProtocol
from featsift.learners.catalog import LEARNERS
from featsift.reducers.catalog import REDUCERS
from featsift.search.plan import Configuration, Plan
from featsift.search.split_evaluation import evaluate_split
from featsift.search.subset_sizes import SubsetSize
from featsift.stats.metrics import METRICS
from featsift.workflows.preparation import prepare_data, to_dataset

PERCENTS = [0.5, 1, 2, 5, 10, 20, 50, 100]
C_VALUES = [10.0**power for power in range(-4, 5)]
TASK = "techtc100/Exp_14630_20186"


def load_word_counts():
    """Return the word counts and labels of TASK."""
    data = featsift.load(get_data_directory() / TASK)
    return featsift.FilterSelector(k="all").fit_transform(data.X, data.y), data.y


def run_grid_search(X, y):
    """Return the best accuracy that GridSearchCV finds."""
    pipeline = make_pipeline(
        SelectPercentile(chi2), TfidfTransformer(sublinear_tf=True), LinearSVC()
    )
    grid = {"selectpercentile__percentile": PERCENTS, "linearsvc__C": C_VALUES}
    return GridSearchCV(pipeline, grid, cv=StratifiedKFold(4), refit=False).fit(X, y).best_score_


def run_manual_loop(X, y):
    """Return the best accuracy of a loop that ranks once per fold and weights once per size."""
    scores = np.zeros((len(PERCENTS), len(C_VALUES)))
    for train, test in StratifiedKFold(4).split(X, y):
        order = np.argsort(-np.nan_to_num(chi2(X[train], y[train])[0]))
        for row, percent in enumerate(PERCENTS):
            selected = X[:, order[: round(len(order) * percent / 100)]]
            weights = TfidfTransformer(sublinear_tf=True).fit(selected[train])
            X_train = weights.transform(selected[train])
            X_test = weights.transform(selected[test])
            for column, C in enumerate(C_VALUES):
                model = LinearSVC(C=C).fit(X_train, y[train])
                scores[row, column] += (model.predict(X_test) == y[test]).mean() / 4
    return scores.max()


def run_featsift_grid(X, y):
    """Return the best accuracy of the same 72 candidates, each scored on 4 test folds."""
    data = prepare_data(to_dataset(X, y), FeatureOptions()).train_data
    svm = LEARNERS["svm"]
    configurations = [
        Configuration(
            REDUCERS["chi"],
            SubsetSize(percent=percent),
            svm,
            svm.get_param_grid(ExperimentProtocol.PAPER),
        )
        for percent in PERCENTS
    ]
    plan = Plan(configurations, METRICS["accuracy"], 4, 1, 0, "tfidf")
    correct_counts = 0
    for split in data.make_splits(4, 1, 0):
        scores = np.array(
            [output.scores for output in evaluate_split(data, plan, split).configurations.values()]
        )
        correct_counts += (scores.argmax(axis=-1) == data.target.y[split.test]).sum(axis=-1)
    return correct_counts.max() / len(y)


def run_compare(X, y):
    """Run `compare`, which also tunes C inside each training fold, unlike the baselines."""
    levels = [f"{percent}%" for percent in PERCENTS]
    return featsift.compare(X, y, ["chi"], levels, ["svm"], folds=4, n_jobs=1)


def run_benchmark():
    """Return the timing rows for `performance.py`."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    X, y = load_word_counts()
    baseline_times = {"GridSearchCV": measure_seconds(lambda: run_grid_search(X, y), 1)}
    baseline_times["hand loop"] = measure_seconds(lambda: run_manual_loop(X, y), 3)
    variants = {
        "TechTC sweep": run_featsift_grid,
        "TechTC sweep, C tuned inside folds (`compare`)": run_compare,
    }
    times = {
        name: measure_seconds(lambda function=function: function(X, y), 15)
        for name, function in variants.items()
    }
    return [
        (name, baseline, times[name], baseline_seconds)
        for name in variants
        for baseline, baseline_seconds in baseline_times.items()
    ]


if __name__ == "__main__":
    print_timings(run_benchmark())
