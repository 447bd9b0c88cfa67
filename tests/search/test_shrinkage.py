"""The shrinkage of loss differences, against numerical integration and simulated losses."""

import numpy as np
import pytest
from scipy.stats import norm
from support.prediction_tables import build_predictions, make_scores

from featsift.search.shrinkage import ExcessLossPrior


def simulate_prior(offsets, row_count=20_000):
    """Return the prior and observed excess loss of models that add `offsets` to the true mean."""
    rng = np.random.default_rng(0)
    mean, noise = rng.normal(size=(2, row_count))
    losses = (noise - np.outer(offsets, rng.choice([-1, 1], row_count))) ** 2
    prior = ExcessLossPrior.from_losses(losses, noise**2, (mean + noise) ** 2, row_count)
    return prior, (losses - noise**2).mean(axis=1)


@pytest.mark.parametrize("scale", [1.0, 3.0])
def test_shrunk_excess_equals_numerical_posterior_mean(scale):
    prior = ExcessLossPrior(np.array([0.02]), np.array([0.05]), np.array([0.01]), 1.0)
    grid = np.linspace(-2, 2, 4001)
    posterior = norm.pdf(grid, scale * 0.02, scale * 0.05) * norm.pdf(0.3, grid, 0.1)
    actual = prior.shrink(np.array([0.3]), prior.noise_variances, scale)
    assert actual == pytest.approx([np.average(grid, weights=posterior)])


def test_prior_deviation_is_proportional_to_squared_distance_between_models():
    offsets = np.array([0.05, 0.1, 0.3])
    prior, _ = simulate_prior(offsets)
    assert prior.deviations == pytest.approx(0.6 * offsets**2, rel=0.06)


def test_shrinkage_vanishes_with_many_rows():
    (few_prior, few_excess), (many_prior, many_excess) = (
        simulate_prior([0.2], row_count) for row_count in (40, 200_000)
    )
    few_shrunk = few_prior.shrink(few_excess, few_prior.noise_variances)
    assert abs(few_shrunk - few_prior.means) < 0.25 * abs(few_excess - few_prior.means)
    assert many_prior.shrink(many_excess, many_prior.noise_variances) == pytest.approx(
        many_excess, rel=0.01
    )


def test_selection_losses_shrink_chance_differences_and_keep_real_ones():
    reference = make_scores(2)
    perturbed = [reference + 0.1 * make_scores(0, seed) for seed in range(1, 21)]
    candidates = [(None, reference), (1, make_scores(0.5)), *((5, each) for each in perturbed)]
    predictions = build_predictions(candidates)
    observed, shrunk = (
        losses.mean(axis=1) - predictions.losses[0].mean()
        for losses in (predictions.losses, predictions.selection_losses)
    )
    assert shrunk[0] == pytest.approx(0, abs=1e-7)
    assert 0.8 * observed[1] < shrunk[1] <= observed[1]
    assert shrunk[2:].std() < 0.6 * observed[2:].std()
