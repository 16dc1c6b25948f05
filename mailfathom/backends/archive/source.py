"""Each archive is a feed. It is unpacked into one nameless file, for as long as a sync takes."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from pathlib import Path
from threading import Event
from typing import BinaryIO, NamedTuple, cast

import platformdirs

from mailfathom.backends.archive.members import (
    Kind,
    Member,
    holds_mail,
    is_archive,
    mail_in,
    without_endings,
)
from mailfathom.backends.common import files
from mailfathom.backends.common.remote import Remote
from mailfathom.backends.common.roles import with_roles
from mailfathom.backends.common.source import MAX_MAIL_BYTES, Changes, listing, too_large
from mailfathom.backends.mbox import mbox_file
from mailfathom.backends.mbox.stored_state import stored_state
from mailfathom.model.location import Entry, Folder
from mailfathom.system.files import private_folder
from mailfathom.text.invisible import one_line


class _Extent(NamedTuple):
    start: int
    end: int
    kind: Kind


class _Unpacked(NamedTuple):
    entries: list[Entry]
    extents: dict[str, _Extent]  # The keys are stamps.


class Archives(files.FileSource, Remote):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._spool: BinaryIO | None = None
        self._unpacked: dict[str, _Unpacked] = {}

    def close(self) -> None:
        if self._spool:
            self._spool.close()
        self._spool, self._unpacked = None, {}

    def wait(self, woken: Event) -> None:
        self.close()
        super().wait(woken)

    def feeds(self) -> list[str]:
        self.close()
        names = [""] if self.root.is_file() else list(self._archives())
        return self._name_feeds({name: without_endings(name or self.root.name) for name in names})

    def _archives(self) -> Iterator[str]:
        for relative, children in files.walk(self.root):
            if children is None:
                yield relative
            yield from (files.join(relative, c.name) for c in children or () if is_archive(c))

    def identities(self) -> dict[str, str]:
        return {}

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        raise NotImplementedError("The mail of an archive is read from the mirror.")

    def changes(self, feed: str, cursor: str | None) -> Changes:
        stamp = files.stamp_of(self.path_of(feed).stat())
        stamp_before, known = json.loads(cursor) if cursor else ("", [])
        if stamp == stamp_before:
            return Changes([Folder(*folder) for folder in known])
        # An archive in a tree that has never held mail may be anything, and may have a password.
        is_other = feed and not known and not holds_mail(self.path_of(feed))
        entries = [] if is_other else self._unpack(feed).entries
        folders = sorted({folder for entry in entries for folder in entry.folders})
        return Changes(folders, listing(entries, json.dumps([stamp, folders])), len(entries))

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
            folder = private_folder(platformdirs.user_cache_path("mailfathom"))
            self._spool = cast(BinaryIO, tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
        spool, members = self._spool, []
        for member in mail_in(self.path_of(feed)):
            start = spool.seek(0, 2)
            spool.writelines(member.chunks)
            members.append(
                (self._folder_path(feed, member), _Extent(start, spool.tell(), member.kind))
            )
        spool.flush()
        folders, entries, extents = with_roles(path for path, _ in members), {}, {}
        for path, whole in members:
            for entry, extent in _entries(spool, whole, folders[path]):
                entries[entry.key], extents[entry.stamp] = entry, extent
        return self._unpacked.setdefault(feed, _Unpacked(list(entries.values()), extents))

    def _folder_path(self, feed: str, member: Member) -> str:
        """An mbox is a folder, and single mails are in the folder that holds them."""
        *levels, name = member.name.replace("\\", "/").split("/")
        if member.kind == "mbox" and name != "mbox":
            levels.append(name)
        names = [without_endings(level) for level in levels if level.strip(".")]
        return files.to_key(one_line("/".join(names) or self.folder_of(feed).path, 500))


def _entries(spool: BinaryIO, whole: _Extent, folder: Folder) -> Iterator[tuple[Entry, _Extent]]:
    if whole.kind != "mbox":
        stamp = _digest(spool, whole)
        yield Entry(_key(folder, stamp), stamp, (folder,), whole.end - whole.start), whole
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
