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
_ABSENT_PREFIX = "number "  # This starts the key of a mail that Mail lists but has no file for.
_MAILBOX_AND_REST = re.compile(r"(?:(.*\.mbox)(?:/|$))?(.*)", re.S)


def needs_full_disk_access(path: Path) -> SourceUnavailable:
    return SourceUnavailable(
        f"{path} cannot be read without Full Disk Access. Grant it to"
        f" {os.path.realpath(sys.executable)} in System Settings > Privacy & Security, or keep"
        " `mailfathom index --watch` running in a terminal that has it."
    )


def version_folder(path: Path) -> Path | None:
    """Return the newest version folder in `path`, such as V10, or else the one that it lies in."""
    if path.is_dir():
        versions = [child for child in path.iterdir() if _VERSION.fullmatch(child.name)]
        if versions:
            return max(versions, key=lambda child: int(child.name.removeprefix("V")))
    above = (folder for folder in (path, *path.parents) if _VERSION.fullmatch(folder.name))
    return next(above, None)


def accounts_in(path: Path) -> dict[str, str]:
    """Return each account's display name by its folder's name, if `path` is Mail's whole store."""
    version = version_folder(path)
    if not version or path not in (version, version.parent):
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
        # These are the files of each feed, or None for a feed that is unreadable.
        self._files: dict[str, list[str] | None] = {}
        self._envelopes: dict[Mailbox, dict[str, Envelope]] = {}
        self._mailboxes: dict[str, Mailbox] = {}
        self._by_mailbox: dict[Mailbox, Folder] = {}

    @cached_property
    def _version(self) -> Path | None:
        return version_folder(self.root)

    def path_of(self, feed: str) -> Path:
        """Return a feed's folder. Feeds leave out the version folder, which an upgrade renames."""
        top = self.root
        if self._version and self._version.parent == self.root:
            top = self._version
        if top.is_file():
            return top.parent / feed
        return top / self._account / feed

    def feeds(self) -> list[str]:
        try:
            self._files = self._walk()
            self._envelopes = databases.envelopes(self._version) if self._version else {}
            accounts = {} if self._account else accounts_in(self.root)
        except PermissionError:
            raise needs_full_disk_access(self.root) from None
        self._mailboxes = {feed: self._mailbox(feed) for feed in self._files}
        own_accounts = {mailbox.account for mailbox in self._mailboxes.values()}
        # When several of Mail's accounts are read as one, their names tell their folders apart.
        prefixes = {}
        if len(accounts) > 1:
            prefixes = {uuid.upper(): name or uuid for uuid, name in accounts.items()}
        paths = {
            mailbox: files.join(prefixes.get(mailbox.account, ""), mailbox.path)
            for mailbox in (*self._mailboxes.values(), *self._envelopes)
            if mailbox.account in own_accounts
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

        watched = [self.root if self.root.is_file() else self.path_of("")]
        if self._version:
            watched.append(self._version / "MailData" / "Envelope Index")
        return watching(watched, wake, ignored="MailData")

    def wait(self, woken: Event) -> None:
        """Space the scans out: Mail writes its database constantly, and a scan reads it all."""
        super().wait(woken)
        time.sleep(max(0, self._last_scan + _SECONDS_BETWEEN_SCANS - time.monotonic()))
        self._last_scan = time.monotonic()

    def _walk(self) -> dict[str, list[str] | None]:
        if self.root.is_file():
            return {"": [self.root.name]}
        found: dict[str, list[str] | None] = defaultdict(list)
        tree = files.walk(self.path_of(""), skipping=("Attachments", "MailData"))
        for relative, children in tree:
            parts = _MAILBOX_AND_REST.match(relative)
            assert parts  # The pattern matches any text.
            feed, inside = parts.groups("")
            if children is None:
                found[feed or relative] = None
                continue
            names = [
                files.join(inside, child.name)
                for child in children
                if child.name.endswith(".emlx") and files.is_visible_file(child)
            ]
            if names or feed:
                files_of_feed = found[feed]
                if files_of_feed is not None:
                    files_of_feed.extend(names)
        return dict(found)

    def _mailbox(self, feed: str) -> Mailbox:
        path = self.path_of(feed)
        if self._version:
            levels = path.relative_to(self._version).parts
            account = levels[0].upper() if levels else ""
        else:
            levels = (self.root.name, *Path(feed).parts)
            account = ""
        names = [
            files.folder_name(level.removesuffix(".mbox"))
            for level in levels
            if level.endswith(".mbox")
        ]
        return Mailbox(account, "/".join(names) or files.folder_name(path.name))

    def changes(self, feed: str, cursor: str | None) -> Changes:
        names = self._files[feed]
        if names is None:
            self.path_of(feed).stat()  # A link that leads nowhere has an error of its own.
            raise needs_full_disk_access(self.path_of(feed))
        mailbox, directory = self._mailboxes[feed], self.path_of(feed)
        envelopes = self._envelopes.get(mailbox, {})
        # Attachments may be downloaded after their mail, so their folder is part of its stamp.
        attachment_folders = {
            name: re.sub(r"Messages/(\d+)\.partial\.emlx$", r"Attachments/\1", name)
            for name in names
            if name.endswith(".partial.emlx")
        }
        stamps = files.stamps(directory, [*names, *attachment_folders.values()])
        labels = {label for envelope in envelopes.values() for label in envelope.labels}
        folders = sorted({self._by_mailbox[m] for m in (mailbox, *labels) if m in self._by_mailbox})
        new_cursor = files.summary(stamps, envelopes, folders)
        if new_cursor == cursor:
            return Changes(folders)
        # The reverse order lets N.emlx replace N.partial.emlx.
        names_by_key = {
            re.sub(r"(\.partial)?\.emlx$", "", name): name
            for name in sorted(names, reverse=True)
            if name in stamps
        }
        stamps |= {
            name: f"{stamps[name]}.{stamps.get(folder, '')}"
            for name, folder in attachment_folders.items()
            if name in stamps
        }
        pages = listing(self._entries(feed, names_by_key, stamps), new_cursor)
        return Changes(folders, pages, max(len(names_by_key), len(envelopes)))

    def _entries(
        self, feed: str, names_by_key: dict[str, str], stamps: dict[str, str]
    ) -> Iterator[Entry]:
        own_folder, directory = self._by_mailbox[self._mailboxes[feed]], self.path_of(feed)
        envelopes = dict(self._envelopes.get(self._mailboxes[feed], {}))
        for key, name in names_by_key.items():
            number = key.rpartition("/")[2]
            if number in envelopes:
                flags, arrived_at, labels = envelopes.pop(number)
            else:
                flags, arrived_at = emlx.properties(f"{directory}/{name}")
                labels = ()
            labelled = [self._by_mailbox[label] for label in labels if label in self._by_mailbox]
            keywords = tuple(folder.path for folder in labelled if not folder.role)
            folders = tuple(dict.fromkeys((own_folder, *labelled)))
            stamp = stamps[name]
            size = files.size_in(stamp)
            yield Entry(files.to_key(key), stamp, folders, size, flags, keywords, arrived_at)
        # The envelopes that are left have no file.
        for number, envelope in envelopes.items():
            if not envelope.flags & Flag.DELETED:
                yield Entry(f"{_ABSENT_PREFIX}{number}", ABSENT, (own_folder,), 0)

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        directory = self.path_of(feed)
        for key in keys:
            if key.startswith(_ABSENT_PREFIX):
                yield NotDownloaded("Mail has not downloaded it")
            else:
                yield emlx.read(f"{directory}/{key}")
