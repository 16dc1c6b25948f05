"""Tells what a folder is for by its name, for sources that do not say."""

import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import accumulate
from pathlib import Path

from mailfathom.model.location import Folder
from mailfathom.text.words import tokens

# The file has the usual names of each role, and of the states that Google Takeout writes as labels.
_NAMES: dict[str, dict[str, str]] = tomllib.loads(
    Path(__file__).with_name("folder_names.toml").read_text("utf-8")
)


def _by_name(table: dict[str, str]) -> dict[tuple[str, ...], str]:
    return {
        tuple(tokens(name)): meaning
        for meaning, names in table.items()
        for name in names.split(",")
    }


_ROLES_BY_NAME = _by_name(_NAMES["roles"])
_STATES_BY_NAME = _by_name(_NAMES["states"])


def role_named(name: str) -> str:
    return _ROLES_BY_NAME.get(tuple(tokens(name)), "")


def state_named(label: str) -> str:
    """Return "Unread" or "Opened" for a label of Takeout's that is no folder, else ""."""
    return _STATES_BY_NAME.get(tuple(tokens(label)), "")


def proton_labels(paths: Collection[str]) -> set[str]:
    """Return the folders that are labels, if the layout is Proton Bridge's."""
    top_levels = {path.partition("/")[0] for path in paths}
    if not top_levels.issuperset({"Folders", "Labels"}):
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
    """Return the folder at each path, with its role. `declared` has the roles the source gives.

    A name counts only at the top of an account: "Work/Sent" beside "Work/Inbox" has a role, and
    "Ideas/Spam" has none.
    """
    # A parent level may be no folder of its own, and still has a role to pass down.
    levels = {level for path in paths for level in accumulate(path.split("/"), "{}/{}".format)}
    named_roles = {path: role_named(path.rpartition("/")[2]) for path in sorted(levels)}
    child_roles: dict[str, set[str]] = defaultdict(set)
    for path, role in named_roles.items():
        child_roles[path.rpartition("/")[0]].add(role)
    folders: dict[str, Folder] = {}
    for path, role in named_roles.items():
        parent = path.rpartition("/")[0]
        is_at_top = parent.upper() in ("", "INBOX") or parent.endswith("]")
        if not (is_at_top or role == "Inbox" or child_roles[parent] & {"Inbox", "Sent"}):
            role = ""
        # A declared role wins over a name, and no other folder gets it by name, except Junk.
        if declared and declared.get(path):
            role = declared[path]
        elif declared and role in declared.values() and role != "Junk":
            role = ""
        parent_role = folders[parent].role if parent in folders else ""
        if parent_role in ("Junk", "Trash") or (parent_role in ("Sent", "Archive") and not role):
            role = parent_role
        folders[path] = Folder(path, role)
    return folders
