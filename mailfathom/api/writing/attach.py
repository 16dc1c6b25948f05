"""Reads the files that a draft may carry.

Only allowed folders are read, so that a hostile mail cannot talk a model into attaching a secret.
"""

import mimetypes
import os
import stat
from collections.abc import Sequence
from pathlib import Path

from mailfathom.model.draft import File
from mailfathom.model.errors import Refused
from mailfathom.system.platforms import open_without_following
from mailfathom.text.invisible import one_line

MAX_ATTACHED_BYTES = 25 * 1024 * 1024


def permitted_path(given: str, allowed: Sequence[Path], home: Path) -> Path:
    """Return the real path of a file that may be attached, or raise Refused.

    Symbolic links are resolved first. What is in MailFathom's home is refused even when the home
    lies in an allowed folder.
    """
    named = Path(os.path.expanduser(given.replace("\0", "")))
    path = Path(os.path.realpath(named))
    roots = [root.resolve() for root in allowed]
    inside = [path.relative_to(root) for root in roots if path.is_relative_to(root)]
    is_ours = path.is_relative_to(home.resolve())
    if not named.is_absolute() or not inside or is_ours:
        places = ", ".join(map(str, allowed)) or "no folder"
        raise Refused(
            f"{given[:200]!r} cannot be attached: give a full path under {places}"
            " (drafts.attach_from)."
        )
    is_hidden_in_every_root = all(
        any(part.startswith(".") for part in relative.parts) for relative in inside
    )
    if named.name.startswith(".") or is_hidden_in_every_root:
        raise Refused(f"{given[:200]!r} cannot be attached: it is hidden, or in a hidden folder.")
    return path


def read_files(paths: Sequence[Path]) -> list[File]:
    files, room = [], MAX_ATTACHED_BYTES
    for path in paths:
        try:
            descriptor = open_without_following(path)
        except OSError as error:
            raise Refused(f"{str(path)!r} cannot be attached: {error.strerror}.") from None
        try:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise Refused(f"{str(path)!r} cannot be attached: it is not a regular file.")
            with open(descriptor, "rb", closefd=False) as file:
                content = file.read(room + 1)
        finally:
            os.close(descriptor)
        room -= len(content)
        if room < 0:
            raise _too_much()
        media_type, compression = mimetypes.guess_type(path.name)
        # An .eml file is attached as opaque data too, so that it keeps its exact bytes.
        if not media_type or compression or media_type.startswith("message/"):
            media_type = "application/octet-stream"
        files.append(File(one_line(path.name), media_type, content))
    return files


def check_size(files: Sequence[File]) -> None:
    if sum(len(file.content) for file in files) > MAX_ATTACHED_BYTES:
        raise _too_much()


def _too_much() -> Refused:
    return Refused(f"The attachments are over the limit of {MAX_ATTACHED_BYTES >> 20} MB together.")
