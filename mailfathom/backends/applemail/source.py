"""The tree of mailboxes, as a source."""

import os
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path
from threading import Event

from mailfathom.backends.applemail import databases, emlx
from mailfathom.backends.applemail.databases import Envelope, Mailbox
from mailfathom.backends.common import files
from mailfathom.backends.common.roles import with_roles
from mailfathom.backends.common.source import ABSENT, Changes, listing
from mailfathom.model.errors import NotDownloaded, SourceUnavailable
from mailfathom.model.location import Entry, Flag, Folder

_VERSION = re.compile(r"V(\d+)")
_SECONDS_BETWEEN_SCANS = 2
_ABSENT = "number "  # starts the key of a mail that Mail lists but has no file for


def needs_full_disk_access(path: Path) -> SourceUnavailable:
    return SourceUnavailable(
        f"{path} cannot be read without Full Disk Access. Grant it to"
        f" {os.path.realpath(sys.executable)} in"
        " System Settings > Privacy & Security, or keep `mailfathom index --watch` running in a"
        " terminal that has it."
    )


def version_folder(path: Path) -> Path | None:
    """V10, or whichever is newest, if `path` is Mail's folder or lies in it."""
    versions = (
        [child for child in path.iterdir() if _VERSION.fullmatch(child.name)]
        if path.is_dir()
        else []
    )
    above = (folder for folder in (path, *path.parents) if _VERSION.fullmatch(folder.name))
    return max(versions, key=lambda child: int(child.name[1:]), default=None) or next(above, None)


def accounts_in(path: Path) -> dict[str, str]:
    """The folder name and the display name of each account, if `path` is Mail's whole store."""
    if not (version := version_folder(path)) or path not in (version, version.parent):
        return {}
    names = {uuid: account.name for uuid, account in databases.accounts(version).items()}
    folders = sorted(
        child.name
        for child in version.iterdir()
        if child.is_dir() and next(child.glob("*.mbox"), None)
    )
    return {folder: names.get(folder.upper(), "") for folder in folders}


def login_of(path: Path, account: str) -> str:
    """Return the name with which Mail logs in to an account, which is often its address."""
    with suppress(OSError, KeyError):
        if version := version_folder(path):
            return databases.accounts(version)[account.upper()].login
    return ""


