"""Export of a tabular model as one ONNX graph, from the input columns to the prediction."""

import json
from collections.abc import Collection
from itertools import chain, count

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from featsift.arrays import Array
from featsift.data.dates import DATE_NOTATIONS
from featsift.errors import InputError, format_option
from featsift.export.onnx_dates import add_date_part
from featsift.export.onnx_graph import ML_DOMAIN, OPERATOR_SETS, GraphBuilder
from featsift.export.onnx_predictors import EXPORTABLE_PREDICTOR_TYPES, add_scores
from featsift.export.scores import build_model_readout
from featsift.export.spellings import match_spellings
from featsift.expressions import Expression, build_native_expression
from featsift.features.encoding import DEFAULT_CLIP_LIMIT, Encoding
from featsift.model.model import Model
from featsift.model.pipeline import ComponentTransformer
from featsift.reducers.projections.linear_projection import LinearProjection
from featsift.version import __version__

_EXPORTABLE_LEARNERS = (
    "blend, logistic, ridge, lasso, lda, svm, svm-squared, svm-rbf, knn, 1nn, boosting, forest, "
    "c45 or bagging"
)


def serialize_onnx_model(model: Model) -> bytes:
    """Return `model` as ONNX bytes. Raise InputError if it cannot be exported."""
    _validate_exportable(model)
    schema = model.schema
    pipeline = model.pipeline
    graph = GraphBuilder(list(schema.required_columns))
    columns = [_add_input_column(graph, name, model) for name in model.featurizer.columns]
    columns += [add_date_part(graph, *source) for source in model.featurizer.date_features.values()]
    features = graph.concatenate_columns(columns)
    # A missing or negative count means that the term is absent.
    if model.featurizer.columns_are_term_counts:
        features = graph.add_node("Where", graph.add_node("Greater", features, 0.0), features, 0.0)
    if pipeline.components:
        features = _add_projection(graph, features, pipeline.components)
    encoded = features
    if pipeline.encoding:
        encoded = graph.concatenate_columns(_add_encoding(graph, features, pipeline.encoding))
    pairs = zip(pipeline.predictors, model.target.get_subproblem_output_names(), strict=True)
    subproblem_scores = [
        add_scores(graph, features, encoded, predictor, names) for predictor, names in pairs
    ]
    readout = build_model_readout(
        model,
        subproblem_scores,
        lambda index, fill: build_native_expression(
            _add_imputation(graph, columns[index], np.array(fill))
        ),
    )

    blocks = {"prediction": readout.predictions, "probabilities": readout.probabilities}
    blocks |= {str(expression.name): [expression] for expression in readout.extra_outputs}
    outputs = [
        _add_output(graph, name, block, schema.required_columns)
        for name, block in blocks.items()
        if block
    ]
    inputs = [_build_input_info(name, model) for name in schema.required_columns]
    operator_sets = [helper.make_opsetid(*pair) for pair in OPERATOR_SETS.items()]
    onnx_model = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, "featsift", inputs, outputs, graph.constants),
        opset_imports=operator_sets,
        producer_name="featsift",
        producer_version=__version__,
    )
    if readout.probabilities:
        helper.set_model_props(
            onnx_model, {"classes": json.dumps(model.target.sorted_output_names)}
        )
    return onnx_model.SerializeToString()


def _validate_exportable(model: Model) -> None:
    if "text" in model.schema.required_columns.values():
        raise InputError(
            "This model reads text, mail or molecules, and only models of plain tables can be "
            f"exported, whose learner is {_EXPORTABLE_LEARNERS}. `featsift features` writes such "
            "a table."
        )
    if not model.schema.required_columns:
        raise InputError(
            "This model found no signal and reads no column, so there is nothing to export."
        )
    if any(type(p) not in EXPORTABLE_PREDICTOR_TYPES for p in model.pipeline.predictors):
        raise InputError(
            f"This model's learner is {model.summary.choice.learner}, which cannot be exported. "
            f"Train again with {format_option('learners')} set to {_EXPORTABLE_LEARNERS}."
        )


def _build_input_info(name: str, model: Model) -> ValueInfoProto:
    if name in model.schema.categories:
        return helper.make_tensor_value_info(
            name, TensorProto.STRING, ["n", 1], 'A missing value is "".'
        )
    is_date = model.schema.notations.get(name) in DATE_NOTATIONS
    description = (
        "Days since 1970-01-01. A missing value is NaN." if is_date else "A missing value is NaN."
    )
    return helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["n", 1], description)


