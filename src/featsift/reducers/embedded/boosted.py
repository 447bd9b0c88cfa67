"""Backward elimination by the split gains of boosted trees, refitted at each subset size."""

from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar

import numpy as np

from featsift.arrays import Array, divide_or_zero
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features
from featsift.learners.trees.boosting import (
    estimate_round_seconds,
    estimate_screening_seconds,
    get_screened_shape,
    predict_raw_scores,
    train_booster,
)
from featsift.learners.trees.objectives import build_objective
from featsift.learners.trees.screening import screen_features
from featsift.methods import ALL_TARGET_KINDS, OptionSpec, ProblemShape
from featsift.reducers.base import Ranking, RankingOptions
from featsift.reducers.collinearity import find_collinear_representatives
from featsift.reducers.embedded.base import EmbeddedReducer
from featsift.targets.base import Target
from featsift.warning_records import WarningRecord

_TREE_COUNT = 36
_LEARNING_RATE = 0.2
_MIN_DUPLICATE_RANK_CORRELATION = 0.98
_SWAP_CANDIDATE_COUNT = 3


class BoostedElimination(EmbeddedReducer):
    """Repeatedly removes the features with the lowest gain in a boosted tree model."""

    name = "boosting"
    summary = "Drops the features that boosted trees gain least from, and refits"
    target_kinds = ALL_TARGET_KINDS
    is_fitted_per_output = True
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"swaps": int}

    def estimate_seconds(self, shape: ProblemShape) -> float:
        reduced_shape = ProblemShape(
            shape.row_count, min(shape.feature_count, 15), shape.density, shape.output_count
        )
        round_seconds = 2 * estimate_round_seconds(
            get_screened_shape(shape)
        ) + 6 * estimate_round_seconds(reduced_shape)
        return 0.02 + estimate_screening_seconds(shape) + _TREE_COUNT * round_seconds

    def get_max_ranked_count(self, shape: ProblemShape) -> int:
        return get_screened_shape(shape).feature_count

    def _rank_nonconstant_features(
        self, data: LabeledData, ranking_options: RankingOptions
    ) -> Ranking:
        feature_count = len(data.features)
        warning_records = list[WarningRecord]()
        order = np.arange(feature_count)
        scores = np.zeros(feature_count)
        remaining_count = feature_count
        # The last features keep the order of their gains, which a refit would rarely change.
        while not warning_records and (
            remaining_count == feature_count
            or remaining_count > max(min(ranking_options.subset_sizes or [0]), 2)
        ):
            remaining_indices = np.sort(order[:remaining_count])
            features = data.features.select_features(remaining_indices)
            gains = _merge_collinear_gains(
                _compute_penalized_gains(features, data.target, _get_booster_params(data)), features
            )
            scores[remaining_indices] = divide_or_zero(gains, gains.sum())
            sort_keys = [-gains]
            if not gains.all():  # on wide data most features are never used
                sort_keys.insert(
                    0, -data.contingency_tables.gain_and_entropy[0][remaining_indices].round(12)
                )
            order[:remaining_count] = remaining_indices[np.lexsort(sort_keys)]
            remaining_count = min(
                _get_next_size(remaining_count), max(int(np.count_nonzero(gains)), 1)
            )
            warning_records = self.get_timeout_warnings(ranking_options)
        subsets = {}
        if "swaps" in self.options and 0 < ranking_options.min_ranked_count < feature_count:
            subsets[ranking_options.min_ranked_count] = self._refine_by_swaps(
                data, order, ranking_options
            )
        return Ranking(order, scores.round(12), subsets=subsets, warning_records=warning_records)

    def _refine_by_swaps(
        self, data: LabeledData, order: Array, ranking_options: RankingOptions
    ) -> Array:
        """Return the top subset of `order` after swaps that lower the inner cross-validation loss.

        Each swap adds the best candidate and removes the feature whose removal costs least.
        """
        target = data.target
        params = _get_booster_params(data)
        if data.resampling.group_count < 3:
            return order[: ranking_options.min_ranked_count]
        folds = [
            (data.take(split.train), data.take(split.test))
            for split in data.make_splits(3, 1, target.seed)
        ]

        @cache
        def compute_loss(subset: frozenset[int]) -> float:
            selected_indices = np.array(sorted(subset))
            total_loss = 0.0
            for train, test in folds:
                booster = train_booster(
                    train.features.select_features(selected_indices), train.target, params
                )
                scores = predict_raw_scores(
                    booster, test.features.select_features(selected_indices)
                )
                total_loss += build_objective(test.target).compute_loss(scores)
            return total_loss

        current_subset = frozenset(order[: ranking_options.min_ranked_count].tolist())
        for _ in range(self.options["swaps"]):
            if self.get_timeout_warnings(ranking_options):
                break
            candidates = _find_swap_candidates(data, order, current_subset, params)
            extended_subset = min(
                (current_subset | {feature} for feature in candidates), key=compute_loss
            )
            best_subset = min(
                (extended_subset - {feature} for feature in sorted(extended_subset)),
                key=compute_loss,
            )
            if compute_loss(best_subset) >= compute_loss(current_subset):
                break
            current_subset = best_subset
        return order[np.isin(order, list(current_subset))]


