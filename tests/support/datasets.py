"""Seeded synthetic data sets whose informative features are known."""

import numpy as np
import pandas as pd

from featsift.features.matrix import Features, make_empty_term_matrix
from featsift.learners.catalog import LEARNERS
from featsift.reducers.catalog import REDUCERS

QUICK_OPTIONS = {"learners": "svm", "reducers": "ig", "repeats": 1}
"""Options of SiftClassifier for tests that are not about the default plan."""
QUICK_FLAGS = ["--learners", "svm", "--reducers", "ig", "--repeats", "1"]


def make_classification_data(
    row_count=120, column_count=30, informative_count=3, shift=1.5, class_count=2, seed=0
):
    """Return X and y, where only the first `informative_count` columns depend on the class."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(row_count) % class_count)
    X = rng.normal(size=(row_count, column_count))
    X[:, :informative_count] += shift * y[:, None]
    return X, y


def make_documents(row_count=80, seed=0):
    """Return documents of noise words and labels. `pills` indicates spam and `meeting` ham."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.resize(["ham", "spam"], row_count))
    noise_words = [f"word{number}" for number in range(150)]
    markers = {"ham": "meeting", "spam": "pills"}
    texts = [
        " ".join([*rng.choice(noise_words, 25), *[markers[label]] * (rng.random() < 0.95)])
        for label in labels
    ]
    return texts, labels


def make_mixed_frame(row_count=120, seed=0):
    """Return a frame with numeric, categorical and text columns and missing values, and y."""
    rng = np.random.default_rng(seed)
    texts, y = make_documents(row_count, seed)
    is_spam = y == "spam"
    colors = np.where(
        is_spam ^ (rng.random(row_count) < 0.15), "red", rng.choice(["green", "blue"], row_count)
    )
    frame = pd.DataFrame(
        {
            "size": np.where(
                rng.random(row_count) < 0.1, np.nan, rng.normal(size=row_count) + 2 * is_spam
            ),
            "colour": np.where(rng.random(row_count) < 0.05, None, colors),
            "noise": rng.normal(size=row_count),
            "shape": rng.choice(["round", "flat"], row_count),
            "note": texts,
        }
    )
    return frame, y


def make_multilabel_documents(row_count=150, seed=0):
    """Return documents and label sets. Each document contains its labels as words."""
    rng = np.random.default_rng(seed)
    texts, _ = make_documents(row_count, seed)
    topics = [
        tuple(topic for topic in ("corn", "oil", "ship") if rng.random() < 0.4) for _ in texts
    ]
    return [
        " ".join([text, *row_topics]) for text, row_topics in zip(texts, topics, strict=True)
    ], topics


CATEGORY_COUNTS = np.array([2, 4, 0, 0, 0])
"""The category count of each column of `make_data_with_missing`, or 0 if it is numeric."""


def build_features(X, category_counts=CATEGORY_COUNTS):
    """Wrap the dense matrix `X` as `Features` without terms."""
    return Features(
        np.arange(X.shape[1]), X, category_counts > 0, make_empty_term_matrix(X.shape[0])
    )


def make_data_with_missing(seed, row_count=70, missing_fraction=0.1):
    """Return two nominal and three numeric columns with ties and NaN, and three classes."""
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [
            rng.integers((2, 4), size=(row_count, 2)),
            rng.integers(-6, 7, (row_count, 2)) / 2,
            rng.poisson(0.7, row_count),
        ]
    )
    latent_score = X @ rng.normal(size=5) + 2 * (X[:, 1] == 2) + rng.normal(size=row_count)
    y = np.digitize(latent_score, np.quantile(latent_score, [0.2, 0.55]))
    return np.where(rng.random(X.shape) < missing_fraction, np.nan, X), y


def make_regression_data(row_count=120, column_count=30, noise=0.5, seed=0):
    """Return X and a target that is linear in the first columns, with weights 3, -2 and 1.5."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, column_count))
    return X, 50 + X[:, :3] @ [3, -2, 1.5] + noise * rng.normal(size=row_count)


def make_mixed_regression_frame(row_count=120, seed=0):
    """Return the frame of `make_mixed_frame` and a numeric target that is higher for spam."""
    frame, labels = make_mixed_frame(row_count, seed)
    return frame, 4.0 * (labels == "spam") + np.random.default_rng([seed, 1]).normal(size=row_count)


def list_methods_accepting(kind, catalog):
    """Return the names in `catalog` that support the target `kind`."""
    return [name for name, method in catalog.items() if kind in method.supported_target_kinds]


def list_method_pairs(kind):
    """Return (reducer, learner) pairs that cover every method for the target `kind`."""
    default_learner = "knn" if kind == "classes" else "ridge"
    learners = [name for name in list_methods_accepting(kind, LEARNERS) if name != default_learner]
    return [
        *((name, default_learner) for name in list_methods_accepting(kind, REDUCERS)),
        *(("ig", name) for name in learners),
    ]
