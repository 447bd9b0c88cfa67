"""Permutation importance: the score loss on held-out rows without a feature's information.

A column is permuted among those rows, and a term is set to zero. The terms of a text column are
also permuted together. The model is not refitted per feature, which would cost as much as the
search.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from featsift.arrays import Array, Matrix, to_canonical_csr, to_dense
from featsift.execution.workers import WorkerPool
from featsift.features.labeled_data import LabeledData
from featsift.features.matrix import Features
from featsift.model.pipeline import FittedPipeline
from featsift.progress import Progress
from featsift.search.fold import Fold
from featsift.search.plan import Candidate, Plan
from featsift.search.refit import RefitResult, fit_learner
from featsift.search.time_budget import TimeBudget
from featsift.serialization import storable
from featsift.stats.intervals import Interval, compute_min_half_width
from featsift.stats.resampling import Split

_MIN_FEATURES = 20
_TARGET_ROW_COUNT = 800
_MAX_ROWS = 3000
_TARGET_PERMUTED_ROW_COUNT = 600
_MAX_PERMUTATIONS = 5
_BOOTSTRAP_DRAW_COUNT = 50
_BATCH_ELEMENT_COUNT = 200_000


@storable(
    "trial", formerly={"inputs": "feature_indices", "whole": "unpermuted", "without": "permuted"}
)
@dataclass(frozen=True)
class PermutedPredictions:
    """One model's predictions for its held-out rows. `rows` is empty if the fit failed."""

    feature_indices: Array
    """The features that it reads."""
    rows: Array
    unpermuted: Array
    """[row, output]"""
    permuted: Array
    """[feature and then text column, permutation, row, output]"""


class Importances(NamedTuple):
    """The score losses that could be measured."""

    by_feature: dict[int, Interval]
    by_text_column: dict[str, Interval]


