"""The commands that use a saved model: `predict`, `transform`, `show` and `export`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from featsift.cli.console import print_warnings, write_output
from featsift.cli.options import PATH_TYPE, OptionValues, quiet_option
from featsift.cli.read_options import file_options, labels_option, pop_read_options
from featsift.errors import escape_control_characters

if TYPE_CHECKING:
    from featsift.data.dataset import Dataset
    from featsift.model.model import Model


def _load_model_and_input(
    model_path: Path, data: str, output: Path | None, option_values: OptionValues
) -> tuple[Model, Dataset]:
    from featsift.io.output.atomic import check_outputs_are_not_inputs, check_writable
    from featsift.model.file import read_model, resolve_model_path
    from featsift.workflows.predict.prediction_input import read_prediction_input

    options = pop_read_options(option_values)
    if output and str(output) != "-":
        check_writable(output)
        check_outputs_are_not_inputs(
            [output], [resolve_model_path(model_path), data, options.labels]
        )
    model = read_model(model_path)
    options = replace(
        options, ignore=tuple(model.id_columns), raw_messages=model.featurizer.reads_raw_mail
    )
    rows = read_prediction_input(data, model.schema, model.target_column, options)
    print_warnings(rows.warning_records, option_values["quiet"])
    return model, rows


@click.command()
@click.argument("model", type=PATH_TYPE)
@click.argument("data")
@click.option(
    "--output", "-o", type=PATH_TYPE, help="A .csv, .tsv, .jsonl or .parquet file. [stdout]"
)
@click.option(
    "--labels", metavar="FILE", help="The file of covariates, if training read them from --labels."
)
@file_options
@quiet_option
def predict(model: Path, data: str, output: Path | None, **option_values: Any) -> None:
    """Predict new rows. Each output row has its ID, and probabilities or a 90% interval.

    \b
    Example:
      featsift predict results/model.featsift new.csv -o predictions.csv
    """
    from featsift.io.output.columns import select_column_writer
    from featsift.model.file import diagnose_corruption
    from featsift.workflows.predict.tables import build_prediction_columns

    serialize = select_column_writer(output)
    with diagnose_corruption(model):
        content = serialize(
            build_prediction_columns(*_load_model_and_input(model, data, output, option_values))
        )
    write_output(content, output)


@click.command()
@click.argument("model", type=PATH_TYPE)
@click.argument("data")
@click.option(
    "--output", "-o", type=PATH_TYPE, required=True, help="A .csv, .tsv, .arff or .svm file."
)
@labels_option
@file_options
@quiet_option
def transform(model: Path, data: str, output: Path, **option_values: Any) -> None:
    """Write the data reduced to the selected features, the IDs and the target.

    \b
    Example:
      featsift transform results/model.featsift patients.csv -o reduced.arff
    """
    from featsift.io.output.writers import select_table_writer
    from featsift.model.file import diagnose_corruption
    from featsift.workflows.predict.tables import build_reduced_table

    serialize = select_table_writer(output)
    with diagnose_corruption(model):
        text = serialize(
            *build_reduced_table(*_load_model_and_input(model, data, output, option_values))
        )
    write_output(text, output)


@click.command()
@click.argument("model", type=PATH_TYPE)
@click.option("--top", type=click.IntRange(1), default=20, help="Number of weights to list. [20]")
def show(model: Path, top: int) -> None:
    """Print a model's tree, rules, loadings or complete formula.

    \b
    Example:
      featsift show results/model.featsift
    """
    from featsift.model.file import diagnose_corruption, read_model

    with diagnose_corruption(model):
        text = "\n".join(map(escape_control_characters, _describe_model(read_model(model), top)))
    click.echo(text)


def _describe_model(model: Model, top: int) -> list[str]:
    from featsift.export.formula import format_formulas
    from featsift.report.formatting import format_data_shape, format_interval
    from featsift.report.run import text

    summary = model.summary
    formula_lines = format_formulas(model)
    return [
        f"Trained on {summary.data.name}: {format_data_shape(summary)}",
        f"Model: {text.describe_model(summary.choice)}; "
        f"it reads {text.format_selected_count(summary)}",
        f"Estimated {summary.metric}: {format_interval(summary, summary.estimate)}"
        + (f" on {text.format_horizon(summary)}" if summary.horizon else ""),
        text.describe_reference_scores(summary),
        "",
        *model.describe(top),
        *(["", *formula_lines] if formula_lines else []),
    ]


@click.command()
@click.argument("model", type=PATH_TYPE)
@click.option("--output", "-o", type=PATH_TYPE, required=True, help="An .onnx file.")
def export(model: Path, output: Path) -> None:
    """Export a model of a table to ONNX, including its preprocessing.

    \b
    Example:
      featsift export results/model.featsift -o model.onnx
    """
    from featsift.export.files import export_model
    from featsift.io.output.atomic import check_outputs_are_not_inputs
    from featsift.model.file import diagnose_corruption, read_model, resolve_model_path

    check_outputs_are_not_inputs([output], [resolve_model_path(model)])
    with diagnose_corruption(model):
        export_model(read_model(model), output)
