"""Wrapper selection as a step in a scikit-learn pipeline."""

import sys
import time
from copy import copy
from typing import Any

from featsift.api.inputs import emit_warnings
from featsift.api.selector import BaseSelector
from featsift.arrays import Array
from featsift.errors import validate_integer
from featsift.execution.workers import limit_blas_threads
from featsift.features.labeled_data import LabeledData
from featsift.learners.catalog import find_learner
from featsift.methods import find_method
from featsift.progress import NULL_PROGRESS, Progress
from featsift.reducers.base import Ranking, RankingOptions
from featsift.reducers.wrappers.wrapper import WRAPPERS, WrapperReducer
from featsift.search.options import parse_search_options, parse_splitter
from featsift.search.subset_sizes import SubsetSize, warn_oversized_subsets


class _StderrProgress(Progress):
    def log_message(self, message: str) -> None:
        print(message, file=sys.stderr)


class WrapperSelector(BaseSelector):
    """Select the feature subset that maximizes a learner's cross-validated score.

    Args:
        learner (str or estimator): A name from `featsift list`, or an estimator.
        search (str): "forward", "floating" or "race", with options as in "race:subsets=200".
        k (int): The number of features to select. If None, the search applies its stopping rule,
            and selects no feature if none outperforms the dummy baseline.
        folds (int, splitter or list): The number of folds, a scikit-learn splitter, or splits.
        time_limit (float): The timeout in seconds. On timeout or Ctrl-C, the best subset so far is
            selected and a warning is issued.
        verbose (bool): True logs each step to stderr. The default logs one line every five seconds.
        random_state (int, RandomState or None): The seed for all random number generation.
        features (dict): Feature extraction options, such as `{"stem": True}`.
        task (str): "classification" or "regression"; by default it is inferred from `y`.

    After `fit`: `order_` lists the selected features in selection order; `names_` and `scores_`
    have one entry per feature. A score is the decrease in loss during the search, not an estimate
    of performance on new data.
    """

    def __init__(
        self,
        learner: Any = "1nn",
        search: str = "forward",
        k: int | None = None,
        folds: Any = 10,
        *,
        time_limit: float | None = None,
        verbose: bool | None = None,
        random_state: Any = 0,
        features: dict[str, Any] | None = None,
        task: str | None = None,
    ) -> None:
        self.learner = learner
        self.search = search
        self.k = k
        self.folds = folds
        self.time_limit = time_limit
        self.verbose = verbose
        self.random_state = random_state
        self.features = features
        self.task = task

    def _get_splitter(self) -> Any:
        return parse_splitter(self.folds)

    @limit_blas_threads()
    def _select_features(self, training_sets: list[LabeledData]) -> tuple[Ranking, Array]:
        options = parse_search_options(folds=self.folds, time_limit=self.time_limit)
        target = training_sets[0].target
        learner = find_learner(self.learner).resolve_for_target(target.kind)
        feature_count = len(training_sets[0].features)
        selected_count = 0
        if self.k is not None:
            subset_size = SubsetSize(validate_integer(self.k, "k", 1))
            emit_warnings(warn_oversized_subsets([subset_size], feature_count))
            selected_count = subset_size.get_feature_count(feature_count)
        search = find_method(self.search, {reducer.name: reducer for reducer in WRAPPERS}, "search")
        wrapper = copy(search.resolve_for_target(target.kind))
        assert isinstance(wrapper, WrapperReducer)
        wrapper.options = {"folds": options.folds or 10, "steps": selected_count, **wrapper.options}
        wrapper.is_standalone = True
        wrapper.reports_every_step = bool(self.verbose)
        progress = _StderrProgress() if self.verbose or self.verbose is None else NULL_PROGRESS
        deadline = options.time_limit and time.time() + options.time_limit
        ranking_options = RankingOptions(
            selected_count, not selected_count, learner, deadline=deadline, progress=progress
        )
        ranking = wrapper.rank_subproblems(training_sets, ranking_options)
        return ranking, ranking.get_best_subset(selected_count or ranking.auto_feature_count or 0)
