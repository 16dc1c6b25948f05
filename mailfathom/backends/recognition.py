"""Tells which mail a path holds."""

import os
from collections.abc import Iterator
from pathlib import Path

from mailfathom.backends.common import files
from mailfathom.backends.common.backend import LocalBackend
from mailfathom.backends.eml.source import is_mail_file
from mailfathom.backends.registry import local_backends
from mailfathom.model.account import Found
from mailfathom.model.errors import Refused, SourceUnavailable

_EXPECTED = (
    "a Maildir (with cur and new), mbox or .eml files, or the store of Apple Mail, Thunderbird or"
    " notmuch"
)
_MOST_NAMED = 50
_UNPACK_IT = "It is an archive. Unpack it first."
_EXPORT_IT = "It is a file of Outlook's. Export it as mbox or .eml files first."
# By their endings, files that may hold mail which we cannot read, and what to do about each.
_REMEDIES = dict.fromkeys(
    (".zip", ".gz", ".tgz", ".xz", ".bz2", ".zst", ".tar", ".7z", ".rar"), _UNPACK_IT
) | dict.fromkeys((".pst", ".ost", ".olm", ".msg", ".dbx"), _EXPORT_IT)


def recognise(path: Path) -> list[Found]:
    """Every kind of mail at `path`, so that none in a mixed folder is passed over."""
    try:
        if not path.exists():
            raise Refused(f"{path} does not exist.")
        if path.name in ("cur", "new") and (path.parent / "cur").is_dir():
            raise Refused(f"{path} is one part of a Maildir. Name {path.parent} instead.")
        found = _in_file(path) if path.is_file() else _in_folder(path) if path.is_dir() else []
    except PermissionError:
        for backend in local_backends():
            if explanation := backend.explain_denial(path):
                raise explanation from None
        raise
    if not found:
        hint = _REMEDIES.get(path.suffix.lower()) or " ".join(
            [f"Expected is {_EXPECTED}.", *passed_over(path)]
        )
        raise Refused(f"{path} holds no mail that MailFathom can read. {hint}")
    return found


def passed_over(root: Path) -> list[str]:
    """Return a sentence on each file in a folder that may hold mail, and is not read."""
    skipped = []
    for relative, children in files.walk(root, skipping=("Attachments",)) if root.is_dir() else ():
        for child in children or ():
            remedy = _REMEDIES.get(os.path.splitext(child.name)[1].lower())
            if remedy and files.is_visible_file(child) and not is_mail_file(child):
                name = files.folder_name(files.join(relative, child.name))
                skipped.append(f"Skipped {name}: {remedy}")
    if len(skipped) > _MOST_NAMED:
        return [*skipped[:_MOST_NAMED], f"Skipped {len(skipped) - _MOST_NAMED:,} more such files."]
    return skipped


def _in_file(path: Path) -> list[Found]:
    return next(filter(None, (backend.recognise_file(path) for backend in local_backends())), [])


def _in_folder(root: Path) -> list[Found]:
    backends = local_backends()
    if stores := next(filter(None, (backend.recognise_store(root) for backend in backends)), None):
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
    taken: list[Path] = []
    for place in (place for backend in local_backends() for place in backend.usual_places()):
        if any(place.resolve().is_relative_to(other) for other in taken):
            continue
        try:
            yield from recognise(place)
            taken.append(place.resolve())
        except SourceUnavailable as error:
            yield error
        except (Refused, OSError):
            continue  # There is no mail there.
