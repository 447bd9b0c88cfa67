"""Deserialization of a result of any kind."""

from typing import Any

from featsift.results.compare import CompareResult
from featsift.results.rank import RankResult
from featsift.results.run import RunResult

AnyResult = RunResult | RankResult | CompareResult
RESULT_TYPE_BY_KIND: dict[str, type[AnyResult]] = {
    "run": RunResult,
    "rank": RankResult,
    "compare": CompareResult,
}


def deserialize_result(stored: dict[str, Any]) -> AnyResult:
    """Return the typed result for the parsed JSON `stored`, according to its `kind`."""
    return RESULT_TYPE_BY_KIND[stored["kind"]].from_dict(stored)
