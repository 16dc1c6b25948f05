"""What Mail's own databases add to the files: flags, Gmail labels and account names."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import apsw

from mailfathom.backends.applemail.emlx import flags_of
from mailfathom.model.errors import SourceUnavailable
from mailfathom.model.location import Flag
from mailfathom.text.invisible import one_line


class Mailbox(NamedTuple):
    account: str  # This is the account's UUID, in upper case.
    path: str


class Envelope(NamedTuple):
    flags: int
    arrived_at: int | None
    labels: tuple[Mailbox, ...]


def _open(path: Path) -> closing[apsw.Connection]:
    """Open a database without writing a byte. `immutable` would miss what is still in the WAL."""
    has_wal, has_shm = Path(f"{path}-wal").exists(), Path(f"{path}-shm").exists()
    mode = f"mode=ro&readonly_shm={has_shm:d}" if has_wal else "immutable=1"
    connection = apsw.Connection(
        f"{path.as_uri()}?{mode}", apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    )
    connection.set_busy_timeout(5000)
    return closing(connection)


def _select(db: apsw.Connection, table: str, *columns: str) -> Iterator[Any]:
    """Return a table's rows, with NULL for a missing column, and no rows for a missing table.

    Tables and columns come and go with the versions of macOS.
    """
    present = {row[1].lower() for row in db.execute(f"PRAGMA table_info({table})")}
    if not present:
        return iter(())
    present.add("rowid")
    chosen = ", ".join(name if name.lower() in present else "NULL" for name in columns)
    return db.execute(f"SELECT {chosen} FROM {table}")


def envelopes(version: Path) -> dict[Mailbox, dict[str, Envelope]]:
    """Return the envelopes of each mailbox, by the number in the name of the mail's file."""
    path = version / "MailData" / "Envelope Index"
    if not path.exists():
        return {}
    try:
        with _open(path) as db:
            db.execute("BEGIN")
            return _read_envelopes(db)
    except apsw.Error as error:
        raise SourceUnavailable(
            f"Mail's Envelope Index cannot be read ({type(error).__name__})."
        ) from None


def _read_envelopes(db: apsw.Connection) -> dict[Mailbox, dict[str, Envelope]]:
    mailboxes = {
        row: _mailbox_at(url) for row, url in _select(db, "mailboxes", "rowid", "url") if url
    }
    labels: dict[int, tuple[Mailbox, ...]] = defaultdict(tuple)
    for message, mailbox in _select(db, "labels", "message_id", "mailbox_id"):
        if mailbox in mailboxes:
            labels[message] += (mailboxes[mailbox],)
    found: dict[Mailbox, dict[str, Envelope]] = {mailbox: {} for mailbox in mailboxes.values()}
    messages = _select(
        db, "messages", "rowid", "mailbox", "flags", "read", "flagged", "deleted", "date_received"
    )
    for row, mailbox, bits, read, flagged, deleted, arrived_at in messages:
        if mailbox in mailboxes:
            flags = _flags(bits, read, flagged, deleted)
            found[mailboxes[mailbox]][str(row)] = Envelope(flags, arrived_at, labels.get(row, ()))
    return found


def _mailbox_at(url: str) -> Mailbox:
    parts = urlsplit(url)
    return Mailbox(parts.netloc.upper(), one_line(unquote(parts.path).strip("/")))


@lru_cache(maxsize=1024)
def _flags(bits: int | None, read: int | None, flagged: int | None, deleted: int | None) -> int:
    """Return a mail's flags. Where a flag has a column of its own, that overrides its bit."""
    flags = flags_of(bits or 0)
    for flag, value in ((Flag.SEEN, read), (Flag.FLAGGED, flagged), (Flag.DELETED, deleted)):
        if value:
            flags |= flag.value
        elif value is not None:
            flags &= ~flag.value
    return flags


class MailAccount(NamedTuple):
    name: str
    login: str


def accounts(version: Path) -> dict[str, MailAccount]:
    """Return the accounts by upper-case UUID. One at iCloud or Google is named after its parent."""
    path = version.parent.parent / "Accounts" / "Accounts4.sqlite"
    columns = "Z_PK", "ZIDENTIFIER", "ZPARENTACCOUNT", "ZACCOUNTDESCRIPTION", "ZUSERNAME"
    rows = []
    with suppress(apsw.Error, OSError), _open(path) as db:
        rows = list(_select(db, "ZACCOUNT", *columns))
    names_by_id = {id_: (description, user) for id_, _, _, description, user in rows}
    found = {}
    for _, uuid, parent, description, user in rows:
        parent_description, parent_user = names_by_id.get(parent, (None, None))
        login = one_line(user or parent_user or "")
        if uuid:
            name = one_line(description or parent_description or login)
            found[uuid.upper()] = MailAccount(name, login)
    return found
