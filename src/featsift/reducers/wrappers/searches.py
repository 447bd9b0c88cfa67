"""Subset search strategies. Each advances one step at a time and can stop after any step."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from featsift.arrays import Array
from featsift.reducers.wrappers.evaluation import SubsetEvaluation, SubsetEvaluator, SubsetIndices

RACE_SIGNIFICANCE = 0.001
MIN_RACE_TEST_ROWS = 20
MIN_LOSS_DIFFERENCE = 0.001
MAX_STEPS_WITHOUT_IMPROVEMENT = 3
_MAX_TIE_STANDARD_ERROR = 2 * MIN_LOSS_DIFFERENCE  # an imprecise zero difference is not a tie
_MIN_FOLDS_FOR_TIE = 3  # a tree can ignore a useful feature on one fold
_MAX_Z_THRESHOLD = 2.0
_SIGNIFICANCE_LEVEL = 0.01
_OVERDISPERSION = 1.35  # shared training rows correlate cross-validated predictions
_MAX_RANDOM_SUBSET_SIZE = 20


class ForwardSearch:
    """Sequential forward selection by cross-validated error."""

    lookahead_steps = 0
    """The number of steps beyond a size after which the subset of that size is final."""

    def __init__(self, evaluator: SubsetEvaluator) -> None:
        self.evaluator = evaluator
        self.feature_count = len(evaluator.features)
        self.best_by_size: dict[int, SubsetEvaluation] = {}
        """The best evaluation so far for each subset size."""
        self.current_subset: SubsetIndices = ()
        self.accepted_size = 0
        """The size that the stopping rule prefers so far."""
        self.is_stopped = False

    def run_step(self) -> None:
        """Add one feature and apply the stopping rule."""
        self._set_current_subset(self.evaluator.find_best_subset(self._list_extensions()))
        self._apply_stopping_rule()

    def is_significant(self, comparison_count: int) -> bool:
        """Return whether any subset is significant after correction for `comparison_count`
        features.
        """
        z_threshold = _OVERDISPERSION * ndtri(1 - _SIGNIFICANCE_LEVEL / comparison_count)
        sizes = [
            size
            for size in self.best_by_size
            if size <= self.accepted_size + MAX_STEPS_WITHOUT_IMPROVEMENT
        ]
        return any(self.best_by_size[size].z_score > z_threshold * size**0.5 for size in sizes)

    def get_row_losses(self, evaluation: SubsetEvaluation) -> Array:
        """Return the per-row losses of `evaluation` that this search minimizes."""
        return evaluation.errors

    def get_dummy_loss(self) -> float:
        """Return the dummy baseline's mean of the loss that this search minimizes."""
        return self.evaluator.compute_dummy_losses()[0]

    def _list_extensions(self) -> list[SubsetIndices]:
        selected = set(self.current_subset)
        return [
            (*self.current_subset, index)
            for index in range(self.feature_count)
            if index not in selected
        ]

    def _set_current_subset(self, evaluation: SubsetEvaluation) -> None:
        size = len(evaluation.subset)
        if size not in self.best_by_size or evaluation.sort_key < self.best_by_size[size].sort_key:
            self.best_by_size[size] = evaluation
        self.current_subset = evaluation.subset

    def _apply_stopping_rule(self) -> None:
        """Update `accepted_size` and `is_stopped`.

        A larger subset is accepted if its gain exceeds the best candidate's expected gain under the
        null hypothesis, or if the accepted subset is still worse than all features.
        """
        size = max(self.best_by_size)
        if self.is_stopped or size == self.accepted_size:
            return
        if not self.accepted_size:
            self.accepted_size = size
        gains = self.best_by_size[self.accepted_size].errors - self.best_by_size[size].errors
        z_threshold = min(ndtri(1 - 1 / (self.feature_count - size + 2)), _MAX_Z_THRESHOLD)
        is_worse_than_baseline = (
            self.best_by_size[self.accepted_size].errors.mean()
            > self._all_features_error + MIN_LOSS_DIFFERENCE
        )
        if is_worse_than_baseline or gains.mean() > max(
            z_threshold * gains.std() / len(gains) ** 0.5, MIN_LOSS_DIFFERENCE
        ):
            self.accepted_size = size
        self.is_stopped = (
            size - self.accepted_size >= MAX_STEPS_WITHOUT_IMPROVEMENT or size == self.feature_count
        )

    @cached_property
    def _all_features_error(self) -> float:
        return self.evaluator.find_best_subset([tuple(range(self.feature_count))]).errors.mean()


class FloatingSearch(ForwardSearch):
    """Forward selection that also removes features while that beats the best smaller subset."""

    lookahead_steps = 1

    def run_step(self) -> None:
        self._set_current_subset(self.evaluator.find_best_subset(self._list_extensions()))
        while len(subset := self.current_subset) > 2:
            reduced = self.evaluator.find_best_subset(
                [subset[:index] + subset[index + 1 :] for index in range(len(subset))]
            )
            if reduced.sort_key[0] >= self.best_by_size[len(subset) - 1].sort_key[0]:
                break
            self._set_current_subset(reduced)
        self._apply_stopping_rule()


