"""File system events, as hints that a tree of mail has changed."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

_log = logging.getLogger(__name__)
# Not opening or closing, which our own reads cause.
_KINDS: list[type[events.FileSystemEvent]] = [
    *(
        events.FileCreatedEvent,
        events.FileDeletedEvent,
        events.FileModifiedEvent,
        events.FileMovedEvent,
    ),
    *(events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent),
]
# Our own files, should the home be inside the tree, and what reading a database touches.
_NOT_MAIL = re.compile(r"(/(index|mail)\.db(-wal)?|-shm|/locks/\w+|/server\.log)$")


class _Handler(events.FileSystemEventHandler):
    def __init__(self, root: Path, wake: Callable[[], None]) -> None:
        self._root, self._wake = str(root), wake

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = str(event.src_path), str(event.dest_path)
        if any(path.startswith(self._root) for path in paths) and not _NOT_MAIL.search(paths[0]):
            self._wake()


@contextmanager
def watching(root: Path, wake: Callable[[], None]) -> Iterator[None]:
    root = root.resolve()
    observer = Observer()
    # A single file is replaced when it is compacted, so its folder is watched.
    watched = root if root.is_dir() else root.parent
    try:
        observer.schedule(
            _Handler(root, wake), str(watched), recursive=root.is_dir(), event_filter=_KINDS
        )
        observer.start()
        wake()  # for what happened before the watch was set
    except OSError as error:
        _log.warning("Changes to %s are found only by the periodic scan: %s.", root, error.strerror)
    try:
        yield
    finally:
        observer.stop()
