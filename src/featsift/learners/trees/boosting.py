"""Gradient-boosted trees, trained by LightGBM and stored as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from featsift.arrays import Array, divide_or_zero, to_dense, to_sklearn_input
from featsift.errors import MissingDependencyError
from featsift.features.matrix import Features
from featsift.features.nested_subsets import FeatureSubset
from featsift.kernels.boosting import (
    EQUALS,
    LEAF,
    LESS_EQUAL,
    LESS_EQUAL_OR_MISSING,
    accumulate_leaf_values,
)
from featsift.learners.base import DisplayNames, Hyperparameters, Learner
from featsift.learners.trees.objectives import build_objective
from featsift.learners.trees.screening import get_max_screened_count, screen_features
from featsift.methods import ALL_TARGET_KINDS, OptionSpec, ProblemShape
from featsift.serialization import storable
from featsift.targets.base import Target

DEFAULT_LEARNING_RATE = 0.1
_TREE_COUNTS = (20, 45, 90, 180)
_REFIT_TREE_MULTIPLIER = 3
_BATCH_ELEMENT_COUNT = 2_000_000
_BIN_SAMPLE_ROWS = 200_000  # LightGBM's default


@storable("tree-sum", formerly={"n_scored": "tree_output_count"})
@dataclass(frozen=True)
class AdditiveTreeModel:
    """An ensemble of regression trees whose leaf values are summed."""

    nodes: Array
    """Rows of (split type, column, right child), as `accumulate_leaf_values` reads them."""
    values: Array
    roots: Array
    offsets: Array
    """One offset per output. If the trees score one output fewer, they omit the first."""
    tree_output_count: int
    importances: Array
    """Each feature's fraction of the total loss reduction."""

    def __post_init__(self) -> None:
        test, column, child = self.nodes.T
        is_split = test != LEAF
        node_indices = np.arange(len(test))
        is_valid = (
            (child > node_indices + 1) & (child < len(test)) & (column < len(self.importances))
        )
        if not (
            is_valid[is_split].all()
            and self.nodes.min() >= 0 <= self.roots.min() <= self.roots.max() < len(test)
            and self.values.shape == test.shape
            and 0 < self.tree_output_count <= len(self.offsets)
        ):
            raise ValueError("the stored trees have inconsistent node arrays")

    def predict_scores(self, inputs: Features) -> Array:
        if len(inputs) != len(self.importances):
            raise ValueError("the input feature count differs from that of the stored trees")
        matrix = inputs.to_matrix()
        batch_size = _BATCH_ELEMENT_COUNT // len(inputs) + 1
        sums = np.zeros((inputs.row_count, self.tree_output_count))
        for start in range(0, inputs.row_count, batch_size):
            block = np.require(to_dense(matrix[start : start + batch_size]), np.float64, ["C", "W"])
            accumulate_leaf_values(
                self.nodes, self.values, self.roots, block, sums[start : start + batch_size]
            )
        return add_offsets(sums, self.offsets)

    def describe(self, names: DisplayNames, limit: int) -> list[str]:
        leaf_count = np.count_nonzero(self.nodes[:, 0] == LEAF) / len(self.roots)
        top_indices = np.argsort(-self.importances, kind="stable")[:limit]
        return [
            f"The sum of {len(self.roots):,} trees with {leaf_count:,.0f} leaves on average.",
            "Share of the fall in loss, largest first:",
            *(f"  {self.importances[i]:6.1%}  {names.inputs[i]}" for i in top_indices),
        ]


