"""Dates as callers write them. Without a zone they are local time."""

import calendar
import re
from datetime import UTC, date, datetime, timedelta
from typing import TypeVar

from mailfathom.model.errors import Refused

Day = TypeVar("Day", bound=date)

_AGE = re.compile(r"(\d{1,4}) ?(h|hours?|d|days?|w|weeks?|m|months?|y|years?)", re.I)
_CALENDAR = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}")
_UNIX_TIME = re.compile(r"@\d+|\d{9,10}")
_HOURS = {"h": 1, "d": 24, "w": 7 * 24}


def unix_time(moment: datetime) -> float:
    """Windows knows local time only from 1970 to 3000. That far off, the zone does not matter."""
    is_known = moment.tzinfo or 1970 < moment.year < 3000
    return (moment if is_known else moment.replace(tzinfo=UTC)).timestamp()


def instant(text: str) -> float:
    """Return the Unix time of an ISO 8601 date or time, or raise ValueError."""
    try:
        return unix_time(datetime.fromisoformat(text.strip().upper()))
    except (ValueError, OverflowError, OSError):
        raise ValueError(
            "write it as ISO 8601, such as 2026-03-31 or 2026-03-31T14:00:00Z"
        ) from None


def ago(age: str) -> datetime | None:
    """Return the moment that an age such as "7d" or "3m" lies back."""
    if not (found := _AGE.fullmatch(age.strip())):
        return None
    count, unit, now = int(found[1]), found[2][0].lower(), datetime.now()
    if unit in _HOURS:
        return now - timedelta(hours=count * _HOURS[unit])
    return months_later(now, -min(count * (12 if unit == "y" else 1), 1200))


def date_range(text: str) -> tuple[float | None, float | None]:
    """Return the start and the exclusive end of "A..B". Each side is a day, a month or a year."""
    first, dots, last = text.partition("..")
    try:
        start = unix_time(_period(first)[0]) if first else None
        end = unix_time(_period(last if dots else first)[1]) if last or not dots else None
    except (ValueError, OverflowError, OSError):
        raise Refused(
            f"filter: date:{text[:60]} is not understood. Write date:2026-03-01..2026-03-31, "
            "date:2026-03, date:today, date:yesterday or date:7d.."
        ) from None
    if start and end and start >= end:
        raise Refused(f"filter: date:{text[:60]} ends before it starts.")
    return start, end


def start_of(name: str, text: str) -> float:
    """Return the moment that a term such as after:2026/03/01 or older_than:7d names."""
    if moment := ago(text):
        return unix_time(moment)
    try:
        return unix_time(_period(text)[0])
    except (ValueError, OverflowError, OSError):
        problem = "is not understood"
        if _YEAR_LAST.fullmatch(text):
            problem = "has its day and month in an order that differs by country"
        raise Refused(
            f"filter: {name}:{text[:60]} {problem}. Write {name}:2026/03/31 or {name}:7d."
        ) from None


def _period(text: str) -> tuple[datetime, datetime]:
    word, day = text.lower(), timedelta(days=1)
    if moment := ago({"now": "0h", "today": "0d", "yesterday": "1d"}.get(word, word)):
        if word == "now" or re.search(r"\d ?h", word):
            return moment, moment
        midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0)
        return midnight, midnight + day
    if found := _CALENDAR.fullmatch(re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)):
        start = datetime(int(found[1]), int(found[2] or 1), int(found[3] or 1))
        return start, start + day if found[3] else months_later(start, 1 if found[2] else 12)
    moment = datetime.fromtimestamp(
        int(text.lstrip("@")) if _UNIX_TIME.fullmatch(text) else instant(text)
    )
    return moment, moment + timedelta(seconds=1)


def months_later(moment: Day, months: int) -> Day:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    return moment.replace(year, month + 1, min(moment.day, calendar.monthrange(year, month + 1)[1]))
