"""The `featsift run` command."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from featsift.cli.feature_options import feature_options, pop_feature_options
from featsift.cli.options import (
    PATH_TYPE,
    adjust_option,
    decision_options,
    format_reproduction_command,
    output_options,
    pop_options,
    shared_search_options,
)
from featsift.cli.read_options import pop_read_options, read_options
from featsift.cli.results import print_result
from featsift.cli.workers import open_workers

_DEFAULT_OUTPUT_DIRECTORY = Path("featsift-results")


@click.command()
@click.argument("data")
@click.option(
    "--out",
    type=PATH_TYPE,
    help="Output directory. [featsift-results, with backups of earlier results]",
)
@click.option("--max-features", type=int, help="Maximum number of selected features.")
@click.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    help="Time budget; the search space is reduced to fit it.",
)
@click.option("--effort", metavar="NAME", help="Search effort: quick, normal or thorough. [normal]")
@click.option(
    "--validation",
    metavar="NAME",
    help="bootstrap, or nested to add nested cross-validation. [bootstrap]",
)
@decision_options
@shared_search_options
@adjust_option
@read_options
@feature_options
@output_options
def run(data: str, out: Path | None, as_json: bool, quiet: bool, **option_values: Any) -> None:
    """Select features and a learner, and write the feature list, a model and a report.

    DATA is a table, a directory with one subdirectory of documents per class, or
    example:breast-cancer.

    \b
    Example:
      featsift run patients.csv --target outcome --out results
    """
    from msgspec import structs

    from featsift.features.featurizer import FeatureOptions
    from featsift.io.output.atomic import check_outputs_are_not_inputs
    from featsift.io.output.result_directory import MODEL_FILE_NAME
    from featsift.model.file import serialize_model
    from featsift.report.files import check_output_directory, write_result
    from featsift.search.options import parse_search_options
    from featsift.workflows.loading import read_labeled_dataset
    from featsift.workflows.run.workflow import train_model

    jobs = option_values.pop("jobs")
    cluster = option_values.pop("cluster")
    read_settings = pop_read_options(option_values)
    feature_settings = FeatureOptions.from_mapping(pop_feature_options(option_values))
    search_options = parse_search_options(**pop_options(option_values, *list(option_values)))
    should_back_up = out is None
    out = out or _DEFAULT_OUTPUT_DIRECTORY
    check_output_directory(out, ["result.json", "features.csv", "report.html", MODEL_FILE_NAME])
    check_outputs_are_not_inputs([out / "features.csv"], [data, read_settings.labels])
    with open_workers(jobs, cluster, quiet) as workers:
        model = train_model(
            read_labeled_dataset(data, read_settings), search_options, feature_settings, workers
        )
        workers.progress.start_stage(1, "Writing the report")
        result = structs.replace(model.summary, command=format_reproduction_command())
        model = replace(model, summary=result)
        backup_directory = write_result(
            out, result, {MODEL_FILE_NAME: serialize_model(model)}, should_back_up
        )
    report_path = shlex.quote(str(out / "report.html"))
    model_path = shlex.quote(str(out / MODEL_FILE_NAME))
    next_step = f"featsift predict {model_path} NEW_DATA"
    if result.verdict == "no-signal":
        next_step = "check the target column, or collect more rows or other features"
    print_result(
        result, f"Next: open {report_path}\n      {next_step}", as_json, quiet, backup_directory
    )
