"""The parts of a date as ONNX nodes, equal to `compute_date_part`."""

from featsift.export.onnx_graph import GraphBuilder
from featsift.features.sources.calendar import (
    ELAPSED,
    EPOCH_WEEKDAY,
    HOUR,
    HOUR_TOLERANCE,
    WEEKDAY,
)

_DAYS_FROM_MARCH_OF_YEAR_0 = 719_468.0  # until 1970-01-01
_DAYS_PER_ERA = 146_097  # 400 Gregorian years


def add_date_part(graph: GraphBuilder, days: str, part: str) -> str:
    """Add the nodes that compute `part` of the tensor `days`, and return the output name."""
    add_node = graph.add_node

    def floor_divide(values: str, divisor: float) -> str:
        return add_node("Floor", add_node("Div", values, float(divisor)))

    def compute_remainder(values: str, divisor: float) -> str:
        multiple = add_node("Mul", floor_divide(values, divisor), float(divisor))
        return add_node("Sub", values, multiple)

    if part == ELAPSED:
        return days
    hours = add_node("Floor", add_node("Add", add_node("Mul", days, 24.0), HOUR_TOLERANCE))
    if part == HOUR:
        return compute_remainder(hours, 24)
    whole_days = floor_divide(hours, 24)
    if part == WEEKDAY:
        return compute_remainder(add_node("Add", whole_days, float(EPOCH_WEEKDAY)), 7)
    # Years start in March, so that a leap day ends its year. The mean lengths of a century, a year
    # and a month are 146,097 / 4, 1,461 / 4 and 153 / 5 days.
    day = add_node("Add", whole_days, _DAYS_FROM_MARCH_OF_YEAR_0)
    for quarter_day_count in (_DAYS_PER_ERA, 1_461):
        quarter_days = add_node("Add", add_node("Mul", day, 4.0), 3.0)
        day = floor_divide(compute_remainder(quarter_days, quarter_day_count), 4)
    months_from_march = floor_divide(add_node("Add", add_node("Mul", day, 5.0), 2.0), 153)
    return compute_remainder(add_node("Add", months_from_march, 2.0), 12)
