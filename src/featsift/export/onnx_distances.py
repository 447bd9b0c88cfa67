"""Export to ONNX of the models that compare each row with stored rows: RBF kernels and kNN.

Each exporter takes and returns the name of a tensor [row, column].
"""

import numpy as np

from featsift.arrays import Array, Matrix, compute_squared_row_norms, to_dense
from featsift.export.onnx_graph import GraphBuilder, validate_byte_count
from featsift.kernels.neighbors import TIE_TOLERANCE
from featsift.learners.knn import KNeighborsModel, compute_train_squared_norms
from featsift.learners.rbf import KernelModel
from featsift.learners.regression.knn import KNeighborsRegressionModel


def add_kernel_margins(graph: GraphBuilder, inputs: str, model: KernelModel) -> str:
    """Add the nodes that compute the margins [row, class pair] of `model` on `inputs`."""
    centers = model.support_vectors
    distances = graph.add_node(
        "Add",
        _add_relative_distances(graph, inputs, centers, compute_squared_row_norms(centers)),
        graph.add_node("ReduceSumSquare", inputs, [1]),
    )
    kernel = graph.add_node("Exp", graph.add_node("Mul", distances, -float(model.gamma)))
    return graph.add_affine_map(kernel, model.dual_coefficients.T, model.biases)


def add_neighbor_votes(graph: GraphBuilder, inputs: str, model: KNeighborsModel) -> str:
    """Add the nodes that compute the vote fractions [row, class] of `model` on `inputs`."""
    indicators = model.classes[:, None] == np.arange(model.class_count)
    return _add_neighbor_average(graph, inputs, model, indicators)


def add_neighbor_mean(graph: GraphBuilder, inputs: str, model: KNeighborsRegressionModel) -> str:
    """Add the nodes that compute the neighbor mean [row, 1] of `model` on `inputs`."""
    return _add_neighbor_average(graph, inputs, model, model.values[:, None])


def _add_neighbor_average(
    graph: GraphBuilder,
    inputs: str,
    model: KNeighborsModel | KNeighborsRegressionModel,
    values: Array,
) -> str:
    """Return the weighted average of `values` [stored row, output] over the k nearest rows.

    Rows tied at the k-th distance divide the remaining neighbor count equally.
    """
    add_node = graph.add_node
    k = min(model.k, len(values))
    squared_norms = compute_train_squared_norms(model.rows, model.cosine)
    distances = _add_relative_distances(graph, inputs, model.rows, squared_norms)
    nearest_distances = add_node("TopK", distances, [k], output_count=2, largest=0)
    excess = add_node("Sub", distances, graph.select_columns(nearest_distances, [k - 1]))
    is_closer = graph.cast_to_double(add_node("Less", excess, -TIE_TOLERANCE))
    is_tied = graph.cast_to_double(add_node("LessOrEqual", add_node("Abs", excess), TIE_TOLERANCE))
    remaining_count = add_node("Sub", float(k), add_node("ReduceSum", is_closer, [1]))
    tie_fraction = add_node("Div", remaining_count, add_node("ReduceSum", is_tied, [1]))
    memberships = add_node("Add", is_closer, add_node("Mul", is_tied, tie_fraction))
    weights = model.weights[:, None].astype(np.float64)
    return add_node(
        "Div",
        add_node("MatMul", memberships, weights * values),
        add_node("MatMul", memberships, weights),
    )


def _add_relative_distances(
    graph: GraphBuilder, inputs: str, rows: Matrix, squared_norms: Array
) -> str:
    """Return the squared distances [row, stored row], less the squared norm of each input row."""
    validate_byte_count(8 * rows.shape[0] * rows.shape[1])  # before a sparse matrix is expanded
    return graph.add_affine_map(inputs, -2.0 * to_dense(rows).T, squared_norms)
