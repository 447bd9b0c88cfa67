"""Synthetic tables of out-of-fold predictions, for testing the selection rules without fitting."""

from dataclasses import replace

import numpy as np

from featsift.learners.catalog import LEARNERS
from featsift.reducers.catalog import find_reducer
from featsift.search.out_of_fold import OutOfFoldPredictions
from featsift.search.plan import Configuration, Plan
from featsift.search.subset_sizes import ALL_FEATURES, AUTO_SIZE, SubsetSize
from featsift.stats.metrics import METRICS
from featsift.stats.resampling import Resampling
from featsift.targets.multiclass import MulticlassTarget

ROW_COUNT = 600
FEATURE_COUNT = 100
LABELS = np.arange(ROW_COUNT) % 2


def make_scores(separation, seed=0):
    """Return scores of unit variance whose two class means are `separation` apart."""
    return separation * (LABELS - 0.5) + np.random.default_rng(seed).normal(size=ROW_COUNT)


def build_predictions(
    candidates, penalty_factors=None, reducer="anova", tolerance=None, auto_index=None
):
    """Return a table of (size, scores) `candidates`. A size of None means all features.

    The candidate at `auto_index` has its size from a stopping rule, which the plan prefers.
    """
    subset_sizes = [SubsetSize(size) if size else ALL_FEATURES for size, _ in candidates]
    if auto_index is not None:
        subset_sizes[auto_index] = AUTO_SIZE
    configurations = [
        Configuration(
            reducer=find_reducer(reducer) if size else None,
            subset_size=subset_sizes[index],
            learner=LEARNERS["ridge"],
            param_grid=[{}],
            loss_penalty_factor=penalty_factors[index] if penalty_factors else 1.0,
        )
        for index, (size, _) in enumerate(candidates)
    ]
    scores = np.array([scores for _, scores in candidates], np.float32)
    sizes = np.array([size or FEATURE_COUNT for size, _ in candidates], float)
    rows = np.arange(ROW_COUNT)
    plan = Plan(configurations, METRICS["accuracy"], 5, 1, 0, "tfidf", tolerance=tolerance)
    return OutOfFoldPredictions(
        plan=replace(plan, prefers_auto_size=auto_index is not None),
        rows=rows,
        target=MulticlassTarget.from_codes(LABELS, 2),
        resampling=Resampling(rows),
        scores=np.stack([-scores, scores], axis=-1)[:, None],
        fold_indices=rows % 5,
        sizes=sizes,
        input_counts=sizes,
    )
