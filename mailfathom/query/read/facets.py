"""Tells how some mail is spread over months, senders, folders and kinds of attachment."""

from dataclasses import dataclass, replace

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.mail.documents.kinds import KINDS
from mailfathom.model.arrays import Mask
from mailfathom.query.filter.conditions import Conditions
from mailfathom.query.filter.selection import Selection
from mailfathom.query.read.counts import CountRequest, Group, GroupBy, count_groups
from mailfathom.query.read.groups import once_each

_MOST_SHOWN = 8
_MOST_MONTHS = 500


@dataclass(frozen=True)
class Facets:
    """Months come with the newest first, and the others with the largest first."""

    months: list[Group]
    senders: list[Group]
    folders: list[Group]
    file_kinds: list[Group]


def facets_of(snapshot: Snapshot, selection: Selection, chosen: Mask) -> Facets:
    """Count the `chosen` messages, which are some of the selection."""
    where = Conditions(snapshot)
    narrowed = replace(
        selection, messages=chosen, locations=selection.locations & where.of_messages(chosen)
    )

    def groups(by: GroupBy, most: int = _MOST_SHOWN) -> list[Group]:
        return count_groups(snapshot, narrowed, CountRequest(group_by=by, page_size=most))[0]

    return Facets(
        months=groups("month", _MOST_MONTHS),
        senders=groups("sender"),
        folders=groups("folder"),
        file_kinds=_file_kinds(where, chosen),
    )


def _file_kinds(where: Conditions, chosen: Mask) -> list[Group]:
    messages, kinds = where.snapshot.attachments.message, where.file_kinds()
    counted = chosen[messages] & (kinds >= 0)
    counts = np.bincount(once_each(messages[counted], kinds[counted]), minlength=len(KINDS))
    groups = [Group(kind, "", count) for kind, count in zip(KINDS, counts.tolist(), strict=True)]
    return sorted((group for group in groups if group.count), key=lambda group: -group.count)
