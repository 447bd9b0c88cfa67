"""Inner cross-validation of feature subsets on a wrapper's training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from scipy.special import softmax

from featsift.arrays import Array, divide_or_zero, to_dense
from featsift.features.encoding import Encoding, EncodingOptions
from featsift.features.matrix import Features
from featsift.features.protocol import ExperimentProtocol
from featsift.kernels.forward_selection import (
    compute_row_losses,
    compute_svm_candidate_margins,
    predict_knn_candidates,
)
from featsift.learners.base import Learner, PairedInputs, Predictor
from featsift.learners.knn import KNeighborsClassification
from featsift.learners.linear import compute_class_scores
from featsift.learners.svm import LinearSVM, build_default_class_pairs, iter_binary_problems
from featsift.reducers.base import RankingOptions
from featsift.reducers.wrappers.deadline import DeadlineMonitor
from featsift.stats.resampling import Split

SubsetIndices = tuple[int, ...]

_BATCH_ELEMENT_COUNT = 2_000_000


@dataclass(frozen=True)
class SubsetEvaluation:
    """The losses of one subset on all folds. They guide the search and are biased as estimates."""

    subset: SubsetIndices
    errors: Array
    """The weighted error of each row."""
    probability_losses: Array
    """The weighted value of 1 - P(true class) for each row."""
    z_score: float
    """The z-score of the association between the predictions and the labels."""

    @property
    def sort_key(self) -> tuple[float, float]:
        return round(self.errors.mean(), 9), round(self.probability_losses.mean(), 9)


class SubsetEvaluator:
    """Evaluates subsets with `learner.fit`. Columns are scaled once for all folds."""

    def __init__(
        self,
        features: Features,
        target: Any,
        splits: list[Split],
        learner: Learner,
        ranking_options: RankingOptions,
    ) -> None:
        self.features = features
        self.target = target
        self.learner = learner
        self._ranking_options = ranking_options
        self.deadline_monitor = DeadlineMonitor(ranking_options)
        param_grid = learner.get_param_grid(ExperimentProtocol.SEARCH)
        self.params = param_grid[(len(param_grid) - 1) // 2]
        # Test rows are shuffled so that a race does not evaluate one class first.
        shuffled = np.random.default_rng([target.seed, 5]).permutation(len(target))
        self.test_indices = [shuffled[np.isin(shuffled, split.test)] for split in splits]
        self._train_indices = [split.train for split in splits]
        self._train_targets = [target.take(rows) for rows in self._train_indices]

    def predict_fold(self, subsets: Sequence[SubsetIndices], fold: int) -> Array:
        """Return the predictions of `subsets` on `fold`, with shape [subset, test row, class]."""
        return self._predict_batches(self._build_batches(subsets), fold)

    def compute_losses(self, probabilities: Array, rows: Array) -> Array:
        """Return the errors and the probability losses, with shape [2, subset, row]."""
        contiguous_probabilities = np.require(probabilities, np.float64, ["C", "W"])
        return compute_row_losses(
            contiguous_probabilities, self.target.y[rows], self.target.weights[rows]
        )

    def find_best_subset(self, subsets: Sequence[SubsetIndices]) -> SubsetEvaluation:
        """Return the evaluation with the lowest error. Ties use probability loss, then order."""
        rows = np.concatenate(self.test_indices)
        batch_size = _BATCH_ELEMENT_COUNT // (len(rows) * len(self.target.output_names)) + 1
        best_evaluations = []
        for start in range(0, len(subsets), batch_size):
            batches = self._build_batches(subsets[start : start + batch_size])
            fold_predictions = [
                self._predict_batches(batches, fold) for fold in range(len(self.test_indices))
            ]
            sums = sum(
                losses.sum(axis=2)
                for losses in map(
                    self.compute_losses, fold_predictions, self.test_indices, strict=True
                )
            )
            best_index = int(np.lexsort(np.round(sums / len(rows), 9)[::-1])[0])
            predictions = np.concatenate([block[best_index] for block in fold_predictions])
            errors, probability_losses = self.compute_losses(predictions[None], rows)[:, 0]
            best_evaluations.append(
                SubsetEvaluation(
                    subsets[start + best_index],
                    errors,
                    probability_losses,
                    self._compute_z_score(predictions, rows),
                )
            )
        return min(best_evaluations, key=lambda evaluation: evaluation.sort_key)

    def _build_batches(self, subsets: Sequence[SubsetIndices]) -> list[tuple[SubsetIndices, Array]]:
        """Group `subsets` that differ only in the last feature into (base, added indices)."""
        batches = []
        for base_subset, group in groupby(subsets, lambda subset: subset[:-1] if subset else None):
            added_indices = np.array([subset[-1] if subset else -1 for subset in group])
            parts = np.array_split(added_indices, -(-len(added_indices) // self._batch_size))
            batches += [(base_subset or (), part) for part in parts]
        return batches

    def _predict_batches(self, batches: list[tuple[SubsetIndices, Array]], fold: int) -> Array:
        target = self._train_targets[fold]
        blocks = []
        for base_subset, added_indices in batches:
            self.deadline_monitor.check_deadline()
            if added_indices[0] < 0 or not target.has_variance:
                blocks.append(
                    np.tile(
                        self._predict_dummy(target),
                        (len(added_indices), len(self.test_indices[fold]), 1),
                    )
                )
            else:
                blocks.append(self._predict_candidates(base_subset, added_indices, fold))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def _predict_dummy(self, target: Any) -> Array:
        return target.class_proportions

    def compute_dummy_losses(self) -> tuple[float, float]:
        """Return the mean error and the mean probability loss of the dummy baseline."""
        return 1 - self.target.class_proportions.max(), 1 - (self.target.class_proportions**2).sum()

    @cached_property
    def _target_ranks(self) -> Array:
        return self.target.ranks

    def _compute_z_score(self, probabilities: Array, rows: Array) -> float:
        """Return the covariance of predictions and labels over its null standard deviation."""
        target_ranks = self._target_ranks[rows]
        target_ranks = target_ranks - target_ranks.mean(axis=0)
        centered_predictions = probabilities - probabilities.mean(axis=0)
        variance = (
            (target_ranks.T @ target_ranks) * (centered_predictions.T @ centered_predictions)
        ).sum() / (len(rows) - 1)
        return float((target_ranks * centered_predictions).sum() / np.sqrt(variance + 1e-12))

    @property
    def _batch_size(self) -> int:
        """The number of candidates to evaluate between deadline checks."""
        return 1

    def _predict_candidates(
        self, base_subset: SubsetIndices, added_indices: Array, fold: int
    ) -> Array:
        predictions = []
        for feature in added_indices:
            selected_indices = np.array(sorted((*base_subset, feature)))
            term_count = int((selected_indices >= self.features.column_count).sum())
            train, test = self._get_fold_inputs(selected_indices, fold)
            predictor = self.learner.fit(train, self._train_targets[fold], self.params, term_count)
            predictions.append(self._predict_outputs(predictor, test))
        return np.array(predictions)

    def _predict_outputs(self, predictor: Predictor, inputs: Any) -> Array:
        """Return class probabilities. Smoothed tree and rule scores would penalize each split."""
        scores = getattr(predictor, "predict_proba", predictor.predict_scores)(inputs)
        are_probabilities = scores.min() >= 0 and np.abs(scores.sum(axis=1) - 1).max() < 1e-4
        return scores if are_probabilities else softmax(scores, axis=1)

    def _get_fold_inputs(self, selected_indices: Array, fold: int) -> tuple[Any, Any]:
        """Return the training and test inputs of `fold` in the learner's input format."""
        train_rows, test_rows = self._train_indices[fold], self.test_indices[fold]
        if self.learner.scaling and not self.learner.takes_paired_inputs:
            inputs = self._encode_subset(selected_indices)
            return inputs[train_rows], inputs[test_rows]
        selected_features = self.features.select_features(selected_indices)
        train, test = selected_features.take(train_rows), selected_features.take(test_rows)
        if not self.learner.takes_paired_inputs:
            return train, test
        inputs = self._encode_subset(selected_indices)
        return PairedInputs(train, inputs[train_rows]), PairedInputs(test, inputs[test_rows])

    def _encode_subset(self, selected_indices: Array) -> Array:
        """Return the encoded inputs [row, input] of the features at `selected_indices`."""
        encoding, columns, term_weights = self._encoded_features
        is_term = selected_indices >= self.features.column_count
        inputs = columns[self._get_output_indices(selected_indices[~is_term].tolist())].T
        inputs = inputs * encoding.compute_column_scale(int((~is_term).sum()))
        if is_term.any():
            counts = term_weights[:, selected_indices[is_term] - self.features.column_count]
            inputs = np.hstack(
                [inputs, counts * divide_or_zero(1.0, np.linalg.norm(counts, axis=1))[:, None]]
            )
        return inputs

    @cached_property
    def _encoded_features(self) -> tuple[Encoding, Array, Array]:
        """The encoding, the columns as [output, row] and the term weights as [row, term]."""
        options = EncodingOptions(self._ranking_options.term_weights, str(self.learner.scaling))
        encoding = Encoding.fit(self.features, options)
        columns = np.ascontiguousarray(to_dense(encoding.transform_columns(self.features)).T)
        return encoding, columns, to_dense(encoding.transform_terms(self.features))

    @cached_property
    def _output_ranges(self) -> Array:
        """The start and stop output index of each column."""
        edges = np.searchsorted(
            self._encoded_features[0].source_columns, np.arange(self.features.column_count + 1)
        )
        return np.column_stack([edges[:-1], edges[1:]])

    def _get_output_indices(self, selected_indices: Sequence[int]) -> Array:
        return np.array(
            [i for index in selected_indices for i in range(*self._output_ranges[index])],
            dtype=np.int64,
        )


