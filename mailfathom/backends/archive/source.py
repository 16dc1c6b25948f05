"""Each archive is a feed. It is unpacked into one nameless file, for as long as a sync takes."""

import io
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from threading import Event
from typing import BinaryIO, NamedTuple, cast

import platformdirs

from mailfathom.backends.archive.members import (
    Kind,
    Member,
    is_archive,
    mail_in,
    without_endings,
)
from mailfathom.backends.common import files
from mailfathom.backends.common.remote import Remote
from mailfathom.backends.common.roles import role_named
from mailfathom.backends.common.source import MAX_MAIL_BYTES, Changes, listing, too_large
from mailfathom.backends.mbox import mbox_file
from mailfathom.backends.mbox.stored_state import stored_state
from mailfathom.model.errors import SourceUnavailable, UnreadableMail
from mailfathom.model.location import Entry, Folder
from mailfathom.system.files import private_folder
from mailfathom.text.invisible import one_line

_MOST_NOTICES = 5
_IN_MAILDIR_TMP = re.compile(r"(?:^|/)tmp/\d{9}[^/]*$")  # Such a mail was still being delivered.


class _Extent(NamedTuple):
    start: int
    end: int
    kind: Kind
    flags: int = 0


class _Unpacked(NamedTuple):
    entries: list[Entry]
    extents: dict[str, _Extent]  # The keys are stamps.


class Archives(files.FileSource, Remote):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._spool: BinaryIO | None = None
        self._unpacked: dict[str, _Unpacked] = {}
        self._notices: dict[str, list[str]] = {}

    def close(self) -> None:
        if self._spool:
            self._spool.close()
        self._spool, self._unpacked = None, {}

    def wait(self, woken: Event) -> None:
        self.close()
        super().wait(woken)

    def feeds(self) -> list[str]:
        self.close()
        self._notices = {}
        names = [""] if self.root.is_file() else list(self._archives())
        return self._name_feeds(
            {name: files.folder_name(without_endings(name or self.root.name)) for name in names}
        )

    def _archives(self) -> Iterator[str]:
        for relative, children in files.walk(self.root):
            if children is None:
                yield relative
            yield from (files.join(relative, c.name) for c in children or () if is_archive(c))

    def identities(self) -> dict[str, str]:
        return {}

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        raise NotImplementedError("The mail of an archive is read from the mirror.")

    def notices(self) -> list[str]:
        return [notice for some in self._notices.values() for notice in some][:_MOST_NOTICES]

    def changes(self, feed: str, cursor: str | None) -> Changes:
        path = self.path_of(feed)
        stamp = files.stamp_of(path.stat())
        stamp_before, known, self._notices[feed] = json.loads(cursor) if cursor else ("", [], [])
        if stamp == stamp_before:
            return Changes([Folder(*folder) for folder in known])
        try:
            entries = self._unpack(feed).entries
        except SourceUnavailable as error:
            # In a tree, an archive that has never held mail may be anything.
            if known or not feed:
                raise
            entries, self._notices[feed] = [], [str(error)]
        if known and not entries:
            raise SourceUnavailable(f"{path.name} holds no mail any more.")
        folders = sorted({folder for entry in entries for folder in entry.folders})
        now = json.dumps([stamp, folders, self._notices[feed]])
        return Changes(folders, listing(entries, now), len(entries))

    def download(self, feed: str, entries: Sequence[Entry]) -> Iterator[tuple[Entry, bytes]]:
        extents = self._unpack(feed).extents
        for entry in entries:
            if (extent := extents.get(entry.stamp)) and not too_large(entry.size):
                data = mbox_file.read(cast(BinaryIO, self._spool), extent.start, extent.end)
                yield entry, mbox_file.unframe(data) if extent.kind == "mbox" else data

    def _unpack(self, feed: str) -> _Unpacked:
        if feed in self._unpacked:
            return self._unpacked[feed]
        if not self._spool:  # The system's own temporary folder may be in memory.
            cache = private_folder(platformdirs.user_cache_path("mailfathom"))
            self._spool = cast(BinaryIO, tempfile.TemporaryFile(dir=cache))  # noqa: SIM115
        spool, members, unread = self._spool, [], []
        for member in mail_in(self.path_of(feed)):
            if member.kind == "unread":
                unread.append(files.to_key(one_line(member.name, 200)))
            elif not _IN_MAILDIR_TMP.search(member.name):
                start, flags = spool.seek(0, 2), _write(member, spool)
                if flags is not None:
                    extent = _Extent(start, spool.tell(), member.kind, flags)
                    members.append((self._folder(feed, member), extent))
        spool.flush()
        self._notices[feed] = [
            f"{name} in {self.path_of(feed).name} is not read. It is damaged, or must be unpacked."
            for name in unread[:_MOST_NOTICES]
        ]
        entries, extents = {}, {}
        for folder, whole in members:
            for entry, extent in _entries(spool, whole, folder):
                entries[entry.key], extents[entry.stamp] = entry, extent
        return self._unpacked.setdefault(feed, _Unpacked(list(entries.values()), extents))

    def _folder(self, feed: str, member: Member) -> Folder:
        """An mbox is a folder, and single mails are in the folder that holds them.

        In a tree, those folders stand under the archive's own path.
        """
        *levels, name = member.name.replace("\\", "/").split("/")
        is_in_maildir = member.kind == "eml" and levels[-1:] in (["cur"], ["new"])
        if is_in_maildir:
            levels.pop()
        elif member.kind == "mbox" and name != "mbox":
            levels.append(name)
        names = [without_endings(level).lstrip(".") for level in levels if level.strip(".")]
        # Like an account, an archive has its roles at the top, or just under the folder it packs.
        role = role_named(names[-1]) if 0 < len(names) <= 2 else ""
        own = self.folder_of(feed).path
        if not names or names == own.split("/")[-1:]:
            names = [own]
        elif feed:
            names.insert(0, own)
        return Folder(files.to_key(one_line("/".join(names), 500)), role)


