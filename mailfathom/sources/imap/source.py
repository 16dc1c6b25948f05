"""An IMAP account as a source. It only ever EXAMINEs and PEEKs, so no flag changes."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from hashlib import sha256
from itertools import groupby
from typing import Any, NamedTuple

from imapclient import IMAPClient, imap_utf7
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError
from imapclient.response_parser import parse_fetch_response

from mailfathom.config.settings import Account
from mailfathom.errors import Interrupted, SourceUnavailable
from mailfathom.mail.invisible import one_line
from mailfathom.sources.imap import large
from mailfathom.sources.imap.connection import connect, disconnect, is_busy, translating
from mailfathom.sources.imap.folders import Mailbox, list_mailboxes, meaning
from mailfathom.sources.imap.idle import idling
from mailfathom.sources.remote import Remote, Unreachable
from mailfathom.sources.source import Changes, Entry, Flag, Folder, Page

_LISTED_AT_ONCE = 4000
_MOST_RECONNECTS = 24  # in one sync: enough to single out two damaged mails
_LONGEST_SET = 7000  # characters; RFC 7162 asks for command lines under 8192
_GMAIL_DAILY_BYTES = 2400 * 1000 * 1000  # it locks an account out at 2,500 MB
_GMAIL_LABELS = {
    "\\Inbox": "Inbox",
    "\\Sent": "Sent",
    "\\Draft": "Drafts",
    "\\Starred": "Flagged",
    "\\Important": "Important",
}
_NAMING_FIELDS = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID DATE FROM TO SUBJECT)]"


class _Cursor(NamedTuple):
    validity: int
    folders: str  # a hash of their names and roles
    next_uid: int
    exists: int
    modseq: int | None


class Imap(Remote):
    poll_seconds = 120.0

    def __init__(self, name: str, account: Account) -> None:
        self._name, self._account = name, account
        self._mailboxes: dict[str, Mailbox] = {}
        self._is_gmail = False
        self._reconnects = 0
        self._examined: tuple[str, int] | None = None

    @cached_property
    def client(self) -> IMAPClient:
        return connect(self._name, self._account)

    def close(self) -> None:
        if "client" in vars(self):
            disconnect(self.client)

    def watch(self, wake: Callable[[], None]) -> AbstractContextManager[object]:
        return idling(self._name, self._account, wake)

    def feeds(self) -> list[str]:
        with translating("list the folders"):
            self._mailboxes = {mailbox.name: mailbox for mailbox in list_mailboxes(self.client)}
            self._is_gmail = self.client.has_capability("X-GM-EXT-1")
            if all(map(self.client.has_capability, ("CONDSTORE", "ENABLE"))):
                self.client.enable("CONDSTORE")
        self.daily_bytes = _GMAIL_DAILY_BYTES if self._is_gmail else None
        account = self._account
        wanted = {
            m.name: m for m in self._mailboxes.values() if not account.excludes(m.folder.path)
        }
        if self._is_gmail and any(m.folder.role == "All" for m in wanted.values()):
            # Every other folder is a label in there.
            return [name for name, m in wanted.items() if m.folder.role in ("All", "Junk", "Trash")]
        # A view would show the mail of an excluded folder too.
        return [name for name, m in wanted.items() if not (m.is_view and account.exclude_folders)]

    def _examine(self, feed: str) -> dict[bytes, Any]:
        self._examined = None
        status: dict[bytes, Any] = self.client.select_folder(feed, readonly=True)
        self._examined = feed, status[b"UIDVALIDITY"]
        return status

    def _return_to(self, feed: str, validity: int) -> None:
        if self._examined != (feed, validity) and self._examine(feed)[b"UIDVALIDITY"] != validity:
            raise Interrupted("A folder was replaced while it was being read.")

    def changes(self, feed: str, cursor: str | None) -> Changes:
        folders = [mailbox.folder for mailbox in self._mailboxes.values()]
        with translating("open a folder"):
            status = self._examine(feed)
        names = sha256(
            repr(folders if self._is_gmail else self._mailboxes[feed]).encode()
        ).hexdigest()[:16]
        now = _Cursor(
            status[b"UIDVALIDITY"],
            names,
            status.get(b"UIDNEXT", 0),
            status[b"EXISTS"],
            status.get(b"HIGHESTMODSEQ"),
        )
        before = _Cursor(*json.loads(cursor)) if cursor else None
        if before == now and now.modseq:
            return Changes(folders)
        if not now.exists:
            return Changes(folders, [Page(cursor=json.dumps(now), ends_listing=True)])
        before = before if before and before[:2] == now[:2] and before.next_uid else None
        return Changes(
            folders,
            self._pages(feed, before, now),
            min(now.exists, now.next_uid - before.next_uid) if before else now.exists,
        )

    def _pages(self, feed: str, before: _Cursor | None, now: _Cursor) -> Iterator[Page]:
        with translating("list a folder"):
            self._return_to(feed, now.validity)
            states = ["FLAGS", *["X-GM-LABELS"] * self._is_gmail]
            changed: dict[int, Any] = {}
            if before:
                modifiers = (
                    [f"CHANGEDSINCE {before.modseq}"] if before.modseq and now.modseq else None
                )
                changed = self._fetch("1:*", states, modifiers)
            # CONDSTORE reports no expunges, so the UIDs are compared.
            since = ["SINCE", self._account.since] if self._account.since else ["ALL"]
            uids = sorted(changed) if before and not modifiers else self.client.search(since)
            # Mail whose flags alone have changed is restated. But on Gmail a change may bring a
            # mail out of an excluded label, and so it is listed as if it were new.
            first_new = before.next_uid if before else 0
            old = set() if self._is_gmail else {uid for uid in changed if uid < first_new}
            restated = [
                self._entry(feed, now.validity, uid, changed[uid]) for uid in uids if uid in old
            ]
            new = sorted(
                (u for u in uids if u >= first_new or (u in changed and u not in old)), reverse=True
            )
            naming = "X-GM-MSGID" if self._is_gmail else _NAMING_FIELDS
            for start in range(0, len(new), _LISTED_AT_ONCE):
                self._return_to(feed, now.validity)
                asked = new[start : start + _LISTED_AT_ONCE]
                answers = self._fetch_each(asked, [*states, "INTERNALDATE", "RFC822.SIZE", naming])
                found = {uid: data for uid, data in answers if b"RFC822.SIZE" in data}
                yield Page(
                    [self._entry(feed, now.validity, uid, data) for uid, data in found.items()]
                )
                # What went unanswered is new next time too.
                now = now._replace(next_uid=min([now.next_uid, *(set(asked) - found.keys())]))
            yield Page(
                restated,
                (),
                json.dumps(now),
                [f"{now.validity}:{uid}" for uid in uids],
                ends_listing=True,
            )

    def _fetch(
        self, uids: str, items: list[str], modifiers: list[str] | None = None
    ) -> dict[int, Any]:
        """IMAPClient.fetch takes no ranges, and lists of UIDs would make lines too long."""
        arguments = [f"({' '.join(items)})", *([f"({' '.join(modifiers)})"] if modifiers else [])]
        status, lines = self.client._imap.uid("FETCH", uids, *arguments)
        if status != "OK":
            raise IMAPClientError(repr(lines))
        return dict(parse_fetch_response(lines, normalise_times=False))

    def _fetch_each(self, uids: Sequence[int], items: list[str]) -> Iterator[tuple[int, Any]]:
        """In the order of `uids`, without those that the server cannot give.

        For one damaged mail a server may refuse a whole batch, or hang up, so a batch that fails
        is halved until that mail is alone.
        """
        found: dict[int, Any] = {}
        try:
            for ranges in uid_sets(uids):
                found |= self._fetch(ranges, items)
        except IMAPClientError as error:
            if is_busy(error) or self._reconnects >= _MOST_RECONNECTS:
                raise
            if isinstance(error, IMAPClientAbortError):
                self._reconnect()
            for half in (uids[: len(uids) // 2], uids[len(uids) // 2 :]) if len(uids) > 1 else ():
                yield from self._fetch_each(half, items)
        else:
            yield from ((uid, found.pop(uid)) for uid in uids if uid in found)

    def _reconnect(self) -> None:
        self._reconnects += 1
        self.close()
        try:
            self.client = connect(self._name, self._account)
        except Unreachable:
            raise IMAPClientAbortError from None
        if examined := self._examined:
            self._examined = None
            self._return_to(*examined)

    def _entry(self, feed: str, validity: int, uid: int, data: dict[bytes, Any]) -> Entry:
        """Without a size it only restates flags and folders, and has no stamp."""
        flags, keywords = meaning(data.get(b"FLAGS", ()))
        own = self._mailboxes[feed].folder
        labels = self._labels(data.get(b"X-GM-LABELS", ()))
        is_binned = own.role in ("Junk", "Trash")  # then only an excluded label still counts
        folders = tuple(
            dict.fromkeys(
                (own, *(f for f in labels if not is_binned or self._account.excludes(f.path)))
            )
        )
        keywords += tuple(label.path for label in labels if not label.role)
        entry = Entry(
            f"{validity}:{uid}", "", folders, data.get(b"RFC822.SIZE", 0), flags, keywords
        )
        if b"RFC822.SIZE" not in data:
            return entry
        arrived_at = int(data[b"INTERNALDATE"].timestamp()) if data.get(b"INTERNALDATE") else None
        # A move keeps these. Without a Message-ID they are too little to go by.
        fields = next(
            (value or b"" for name, value in data.items() if name.startswith(b"BODY[")), b""
        )
        name = (
            (fields, entry.size, arrived_at)
            if b"message-id:" in fields.lower()
            else (feed, entry.key)
        )
        stamp = sha256(repr(data.get(b"X-GM-MSGID", name)).encode()).hexdigest()[:24]
        return entry._replace(stamp=stamp, arrived_at=arrived_at)

    def _labels(self, labels: Sequence[Any]) -> list[Folder]:
        by_role = {mailbox.folder.role: mailbox.folder for mailbox in self._mailboxes.values()}
        folders = []
        for label in labels:
            name = imap_utf7.decode(label) if isinstance(label, bytes) else str(label)
            if role := _GMAIL_LABELS.get(name):
                folders.append(by_role.get(role, Folder(role, role)))
            elif not name.startswith("\\"):
                folders.append(
                    self._mailboxes[name].folder
                    if name in self._mailboxes
                    else Folder(one_line(name))
                )
        return folders

    def download(self, feed: str, entries: Sequence[Entry]) -> Iterator[tuple[Entry, bytes]]:
        with translating("send mail from a folder"):
            is_open = self._examined and self._examined[0] == feed
            validity = (
                self._examined[1]
                if is_open and self._examined
                else self._examine(feed)[b"UIDVALIDITY"]
            )
            # Under another UIDVALIDITY the same UID is another mail.
            by_uid = {
                int(e.key.partition(":")[2]): e for e in entries if e.key.startswith(f"{validity}:")
            }
            whole = [uid for uid, entry in by_uid.items() if not entry.flags & Flag.PARTIAL]
            for uid, data in self._fetch_each(whole, ["BODY.PEEK[]"]):
                # An answer without a body is no finished download.
                if data.get(b"BODY[]") or not by_uid[uid].size:
                    yield by_uid[uid], data.get(b"BODY[]") or b""
        for uid in by_uid.keys() - whole:
            with suppress(SourceUnavailable), translating("send a large mail"):
                if outline := large.outline(self.client, uid):
                    yield by_uid[uid], outline


def uid_sets(uids: Sequence[int]) -> Iterator[str]:
    """UIDs as ranges, such as "1:5,9", each set short enough for a command line."""
    ranges: list[str] = []
    length = 0
    for _, group in groupby(enumerate(sorted(uids)), lambda pair: pair[1] - pair[0]):
        run = [uid for _, uid in group]
        ranges.append(f"{run[0]}:{run[-1]}" if len(run) > 1 else str(run[0]))
        if (length := length + len(ranges[-1]) + 1) > _LONGEST_SET:
            yield ",".join(ranges)
            ranges, length = [], 0
    if ranges:
        yield ",".join(ranges)
