"""Parse dates with the Java `SimpleDateFormat` patterns that ARFF files declare."""

import calendar
import re
from datetime import UTC, datetime, timedelta, timezone

from featsift.data.dates import MONTH_NUMBERS, to_epoch_days
from featsift.errors import InputError

_PATTERN_TOKEN = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*|.", re.DOTALL)
_NUMERIC_LETTERS = "yYMLdDHkKhmsSu"
_ZONE = r"(?:[A-Za-z]{1,5})?[+-]\d\d?(?::?\d\d)?|[A-Za-z]{1,5}"
_UTC_OFFSET_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2,
    "EEST": 3, "MSK": 3, "IST": 5.5, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11,
    "NZST": 12, "NZDT": 13, "HST": -10, "AKST": -9, "AKDT": -8, "PST": -8, "PDT": -7, "MST": -7,
    "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4, "AST": -4, "ADT": -3, "BRT": -3,
}  # fmt: skip


class DatePattern:
    """A `SimpleDateFormat` pattern, compiled to a regular expression."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self._fields = []
        parts = []
        tokens = list(_PATTERN_TOKEN.finditer(pattern))
        for token, next_token in zip(tokens, [*tokens[1:], None], strict=False):
            if not token[2]:
                text = token[0] if token[1] is None else token[1].replace("''", "'") or "'"
                parts.append(re.escape(text))
                continue
            self._fields.append(token[0])
            if _is_numeric_field(token[0]):
                # The count of letters matters only between adjacent numeric fields.
                is_adjacent = next_token and next_token[2] and _is_numeric_field(next_token[0])
                parts.append(rf"(\d{{{len(token[0])}}})" if is_adjacent else r" ?(\d{1,9}+)")
            elif token[2] in "zZX":
                parts.append(f"({_ZONE})")
            elif token[2] in "MLEaG":
                parts.append(r"([A-Za-z]++)")
            else:
                raise InputError(
                    f"the date pattern {pattern!r} has {token[0]!r}, which is not read"
                )
        self._regex = re.compile("".join(parts))

    def parse_epoch_days(self, cell: str) -> float:
        """Return `cell` as days since 1970, in UTC if it has no zone, or raise `ValueError`."""
        if not (match := self._regex.match(cell)):  # Java also ignores trailing text.
            raise ValueError(cell)
        text_by_letter = {
            field[0]: text for field, text in zip(self._fields, match.groups(), strict=True)
        }

        def get_number(letters: str, default: int = 0) -> int:
            return next(
                (int(text_by_letter[letter]) for letter in letters if letter in text_by_letter),
                default,
            )

        year = get_number("yY", 1970)
        if len(text_by_letter.get("y", "")) == 2 and {"y", "yy"} & set(self._fields):
            earliest_year = datetime.now(UTC).year - 80
            year = earliest_year + (year - earliest_year) % 100
        month = (text_by_letter.get("M") or text_by_letter.get("L") or "1").lower()
        hour = get_number("H", get_number("k") % 24)
        if text_by_letter.keys() & {"h", "K"}:
            hour = get_number("hK") % 12 + 12 * (text_by_letter.get("a", "").upper() == "PM")
        zone = _parse_time_zone(
            text_by_letter.get("z") or text_by_letter.get("Z") or text_by_letter.get("X") or "Z"
        )
        timestamp = datetime(
            year,
            MONTH_NUMBERS.get(month) or int(month),
            get_number("d", 1),
            hour,
            get_number("m"),
            get_number("s"),
        )
        if not 1 <= get_number("D", 1) <= 365 + calendar.isleap(year):
            raise ValueError(cell)
        extra_time = timedelta(days=get_number("D", 1) - 1, milliseconds=get_number("S"))
        return to_epoch_days(timestamp.replace(tzinfo=zone)) + extra_time / timedelta(days=1)


def _is_numeric_field(field: str) -> bool:
    return field[0] in _NUMERIC_LETTERS and not (field[0] in "ML" and len(field) > 2)


def _parse_time_zone(name: str) -> timezone:
    if offset := re.search(r"([+-])(\d\d?):?(\d\d)?$", name):
        utc_offset = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(utc_offset if offset[1] == "+" else -utc_offset)
    if name.upper() not in _UTC_OFFSET_HOURS:
        raise ValueError(name)
    return timezone(timedelta(hours=_UTC_OFFSET_HOURS[name.upper()]))
