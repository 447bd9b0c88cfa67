"""Shrinkage of noisy differences between models, so that chance does not decide the subset size.

Two models that predict nearly the same cannot differ much in expected loss: by at most D, their
mean squared distance. But the noise of the observed difference is proportional to the square root
of D, so on few rows it dominates. The observed difference is therefore shrunk toward a prior whose
standard deviation is proportional to D. With many rows the shrinkage vanishes.
"""

from dataclasses import dataclass

import numpy as np

from featsift.arrays import Array, divide_or_zero

_PRIOR_MEAN = 0.5
"""It is below 1, since a reference on all features also fits their noise."""
_PRIOR_DEVIATION = 0.6
"""As a fraction of D. It is the standard deviation of a uniform distribution on [-D, D]."""


@dataclass(frozen=True)
class ExcessLossPrior:
    """The prior of each model's expected loss minus that of a reference model."""

    means: Array
    deviations: Array
    noise_variances: Array
    """The sampling variance of each observed difference."""
    reference_gain: float
    """The loss of the dummy model minus that of the reference."""

    @classmethod
    def from_losses(
        cls, losses: Array, reference_losses: Array, dummy_losses: Array, sample_size: float
    ) -> ExcessLossPrior:
        """Return the prior for `losses` [model, row].

        The dummy model loses all of its distance from a calibrated reference, and a model near the
        reference is as likely to be better as worse. The prior mean interpolates between the two.
        """
        variances = (losses - reference_losses).var(axis=1)
        # For squared error, the variance of the difference is 4 D times the residual variance.
        distances = divide_or_zero(variances, 2 * (losses.mean(axis=1) + reference_losses.mean()))
        reference_gain = max(float(dummy_losses.mean() - reference_losses.mean()), 1e-9)
        means = _PRIOR_MEAN * distances * np.minimum(distances / reference_gain, 1.0)
        return cls(means, _PRIOR_DEVIATION * distances, variances / sample_size, reference_gain)

    def shrink(self, excess: Array, noise_variances: Array | float, scale: float = 1.0) -> Array:
        """Return the posterior mean for the observed `excess` [..., model].

        `scale` converts a loss to the unit of `excess` and `noise_variances`.
        """
        prior_variances = (scale * self.deviations) ** 2
        factors = divide_or_zero(prior_variances, prior_variances + noise_variances)
        return scale * self.means + factors * (excess - scale * self.means)
