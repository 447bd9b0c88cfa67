"""Options that several commands share."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]
OptionValues = dict[str, Any]

PATH_TYPE = click.Path(path_type=Path)


def combine_options(*decorators: Decorator) -> Decorator:
    """Return a decorator that applies `decorators`, listing their options in the given order."""

    def apply_decorators(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply_decorators


def pop_options(option_values: OptionValues, *names: str) -> OptionValues:
    """Remove `names` from `option_values`, and return those that the user specified."""
    values = {name: option_values.pop(name, None) for name in names}
    return {name: value for name, value in values.items() if value is not None and value != ()}


quiet_option = click.option("--quiet", "-q", is_flag=True, help="Suppress progress and warnings.")
output_options = combine_options(
    click.option("--json", "as_json", is_flag=True, help="Print the result as JSON."), quiet_option
)
seed_option = click.option("--seed", type=int, help="Random seed for folds and methods. [0]")
jobs_option = click.option(
    "--jobs", "-j", type=int, default=-1, help="Number of parallel workers. [all cores]"
)
cluster_option = click.option(
    "--cluster", metavar="ADDRESS", help="Dask scheduler address, or `local` to start a cluster."
)

adjust_option = click.option(
    "--adjust",
    metavar="COLUMN",
    multiple=True,
    help="A covariate to adjust feature scores and p-values for.",
)
shared_search_options = combine_options(
    click.option(
        "--reducers", metavar="LIST", help="Reducers, such as ig,chi. See `featsift list`."
    ),
    click.option(
        "--levels",
        metavar="LIST",
        help="Subset sizes as counts, percentages, all or auto: 20,0.5%,all.",
    ),
    click.option(
        "--learners", metavar="LIST", help="Learners, such as svm,knn:k=3. See `featsift list`."
    ),
    click.option(
        "--metric", help="Evaluation metric. [accuracy; auc or balanced-accuracy if imbalanced; r2]"
    ),
    click.option("--folds", type=int, help="Number of cross-validation folds."),
    click.option("--repeats", type=int, help="Number of cross-validation repetitions."),
    click.option(
        "--keep", metavar="NAME", multiple=True, help="A feature that is always selected."
    ),
    click.option("--weighting", metavar="LIST", help="Multiply features by score^power: 0,0.5."),
    click.option(
        "--term-weights", metavar="NAME", help="Term weighting: tfidf, tf or binary. [tfidf]"
    ),
    seed_option,
    jobs_option,
    cluster_option,
)

decision_options = combine_options(
    click.option(
        "--tolerance",
        type=float,
        help="Largest score loss for which a reduction is free. [0.005; 0.01 of a loss]",
    ),
    click.option(
        "--threshold",
        type=float,
        metavar="P",
        help="Minimum probability to predict the positive class.",
    ),
    click.option(
        "--costs",
        metavar="FP,FN",
        help="False positive and false negative costs; sets the threshold.",
    ),
)

_RESULT_INDEPENDENT_OPTIONS = ("out", "jobs", "cluster", "as_json", "quiet")


def format_reproduction_command(command: click.Command | None = None) -> str:
    """Return the current command line without the options that cannot affect the result.

    If `command` is given, return its command line with the current arguments that it accepts.
    """
    context = click.get_current_context()
    command = command or context.command
    accepted_names = {parameter.name for parameter in command.params}.difference(
        _RESULT_INDEPENDENT_OPTIONS
    )
    tokens = ["featsift", command.name or ""]
    for parameter in context.command.params:
        name = parameter.name or ""
        value = context.params.get(name)
        source = context.get_parameter_source(name)
        if name not in accepted_names or source != click.core.ParameterSource.COMMANDLINE:
            continue
        for item in value if isinstance(value, tuple) else [value]:
            if isinstance(item, bool):
                tokens += parameter.opts[:1] if item else parameter.secondary_opts
            else:
                tokens += [*parameter.opts[: isinstance(parameter, click.Option)], str(item)]
    return shlex.join(tokens)
