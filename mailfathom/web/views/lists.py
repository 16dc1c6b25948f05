"""The views of attachments, people, subscriptions, owed replies and the agenda."""

from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Literal

from starlette.requests import Request
from starlette.responses import Response

from mailfathom.api.mailbox import Mailbox
from mailfathom.api.tools.events import CalendarEvent
from mailfathom.text.words import tokens
from mailfathom.web.templating import render
from mailfathom.web.views.parameters import one_of, text
from mailfathom.web.views.searching import name_of_kind

_PAGE_SIZE = 50
_KINDS = ("", *"pdf document spreadsheet presentation image text calendar archive other".split())
_SORTS: tuple[Literal["relevance", "largest"], ...] = ("relevance", "largest")
_DIRECTIONS: tuple[Literal["owed", "waiting"], ...] = ("owed", "waiting")
_MOST_ADDRESSES = 6  # More might not fit into a query.
_EVER = "1971-01-01"


def attachments(mailbox: Mailbox, request: Request) -> Response:
    query, kind, sort = text(request, "q"), text(request, "type"), one_of(request, "sort", _SORTS)
    found = mailbox.find_attachments(
        query, type=kind, sort=sort, page_size=_PAGE_SIZE, cursor=text(request, "cursor")
    )
    kinds = {one: name_of_kind(one) or "All" for one in _KINDS}
    return render("attachments", found=found, query=query, kind=kind, kinds=kinds, sort=sort)


def people(mailbox: Mailbox, request: Request) -> Response:
    query = text(request, "q")
    if tokens(query):
        people = mailbox.find_people(query, limit=_PAGE_SIZE)
        return render("person", found=people, query=query, mail_with=_mail_with)
    found = mailbox.count_emails(group_by="sender", cursor=text(request, "cursor"))
    return render("senders", found=found, query=query)


def subscriptions(mailbox: Mailbox, request: Request) -> Response:
    found = mailbox.count_emails(group_by="list", cursor=text(request, "cursor"))
    return render("subscriptions", found=found, mail_of_list=_mail_of_list, query="")


def pending(mailbox: Mailbox, request: Request) -> Response:
    direction, period = one_of(request, "direction", _DIRECTIONS), text(request, "period")
    found = mailbox.list_pending(
        direction=direction,
        received_on_or_after=_EVER if period else "",
        page_size=_PAGE_SIZE,
        cursor=text(request, "cursor"),
    )
    return render("pending", found=found, direction=direction, period=period, query="")


def agenda(mailbox: Mailbox, request: Request) -> Response:
    query, start = text(request, "q"), text(request, "start")
    found = mailbox.list_events(query, start=start, page_size=100, cursor=text(request, "cursor"))
    first, following = found.start.date(), found.end.date()
    return render(
        "agenda",
        found=found,
        days=[(day, list(events)) for day, events in groupby(found.events, _day_of)],
        hours=_hours,
        start=start,
        earlier=first - (following - first),
        later=following,
        last=following - timedelta(days=1),
        query=query,
    )


def _day_of(event: CalendarEvent) -> date:
    return event.start.date() if isinstance(event.start, datetime) else event.start


def _hours(event: CalendarEvent) -> str:
    start, end = event.start, event.end
    if not (isinstance(start, datetime) and isinstance(end, datetime)):
        return "All day" if start == end else f"Until {end.day} {end:%b}"
    if start == end:
        return f"{start:%H:%M}"
    last_day = "" if start.date() == end.date() else f"{end.day} {end:%b}, "
    return f"{start:%H:%M} – {last_day}{end:%H:%M}"


def _mail_with(addresses: list[str]) -> str:
    return " OR ".join(f"with:{address}" for address in addresses[:_MOST_ADDRESSES])


def _mail_of_list(key: str) -> str:
    """A subscription goes by its List-Id or, if it has none, by its sender."""
    return f"from:{key}" if "@" in key else f"list:{key}"
