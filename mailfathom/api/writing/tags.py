"""Adds and removes tags at the source, and shows the change in the index at once."""

import re
from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from mailfathom.backends.common.source import FLAG_NAMES, FLAG_TAGS, Flag
from mailfathom.backends.common.writer import Change
from mailfathom.backends.places import WRITABLE, open_place
from mailfathom.index.database import Database
from mailfathom.index.messages import Location
from mailfathom.index.mirror.store import MailDatabase, MirrorStore
from mailfathom.index.writing.sync_state import set_flags
from mailfathom.model.errors import MailFathomError, Refused, reason_for
from mailfathom.query.filter.filters import Scoped
from mailfathom.query.filter.selection import everything, select
from mailfathom.query.read import lookup
from mailfathom.sync.mirror import place_of
from mailfathom.workspace import Library

MOST_WITHOUT_COUNT = 500
_AT_ONCE = 200
_FLAGS = FLAG_NAMES | FLAG_TAGS | {"read": Flag.SEEN}
_HIDING = {"deleted", "delete", "trash", "trashed", "spam", "junk", "phishing", "killed"}


class TagRequest(Scoped):
    stored_email_ids: list[str] = Field([], max_length=5000)
    add: list[str] = Field(
        [], max_length=32, description="flagged, unread, seen, answered, or any keyword"
    )
    remove: list[str] = Field([], max_length=32)
    expected_count: int | None = Field(
        None, ge=0, description="Needed past 500 mails; count_emails tells it"
    )

    @model_validator(mode="after")
    def _check_choice(self) -> Self:
        if bool(self.stored_email_ids) == bool(self.filter.strip()):
            raise ValueError("Give either storedEmailIds or a filter that is not empty")
        if self.stored_email_ids and self.scope:
            raise ValueError("scope goes with filter, not with storedEmailIds")
        if not self.add and not self.remove:
            raise ValueError("Give add or remove")
        return self


@dataclass
class Tagged:
    matched: int
    notices: list[str]
    changed: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)  # why, by stored id


def tag(library: Library, request: TagRequest) -> Tagged:
    change = _change(request)
    by_account, result = _targets(library, request)
    with ExitStack() as stack:
        places = {
            name: stack.enter_context(closing(open_place(name, library.config.accounts[name])))
            for name in by_account
        }
        for place in places.values():
            place.check(change)  # all of them, before any is changed
        db = stack.enter_context(library.writer())
        for name, targets in by_account.items():
            place = places[name]
            wanted = [
                target
                for target in targets
                if place.after(change, target[1]) != (target[1].flags, target[1].keywords)
            ]
            problem = None
            for start in range(0, len(wanted), _AT_ONCE):
                batch = wanted[start : start + _AT_ONCE]
                locations = [location for _, location in batch]
                try:
                    failures = (
                        dict.fromkeys((p.key for p in locations), problem)
                        if problem
                        else place.retag(locations, change)
                    )
                except (MailFathomError, OSError) as error:
                    failures = dict.fromkeys(
                        (p.key for p in locations), problem := reason_for(error)
                    )
                _record(
                    library,
                    db,
                    name,
                    [(p, *place.after(change, p)) for p in locations if p.key not in failures],
                )
                result.changed |= {stored_id for stored_id, p in batch if p.key not in failures}
                result.failed |= {
                    stored_id: failures[p.key] for stored_id, p in batch if p.key in failures
                }
    return result


def _record(
    library: Library, db: Database, account: str, states: list[tuple[Location, int, list[str]]]
) -> None:
    if library.config.accounts[account].is_remote:
        with closing(MailDatabase(library.home)) as copies, copies.writing():
            for location, flags, keywords in states:
                MirrorStore(copies, account).set_flags(*place_of(location.key), flags, keywords)
    set_flags(db, [(location.id, flags, keywords) for location, flags, keywords in states])


def _change(request: TagRequest) -> Change:
    flags = {True: 0, False: 0}
    keywords: dict[bool, list[str]] = {True: [], False: []}
    for is_added, tags in ((True, request.add), (False, request.remove)):
        for tag in map(str.strip, tags):
            name = tag.lower().lstrip("\\$")
            if name in _HIDING:
                raise Refused(f"The tag {tag!r} is refused, since it gets mail deleted or hidden.")
            if name in _FLAGS or name == "unread":
                flags[is_added == (name != "unread")] |= _FLAGS.get(name, Flag.SEEN).value
            elif re.fullmatch(r"[^\\\x00-\x1f\x7f]{1,64}", tag) and tag.isprintable():
                keywords[is_added].append(tag)
            else:
                raise Refused(
                    f"{tag[:70]!r} is no tag: it must be 1 to 64 characters, without a backslash"
                    " or a line break."
                )
    if flags[True] & flags[False] or set(keywords[True]) & set(keywords[False]):
        raise Refused("The same tag cannot be both added and removed.")
    return Change(flags[True], flags[False], keywords[True], keywords[False])


def _targets(
    library: Library, request: TagRequest
) -> tuple[dict[str, list[tuple[str, Location]]], Tagged]:
    """For each account, stored ids and their locations there; and the result so far."""
    with library.view() as view:
        if request.stored_email_ids:
            selection = everything(view)
            rows = list(
                {
                    lookup.find(view, stored_id).mail.row: None
                    for stored_id in request.stored_email_ids
                }
            )
        else:
            selection = select(view, request)
            rows = np.flatnonzero(selection.messages).tolist()
        if request.expected_count != len(rows) and (
            request.expected_count is not None or len(rows) > MOST_WITHOUT_COUNT
        ):
            raise Refused(
                f"This would tag {len(rows)} mails, so nothing was changed. If that is meant,"
                f" give expectedCount {len(rows)}."
            )
        chosen = set(view.catalog.locations.id[selection.locations].tolist())
        by_account = defaultdict(list)
        for mail in view.reader.each_mail(rows):
            places = [place for place in mail.locations if place.id in chosen]
            accounts = {
                place.account
                for place in places
                if view.config.accounts[place.account].kind in WRITABLE
            }
            if not accounts:
                kind = view.config.accounts[places[0].account].kind
                raise Refused(
                    f"The account {places[0].account!r} ({kind}) has no tags, so nothing was"
                    " changed."
                )
            # An entry has a location in each of its folders, and they share its flags.
            entries = {(place.account, place.feed, place.key) for place in places}
            for place in mail.locations:
                if place.account in accounts and (place.account, place.feed, place.key) in entries:
                    by_account[place.account].append((mail.stored_id, place))
    return by_account, Tagged(len(rows), list(selection.notices))
