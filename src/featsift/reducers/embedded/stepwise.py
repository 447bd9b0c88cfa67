"""Stepwise forward selection for a linear model of the target."""

from collections.abc import Mapping
from typing import ClassVar

from featsift.features.labeled_data import LabeledData
from featsift.methods import ALL_TARGET_KINDS, OptionSpec, ProblemShape
from featsift.reducers.base import Ranking, RankingOptions
from featsift.reducers.embedded.base import EmbeddedReducer, encode_features
from featsift.reducers.embedded.forward_selection import ForwardRidge

_MAX_STEPS = 200
_MIN_RIDGE = 1e-4  # relative to a column's sum of squares


class StepwiseSelection(EmbeddedReducer):
    """Repeatedly adds the feature that most reduces the residual sum of squares."""

    name = "stepwise"
    summary = "Adds the feature that most improves a least-squares fit"
    target_kinds = ALL_TARGET_KINDS
    is_slow = False
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"ridge": float, "swaps": int}

    def estimate_seconds(self, shape: ProblemShape) -> float:
        step_count = min(shape.feature_count, shape.row_count / 2, _MAX_STEPS)
        step_seconds = 1e-4 + 1e-9 * (
            shape.nonzero_count + shape.feature_count * (step_count + 5 * shape.output_count)
        )
        return 2e-3 + 5e-8 * shape.nonzero_count + step_count * step_seconds

    def _rank_nonconstant_features(
        self, data: LabeledData, ranking_options: RankingOptions
    ) -> Ranking:
        ridge = max(data.target.prior_row_count / len(data.target), _MIN_RIDGE)
        path = ForwardRidge(
            *encode_features(data.features, ranking_options),
            data.target.responses,
            weights=data.target.weights,
            feature_count=len(data.features),
            ridge=self.options.get("ridge", ridge),
        )
        size = max(ranking_options.min_ranked_count, 1)
        step_count = min(size, _MAX_STEPS, max(len(data.target) // 2, 1))
        return path.rank_features(size, step_count, self.options.get("swaps", 0))
