"""An mbox file or a tree of them: Thunderbird, Google Takeout, Apple's export, list archives."""

import os
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from mailfathom.errors import SourceUnavailable
from mailfathom.mail.headers import timestamp
from mailfathom.sources import files, mbox_file
from mailfathom.sources.eml import is_eml
from mailfathom.sources.source import Changes, Entry, listing, too_large
from mailfathom.sources.stored_state import stored_state

_SUFFIX = re.compile(r"\.(mbox|mbx|sbd|txt)$", re.I)
_SEPARATOR_DATE = re.compile(rb"\w{3} \w{3} +\d+ \d+:\d\d.*")


def is_mailbox(child: os.DirEntry[str]) -> bool:
    """Whether a file is an mbox. An empty or unreadable one can only be told by its name."""
    if not files.is_visible_file(child) or is_eml(child.name):
        return False
    try:
        if child.stat().st_size:
            return mbox_file.is_mbox(child)
    except OSError:
        return "." not in child.name or bool(_SUFFIX.search(child.name))
    return child.name.lower().endswith("mbox") or os.path.exists(f"{child.path}.msf")


class Mbox(files.FileSource):
    def feeds(self) -> list[str]:
        names = [""] if self.root.is_file() else self._mailboxes()
        return self._name_feeds({name: folder_path(name, self.root) for name in names})

    def _mailboxes(self) -> Iterator[str]:
        for relative, children in files.walk(self.root):
            if children is None:
                yield relative
            else:
                yield from (files.join(relative, c.name) for c in children if is_mailbox(c))

    def changes(self, feed: str, cursor: str | None) -> Changes:
        """A key is a mail's place in the file. A changed file is scanned, but only new mail parsed.

        Flags are rewritten in place, so the scan cannot start where the last one stopped.
        """
        with self._open(feed) as file:
            status = os.fstat(file.fileno())
            if files.stamp_of(status) == cursor:
                return Changes([] if self._is_labelled(file) else [self._folders[feed]])
            entries = list(self._entries(feed, file, status.st_size))
            if status.st_size and not entries and not mbox_file.is_mbox(file.name):
                raise SourceUnavailable(f"{file.name} is not an mbox file.")
        folders = {folder for entry in entries for folder in entry.folders} or {self._folders[feed]}
        return Changes(sorted(folders), listing(entries, files.stamp_of(status)), len(entries))

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        with self._open(feed) as file:
            for key in keys:
                start, end = map(int, key.removeprefix("bytes ").split("-"))
                if problem := too_large(end - start):
                    yield problem
                elif (entry := mbox_file.read(file, start, end)).startswith(b"From "):
                    yield mbox_file.unframe(entry)
                else:
                    yield FileNotFoundError()  # the file has been compacted

    def _open(self, feed: str) -> BinaryIO:
        return open(self.path_of(feed), "rb", buffering=0)

    def _is_labelled(self, file: BinaryIO) -> bool:
        return bool(stored_state(mbox_file.read(file, 0, 4096)).labels)

    def _entries(self, feed: str, file: BinaryIO, size: int) -> Iterator[Entry]:
        own_folder = (self._folders[feed],)
        for start, end, head in mbox_file.extents(file, 0, size):
            state = stored_state(head)
            if state.is_expunged:
                continue
            checksum = 0 if too_large(end - start) else zlib.crc32(mbox_file.read(file, start, end))
            date = _SEPARATOR_DATE.search(head, 0, head.find(b"\n"))
            yield Entry(
                f"bytes {start}-{end}",
                f"{checksum:x}",
                state.labels or own_folder,
                end - start,
                state.flags,
                state.keywords,
                timestamp(date[0].decode("latin-1").strip()) if date else None,
            )


def folder_path(relative: str, root: Path) -> str:
    """Thunderbird keeps A/B in "A.sbd/B", and Apple exports A as "A.mbox/mbox"."""
    levels = (root / relative).parts
    if levels[-1] == "mbox" and levels[-2].lower().endswith(".mbox"):
        levels = levels[:-1]
    inside = levels[len(root.parts) :] or levels[-1:]
    return "/".join(files.folder_name(_SUFFIX.sub("", level) or level) for level in inside)
