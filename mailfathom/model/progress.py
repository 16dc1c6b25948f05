"""How long jobs report, without knowing who is watching."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[int], object]
Progress = Callable[[str, int], AbstractContextManager[Advance]]  # given a title and a total


@contextmanager
def unwatched(title: str, total: int) -> Iterator[Advance]:
    yield lambda steps: None
