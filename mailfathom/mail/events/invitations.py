"""Reads the events of an iCalendar file (RFC 5545), as mail carries it (RFC 5546)."""

import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from dateutil.rrule import rrulestr
from icalendar import Calendar
from icalendar.timezone import tzp

from mailfathom.mail.events.times import as_datetime, clock_of, stored
from mailfathom.model.event import Event, Status

# These methods answer an invitation, and say nothing binding about the event.
_ANSWERS = ("REPLY", "COUNTER", "DECLINECOUNTER", "REFRESH")
_STATUSES: dict[str, Status] = {"TENTATIVE": "tentative", "CANCELLED": "cancelled"}
_FREQUENCIES = ("DAILY", "WEEKLY", "MONTHLY", "YEARLY")
_YEARS_AHEAD = 10  # Repeats are worked out so far beyond the day on which the mail is indexed.
_DAMAGE = (ValueError, TypeError, AttributeError, OverflowError)
_MOST_REPEATS = 20_000
_MOST_SECONDS = 2  # A rule that no day satisfies is tried up to the year 9999, which takes long.


def invitations_in(text: str) -> list[Event]:
    # icalendar keeps each time zone's first definition for the whole process, and Outlook gives
    # the same name to all its custom zones.
    tzp.use_zoneinfo()
    calendar = Calendar.from_ical(text.encode())  # icalendar may take a str for a file's path.
    method = str(calendar.get("METHOD", "")).upper()
    events, deadline = [], time.process_time() + _MOST_SECONDS
    for component in calendar.walk("VEVENT") if method not in _ANSWERS else ():
        if time.process_time() > deadline:
            break
        with suppress(*_DAMAGE):
            events.append(_event(component, is_cancelled=method == "CANCEL"))
    return events


def _event(component: Any, is_cancelled: bool) -> Event:
    start = _first(component, "DTSTART").dt if "DTSTART" in component else None
    replaced, organizer = _first(component, "RECURRENCE-ID"), _first(component, "ORGANIZER")
    summary = str(_first(component, "SUMMARY"))
    starts = _starts(component, start) if start else []
    status = _STATUSES.get(str(_first(component, "STATUS")).upper(), "confirmed")
    sequence = _first(component, "SEQUENCE")
    return Event(
        series=str(_first(component, "UID") or f"{summary} {starts[:1]}"),
        sequence=None if sequence == "" else int(sequence),
        starts=starts,
        seconds=_seconds(component, start) if start else 0,
        clock=clock_of(start) if start else "exact",
        summary=summary,
        location=str(_first(component, "LOCATION")),
        organizer=_named(organizer) if organizer else "",
        status="cancelled" if is_cancelled else status,
        replaces=stored(replaced.dt) if replaced else None,
        changes_later_ones=bool(replaced) and replaced.params.get("RANGE") == "THISANDFUTURE",
    )


def _first(component: Any, name: str) -> Any:
    value = component.get(name, "")
    return value[0] if isinstance(value, list) else value


def _seconds(component: Any, start: date) -> int:
    if "DTEND" in component:
        return max(0, stored(_first(component, "DTEND").dt) - stored(start))
    usual = timedelta(days=1) if clock_of(start) == "days" else timedelta()
    length = _first(component, "DURATION").dt if "DURATION" in component else usual
    return max(0, stored(as_datetime(start) + length) - stored(start))


def _starts(component: Any, start: date) -> list[int]:
    """A series repeats by the clock of its own time zone, so it follows that zone's summer time."""
    first, takes_days = as_datetime(start), clock_of(start) == "days"
    moments = [first, *(as_datetime(other) for other, _ in component.rdates)]
    if "RRULE" in component and "RECURRENCE-ID" not in component:
        with suppress(*_DAMAGE):  # The first time is known even if the rule cannot be followed.
            moments += _repeats(_first(component, "RRULE"), first, takes_days)
    # Outlook names a day of an all-day series by its midnight.
    exact = [one for one in component.exdates if isinstance(one, datetime) and not takes_days]
    days = {as_datetime(one).date() for one in component.exdates if one not in exact}
    return sorted(
        {stored(one) for one in moments if one.date() not in days} - {*map(stored, exact)}
    )


def _repeats(rule: Any, first: datetime, takes_days: bool) -> list[datetime]:
    if rule.get("FREQ", [""])[0].upper() not in _FREQUENCIES:
        return []
    last = datetime.now(UTC) + timedelta(days=365 * _YEARS_AHEAD)
    # dateutil refuses an UNTIL that is a date or has no zone, and programs write both.
    rule = rule.copy()
    for until in rule.pop("UNTIL", None) or ():
        last = min(last, _end_of(until, first, takes_days))
    moments = rrulestr(rule.to_ical().decode(), dtstart=first)
    return list(islice(takewhile(lambda moment: moment <= last, moments), _MOST_REPEATS))


def _end_of(until: date, first: datetime, takes_days: bool) -> datetime:
    if not isinstance(until, datetime):
        return datetime.combine(until, datetime.max.time(), first.tzinfo)
    moment = until.replace(tzinfo=until.tzinfo or first.tzinfo)
    # Outlook gives the last day's midnight in UTC, which may fall on the evening before.
    is_midnight = takes_days and not (until.second or until.minute % 30)
    return moment + timedelta(hours=12) if is_midnight else moment


def _named(organizer: Any) -> str:
    address = organizer.params.get("EMAIL") or str(organizer).partition(":")[2] or str(organizer)
    name = organizer.params.get("CN", "")
    return f"{name} <{address}>" if name and name != address else address