class RaceSearch(ForwardSearch):
    """Races the current subset against its extensions, and stops when the current subset wins."""

    def run_step(self) -> None:
        best_subset = run_race(
            self.evaluator, [self.current_subset] * (not self.is_stopped) + self._list_extensions()
        )
        if best_subset != self.current_subset:
            self._set_current_subset(self.evaluator.find_best_subset([best_subset]))
        if not self.is_stopped:
            self.is_stopped = (
                self.accepted_size == len(best_subset) or len(best_subset) == self.feature_count
            )
            self.accepted_size = len(best_subset)

    def get_row_losses(self, evaluation: SubsetEvaluation) -> Array:
        return evaluation.probability_losses

    def get_dummy_loss(self) -> float:
        return self.evaluator.compute_dummy_losses()[1]


class RandomRaceSearch(RaceSearch):
    """Races random subsets: first of mixed sizes, then of each size in turn."""

    def __init__(self, evaluator: SubsetEvaluator, subset_count: int, mixed_sizes: bool) -> None:
        super().__init__(evaluator)
        self._subset_count = subset_count
        self.is_stopped = not mixed_sizes

    def run_step(self) -> None:
        size = len(self.current_subset) + 1 if self.is_stopped else 0
        generator = np.random.default_rng([self.evaluator.target.seed, 6, size])
        mixed_sizes = generator.integers(
            1, min(self.feature_count, _MAX_RANDOM_SUBSET_SIZE) + 1, self._subset_count
        )
        sizes = [size] * self._subset_count if size else mixed_sizes
        random_subsets = {
            tuple(sorted(generator.permutation(self.feature_count)[:subset_size].tolist()))
            for subset_size in sizes
        }
        best_subset = run_race(
            self.evaluator, sorted(random_subsets, key=lambda subset: (len(subset), subset))
        )
        if size:
            self.current_subset = best_subset
        else:
            self.accepted_size = len(best_subset)
            self.is_stopped = True
        if len(best_subset) not in self.best_by_size:
            self.best_by_size[len(best_subset)] = self.evaluator.find_best_subset([best_subset])

    def is_significant(self, comparison_count: int) -> bool:
        z_threshold = _OVERDISPERSION * ndtri(1 - _SIGNIFICANCE_LEVEL / self._subset_count)
        if comparison_count > self.feature_count:  # correct for the preselection of candidates
            z_threshold = max(
                z_threshold,
                ndtri(1 - _SIGNIFICANCE_LEVEL / comparison_count) * self.accepted_size**0.5,
            )
        return self.best_by_size[self.accepted_size].z_score > z_threshold


def run_race(evaluator: SubsetEvaluator, subsets: Sequence[SubsetIndices]) -> SubsetIndices:
    """Return the best of `subsets` by 1 - P(true class). Eliminated subsets skip later folds.

    Subsets are compared after each fold. Comparing within a fold would save no fit and add false
    eliminations.
    """
    active_indices = np.arange(len(subsets))
    row_count = 0
    sums = np.zeros(len(subsets))
    products = np.zeros((len(subsets), len(subsets)))
    for fold, rows in enumerate(evaluator.test_indices):
        if len(active_indices) == 1:
            break
        predictions = evaluator.predict_fold(
            [subsets[int(index)] for index in active_indices], fold
        )
        _, losses = evaluator.compute_losses(predictions, rows)
        sums += losses.sum(axis=1)
        products += losses @ losses.T
        row_count += len(rows)
        if row_count >= MIN_RACE_TEST_ROWS:
            is_active = find_race_survivors(
                sums, products, row_count, fold + 1 >= _MIN_FOLDS_FOR_TIE
            )
            active_indices = active_indices[is_active]
            sums = sums[is_active]
            products = products[np.ix_(is_active, is_active)]
    return subsets[int(active_indices[sums <= sums.min() + MIN_LOSS_DIFFERENCE * row_count][0])]


def find_race_survivors(sums: Array, products: Array, row_count: int, resolve_ties: bool) -> Array:
    """Return the mask of remaining subsets, given the `sums` and inner `products` of their losses.

    The worse of a pair is eliminated if a paired t-test is significant. With `resolve_ties`, the
    later of a tied pair is eliminated.
    """
    mean_differences = (sums[:, None] - sums) / row_count
    squares = products.diagonal()
    variances = (squares[:, None] + squares - 2 * products) / row_count - mean_differences**2
    standard_errors = np.sqrt(np.maximum(variances, 0.0) / (row_count - 1))
    critical_value = stdtrit(row_count - 1, 1 - RACE_SIGNIFICANCE / 2)
    is_active = ~(
        mean_differences >= np.maximum(critical_value * standard_errors, MIN_LOSS_DIFFERENCE)
    ).any(axis=1)
    ties = np.triu(
        (np.abs(mean_differences) < MIN_LOSS_DIFFERENCE)
        & (standard_errors < _MAX_TIE_STANDARD_ERROR)
        & resolve_ties,
        1,
    )
    for index in np.flatnonzero(ties.any(axis=1)):
        if is_active[index]:
            is_active &= ~ties[index]
    return is_active
