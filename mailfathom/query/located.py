"""Loads mail together with the place where a selection has found it."""

from typing import NamedTuple

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.model.location import Flag, Location
from mailfathom.model.stored import StoredFolder, StoredMail
from mailfathom.query.filter.conditions import Conditions
from mailfathom.query.filter.selection import Selection

# Of the folders that hold a mail, the one that says most about it is reported. Others have 0.
_ROLE_ORDER = {
    "Inbox": -2,
    "Sent": -1,
    "Flagged": 1,
    "Important": 1,
    "All": 2,
    "Trash": 3,
    "Junk": 4,
}


class LocatedMail(NamedTuple):
    mail: StoredMail
    location: Location
    folder: StoredFolder
    other_folders: list[StoredFolder]


def locate(snapshot: Snapshot, selection: Selection, rows: list[int]) -> list[LocatedMail]:
    return [_located(snapshot, selection, mail) for mail in snapshot.messages.load(rows)]


class MailLoader:
    """Loads each mail of a selection once, however many stages of a search ask for it."""

    def __init__(self, snapshot: Snapshot, selection: Selection) -> None:
        self.snapshot, self.selection = snapshot, selection
        self._loaded: dict[int, LocatedMail] = {}

    def load(self, rows: list[int]) -> list[LocatedMail]:
        if new := [row for row in rows if row not in self._loaded]:
            self._loaded.update(zip(new, locate(self.snapshot, self.selection, new), strict=True))
        return [self._loaded[row] for row in rows]


def _located(snapshot: Snapshot, selection: Selection, mail: StoredMail) -> LocatedMail:
    folders = snapshot.folders

    def position(location: Location) -> int:
        return int(np.searchsorted(snapshot.locations.id, location.id))

    def preference(location: Location) -> tuple[object, ...]:
        folder, is_selected = folders[location.folder], selection.locations[position(location)]
        return not is_selected, _ROLE_ORDER.get(folder.role, 0), folder.account, folder.path

    places = [p for p in mail.locations if p.folder in folders and not p.flags & Flag.DELETED.value]
    if len(places) > 1:
        places.sort(key=preference)
    folder, *others = dict.fromkeys(folders[place.folder] for place in places)
    place = places[0]
    if folder.role == "Drafts" and Conditions(snapshot).drafts()[position(place)]:
        place = place._replace(flags=place.flags | Flag.DRAFT.value)
    return LocatedMail(mail, place, folder, others)
