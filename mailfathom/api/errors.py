"""Turns any failure into a message that names the cause, and holds no mail."""

from collections.abc import Iterator
from contextlib import contextmanager

from mailfathom.index.faults import describe
from mailfathom.model.errors import MailFathomError

__all__ = ["describe", "plain_errors"]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Let only a `MailFathomError` through."""
    try:
        yield
    except MailFathomError:
        raise
    except Exception as error:
        raise MailFathomError(describe(error)) from error
