"""The `featsift list` command."""

import json
from typing import Any

import click


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print the catalog as JSON.")
def list_methods(as_json: bool) -> None:
    """List all reducers, learners and metrics, with the target types that they support.

    \b
    Example:
      featsift list
    """
    from featsift.learners.catalog import LEARNERS
    from featsift.reducers.catalog import REDUCERS
    from featsift.report.terminal import align_columns
    from featsift.stats.metrics import METRICS

    catalog = {
        "reducers": [
            _build_method_entry(reducer) | {"family": reducer.family}
            for reducer in REDUCERS.values()
        ],
        "learners": [_build_method_entry(learner) for learner in LEARNERS.values()],
        "metrics": [_build_metric_entry(metric) for metric in METRICS.values()],
    }
    if as_json:
        click.echo(json.dumps(catalog, indent=1))
        return
    for heading, entries in catalog.items():
        entries_by_target: dict[str, list[dict[str, Any]]] = {}
        for entry in entries:
            entries_by_target.setdefault(entry.get("accepts", ""), []).append(entry)
        for accepts, group in entries_by_target.items():
            click.echo(heading.capitalize() + (f" that accept {accepts}" if accepts else ""))
            rows = [
                [
                    "",
                    entry["name"],
                    entry["summary"] + _format_option_names(entry.get("options", [])),
                ]
                for entry in group
            ]
            click.echo("\n".join(align_columns(rows)) + "\n")
    click.echo("Options, in brackets, follow the name: knn:k=3, or ig:combine=round-robin.")


def _build_method_entry(method: Any) -> dict[str, Any]:
    entry = {
        "name": method.name,
        "summary": method.summary,
        "accepts": ", ".join(method.supported_target_kinds),
    }
    if method.variant and method.variant.summary != method.summary:
        entry["summary_for_numbers"] = method.variant.summary
    return entry | {"options": list(method.option_specs)}


def _build_metric_entry(metric: Any) -> dict[str, Any]:
    from featsift.methods import CLASSIFICATION_TARGET_KINDS, REGRESSION_TARGET_KINDS

    accepts = ", ".join(
        REGRESSION_TARGET_KINDS if metric.is_regression else CLASSIFICATION_TARGET_KINDS
    )
    return {"name": metric.name, "summary": metric.summary, "accepts": accepts}


def _format_option_names(names: list[str]) -> str:
    return f" [{', '.join(names)}]" if names else ""
