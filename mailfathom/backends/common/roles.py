"""Tells what a folder is for by its name, for sources that do not say."""

import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import accumulate
from pathlib import Path

from mailfathom.model.location import Folder
from mailfathom.text.words import tokens

# For each role, and for the states that Google Takeout writes as labels, their usual names.
_NAMES: dict[str, dict[str, str]] = tomllib.loads(
    Path(__file__).with_name("folder_names.toml").read_text("utf-8")
)


def _by_name(table: dict[str, str]) -> dict[tuple[str, ...], str]:
    return {
        tuple(tokens(name)): meaning
        for meaning, names in table.items()
        for name in names.split(",")
    }


_ROLES_BY_NAME, _STATES_BY_NAME = _by_name(_NAMES["roles"]), _by_name(_NAMES["states"])


def role_named(name: str) -> str:
    return _ROLES_BY_NAME.get(tuple(tokens(name)), "")


def state_named(label: str) -> str:
    """Return "Unread" or "Opened" for a label of Takeout's that is no folder, else ""."""
    return _STATES_BY_NAME.get(tuple(tokens(label)), "")


def proton_labels(paths: Collection[str]) -> set[str]:
    """Return the folders that are labels, if the layout is Proton Bridge's."""
    tops = {path.partition("/")[0] for path in paths}
    if not tops >= {"Folders", "Labels"}:
        return set()
    return {path for path in paths if path.startswith("Labels/")}


def has_views(folders: Collection[Folder]) -> bool:
    """Tell whether some folders repeat the mail of others, as All Mail and labels do."""
    paths = [folder.path for folder in folders]
    return (
        any(folder.role == "All" for folder in folders)
        or any(path.startswith(("[Gmail]/", "[Google Mail]/")) for path in paths)
        or bool(proton_labels(paths))
    )


def with_roles(paths: Iterable[str], declared: dict[str, str] | None = None) -> dict[str, Folder]:
    """Names count at the top of an account: "Work/Sent" beside "Work/Inbox", not "Ideas/Spam"."""
    # A level above may be no folder of its own, and still has a role to pass down.
    levels = {level for path in paths for level in accumulate(path.split("/"), "{}/{}".format)}
    named = {path: role_named(path.rpartition("/")[2]) for path in sorted(levels)}
    siblings: dict[str, set[str]] = defaultdict(set)
    for path, role in named.items():
        siblings[path.rpartition("/")[0]].add(role)
    folders: dict[str, Folder] = {}
    for path, role in named.items():
        parent = path.rpartition("/")[0]
        at_top = parent.upper() in ("", "INBOX") or parent.endswith("]")
        if not (at_top or role == "Inbox" or siblings[parent] & {"Inbox", "Sent"}):
            role = ""
        if declared:  # the source's word goes first, and a role that it gives is taken
            role = declared.get(path) or (
                "" if role in declared.values() and role != "Junk" else role
            )
        above = folders[parent].role if parent in folders else ""
        if above in ("Junk", "Trash") or (above in ("Sent", "Archive") and not role):
            role = above
        folders[path] = Folder(path, role)
    return folders