class KNeighborsSubsetEvaluator(SubsetEvaluator):
    """Evaluates k-NN subsets with a compiled kernel. Rows must be sorted by class."""

    @cached_property
    def _supports_kernel(self) -> bool:
        """Whether the kernel applies: each fold trains on all other rows, unweighted."""
        sizes = {
            len(train) + len(test)
            for train, test in zip(self._train_indices, self.test_indices, strict=True)
        }
        return sizes == {len(self.target)} and self.target.sample_weight is None

    @property
    def _batch_size(self) -> int:
        return 2_000_000_000 // len(self.target.y) ** 2 + 1 if self._supports_kernel else 1

    def _predict_candidates(
        self, base_subset: SubsetIndices, added_indices: Array, fold: int
    ) -> Array:
        sizes = self.target.class_sizes
        target = self.target
        if not self._supports_kernel:
            return super()._predict_candidates(base_subset, added_indices, fold)
        weights = divide_or_zero(np.bincount(target.y, target.weights, target.class_count), sizes)
        kernel_arguments = (
            self._encoded_features[1],
            self._get_output_indices(base_subset),
            self._output_ranges[added_indices],
            self.test_indices[fold],
        )
        k = min(self.params["k"], len(self._train_indices[fold]))
        return predict_knn_candidates(*kernel_arguments, np.cumsum([0, *sizes]), weights, k)


