"""An mbox file or a tree of them: Thunderbird, Google Takeout, Apple's export, list archives."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mailfathom.backends.common import files
from mailfathom.backends.common.source import PAGE_SIZE, Changes, Page, too_large
from mailfathom.backends.eml.source import has_eml_name
from mailfathom.backends.mbox import mbox_file
from mailfathom.backends.mbox.stored_state import stored_state
from mailfathom.backends.thunderbird import imap_cache
from mailfathom.model.errors import SourceUnavailable
from mailfathom.model.location import Entry, Folder

_CHECKED_BYTES = 32 * 1024 * 1024
_SUFFIX = re.compile(r"\.(mbox|mbx|sbd|txt)$", re.I)


class _Cursor(NamedTuple):
    stamp: str
    size: int
    # If this checksum of the file's end still matches, the file has only been appended to.
    tail_sum: str
    last_start: int
    labels: Sequence[Sequence[str]] = ()  # These are the paths and roles that Takeout's mail names.


def is_mailbox(child: os.DirEntry[str]) -> bool:
    """Tell whether a file is an mbox. An empty or unreadable one is judged by its name."""
    if not files.is_visible_file(child) or has_eml_name(child.name):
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

    def _is_imap_cache(self, path: Path) -> bool:
        return imap_cache.is_inside(path) and imap_cache.summary_of(path).exists()

    def changes(self, feed: str, cursor: str | None) -> Changes:
        """Return the mail that was appended since `cursor`, or else a listing of the whole file.

        A key is a mail's byte range, so after a compaction all mail is read once more.
        """
        # A folder that has lost its .msf file is still known by the form of its cursor.
        was_imap_cache = cursor and not cursor.startswith("[")
        if was_imap_cache or self._is_imap_cache(self.path_of(feed)):
            return imap_cache.changes(self.path_of(feed), self._folders[feed], cursor)
        before = _Cursor(*json.loads(cursor)) if cursor else None
        with self._open(feed) as file:
            status = os.fstat(file.fileno())
            stamp, size = files.stamp_of(status), status.st_size
            first_head = mbox_file.read(file, 0, 8192)
            is_labelled = mbox_file.is_takeout(first_head)
            folders = {self._folders[feed]}
            if is_labelled:
                folders = {Folder(*label) for label in before.labels} if before else set()
            if before and before.stamp == stamp:
                return Changes(list(folders))
            # Thunderbird rewrites flags in place, also where the checksum does not reach.
            may_hide_changes = b"\nX-Mozilla-Status:" in first_head and size > _CHECKED_BYTES
            has_only_grown = (
                before
                and not may_hide_changes
                and size > before.size
                and _tail_sum(file, before.size) == before.tail_sum
            )
            if not has_only_grown:
                before = None
            starts = list(mbox_file.separators(file, before.last_start if before else 0, size))
            if size and not starts and first_head.strip():
                raise SourceUnavailable(f"{file.name} is not an mbox file.")
            if is_labelled:
                extents = mbox_file.extents(file, starts, size)
                labels = {label for *_, head in extents for label in stored_state(head).labels}
                folders = folders | labels if before else labels
            now = _Cursor(
                stamp, size, _tail_sum(file, size), 0, sorted(folders) if is_labelled else ()
            )
        return Changes(
            sorted(folders), self._pages(feed, starts, now, before, is_labelled), len(starts)
        )

    def _pages(
        self, feed: str, starts: list[int], now: _Cursor, before: _Cursor | None, is_labelled: bool
    ) -> Iterator[Page]:
        """Yield the entries of the mails that begin at `starts`.

        After an append, they include the mail that was last before, which may have been unfinished.
        """
        last_start = 0
        removed = {_key(before.last_start, before.size)} if before else set()
        with self._open(feed) as file:
            entries = []
            for last_start, end, head in mbox_file.extents(file, starts, now.size):
                if entry := self._entry(feed, file, (last_start, end, head), is_labelled):
                    entries.append(entry)
                    removed.discard(entry.key)
                if len(entries) == PAGE_SIZE:
                    yield Page(entries)
                    entries = []
        yield Page(
            entries,
            list(removed),
            json.dumps(now._replace(last_start=last_start)),
            ends_listing=not before,
        )

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        if imap_cache.is_key(keys[0]):
            yield from imap_cache.fetch(self.path_of(feed), keys)
            return
        with self._open(feed) as file:
            for key in keys:
                start, end = map(int, key.removeprefix("bytes ").split("-"))
                if problem := too_large(end - start):
                    yield problem
                elif (entry := mbox_file.read(file, start, end)).startswith(b"From "):
                    yield mbox_file.unframe(entry)
                else:
                    yield FileNotFoundError()  # The file has been compacted, so the mail has moved.

    def _open(self, feed: str) -> BinaryIO:
        return open(self.path_of(feed), "rb", buffering=0)

    def _entry(
        self, feed: str, file: BinaryIO, extent: tuple[int, int, bytes], is_labelled: bool
    ) -> Entry | None:
        start, end, head = extent
        state = stored_state(head)
        if state.is_expunged:
            return None
        return Entry(
            _key(start, end),
            mbox_file.checksum(file, start, end),
            state.labels if is_labelled and state.labels else (self._folders[feed],),
            end - start,
            state.flags,
            state.keywords,
            mbox_file.separator_time(head),
        )


def _key(start: int, end: int) -> str:
    return f"bytes {start}-{end}"


def _tail_sum(file: BinaryIO, size: int) -> str:
    return mbox_file.checksum(file, max(0, size - _CHECKED_BYTES), size)


def folder_path(relative: str, root: Path) -> str:
    """Return the folder path that an mbox file stands for.

    Thunderbird keeps A/B in "A.sbd/B", and Apple exports A as "A.mbox/mbox".
    """
    levels = (root / relative).parts
    if levels[-1] == "mbox" and levels[-2].lower().endswith(".mbox"):
        levels = levels[:-1]
    inside = levels[len(root.parts) :] or levels[-1:]
    return "/".join(files.folder_name(_SUFFIX.sub("", level) or level) for level in inside)
