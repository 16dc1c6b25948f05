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
    account: str  # its UUID, in upper case
    path: str


class Envelope(NamedTuple):
    flags: int
    arrived_at: int | None
    labels: tuple[Mailbox, ...]


def _open(path: Path) -> closing[apsw.Connection]:
    """Without writing a byte. `immutable` alone would miss what is still in the log."""
    has_log, has_map = (Path(f"{path}-{suffix}").exists() for suffix in ("wal", "shm"))
    mode = f"mode=ro&readonly_shm={has_map:d}" if has_log else "immutable=1"
    connection = apsw.Connection(
        f"{path.as_uri()}?{mode}", apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    )
    connection.set_busy_timeout(5000)
    return closing(connection)


def _select(db: apsw.Connection, table: str, *columns: str) -> Iterator[Any]:
    """Columns come and go with macOS. One that is missing reads as NULL, a table as empty."""
    present = {row[1].lower() for row in db.execute(f"PRAGMA table_info({table})")}
    chosen = ", ".join(name if name.lower() in {*present, "rowid"} else "NULL" for name in columns)
    return db.execute(f"SELECT {chosen} FROM {table}") if present else iter(())


def envelopes(version: Path) -> dict[Mailbox, dict[str, Envelope]]:
    """For each mailbox, its mail by the number in the file's name."""
    if not (path := version / "MailData" / "Envelope Index").exists():
        return {}
    try:
        with _open(path) as db:
            db.execute("BEGIN")
            urls = (
                (row, urlsplit(url)) for row, url in _select(db, "mailboxes", "rowid", "url") if url
            )
            mailboxes = {
                row: Mailbox(url.netloc.upper(), one_line(unquote(url.path).strip("/")))
                for row, url in urls
            }
            labels: dict[int, tuple[Mailbox, ...]] = defaultdict(tuple)
            for message, mailbox in _select(db, "labels", "message_id", "mailbox_id"):
                labels[message] += (mailboxes[mailbox],) if mailbox in mailboxes else ()
            found: dict[Mailbox, dict[str, Envelope]] = {
                mailbox: {} for mailbox in mailboxes.values()
            }
            columns = "rowid", "mailbox", "flags", "read", "flagged", "deleted", "date_received"
            for row, mailbox, bits, read, flagged, deleted, arrived_at in _select(
                db, "messages", *columns
            ):
                if mailbox in mailboxes:
                    found[mailboxes[mailbox]][str(row)] = Envelope(
                        _flags(bits, read, flagged, deleted), arrived_at, labels.get(row, ())
                    )
            return found
    except apsw.Error as error:
        raise SourceUnavailable(
            f"Mail's Envelope Index cannot be read ({type(error).__name__})."
        ) from None


@lru_cache(maxsize=1024)
def _flags(bits: int | None, *columns: int | None) -> int:
    flags = flags_of(bits or 0)
    for flag, value in zip((Flag.SEEN, Flag.FLAGGED, Flag.DELETED), columns, strict=True):
        if value is not None:
            flags = flags | flag.value if value else flags & ~flag.value
    return flags


class MailAccount(NamedTuple):
    name: str
    login: str


def accounts(version: Path) -> dict[str, MailAccount]:
    """Return them by UUID in upper case. One at iCloud or Google is named after its parent."""
    rows = {}
    with (
        suppress(apsw.Error, OSError),
        _open(version.parent.parent / "Accounts" / "Accounts4.sqlite") as db,
    ):
        columns = "Z_PK", "ZIDENTIFIER", "ZPARENTACCOUNT", "ZACCOUNTDESCRIPTION", "ZUSERNAME"
        rows = {row[0]: row for row in _select(db, "ZACCOUNT", *columns)}
    found = {}
    for _, uuid, parent, description, user in rows.values():
        *_, parent_description, parent_user = rows.get(parent, (None, None))
        login = one_line(user or parent_user or "")
        if uuid:
            found[uuid.upper()] = MailAccount(
                one_line(description or parent_description or login), login
            )
    return found
