"""The command-line options for reading input files."""

import re
from typing import TYPE_CHECKING

import click

from featsift.cli.options import OptionValues, combine_options, pop_options

if TYPE_CHECKING:
    from featsift.io.source import ReadOptions

_CLASS_SEPARATOR = re.compile(r"(?<![<>])=")  # Excludes the = in a label such as <=50K.

file_options = combine_options(
    click.option(
        "--format", metavar="NAME", help="File format: csv, xlsx, jsonl, arff... [detected]"
    ),
    click.option("--sheet", metavar="NAME", help="Worksheet name or number."),
    click.option("--encoding", help="Character encoding of text files. [detected]"),
    click.option("--separator", help="Field delimiter: a character, `tab` or `space`."),
    click.option("--decimal", type=click.Choice([".", ","]), help="Decimal separator."),
    click.option(
        "--dates",
        type=click.Choice(["day-first", "month-first"]),
        help="Field order of dates such as 1/2/2024.",
    ),
    click.option(
        "--header/--no-header", default=None, help="Whether the first row holds column names."
    ),
    click.option("--skip", type=int, metavar="N", help="Number of lines to skip before the table."),
    click.option(
        "--transpose/--no-transpose", default=None, help="Whether the file has one row per feature."
    ),
    click.option(
        "--missing", metavar="VALUE", multiple=True, help="A missing-value code, such as -999."
    ),
    click.option(
        "--not-missing",
        metavar="VALUE",
        multiple=True,
        help="A value to treat as valid, such as NA.",
    ),
    click.option(
        "--id", "id_column", metavar="COLUMN", help="Row ID column, excluded from the features."
    ),
)
labels_option = click.option("--labels", metavar="FILE", help="A table or sheet of ids and labels.")
read_options = combine_options(
    click.option(
        "--target",
        metavar="COLUMN",
        multiple=True,
        help="Target column, or several 0/1 label columns: a,b. [by name, or the last]",
    ),
    click.option(
        "--task", metavar="NAME", help="classification or regression. [inferred from the target]"
    ),
    click.option(
        "--positive",
        "positive_label",
        metavar="LABEL",
        help="Positive class of a binary target. [1, yes, true, case...; else the minority]",
    ),
    labels_option,
    click.option(
        "--group", metavar="COLUMN", help="Group ID column for grouped folds, `none` or `scaffold`."
    ),
    click.option(
        "--time", metavar="COLUMN", help="Time column for chronological splits, or `none`."
    ),
    click.option("--weights", metavar="COLUMN", help="Column of frequency weights."),
    click.option("--ignore", metavar="COLUMN", multiple=True, help="Exclude a column."),
    click.option("--numeric", metavar="COLUMN", multiple=True, help="Read as numbers or dates."),
    click.option("--nominal", metavar="COLUMN", multiple=True, help="Read as categories."),
    click.option("--text", metavar="COLUMN", multiple=True, help="Read as documents."),
    click.option(
        "--classes",
        metavar="LABEL=CLASS",
        multiple=True,
        help="Keep these labels, and map them to classes: 'spam*=spam,*ham*=ham'.",
    ),
    click.option("--multi-label", is_flag=True, help="A row may have several labels: a|b."),
    click.option(
        "--label-separator", metavar="MARK", help="Delimiter between a row's labels. [| ; or ,]"
    ),
    click.option("--top-labels", type=int, metavar="N", help="Keep the N most frequent labels."),
    click.option(
        "--split",
        metavar="COLUMN",
        help="Column of train/test values; `none` ignores a predefined split.",
    ),
    file_options,
)


def pop_read_options(option_values: OptionValues) -> ReadOptions:
    """Remove the read options from `option_values` and return them as `ReadOptions`."""
    from featsift.io.source import ReadOptions

    arguments = pop_options(
        option_values,
        "not_missing",
        "group",
        "ignore",
        "encoding",
        "separator",
        "decimal",
        "header",
    )
    arguments |= pop_options(
        option_values, "format", "sheet", "dates", "skip", "transpose", "missing", "id_column"
    )
    arguments |= pop_options(option_values, "task", "labels", "top_labels", "split")
    arguments |= pop_options(option_values, "time", "weights", "positive_label")
    arguments["target"] = ",".join(pop_options(option_values, "target").get("target", ())) or None
    label_options = pop_options(option_values, "classes", "multi_label", "label_separator")
    arguments["multi_label"] = label_options.get("label_separator") or label_options.get(
        "multi_label", False
    )
    arguments["classes"] = _parse_class_map(label_options.get("classes", ()))
    columns_by_kind = pop_options(option_values, "numeric", "nominal", "text")
    arguments["kinds"] = {name: kind for kind, names in columns_by_kind.items() for name in names}
    forced_names = (*option_values.get("keep", ()), *option_values.get("adjust", ()))
    arguments["covariates"] = (
        *forced_names,
        *(part.strip() for name in forced_names for part in name.split(",")),
    )
    return ReadOptions(**arguments, raw_messages=bool(option_values.get("mail_rules")))


def _parse_class_map(class_options: tuple[str, ...]) -> dict[str, str]:
    """Parse `--classes` values. A label without `=CLASS` maps to "", which keeps its name."""
    entries = [entry for text in class_options for entry in text.split(",") if entry.strip()]
    pairs = [_CLASS_SEPARATOR.split(entry, maxsplit=1) for entry in entries]
    return {pattern.strip(): "".join(name).strip() for pattern, *name in pairs}
