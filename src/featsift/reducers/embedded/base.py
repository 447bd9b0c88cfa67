"""The base class and shared functions of embedded reducers."""

import time
from dataclasses import replace

import numpy as np

from featsift.arrays import Array, Matrix
from featsift.features.encoding import Encoding, EncodingOptions
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features
from featsift.methods import ProblemShape
from featsift.reducers.base import Ranking, RankingOptions, Reducer
from featsift.warning_records import WarningRecord


class EmbeddedReducer(Reducer):
    """A model-based reducer. Constant features are excluded from the fit and ranked last."""

    family = "embedded"
    is_slow = True

    def _rank_nonconstant_features(
        self, data: LabeledData, ranking_options: RankingOptions
    ) -> Ranking:
        raise NotImplementedError

    def estimate_seconds(self, shape: ProblemShape) -> float:
        return 0.05 + 1e-6 * shape.nonzero_count * shape.output_count

    def rank_features(self, data: LabeledData, ranking_options: RankingOptions) -> Ranking:
        is_nonconstant = ~data.contingency_tables.is_constant
        scores = np.zeros(len(data.features))
        nonconstant_indices = np.flatnonzero(is_nonconstant)
        if not len(nonconstant_indices) or not data.target.has_variance:
            return Ranking(np.arange(len(scores)), scores, 0 if self.has_stopping_rule else None)
        if not is_nonconstant.all():
            data = data.select_features(nonconstant_indices)
        ranking = self._rank_nonconstant_features(data, ranking_options)
        scores[nonconstant_indices] = ranking.scores
        order = np.concatenate(
            [nonconstant_indices[ranking.order], np.flatnonzero(~is_nonconstant)]
        )
        return replace(
            ranking,
            order=order,
            scores=scores,
            subsets={size: nonconstant_indices[subset] for size, subset in ranking.subsets.items()},
        )

    def get_timeout_warnings(self, ranking_options: RankingOptions) -> list[WarningRecord]:
        """Return a `time-limit` warning if `ranking_options.deadline` has passed."""
        if ranking_options.deadline is None or time.time() < ranking_options.deadline:
            return []
        return [
            WarningRecord(
                "time-limit", f"{self.name} stopped early and returned a partial ranking."
            )
        ]


def encode_features(features: Features, ranking_options: RankingOptions) -> tuple[Matrix, Array]:
    """Return the input matrix for a linear model and each input's source feature index."""
    encoding = Encoding.fit(
        features,
        EncodingOptions(
            ranking_options.term_weights,
            adaptive_encoding=ranking_options.protocol.uses_adaptive_encoding,
        ),
    )
    term_indices = np.arange(features.column_count, len(features))
    return encoding.transform(features), np.concatenate([encoding.source_columns, term_indices])


def compute_weight_norms(weights: Array, source_indices: Array, feature_count: int) -> Array:
    """Return each feature's Euclidean norm of `weights`, which has shape [class pair, input]."""
    return np.sqrt(np.bincount(source_indices, (weights**2).sum(axis=0), feature_count))
