"""Turns an IMAP server's refusals into our errors.

The server's own words are never passed on, since they may echo what we sent.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from mailfathom.backends.common.remote import Throttled
from mailfathom.model.errors import Interrupted, SourceUnavailable

PAUSE_SECONDS = 20  # This is the shortest pause. A followed account backs off further.
_SUGGESTED_BACKOFF = re.compile(r"backoff time: *(\d+) *milliseconds")
_OVER_QUOTA = re.compile(r"\[overquota\] account exceeded|bandwidth")
_BUSY = re.compile(r"throttl|\[limit\]|\[inuse\]|too many (simultaneous|connections)")
_OUTAGE = re.compile(r"\[(unavailable|serverbug|tempfail)\]|server unavailable|try again later")
_FAULT_OF_ONE_MAIL = re.compile(r"\[(unavailable|serverbug)\]")


def pause_asked_for(error: Exception) -> Throttled | None:
    """Return the pause that a reply calls for, or None unless it reports a temporary fault."""
    text = str(error).lower()
    if backoff := _SUGGESTED_BACKOFF.search(text):
        return Throttled(int(backoff[1]) / 1000)
    if _OVER_QUOTA.search(text):
        return Throttled(
            3600,
            "The account has exceeded the provider's limit on commands or bandwidth, which can lock"
            " it for a day. MailFathom tries again each hour.",
        )
    if "authenticated but not connected" in text:
        return Throttled(
            300,
            "The server accepted the login but did not open the mailbox. There may have been too"
            " many logins, IMAP may be switched off, or the token may have the wrong scope or user."
            " MailFathom tries again in five minutes.",
        )
    if _BUSY.search(text):
        return Throttled(PAUSE_SECONDS)
    if _OUTAGE.search(text):
        return Throttled(PAUSE_SECONDS, "The server is unavailable. MailFathom tries again soon.")
    return None


def may_be_about_one_mail(error: Exception) -> bool:
    """Tell whether a failed FETCH may be the fault of one damaged mail, and not of the server."""
    if not pause_asked_for(error):
        return True
    text = str(error).lower()
    return bool(_FAULT_OF_ONE_MAIL.search(text)) and not _BUSY.search(text)


@contextmanager
def translating(subject: str) -> Iterator[None]:
    """Turn what goes wrong with a command into one of our errors."""
    try:
        yield
    except TimeoutError:
        raise Interrupted("The server stopped answering.") from None
    except (IMAPClientError, OSError) as error:
        # Gmail gives its reason in the BYE with which it hangs up.
        if isinstance(error, IMAPClientError) and (pause := pause_asked_for(error)):
            raise pause from None
        if isinstance(error, (IMAPClientAbortError, OSError)):
            raise Interrupted("The connection to the server was lost.") from None
        raise SourceUnavailable(f"The server refused to {subject}.") from None
