"""Conversion of any target to one class per row, for methods that count rows by class."""

from functools import singledispatch

import numpy as np

from featsift.targets.base import Target
from featsift.targets.multiclass import MulticlassTarget
from featsift.targets.multilabel import MultilabelTarget
from featsift.targets.regression import RegressionTarget


@singledispatch
def discretize_target(target: Target) -> MulticlassTarget:
    """Return a multiclass target with the rows and weights of `target`."""
    raise NotImplementedError(f"discretize_target is not registered for {type(target).__name__}")


@discretize_target.register
def _select_rarest_label(target: MultilabelTarget) -> MulticlassTarget:
    classes = MulticlassTarget.from_codes(
        target.strata, len(target.output_names) + 1, seed=target.seed
    )
    return classes.with_sample_weight(target.sample_weight)


@discretize_target.register
def _keep_classes(target: MulticlassTarget) -> MulticlassTarget:
    return target


@discretize_target.register
def _bin_values(target: RegressionTarget) -> MulticlassTarget:
    """Use quantile bins, whose count grows with the sample size."""
    return target.discretize(int(np.clip(np.log2(target.frequency_weights.sum() / 8) / 1.3, 2, 6)))
