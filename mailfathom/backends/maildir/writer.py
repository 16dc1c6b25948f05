"""Saves drafts in a Maildir, and changes the standard flags by renaming files."""

import errno
import secrets
import time
from collections.abc import Sequence
from pathlib import Path

from mailfathom.backends.common.writer import GONE, Change, Writer, saved_in
from mailfathom.backends.maildir.source import FLAG_LETTERS, INFO, Maildir, files_of
from mailfathom.model.draft import ComposedDraft, DraftPlace
from mailfathom.model.errors import MailFathomError, Refused, reason_for
from mailfathom.model.location import Location
from mailfathom.system.files import create_file
from mailfathom.system.platforms import MAILDIR_INFO


def drafts_folder(root: Path) -> tuple[str, str]:
    """Return the drafts folder's path as people know it, and its directory under `root`.

    If there is no drafts folder, return the names under which to create one.
    """
    source = Maildir(root)
    feeds = source.feeds()
    for feed in sorted(feeds, key=len):
        if source.folder_of(feed).role == "Drafts":
            return source.folder_of(feed).path, str(source.path_of(feed).relative_to(root))
    is_plus_plus = "" in feeds and all(feed[:1] in ("", ".") for feed in feeds)
    return "Drafts", ".Drafts" if is_plus_plus else "Drafts"


class MaildirWriter(Writer):
    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: dict[str, dict[str, Path]] = {}

    def save_draft(self, composed: ComposedDraft, scratch: Path) -> DraftPlace:
        folder, relative = drafts_folder(self._root)
        directory = self._root / relative
        name = f"{int(time.time())}.R{secrets.token_hex(8)}.mailfathom"
        for part in ("", "cur", "new", "tmp"):
            (directory / part).mkdir(mode=0o700, exist_ok=True)
        try:
            create_file(directory / "tmp" / name, composed.raw.replace(b"\r\n", b"\n"))
        except OSError as error:
            raise MailFathomError(f"The draft was not saved. {reason_for(error)}") from None
        (directory / "tmp" / name).rename(directory / "cur" / f"{name}{MAILDIR_INFO}DS")
        return saved_in(folder, f"{relative}/{name}", is_on_server=False)

    def _draft_files(self, key: str) -> list[Path]:
        relative, _, key = key.rpartition("/")
        directory = self._root / relative
        path = files_of(directory).get(key) if directory.is_dir() else None
        # The letter T marks a mail as trashed.
        return [path] if path and "T" not in _letters(path.name) else []

    def read_draft(self, key: str, message_id: str) -> list[bytes]:
        return [path.read_bytes() for path in self._draft_files(key)]

    def delete_draft(self, key: str, message_id: str) -> None:
        for path in self._draft_files(key):
            path.unlink()

    def check(self, change: Change) -> None:
        if change.add or change.remove:
            raise Refused(
                "A Maildir has only the standard flags: seen, unread, flagged, answered and draft."
            )

    def retag(self, locations: Sequence[Location], change: Change) -> dict[int, str]:
        failures = {}
        for location in locations:
            try:
                if location.feed not in self._files:
                    self._files[location.feed] = files_of(self._root / location.feed)
                path = self._files[location.feed][location.key]
                target = path.parent.parent / "cur" / _renamed(path.name, change)
                if target != path:
                    if target.exists():
                        raise FileExistsError(errno.EEXIST, "Another file has the new name")
                    path.rename(target)
            except (KeyError, FileNotFoundError):
                failures[location.id] = GONE
            except OSError as error:
                failures[location.id] = reason_for(error)
        return failures


def _letters(name: str) -> set[str]:
    return set(info[1]) if (info := INFO.search(name)) else set()


def _renamed(name: str, change: Change) -> str:
    """Return the file name after a change, keeping other programs' letters and notes."""
    letters = _letters(name)
    letters |= {letter for letter, flag in FLAG_LETTERS.items() if change.set_flags & flag}
    letters -= {letter for letter, flag in FLAG_LETTERS.items() if change.clear_flags & flag}
    info = INFO.search(name)
    stem = name[: info.start(1)] if info else name + MAILDIR_INFO
    return stem + "".join(sorted(letters))
