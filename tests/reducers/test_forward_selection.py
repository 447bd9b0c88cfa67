"""`ForwardRidge` against a loop that solves every candidate subset from scratch."""

import numpy as np
import pytest
from scipy import sparse

from featsift.reducers.embedded.forward_selection import ForwardRidge

FEATURE_COUNT = 9


def make_correlated_data(response_count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, FEATURE_COUNT)) + 0.7 * rng.normal(size=(60, 1))
    X *= rng.uniform(0.3, 3, FEATURE_COUNT)
    coefficients = rng.normal(size=(FEATURE_COUNT, response_count))
    Y = X @ coefficients + rng.normal(size=(60, response_count))
    return X + 2, Y, rng.uniform(0.2, 3, 60), coefficients


def compute_penalized_loss(X, Y, weights, ridge, prior, subset):
    """Return the minimum loss if only the coefficients of `subset` may be nonzero."""
    weights = weights / weights.sum()
    X, Y = (np.sqrt(weights)[:, None] * (values - weights @ values) for values in (X, Y))
    root_penalties = np.diag(np.sqrt(ridge * (X**2).sum(axis=0)))
    design = np.vstack([X, root_penalties])[:, subset]
    responses = np.vstack([Y, root_penalties @ prior])
    return ((responses - design @ np.linalg.lstsq(design, responses)[0]) ** 2).sum()


@pytest.mark.parametrize("to_storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("response_count", [1, 3])
@pytest.mark.parametrize(("ridge", "prior_scale"), [(1e-6, 0), (0.4, 0), (0.4, 0.7)])
def test_order_and_scores_match_naive_forward_selection(
    to_storage, response_count, ridge, prior_scale
):
    X, Y, weights, coefficients = make_correlated_data(response_count)
    prior = prior_scale * coefficients
    expected_order = []
    losses = [compute_penalized_loss(X, Y, weights, ridge, prior, [])]
    for _ in range(FEATURE_COUNT):
        loss, feature = min(
            (compute_penalized_loss(X, Y, weights, ridge, prior, [*expected_order, index]), index)
            for index in range(FEATURE_COUNT)
            if index not in expected_order
        )
        expected_order.append(feature)
        losses.append(loss)
    ranking = ForwardRidge(
        to_storage(X),
        np.arange(FEATURE_COUNT),
        Y,
        weights=weights,
        feature_count=FEATURE_COUNT,
        ridge=ridge,
        prior_coefficients=prior if prior_scale else None,
    ).rank_features(FEATURE_COUNT, FEATURE_COUNT)
    assert ranking.order.tolist() == expected_order
    assert ranking.scores[expected_order] == pytest.approx(-np.diff(losses) / losses[0], abs=1e-9)


def test_features_after_step_count_follow_by_marginal_gain():
    X, Y, weights, _ = make_correlated_data(1)
    ranking = ForwardRidge(
        X, np.arange(FEATURE_COUNT), Y, weights=weights, feature_count=FEATURE_COUNT, ridge=0.1
    ).rank_features(2, 2)
    correlations = [np.cov(column, Y[:, 0], aweights=weights) for column in X.T]
    strengths = np.array([matrix[0, 1] ** 2 / matrix[0, 0] for matrix in correlations])
    assert sorted(ranking.order) == list(range(FEATURE_COUNT))
    assert (np.diff(strengths[ranking.order[2:]]) < 0).all()
    assert np.flatnonzero(ranking.scores).tolist() == sorted(ranking.order[:2])


def test_inputs_of_one_feature_enter_together():
    X, Y, weights, coefficients = make_correlated_data(1)
    source_features = np.arange(FEATURE_COUNT) // 3
    ranking = ForwardRidge(
        X, source_features, Y, weights=weights, feature_count=3, ridge=0.1
    ).rank_features(3, 3)
    initial_loss, loss = (
        compute_penalized_loss(X, Y, weights, 0.1, 0 * coefficients, subset)
        for subset in ([], np.flatnonzero(source_features == ranking.order[0]))
    )
    assert ranking.scores[ranking.order[0]] == pytest.approx(1 - loss / initial_loss)
