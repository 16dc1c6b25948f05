"""Puts any failure into one plain message, with the remedy where there is one."""

import errno
import traceback
from pathlib import Path

import apsw
import zstandard

from mailfathom.model.errors import MailFathomError, reason_for

DAMAGED = "The index is damaged. Run `mailfathom rebuild`; your mail is not affected."
DAMAGE = (apsw.CorruptError, apsw.NotADBError, zstandard.ZstdError)


def is_out_of_space(error: Exception) -> bool:
    """Tell whether SQLite could not write, for which a full disk is the usual reason."""
    return isinstance(error, (apsw.FullError, apsw.IOError))


def describe(error: Exception) -> str:
    """Return a message for the user that quotes neither mail nor a secret."""
    error_number = getattr(error, "errno", None)
    if isinstance(error, apsw.FullError) or error_number in (errno.ENOSPC, errno.EDQUOT):
        return (
            "The disk is full. Free some space and run `mailfathom index`; it goes on where it"
            " stopped."
        )
    if isinstance(error, DAMAGE):
        return DAMAGED
    if isinstance(error, apsw.IOError):
        return (
            "The index cannot be written or read. Check that its disk is not full, then run"
            " `mailfathom index`."
        )
    if isinstance(error, (apsw.CantOpenError, apsw.ReadOnlyError, apsw.PermissionsError)):
        return (
            "The index cannot be opened for writing. Check the owner and permissions of its folder."
        )
    if isinstance(error, apsw.BusyError):
        return "Another process has held the index for two minutes. Try again when it has finished."
    if isinstance(error, (MailFathomError, OSError)):
        return reason_for(error)
    # The text of an unforeseen error might quote mail or a secret, so only its place is given.
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if "mailfathom" in Path(frame.filename).parts]
    place = f" at {Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else ""
    return (
        f"Unexpected {type(error).__name__}{place}. If `mailfathom rebuild` does not help, it is"
        " a bug."
    )
