"""Which source reads an account, and which kinds of mail a path holds."""

from pathlib import Path

from mailfathom.config.home import Home
from mailfathom.config.settings import Account, Kind
from mailfathom.errors import Refused
from mailfathom.mail.headers import Headers
from mailfathom.sources import files, mbox_file
from mailfathom.sources.eml import EmlFolder, is_eml
from mailfathom.sources.maildir import Maildir
from mailfathom.sources.mbox import Mbox, is_mailbox
from mailfathom.sources.source import Source

_EXPECTED = "a Maildir (with cur and new), an mbox file or .eml files"


def open_source(name: str, account: Account, home: Home) -> Source:
    match account.kind:
        case "maildir":
            return Maildir(account.path)
        case "mbox":
            return Mbox(account.path)
        case "eml":
            return EmlFolder(account.path)


def recognise(path: Path) -> list[tuple[Kind, Path]]:
    """Every kind of mail at `path`, so that none in a mixed folder is passed over."""
    if not path.exists():
        raise Refused(f"{path} does not exist.")
    if path.name in ("cur", "new") and (path.parent / "cur").is_dir():
        raise Refused(f"{path} is one part of a Maildir. Name {path.parent} instead.")
    kinds = _kind_of_file(path) if path.is_file() else _kinds_in_tree(path) if path.is_dir() else []
    if not kinds:
        raise Refused(f"{path} holds no mail that MailFathom can read: {_EXPECTED}.")
    return [(kind, path) for kind in kinds]


def _kind_of_file(path: Path) -> list[Kind]:
    if mbox_file.is_mbox(path):
        return ["mbox"]
    with path.open("rb") as file:
        fields = Headers(file.read(65_536))
    return ["eml"] if is_eml(path.name) or ("from" in fields and "date" in fields) else []


def _kinds_in_tree(root: Path) -> list[Kind]:
    kinds: set[Kind] = set()
    for _, children in files.walk(root):
        if children and files.is_maildir(children):
            kinds.add("maildir")
        if any(is_eml(child.name) and files.is_visible_file(child) for child in children or ()):
            kinds.add("eml")
        if "mbox" not in kinds and any(map(is_mailbox, children or ())):
            kinds.add("mbox")
    return sorted(kinds, key=("maildir", "mbox", "eml").index)
