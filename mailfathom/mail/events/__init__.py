"""Finds the events in a mail: invitations, and the reservations that booking mail describes."""

from contextlib import suppress

from mailfathom.mail.charsets import decode
from mailfathom.mail.contents import Contents
from mailfathom.mail.documents.kinds import kind_of
from mailfathom.mail.events.reservations import reservations_in
from mailfathom.model.event import Event
from mailfathom.text.invisible import one_line

_LARGEST_CALENDAR = 2 * 1024 * 1024  # A larger file is someone's whole calendar.
_MOST_EVENTS = 200
_LONGEST_FIELD = 200


def events_in(contents: Contents) -> list[Event]:
    events: list[Event] = []
    for part, *_ in contents.files:
        is_calendar = kind_of(part.name, part.media_type) == "calendar"
        if is_calendar and len(part.content) <= _LARGEST_CALENDAR and len(events) < _MOST_EVENTS:
            events += _invitations(decode(part.content, part.parameter("charset")))
    for one in (contents, *(inner for _, inner in contents.forwarded)):
        for part in one.text.leaves() if one.text else ():
            if part.media_type == "text/html" and b"ld+json" in part.content:
                events += reservations_in(decode(part.content, part.parameter("charset")))
    return [
        event._replace(
            summary=one_line(event.summary, _LONGEST_FIELD),
            location=one_line(event.location, _LONGEST_FIELD),
            organizer=one_line(event.organizer, _LONGEST_FIELD),
        )
        for event in events[:_MOST_EVENTS]
    ]


def _invitations(text: str) -> list[Event]:
    from mailfathom.mail.events.invitations import invitations_in  # Its libraries load slowly.

    with suppress(Exception):  # A damaged invitation stays a file of the mail.
        return invitations_in(text)
    return []
