"""The `featsift rank` command."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

from featsift.cli.feature_options import feature_options, pop_feature_options
from featsift.cli.options import (
    PATH_TYPE,
    adjust_option,
    cluster_option,
    format_reproduction_command,
    jobs_option,
    output_options,
    seed_option,
)
from featsift.cli.read_options import pop_read_options, read_options
from featsift.cli.results import print_result
from featsift.cli.run import run
from featsift.cli.workers import open_workers

_DEFAULT_TERMINAL_ROW_COUNT = 12


@click.command()
@click.argument("data")
@click.option("--method", default="ig", help="A ranking reducer from `featsift list`. [ig]")
@click.option(
    "--top", type=click.IntRange(1), help="Number of features to list. [all; 12 on a terminal]"
)
@click.option("--out", type=PATH_TYPE, help="The output directory for features.csv and a report.")
@click.option(
    "--stream/--no-stream", default=None, help="Count terms in chunks. [for input over 100 MB]"
)
@adjust_option
@seed_option
@jobs_option
@cluster_option
@read_options
@feature_options
@output_options
def rank(
    data: str, top: int | None, out: Path | None, as_json: bool, quiet: bool, **option_values: Any
) -> None:
    """Rank the features and report the Outlier Count, without training a model.

    \b
    Example:
      featsift rank reviews/ --method chi --top 20
    """
    from msgspec import structs

    from featsift.errors import InputError, validate_integer
    from featsift.features.featurizer import FeatureOptions
    from featsift.reducers.catalog import find_reducer
    from featsift.report.files import check_output_directory, write_result
    from featsift.workflows.rank.workflow import RankWorkflow, validate_ranking_reducer

    reducer = validate_ranking_reducer(find_reducer(option_values["method"]))
    stream = option_values["stream"]
    if option_values["cluster"] and stream is False:
        raise InputError("rank uses a cluster only to stream. Omit --cluster or --no-stream.")
    seed = validate_integer(option_values["seed"] or 0, "The seed", 0)
    read_settings = pop_read_options(option_values)
    feature_settings = FeatureOptions.from_mapping(pop_feature_options(option_values))
    displayed_count = top or (
        _DEFAULT_TERMINAL_ROW_COUNT if sys.stdout.isatty() and not as_json else None
    )
    workflow = RankWorkflow(
        data,
        read_settings,
        feature_settings,
        reducer,
        top if out else displayed_count,
        seed,
        option_values["adjust"],
    )
    if out:
        check_output_directory(out, ["result.json", "features.csv", "report.html"])
    with open_workers(option_values["jobs"], option_values["cluster"], quiet) as workers:
        result = workflow.run(workers, True if option_values["cluster"] else stream)
    result = structs.replace(result, command=format_reproduction_command())
    next_steps = [format_reproduction_command(run)]
    backup_directory = write_result(out, result, {}) if out else None
    if out:
        next_steps.insert(0, f"open {shlex.quote(str(out / 'report.html'))}")
    result = structs.replace(result, features=result.features[:displayed_count])
    print_result(result, "Next: " + "\n      ".join(next_steps), as_json, quiet, backup_directory)
