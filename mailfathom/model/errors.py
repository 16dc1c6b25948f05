"""Failures that a person or a model can act on. Their text is shown as it is."""

from collections.abc import Iterable
from difflib import get_close_matches

NO_SUCH_MAIL = "No mail has this id. It may have been deleted; search for it again."


class MailFathomError(Exception):
    """The base of our errors. A message names the cause and any fix, and never quotes mail."""


class Refused(MailFathomError):
    """An argument or a setting cannot be honoured."""


class UnreadableMail(MailFathomError):
    """One mail or attachment cannot be read, which does not stop the work on the others."""


class NotDownloaded(UnreadableMail):
    """A mail is listed, but its bytes are not on this machine."""


class DamagedMirror(MailFathomError):
    def __init__(self) -> None:
        super().__init__(
            "mail.db, which holds the downloaded mail, is damaged. Run `mailfathom rebuild"
            " --download` to download it again; the mail on the server is not affected."
        )

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Let pickle rebuild this error, whose constructor takes no message."""
        return type(self), ()


class SourceUnavailable(MailFathomError):
    """An account or a folder cannot be listed now, which never means that its mail is gone."""


class Interrupted(MailFathomError):
    """A server dropped the connection, stalled or throttled us. Trying again soon may work."""


class ServerUnavailable(MailFathomError):
    """A server cannot be reached or used now. Trying again later may work."""


class ModelUnavailable(MailFathomError):
    """A model cannot be fetched or loaded."""


def reason_for(error: Exception) -> str:
    """Return a sentence that explains one of our errors or an operating system error."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename!r}." if error.filename else f"{error.strerror}."
    return str(error)


def nearest(name: str, known: Iterable[str], count: int = 1) -> str:
    """Return the known names most like `name`, for a "did you mean" message."""
    by_case = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name.casefold(), by_case, count, cutoff=0)
    return ", ".join(repr(by_case[match]) for match in matches) or "none"


def suggestion(name: str, known: Iterable[str], noun: str) -> str:
    """Return a sentence that names what was probably meant or, if nothing is near, all there is."""
    by_letters = {_letters(candidate): candidate for candidate in known}
    typed = _letters(name)
    near = get_close_matches(typed, by_letters, 1, cutoff=0.75)
    if len(typed) > 3:  # A name such as "query" or "limit" is a part of the right one.
        near += sorted((letters for letters in by_letters if typed in letters), key=len)
    if near:
        return f"The nearest known {noun} is {by_letters[near[0]]!r}."
    return f"The known {noun}s are {', '.join(by_letters.values()) or 'none'}."


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
