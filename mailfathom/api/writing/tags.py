"""Adds and removes tags at the source, and shows the change in the index at once."""

import re
from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mailfathom.api.writing.requests import TagRequest
from mailfathom.backends.common.writer import Change, Writer
from mailfathom.backends.registry import backend_for
from mailfathom.index.mirror.store import MirrorStore, place_of
from mailfathom.index.snapshot import Snapshot
from mailfathom.model.errors import MailFathomError, Refused, reason_for
from mailfathom.model.location import FLAG_NAMES, FLAG_TAGS, Flag, Location
from mailfathom.model.stored import StoredMail
from mailfathom.query.filter.selection import everything, select
from mailfathom.query.read import lookup
from mailfathom.workspace import Workspace

MOST_WITHOUT_COUNT = 500
_BATCH_SIZE = 200
_FLAGS = FLAG_NAMES | FLAG_TAGS | {"read": Flag.SEEN}
_HIDING = {"deleted", "delete", "trash", "trashed", "spam", "junk", "phishing", "killed"}


@dataclass
class Tagged:
    matched_count: int
    notices: list[str]
    changed_ids: set[str] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)  # It gives the reason for each id.


class _Target(NamedTuple):
    stored_id: str
    location: Location  # Its feed and key are the source's own, also for a remote account.


def tag(workspace: Workspace, request: TagRequest) -> Tagged:
    change = _change(request)
    with workspace.snapshot() as snapshot:
        by_account, result = _targets(snapshot, request)
        accounts = snapshot.config.accounts
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(
                closing(backend_for(accounts[name]).open_writer(name, accounts[name]))
            )
            for name in by_account
        }
        for writer in writers.values():  # All accounts are checked before any is changed.
            writer.check(change)
        for name, targets in by_account.items():
            _retag(workspace, writers[name], targets, change, result)
    return result


def _retag(
    workspace: Workspace, writer: Writer, targets: list[_Target], change: Change, result: Tagged
) -> None:
    """Change one account's mail in batches, and stop at the first batch that fails as a whole."""
    states = {location.id: writer.after(change, location) for _, location in targets}
    wanted = [
        t for t in targets if states[t.location.id] != (t.location.flags, t.location.keywords)
    ]
    for start in range(0, len(wanted), _BATCH_SIZE):
        batch = wanted[start : start + _BATCH_SIZE]
        try:
            failures = writer.retag([location for _, location in batch], change)
        except (MailFathomError, OSError) as error:
            result.failures |= {stored_id: reason_for(error) for stored_id, _ in wanted[start:]}
            return
        done = [target for target in batch if target.location.id not in failures]
        _record(workspace, [(location, *states[location.id]) for _, location in done])
        result.changed_ids |= {stored_id for stored_id, _ in done}
        for stored_id, location in batch:
            if location.id in failures:
                result.failures[stored_id] = failures[location.id]


def _record(workspace: Workspace, states: list[tuple[Location, int, list[str]]]) -> None:
    """Store the new flags and keywords locally, so that they show before the next sync."""
    if not states:
        return
    account = states[0][0].account
    if workspace.config.accounts[account].is_remote:
        with closing(MirrorStore(workspace.home, account)) as mirror, mirror.transaction():
            for location, flags, keywords in states:
                mirror.set_flags(location.feed, location.key, flags, keywords)
    with workspace.index.writer() as index:
        index.set_flags([(location.id, flags, keywords) for location, flags, keywords in states])


def _change(request: TagRequest) -> Change:
    """Sort the requested tags into the flags and the keywords to add and to remove."""
    # In both dictionaries, the key True holds what is added and False what is removed.
    flags = {True: 0, False: 0}
    keywords: dict[bool, list[str]] = {True: [], False: []}
    for is_added, tags in ((True, request.add), (False, request.remove)):
        for tag in map(str.strip, tags):
            name = tag.lower().lstrip("\\$")
            if name in _HIDING:
                raise Refused(f"The tag {tag!r} is refused, since it gets mail deleted or hidden.")
            if name == "unread":  # Adding "unread" removes the seen flag, and the reverse.
                flags[not is_added] |= Flag.SEEN.value
            elif name in _FLAGS:
                flags[is_added] |= _FLAGS[name].value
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


def _targets(snapshot: Snapshot, request: TagRequest) -> tuple[dict[str, list[_Target]], Tagged]:
    """Return what is to be changed in each account, and the result so far."""
    if request.stored_email_ids:
        selection = everything(snapshot)
        rows = list(
            dict.fromkeys(lookup.find(snapshot, id_).mail.row for id_ in request.stored_email_ids)
        )
    else:
        selection = select(snapshot, request)
        rows = np.flatnonzero(selection.messages).tolist()
    needs_count = request.expected_count is not None or len(rows) > MOST_WITHOUT_COUNT
    if needs_count and request.expected_count != len(rows):
        raise Refused(
            f"This would tag {len(rows)} mails, so nothing was changed. If that is meant,"
            f" give expectedCount {len(rows)}."
        )
    chosen = set(snapshot.locations.id[selection.locations].tolist())
    by_account = defaultdict(list)
    for mail in snapshot.messages.load_each(rows):
        for location in _taggable(snapshot, mail, chosen):
            if snapshot.config.accounts[location.account].is_remote:
                feed, key = place_of(location.key)
                location = location._replace(feed=feed, key=key)
            by_account[location.account].append(_Target(mail.stored_id, location))
    return by_account, Tagged(len(rows), list(selection.notices))


def _taggable(snapshot: Snapshot, mail: StoredMail, chosen: set[int]) -> list[Location]:
    """Return the locations of a mail to change, or refuse if none of its accounts has tags."""
    accounts = snapshot.config.accounts
    selected = [location for location in mail.locations if location.id in chosen]
    entries = {
        (p.account, p.feed, p.key) for p in selected if backend_for(accounts[p.account]).can_tag
    }
    if not entries:
        name = selected[0].account
        raise Refused(
            f"The account {name!r} ({accounts[name].kind}) has no tags, so nothing was changed."
        )
    # An entry has a location in each of its folders, and they all share its flags.
    return [p for p in mail.locations if (p.account, p.feed, p.key) in entries]
