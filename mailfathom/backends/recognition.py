"""Tells which mail a path holds."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from mailfathom.backends.applemail import source as applemail
from mailfathom.backends.common import files
from mailfathom.backends.eml.source import has_eml_name, is_mail_file, starts_like_mail
from mailfathom.backends.mbox import mbox_file
from mailfathom.backends.mbox.source import is_mailbox
from mailfathom.backends.notmuch import source as notmuch
from mailfathom.backends.thunderbird import source as thunderbird
from mailfathom.config.settings import Kind
from mailfathom.model.errors import Refused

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


class Found(NamedTuple):
    """An account that could be added."""

    name: str
    keys: dict[str, Any]  # of its table in the config


def recognise(path: Path) -> list[Found]:
    """Every kind of mail at `path`, so that none in a mixed folder is passed over."""
    try:
        if not path.exists():
            raise Refused(f"{path} does not exist.")
        if path.name in ("cur", "new") and (path.parent / "cur").is_dir():
            raise Refused(f"{path} is one part of a Maildir. Name {path.parent} instead.")
        found = _in_file(path) if path.is_file() else _in_folder(path) if path.is_dir() else []
    except PermissionError:
        if "/Library/Mail" in str(path):
            raise applemail.needs_full_disk_access(path) from None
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


def _found(name: str, kind: Kind, path: Path, **others: str) -> Found:
    return Found(
        name,
        {"kind": kind, "path": str(path)} | {key: value for key, value in others.items() if value},
    )


def _in_file(path: Path) -> list[Found]:
    with path.open("rb") as file:
        start = file.read(65_536)
    if path.suffix == ".emlx":
        return [_found(path.stem, "applemail", path)]
    if mbox_file.is_mbox(path):
        return [_found(path.stem, "mbox", path)]
    if has_eml_name(path.name) or starts_like_mail(path):
        return [_found(path.stem, "eml", path)]
    if b"[database]" in start and (root := notmuch.configured_root(path)):
        return [_found(root.name, "notmuch", root, notmuch_config=str(path))]
    return []


def _in_folder(path: Path) -> list[Found]:
    if accounts := applemail.accounts_in(path):
        return [
            _found(name or "apple-mail", "applemail", path, mail_account=uuid, display_name=name)
            for uuid, name in accounts.items()
        ]
    if notmuch.program() and (
        (path / ".notmuch").is_dir() or notmuch.configured_root() == path.resolve()
    ):
        # A server that a client starts does not inherit the variable.
        config = os.environ.get("NOTMUCH_CONFIG", "")
        return [
            _found(path.name, "notmuch", path, notmuch_config=config and os.path.abspath(config))
        ]
    if profiles := thunderbird.profiles_in(path):
        return [
            _found(name, "thunderbird", folder, display_name=name)
            for profile in profiles
            for folder, name in thunderbird.accounts_in(profile).items()
        ]
    return [
        _found(path.name + f"-{kind}" * bool(i), kind, path)
        for i, kind in enumerate(_kinds_in_tree(path))
    ]


def _kinds_in_tree(root: Path) -> list[Kind]:
    kinds: dict[Kind, bool] = dict.fromkeys(("maildir", "applemail", "mbox", "eml"), False)
    for relative, children in files.walk(root, skipping=("Attachments",)):
        names = [child.name for child in children or () if files.is_visible_file(child)]
        if children and files.is_maildir(children):
            if os.path.exists(f"{root / relative}.msf"):
                return ["thunderbird"]
            kinds["maildir"] = True
        kinds["applemail"] |= any(name.endswith(".emlx") for name in names)
        kinds["eml"] = kinds["eml"] or any(map(is_mail_file, children or ()))
        kinds["mbox"] = kinds["mbox"] or any(
            is_mailbox(c) for c in children or () if not c.name.endswith(".emlx")
        )
    return [kind for kind, is_there in kinds.items() if is_there]
