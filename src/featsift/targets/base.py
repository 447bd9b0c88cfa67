"""The interface of a target: encoding, strata, calibration, decision rule, loss and metrics.

A learner returns *scores* [row, output]. Calibration and the target's link function turn them into
*predictions*, such as probabilities, and a *decision rule* turns those into labels or intervals.

Other packages add behaviour per target with `functools.singledispatch`: see `diagnostics`,
`export.readouts`, `learners.trees.objectives` and the output columns of `predict`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from featsift.arrays import Array
from featsift.data.positive_class import ClassLabel, reject_positive_label
from featsift.data.task_inference import CLASSIFICATION
from featsift.serialization import storable
from featsift.stats.calibration import Calibration
from featsift.stats.metrics import METRICS, Metric
from featsift.targets.decision_rules import DecisionRule

_RELATIVE_LOSS_TOLERANCE = 0.02


@storable("log-scale", formerly={"highest": "max_score"})
@dataclass(frozen=True)
class LogTransform:
    """The mapping from scores for the logarithm of a target to scores for the target."""

    offset: float
    max_score: float
    """The cap on scores, which bounds the prediction for an outlying row."""

    def inverse_transform(self, scores: Array) -> Array:
        return np.exp(np.minimum(scores, self.max_score)) + self.offset


@dataclass(frozen=True)
class Target[Rule: DecisionRule = Any](ABC):
    """The target values and weights of a set of rows, with the operations on them."""

    kind: ClassVar[str]
    """The name by which methods declare support for this target type."""
    task: ClassVar[str] = CLASSIFICATION
    is_multilabel: ClassVar[bool] = False
    """Whether each output is a binary label with a model of its own."""
    has_softmax_link: ClassVar[bool] = False
    """Whether adding a constant to all scores of a row leaves its predictions unchanged."""
    has_prediction_intervals: ClassVar[bool] = False
    default_metric: ClassVar[str]
    prior_row_count: ClassVar[float] = 0
    """The shrinkage of a greedy least-squares search, as an equivalent row count."""
    secondary_metrics: ClassVar[tuple[str, ...]] = ()
    """The metrics that a comparison reports in addition to its primary metric."""

    y: Array
    weights: Array = field(kw_only=True)
    """The training weights, including any class balancing. Their mean is 1."""
    sample_weight: Array | None = field(default=None, kw_only=True)
    """The user's row weights, if any."""
    seed: int = field(default=0, kw_only=True)
    """The random seed for models fitted to this target."""
    log_transform: LogTransform | None = field(default=None, kw_only=True)
    """The mapping from `responses` to `outputs`, if their scales differ."""

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array) -> Self:
        """Return the target restricted to `rows`."""
        sample_weight = None if self.sample_weight is None else self.sample_weight[rows]
        return replace(
            self, y=self.y[rows], weights=self.weights[rows], sample_weight=sample_weight
        )

    def concatenate_rows(self, other: Target) -> Self:
        """Return these rows followed by those of `other`, which must have the same encoding."""
        y = np.concatenate([self.y, other.y])
        combined = replace(self, y=y, weights=np.ones(len(y)))
        if self.sample_weight is None:
            return combined
        return combined.with_sample_weight(
            np.concatenate([self.sample_weight, other.frequency_weights])
        )

    def with_sample_weight(self, row_weights: Array | None) -> Self:
        """Return the target weighted by `row_weights`, or unchanged if that is None."""
        if row_weights is None:
            return self
        return replace(self, weights=row_weights / row_weights.mean(), sample_weight=row_weights)

    @property
    def frequency_weights(self) -> Array:
        """`sample_weight`, or ones if there is none."""
        return np.ones(len(self)) if self.sample_weight is None else self.sample_weight

    def apply_sample_weight(self, bootstrap_weights: Array) -> Array:
        """Return `bootstrap_weights` [draw, row] multiplied by `sample_weight`."""
        return (
            bootstrap_weights
            if self.sample_weight is None
            else bootstrap_weights * self.sample_weight.astype(bootstrap_weights.dtype)
        )

    def assign_positive_class(self, positive_label: ClassLabel | None) -> Target:
        """Return the target with its positive class encoded as 1. None selects the default."""
        reject_positive_label(positive_label, None)
        return self

    def match_encoding(self, training_target: Target) -> Target:
        """Return this test target with the class codes of `training_target`."""
        return self

    @property
    def positive_label(self) -> str | None:
        """The name of the positive class, or None unless the target is binary."""
        return None

    def drop_rows(self) -> Self:
        """Return the target without rows, as a model stores it."""
        return self.take(np.zeros(0, np.int64))

    @property
    @abstractmethod
    def output_names(self) -> list[str]:
        """The name of each output."""

    @property
    def sorted_output_names(self) -> list[str]:
        """`output_names` in the order of the output columns that users receive."""
        return self.output_names

    @property
    @abstractmethod
    def strata(self) -> Array:
        """The stratum of each row, for stratified splits."""

    @property
    @abstractmethod
    def outputs(self) -> Array:
        """The ground truth [row, output], in the format of predictions."""

    @property
    def ranks(self) -> Array:
        """`outputs` as the rank test for signal uses them."""
        return self.outputs

    @property
    def dummy_prediction(self) -> Array:
        """The best constant prediction for each output."""
        return np.average(self.outputs, axis=0, weights=self.sample_weight)

    @property
    def has_variance(self) -> bool:
        return bool((self.y != self.y[0]).any())

    def to_log_scale(self) -> Target | None:
        """Return the log-transformed target if it is nonnegative and skewed, else None."""
        return None

    @property
    def responses(self) -> Array:
        """The least-squares responses [row, response]."""
        return self.outputs

    @abstractmethod
    def split_subproblems(self, balance: float = 0.0, seed: int = 0) -> list[Target]:
        """Return the targets to which a learner fits one model each.

        With `balance` 1 all classes have equal total weight; with 0 all rows have equal weight.
        """

    def get_subproblem_output_names(self) -> list[list[str]]:
        """Return the output names of each target of `split_subproblems`."""
        return [self.output_names]

    def concatenate_scores(self, scores: Iterable[Array]) -> Array:
        """Return the `scores` of the subproblems as one array [..., output]."""
        (subproblem_scores,) = scores
        return subproblem_scores

    @property
    def metrics(self) -> dict[str, Metric]:
        """The metrics that are valid for this target, by name."""
        return {name: metric for name, metric in METRICS.items() if not metric.is_regression}

    @abstractmethod
    def fit_calibration(self, scores: Array, folds: Array) -> Calibration:
        """Fit a calibration to out-of-fold `scores` [candidate, repeat, row, output]."""

    @abstractmethod
    def apply_link(self, calibrated: Array) -> Array:
        """Return the predictions for the `calibrated` scores."""

    @abstractmethod
    def build_decision_rule(self, balance: float, threshold: float | None = None) -> Rule:
        """Return the rule that the search scores with. `threshold` is the user's, if any."""

    def fit_decision_rule(self, rule: Rule, out_of_fold: Array, group_count: int) -> Rule:
        """Return the rule that a model stores, given `out_of_fold` [repeat, row, output]."""
        return rule

    @abstractmethod
    def predict(self, predictions: Array, rule: Rule) -> Array:
        """Return the labels or values for `predictions`, in the format of the user's `y`."""

    @abstractmethod
    def compute_row_losses(self, predictions: Array, metric: Metric) -> Array:
        """Return the proper loss [..., row] by which candidates are selected."""

    def compute_default_loss_tolerance(
        self, metric: Metric, best_loss: Array, dummy_loss: Array
    ) -> Array:
        """Return the largest loss above `best_loss` that is a tie at the default tolerance.

        It is a small fraction of the gain over `dummy_loss`, capped at that fraction of `best_loss`
        plus two rows' errors.
        """
        # Among many classes a model gains about twice as much accuracy over the dummy model.
        fraction = _RELATIVE_LOSS_TOLERANCE / min(self.responses.shape[1], 2)
        gain_tolerance = fraction * np.maximum(dummy_loss - best_loss, 0.0)
        return np.minimum(gain_tolerance, _RELATIVE_LOSS_TOLERANCE * best_loss + 2 / len(self))

    @abstractmethod
    def compute_metric(self, metric: Metric, scores: Array, weights: Array) -> Array:
        """Return `metric` for each draw of `weights` [draw, row], or NaN where it is undefined.

        `scores` is the result of `get_metric_input`.
        """

    def get_metric_input(self, metric: Metric, predictions: Array, rule: Rule) -> Array:
        """Return the values that `compute_metric` takes for `metric`."""
        return predictions

    def compute_score(self, metric: Metric, scores: Array) -> float:
        """Return `metric` on all rows, weighted by `sample_weight`."""
        return float(self.compute_metric(metric, scores, self.frequency_weights[None])[0])

    @property
    def effective_sample_fraction(self) -> float:
        """The effective sample size (Kish, 1965) divided by the row count."""
        return float(self.frequency_weights.mean() ** 2 / (self.frequency_weights**2).mean())

    def estimate_dummy_optimism(self, metric: Metric, bootstrap_weights: Array) -> float:
        """Return the dummy model's training score minus its expected score on new rows."""
        return 0.0

    def compute_effective_sample_size(self, group_ids: Array, metric: Metric) -> float:
        """Return the binomial sample size for the Wilson interval of `metric`."""
        return int(group_ids.max()) + 1
