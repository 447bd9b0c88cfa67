"""Structured warnings that results store and that each interface formats."""

from collections.abc import Iterable
from dataclasses import dataclass

from featsift.serialization import storable

# The options whose Python spelling differs from the flag's name.
_PYTHON_SPELLINGS = {
    "run": "SiftClassifier",
    "ignore": "load(ignore=...)",
    "missing": "load(missing=...)",
    "group": "groups",
    "split": "is_test",
    "id": "id_column",
    "trust_headers": "features={'trust_headers': True}",
}


class _FlagFormatter(dict[str, str]):
    def __missing__(self, option: str) -> str:
        return "--" + option.replace("_", "-")


class _ParameterFormatter(dict[str, str]):
    def __missing__(self, option: str) -> str:
        return f"`{_PYTHON_SPELLINGS.get(option, option)}`"


@storable("notice", formerly={"fact": "message", "remedy": "suggestion"})
@dataclass(frozen=True)
class WarningRecord:
    """A non-fatal problem, with a stable code and an optional suggestion."""

    code: str
    """The identifier under which docs/warnings.md documents the warning."""
    message: str
    """The description of the problem. It may quote the user's data."""
    suggestion: str = ""
    """The fix, with option placeholders such as {max_features}. It never quotes user data."""
    dataset: str = ""
    """The name of the affected data set, if the result covers several."""

    def format_message(self, in_python: bool = False) -> str:
        """Return the text, with options spelled as flags, or as parameters if `in_python`."""
        options = _ParameterFormatter() if in_python else _FlagFormatter(run="run")
        text = f"{self.message} {self.suggestion.format_map(options)}".rstrip()
        return f"{text} ({self.dataset})" if self.dataset else text

    def format_for_python(self) -> str:
        """Return the code and the text, with options spelled as Python parameters."""
        return f"{self.code}: {self.format_message(in_python=True)}"

    def __str__(self) -> str:
        """Return the form that the command line prints and that results store."""
        return f"{self.code}: {self.format_message()}"


def deduplicate_warnings(warning_records: Iterable[WarningRecord]) -> list[WarningRecord]:
    """Return the first record for each code, because every fold emits its own."""
    by_code: dict[str, WarningRecord] = {}
    for record in warning_records:
        by_code.setdefault(record.code, record)
    return list(by_code.values())
