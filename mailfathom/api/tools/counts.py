"""count_emails."""

from dataclasses import dataclass

import numpy as np

from mailfathom.api.context import Context
from mailfathom.api.notices import notices_for
from mailfathom.api.summaries import PagedResult
from mailfathom.api.tool import tool
from mailfathom.query.filter.selection import select
from mailfathom.query.read.counts import CountRequest, Group, GroupBy, count_groups


@dataclass(frozen=True, kw_only=True)
class Counts(PagedResult):
    """`total_count` is the number of messages, and the pages are of `groups`."""

    group_by: GroupBy | None
    groups: list[Group]
    group_count: int


@tool(CountRequest)
def count_emails(context: Context, request: CountRequest) -> Counts:
    """Count mail exactly, in all or by group: who writes most, how much a month. By list: each
    subscription, its unread share and how to unsubscribe."""
    with context.snapshot() as snapshot:
        selection = select(snapshot, request)
        groups, page = count_groups(snapshot, selection, request)
        return Counts(
            group_by=request.group_by,
            groups=groups,
            group_count=page.total,
            total_count=int(np.count_nonzero(selection.messages)),
            cursors=page.cursors,
            notices=notices_for(context, snapshot, selection),
        )
