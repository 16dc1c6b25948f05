"""Reads an IMAP account. It uses only EXAMINE and BODY.PEEK, so that no flag changes."""

import json
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import count
from threading import Event
from typing import Any, NamedTuple

from imapclient import imap_utf7

from mailfathom.backends.common.remote import Remote
from mailfathom.backends.common.source import Changes, Page
from mailfathom.backends.imap import large, protocol
from mailfathom.backends.imap.folders import Mailbox, list_mailboxes, meaning
from mailfathom.backends.imap.idle import idle
from mailfathom.backends.imap.replies import translating
from mailfathom.backends.imap.session import Session, Status
from mailfathom.model.account import Account
from mailfathom.model.errors import Interrupted, SourceUnavailable
from mailfathom.model.location import Entry, Flag, Folder
from mailfathom.text.invisible import one_line

_POLL_SECONDS = 120
_WINDOW = 10_000  # Yahoo and AOL show only this many of a folder's newest mails.
# If a listing is incomplete, at most this many missing mails are checked one by one.
_MAX_EXISTENCE_CHECKS = 200
_GMAIL_DAILY_BYTES = 2400 * 1000 * 1000  # Gmail locks an account out at 2,500 MB a day.
_GMAIL_LABELS = {
    "\\Inbox": "Inbox",
    "\\Sent": "Sent",
    "\\Draft": "Drafts",
    "\\Starred": "Flagged",
    "\\Important": "Important",
}
_IDENTIFYING_HEADERS = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID DATE FROM TO SUBJECT)]"
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()


class _Cursor(NamedTuple):
    validity: int
    folders: str  # This is a hash of everything that decides which folders an entry names.
    next_uid: int
    exists: int
    modseq: int | None
    # These are the number of UIDs in the last listing, and the lowest of them.
    listed: int = 0
    lowest: int = 0


