"""Compare the default search with a tuned n-gram SVM on a held-out third of each corpus.

python benchmarks/short_texts.py SEED FILE...

Each file is a CSV with the columns `text` and `label`.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import featsift

MAX_TRAINING_ROW_COUNT = 4000


def compute_svm_accuracies(texts, labels, train, test):
    """Return the test accuracy of an n-gram SVM for each value of C."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+|[^\w\s]")
    character_ngrams = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2
    )
    vectorizer = make_union(words, character_ngrams)
    X_train = vectorizer.fit_transform(texts[train])
    X_test = vectorizer.transform(texts[test])
    models = (LinearSVC(C=C).fit(X_train, labels[train]) for C in (0.1, 0.3, 1))
    return [model.score(X_test, labels[test]) for model in models]


def evaluate_tuned_svm(texts, labels, train, test):
    """Return the test accuracy at the C that cross-validation on `train` selects."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(train, labels[train])
    inner_scores = [
        compute_svm_accuracies(texts, labels, train[inner_train], train[inner_test])
        for inner_train, inner_test in folds
    ]
    return compute_svm_accuracies(texts, labels, train, test)[
        np.mean(inner_scores, axis=0).argmax()
    ]


def evaluate_corpus(file, seed):
    """Return the accuracies and the CPU time ratio of featsift and the SVM on `file`."""
    table = pd.read_csv(file, keep_default_na=False)
    texts = table["text"].to_numpy()
    labels = table["label"].to_numpy()
    rows = np.arange(len(table))
    train, test = train_test_split(rows, test_size=1 / 3, random_state=seed, stratify=labels)
    train = train[:MAX_TRAINING_ROW_COUNT]
    start = time.process_time()
    model = featsift.SiftClassifier().fit(list(texts[train]), labels[train])
    featsift_end = time.process_time()
    svm_accuracy = evaluate_tuned_svm(texts, labels, train, test)
    ratio = (featsift_end - start) / (time.process_time() - featsift_end)
    result = model.result_.to_dict()
    return {
        "data": Path(file).name,
        "featsift": np.mean(model.predict(list(texts[test])) == labels[test]),
        "svm": svm_accuracy,
        "terms": result["choice"].get("terms"),
        "kept": result["choice"]["n_features"],
        "of": result["n_features"],
        "CPU ratio": ratio,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        results = pd.DataFrame(evaluate_corpus(file, int(sys.argv[1])) for file in sys.argv[2:])
    print(results.round(3).to_string(index=False))
