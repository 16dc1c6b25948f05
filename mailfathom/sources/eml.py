"""A tree of .eml files, or a single one."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from mailfathom.sources import files
from mailfathom.sources.source import Changes, Entry, listing


def is_eml(name: str) -> bool:
    return name.lower().endswith(".eml")


class EmlFolder(files.FileSource):
    def feeds(self) -> list[str]:
        found = (
            [""]
            if self.root.is_file()
            else [
                name
                for name, children in files.walk(self.root)
                if children is None or any(is_eml(child.name) for child in children)
            ]
        )
        top = self._directory("").name
        return self._name_feeds({name: files.folder_name(name or top) for name in found})

    def changes(self, feed: str, cursor: str | None) -> Changes:
        folder = self._folders[feed]
        stamps = files.stamps(self._directory(feed), self._names(feed))
        if (now := files.summary(stamps, folder)) == cursor:
            return Changes([folder])
        entries = (
            Entry(files.to_key(name), stamp, (folder,), files.size_in(stamp))
            for name, stamp in stamps.items()
        )
        return Changes([folder], listing(entries, now), len(stamps))

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        directory = self._directory(feed)
        escaped = (
            {files.to_key(name): name for name in self._names(feed)}
            if "\\" in "".join(keys)
            else {}
        )
        return (files.read_mail(directory / escaped.get(key, key)) for key in keys)

    def _directory(self, feed: str) -> Path:
        return self.root.parent if self.root.is_file() else self.path_of(feed)

    def _names(self, feed: str) -> list[str]:
        if self.root.is_file():
            return [self.root.name]
        children = filter(files.is_visible_file, os.scandir(self.path_of(feed)))
        return sorted(child.name for child in children if is_eml(child.name))
