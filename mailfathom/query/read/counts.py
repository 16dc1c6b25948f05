"""Exact counts of messages, in groups."""

import time
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from mailfathom.index.database import Integers
from mailfathom.model import ids, message
from mailfathom.query.filter.selection import Selection
from mailfathom.query.read.cursors import Page, page_of
from mailfathom.query.read.groups import first_with_address, once_each
from mailfathom.query.read.listing import Paged
from mailfathom.workspace import View

GroupBy = Literal["sender", "recipient", "domain", "folder", "month", "thread"]


class CountRequest(Paged):
    group_by: GroupBy | None = None
    page_size: int = Field(50, ge=1, le=500, description="Groups")


class Group(NamedTuple):
    key: str
    label: str  # a name, a subject or an account
    size: int


def count_groups(
    view: View, selection: Selection, request: CountRequest, by: GroupBy
) -> tuple[list[Group], Page]:
    """The largest groups first, or months from the newest. A mail may be in several groups."""
    keys, examples = _memberships(view, selection, by)
    distinct, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    page = page_of(
        request,
        request.cursor,
        request.page_size,
        -distinct if by == "month" else -counts,
        distinct,
    )
    chosen = zip(
        distinct[page.positions].tolist(), examples[firsts[page.positions]].tolist(), strict=True
    )
    names = _names(view, by, list(chosen))
    return [
        Group(*name, size)
        for name, size in zip(names, counts[page.positions].tolist(), strict=True)
    ], page


def _memberships(view: View, selection: Selection, by: GroupBy) -> tuple[Integers, Integers]:
    """A group's key for each mail in it, with a person or a row from which to name the group."""
    catalog, rows = view.catalog, np.flatnonzero(selection.messages)
    match by:
        case "sender" | "domain":
            people = catalog.messages("sender")[rows]
            return catalog.people("address_key" if by == "sender" else "domain_key")[people], people
        case "thread":
            return catalog.messages("thread")[rows], rows
        case "month":
            return np.searchsorted(
                _month_starts(), catalog.messages("received_at")[rows], side="right"
            ), rows
        case "folder":
            places = catalog.locations
            folders = once_each(
                places.message[selection.locations], places.folder[selection.locations]
            )
            return folders, folders
        case "recipient":
            recipients = catalog.recipients
            chosen = selection.messages[recipients.message] & (recipients.field <= message.Field.CC)
            people = once_each(
                recipients.message[chosen], first_with_address(view)[recipients.person[chosen]]
            )
            return people, people


def _month_starts() -> list[float]:
    years = range(1980, time.localtime().tm_year + 2)
    return [datetime(year, month, 1).timestamp() for year in years for month in range(1, 13)]


def _names(view: View, by: GroupBy, groups: list[tuple[int, int]]) -> list[tuple[str, str]]:
    examples = [example for _, example in groups]
    match by:
        case "month":
            return [
                (f"{1980 + (key - 1) // 12}-{(key - 1) % 12 + 1:02}" if key else "undated", "")
                for key, _ in groups
            ]
        case "folder":
            return [(view.folders[key].path, view.folders[key].account) for key, _ in groups]
        case "thread":
            subjects = view.reader.subjects(examples)
            return [(ids.thread_id(key), subjects[row]) for key, row in groups]
    people = map(view.reader.people(examples).__getitem__, examples)
    if by == "domain":
        return [(person.address.rpartition("@")[2] or "unknown", "") for person in people]
    return [(person.address or "unknown", person.name) for person in people]
