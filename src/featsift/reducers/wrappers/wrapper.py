"""Wrapper reducers, which evaluate subsets by cross-validating the learner."""

from collections.abc import Callable, Mapping
from copy import copy
from typing import ClassVar

import numpy as np
from scipy.special import chdtrc, fdtrc

from featsift.arrays import Array, to_dense
from featsift.errors import format_count
from featsift.features.counts import FeatureContingencyTables
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features
from featsift.learners.base import Learner
from featsift.methods import REGRESSION_TARGET_KINDS, OptionSpec, ProblemShape
from featsift.reducers.base import Ranking, RankingOptions, Reducer
from featsift.reducers.filters.ranking import FilterReducer
from featsift.reducers.filters.score_functions import FILTERS
from featsift.reducers.wrappers.deadline import SearchTimeout
from featsift.reducers.wrappers.evaluation import (
    SubsetEvaluator,
    get_classification_evaluator_class,
)
from featsift.reducers.wrappers.regression_evaluation import (
    RegressionSubsetEvaluator,
    get_regression_evaluator_class,
)
from featsift.reducers.wrappers.searches import (
    FloatingSearch,
    ForwardSearch,
    RaceSearch,
    RandomRaceSearch,
)
from featsift.stats.resampling import Split
from featsift.warning_records import WarningRecord

DEFAULT_FOLD_COUNT = 10
DEFAULT_MAX_STEPS = 20
DEFAULT_MAX_ROWS = 5000
DEFAULT_MAX_CANDIDATES = 100
DEFAULT_MAX_CANDIDATES_WITH_KERNEL = 500
_UNIVARIATE_SIGNIFICANCE_LEVEL = 0.01


