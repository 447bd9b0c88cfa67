"""Export of a linear model as spreadsheet formulas, in the units of the input columns."""

from collections.abc import Sequence

import numpy as np

from featsift.arrays import Array
from featsift.errors import format_option, render_for_cli
from featsift.export.scores import (
    build_class_score_expressions,
    build_constant_score_expressions,
    build_model_readout,
)
from featsift.export.sheet import Headers, Sheet
from featsift.export.sheet_columns import SheetColumn, build_date_part_column, build_sheet_column
from featsift.expressions import (
    Expression,
    build_constant,
    build_maximum,
    build_native_expression,
    build_weighted_sum,
)
from featsift.features.encoding import DEFAULT_CLIP_LIMIT, MISSING_INDICATOR_CODE, Encoding
from featsift.learners.blend import BlendModel
from featsift.learners.dummy import ClassPriorModel
from featsift.learners.linear import LinearModel
from featsift.model.model import Model
from featsift.model.pipeline import ComponentTransformer
from featsift.reducers.projections.linear_projection import LinearProjection
from featsift.targets.regression import RegressionTarget

_INTRODUCTION = [
    "The whole model, with its calibration. Each name below is a new column of a spreadsheet's",
    "table, and [@x] is the row's cell in column x. MEDIAN clips a value. An empty cell or an",
    "unlisted category is a missing value. Text in a numeric column gives an error.",
]


def format_formulas(model: Model) -> list[str]:
    """Return the formula lines for `model` if it is a linear model of table columns.

    For a blend of table columns, return one line on how to get a formula. Otherwise return [].
    """
    pipeline = model.pipeline
    featurizer = model.featurizer
    if featurizer.vocabularies:
        return []
    if any(isinstance(p, BlendModel) for p in pipeline.predictors):
        learner = "ridge" if isinstance(model.target, RegressionTarget) else "logistic"
        option = render_for_cli(format_option("learners", learner))
        return [f"For a formula, train again with a linear learner, such as {option}."]
    if not any(isinstance(p, LinearModel) for p in pipeline.predictors):
        return []
    assert pipeline.encoding is not None
    headers = Headers(model.schema.header + featurizer.names)
    renamed = _rename_case_duplicates(list(dict.fromkeys(model.schema.header)), headers)
    date_sources = featurizer.date_features
    source_names = [date_sources[n][0] if n in date_sources else n for n in featurizer.names]
    renamed = {name: renamed[name] for name in source_names if name in renamed}
    sources = {
        name: build_sheet_column(model.schema, name, renamed.get(name, name))
        for name in source_names
    }
    columns = [
        build_date_part_column(sources[source], source, date_sources[name][1])
        if name in date_sources
        else sources[source]
        for name, source in zip(featurizer.names, source_names, strict=True)
    ]
    features = _project_columns(pipeline.components, columns) if pipeline.components else columns
    inputs = _encode_columns(pipeline.encoding, features)
    subproblem_scores = []
    for predictor, names in zip(
        pipeline.predictors, model.target.get_subproblem_output_names(), strict=True
    ):
        if isinstance(predictor, LinearModel):
            coefficients = zip(predictor.weights, predictor.biases, strict=True)
            margins = [
                build_weighted_sum(zip(weights, inputs, strict=True), bias)
                for weights, bias in coefficients
            ]
            subproblem_scores.append(
                build_class_score_expressions(margins, predictor.class_pairs, names)
            )
        elif isinstance(predictor, ClassPriorModel):
            subproblem_scores.append(build_constant_score_expressions(predictor))

    def get_column(index: int, fill: float) -> Expression:
        return columns[index].fill_missing(columns[index].number, fill)

    readout = build_model_readout(model, subproblem_scores, get_column)
    sheet = Sheet(headers)
    for expression in (*readout.probabilities, *readout.predictions, *readout.extra_outputs):
        sheet.write_expression(expression)
    notes = [
        f"Headers ignore case, so rename column {old_name!r} to {new_name!r}."
        for old_name, new_name in renamed.items()
    ]
    return [*_INTRODUCTION, *notes, *sheet.lines]


