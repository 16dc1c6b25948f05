"""File system events, as hints that a tree of mail has changed."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

_log = logging.getLogger(__name__)
# Opening and closing are left out, since our own reads cause those events.
_EVENT_TYPES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
]
# Our own files change if the home is inside the tree, and reading a database touches its -shm file.
_NOT_MAIL = re.compile(r"([/\\]((index|mail)\.db(-wal)?|locks[/\\]\w+|server\.log)|-shm)$")


class _Handler(events.FileSystemEventHandler):
    def __init__(self, root: Path, wake: Callable[[], None], ignored: str) -> None:
        self._root, self._wake = str(root), wake
        self._ignored = str(root / ignored) if ignored else None

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        source, destination = str(event.src_path), str(event.dest_path)
        if _NOT_MAIL.search(source) or (self._ignored and source.startswith(self._ignored)):
            return
        if source.startswith(self._root) or destination.startswith(self._root):
            self._wake()


@contextmanager
def watching(roots: list[Path], wake: Callable[[], None], ignored: str = "") -> Iterator[None]:
    """Call `wake` when these files or trees change, except inside a child named `ignored`."""
    observer = Observer()
    observer.start()
    for root in map(Path.resolve, roots):
        # A single file is replaced when it is compacted, so its folder is watched.
        is_tree = root.is_dir()
        watched = root if is_tree else root.parent
        handler = _Handler(root, wake, ignored)
        try:
            observer.schedule(handler, str(watched), recursive=is_tree, event_filter=_EVENT_TYPES)
        except OSError as error:
            _log.warning(
                "Changes to %s are found only by the periodic scan: %s.", root, error.strerror
            )
    wake()  # Something may have happened before the watch was set.
    try:
        yield
    finally:
        observer.stop()
