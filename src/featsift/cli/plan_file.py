"""Plan files, which store a command's options as TOML."""

import glob
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from featsift.errors import InputError, resolve_name


def apply_plan_defaults(
    context: click.Context, _: click.Parameter, file: Path | None
) -> Path | None:
    """Set the values in the plan `file` as the command's defaults. This is a click callback."""
    if file is None:
        return None
    from featsift.io.decoding import Decoder
    from featsift.io.source import read_text

    try:
        plan = tomllib.loads(read_text(file, Decoder()))
    except OSError as error:
        raise InputError(f"Cannot read the plan {file}: {error.strerror}.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The plan {file} is not valid TOML: {error}.") from None
    parameters = {p.opts[0].lstrip("-"): p for p in context.command.params if p.name != "plan"}
    defaults = {}
    for key, value in _flatten_settings(plan):
        key = {"datasets": "data"}.get(key, key.replace("_", "-"))
        parameter = parameters[resolve_name(key, list(parameters), f"setting in {file}")]
        items = [str(item) for item in (value if isinstance(value, list) else [value])]
        if parameter.name == "data":
            defaults["data"] = [path for item in items for path in _expand_glob(item, file.parent)]
        else:
            defaults[str(parameter.name)] = _to_option_value(items, parameter, file.parent)
    context.default_map = defaults
    return file


def _flatten_settings(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the keys and values of `table`. A section such as [features] only groups options,
    except [classes], which maps labels to classes.
    """
    for key, value in table.items():
        if not isinstance(value, dict):
            yield key, value
        elif key == "classes":
            yield key, [f"{label}={name}" for label, name in value.items()]
        else:
            yield from _flatten_settings(value)


def _to_option_value(items: list[str], parameter: click.Parameter, plan_directory: Path) -> Any:
    if parameter.multiple:
        return items
    text = ",".join(items)
    is_file_path = parameter.name in ("stop_words", "labels") and (plan_directory / text).is_file()
    if is_file_path or parameter.name in ("out", "wordnet_dir"):
        return str(plan_directory / Path(text).expanduser())
    return text


def _expand_glob(pattern: str, plan_directory: Path) -> list[str]:
    """Return the paths that match `pattern`, relative to `plan_directory`."""
    if pattern.startswith("example:"):
        return [pattern]
    matches = glob.glob(str(Path(pattern).expanduser()), root_dir=plan_directory)  # noqa: PTH207
    return [str(plan_directory / path) for path in sorted(matches) or [pattern]]