def _write(member: Member, spool: BinaryIO) -> int | None:
    """Write a member as mail, and return its flags, or None if it is no mail."""
    if member.kind != "msg":
        spool.writelines(member.chunks)
        return 0
    from mailfathom.mail.containers.msg import msg_as_mail, properties_of_file

    data = b"".join(islice(member.chunks, MAX_MAIL_BYTES >> 20))
    properties = properties_of_file(io.BytesIO(data))
    if not properties.is_mail:
        return None
    with suppress(UnreadableMail):  # A damaged one is kept as it is, and fails by name later.
        data = msg_as_mail(data)
    spool.write(data)
    return properties.flags


def _entries(spool: BinaryIO, whole: _Extent, folder: Folder) -> Iterator[tuple[Entry, _Extent]]:
    if whole.kind != "mbox":
        stamp = _digest(spool, whole)
        yield (
            Entry(_key(folder, stamp), stamp, (folder,), whole.end - whole.start, whole.flags),
            whole,
        )
        return
    starts = list(mbox_file.separators(spool, whole.start, whole.end))
    is_labelled = mbox_file.is_takeout(mbox_file.read(spool, whole.start, whole.start + 8192))
    for start, end, head in mbox_file.extents(spool, starts, whole.end):
        state, extent = stored_state(head), _Extent(start, end, "mbox")
        if not state.is_expunged:
            stamp = _digest(spool, extent)
            entry = Entry(
                key=_key(folder, stamp),
                stamp=stamp,
                folders=state.labels if is_labelled and state.labels else (folder,),
                size=end - start,
                flags=state.flags,
                keywords=state.keywords,
                arrived_at=mbox_file.separator_time(head),
            )
            yield entry, extent


def _key(folder: Folder, stamp: str) -> str:
    """A key of the mirror may hold no space."""
    return f"{files.summary(folder.path)}.{stamp}"


def _digest(spool: BinaryIO, extent: _Extent) -> str:
    """A mail that is too large is never read, so its start is enough to tell it from others."""
    end = min(extent.end, extent.start + MAX_MAIL_BYTES)
    return blake2b(mbox_file.read(spool, extent.start, end), digest_size=16).hexdigest()