class WrapperReducer(Reducer):
    """Ranks features by a subset search, and the unselected ones by information gain."""

    family = "wrapper"
    has_stopping_rule = is_wrapper = is_slow = True
    option_specs: ClassVar[Mapping[str, OptionSpec]] = dict.fromkeys(
        ("folds", "shortlist", "rows", "steps"), int
    )
    reports_every_step = False
    is_standalone = False
    """Whether the wrapper runs outside a model search. If so, Ctrl-C ends only the subset search,
    and an incomplete subset is not padded.
    """

    def __init__(self, name: str, summary: str, search: type[ForwardSearch]) -> None:
        self.name = name
        self.summary = summary
        self._search_class = search
        self._get_evaluator_class: Callable[[Learner, Features], type[SubsetEvaluator]] = (
            get_classification_evaluator_class
        )
        regression_variant = copy(self)
        regression_variant.target_kinds = REGRESSION_TARGET_KINDS
        regression_variant._get_evaluator_class = get_regression_evaluator_class
        self.variant = regression_variant

    def estimate_seconds(self, shape: ProblemShape) -> float:
        return 0.05 + 1e-6 * shape.nonzero_count * shape.output_count

    def rank_features(self, data: LabeledData, ranking_options: RankingOptions) -> Ranking:
        gain_order = FilterReducer("ig").rank_features(data, ranking_options).order
        step_count = min(
            ranking_options.min_ranked_count, self.options.get("steps", DEFAULT_MAX_STEPS)
        )
        warning_records = list[WarningRecord]()
        candidate_indices, evaluator = self._build_evaluator(
            data, ranking_options, gain_order, step_count, warning_records
        )
        if evaluator is None:
            warning_records.append(
                WarningRecord("no-search", "No feature varies, or no rows can be held out.")
            )
            return Ranking(
                gain_order, np.zeros(len(gain_order)), 0, warning_records=warning_records
            )
        search = self._create_search(evaluator, ranking_options)
        stop_reason = self._run_search(
            search,
            min(step_count + search.lookahead_steps * bool(step_count), len(candidate_indices)),
        )

        subsets = {
            size: candidate_indices[list(evaluation.subset)]
            for size, evaluation in search.best_by_size.items()
        }
        auto_feature_count = search.accepted_size
        if stop_reason:
            warning_records.append(
                WarningRecord(
                    stop_reason,
                    f"The {self.name} search ended after {format_count(len(subsets), 'step')}, "
                    "with the best subset that it had.",
                )
            )
        elif (
            ranking_options.min_ranked_count
            > max(step_count, auto_feature_count)
            < len(candidate_indices)
        ):
            warning_records.append(
                WarningRecord(
                    "search-depth",
                    f"{self.name} picked {format_count(max(subsets), 'feature')}, and any more "
                    f"follow by information gain. Raise that with {self.name}:steps=N.",
                )
            )
        tables = data.contingency_tables
        nonconstant_count = int((~tables.is_constant).sum())
        if (
            ranking_options.use_stopping_rule
            and not stop_reason
            and not (
                auto_feature_count
                and (search.is_significant(nonconstant_count) or _has_significant_feature(tables))
            )
        ):
            auto_feature_count = 0
            warning_records.append(
                WarningRecord("no-useful-feature", f"{self.name} found nothing that beats chance.")
            )
        selected = subsets[max(subsets)] if subsets else gain_order[:1]
        if stop_reason:
            auto_feature_count = auto_feature_count or 1
            if self.is_standalone:
                subsets.setdefault(ranking_options.min_ranked_count, selected)
        # Duplicates and constants, which are not candidates, are ranked last.
        remaining = np.concatenate(
            [
                gain_order[np.isin(gain_order, candidate_indices)],
                gain_order[~np.isin(gain_order, candidate_indices)],
            ]
        )
        order = np.concatenate([selected, remaining[~np.isin(remaining, selected)]])
        subsets = {
            size: subset
            for size, subset in subsets.items()
            if not np.array_equal(subset, order[:size])
        }
        return Ranking(
            order,
            _compute_loss_reductions(search, candidate_indices, len(order)),
            auto_feature_count,
            subsets,
            None,
            warning_records,
        )

    def _build_evaluator(
        self,
        data: LabeledData,
        ranking_options: RankingOptions,
        gain_order: Array,
        step_count: int,
        warning_records: list[WarningRecord],
    ) -> tuple[Array, SubsetEvaluator | None]:
        """Return the candidate indices and their evaluator, or None if no search is possible."""
        assert ranking_options.learner is not None
        features = data.features
        target = data.target
        has_kernel = self._get_evaluator_class(ranking_options.learner, features) not in (
            SubsetEvaluator,
            RegressionSubsetEvaluator,
        )
        default_limit = DEFAULT_MAX_CANDIDATES_WITH_KERNEL if has_kernel else DEFAULT_MAX_CANDIDATES
        limit = self.options.get("shortlist", max(default_limit, 2 * step_count))
        candidate_indices = gain_order[~data.contingency_tables.is_constant[gain_order]]
        if len(candidate_indices) > limit:
            warning_records.append(
                WarningRecord(
                    "shortlisted",
                    f"{self.name} searched only the best {limit:,} of {len(gain_order):,} "
                    "features by information gain. Its option shortlist changes that.",
                )
            )
        strata = target.strata
        rows = data.resampling.subsample_rows(
            strata, self.options.get("rows", DEFAULT_MAX_ROWS), target.seed
        )
        if len(rows) < len(target):
            message = f"{self.name} searched on {len(rows):,} of {len(target):,} rows."
            warning_records.append(
                WarningRecord("rows-sampled", message, "Its option rows changes that.")
            )
        # In a model search, predefined splits score the result, so inner splits are required.
        outer_resampling = data.resampling
        resampling = (
            outer_resampling.restrict_rows(rows)
            if self.is_standalone
            else outer_resampling.take(rows)
        )
        if not len(candidate_indices) or resampling.group_count < 2:
            return candidate_indices, None
        fold_count = max(self.options.get("folds", DEFAULT_FOLD_COUNT), 2)
        splits = resampling.make_splits(strata[rows], fold_count, 1, target.seed)
        candidate_indices = np.sort(candidate_indices[:limit])
        candidate_indices = candidate_indices[
            _find_distinct_features(features.select_features(candidate_indices).take(rows))
        ]
        by_class = np.argsort(strata[rows], kind="stable")
        rows = rows[by_class]
        sorted_indices = np.argsort(by_class)
        splits = [
            Split(np.sort(sorted_indices[split.train]), np.sort(sorted_indices[split.test]))
            for split in splits
        ]
        candidate_features = features.select_features(candidate_indices).take(rows)
        evaluator = self._get_evaluator_class(ranking_options.learner, candidate_features)
        return candidate_indices, evaluator(
            candidate_features, target.take(rows), splits, ranking_options.learner, ranking_options
        )

    def _create_search(
        self, evaluator: SubsetEvaluator, ranking_options: RankingOptions
    ) -> ForwardSearch:
        search = self._search_class(evaluator)
        search.is_stopped = not ranking_options.use_stopping_rule
        return search

    def _run_search(self, search: ForwardSearch, step_count: int) -> str | None:
        """Run `search` and return the warning code of an early stop, or None if it completed."""
        monitor = search.evaluator.deadline_monitor
        candidate_text = format_count(search.feature_count, "candidate")
        monitor.status_message = f"{self.name}: at its first step among {candidate_text}"
        try:
            while len(search.current_subset) < step_count or not search.is_stopped:
                if len(search.current_subset) == search.feature_count:
                    break
                search.run_step()
                size = max(search.best_by_size, default=0)
                monitor.status_message = f"{self.name}: has picked {size:,} of {candidate_text}"
                if self.reports_every_step:
                    monitor.report_progress()
        except SearchTimeout:
            return "search-time-limit"
        except KeyboardInterrupt:
            if not self.is_standalone:
                raise
            return "interrupted"
        return None


