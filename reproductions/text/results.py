"""Access to the measured results for the claims, tables and figures."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
from common import Result
from scipy.stats import ttest_rel

LEARNERS = {"svm": "SVM", "c45": "C4.5", "knn": "KNN"}
SAMPLE_TASKS = {
    1: "Exp_1622_42350",
    31: "Exp_11498_14517",
    46: "Exp_14630_20186",
    61: "Exp_20673_312035",
}


class Corpus(NamedTuple):
    """A standard corpus, the name of its plan, and the paper's results on it."""

    directory_name: str
    plan: str
    paper_score: float
    paper_outlier_count: int


CORPORA = {
    "Movie Reviews": Corpus("movie_reviews", "movies", 0.818, 154),
    "Reuters": Corpus("reuters21578", "reuters", 0.922, 78),
    "20 Newsgroups": Corpus("20_newsgroups", "newsgroups", 0.854, 391),
}


class Grid:
    """One result of `featsift compare`."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.configurations = pd.DataFrame(result["cells"])
        self.configurations["learner"] = self.configurations.learner.str.partition(":")[0]
        self.outlier_counts = pd.Series(
            {dataset["name"]: dataset["outlier_count"] for dataset in result["datasets"]}
        )

    def get_table(
        self, learner: str = "svm", reducer: str = "ig", field: str = "score"
    ) -> pd.DataFrame:
        """Return `field` with one row per data set and one column per subset size."""
        rows = self.configurations[
            (self.configurations.learner == learner) & (self.configurations.reducer == reducer)
        ]
        return rows.pivot(index="dataset", columns="level", values=field)[rows.level.unique()]

    def get_scores(self, learner: str, size: str, reducer: str = "ig") -> pd.Series:
        """Return the score on each data set at the subset size `size`."""
        return self.get_table(learner, reducer)[size]

    def get_means(self, learner: str = "svm", reducer: str = "ig") -> pd.Series:
        """Return the mean score at each subset size."""
        return self.get_table(learner, reducer).mean()

    def find_best_size(self, learner: str, reducer: str = "ig") -> str:
        """Return the reduced size with the best mean test score, selected as in the paper."""
        return self.get_means(learner, reducer).drop("all").idxmax()

    def get_best_scores(self, learner: str, reducer: str = "ig") -> pd.Series:
        """Return the score on each data set at the best reduced size."""
        return self.get_scores(learner, self.find_best_size(learner, reducer), reducer)

    def compute_gain(self, learner: str, size: str) -> pd.Series:
        """Return the score at `size` minus the score with all features, for each data set."""
        return self.get_scores(learner, size) - self.get_scores(learner, "all")


@dataclass(frozen=True)
class Results:
    """The results of all experiments of the text paper."""

    words: Grid
    rbf: Grid
    ablation: Grid
    wordnet: Grid
    wordnet_and_words: Grid
    corpora: dict[str, Grid]
    curves: dict[str, Result]
    published: pd.DataFrame | None
    """The authors' accuracies for each task."""


def compute_p_value(a: pd.Series, b: pd.Series) -> float:
    """Return the p-value of a paired t-test of `a` against `b`."""
    return 1.0 if a.equals(b) else float(ttest_rel(*a.align(b)).pvalue)


def format_p_value(p: float) -> str:
    """Return `p` with two significant digits, or with one if it is below 0.01."""
    return f"{p:.2g}" if p >= 0.01 else f"{p:.0e}"