class GradientBoosting(Learner):
    """The gradient boosting learner for classification and regression."""

    name = "boosting"
    summary = "Gradient-boosted trees; their number and their leaves are tuned"
    target_kinds = ALL_TARGET_KINDS
    scaling = None
    is_fitted_per_output = True
    option_specs: ClassVar[Mapping[str, OptionSpec]] = {"trees": int, "leaves": int, "rate": float}

    def build_param_grid(self, full_range: bool) -> list[Hyperparameters]:
        return _build_grid((4, 12, 40) if full_range else (4, 20), _TREE_COUNTS)

    def get_param_grid_for_shape(self, shape: ProblemShape) -> list[Hyperparameters]:
        """Return a grid whose leaf and tree counts grow with `shape.row_count`."""
        leaves = int(min(shape.row_count**0.5 / 3, 127))
        tree_counts = tuple(
            count for count in (*_TREE_COUNTS, 300) if count <= _compute_max_tree_count(shape)
        )[-4:]
        return self.apply_fixed_params(
            _build_grid((4, leaves) if leaves >= 8 else (5,), tree_counts)
        )

    def estimate_seconds(self, shape: ProblemShape) -> float:
        return estimate_param_grid_seconds(get_screened_shape(shape)) + estimate_screening_seconds(
            shape
        )

    def get_refit_params(self, params: Hyperparameters) -> Hyperparameters:
        """Return `params` with more trees and a proportionally lower learning rate.

        That fits slightly better, and the extra cost is paid only once.
        """
        if "trees" in self.options or "rate" in self.options:
            return params
        return params | {
            "trees": _REFIT_TREE_MULTIPLIER * params["trees"],
            "rate": DEFAULT_LEARNING_RATE / _REFIT_TREE_MULTIPLIER,
        }

    def fit(
        self, inputs: Features, target: Target, params: Hyperparameters, term_count: int
    ) -> AdditiveTreeModel:
        feature_indices = screen_features(inputs, target)
        booster = train_booster(inputs.select_features(feature_indices), target, params)
        return convert_booster(
            booster, build_objective(target).score_offsets, feature_indices, len(inputs)
        )

    def predict_param_grid(
        self, subset: FeatureSubset, target: Target, param_grid: list[Hyperparameters]
    ) -> Array:
        """Return the test scores, evaluating smaller ensembles as prefixes of the largest."""
        feature_indices = screen_features(subset.raw_features[0], target)
        scores = []
        train, test = (
            features.select_features(feature_indices) for features in subset.raw_features
        )
        for _, param_group in groupby(param_grid, lambda params: params | {"trees": 0}):
            staged_params = list(param_group)
            booster = train_booster(
                train, target, max(staged_params, key=lambda params: params["trees"])
            )
            scores += [
                predict_raw_scores(booster, test, params["trees"]) for params in staged_params
            ]
        return add_offsets(np.array(scores), build_objective(target).score_offsets)


def get_screened_shape(shape: ProblemShape) -> ProblemShape:
    """Return `shape` with its feature count limited to what screening retains."""
    return replace(
        shape, feature_count=min(shape.feature_count, get_max_screened_count(shape.row_count))
    )


def estimate_screening_seconds(shape: ProblemShape) -> float:
    """Return the estimated screening time, which is 0 if `shape` needs no screening."""
    return 5e-8 * shape.nonzero_count * (shape != get_screened_shape(shape))


def estimate_param_grid_seconds(shape: ProblemShape) -> float:
    """Return the estimated time to evaluate the whole grid on all features of `shape`."""
    return 2e-3 + _compute_max_tree_count(shape) * (
        1 + (shape.row_count > 600)
    ) * estimate_round_seconds(shape)


def estimate_round_seconds(shape: ProblemShape) -> float:
    """Return the estimated time of one boosting round."""
    return shape.output_count * (
        6e-5 + 9e-8 * shape.row_count + 3e-9 * shape.nonzero_count + 8e-7 * shape.feature_count
    )


def _compute_max_tree_count(shape: ProblemShape) -> int:
    return int(np.clip(65 * np.log(shape.row_count) - 310, 90, 300))


def _build_grid(leaves: tuple[int, ...], tree_counts: tuple[int, ...]) -> list[Hyperparameters]:
    return [{"leaves": size, "trees": count} for size in leaves for count in tree_counts]


def add_offsets(sums: Array, offsets: Array) -> Array:
    padding = np.zeros((*sums.shape[:-1], len(offsets) - sums.shape[-1]))
    return np.concatenate([padding, sums], axis=-1) + offsets


def _import_lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        raise MissingDependencyError(
            f"Boosting needs the OpenMP library, which LightGBM could not load ({error}). Install "
            "it: `brew install libomp` on macOS, `apt install libgomp1` on Debian or Ubuntu."
        ) from None
    return lightgbm


def _to_lightgbm_input(features: Features) -> Any:
    matrix = to_sklearn_input(features.to_matrix())
    return sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix


