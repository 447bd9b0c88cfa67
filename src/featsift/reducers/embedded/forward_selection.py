"""Greedy forward selection for ridge regression, with an incrementally updated Cholesky factor."""

from copy import copy
from typing import Self

import numpy as np

from featsift.arrays import Array, Matrix, compute_squared_row_norms, divide_or_zero, to_dense
from featsift.reducers.base import Ranking

_MAX_INPUT_COUNT = 600
_NEAR_DUPLICATE_VARIANCE = 0.1  # the fraction of an input's variance that it does not share
_PENALTY_PER_EXTRA_INPUT = 2.0  # as in Akaike's criterion


class ForwardRidge:
    """Weighted ridge regression on the selected features, and what each other one would add."""

    def __init__(
        self,
        inputs: Matrix,
        source_features: Array,
        responses: Array,
        *,
        weights: Array,
        feature_count: int,
        ridge: float,
        prior_coefficients: Array | None = None,
    ) -> None:
        """`ridge` is the penalty, as a fraction of each input's variance. It shrinks toward
        `prior_coefficients` [input, response], which default to 0."""
        self._row_count = len(weights)
        root_weights = np.sqrt(weights / weights.sum())
        self._inputs = inputs * root_weights[:, None]
        if not isinstance(self._inputs, np.ndarray):
            self._inputs = self._inputs.tocsc()
        self._source_features = source_features
        self._input_counts = np.bincount(source_features, minlength=feature_count)
        self._means = self._inputs.T @ root_weights
        self._variances = np.maximum(
            compute_squared_row_norms(self._inputs.T.copy()) - self._means**2, 0.0
        )
        self._penalties = ridge * self._variances + 1e-12 * self._variances.max(initial=1e-9)
        self._unexplained_variances = self._variances + self._penalties
        # Shrinkage would share a coefficient among near duplicates, and so make them look useful.
        self._max_shared_variance = 1 - min(ridge, _NEAR_DUPLICATE_VARIANCE)
        self._is_duplicate = np.zeros(len(source_features), bool)

        responses = (responses - root_weights**2 @ responses) * root_weights[:, None]
        self._covariances = self._inputs.T @ responses
        self._initial_loss = float((responses**2).sum())
        if prior_coefficients is not None:
            self._covariances += self._penalties[:, None] * prior_coefficients
            self._initial_loss += float(self._penalties @ (prior_coefficients**2).sum(axis=1))
        self._loss = self._initial_loss
        self._factor = self._buffer = np.zeros((0, len(source_features)))
        self._selected: list[int] = []

    def _compute_gains(self) -> Array:
        """Return each feature's reduction of the loss. Its inputs count as uncorrelated."""
        variances = np.maximum(self._unexplained_variances, self._penalties)
        input_gains = divide_or_zero((self._covariances**2).sum(axis=1), variances)
        noise_variance = self._loss / max(self._row_count - len(self._factor), 1)
        penalties = (
            _PENALTY_PER_EXTRA_INPUT * noise_variance * np.maximum(self._input_counts - 1, 0)
        )
        gains = np.bincount(
            self._source_features, input_gains * ~self._is_duplicate, len(self._input_counts)
        )
        return gains - penalties

    def _find_best_feature(self) -> int:
        gains = self._compute_gains()
        gains[self._selected] = -np.inf
        return int(np.argmax(gains >= gains.max() - 1e-11 * self._loss))

    def _add_features(self, features: list[int]) -> Self:
        """Return the fit with `features` added. It shares the spare capacity of `self`."""
        fit = copy(self)
        fit._selected = [*self._selected, *features]
        for feature in features:
            for index in np.flatnonzero(self._source_features == feature).tolist():
                fit._add_input(index)
        return fit

    def _add_input(self, index: int) -> None:
        row = self._inputs.T @ to_dense(self._inputs[:, [index]])[:, 0]
        row -= self._means * self._means[index]
        shared_variances = divide_or_zero(row**2, self._variances * self._variances[index])
        self._is_duplicate = self._is_duplicate | (shared_variances > self._max_shared_variance)
        row -= self._factor[:, index] @ self._factor
        row[index] += self._penalties[index]
        norm = np.sqrt(max(row[index], self._penalties[index]))
        row /= norm
        explained = self._covariances[index] / norm
        self._covariances = self._covariances - np.outer(row, explained)
        self._unexplained_variances = self._unexplained_variances - row**2
        self._loss = max(self._loss - float(explained @ explained), 0.0)
        rank = len(self._factor)
        if rank == len(self._buffer):
            self._buffer = np.concatenate([self._factor, np.empty((rank + 8, len(row)))])
        self._buffer[rank] = row
        self._factor = self._buffer[: rank + 1]

    def rank_features(self, size: int, step_count: int, swap_round_count: int = 0) -> Ranking:
        """Return the features in order, scored by the fraction of the loss that each step removes.

        The features after `step_count` steps follow by their gain alone, and score 0. Swaps refine
        the subset of `size` features.
        """
        fit = self
        scores = np.zeros(len(self._input_counts))
        while (
            len(fit._selected) < min(step_count, len(scores))
            and len(fit._factor) < _MAX_INPUT_COUNT
        ):
            feature = fit._find_best_feature()
            previous_loss, fit = fit._loss, fit._add_features([feature])
            scores[feature] = max(previous_loss - fit._loss, 0.0) / (self._initial_loss or 1.0)
        others = np.argsort(-self._compute_gains(), kind="stable")
        order = np.concatenate([fit._selected, others[~np.isin(others, fit._selected)]])
        subsets = {}
        if swap_round_count and size <= len(fit._selected):
            subsets[size] = self._swap_features(order[:size], swap_round_count)
        return Ranking(order, scores.round(12), subsets=subsets)

    def _swap_features(self, subset: Array, round_count: int) -> Array:
        """Replace each feature of `subset` in turn by the one that best completes the others."""
        features = subset.tolist()
        for _ in range(round_count):
            previous = set(features)
            for index in range(len(features)):
                others = features[:index] + features[index + 1 :]
                features[index] = self._add_features(others)._find_best_feature()
            if set(features) == previous:
                break
        return np.array(features)
