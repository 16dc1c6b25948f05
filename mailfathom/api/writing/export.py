"""Writes attachments, original mail and Gource logs into one folder, without overwriting a file."""

import colorsys
import re
import zlib
from collections.abc import Iterator
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.model.errors import MailFathomError, Refused, UnreadableMail, reason_for
from mailfathom.model.stored import StoredMail
from mailfathom.query.filter.selection import Selection, everything
from mailfathom.system.files import safe_name, under_free_name, write_new
from mailfathom.workspace import Workspace

_GOURCE_TEXT = str.maketrans({"|": "¦", "/": "∕"})


def given_name(name: str) -> str:
    """Return a caller's file name. Refuse a path rather than quietly cutting it down to a name."""
    if name != safe_name(name):
        raise Refused(
            "Invalid argument 'fileName': give a plain name, without folders and not starting"
            " with a dot."
        )
    return name


def export_mails(workspace: Workspace, folder: Path, rows: list[int]) -> tuple[Path, list[str]]:
    """Write mails into a new subfolder. Return it, and the ids whose originals cannot be read."""
    from mailfathom.sync.originals import Originals  # Importing it loads the whole mail parser.

    target = under_free_name(folder, "emails", lambda path: path.mkdir(mode=0o700))
    originals = Originals(workspace)
    missing = []
    written = 0
    for mail in _in_batches(workspace, rows):
        try:
            write_new(target, file_name_of(mail), originals.read(mail))
            written += 1
        except UnreadableMail:
            missing.append(mail.stored_id)
        except OSError as error:
            raise MailFathomError(
                f"The mail {mail.stored_id} cannot be written. {reason_for(error)} Before it,"
                f" {written} of {len(rows)} mails were written whole, to {target}."
            ) from None
    return target, missing


def file_name_of(mail: StoredMail) -> str:
    day = f"{date.fromtimestamp(mail.received_at)}" if mail.received_at else "undated"
    subject = re.sub(r"\W+", "-", mail.subject)[:40].strip("-")
    return f"{day}-{subject}-{mail.stored_id}.eml"


def _in_batches(workspace: Workspace, rows: list[int]) -> Iterator[StoredMail]:
    """Load the mails in batches, so that no snapshot stays open while files are written."""
    for start in range(0, len(rows), 500):
        with workspace.snapshot() as snapshot:
            served = everything(snapshot).messages
            mails = snapshot.messages.load(
                [row for row in rows[start : start + 500] if served[row]]
            )
        yield from mails


def gource_log(snapshot: Snapshot, selection: Selection) -> list[str]:
    """Return a line of timestamp|sender|type|folder/subject|colour for each dated mail.

    The oldest mail comes first. The type is A (added) for a thread's first mail, and M (modified)
    for the others.
    """
    locations = snapshot.locations
    received = snapshot.messages.received_at
    rows = np.flatnonzero(selection.messages & (received > 0))
    rows = rows[np.argsort(received[rows], kind="stable")]
    folders = np.zeros(len(snapshot.messages), np.int64)
    # The last assignment wins, so going backwards gives each mail the folder of its first location.
    selected = selection.locations
    folders[locations.message[selected][::-1]] = locations.folder[selected][::-1]
    senders, subjects = snapshot.messages.sender[rows], snapshot.messages.subjects(rows)
    people = snapshot.people.load(np.unique(senders))
    threads: dict[int, str] = {}  # A thread keeps the path and the colour of its first mail.
    lines = []
    for row, moment, sender, thread, folder in zip(
        rows.tolist(),
        received[rows].tolist(),
        senders.tolist(),
        snapshot.messages.thread[rows].tolist(),
        folders[rows].tolist(),
        strict=True,
    ):
        kind = "M" if thread in threads else "A"
        if kind == "A":
            path = snapshot.folders[folder].path
            subject = (subjects[row] or "(no subject)").translate(_GOURCE_TEXT)
            threads[thread] = f"{path.replace('|', '¦')}/{subject}|{_colour(path)}"
        name = (people[sender].name or people[sender].address or "unknown").replace("|", "¦")
        lines.append(f"{moment}|{name}|{kind}|{threads[thread]}\n")
    return lines


@cache
def _colour(folder: str) -> str:
    hue = zlib.crc32(folder.encode()) % 360 / 360
    return bytes(map(int, colorsys.hsv_to_rgb(hue, 0.65, 255))).hex().upper()
