"""Compare the held-out accuracy of the default search with common scikit-learn pipelines.

python benchmarks/accuracy.py [techtc] [corpora] [short] [long] [uci]
"""

import sys
import warnings
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import get_data_directory
from joblib import Parallel, delayed
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

import featsift

FOLD_COUNT = 4
SHORT_TABLES = ["colon.mat", "lung_small.mat", "Prostate-GE.mat", "arcene.mat"]
LONG_TABLES = ["madelon.mat", "PCMAC.mat", "BASEHOCK.mat"]


class Suite(NamedTuple):
    """Data files, the number of cross-validation repeats, and the names of the baselines."""

    files: list[Path]
    repeat_count: int
    baseline_names: list[str]


def get_suites():
    """Return the benchmark suites by name."""
    data_directory = get_data_directory()
    short_files = [
        *(data_directory / "wide" / name for name in SHORT_TABLES),
        data_directory / "pgp/descriptors.csv",
    ]
    long_files = [
        *(data_directory / "wide" / name for name in LONG_TABLES),
        data_directory / "mail/rules.csv.gz",
    ]
    return {
        "techtc": Suite(sorted(data_directory.glob("techtc100/Exp_*")), 1, ["svm"]),
        "corpora": Suite(
            [data_directory / "movie_reviews", data_directory / "20_newsgroups"],
            1,
            ["svm", "forest"],
        ),
        "short": Suite(short_files, 3, ["svm", "forest", "grid search"]),
        "long": Suite(long_files, 1, ["svm", "forest", "grid search"]),
        "uci": Suite(sorted(data_directory.glob("uci/*.arff")), 1, ["svm", "forest"]),
    }


def build_encoder(X):
    """Return the scikit-learn preprocessing step for the type of `X`."""
    if isinstance(X, list):
        return TfidfVectorizer(sublinear_tf=True, min_df=3, stop_words="english")
    numeric_encoder = make_pipeline(SimpleImputer(), StandardScaler())
    if not isinstance(X, pd.DataFrame):
        return numeric_encoder
    category_encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (numeric_encoder, make_column_selector(dtype_include="number")), remainder=category_encoder
    )


def build_baseline(name, X):
    """Return the unfitted scikit-learn pipeline called `name`."""
    if name == "svm":
        return make_pipeline(build_encoder(X), LinearSVC(random_state=0))
    if name == "forest":
        return make_pipeline(build_encoder(X), RandomForestClassifier(random_state=0))
    steps = [("encode", build_encoder(X)), ("select", SelectKBest(f_classif)), ("learn", SVC())]
    grid = {
        "select__k": [k for k in (5, 10, 20, 50, 100, 200, 500) if k < X.shape[1]],
        "learn": [LinearSVC(random_state=0), SVC(), KNeighborsClassifier(5)],
    }
    return GridSearchCV(Pipeline(steps), grid, cv=3)


def take_rows(X, indices):
    """Return the rows of `X` at `indices`."""
    if isinstance(X, list):
        return [X[row] for row in indices]
    return X.iloc[indices] if isinstance(X, pd.DataFrame) else X[indices]


def evaluate_dataset(file, repeat_count, baseline_names):
    """Return the cross-validated accuracies on `file`, or None for a UCI set under 100 rows."""
    warnings.simplefilter("ignore")
    data = featsift.load(file)
    measurements = defaultdict(list)
    X = data.X
    y = np.asarray(data.y)
    X = X.toarray() if hasattr(X, "toarray") else X
    if len(y) < 100 and file.parent.name == "uci":
        return None
    folds = RepeatedStratifiedKFold(n_splits=FOLD_COUNT, n_repeats=repeat_count, random_state=1)
    for train, test in folds.split(y, y):
        models = {"featsift": featsift.SiftClassifier()} | {
            name: build_baseline(name, X) for name in baseline_names
        }
        for name, model in models.items():
            model.fit(take_rows(X, train), y[train])
            measurements[name].append(np.mean(model.predict(take_rows(X, test)) == y[test]))
        result = models["featsift"].result_.to_dict()
        measurements["estimate"].append(result["estimate"]["value"])
        measurements["kept"].append(result["choice"]["n_features"])
        measurements["kept share"].append(result["choice"]["n_features"] / result["n_features"])
    return {"data": file.name, "rows": len(y)} | {
        name: (np.median if name.startswith("kept") else np.mean)(values)
        for name, values in measurements.items()
    }


if __name__ == "__main__":
    for suite in sys.argv[1:] or get_suites():
        files, repeat_count, baseline_names = get_suites()[suite]
        results = Parallel(-1)(
            delayed(evaluate_dataset)(file, repeat_count, baseline_names) for file in files
        )
        table = pd.DataFrame(filter(None, results)).set_index("data").astype(float)
        table.loc["mean"] = table.mean()
        table.loc["median"] = table.median()
        print(f"\n{suite}\n{table.round(4).to_string()}", flush=True)
