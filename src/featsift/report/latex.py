"""Rendering of a table as a LaTeX `tabular` environment."""

from featsift.errors import escape_control_characters
from featsift.report.tables import Table, TableCell

_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        # Without braces, LaTeX parses these as arguments of a preceding line break.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "▲": r"$\uparrow$",
        "▼": r"$\downarrow$",
        "−": "$-$",
    }
)


def render_latex(table: Table) -> str:
    alignment = "".join("r" if column.is_numeric else "l" for column in table.columns)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _render_row([TableCell(column.name) for column in table.columns]),
        r"\midrule",
        *(_render_row(list(row)) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _render_row(cells: list[TableCell]) -> str:
    return " & ".join(map(_render_cell, cells)) + r" \\"


def _render_cell(cell: TableCell) -> str:
    text = escape_control_characters(cell.marked_text).translate(_ESCAPES)
    note = escape_control_characters(cell.note).translate(_ESCAPES)
    if cell.value is not None and text.startswith("-"):
        text = "$-$" + text[1:]
    return ((rf"\textbf{{{text}}}" if cell.is_bold else text) + f" {note}").rstrip()
