"""The three variants of PCA that Janecek and Gansterer compare, and latent semantic analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy import sparse

from featsift.arrays import Array, Matrix, divide_or_zero, replace_sparse_values, stack_columns
from featsift.features.encoding import Encoding, EncodingOptions
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features
from featsift.learners.base import DisplayNames
from featsift.methods import ALL_TARGET_KINDS, OptionSpec
from featsift.reducers.base import Ranking, RankingOptions, Reducer
from featsift.reducers.projections.decomposition import (
    compute_center_and_scale,
    compute_principal_axes,
)
from featsift.serialization import storable
from featsift.warning_records import WarningRecord

DOMINANT_VARIANCE_FRACTION = 0.9


@storable(
    "projection-inputs",
    formerly={"plain": "passthrough_indices", "fill": "fill_values", "encoded": "encoded_indices"},
)
@dataclass(frozen=True)
class ProjectionEncoder:
    """Converts features to a matrix: imputed passthrough columns, then encoded columns."""

    passthrough_indices: Array
    fill_values: Array
    encoded_indices: Array
    encoding: Encoding

    @classmethod
    def fit(
        cls, train: Features, is_passthrough: Array, options: EncodingOptions
    ) -> ProjectionEncoder:
        """Return an encoder fitted on `train` that only imputes features in `is_passthrough`."""
        passthrough = np.flatnonzero(is_passthrough)
        encoded = np.flatnonzero(~is_passthrough)
        passthrough_features = train.select_features(passthrough)
        fill_values = np.concatenate(
            [
                Encoding.fit(passthrough_features, options).fill_values,
                np.zeros(passthrough_features.term_count),
            ]
        )
        encoding = Encoding.fit(train.select_features(encoded), options)
        if options.scaling == "range":  # indicators stay 0 and 1
            encoding = replace(encoding, center=np.zeros(len(encoding.center)))
        return cls(passthrough, fill_values, encoded, encoding)

    def transform(self, features: Features) -> Matrix:
        """Return the input matrix of the projection for `features`."""
        passthrough = features.select_features(self.passthrough_indices).to_matrix()
        if sparse.issparse(passthrough):
            values = np.where(
                np.isnan(passthrough.data), self.fill_values[passthrough.indices], passthrough.data
            )
            passthrough = replace_sparse_values(passthrough, values)
        else:
            passthrough = np.where(np.isnan(passthrough), self.fill_values, passthrough)
        return stack_columns(
            [passthrough, self.encoding.transform(features.select_features(self.encoded_indices))]
        )

    def get_output_names(self, features: list[str], categories: dict[str, list[str]]) -> list[str]:
        """Return the name of each column that `transform` returns."""
        encoded = self.encoding.get_output_names(
            [features[i] for i in self.encoded_indices], categories
        )
        return [features[i] for i in self.passthrough_indices] + encoded


@storable(
    "axes", formerly={"inputs": "encoder", "centre": "center", "shares": "explained_variance_ratio"}
)
@dataclass(frozen=True)
class LinearProjection:
    """A `Projection` that computes `((inputs - center) * scale) @ loadings`."""

    encoder: ProjectionEncoder
    center: Array
    scale: Array
    loadings: Array
    """The component weights, with shape [input, component]."""
    explained_variance_ratio: Array

    def __post_init__(self) -> None:
        shapes = {
            (len(vector), len(self.explained_variance_ratio))
            for vector in (self.center, self.scale)
        }
        if shapes != {self.loadings.shape}:
            raise ValueError("the shape of loadings does not match center and scale")

    @property
    def cumulative_variance_ratio(self) -> Array:
        return np.minimum(self.explained_variance_ratio.cumsum(), 1.0)

    def transform(self, features: Features) -> Array:
        matrix = self.encoder.transform(features)
        weights = self.loadings * self.scale[:, None]
        if sparse.issparse(matrix):
            return matrix @ weights - self.center @ weights
        return (matrix - self.center) @ weights

    def truncate_components(self, count: int) -> LinearProjection:
        return replace(
            self,
            loadings=self.loadings[:, :count].copy(),
            explained_variance_ratio=self.explained_variance_ratio[:count],
        )

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        inputs = self.encoder.get_output_names(names.inputs, names.categories)
        lines = [
            f"The components capture {self.cumulative_variance_ratio[-1]:.1%} of the variance."
        ]
        for index, loadings in enumerate(self.loadings.T[:limit]):
            lines += [
                "",
                f"Loadings of component {index + 1} ({self.explained_variance_ratio[index]:.1%}):",
            ]
            largest_indices = np.argsort(-np.abs(loadings), kind="stable")[:limit]
            lines += [f"  {loadings[i]:+9.4f}  {inputs[i]}" for i in largest_indices]
        if len(self.explained_variance_ratio) > limit:
            lines += [
                "",
                f"Components {limit + 1} to {len(self.explained_variance_ratio)} are not shown.",
            ]
        return lines


class ProjectionReducer(Reducer):
    """The base class of reducers that return a `LinearProjection`."""

    family = "projection"
    supports_sample_weight = False
    target_kinds: tuple[str, ...] = ALL_TARGET_KINDS
    is_projection = True
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"originals": ("drop", "keep")}

    def fit_projection(
        self, train: Features, count: int, term_weights: str
    ) -> tuple[LinearProjection, list[WarningRecord]]:
        """Return a projection with at most `count` components, and its warnings."""
        raise NotImplementedError

    def rank_features(self, data: LabeledData, ranking_options: RankingOptions) -> Ranking:
        axes, warning_records = self.fit_projection(
            data.features, ranking_options.min_ranked_count, ranking_options.term_weights
        )
        return Ranking(
            np.arange(len(axes.explained_variance_ratio)),
            axes.explained_variance_ratio,
            projection=axes,
            warning_records=warning_records,
        )


class PrincipalComponents(ProjectionReducer):
    """PCA of the covariance or the correlation matrix, with optional standardization."""

    def __init__(
        self, name: str, summary: str, uses_correlation: bool, is_standardized: bool
    ) -> None:
        self.name = name
        self.summary = summary
        self._uses_correlation = uses_correlation
        self._is_standardized = is_standardized

    def fit_projection(
        self, train: Features, count: int, term_weights: str
    ) -> tuple[LinearProjection, list[WarningRecord]]:
        is_passthrough = np.concatenate([~train.is_nominal, np.ones(train.term_count, dtype=bool)])
        encoder = ProjectionEncoder.fit(train, is_passthrough, EncodingOptions(scaling="range"))
        matrix = encoder.transform(train)
        center, deviations = compute_center_and_scale(matrix, with_mean=True)
        decomposition = compute_principal_axes(
            matrix, center, deviations, self._uses_correlation, _clip_component_count(count, matrix)
        )
        scale = (
            divide_or_zero(1.0, deviations) if self._is_standardized else np.ones(len(deviations))
        )
        warning_records = (
            []
            if self._is_standardized
            else _warn_dominant_column(train.names[encoder.passthrough_indices], deviations)
        )
        return LinearProjection(encoder, center, scale, *decomposition), warning_records


class LatentSemanticAnalysis(ProjectionReducer):
    """Truncated SVD of the uncentered, weighted term matrix."""

    name = "lsa"
    summary = "Latent semantic analysis: truncated SVD of the weighted words, not centred"

    def fit_projection(
        self, train: Features, count: int, term_weights: str
    ) -> tuple[LinearProjection, list[WarningRecord]]:
        encoder = ProjectionEncoder.fit(
            train, np.zeros(len(train), dtype=bool), EncodingOptions(term_weights)
        )
        matrix = encoder.transform(train)
        center, deviations = compute_center_and_scale(matrix, with_mean=False)
        decomposition = compute_principal_axes(
            matrix, center, deviations, False, _clip_component_count(count, matrix)
        )
        return LinearProjection(encoder, center, np.ones(len(center)), *decomposition), []


def _clip_component_count(count: int, matrix: Matrix) -> int:
    return max(min(count, *matrix.shape), 1)


def _warn_dominant_column(names: Array, deviations: Array) -> list[WarningRecord]:
    """Return a `swamped` warning if one numeric column dominates the total variance.

    `names` covers the leading columns. The others are category indicators, which have no unit.
    """
    if np.count_nonzero(deviations) < 2 or deviations.argmax() >= len(names):
        return []
    variance_fraction = 1 / ((deviations / deviations.max()) ** 2).sum()
    if variance_fraction < DOMINANT_VARIANCE_FRACTION:
        return []
    return [
        WarningRecord(
            "swamped",
            f"{names[deviations.argmax()]!r} holds {variance_fraction:.1%} of all variance, "
            "so components of unscaled columns mostly repeat it. Use pca3, which standardises, "
            "or rescale that column.",
        )
    ]


PROJECTIONS: list[Reducer] = [
    PrincipalComponents("pca1", "PCA on the covariance matrix", False, False),
    PrincipalComponents("pca2", "PCA: correlation's axes applied to unscaled columns", True, False),
    PrincipalComponents("pca3", "PCA on standardised columns", True, True),
    LatentSemanticAnalysis(),
]
