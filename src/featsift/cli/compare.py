"""The `featsift compare` command."""

import shlex
from pathlib import Path
from typing import Any

import click

from featsift.cli.feature_options import feature_options, pop_feature_options
from featsift.cli.options import (
    PATH_TYPE,
    format_reproduction_command,
    output_options,
    pop_options,
    shared_search_options,
)
from featsift.cli.plan_file import apply_plan_defaults
from featsift.cli.read_options import pop_read_options, read_options
from featsift.cli.results import print_result
from featsift.cli.workers import open_workers


@click.command()
@click.argument("data", nargs=-1)
@click.option(
    "--plan",
    type=PATH_TYPE,
    is_eager=True,
    callback=apply_plan_defaults,
    help="A TOML file of these options, and of `data`. The command line overrides it.",
)
@click.option("--out", type=PATH_TYPE, help="The output directory for the tables and the report.")
@click.option(
    "--ablation", is_flag=True, help="Remove the top-ranked features instead of selecting them."
)
@click.option(
    "--select-on-all-rows",
    is_flag=True,
    help="Also report the optimistic bias of selecting features before splitting.",
)
@shared_search_options
@read_options
@feature_options
@output_options
def compare(
    data: tuple[str, ...], out: Path | None, as_json: bool, quiet: bool, **option_values: Any
) -> None:
    """Score a grid of reducers, subset sizes and learners on one or more data sets.

    \b
    Example:
      featsift compare a.csv b.arff --reducers ig,chi --levels 1%,20,all --learners svm,knn
    """
    from msgspec import structs

    from featsift.features.featurizer import FeatureOptions
    from featsift.report.files import check_output_directory, write_result
    from featsift.search.options import parse_search_options
    from featsift.workflows.compare.workflow import CompareWorkflow, build_dataset_loader

    if not data:
        raise click.UsageError("Name at least one data set, here or as `data` in the plan.")
    del option_values["plan"]
    jobs = option_values.pop("jobs")
    cluster = option_values.pop("cluster")
    read_settings = pop_read_options(option_values)
    feature_settings = FeatureOptions.from_mapping(pop_feature_options(option_values))
    flags = pop_options(option_values, "ablation", "select_on_all_rows")
    workflow = CompareWorkflow(
        parse_search_options(**pop_options(option_values, *list(option_values))),
        feature_settings,
        **flags,
    )
    if out:
        check_output_directory(
            out, ["result.json", "report.html", "cells.csv", "means.csv", "tests.csv"]
        )
    with open_workers(jobs, cluster, quiet) as workers:
        loaders = [build_dataset_loader(source, read_settings) for source in data]
        result = workflow.run(loaders, workers)
        result = structs.replace(result, command=format_reproduction_command())
        backup_directory = write_result(out, result, {}) if out else None
    next_step = (
        f"open {shlex.quote(str(out / 'report.html'))}" if out else "add --out DIR for a report"
    )
    print_result(result, f"Next: {next_step}", as_json, quiet, backup_directory)