def _rename_case_duplicates(names: list[str], headers: Headers) -> dict[str, str]:
    """Return new headers for the `names` that differ from an earlier name only in case."""
    first_spellings = {name.casefold(): name for name in reversed(names)}
    return {
        name: headers.reserve_name(name)
        for name in names
        if first_spellings[name.casefold()] != name
    }


def _encode_columns(encoding: Encoding, features: Sequence[SheetColumn]) -> list[Expression]:
    """Return the expressions equivalent to `Encoding.transform` on `features`."""
    column_count = len(encoding.column_weights)
    outputs = []
    factors = encoding.output_weights * encoding.compute_column_scale(column_count) / encoding.scale
    for output, source in enumerate(encoding.source_columns.tolist()):
        column = features[source]
        category_code = encoding.category_codes[output]
        fill = encoding.fill_values[output]
        center = encoding.center[output]
        clip_radius = DEFAULT_CLIP_LIMIT * encoding.scale[output]
        # A value that matches no category gets the fill value.
        if column.category_indicators:
            codes = enumerate(column.category_indicators)
            value = build_weighted_sum(
                (((code == category_code) - fill, flag) for code, flag in codes), fill
            )
        elif not np.isnan(category_code):
            value = (
                column.fill_missing(0.0, 1.0)
                if category_code == MISSING_INDICATOR_CODE
                else build_constant(fill)
            )
        else:
            value = column.number
            if encoding.log_offsets is not None and not np.isnan(
                log_offset := encoding.log_offsets[source]
            ):
                value = build_native_expression("SIGN({0})*LN(1+ABS({0})/{1})", value, log_offset)
            clip_bounds = center - clip_radius, center + clip_radius
            value = column.fill_missing(
                build_native_expression("MEDIAN({1},{0},{2})", value, *clip_bounds),
                np.clip(fill, *clip_bounds),
            )
        outputs.append((value - center) * factors[output])
    return outputs + _encode_terms(encoding, features[column_count:])


def _encode_terms(encoding: Encoding, term_columns: Sequence[SheetColumn]) -> list[Expression]:
    is_binary = encoding.options.term_weights == "binary"
    term_frequency_template = "IF({0}>0,1,0)" if is_binary else "IF({0}>1,1+LN({0}),MAX({0},0))"
    terms = [
        column.fill_missing(build_native_expression(term_frequency_template, column.number), 0.0)
        for column in term_columns
    ]
    pairs = list(zip(encoding.term_factors.tolist(), terms, strict=True))
    squares = build_weighted_sum(
        (factor**2, build_native_expression("{0}^2", term)) for factor, term in pairs
    )
    norm = build_maximum(
        [build_native_expression("SQRT({0})", squares.with_name("sum of squares")), 1e-300]
    ).with_name("length")
    return [term / norm * factor for factor, term in pairs]


def _project_columns(
    components: ComponentTransformer, features: list[SheetColumn]
) -> list[SheetColumn]:
    projection = components.projection
    assert isinstance(projection, LinearProjection)
    passthrough = zip(
        _select_columns(features, projection.encoder.passthrough_indices),
        projection.encoder.fill_values,
        strict=True,
    )
    inputs = [column.fill_missing(column.number, fill) for column, fill in passthrough]
    inputs += _encode_columns(
        projection.encoder.encoding, _select_columns(features, projection.encoder.encoded_indices)
    )
    sums = (
        build_weighted_sum(zip(weights, inputs, strict=True), -projection.center @ weights)
        for weights in projection.loadings.T * projection.scale
    )
    component_columns = [
        SheetColumn(
            build_native_expression("{0}", weighted_sum.with_name(f"component {index + 1}"))
        )
        for index, weighted_sum in enumerate(sums)
    ]
    return component_columns + _select_columns(features, components.passthrough_indices)


def _select_columns(features: list[SheetColumn], indices: Array) -> list[SheetColumn]:
    return [features[index] for index in indices.tolist()]
