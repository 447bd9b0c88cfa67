"""The report layout of each kind of result."""

from typing import Any

from featsift.report.compare.sections import LAYOUT as COMPARE_LAYOUT
from featsift.report.rank.sections import LAYOUT as RANK_LAYOUT
from featsift.report.run.sections import LAYOUT as RUN_LAYOUT
from featsift.report.sections import ReportLayout

LAYOUTS: dict[str, ReportLayout[Any]] = {
    "run": RUN_LAYOUT,
    "rank": RANK_LAYOUT,
    "compare": COMPARE_LAYOUT,
}
