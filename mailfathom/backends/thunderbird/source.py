"""A Thunderbird profile, or one account in it, stored as mbox files or as a file a mail."""

import configparser
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mailfathom.backends.common import files
from mailfathom.backends.common.source import Changes, listing
from mailfathom.backends.mbox.source import Mbox, folder_path, is_mailbox
from mailfathom.backends.mbox.stored_state import stored_state
from mailfathom.backends.thunderbird import imap_cache
from mailfathom.model.location import Entry

STORES = ("ImapMail", "Mail")
_SERVER_PREFERENCE = re.compile(
    r'^user_pref\("mail\.server\.(\w+)\.(name|directory-rel)", *"(.*)"\);', re.M
)


def is_profile(path: Path) -> bool:
    """By the stores' exact names: a Mac would take "mail" for "Mail"."""
    stores = set(STORES).intersection(os.listdir(path))
    return bool(stores) and (
        (path / "prefs.js").exists() or any(next((path / s).glob("*/*.msf"), None) for s in stores)
    )


def profiles_in(folder: Path) -> list[Path]:
    """Return the folder if it is a profile, and the profiles that it holds or names."""
    found = [
        path.parent
        for pattern in ("*", "Profiles/*")
        for path in folder.glob(f"{pattern}/prefs.js")
    ]
    listing = configparser.ConfigParser(strict=False, interpolation=None)
    with suppress(OSError, configparser.Error):
        listing.read_string((folder / "profiles.ini").read_text("utf-8-sig", "replace"))
    # A path that is not relative replaces the folder when the two are joined.
    found += [folder / section["path"] for section in listing.values() if "path" in section]
    return [path for path in dict.fromkeys((folder, *found)) if path.is_dir() and is_profile(path)]


def accounts_in(profile: Path) -> dict[Path, str]:
    """The folder of each account that has mail, and the name that Thunderbird shows for it."""
    servers: dict[str, dict[str, str]] = {}
    with suppress(FileNotFoundError):
        for server, key, value in _SERVER_PREFERENCE.findall(
            (profile / "prefs.js").read_text("utf-8", "replace")
        ):
            servers.setdefault(server, {})[key] = value
    names = {
        profile / s.get("directory-rel", "").removeprefix("[ProfD]"): s.get("name")
        for s in servers.values()
    }
    folders = sorted(
        path for store in STORES for path in (profile / store).glob("*") if path.is_dir()
    )
    return {path: names.get(path) or path.name for path in folders if Thunderbird(path).feeds()}


class Thunderbird(Mbox):
    def feeds(self) -> list[str]:
        stores = (
            [s for s in STORES if (self.root / s).is_dir()]
            if self.root.is_dir() and is_profile(self.root)
            else [""]
        )
        return self._name_feeds(
            {
                files.join(store, name): folder_path(name, self.root / store)
                for store in stores
                for name in _folders(self.root / store)
            }
        )

    def _is_imap_cache(self, path: Path) -> bool:
        return imap_cache.is_inside(path)

    def changes(self, feed: str, cursor: str | None) -> Changes:
        if self._is_imap_cache(self.path_of(feed)) or not self.path_of(feed).is_dir():
            return super().changes(feed, cursor)
        directory, folder = self.path_of(feed) / "cur", self._folders[feed]
        stamps = files.stamps(
            directory, sorted(c.name for c in os.scandir(directory) if files.is_visible_file(c))
        )
        if (now := files.summary(stamps, folder)) == cursor:
            return Changes([folder])
        return Changes([folder], listing(self._entries(feed, directory, stamps), now), len(stamps))

    def _entries(self, feed: str, directory: Path, stamps: dict[str, str]) -> Iterator[Entry]:
        """Unlike a real Maildir, this one has the flags inside the files."""
        for name, stamp in stamps.items():
            head = b""
            with suppress(OSError), open(directory / name, "rb") as file:  # fetch reports the fault
                head = file.read(8192)
            if not (state := stored_state(head)).is_expunged:
                yield Entry(
                    files.to_key(name),
                    stamp,
                    (self._folders[feed],),
                    files.size_in(stamp),
                    state.flags,
                    state.keywords,
                )

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        if self.path_of(feed).is_dir() and not imap_cache.is_key(keys[0]):
            return (files.read_mail(self.path_of(feed) / "cur" / key) for key in keys)
        return super().fetch(feed, keys)


def _folders(store: Path) -> Iterator[str]:
    for relative, children in files.walk(store):
        if children is None or files.is_maildir(children):
            yield relative
            continue
        names = {child.name for child in children if is_mailbox(child)}
        directory = store / relative
        # A folder without downloaded mail has only its .msf file. So has each server, at the top.
        if imap_cache.is_inside(directory) and directory.name != "ImapMail":
            names |= {
                name
                for child in children
                if (name := child.name.removesuffix(".msf")) != child.name
                and not (directory / name).is_dir()
            }
        # A file named nstmp is a compaction that is under way.
        yield from (files.join(relative, n) for n in sorted(names) if not n.startswith("nstmp"))
