"""Exact counts of messages, in groups."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from mailfathom.index.snapshot import Snapshot
from mailfathom.model import ids, message
from mailfathom.model.arrays import Integers, Mask, positions_of
from mailfathom.model.location import Flag
from mailfathom.model.message import Trait
from mailfathom.model.request import request
from mailfathom.query.filter.conditions import Conditions
from mailfathom.query.filter.selection import Selection
from mailfathom.query.read.bulk import from_unanswered_senders
from mailfathom.query.read.cursors import Page, Paged, page_of
from mailfathom.query.read.groups import mails_addressed_to, once_each

GroupBy = Literal["sender", "recipient", "domain", "folder", "month", "thread", "list"]

_MAILS_FOR_UNSUBSCRIBE = 5  # A shop's last mail may be a receipt, which has no such address.


@request
class CountRequest(Paged):
    group_by: GroupBy | None = None
    page_size: Annotated[int, Field(ge=1, le=500, description="Groups")] = 50


@dataclass(frozen=True)
class Group:
    key: str
    label: str  # It is a person's name, a thread's subject or a folder's account.
    count: int
    # Only a list or a bulk sender has these.
    unread_share: float | None = None
    last_received_at: datetime | None = None
    unsubscribe: str = ""


def count_groups(
    snapshot: Snapshot, selection: Selection, request: CountRequest
) -> tuple[list[Group], Page]:
    """Return a page of groups, with the largest or the newest month first.

    A mail may be in several groups.
    """
    by = request.group_by
    if not by:
        return [], Page([], [], 0)
    tally = _tally(snapshot, selection, by)
    page = page_of(request, -tally.keys if by == "month" else -tally.counts, tally.keys)
    page_keys, page_counts = tally.keys[page.positions], tally.counts[page.positions].tolist()
    names = _names(snapshot, by, page_keys.tolist(), tally.examples_of(page_keys).tolist())
    groups = [
        Group(key, label, count) for (key, label), count in zip(names, page_counts, strict=True)
    ]
    if by == "list":
        rows, people = _lists(snapshot, selection)
        keys, unread = snapshot.people.address_key[people], _unread(snapshot, selection)
        groups = [
            _as_subscription(snapshot, group, rows[keys == key], unread)
            for group, key in zip(groups, page_keys, strict=True)
        ]
    return groups, page


def _lists(snapshot: Snapshot, selection: Selection) -> tuple[Integers, Integers]:
    """Return the rows of the bulk mail, and for each its List-Id, or else its sender."""
    messages, recipients = snapshot.messages, snapshot.recipients
    is_bulk = messages.having(Trait.LIST, Trait.AUTOMATIC) | from_unanswered_senders(snapshot)
    is_absence_note = messages.having(Trait.REPLY) & ~messages.having(Trait.LIST)
    rows = np.flatnonzero(selection.messages & is_bulk & ~is_absence_note)
    people, names_list = messages.sender.copy(), recipients.field == message.Field.LIST
    people[recipients.message[names_list]] = recipients.person[names_list]
    return rows, people[rows]


def _unread(snapshot: Snapshot, selection: Selection) -> Mask:
    where = Conditions(snapshot)
    return ~where.messages_in(selection.locations & where.flagged(Flag.SEEN))


def _as_subscription(snapshot: Snapshot, group: Group, rows: Integers, unread: Mask) -> Group:
    moments = snapshot.messages.received_at[rows]
    latest = rows[np.argsort(-moments)[:_MAILS_FOR_UNSUBSCRIBE]].tolist()
    addresses = snapshot.messages.unsubscribe_addresses(latest)
    last = int(moments.max())
    return replace(
        group,
        unread_share=round(float(unread[rows].mean()), 2),
        last_received_at=datetime.fromtimestamp(last, UTC).astimezone() if last else None,
        unsubscribe=next(filter(None, map(addresses.get, latest)), ""),
    )


class _Tally(NamedTuple):
    keys: Integers  # They are in ascending order.
    counts: Integers
    examples_of: Callable[[Integers], Integers]  # It gives a person or a row to name each key by.


def _tally(snapshot: Snapshot, selection: Selection, by: GroupBy) -> _Tally:
    messages, people, chosen = snapshot.messages, snapshot.people, selection.messages
    match by:
        case "sender" | "domain":
            keys = people.address_key if by == "sender" else people.domain_key
            return _by_people(keys, np.bincount(messages.sender[chosen]))
        case "list":
            return _by_people(people.address_key, np.bincount(_lists(snapshot, selection)[1]))
        case "recipient":
            return _by_people(people.address_key, mails_addressed_to(snapshot, chosen))
        case "thread":
            return _Tally(
                *np.unique(messages.thread[chosen], return_counts=True),
                lambda threads: _first_rows(threads, messages.thread, chosen),
            )
        case "month":
            ends = np.sort(messages.received_at[chosen]).searchsorted([*_month_starts(), 2**62])
            counts = np.diff(ends, prepend=0)
        case "folder":
            locations, selected = snapshot.locations, selection.locations
            counts = np.bincount(once_each(locations.message[selected], locations.folder[selected]))
    return _Tally(np.flatnonzero(counts), counts[counts > 0], lambda keys: keys)


def _by_people(keys: Integers, mails: Integers) -> _Tally:
    """Add up the mail of the people who share a key. The one with most of it is the example."""
    people = np.argsort(-mails, kind="stable")[: np.count_nonzero(mails)]
    found, firsts, groups = np.unique(keys[people], return_index=True, return_inverse=True)
    counts = np.bincount(groups, mails[people]).astype(np.int64)
    return _Tally(found, counts, lambda wanted: people[firsts[found.searchsorted(wanted)]])


def _first_rows(threads: Integers, column: Integers, chosen: Mask) -> Integers:
    rows = positions_of(threads, column)
    rows = rows[chosen[rows]]
    found, firsts = np.unique(column[rows], return_index=True)
    return rows[firsts[found.searchsorted(threads)]]


def _month_starts() -> list[int]:
    years = range(1980, time.localtime().tm_year + 2)
    return [int(datetime(year, month, 1).timestamp()) for year in years for month in range(1, 13)]


def _names(
    snapshot: Snapshot, by: GroupBy, keys: list[int], examples: list[int]
) -> list[tuple[str, str]]:
    """Return the key and the label to show for each group."""
    match by:
        case "month":
            return [
                (f"{1980 + (key - 1) // 12}-{(key - 1) % 12 + 1:02}" if key else "undated", "")
                for key in keys
            ]
        case "folder":
            return [(snapshot.folders[key].path, snapshot.folders[key].account) for key in keys]
        case "thread":
            subjects = snapshot.messages.subjects(examples)
            return [
                (ids.thread_id(key), subjects[row]) for key, row in zip(keys, examples, strict=True)
            ]
    loaded = snapshot.people.load(examples)
    people = [loaded[example] for example in examples]
    if by == "domain":
        return [(person.address.rpartition("@")[2] or "unknown", "") for person in people]
    return [(one.address, one.name) if one.address else ("unknown", "") for one in people]


def folder_counts(snapshot: Snapshot) -> dict[int, tuple[int, int]]:
    """Return for each folder how many messages it holds, and how many of them are unread."""
    where = Conditions(snapshot)
    locations = snapshot.locations
    size = max(snapshot.folders, default=0) + 1

    def by_folder(chosen: Mask) -> list[int]:
        folders = once_each(locations.message[chosen], locations.folder[chosen])
        return list(np.bincount(folders, minlength=size).tolist())

    total = by_folder(where.served())
    unread = by_folder(where.served() & ~where.flagged(Flag.SEEN))
    return {folder: (total[folder], unread[folder]) for folder in snapshot.folders}


def message_count(snapshot: Snapshot, account: str) -> int:
    where = Conditions(snapshot)
    in_account = where.served() & where.in_folders(where.folders_of([account]))
    return int(where.messages_in(in_account).sum())
