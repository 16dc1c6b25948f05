"""The parts that the results of several tools share."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from mailfathom.api.notices import is_too_old
from mailfathom.backends.registry import backend_for
from mailfathom.index.snapshot import Snapshot
from mailfathom.model.ids import thread_id
from mailfathom.model.location import FLAG_NAMES, Flag
from mailfathom.query.filter.selection import Selection
from mailfathom.query.located import LocatedMail

_FLAG_BITS = [flag.value for flag in FLAG_NAMES.values()]


@dataclass(frozen=True)
class RemoteFlags:
    seen: bool
    flagged: bool
    answered: bool
    draft: bool
    keywords: list[str]


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A mail without its body, and the place where it was found."""

    stored_email_id: str
    thread_id: str
    internet_message_id: str  # It has its angle brackets, or is empty.
    subject: str
    sender_address: str
    sender_display_name: str
    sent_via: str  # This is the address in From, where a list has put it in the author's place.
    to_addresses: list[str]  # These are the first three.
    to_count: int
    received_at: datetime | None
    attachment_names: list[str]
    picture_count: int = 0
    account_id: str
    folder_alias: str
    also_in: list[str]
    remote_flags: RemoteFlags
    remote_id: str
    is_partial: bool = False  # Only its headers and text were downloaded.
    link: str | None  # It opens the mail in the user's mail program.


@dataclass(frozen=True)
class FolderFreshness:
    account_id: str
    folder_alias: str
    synchronized_at: datetime | None
    is_stale: bool


@dataclass(frozen=True, kw_only=True)
class PagedResult:
    """One page of a list. Pass `next_cursor` as `cursor` to get the next."""

    total_count: int
    notices: list[str]
    cursors: list[str | None] = field(repr=False)  # Each goes on after the item in its position.

    @property
    def next_cursor(self) -> str | None:
        return self.cursors[-1] if self.cursors else None


def local_time(moment: int | None) -> datetime | None:
    """Return a time as the user's clock showed it, so that "yesterday evening" can be told."""
    return datetime.fromtimestamp(moment, UTC).astimezone() if moment else None


def summary_of(snapshot: Snapshot, located: LocatedMail) -> Summary:
    mail, location, folder, others = located
    backend = backend_for(snapshot.config.accounts[folder.account])
    seen, flagged, answered, draft = (bool(location.flags & bit) for bit in _FLAG_BITS)
    return Summary(
        stored_email_id=mail.stored_id,
        thread_id=thread_id(mail.thread),
        internet_message_id=f"<{mail.internet_id}>" if mail.internet_id else "",
        subject=mail.subject,
        sender_address=mail.sender.address,
        sender_display_name=mail.sender.name,
        sent_via=mail.via,
        to_addresses=[person.address or person.name for person in mail.first_to],
        to_count=mail.to_count,
        received_at=local_time(mail.received_at),
        attachment_names=mail.attachment_names,
        picture_count=mail.picture_count,
        account_id=folder.account,
        folder_alias=folder.path,
        also_in=[
            f.path if f.account == folder.account else f"{f.account}: {f.path}" for f in others
        ],
        remote_flags=RemoteFlags(seen, flagged, answered, draft, location.keywords),
        remote_id=location.remote_id,
        is_partial=bool(location.flags & Flag.PARTIAL.value),
        link=backend.link_to(mail.internet_id) if mail.internet_id else None,
    )


def freshness_of(snapshot: Snapshot, selection: Selection) -> list[FolderFreshness]:
    """Return the folders that were searched: stale ones first, then inboxes, then large ones."""

    def compute() -> list[FolderFreshness]:
        sizes = np.bincount(
            snapshot.locations.folder, minlength=max(snapshot.folders, default=0) + 1
        )
        folders = [snapshot.folders[id_] for id_ in selection.folders]
        is_stale = {f.id: bool(f.is_stale) or is_too_old(f.synced_at) for f in folders}
        folders.sort(key=lambda f: (not is_stale[f.id], f.role != "Inbox", -sizes[f.id], f.path))
        return [
            FolderFreshness(f.account, f.path, local_time(f.synced_at), is_stale[f.id])
            for f in folders
        ]

    hour = int(time.time() / 3600)  # A folder becomes stale without any write.
    return snapshot.until_any_write(("freshness", selection.folders, hour), compute)
