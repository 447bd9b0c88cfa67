"""Rendering of results as terminal text, HTML, SVG, CSV and LaTeX.

Each kind of result has a subpackage, whose `sections.LAYOUT` is registered in `layouts`.
"""
