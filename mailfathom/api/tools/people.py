"""find_people."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from mailfathom.api.context import Context
from mailfathom.api.notices import notices_for
from mailfathom.api.summaries import local_time
from mailfathom.api.tool import tool
from mailfathom.index.snapshot import Snapshot
from mailfathom.model.ids import thread_id
from mailfathom.query.filter.selection import Selection, select
from mailfathom.query.read.cards import acquaintance
from mailfathom.query.read.people import Contact, PeopleRequest, correspondents_called


@dataclass(frozen=True)
class Correspondent:
    address: str
    names: list[str]
    from_count: int
    to_count: int
    last_contact_at: datetime | None


@dataclass(frozen=True)
class RecentThread:
    thread_id: str
    subject: str
    last_received_at: datetime | None


@dataclass(frozen=True)
class Card:
    """One person, at all the addresses that go by their full name."""

    name: str
    addresses: list[str]
    first_contact_at: datetime | None
    last_contact_at: datetime | None
    from_count: int
    to_count: int
    from_me_count: int  # The user wrote so many of the mails to them.
    recent_threads: list[RecentThread]
    signature: str


@dataclass(frozen=True)
class People:
    people: list[Correspondent]
    total_count: int
    card: Card | None  # It is of the best match.
    notices: list[str]


@tool(PeopleRequest)
def find_people(context: Context, request: PeopleRequest) -> People:
    """Who is this? Addresses by name, and a card of the best match: first and last contact, mail
    each way, recent threads, signature."""
    with context.snapshot() as snapshot:
        selection = select(snapshot, request)
        found, total = correspondents_called(snapshot, selection, request)
        people = [
            Correspondent(p.address, p.names, p.sent, p.received, local_time(p.last_contact))
            for p in found
        ]
        card = _card(snapshot, selection, found[0]) if found else None
        return People(people, total, card, notices_for(context, snapshot, selection))


def _card(snapshot: Snapshot, selection: Selection, contact: Contact) -> Card:
    person = acquaintance(snapshot, selection, contact)
    moments = snapshot.messages.received_at[np.concatenate([person.written, person.received])]
    known = moments[moments > 0].tolist()
    return Card(
        name=contact.names[0] if contact.names else "",
        addresses=person.addresses,
        first_contact_at=local_time(min(known, default=0)),
        last_contact_at=local_time(max(known, default=0)),
        from_count=len(person.written),
        to_count=len(person.received),
        from_me_count=person.from_me,
        recent_threads=[
            RecentThread(thread_id(mail.thread), mail.subject, local_time(mail.received_at))
            for mail in snapshot.messages.load(person.recent_threads.tolist())
        ],
        signature=person.signature,
    )
