"""The direction in which each input moves the fitted model's prediction, the others held fixed."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from featsift.arrays import Array, divide_or_zero, to_canonical_csr, to_dense
from featsift.features.matrix import Features
from featsift.learners.linear import LinearModel
from featsift.model.pipeline import FittedPipeline
from featsift.search.refit import RefitResult
from featsift.targets.base import Target
from featsift.workflows.feature_description import NOT_MONOTONE, add_negated_labels, is_monotone
from featsift.workflows.prepared_data import PreparedData

_MIN_FEATURES = 20
_MAX_FEATURES = 200
_MAX_ELEMENT_COUNT = 20_000_000
_MIN_ROWS = 16
_MAX_ROWS = 100
_ROW_BUDGET = 1000
_GRID_SIZE = 8
_MAX_CATEGORIES = 30
_TOLERANCE = 1e-9


def describe_model_directions(
    prepared: PreparedData, fit: RefitResult, selected_indices: Array
) -> list[str]:
    """Return a direction for each of `selected_indices`, the inputs of `fit`, best first.

    It is empty if the feature has no effect, or is beyond the budget for partial dependence.
    """
    inputs = np.sort(fit.feature_indices)
    target = prepared.target
    names = prepared.descriptive_target.output_names
    features = prepared.features.select_features(inputs)
    indices = np.searchsorted(inputs, selected_indices)
    directions = _describe_slopes(fit.pipeline, features, target, names)
    remaining = [index for index in indices.tolist() if index not in directions]
    if remaining:
        row_count = int(np.clip(_ROW_BUDGET // len(remaining), _MIN_ROWS, _MAX_ROWS))
        rows = np.random.default_rng(0).permutation(features.row_count)[:row_count]
        background = features.take(rows)
        element_count = _GRID_SIZE * (
            len(rows) * features.column_count + background.term_matrix.nnz + 1
        )
        for index in remaining[
            : np.clip(_MAX_ELEMENT_COUNT // element_count, _MIN_FEATURES, _MAX_FEATURES)
        ]:
            grid, fractions = _build_grid(features, index)
            if len(grid) > 1:
                predictions = fit.pipeline.predict(_expand_rows(background, index, grid), target)
                curve = predictions.reshape(len(grid), len(rows), -1).mean(axis=1)
                directions[index] = _describe_curve(
                    prepared, features, index, grid, fractions, curve
                )
    return [directions.get(index, "") for index in indices.tolist()]


def _describe_slopes(
    pipeline: FittedPipeline, features: Features, target: Target, names: list[str]
) -> dict[int, str]:
    """Return a linear model's directions for numeric columns and terms, by feature index."""
    encoding = pipeline.encoding
    models = [predictor for predictor in pipeline.predictors if isinstance(predictor, LinearModel)]
    if encoding is None or pipeline.components or len(models) < len(pipeline.predictors):
        return {}
    word_indices = np.arange(features.column_count, len(features))
    sources = np.concatenate([encoding.source_columns, word_indices])
    factors = np.concatenate([encoding.output_weights, encoding.term_factors])
    weights = target.concatenate_scores(map(_compute_class_weights, models))
    slopes = _expand_outputs(pipeline.calibration_slope * factors[:, None] * weights, names)
    if target.has_softmax_link:  # the softmax ignores what all classes share
        slopes = slopes - slopes.mean(axis=1, keepdims=True)
    is_numeric = np.concatenate(
        [np.isnan(encoding.category_codes), np.ones(features.term_count, bool)]
    )
    directions = {}
    for source, row in zip(sources[is_numeric].tolist(), slopes[is_numeric], strict=True):
        if source >= features.column_count:
            directions[source] = _format_direction("present", row, names)
        elif target.is_multilabel:
            effects = np.append(row, -row)
            directions[source] = _format_direction("high", effects, add_negated_labels(names))
        else:
            directions[source] = _format_direction("high", row, names)
    return directions


def _compute_class_weights(model: LinearModel) -> Array:
    """Return the mean weight [input, class] for each class, over the pairs that include it."""
    labels = np.arange(model.class_pairs.max() + 1)[:, None]
    signs = 1.0 * (model.class_pairs[:, 0] == labels) - (model.class_pairs[:, 1] == labels)
    return divide_or_zero((signs @ model.weights).T, np.abs(signs).sum(axis=1))


def _build_grid(features: Features, index: int) -> tuple[Array, Array]:
    """Return ascending values of the feature at `index`, and each one's fraction of the rows."""
    if index >= features.column_count:
        return np.array([0.0, 1.0]), np.full(2, 0.5)
    values = to_dense(features.columns[:, [index]])[:, 0]
    values = values[~np.isnan(values)]
    grid, counts = np.unique(values, return_counts=True)
    if features.is_nominal[index]:
        most_frequent = np.sort(np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES])
        grid = grid[most_frequent]
        counts = counts[most_frequent]
    elif len(grid) > _GRID_SIZE:
        # Quantiles of the distinct values, so that a mostly-zero column has a grid too.
        starts = np.arange(_GRID_SIZE) * len(grid) // _GRID_SIZE
        midpoints = (starts + np.append(starts[1:], len(grid))) // 2
        grid = grid[midpoints]
        counts = np.add.reduceat(counts, starts)
    return grid, divide_or_zero(counts, counts.sum())


def _expand_rows(background: Features, index: int, grid: Array) -> Features:
    """Return a copy of `background` per value of `grid`, with the feature at `index` set to it."""
    rows = np.tile(np.arange(background.row_count), len(grid))
    values = np.repeat(grid, background.row_count)
    columns = to_dense(background.columns)[rows]
    words = background.term_matrix[rows]
    if index < background.column_count:
        columns[:, index] = values
    else:
        word = index - background.column_count
        words.data[words.indices == word] = 0.0
        entries = values, (np.arange(len(rows)), np.full(len(rows), word))
        words = to_canonical_csr(words + sparse.csr_array(entries, words.shape))
    return replace(
        background, columns=columns, term_matrix=words, _sorted=None, _derive_sorted=None
    )


def _describe_curve(
    prepared: PreparedData,
    features: Features,
    index: int,
    grid: Array,
    fractions: Array,
    curve: Array,
) -> str:
    """Return the direction of `curve` [value, output], the partial dependence on `index`."""
    names = prepared.descriptive_target.output_names
    curve = _expand_outputs(curve, names)
    if index >= features.column_count:
        return _format_direction("present", curve[1] - curve[0], names)
    deviations = curve - fractions @ curve
    if features.is_nominal[index]:
        residuals = deviations * np.sqrt(fractions)[:, None]
        # Rounding lets a tie, as between two equally common categories, go to the earlier one.
        best = int(residuals.max(axis=1).round(12).argmax())
        category = prepared.categories[features.names[index]][int(grid[best])]
        return _format_direction(category, residuals[best], names)
    if np.abs(deviations).max() <= _TOLERANCE:
        return ""
    if prepared.target.is_multilabel:
        deviations = np.hstack([deviations, -deviations])
        names = add_negated_labels(names)
    trends = (fractions * (fractions.cumsum() - fractions / 2)) @ deviations
    if not is_monotone(deviations[:, trends.argmax()], fractions):
        return NOT_MONOTONE
    return _format_direction("high", trends, names)


def _expand_outputs(effects: Array, names: list[str]) -> Array:
    """Return one column per name. A regression's single output becomes lower and higher."""
    return effects if effects.shape[1] == len(names) else np.hstack([-effects, effects])


def _format_direction(condition: str, effects: Array, names: list[str]) -> str:
    return f"{condition}: {names[effects.argmax()]}" if effects.max() > _TOLERANCE else ""
