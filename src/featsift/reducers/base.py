"""The reducer interface, with its options and its result type."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from featsift.arrays import Array
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features
from featsift.features.protocol import ExperimentProtocol
from featsift.learners.base import DisplayNames, Learner
from featsift.methods import Method, ProblemShape
from featsift.progress import NULL_PROGRESS, Progress
from featsift.warning_records import WarningRecord

_MAX_RANKED_COUNT_BY_FAMILY = {"wrapper": 20, "projection": 200}


@dataclass(frozen=True)
class RankingOptions:
    """The parameters of one call to `Reducer.rank_features`."""

    min_ranked_count: int
    """The minimum number of features to rank. It may be 0."""
    use_stopping_rule: bool = False
    """Whether to continue until the method's stopping rule is also met."""
    learner: Learner | None = None
    term_weights: str = "tfidf"
    deadline: float | None = None
    """A `time.time()` timestamp, after which a search returns its best result so far."""
    progress: Progress = NULL_PROGRESS
    subset_sizes: tuple[int, ...] = ()
    """The subset sizes that the caller will request, if they are known."""
    protocol: ExperimentProtocol = ExperimentProtocol.PAPER


class Projection(Protocol):
    """A storable dataclass that maps features to components of decreasing importance."""

    @property
    def cumulative_variance_ratio(self) -> Array:
        """The cumulative fraction of the variance that the components explain."""

    def transform(self, features: Features) -> Array:
        """Return the components of `features`, with shape [row, component]."""

    def truncate_components(self, count: int) -> Projection:
        """Return the projection onto the first `count` components."""

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        """Return lines that describe the components. `names.inputs` has one name per feature."""


@dataclass(frozen=True)
class Ranking:
    """The result of a reducer: a feature order with scores."""

    order: Array
    """Feature indices in selection order, which may differ from the order of `scores`."""
    scores: Array
    """One score per feature, indexed by feature."""
    auto_feature_count: int | None = None
    """The subset size that the stopping rule selects; 0 if no feature is useful."""
    subsets: dict[int, Array] = field(default_factory=dict)
    """The best subset for each size at which it is not a prefix of `order`."""
    projection: Projection | None = None
    """The fitted projection, if any. `order` and `scores` then refer to its components."""
    warning_records: list[WarningRecord] = field(default_factory=list)

    def get_best_subset(self, size: int) -> Array:
        """Return the feature indices of the best subset of `size` features."""
        return self.subsets.get(size, self.order[:size])


class Reducer(Method):
    """The base class of methods that rank features or project them onto components."""

    family = "filter"
    has_stopping_rule = False
    """Whether the method can select the subset size, as the size `auto` requires."""
    is_wrapper = False
    """Whether the ranking depends on the learner."""
    is_projection = False
    """Whether the method computes components from all features."""
    is_supervised = True
    is_slow = False
    """Whether one ranking takes longer than a few fits of a learner."""

    def get_max_ranked_count(self, shape: ProblemShape) -> int:
        """Return the largest number of features that the default plan requests for `shape`."""
        return _MAX_RANKED_COUNT_BY_FAMILY.get(self.family, shape.feature_count)

    def is_auto_subset_sufficient(self, data: LabeledData) -> bool:
        """Return whether the stopping rule's subset explains `data` as well as all features do."""
        return False

    def rank_features(self, data: LabeledData, ranking_options: RankingOptions) -> Ranking:
        """Return a ranking of the features of `data`, which must hold training rows only."""
        raise NotImplementedError

    def rank_subproblems(
        self, subproblems: list[LabeledData], ranking_options: RankingOptions
    ) -> Ranking:
        """Return one ranking for `subproblems`, which has one data set per subproblem."""
        if len(subproblems) == 1 or self.is_projection:
            return self.rank_features(subproblems[0], ranking_options)
        return merge_round_robin(
            [self.rank_features(subproblem, ranking_options) for subproblem in subproblems]
        )


def merge_round_robin(rankings: list[Ranking]) -> Ranking:
    """Interleave per-label or per-class `rankings`: all first features, then all second ones."""
    scores = np.array([ranking.scores for ranking in rankings])
    warning_records = list(
        dict.fromkeys(record for ranking in rankings for record in ranking.warning_records)
    )
    best_ranks = np.full(scores.shape[1], np.inf)
    for ranking in rankings:
        best_ranks[ranking.order] = np.minimum(
            best_ranks[ranking.order], np.arange(len(ranking.order))
        )
    order = np.lexsort((-scores.max(axis=0), best_ranks))
    if rankings[0].auto_feature_count is None:
        return Ranking(order, scores.max(axis=0), warning_records=warning_records)
    is_selected = np.isin(
        order,
        np.concatenate(
            [ranking.get_best_subset(ranking.auto_feature_count or 0) for ranking in rankings]
        ),
    )
    order = np.concatenate([order[is_selected], order[~is_selected]])
    return Ranking(
        order, scores.max(axis=0), int(is_selected.sum()), warning_records=warning_records
    )