class RacingWrapper(WrapperReducer):
    """A wrapper that races subsets. The option `subsets` races that many random ones."""

    option_specs: ClassVar[Mapping[str, OptionSpec]] = {
        **WrapperReducer.option_specs,
        "subsets": int,
    }

    def _create_search(
        self, evaluator: SubsetEvaluator, ranking_options: RankingOptions
    ) -> ForwardSearch:
        if "subsets" in self.options:
            return RandomRaceSearch(
                evaluator, self.options["subsets"], ranking_options.use_stopping_rule
            )
        return super()._create_search(evaluator, ranking_options)


def _has_significant_feature(tables: FeatureContingencyTables) -> bool:
    """Return whether any feature passes a Bonferroni-corrected univariate test.

    This detects signal that a weak learner fails to use.
    """
    features = tables.features
    degrees_of_freedom = np.count_nonzero(tables.class_totals) - 1
    p_values = chdtrc(
        np.maximum(np.diff(tables.offsets), 1) * degrees_of_freedom, tables.chi_squared
    )
    numeric_indices = np.flatnonzero(~features.is_nominal)
    p_values[numeric_indices] = fdtrc(
        degrees_of_freedom,
        features.row_count - degrees_of_freedom,
        FILTERS["anova"].compute_scores(tables)[numeric_indices],
    )
    return bool(p_values.min() * len(p_values) < _UNIVARIATE_SIGNIFICANCE_LEVEL)


def _find_distinct_features(features: Features) -> Array:
    """Return the indices of features that are not an affine transform of an earlier feature.

    A duplicate leaves the predictions unchanged, so it would often outscore a weak but useful
    feature.
    """
    values = to_dense(features.to_matrix()).T
    is_missing = np.isnan(values)
    imputed = np.where(
        is_missing, values[np.arange(len(values)), is_missing.argmin(axis=1), None], values
    )
    differences = np.nan_to_num(imputed / 2 - imputed[:, :1] / 2)
    max_magnitudes = np.abs(differences).max(axis=1, keepdims=True)
    signatures = (differences / np.where(max_magnitudes > 0, max_magnitudes, 1.0)).round(7)
    signatures *= np.sign(
        signatures[np.arange(len(signatures)), (signatures != 0).argmax(axis=1), None]
    )
    first_indices: dict[tuple[str, bytes], int] = {}
    for index, kind in enumerate(features.get_feature_kinds()):
        signature = np.where(is_missing[index], 2.0, signatures[index] + 0.0)
        first_indices.setdefault((kind, signature.tobytes()), index)
    return np.array(list(first_indices.values()))


def _compute_loss_reductions(
    search: ForwardSearch, candidate_indices: Array, feature_count: int
) -> Array:
    """Return the decrease of the minimum loss at the step that added each feature."""
    gains = np.zeros(feature_count)
    best_loss = search.get_dummy_loss()
    included = set[int]()
    for _, evaluation in sorted(search.best_by_size.items()):
        loss = search.get_row_losses(evaluation).mean()
        added = list(set(evaluation.subset) - included)
        gains[candidate_indices[added]] = max(best_loss - loss, 0.0) / max(len(added), 1)
        best_loss = min(best_loss, loss)
        included = included | set(added)
    return gains


WRAPPERS: list[Reducer] = [
    RacingWrapper(
        "race", "Subsets race on the learner's folds; t-tests drop the losers", RaceSearch
    ),
    WrapperReducer("forward", "Adds the feature that helps the learner most", ForwardSearch),
    WrapperReducer(
        "floating", "Forward selection that also takes features out again", FloatingSearch
    ),
]
