"""The critical-difference diagram, with one row for each method so that long names fit."""

from dataclasses import dataclass

from featsift.report import svg
from featsift.report.charts import WIDE_WIDTH
from featsift.report.compare.text import format_configuration
from featsift.report.formatting import truncate_text
from featsift.results.compare import FriedmanRanks

_TOP_MARGIN = 66
_ROW_HEIGHT = 26
_BAR_SPACING = 8


def find_cliques(sorted_ranks: list[float], critical_difference: float) -> list[tuple[int, int]]:
    """Return the first and last index of each maximal run within `critical_difference`."""
    cliques: list[tuple[int, int]] = []
    for first_index, first_rank in enumerate(sorted_ranks):
        last_index = max(
            index
            for index, rank in enumerate(sorted_ranks)
            if rank - first_rank <= critical_difference
        )
        if last_index > first_index and (not cliques or last_index > cliques[-1][1]):
            cliques.append((first_index, last_index))
    return cliques


@dataclass(frozen=True)
class CriticalDifferenceDiagram:
    ranks: FriedmanRanks

    def render_svg(self, width: int = WIDE_WIDTH) -> str:
        methods = self.ranks.methods
        critical_difference = self.ranks.critical_difference
        ranks = [method.rank for method in methods]
        max_name_length = int(0.48 * width / svg.CHARACTER_WIDTH)
        names = [truncate_text(format_configuration(method), max_name_length) for method in methods]
        cliques = find_cliques(ranks, critical_difference)
        max_rank = max(len(methods), 1 + critical_difference)
        legend = f"Critical difference {critical_difference:.2f}"
        left = svg.CHARACTER_WIDTH * max(map(len, [*names, legend])) + 14
        right = width - 16 - _BAR_SPACING * len(cliques)
        bottom = _TOP_MARGIN + _ROW_HEIGHT * (len(methods) - 0.5)

        def to_x(rank: float) -> float:
            return left + (rank - 1) / (max_rank - 1) * (right - left)

        def to_y(row_index: int) -> float:
            return _TOP_MARGIN + _ROW_HEIGHT * row_index

        legend_bar = [(left, 36), (to_x(1 + critical_difference), 36)]
        elements = [
            svg.draw_text(0, 10, "Mean rank; 1 is best", color=svg.TEXT_COLOR, is_bold=True),
            svg.draw_text(left - 10, 36, legend, "end"),
            svg.draw_line(legend_bar, svg.get_series_color(1), 3),
        ]
        for tick in range(1, len(methods) + 1):
            x = to_x(tick)
            elements.append(svg.draw_line([(x, _TOP_MARGIN - 14), (x, bottom)], svg.GRID_COLOR))
            elements.append(svg.draw_text(x, bottom + 12, str(tick), "middle"))
        for index, (name, rank) in enumerate(zip(names, ranks, strict=True)):
            y = to_y(index)
            elements += [
                svg.draw_text(left - 10, y, name, "end", svg.TEXT_COLOR),
                svg.draw_line([(left, y), (to_x(rank), y)], svg.get_series_color(0), 1.4),
                svg.draw_marker(to_x(rank), y, 0, f"{name}: {rank:.2f}"),
            ]
        for index, (first_row, last_row) in enumerate(cliques):
            x = right + 14 + _BAR_SPACING * index
            endpoints = [(x, to_y(first_row) - 5), (x, to_y(last_row) + 5)]
            elements.append(svg.draw_line(endpoints, svg.TEXT_COLOR, 3))
        return svg.render_document("Critical-difference diagram", width, bottom + 26, elements)
