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
    """Tell whether a folder is a Thunderbird profile.

    The names in it are compared exactly, since a Mac's file system would take "mail" for "Mail".
    """
    stores = set(STORES).intersection(os.listdir(path))
    if not stores:
        return False
    if (path / "prefs.js").exists():
        return True
    return any(next((path / store).glob("*/*.msf"), None) for store in stores)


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
    """Return the folder of each account that has mail, with the name that Thunderbird shows."""
    servers: dict[str, dict[str, str]] = {}
    with suppress(FileNotFoundError):
        preferences = (profile / "prefs.js").read_text("utf-8", "replace")
        for server, key, value in _SERVER_PREFERENCE.findall(preferences):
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
        if self.root.is_dir() and is_profile(self.root):
            stores = [store for store in STORES if (self.root / store).is_dir()]
        else:
            stores = [""]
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
        names = sorted(c.name for c in os.scandir(directory) if files.is_visible_file(c))
        stamps = files.stamps(directory, names)
        now = files.summary(stamps, folder)
        if now == cursor:
            return Changes([folder])
        return Changes([folder], listing(self._entries(feed, directory, stamps), now), len(stamps))

    def _entries(self, feed: str, directory: Path, stamps: dict[str, str]) -> Iterator[Entry]:
        """Yield an entry for each file. Unlike in a real Maildir, the flags are in the headers."""
        for name, stamp in stamps.items():
            head = b""
            # An unreadable file is listed all the same, so that `fetch` reports the error.
            with suppress(OSError), open(directory / name, "rb") as file:
                head = file.read(8192)
            state = stored_state(head)
            if not state.is_expunged:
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
        # A folder without downloaded mail has only its .msf file. The .msf files directly in
        # ImapMail are skipped, since they stand for servers.
        if imap_cache.is_inside(directory) and directory.name != "ImapMail":
            for child in children:
                name = child.name.removesuffix(".msf")
                if name != child.name and not (directory / name).is_dir():
                    names.add(name)
        # A file named nstmp is a compaction that is under way.
        yield from (files.join(relative, n) for n in sorted(names) if not n.startswith("nstmp"))