def _get_booster_params(data: LabeledData) -> dict[str, Any]:
    leaf_count = int(np.clip(len(data.target) ** 0.5 / 6, 4, 24))
    return {"trees": _TREE_COUNT, "leaves": leaf_count, "rate": _LEARNING_RATE}


def _get_next_size(size: int) -> int:
    return size // 2 if size > 60 else min(int(size * 0.75), size - 1)


def _compute_penalized_gains(
    features: Features, target: Target, params: dict[str, Any], initial_scores: Array | None = None
) -> Array:
    """Return each feature's total split gain minus a multiple-comparison penalty.

    The best of many thresholds has a positive gain under the null hypothesis, so the penalty per
    split grows with the feature's bin count. At least 1% of the gain is retained, so that used
    features rank above unused ones.
    """
    screened_indices = screen_features(features, target)
    penalized_gains = np.zeros(len(features))
    features = features.select_features(screened_indices)
    booster = train_booster(
        features, target, params, None if initial_scores is None else initial_scores.squeeze()
    )
    gains, split_counts = (booster.feature_importance(kind) for kind in ("gain", "split"))
    bin_counts = [
        booster.train_set.feature_num_bin(index) if split_count else 1
        for index, split_count in enumerate(split_counts)
    ]
    penalties = np.log(np.maximum(bin_counts, 2))
    # Category splits are less correlated than threshold splits, so their penalty is doubled.
    penalties[: features.column_count][features.is_nominal] *= 2
    score_offset = 0.0 if initial_scores is None else initial_scores
    penalties *= build_objective(target).estimate_null_gain(
        lambda: score_offset + predict_raw_scores(booster, features)
    )
    penalized_gains[screened_indices] = np.maximum(gains - split_counts * penalties, 0.01 * gains)
    return penalized_gains


def _merge_collinear_gains(gains: Array, features: Features) -> Array:
    """Return `gains` with each collinear group's total assigned to its best feature.

    Otherwise near duplicates divide their gain, and may all be kept or all be eliminated.
    """
    order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains)]
    return (
        np.bincount(
            find_collinear_representatives(features, order, _MIN_DUPLICATE_RANK_CORRELATION),
            gains,
            len(gains),
        )
        + 0.01 * gains
    )


def _find_swap_candidates(
    data: LabeledData, order: Array, current_subset: frozenset[int], params: dict[str, Any]
) -> list[int]:
    """Return the features with the highest gain when boosting continues from `current_subset`."""
    selected_features = data.features.select_features(np.array(sorted(current_subset)))
    initial_scores = predict_raw_scores(
        train_booster(selected_features, data.target, params), selected_features
    )
    gains = _compute_penalized_gains(
        data.features, data.target, params | {"trees": 15}, initial_scores
    )
    gain_order = order[np.argsort(-gains[order], kind="stable")]
    return [feature for feature in gain_order.tolist() if feature not in current_subset][
        :_SWAP_CANDIDATE_COUNT
    ]
