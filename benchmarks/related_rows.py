"""Evaluate the detection of groups, time order and near duplicates on real data.

python benchmarks/related_rows.py unseen [NAME ...]   the estimate against unseen groups or periods
python benchmarks/related_rows.py alarms              false alarms on independent rows
python benchmarks/related_rows.py speed               near duplicates among 200,000 documents
"""

import os
import sys
import time

import numpy as np
import pandas as pd
from common import get_data_directory
from sklearn import metrics
from sklearn.model_selection import GroupShuffleSplit

import featsift
from featsift.features.featurizer import FeatureOptions
from featsift.features.protocol import ExperimentProtocol
from featsift.inference import dependent_rows
from featsift.workflows import preparation

SPLIT_COUNT = 10
SEED = int(os.environ.get("SEED", "0"))
DEPENDENCE_COLUMNS = {
    "musk1": "molecule",
    "mice_protein": "MouseID",
    "parkinsons_replicated": "subject",
    "electricity": "date",
    "parkinsons_telemonitoring": "subject",
    "onset_of_labor": "subject",
}


def read_suite_index():
    return pd.read_csv(get_data_directory() / "suite" / "index.csv", index_col="name")


def find_suite_file(name):
    return next((get_data_directory() / "suite").glob(f"{name}.csv*"))


def make_splits(X, column):
    """Return splits that hold out 25% of the groups, or 3 weeks after 12 weeks of training."""
    if column != "date":
        return GroupShuffleSplit(SPLIT_COUNT, test_size=0.25, random_state=SEED).split(
            X, groups=X[column]
        )
    days = pd.factorize(X[column])[0]
    ends = np.linspace(84, days.max() - 20, SPLIT_COUNT).astype(int)
    return [((days >= end - 84) & (days < end), (days >= end) & (days < end + 21)) for end in ends]


def compute_test_score(model, metric, X, y):
    if metric == "auc":
        return metrics.roc_auc_score(y, model.predict_proba(X)[:, 1])
    return model.score(X, y)


def evaluate_on_unseen_groups(*names):
    """Print the estimate and the score on held-out groups or periods for each data set."""
    for name in names or DEPENDENCE_COLUMNS:
        X = pd.read_csv(find_suite_file(name))
        rows = []
        y = X.pop(read_suite_index().target[name])
        for train, test in make_splits(X, DEPENDENCE_COLUMNS[name]):
            estimator_class = (
                featsift.SiftRegressor if y.dtype.kind == "f" else featsift.SiftClassifier
            )
            model = estimator_class().fit(X.iloc[train], y.iloc[train])
            result = model.result_.to_dict()
            estimate = result["estimate"]
            test_score = compute_test_score(model, result["metric"], X.iloc[test], y.iloc[test])
            is_covered = estimate["low"] <= test_score <= estimate["high"]
            rows.append(
                [
                    estimate["value"],
                    test_score,
                    is_covered,
                    DEPENDENCE_COLUMNS[name] in result["selected"],
                ]
            )
        table = pd.DataFrame(rows, columns=["estimate", "actual", "covered", "selected"])
        standard_error = (table.estimate - table.actual).sem()
        print(
            name,
            result["metric"],
            table.mean().round(3).to_dict(),
            f"±{standard_error:.3f}",
            flush=True,
        )


def print_dependence_warnings():
    """Print each question and warning about dependent rows or leakage on all data sets."""
    files = {
        file: "class" if file.stem == "wine" else None
        for file in get_data_directory().glob("uci/*")
    }
    files |= dict.fromkeys(get_data_directory().glob("wide/*"))
    # A survival target, written "time|event", is not a task that featsift has.
    targets = read_suite_index().target
    files |= {
        find_suite_file(name): target for name, target in targets.items() if "|" not in target
    }
    options = FeatureOptions().with_protocol(ExperimentProtocol.RANKING)
    for file, target in files.items():
        try:
            prepared = preparation.prepare_data(featsift.load(file, target), options)
        except featsift.InputError as error:
            print(f"{file.name}, question: {error}", flush=True)
            continue
        codes = {"id-column", "repeated-id", "time-order", "label-copy", "near-copies"}
        for record in (record for record in prepared.warning_records if record.code in codes):
            print(f"{file.name}, {len(prepared.target):,} rows: {record.message}", flush=True)
    print(len(files), "data sets")


def time_near_duplicate_search():
    """Time the near-duplicate search on 200,000 documents.

    Each mixes the words of three news items, and 5% are edited copies.
    """
    rng = np.random.default_rng(0)
    news = pd.read_csv(find_suite_file("ag_news"))
    words = [text.split() for text in news.text]
    documents = []
    y = rng.choice(news.label.unique(), 190_000)
    by_label = news.groupby("label").indices
    for label in y:
        sources = [words[index] for index in rng.choice(by_label[label], 3)]
        documents.append([word for tokens in sources for word in tokens if rng.random() < 0.4])
    documents += [[word for word in tokens if rng.random() > 0.05] for tokens in documents[:10_000]]
    texts = list(map(" ".join, documents))
    y = np.append(y, y[:10_000])

    find_near_duplicates = dependent_rows.find_near_duplicates

    def find_with_timing(*arguments):
        start = time.process_time()
        codes = find_near_duplicates(*arguments)
        print(f"near copies: {time.process_time() - start:.1f} s")
        print(f"copies found: {np.mean(codes[:10_000] == codes[190_000:]):.1%}")
        print(f"others joined: {190_000 - len(np.unique(codes[:190_000]))}", flush=True)
        return codes

    dependent_rows.find_near_duplicates = find_with_timing
    start = time.process_time()
    featsift.SiftClassifier().fit(texts, y)
    print(f"the whole run: {time.process_time() - start:.0f} s")


if __name__ == "__main__":
    {
        "unseen": evaluate_on_unseen_groups,
        "alarms": print_dependence_warnings,
        "speed": time_near_duplicate_search,
    }[sys.argv[1]](*sys.argv[2:])