class SVMSubsetEvaluator(SubsetEvaluator):
    """Evaluates linear SVM subsets with a compiled kernel."""

    @property
    def _batch_size(self) -> int:
        return 300_000 // (len(self.target.y) * self.target.class_count) + 1

    def _predict_candidates(
        self, base_subset: SubsetIndices, added_indices: Array, fold: int
    ) -> Array:
        target = self._train_targets[fold]
        train = self._train_indices[fold]
        C = self.params["C"]
        kernel_arguments = (
            self._encoded_features[1],
            self._get_output_indices(base_subset),
            self._output_ranges[added_indices],
            self.test_indices[fold],
        )
        class_pairs = build_default_class_pairs(target, 0)
        scale = self._encoded_features[0].compute_column_scale(len(base_subset) + 1)
        margins = [
            compute_svm_candidate_margins(*kernel_arguments, train[rows], signs, C * weights, scale)
            for rows, signs, weights in iter_binary_problems(target, class_pairs)
        ]
        return softmax(compute_class_scores(np.stack(margins, axis=-1), class_pairs), axis=-1)


def get_classification_evaluator_class(
    learner: Learner, features: Features
) -> type[SubsetEvaluator]:
    """Return the fastest evaluator class that supports `learner` and `features`.

    The kernels do not support terms: rows are normalized after selection, so adding a term changes
    all others.
    """
    if features.term_count:
        return SubsetEvaluator
    if isinstance(learner, KNeighborsClassification):
        return KNeighborsSubsetEvaluator
    return SVMSubsetEvaluator if type(learner) is LinearSVM else SubsetEvaluator