@dataclass(frozen=True)
class PermutationImportance:
    """The settings for measuring the importance of `features` to `candidate`."""

    plan: Plan
    candidate: Candidate
    calibrated_pipeline: FittedPipeline
    """Its calibration and decision rule are reused by the model of every split."""
    features: Array
    permutation_count: int
    text_columns: dict[str, Array]
    """The feature indices of all terms of each text column to measure."""

    @classmethod
    def from_model(
        cls,
        data: LabeledData,
        plan: Plan,
        candidate: Candidate,
        final_fit: RefitResult,
        order: Array,
        text_columns: dict[str, Array],
    ) -> PermutationImportance:
        """Return the settings for as many leading features of `order` as the time budget allows."""
        shape = data.shape
        learner = candidate.configuration.learner
        row_count = (
            shape.row_count
            if shape.row_count < 3 * _TARGET_ROW_COUNT
            else min(shape.row_count // 3, _MAX_ROWS)
        )
        permutation_count = int(
            np.clip(_TARGET_PERMUTED_ROW_COUNT // row_count, 1, _MAX_PERMUTATIONS)
        )
        search_shape = replace(
            shape, row_count=min(shape.row_count, plan.max_selection_rows or shape.row_count)
        )
        search_seconds = plan.fold_count * sum(
            configuration.estimate_seconds(search_shape) for configuration in plan.configurations
        )
        selected_shape = replace(search_shape, feature_count=len(final_fit.feature_indices))
        row_seconds = (
            3e-8 * selected_shape.nonzero_count / selected_shape.row_count
            + 0.05 * learner.estimate_seconds(selected_shape) / selected_shape.row_count
        )
        feature_seconds = 5e-4 + permutation_count * row_count * (
            row_seconds + 5e-7 * shape.output_count
        )
        count = max(
            int(TimeBudget.get_permutation_seconds(search_seconds) / feature_seconds), _MIN_FEATURES
        )
        calibrated_pipeline = replace(
            final_fit.pipeline, components=None, encoding=None, predictors=[]
        )
        return cls(
            plan, candidate, calibrated_pipeline, order[:count], permutation_count, text_columns
        )

    def predict_splits(
        self, data: LabeledData, splits: list[Split], workers: WorkerPool
    ) -> list[PermutedPredictions]:
        """Return predictions on leading `splits`, until they cover enough rows and features.

        Each split selects its own features, so no held-out row affects the selection.
        """
        splits = [split for split in splits if not split.repeat]
        outputs: list[PermutedPredictions] = []
        cumulative_row_counts = np.cumsum([len(split.test) for split in splits])
        stop = int(np.searchsorted(cumulative_row_counts, _TARGET_ROW_COUNT)) + 1
        while tasks := [_PermutationTask(self, split) for split in splits[len(outputs) : stop]]:
            workers.progress.start_stage(len(tasks), "Measuring permutation importance")
            outputs += workers.map(
                _run_permutation_task, data, tasks, should_checkpoint=lambda _: True
            )
            covered_indices = np.concatenate([output.feature_indices for output in outputs])
            stop += not np.isin(self.features[:_MIN_FEATURES], covered_indices).all()
        return outputs

    def predict_permuted(
        self, fit: RefitResult, data: LabeledData, rows: Array
    ) -> PermutedPredictions:
        """Return the predictions of `fit` for `rows`, with and without each permutation."""
        target = data.target
        if len(rows) > _MAX_ROWS:
            rows = rows[np.linspace(0, len(rows) - 1, _MAX_ROWS).astype(np.int64)]
        input_indices = np.sort(fit.feature_indices)
        generator = np.random.default_rng([self.plan.seed, 7])
        features = data.features.select_features(input_indices).take(rows)
        unpermuted = fit.pipeline.predict(features, target).astype(np.float32)
        measured_count = len(self.features) + len(self.text_columns)
        permuted = np.tile(unpermuted, (measured_count, self.permutation_count, 1, 1))
        # Cyclic permutations have no fixed point, so each row takes another row's value.
        cycles = [generator.permutation(len(rows)) for _ in range(self.permutation_count)]
        permutations = np.array([np.roll(cycle, 1)[np.argsort(cycle)] for cycle in cycles])
        used_indices = np.flatnonzero(np.isin(self.features, input_indices))
        element_count = permutations.size * max(
            features.column_count + features.term_matrix.nnz // len(rows), 1
        )
        for batch in np.array_split(
            used_indices, len(used_indices) * element_count // _BATCH_ELEMENT_COUNT + 1
        ):
            if len(batch):
                feature_indices = np.searchsorted(input_indices, self.features[batch])
                (feature_numbers, permutation_indices, row), changed = build_permuted_rows(
                    features, feature_indices, permutations
                )
                if changed.row_count:
                    permuted[batch[feature_numbers], permutation_indices, row] = (
                        fit.pipeline.predict(changed, target)
                    )
        for index, term_indices in enumerate(self.text_columns.values(), len(self.features)):
            is_permuted = np.isin(input_indices[features.column_count :], term_indices)
            if is_permuted.any():
                permuted[index] = [
                    fit.pipeline.predict(permute_terms(features, is_permuted, permutation), target)
                    for permutation in permutations
                ]
        return PermutedPredictions(input_indices, rows, unpermuted, permuted)

    def compute_importances(
        self, data: LabeledData, outputs: list[PermutedPredictions]
    ) -> Importances:
        """Return each score loss, on the rows of the splits whose model uses the input."""
        if not (outputs := [output for output in outputs if len(output.rows)]):
            return Importances({}, {})
        rows = np.concatenate([output.rows for output in outputs])
        target = data.target.take(rows)
        resampling = data.resampling.take(rows)
        metric = self.plan.metric
        rule = self.calibrated_pipeline.decision_rule
        bootstrap_weights = np.vstack(
            [
                np.ones(len(rows), np.float32),
                resampling.draw_bootstrap_weights(self.plan.seed)[:_BOOTSTRAP_DRAW_COUNT],
            ]
        )
        sample_size = target.compute_effective_sample_size(resampling.group_ids, metric)

        def compute_scores(predictions: list[Array], weights: Array) -> Array:
            scores = target.get_metric_input(metric, np.concatenate(predictions), rule)
            return target.compute_metric(metric, scores, target.apply_sample_weight(weights))

        unpermuted_scores: dict[tuple[bool, ...], Array] = {}

        def measure_loss(index: int, feature_indices: Array) -> Interval | None:
            uses_feature = tuple(
                bool(np.isin(output.feature_indices, feature_indices).any()) for output in outputs
            )
            if not any(uses_feature):
                return None
            is_used = np.repeat(uses_feature, [len(output.rows) for output in outputs])
            weights = bootstrap_weights * is_used
            if uses_feature not in unpermuted_scores:
                unpermuted_scores[uses_feature] = compute_scores(
                    [output.unpermuted for output in outputs], weights
                )
            permuted_predictions = zip(*(output.permuted[index] for output in outputs), strict=True)
            permuted_scores = np.mean(
                [
                    compute_scores(list(predictions), weights)
                    for predictions in permuted_predictions
                ],
                axis=0,
            )
            score_losses = metric.sign * (unpermuted_scores[uses_feature] - permuted_scores)
            draw_losses = score_losses[1:][np.isfinite(score_losses[1:])]
            if np.isfinite(score_losses[0]) and len(draw_losses) > 1:
                degrees_of_freedom = max(
                    min(len(draw_losses) - 1, int(resampling.cluster_ids.max())), 1
                )
                half_width = stdtrit(degrees_of_freedom, 0.975) * draw_losses.std(ddof=1)
                min_half_width = compute_min_half_width(
                    sample_size * is_used.mean(), metric, unpermuted_scores[uses_feature][0]
                )
                return Interval(*[float(score_losses[0])] * 3).widen_to_half_width(
                    max(half_width, min_half_width)
                )
            return None

        return Importances(
            {
                feature: loss
                for index, feature in enumerate(self.features.tolist())
                if (loss := measure_loss(index, self.features[[index]]))
            },
            {
                name: loss
                for index, name in enumerate(self.text_columns, len(self.features))
                if (loss := measure_loss(index, self.text_columns[name]))
            },
        )


class _PermutationTask(NamedTuple):
    importance: PermutationImportance
    split: Split


def _run_permutation_task(
    data: LabeledData, task: _PermutationTask, progress: Progress
) -> PermutedPredictions:
    importance, split = task
    configuration = importance.candidate.configuration
    fold = Fold(
        data.take(split.train), importance.plan, split.seed, None, configuration.text_representation
    )
    reduction = fold.fit_reducer(
        configuration.reducer, configuration.learner, [configuration.subset_size]
    )
    selection = reduction.select_features(configuration.subset_size)
    progress.advance()
    try:
        if selection.size:
            fit = fit_learner(
                fold,
                reduction,
                importance.plan,
                importance.candidate,
                importance.calibrated_pipeline,
            )
            return importance.predict_permuted(fit, data, split.test)
    except ArithmeticError, ValueError:  # a user's learner may need more rows than these
        pass
    input_indices = (
        np.zeros(0, np.int64) if reduction.components else fold.feature_indices[selection.indices]
    )
    return PermutedPredictions(input_indices, *[np.zeros(0, np.int64)] * 3)


def permute_terms(features: Features, is_permuted: Array, permutation: Array) -> Features:
    """Return `features` with the terms in the mask `is_permuted` taken from rows `permutation`."""
    terms = features.term_matrix
    permuted = terms[permutation].multiply(is_permuted) + terms.multiply(~is_permuted)
    return replace(features, term_matrix=to_canonical_csr(permuted))


def build_permuted_rows(
    features: Features, feature_indices: Array, permutations: Array
) -> tuple[Array, Features]:
    """Return the rows that `permutations` change for each of `feature_indices`.

    The first result is [3, changed row]: the index into `feature_indices`, the permutation and the
    original row. The second holds the changed rows.
    """
    is_term = feature_indices >= features.column_count
    old_values = to_dense(features.to_matrix()[:, feature_indices]).T[:, None, :]
    new_values = np.where(is_term[:, None, None], 0.0, old_values[:, 0, permutations])
    changes = np.array(
        np.nonzero((new_values != old_values) & ~(np.isnan(new_values) & np.isnan(old_values)))
    )
    feature_numbers, _, rows = changes
    column_indices = feature_indices[feature_numbers]
    values = new_values[tuple(changes)]

    def replace_values(block: Matrix, column_offset: int) -> Matrix:
        changed_rows = np.flatnonzero(
            (column_offset <= column_indices) & (column_indices < column_offset + block.shape[1])
        )
        block = block[rows]
        if not sparse.issparse(block):
            block[changed_rows, column_indices[changed_rows] - column_offset] = values[changed_rows]
            return block
        block = sparse.coo_array(block)
        is_unchanged = block.col != column_indices[block.row] - column_offset
        coordinates = (
            np.append(block.row[is_unchanged], changed_rows),
            np.append(block.col[is_unchanged], column_indices[changed_rows] - column_offset),
        )
        return to_canonical_csr(
            sparse.coo_array(
                (np.append(block.data[is_unchanged], values[changed_rows]), coordinates),
                block.shape,
            )
        )

    columns = replace_values(features.columns, 0)
    term_matrix = replace_values(features.term_matrix, features.column_count)
    return changes, replace(
        features, columns=columns, term_matrix=term_matrix, _sorted=None, _derive_sorted=None
    )
