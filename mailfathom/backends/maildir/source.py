"""Maildir, as Dovecot (Maildir++), mbsync and offlineimap lay it out."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from mailfathom.backends.common import files
from mailfathom.backends.common.roles import role_named
from mailfathom.backends.common.source import Changes, listing
from mailfathom.model.location import Entry, Flag, Folder

Keywords = tuple[tuple[str, str], ...]  # Each pair is a letter and the keyword that it stands for.

FLAG_LETTERS = {
    "D": Flag.DRAFT,
    "F": Flag.FLAGGED,
    "R": Flag.ANSWERED,
    "S": Flag.SEEN,
    "T": Flag.DELETED,
}
# This matches the stable start of a file name, before the flags and a sync tool's notes.
_UNIQUE = re.compile(r"(?:[^,:;!_]++|_(?!2,))*+")
INFO = re.compile(r"[:;!_]2,([A-Za-z]*)$")
# A file name starts with its delivery time. A sync tool, which adds ",U=", puts the time of the
# download there instead, so such a name does not match.
_DELIVERY_TIME = re.compile(r"(\d{9,10})\.(?!.*,U=)")


class Maildir(files.FileSource):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        # This maps each folder's keys to their file names.
        self._names: dict[Path, dict[str, str]] = {}

    def feeds(self) -> list[str]:
        found = [
            name
            for name, children in files.walk(self.root)
            if children is None or files.is_maildir(children)
        ]
        return self._name_feeds(folder_paths(found, self.root.name))

    def changes(self, feed: str, cursor: str | None) -> Changes:
        directory, folder = self.path_of(feed), self._folders[feed]
        names = _mail_files(directory)
        stamps = files.stamps(directory, names)
        if len(stamps) < len(names):  # Some files were renamed after they were listed.
            stamps |= files.stamps(directory, set(_mail_files(directory)) - stamps.keys())
        keywords = _dovecot_keywords(directory)
        now = files.summary(stamps, keywords, folder)
        if now == cursor:
            return Changes([folder])
        self._names[directory] = _by_key(stamps)
        entries = (
            _entry(key, name, stamps[name], folder, keywords)
            for key, name in self._names[directory].items()
        )
        return Changes([folder], listing(entries, now), len(stamps))

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        directory = self.path_of(feed)
        return (self._read(directory, key) for key in keys)

    def _read(self, directory: Path, key: str) -> bytes | Exception:
        name = self._names.get(directory, {}).get(key)
        mail = files.read_mail(f"{directory}/{name}") if name else FileNotFoundError()
        # A change of flags renames the file, so the folder is listed again. That is skipped for a
        # key that the last listing already lacked, since many mails may be gone.
        if isinstance(mail, FileNotFoundError) and (name or directory not in self._names):
            try:
                self._names[directory] = _by_key(_mail_files(directory))
            except OSError as error:
                return error
            if self._names[directory].get(key) != name:
                return self._read(directory, key)
        return mail


def files_of(directory: Path) -> dict[str, Path]:
    """Return the current path of each mail in a folder, by its key."""
    return {key: directory / name for key, name in _by_key(_mail_files(directory)).items()}


def _mail_files(directory: Path) -> list[str]:
    """Return the mail files of a folder, as "new/NAME" or "cur/NAME".

    Mail moves from new to cur, so listing them in that order cannot miss any.
    """
    return [
        f"{part}/{name}"
        for part in sorted({"new", "cur"}.intersection(os.listdir(directory)), reverse=True)
        for name in sorted(c.name for c in os.scandir(directory / part) if files.is_visible_file(c))
    ]


def _by_key(names: Iterable[str]) -> dict[str, str]:
    """Return the file names by key. A file whose key is taken is keyed by its whole name."""
    found: dict[str, str] = {}
    for name in names:
        key = key_of(name[len("cur/") :])
        found[files.to_key(name) if key in found else key] = name
    return found


def _entry(key: str, name: str, stamp: str, folder: Folder, keywords: Keywords) -> Entry:
    info = INFO.search(name)
    delivered = _DELIVERY_TIME.match(name, len("cur/"))
    flags, words = _flags_and_keywords(info[1] if info else "", keywords)
    arrived_at = int(delivered[1]) if delivered else None
    return Entry(key, stamp, (folder,), files.size_in(stamp), flags, words, arrived_at)


def key_of(name: str) -> str:
    unique = _UNIQUE.match(name)
    return files.to_key(unique[0] if unique else name)


@lru_cache(maxsize=1024)
def _flags_and_keywords(letters: str, keywords: Keywords) -> tuple[int, tuple[str, ...]]:
    """Return the flags and the keywords that the letters in a file name stand for."""
    flags = sum(int(flag) for letter, flag in FLAG_LETTERS.items() if letter in letters)
    words = [word for letter, word in keywords if letter in letters]
    if "P" in letters:
        words.append("$Forwarded")
    return flags, tuple(words)


def _dovecot_keywords(directory: Path) -> Keywords:
    """Return the keywords that the letters a to z stand for in this folder."""
    try:
        text = (directory / "dovecot-keywords").read_text("utf-8-sig", "replace")
    except FileNotFoundError:
        return ()
    lines = re.findall(r"^(1?\d|2[0-5]) +(.+)", text, re.M)
    return tuple((chr(ord("a") + int(number)), files.folder_name(word)) for number, word in lines)


def folder_paths(directories: Iterable[str], root_name: str) -> dict[str, str]:
    """Return the folder path of each directory.

    Maildir++ writes A/B as ".A.B", and offlineimap as "A.B" beside "A".
    """
    paths = dict.fromkeys(directories, "")
    # A Maildir given by itself is the inbox, unless its name says otherwise.
    own_name = files.folder_name(root_name).lstrip(".")
    top = own_name if len(paths) == 1 and role_named(own_name) not in ("", "Inbox") else "INBOX"
    for relative in paths:
        levels: list[str] = []
        for name in filter(None, relative.split("/")):
            parent = name.partition(".")[0]
            is_flat = not levels and (parent in paths or parent.endswith("]") or parent == "INBOX")
            levels += name.split(".") if name.startswith(".") or is_flat else [name]
        paths[relative] = "/".join(files.folder_name(level) for level in levels if level) or top
    return paths
