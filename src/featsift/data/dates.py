"""Parsing of common date and time formats into days since 1970."""

import re
from datetime import UTC, date, datetime, timedelta

DAY_FIRST = "day-first"
MONTH_FIRST = "month-first"
UNAMBIGUOUS_DATE = "date"
DATE_NOTATIONS = (UNAMBIGUOUS_DATE, DAY_FIRST, MONTH_FIRST)

_MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
MONTH_NUMBERS = {name[:n]: i for i, name in enumerate(_MONTH_NAMES, start=1) for n in (3, 4, 9)}
_EPOCH = date(1970, 1, 1).toordinal()

_WEEKDAY = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_TIME = re.compile(
    r"(?:^|t|,? +(?:at )?)(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:\.\d+)?))?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?(?: ?(?:z|utc|[a-z]{2,3}t))?"
    r"(?: ?(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?(?= \d{4}$|$)"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH_NAME = r"(?P<month>[a-z]{3,9})\.?"
_DATE_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        rf"(?P<one>\d\d?)[-/](?P<two>\d\d?)[-/]{_YEAR}",
        # Dot-separated dates are always day-first. 1.2.10 is a version number, not a date.
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"{_DAY}\.?[-/ ]?{_MONTH_NAME},?[-/ ]?{_YEAR}",
        rf"{_MONTH_NAME}[-/ ]+{_DAY},?[-/ ]{_YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]{_MONTH_NAME}[-/ ]{_DAY}",
        rf"{_MONTH_NAME},?[-/ ](?P<year>\d{{4}})",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
    )
]


def parse_date(cell: str, order: str) -> float | None:
    """Return `cell` as days since 1970, or None if it is not a date or a time.

    `order` disambiguates dates such as 01/02/2024. A time without a zone is UTC.
    """
    if not 4 <= len(cell) <= 60:
        return None
    text = cell.lower()
    day_fraction = 0.0
    if weekday := _WEEKDAY.match(text):
        text = text[weekday.end() :]
    if ":" in text and (time := _TIME.search(text)):
        text = text[: time.start()] + text[time.end() :]
        day_fraction = _parse_utc_seconds(time) / 86_400
        if not text:
            return day_fraction
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _DATE_PATTERNS)), None)
    if not match:
        return None
    parts = match.groupdict()
    if "one" in parts:
        names = ("month", "day") if order == MONTH_FIRST else ("day", "month")
        parts |= dict(zip(names, (parts["one"], parts["two"]), strict=True))
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    try:
        month = MONTH_NUMBERS.get(parts["month"]) or int(parts["month"])
        return date(year, month, int(parts.get("day", 1))).toordinal() - _EPOCH + day_fraction
    except ValueError:
        return None


def _parse_utc_seconds(time: re.Match[str]) -> float:
    hour = int(time["hour"])
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"] == "p")
    utc_offset_minutes = 60 * int(time["hours"] or 0) + int(time["minutes"] or 0)
    minutes = (
        60 * hour
        + int(time["minute"])
        + (utc_offset_minutes if time["sign"] == "-" else -utc_offset_minutes)
    )
    return 60 * minutes + float(time["second"] or 0)


def to_epoch_days(timestamp: datetime) -> float:
    """Return `timestamp` as days since 1970. A naive timestamp is UTC."""
    return timestamp.replace(tzinfo=timestamp.tzinfo or UTC).timestamp() / 86_400


def format_iso_date(days: float) -> str:
    """Return `days` since 1970 in UTC, such as `2024-01-31T13:45:00`, or "" for NaN."""
    if days != days:
        return ""
    min_days = 1 - _EPOCH
    max_days = date.max.toordinal() - _EPOCH
    seconds = round(min(max(days, min_days), max_days) * 86_400)
    return (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat()