def train_booster(
    features: Features,
    target: Target,
    params: Hyperparameters,
    initial_scores: Array | None = None,
    **overrides: Any,
) -> Any:
    """Return a LightGBM booster trained on one thread. `start` holds the initial scores."""
    lightgbm = _import_lightgbm()
    min_leaf_size = int(np.clip(features.row_count // 60, 2, 12))
    objective = build_objective(target)
    parameters = {
        **objective.parameters,
        "num_leaves": max(params["leaves"], 2),
        "learning_rate": params.get("rate", DEFAULT_LEARNING_RATE),
        "min_data_in_leaf": min_leaf_size,
        "min_data_in_bin": min(min_leaf_size, 3 + features.row_count // 5000),
        "lambda_l2": min_leaf_size / 3,
        "max_bin": 63,
        "bin_construct_sample_cnt": _BIN_SAMPLE_ROWS,
        "feature_fraction": 0.7 if len(features) > 5 else 1.0,
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        # Use one-vs-rest category splits: subset splits would favor high cardinality.
        "max_cat_to_onehot": 2**30,
        "feature_pre_filter": False,
        "seed": target.seed % 2**31,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbose": -1,
    } | overrides
    dataset = lightgbm.Dataset(
        _to_lightgbm_input(features),
        objective.labels,
        weight=None
        if target.sample_weight is None
        else target.sample_weight / target.sample_weight.mean(),
        init_score=initial_scores,
        categorical_feature=np.flatnonzero(features.is_nominal).tolist(),
        params=parameters,
        free_raw_data=False,  # `predict_raw_scores` reads it
    )
    booster = lightgbm.Booster(parameters, dataset)
    for _ in range(params["trees"]):
        booster.update()
    return booster


def predict_raw_scores(booster: Any, features: Features, tree_count: int = -1) -> Array:
    """Return raw scores [row, output] equal to those of the saved `AdditiveTreeModel`.

    LightGBM's prediction is faster than the conversion, but reads NaN as 0 in a column that had no
    NaN in training.
    """
    matrix = _to_lightgbm_input(features)
    if _has_untrained_nan(matrix, booster.train_set.data):
        offsets = np.zeros(booster.num_model_per_iteration())
        trees = convert_booster(
            booster, offsets, np.arange(len(features)), len(features), tree_count
        )
        return trees.predict_scores(features)
    scores = booster.predict(matrix, num_iteration=tree_count, raw_score=True, num_threads=1)
    return scores.reshape(features.row_count, -1)


def _has_untrained_nan(test: Any, train: Any) -> bool:
    """Return whether `test` has NaN in a column whose bins may have been built without any."""
    columns = _find_nan_columns(test)
    is_sampled = train.shape[0] > _BIN_SAMPLE_ROWS
    return bool(columns) and (is_sampled or not columns <= _find_nan_columns(train))


def _find_nan_columns(matrix: Any) -> set[int]:
    if sparse.issparse(matrix):
        return set(matrix.indices[np.isnan(matrix.data)].tolist())
    return set(np.flatnonzero(np.isnan(matrix).any(axis=0)).tolist())


def convert_booster(
    booster: Any, offsets: Array, feature_indices: Array, feature_count: int, tree_count: int = -1
) -> AdditiveTreeModel:
    """Return `booster` as an `AdditiveTreeModel`.

    `feature_indices` maps the booster's features to indices among all `feature_count` features.
    """
    nodes: list[list[int]] = []
    values = []
    roots = []
    gains = np.zeros(feature_count)

    def add_subtree(node: dict[str, Any]) -> None:
        if "split_feature" not in node:
            nodes.append([LEAF, 0, 0])
            values.append(node["leaf_value"])
            return
        feature = int(feature_indices[node["split_feature"]])
        nodes.append(split := [_get_split_type(node), feature, 0])
        values.append(float(node["threshold"]))
        gains[feature] += node["split_gain"]
        add_subtree(node["left_child"])
        split[2] = len(nodes)
        add_subtree(node["right_child"])

    for tree in booster.dump_model(num_iteration=tree_count)["tree_info"]:
        roots.append(len(nodes))
        add_subtree(tree["tree_structure"])
    return AdditiveTreeModel(
        np.array(nodes, np.int32),
        np.array(values, np.float64),
        np.array(roots, np.int64),
        offsets,
        booster.num_model_per_iteration(),
        divide_or_zero(gains, gains.sum()),
    )


def _get_split_type(node: dict[str, Any]) -> int:
    if node["decision_type"] == "==":
        return EQUALS
    if node["missing_type"] == "NaN":
        return LESS_EQUAL_OR_MISSING if node["default_left"] else LESS_EQUAL
    # The training column had no NaN. LightGBM would read NaN as 0; route it to the larger child.
    children = node["left_child"], node["right_child"]
    left, right = (child.get("internal_count", child.get("leaf_count")) for child in children)
    return LESS_EQUAL_OR_MISSING if left >= right else LESS_EQUAL
