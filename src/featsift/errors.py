"""Exception and warning types for invalid input, and helpers that format their messages."""

import difflib
import re
import shlex
from collections.abc import Iterable, Sequence
from numbers import Integral

_CONTROL_CHARACTERS = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


# Unicode reserves these noncharacters for a program's internal use.
_INTERFACE_FRAGMENT = re.compile("\ufdd0([^\ufdd0-\ufdd2]*)\ufdd1([^\ufdd0-\ufdd2]*)\ufdd2")


def format_per_interface(*, cli: str, python: str) -> str:
    """Return a fragment of an `InputError` message that each interface spells differently."""
    return f"\ufdd0{cli}\ufdd1{python}\ufdd2"


def format_option(name: str, value: object = None, *, python_name: str | None = None) -> str:
    """Return a fragment of an `InputError` message that names an option, and optionally a value.

    `format_option("max_features", 5)` reads `--max-features 5` on the command line and
    `max_features=5` in Python. `python_name` is for a parameter that differs from the flag.
    """
    flag = "--" + name.replace("_", "-")
    parameter = python_name or name
    if value is None:
        return format_per_interface(cli=flag, python=f"`{parameter}`")
    cli = flag if value is True else f"{flag} {shlex.quote(str(value))}"
    return format_per_interface(cli=cli, python=f"{parameter}={value!r}")


def render_for_cli(template: str) -> str:
    """Return `template` with each option spelled as a command-line flag."""
    return _INTERFACE_FRAGMENT.sub(r"\1", template)


def render_for_python(template: str) -> str:
    """Return `template` with each option spelled as a Python parameter."""
    return _INTERFACE_FRAGMENT.sub(r"\2", template)


class InputError(ValueError):
    """The data, a file or an option is invalid. The message gives the cause and the remedy.

    `str(error)` names options as Python parameters. `template` holds both spellings, so use it to
    embed the message in another `InputError`.
    """

    def __init__(self, template: str = "") -> None:
        super().__init__(render_for_python(template))
        self.template = template


class MissingDependencyError(InputError):
    """An optional dependency is missing. This is fatal, because skipping the method would silently
    change the result.
    """


class DataWarning(UserWarning):
    """A potential problem with the data that did not prevent the operation from completing."""


def format_names(names: Iterable[object], max_count: int = 5) -> str:
    """Return up to `max_count` quoted `names`, such as `'a', 'b' and 7 more`."""
    texts = [str(name) for name in names]
    listed = ", ".join(
        repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:max_count]
    )
    return listed if len(texts) <= max_count else f"{listed} and {len(texts) - max_count:,} more"


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by the inflected `noun`, such as `1 row` or `1,200 rows`."""
    suffix = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{suffix}"


def resolve_name(name: str, valid_names: Sequence[str], description: str) -> str:
    """Return the entry of `valid_names` that matches `name`, ignoring case and outer whitespace."""
    if name in valid_names:
        return name
    normalized_names = [candidate.strip().casefold() for candidate in valid_names]
    requested = str(name).strip().casefold()
    if normalized_names.count(requested) == 1:
        return valid_names[normalized_names.index(requested)]
    close_matches = difflib.get_close_matches(requested, normalized_names[:50_000], n=1)
    hint = (
        f"Did you mean {valid_names[normalized_names.index(close_matches[0])]!r}? "
        if close_matches
        else ""
    )
    raise InputError(
        f"There is no {description} {name!r}. {hint}Choose from {format_names(valid_names, 30)}."
    )


def validate_integer(value: object, name: str, minimum: int) -> int:
    """Return `value` as an int, or raise `InputError` unless it is an integer >= `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}; got {value!r}.")
    return int(value)


def escape_control_characters(text: str) -> str:
    """Escape characters in `text` that could move the cursor, set colors or reverse a line."""
    return _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def is_caused_by_interrupt(error: BaseException | None) -> bool:
    """Return whether the exception chain of `error` contains a `KeyboardInterrupt`.

    Ctrl-C in compiled code surfaces as another exception type.
    """
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None
