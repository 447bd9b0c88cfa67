"""The results on one data set, in percent, with the paper's names for the learners."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from common import Result

LEARNERS = {
    "svm": "SVM",
    "1nn": "kNN(1)",
    "bagging": "Bagging",
    "c45": "C4.5",
    "forest": "Forest",
    "ripper": "RIPPER",
}
PCAS = ["pca1", "pca2", "pca3"]
REDUCERS = ["ig", *PCAS]


def _to_frame(*results: Result) -> pd.DataFrame:
    configurations = pd.DataFrame(
        [configuration for result in results for configuration in result["cells"]]
    )
    configurations[configurations.filter(regex="^(score|variance)").columns] *= 100
    return configurations.assign(name=configurations.learner.str.split(":").str[0].map(LEARNERS))


@dataclass(frozen=True)
class Results:
    """The `compare` results of all plans on one data set."""

    title: str
    grid: Result
    neighbours: Result
    races: list[Result]

    @cached_property
    def _reduced_configurations(self) -> pd.DataFrame:
        return _to_frame(self.grid).query("level != 'all'").astype({"level": int})

    def get_curves(self, reducer: str) -> pd.DataFrame:
        """Return the accuracy of `reducer` by ascending subset size and by learner."""
        rows = self._reduced_configurations[self._reduced_configurations.reducer == reducer]
        return rows.pivot(index="level", columns="name", values="score")[[*LEARNERS.values()]]

    @property
    def averages(self) -> pd.DataFrame:
        """The accuracy by reducer and learner, averaged over the subset sizes."""
        return pd.DataFrame({reducer: self.get_curves(reducer).mean() for reducer in REDUCERS}).T

    def get_best_accuracy(self, reducer: str) -> float:
        """Return the mean over the learners of the accuracy at each learner's best size."""
        return self.get_curves(reducer).max().mean()

    def get_explained_variance(self, reducer: str) -> pd.Series:
        """Return the explained variance of `reducer` by component count."""
        rows = self._reduced_configurations[self._reduced_configurations.reducer == reducer]
        return rows.groupby("level").variance.first()

    @property
    def all_features_scores(self) -> pd.DataFrame:
        """The result of each learner with all features."""
        return _to_frame(self.grid).query("level == 'all' and reducer == 'ig'").set_index("name")

    def get_wrapper_scores(self, select_on_all_rows: bool) -> pd.DataFrame:
        """Return the wrapper's `score` and `n_features` by learner.

        With `select_on_all_rows`, features are selected once on all rows, as in the paper.
        """
        configurations = _to_frame(*self.races).set_index("name")
        fields = ["score", "n_features"]
        suffix = "_selected_on_all_rows" * select_on_all_rows
        return configurations[[field + suffix for field in fields]].set_axis(fields, axis=1)

    def get_ig_accuracy_at_size(self, wrapper: pd.DataFrame) -> float:
        """Return the mean accuracy of the smallest IG subsets of at least `wrapper`'s size."""
        curves = self.get_curves("ig")
        indices = curves.index.searchsorted(wrapper.n_features).clip(max=len(curves) - 1)
        scores = [
            curves[name].iloc[index] for name, index in zip(wrapper.index, indices, strict=True)
        ]
        return sum(scores) / len(scores)

    @property
    def accuracy_by_k(self) -> pd.Series:
        """The accuracy of kNN by neighbor count, averaged over the subset sizes."""
        configurations = _to_frame(self.neighbours)
        means = (
            configurations[configurations.learner.str.contains("nn")]
            .groupby("learner")
            .score.mean()
        )
        return means.rename(lambda learner: learner.replace("1nn", "knn:k=1").split(":")[1])
