"""Conversion of raw messages to one column per SpamAssassin rule."""

import re

import numpy as np
from scipy import sparse

from featsift.arrays import Array, Matrix, to_canonical_csr
from featsift.data.table import Table
from featsift.errors import InputError, format_option, format_per_interface

RuleHits = list[tuple[str, float]]

_BLANK_LINE = re.compile(r"\n\r?\n")
_COMMON_HEADER = re.compile(r"^(from|to|subject|date|received|message-id):", re.I | re.M)
_STATUS = re.compile(r"^X-Spam-Status:(.*(?:\n[ \t].*)*)", re.I | re.M)
_TESTS = re.compile(r"\btests=\[?(\w+(?:=[-\d.]+)?(?:\s*,\s*\w+(?:=[-\d.]+)?)*)?")


def find_message_columns(table: Table) -> list[str]:
    """Return the text columns of `table` in which most values have mail headers."""
    columns = [
        name
        for name, entries in table.texts.items()
        if 2 * sum(bool(_COMMON_HEADER.search(_get_header_section(message))) for message in entries)
        > len(entries)
    ]
    if not columns:
        raise InputError(
            f"{format_option('mail_rules', True)} needs whole messages with headers, but the data "
            "has none. Use an mbox, a Maildir or directories of messages"
            + format_per_interface(cli=".", python=", loaded with raw_messages=True.")
        )
    return columns


def parse_scan_hits(scan_result: str) -> RuleHits:
    """Return the (rule, score) pairs of `scan_result`, such as `RULE=0.5,OTHER=-1`."""
    pairs = (hit.partition("=") for hit in scan_result.split(","))
    return [(rule, float(score)) for rule, _, score in pairs if score]


def parse_header_hits(message: str) -> RuleHits | None:
    """Return the hits in the topmost (newest) X-Spam-Status header, or None if there is none.

    The header rarely includes scores, so each hit has the score 1.
    """
    status = _STATUS.search(_get_header_section(message))
    tests = status and _TESTS.search(status[1])
    if not tests:
        return None
    rules = {hit.partition("=")[0].strip() for hit in (tests[1] or "").split(",")}
    return [(rule, 1.0) for rule in sorted(rules - {"", "none"})]


def build_rule_matrix(
    hits: list[RuleHits | None], rules: list[str] | None
) -> tuple[Matrix, list[str], Array]:
    """Return the score matrix, the rule names and the mask of rows without a result.

    If `rules` is None, all rules that occur in `hits` are used.
    """
    if rules is None:
        rules = sorted({rule for row_hits in hits for rule, _ in row_hits or ()})
    column_by_rule = {rule: i for i, rule in enumerate(rules)}
    missing_hits = [(rule, np.nan) for rule in rules]
    entries = [
        (score, row, column_by_rule[rule])
        for row, row_hits in enumerate(hits)
        for rule, score in (missing_hits if row_hits is None else row_hits)
        if rule in column_by_rule
    ]
    scores, *coordinates = np.array(entries).reshape(-1, 3).T
    values = sparse.csr_array((scores, np.array(coordinates, np.int32)), (len(hits), len(rules)))
    return (
        to_canonical_csr(values),
        rules,
        np.array([row_hits is None for row_hits in hits], dtype=bool),
    )


def _get_header_section(message: str) -> str:
    end = _BLANK_LINE.search(message)
    return message[: end.start()] if end else message
