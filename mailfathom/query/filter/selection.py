"""The mail that a request's filters leave. Every tool starts from one of these."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mailfathom.backends.common.source import Flag
from mailfathom.index.database import Mask
from mailfathom.index.messages import Location, StoredFolder, StoredMail
from mailfathom.index.records import Trait
from mailfathom.model.errors import Refused
from mailfathom.model.message import Field
from mailfathom.query.filter.conditions import Conditions
from mailfathom.query.filter.dates import instant
from mailfathom.query.filter.expression import parse_filter
from mailfathom.query.filter.filters import Filters, Scoped, filters_in
from mailfathom.workspace import View

# Of the places that hold a mail, the one that says most about it is reported.
_ROLE_ORDER = {
    "Inbox": -2,
    "Sent": -1,
    "Flagged": 1,
    "Important": 1,
    "All": 2,
    "Trash": 3,
    "Junk": 4,
}


class Shown(NamedTuple):
    """A mail, with the location that passed the filters."""

    mail: StoredMail
    location: Location
    folder: StoredFolder
    other_folders: list[StoredFolder]

    @property
    def is_draft(self) -> bool:
        return bool(self.location.flags & Flag.DRAFT)


@dataclass(frozen=True)
class Selection:
    locations: Mask  # over the catalog's locations
    messages: Mask  # by row
    folders: frozenset[int]  # those that the filters do not rule out by name
    notices: tuple[str, ...]

    def show(self, view: View, rows: list[int]) -> list[Shown]:
        folders, ids = view.folders, view.catalog.locations.id
        shown = []
        for mail in view.reader.mails(rows):
            places = [
                p
                for p in mail.locations
                if p.folder in folders and not p.flags & Flag.DELETED.value
            ]
            if len(places) > 1:
                places.sort(
                    key=lambda p: (
                        not self.locations[np.searchsorted(ids, p.id)],
                        _ROLE_ORDER.get(folders[p.folder].role, 0),
                        folders[p.folder][1:3],
                    )
                )
            first, *others = dict.fromkeys(folders[place.folder] for place in places)
            place = places[0]
            if first.role == "Drafts" and Conditions(view).drafts()[np.searchsorted(ids, place.id)]:
                place = place._replace(flags=place.flags | Flag.DRAFT.value)
            shown.append(Shown(mail, place, first, others))
        return shown


def everything(view: View) -> Selection:
    """For look-ups by id, which no scope and no junk folder hides."""
    return _remembered(view, Filters.model_construct(scope="all", include_junk_mail=True))


def select(view: View, request: Scoped) -> Selection:
    if view.withheld_accounts:
        raise Refused(" ".join(view.withheld_accounts.values()))
    return _remembered(view, filters_in(request))


def _remembered(view: View, filters: Filters) -> Selection:
    key = repr(filters.__dict__), int(time.time() / 60)  # "date:1h.." moves with the clock
    return view.catalog.until_mail_changes(key, lambda: _select(view, filters))


def _select(view: View, filters: Filters) -> Selection:
    where = Conditions(view)
    notices = where.notices
    folders = where.folders_of(filters.accounts or view.config.accounts)
    if filters.folders:
        folders &= {folder for name in filters.folders for folder in where.folders_named(name)}
    locations = where.served() & where.in_folders(folders)
    for condition in _conditions(where, filters):
        locations &= condition
    if (scope := filters.scope or view.config.search.default_scope or "all") != "all":
        locations &= _scope(view, where, scope)
        notices.append(f'Only mail in the scope "{scope}" was considered; scope "all" lifts that.')
    if not filters.include_junk_mail:
        junk = {folder for folder in folders if view.folders[folder].role == "Junk"}
        is_only_junk = locations.any() and not (locations & ~where.junk()).any()
        if is_only_junk or (junk and filters.folders):
            notices.append(
                "Junk mail was left out. Naming its folder does not include it;"
                " includeJunkMail does."
            )
        locations &= ~where.junk()
        folders -= junk
    messages = view.catalog.mask(view.catalog.locations.message[locations])
    return Selection(locations, messages, frozenset(folders), tuple(notices))


def _conditions(where: Conditions, filters: Filters) -> Iterator[Mask]:
    if filters.sender_address:
        yield where.sent_by(where.person(filters.sender_address))
    if filters.recipient_address:
        yield where.sent_to(where.person(filters.recipient_address), Field.TO, Field.CC)
    if filters.subject_fragment:
        yield where.with_subject(filters.subject_fragment)
    if filters.keyword:
        yield where.with_keyword(filters.keyword)
    if any(dates := (filters.received_on_or_after, filters.received_before)):
        yield where.received(*(instant(date) if date else None for date in dates))
    if filters.is_remotely_seen is not None:
        yield where.flagged(Flag.SEEN) == filters.is_remotely_seen
    if filters.is_remotely_flagged is not None:
        yield where.flagged(Flag.FLAGGED) == filters.is_remotely_flagged
    if filters.has_attachments is not None:
        yield where.with_trait(Trait.HAS_ATTACHMENTS) == filters.has_attachments
    if filters.filter.strip():
        yield where.matching(parse_filter(filters.filter))


def _scope(view: View, where: Conditions, name: str) -> Mask:
    if name not in view.config.scopes:
        raise Refused(
            f"There is no scope {name[:80]!r}. There are:"
            f" {', '.join(['all', *view.config.scopes])}."
        )
    try:
        return where.matching(parse_filter(view.config.scopes[name].filter))
    except Refused as error:
        raise Refused(f"The scope {name!r} in the config cannot be applied. {error}") from None