def _add_output(
    graph: GraphBuilder, base_name: str, block: list[Expression], input_names: Collection[str]
) -> ValueInfoProto:
    """Add the output `base_name`, with a numeric suffix if one of `input_names` equals it."""
    candidates = chain([base_name], (f"{base_name}.{number}" for number in count(1)))
    name = next(candidate for candidate in candidates if candidate not in input_names)
    labels = block[0].value if block[0].operation in ("above", "greatest") else [0.0]
    element_type = helper.np_dtype_to_tensor_dtype(np.asarray(labels).dtype)
    columns = list(map(graph.add_expression, block))
    if len(block) == 1 and base_name != "probabilities":
        graph.add_node("Squeeze", columns[0], [1], output=name)
        return helper.make_tensor_value_info(name, element_type, ["n"])
    graph.add_node("Concat", *columns, axis=1, output=name)
    return helper.make_tensor_value_info(name, element_type, ["n", len(block)])


def _add_input_column(graph: GraphBuilder, name: str, model: Model) -> str:
    """Return the numeric tensor of column `name`.

    Categories and their common spellings map to their codes, and any other string maps to NaN.
    """
    if name not in model.schema.categories:
        return name
    matches = match_spellings(model.schema, name).items()
    codes = {spelling: float(code) for spelling, code in matches if code is not None}
    codes[""] = np.nan
    return graph.add_node(
        "LabelEncoder",
        name,
        domain=ML_DOMAIN,
        keys_strings=list(codes),
        values_tensor=np.array(list(codes.values())),
        default_tensor=np.array([np.nan]),
    )


def _add_imputation(
    graph: GraphBuilder, raw_values: str, fill: Array, values: str | None = None
) -> str:
    return graph.add_node("Where", graph.add_node("IsNaN", raw_values), fill, values or raw_values)


def _add_encoding(graph: GraphBuilder, features: str, encoding: Encoding) -> list[str]:
    """Add the nodes for `Encoding.transform` and return its non-empty column and term blocks."""
    column_count = len(encoding.column_weights)
    add_node = graph.add_node
    blocks = []
    if len(encoding.source_columns):
        values = raw_values = graph.select_columns(features, encoding.source_columns)
        if encoding.log_offsets is not None:
            log_offsets = encoding.log_offsets[encoding.source_columns]
            ratios = add_node(
                "Div", add_node("Abs", raw_values), np.nan_to_num(log_offsets, nan=1.0)
            )
            logs = add_node(
                "Mul", add_node("Sign", raw_values), add_node("Log", add_node("Add", ratios, 1.0))
            )
            values = add_node("Where", np.isnan(log_offsets), raw_values, logs)
        matches = graph.cast_to_double(add_node("Equal", raw_values, encoding.category_codes))
        values = add_node("Where", np.isnan(encoding.category_codes), values, matches)
        values = add_node(
            "Sub", _add_imputation(graph, raw_values, encoding.fill_values, values), encoding.center
        )
        values = add_node(
            "Clip", add_node("Div", values, encoding.scale), -DEFAULT_CLIP_LIMIT, DEFAULT_CLIP_LIMIT
        )
        blocks.append(
            add_node(
                "Mul", values, encoding.output_weights * encoding.compute_column_scale(column_count)
            )
        )
    if term_count := len(encoding.term_factors):
        counts = graph.select_columns(features, column_count + np.arange(term_count))
        term_frequencies = add_node(
            "Add", add_node("Min", counts, 1.0), add_node("Log", add_node("Max", counts, 1.0))
        )
        if encoding.options.term_weights == "binary":
            term_frequencies = add_node("Sign", counts)
        weighted = add_node("Mul", term_frequencies, encoding.term_factors)
        norms = add_node("Sqrt", add_node("ReduceSumSquare", weighted, [1]))
        blocks.append(add_node("Div", weighted, add_node("Max", norms, 1e-300)))
    return blocks


def _add_projection(graph: GraphBuilder, features: str, components: ComponentTransformer) -> str:
    projection = components.projection
    assert isinstance(projection, LinearProjection)
    inputs = projection.encoder
    blocks = []
    if len(inputs.passthrough_indices):
        blocks.append(
            _add_imputation(
                graph,
                graph.select_columns(features, inputs.passthrough_indices),
                inputs.fill_values,
            )
        )
    if len(inputs.encoded_indices):
        blocks += _add_encoding(
            graph, graph.select_columns(features, inputs.encoded_indices), inputs.encoding
        )
    centered = graph.add_node("Sub", graph.concatenate_columns(blocks), projection.center)
    component_values = graph.add_node(
        "MatMul", centered, projection.loadings * projection.scale[:, None]
    )
    return graph.concatenate_columns(
        [component_values, graph.select_columns(features, components.passthrough_indices)]
    )
