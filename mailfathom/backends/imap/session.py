"""One connection to an IMAP server, which is opened when it is needed and then kept."""

import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from mailfathom.backends.common.remote import Unreachable
from mailfathom.backends.imap import protocol, replies
from mailfathom.backends.imap.connection import connect, disconnect
from mailfathom.model.account import Account
from mailfathom.model.errors import Interrupted

_MAX_BATCH_SIZE = 4000
_MOST_RECONNECTS = 24  # In one sync, this is enough to single out two damaged mails.
# After this many refusals in a row, the fault is the server's and not a mail's.
_MOST_REFUSALS = 60
_SECOND_TRY_SECONDS = 1.0
_LONGEST_SET = 7000  # RFC 7162 asks for command lines of under 8,192 characters.
_TRUSTED_SECONDS = 5  # A connection that was used this recently needs no check.


class Status(NamedTuple):
    """What the server says about a folder when it is opened."""

    validity: int
    next_uid: int
    exists: int
    modseq: int | None


class Session:
    def __init__(self, name: str, account: Account) -> None:
        self._name, self._account = name, account
        self._client: IMAPClient | None = None
        self._open: tuple[str, int] | None = None  # This is the folder and its UIDVALIDITY.
        self._reconnects = self._refusals = 0
        self._last_used = 0.0
        self.most_at_once = _MAX_BATCH_SIZE
        # Unless this is true, the server may show only a folder's newest mail.
        self.shows_all_mail = False
        self.refused: set[int] = set()  # The server has failed on these UIDs of the open folder.

    @property
    def client(self) -> IMAPClient:
        if not self._client:
            self._client = connect(self._name, self._account)
            self._open = None
            self._enable_extensions(self._client)
        self._last_used = time.monotonic()
        return self._client

    def _enable_extensions(self, client: IMAPClient) -> None:
        capabilities = [name.decode() for name in client.capabilities()]
        limits = [
            int(name.partition("=")[2]) for name in capabilities if name.startswith("MESSAGELIMIT=")
        ]
        self.most_at_once = min([_MAX_BATCH_SIZE, *limits])
        # Yahoo and AOL show more than 10,000 mails of a folder only with UIDONLY (RFC 9586).
        wanted = ["CONDSTORE", "UIDONLY"] if limits else ["CONDSTORE"]
        offered = [name for name in wanted if name in capabilities]
        enabled = client.enable(*offered) if offered and "ENABLE" in capabilities else []
        self.shows_all_mail = b"UIDONLY" in enabled

    def close(self) -> None:
        if self._client:
            disconnect(self._client)
            self._client = None

    def begin_sync(self) -> None:
        """Drop the connection if it has died since the last sync."""
        self._reconnects = self._refusals = 0
        if self._client and time.monotonic() - self._last_used > _TRUSTED_SECONDS:
            try:
                self._client.noop()
            except (IMAPClientError, OSError) as error:
                self.close()
                if replies.pause_asked_for(error):
                    raise

    def examine(self, folder: str) -> Status:
        """Open a folder read-only, and return its status."""
        client = self.client
        self._open = None  # If EXAMINE fails, no folder is open.
        found = client.select_folder(folder, readonly=True)
        self._open = (folder, found[b"UIDVALIDITY"])
        self.refused = set()
        return Status(
            found[b"UIDVALIDITY"],
            found.get(b"UIDNEXT", 0),
            found[b"EXISTS"],
            found.get(b"HIGHESTMODSEQ"),
        )

    def validity_of(self, folder: str) -> int:
        """Open a folder unless it is open, and return its UIDVALIDITY."""
        if self._open and self._open[0] == folder:
            return self._open[1]
        return self.examine(folder).validity

    def return_to(self, folder: str, validity: int) -> None:
        """Open a folder again, and raise Interrupted if its UIDVALIDITY has changed."""
        if self.validity_of(folder) != validity:
            raise Interrupted("A folder was replaced while it was being read.")

    def fetch_each(self, uids: Sequence[int], items: list[str]) -> Iterator[tuple[int, Any]]:
        """Yield these mails in the order of `uids`, without those that the server cannot give."""
        for start in range(0, len(uids), self.most_at_once):
            batch = uids[start : start + self.most_at_once]
            yield from self._fetch_batch(batch, items, is_first_try=True)

    def _fetch_batch(
        self, uids: Sequence[int], items: list[str], is_first_try: bool = False
    ) -> Iterator[tuple[int, Any]]:
        """Yield the mails of one batch, and halve the batch if the server refuses it.

        A server may refuse a whole batch for one damaged mail, and halving singles that mail out.
        """
        found: dict[int, Any] = {}
        try:
            for ranges in uid_sets(uids):
                found |= protocol.fetch(self.client, ranges, items)
        except IMAPClientError as error:
            self._recover(error)
            # The fault may be brief, so the whole batch gets a second try.
            if is_first_try and replies.pause_asked_for(error):
                time.sleep(_SECOND_TRY_SECONDS)
                self.client.noop()  # In an outage NOOP fails too, which ends the fetch.
                yield from self._fetch_batch(uids, items)
            elif len(uids) == 1:
                self.refused.update(uids)
            else:
                yield from self._fetch_batch(uids[: len(uids) // 2], items)
                yield from self._fetch_batch(uids[len(uids) // 2 :], items)
        else:
            self._refusals = 0
            yield from ((uid, found.pop(uid)) for uid in uids if uid in found)

    def _recover(self, error: IMAPClientError) -> None:
        """Reconnect if the connection was lost, or raise the error if a retry would not help."""
        self._refusals += 1
        has_tried_enough = self._reconnects >= _MOST_RECONNECTS or self._refusals > _MOST_REFUSALS
        if has_tried_enough or not replies.may_be_about_one_mail(error):
            raise error
        if isinstance(error, IMAPClientAbortError):
            self._reconnects += 1
            was_open, refused = self._open, self.refused
            self.close()
            self._open = None
            try:
                if was_open:
                    self.return_to(*was_open)
            except Unreachable:
                raise error from None
            self.refused = refused


def uid_sets(uids: Sequence[int]) -> Iterator[str]:
    """Yield UIDs as ranges, such as "1:5,9", each set short enough for a command line."""
    ranges: list[str] = []
    length = 0
    # Consecutive UIDs all differ from their positions in the list by the same amount.
    for _, group in groupby(enumerate(sorted(uids)), lambda pair: pair[1] - pair[0]):
        run = [uid for _, uid in group]
        ranges.append(f"{run[0]}:{run[-1]}" if len(run) > 1 else str(run[0]))
        length += len(ranges[-1]) + 1
        if length > _LONGEST_SET:
            yield ",".join(ranges)
            ranges, length = [], 0
    if ranges:
        yield ",".join(ranges)
