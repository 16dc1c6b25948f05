"""A calendar invitation as a few readable lines."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from icalendar import Calendar

_METHODS = {"REQUEST": "Invitation", "CANCEL": "Cancelled", "REPLY": "Reply to invitation"}
_UNITS = {"HOURLY": "hour", "DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}


def calendar_text(text: str) -> Iterator[str]:
    calendar = Calendar.from_ical(text.encode())  # icalendar may take a str for a file's path.
    title = _METHODS.get(str(calendar.get("METHOD", "")).upper(), "Event")
    for event in calendar.walk("VEVENT") + calendar.walk("VTODO"):
        lines = {
            title: event.get("SUMMARY", "(no title)"),
            "Starts": _each(event, "DTSTART", _moment),
            "Ends": _each(event, "DTEND", _moment) or _each(event, "DUE", _moment),
            "Lasts": _each(event, "DURATION", lambda duration: str(duration.dt)),
            "Repeats": _each(event, "RRULE", _recurrence),
            "Except": _each(event, "EXDATE", lambda dates: ", ".join(map(_moment, dates.dts))),
            "Replaces the one on": _each(event, "RECURRENCE-ID", _moment),
            "Where": event.get("LOCATION"),
            "Organiser": _each(event, "ORGANIZER", _person),
            "Attendees": _each(event, "ATTENDEE", _person),
            "Status": event.get("STATUS"),
            "Description": event.get("DESCRIPTION"),
        }
        yield "".join(f"{label}: {value}\n" for label, value in lines.items() if value)


def _each(event: Any, name: str, describe: Any) -> str:
    """Describe every value of an event's property, which may occur once or several times."""
    values = event.get(name, [])
    return "; ".join(map(describe, values if isinstance(values, list) else [values]))


def _moment(value: Any) -> str:
    moment = value.dt
    if not isinstance(moment, datetime):
        return f"{moment:%a %Y-%m-%d} (all day)"
    zone = value.params.get("TZID") or moment.tzinfo or "local time"
    offset = f", UTC{moment.isoformat()[-6:]}" if moment.utcoffset() else ""
    return f"{moment:%a %Y-%m-%d %H:%M} ({zone}{offset})"


def _recurrence(rule: Any) -> str:
    frequency = rule.get("FREQ", [""])[0]
    unit = _UNITS.get(frequency, "time")
    interval = rule.get("INTERVAL", [1])[0]
    every = f"every {unit}" if interval == 1 else f"every {interval} {unit}s"
    return f"{every} ({rule.to_ical().decode()})"


def _person(value: Any) -> str:
    address = str(value).partition(":")[2] or str(value)
    answer = str(value.params.get("PARTSTAT", "")).lower().replace("needs-action", "")
    return f"{value.params.get('CN', '')} <{address}> {answer}".strip()
