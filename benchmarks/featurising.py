"""Time text featurization, including duplicate detection, against CountVectorizer."""

from functools import partial

from common import get_data_directory, measure_seconds, print_timings
from sklearn.feature_extraction.text import CountVectorizer

import featsift
from featsift.features.featurizer import FeatureOptions
from featsift.workflows.preparation import prepare_data


def run_benchmark():
    """Return the timing rows for `performance.py`."""
    newsgroups = featsift.load(get_data_directory() / "20_newsgroups")
    rows = []
    for ngrams, terms in ((1, "words"), (2, "words and their pairs")):
        baseline = CountVectorizer(stop_words="english", min_df=3, ngram_range=(1, ngrams))
        featsift_seconds = measure_seconds(
            partial(prepare_data, newsgroups, FeatureOptions(ngrams=ngrams)), 2
        )
        baseline_seconds = measure_seconds(
            partial(baseline.fit_transform, newsgroups.X), 2, warm_up=False
        )
        rows.append(
            (
                f"Count the {terms} of 20 Newsgroups",
                "CountVectorizer",
                featsift_seconds,
                baseline_seconds,
            )
        )
    return rows


if __name__ == "__main__":
    print_timings(run_benchmark())
