"""The scores of each type of predictor as ONNX nodes, equal to its `predict_scores`."""

from collections.abc import Callable
from typing import Any

from featsift.export import onnx_distances, onnx_trees
from featsift.export.onnx_graph import GraphBuilder
from featsift.export.scores import build_class_score_expressions, build_constant_score_expressions
from featsift.expressions import Expression
from featsift.learners.blend import PROBABILITY_SCALE, BlendModel
from featsift.learners.dummy import ClassPriorModel
from featsift.learners.knn import KNeighborsModel
from featsift.learners.linear import LinearModel
from featsift.learners.rbf import KernelModel
from featsift.learners.regression.knn import KNeighborsRegressionModel
from featsift.learners.trees.boosting import AdditiveTreeModel
from featsift.learners.trees.c45 import BaggedTreesModel
from featsift.learners.trees.forest import RandomForestModel
from featsift.learners.trees.tree import DecisionTree

type _Exporter = Callable[[GraphBuilder, str, Any], str]


def _add_linear_margins(graph: GraphBuilder, inputs: str, model: LinearModel) -> str:
    return graph.add_affine_map(inputs, model.weights.T, model.biases)


_MARGIN_EXPORTERS: dict[type, _Exporter] = {
    LinearModel: _add_linear_margins,
    KernelModel: onnx_distances.add_kernel_margins,
}
_SCORE_EXPORTERS: dict[type, _Exporter] = {
    AdditiveTreeModel: onnx_trees.add_boosted_trees,
    RandomForestModel: onnx_trees.add_forest,
    DecisionTree: onnx_trees.add_c45_tree,
    BaggedTreesModel: onnx_trees.add_bagged_trees,
    KNeighborsModel: onnx_distances.add_neighbor_votes,
    KNeighborsRegressionModel: onnx_distances.add_neighbor_mean,
}
EXPORTABLE_PREDICTOR_TYPES = (BlendModel, ClassPriorModel, *_MARGIN_EXPORTERS, *_SCORE_EXPORTERS)


def add_scores(
    graph: GraphBuilder, features: str, inputs: str, predictor: Any, output_names: list[str]
) -> list[Expression]:
    """Add the nodes of `predictor` and return one score for each of `output_names`.

    `inputs` is the encoded form of the tensor `features`, or `features` if there is no encoding.
    """
    predictor_type = type(predictor)
    if predictor_type is ClassPriorModel:
        return build_constant_score_expressions(predictor)
    if predictor_type in _MARGIN_EXPORTERS:
        margins = _MARGIN_EXPORTERS[predictor_type](graph, inputs, predictor)
        return build_class_score_expressions(
            graph.split_columns(margins, len(predictor.biases)), predictor.class_pairs, output_names
        )
    if predictor_type is BlendModel:
        scores = _add_blend(graph, features, inputs, predictor, output_names)
    else:
        scores = _SCORE_EXPORTERS[predictor_type](graph, inputs, predictor)
    return graph.split_columns(scores, len(output_names))


def _add_blend(
    graph: GraphBuilder, features: str, inputs: str, blend: BlendModel, output_names: list[str]
) -> str:
    add_node = graph.add_node
    *least_squares_weights, tree_weight = map(float, blend.weights)
    terms = []
    for weight, member in zip(least_squares_weights, (blend.linear, blend.kernel), strict=True):
        if weight:
            scores = add_scores(graph, features, inputs, member, output_names)
            scores = [(score + 1) * 0.5 for score in scores] if blend.is_classifier else scores
            columns = [graph.add_expression(score * weight) for score in scores]
            terms.append(graph.concatenate_columns(columns))
    if blend.trees:
        outputs = onnx_trees.add_boosted_trees(graph, features, blend.trees)
        outputs = add_node("Softmax", outputs, axis=1) if blend.is_classifier else outputs
        terms.append(add_node("Mul", outputs, tree_weight))
    average = add_node("Sum", *terms)
    if blend.is_classifier:
        return _add_asinh(graph, add_node("Div", average, PROBABILITY_SCALE))
    return average


def _add_asinh(graph: GraphBuilder, values: str) -> str:
    """Add asinh by its definition, since onnxruntime's Asinh does not support float64."""
    add_node = graph.add_node
    root = add_node("Sqrt", add_node("Add", add_node("Mul", values, values), 1.0))
    magnitude = add_node("Log", add_node("Add", add_node("Abs", values), root))
    return add_node("Mul", add_node("Sign", values), magnitude)
