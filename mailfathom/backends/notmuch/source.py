"""A notmuch database, read through the notmuch command."""

import json
import os
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path

from mailfathom.backends.common import files
from mailfathom.backends.common.source import Changes, listing
from mailfathom.backends.common.watching import watching
from mailfathom.backends.maildir.source import Maildir, folder_paths, key_of
from mailfathom.model.errors import Interrupted, SourceUnavailable
from mailfathom.model.location import FLAG_TAGS, Entry, Flag, Folder
from mailfathom.text.invisible import one_line

_TIMEOUT_SECONDS = 600


def program() -> str | None:
    """Return the path of the notmuch command, or None if it is not installed.

    Homebrew's folders are searched too, since a server that a desktop app starts does not have them
    on its PATH.
    """
    folders = [os.environ.get("PATH", os.defpath), "/opt/homebrew/bin", "/usr/local/bin"]
    return shutil.which("notmuch", path=os.pathsep.join(folders))


def run(arguments: Sequence[str], environment: dict[str, str], given: bytes = b"") -> bytes:
    if not (path := program()):
        raise SourceUnavailable("The notmuch command is not installed, or is not on the PATH.")
    try:
        done = subprocess.run(
            [path, *arguments],
            input=given,
            capture_output=True,
            env=os.environ | environment,
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise SourceUnavailable(
            f"`notmuch {arguments[0]}` did not finish in {_TIMEOUT_SECONDS} seconds."
        ) from None
    if done.returncode:
        raise SourceUnavailable(
            f"`notmuch {arguments[0]}` failed with status {done.returncode}. Try it in a terminal."
        )
    return done.stdout


def term(prefix: str, value: str) -> str:
    """Return a notmuch search term with its value quoted."""
    return '{}:"{}"'.format(prefix, value.replace('"', '""'))


def configured_root(config: Path | None = None) -> Path | None:
    """Return the mail folder that this notmuch config names, or that the user's own does."""
    with suppress(SourceUnavailable):
        root = run(
            ["config", "get", "database.mail_root"],
            {"NOTMUCH_CONFIG": str(config)} if config else {},
        )
        return Path(os.fsdecode(root.strip())).resolve() if root.strip() else None
    return None


class Notmuch(Maildir):
    """A notmuch database. It is one feed, since notmuch counts changes over the whole database."""

    def __init__(self, root: Path, config: Path | None) -> None:
        super().__init__(root)
        self._config = config

    @cached_property
    def _environment(self) -> dict[str, str]:
        if configured_root(self._config) == self.root.resolve():
            return {"NOTMUCH_CONFIG": str(self._config)} if self._config else {}
        return {"NOTMUCH_CONFIG": "", "NOTMUCH_DATABASE": str(self.root)}

    def run(self, *arguments: str, given: bytes = b"") -> str:
        return os.fsdecode(run(arguments, self._environment, given))

    def feeds(self) -> list[str]:
        if not self.root.is_dir():
            raise files.missing(self.root)
        return [""]

    def real_folders(self) -> dict[Path, str]:
        return Maildir(self.root).real_folders()

    def watch(self, wake: Callable[[], None]) -> AbstractContextManager[object]:
        database = Path(self.run("config", "get", "database.path").strip())
        return watching(
            [database / ".notmuch" if (database / ".notmuch").is_dir() else database], wake
        )

    def excluded_tags(self) -> list[str]:
        return self.run("config", "get", "search.exclude_tags").split()

    def _state(self) -> list[object]:
        """Return the database's UUID, excluded tags, revision and number of files.

        The number of files is needed since removing mail does not raise the revision.
        """
        _, uuid, revision = self.run("count", "--lastmod", "--exclude=false", "*").split()
        return [
            uuid,
            self.excluded_tags(),
            int(revision),
            self.run("count", "--output=files", "--exclude=false", "*").strip(),
        ]

    def changes(self, feed: str, cursor: str | None) -> Changes:
        state = self._state()
        # A cursor is the four items of `_state`, followed by the directories that have mail.
        before = json.loads(cursor or "[]")
        if state == before[:-1]:
            return Changes(list(self._name_folders(before[-1]).values()))
        if before[:2] == state[:2]:  # The database and its excluded tags are the same.
            last_revision, revision = before[2], state[2]
            query = f"lastmod:{last_revision + 1}..{revision}"
        else:
            query = "*"
        keys = {path: self._key(path) for path in self.search("files", "*")}
        directories = sorted({key.rpartition("//")[0] for key in keys.values()})
        folders = self._name_folders(directories)
        entries = list(self._entries(query, keys, folders))
        if self._state() != state:
            raise Interrupted("notmuch's database changed while it was being read.")
        return Changes(
            list(folders.values()),
            listing(entries, json.dumps([*state, directories]), list(keys.values())),
            len(entries),
        )

    def _name_folders(self, with_mail: list[str]) -> dict[str, Folder]:
        """Return the folder of each directory. notmuch itself does not know the empty ones."""
        maildirs = (
            name for name, found in files.walk(self.root) if found and files.is_maildir(found)
        )
        self._name_feeds(folder_paths({*with_mail, *map(files.to_key, maildirs)}, self.root.name))
        return self._folders

    def search(self, output: str, query: str, *options: str) -> list[str]:
        # Ids are read as JSON, since the text format quotes them. File names are read as text,
        # since JSON garbles those that are not UTF-8.
        form = "text0" if output == "files" else "json"
        found = self.run(
            "search", f"--output={output}", f"--format={form}", "--exclude=false", *options, query
        )
        return found.split("\0")[:-1] if form == "text0" else list(json.loads(found))

    def _key(self, path: str) -> str:
        """Return a file's key, which is "FOLDER//NAME" in a Maildir and "FOLDER//:NAME" elsewhere.

        In a Maildir the name is without its flags, so that the key survives a change of flags.
        """
        directory, name = os.path.split(path.removeprefix(self._mail_root).lstrip("/"))
        above, part = os.path.split(directory)
        return files.to_key(
            f"{above}//{key_of(name)}" if part in ("cur", "new") else f"{directory}//:{name}"
        )

    @cached_property
    def _mail_root(self) -> str:
        return self.run("config", "get", "database.mail_root").strip()

    def _entries(
        self, query: str, keys: dict[str, str], folders: dict[str, Folder]
    ) -> Iterator[Entry]:
        """Yield an entry for each file of each message that matches the query.

        `notmuch show` would parse every file. Instead, one search lists the ids and another their
        n-th files, which come in the same order.
        """
        tags, excluded = self._tags(query), set(self.excluded_tags())
        for number in count(1):
            ids = self.search("messages", query, f"--duplicate={number}")
            paths = self.search("files", query, f"--duplicate={number}")
            if not ids:
                return
            for id_, path in zip(ids, paths, strict=False):
                own = tags.get(id_, ())
                flags: int = sum(flag for tag, flag in FLAG_TAGS.items() if tag in own)
                if "unread" not in own:
                    flags += Flag.SEEN
                if excluded.intersection(own):
                    flags += Flag.JUNK
                # The entry of a file that has gone stays as it was until `notmuch new` runs.
                with suppress(FileNotFoundError, KeyError):
                    status, key = os.stat(path), keys[path]
                    folder = folders[key.rpartition("//")[0]]
                    yield Entry(
                        key,
                        files.stamp_of(status),
                        (folder,),
                        status.st_size,
                        flags,
                        own,
                        None,
                        files.to_key(id_),
                    )

    def _tags(self, query: str) -> dict[str, tuple[str, ...]]:
        """Return the tags of each matching message by its id, with one search for each tag.

        `notmuch dump` would be one call, but it takes the database's write lock.
        """
        tags: dict[str, tuple[str, ...]] = defaultdict(tuple)
        for tag in sorted(self.search("tags", query)):
            own = (one_line(tag),)
            tag_query = term("tag", tag)
            if query != "*":
                tag_query += f" and {query}"
            for id_ in self.search("messages", tag_query):
                tags[id_] += own
        return tags

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        for key in keys:
            directory, _, name = key.rpartition("//")
            folder = self.root / directory
            if name[0] == ":":  # The file is not in a Maildir, so this is its whole name.
                yield files.read_mail(folder / name[1:])
            else:
                yield self._read(folder, name)
