"""Reads the events of an iCalendar file (RFC 5545), as mail carries it (RFC 5546)."""

import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from dateutil.rrule import rrulestr
from icalendar import Calendar

from mailfathom.mail.events.times import as_datetime, clock_of, stored
from mailfathom.model.event import Event, Status

# These methods answer an invitation, and say nothing binding about the event.
_ANSWERS = ("REPLY", "COUNTER", "DECLINECOUNTER", "REFRESH")
_STATUSES: dict[str, Status] = {"TENTATIVE": "tentative", "CANCELLED": "cancelled"}
_FREQUENCIES = ("DAILY", "WEEKLY", "MONTHLY", "YEARLY")
_YEARS_AHEAD = 10  # Repeats are worked out so far beyond the day on which the mail is indexed.
_MOST_REPEATS = 12_000
_MOST_SECONDS = 2  # A rule that no day satisfies is tried up to the year 9999, which takes long.


def invitations_in(text: str) -> list[Event]:
    calendar = Calendar.from_ical(text.encode())  # icalendar may take a str for a file's path.
    method = str(calendar.get("METHOD", "")).upper()
    events, deadline = [], time.process_time() + _MOST_SECONDS
    for component in calendar.walk("VEVENT") if method not in _ANSWERS else ():
        if time.process_time() > deadline:
            break
        with suppress(ValueError, TypeError, AttributeError, OverflowError):
            events.append(_event(component, is_cancelled=method == "CANCEL"))
    return events


def _event(component: Any, is_cancelled: bool) -> Event:
    has_start, replaced = "DTSTART" in component, component.get("RECURRENCE-ID")
    summary, organizer = str(component.get("SUMMARY", "")), component.get("ORGANIZER")
    starts = _starts(component) if has_start else []
    status = _STATUSES.get(str(component.get("STATUS", "")).upper(), "confirmed")
    return Event(
        series=str(component.get("UID") or f"{summary} {starts[:1]}"),
        sequence=int(component.get("SEQUENCE", 0)),
        starts=starts,
        seconds=max(0, stored(component.end) - stored(component.start)) if has_start else 0,
        clock=clock_of(component.start) if has_start else "exact",
        summary=summary,
        location=str(component.get("LOCATION", "")),
        organizer=_named(organizer) if organizer else "",
        status="cancelled" if is_cancelled else status,
        replaces=stored(replaced.dt) if replaced else None,
        changes_later_ones=bool(replaced) and replaced.params.get("RANGE") == "THISANDFUTURE",
    )


def _starts(component: Any) -> list[int]:
    """A series repeats by the clock of its own time zone, so it follows that zone's summer time."""
    first = as_datetime(component.start)
    moments = [first, *(as_datetime(start) for start, _ in component.rdates)]
    if "RECURRENCE-ID" not in component:
        for rule in component.rrules[:1]:
            moments += _repeats(rule, first)
    skipped = {stored(one) for one in component.exdates if isinstance(one, datetime)}
    skipped_days = {one for one in component.exdates if not isinstance(one, datetime)}
    return sorted({stored(one) for one in moments if one.date() not in skipped_days} - skipped)


def _repeats(rule: Any, first: datetime) -> list[datetime]:
    if rule.get("FREQ", [""])[0].upper() not in _FREQUENCIES:
        return []
    last = datetime.now(UTC) + timedelta(days=365 * _YEARS_AHEAD)
    # dateutil refuses an UNTIL that is a date or has no zone, and programs write both.
    rule = rule.copy()
    for until in rule.pop("UNTIL", None) or ():
        last = min(last, _end_of(until, first))
    moments = rrulestr(rule.to_ical().decode(), dtstart=first)
    return list(islice(takewhile(lambda moment: moment <= last, moments), _MOST_REPEATS))


def _end_of(until: date, first: datetime) -> datetime:
    if not isinstance(until, datetime):
        return datetime.combine(until, datetime.max.time(), first.tzinfo)
    return until.replace(tzinfo=until.tzinfo or first.tzinfo)


def _named(organizer: Any) -> str:
    address = str(organizer).partition(":")[2] or str(organizer)
    name = organizer.params.get("CN", "")
    return f"{name} <{address}>" if name and name != address else address
