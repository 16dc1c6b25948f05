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
        return is_start_of_mail(file.read(16_384))
    return False


def is_start_of_mail(data: bytes) -> bool:
    start = data.removeprefix(codecs.BOM_UTF8)
    fields = Headers(start)
    has_usual_fields = "from" in fields and ("date" in fields or "subject" in fields)
    return has_usual_fields and bool(_FIELD.match(start))


def is_mail_file(child: os.DirEntry[str]) -> bool:
    """Tell whether a file is a mail, by its name or, where that says nothing, by its start."""
    if not files.is_visible_file(child):
        return False
    extension = os.path.splitext(child.name)[1].removeprefix(".").lower()
    if extension == "eml":
        return True
    may_be_mail = extension in ("txt", "msg", "mime") or not extension.isalpha()
    return may_be_mail and starts_like_mail(child)


class EmlFolder(files.FileSource):
    def feeds(self) -> list[str]:
        if self.root.is_file():
            found = [""]
        else:
            found = [
                name
                for name, children in files.walk(self.root)
                if not children or any(map(is_mail_file, children))
            ]
        top = self._directory("").name
        return self._name_feeds({name: files.folder_name(name or top) for name in found})

    def changes(self, feed: str, cursor: str | None) -> Changes:
        folder = self._folders[feed]
        stamps = files.stamps(self._directory(feed), self._names(feed))
        new_cursor = files.summary(stamps, folder)
        if new_cursor == cursor:
            return Changes([folder])
        entries = (
            Entry(files.to_key(name), stamp, (folder,), files.size_in(stamp))
            for name, stamp in stamps.items()
        )
        return Changes([folder], listing(entries, new_cursor), len(stamps))

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        directory = self._directory(feed)
        names_by_key = {}
        # The key of a file name that is not UTF-8 has backslash escapes.
        if "\\" in "".join(keys):
            names_by_key = {files.to_key(name): name for name in self._names(feed)}
        return (files.read_mail(directory / names_by_key.get(key, key)) for key in keys)

    def _directory(self, feed: str) -> Path:
        return self.root.parent if self.root.is_file() else self.path_of(feed)

    def _names(self, feed: str) -> list[str]:
        if self.root.is_file():
            return [self.root.name]
        return sorted(child.name for child in os.scandir(self.path_of(feed)) if is_mail_file(child))
