"""list_events."""

from dataclasses import dataclass
from datetime import UTC, date, datetime

import numpy as np

from mailfathom.api.context import Context
from mailfathom.api.notices import notices_for
from mailfathom.api.summaries import PagedResult
from mailfathom.api.tool import tool
from mailfathom.model.event import Status
from mailfathom.model.ids import key_of
from mailfathom.model.stored import StoredMail
from mailfathom.query.filter.selection import select
from mailfathom.query.read.cursors import page_of
from mailfathom.query.read.events import EventsRequest, Occurrence, occurrences, period_of

_ONLY_SOME = (
    "These come from invitations and marked-up bookings. Plans made in plain words need"
    " search_emails."
)


@dataclass(frozen=True)
class CalendarEvent:
    summary: str
    start: datetime | date  # An event that takes whole days has its first and its last day.
    end: datetime | date
    location: str
    organizer: str
    status: Status
    stored_email_id: str  # This is the mail that has the last word on it.
    repeats: bool = False
    changed_by: str = ""  # This address sent that mail, but not the first one on the event.


@dataclass(frozen=True, kw_only=True)
class Events(PagedResult):
    events: list[CalendarEvent]
    start: datetime
    end: datetime


@tool(EventsRequest)
def list_events(context: Context, request: EventsRequest) -> Events:
    """What is on: meetings and booked trips, with their updates, cancellations and repeats.
    Without dates, the next 30 days."""
    with context.snapshot() as snapshot:
        selection = select(snapshot, request)
        found = occurrences(snapshot, selection, request)
        starts = np.array([one.span[0] for one in found], np.int64)
        keys = np.array([key_of(f"{one.event.series} {one.event.leg}") for one in found], np.int64)
        page = page_of(request, starts, keys)
        shown = [found[position] for position in page.positions]
        mails = snapshot.messages.load([one.row for one in shown])
        start, end = map(_local, period_of(request))
        return Events(
            events=[_event(one, mail) for one, mail in zip(shown, mails, strict=True)],
            start=start,
            end=end,
            total_count=page.total,
            cursors=page.cursors,
            notices=notices_for(context, snapshot, selection, [_ONLY_SOME]),
        )


def _event(occurrence: Occurrence, mail: StoredMail) -> CalendarEvent:
    event, (first, last) = occurrence.event, occurrence.span
    start: date = _local(first)
    end: date = _local(last)
    if event.clock == "days":
        start, end = _local(first).date(), _local(max(first, last - 1)).date()
    return CalendarEvent(
        summary=event.summary,
        start=start,
        end=end,
        location=event.location,
        organizer=event.organizer,
        status=event.status,
        stored_email_id=mail.stored_id,
        changed_by=mail.sender.address if occurrence.is_changed_by_other else "",
        repeats=len(event.starts) > 1 or event.replaces is not None,
    )


def _local(moment: float) -> datetime:
    return datetime.fromtimestamp(moment, UTC).astimezone()
