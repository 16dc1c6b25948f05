"""A tree of .eml files, or a single one."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mailfathom.backends.common import files
from mailfathom.backends.common.source import Changes, listing
from mailfathom.mail.headers import Headers
from mailfathom.model.location import Entry

_FIELD = re.compile(rb"[!-9;-~]+:")


def has_eml_name(name: str) -> bool:
    return name.lower().endswith(".eml")


def starts_like_mail(path: str | os.PathLike[str]) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        start = file.read(16_384).removeprefix(codecs.BOM_UTF8)
        fields = Headers(start)
        return (
            bool(_FIELD.match(start))
            and "from" in fields
            and ("date" in fields or "subject" in fields)
        )
    return False


def is_mail_file(child: os.DirEntry[str]) -> bool:
    """By its name or, where that says nothing, by its first lines."""
    if not files.is_visible_file(child):
        return False
    ending = os.path.splitext(child.name)[1][1:].lower()
    return ending == "eml" or (
        (ending in ("txt", "msg", "mime") or not ending.isalpha()) and starts_like_mail(child)
    )


class EmlFolder(files.FileSource):
    def feeds(self) -> list[str]:
        found = (
            [""]
            if self.root.is_file()
            else [
                name
                for name, children in files.walk(self.root)
                if not children or any(map(is_mail_file, children))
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
        return sorted(child.name for child in os.scandir(self.path_of(feed)) if is_mail_file(child))
