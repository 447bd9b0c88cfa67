"""Machine-readable output: a result as JSON, and records as CSV."""

import json
from typing import Any

from featsift.io.output.writers import format_csv
from featsift.results.base import Result

type Records = list[dict[str, Any]]


def render_json(result: Result) -> str:
    return json.dumps(result.to_dict(), indent=1, allow_nan=False) + "\n"


def render_csv(records: Records) -> str:
    """Return `records` as CSV, with a column for each key that any of them has."""
    flat_records = [flatten_record(record) for record in records]
    header = list(dict.fromkeys(key for record in flat_records for key in record))
    rows = ([to_csv_value(record.get(key)) for key in header] for record in flat_records)
    return format_csv(header, rows)


def flatten_record(record: dict[str, Any]) -> dict[str, Any]:
    """Return `record` with each nested mapping expanded to keys of the form `outer_inner`."""
    flat_record: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            for inner_key, inner_value in flatten_record(value).items():
                flat_record[f"{key}_{inner_key}"] = inner_value
        else:
            flat_record[key] = value
    return flat_record


def to_csv_value(value: Any) -> Any:
    return "; ".join(map(str, value)) if isinstance(value, list) else value
