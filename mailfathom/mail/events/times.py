"""Writes the times of an event in the form in which they are stored."""

from datetime import UTC, date, datetime, time

from mailfathom.model.event import EARLIEST, LATEST, Clock


def clock_of(moment: date) -> Clock:
    if not isinstance(moment, datetime):
        return "days"
    return "exact" if moment.tzinfo else "floating"


def as_datetime(moment: date) -> datetime:
    """Return a time that has a zone. One that has none is taken for UTC."""
    with_time = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
    return with_time.replace(tzinfo=with_time.tzinfo or UTC)


def stored(moment: date) -> int:
    """Programs write the years 1 and 9999 for "always", which no clock can convert."""
    return min(max(int(as_datetime(moment).timestamp()), EARLIEST), LATEST)
