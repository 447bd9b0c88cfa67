"""The pruning rule, on synthetic predictions."""

from support.prediction_tables import build_predictions, make_scores

from featsift.search.pruning import find_prunable_candidates


def test_only_significantly_worse_candidate_is_pruned():
    candidates = [(5, make_scores(2)), (5, make_scores(2, seed=1)), (5, make_scores(0.5))]
    assert find_prunable_candidates(build_predictions(candidates)).tolist() == [False, False, True]


def test_best_candidate_of_each_size_and_best_baseline_are_never_pruned():
    separations = [(None, 1), (None, 0), (5, 3), (1, 1), (1, 0)]
    predictions = build_predictions([(size, make_scores(value)) for size, value in separations])
    assert find_prunable_candidates(predictions).tolist() == [False, True, False, False, True]
