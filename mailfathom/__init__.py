"""Hybrid search over your own mail. `Mailbox` is the way in."""

from typing import TYPE_CHECKING, Any

from mailfathom.model.errors import MailFathomError, Refused

if TYPE_CHECKING:
    from mailfathom.api.mailbox import Mailbox

__version__ = "0.2.0"
__all__ = ["MailFathomError", "Mailbox", "Refused"]


def __getattr__(name: str) -> Any:
    """Import `Mailbox` only when it is asked for, so that `mailfathom --help` is instant."""
    if name != "Mailbox":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from mailfathom.api.mailbox import Mailbox

    return Mailbox