class Imap(Remote):
    def __init__(self, name: str, account: Account) -> None:
        self._account, self._session = account, Session(name, account)
        self._mailboxes: dict[str, Mailbox] = {}
        # This caches each folder's status for the current sync.
        self._statuses: dict[str, Status] = {}
        # This maps a mail's identifying headers to the excluded label that it has.
        self._excluded_labels: dict[bytes, Folder] = {}
        self._is_gmail = False
        self._unlabelled = 0  # This counts the mails left out because their labels are unknown.

    def close(self) -> None:
        self._session.close()

    def feeds(self) -> list[str]:
        self._statuses, self._unlabelled = {}, 0
        with translating("list the folders"):
            self._session.begin_sync()
            self._mailboxes = {m.name: m for m in list_mailboxes(self._session.client)}
            self._is_gmail = self._session.client.has_capability("X-GM-EXT-1")
        with translating("list an excluded label"):
            self._excluded_labels = dict(self._read_excluded_labels())
        self.daily_bytes = _GMAIL_DAILY_BYTES if self._is_gmail else None
        wanted = [
            m for m in self._mailboxes.values() if m.can_be_opened and not self._is_excluded(m)
        ]
        if self._is_gmail and any(m.folder.role == "All" for m in wanted):
            # Every other Gmail folder appears as a label on the mail in All Mail.
            return [m.name for m in wanted if m.folder.role in ("All", "Junk", "Trash")]
        # A view would show the mail of an excluded folder too.
        return [m.name for m in wanted if not (m.is_view and self._account.exclude_folders)]

    def _is_excluded(self, mailbox: Mailbox) -> bool:
        return self._account.excludes(mailbox.folder.path)

    def _read_excluded_labels(self) -> Iterator[tuple[bytes, Folder]]:
        """Yield the identifying headers of each mail under an excluded Proton label, and the label.

        Proton shows a label as a folder, and does not report it on the mail that has it.
        """
        for mailbox in self._mailboxes.values():
            if (
                mailbox.is_label
                and self._is_excluded(mailbox)
                and self._status(mailbox.name).exists
            ):
                for data in protocol.fetch_all(
                    self._session.client, [_IDENTIFYING_HEADERS]
                ).values():
                    yield _headers_of(data), mailbox.folder

    def _status(self, name: str) -> Status:
        if name not in self._statuses:
            with translating("open a folder"):
                self._statuses[name] = self._session.examine(name)
        return self._statuses[name]

    def _excluded_statuses(self) -> list[Status]:
        statuses = []
        for mailbox in filter(self._is_excluded, self._mailboxes.values()):
            with suppress(SourceUnavailable):
                statuses.append(self._status(mailbox.name))
        return statuses

    def identities(self) -> dict[str, str]:
        self._excluded_statuses()  # This adds the excluded folders to `_statuses`.
        return {
            self._mailboxes[name].folder.path: str(s.validity) for name, s in self._statuses.items()
        }

    def holds_excluded_mail(self) -> bool:
        return any(status.exists for status in self._excluded_statuses())

    def notices(self) -> list[str]:
        notices = [
            f"The server shows exactly {_WINDOW:,} mails in {mailbox.folder.path!r}, so it probably"
            " hides older ones there. Move those to other folders to have them indexed."
            for name, mailbox in self._mailboxes.items()
            if name in self._statuses
            and not self._is_excluded(mailbox)
            and self._is_truncated(self._statuses[name].exists)
        ]
        if self._unlabelled:
            notices.append(
                f"The server fails to name the labels of {self._unlabelled:,} of its mails, so"
                " they are left out."
            )
        return notices + [
            f"The folder {mailbox.folder.path!r} is not read, since its name holds a tab or another"
            " control character. Rename it."
            for mailbox in self._mailboxes.values()
            if not mailbox.can_be_opened and not self._is_excluded(mailbox)
        ]

    def _is_truncated(self, exists: int) -> bool:
        """Tell whether the server probably hides older mail in a folder of this size."""
        return exists == _WINDOW and not self._session.shows_all_mail

    def wait(self, woken: Event) -> None:
        """Wait for a change in the inbox, on the connection that the syncs use."""
        try:
            with translating("watch the inbox"):
                if self._session.client.has_capability("IDLE"):
                    # Mail may have come since the sync looked at the inbox.
                    now = self._session.examine("INBOX")
                    if now == self._statuses.get("INBOX", now):
                        idle(self._session.client, woken, _POLL_SECONDS)
                    return
        except Interrupted:
            self._session.close()
            woken.wait(1)  # The next sync logs in again, or reports why it cannot.
            return
        except SourceUnavailable:
            pass
        woken.wait(_POLL_SECONDS)

    def changes(self, feed: str, cursor: str | None) -> Changes:
        folders = [mailbox.folder for mailbox in self._mailboxes.values()]
        status = self._status(feed)
        layout = (
            folders if self._is_gmail else (self._mailboxes[feed], sorted(self._excluded_labels))
        )
        layout_hash = sha256(repr(layout).encode()).hexdigest()[:16]
        now = _Cursor(status.validity, layout_hash, status.next_uid, status.exists, status.modseq)
        before = _Cursor(*json.loads(cursor)) if cursor else None
        was_complete = before and (before.listed >= now.exists or self._account.since)
        # The first five fields describe the folder. Without a modseq, they miss changed flags.
        if before and was_complete and before[:5] == now[:5] and now.modseq:
            return Changes(folders)
        if not now.exists:
            return Changes(folders, [Page(cursor=json.dumps(now), ends_listing=True)])
        is_same_folder = before and (before.validity, before.folders) == (now.validity, now.folders)
        if not (before and is_same_folder and before.next_uid):
            return Changes(folders, self._pages(feed, None, now), now.exists)
        total = min(now.exists, now.next_uid - before.next_uid)
        return Changes(folders, self._pages(feed, before, now), total)

    def _pages(self, feed: str, before: _Cursor | None, now: _Cursor) -> Iterator[Page]:
        with translating("list a folder"):
            self._session.return_to(feed, now.validity)
            changed, uids = self._flags_and_uids(before, now)
            # Mail whose flags alone have changed needs only an update. But on Gmail a change may
            # bring a mail out of an excluded label, and so it is listed as if it were new.
            first_new = before.next_uid if before and not _shows_more(uids, before) else 0
            new = [uid for uid in uids if uid >= first_new or (self._is_gmail and uid in changed)]
            old = changed.keys() & set(uids).difference(new)
            restated = [self._entry(feed, now.validity, uid, changed[uid]) for uid in sorted(old)]
            new.reverse()  # The newest mail goes first.
            for start in range(0, len(new), self._session.most_at_once):
                asked = new[start : start + self._session.most_at_once]
                entries, unanswered = self._describe(feed, now.validity, asked)
                yield Page(entries)
                # The cursor stays at the first unanswered UID, so that the next sync asks again.
                now = now._replace(next_uid=min([now.next_uid, *unanswered]))
        listed = bisect_left(uids, now.next_uid)
        yield Page(
            restated,
            cursor=json.dumps(now._replace(listed=listed, lowest=min(uids, default=0))),
            unchanged=[f"{now.validity}:{uid}" for uid in uids],
            ends_listing=True,
            covers=self._coverage(feed, uids, now),
        )

    @property
    def _state_items(self) -> list[str]:
        return ["FLAGS", "X-GM-LABELS"] if self._is_gmail else ["FLAGS"]

    def _flags_and_uids(
        self, before: _Cursor | None, now: _Cursor
    ) -> tuple[dict[int, Any], list[int]]:
        """Return the flags of the mail that may have changed, and the UIDs of all mail."""
        client, changed = self._session.client, {}
        if before:
            modseq = before.modseq if now.modseq else None
            changed = protocol.fetch_all(client, self._state_items, modseq)
            if not modseq:
                return changed, sorted(changed)
        # CONDSTORE reports no expunges, so all UIDs are listed to find the deleted mail.
        day = self._account.since
        criteria = f"SINCE {day.day}-{_MONTHS[day.month - 1]}-{day.year}" if day else "ALL"
        return changed, protocol.search(client, criteria)

    def _coverage(self, feed: str, uids: list[int], now: _Cursor) -> Callable[[str], bool] | None:
        """Return a test of whether a mail that the listing lacks is really gone.

        Return None if the listing is complete, so that every such mail is gone.
        """
        is_short = len(uids) < now.exists and not self._account.since
        if not is_short and not self._is_truncated(now.exists):
            return None
        lowest_shown = min(uids, default=now.next_uid) if self._is_truncated(now.exists) else 0
        checks = count(1)

        def is_gone(key: str) -> bool:
            validity, uid = map(int, key.split(":"))
            if validity != now.validity:
                return True
            if is_short and uid >= lowest_shown:
                return next(checks) <= _MAX_EXISTENCE_CHECKS and not self._exists(
                    feed, validity, uid
                )
            return uid >= lowest_shown

        return is_gone

    def _exists(self, feed: str, validity: int, uid: int) -> bool:
        with translating("list a folder"):
            self._session.return_to(feed, validity)
            return uid in protocol.fetch(self._session.client, str(uid), ["FLAGS"])

    def _describe(self, feed: str, validity: int, uids: list[int]) -> tuple[list[Entry], set[int]]:
        """Return an entry for each mail, and the UIDs for which the server gave no answer."""
        self._session.return_to(feed, validity)
        naming = "X-GM-MSGID" if self._is_gmail else _IDENTIFYING_HEADERS
        items = [*self._state_items, "INTERNALDATE", "RFC822.SIZE", naming]
        found = {uid: d for uid, d in self._session.fetch_each(uids, items) if b"RFC822.SIZE" in d}
        unanswered = set(uids) - found.keys()
        # A mail that the server fails on is still listed, so that it is counted as not delivered.
        # It is left out if it may have an excluded label, since its labels are unknown.
        refused = unanswered & self._session.refused
        if self._excluded_labels or (self._is_gmail and self._account.exclude_folders):
            self._unlabelled += len(refused)
        else:
            found |= {uid: {b"RFC822.SIZE": 0} for uid in refused}
        return [self._entry(feed, validity, uid, data) for uid, data in found.items()], unanswered

    def _entry(self, feed: str, validity: int, uid: int, data: dict[bytes, Any]) -> Entry:
        """Return the entry for a FETCH response.

        If the response has no size, the entry has no stamp and only updates flags and folders.
        """
        flags, keywords = meaning(data.get(b"FLAGS", ()))
        own = self._mailboxes[feed].folder
        fields = _headers_of(data)
        labels = self._labels(data.get(b"X-GM-LABELS", ()))
        keywords += tuple(label.path for label in labels if not label.role)
        if own.role in ("Junk", "Trash"):  # In Junk and Trash, only an excluded label still counts.
            labels = [label for label in labels if self._account.excludes(label.path)]
        if fields and fields in self._excluded_labels:
            labels.append(self._excluded_labels[fields])
        folders = tuple(dict.fromkeys((own, *labels)))
        size = data.get(b"RFC822.SIZE")
        entry = Entry(f"{validity}:{uid}", "", folders, size or 0, flags, keywords)
        if size is None:
            return entry
        arrived_at = int(data[b"INTERNALDATE"].timestamp()) if data.get(b"INTERNALDATE") else None
        # The headers, size and arrival time survive a move, so a moved mail keeps its stamp.
        # Without a Message-ID they are not distinctive enough, and the location is used.
        name = (fields, size, arrived_at) if b"message-id:" in fields.lower() else (feed, entry.key)
        stamp = sha256(repr(data.get(b"X-GM-MSGID", name)).encode()).hexdigest()[:24]
        return entry._replace(stamp=stamp, arrived_at=arrived_at)

    def _labels(self, labels: Sequence[Any]) -> list[Folder]:
        """Return the folders that Gmail's labels stand for."""
        folders = []
        for label in labels:
            name = imap_utf7.decode(label) if isinstance(label, bytes) else str(label)
            if role := _GMAIL_LABELS.get(name):
                with_role = (m.folder for m in self._mailboxes.values() if m.folder.role == role)
                folders.append(next(with_role, Folder(role, role)))
            elif name in self._mailboxes:
                folders.append(self._mailboxes[name].folder)
            elif not name.startswith("\\"):
                folders.append(Folder(one_line(name)))
        return folders

    def download(self, feed: str, entries: Sequence[Entry]) -> Iterator[tuple[Entry, bytes]]:
        with translating("send mail from a folder"):
            # Under another UIDVALIDITY, the same UID is another mail.
            prefix = f"{self._session.validity_of(feed)}:"
            by_uid = {
                int(e.key.removeprefix(prefix)): e for e in entries if e.key.startswith(prefix)
            }
            whole = [uid for uid, entry in by_uid.items() if not entry.flags & Flag.PARTIAL]
            for uid, data in self._session.fetch_each(whole, ["BODY.PEEK[]"]):
                # An empty body counts as a download only if the mail's size is zero.
                if data.get(b"BODY[]") or (b"BODY[]" in data and not by_uid[uid].size):
                    yield by_uid[uid], data[b"BODY[]"] or b""
        for uid in by_uid.keys() - whole:
            with translating("send a large mail"):
                if outline := large.outline(self._session, uid):
                    yield by_uid[uid], outline


def _shows_more(uids: list[int], before: _Cursor) -> bool:
    """Tell whether old mail has come into view, as it does when a server's window moves back."""
    old = bisect_left(uids, before.next_uid)
    return old > before.listed or (old > 0 and uids[0] < before.lowest)


def _headers_of(data: dict[bytes, Any]) -> bytes:
    """Return the headers that identify a mail, or b"" if they were not fetched."""
    return next((value or b"" for name, value in data.items() if name.startswith(b"BODY[")), b"")
