"""The table of out-of-fold predictions, from which every estimate of a run is derived."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featsift.arrays import Array, divide_or_zero
from featsift.search.plan import Plan
from featsift.search.shrinkage import ExcessLossPrior
from featsift.search.subset_sizes import SubsetSize
from featsift.stats.calibration import Calibration
from featsift.stats.metrics import Metric
from featsift.stats.resampling import Period, Resampling
from featsift.targets.base import Target
from featsift.targets.decision_rules import DecisionRule

_BATCH_ELEMENT_COUNT = 200_000
MIN_ROWS_PER_PERIOD = 30
_MAX_PERIOD_COUNT = 10
_MIN_ROWS_PER_EXTRA_PERIOD = 100


@dataclass(frozen=True, kw_only=True)
class OutOfFoldPredictions:
    """The uncalibrated scores of every candidate of `plan` on the rows that were held out."""

    plan: Plan
    rows: Array
    """The indices of the tested rows. `target` and `resampling` hold only these."""
    target: Target
    resampling: Resampling
    scores: Array
    """[candidate, repeat, row, output]"""
    fold_indices: Array
    """Each row's fold in the first repeat."""
    sizes: Array
    """Each candidate's mean number of features or components."""
    input_counts: Array

    @cached_property
    def _losses_and_calibration(self) -> tuple[Array, Calibration]:
        return compute_calibrated_losses(
            self.scores, self.target, self.fold_indices, self.plan.metric
        )

    @property
    def losses(self) -> Array:
        """The calibrated loss [candidate, row], averaged over the repeats."""
        return self._losses_and_calibration[0]

    @property
    def calibration(self) -> Calibration:
        return self._losses_and_calibration[1]

    @cached_property
    def dummy_predictions(self) -> Array:
        return np.tile(self.target.dummy_prediction, (len(self.rows), 1))

    @cached_property
    def dummy_losses(self) -> Array:
        return self.target.compute_row_losses(self.dummy_predictions, self.plan.metric)

    @cached_property
    def selection_losses(self) -> Array:
        """The losses [candidate, row] that candidates are selected by.

        They are shrunk toward those of the reference model, which is the first all-features
        candidate, and multiplied by the selection penalty.
        """
        reference_losses = self.losses[self.is_reduced.argmin()]
        prior = ExcessLossPrior.from_losses(
            self.losses, reference_losses, self.dummy_losses, self.resampling.group_count
        )
        excess_losses = prior.shrink((self.losses - reference_losses).T, prior.noise_variances).T
        return (reference_losses + excess_losses) * self.loss_penalty_factors[:, None]

    @property
    def complexities(self) -> Array:
        """The sort key of candidates by size: text representation (simpler terms are easier to
        read), then input count, then component count."""
        representation_order = np.array(
            [candidate.configuration.text_representation or 0 for candidate in self.plan.candidates]
        )
        input_complexities = (
            representation_order * (self.input_counts.max() + 1) + self.input_counts
        )
        return input_complexities + self.sizes / (self.sizes.max() + 1)

    @cached_property
    def loss_penalty_factors(self) -> Array:
        return np.array(
            [candidate.configuration.loss_penalty_factor for candidate in self.plan.candidates],
            np.float32,
        )

    @cached_property
    def is_reduced(self) -> Array:
        return np.array(
            [candidate.configuration.reducer is not None for candidate in self.plan.candidates]
        )

    @cached_property
    def candidates_by_size(self) -> dict[SubsetSize, Array]:
        pools: dict[SubsetSize, list[int]] = {}
        for index, candidate in enumerate(self.plan.candidates):
            pools.setdefault(candidate.configuration.subset_size, []).append(index)
        return {subset_size: np.array(pool) for subset_size, pool in pools.items()}

    def build_decision_rule(self, is_dummy: bool = False) -> DecisionRule:
        """Return the rule. A dummy's predicts the majority class, unless a threshold is set."""
        balance = 0.0 if is_dummy else self.plan.metric.balance
        return self.target.build_decision_rule(balance, self.plan.threshold)

    def fit_decision_rule(self, candidate: int | None) -> DecisionRule:
        """Return the rule that the model of `candidate` stores, or the dummy model's for None."""
        out_of_fold = (
            self.dummy_predictions[None]
            if candidate is None
            else self.get_calibrated_predictions(candidate)
        )
        rule = self.build_decision_rule(is_dummy=candidate is None)
        return self.target.fit_decision_rule(rule, out_of_fold, self.resampling.group_count)

    def get_calibrated_predictions(self, candidate: int, for_ranking: bool = False) -> Array:
        """Return the predictions [repeat, row, output] of `candidate`.

        Each fold is calibrated on the other folds, so no row's target affects its prediction. With
        `for_ranking` all rows share one calibration, since ranks need a common scale.
        """
        fit_indices = np.zeros_like(self.fold_indices) if for_ranking else 1 + self.fold_indices
        slopes = self.calibration.slopes
        intercepts = self.calibration.intercepts
        scores = slopes[candidate, fit_indices, None] * self.scores[candidate]
        return self.target.apply_link(scores + intercepts[candidate].T[fit_indices])

    def score_candidate(
        self, candidate: int, weights: Array, metric: Metric | None = None
    ) -> Array:
        """Return `metric` for each draw of `weights` [draw, row], averaged over the repeats."""
        metric = metric or self.plan.metric
        target = self.target
        predictions = self.get_calibrated_predictions(candidate, metric.input_kind == "ranks")
        repeats = target.get_metric_input(metric, predictions, self.build_decision_rule())
        return np.mean(
            [self._compute_metric(metric, scores, weights) for scores in repeats], axis=0
        )

    @cached_property
    def periods(self) -> list[Period]:
        """The periods that the estimate averages, its interval predicts and the result lists.

        There is one per fold, or more if each keeps enough rows for a precise score. The list is
        empty unless the rows are in time order.
        """
        row_count = len(self.rows)
        count = max(self.plan.fold_count, row_count // _MIN_ROWS_PER_EXTRA_PERIOD)
        count = min(count, row_count // MIN_ROWS_PER_PERIOD, _MAX_PERIOD_COUNT)
        return self.resampling.split_periods(max(count, 1))

    def _compute_metric(self, metric: Metric, scores: Array, weights: Array) -> Array:
        """Return `metric` per draw; in time order, its mean over the periods.

        A pooled score would count the target's drift between periods as explained variance, which
        does not carry over to the next period.
        """
        weights = self.target.apply_sample_weight(weights)
        pooled = self.target.compute_metric(metric, scores, weights)
        if len(self.periods) < 2:
            return pooled
        sums, totals = np.zeros((2, len(weights)))
        for rows in (period.rows for period in self.periods):
            values = self.target.take(rows).compute_metric(metric, scores[rows], weights[:, rows])
            period_weights = np.where(np.isnan(values), 0.0, weights[:, rows].sum(axis=1))
            sums = sums + period_weights * np.nan_to_num(values)
            totals = totals + period_weights
        return np.where(totals > 0, divide_or_zero(sums, totals), pooled)

    def score_periods(self, candidate: int | None) -> Array:
        """Return the score of `candidate`, or of the dummy model for None, in each of `periods`.

        It is NaN where the metric is undefined.
        """
        weights = np.array(
            [np.isin(np.arange(len(self.rows)), period.rows) for period in self.periods], "f"
        )
        return (
            self.score_dummy(weights)
            if candidate is None
            else self.score_candidate(candidate, weights)
        )

    def remove_drift(self, values: Array) -> Array:
        """Return `values` [row, output]; in time order, minus the mean of each fold."""
        if not self.periods:
            return values
        is_in_fold = self.fold_indices[:, None] == np.arange(self.fold_indices.max() + 1)
        return (
            values
            - (is_in_fold.T @ (1.0 * values) / is_in_fold.sum(axis=0)[:, None])[self.fold_indices]
        )

    def score_dummy(self, weights: Array) -> Array:
        """Return the dummy model's score for each draw of `weights` [draw, row]."""
        metric = self.plan.metric
        target = self.target
        scores = target.get_metric_input(
            metric, self.dummy_predictions, self.build_decision_rule(is_dummy=True)
        )
        return self._compute_metric(metric, scores, weights)

    @property
    def dummy_score(self) -> float:
        return float(self.score_dummy(np.ones((1, len(self.rows))))[0])

    def compute_uncorrected_score(self, candidate: int, metric: Metric | None = None) -> float:
        """Return the score of `candidate` on all rows, without correction for selection bias."""
        return float(self.score_candidate(candidate, np.ones((1, len(self.rows))), metric)[0])


def compute_calibrated_losses(
    scores: Array, target: Target, fold_indices: Array, metric: Metric
) -> tuple[Array, Calibration]:
    """Return the loss [candidate, row], averaged over the repeats, and the fitted calibration."""
    losses = []
    calibrations = []
    batch_size = _BATCH_ELEMENT_COUNT // scores[0].size + 1
    for batch in np.split(scores, range(batch_size, len(scores), batch_size)):
        calibrations.append(fit := target.fit_calibration(batch, fold_indices))
        slopes = fit.slopes[:, None, None, :1]
        intercepts = fit.intercepts[:, None, None, :, 0]
        predictions = target.apply_link(
            slopes.astype(np.float32) * batch + intercepts.astype(np.float32)
        )
        losses.append(target.compute_row_losses(predictions, metric).mean(axis=1, dtype=np.float32))
    slopes = np.concatenate([fit.slopes for fit in calibrations])
    intercepts = np.concatenate([fit.intercepts for fit in calibrations])
    return np.concatenate(losses), Calibration(slopes, intercepts)
