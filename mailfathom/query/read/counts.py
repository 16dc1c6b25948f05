"""Exact counts of messages, in groups."""

import time
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from mailfathom.index.snapshot import Snapshot
from mailfathom.model import ids, message
from mailfathom.model.arrays import Integers, Mask
from mailfathom.model.location import Flag
from mailfathom.model.request import request
from mailfathom.query.filter.conditions import Conditions
from mailfathom.query.filter.selection import Selection
from mailfathom.query.read.cursors import Page, Paged, page_of
from mailfathom.query.read.groups import first_with_address, once_each

GroupBy = Literal["sender", "recipient", "domain", "folder", "month", "thread"]


@request
class CountRequest(Paged):
    group_by: GroupBy | None = None
    page_size: Annotated[int, Field(ge=1, le=500, description="Groups")] = 50


@dataclass(frozen=True)
class Group:
    key: str
    label: str  # It is a person's name, a thread's subject or a folder's account.
    count: int


def count_groups(
    snapshot: Snapshot, selection: Selection, request: CountRequest
) -> tuple[list[Group], Page]:
    """The largest groups first, or months from the newest. A mail may be in several groups."""
    if not (by := request.group_by):
        return [], Page([], [], 0)
    keys, examples = _memberships(snapshot, selection, by)
    distinct, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    page = page_of(
        request,
        -distinct if by == "month" else -counts,
        distinct,
    )
    chosen = zip(
        distinct[page.positions].tolist(), examples[firsts[page.positions]].tolist(), strict=True
    )
    names = _names(snapshot, by, list(chosen))
    return [
        Group(*name, size)
        for name, size in zip(names, counts[page.positions].tolist(), strict=True)
    ], page


def _memberships(
    snapshot: Snapshot, selection: Selection, by: GroupBy
) -> tuple[Integers, Integers]:
    """A group's key for each mail in it, with a person or a row from which to name the group."""
    rows = np.flatnonzero(selection.messages)
    match by:
        case "sender" | "domain":
            people = snapshot.messages.sender[rows]
            keys = snapshot.people.address_key if by == "sender" else snapshot.people.domain_key
            return keys[people], people
        case "thread":
            return snapshot.messages.thread[rows], rows
        case "month":
            return np.searchsorted(
                _month_starts(), snapshot.messages.received_at[rows], side="right"
            ), rows
        case "folder":
            places = snapshot.locations
            folders = once_each(
                places.message[selection.locations], places.folder[selection.locations]
            )
            return folders, folders
        case "recipient":
            recipients = snapshot.recipients
            chosen = selection.messages[recipients.message] & (recipients.field <= message.Field.CC)
            people = once_each(
                recipients.message[chosen], first_with_address(snapshot)[recipients.person[chosen]]
            )
            return people, people


def _month_starts() -> list[float]:
    years = range(1980, time.localtime().tm_year + 2)
    return [datetime(year, month, 1).timestamp() for year in years for month in range(1, 13)]


def _names(snapshot: Snapshot, by: GroupBy, groups: list[tuple[int, int]]) -> list[tuple[str, str]]:
    examples = [example for _, example in groups]
    match by:
        case "month":
            return [
                (f"{1980 + (key - 1) // 12}-{(key - 1) % 12 + 1:02}" if key else "undated", "")
                for key, _ in groups
            ]
        case "folder":
            return [
                (snapshot.folders[key].path, snapshot.folders[key].account) for key, _ in groups
            ]
        case "thread":
            subjects = snapshot.messages.subjects(examples)
            return [(ids.thread_id(key), subjects[row]) for key, row in groups]
    people = map(snapshot.people.load(examples).__getitem__, examples)
    if by == "domain":
        return [(person.address.rpartition("@")[2] or "unknown", "") for person in people]
    return [(person.address or "unknown", person.name) for person in people]


def folder_counts(snapshot: Snapshot) -> dict[int, tuple[int, int]]:
    """Return for each folder how many messages it holds, and how many of them are unread."""
    where, places = Conditions(snapshot), snapshot.locations
    size = max(snapshot.folders, default=0) + 1

    def by_folder(chosen: Mask) -> list[int]:
        return list(
            np.bincount(
                once_each(places.message[chosen], places.folder[chosen]), minlength=size
            ).tolist()
        )

    total, unread = by_folder(where.served()), by_folder(where.served() & ~where.flagged(Flag.SEEN))
    return {folder: (total[folder], unread[folder]) for folder in snapshot.folders}


def message_count(snapshot: Snapshot, account: str) -> int:
    where = Conditions(snapshot)
    return int(
        where.messages_in(where.served() & where.in_folders(where.folders_of([account]))).sum()
    )
