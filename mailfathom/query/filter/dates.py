"""Dates as callers write them. Without a zone they are local time."""

import calendar
import re
from datetime import datetime, timedelta

from mailfathom.model.errors import Refused

_AGE = re.compile(r"(\d{1,4}) ?(h|hours?|d|days?|w|weeks?|m|months?|y|years?)", re.I)
_CALENDAR = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?")
_HOURS = {"h": 1, "d": 24, "w": 7 * 24}


def instant(text: str) -> float:
    """An ISO 8601 date or time. Raises ValueError."""
    try:
        return datetime.fromisoformat(text.strip().upper()).timestamp()
    except (ValueError, OverflowError, OSError):
        raise ValueError(
            "write it as ISO 8601, such as 2026-03-31 or 2026-03-31T14:00:00Z"
        ) from None


def ago(age: str) -> datetime | None:
    """The moment that an age such as "7d" or "3m" lies back."""
    if not (found := _AGE.fullmatch(age.strip())):
        return None
    count, unit, now = int(found[1]), found[2][0].lower(), datetime.now()
    if unit in _HOURS:
        return now - timedelta(hours=count * _HOURS[unit])
    return _months_later(now, -min(count * (12 if unit == "y" else 1), 1200))


def date_range(text: str) -> tuple[float | None, float | None]:
    """The start and the exclusive end of "A..B". Each side is a whole day, month or year."""
    first, dots, last = text.partition("..")
    try:
        start = _period(first)[0].timestamp() if first else None
        end = _period(last if dots else first)[1].timestamp() if last or not dots else None
    except (ValueError, OverflowError, OSError):
        raise Refused(
            f"filter: date:{text[:60]} is not understood. Write date:2026-03-01..2026-03-31, "
            "date:2026-03, date:today, date:yesterday or date:7d.."
        ) from None
    if start and end and start >= end:
        raise Refused(f"filter: date:{text[:60]} ends before it starts.")
    return start, end


def _period(text: str) -> tuple[datetime, datetime]:
    word, day = text.lower(), timedelta(days=1)
    if moment := ago({"now": "0h", "today": "0d", "yesterday": "1d"}.get(word, word)):
        if word == "now" or re.search(r"\d ?h", word):
            return moment, moment
        midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0)
        return midnight, midnight + day
    if found := _CALENDAR.fullmatch(re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)):
        start = datetime(int(found[1]), int(found[2] or 1), int(found[3] or 1))
        return start, start + day if found[3] else _months_later(start, 1 if found[2] else 12)
    moment = datetime.fromtimestamp(int(text[1:]) if text.startswith("@") else instant(text))
    return moment, moment + timedelta(seconds=1)


def _months_later(moment: datetime, months: int) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    return moment.replace(year, month + 1, min(moment.day, calendar.monthrange(year, month + 1)[1]))
