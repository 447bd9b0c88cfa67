"""Column names that indicate an identifier or a target. File readers need these to parse."""

import csv
import re

from featsift.data.table import Table

LABEL_NAMES = ("class", "label", "target", "class-att", "@@class@@", "labels")
# These patterns match a name normalized to lowercase words separated by single spaces.
OUTCOME_PATTERN = re.compile(
    r"(is |has )?(survived|churn(ed)?|attrition|exited|fraud|spam|defaulted|died|readmitted)"
    r"|death event|(.* )?(outcome|label)|(target|label) (class|variable|value)|class (name|code)"
)
LIKELY_CLASS_PATTERN = re.compile(
    r"diagnosis|sentiment|species|cultivar|phenotype|disease( stat\w+)?"
)
POSSIBLE_CLASS_PATTERN = re.compile(
    r"y|category|type|status|condition|group|response|result|default"
)
LIKELY_QUANTITY_PATTERN = re.compile(
    r"y|response|(.* )?(price|cost|sales|revenue|profit|salary|charges|yield|score|rating|quality)"
)
MAX_EXAMINED_COLUMNS = 200  # at each end of the header


ID_COLUMN_PATTERN = re.compile(
    r"(?i:(^|[\W_])(id|uuid)$|^(row|rowid|index|unnamed:? [\d.]+|row[\W_]?(num|number|no|names?))$)"
    r"|[a-z](Id|ID)$"
)


def find_target_by_name(table: Table) -> str | None:
    """Return the column whose name unambiguously indicates a target, or None."""
    if name := find_label_name(table):
        return name
    for pattern in (OUTCOME_PATTERN, LIKELY_CLASS_PATTERN, POSSIBLE_CLASS_PATTERN):
        if names := match_column_names(table.header, pattern):
            return names[0] if len(names) == 1 else None
    return None


def find_label_name(table: Table) -> str | None:
    """Return the column that matches the earliest entry of `LABEL_NAMES`, or None."""
    by_name = {name.casefold(): name for name in table.header}
    return next((by_name[name] for name in LABEL_NAMES if name in by_name), None)


def match_column_names(names: list[str], pattern: re.Pattern[str]) -> list[str]:
    """Return the `names` near either end of the header whose normalized form matches `pattern`."""

    def normalize_name(name: str) -> str:
        return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).strip().lower()

    # Targets are near the first or last column, and a table may have a million columns.
    outer_names = dict.fromkeys([*names[:MAX_EXAMINED_COLUMNS], *names[-MAX_EXAMINED_COLUMNS:]])
    return [name for name in outer_names if pattern.fullmatch(normalize_name(name))]


def parse_column_list(target: str) -> list[str]:
    """Split `target`, a comma-separated list with CSV quoting, into column names."""
    parts = next(csv.reader([" ".join(target.splitlines())], skipinitialspace=True), [])
    return list(filter(None, map(str.strip, parts)))
