"""The callbacks through which a long job reports its progress to any front end."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[int], object]
Progress = Callable[[str, int], AbstractContextManager[Advance]]  # It takes a title and a total.


@contextmanager
def unwatched(title: str, total: int) -> Iterator[Advance]:
    """Ignore all progress, for callers that show none."""
    yield lambda steps: None
