"""Writes attachments, original mail and Gource logs into one folder, and never over anything."""

import colorsys
import os
import re
import time
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np

from mailfathom.index.messages import StoredMail
from mailfathom.model.errors import MailFathomError, Refused, UnreadableMail, reason_for
from mailfathom.query.filter.selection import Selection, everything
from mailfathom.sync.originals import Originals
from mailfathom.system.home import create_file
from mailfathom.text.invisible import one_line
from mailfathom.workspace import Library, View

_GOURCE_TEXT = str.maketrans({"|": "¦", "/": "∕"})
_LONGEST_NAME = 200  # bytes


def given_name(name: str) -> str:
    """A caller's file name. A path is refused, not quietly cut down to a name."""
    if name != safe_name(name):
        raise Refused(
            "Invalid argument 'fileName': give a plain name, without folders and not starting"
            " with a dot."
        )
    return name


def safe_name(name: str) -> str:
    stem, suffix = os.path.splitext(
        re.sub(r"[/\\:]", "_", one_line(name)).lstrip(". ") or "unnamed"
    )
    return stem.encode()[:_LONGEST_NAME].decode(errors="ignore") + suffix[:12]


def write_new(folder: Path, name: str, content: bytes) -> Path:
    return _under_free_name(folder, name, lambda path: create_file(path, content, is_durable=False))


def _under_free_name(folder: Path, name: str, make: Callable[[Path], None]) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    stem, suffix = os.path.splitext(safe_name(name))
    for number in count(1):
        try:
            make(path := folder / f"{stem}{f'-{number}' if number > 1 else ''}{suffix}")
            break
        except FileExistsError:
            continue
    return path


def export_mails(library: Library, folder: Path, rows: list[int]) -> tuple[Path, list[str]]:
    """Into a new folder. Returns it, and the ids of the mails whose originals are gone."""
    target = _under_free_name(folder, "emails", lambda path: path.mkdir(mode=0o700))
    originals, missing, written = Originals(library), [], 0
    for mail in _in_turns(library, rows):
        day = (
            time.strftime("%Y-%m-%d", time.localtime(mail.received_at))
            if mail.received_at
            else "undated"
        )
        subject = re.sub(r"\W+", "-", mail.subject)[:40].strip("-")
        try:
            write_new(target, f"{day}-{subject}-{mail.stored_id}.eml", originals.read(mail))
            written += 1
        except UnreadableMail:
            missing.append(mail.stored_id)
        except OSError as error:
            raise MailFathomError(
                f"The mail {mail.stored_id} cannot be written. {reason_for(error)} Before it,"
                f" {written} of {len(rows)} mails were written whole, to {target}."
            ) from None
    return target, missing


def _in_turns(library: Library, rows: list[int]) -> Iterator[StoredMail]:
    """Other calls get the index between the batches."""
    for start in range(0, len(rows), 500):
        with library.view() as view:
            served = everything(view).messages
            mails = view.reader.mails([row for row in rows[start : start + 500] if served[row]])
        yield from mails


def gource_log(view: View, selection: Selection) -> list[str]:
    """Lines of timestamp|sender|type|folder/subject|colour, oldest first, without undated mail."""
    catalog, places = view.catalog, view.catalog.locations
    received = catalog.messages("received_at")
    rows = np.flatnonzero(selection.messages & (received > 0))
    rows = rows[np.argsort(received[rows], kind="stable")]
    folders = np.zeros(catalog.size, np.int64)
    folders[places.message[selection.locations][::-1]] = places.folder[selection.locations][::-1]
    senders, subjects = catalog.messages("sender")[rows], view.reader.subjects(rows)
    people = view.reader.people(np.unique(senders))
    threads: dict[int, str] = {}  # each stays where its first mail is
    lines = []
    columns = (
        column.tolist()
        for column in (
            rows,
            received[rows],
            senders,
            catalog.messages("thread")[rows],
            folders[rows],
        )
    )
    for row, moment, sender, thread, folder in zip(*columns, strict=True):
        kind = "M" if thread in threads else "A"
        if kind == "A":
            path = view.folders[folder].path
            subject = (subjects[row] or "(no subject)").translate(_GOURCE_TEXT)
            threads[thread] = f"{path.replace('|', '¦')}/{subject}|{_colour(path)}"
        name = (people[sender].name or people[sender].address or "unknown").replace("|", "¦")
        lines.append(f"{moment}|{name}|{kind}|{threads[thread]}\n")
    return lines


@cache
def _colour(folder: str) -> str:
    hue = zlib.crc32(folder.encode()) % 360 / 360
    return bytes(map(int, colorsys.hsv_to_rgb(hue, 0.65, 255))).hex().upper()
