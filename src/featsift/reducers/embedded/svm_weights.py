"""Ranking by the weights of one linear SVM."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from featsift.features.labeled_data import LabeledData
from featsift.learners.svm_squared import SquaredHingeSVM
from featsift.methods import OptionSpec, ProblemShape
from featsift.reducers.base import Ranking, RankingOptions
from featsift.reducers.embedded.base import EmbeddedReducer, compute_weight_norms, encode_features

_DEFAULT_C = 0.3
"""A low `C` distributes the weights over frequent features, which small subsets need."""


class SVMWeightReducer(EmbeddedReducer):
    """Ranks features by the norm of their weights in a squared-hinge SVM."""

    name = "svm-weights"
    summary = "The size of each feature's weights in one linear SVM"
    is_slow = False
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"C": float}

    def estimate_seconds(self, shape: ProblemShape) -> float:
        return SquaredHingeSVM().estimate_seconds(shape)

    def _rank_nonconstant_features(
        self, data: LabeledData, ranking_options: RankingOptions
    ) -> Ranking:
        features = data.features
        params = {"C": self.options.get("C", _DEFAULT_C)}
        inputs, source_indices = encode_features(features, ranking_options)
        model = SquaredHingeSVM().fit(inputs, data.class_target, params, features.term_count)
        scores = compute_weight_norms(model.weights, source_indices, len(features)).round(6)
        return Ranking(np.argsort(-scores, kind="stable"), scores)
