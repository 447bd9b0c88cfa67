"""Time forward selection of 6 features for 1-NN on the P-glycoprotein descriptors, with 10 folds.

Both selectors use the same scaled table, folds and error count. Their selections can still differ,
because featsift splits the vote among equidistant neighbors and scikit-learn uses only one of them.
"""

import numpy as np
from common import get_data_directory, measure_seconds
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.impute import SimpleImputer
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale

import featsift
from featsift.stats.resampling import assign_folds

SELECTED_COUNT = 6
FOLD_COUNT = 10


def compare_selectors():
    """Yield the seconds, selected indices and accuracy of featsift, then of scikit-learn."""
    data = featsift.load(get_data_directory() / "pgp/descriptors.csv")
    X = minmax_scale(SimpleImputer().fit_transform(data.X))
    y = np.asarray(data.y)
    codes = np.unique(y, return_inverse=True)[1]
    folds = PredefinedSplit(assign_folds(codes, np.arange(len(y)), FOLD_COUNT, seed=0))
    classifier = KNeighborsClassifier(1)
    scorer = make_scorer(accuracy_score, normalize=False)
    wrapper = featsift.WrapperSelector("1nn", "forward", SELECTED_COUNT, FOLD_COUNT, verbose=False)
    baseline = SequentialFeatureSelector(
        classifier, n_features_to_select=SELECTED_COUNT, scoring=scorer, cv=folds
    )
    durations = (
        measure_seconds(lambda: wrapper.fit(X, y), 15),
        measure_seconds(lambda: baseline.fit(X, y), 1, warm_up=False),
    )
    for selector, seconds in zip((wrapper, baseline), durations, strict=True):
        predicted = cross_val_predict(classifier, selector.transform(X), y, cv=folds)
        yield seconds, selector.get_support(indices=True).tolist(), (predicted == y).mean()


def run_benchmark():
    """Return the timing rows for `performance.py`."""
    featsift_seconds, baseline_seconds = (seconds for seconds, *_ in compare_selectors())
    return [
        (
            "Forward selection of 6 for 1-NN, pgp",
            "SequentialFeatureSelector",
            featsift_seconds,
            baseline_seconds,
        )
    ]


if __name__ == "__main__":
    rows = list(compare_selectors())
    for name, (seconds, selected_indices, accuracy) in zip(
        ("featsift", "scikit-learn"), rows, strict=True
    ):
        print(
            f"{name}: {seconds:.3f} s; columns {selected_indices}; search accuracy {accuracy:.3f}"
        )
    print(f"{rows[1][0] / rows[0][0]:.0f} times faster")