class AppleMail(files.FileSource):
    def __init__(self, root: Path, account: str = "") -> None:
        super().__init__(root)
        self._account = account
        self._last_scan = 0.0
        self._files: dict[str, list[str] | None] = {}  # of each feed; None if it is unreadable
        self._envelopes: dict[Mailbox, dict[str, Envelope]] = {}
        self._mailboxes: dict[str, Mailbox] = {}
        self._by_mailbox: dict[Mailbox, Folder] = {}

    @cached_property
    def _version(self) -> Path | None:
        return version_folder(self.root)

    def path_of(self, feed: str) -> Path:
        """Feeds are named from below the version's folder, which an upgrade of macOS renames."""
        is_whole_store = self._version and self._version.parent == self.root
        top = self._version if is_whole_store and self._version else self.root
        return (top.parent if top.is_file() else top / self._account) / feed

    def feeds(self) -> list[str]:
        try:
            self._files = self._walk()
            self._envelopes = databases.envelopes(self._version) if self._version else {}
            accounts = {} if self._account else accounts_in(self.root)
        except PermissionError:
            raise needs_full_disk_access(self.root) from None
        self._mailboxes = {feed: self._mailbox(feed) for feed in self._files}
        own = {mailbox.account for mailbox in self._mailboxes.values()}
        # Read as one account, several of Mail's are told apart by their names.
        prefixes = {
            uuid.upper(): name or uuid for uuid, name in accounts.items() if len(accounts) > 1
        }
        paths = {
            m: files.join(prefixes.get(m.account, ""), m.path)
            for m in (*self._mailboxes.values(), *self._envelopes)
            if m.account in own
        }
        roles = with_roles(paths.values())
        self._by_mailbox = {mailbox: roles[path] for mailbox, path in paths.items()}
        return list(self._files)

    def folder_of(self, feed: str) -> Folder:
        return self._by_mailbox[self._mailboxes[feed]]

    def identities(self) -> dict[str, str]:
        folders = {feed: self._by_mailbox[mailbox] for feed, mailbox in self._mailboxes.items()}
        return files.inodes({folder.path: self.path_of(feed) for feed, folder in folders.items()})

    def watch(self, wake: Callable[[], None]) -> AbstractContextManager[object]:
        """Watch the account's own folder and the Envelope Index, and nothing else of Mail's."""
        from mailfathom.backends.common.watching import watching

        index = [self._version / "MailData" / "Envelope Index"] if self._version else []
        return watching(
            [self.root if self.root.is_file() else self.path_of(""), *index],
            wake,
            ignored="MailData",
        )

    def wait(self, woken: Event) -> None:
        """Mail writes its database all the time, and each scan reads all of it."""
        super().wait(woken)
        time.sleep(max(0, self._last_scan + _SECONDS_BETWEEN_SCANS - time.monotonic()))
        self._last_scan = time.monotonic()

    def _walk(self) -> dict[str, list[str] | None]:
        if self.root.is_file():
            return {"": [self.root.name]}
        found: dict[str, list[str] | None] = defaultdict(list)
        for relative, children in files.walk(
            self.path_of(""), skipping=("Attachments", "MailData")
        ):
            feed, inside = re.match(r"(?:(.*\.mbox)(?:/|$))?(.*)", relative, re.S).groups("")  # type: ignore[union-attr]
            names = [
                files.join(inside, c.name)
                for c in children or ()
                if c.name.endswith(".emlx") and files.is_visible_file(c)
            ]
            if children is None:
                found[feed or relative] = None
            elif (names or feed) and (held := found[feed]) is not None:
                held += names
        return dict(found)

    def _mailbox(self, feed: str) -> Mailbox:
        path = self.path_of(feed)
        levels = (
            path.relative_to(self._version).parts
            if self._version
            else (self.root.name, *Path(feed).parts)
        )
        names = [
            files.folder_name(level.removesuffix(".mbox"))
            for level in levels
            if level.endswith(".mbox")
        ]
        return Mailbox(
            levels[0].upper() if self._version and levels else "",
            "/".join(names) or files.folder_name(path.name),
        )

    def changes(self, feed: str, cursor: str | None) -> Changes:
        if (names := self._files[feed]) is None:
            self.path_of(feed).stat()  # A link that leads nowhere has an error of its own.
            raise needs_full_disk_access(self.path_of(feed))
        mailbox, directory = self._mailboxes[feed], self.path_of(feed)
        envelopes = self._envelopes.get(mailbox, {})
        # A mail's attachments may be downloaded after it.
        beside = {
            name: re.sub(r"Messages/(\d+)\.partial\.emlx$", r"Attachments/\1", name)
            for name in names
            if name.endswith(".partial.emlx")
        }
        stamps = files.stamps(directory, [*names, *beside.values()])
        labels = {label for envelope in envelopes.values() for label in envelope.labels}
        folders = sorted({self._by_mailbox[m] for m in (mailbox, *labels) if m in self._by_mailbox})
        if (now := files.summary(stamps, envelopes, folders)) == cursor:
            return Changes(folders)
        # In this order N.emlx replaces N.partial.emlx.
        chosen = {
            re.sub(r"(\.partial)?\.emlx$", "", name): name
            for name in sorted(names, reverse=True)
            if name in stamps
        }
        stamps |= {
            name: f"{stamps[name]}.{stamps.get(folder, '')}"
            for name, folder in beside.items()
            if name in stamps
        }
        return Changes(
            folders,
            listing(self._entries(feed, chosen, stamps), now),
            max(len(chosen), len(envelopes)),
        )

    def _entries(
        self, feed: str, chosen: dict[str, str], stamps: dict[str, str]
    ) -> Iterator[Entry]:
        own, directory = self._by_mailbox[self._mailboxes[feed]], self.path_of(feed)
        envelopes = dict(self._envelopes.get(self._mailboxes[feed], {}))
        for key, name in chosen.items():
            flags, arrived_at, labels = envelopes.pop(key.rpartition("/")[2], None) or (
                *emlx.properties(f"{directory}/{name}"),
                (),
            )
            labelled = [self._by_mailbox[label] for label in labels if label in self._by_mailbox]
            keywords = tuple(folder.path for folder in labelled if not folder.role)
            yield Entry(
                files.to_key(key),
                stamps[name],
                tuple(dict.fromkeys((own, *labelled))),
                files.size_in(stamps[name]),
                flags,
                keywords,
                arrived_at,
            )
        for number, envelope in envelopes.items():
            if not envelope.flags & Flag.DELETED:
                yield Entry(f"{_ABSENT}{number}", ABSENT, (own,), 0)

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        directory = self.path_of(feed)
        for key in keys:
            yield (
                NotDownloaded("Mail has not downloaded it")
                if key.startswith(_ABSENT)
                else emlx.read(f"{directory}/{key}")
            )
