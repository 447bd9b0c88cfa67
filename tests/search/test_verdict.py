"""The verdict and its estimates, on synthetic predictions."""

import pytest
from support.prediction_tables import build_predictions, make_scores

from featsift.search.verdict import select_best_candidate


@pytest.mark.parametrize(
    ("baseline_separation", "reduced_separation", "verdict", "best_index"),
    [(1, 3, "reduce-helps", 1), (2, 2, "reduce-is-free", 1), (3, 1, "keep-all", 0)],
)
def test_verdict_follows_gain(baseline_separation, reduced_separation, verdict, best_index):
    candidates = [(None, make_scores(baseline_separation)), (5, make_scores(reduced_separation))]
    outcome = select_best_candidate(build_predictions(candidates))
    assert outcome.verdict == verdict
    assert outcome.best_index == best_index
    assert outcome.estimate == (outcome.reduced if best_index else outcome.all_features)


def test_noise_gives_no_signal_and_dummy_estimate():
    candidates = [(None, make_scores(0)), (5, make_scores(0, seed=1))]
    outcome = select_best_candidate(build_predictions(candidates))
    assert outcome.verdict == "no-signal"
    assert outcome.estimate.value == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(("tolerance", "verdict"), [(0.01, "keep-all"), (0.15, "reduce-is-free")])
def test_tolerance_bounds_accepted_score_loss(tolerance, verdict):
    # The expected accuracies are 0.84 and 0.77.
    candidates = [(None, make_scores(2)), (5, make_scores(1.5))]
    outcome = select_best_candidate(build_predictions(candidates, tolerance=tolerance))
    assert outcome.verdict == verdict


def test_required_reduction_overrides_keep_all():
    predictions = build_predictions([(None, make_scores(3)), (5, make_scores(1))])
    outcome = select_best_candidate(predictions, requires_reduction=True)
    assert outcome.verdict == "keep-all"
    assert outcome.best_index == 1


def test_appended_components_without_gain_are_rejected():
    candidates = [(None, make_scores(2)), (5, make_scores(2))]
    predictions = build_predictions(candidates, reducer="pca2:originals=keep")
    assert select_best_candidate(predictions).verdict == "keep-all"


def test_smallest_of_tied_candidates_wins():
    candidates = [(size, make_scores(2)) for size in (None, 20, 5, 10)] + [(1, make_scores(1))]
    assert select_best_candidate(build_predictions(candidates)).best_index == 2


@pytest.mark.parametrize(("penalty_factor", "best_index"), [(1.0, 1), (1.5, 2)])
def test_penalty_factor_outweighs_small_advantage(penalty_factor, best_index):
    candidates = [(None, make_scores(1)), (5, make_scores(2.1)), (5, make_scores(2))]
    predictions = build_predictions(candidates, penalty_factors=[1, penalty_factor, 1])
    assert select_best_candidate(predictions).best_index == best_index


def test_bias_correction_removes_optimism_of_best_of_many():
    candidates = [(5 if seed else None, make_scores(1, seed)) for seed in range(60)]
    predictions = build_predictions(candidates)
    outcome = select_best_candidate(predictions)
    true_accuracy = 0.6915  # the normal CDF at half the separation
    uncorrected = predictions.compute_uncorrected_score(outcome.best_reduced_index)
    assert abs(outcome.reduced.value - true_accuracy) < uncorrected - true_accuracy
    assert outcome.reduced.low < true_accuracy < outcome.reduced.high
