"""Each folder of a data file is a feed, and so is each directory that has .msg files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from mailfathom.backends.common import files
from mailfathom.backends.common.source import Changes, listing
from mailfathom.backends.eml.source import starts_like_mail
from mailfathom.model.errors import SourceUnavailable, UnreadableMail
from mailfathom.model.location import Entry, Folder

if TYPE_CHECKING:
    from mailfathom.backends.outlook.data_file import DataFile

FilePath = Path | os.DirEntry[str]


def is_data_file(path: FilePath) -> bool:
    return path.name.lower().endswith((".pst", ".ost")) and os.path.isfile(path)


def is_msg(path: FilePath) -> bool:
    """Other programs give this ending to plain mail. A damaged file counts, to be named later."""
    has_name = path.name.lower().endswith(".msg") and not path.name.startswith(".")
    return has_name and os.path.isfile(path) and not starts_like_mail(path)


class Outlook(files.FileSource):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._open: dict[str, DataFile] = {}
        self._inside: dict[str, tuple[str, str]] = {}  # A feed is a file and a folder's path in it.

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def feeds(self) -> list[str]:
        self.close()
        directories, data_files = self._survey()
        top = self._directory("").name
        feeds = self._name_feeds({name: files.folder_name(name or top) for name in directories})
        self._inside = {}
        for relative in data_files:
            feeds += self._feeds_of_file(relative)
        return feeds

    def _survey(self) -> tuple[list[str], list[str]]:
        if self.root.is_file():
            return ([], [""]) if is_data_file(self.root) else ([""], [])
        directories, data_files = [], []
        for relative, children in files.walk(self.root):
            if not children or any(map(is_msg, children)):
                directories.append(relative)
            data_files += [files.join(relative, c.name) for c in children or () if is_data_file(c)]
        return directories, data_files

    def _feeds_of_file(self, relative: str) -> list[str]:
        """In a tree, a file's folders stand under its name. A damaged file is a feed that fails."""
        key = files.to_key(relative)
        prefix = files.folder_name(os.path.splitext(relative)[0])
        try:
            folders = self._data_file(relative).folders()
        except SourceUnavailable:
            if not relative:
                raise
            self._inside[key], self._folders[key] = (relative, ""), Folder(prefix)
            return [key]
        feeds = [files.join(key, folder.path) for folder in folders]
        for feed, (path, role) in zip(feeds, folders, strict=True):
            self._inside[feed] = relative, path
            self._folders[feed] = Folder(files.join(prefix, path), role)
        return feeds

    def _data_file(self, relative: str) -> "DataFile":
        from mailfathom.backends.outlook.data_file import DataFile

        if relative not in self._open:
            self._open[relative] = DataFile(self.root / relative)
        return self._open[relative]

    def identities(self) -> dict[str, str]:
        found = super().identities()
        for feed, (relative, path) in self._inside.items():
            if path:
                found[self._folders[feed].path] = str(self._data_file(relative).identifier(path))
        return found

    def real_folders(self) -> dict[Path, str]:
        with closing(self):
            return super().real_folders()

    def changes(self, feed: str, cursor: str | None) -> Changes:
        folder = self._folders[feed]
        if feed in self._inside:
            relative, path = self._inside[feed]
            file = self._data_file(relative)
            now = files.summary(files.stamp_of((self.root / relative).stat()), folder)
            entries, total = file.entries(path, folder), file.count(path)
        else:
            stamps = files.stamps(self._directory(feed), self._msg_names(feed))
            now = files.summary(stamps, folder)
            entries, total = self._msg_entries(feed, stamps), len(stamps)
        return (
            Changes([folder]) if now == cursor else Changes([folder], listing(entries, now), total)
        )

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        if feed not in self._folders:
            self.feeds()
        if feed in self._inside:
            relative, path = self._inside[feed]
            return (self._data_file(relative).read(path, key) for key in keys)
        return (_as_mail(files.read_mail(self._directory(feed) / key)) for key in keys)

    def _directory(self, feed: str) -> Path:
        return self.root.parent if self.root.is_file() else self.path_of(feed)

    def _msg_names(self, feed: str) -> list[str]:
        if self.root.is_file():
            return [self.root.name]
        return sorted(child.name for child in os.scandir(self.path_of(feed)) if is_msg(child))

    def _msg_entries(self, feed: str, stamps: dict[str, str]) -> Iterator[Entry]:
        from mailfathom.mail.containers.msg import properties_of_file

        for name, stamp in stamps.items():
            properties = properties_of_file(str(self._directory(feed) / name))
            if properties.is_mail:
                folders = (self._folders[feed],)
                yield Entry(
                    files.to_key(name), stamp, folders, files.size_in(stamp), properties.flags
                )


def _as_mail(data: bytes | Exception) -> bytes | Exception:
    from mailfathom.mail.containers.msg import msg_as_mail

    try:
        return msg_as_mail(data) if isinstance(data, bytes) else data
    except UnreadableMail as error:
        return error
