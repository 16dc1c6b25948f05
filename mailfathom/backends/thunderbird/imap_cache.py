"""A folder in which Thunderbird keeps its copy of an IMAP account's mail.

Its mbox still holds deleted and moved mail, and flags that never change. Only the .msf file beside
it says which mail exists and in what state.
"""

import errno
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from mailfathom.backends.common import files
from mailfathom.backends.common.source import ABSENT, MAX_MAIL_BYTES, Changes, listing, too_large
from mailfathom.backends.mbox import mbox_file
from mailfathom.backends.mbox.stored_state import MOZILLA_EXPUNGED, mozilla_flags, mozilla_keyword
from mailfathom.backends.thunderbird import mork
from mailfathom.mail import headers
from mailfathom.model.errors import NotDownloaded, SourceUnavailable
from mailfathom.model.location import Entry, Flag, Folder
from mailfathom.text.invisible import one_line

_SCOPE = "ns:msg:db:row:scope:msgs:all"
_COLUMNS = ("flags", "storeToken", "msgOffset", "keywords", "message-id", "size", "offlineMsgSize")
_IS_STORED = 0x80
_FIRST_WINDOW = 16_384


def is_inside(path: Path) -> bool:
    return "ImapMail" in path.parts or "ImapMail" in path.resolve().parts


def summary_of(path: Path) -> Path:
    """Return the path of a folder's .msf file, which Thunderbird calls its summary."""
    return path.with_name(f"{path.name}.msf")


def changes(path: Path, folder: Folder, cursor: str | None) -> Changes:
    """List the mail that the .msf file has. No mail is read, so a change of flags is cheap."""
    try:
        now = files.summary(files.stamp_of(summary_of(path).stat()), path.exists(), folder)
        if now == cursor:
            return Changes([folder])
        rows = mork.read_table(summary_of(path).read_bytes(), _SCOPE, _COLUMNS)
        if rows is None and path.exists() and path.stat().st_size:
            raise mork.MorkError
        entries = []
        for number, row in enumerate(rows or ()):
            if entry := _entry(folder, number, row):
                entries.append(entry)
    except (OSError, ValueError, mork.MorkError):
        raise SourceUnavailable(
            f"Thunderbird's {summary_of(path).name} is missing or damaged, so the folder stays as"
            " it was. Open it in Thunderbird, or choose Repair Folder in its properties."
        ) from None
    return Changes([folder], listing(entries, now), len(entries))


def _entry(folder: Folder, number: int, row: dict[str, bytes]) -> Entry | None:
    """Return the entry for a row of the .msf file, or None if the mail is gone.

    The key has a checksum of the Message-ID, since compaction puts other mail at the same offset.
    """
    bits = int(row.get("flags") or b"0", 16)
    flags = mozilla_flags(bits)
    if bits & MOZILLA_EXPUNGED:
        return None
    id_checksum = _checksum(f"<{row.get('message-id', b'').decode('latin-1')}>")
    store_token = files.to_key(os.fsdecode(row.get("storeToken", b"")))
    # Older versions of Thunderbird wrote msgOffset instead of storeToken.
    if not store_token and row.get("msgOffset"):
        store_token = str(int(row["msgOffset"], 16))
    if not (bits & _IS_STORED and store_token):
        key = f"{ABSENT} {id_checksum or number}"
        return None if flags & Flag.DELETED else Entry(key, ABSENT, (folder,), 0)
    size = int(row.get("offlineMsgSize") or row.get("size") or b"0", 16)
    words = row.get("keywords", b"").decode("utf-8", "replace").split()
    keywords = tuple(mozilla_keyword(one_line(word)) for word in words)
    return Entry(
        f"stored {id_checksum} {store_token}", f"{size:x}", (folder,), size, flags, keywords
    )


def _checksum(message_id: str) -> str:
    """Return a Message-ID's checksum, or "" if it is missing or Thunderbird made it up."""
    ids = headers.message_ids(message_id)
    if not ids or ids[0].startswith("md5:"):
        return ""
    return f"{zlib.crc32(ids[0].encode('latin-1')):x}"


def is_key(key: str) -> bool:
    return key.startswith(("stored ", f"{ABSENT} "))


def fetch(path: Path, keys: Sequence[str]) -> Iterator[bytes | Exception]:
    for key in keys:
        if key.startswith(ABSENT):
            yield NotDownloaded("Thunderbird has not downloaded it")
            continue
        _, id_checksum, store_token = key.split(" ", 2)
        mail = _read(path, store_token)
        if isinstance(mail, bytes) and id_checksum:
            found = _checksum(headers.Headers(mail).first("message-id"))
            if found not in ("", id_checksum):
                mail = _misplaced()
        yield mail


def _read(path: Path, store_token: str) -> bytes | Exception:
    """Return the mail at a store token, which is a file name or an offset in an mbox."""
    if path.is_dir():
        return files.read_mail(path / "cur" / os.path.basename(store_token))
    with suppress(FileNotFoundError, ValueError), open(path, "rb", buffering=0) as file:
        return _mail_at(file, int(store_token))
    return _misplaced()


def _mail_at(file: BinaryIO, start: int) -> bytes | Exception:
    """Return the mail at an offset, searching ever larger windows for its end."""
    if mbox_file.read(file, start, start + 5) != b"From ":
        return _misplaced()
    size, window = os.fstat(file.fileno()).st_size, _FIRST_WINDOW
    while True:
        limit = min(size, start + window)
        later = (offset for offset in mbox_file.separators(file, start, limit) if offset > start)
        end = next(later, limit)
        if end < limit or limit == size or window > MAX_MAIL_BYTES:
            return too_large(end - start) or mbox_file.unframe(mbox_file.read(file, start, end))
        window *= 4


def _misplaced() -> OSError:
    """Return an error after which the mail is tried again at the next sync."""
    return OSError(errno.EAGAIN, "It is not where Thunderbird's .msf file says")
