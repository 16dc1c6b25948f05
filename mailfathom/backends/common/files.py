"""What the sources that read a tree of files have in common."""

import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from hashlib import blake2b
from pathlib import Path
from threading import Event

from mailfathom.backends.common.roles import with_roles
from mailfathom.backends.common.source import MAX_MAIL_BYTES, Source, Watchable, too_large
from mailfathom.mail import compression
from mailfathom.mail.charsets import decode
from mailfathom.model.errors import SourceUnavailable, UnreadableMail
from mailfathom.model.location import Folder
from mailfathom.system.platforms import statuses
from mailfathom.text.invisible import one_line

POLL_SECONDS = 300
_NOT_MAIL = {"lost+found", ".notmuch", ".git", ".Trashes", ".Spotlight-V100", ".fseventsd"}
_MAILDIR_PARTS = {"cur", "new", "tmp"}


class FileSource(Source, Watchable):
    """A source that is a file, or a tree of files, at `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._folders: dict[str, Folder] = {}
        self._on_disk: dict[str, str] = {}

    def _name_feeds(self, folder_paths: dict[str, str]) -> list[str]:
        """Make a feed of each path under the root, with the folder that it stands for."""
        roles = with_roles(folder_paths.values())
        self._on_disk = {to_key(relative): relative for relative in folder_paths}
        self._folders = {to_key(relative): roles[path] for relative, path in folder_paths.items()}
        return list(self._folders)

    def folder_of(self, feed: str) -> Folder:
        return self._folders[feed]

    def path_of(self, feed: str) -> Path:
        return self.root / self._on_disk.get(feed, feed)

    def real_folders(self) -> dict[Path, str]:
        """Return the name of the folder at each place on disk, with links resolved."""
        return {self.path_of(feed).resolve(): self.folder_of(feed).path for feed in self.feeds()}

    def identities(self) -> dict[str, str]:
        return inodes({folder.path: self.path_of(feed) for feed, folder in self._folders.items()})

    def wait(self, woken: Event) -> None:
        woken.wait(POLL_SECONDS)

    def watch(self, wake: Callable[[], None]) -> AbstractContextManager[object]:
        from mailfathom.backends.common.watching import watching

        return watching([self.root], wake)


def inodes(paths: dict[str, Path]) -> dict[str, str]:
    """Return the inode number of each file or folder that exists. A rename keeps that number."""
    found = {}
    for name, path in paths.items():
        with suppress(OSError):
            found[name] = str(path.stat().st_ino)
    return found


def walk(
    root: Path, skipping: tuple[str, ...] = ()
) -> Iterator[tuple[str, list[os.DirEntry[str]] | None]]:
    """Yield each folder under `root` as a relative path, with its children or None if unreadable.

    Links are followed, but no folder is entered twice. A Maildir's cur, new and tmp are skipped.
    """
    if not root.exists():
        raise missing(root)
    pending, entered = [""], set()
    while pending:
        relative = pending.pop()
        if (real := os.path.realpath(root / relative)) in entered:
            continue
        entered.add(real)
        try:
            children = sorted(os.scandir(root / relative), key=lambda child: child.name)
        except OSError:
            if not relative:
                raise
            yield relative, None
            continue
        # A link whose target is missing may lead to a drive that is not mounted.
        broken_links = [c.name for c in children if c.is_symlink() and not os.path.exists(c)]
        is_readable = _MAILDIR_PARTS.isdisjoint(broken_links)
        yield relative, (children if is_readable else None)
        for name in broken_links:
            if name not in _MAILDIR_PARTS:
                yield join(relative, name), None
        skipped = _NOT_MAIL.union(skipping)
        if is_maildir(children):
            skipped |= _MAILDIR_PARTS
        subfolders = [c for c in children if c.name not in skipped and is_folder(c)]
        # Links are visited last, so that a folder is known by its own name and not by a link's.
        pending += [join(relative, c.name) for c in subfolders if not c.is_symlink()]
        pending[:0] = [join(relative, c.name) for c in subfolders if c.is_symlink()]


def missing(root: Path) -> SourceUnavailable:
    return SourceUnavailable(f"{root} does not exist. If it is on a drive, is that mounted?")


def is_folder(child: os.DirEntry[str]) -> bool:
    return os.path.isdir(child) if child.is_symlink() else child.is_dir()


def is_maildir(children: list[os.DirEntry[str]]) -> bool:
    names = {child.name for child in children if child.name in _MAILDIR_PARTS and is_folder(child)}
    return "cur" in names or names == {"new", "tmp"}


def is_visible_file(child: os.DirEntry[str]) -> bool:
    is_file = os.path.isfile(child) if child.is_symlink() else child.is_file()
    return is_file and not child.name.startswith(".")


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def to_key(name: str) -> str:
    """Return a file name as text that SQLite accepts, even if its bytes are not UTF-8."""
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "backslashreplace")


def folder_name(name: str) -> str:
    """Return the name that people know a folder by, given its name on disk."""
    name = decode(os.fsencode(name))
    if "&" in name and _is_modified_utf7(name):
        from imapclient import imap_utf7

        name = imap_utf7.decode(name.encode())
    return one_line(unicodedata.normalize("NFC", name))


def _is_modified_utf7(name: str) -> bool:
    """Tell whether a name is in IMAP's encoding, which "R&D" and "Q&A-list" are not."""
    from imapclient import imap_utf7

    try:
        return bool(imap_utf7.encode(imap_utf7.decode(name.encode())) == name.encode())
    except UnicodeError:
        return False


def read_mail(path: str | Path) -> bytes | Exception:
    try:
        with open(path, "rb", buffering=0) as file:
            return too_large(os.fstat(file.fileno()).st_size) or _decompressed(file.readall())
    except OSError as error:
        return error


def _decompressed(data: bytes) -> bytes | Exception:
    """Return the plain mail, since Dovecot can compress a Maildir's files under the usual names."""
    if data.startswith(b"Dovecot-LZ4"):
        return UnreadableMail("Dovecot has compressed it with LZ4; read the account over IMAP")
    if not (stream := compression.opened(data)):
        return data
    try:
        mail = stream.read(MAX_MAIL_BYTES + 1)
    except compression.DAMAGE:
        return UnreadableMail("it is compressed, and damaged")
    if len(mail) > MAX_MAIL_BYTES:
        return UnreadableMail(f"it unpacks to more than the limit of {MAX_MAIL_BYTES >> 20} MB")
    return mail


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size:x}.{status.st_mtime_ns:x}"


def stamps(directory: Path, names: Iterable[str]) -> dict[str, str]:
    """Return the stamp of each of these files that is still there."""
    return {name: stamp_of(status) for name, status in statuses(directory, names)}


def size_in(stamp: str) -> int:
    return int(stamp.partition(".")[0], 16)


def summary(*state: object) -> str:
    """Return a cursor that changes when `state` does, so that an unchanged feed is not compared."""
    return blake2b(repr(state).encode(), digest_size=12).hexdigest()
