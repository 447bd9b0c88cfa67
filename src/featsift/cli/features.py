"""The `featsift features` command."""

from pathlib import Path
from typing import Any

import click

from featsift.cli.console import open_progress_display, print_warnings, write_output
from featsift.cli.feature_options import feature_options, pop_feature_options
from featsift.cli.options import PATH_TYPE, jobs_option, quiet_option
from featsift.cli.read_options import pop_read_options, read_options
from featsift.errors import InputError, escape_control_characters, format_count

_MAX_DENSE_ELEMENT_COUNT = 250_000_000


@click.command()
@click.argument("data")
@click.option(
    "--output", "-o", type=PATH_TYPE, required=True, help="A .csv, .tsv, .arff or .svm file."
)
@jobs_option
@read_options
@feature_options
@quiet_option
def features(data: str, output: Path, jobs: int, quiet: bool, **option_values: Any) -> None:
    """Write all extracted features: terms, WordNet concepts, mail rules or descriptors.

    Labels are optional. If present, they are written as the last column.

    \b
    Example:
      featsift features mail/ --mail-rules -o rules.csv
    """
    from featsift.execution.workers import WorkerPool
    from featsift.features.featurizer import FeatureOptions
    from featsift.io.output.atomic import check_outputs_are_not_inputs, check_writable
    from featsift.io.output.writers import select_table_writer
    from featsift.workflows.predict.all_features import (
        build_all_features_table,
        read_with_optional_labels,
    )

    check_outputs_are_not_inputs([output], [data, option_values["labels"]])
    serialize = select_table_writer(output)
    check_writable(output)
    read_settings = pop_read_options(option_values)
    feature_settings = FeatureOptions.from_mapping(pop_feature_options(option_values))
    with open_progress_display(quiet) as progress:
        workers = WorkerPool(jobs, progress)
        rows = read_with_optional_labels(data, read_settings)
        table, target, warning_records = build_all_features_table(rows, feature_settings, workers)
        rows_text = format_count(table.row_count, "row")
        shape_text = f"{rows_text} and {format_count(len(table.header), 'column')}"
        is_dense = output.suffix.lower() in (".csv", ".tsv")
        if is_dense and table.row_count * len(table.header) > max(
            _MAX_DENSE_ELEMENT_COUNT, 10 * table.values.size
        ):
            raise InputError(
                f"{shape_text}, mostly zeros, are too many for {output}. Write .svm or .arff, "
                "which store no zeros, or raise --min-documents."
            )
        text = serialize(table, target)
    print_warnings(warning_records, quiet)
    write_output(text, output)
    labels_text = f"the labels are in {target!r}" if target else "found no labels (see --target)"
    if not quiet:
        click.echo(
            escape_control_characters(f"Wrote {shape_text} to {output}; {labels_text}."), err=True
        )
