"""The scores that are reported beside the estimate: the dummy baseline and the AUC."""

from dataclasses import replace

import numpy as np
from msgspec import UNSET, UnsetType

from featsift.results.base import round_value
from featsift.search.out_of_fold import OutOfFoldPredictions
from featsift.search.verdict import SelectionOutcome
from featsift.stats.intervals import Interval
from featsift.stats.metrics import METRICS
from featsift.workflows.prepared_data import PreparedData
from featsift.workflows.run.procedure import SearchResult


def compute_baseline(prepared: PreparedData, search: SearchResult) -> float:
    """Return the score of a dummy model on the rows of the estimate.

    The dummy model predicts the training prior or mean. It ignores the decision threshold, so with
    costs it still predicts the majority class.
    """
    metric = search.plan.metric
    target = prepared.target
    if search.outcome.verdict == "no-signal" and search.plan.threshold is None:
        score = search.outcome.estimate.value  # the saved model is the dummy model
    elif prepared.test_data:
        predictions = np.tile(target.dummy_prediction, (len(prepared.test_data.target), 1))
        inputs = target.get_metric_input(metric, predictions, target.build_decision_rule(0.0))
        score = prepared.test_data.target.compute_score(metric, inputs)
    else:
        score = replace(search.predictions, plan=replace(search.plan, threshold=None)).dummy_score
    return round_value(score, metric.decimals)


def compute_auc(prepared: PreparedData, search: SearchResult) -> Interval | UnsetType:
    """Return the saved model's AUC, or UNSET unless the evaluation rows have two classes."""
    metric = METRICS["auc"]
    test = prepared.test_data
    if prepared.target.positive_label is None:
        return UNSET
    auc: Interval | None = None
    if search.plan.metric.name == metric.name:
        auc = search.outcome.estimate
    elif not len(search.final_fit.feature_indices):
        auc = Interval(0.5, 0.5, 0.5)  # constant predictions
    elif test is None:
        auc = _estimate_auc(search.predictions, search.outcome)
    else:
        probabilities = search.final_fit.predict_metric_input(metric, prepared.train_data, test)
        weights = np.vstack(
            [np.ones(len(test.target)), test.resampling.draw_bootstrap_weights(search.plan.seed)]
        )
        scores = test.target.compute_metric(
            metric, probabilities, test.target.apply_sample_weight(weights)
        )
        if not np.isnan(scores[0]):
            row_count = test.target.compute_effective_sample_size(test.resampling.group_ids, metric)
            auc = Interval.from_bootstrap(scores, scores[0]).widen_to_wilson_interval(
                row_count * test.target.effective_sample_fraction, metric
            )
    return Interval(**auc.to_dict(metric.decimals)) if auc else UNSET


def _estimate_auc(predictions: OutOfFoldPredictions, outcome: SelectionOutcome) -> Interval | None:
    """Return the bias-corrected AUC: that of each draw's winner on the draw's out-of-bag rows.

    Return None if no draw has both classes out of bag.
    """
    metric = METRICS["auc"]
    target = predictions.target
    resampling = predictions.resampling
    out_of_bag = (resampling.draw_bootstrap_weights(predictions.plan.seed) == 0).astype(np.float32)
    scores = np.zeros(len(out_of_bag))
    for candidate in np.unique(outcome.draw_winners).tolist():
        is_winner = outcome.draw_winners == candidate
        scores[is_winner] = predictions.score_candidate(candidate, out_of_bag[is_winner], metric)
    if np.isnan(scores).all():
        return None
    # A draw without signal saves a constant model, whose AUC is 0.5.
    scores -= max(np.nanmean((scores - 0.5) * outcome.draw_lacks_signal), 0.0)
    row_count = (
        target.compute_effective_sample_size(resampling.group_ids, metric)
        * target.effective_sample_fraction
    )
    return Interval.from_bootstrap(scores).widen_to_wilson_interval(row_count, metric)
