"""find_people."""

from dataclasses import dataclass
from datetime import datetime

from mailfathom.api.context import Context
from mailfathom.api.notices import (
    notices_for,
)
from mailfathom.api.summaries import (
    local_time,
)
from mailfathom.api.tool import tool
from mailfathom.query.filter.selection import select
from mailfathom.query.read.people import PeopleRequest, correspondents_called


@dataclass(frozen=True)
class Correspondent:
    address: str
    names: list[str]
    from_count: int
    to_count: int
    last_contact_at: datetime | None


@dataclass(frozen=True)
class People:
    people: list[Correspondent]
    total_count: int
    notices: list[str]


@tool(PeopleRequest)
def find_people(context: Context, request: PeopleRequest) -> People:
    """Find someone's address by name, with how much mail went each way and when last."""
    with context.snapshot() as snapshot:
        selection = select(snapshot, request)
        found, total = correspondents_called(snapshot, selection, request)
        people = [
            Correspondent(p.address, p.names, p.sent, p.received, local_time(p.last_contact))
            for p in found
        ]
        return People(people, total, notices_for(context, snapshot, selection))
