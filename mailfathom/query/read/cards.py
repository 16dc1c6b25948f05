"""Gathers what the mail says about one person."""

from typing import NamedTuple

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.model.arrays import Integers, Mask
from mailfathom.model.links import without_markers
from mailfathom.model.message import Field, Person, Voice
from mailfathom.model.stored import StoredMail
from mailfathom.query.filter.me import is_me
from mailfathom.query.filter.selection import Selection
from mailfathom.query.rank.shortlist import first_of_each
from mailfathom.query.read.people import Contact
from mailfathom.text.words import tokens

_RECENT_THREADS = 5
_MAILS_FOR_SIGNATURE = 12
_MOST_SIGNATURE_LINES = 8
_LONGEST_SIGNATURE = 500
_WORDS_OF_A_ROLE = {"customer", "service", "support", "team", "sales", "info", "help", "office"}
_MOST_NAMES = 4  # An address that goes by more names is a service that writes for many people.


class Acquaintance(NamedTuple):
    addresses: list[str]  # The most used one is the first.
    written: Integers  # These are the rows of the mail that they wrote, the newest first.
    received: Integers
    from_me: int  # The user wrote so many of the mails that they received.
    recent_threads: Integers  # Each is given by its newest mail with them.
    signature: str


def acquaintance(snapshot: Snapshot, selection: Selection, contact: Contact) -> Acquaintance:
    messages, recipients = snapshot.messages, snapshot.recipients
    is_them = _same_person(snapshot, contact)
    addressed = is_them[recipients.person] & (recipients.field <= Field.BCC)
    addressed &= selection.messages[recipients.message]

    def newest_first(rows: Mask) -> Integers:
        found = np.flatnonzero(rows)
        return found[np.argsort(-messages.received_at[found], kind="stable")]

    wrote = selection.messages & is_them[messages.sender]
    received = messages.mask(recipients.message[addressed])
    uses = np.bincount(np.concatenate([messages.sender[wrote], recipients.person[addressed]]))
    used = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)].tolist()
    people, written = snapshot.people.load(used), newest_first(wrote)
    # Anyone can use a name, so the signature is taken only from the address that has matched.
    from_address = written[snapshot.people.with_address(contact.address)[messages.sender[written]]]
    return Acquaintance(
        addresses=list(dict.fromkeys(people[person].address for person in used)),
        written=written,
        received=np.flatnonzero(received),
        from_me=int(is_me(snapshot)[messages.sender[received]].sum()),
        recent_threads=first_of_each(newest_first(wrote | received), messages.thread)[
            :_RECENT_THREADS
        ],
        signature=_signature(messages.load(from_address[:_MAILS_FOR_SIGNATURE].tolist()), contact),
    )


def _same_person(snapshot: Snapshot, contact: Contact) -> Mask:
    """Return the people with this address, or with the same full name at a personal address."""
    people = snapshot.people
    is_them = people.with_address(contact.address)
    name = set(tokens(contact.names[0])) if contact.names else set()
    if len(name) < 2 or name & _WORDS_OF_A_ROLE or Person(contact.address, "").is_robot:
        return is_them
    for other in people.load(people.called((max(name, key=len),))).values():
        if set(tokens(other.name)) == name and not other.is_robot:
            with_address = people.with_address(other.address)
            if with_address.sum() <= _MOST_NAMES:
                is_them |= with_address
    return is_them


def _signature(mails: list[StoredMail], contact: Contact) -> str:
    """Return the newest signature: a marked one, or the last lines from the sender's name on."""
    name = set(tokens(contact.names[0])) if contact.names else set()
    for mail in mails:
        lines = _lines(mail.body.spoken_by(Voice.SIGNATURE))
        if lines[:1] != ["--"]:  # "Sent from my phone" says nothing about a person.
            last = _lines(mail.body.spoken_by(Voice.OWN, Voice.SIGNATURE))[-_MOST_SIGNATURE_LINES:]
            named = [n for n, line in enumerate(last[:-1]) if name and set(tokens(line)) == name]
            lines = last[named[-1] :] if named else []
        if text := "\n".join(line for line in lines if line != "--"):
            return text[:_LONGEST_SIGNATURE]
    return ""


def _lines(text: str) -> list[str]:
    return [line.strip() for line in without_markers(text).splitlines() if line.strip()]
