"""Tells which mail a path holds."""

import os
from collections.abc import Iterator
from pathlib import Path

from mailfathom.backends.archive.members import is_archive
from mailfathom.backends.common import files
from mailfathom.backends.common.backend import LocalBackend
from mailfathom.backends.eml.source import is_mail_file
from mailfathom.backends.registry import local_backends
from mailfathom.model.account import Found
from mailfathom.model.errors import Refused, SourceUnavailable

_EXPECTED = (
    "a Maildir (with cur and new), mbox or .eml files, an archive of those, Outlook's files, or the"
    " store of Apple Mail, Thunderbird or notmuch"
)
_MAX_FILES_NAMED = 50
# Files with these suffixes may hold mail that we cannot read, so the user is told what to do.
_REMEDIES = {
    **dict.fromkeys(
        (".7z", ".rar", ".zst"), "It is an archive of a kind that is not read. Unpack it first."
    ),
    **dict.fromkeys((".olm", ".dbx"), "Export it from its program as mbox or .eml files first."),
}


def recognise(path: Path) -> list[Found]:
    """Return every kind of mail at `path`, so that none in a mixed folder is missed."""
    try:
        if not path.exists():
            raise Refused(f"{path} does not exist.")
        if path.name in ("cur", "new") and (path.parent / "cur").is_dir():
            raise Refused(f"{path} is one part of a Maildir. Name {path.parent} instead.")
        found = []
        if path.is_file():
            found = _in_file(path)
        elif path.is_dir():
            found = _in_folder(path)
    except PermissionError:
        for backend in local_backends():
            if explanation := backend.explain_denial(path):
                raise explanation from None
        raise
    if not found:
        hint = _REMEDIES.get(path.suffix.lower())
        if is_archive(path):
            hint = "It has no mbox or .eml file inside, is damaged, or has a password."
        if not hint:
            hint = " ".join([f"Expected is {_EXPECTED}.", *passed_over(path)])
        raise Refused(f"{path} holds no mail that MailFathom can read. {hint}")
    return found


def passed_over(root: Path) -> list[str]:
    """Return a sentence on each file in a folder that may hold mail, and is not read."""
    if not root.is_dir():
        return []
    skipped = []
    for relative, children in files.walk(root, skipping=("Attachments",)):
        for child in children or ():
            remedy = _REMEDIES.get(os.path.splitext(child.name)[1].lower())
            if remedy and files.is_visible_file(child) and not is_mail_file(child):
                name = files.folder_name(files.join(relative, child.name))
                skipped.append(f"Skipped {name}: {remedy}")
    if len(skipped) > _MAX_FILES_NAMED:
        more = len(skipped) - _MAX_FILES_NAMED
        return [*skipped[:_MAX_FILES_NAMED], f"Skipped {more:,} more such files."]
    return skipped


def _in_file(path: Path) -> list[Found]:
    for backend in local_backends():
        if found := backend.recognise_file(path):
            return found
    return []


def _in_folder(root: Path) -> list[Found]:
    backends = local_backends()
    for backend in backends:
        if stores := backend.recognise_store(root):
            return stores
    present: set[LocalBackend] = set()
    for relative, children in files.walk(root, skipping=("Attachments",)):
        if not children:
            continue
        for backend in backends:
            if backend.owns_tree_of(root / relative, children):
                return [backend.found(root.name, root)]
            if backend not in present and backend.has_mail_in(root / relative, children):
                present.add(backend)
    in_order = [backend for backend in backends if backend in present]
    return [
        backend.found(f"{root.name}-{backend.kind}" if number else root.name, root)
        for number, backend in enumerate(in_order)
    ]


def discover() -> Iterator[Found | SourceUnavailable]:
    """Yield the mail in the usual places, or why it cannot be read."""
    recognised: list[Path] = []
    usual_paths = (path for backend in local_backends() for path in backend.usual_places())
    for path in usual_paths:
        if any(path.resolve().is_relative_to(other) for other in recognised):
            continue
        try:
            yield from recognise(path)
            recognised.append(path.resolve())
        except SourceUnavailable as error:
            yield error
        except (Refused, OSError):
            continue  # This path holds no mail.
